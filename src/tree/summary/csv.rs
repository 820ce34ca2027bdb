//! `table.csv`: a row for each record, with where it lies and its short features.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use crate::error::Result;
use crate::meaning::numbers;
use crate::message::{FeatureKey, Role, Value};
use crate::render::json;
use crate::runtime::text;
use crate::scan::{KeyStats, Nature, Stats};
use crate::table::subset::Subset;
use crate::table::{ScannedTable, Slice};
use crate::tree::node::Node;
use crate::tree::pieces::{self, LayoutName, Section, WrittenPieces};
use crate::tree::whole_file;

pub(super) const NAME: &str = "table.csv";
/// Raise its number whenever a row of the same record comes to have another length.
const LAYOUT_NAME: &str = "table.csv 1";
const MAX_COLUMNS: usize = 250;
const SHORT_LIST: u64 = 16;
const SHORT_TEXT: u64 = 256;
/// The controls that a quoted field may hold.
const LAYOUT_CONTROLS: [char; 3] = ['\t', '\r', '\n'];

struct CsvRows {
    keys: Vec<FeatureKey>,
    subset: Option<Arc<Subset>>,
}

/// Why a key has no column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Omission {
    TooManyValues,
    TooLong,
    TooManyColumns,
    Steps,
    NoNumbersOrText,
}

#[derive(Default)]
struct ColumnChoice<'s> {
    keys: Vec<FeatureKey>,
    left_out: BTreeMap<Omission, Vec<&'s FeatureKey>>,
}

pub fn file(table: &Arc<ScannedTable>) -> Result<Node> {
    let stats = table.stats()?;
    let keys = ColumnChoice::of(&stats).keys;
    let subset = table.subset.clone();
    let mut head = b"_record".to_vec();
    if subset.is_some() {
        head.extend_from_slice(b",_source_record");
    }
    head.extend_from_slice(b",_shard,_offset,_bytes");
    for key in &keys {
        head.push(b',');
        write_text(&text::printable(key.name()), &mut head);
    }
    head.push(b'\n');
    let file = pieces::file(vec![Section::fixed(head), Section::per_row(table, CsvRows { keys, subset })]);
    let name = text::printable(&table.dataset().name);
    let warnings = omissions(&stats).into_iter().map(|omission| format!("{name}: {omission}")).collect();
    Ok(whole_file::with_warnings(file, table.runtime(), warnings))
}

/// Which keys have no column, why, and where they are: a sentence for each reason.
pub fn omissions(stats: &Stats) -> Vec<String> {
    const KEYS_NAMED: usize = 3;
    let mut sentences = Vec::new();
    for (omission, keys) in ColumnChoice::of(stats).left_out {
        let keys = text::first_few(keys, KEYS_NAMED);
        let limit = match omission {
            Omission::TooManyValues => format!("a cell holds up to {SHORT_LIST} values"),
            Omission::TooLong => format!("a cell holds texts of up to {SHORT_TEXT} bytes"),
            Omission::TooManyColumns => format!("it has up to {MAX_COLUMNS} keys"),
            Omission::Steps => "a cell holds no steps".into(),
            Omission::NoNumbersOrText => "a cell holds plain numbers or text".into(),
        };
        sentences.push(format!("{NAME} leaves out {keys}, because {limit}; see arrays/ or `tfr dump`"));
    }
    sentences
}

impl<'s> ColumnChoice<'s> {
    fn of(all_stats: &'s Stats) -> Self {
        let mut choice = Self::default();
        for (key, stats) in all_stats.stored_keys_first() {
            // Its steps are columns already, or are said not to be.
            if stats.role == Role::Stacked {
                continue;
            }
            let is_full = choice.keys.len() == MAX_COLUMNS;
            match why_no_column(key, stats).or(is_full.then_some(Omission::TooManyColumns)) {
                None => choice.keys.push(key.clone()),
                Some(omission) => choice.left_out.entry(omission).or_default().push(key),
            }
        }
        choice
    }
}

