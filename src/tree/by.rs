//! `by/KEY/VALUE/00000042`: links to the records that hold a value.
//!
//! A key's postings, sorted by value and then by row, are all that its folders need. A value's
//! folder is a run of them, and is known by the position of the first; a link is one of them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::folder::{self, Plan};
use super::names::{escape, record_name, record_number};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::subject::Subject;
use crate::error::{ErrorKind, Result};
use crate::meaning::{DType, Number, numbers};
use crate::message::{FeatureKey, Kind};
use crate::render::clamp;
use crate::runtime::Lazy;
use crate::scan::{KeyStats, Nature};
use crate::table::ScannedTable;
use crate::table::postings::{Posting, Postings, Sorter};

/// The entries of places, which say how deep a node lies.
const KEY: u32 = 0;
const VALUE: u32 = 1;
const LINK: u32 = 2;

pub(super) fn folder(subject: Subject, records: Node) -> Node {
    folder::of_keys(&subject, move |table, all_stats| {
        let mut plan = Plan::default();
        for (key, stats) in &all_stats.keys {
            if !has_nameable_values(stats) {
                continue;
            }
            let postings = lazy_postings(table.clone(), key.clone(), stats);
            plan.key_folder(key.name(), |depth| {
                Node::of(NodeKind::Folder, ValueFolders { postings, records: records.clone(), depth })
            });
        }
        plan
    })
}

fn has_nameable_values(stats: &KeyStats) -> bool {
    if stats.total.values == 0 {
        return false;
    }
    stats.nature() == Nature::Text || matches!(stats.kind(), Some(Kind::Int64 | Kind::UInt64 | Kind::Bool))
}

fn lazy_postings(table: Arc<ScannedTable>, key: FeatureKey, stats: &KeyStats) -> Lazy<Postings> {
    let is_unsigned = stats.nature() == Nature::Numbers(DType::U64);
    Lazy::new(move || sort_by_value(&table, &key, is_unsigned))
}

fn sort_by_value(table: &ScannedTable, key: &FeatureKey, is_unsigned: bool) -> Result<Postings> {
    let mut sorter = Sorter::new(table.runtime());
    for slice in table.slices() {
        slice.each_values(std::slice::from_ref(key), |row, values| {
            let Some(value) = values[0] else { return Ok(()) };
            for list in value.lists() {
                for number in numbers(list) {
                    sorter.add(Posting::new(number_name(number, is_unsigned), row.number));
                }
                for text in list.strings() {
                    sorter.add(Posting::new(escape(text), row.number));
                }
            }
            Ok(())
        })?;
    }
    sorter.finish()
}

/// An Example stores uint64 in the bits of int64.
fn number_name(number: Number, is_unsigned: bool) -> String {
    let value = number.as_i128();
    if is_unsigned { (value as u64).to_string() } else { value.to_string() }
}

/// The folder of one key, and all below it. A place's item is a position in the postings.
struct ValueFolders {
    postings: Lazy<Postings>,
    records: Node,
    /// The folders in the key's path.
    depth: usize,
}

impl ValueFolders {
    fn posting(&self, place: Place) -> Result<Posting> {
        let posting = self.postings.get()?.get(place.item)?;
        Ok(posting.ok_or(ErrorKind::NotFound)?)
    }

    fn link_text(&self, row: u64) -> String {
        // Besides the key's folders, it leaves the value's and `by`.
        let way_up = "../".repeat(self.depth + 2);
        format!("{way_up}records/{}", record_name(row))
    }

    fn value_node(self: &Arc<Self>, first_position: u64) -> Node {
        Node::new(self.clone(), NodeKind::Folder, first_position, VALUE)
    }

    fn link_node(self: &Arc<Self>, position: u64) -> Node {
        Node::new(self.clone(), NodeKind::Link, position, LINK)
    }

    fn list_values(self: &Arc<Self>, mut position: u64, visit: Visitor) -> Result<()> {
        let postings = self.postings.get()?;
        while let Some(Posting { name, .. }) = postings.get(position)? {
            let next_value = postings.seek(&name, u64::MAX)?;
            if !visit(Entry { name: &name, node: self.value_node(position), size: None, next: next_value }) {
                break;
            }
            position = next_value;
        }
        Ok(())
    }

    fn list_links(self: &Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        let postings = self.postings.get()?;
        let value = self.posting(folder)?.name;
        let mut position = from.max(folder.item);
        while let Some(Posting { name, row, .. }) = postings.get(position)?
            && name == value
        {
            let node = self.link_node(position);
            let size = Some(self.link_text(row).len() as u64);
            position += 1;
            if !visit(Entry { name: &record_name(row), node, size, next: position }) {
                break;
            }
        }
        Ok(())
    }
}

impl NodeFamily for ValueFolders {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let postings = self.postings.get()?;
        if folder.entry == KEY {
            let first = postings.first_from(name, 0)?.ok_or(ErrorKind::NotFound)?;
            return Ok(self.value_node(first.position));
        }
        let row = record_number(name).ok_or(ErrorKind::NotFound)?;
        let value = self.posting(folder)?.name;
        match postings.first_from(&value, row)? {
            Some(found) if found.posting.row == row => Ok(self.link_node(found.position)),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        if folder.entry == KEY {
            return self.list_values(from, visit);
        }
        self.list_links(folder, from, visit)
    }

    fn size(&self, link: Place) -> Result<u64> {
        let row = self.posting(link)?.row;
        Ok(self.link_text(row).len() as u64)
    }

    fn read(self: Arc<Self>, link: Place, range: Range<u64>) -> Result<Bytes> {
        let row = self.posting(link)?.row;
        let text = Bytes::from(self.link_text(row));
        Ok(text.slice(clamp(&range, text.len())))
    }

    fn follow(&self, link: Place) -> Result<Node> {
        let row = self.posting(link)?.row;
        self.records.lookup(&record_name(row))
    }
}
