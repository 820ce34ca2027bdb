//! Inode numbers, computed from nodes.
//!
//! The kernel names files by number and rarely forgets one, so a table with a row for each file
//! would grow with every record that is ever listed. But a node is only a `NodeFamily` and a place in it:
//! an item, such as a record, and an entry of that item. So the number holds the low bits of the
//! place itself, and a table holds the rest once for each *family* of nodes that differ in nothing
//! else. A family can have 67 million items, which keeps the table small, and since no family is
//! ever dropped, a number stays true for as long as the mount lives.
//!
//! ```text
//! | 0 | family: 23 bits | item: 26 bits | entry: 14 bits |
//! ```

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use fuser::INodeNo;

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::sync::RwLock;
use crate::tree::{Node, NodeKind, Place};

const ENTRY_BITS: u32 = 14;
const ITEM_BITS: u32 = 26;
const PLACE_BITS: u32 = ENTRY_BITS + ITEM_BITS;
const ENTRY_MASK: u32 = (1 << ENTRY_BITS) - 1;
const ITEM_MASK: u64 = (1 << ITEM_BITS) - 1;
/// Numbers stay positive for programs that hold them signed.
const MAX_FAMILIES: usize = 1 << (63 - PLACE_BITS);
/// The kernel calls the root 1, whatever its place is, so it has a family to itself.
const ROOT_FAMILY: u64 = 0;

pub struct Inodes {
    table: RwLock<FamilyTable>,
}

struct FamilyTable {
    /// For each family, its node with the low bits of the place cleared.
    first_nodes: Vec<Node>,
    indices: HashMap<InodeFamily, u64>,
}

/// Everything about a node that its number has no room for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct InodeFamily {
    /// The address of its node family, which is its own for as long as the table keeps it alive.
    address: usize,
    first_item: u64,
    first_entry: u32,
    kind: NodeKind,
    modified: Option<SystemTime>,
}

impl InodeFamily {
    fn of(node: &Node) -> Self {
        Self {
            address: Arc::as_ptr(&node.family).addr(),
            first_item: node.place.item & !ITEM_MASK,
            first_entry: node.place.entry & !ENTRY_MASK,
            kind: node.kind,
            modified: node.modified,
        }
    }
}

impl Inodes {
    pub fn new(root: Node) -> Self {
        Self { table: RwLock::new(FamilyTable { first_nodes: vec![root], indices: HashMap::new() }) }
    }

    pub fn node(&self, INodeNo(number): INodeNo) -> Result<Node> {
        let index = number >> PLACE_BITS;
        let mut node = self.table.read().first_nodes.get(index as usize).ok_or(ErrorKind::NotFound)?.clone();
        if index != ROOT_FAMILY {
            node.place.item |= (number >> ENTRY_BITS) & ITEM_MASK;
            node.place.entry |= number as u32 & ENTRY_MASK;
        }
        Ok(node)
    }

    pub fn number(&self, node: &Node) -> Result<INodeNo> {
        self.numberer().number(node)
    }

    pub fn numberer(&self) -> Numberer<'_> {
        Numberer { inodes: self, last_family: None, last_index: ROOT_FAMILY }
    }

    fn index_of(&self, family: InodeFamily, member: &Node) -> Result<u64> {
        let known = self.table.read().indices.get(&family).copied();
        match known {
            Some(index) => Ok(index),
            None => self.table.write().add(family, member),
        }
    }
}

impl FamilyTable {
    fn add(&mut self, family: InodeFamily, member: &Node) -> Result<u64> {
        // Another thread may have added it while this one waited for the lock.
        if let Some(&index) = self.indices.get(&family) {
            return Ok(index);
        }
        if self.first_nodes.len() == MAX_FAMILIES {
            let error = Error::io("the mount", "it has run out of inode numbers");
            return Err(error.advise("mount fewer datasets at once"));
        }
        let index = self.first_nodes.len() as u64;
        let place = Place { item: family.first_item, entry: family.first_entry };
        self.first_nodes.push(Node { place, ..member.clone() });
        self.indices.insert(family, index);
        Ok(index)
    }
}

/// Numbers the entries of a listing. They are mostly of one family, so it seldom needs the table.
pub struct Numberer<'a> {
    inodes: &'a Inodes,
    last_family: Option<InodeFamily>,
    last_index: u64,
}

impl Numberer<'_> {
    pub fn number(&mut self, node: &Node) -> Result<INodeNo> {
        let family = InodeFamily::of(node);
        if self.last_family != Some(family) {
            self.last_index = self.inodes.index_of(family, node)?;
            self.last_family = Some(family);
        }
        let item = node.place.item & ITEM_MASK;
        let entry = u64::from(node.place.entry & ENTRY_MASK);
        Ok(INodeNo((self.last_index << PLACE_BITS) | (item << ENTRY_BITS) | entry))
    }
}
