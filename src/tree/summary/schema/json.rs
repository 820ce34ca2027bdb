//! `schema.json`: all that the scan knows of each key, for programs.

use serde_json::{Map, Value, json};

use super::{format_names, kind_name, origin_names};
use crate::meaning::Number;
use crate::message::FeatureKey;
use crate::runtime::text::key_text;
use crate::scan::{Bounds, KeyStats, NumberRange};
use crate::table::ScannedTable;
use crate::tree::summary::labels;

pub fn json(table: &ScannedTable) -> Value {
    let stats = table.stats();
    let mut features = Map::new();
    let mut feature_lists = Map::new();
    for (key, key_stats) in &stats.keys {
        let group = if key.is_steps() { &mut feature_lists } else { &mut features };
        group.insert(key_text(key.name()).into(), feature(table, key, key_stats));
    }
    json!({
        "records": table.len(),
        "damaged": stats.damaged,
        "message_types": stats.message_types,
        "keys_truncated": stats.has_more_keys,
        "features": features,
        "feature_lists": feature_lists,
    })
}

/// A member that does not apply is left out.
fn feature(table: &ScannedTable, key: &FeatureKey, stats: &KeyStats) -> Value {
    let mut out = json!({"kind": kind_name(stats)});
    if stats.kinds.len() > 1 {
        out["kinds"] = counts_of_kinds(stats).into();
    }
    out["present"] = stats.present.into();
    out["empty"] = stats.empty.into();
    out["length"] = bounds(stats.length);
    if stats.step_length.is_seen() {
        out["step_length"] = bounds(stats.step_length);
    }
    add_content(stats, &mut out);
    add_values(stats, &mut out);
    if let Some(labels) = labels::of_key(table, key, stats) {
        out["classes"] = json!(labels.classes);
    }
    out
}

fn add_content(stats: &KeyStats, out: &mut Value) {
    if stats.present > 0 {
        out["content"] = stats.nature().name().into();
    }
    if !stats.file_types.is_empty() {
        out["formats"] = format_names(stats).into();
    }
    if stats.value_size.is_seen() {
        out["bytes"] = bounds(stats.value_size);
    }
    if stats.present > 0
        && let Some(dtype) = stats.nature().dtype()
    {
        out["dtype"] = dtype.to_string().into();
    }
    if let Some(dims) = stats.dims() {
        // A dimension that varies is null.
        out["shape"] = dims.iter().map(|dim| dim.fixed()).collect();
        out["shape_from"] = origin_names(stats).into();
    }
}

fn add_values(stats: &KeyStats, out: &mut Value) {
    if let Some(NumberRange { low, high }) = stats.range {
        out["range"] = json!({"min": number(low), "max": number(high)});
    }
    let counts = counts_of_values(stats);
    if !counts.is_empty() {
        out["counts"] = counts.into();
    }
    if stats.distinct.is_over_limit {
        out["too_many_values_to_count"] = true.into();
    }
}

fn counts_of_kinds(stats: &KeyStats) -> Map<String, Value> {
    stats.kinds.iter().map(|(kind, tally)| (kind.name().into(), tally.count.into())).collect()
}

fn counts_of_values(stats: &KeyStats) -> Map<String, Value> {
    let mut counts = Map::new();
    for (value, &count) in &stats.distinct.ints {
        counts.insert(value.to_string(), count.into());
    }
    for (text, &count) in &stats.distinct.texts {
        counts.insert(key_text(text).into(), count.into());
    }
    counts
}

fn bounds(bounds: Bounds) -> Value {
    let min = if bounds.is_seen() { bounds.min } else { 0 };
    json!({"min": min, "max": bounds.max})
}

/// By way of its text, so that a float32 keeps its few digits. What JSON cannot hold is null.
fn number(number: Number) -> Value {
    serde_json::from_str(&number.to_string()).unwrap_or(Value::Null)
}
