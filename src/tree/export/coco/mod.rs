//! `export/coco/`
//!
//! `annotations.json` is never held whole. Each record has a piece of each of its two lists, and a
//! piece is measured without knowing how many entries precede it. So that count must not change its
//! size: ids are padded to one width, and a list's first entry has a space where the others have a comma.

mod details;
mod rle;

use std::io::Write;
use std::sync::Arc;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

pub(super) use details::stored_details;
use details::{DetailKeys, Details};

use super::BoxClasses;
use crate::error::Result;
use crate::meaning::BoundingBox;
use crate::message::{FeatureKey, Value};
use crate::render::json;
use crate::scan::LabelledPicture;
use crate::table::classes::{ClassTable, NamedClass};
use crate::table::{Row, ScannedTable, Slice};
use crate::tree::folder::Plan;
use crate::tree::gallery::{Exhibit, gallery};
use crate::tree::names::{ROOT, record_name};
use crate::tree::node::Node;
use crate::tree::pieces::{self, LayoutName, Section, WrittenPieces};
use crate::tree::whole_file;

/// Raise its number whenever the annotations of the same record come to have another length.
const LAYOUT_NAME: &str = "annotations.json 1";

pub(super) fn folder(table: Arc<ScannedTable>, classes: BoxClasses) -> Node {
    let mut plan = Plan::default();
    plan.add(ROOT, "images", gallery(&table, Exhibit::PictureWithBoxes));
    plan.add(
        ROOT,
        "annotations.json",
        whole_file::opened_later(move || annotations_file(&table, classes.get()?)),
    );
    plan.into_node()
}

fn annotations_file(table: &Arc<ScannedTable>, classes: &Arc<ClassTable>) -> Result<Node> {
    let stats = table.stats()?;
    let box_count: u64 = stats.box_classes.counts.values().sum();
    let opening = opening(classes);
    let annotations = AnnotationList {
        classes: classes.clone(),
        classes_hash: xxh3_64(&opening),
        id_digits: box_count.to_string().len(),
        detail_keys: DetailKeys::of(table, &stats),
    };
    Ok(pieces::file(vec![
        Section::fixed(opening),
        Section::per_row(table, ImageList),
        Section::fixed("], \"annotations\": [\n"),
        Section::per_row(table, annotations),
        Section::fixed("]}\n"),
    ]))
}

#[derive(Serialize)]
struct Category<'a> {
    id: i64,
    name: &'a str,
    supercategory: &'a str,
}

fn opening(classes: &ClassTable) -> Vec<u8> {
    let mut categories = Vec::new();
    for NamedClass { id, name, .. } in &classes.by_rank {
        categories.push(Category { id: *id, name, supercategory: "none" });
    }
    let mut out = b"{\"info\": {}, \"licenses\": [], \"categories\": ".to_vec();
    out.extend_from_slice(json::pretty(&categories).trim_ascii_end());
    out.extend_from_slice(b", \"images\": [\n");
    out
}

/// One record's entries in a list.
struct ListPiece {
    bytes: Vec<u8>,
    /// The entries of the list so far, these included.
    entries: u64,
}

impl ListPiece {
    /// Gives the entry's number, which counts from 1.
    fn begin_entry(&mut self) -> u64 {
        self.bytes.push(if self.entries == 0 { b' ' } else { b',' });
        self.entries += 1;
        self.entries
    }
}

/// A record whose boxes can be written out.
struct BoxedPicture<'r> {
    row: Row,
    picture: &'r LabelledPicture,
    boxes: &'r [BoundingBox],
    /// Those of the keys that were asked for.
    values: &'r [Option<&'r Value<'r>>],
}

