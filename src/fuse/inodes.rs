//! Inode numbers, computed from nodes: the kernel rarely forgets, so a table of paths would grow without bound.
//!
//! The low bits of a node's item and entry are the low bits of its number. Everything else about
//! it is one slot in a table, which millions of nodes share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use crate::runtime::sync::RwLock;
use fuser::INodeNo;

use crate::error::{Error, ErrorKind, Result};
use crate::tree::{Node, NodeKind, Place};

const ENTRY_BITS: u32 = 14;
const ITEM_BITS: u32 = 26;
const LOW_BITS: u32 = ENTRY_BITS + ITEM_BITS;
const ENTRY_MASK: u32 = (1 << ENTRY_BITS) - 1;
const ITEM_MASK: u64 = (1 << ITEM_BITS) - 1;
/// Numbers stay positive for programs that hold them signed.
const MAX_SLOTS: usize = 1 << (63 - LOW_BITS);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    /// The view's address, which is its own for as long as the table keeps it alive.
    view: usize,
    item: u64,
    entry: u32,
    kind: NodeKind,
    modified: Option<SystemTime>,
}

/// Spares a listing the table, because its entries mostly share a slot.
#[derive(Default)]
pub struct LastSlot(Option<(Slot, u64)>);

pub struct Inodes {
    /// A node for each slot. Slot 0 is the root's.
    table: RwLock<(Vec<Node>, HashMap<Slot, u64>)>,
}

impl Inodes {
    pub fn new(root: Node) -> Self {
        Self { table: RwLock::new((vec![root], HashMap::new())) }
    }

    pub fn node(&self, INodeNo(number): INodeNo) -> Result<Node> {
        let mut node =
            self.table.read().0.get((number >> LOW_BITS) as usize).ok_or(ErrorKind::NotFound)?.clone();
        if number >> LOW_BITS > 0 {
            node.place.item |= number >> ENTRY_BITS & ITEM_MASK;
            node.place.entry |= number as u32 & ENTRY_MASK;
        }
        Ok(node)
    }

    pub fn number(&self, node: &Node, last: &mut LastSlot) -> Result<INodeNo> {
        let Place { item, entry } = node.place;
        let view = Arc::as_ptr(&node.view).addr();
        let slot = Slot {
            view,
            item: item & !ITEM_MASK,
            entry: entry & !ENTRY_MASK,
            kind: node.kind,
            modified: node.modified,
        };
        let index = match last.0 {
            Some((same, index)) if same == slot => index,
            _ => last.0.insert((slot, self.index(slot, node)?)).1,
        };
        Ok(INodeNo(index << LOW_BITS | (item & ITEM_MASK) << ENTRY_BITS | u64::from(entry & ENTRY_MASK)))
    }

    fn index(&self, slot: Slot, node: &Node) -> Result<u64> {
        if let Some(&index) = self.table.read().1.get(&slot) {
            return Ok(index);
        }
        let (nodes, indices) = &mut *self.table.write();
        if nodes.len() == MAX_SLOTS {
            return Err(Error::io(
                "the mount",
                "it has run out of inode numbers; mount fewer datasets at once",
            ));
        }
        Ok(*indices.entry(slot).or_insert_with(|| {
            nodes.push(Node { place: Place { item: slot.item, entry: slot.entry }, ..node.clone() });
            nodes.len() as u64 - 1
        }))
    }
}
