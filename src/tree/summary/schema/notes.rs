//! The end of `schema.txt`: where records differ, and what follows from that for arrays/ and table.csv.

use std::fmt::Write;

use crate::error::Result;
use crate::message::FeatureKey;
use crate::runtime::text::first_few;
use crate::scan::{Difference, Irregularities, KeyStats, Stats};
use crate::table::ScannedTable;
use crate::tree::arrays::Absence;
use crate::tree::summary::csv;

const MOST_NOTES: usize = 30;
const KEYS_NAMED: usize = 3;

/// What is the same for some keys, as it is for the corners of boxes.
struct SharedNote<'s> {
    keys: Vec<&'s FeatureKey>,
    irregularity: String,
    absence: Option<Absence>,
}

pub fn text(table: &ScannedTable, stats: &Stats) -> Result<String> {
    let mut notes: Vec<SharedNote> = Vec::new();
    for (key, key_stats) in &stats.keys {
        let Some(irregularity) = irregularity(table, key, key_stats)? else { continue };
        let absence = if key_stats.nature().is_text() { None } else { Absence::of(table, stats, key) };
        match notes.iter_mut().find(|note| note.irregularity == irregularity && note.absence == absence) {
            Some(note) => note.keys.push(key),
            None => notes.push(SharedNote { keys: vec![key], irregularity, absence }),
        }
        if notes.len() > MOST_NOTES {
            break;
        }
    }

    let mut out = String::new();
    for SharedNote { keys, irregularity, absence } in notes.iter().take(MOST_NOTES) {
        let _ = writeln!(out, "{}: {irregularity}.", first_few(keys, KEYS_NAMED));
        if let Some(absence) = absence {
            let instead = absence.instead("KEY");
            let _ = writeln!(out, "    arrays/ has no KEY.npy, because {}; use {instead}.", absence.reason);
        }
    }
    if notes.len() > MOST_NOTES {
        out += "More keys differ between records; schema.json names the first record for each.\n";
    }
    for omission in csv::omissions(stats) {
        let _ = writeln!(out, "{omission}.");
    }
    Ok(out)
}

fn irregularity(table: &ScannedTable, key: &FeatureKey, stats: &KeyStats) -> Result<Option<String>> {
    let Irregularities { first_lacking, first_differing } = Irregularities::of(&table.scan, key, stats)?;
    let mut clauses = Vec::new();
    if let Some(record) = first_lacking {
        clauses.push(format!("record {} is the first that lacks it", table.row_of(record)));
    }
    if let Some(Difference { record, how }) = first_differing {
        clauses.push(format!("record {} is the first that differs: it {how}", table.row_of(record)));
    }
    Ok(if clauses.is_empty() { None } else { Some(clauses.join("; ")) })
}
