//! `schema.txt`: a line for each key, for people.

use std::fmt::Write;

use super::{format_names, kind_name, notes};
use crate::error::Result;
use crate::meaning::sidecars::Descriptions;
use crate::meaning::{Rules, shape_text};
use crate::message::{FeatureKey, Role};
use crate::runtime::limits;
use crate::runtime::text::{self, counted, excerpt, grouped};
use crate::scan::{KeyStats, NumberRange, Stats};
use crate::table::ScannedTable;

const KEYS_ON_A_SCREEN: usize = 40;
const KEY_WIDTH: usize = 120;
const TEXT_WIDTH: usize = 20;
const TEXTS_SHOWN: usize = 3;
const MESSAGE_TYPES_SHOWN: usize = 4;

pub fn text(table: &ScannedTable, stats: &Stats) -> Result<String> {
    let mut rows = vec![["KEY", "KIND", "PRESENT", "LENGTH", "CONTENT", "VALUES"].map(String::from)];
    for line in lines(stats, &table.dataset().rules) {
        rows.push(line.cells());
    }
    let mut out = format!("{}\n\n{}", headline(table, stats), text::table(&rows));
    if stats.has_more_keys {
        let limit = grouped(limits::KEYS_IN_SCHEMA as u64);
        let _ = writeln!(out, "\nSome keys are left out: the limit is {limit} keys of up to 4 KiB.");
    }
    let notes = notes::text(table, stats)?;
    if !notes.is_empty() {
        let _ = write!(out, "\n{notes}");
    }
    Ok(out + &descriptions(&table.dataset().about.descriptions))
}

/// One key, or numbered fields of one message that differ in nothing but their values.
struct Line<'a> {
    key: &'a FeatureKey,
    stats: &'a KeyStats,
    /// Its kind, presence, length and content.
    description: [String; 4],
    /// The numbers of the fields that follow the key's, and share its line.
    other_fields: Vec<&'a str>,
    range: Option<NumberRange>,
}

fn lines<'a>(stats: &'a Stats, rules: &Rules) -> Vec<Line<'a>> {
    let is_long = stats.keys.len() > KEYS_ON_A_SCREEN;
    let mut lines: Vec<Line> = Vec::new();
    for (key, key_stats) in &stats.keys {
        let description = [
            kind_name(key_stats).into(),
            presence(key_stats, stats.intact_records()),
            length(key, key_stats),
            content(key_stats, rules),
        ];
        let line =
            Line { key, stats: key_stats, description, other_fields: Vec::new(), range: key_stats.range };
        let is_taken_in =
            is_long && lines.iter_mut().rev().take(KEYS_ON_A_SCREEN).any(|earlier| earlier.take_in(&line));
        if !is_taken_in {
            lines.push(line);
        }
    }
    lines
}

impl<'a> Line<'a> {
    /// The message and the field, if it is a field of numbers that has only a number for a name.
    fn numbered_field(&self) -> Option<(&'a str, &'a str)> {
        let (message, field) = str::from_utf8(self.key.name()).ok()?.rsplit_once('/')?;
        let is_numbered = field.parse::<u32>().is_ok();
        let is_field = self.stats.role == Role::Folded && self.range.is_some();
        (is_numbered && is_field).then_some((message, field))
    }

    fn take_in(&mut self, other: &Self) -> bool {
        let Some((message, _)) = self.numbered_field() else { return false };
        let Some((other_message, other_field)) = other.numbered_field() else { return false };
        if message != other_message || self.description != other.description {
            return false;
        }
        self.other_fields.push(other_field);
        NumberRange::include(&mut self.range, other.range);
        true
    }

    fn cells(self) -> [String; 6] {
        let mut name = excerpt(self.key.name(), KEY_WIDTH);
        let mut shown_values = values(self.stats);
        if !self.other_fields.is_empty()
            && let Some((message, field)) = self.numbered_field()
            && let Some(NumberRange { low, high }) = self.range
        {
            let mut fields = [&[field], &*self.other_fields].concat();
            fields.sort_by_key(|field| field.parse::<u32>().ok());
            name = excerpt(format!("{message}/{{{}}}", fields.join(",")).as_bytes(), KEY_WIDTH);
            shown_values = format!("{low} to {high}");
        }
        let [kind, presence, length, content] = self.description;
        [name, kind, presence, length, content, shown_values]
    }
}

/// Empty if the metadata describes no key.
fn descriptions(descriptions: &Descriptions) -> String {
    if descriptions.by_key.is_empty() {
        return String::new();
    }
    let mut rows = vec![["KEY", "DESCRIPTION"].map(String::from)];
    for (key, description) in &descriptions.by_key {
        rows.push([excerpt(key, KEY_WIDTH), Descriptions::one_line(description)]);
    }
    format!("\n{}", text::table(&rows))
}

fn headline(table: &ScannedTable, stats: &Stats) -> String {
    let mut out = counted(table.len(), "record");
    let types = text::first_few(stats.message_types.keys().map(text::printable), MESSAGE_TYPES_SHOWN);
    if !types.is_empty() {
        let _ = write!(out, " ({types})");
    }
    if stats.damaged > 0 {
        let _ = write!(out, ", {} damaged", grouped(stats.damaged));
        if table.skips_damaged() {
            out += " left out";
        }
    }
    out
}

fn presence(stats: &KeyStats, records: u64) -> String {
    if stats.present == records { "all".into() } else { grouped(stats.present) }
}

fn length(key: &FeatureKey, stats: &KeyStats) -> String {
    if key.is_steps() {
        return format!("{} steps of {}", stats.length, stats.step_length);
    }
    stats.length.to_string()
}

pub fn content(stats: &KeyStats, rules: &Rules) -> String {
    if stats.total.values == 0 {
        return String::new();
    }
    let nature = stats.nature();
    let what = if stats.file_types.is_empty() { nature.name().into() } else { format_names(stats).join("/") };
    if let Some(dtype) = nature.dtype() {
        // The other columns say all there is to say of plain numbers.
        if stats.origins.is_empty() {
            return what;
        }
        if let Some(dims) = stats.dims() {
            let origins: Vec<&str> = stats.origins.iter().map(|&origin| rules.name_of(origin)).collect();
            return format!("{what} {dtype} {} from {}", shape_text(dims), origins.join(", "));
        }
    }
    if stats.holds_octets() {
        return "one byte in each value".into();
    }
    if stats.value_size.is_seen() {
        return format!("{what} of {} bytes", stats.value_size);
    }
    what
}

fn values(stats: &KeyStats) -> String {
    let Some(NumberRange { low, high }) = stats.range else { return first_texts(stats) };
    if low == high {
        return low.to_string();
    }
    let distinct = stats.distinct.ints.len() + stats.distinct.texts.len();
    if distinct == 0 {
        return format!("{low} to {high}");
    }
    format!("{low} to {high}, {distinct} distinct")
}

fn first_texts(stats: &KeyStats) -> String {
    let texts = stats.distinct.texts.iter();
    let with_counts = texts.map(|(text, count)| format!("\"{}\" x{count}", excerpt(text, TEXT_WIDTH)));
    text::first_few(with_counts, TEXTS_SHOWN)
}
