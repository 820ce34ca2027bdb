//! FUSE requests, as calls to the tree.
//!
//! Round trips are what costs, so the kernel is told to remember everything, misses too, and
//! soon to send no more `open`.

use std::ffi::OsStr;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use fuser::{
    Errno, FileHandle, Filesystem, INodeNo, IoctlFlags, KernelConfig, LockOwner, OpenFlags, ReplyAttr,
    ReplyData, ReplyDirectory, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyIoctl, ReplyOpen,
    ReplyStatfs, Request, RequestId,
};

use super::Settings;
use super::caller::Caller;
use super::inode_tree::{BLOCK_SIZE, InodeTree};
use super::kernel::Kernel;
use super::opening::{OpenAnswer, Opener};
use super::replies::{AwaitedEntry, FuseReply, ListingReply};
use super::trace::{Replied, RequestTrace};
use crate::error::{ErrorKind, Result};
use crate::runtime::guarded;
use crate::runtime::patience::Patience;
use crate::tree::Tree;

const MAX_NAME_BYTES: u32 = 255;

pub struct TreeFs {
    tree: Arc<InodeTree>,
    kernel: Kernel,
    opener: Opener,
}

impl TreeFs {
    pub fn new(tree: Arc<Tree>, settings: &Settings) -> Self {
        Self {
            tree: Arc::new(InodeTree::new(tree, settings)),
            kernel: Kernel::default(),
            opener: Opener::new(settings.direct_io),
        }
    }

    /// Replies on this thread if the work is quick. If it is not, it is parked and done again.
    fn serve<R: FuseReply>(
        &self,
        request: &Request,
        mut trace: RequestTrace,
        reply: R,
        work: impl Fn(&InodeTree) -> Result<R::Content> + Send + 'static,
    ) {
        self.tree.count_request();
        let outcome = without_waiting(|| work(&self.tree));
        let must_wait = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        if !must_wait {
            trace.end(send(&self.tree, reply, outcome));
            return;
        }

        trace.note_parking();
        let tree = self.tree.clone();
        let work = move || work(&tree);
        let tree = self.tree.clone();
        let reply = move |outcome| trace.end(send(&tree, reply, outcome));
        let caller = Caller { thread: request.pid(), grace: R::GRACE };
        self.tree.parking.park(request.request_id(), caller, work, reply);
    }

    /// Replies with the entries that are ready. If none is, it waits for just one.
    fn serve_listing(
        &self,
        request: &Request,
        trace: RequestTrace,
        mut reply: ListingReply,
        ino: INodeNo,
        offset: u64,
    ) {
        let mut entries = 0;
        let outcome = without_waiting(|| {
            self.tree.list(ino, offset, &mut |name, inode| {
                reply.add(name, inode)?;
                if matches!(reply, ListingReply::WithAttributes(_)) {
                    self.tree.note_listed(inode, ino);
                }
                entries += 1;
                ControlFlow::Continue(())
            })
        });
        // An error after some entries is not lost: the next request begins with it.
        if entries > 0 || outcome.is_ok() {
            self.tree.count_request();
            reply.send();
            trace.end(Replied::Entries(entries));
        } else {
            self.serve(request, trace, reply, move |tree| first_entry(tree, ino, offset));
        }
    }
}

fn without_waiting<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    Patience::None.apply(|| guarded(work))
}

fn send<R: FuseReply>(tree: &InodeTree, reply: R, outcome: Result<R::Content>) -> Replied {
    match outcome {
        Ok(content) => reply.succeed(content),
        Err(error) => {
            let errno = tree.errno(&error);
            reply.fail(errno);
            Replied::Failed(errno)
        }
    }
}

fn answer_open(reply: ReplyOpen, answer: OpenAnswer) -> Replied {
    let OpenAnswer::Opened(flags) = answer else {
        reply.error(Errno::ENOSYS);
        return Replied::Failed(Errno::ENOSYS);
    };
    reply.opened(FileHandle(0), flags);
    Replied::Done
}

fn first_entry(tree: &InodeTree, ino: INodeNo, offset: u64) -> Result<Option<AwaitedEntry>> {
    let mut first = None;
    tree.list(ino, offset, &mut |name, &inode| {
        tree.note_listed(&inode, ino);
        first = Some(AwaitedEntry { name: name.into(), inode });
        ControlFlow::Break(())
    })?;
    Ok(first)
}

