//! Folders with a file for each record, side by side: `files/KEY/`, and the exports' pictures and labels.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::folder::{self, Plan};
use super::node::{Entry, Node, NodeKind, Place, View, Visitor};
use super::subject::Subject;
use super::{record_name, record_number};
use crate::error::{ErrorKind, Result};
use crate::record::{File, Media, Record, media_of, media_of_item, numbered};
use crate::render::clamp;
use crate::scan::{Key, Row, Scan, Slice, Target};

/// Records that a listing looks at in one go.
const BATCH: u64 = 256;
/// A place's item is a row. Its entry is this for the gallery, `OWN` for the record's file or
/// folder, and past that the index of a value within the folder.
const TOP: u32 = 0;
const OWN: u32 = 1;

/// Makes a record's label file, if it has one.
type Labeller = dyn Fn(&Target) -> Option<Vec<u8>> + Send + Sync;

pub enum Exhibit {
    Feature(Key),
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
    scan: Arc<Scan>,
    exhibit: Exhibit,
}

pub fn gallery(scan: &Arc<Scan>, exhibit: Exhibit) -> Node {
    Node::of(NodeKind::Folder, Gallery { scan: scan.clone(), exhibit })
}

/// `files/`
pub(super) fn files(subject: Subject) -> Node {
    folder::folder(move || {
        let (scan, mut plan) = (subject.scan()?, Plan::default());
        if scan.stats.annotated > 0 {
            let annotated = gallery(scan, Exhibit::Annotated);
            plan.file(
                crate::record::names::ROOT,
                "annotated",
                "",
                scan.dataset.rules.lists_derived,
                annotated,
            );
        }
        for (key, _) in scan.stats.keys.iter().filter(|(_, stats)| stats.has_media) {
            plan.key_folder(&key.name, |_| gallery(scan, Exhibit::Feature(key.clone())));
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
        let of_target = |target: &Target| match &self.exhibit {
            Exhibit::Picture { for_detector: true } if target.boxes.is_none() => None,
            Exhibit::Annotated => Some(("png", target.annotated_size?)),
            Exhibit::Labels(make) => Some(("txt", make(target)?.len() as u64)),
            _ => Some((target.file_type.extension(), target.size)),
        };
        match &self.exhibit {
            Exhibit::Feature(key) => Ok(slice
                .cells(key)?
                .into_iter()
                .map(|(row, cell)| (row, cell.and_then(|it| it.media).map(of_media)))
                .collect()),
            _ => slice.targets(|row, target| (row, target.and_then(of_target).map(Some))),
        }
    }

    fn slice(&self, row: u64) -> Result<Slice<'_>> {
        Ok(self.scan.slice_from(row).ok_or(ErrorKind::NotFound)?.take(1))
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
    fn value(&self, record: &Record, index: usize) -> Result<Option<(String, u64, File)>, ErrorKind> {
        let Exhibit::Feature(key) = &self.exhibit else { return Err(ErrorKind::NotFound) };
        record.with_reading(|reading| {
            let feature = reading.message.position(&key.name, key.is_steps).ok_or(ErrorKind::NotFound)?;
            let items = reading.meanings[feature].items();
            Ok(media_of_item(items.get(index).ok_or(ErrorKind::NotFound)?).map(|(file_type, size, part)| {
                let file = File::Of { feature: feature as u32, item: Some(index as u32), part };
                (format!("{}.{}", numbered(index, items.len()), file_type.extension()), size, file)
            }))
        })
    }

    /// The record's own file with the bytes of a place.
    fn original(&self, place: Place) -> Result<(Arc<Record>, File)> {
        let record = self.slice(place.item)?.first_record()?.intact()?;
        let file = match (&self.exhibit, place.entry) {
            (Exhibit::Annotated, _) => Some(File::Annotated),
            (exhibit, OWN) => record.with_reading(|reading| {
                let feature = if let Exhibit::Feature(key) = exhibit {
                    reading.message.position(&key.name, key.is_steps)
                } else {
                    reading.scene.picture
                }?;
                Some(media_of(feature, &reading.meanings[feature])?.1)
            }),
            (_, entry) => self.value(&record, (entry - OWN - 1) as usize)?.map(|value| value.2),
        };
        Ok((record, file.ok_or(ErrorKind::NotFound)?))
    }
}

impl View for Gallery {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let stem = name.split('.').next().unwrap_or_default();
        let (own_name, node) = if folder.entry == TOP {
            let row = record_number(stem).ok_or(ErrorKind::NotFound)?;
            self.own_entry(row, self.shown_at(row)?)
        } else {
            let (index, record) = (
                stem.parse::<u32>().map_err(|_| ErrorKind::NotFound)?,
                self.slice(folder.item)?.first_record()?,
            );
            let (name, ..) = self.value(&record, index as usize)?.ok_or(ErrorKind::NotFound)?;
            (name, Node::new(self.clone(), NodeKind::File, folder.item, OWN + 1 + index))
        };
        if own_name == name { Ok(node) } else { Err(ErrorKind::NotFound.into()) }
    }

    fn list(self: Arc<Self>, folder: Place, mut from: u64, visit: Visitor) -> Result<()> {
        if folder.entry != TOP {
            let record = self.slice(folder.item)?.first_record()?;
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
        while let Some(slice) = self.scan.slice_from(from) {
            for (row, shown) in self.shown(&slice.take(BATCH))? {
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
        record.size(file, &self.scan.dataset.runtime.cache)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Bytes> {
        if let Exhibit::Labels(make) = &self.exhibit {
            let labels = self
                .slice(place.item)?
                .targets(|_, target| target.and_then(make))?
                .pop()
                .flatten()
                .unwrap_or_default();
            return Ok(Bytes::copy_from_slice(&labels[clamp(&range, labels.len())]));
        }
        let (record, file) = self.original(place)?;
        record.read(file, &self.scan.dataset.runtime.cache, range)
    }
}
