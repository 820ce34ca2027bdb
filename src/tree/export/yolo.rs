//! `export/yolo/`, and the `data.yaml` at the root that names the splits.

use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::Arc;

use super::classes::{BOXES, Classes, seen};
use crate::discover::split_word;
use crate::options::View;
use crate::runtime::Lazy;
use crate::runtime::text::quoted;
use crate::scan::LabelledPicture;
use crate::table::ScannedTable;
use crate::tree::folder::{self, Plan};
use crate::tree::gallery::{Exhibit, gallery};
use crate::tree::names::ROOT;
use crate::tree::node::Node;
use crate::tree::subject::Subject;

pub const CONFIG: &str = "data.yaml";
/// Data of this size is scanned so quickly that listing the root may wait for it.
const QUICK_SCAN_BYTES: u64 = 64 << 20;

pub(super) fn folder(table: Arc<ScannedTable>, classes: Arc<Lazy<Classes>>) -> Node {
    folder::folder(move || {
        let (mut plan, config, classes) = (
            Plan::default(),
            config(&[("train", "images".into()), ("val", "images".into())], classes.get()?),
            classes.clone(),
        );
        plan.add(ROOT, CONFIG, folder::file(move || Ok(config.clone())));
        plan.add(ROOT, "images", gallery(&table, Exhibit::Picture { for_detector: true }));
        plan.add(
            ROOT,
            "labels",
            gallery(&table, Exhibit::Labels(Box::new(move |target| labels(target, classes.get().ok()?)))),
        );
        Ok(plan)
    })
}

fn labels(target: &LabelledPicture, classes: &Classes) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    for object in target.boxes.as_ref()? {
        let [xmin, ymin, xmax, ymax] = object.corners;
        let [x, y, width, height] =
            [xmin.midpoint(xmax), ymin.midpoint(ymax), xmax - xmin, ymax - ymin].map(|value| value as f32);
        let _ = writeln!(out, "{} {x} {y} {width} {height}", classes.rank(&object.class)?);
    }
    Some(out)
}

fn config(splits: &[(&str, String)], classes: &Classes) -> String {
    let mut out = String::new();
    splits.iter().for_each(|(split, path)| _ = writeln!(out, "{split}: {}", quoted(path)));
    let names: Vec<String> = classes.all.iter().map(|(_, name)| quoted(name)).collect();
    out + &format!("nc: {}\nnames: [{}]\n", names.len(), names.join(", "))
}

/// Adds `data.yaml` if the datasets are the splits of one set with boxes.
pub fn add_root_config(plan: &mut Plan, datasets: &[(String, Subject)]) {
    let only = |splits: &[&str]| {
        let mut found = datasets.iter().filter(|(path, _)| {
            split_word(path).is_some_and(|word| splits.iter().any(|split| word.starts_with(split)))
        });
        found.next().filter(|_| found.next().is_none())
    };
    let (Some(train), val, test) =
        (only(&["train"]), only(&["val"]).or_else(|| only(&["eval", "dev"])), only(&["test"]))
    else {
        return;
    };
    let splits = [("train", Some(train)), ("val", val.or(test)), ("test", test)];
    let splits: Vec<_> = splits
        .into_iter()
        .filter_map(|(name, split)| Some((name, format!("{}/export/yolo/images", split?.0))))
        .collect();
    let subject = train.1.clone();
    if splits.len() < 2 || !subject.has(View::Export) {
        return;
    }
    let is_quick = !subject.dataset().is_remote()
        && datasets.iter().map(|(_, it)| it.dataset().stored_bytes()).sum::<u64>() <= QUICK_SCAN_BYTES;
    let has_boxes = |number| matches!(subject.table.load_unskipped(number), Ok(Some(record)) if record.with_reading(|it| it.scene.boxes.is_some()));
    if is_quick && !(0..16).any(has_boxes) {
        return;
    }
    // Without a label map the names need a scan, which `ls -l` of the root must not wait long for.
    let listed = is_quick || subject.dataset().rules.label_map.is_some();
    let file = folder::file(move || {
        let names = subject.dataset().rules.label_map.as_deref();
        let mut classes =
            if names.is_some() { Classes::named(&subject, names) } else { Classes::of(&subject, BOXES)? };
        if is_quick {
            classes.add_unlisted(&seen(&subject, BOXES)?);
        }
        Ok(config(&splits, &classes))
    });
    plan.file(ROOT, CONFIG, "", listed, file);
}
