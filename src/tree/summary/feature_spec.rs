//! `feature_spec.py`: `tf.io` parsing specs that read every record.

use std::fmt::Write;

use crate::message::FeatureKey;
use crate::message::Kind;
use crate::runtime::text::{excerpt, quoted};
use crate::scan::{KeyStats, Stats};

pub(super) fn python(stats: &Stats) -> String {
    let has_steps = stats.keys.keys().any(|key| key.is_steps);
    let call = if has_steps {
        "parse_single_sequence_example(record, FEATURES, FEATURE_LISTS)"
    } else {
        "parse_single_example(record, FEATURES)"
    };
    let mut out =
        format!("\"\"\"Parsing specs that fit every record: tf.io.{call}\"\"\"\n\nimport tensorflow as tf\n");
    if stats.message_types.keys().any(|name| !matches!(name.as_str(), "Example" | "SequenceExample")) {
        return out + "\n# Some records are no Examples, so tf.io has no spec for them.\nFEATURES = {}\n";
    }
    if stats.has_more_keys {
        out += "\n# There are more keys than the schema holds; these are the first.";
    }
    for (name, is_steps) in
        [("FEATURES", false), ("FEATURE_LISTS", true)].into_iter().take(1 + usize::from(has_steps))
    {
        let _ = writeln!(out, "\n{name} = {{");
        for (key, feature) in stats.keys.iter().filter(|(key, _)| key.is_steps == is_steps) {
            let _ = match entry(key, feature, stats.intact_records()) {
                Ok(entry) => writeln!(out, "    {entry},"),
                Err(reason) => {
                    writeln!(out, "    # {} is left out: {reason}.", quoted(&excerpt(&key.name, 80)))
                }
            };
        }
        out += "}\n";
    }
    out
}

fn entry(key: &FeatureKey, stats: &KeyStats, records: u64) -> Result<String, &'static str> {
    let name = quoted(str::from_utf8(&key.name).map_err(|_| "its key is not UTF-8")?);
    let dtype = match stats.kind() {
        Some(Kind::Bytes) => "tf.string",
        Some(Kind::Float) => "tf.float32",
        Some(_) => "tf.int64",
        None if stats.present == 0 => return Err("it never has a kind"),
        None => return Err("its kind changes"),
    };
    let is_everywhere = stats.present == records;
    let length =
        if key.is_steps { stats.step_length.fixed() } else { stats.length.fixed().filter(|_| is_everywhere) };
    let shape = length
        .filter(|&length| length > 0)
        .map(|length| if length == 1 { "[]".into() } else { format!("[{length}]") });
    Ok(match shape {
        Some(shape) if key.is_steps => {
            format!(
                "{name}: tf.io.FixedLenSequenceFeature({shape}, {dtype}{})",
                if is_everywhere { "" } else { ", allow_missing=True" }
            )
        }
        Some(shape) => format!("{name}: tf.io.FixedLenFeature({shape}, {dtype})"),
        None => format!("{name}: tf.io.VarLenFeature({dtype})"),
    })
}