fn why_no_column(key: &FeatureKey, stats: &KeyStats) -> Option<Omission> {
    match stats.nature() {
        _ if key.is_steps() => Some(Omission::Steps),
        Nature::Numbers(_) | Nature::Text if stats.length.max > SHORT_LIST => Some(Omission::TooManyValues),
        Nature::Text if stats.value_size.max > SHORT_TEXT => Some(Omission::TooLong),
        Nature::Numbers(_) | Nature::Text => None,
        _ => Some(Omission::NoNumbersOrText),
    }
}

impl WrittenPieces for CsvRows {
    /// Measuring the rows may read every record, which `ls -l` must not do at each mount.
    fn saved_layout(&self) -> Option<LayoutName> {
        Some(LayoutName { file: LAYOUT_NAME, variant: 0 })
    }

    fn each_piece(&self, slice: &Slice, _: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        let Some(last_row) = slice.rows.last() else { return Ok(()) };
        let shard = slice.shard();
        shard.reach(last_row.record)?;
        let mut shard_field = Vec::new();
        write_text(&shard.source.name(), &mut shard_field);

        let mut line = Vec::new();
        slice.each_usual_values(&self.keys, |row, values| {
            let origin = shard.origin(row.record);
            line.clear();
            write_count(row.number, &mut line);
            line.push(b',');
            if let Some(subset) = &self.subset {
                write_count(subset.source_row(row.number), &mut line);
                line.push(b',');
                write_text(&origin.shard.source.name(), &mut line);
            } else {
                line.extend_from_slice(&shard_field);
            }
            line.push(b',');
            write_count(origin.locate().offset(), &mut line);
            line.push(b',');
            // A damaged record has no size to trust.
            if !row.is_damaged {
                write_count(origin.shard.payload_bytes(origin.record)?, &mut line);
            }
            for value in values {
                line.push(b',');
                if let Some(value) = value {
                    write_value(value, &mut line);
                }
            }
            line.push(b'\n');
            visit(&line, 0);
            Ok(())
        })
    }
}

pub(super) fn write_count(count: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
}

/// One value stands alone; several are a JSON list.
fn write_value(value: &Value, out: &mut Vec<u8>) {
    let Value::List(list) = value else { unreachable!("no key with steps has a column") };
    if list.len() > 1 {
        let mut json = Vec::new();
        json::text_value(value, &mut json);
        write_text(&String::from_utf8_lossy(&json), out);
    } else if let Some(text) = list.strings().next() {
        write_text(&String::from_utf8_lossy(text), out);
    } else if let Some(number) = numbers(list).next() {
        number.write(out);
    }
}

/// A field that neither a spreadsheet nor a terminal acts on.
///
/// Some spreadsheets also split at `;` or a tab. The csv crate cannot be told to quote for those.
pub(super) fn write_text(text: &str, out: &mut Vec<u8>) {
    let needs_quotes = text.contains([',', '"', '\n', '\r', ';', '\t']);
    if needs_quotes {
        out.push(b'"');
    }
    if is_formula(text) {
        out.push(b'\'');
    }
    for c in text.chars() {
        if c == '"' {
            out.extend_from_slice(b"\"\"");
        } else if text::is_unsafe(c) && !LAYOUT_CONTROLS.contains(&c) {
            let _ = write!(out, "{}", c.escape_default());
        } else {
            out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    if needs_quotes {
        out.push(b'"');
    }
}

/// Whether a spreadsheet might run it, unless it gets an apostrophe.
fn is_formula(text: &str) -> bool {
    if text.starts_with(LAYOUT_CONTROLS) {
        return true;
    }
    let starts_with_operator = text.trim_start().starts_with(['=', '+', '-', '@']);
    starts_with_operator && !text.parse::<f64>().is_ok_and(f64::is_finite)
}
