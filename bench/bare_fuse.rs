//! The limit of the benchmark's FUSE rows: a server that holds a folder's files in memory, and only copies.
//!
//! Usage: `bare-fuse [--direct-io] FOLDER MOUNTPOINT`. It prints a line once it is mounted.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs, io, thread};

use fuser::{
    Config, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation, INodeNo, InitFlags,
    KernelConfig, LockOwner, MountOption, OpenFlags, ReplyAttr, ReplyData, ReplyDirectory, ReplyEntry,
    ReplyOpen, Request, Session,
};

const FOREVER: Duration = Duration::from_secs(24 * 60 * 60);
/// The root is 1.
const FIRST_FILE: u64 = 2;

struct HeldFile {
    name: OsString,
    bytes: Vec<u8>,
}

struct BareFs {
    files: Vec<HeldFile>,
    inodes: HashMap<OsString, INodeNo>,
    is_direct: bool,
}

impl BareFs {
    fn load(folder: &Path, is_direct: bool) -> io::Result<Self> {
        let mut bare = Self { files: Vec::new(), inodes: HashMap::new(), is_direct };
        for (ino, entry) in (FIRST_FILE..).zip(fs::read_dir(folder)?) {
            let entry = entry?;
            bare.inodes.insert(entry.file_name(), INodeNo(ino));
            bare.files.push(HeldFile { name: entry.file_name(), bytes: fs::read(entry.path())? });
        }
        Ok(bare)
    }

    fn file(&self, ino: INodeNo) -> Option<&HeldFile> {
        self.files.get(ino.0.checked_sub(FIRST_FILE)? as usize)
    }

    fn attributes(&self, ino: INodeNo) -> FileAttr {
        let file = self.file(ino);
        FileAttr {
            ino,
            size: file.map_or(0, |file| file.bytes.len() as u64),
            blocks: 0,
            atime: UNIX_EPOCH,
            mtime: UNIX_EPOCH,
            ctime: UNIX_EPOCH,
            crtime: UNIX_EPOCH,
            kind: if file.is_some() { FileType::RegularFile } else { FileType::Directory },
            perm: 0o555,
            nlink: 1,
            uid: 0,
            gid: 0,
            rdev: 0,
            blksize: 4096,
            flags: 0,
        }
    }
}

impl Filesystem for BareFs {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        config
            .add_capabilities(InitFlags::FUSE_PARALLEL_DIROPS)
            .map_err(|_| io::ErrorKind::Unsupported.into())
    }

    fn lookup(&self, _: &Request, _: INodeNo, name: &OsStr, reply: ReplyEntry) {
        match self.inodes.get(name) {
            Some(&ino) => reply.entry(&FOREVER, &self.attributes(ino), Generation(0)),
            None => reply.error(Errno::ENOENT),
        }
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        reply.attr(&FOREVER, &self.attributes(ino));
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        if self.is_direct {
            reply.opened(FileHandle(0), FopenFlags::FOPEN_DIRECT_IO);
        } else {
            reply.error(Errno::ENOSYS);
        }
    }

    fn read(
        &self,
        _: &Request,
        ino: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let rest = self.file(ino).and_then(|file| file.bytes.get(offset as usize..)).unwrap_or_default();
        reply.data(&rest[..rest.len().min(size as usize)]);
    }

    fn readdir(&self, _: &Request, _: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectory) {
        for (position, file) in (offset..).zip(self.files.iter().skip(offset as usize)) {
            let is_full =
                reply.add(INodeNo(FIRST_FILE + position), position + 1, FileType::RegularFile, &file.name);
            if is_full {
                break;
            }
        }
        reply.ok();
    }
}

fn main() -> io::Result<()> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let [flags @ .., folder, mount_point] = &arguments[..] else {
        return Err(io::Error::other("usage: bare-fuse [--direct-io] FOLDER MOUNTPOINT"));
    };
    let bare = BareFs::load(folder.as_ref(), flags == ["--direct-io"])?;
    let mut config = Config::default();
    config.mount_options = vec![MountOption::RO];
    config.n_threads = Some(thread::available_parallelism()?.into());
    let session = Session::new(bare, mount_point, &config)?;
    println!("Mounted");
    session.run()
}
