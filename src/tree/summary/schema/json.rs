//! `schema.json`: all that the scan knows of each key, for programs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{format_names, kind_name, origin_names};
use crate::error::Result;
use crate::meaning::{DType, Number};
use crate::message::Role;
use crate::runtime::text::key_text;
use crate::scan::{Bounds, Irregularities, KeyStats, Nature, NumberRange, Stats};
use crate::table::ScannedTable;
use crate::tree::summary::labels::{self, CountedClass};

#[derive(Serialize)]
pub struct Schema<'t> {
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'t str,
    records: u64,
    damaged: u64,
    message_types: &'t BTreeMap<String, u64>,
    keys_truncated: bool,
    features: BTreeMap<Cow<'t, str>, FeatureSchema<'t>>,
    feature_lists: BTreeMap<Cow<'t, str>, FeatureSchema<'t>>,
}

#[derive(Serialize)]
struct FeatureSchema<'t> {
    #[serde(flatten)]
    members: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'t String>,
    /// As values of JSON, a large label map's would take ten times the memory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    classes: Vec<CountedClass<'t>>,
}

pub fn json<'t>(table: &'t ScannedTable, stats: &'t Stats) -> Result<Schema<'t>> {
    let about = &table.dataset().about;
    let mut features = BTreeMap::new();
    let mut feature_lists = BTreeMap::new();
    for (key, key_stats) in &stats.keys {
        let classes = labels::of_key(table, stats, key).map_or_else(Vec::new, |labels| labels.classes);
        let group = if key.is_steps() { &mut feature_lists } else { &mut features };
        let mut members = members(key_stats);
        let Irregularities { first_lacking, first_differing } =
            Irregularities::of(&table.scan, key, key_stats)?;
        if let Some(record) = first_lacking {
            members["first_lacking"] = table.row_of(record).into();
        }
        if let Some(difference) = first_differing {
            members["first_differing"] = table.row_of(difference.record).into();
        }
        let description = about.descriptions.of(key.name());
        group.insert(key_text(key.name()), FeatureSchema { members, description, classes });
    }
    Ok(Schema {
        description: about.info.as_ref().map_or("", |info| &info.description),
        records: table.len(),
        damaged: stats.damaged,
        message_types: &stats.message_types,
        keys_truncated: stats.has_more_keys,
        features,
        feature_lists,
    })
}

/// A member that does not apply is left out.
fn members(stats: &KeyStats) -> Value {
    let mut out = json!({"kind": kind_name(stats)});
    if stats.kinds.len() > 1 {
        out["kinds"] = counts_of_kinds(stats).into();
    }
    if let Some(derivation) = derivation(stats.role) {
        out["derived"] = derivation.into();
    }
    out["present"] = stats.present.into();
    out["empty"] = stats.empty.into();
    if stats.odd > 0 {
        out["odd"] = stats.odd.into();
    }
    out["length"] = bounds(stats.length);
    if stats.step_length.is_seen() {
        out["step_length"] = bounds(stats.step_length);
    }
    add_content(stats, &mut out);
    add_values(stats, &mut out);
    out
}

fn derivation(role: Role) -> Option<&'static str> {
    match role {
        Role::Stored | Role::Positional => None,
        Role::Folded => Some("folded"),
        Role::Tagged => Some("tagged"),
        Role::Inner => Some("inner"),
        Role::Stacked => Some("stacked"),
    }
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
    // Nobody expects measurements to be counted.
    if stats.distinct.is_over_limit && !stats.has_floats() {
        out["too_many_values_to_count"] = true.into();
    }
}

fn counts_of_kinds(stats: &KeyStats) -> Map<String, Value> {
    stats.kinds.iter().map(|(kind, tally)| (kind.name().into(), tally.count.into())).collect()
}

fn counts_of_values(stats: &KeyStats) -> Map<String, Value> {
    let mut counts = Map::new();
    // An Example stores uint64 in the bits of int64.
    let is_unsigned = stats.nature() == Nature::Numbers(DType::U64);
    for (&value, &count) in &stats.distinct.ints {
        let name = if is_unsigned { value.cast_unsigned().to_string() } else { value.to_string() };
        counts.insert(name, count.into());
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
