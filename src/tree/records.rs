//! `records/`: a folder for each record.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::subject::Subject;
use super::{record_name, record_number};
use crate::error::{ErrorKind, Result};
use crate::table::Table;
use crate::tree::names::ROOT;
use crate::tree::record::{File, RecordFolder};

/// A place's item is a record's number, and its entry one of that record's. This one is `records/` itself.
const TOP: u32 = u32::MAX;
/// Marks the items of `records/42`: a folder cannot have two names, so it is a folder of its own.
const SHORT_NAME: u64 = 1 << 63;

struct Records(Table);

pub(super) fn folder(subject: &Subject) -> Node {
    Node::new(Arc::new(Records(subject.table.clone())), NodeKind::Folder, 0, TOP)
}

impl Records {
    fn record(&self, place: Place) -> Result<RecordFolder> {
        let record = self.0.load(place.item & !SHORT_NAME)?.ok_or(ErrorKind::NotFound)?;
        RecordFolder::cached(record, &self.0.dataset().runtime)
    }

    fn file(&self, place: Place) -> Result<(RecordFolder, File)> {
        let record = self.record(place)?;
        let file = record.file(place.entry).ok_or(ErrorKind::IsAFolder)?;
        Ok((record, file))
    }

    fn record_folder(self: &Arc<Self>, item: u64) -> Result<Node> {
        let member = self.0.locate(item & !SHORT_NAME)?.ok_or(ErrorKind::NotFound)?.shard;
        let modified = self.0.dataset().shards[member].source.facts().modified;
        Ok(Node::new(self.clone(), NodeKind::Folder, item, ROOT).modified_at(modified))
    }

    fn child(self: &Arc<Self>, item: u64, entry: u32, file: Option<File>) -> Node {
        Node::new(self.clone(), if file.is_some() { NodeKind::File } else { NodeKind::Folder }, item, entry)
    }

    fn list_records(self: &Arc<Self>, mut from: u64, visit: Visitor) -> Result<()> {
        while let known @ 1.. = self.0.known_from(from)? {
            let (first, count) = (self.record_folder(from)?, known);
            for item in from..from + count {
                let node = Node { place: Place { item, entry: ROOT }, ..first.clone() };
                if !visit(Entry { name: &record_name(item), node, size: None, next: item + 1 }) {
                    return Ok(());
                }
            }
            from += count;
        }
        Ok(())
    }
}

impl NodeFamily for Records {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        if folder.entry == TOP {
            let short = || {
                name.parse().ok().filter(|number: &u64| *number < 10_000_000 && number.to_string() == name)
            };
            return self.record_folder(
                record_number(name).or_else(|| Some(short()? | SHORT_NAME)).ok_or(ErrorKind::NotFound)?,
            );
        }
        let record = self.record(folder)?;
        let entry = record.lookup(folder.entry, name).ok_or(ErrorKind::NotFound)?;
        Ok(self.child(folder.item, entry, record.file(entry)))
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        if folder.entry == TOP {
            return self.list_records(from, visit);
        }
        let record = self.record(folder)?;
        for (next, &entry) in
            (from + 1..).zip(record.names.listed(folder.entry).get(from as usize..).unwrap_or_default())
        {
            let file = record.file(entry);
            let (node, size) =
                (self.child(folder.item, entry, file), file.and_then(|file| record.stated_size(file)));
            if !visit(Entry { name: record.names.name(entry), node, size, next }) {
                break;
            }
        }
        Ok(())
    }

    fn size(&self, place: Place) -> Result<u64> {
        let (record, file) = self.file(place)?;
        record.size(file, &self.0.dataset().runtime.cache)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Bytes> {
        let (record, file) = self.file(place)?;
        record.read(file, &self.0.dataset().runtime.cache, range)
    }
}
