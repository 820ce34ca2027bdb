//! `export/README.txt`: what each layout holds or why it is absent, which ids its readers end up
//! with, and what is left out.

use std::fmt::Write;

use super::imagefolder::FolderNames;
use super::{WhyNoLayout, coco, why_no_boxes, why_no_class_folders};
use crate::error::Result;
use crate::runtime::limits;
use crate::runtime::text::{self, counted, grouped, printable};
use crate::scan::{ClassCounts, Stats};
use crate::table::ScannedTable;
use crate::table::classes::{ClassTable, Classified, NamedClass};
use crate::tree::subject::Subject;

const OPENING: &str = "\
This dataset in the layouts that other tools read. Files are made as they are read;
`tfr extract SOURCE DEST -p export/coco` writes them out.

table.parquet
    Every key as a column, for pandas, polars, DuckDB and Hugging Face. _record is the number
    of each record, and a damaged one is a row of nulls in which _damaged is true.
";

const IMAGEFOLDER: &str = "\
imagefolder/
    A folder for each class, for Keras and torchvision. Classes that only another split has
    are empty folders, so that ids agree; torchvision takes those with allow_empty=True.
";
const COCO: &str = "\
coco/
    annotations.json and images/, with the stored class ids. A class that is stored as text
    alone has the id that \"categories\" gives it.
";
const YOLO: &str = "\
yolo/
    data.yaml, images/ and labels/, with class ids from 0 that agree across splits. The paths
    in data.yaml start at its own folder; for YOLOv5, copy it and add that folder as `path:`.
";

const CLOSING: &str = "
Boxes are written as they are stored, inverted or out of range too; summary/problems.txt lists those.
";

/// A class as the reader of a layout knows it. They come in the order of the reader's ids.
struct ReadClass<'c> {
    class: &'c NamedClass,
    name: &'c str,
}

pub(super) fn text(subject: &Subject) -> Result<String> {
    let table = subject.scanned()?;
    let stats = table.stats()?;
    let mut out = String::from(OPENING);
    let mut omissions = String::new();
    left_out(&mut omissions, stats.damaged, "record", "with damage");
    if why_no_class_folders(&stats).is_none() || why_no_boxes(&stats).is_none() {
        left_out(&mut omissions, stats.intact_records() - stats.pictures, "record", "without a picture");
    }
    match why_no_class_folders(&stats) {
        Some(absence) => out += &absent("imagefolder/", absence),
        None => about_class_folders(subject, &stats, &mut out, &mut omissions)?,
    }
    match why_no_boxes(&stats) {
        Some(absence) => out += &[absent("coco/", absence), absent("yolo/", absence)].concat(),
        None => about_boxes(subject, &stats, &mut out, &mut omissions)?,
    }
    Ok(out + &omissions + CLOSING)
}

fn about_class_folders(
    subject: &Subject,
    stats: &Stats,
    out: &mut String,
    omissions: &mut String,
) -> Result<()> {
    let FolderNames { classes, folders } = FolderNames::of(subject)?;
    let mut as_read = Vec::new();
    for folder in &folders {
        as_read.push(ReadClass { class: &classes.by_rank[folder.rank], name: &folder.name });
    }
    as_read.sort_by_key(|class| class.name);
    *out += IMAGEFOLDER;
    *out += &about_ids(&stats.classes, &as_read);

    let with_class: u64 = stats.classes.counts.values().sum();
    left_out(omissions, stats.pictures - with_class, "record", "without a class, from imagefolder/");
    let which = "whose class is -1, which means no label, from imagefolder/";
    left_out(omissions, unlabelled(&stats.classes, &classes), "record", which);
    Ok(())
}

fn about_boxes(subject: &Subject, stats: &Stats, out: &mut String, omissions: &mut String) -> Result<()> {
    let table = subject.scanned()?;
    let classes = ClassTable::of(Classified::Boxes, &subject.table, &subject.scope.tables)?;
    let as_read: Vec<_> =
        classes.by_rank.iter().map(|class| ReadClass { class, name: &class.name }).collect();
    let details = coco::stored_details(table, stats).join(", ");
    *out += COCO;
    if !details.is_empty() {
        let _ = writeln!(out, "    It has the stored {details}, which yolo/ has no place for.");
    }
    *out += YOLO;
    *out += &about_ids(&stats.box_classes, &as_read);

    let which = "whose box lists are uneven or hold NaN, from coco/ and yolo/";
    left_out(omissions, stats.with_unusable_boxes, "record", which);
    let which = "whose class is -1, which means no label, from coco/ and yolo/";
    left_out(omissions, unlabelled(&stats.box_classes, &classes), "object", which);
    left_out(omissions, count_crowds(table)?, "crowd region", "from yolo/; coco/ has \"iscrowd\": 1");
    Ok(())
}

fn about_ids(stated: &ClassCounts, as_read: &[ReadClass]) -> String {
    let mut out = String::new();
    if let Some(key) = &stated.key {
        let _ =
            writeln!(out, "    The classes are those of {}; --class-key names another key.", printable(key));
    }
    let is_stored = |(id, read): (i64, &ReadClass)| read.class.id == id && !read.class.is_id_made_up;
    if (0..).zip(as_read).all(is_stored) {
        return out + "    The ids that a reader ends up with are the stored ones.\n";
    }
    let mut rows = vec![["      READER'S ID", "STORED ID", "NAME"].map(String::from)];
    for (id, ReadClass { class, name }) in as_read.iter().enumerate() {
        let stored = if class.is_id_made_up { "none".into() } else { class.id.to_string() };
        rows.push([format!("      {id}"), stored, printable(name)]);
    }
    out + "    The ids that a reader ends up with are not the stored ones:\n\n" + &text::table(&rows) + "\n"
}

fn unlabelled(stated: &ClassCounts, classes: &ClassTable) -> u64 {
    stated.counts.iter().filter(|(class, _)| classes.rank(class).is_none()).map(|(_, count)| count).sum()
}

fn count_crowds(table: &ScannedTable) -> Result<u64> {
    let mut crowds = 0;
    for slice in table.slices() {
        slice.each_picture(|_, picture| {
            let boxes = picture.and_then(|picture| picture.boxes.as_ref()).into_iter().flatten();
            crowds += boxes.filter(|object| object.is_crowd).count() as u64;
            Ok(())
        })?;
    }
    Ok(crowds)
}

fn absent(name: &str, absence: WhyNoLayout) -> String {
    format!("{name} is absent.\n    {}\n", reason(absence))
}

fn reason(absence: WhyNoLayout) -> String {
    match absence {
        WhyNoLayout::NoPictures => "No record has a main picture. \
            --image-key KEY names it, and --as gives raw pixels a shape."
            .into(),
        WhyNoLayout::TooManyClasses => {
            let limit = grouped(limits::CLASSES as u64);
            format!("There are more than {limit} classes. --class-key KEY names another key.")
        }
        WhyNoLayout::NoClasses => "No picture has one class of its own. \
            --class-key KEY names a key with one int or text for each record."
            .into(),
        WhyNoLayout::NoBoxes => {
            "No picture has boxes: neither image/object/bbox/xmin and its like, nor a TFDS bounding box."
                .into()
        }
    }
}

fn left_out(out: &mut String, count: u64, noun: &str, which: &str) {
    if count > 0 {
        let _ = write!(out, "\nLeft out: {} {which}.", counted(count, noun));
    }
}
