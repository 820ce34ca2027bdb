//! Folders with a file for each record, side by side: `files/KEY/`, and the exports' pictures and labels.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::folder::{self, Plan};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::subject::Subject;
use super::{record_name, record_number};
use crate::error::{ErrorKind, Result};
use crate::message::FeatureKey;
use crate::render::clamp;
use crate::render::media::Media;
use crate::scan::LabelledPicture;
use crate::table::{Row, ScannedTable, Slice};
use crate::tree::record::{File, RecordFolder, media_file, media_file_of_item, numbered};

/// Records that a listing looks at in one go.
const BATCH: u64 = 256;
/// A place's item is a row. Its entry is this for the gallery, `OWN` for the record's file or
/// folder, and past that the index of a value within the folder.
const TOP: u32 = 0;
const OWN: u32 = 1;

/// Makes a record's label file, if it has one.
type Labeller = dyn Fn(&LabelledPicture) -> Option<Vec<u8>> + Send + Sync;

pub enum Exhibit {
    Feature(FeatureKey),
    Annotated,
    /// The main picture; for a detector, only where the boxes can be written out.
    Picture {
        for_detector: bool,
    },
    Labels(Box<Labeller>),
}

/// A file's extension and size, or None for a folder.
type Shown = Option<(&'static str, u64)>;

pub struct Gallery {
    table: Arc<ScannedTable>,
    exhibit: Exhibit,
}

pub fn gallery(table: &Arc<ScannedTable>, exhibit: Exhibit) -> Node {
    Node::of(NodeKind::Folder, Gallery { table: table.clone(), exhibit })
}

/// `files/`
pub(super) fn files(subject: Subject) -> Node {
    folder::folder(move || {
        let (table, mut plan) = (subject.scanned()?, Plan::default());
        if table.stats().annotated > 0 {
            let annotated = gallery(table, Exhibit::Annotated);
            plan.file(
                crate::tree::names::ROOT,
                "annotated",
                "",
                table.dataset().rules.lists_derived,
                annotated,
            );
        }
        for (key, _) in table.stats().keys.iter().filter(|(_, stats)| stats.has_media) {
            plan.key_folder(&key.name, |_| gallery(table, Exhibit::Feature(key.clone())));
        }
        Ok(plan)
    })
}

/// The node in a gallery for a row that is known to have a file there.
pub fn file_of(gallery: &Node, row: u64) -> Node {
    Node::new(gallery.view.clone(), NodeKind::File, row, OWN)
}

impl Gallery {
    fn shown(&self, slice: &Slice) -> Result<Vec<(Row, Option<Shown>)>> {
        let of_media = |media| {
            if let Media::File { file_type, size } = media {
                Some((file_type.extension(), size))
            } else {
                None
            }
        };
        let of_target = |target: &LabelledPicture| match &self.exhibit {
            Exhibit::Picture { for_detector: true } if target.boxes.is_none() => None,
            Exhibit::Annotated => Some(("png", target.annotated_size?)),
            Exhibit::Labels(make) => Some(("txt", make(target)?.len() as u64)),
            _ => Some((target.file_type.extension(), target.size)),
        };
        let mut shown = Vec::new();
        match &self.exhibit {
            Exhibit::Feature(key) => slice.each_sizes(key, |row, sizes| {
                shown.push((row, sizes.and_then(|it| it.media).map(of_media)));
                Ok(())
            })?,
            _ => slice.each_picture(|row, target| {
                shown.push((row, target.and_then(of_target).map(Some)));
                Ok(())
            })?,
        }
        Ok(shown)
    }

    fn slice(&self, row: u64) -> Result<Slice<'_>> {
        Ok(self.table.row(row).ok_or(ErrorKind::NotFound)?)
    }

    fn record(&self, row: u64) -> Result<RecordFolder> {
        let slice = self.slice(row)?;
        RecordFolder::cached(slice.load(slice.rows[0])?, self.table.runtime())
    }

    fn shown_at(&self, row: u64) -> Result<Shown> {
        Ok(self.shown(&self.slice(row)?)?.pop().and_then(|found| found.1).ok_or(ErrorKind::NotFound)?)
    }

    fn own_entry(self: &Arc<Self>, row: u64, shown: Shown) -> (String, Node) {
        match shown {
            Some((extension, _)) => (
                format!("{}.{extension}", record_name(row)),
                Node::new(self.clone(), NodeKind::File, row, OWN),
            ),
            None => (record_name(row), Node::new(self.clone(), NodeKind::Folder, row, OWN)),
        }
    }

    /// One of the values in a record's folder: its name, size and file. Steps are run together.
    fn value(&self, record: &RecordFolder, index: usize) -> Result<Option<(String, u64, File)>, ErrorKind> {
        let Exhibit::Feature(key) = &self.exhibit else { return Err(ErrorKind::NotFound) };
        record.with_reading(|reading| {
            let feature = reading.message.position(&key.name, key.is_steps).ok_or(ErrorKind::NotFound)?;
            let items = reading.meanings[feature].items();
            let item = items.get(index).ok_or(ErrorKind::NotFound)?;
            let Some(Media::File { file_type, size }) = Media::of_item(item) else { return Ok(None) };
            let name = format!("{}.{}", numbered(index, items.len()), file_type.extension());
            Ok(Some((name, size, media_file_of_item(feature, index, item))))
        })
    }

    /// The record's own file with the bytes of a place.
    fn original(&self, place: Place) -> Result<(RecordFolder, File)> {
        let record = self.record(place.item)?;
        record.record.require_intact()?;
        let file = match (&self.exhibit, place.entry) {
            (Exhibit::Annotated, _) => Some(File::Annotated),
            (exhibit, OWN) => record.with_reading(|reading| {
                let feature = if let Exhibit::Feature(key) = exhibit {
                    reading.message.position(&key.name, key.is_steps)
                } else {
                    reading.scene.picture
                }?;
                Some(media_file(feature, &reading.meanings[feature]))
            }),
            (_, entry) => self.value(&record, (entry - OWN - 1) as usize)?.map(|value| value.2),
        };
        Ok((record, file.ok_or(ErrorKind::NotFound)?))
    }
}

