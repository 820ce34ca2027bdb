//! `record.txt` and `DAMAGED.txt`: a record in words.

mod guesses;
mod legend;
mod notes;
mod preview;

use std::collections::HashMap;
use std::fmt::Write;

pub(super) use guesses::GuessNotes;
pub use preview::{of_feature as preview_of_feature, of_item as preview_of_item};

use super::{RecordFile, RecordFolder};
use crate::container::Damage;
use crate::meaning::{Reading, step_in_a_stack};
use crate::message::{Kind, List, Role, Value};
use crate::runtime::text::{self, counted, excerpt, grouped};
use crate::table::LoadedRecord;

const KEYS_SHOWN: usize = 200;
const KEY_WIDTH: usize = 80;

pub fn whereabouts(record: &LoadedRecord) -> String {
    let file = text::printable(&record.file_name);
    let place = if record.location.chunk.is_some() { "in the chunk at" } else { "at" };
    let mut out = format!("Record {} of {file}, {place} offset {}", record.number, record.location.offset());
    if let Some(compression) = record.location.compression {
        let _ = write!(out, " of the inflated {compression} stream");
    }
    out
}

pub(super) fn damage(record: &LoadedRecord, cause: &Damage) -> String {
    let whereabouts = whereabouts(record);
    let loss = match &record.location.chunk {
        Some(chunk) => {
            format!("None of the chunk's {} is served. Other chunks", counted(chunk.records, "record"))
        }
        None => format!(
            "None of its {} is served. Other records",
            counted(record.location.stored_bytes(), "byte")
        ),
    };
    format!(
        "{whereabouts}, is damaged.\n\
         Cause: {cause}.\n\
         {loss} are checked on their own.\n\
         `tfr check` lists all damage, and --skip-damaged leaves it out.\n"
    )
}

pub(super) fn summary(folder: &RecordFolder, reading: &Reading, guesses: &GuessNotes) -> String {
    let whereabouts = whereabouts(&folder.record);
    let message_type = text::printable(reading.message.message_type.name());
    let size = counted(folder.payload().len(), "byte");
    let keys = counted(listed_features(reading).len(), "key");

    let mut out = format!("{whereabouts}: {message_type}, {size}, {keys}\n\n");
    out += guesses.paragraph();
    out += &key_table(folder, reading, KEYS_SHOWN);
    out += &notes::paragraph(reading, &folder.record.rules);
    out += &legend::paragraph(reading, &folder.record.rules);
    out
}

/// Their positions. Stacks come first, and their steps, which may be very many, last and in order.
pub fn listed_features(reading: &Reading) -> Vec<usize> {
    let message = &reading.message;
    let mut positions: Vec<usize> = (0..message.features.len()).collect();
    positions.retain(|&position| message.role(position) != Role::Positional);
    positions.sort_by_cached_key(|&position| {
        (message.role(position) != Role::Stacked, step_in_a_stack(&message.features[position], message))
    });
    positions
}

/// A table of the first keys.
pub fn key_table(folder: &RecordFolder, reading: &Reading, most_keys: usize) -> String {
    let features = listed_features(reading);
    if features.is_empty() {
        return "It has no features.\n".into();
    }
    let shown = features.len().min(most_keys);
    let mut rows = vec![["KEY", "KIND", "LENGTH", "FIRST VALUES", "PATH"].map(String::from)];
    let paths = main_paths(folder, &features[..shown]);
    for (&position, path) in features.iter().zip(paths) {
        let feature = &reading.message.features[position];
        let kind = feature.value.lists().iter().find_map(List::kind).map_or("none", Kind::name);
        let values = preview::of_feature(feature, &reading.meanings[position], &folder.record.rules);
        rows.push([excerpt(feature.key, KEY_WIDTH), kind.into(), length(&feature.value), values, path]);
    }

    let mut out = text::table(&rows);
    if features.len() > shown {
        let more = counted(features.len() - shown, "more key");
        let _ = writeln!(out, "... and {more}; record.json has them all");
    }
    out
}

fn length(value: &Value) -> String {
    match value {
        Value::List(list) => grouped(list.len() as u64),
        Value::Steps(steps) => counted(steps.len(), "step"),
    }
}

/// For each of these features, the path of its first listed file. Empty if it has none.
fn main_paths(folder: &RecordFolder, features: &[usize]) -> Vec<String> {
    let places: HashMap<usize, usize> = features.iter().copied().zip(0..).collect();
    let mut paths = vec![String::new(); features.len()];
    for (entry, file) in folder.names.leaves() {
        if let RecordFile::Feature { feature, .. } = *file
            && folder.names.is_listed(entry)
            && let Some(path) = places.get(&(feature as usize)).map(|&place| &mut paths[place])
            && path.is_empty()
        {
            *path = folder.names.path(entry);
        }
    }
    paths
}
