//! FUSE requests, as calls to the tree.
//!
//! Round trips are what costs, so the kernel is told to remember everything, misses too, and
//! never to send `open`.

use std::ffi::OsStr;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use fuser::{
    Errno, FileAttr, FileHandle, FileType, Filesystem, Generation, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenFlags, ReplyAttr, ReplyData, ReplyDirectory, ReplyDirectoryPlus, ReplyEntry, ReplyOpen,
    ReplyStatfs, Request, RequestId,
};

use super::Settings;
use super::inodes::{Inodes, LastSlot};
use super::parking::{Caller, Parking};
use super::status::Snapshots;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::guarded;
use crate::runtime::patience::Patience;
use crate::tree::{Entry, Node, NodeKind, STATUS_FILE, Tree};

const FOREVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// More would make a small read in Python fetch megabytes.
const BLOCK_SIZE: u32 = 4096;
/// The kernel lists a name with this size but keeps none of it, and asks when it needs the true one.
const SIZE_DEFERRED: u64 = u64::MAX;
/// A failed read is SIGBUS under mmap, so a program that handles its signal gets time to end well.
const READ_GRACE: Duration = Duration::from_secs(1);
/// `.` and `..` come first in a listing.
const DOTS: u64 = 2;

pub struct TreeFs(Arc<State>);

struct State {
    tree: Arc<Tree>,
    inodes: Inodes,
    parking: Arc<Parking>,
    snapshots: Arc<Snapshots>,
    owner: (u32, u32),
    file_mode: u16,
    folder_mode: u16,
}

impl State {
    fn attributes(&self, ino: INodeNo, node: &Node, size: u64) -> FileAttr {
        let (kind, perm) = match node.kind() {
            NodeKind::Folder => (FileType::Directory, self.folder_mode),
            NodeKind::File => (FileType::RegularFile, self.file_mode),
            NodeKind::Link => (FileType::Symlink, 0o777),
        };
        let (time, (uid, gid)) = (node.modified(), self.owner);
        let (atime, mtime, ctime, crtime) = (time, time, time, time);
        // One link tells `find` that the number of subfolders is unknown.
        FileAttr {
            ino,
            size,
            blocks: size.div_ceil(512),
            atime,
            mtime,
            ctime,
            crtime,
            kind,
            perm,
            nlink: 1,
            uid,
            gid,
            rdev: 0,
            blksize: BLOCK_SIZE,
            flags: 0,
        }
    }

    fn describe(&self, node: &Node) -> Result<FileAttr> {
        Ok(self.attributes(self.inodes.number(node, &mut LastSlot::default())?, node, node.size()?))
    }

    /// An entry, and for how long it is true.
    fn lookup(&self, parent: INodeNo, name: &OsStr) -> Result<(FileAttr, Duration)> {
        let folder = self.inodes.node(parent)?;
        if parent == INodeNo::ROOT && name == STATUS_FILE {
            return Ok((
                self.describe(&self.snapshots.take(&self.tree, self.parking.waiting()))?,
                Duration::ZERO,
            ));
        }
        match name.to_str().ok_or(ErrorKind::NotFound.into()).and_then(|name| folder.lookup(name)) {
            // Inode 0 is a miss that the kernel may remember.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok((self.attributes(INodeNo(0), &folder, 0), FOREVER))
            }
            found => Ok((self.describe(&found?)?, FOREVER)),
        }
    }

    /// Gives `add` each entry's name, attributes and following offset, until it says that it is full.
    fn list(
        &self,
        ino: INodeNo,
        offset: u64,
        add: &mut dyn FnMut(&str, &FileAttr, u64) -> bool,
    ) -> Result<()> {
        let (folder, mut slot, mut failure) = (self.inodes.node(ino)?, LastSlot::default(), Ok(()));
        for (next, (name, ino)) in (1..).zip([(".", ino), ("..", INodeNo::ROOT)]).skip(offset as usize) {
            if add(name, &self.attributes(ino, &folder, 0), next) {
                return Ok(());
            }
        }
        folder.list(offset.saturating_sub(DOTS), &mut |Entry { name, node, size, next }| {
            let size = size.unwrap_or(if node.kind() == NodeKind::Folder { 0 } else { SIZE_DEFERRED });
            let ino = self.inodes.number(&node, &mut slot).map_err(|error| failure = Err(error));
            ino.is_ok_and(|ino| !add(name, &self.attributes(ino, &node, size), next + DOTS))
        })?;
        failure
    }

    fn errno(&self, error: &Error) -> Errno {
        match error.kind() {
            ErrorKind::NotFound => Errno::ENOENT,
            ErrorKind::NotAFolder => Errno::ENOTDIR,
            ErrorKind::IsAFolder => Errno::EISDIR,
            ErrorKind::Interrupted => Errno::EINTR,
            _ => {
                self.tree.runtime.warn(error.to_string());
                Errno::EIO
            }
        }
    }
}

fn at_once<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    Patience::None.apply(|| guarded(work))
}

impl TreeFs {
    pub fn new(tree: Arc<Tree>, settings: &Settings) -> Self {
        Self(Arc::new(State {
            inodes: Inodes::new(tree.root()),
            parking: Parking::new(&tree.runtime.pool),
            tree,
            snapshots: Arc::default(),
            owner: (settings.uid, settings.gid),
            file_mode: 0o644 & !settings.file_mask,
            folder_mode: 0o755 & !settings.folder_mask,
        }))
    }

