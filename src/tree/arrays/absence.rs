//! Why a key has no `KEY.npy`, and what it has instead.

use super::{extension, has_a_line_in_each};
use crate::message::FeatureKey;
use crate::scan::{Nature, Stats};
use crate::table::{ArrayKind, FeatureArrays, ScannedTable};
use crate::tree::names::escape;

pub struct Absence {
    pub reason: &'static str,
    /// The names of the files.
    pub instead: String,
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

        let stem = escape(key.name().rsplit(|&byte| byte == b'/').next()?);
        let listed = arrays.iter().filter(|array| array.is_listed);
        let mut names: Vec<String> =
            listed.map(|array| format!("{stem}{}", extension(array.kind()))).collect();
        if stats.nature().is_text() {
            names.push(format!(
                "{stem}.{}",
                if has_a_line_in_each(stats, all_stats) { "txt" } else { "jsonl" }
            ));
        }
        let mut instead = names.join(" with ");
        if stats.pictures > 0 {
            instead += &format!(", or {stem}.224x224.npy in any size");
        }
        Some(Self { reason, instead })
    }
}
