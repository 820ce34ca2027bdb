//! `arrays/`: the names and `.npy` headers of the table's arrays, and its text.

mod lines;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lines::LineFormat;

use super::folder::{self, Plan};
use super::names::KeyPlace;
use super::node::{Node, NodeFamily, NodeKind, Place};
use super::pieces::{self, Outline, Pieces, Section};
use super::subject::Subject;
use super::whole_file;
use crate::error::{ErrorKind, Result};
use crate::message::FeatureKey;
use crate::render::npy;
use crate::runtime::sync::Mutex;
use crate::scan::{Nature, Stats};
use crate::table::{ArrayKind, ArraySpec, FeatureArrays, PieceSize, ScannedTable, Slice, Window};

pub(super) fn folder(subject: Subject) -> Node {
    folder::of_keys(&subject, plan)
}

fn plan(table: &Arc<ScannedTable>, all_stats: &Stats) -> Plan {
    let mut plan = Plan::default();
    let mut picture_keys_by_folder = BTreeMap::<u32, HashMap<String, FeatureKey>>::new();
    for (key, stats) in &all_stats.keys {
        let Some(arrays) = FeatureArrays::of(table, all_stats, key) else { continue };
        let KeyPlace { folder, stem } = plan.place(key.name());
        if stats.nature() == Nature::Text {
            let is_a_line_in_each = stats.lines == all_stats.intact_records();
            if is_a_line_in_each {
                plan.file(folder, &stem, ".txt", true, lines::file(table, key, stats, LineFormat::Plain));
            }
            plan.file(
                folder,
                &stem,
                ".jsonl",
                !is_a_line_in_each,
                lines::file(table, key, stats, LineFormat::Json),
            );
        }
        for array in arrays.all() {
            plan.file(folder, &stem, extension(array.kind()), array.is_listed, npy_file(table, array));
        }
        if stats.pictures > 0 {
            picture_keys_by_folder.entry(folder).or_default().insert(stem.into(), key.clone());
        }
    }
    for (folder, keys_by_stem) in picture_keys_by_folder {
        let resized = ResizedArrays { table: table.clone(), keys_by_stem, opened: Mutex::default() };
        plan.underlay(folder, Node::of(NodeKind::Folder, resized));
    }
    plan
}

fn extension(kind: ArrayKind) -> &'static str {
    match kind {
        ArrayKind::Whole | ArrayKind::Resized => ".npy",
        ArrayKind::Bytes => ".bytes.npy",
        ArrayKind::Filled => ".filled.npy",
        ArrayKind::Present => ".present.npy",
        ArrayKind::Values => ".values.npy",
        ArrayKind::Offsets => ".offsets.npy",
        ArrayKind::StepOffsets => ".step_offsets.npy",
        ArrayKind::Shapes => ".shapes.npy",
    }
}

fn npy_file(table: &Arc<ScannedTable>, array: ArraySpec) -> Node {
    let table = table.clone();
    whole_file::opened_later(move || {
        let mut head = npy::header(array.dtype(), array.shape());
        head.resize(head.len() + array.leading_bytes() as usize, 0);
        Ok(pieces::file(vec![Section::fixed(head), Section::per_row(&table, array.clone())]))
    })
}

impl Pieces for ArraySpec {
    fn measure(&self, slice: &Slice) -> Result<Vec<PieceSize>> {
        self.measure(slice)
    }

    fn fill(&self, slice: &Slice, count: u64, out: &mut [u8]) -> Result<()> {
        self.fill(slice, count, out)
    }

    fn fill_part(&self, slice: &Slice, count: u64, size: u64, window: &mut Window) -> Result<()> {
        self.fill_part(slice, count, size, window)
    }

    fn outline(&self) -> Outline {
        Outline {
            total_bytes: Some(self.size() - self.leading_bytes()),
            piece_bytes: self.fixed_piece_bytes(),
            value_bytes: self.value_bytes,
            saved_layout: None,
        }
    }
}

/// `KEY.224x224.npy`, for any size and each of a folder's picture keys.
struct ResizedArrays {
    table: Arc<ScannedTable>,
    keys_by_stem: HashMap<String, FeatureKey>,
    /// A name must always lead to the same node.
    opened: Mutex<HashMap<String, Node>>,
}

impl ResizedArrays {
    fn named(&self, name: &str, stats: &Stats) -> Option<ArraySpec> {
        let (stem, size) = name.strip_suffix(".npy")?.rsplit_once('.')?;
        let (width, height) = size.split_once('x')?;
        FeatureArrays::of(&self.table, stats, self.keys_by_stem.get(stem)?)?
            .resized(side(width)?, side(height)?)
    }
}

/// A number has one spelling, so that an array has one name.
fn side(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|side: &u32| side.to_string() == digits)
}

impl NodeFamily for ResizedArrays {
    fn lookup(self: Arc<Self>, _: Place, name: &str) -> Result<Node> {
        let array = self.named(name, &*self.table.stats()?).ok_or(ErrorKind::NotFound)?;
        let mut opened = self.opened.lock();
        Ok(opened.entry(name.into()).or_insert_with(|| npy_file(&self.table, array)).clone())
    }
}
