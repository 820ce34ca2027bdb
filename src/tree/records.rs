//! `records/`: a folder for each record.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::names::{ROOT, plain_number, record_name, record_number};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::parts::Parts;
use super::record::{NotedNames, RecordFile, RecordFolder, UnloadedRecord};
use super::subject::Subject;
use crate::error::{ErrorKind, Result};
use crate::runtime::cache::Owner;
use crate::runtime::{Runtime, patience};
use crate::table::Table;

/// The entry of `records/` itself.
const TOP: u32 = u32::MAX;
/// Marks the items of `records/42`: a folder cannot have two names, so it is a folder of its own.
const SHORT_NAME: u64 = 1 << 63;

/// A place's item is a row, perhaps marked, and its entry is one of that row's [`RecordFolder`].
struct RecordFolders {
    table: Table,
    /// Its name space among the scratch maps, for the names of large records.
    id: Owner,
}

pub(super) fn folder(subject: &Subject) -> Node {
    let family = RecordFolders { table: subject.table.clone(), id: Owner::default() };
    Node::new(Arc::new(family), NodeKind::Folder, 0, TOP)
}

/// A record's folder is listed as `00000042`, and also found as `42`.
fn item_named(name: &str) -> Option<u64> {
    if let Some(row) = record_number(name) {
        return Some(row);
    }
    let row = u64::from(plain_number(name)?);
    let is_short_name = row < 10_000_000;
    is_short_name.then_some(row | SHORT_NAME)
}

fn row_of(item: u64) -> u64 {
    item & !SHORT_NAME
}

impl RecordFolders {
    fn runtime(&self) -> &Runtime {
        &self.table.dataset().runtime
    }

    fn record(&self, place: Place) -> Result<RecordFolder> {
        let record = self.table.load(row_of(place.item))?.ok_or(ErrorKind::NotFound)?;
        let folder = RecordFolder::cached(record, self.table.dataset())?;
        let maps = &self.runtime().store.maps;
        let name = self.id.key(row_of(place.item));
        if folder.record.has_frames && maps.find(name).is_none() {
            patience::slow_if_large(folder.record.effort)?;
            maps.add(name, NotedNames::entries_of(&folder.names));
        }
        Ok(folder)
    }

    /// None unless it is a large record that has been read before, and has left the cache.
    fn unloaded(&self, place: Place) -> Result<Option<UnloadedRecord<'_>>> {
        let row = row_of(place.item);
        let Some(map) = self.runtime().store.maps.find(self.id.key(row)) else { return Ok(None) };
        Ok(self.table.frames(row)?.map(|frames| UnloadedRecord { names: NotedNames { map }, frames }))
    }

    /// It reads no record.
    fn record_node(self: &Arc<Self>, item: u64) -> Result<Node> {
        let id = self.table.locate(row_of(item))?.ok_or(ErrorKind::NotFound)?;
        let modified = self.table.dataset().shards[id.shard].source.facts().modified;
        Ok(Node::new(self.clone(), NodeKind::Folder, item, ROOT).modified_at(modified))
    }

    fn node_in_record(self: &Arc<Self>, item: u64, entry: u32, file: Option<RecordFile>) -> Node {
        let kind = if file.is_some() { NodeKind::File } else { NodeKind::Folder };
        Node::new(self.clone(), kind, item, entry)
    }

    fn list_records(self: &Arc<Self>, mut from: u64, visit: Visitor) -> Result<()> {
        loop {
            let known = self.table.known_from(from)?;
            if known == 0 {
                return Ok(());
            }
            // They lie in one shard, so they differ from the first only in their place.
            let first = self.record_node(from)?;
            for row in from..from + known {
                let node = Node { place: Place { item: row, entry: ROOT }, ..first.clone() };
                if !visit(Entry { name: &record_name(row), node, size: None, next: row + 1 }) {
                    return Ok(());
                }
            }
            from += known;
        }
    }

    fn list_in_record(self: &Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        let record = self.record(folder)?;
        let mut listed = Cow::Borrowed(record.names.listed(folder.entry));
        let guesses = record.listed_guesses(folder.entry)?;
        if !guesses.is_empty() {
            listed.to_mut().extend(guesses);
            listed.to_mut().sort_by_key(|&entry| record.names.name(entry));
        }
        for position in from..listed.len() as u64 {
            let entry = listed[position as usize];
            let file = record.file(entry);
            let node = self.node_in_record(folder.item, entry, file);
            let size = file.and_then(|file| record.stated_size(file));
            if !visit(Entry { name: record.names.name(entry), node, size, next: position + 1 }) {
                break;
            }
        }
        Ok(())
    }
}

impl NodeFamily for RecordFolders {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        if folder.entry == TOP {
            let item = item_named(name).ok_or(ErrorKind::NotFound)?;
            return self.record_node(item);
        }
        if let Some(unloaded) = self.unloaded(folder)?
            && let Some(found) = unloaded.names.lookup(folder.entry, name)?
            && !matches!(found.file, Some(RecordFile::Guess { .. }))
        {
            return Ok(self.node_in_record(folder.item, found.entry, found.file));
        }
        let record = self.record(folder)?;
        let entry = record.lookup(folder.entry, name).ok_or(ErrorKind::NotFound)?;
        let file = record.file(entry);
        if let Some(file) = file
            && !record.has(file)?
        {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(self.node_in_record(folder.item, entry, file))
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        if folder.entry == TOP {
            return self.list_records(from, visit);
        }
        self.list_in_record(folder, from, visit)
    }

    fn size(&self, place: Place) -> Result<u64> {
        if let Some(unloaded) = self.unloaded(place)?
            && let Some(file) = unloaded.file(place.entry)?
        {
            return Ok(file.size());
        }
        let record = self.record(place)?;
        let file = record.file(place.entry).ok_or(ErrorKind::IsAFolder)?;
        record.size(file)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Parts> {
        if let Some(unloaded) = self.unloaded(place)?
            && let Some(file) = unloaded.file(place.entry)?
        {
            return file.read(range).map(Parts::from);
        }
        let record = self.record(place)?;
        let file = record.file(place.entry).ok_or(ErrorKind::IsAFolder)?;
        record.read(file, range).map(Parts::from)
    }
}
