//! A node is a place in a family of nodes.
//!
//! A tree may have billions of files, so none of them is stored. A family, such as everything below
//! `records/`, works out names, sizes and bytes from the two numbers of a [`Place`]. A mount makes
//! its inode numbers of the family's address and those numbers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::parts::Parts;
use crate::error::{ErrorKind, Result};

const ENTRIES_AT_ONCE: usize = 256;

/// What a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeKind {
    /// It has entries.
    Folder,
    /// It has bytes.
    File,
    /// It stands for another node. Its bytes are the relative path there.
    Link,
}

/// Where in its family a node is. Each family says what the numbers mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub item: u64,
    pub entry: u32,
}

/// One line of a listing.
pub struct Entry<'a> {
    pub name: &'a str,
    pub node: Node,
    /// A file's size, if the listing knows it at no cost.
    #[cfg_attr(not(feature = "fuse"), allow(dead_code))]
    pub size: Option<u64>,
    /// The position from which the listing goes on after this entry.
    pub next: u64,
}

/// Takes entries, and says whether it wants more.
pub type Visitor<'v> = &'v mut dyn FnMut(Entry) -> bool;

/// A family of nodes. The same path must always lead to the same family and place.
pub trait NodeFamily: Send + Sync {
    fn lookup(self: Arc<Self>, _folder: Place, _name: &str) -> Result<Node> {
        Err(ErrorKind::NotFound.into())
    }

    fn list(self: Arc<Self>, _folder: Place, _from: u64, _visit: Visitor) -> Result<()> {
        Ok(())
    }

    fn size(&self, _file: Place) -> Result<u64> {
        Err(ErrorKind::NotFound.into())
    }

    /// All of the range that lies within the file, or an error.
    fn read(self: Arc<Self>, _file: Place, _range: Range<u64>) -> Result<Parts> {
        Err(ErrorKind::NotFound.into())
    }

    /// Whether it is an array of a whole dataset, which programs read in large pieces.
    fn is_array(&self, _file: Place) -> bool {
        false
    }

    fn follow(self: Arc<Self>, _link: Place) -> Result<Node> {
        Err(ErrorKind::NotFound.into())
    }
}

/// A folder, file or link of a [`Tree`](super::Tree). Cloning is cheap.
#[derive(Clone)]
pub struct Node {
    pub(crate) family: Arc<dyn NodeFamily>,
    pub(crate) place: Place,
    pub(crate) kind: NodeKind,
    /// If None, it is that of the folder that the node is found in.
    pub(crate) modified: Option<SystemTime>,
}

impl Node {
    pub(crate) fn new(family: Arc<dyn NodeFamily>, kind: NodeKind, item: u64, entry: u32) -> Self {
        Self { family, place: Place { item, entry }, kind, modified: None }
    }

    /// The only node, or the top one, of a family.
    pub(crate) fn of(kind: NodeKind, family: impl NodeFamily + 'static) -> Self {
        Self::new(Arc::new(family), kind, 0, 0)
    }

    pub(crate) fn modified_at(self, time: SystemTime) -> Self {
        Self { modified: Some(time), ..self }
    }

    /// Gives a child this folder's time, unless it has its own.
    fn adopt(&self, child: Self) -> Self {
        Self { modified: child.modified.or(self.modified), ..child }
    }

    /// What it is.
    pub fn kind(&self) -> NodeKind {
        self.kind
    }

    /// When its source was last changed.
    pub fn modified(&self) -> SystemTime {
        self.modified.unwrap_or(UNIX_EPOCH)
    }

    /// Exactly how many bytes reading it gives; 0 for a folder.
    pub fn size(&self) -> Result<u64> {
        if self.kind == NodeKind::Folder { Ok(0) } else { self.family.size(self.place) }
    }

    /// A folder's entry, listed or not.
    pub fn lookup(&self, name: &str) -> Result<Self> {
        if self.kind != NodeKind::Folder {
            return Err(ErrorKind::NotAFolder.into());
        }
        // Families keep things of their own under such names.
        if name.contains('/') {
            return Err(ErrorKind::NotFound.into());
        }
        let child = self.family.clone().lookup(self.place, name)?;
        Ok(self.adopt(child))
    }

    /// A folder's listed entries with their names, found as they are asked for.
    pub fn entries(&self) -> Entries {
        Entries { folder: self.clone(), ready: VecDeque::new(), next_position: Some(0) }
    }

    /// `length` bytes from `offset`, or fewer where the file ends.
    pub fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        self.read_shared(offset, length).map(Vec::from)
    }

    /// What a link stands for; any other node is itself.
    pub fn follow(&self) -> Result<Self> {
        if self.kind != NodeKind::Link {
            return Ok(self.clone());
        }
        let target = self.family.clone().follow(self.place)?;
        Ok(self.adopt(target))
    }

    #[cfg_attr(not(feature = "fuse"), allow(dead_code))]
    pub(crate) fn is_array(&self) -> bool {
        self.family.is_array(self.place)
    }

    pub(crate) fn read_shared(&self, offset: u64, length: usize) -> Result<Bytes> {
        Ok(self.read_parts(offset..offset.saturating_add(length as u64))?.joined())
    }

    pub(crate) fn read_parts(&self, range: Range<u64>) -> Result<Parts> {
        if self.kind == NodeKind::Folder {
            return Err(ErrorKind::IsAFolder.into());
        }
        self.family.clone().read(self.place, range)
    }

    pub(crate) fn list(&self, from: u64, visit: Visitor) -> Result<()> {
        if self.kind != NodeKind::Folder {
            return Err(ErrorKind::NotAFolder.into());
        }
        self.family
            .clone()
            .list(self.place, from, &mut |entry| visit(Entry { node: self.adopt(entry.node), ..entry }))
    }
}

/// The iterator of [`Node::entries`]. It ends after an error.
pub struct Entries {
    folder: Node,
    ready: VecDeque<Result<(String, Node)>>,
    /// Where the listing goes on. None once it has ended.
    next_position: Option<u64>,
}

impl Entries {
    fn list_more(&mut self, from: u64) {
        let outcome = self.folder.list(from, &mut |entry| {
            self.ready.push_back(Ok((entry.name.into(), entry.node)));
            let has_room = self.ready.len() < ENTRIES_AT_ONCE;
            if !has_room {
                self.next_position = Some(entry.next);
            }
            has_room
        });
        if let Err(error) = outcome {
            self.ready.push_back(Err(error));
        }
    }
}

impl Iterator for Entries {
    type Item = Result<(String, Node)>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty()
            && let Some(from) = self.next_position.take()
        {
            self.list_more(from);
        }
        self.ready.pop_front()
    }
}
