//! Folders with a file for each record, side by side: `files/KEY/`, and the exports' pictures and labels.
//!
//! Apart from labels, a gallery makes no bytes. Each of its files stands for one in the record's own
//! folder, so the two share what the cache holds.

mod exhibit;
mod one_pass;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

pub use exhibit::Exhibit;
use exhibit::{GalleryEntry, Labeller};
pub use one_pass::each_stored_file;

use super::crops;
use super::folder::{self, Plan};
use super::names::{KeyPlace, ROOT, numbered, record_name, record_number, stem_of};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::parts::Parts;
use super::record::{FileForm, FramedFile, RecordFile, RecordFolder, media_file, media_file_of_item};
use super::subject::Subject;
use crate::error::{ErrorKind, Result};
use crate::meaning::Reading;
use crate::render::clamp;
use crate::render::media::Media;
use crate::render::wav;
use crate::scan::Stats;
use crate::table::{Frames, GuessedKey, ScannedTable, Slice, unfit_guess};

/// Records that a listing looks at in one go.
const BATCH: u64 = 256;

/// The entry of the gallery itself.
const TOP: u32 = 0;
/// The entry of a record's file or folder.
const RECORD: u32 = 1;
/// The entry of the first value in a record's folder. The others follow, with steps run together.
const FIRST_VALUE: u32 = 2;

/// A place's item is a row.
struct Gallery {
    table: Arc<ScannedTable>,
    exhibit: Exhibit,
}

/// A record's file or folder in a gallery.
struct RecordNode {
    name: String,
    node: Node,
    /// None for a folder.
    size: Option<u64>,
}

/// A file in a record's folder in a gallery.
struct ValueFile {
    name: String,
    size: u64,
    original: RecordFile,
}

pub fn gallery(table: &Arc<ScannedTable>, exhibit: Exhibit) -> Node {
    Node::of(NodeKind::Folder, Gallery { table: table.clone(), exhibit })
}

/// `files/`
pub(super) fn files(subject: Subject) -> Node {
    let crops = crops::folder(subject.clone());
    folder::of_keys_and_guesses(&subject, move |table, stats| plan_files(table, stats, &crops), add_guess)
}

fn plan_files(table: &Arc<ScannedTable>, all_stats: &Stats, crops: &Node) -> Plan {
    let mut plan = Plan::default();
    if all_stats.annotated > 0 {
        let is_listed = table.dataset().rules.lists_derived;
        plan.file(ROOT, "annotated", "", is_listed, gallery(table, Exhibit::Annotated));
    }
    for (key, stats) in &all_stats.keys {
        if stats.has_media {
            plan.key_folder(key.name(), |_| gallery(table, Exhibit::Feature(key.clone())));
        }
    }
    // After the keys, so that one of this name keeps its folder.
    if !all_stats.box_classes.counts.is_empty() {
        plan.file(ROOT, "crops", "", table.dataset().rules.lists_derived, crops.clone());
    }
    plan
}

fn add_guess(plan: &mut Plan, table: &Arc<ScannedTable>, guessed: &GuessedKey) -> Result<()> {
    if let Some(exhibit) = Exhibit::of_guess(guessed) {
        let KeyPlace { folder, stem } = plan.place(guessed.key().name());
        plan.file(folder, &stem, ".guess", table.dataset().rules.lists_derived, gallery(table, exhibit));
    }
    Ok(())
}

/// The node in a gallery for a row that is known to have a file there.
pub fn file_of(gallery: &Node, row: u64) -> Node {
    Node::new(gallery.family.clone(), NodeKind::File, row, RECORD)
}

