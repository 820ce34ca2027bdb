//! `export/coco/`
//!
//! `annotations.json` is never held whole. Each record has a piece of each of its two lists, and a
//! piece is measured without knowing how many entries precede it. So that count must not change its
//! size: ids are padded to one width, and a list's first entry has a space where the others have a comma.

use std::io::Write;
use std::sync::Arc;

use serde::Serialize;

use super::BoxClasses;
use crate::error::Result;
use crate::meaning::BoundingBox;
use crate::render::json;
use crate::scan::LabelledPicture;
use crate::table::classes::{ClassTable, NamedClass};
use crate::table::{ScannedTable, Slice};
use crate::tree::folder::Plan;
use crate::tree::gallery::{Exhibit, gallery};
use crate::tree::names::{ROOT, record_name};
use crate::tree::node::Node;
use crate::tree::pieces::{self, Section, WrittenPieces};
use crate::tree::whole_file;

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
    let box_count: u64 = table.stats()?.box_classes.counts.values().sum();
    let annotations = AnnotationList { classes: classes.clone(), id_digits: box_count.to_string().len() };
    Ok(pieces::file(vec![
        Section::fixed(opening(classes)),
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
    for NamedClass { id, name } in &classes.by_rank {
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

/// Visits each row's piece. `write` is called for the rows whose boxes can be written out.
fn each_list_piece(
    slice: &Slice,
    earlier_entries: u64,
    visit: &mut dyn FnMut(&[u8], u64),
    write: impl Fn(u64, &LabelledPicture, &[BoundingBox], &mut ListPiece),
) -> Result<()> {
    let mut piece = ListPiece { bytes: Vec::new(), entries: earlier_entries };
    slice.each_picture(|row, picture| {
        let entries_before = piece.entries;
        piece.bytes.clear();
        if let Some(picture) = picture
            && let Some(boxes) = &picture.boxes
        {
            write(row.number, picture, boxes, &mut piece);
        }
        visit(&piece.bytes, piece.entries - entries_before);
        Ok(())
    })
}

struct ImageList;

impl WrittenPieces for ImageList {
    fn each_piece(&self, slice: &Slice, count: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        each_list_piece(slice, count, visit, |row, picture, _, piece| write_image(row, picture, piece))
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
    id_digits: usize,
}

impl WrittenPieces for AnnotationList {
    fn each_piece(&self, slice: &Slice, count: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        each_list_piece(slice, count, visit, |row, picture, boxes, piece| {
            for object in boxes {
                self.write(row, picture, object, piece);
            }
        })
    }
}

impl AnnotationList {
    fn write(&self, row: u64, picture: &LabelledPicture, object: &BoundingBox, piece: &mut ListPiece) {
        let id = piece.begin_entry();
        let id_digits = self.id_digits;
        let rank = self.classes.rank_of_counted(&object.class);
        let category = self.classes.by_rank[rank].id;
        let crowd = if object.is_crowd { 1 } else { 0 };
        let PixelBox { x, y, width, height, area } = PixelBox::of(object, picture);

        let out = &mut piece.bytes;
        let _ = write!(out, r#"{{"id": {id:id_digits$}, "image_id": {row}, "category_id": {category}, "#);
        let _ = write!(out, r#""bbox": [{x:?}, {y:?}, {width:?}, {height:?}], "area": {area:?}, "#);
        let _ = writeln!(out, r#""iscrowd": {crowd}, "segmentation": []}}"#);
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
