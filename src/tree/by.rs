//! `by/KEY/VALUE/00000042`: links to the records that hold a value.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::folder::{self, Plan};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::subject::Subject;
use super::{record_name, record_number};
use crate::error::{ErrorKind, Result};
use crate::meaning::{DType, Number, numbers};
use crate::message::FeatureKey;
use crate::message::{Kind, List};
use crate::render::clamp;
use crate::runtime::Lazy;
use crate::scan::Nature;
use crate::table::ScannedTable;
use crate::table::postings::{Posting, Postings, Sorter};
use crate::tree::names::escape;

/// A place's item is a position in the postings: of a link's own, or of a value's first.
const KEY: u32 = 0;
const VALUE: u32 = 1;
const LINK: u32 = 2;

pub(super) fn folder(subject: Subject, records: Node) -> Node {
    folder::folder(move || {
        let (table, mut plan) = (subject.scanned()?, Plan::default());
        for (key, stats) in table.stats().keys.iter().filter(|(_, stats)| stats.total.values > 0) {
            if stats.nature() == Nature::Text
                || matches!(stats.kind(), Some(Kind::Int64 | Kind::UInt64 | Kind::Bool))
            {
                let (table, owned, is_unsigned) =
                    (table.clone(), key.clone(), stats.nature() == Nature::Numbers(DType::U64));
                let postings = Lazy::new(move || sort(&table, &owned, is_unsigned));
                plan.key_folder(&key.name, |depth| {
                    Node::of(NodeKind::Folder, Values { postings, records: records.clone(), depth })
                });
            }
        }
        Ok(plan)
    })
}

fn sort(table: &ScannedTable, key: &FeatureKey, is_unsigned: bool) -> Result<Postings> {
    let mut sorter = Sorter::new(&table.dataset().runtime);
    let name = |number: Number| {
        if is_unsigned { (number.as_i128() as u64).to_string() } else { number.as_i128().to_string() }
    };
    for slice in table.slices() {
        slice.each_values(std::slice::from_ref(key), |row, values| {
            let lists = || values[0].into_iter().flat_map(|value| value.lists());
            let names = lists()
                .flat_map(numbers)
                .map(name)
                .chain(lists().flat_map(List::strings).map(|text| escape(text).into()));
            names.for_each(|name| {
                sorter.add(Posting { name: name.into(), row: row.number, extension: "".into() })
            });
            Ok(())
        })?;
    }
    sorter.finish()
}

struct Values {
    postings: Lazy<Postings>,
    records: Node,
    /// The folders in the key's path.
    depth: usize,
}

impl Values {
    fn posting(&self, place: Place) -> Result<Posting> {
        Ok(self.postings.get()?.get(place.item)?.ok_or(ErrorKind::NotFound)?)
    }

    fn target(&self, row: u64) -> String {
        format!("{}records/{}", "../".repeat(self.depth + 2), record_name(row))
    }
}

impl NodeFamily for Values {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let postings = self.postings.get()?;
        let (found, kind, entry) = if folder.entry == KEY {
            (postings.first_from(name, 0)?, NodeKind::Folder, VALUE)
        } else {
            let row = record_number(name).ok_or(ErrorKind::NotFound)?;
            (
                postings.first_from(&self.posting(folder)?.name, row)?.filter(|found| found.1.row == row),
                NodeKind::Link,
                LINK,
            )
        };
        Ok(Node::new(self.clone(), kind, found.ok_or(ErrorKind::NotFound)?.0, entry))
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        let postings = self.postings.get()?;
        let value = if folder.entry == KEY { None } else { Some(self.posting(folder)?.name) };
        let mut position = from.max(folder.item);
        while let Some(Posting { name, row, .. }) = postings.get(position)? {
            let node = |kind, entry| Node::new(self.clone(), kind, position, entry);
            let (name, node, size, next) = match &value {
                None => {
                    (name.to_string(), node(NodeKind::Folder, VALUE), None, postings.seek(&name, u64::MAX)?)
                }
                Some(value) if *value == name => (
                    record_name(row),
                    node(NodeKind::Link, LINK),
                    Some(self.target(row).len() as u64),
                    position + 1,
                ),
                Some(_) => break,
            };
            if !visit(Entry { name: &name, node, size, next }) {
                break;
            }
            position = next;
        }
        Ok(())
    }

    fn size(&self, link: Place) -> Result<u64> {
        Ok(self.target(self.posting(link)?.row).len() as u64)
    }

    fn read(self: Arc<Self>, link: Place, range: Range<u64>) -> Result<Bytes> {
        let target = Bytes::from(self.target(self.posting(link)?.row));
        Ok(target.slice(clamp(&range, target.len())))
    }

    fn follow(&self, link: Place) -> Result<Node> {
        self.records.lookup(&record_name(self.posting(link)?.row))
    }
}