impl Gallery {
    fn slice(&self, row: u64) -> Result<Slice<'_>> {
        Ok(self.table.row(row).ok_or(ErrorKind::NotFound)?)
    }

    fn entry(&self, row: u64) -> Result<GalleryEntry> {
        let entries = self.exhibit.entries(&self.slice(row)?)?;
        Ok(entries[0])
    }

    fn record(&self, row: u64) -> Result<RecordFolder> {
        let slice = self.slice(row)?;
        RecordFolder::cached(slice.load(slice.rows[0])?, self.table.dataset())
    }

    fn record_node(self: &Arc<Self>, row: u64, entry: GalleryEntry) -> Option<RecordNode> {
        let node = |kind| Node::new(self.clone(), kind, row, RECORD);
        match entry {
            GalleryEntry::Absent => None,
            GalleryEntry::File { extension, size } => {
                let name = format!("{}.{extension}", record_name(row));
                Some(RecordNode { name, node: node(NodeKind::File), size: Some(size) })
            }
            GalleryEntry::Folder => {
                Some(RecordNode { name: record_name(row), node: node(NodeKind::Folder), size: None })
            }
        }
    }

    fn value_node(self: &Arc<Self>, row: u64, index: u32) -> Node {
        Node::new(self.clone(), NodeKind::File, row, FIRST_VALUE + index)
    }

    /// The position in a record of the feature that is shown.
    fn feature_in(&self, reading: &Reading) -> Option<usize> {
        match &self.exhibit {
            Exhibit::Feature(key) | Exhibit::Guess { key, .. } => key.position_in(&reading.message),
            _ => reading.scene.picture,
        }
    }

    fn value_count(&self, record: &RecordFolder) -> usize {
        record.with_reading(|reading| match self.feature_in(reading) {
            Some(feature) => {
                let meaning = &reading.meanings[feature];
                meaning.items().len().max(meaning.clip_count())
            }
            None => 0,
        })
    }

    /// None if there is no such value, or it is no file.
    fn value_file(&self, record: &RecordFolder, index: u32) -> Option<ValueFile> {
        let index = index as usize;
        record.with_reading(|reading| {
            let feature = self.feature_in(reading)?;
            let meaning = &reading.meanings[feature];
            if let Some(clip) = meaning.clip(index) {
                let name = format!("{}.wav", numbered(index, meaning.clip_count()));
                let original = RecordFile::of_item(feature, index, FileForm::Wav);
                return Some(ValueFile { name, size: wav::size(clip.shape), original });
            }
            let items = meaning.items();
            let item = items.get(index)?;
            let Media::File { file_type, size } = Media::of_item(item)? else { return None };
            let name = format!("{}.{}", numbered(index, items.len()), file_type.extension());
            Some(ValueFile { name, size, original: media_file_of_item(feature, index, item) })
        })
    }

    /// The frames of a row's record, if they spare reading it again.
    fn frames(&self, row: u64) -> Result<Option<Frames<'_>>> {
        let slice = self.slice(row)?;
        Ok(slice.frames(slice.rows[0]))
    }

    /// [`Self::value_file`] without the record. None also if that would be needed.
    fn frame_file(&self, frames: &Frames, index: u32) -> Result<Option<ValueFile>> {
        let Exhibit::Feature(key) = &self.exhibit else { return Ok(None) };
        let Some(feature) = frames.feature(key)? else { return Ok(None) };
        let Some(frame) = frames.frame(feature.position, index)? else { return Ok(None) };
        let Some(extension) = frame.extension else { return Ok(None) };
        let name = format!("{}.{extension}", numbered(index as usize, feature.count as usize));
        let original = RecordFile::of_item(feature.position as usize, index as usize, FileForm::File);
        Ok(Some(ValueFile { name, size: frame.stored.len(), original }))
    }

    /// None if there is no such value, or it is no file.
    fn find_value(&self, row: u64, index: u32) -> Result<Option<ValueFile>> {
        if let Some(frames) = self.frames(row)?
            && let Some(found) = self.frame_file(&frames, index)?
        {
            return Ok(Some(found));
        }
        let record = self.record(row)?;
        record.record.require_intact()?;
        Ok(self.value_file(&record, index))
    }

    /// The record's own file that an entry stands for.
    fn original(&self, record: &RecordFolder, entry: u32) -> Result<RecordFile> {
        record.record.require_intact()?;
        if matches!(self.exhibit, Exhibit::Annotated) {
            return Ok(RecordFile::Annotated);
        }
        if matches!(self.exhibit, Exhibit::Guess { .. }) {
            let feature =
                record.with_reading(|reading| self.feature_in(reading)).ok_or(ErrorKind::NotFound)? as u32;
            for form in [FileForm::Png, FileForm::Gif] {
                if record.has(RecordFile::Guess { feature, form })? {
                    return Ok(RecordFile::Guess { feature, form });
                }
            }
            // The guess for another key may take this one away.
            return Err(unfit_guess().about(record.record.name()));
        }
        if entry >= FIRST_VALUE {
            let value = self.value_file(record, entry - FIRST_VALUE).ok_or(ErrorKind::NotFound)?;
            return Ok(value.original);
        }
        record.with_reading(|reading| {
            let feature = self.feature_in(reading).ok_or(ErrorKind::NotFound)?;
            Ok(media_file(feature, &reading.meanings[feature]))
        })
    }

    fn labels(&self, row: u64, make_labels: &Labeller) -> Result<Vec<u8>> {
        let mut labels = None;
        self.slice(row)?.each_picture(|_, picture| {
            labels = picture.and_then(make_labels);
            Ok(())
        })?;
        Ok(labels.ok_or(ErrorKind::NotFound)?)
    }

    fn lookup_record(self: &Arc<Self>, name: &str) -> Result<Node> {
        let row = record_number(stem_of(name)).ok_or(ErrorKind::NotFound)?;
        match self.record_node(row, self.entry(row)?) {
            Some(found) if found.name == name => Ok(found.node),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn lookup_value(self: &Arc<Self>, row: u64, name: &str) -> Result<Node> {
        let index = stem_of(name).parse().map_err(|_| ErrorKind::NotFound)?;
        match self.find_value(row, index)? {
            Some(found) if found.name == name => Ok(self.value_node(row, index)),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn list_records(self: &Arc<Self>, mut from: u64, visit: Visitor) -> Result<()> {
        while let Some(slice) = self.table.slice(from..from.saturating_add(BATCH)) {
            let entries = self.exhibit.entries(&slice)?;
            for (row, entry) in slice.rows.iter().zip(entries) {
                from = row.number + 1;
                let Some(RecordNode { name, node, size }) = self.record_node(row.number, entry) else {
                    continue;
                };
                if !visit(Entry { name: &name, node, size, next: from }) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn list_values(self: &Arc<Self>, row: u64, from: u64, visit: Visitor) -> Result<()> {
        let record = self.record(row)?;
        for index in from..self.value_count(&record) as u64 {
            let Some(value) = self.value_file(&record, index as u32) else { continue };
            let node = self.value_node(row, index as u32);
            if !visit(Entry { name: &value.name, node, size: Some(value.size), next: index + 1 }) {
                break;
            }
        }
        Ok(())
    }
}

impl NodeFamily for Gallery {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        if folder.entry == TOP {
            return self.lookup_record(name);
        }
        self.lookup_value(folder.item, name)
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        if folder.entry == TOP {
            return self.list_records(from, visit);
        }
        self.list_values(folder.item, from, visit)
    }

    fn size(&self, place: Place) -> Result<u64> {
        if place.entry == RECORD {
            return match self.entry(place.item)? {
                GalleryEntry::File { size, .. } => Ok(size),
                GalleryEntry::Folder => Ok(0),
                GalleryEntry::Absent => Err(ErrorKind::NotFound.into()),
            };
        }
        let value = self.find_value(place.item, place.entry - FIRST_VALUE)?;
        Ok(value.ok_or(ErrorKind::NotFound)?.size)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Parts> {
        if let Exhibit::Labels(make_labels) = &self.exhibit {
            let labels = self.labels(place.item, make_labels)?;
            return Ok(Bytes::copy_from_slice(&labels[clamp(&range, labels.len())]).into());
        }
        if let Some(index) = place.entry.checked_sub(FIRST_VALUE)
            && let Some(frames) = self.frames(place.item)?
            && let Some(value) = self.frame_file(&frames, index)?
            && let Some(file) = FramedFile::of(&frames, value.original)?
        {
            return file.read(range).map(Parts::from);
        }
        let record = self.record(place.item)?;
        let file = self.original(&record, place.entry)?;
        record.read(file, range).map(Parts::from)
    }
}