impl NodeFamily for Gallery {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let stem = name.split('.').next().unwrap_or_default();
        let (own_name, node) = if folder.entry == TOP {
            let row = record_number(stem).ok_or(ErrorKind::NotFound)?;
            self.own_entry(row, self.shown_at(row)?)
        } else {
            let (index, record) =
                (stem.parse::<u32>().map_err(|_| ErrorKind::NotFound)?, self.record(folder.item)?);
            let (name, ..) = self.value(&record, index as usize)?.ok_or(ErrorKind::NotFound)?;
            (name, Node::new(self.clone(), NodeKind::File, folder.item, OWN + 1 + index))
        };
        if own_name == name { Ok(node) } else { Err(ErrorKind::NotFound.into()) }
    }

    fn list(self: Arc<Self>, folder: Place, mut from: u64, visit: Visitor) -> Result<()> {
        if folder.entry != TOP {
            let record = self.record(folder.item)?;
            for (index, value) in
                (from..).map_while(|index| Some((index, self.value(&record, index as usize).ok()?)))
            {
                let node = Node::new(self.clone(), NodeKind::File, folder.item, OWN + 1 + index as u32);
                if value.is_some_and(|(name, size, _)| {
                    !visit(Entry { name: &name, node, size: Some(size), next: index + 1 })
                }) {
                    break;
                }
            }
            return Ok(());
        }
        while let Some(slice) = self.table.slice(from..from.saturating_add(BATCH)) {
            for (row, shown) in self.shown(&slice)? {
                from = row.number + 1;
                let Some(shown) = shown else { continue };
                let (name, node) = self.own_entry(row.number, shown);
                if !visit(Entry { name: &name, node, size: shown.map(|file| file.1), next: from }) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn size(&self, place: Place) -> Result<u64> {
        if place.entry == OWN {
            return Ok(self.shown_at(place.item)?.map_or(0, |file| file.1));
        }
        let (record, file) = self.original(place)?;
        record.size(file, &self.table.dataset().runtime.cache)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Bytes> {
        if let Exhibit::Labels(make) = &self.exhibit {
            let mut labels = Vec::new();
            self.slice(place.item)?.each_picture(|_, target| {
                labels = target.and_then(make).unwrap_or_default();
                Ok(())
            })?;
            return Ok(Bytes::copy_from_slice(&labels[clamp(&range, labels.len())]));
        }
        let (record, file) = self.original(place)?;
        record.read(file, &self.table.dataset().runtime.cache, range)
    }
}
