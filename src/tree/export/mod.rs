//! `export/`: the dataset in the layouts that training tools read.

mod classes;
mod coco;
mod imagefolder;
mod yolo;

use std::fmt::Write;
use std::sync::Arc;

pub(super) use yolo::{CONFIG as YOLO_CONFIG, add_root_config};

use super::folder::{self, Plan};
use super::node::Node;
use super::subject::Subject;
use crate::runtime::limits;
use crate::runtime::text::{counted, grouped};
use crate::scan::{ClassCounts, Stats};
use crate::tree::names::ROOT;

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let (table, mut plan) = (subject.scanned()?.clone(), Plan::default());
        if why_no_class_folders(table.stats()).is_none() {
            plan.add(ROOT, "imagefolder", imagefolder::folder(subject.clone()));
        }
        if why_no_boxes(table.stats()).is_none() {
            let classes = Arc::new(classes::of_boxes(subject.clone()));
            plan.add(ROOT, "coco", coco::folder(table.clone(), classes.clone()));
            plan.add(ROOT, "yolo", yolo::folder(table.clone(), classes));
        }
        plan.add(ROOT, "README.txt", folder::file(move || Ok(readme(table.stats()))));
        Ok(plan)
    })
}

fn why_not(stats: &Stats, classes: &ClassCounts) -> Option<String> {
    if stats.pictures == 0 {
        return Some(
            "No record has a main picture. --image-key KEY names it, and --as gives raw pixels a shape."
                .into(),
        );
    }
    classes.is_over_limit.then(|| {
        format!(
            "There are more than {} classes. --class-key KEY names another key.",
            grouped(limits::CLASSES as u64)
        )
    })
}

fn why_no_class_folders(stats: &Stats) -> Option<String> {
    let no_class = || {
        "No picture has one class of its own. --class-key KEY names a key with one int or text for each record.".into()
    };
    why_not(stats, &stats.classes).or_else(|| stats.classes.counts.is_empty().then(no_class))
}

fn why_no_boxes(stats: &Stats) -> Option<String> {
    let no_boxes = || {
        "No picture has boxes: neither image/object/bbox/xmin and its like, nor a TFDS bounding box.".into()
    };
    why_not(stats, &stats.box_classes).or_else(|| (stats.with_boxes == 0).then(no_boxes))
}

fn readme(stats: &Stats) -> String {
    let mut out = String::from(
        "This dataset in the layouts that other tools read. Files are made as they are read;\n`tfr extract SOURCE DEST -p export/coco` writes them out.\n\n",
    );
    let layouts = [
        (
            "imagefolder/",
            why_no_class_folders(stats),
            "A folder for each class, for Keras and torchvision. Classes that only another\n    split has are empty folders, so that ids agree.",
        ),
        ("coco/", why_no_boxes(stats), "annotations.json and images/, with the stored class ids."),
        (
            "yolo/",
            why_no_boxes(stats),
            "data.yaml, images/ and labels/, with class ids from 0 that agree across splits.",
        ),
    ];
    for (name, absence, content) in &layouts {
        let _ = match absence {
            Some(reason) => writeln!(out, "{name} is absent.\n    {reason}"),
            None => writeln!(out, "{name}\n    {content}"),
        };
    }
    let [has_classes, has_boxes] = [0, 1].map(|layout| u64::from(layouts[layout].1.is_none()));
    let omissions = [
        (stats.damaged, "that are damaged"),
        ((stats.intact_records() - stats.pictures) * has_classes.max(has_boxes), "without a picture"),
        (
            (stats.pictures - stats.classes.counts.values().sum::<u64>()) * has_classes,
            "without a class, from imagefolder/",
        ),
        (
            stats.with_unusable_boxes * has_boxes,
            "whose box lists are uneven or hold NaN, from coco/ and yolo/",
        ),
    ];
    for (count, which) in omissions.into_iter().filter(|omission| omission.0 > 0) {
        let _ = write!(out, "\nLeft out: {} {which}.", counted(count, "record"));
    }
    out + "\nBoxes are written as they are stored, inverted or out of range too; summary/problems.txt lists those.\n"
}
