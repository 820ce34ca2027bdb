//! `export/yolo/`, and the `data.yaml` at the root that names the splits.

use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Arc;

use super::BoxClasses;
use crate::discover::split_word;
use crate::error::Result;
use crate::options::View;
use crate::runtime::text::quoted;
use crate::scan::LabelledPicture;
use crate::table::classes::{ClassTable, Classified};
use crate::table::{ScannedTable, Table};
use crate::tree::PlacedTable;
use crate::tree::folder::{self, Plan};
use crate::tree::gallery::{Exhibit, gallery};
use crate::tree::names::ROOT;
use crate::tree::node::Node;
use crate::tree::subject::{Subject, TreeScope};
use crate::tree::whole_file;

pub const CONFIG: &str = "data.yaml";
/// Data of this size is scanned so quickly that listing the root may wait for it.
const QUICK_SCAN_BYTES: u64 = 64 << 20;
/// If none of so many records has keys for boxes, the dataset is taken to have none.
const RECORDS_TRIED: u64 = 16;

/// Each split's folder of pictures, from that of `data.yaml`.
struct SplitPaths {
    train: String,
    val: String,
    test: Option<String>,
}

pub(super) fn folder(table: Arc<ScannedTable>, classes: BoxClasses) -> Node {
    let mut plan = Plan::default();
    plan.add(ROOT, "images", gallery(&table, Exhibit::PictureWithBoxes));
    plan.add(ROOT, "labels", labels_folder(table, classes.clone()));
    let splits = SplitPaths { train: "images".into(), val: "images".into(), test: None };
    plan.add(ROOT, CONFIG, whole_file::kept(move || Ok(config(&splits, classes.get()?))));
    plan.into_node()
}

fn labels_folder(table: Arc<ScannedTable>, classes: BoxClasses) -> Node {
    folder::folder(move || {
        let classes = classes.get()?.clone();
        let make_labels = move |picture: &LabelledPicture| labels(picture, &classes);
        let mut plan = Plan::default();
        plan.underlay(ROOT, gallery(&table, Exhibit::Labels(Box::new(make_labels))));
        Ok(plan)
    })
}

/// A line for each box: its class's rank, its centre and its size. YOLO has no way to mark a crowd,
/// and would learn it as one large object.
fn labels(picture: &LabelledPicture, classes: &ClassTable) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    for object in picture.boxes.as_ref()? {
        let Some(rank) = classes.rank(&object.class) else { continue };
        if object.is_crowd {
            continue;
        }
        let [xmin, ymin, xmax, ymax] = object.corners;
        let x = xmin.midpoint(xmax) as f32;
        let y = ymin.midpoint(ymax) as f32;
        let width = (xmax - xmin) as f32;
        let height = (ymax - ymin) as f32;
        let _ = writeln!(out, "{rank} {x} {y} {width} {height}");
    }
    Some(out)
}

fn config(splits: &SplitPaths, classes: &ClassTable) -> String {
    let mut out = String::new();
    let _ = writeln!(out, "train: {}", quoted(&splits.train));
    let _ = writeln!(out, "val: {}", quoted(&splits.val));
    if let Some(test) = &splits.test {
        let _ = writeln!(out, "test: {}", quoted(test));
    }
    let names: Vec<String> = classes.by_rank.iter().map(|class| quoted(&class.name)).collect();
    let _ = writeln!(out, "nc: {}", names.len());
    let _ = writeln!(out, "names: [{}]", names.join(", "));
    out
}

/// The datasets that YOLO trains with.
struct Splits<'d> {
    train: &'d PlacedTable,
    val: &'d PlacedTable,
    test: Option<&'d PlacedTable>,
}

impl<'d> Splits<'d> {
    /// The error says which is missing.
    fn among(datasets: &'d [PlacedTable]) -> Result<Self, &'static str> {
        let train = only_split(datasets, &["train"]).ok_or("exactly one dataset named train")?;
        let test = only_split(datasets, &["test"]);
        let val = only_split(datasets, &["val"]).or_else(|| only_split(datasets, &["eval", "dev"]));
        // YOLO cannot train without a set to validate on.
        let val = val.or(test).ok_or("exactly one dataset named valid or test, beside train")?;
        Ok(Self { train, val, test })
    }
}

/// A paragraph for the root's README.txt, if datasets with boxes get no `data.yaml`.
pub fn why_no_root_config(datasets: &[PlacedTable], scope: &Arc<TreeScope>) -> Option<String> {
    let missing = Splits::among(datasets).err()?;
    let first = scope.subject(&datasets.first()?.table);
    let has_boxes =
        first.has(View::Export) && !first.dataset().is_remote() && starts_with_boxes(&first.table);
    has_boxes.then(|| {
        format!(
            "\nThere is no {CONFIG} for YOLO here, because that takes {missing}.\n\
             Each dataset has one of its own, in export/yolo/.\n"
        )
    })
}

/// Adds `data.yaml` if the datasets are the splits of one set with boxes.
pub fn add_root_config(plan: &mut Plan, datasets: &[PlacedTable], scope: &Arc<TreeScope>) {
    let Ok(Splits { train, val, test }) = Splits::among(datasets) else { return };
    let subject = scope.subject(&train.table);
    if !subject.has(View::Export) {
        return;
    }

    let stored_bytes: u64 = datasets.iter().map(|placed| placed.table.dataset().stored_bytes()).sum();
    let is_quick = !subject.dataset().is_remote() && stored_bytes <= QUICK_SCAN_BYTES;
    if is_quick && !starts_with_boxes(&train.table) {
        return;
    }
    // Without a label map the names need a scan, which `ls -l` of the root must not wait long for.
    let is_listed = is_quick || subject.dataset().rules.label_map.is_some();
    let splits = SplitPaths { train: images_of(train), val: images_of(val), test: test.map(images_of) };
    let file = whole_file::kept(move || Ok(config(&splits, &root_classes(&subject, is_quick)?)));
    plan.file(ROOT, CONFIG, "", is_listed, file);
}

/// The dataset whose name has a split's word that starts like one of these, if there is just one.
fn only_split<'d>(datasets: &'d [PlacedTable], word_starts: &[&str]) -> Option<&'d PlacedTable> {
    let mut matching = datasets.iter().filter(|placed| {
        let Some(word) = split_word(&placed.path) else { return false };
        word_starts.iter().any(|start| word.starts_with(start))
    });
    let first = matching.next()?;
    if matching.next().is_none() { Some(first) } else { None }
}

fn images_of(dataset: &PlacedTable) -> String {
    format!("{}/export/yolo/images", dataset.path)
}

fn starts_with_boxes(table: &Table) -> bool {
    for number in 0..RECORDS_TRIED {
        // A file that cannot be read must not take the root's listing with it.
        if let Ok(Some(record)) = table.load_unskipped(number)
            && record.with_reading(|reading| reading.scene.boxes.is_some())
        {
            return true;
        }
    }
    false
}

/// A label map is taken at its word, unless scanning is quick.
fn root_classes(train: &Subject, is_quick: bool) -> Result<ClassTable> {
    let all_tables = &train.scope.tables;
    let mut classes = match &train.dataset().rules.label_map {
        Some(label_map) => ClassTable::of_label_map(Classified::Boxes, label_map, all_tables),
        None => ClassTable::of(Classified::Boxes, &train.table, all_tables)?,
    };
    if is_quick {
        classes.add_missing(&Classified::Boxes.seen_in(&train.table, all_tables)?);
    }
    Ok(classes)
}
