//! `table.csv`: a row for each record, with where it lies and its short features.

use std::io::Write;
use std::sync::Arc;

use crate::error::Result;
use crate::meaning::numbers;
use crate::message::{FeatureKey, Value};
use crate::render::json;
use crate::runtime::text;
use crate::scan::{KeyStats, Nature};
use crate::table::{ScannedTable, Slice};
use crate::tree::node::Node;
use crate::tree::pieces::{self, Section, WrittenPieces};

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
}

pub fn file(table: &Arc<ScannedTable>) -> Result<Node> {
    let all_stats = table.stats()?;
    let short = all_stats.keys.iter().filter(|(key, stats)| is_short(key, stats));
    let keys: Vec<FeatureKey> = short.take(MAX_COLUMNS).map(|(key, _)| key.clone()).collect();
    let mut head = b"_record,_shard,_offset,_bytes".to_vec();
    for key in &keys {
        head.push(b',');
        write_text(&text::printable(key.name()), &mut head);
    }
    head.push(b'\n');
    Ok(pieces::file(vec![Section::fixed(head), Section::per_row(table, CsvRows { keys })]))
}

fn is_short(key: &FeatureKey, stats: &KeyStats) -> bool {
    if key.is_steps() || stats.length.max > SHORT_LIST {
        return false;
    }
    match stats.nature() {
        Nature::Numbers(_) => true,
        Nature::Text => stats.value_size.max <= SHORT_TEXT,
        _ => false,
    }
}

impl WrittenPieces for CsvRows {
    /// Measuring the rows may read every record, which `ls -l` must not do at each mount.
    const SAVED_LAYOUT: Option<&str> = Some(LAYOUT_NAME);

    fn each_piece(&self, slice: &Slice, _: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        let Some(last_row) = slice.rows.last() else { return Ok(()) };
        let shard = slice.shard();
        shard.reach(last_row.record)?;
        let mut shard_field = Vec::new();
        write_text(&shard.source.name(), &mut shard_field);

        let mut line = Vec::new();
        slice.each_values(&self.keys, |row, values| {
            let location = shard.locate(row.record);
            line.clear();
            write_count(row.number, &mut line);
            line.push(b',');
            line.extend_from_slice(&shard_field);
            line.push(b',');
            write_count(location.extent.start, &mut line);
            line.push(b',');
            // A damaged record has no size to trust.
            if !row.is_damaged {
                write_count(location.payload_bytes, &mut line);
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

fn write_count(count: u64, out: &mut Vec<u8>) {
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
fn write_text(text: &str, out: &mut Vec<u8>) {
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
