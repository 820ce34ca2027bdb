//! `table.csv`: a row for each record, with where it lies and its short features.

use std::io::Write;
use std::sync::Arc;

use crate::error::Result;
use crate::meaning::numbers;
use crate::message::FeatureKey;
use crate::message::{List, Value};
use crate::render::json;
use crate::runtime::text;
use crate::scan::{KeyStats, Nature};
use crate::table::{ScannedTable, Slice};
use crate::tree::node::Node;
use crate::tree::pieces::{self, Section, WrittenPieces};

const MAX_COLUMNS: usize = 250;
const SHORT_LIST: u64 = 16;
const SHORT_TEXT: u64 = 256;

struct Table(Vec<FeatureKey>);

pub(super) fn file(table: &Arc<ScannedTable>) -> Node {
    let is_short = |(key, stats): &(&FeatureKey, &KeyStats)| {
        let is_plain = matches!(stats.nature(), Nature::Numbers(_))
            || stats.nature() == Nature::Text && stats.value_size.max <= SHORT_TEXT;
        is_plain && !key.is_steps && stats.length.max <= SHORT_LIST
    };
    let keys: Vec<FeatureKey> =
        table.stats().keys.iter().filter(is_short).take(MAX_COLUMNS).map(|(key, _)| key.clone()).collect();
    let mut head = b"_record,_shard,_offset,_bytes".to_vec();
    keys.iter().for_each(|key| text_field(&text::printable(&key.name), &mut head));
    head.push(b'\n');
    pieces::file(vec![Section::fixed(head), Section::per_row(table, Table(keys))])
}

/// Text that a spreadsheet would run as a formula gets an apostrophe.
fn text_field(text: &str, out: &mut Vec<u8>) {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    let quote = if text.contains([',', '"', '\n', '\r', ';', '\t']) { "\"" } else { "" };
    let _ = write!(out, ",{quote}{}", if is_formula { "'" } else { "" });
    for c in text.chars() {
        let _ = match c {
            '"' => out.write_all(b"\"\""),
            _ if text::is_unsafe(c) && !"\t\r\n".contains(c) => write!(out, "{}", c.escape_default()),
            _ => out.write_all(c.encode_utf8(&mut [0; 4]).as_bytes()),
        };
    }
    out.extend(quote.bytes());
}

/// One value stands alone; several are a JSON list.
fn field(value: Option<&Value>, out: &mut Vec<u8>) {
    match value {
        Some(Value::List(list @ List::Bytes(_))) if list.len() == 1 => {
            list.strings().for_each(|text| text_field(&String::from_utf8_lossy(text), out))
        }
        Some(value @ Value::List(list)) if list.len() > 1 => {
            let mut text = Vec::new();
            json::text_value(value, &mut text);
            text_field(&String::from_utf8_lossy(&text), out);
        }
        _ => {
            out.push(b',');
            value.into_iter().flat_map(Value::lists).flat_map(numbers).for_each(|number| number.write(out));
        }
    }
}

impl WrittenPieces for Table {
    fn each_piece(&self, slice: &Slice, _: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        let (shard, mut line, mut file) = (slice.shard(), Vec::new(), Vec::new());
        text_field(&shard.source.name(), &mut file);
        shard.reach(slice.rows.last().map_or(0, |row| row.record))?;
        slice.each_values(&self.0, |row, values| {
            let location = shard.locate(row.record);
            let start = location.extent.start;
            line.clear();
            line.extend_from_slice(itoa::Buffer::new().format(row.number).as_bytes());
            line.extend_from_slice(&file);
            // A damaged record has no size to trust.
            let _ = if row.is_damaged {
                write!(line, ",{start},")
            } else {
                write!(line, ",{start},{}", location.payload_bytes)
            };
            values.iter().for_each(|&value| field(value, &mut line));
            line.push(b'\n');
            visit(&line, 0);
            Ok(())
        })
    }
}
