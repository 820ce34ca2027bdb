//! The tree in the kernel's terms: inode numbers, attributes and error numbers.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use fuser::{Errno, FileAttr, FileType, INodeNo};

use super::Settings;
use super::inodes::Inodes;
use super::parents::Parents;
use super::parking::Parking;
use super::status::Snapshots;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::patience::Patience;
use crate::tree::{Entry, Node, NodeKind, Parts, STATUS_FILE, Tree};

/// The tree never changes, so the kernel may remember it.
pub const FOREVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);
/// More would make a small read in Python fetch megabytes.
pub const BLOCK_SIZE: u32 = 4096;
/// A lookup that gives this is a miss which, unlike ENOENT, the kernel remembers.
pub const NO_INODE: INodeNo = INodeNo(0);
/// The kernel lists a name with this size but keeps none of it, and asks when it needs the true one.
const SIZE_DEFERRED: u64 = u64::MAX;
/// A lookup gives this, already expired, for a file whose size is slow to find. The kernel asks again
/// for `stat`, and with `default_permissions` for `open` too. Too small a size could give an empty copy.
const SIZE_UNKNOWN: u64 = 1 << 62;
/// `st_blocks` counts in these, whatever the block size is.
const SECTOR_SIZE: u64 = 512;
/// `.` and `..` come first in a listing.
const DOTS: u64 = 2;

pub struct InodeTree {
    tree: Arc<Tree>,
    inodes: Inodes,
    parents: Parents,
    pub parking: Arc<Parking>,
    snapshots: Arc<Snapshots>,
    uid: u32,
    gid: u32,
    file_mode: u16,
    folder_mode: u16,
}

/// What a name stands for, and for how long that is true.
pub struct LookedUp {
    pub attributes: FileAttr,
    pub lifetime: Duration,
    pub attributes_lifetime: Duration,
}

/// An entry of a listing, but for its name.
#[derive(Clone, Copy)]
pub struct ListedInode {
    pub attributes: FileAttr,
    /// Where the listing goes on after it.
    pub next_offset: u64,
}

impl InodeTree {
    pub fn new(tree: Arc<Tree>, settings: &Settings) -> Self {
        Self {
            inodes: Inodes::new(tree.root()),
            parents: Parents::new(),
            parking: Parking::new(&tree.catalog.runtime.pool),
            tree,
            snapshots: Arc::default(),
            uid: settings.uid,
            gid: settings.gid,
            file_mode: 0o644 & !settings.file_mask,
            folder_mode: 0o755 & !settings.folder_mask,
        }
    }

    pub fn lookup(&self, parent: INodeNo, name: &OsStr) -> Result<LookedUp> {
        if parent == INodeNo::ROOT && name == STATUS_FILE {
            let snapshot = self.snapshots.take(&self.tree, self.parking.waiting());
            return self.looked_up(&snapshot, Duration::ZERO);
        }
        let folder = self.inodes.node(parent)?;
        let found = match name.to_str() {
            Some(name) => folder.lookup(name),
            None => Err(ErrorKind::NotFound.into()),
        };
        match found {
            Ok(node) => {
                let found = self.looked_up(&node, FOREVER)?;
                self.note_parent(&found.attributes, parent);
                Ok(found)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let attributes = self.attributes_of(NO_INODE, &folder, 0);
                Ok(LookedUp { attributes, lifetime: FOREVER, attributes_lifetime: FOREVER })
            }
            Err(error) => Err(error),
        }
    }

    /// It does not wait for a size. While a lookup waits, the kernel queues all others of the same
    /// name where no signal reaches them; a request for attributes has no such queue.
    fn looked_up(&self, node: &Node, lifetime: Duration) -> Result<LookedUp> {
        let ino = self.inodes.number(node)?;
        let (size, attributes_lifetime) = match Patience::None.apply(|| node.size()) {
            Ok(size) => (size, lifetime),
            Err(error) if error.kind() == ErrorKind::WouldBlock => (SIZE_UNKNOWN, Duration::ZERO),
            Err(error) => return Err(error),
        };
        Ok(LookedUp { attributes: self.attributes_of(ino, node, size), lifetime, attributes_lifetime })
    }

    pub fn attributes(&self, ino: INodeNo) -> Result<FileAttr> {
        let node = self.inodes.node(ino)?;
        Ok(self.attributes_of(ino, &node, node.size()?))
    }

