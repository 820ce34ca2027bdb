//! `by/KEY/VALUE/00000042`: links to the records that hold a value.
//!
//! A key's postings, sorted by value and then by row, are all that its folders need. A value's
//! folder is a run of them, and is known by the position of the first; a link is one of them. A class's
//! name is an unlisted link to the folder of its id.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::folder::{self, Plan};
use super::names::{escape, record_name, record_number};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::parts::Parts;
use super::subject::Subject;
use crate::error::{ErrorKind, Result};
use crate::meaning::{DType, Number, numbers, tensor};
use crate::message::{FeatureKey, Kind};
use crate::runtime::Lazy;
use crate::scan::{KeyStats, Nature};
use crate::table::postings::{Posting, Postings, Sorter};
use crate::table::{ScannedTable, Table};

/// The entries of places, which say how deep a node lies.
const KEY: u32 = 0;
const VALUE: u32 = 1;
const LINK: u32 = 2;
const CLASS_NAME: u32 = 3;

pub(super) fn folder(subject: Subject, records: Node) -> Node {
    let named = subject.table.clone();
    folder::of_keys(&subject, move |table, all_stats| {
        let mut plan = Plan::default();
        for (key, stats) in &all_stats.keys {
            if !has_nameable_values(stats, table.dataset().rules.is_class_key(key.name())) {
                continue;
            }
            let postings = lazy_postings(table.clone(), key.clone(), stats);
            let ids_by_name = lazy_ids_by_name(named.clone(), key.clone());
            plan.key_folder(key.name(), |depth| {
                Node::of(
                    NodeKind::Folder,
                    ValueFolders { postings, ids_by_name, records: records.clone(), depth },
                )
            });
        }
        plan
    })
}

fn has_nameable_values(stats: &KeyStats, is_class_key: bool) -> bool {
    if stats.total.values == 0 {
        return false;
    }
    let is_int = |kind| matches!(kind, Kind::Int64 | Kind::UInt64 | Kind::Bool);
    let has_whole_floats = stats.has_floats() && !stats.holds_measurements();
    let has_float_classes = stats.holds_floats_as_classes() || (is_class_key && has_whole_floats);
    match stats.nature() {
        Nature::Text | Nature::TextTensors => true,
        Nature::Numbers(_) if has_float_classes => true,
        Nature::Numbers(dtype) if !dtype.is_float() => stats.kinds.iter().any(|(kind, _)| is_int(*kind)),
        _ => stats.kind().is_some_and(is_int),
    }
}

fn lazy_postings(table: Arc<ScannedTable>, key: FeatureKey, stats: &KeyStats) -> Lazy<Postings> {
    let nature = stats.nature();
    Lazy::new(move || sort_by_value(&table, &key, nature))
}

fn lazy_ids_by_name(table: Table, key: FeatureKey) -> Lazy<HashMap<String, i64>> {
    Lazy::new(move || {
        // Of two classes with one name, the first keeps it.
        let names = table.class_names(&key)?.into_iter().rev();
        Ok(names.map(|(id, name)| (escape(name.as_bytes()).into(), id)).collect())
    })
}

fn sort_by_value(table: &ScannedTable, key: &FeatureKey, nature: Nature) -> Result<Postings> {
    let is_unsigned = nature == Nature::Numbers(DType::U64);
    let mut sorter = Sorter::new(table.runtime());
    for slice in table.slices() {
        slice.each_usual_values(std::slice::from_ref(key), |row, values| {
            let Some(value) = values[0] else { return Ok(()) };
            if nature == Nature::TextTensors {
                for text in tensor::strings_in(value) {
                    sorter.add(Posting::new(escape(text), row.number));
                }
                return Ok(());
            }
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
    ids_by_name: Lazy<HashMap<String, i64>>,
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

    fn text_of_link(&self, link: Place) -> Result<String> {
        let posting = self.posting(link)?;
        Ok(if link.entry == CLASS_NAME { posting.name.into() } else { self.link_text(posting.row) })
    }

    fn lookup_value(self: &Arc<Self>, name: &str) -> Result<Node> {
        let postings = self.postings.get()?;
        if let Some(first) = postings.first_from(name, 0)? {
            return Ok(self.value_node(first.position));
        }
        let id = self.ids_by_name.get()?.get(name).ok_or(ErrorKind::NotFound)?;
        let first = postings.first_from(&id.to_string(), 0)?.ok_or(ErrorKind::NotFound)?;
        Ok(Node::new(self.clone(), NodeKind::Link, first.position, CLASS_NAME))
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
        if folder.entry == KEY {
            return self.lookup_value(name);
        }
        let postings = self.postings.get()?;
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
        Ok(self.text_of_link(link)?.len() as u64)
    }

    fn read(self: Arc<Self>, link: Place, range: Range<u64>) -> Result<Parts> {
        let text = Bytes::from(self.text_of_link(link)?);
        Ok(Parts::within(&text, &range))
    }

    fn follow(self: Arc<Self>, link: Place) -> Result<Node> {
        if link.entry == CLASS_NAME {
            return Ok(self.value_node(link.item));
        }
        let row = self.posting(link)?.row;
        self.records.lookup(&record_name(row))
    }
}