/// Visits each row's piece, which `write` fills.
fn each_list_piece(
    slice: &Slice,
    keys: &[FeatureKey],
    earlier_entries: u64,
    visit: &mut dyn FnMut(&[u8], u64),
    write: impl Fn(&BoxedPicture, &mut ListPiece) -> Result<()>,
) -> Result<()> {
    let mut piece = ListPiece { bytes: Vec::new(), entries: earlier_entries };
    slice.each_picture_with_values(keys, |row, picture, values| {
        let entries_before = piece.entries;
        piece.bytes.clear();
        if let Some(picture) = picture
            && let Some(boxes) = &picture.boxes
        {
            write(&BoxedPicture { row, picture, boxes, values }, &mut piece)?;
        }
        visit(&piece.bytes, piece.entries - entries_before);
        Ok(())
    })
}

struct ImageList;

impl WrittenPieces for ImageList {
    fn each_piece(&self, slice: &Slice, count: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        each_list_piece(slice, &[], count, visit, |record, piece| {
            write_image(record.row.number, record.picture, piece);
            Ok(())
        })
    }
}

fn write_image(row: u64, picture: &LabelledPicture, piece: &mut ListPiece) {
    let LabelledPicture { file_type, width, height, .. } = picture;
    let name = format!("{}.{}", record_name(row), file_type.extension());
    piece.begin_entry();
    let _ = writeln!(
        piece.bytes,
        r#"{{"id": {row}, "file_name": "{name}", "width": {width}, "height": {height}}}"#
    );
}

struct AnnotationList {
    classes: Arc<ClassTable>,
    /// The classes' ids bear on the pieces' sizes, and may depend on other datasets.
    classes_hash: u64,
    id_digits: usize,
    detail_keys: Option<DetailKeys>,
}

impl WrittenPieces for AnnotationList {
    /// Measuring masks means decoding them all.
    fn saved_layout(&self) -> Option<LayoutName> {
        self.detail_keys.is_some().then_some(LayoutName { file: LAYOUT_NAME, variant: self.classes_hash })
    }

    fn each_piece(&self, slice: &Slice, count: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        let keys = self.detail_keys.as_ref().map_or(&[][..], DetailKeys::all);
        each_list_piece(slice, keys, count, visit, |record, piece| {
            let all_details = details::of_each_object(record, slice)?;
            for (object, details) in record.boxes.iter().zip(all_details) {
                self.write(record, object, details, piece);
            }
            Ok(())
        })
    }
}

impl AnnotationList {
    fn write(&self, record: &BoxedPicture, object: &BoundingBox, details: Details, piece: &mut ListPiece) {
        let Some(rank) = self.classes.rank(&object.class) else { return };
        let id = piece.begin_entry();
        let id_digits = self.id_digits;
        let row = record.row.number;
        let category = self.classes.by_rank[rank].id;
        let crowd = if object.is_crowd { 1 } else { 0 };
        let PixelBox { x, y, width, height, area } = PixelBox::of(object, record.picture);
        let area = details.area().unwrap_or(area);

        let out = &mut piece.bytes;
        let _ = write!(out, r#"{{"id": {id:id_digits$}, "image_id": {row}, "category_id": {category}, "#);
        let _ = write!(out, r#""bbox": [{x:?}, {y:?}, {width:?}, {height:?}], "area": {area:?}, "#);
        let _ = write!(out, r#""iscrowd": {crowd}"#);
        details.write(out);
        out.extend_from_slice(b"}\n");
    }
}

struct PixelBox {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    area: f64,
}

impl PixelBox {
    fn of(object: &BoundingBox, picture: &LabelledPicture) -> Self {
        let [xmin, ymin, xmax, ymax] = object.corners;
        let width = (xmax - xmin) * picture.width as f64;
        let height = (ymax - ymin) * picture.height as f64;
        Self {
            x: rounded(xmin * picture.width as f64),
            y: rounded(ymin * picture.height as f64),
            width: rounded(width),
            height: rounded(height),
            area: rounded(width * height),
        }
    }
}

/// The corners were float32, so further digits would be noise.
fn rounded(pixels: f64) -> f64 {
    (pixels * 1e4).round() / 1e4
}
