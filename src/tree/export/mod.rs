//! `export/`: the dataset in the layouts that training tools read.

mod coco;
mod imagefolder;
mod parquet;
mod readme;
mod yolo;

use std::sync::Arc;

pub(super) use yolo::{CONFIG as YOLO_CONFIG, add_root_config, why_no_root_config};

use super::folder::{self, Plan};
use super::names::ROOT;
use super::node::Node;
use super::subject::Subject;
use super::whole_file;
use crate::message::FeatureKey;
use crate::runtime::Lazy;
use crate::scan::{ClassCounts, KeyStats, Stats};
use crate::table::classes::{ClassTable, Classified};

/// The classes of boxes. COCO and YOLO share them, and they may take the scans of other datasets.
type BoxClasses = Arc<Lazy<Arc<ClassTable>>>;

/// Why a dataset lacks a layout.
#[derive(Clone, Copy)]
enum WhyNoLayout {
    NoPictures,
    TooManyClasses,
    NoClasses,
    NoBoxes,
}

/// Its two files are always there, so finding them waits for no scan.
pub(super) fn folder(subject: Subject) -> Node {
    let described = subject.clone();
    let mut plan = Plan::default();
    plan.add(ROOT, "README.txt", whole_file::kept(move || readme::text(&described)));
    plan.add(ROOT, parquet::NAME, parquet::file(subject.table.clone()));
    plan.underlay(ROOT, layouts(subject));
    plan.into_node()
}

fn layouts(subject: Subject) -> Node {
    folder::folder(move || {
        let table = subject.scanned()?.clone();
        let stats = table.stats()?;
        let mut plan = Plan::default();
        if why_no_class_folders(&stats).is_none() {
            plan.add(ROOT, "imagefolder", imagefolder::folder(subject.clone()));
        }
        if why_no_boxes(&stats).is_none() {
            let classes = box_classes(subject.clone());
            plan.add(ROOT, "coco", coco::folder(table.clone(), classes.clone()));
            plan.add(ROOT, "yolo", yolo::folder(table.clone(), classes));
        }
        Ok(plan)
    })
}

fn box_classes(subject: Subject) -> BoxClasses {
    let make = move || ClassTable::of(Classified::Boxes, &subject.table, &subject.scope.tables).map(Arc::new);
    Arc::new(Lazy::new(make))
}

fn why_no_class_folders(stats: &Stats) -> Option<WhyNoLayout> {
    if let Some(absence) = why_no_layout(stats, &stats.classes) {
        return Some(absence);
    }
    // Some of a regression's targets are whole numbers by chance.
    let key_stats =
        stats.classes.key.as_ref().and_then(|key| stats.keys.get(&FeatureKey::new(key.as_slice())));
    let are_measurements = key_stats.is_some_and(KeyStats::holds_measurements);
    (stats.classes.counts.is_empty() || are_measurements).then_some(WhyNoLayout::NoClasses)
}

fn why_no_boxes(stats: &Stats) -> Option<WhyNoLayout> {
    if let Some(absence) = why_no_layout(stats, &stats.box_classes) {
        return Some(absence);
    }
    (stats.with_boxes == 0).then_some(WhyNoLayout::NoBoxes)
}

fn why_no_layout(stats: &Stats, classes: &ClassCounts) -> Option<WhyNoLayout> {
    if stats.pictures == 0 {
        return Some(WhyNoLayout::NoPictures);
    }
    classes.is_over_limit.then_some(WhyNoLayout::TooManyClasses)
}
