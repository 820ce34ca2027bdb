//! fuser's kinds of reply behind one trait, so that all requests are served, parked and traced alike.

use std::io::IoSlice;
use std::ops::ControlFlow;
use std::time::Duration;

use fuser::{
    Errno, FileAttr, Generation, ReplyAttr, ReplyData, ReplyDirectory, ReplyDirectoryPlus, ReplyEntry,
};
use smallvec::SmallVec;

use super::inode_tree::{FOREVER, ListedInode, LookedUp, NO_INODE};
use super::trace::Replied;
use crate::tree::Parts;

/// No inode number is ever used twice.
const GENERATION: Generation = Generation(0);

pub trait FuseReply: Send + 'static {
    type Content;
    /// How long a signal that the caller has a handler for is kept waiting.
    const GRACE: Duration = Duration::ZERO;

    fn succeed(self, content: Self::Content) -> Replied;
    fn fail(self, errno: Errno);
}

impl FuseReply for ReplyEntry {
    type Content = LookedUp;

    fn succeed(self, LookedUp { attributes, lifetime, attributes_lifetime }: LookedUp) -> Replied {
        self.entry_with_ttls(&attributes_lifetime, &lifetime, &attributes, GENERATION);
        if attributes.ino == NO_INODE { Replied::Missing } else { Replied::Found(attributes.ino) }
    }

    fn fail(self, errno: Errno) {
        self.error(errno);
    }
}

impl FuseReply for ReplyAttr {
    type Content = FileAttr;

    fn succeed(self, attributes: FileAttr) -> Replied {
        self.attr(&FOREVER, &attributes);
        Replied::Size(attributes.size)
    }

    fn fail(self, errno: Errno) {
        self.error(errno);
    }
}

impl FuseReply for ReplyData {
    type Content = Parts;
    /// A failed read is SIGBUS under mmap, so a program that handles its signal gets time to end well.
    const GRACE: Duration = Duration::from_secs(1);

    fn succeed(self, parts: Parts) -> Replied {
        let slices: SmallVec<[IoSlice; 2]> = parts.iter().map(|part| IoSlice::new(part)).collect();
        self.data_vectored(&slices);
        Replied::Bytes(parts.size())
    }

    fn fail(self, errno: Errno) {
        self.error(errno);
    }
}

/// A reply to a listing, with names alone or with attributes too.
pub enum ListingReply {
    Names(ReplyDirectory),
    WithAttributes(ReplyDirectoryPlus),
}

/// The one entry that a parked listing waits for.
pub struct AwaitedEntry {
    pub name: String,
    pub inode: ListedInode,
}

impl ListingReply {
    /// Breaks off, without the entry, if the reply is full.
    pub fn add(&mut self, name: &str, inode: &ListedInode) -> ControlFlow<()> {
        let ListedInode { attributes, next_offset } = inode;
        let is_full = match self {
            Self::Names(reply) => reply.add(attributes.ino, *next_offset, attributes.kind, name),
            Self::WithAttributes(reply) => {
                reply.add(attributes.ino, *next_offset, name, &FOREVER, attributes, GENERATION)
            }
        };
        if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// A reply without entries ends the listing.
    pub fn send(self) {
        match self {
            Self::Names(reply) => reply.ok(),
            Self::WithAttributes(reply) => reply.ok(),
        }
    }
}

impl FuseReply for ListingReply {
    type Content = Option<AwaitedEntry>;

    fn succeed(mut self, entry: Option<AwaitedEntry>) -> Replied {
        let mut entries = 0;
        if let Some(entry) = entry
            && self.add(&entry.name, &entry.inode).is_continue()
        {
            entries += 1;
        }
        self.send();
        Replied::Entries(entries)
    }

    fn fail(self, errno: Errno) {
        match self {
            Self::Names(reply) => reply.error(errno),
            Self::WithAttributes(reply) => reply.error(errno),
        }
    }
}
