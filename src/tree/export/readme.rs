//! `export/README.txt`: what each layout holds or why it is absent, and which records are left out.

use std::fmt::Write;

use super::{Absence, why_no_boxes, why_no_class_folders};
use crate::runtime::limits;
use crate::runtime::text::{counted, grouped};
use crate::scan::Stats;

const OPENING: &str = "\
This dataset in the layouts that other tools read. Files are made as they are read;
`tfr extract SOURCE DEST -p export/coco` writes them out.

";

const IMAGEFOLDER: &str = "\
A folder for each class, for Keras and torchvision. Classes that only another
    split has are empty folders, so that ids agree.";
const COCO: &str = "annotations.json and images/, with the stored class ids.";
const YOLO: &str = "data.yaml, images/ and labels/, with class ids from 0 that agree across splits.";

const CLOSING: &str = "
Boxes are written as they are stored, inverted or out of range too; summary/problems.txt lists those.
";

pub(super) fn text(stats: &Stats) -> String {
    let mut out = String::from(OPENING);
    out += &about_layout("imagefolder/", IMAGEFOLDER, why_no_class_folders(stats));
    out += &about_layout("coco/", COCO, why_no_boxes(stats));
    out += &about_layout("yolo/", YOLO, why_no_boxes(stats));

    let has_class_folders = why_no_class_folders(stats).is_none();
    let has_boxes = why_no_boxes(stats).is_none();
    left_out(&mut out, stats.damaged, "that are damaged");
    if has_class_folders || has_boxes {
        left_out(&mut out, stats.intact_records() - stats.pictures, "without a picture");
    }
    if has_class_folders {
        let with_class: u64 = stats.classes.counts.values().sum();
        left_out(&mut out, stats.pictures - with_class, "without a class, from imagefolder/");
    }
    if has_boxes {
        let which = "whose box lists are uneven or hold NaN, from coco/ and yolo/";
        left_out(&mut out, stats.with_unusable_boxes, which);
    }
    out + CLOSING
}

fn about_layout(name: &str, content: &str, absence: Option<Absence>) -> String {
    match absence {
        Some(absence) => format!("{name} is absent.\n    {}\n", reason(absence)),
        None => format!("{name}\n    {content}\n"),
    }
}

fn reason(absence: Absence) -> String {
    match absence {
        Absence::NoPictures => "No record has a main picture. \
            --image-key KEY names it, and --as gives raw pixels a shape."
            .into(),
        Absence::TooManyClasses => {
            let limit = grouped(limits::CLASSES as u64);
            format!("There are more than {limit} classes. --class-key KEY names another key.")
        }
        Absence::NoClasses => "No picture has one class of its own. \
            --class-key KEY names a key with one int or text for each record."
            .into(),
        Absence::NoBoxes => {
            "No picture has boxes: neither image/object/bbox/xmin and its like, nor a TFDS bounding box."
                .into()
        }
    }
}

fn left_out(out: &mut String, records: u64, which: &str) {
    if records > 0 {
        let _ = write!(out, "\nLeft out: {} {which}.", counted(records, "record"));
    }
}
