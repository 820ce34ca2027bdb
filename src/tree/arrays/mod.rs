//! `arrays/`: the names and `.npy` headers of the table's arrays, and its text.

mod absence;
mod lines;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(super) use absence::Absence;
use lines::LineFormat;

use super::folder::{self, Plan};
use super::names::{KeyPlace, plain_number};
use super::node::{Node, NodeFamily, NodeKind, Place};
use super::pieces::{self, Outline, Pieces, Section};
use super::subject::Subject;
use super::whole_file;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::folder_of_key;
use crate::message::FeatureKey;
use crate::render::npy;
use crate::runtime::sync::Mutex;
use crate::runtime::text::printable;
use crate::scan::{KeyStats, Stats};
use crate::table::{ArrayKind, ArraySpec, FeatureArrays, GuessedKey, PieceSize, ScannedTable, Slice, Window};

pub(super) fn folder(subject: Subject) -> Node {
    folder::of_keys_and_guesses(&subject, plan, add_guess)
}

fn plan(table: &Arc<ScannedTable>, all_stats: &Stats) -> Plan {
    let mut plan = Plan::default();
    let mut unplanned_by_folder = BTreeMap::<u32, UnplannedArrays>::new();
    for (key, stats) in all_stats.stored_keys_first() {
        let Some(arrays) = FeatureArrays::of(table, all_stats, key) else { continue };
        let KeyPlace { folder, stem } = plan.place(key.name());
        if stats.nature().is_text() {
            let is_a_line_in_each = has_a_line_in_each(stats, all_stats);
            if is_a_line_in_each {
                plan.file(folder, &stem, ".txt", true, lines::file(table, key, stats, LineFormat::Plain));
            }
            let json_lines = lines::file(table, key, stats, LineFormat::Json);
            plan.file(folder, &stem, ".jsonl", !is_a_line_in_each, json_lines);
        }
        let arrays = arrays.all();
        if stats.pictures > 0 || !arrays.iter().any(|array| array.kind() == ArrayKind::Whole) {
            let unplanned =
                unplanned_by_folder.entry(folder).or_insert_with(|| UnplannedArrays::new(table, key));
            if stats.pictures > 0 {
                unplanned.picture_keys_by_stem.insert(stem.to_string(), key.clone());
            }
        }
        for array in arrays {
            plan.file(folder, &stem, extension(array.kind()), array.is_listed, npy_file(table, array));
        }
    }
    // Last, so that they take no other key's name.
    for key in all_stats.keys.keys() {
        for array in FeatureArrays::of(table, all_stats, key).iter().flat_map(FeatureArrays::of_stored_text) {
            let KeyPlace { folder, stem } = plan.place(key.name());
            plan.file(folder, &stem, extension(array.kind()), false, npy_file(table, array));
        }
    }
    for (folder, unplanned) in unplanned_by_folder {
        plan.underlay(folder, Node::of(NodeKind::Folder, unplanned));
    }
    plan
}

fn add_guess(plan: &mut Plan, table: &Arc<ScannedTable>, guessed: &GuessedKey) -> Result<()> {
    let is_listed = table.dataset().rules.lists_derived;
    let KeyPlace { folder, stem } = plan.place(guessed.key().name());
    let mut add = |table: &Arc<ScannedTable>, array: ArraySpec| {
        let ending = [".guess", extension(array.kind())].concat();
        plan.file(folder, &stem, &ending, is_listed, npy_file(table, array));
    };
    if !guessed.needs_its_own_scan() {
        for array in guessed.arrays()? {
            add(table, array);
        }
    } else if let Some(table) = table.as_guessed()? {
        let stats = table.stats()?;
        let arrays = FeatureArrays::of(table, &stats, guessed.key()).map(|arrays| arrays.all());
        for array in arrays.into_iter().flatten().filter(|array| array.is_listed) {
            add(table, array);
        }
    }
    Ok(())
}

fn has_a_line_in_each(stats: &KeyStats, all_stats: &Stats) -> bool {
    stats.lines + stats.odd == all_stats.intact_records()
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
    whole_file::array(move || {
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

/// The names in a folder that no plan holds: `KEY.224x224.npy` for any size and each key of pictures,
/// and a `KEY.npy` that is not there, for which it says why.
struct UnplannedArrays {
    table: Arc<ScannedTable>,
    /// What the folder's keys begin with.
    key_prefix: Vec<u8>,
    picture_keys_by_stem: HashMap<String, FeatureKey>,
    /// A name must always lead to the same node.
    opened: Mutex<HashMap<String, Node>>,
}

impl UnplannedArrays {
    fn new(table: &Arc<ScannedTable>, some_key: &FeatureKey) -> Self {
        Self {
            table: table.clone(),
            key_prefix: folder_of_key(some_key.name()).into(),
            picture_keys_by_stem: HashMap::new(),
            opened: Mutex::default(),
        }
    }

    fn resized(&self, name: &str, stats: &Stats) -> Option<ArraySpec> {
        let (stem, size) = name.strip_suffix(".npy")?.rsplit_once('.')?;
        let (width, height) = size.split_once('x')?;
        FeatureArrays::of(&self.table, stats, self.picture_keys_by_stem.get(stem)?)?
            .resized(plain_number(width)?, plain_number(height)?)
    }

    fn why_absent(&self, name: &str, stats: &Stats) -> Option<Error> {
        let stem = name.strip_suffix(".npy")?;
        let key = [&self.key_prefix, stem.as_bytes()].concat();
        let keys = [FeatureKey::new(key.as_slice()), FeatureKey::steps(key.as_slice())];
        let absence = keys.iter().find_map(|key| Absence::of(&self.table, stats, key))?;
        let error =
            Error::new(ErrorKind::NotFound, format!("there is no such array, because {}", absence.reason));
        Some(error.advise(format_args!("use {}; `tfr schema` says more", absence.instead(&printable(stem)))))
    }
}

impl NodeFamily for UnplannedArrays {
    fn lookup(self: Arc<Self>, _: Place, name: &str) -> Result<Node> {
        let stats = self.table.stats()?;
        let Some(array) = self.resized(name, &stats) else {
            return Err(self.why_absent(name, &stats).unwrap_or(ErrorKind::NotFound.into()));
        };
        let mut opened = self.opened.lock();
        Ok(opened.entry(name.into()).or_insert_with(|| npy_file(&self.table, array)).clone())
    }
}
