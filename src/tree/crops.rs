//! `files/crops/CLASS/00000042-3.png`: box 3 of record 42, cut out.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::folder::{self, Plan};
use super::names::{ROOT, record_name, record_number, visible_name};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::parts::Parts;
use super::subject::Subject;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::Class;
use crate::render::crop::Crop;
use crate::render::png;
use crate::render::raster::Raster;
use crate::runtime::cache::Owner;
use crate::runtime::patience;
use crate::table::classes::{ClassTable, Classified};
use crate::table::postings::{Posting, Postings, Sorter};
use crate::table::{ScannedTable, unlike_the_scan};

/// The folder of the boxes whose class is -1, which means no label.
const UNLABELLED: &str = "unlabelled";
/// A listing's position is a row and then so many bits for a box of it. Later boxes have no file.
const BOX_BITS: u32 = 20;
/// The entry of a class's folder. That of a box is one more than its number.
const FOLDER: u32 = 0;

/// A folder's item is the rank of its class, and a file's item is its row.
struct Crops {
    table: Arc<ScannedTable>,
    classes: ClassTable,
    /// The rows that have a box of each class, by its rank.
    postings: Postings,
    /// Its name spaces in the cache: for decoded pictures by row, and for files by position.
    pictures_id: Owner,
    files_id: Owner,
}

struct FoundBox {
    number: u32,
    rank: u64,
    crop: Crop,
}

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || plan(&subject))
}

fn plan(subject: &Subject) -> Result<Plan> {
    let table = subject.scanned()?.clone();
    let classes = ClassTable::of(Classified::Boxes, &subject.table, &subject.scope.tables)?;
    let mut sorter = Sorter::new(table.runtime());
    let mut ranks = BTreeSet::new();
    for slice in table.slices() {
        slice.each_picture(|row, picture| {
            for object in picture.iter().flat_map(|picture| picture.boxes.iter().flatten()) {
                let rank = rank_of(&object.class, &classes);
                ranks.insert(rank);
                sorter.add(Posting::new(rank.to_string(), row.number));
            }
            Ok(())
        })?;
    }
    let postings = sorter.finish()?;
    let crops = Arc::new(Crops {
        table,
        classes,
        postings,
        pictures_id: Owner::default(),
        files_id: Owner::default(),
    });

    let mut plan = Plan::default();
    for rank in ranks {
        let name = crops.classes.by_rank.get(rank as usize).map_or(UNLABELLED, |class| &class.name);
        plan.add(ROOT, &visible_name(name), Node::new(crops.clone(), NodeKind::Folder, rank, FOLDER));
    }
    Ok(plan)
}

/// Boxes without a label come after all classes.
fn rank_of(class: &Class, classes: &ClassTable) -> u64 {
    classes.rank(class).unwrap_or(classes.by_rank.len()) as u64
}

fn file_name(row: u64, number: u32) -> String {
    format!("{}-{number}.png", record_name(row))
}

fn position_of(row: u64, number: u32) -> u64 {
    row << BOX_BITS | u64::from(number)
}

impl Crops {
    fn boxes_of(&self, row: u64) -> Result<Vec<FoundBox>> {
        let mut found = Vec::new();
        self.table.row(row).ok_or(ErrorKind::NotFound)?.each_picture(|_, picture| {
            let Some(picture) = picture else { return Ok(()) };
            for (number, object) in (0..1 << BOX_BITS).zip(picture.boxes.iter().flatten()) {
                let crop = Crop::new(object.corners, picture.width, picture.height);
                found.push(FoundBox { number, rank: rank_of(&object.class, &self.classes), crop });
            }
            Ok(())
        })?;
        Ok(found)
    }

    fn box_at(&self, row: u64, number: u32) -> Result<FoundBox> {
        Ok(self.boxes_of(row)?.into_iter().nth(number as usize).ok_or(ErrorKind::NotFound)?)
    }

    fn file(self: &Arc<Self>, row: u64, number: u32) -> Node {
        Node::new(self.clone(), NodeKind::File, row, number + 1)
    }

    /// A picture is decoded once for all its boxes.
    fn picture(&self, row: u64) -> Result<Arc<Raster>> {
        let runtime = self.table.runtime();
        runtime.cache.load(self.pictures_id.key(row), || {
            patience::slow()?;
            let slice = self.table.row(row).ok_or(ErrorKind::NotFound)?;
            let record = slice.load(slice.rows[0])?;
            record.require_intact()?;
            let decoded = record.with_reading(|reading| {
                let feature = reading.scene.picture.ok_or_else(unlike_the_scan)?;
                let pixels = reading.meanings[feature].array().ok_or_else(unlike_the_scan)?;
                let _permit = runtime.making.take(pixels.size())?;
                Raster::rgb(pixels)
            });
            decoded.map_err(|error: Error| error.about(record.name()))
        })
    }
}

impl NodeFamily for Crops {
    fn lookup(self: Arc<Self>, class: Place, name: &str) -> Result<Node> {
        let (row, rest) = name.split_once('-').ok_or(ErrorKind::NotFound)?;
        let row = record_number(row).ok_or(ErrorKind::NotFound)?;
        let number = rest.trim_end_matches(".png").parse().map_err(|_| ErrorKind::NotFound)?;
        if file_name(row, number) != name || self.box_at(row, number)?.rank != class.item {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(self.file(row, number))
    }

    fn list(self: Arc<Self>, class: Place, from: u64, visit: Visitor) -> Result<()> {
        let rank = class.item.to_string();
        let mut row = from >> BOX_BITS;
        while let Some(found) = self.postings.first_from(&rank, row)? {
            row = found.posting.row;
            for FoundBox { number, rank, crop } in self.boxes_of(row)? {
                let position = position_of(row, number);
                if rank != class.item || position < from {
                    continue;
                }
                let name = file_name(row, number);
                let node = self.file(row, number);
                if !visit(Entry { name: &name, node, size: Some(crop.png_size()), next: position + 1 }) {
                    return Ok(());
                }
            }
            row += 1;
        }
        Ok(())
    }

    fn size(&self, file: Place) -> Result<u64> {
        Ok(self.box_at(file.item, file.entry - 1)?.crop.png_size())
    }

    fn read(self: Arc<Self>, file: Place, range: Range<u64>) -> Result<Parts> {
        let FoundBox { number, crop, .. } = self.box_at(file.item, file.entry - 1)?;
        let cache = self.table.runtime().cache_for_passing(crop.png_size());
        let bytes = cache.load(self.files_id.key(position_of(file.item, number)), || {
            patience::slow()?;
            png::encode(&crop.of(&*self.picture(file.item)?)).map(Bytes::from)
        })?;
        Ok(Parts::within(&bytes, &range))
    }
}
