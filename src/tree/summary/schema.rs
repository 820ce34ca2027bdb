//! `schema.json` and `schema.txt`

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::labels;
use crate::meaning::{Number, Origin, shape_text};
use crate::message::FeatureKey;
use crate::runtime::limits;
use crate::runtime::text::{self, counted, excerpt, grouped};
use crate::scan::{Bounds, KeyStats, Nature, NumberRange};
use crate::table::ScannedTable;
use crate::tree::names::key_text;

fn span(span: Bounds) -> Value {
    json!({"min": span.min.min(span.max), "max": span.max})
}

fn kind_name(stats: &KeyStats) -> &'static str {
    stats.kind().map_or(if stats.present == 0 { "none" } else { "mixed" }, |kind| kind.name())
}

fn origins(stats: &KeyStats) -> Vec<&'static str> {
    if stats.origins.is_empty() {
        vec![Origin::Stored.name()]
    } else {
        stats.origins.iter().map(|origin| origin.name()).collect()
    }
}

fn feature(table: &ScannedTable, key: &FeatureKey, stats: &KeyStats) -> Value {
    let number = |number: Number| serde_json::from_str::<Value>(&number.to_string()).unwrap_or_default();
    let (nature, dims) = (Some(stats.nature()).filter(|_| stats.present > 0), stats.dims());
    let ints = stats.distinct.ints.iter().map(|(value, count)| (value.to_string(), json!(count)));
    let counts: Map<_, _> = ints
        .chain(stats.distinct.texts.iter().map(|(text, count)| (key_text(text).into(), json!(count))))
        .collect();
    let mut feature = json!({
        "kind": kind_name(stats),
        "kinds": (stats.kinds.len() > 1).then(|| stats.kinds.iter().map(|(kind, it)| (kind.name().into(), json!(it.count))).collect::<Map<_, _>>()),
        "present": stats.present,
        "empty": stats.empty,
        "length": span(stats.length),
        "step_length": stats.step_length.is_seen().then(|| span(stats.step_length)),
        "content": nature.map(Nature::name),
        "formats": (!stats.file_types.is_empty()).then(|| stats.file_types.iter().map(|it| it.name()).collect::<Vec<_>>()),
        "bytes": stats.value_size.is_seen().then(|| span(stats.value_size)),
        "dtype": nature.and_then(Nature::dtype).map(|dtype| dtype.to_string()),
        "shape": dims.map(|dims| dims.iter().map(|dim| dim.fixed()).collect::<Vec<_>>()),
        "shape_from": dims.map(|_| origins(stats)),
        "range": stats.range.map(|NumberRange { low, high }| json!({"min": number(low), "max": number(high)})),
        "counts": (!counts.is_empty()).then_some(counts),
        "too_many_values_to_count": stats.distinct.is_over_limit.then_some(true),
        "classes": labels::of_key(table, key, stats).map(|mut labels| labels["classes"].take()),
    });
    feature.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    feature
}

pub fn json(table: &ScannedTable) -> Value {
    let features = |is_steps: bool| -> Map<_, _> {
        let keys = table.stats().keys.iter().filter(|(key, _)| key.is_steps == is_steps);
        keys.map(|(key, stats)| (key_text(&key.name).into(), feature(table, key, stats))).collect()
    };
    json!({
        "records": table.len(),
        "damaged": table.stats().damaged,
        "message_types": table.stats().message_types,
        "keys_truncated": table.stats().has_more_keys,
        "features": features(false),
        "feature_lists": features(true),
    })
}

fn content(stats: &KeyStats) -> String {
    let formats: Vec<_> = stats.file_types.iter().map(|it| it.name()).collect();
    let what = if formats.is_empty() { stats.nature().name().into() } else { formats.join("/") };
    match (stats.nature().dtype(), stats.dims()) {
        _ if stats.total.values == 0 => String::new(),
        (Some(_), _) if stats.origins.is_empty() => what,
        (Some(dtype), Some(dims)) => {
            format!("{what} {dtype} {} from {}", shape_text(dims), origins(stats).join(", "))
        }
        _ if stats.value_size.is_seen() => format!("{what} of {} bytes", stats.value_size),
        _ => what,
    }
}

fn values(stats: &KeyStats) -> String {
    let distinct = stats.distinct.ints.len() + stats.distinct.texts.len();
    let texts = text::first_few(
        stats.distinct.texts.iter().map(|(text, count)| format!("\"{}\" x{count}", excerpt(text, 20))),
        3,
    );
    match stats.range {
        Some(NumberRange { low, high }) if low == high => low.to_string(),
        Some(NumberRange { low, high }) if distinct > 0 => format!("{low} to {high}, {distinct} distinct"),
        Some(NumberRange { low, high }) => format!("{low} to {high}"),
        None => texts,
    }
}

pub fn text(table: &ScannedTable) -> String {
    let stats = table.stats();
    let types = text::first_few(stats.message_types.keys().map(text::printable), 4);
    let mut out = format!(
        "{}{}",
        counted(table.len(), "record"),
        if types.is_empty() { types } else { format!(" ({types})") }
    );
    if stats.damaged > 0 {
        let _ = write!(
            out,
            ", {} damaged{}",
            grouped(stats.damaged),
            if table.skips_damaged() { " left out" } else { "" }
        );
    }
    let rows = stats.keys.iter().map(|(key, feature)| {
        let present =
            if feature.present == stats.intact_records() { "all".into() } else { grouped(feature.present) };
        let steps = if key.is_steps { format!(" steps of {}", feature.step_length) } else { String::new() };
        [
            excerpt(&key.name, 120),
            kind_name(feature).into(),
            present,
            format!("{}{steps}", feature.length),
            content(feature),
            values(feature),
        ]
    });
    let head = ["KEY", "KIND", "PRESENT", "LENGTH", "CONTENT", "VALUES"].map(String::from);
    let _ = write!(out, "\n\n{}", text::table(&[head].into_iter().chain(rows).collect::<Vec<_>>()));
    if stats.has_more_keys {
        let _ = writeln!(
            out,
            "\nSome keys are left out: the limit is {} keys of up to 4 KiB.",
            grouped(limits::KEYS_IN_SCHEMA as u64)
        );
    }
    out
}
