//! `feature_spec.py`: `tf.io` parsing specs that read every record.

use std::fmt::Write;

use crate::message::{FeatureKey, Kind};
use crate::runtime::text::quoted;
use crate::scan::{KeyStats, Stats};

pub(super) fn python(stats: &Stats) -> String {
    let has_steps = stats.keys.iter().any(|(key, stats)| key.is_steps() && !stats.role.is_derived());
    let call = if has_steps {
        "parse_single_sequence_example(record, FEATURES, FEATURE_LISTS)"
    } else {
        "parse_single_example(record, FEATURES)"
    };
    let mut out = format!("\"\"\"Parsing specs that fit every record: tf.io.{call}\"\"\"\n");
    out += "\nimport tensorflow as tf\n";

    let is_example = |name: &String| matches!(name.as_str(), "Example" | "SequenceExample");
    if !stats.message_types.keys().all(is_example) {
        return out + "\n# Some records are no Examples, so tf.io has no spec for them.\nFEATURES = {}\n";
    }
    if stats.has_more_keys {
        out += "\n# There are more keys than the schema holds; these are the first.";
    }
    out += &dictionary("FEATURES", stats, false);
    if has_steps {
        out += &dictionary("FEATURE_LISTS", stats, true);
    }
    out
}

/// Of the keys that have steps, or of those that have none.
fn dictionary(name: &str, stats: &Stats, is_steps: bool) -> String {
    let mut out = format!("\n{name} = {{\n");
    for (key, key_stats) in &stats.keys {
        if key.is_steps() != is_steps || key_stats.role.is_derived() {
            continue;
        }
        let line = match entry(key, key_stats, stats.intact_records()) {
            Ok(entry) => format!("{entry},"),
            Err(reason) => format!("# {} is left out: {reason}.", quoted(&key.to_string())),
        };
        let _ = writeln!(out, "    {line}");
    }
    out + "}\n"
}

/// The key and its spec, or why it has none.
fn entry(key: &FeatureKey, stats: &KeyStats, records: u64) -> Result<String, &'static str> {
    let name = str::from_utf8(key.name()).map_err(|_| "its key is not UTF-8")?;
    let dtype = match stats.kind() {
        Some(Kind::Bytes) => "tf.string",
        Some(Kind::Float) => "tf.float32",
        Some(_) => "tf.int64",
        None if stats.present == 0 => return Err("it never has a kind"),
        None => return Err("its kind changes"),
    };
    let is_everywhere = stats.present == records;
    let fixed_spec = if key.is_steps() {
        fixed_sequence_spec(stats, dtype, is_everywhere)
    } else {
        fixed_spec(stats, dtype, is_everywhere)
    };
    let spec = fixed_spec.unwrap_or_else(|| format!("VarLenFeature({dtype})"));
    Ok(format!("{}: tf.io.{spec}", quoted(name)))
}

fn fixed_spec(stats: &KeyStats, dtype: &str, is_everywhere: bool) -> Option<String> {
    // It would need a default, and any would be a guess.
    if !is_everywhere {
        return None;
    }
    let shape = shape(stats.stored_length()?)?;
    Some(format!("FixedLenFeature({shape}, {dtype})"))
}

fn fixed_sequence_spec(stats: &KeyStats, dtype: &str, is_everywhere: bool) -> Option<String> {
    // The steps of an odd value may have any length.
    if stats.odd > 0 {
        return None;
    }
    let shape = shape(stats.step_length.fixed()?)?;
    let leniency = if is_everywhere { "" } else { ", allow_missing=True" };
    Some(format!("FixedLenSequenceFeature({shape}, {dtype}{leniency})"))
}

fn shape(length: u64) -> Option<String> {
    match length {
        0 => None,
        1 => Some("[]".into()),
        _ => Some(format!("[{length}]")),
    }
}