impl Filesystem for TreeFs {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        self.kernel = Kernel::negotiate(config);
        Ok(())
    }

    fn interrupt(&self, _: &Request, id: RequestId) -> Result<(), Errno> {
        let trace = RequestTrace::begin(format_args!("interrupt request={}", id.0));
        if self.tree.parking.interrupt(id) {
            trace.end(Replied::Done);
            return Ok(());
        }
        // This makes the kernel ask again; the request may be on its way to being parked.
        trace.end(Replied::Failed(Errno::EAGAIN));
        Err(Errno::EAGAIN)
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let trace = RequestTrace::begin(format_args!("lookup ino={parent} name={name:?}"));
        let name = name.to_owned();
        self.serve(request, trace, reply, move |tree| tree.lookup(parent, &name));
    }

    fn getattr(&self, request: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let trace = RequestTrace::begin(format_args!("getattr ino={ino}"));
        self.serve(request, trace, reply, move |tree| tree.attributes(ino));
    }

    fn readlink(&self, request: &Request, ino: INodeNo, reply: ReplyData) {
        let trace = RequestTrace::begin(format_args!("readlink ino={ino}"));
        self.serve(request, trace, reply, move |tree| tree.read(ino, 0, libc::PATH_MAX as u32));
    }

    fn open(&self, _: &Request, ino: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        let trace = RequestTrace::begin(format_args!("open ino={ino}"));
        let answer = self.opener.answer(self.kernel, ino, self.tree.array_bytes(ino));
        trace.end(answer_open(reply, answer));
    }

    fn opendir(&self, _: &Request, ino: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        let trace = RequestTrace::begin(format_args!("opendir ino={ino}"));
        trace.end(answer_open(reply, self.opener.answer_folder(self.kernel)));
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
        let trace = RequestTrace::begin(format_args!("read ino={ino} offset={offset} size={size}"));
        self.serve(request, trace, reply, move |tree| tree.read(ino, offset, size));
    }

    fn readdir(&self, request: &Request, ino: INodeNo, _: FileHandle, offset: u64, reply: ReplyDirectory) {
        let trace = RequestTrace::begin(format_args!("readdir ino={ino} offset={offset}"));
        self.serve_listing(request, trace, ListingReply::Names(reply), ino, offset);
    }

    fn readdirplus(
        &self,
        request: &Request,
        ino: INodeNo,
        _: FileHandle,
        offset: u64,
        reply: ReplyDirectoryPlus,
    ) {
        let trace = RequestTrace::begin(format_args!("readdirplus ino={ino} offset={offset}"));
        self.serve_listing(request, trace, ListingReply::WithAttributes(reply), ino, offset);
    }

    fn statfs(&self, _: &Request, ino: INodeNo, reply: ReplyStatfs) {
        let trace = RequestTrace::begin(format_args!("statfs ino={ino}"));
        // `df` leaves out a filesystem of no blocks. The zeros are free blocks and counts of inodes.
        let blocks = self.tree.stored_bytes().div_ceil(BLOCK_SIZE.into()).max(1);
        reply.statfs(blocks, 0, 0, 0, 0, BLOCK_SIZE, MAX_NAME_BYTES, BLOCK_SIZE);
        trace.end(Replied::Done);
    }

    /// Nothing is ever written. After one ENOSYS, the kernel closes files without asking.
    fn flush(&self, _: &Request, _: INodeNo, _: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        reply.error(Errno::ENOSYS);
    }

    /// The kernel never stops sending these, and Python's `open` causes one, so they belong in a trace.
    fn ioctl(
        &self,
        _: &Request,
        ino: INodeNo,
        _: FileHandle,
        _: IoctlFlags,
        command: u32,
        _: &[u8],
        _: u32,
        reply: ReplyIoctl,
    ) {
        let trace = RequestTrace::begin(format_args!("ioctl ino={ino} command={command:#x}"));
        reply.error(Errno::ENOSYS);
        trace.end(Replied::Failed(Errno::ENOSYS));
    }
}
