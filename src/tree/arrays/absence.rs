//! Why a key has no `KEY.npy`, and what it has instead.

use super::{extension, has_a_line_in_each};
use crate::message::FeatureKey;
use crate::scan::{Nature, Stats};
use crate::table::{ArrayKind, FeatureArrays, ScannedTable};

#[derive(PartialEq)]
pub struct Absence {
    pub reason: &'static str,
    /// Those of the files that it has instead.
    extensions: Vec<&'static str>,
    has_pictures: bool,
}

impl Absence {
    /// None if the key has that array, or no record has the key.
    pub fn of(table: &ScannedTable, all_stats: &Stats, key: &FeatureKey) -> Option<Self> {
        let arrays = FeatureArrays::of(table, all_stats, key)?.all();
        if arrays.iter().any(|array| array.kind() == ArrayKind::Whole) {
            return None;
        }
        let stats = &all_stats.keys[key];
        let reason = match stats.nature() {
            Nature::Text | Nature::TextTensors => "it holds text",
            Nature::Opaque => "nothing states the type of its bytes, as --as can",
            Nature::File | Nature::Strings => "it holds files or strings",
            Nature::Assorted => "its values differ in meaning",
            _ if stats.present < all_stats.intact_records() => "some records lack it",
            _ => "its size differs between records",
        };

        let listed = arrays.iter().filter(|array| array.is_listed);
        let mut extensions: Vec<_> = listed.map(|array| extension(array.kind())).collect();
        if stats.nature().is_text() {
            extensions.push(if has_a_line_in_each(stats, all_stats) { ".txt" } else { ".jsonl" });
        }
        Some(Self { reason, extensions, has_pictures: stats.pictures > 0 })
    }

    /// The names of the files to use.
    pub fn instead(&self, stem: &str) -> String {
        let names: Vec<String> =
            self.extensions.iter().map(|extension| format!("{stem}{extension}")).collect();
        let resized =
            if self.has_pictures { format!(", or {stem}.224x224.npy in any size") } else { String::new() };
        names.join(" with ") + &resized
    }
}