    /// Answers on this thread if the work is quick, and parks the request if it is not.
    fn serve<T>(
        &self,
        request: &Request,
        grace: Duration,
        work: impl Fn(&State) -> Result<T> + Send + 'static,
        answer: impl FnOnce(Result<T, Errno>) + Send + 'static,
    ) {
        self.0.tree.runtime.meters.requests.add(1);
        match at_once(|| work(&self.0)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let (state, same) = (self.0.clone(), self.0.clone());
                let caller = Caller { request: request.request_id().0, thread: request.pid(), grace };
                self.0.parking.park(
                    caller,
                    move || work(&state),
                    move |outcome| answer(outcome.map_err(|error| same.errno(&error))),
                );
            }
            outcome => answer(outcome.map_err(|error| self.0.errno(&error))),
        }
    }

    fn serve_bytes(&self, request: &Request, ino: INodeNo, offset: u64, size: u32, reply: ReplyData) {
        let read = move |state: &State| {
            let bytes = state.inodes.node(ino)?.read_shared(offset, size as usize)?;
            state.tree.runtime.meters.served_bytes.add(bytes.len() as u64);
            Ok(bytes)
        };
        self.serve(request, READ_GRACE, read, |outcome| match outcome {
            Ok(bytes) => reply.data(&bytes),
            Err(errno) => reply.error(errno),
        });
    }

    /// Answers with the entries that are ready. If none is, it waits for just one.
    fn serve_listing<R: Listing>(&self, request: &Request, ino: INodeNo, offset: u64, mut reply: R) {
        let mut has_entries = false;
        let outcome = at_once(|| {
            self.0.list(ino, offset, &mut |name, attributes, next| {
                has_entries = true;
                reply.add(name, attributes, next)
            })
        });
        if has_entries || outcome.is_ok() {
            self.0.tree.runtime.meters.requests.add(1);
            return reply.finish(Ok(()));
        }
        let first = move |state: &State| {
            let mut first = None;
            state.list(ino, offset, &mut |name, attributes, next| {
                first.replace((name.to_owned(), *attributes, next)).is_none()
            })?;
            Ok(first)
        };
        self.serve(request, Duration::ZERO, first, |outcome| {
            let outcome = outcome.map(|first| {
                first.iter().for_each(|(name, attributes, next)| _ = reply.add(name, attributes, *next))
            });
            reply.finish(outcome);
        });
    }
}

/// The two kinds of reply to a listing.
trait Listing: Send + 'static {
    /// Says whether the reply was full.
    fn add(&mut self, name: &str, attributes: &FileAttr, next: u64) -> bool;
    fn finish(self, outcome: Result<(), Errno>);
}

impl Listing for ReplyDirectory {
    fn add(&mut self, name: &str, attributes: &FileAttr, next: u64) -> bool {
        self.add(attributes.ino, next, attributes.kind, name)
    }

    fn finish(self, outcome: Result<(), Errno>) {
        if let Err(errno) = outcome { self.error(errno) } else { self.ok() }
    }
}

impl Listing for ReplyDirectoryPlus {
    fn add(&mut self, name: &str, attributes: &FileAttr, next: u64) -> bool {
        self.add(attributes.ino, next, name, &FOREVER, attributes, Generation(0))
    }

    fn finish(self, outcome: Result<(), Errno>) {
        if let Err(errno) = outcome { self.error(errno) } else { self.ok() }
    }
}

impl Filesystem for TreeFs {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let wishes = [
            InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_READDIRPLUS_AUTO,
            InitFlags::FUSE_PARALLEL_DIROPS,
            InitFlags::FUSE_CACHE_SYMLINKS,
        ];
        // An older kernel that lacks one of these is slower, and still right.
        wishes.into_iter().for_each(|wish| _ = config.add_capabilities(wish));
        let _ = config.set_max_background(256);
        Ok(())
    }

    fn interrupt(&self, _: &Request, RequestId(request): RequestId) -> Result<(), Errno> {
        // EAGAIN makes the kernel ask again; the request may be on its way to being parked.
        if self.0.parking.interrupt(request) { Ok(()) } else { Err(Errno::EAGAIN) }
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = name.to_owned();
        self.serve(
            request,
            Duration::ZERO,
            move |state| state.lookup(parent, &name),
            |outcome| match outcome {
                Ok((attributes, lifetime)) => reply.entry(&lifetime, &attributes, Generation(0)),
                Err(errno) => reply.error(errno),
            },
        );
    }

    fn getattr(&self, request: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let describe = move |state: &State| {
            state.inodes.node(ino).and_then(|node| Ok(state.attributes(ino, &node, node.size()?)))
        };
        self.serve(request, Duration::ZERO, describe, |outcome| match outcome {
            Ok(attributes) => reply.attr(&FOREVER, &attributes),
            Err(errno) => reply.error(errno),
        });
    }

    fn readlink(&self, request: &Request, ino: INodeNo, reply: ReplyData) {
        self.serve_bytes(request, ino, 0, libc::PATH_MAX as u32, reply);
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        reply.error(Errno::ENOSYS);
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        reply.error(Errno::ENOSYS);
    }

    fn read(
        &self,
        request: &Request,
        ino: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        self.serve_bytes(request, ino, offset, size, reply);
    }

    fn readdir(&self, request: &Request, ino: INodeNo, _: FileHandle, offset: u64, reply: ReplyDirectory) {
        self.serve_listing(request, ino, offset, reply);
    }

    fn readdirplus(
        &self,
        request: &Request,
        ino: INodeNo,
        _: FileHandle,
        offset: u64,
        reply: ReplyDirectoryPlus,
    ) {
        self.serve_listing(request, ino, offset, reply);
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        let stored: u64 = self.0.tree.all_datasets().map(|dataset| dataset.stored_bytes()).sum();
        reply.statfs(stored.div_ceil(BLOCK_SIZE.into()).max(1), 0, 0, 0, 0, BLOCK_SIZE, 255, BLOCK_SIZE);
    }
}