    /// The size of an array of a whole dataset. The kernel has asked for it before it opens the file.
    pub fn array_bytes(&self, ino: INodeNo) -> Option<u64> {
        let node = self.inodes.node(ino).ok()?;
        Patience::None.apply(|| if node.is_array() { node.size().ok() } else { None })
    }

    /// The bytes of a file, or the target of a link.
    pub fn read(&self, ino: INodeNo, offset: u64, size: u32) -> Result<Parts> {
        let parts = self.inodes.node(ino)?.read_parts(offset..offset.saturating_add(size.into()))?;
        self.tree.catalog.runtime.meters.served_bytes.add(parts.size() as u64);
        Ok(parts)
    }

    /// Visits the entries from `offset` on, until the visitor breaks off.
    pub fn list(
        &self,
        ino: INodeNo,
        offset: u64,
        visit: &mut dyn FnMut(&str, &ListedInode) -> ControlFlow<()>,
    ) -> Result<()> {
        let folder = self.inodes.node(ino)?;
        for dot_offset in offset..DOTS {
            let (name, ino) = if dot_offset == 0 { (".", ino) } else { ("..", self.parents.of(ino)) };
            let dot =
                ListedInode { attributes: self.attributes_of(ino, &folder, 0), next_offset: dot_offset + 1 };
            if visit(name, &dot).is_break() {
                return Ok(());
            }
        }

        let mut numberer = self.inodes.numberer();
        let mut numbering = Ok(());
        folder.list(offset.saturating_sub(DOTS), &mut |entry| match numberer.number(&entry.node) {
            Ok(child) => visit(entry.name, &self.listed(child, &entry)).is_continue(),
            Err(error) => {
                numbering = Err(error);
                false
            }
        })?;
        numbering
    }

    /// For an entry that is listed with its attributes, which the kernel will therefore not look up.
    pub fn note_listed(&self, entry: &ListedInode, folder: INodeNo) {
        let is_dot = entry.next_offset <= DOTS;
        if !is_dot {
            self.note_parent(&entry.attributes, folder);
        }
    }

    fn note_parent(&self, child: &FileAttr, parent: INodeNo) {
        if child.kind == FileType::Directory {
            self.parents.note(child.ino, parent);
        }
    }

    fn listed(&self, ino: INodeNo, entry: &Entry) -> ListedInode {
        let size = match entry.size {
            Some(size) => size,
            None if entry.node.kind() == NodeKind::Folder => 0,
            None => SIZE_DEFERRED,
        };
        ListedInode { attributes: self.attributes_of(ino, &entry.node, size), next_offset: entry.next + DOTS }
    }

    fn attributes_of(&self, ino: INodeNo, node: &Node, size: u64) -> FileAttr {
        let (kind, perm) = match node.kind() {
            NodeKind::Folder => (FileType::Directory, self.folder_mode),
            NodeKind::File => (FileType::RegularFile, self.file_mode),
            NodeKind::Link => (FileType::Symlink, 0o777),
        };
        let modified = node.modified();
        FileAttr {
            ino,
            size,
            blocks: size.div_ceil(SECTOR_SIZE),
            atime: modified,
            mtime: modified,
            ctime: modified,
            crtime: modified,
            kind,
            perm,
            // One link tells `find` that the number of subfolders is unknown.
            nlink: 1,
            uid: self.uid,
            gid: self.gid,
            rdev: 0,
            blksize: BLOCK_SIZE,
            flags: 0,
        }
    }

    /// The size of all the sources, which is what `df` shows.
    pub fn stored_bytes(&self) -> u64 {
        self.tree.catalog.tables.iter().map(|table| table.dataset().stored_bytes()).sum()
    }

    pub fn count_request(&self) {
        self.tree.catalog.runtime.meters.requests.add(1);
    }

    /// EIO says nothing of its cause, so that goes to the log and to `tfr status`.
    pub fn errno(&self, error: &Error) -> Errno {
        match error.kind() {
            ErrorKind::NotFound => Errno::ENOENT,
            ErrorKind::NotAFolder => Errno::ENOTDIR,
            ErrorKind::IsAFolder => Errno::EISDIR,
            ErrorKind::Interrupted => Errno::EINTR,
            _ => {
                self.tree.catalog.runtime.warn(error.to_string());
                Errno::EIO
            }
        }
    }
}
