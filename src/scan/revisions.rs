//! Whether a scan that an older revision of the rules made still holds.
//!
//! Scanning again may take hours, so it is done only for a shard that a correction concerns. Mostly
//! the saved statistics tell. Where they only raise a doubt, a few records settle it.

use std::collections::BTreeSet;

use super::chunk_scanner::scan_run;
use super::key_stats::KeyStats;
use super::nature::Nature;
use super::norms::Norms;
use super::number_range::NumberRange;
use super::picture_revisions::are_pictures_corrected;
use super::problem::Problem;
use super::stats::Stats;
use crate::container::Shard;
use crate::meaning::{
    DType, NumberedName, Origin, RULES_REVISION, Rules, folder_of_key, names_a_mask, names_pixels,
};
use crate::message::FeatureKey;

/// The only earlier revision. A scan of any other is made again.
const FIRST_REVISION: u32 = 1;
/// Doubts about many keys are settled by the same records, or nearly.
const MOST_RECORDS_TRIED: usize = 16;

pub(super) enum Standing {
    Holds,
    Corrected,
    /// It holds if these records still mean what they did.
    InDoubt(BTreeSet<u64>),
}

/// It reads no record.
pub(super) fn standing(revision: u32, stats: &Stats, rules: &Rules) -> Standing {
    if revision == RULES_REVISION {
        return Standing::Holds;
    }
    if revision != FIRST_REVISION || is_corrected(stats, rules) || are_pictures_corrected(stats, rules) {
        return Standing::Corrected;
    }
    let mut records = BTreeSet::new();
    for key_stats in stats.keys.values().filter(|key_stats| is_in_doubt(key_stats)) {
        for (_, tally) in &key_stats.natures {
            records.extend(tally.first_record());
        }
    }
    if records.is_empty() { Standing::Holds } else { Standing::InDoubt(records) }
}

fn is_corrected(stats: &Stats, rules: &Rules) -> bool {
    let is_key_corrected = |(key, key_stats)| {
        has_odd_values(key_stats, stats)
            // The values of TensorBoard's events had no keys of their own.
            || stats.varies_by_design(key)
            || lacks_clips(key, rules)
            || may_be_folded(key, stats, rules)
            || may_be_one_array(key_stats, stats)
            || may_be_words(key, key_stats)
            || may_be_whole_floats(key_stats)
            || has_wrapped_a_negative(key_stats)
    };
    stats.keys.iter().any(is_key_corrected)
        || has_a_sibling_dtype(stats)
        || may_pair_wrongly(stats, rules)
        || (rules.names_a_size_by_key() && stats.problems.contains_key(&Problem::Misfit))
}

/// One odd value took the meaning or the shape from all the others.
fn has_odd_values(stats: &KeyStats, all: &Stats) -> bool {
    let is_stated_numbers = matches!(stats.nature(), Nature::Numbers(_)) && !stats.origins.is_empty();
    let may_lack_the_shape = stats.is_irregular || all.problems.contains_key(&Problem::Misfit);
    let has_odd_natures = stats.natures.len() > 1 && stats.commonest_nature() != Some(Nature::Opaque);
    stats.kinds.len() > 1 || has_odd_natures || (is_stated_numbers && may_lack_the_shape)
}

/// The sounds of a sequence had no files.
fn lacks_clips(key: &FeatureKey, rules: &Rules) -> bool {
    rules.metadata.clips.contains_key(key.name())
}

/// The items of repeated messages, and keys with a step number, had only their own keys.
fn may_be_folded(key: &FeatureKey, stats: &Stats, rules: &Rules) -> bool {
    let has_an_index = key.name().split(|&byte| byte == b'/').any(|part| part == b"0");
    let has_a_step_number = NumberedName::of(key.name()).is_some() && !rules.metadata.declares(key.name());
    let are_examples = stats.message_types.keys().all(|name| name.ends_with("Example"));
    if are_examples { has_a_step_number } else { has_an_index }
}

/// One-byte values were too many for a file each, or fitted no hint.
fn may_be_one_array(stats: &KeyStats, all: &Stats) -> bool {
    let has_problems = [Problem::OverLimit, Problem::Misfit].iter().any(|it| all.problems.contains_key(it));
    stats.value_size.fixed() == Some(1) && has_problems
}

/// Text of just the size that sibling features state was taken for pixels.
fn may_be_words(key: &FeatureKey, stats: &KeyStats) -> bool {
    stats.origins.contains(&Origin::Siblings) && !names_pixels(key.name())
}

/// Classes that are stored as floats were not counted.
fn may_be_whole_floats(stats: &KeyStats) -> bool {
    let Some(NumberRange { low, high }) = stats.range else { return false };
    let are_whole = low.as_f64().fract() == 0.0 && high.as_f64().fract() == 0.0;
    stats.has_floats() && stats.length.max == 1 && are_whole
}

/// The hint uint64 took a negative number for a huge one.
fn has_wrapped_a_negative(stats: &KeyStats) -> bool {
    let is_hinted = stats.nature() == Nature::Numbers(DType::U64) && stats.origins.contains(&Origin::Hint);
    is_hinted && stats.range.is_some_and(|range| range.high.as_i128() > i64::MAX.into())
}

fn has_a_sibling_dtype(stats: &Stats) -> bool {
    stats.keys.keys().any(|key| key.name().ends_with(b"dtype"))
}

/// Boxes or a mask were given to another picture, or boxes took the wrong classes or none.
fn may_pair_wrongly(stats: &Stats, rules: &Rules) -> bool {
    let photographs =
        stats.keys.iter().filter(|(key, stats)| stats.pictures > 0 && !names_a_mask(key.name()));
    if photographs.count() > 1 && stats.annotated + stats.with_boxes > 0 {
        return true;
    }
    let Some(class_key) = &stats.box_classes.key else { return rules.metadata.boxes.len() > 1 };
    let has_float_classes =
        stats.keys.get(&FeatureKey::new(class_key.as_slice())).is_some_and(KeyStats::has_floats);
    let keys_beside =
        rules.metadata.classes.keys().filter(|key| folder_of_key(key) == folder_of_key(class_key));
    let had_a_choice = keys_beside.count() > 1 && class_key[folder_of_key(class_key).len()..] != *b"label";
    has_float_classes || had_a_choice || rules.metadata.boxes.len() > 1
}

/// Whether more is made of such values now, if they are of some sort that the statistics do not show:
/// bytes that are a message or text but for a control character, and tensors that hold nothing but text.
fn is_in_doubt(stats: &KeyStats) -> bool {
    /// Large messages and texts are hardly ever all of one size.
    const LEAST_RAW_BYTES: u64 = 1 << 16;

    let has_one_large_size = stats.value_size.fixed().is_some_and(|size| size >= LEAST_RAW_BYTES);
    let are_raw_bytes = has_one_large_size && stats.records_of(Nature::Opaque) > 1;
    stats.natures.iter().any(|(nature, _)| match nature {
        Nature::Opaque => !are_raw_bytes,
        Nature::Strings | Nature::Assorted => true,
        _ => false,
    })
}

/// Whether today's rules conclude of these records what the saved statistics say of all.
pub(super) fn is_confirmed(saved: &Stats, records: &BTreeSet<u64>, shard: &Shard, rules: &Rules) -> bool {
    for &record in records.iter().take(MOST_RECORDS_TRIED) {
        let Ok(scanned) = scan_run(shard, record..record + 1, rules, &Norms::default()) else { return false };
        for (key, now) in &scanned.stats.keys {
            let agrees = match saved.keys.get(key) {
                Some(before) => is_foreseen(now, before),
                None => saved.has_more_keys,
            };
            if !agrees {
                return false;
            }
        }
    }
    true
}

/// Whether the statistics of one record lie within those of all.
fn is_foreseen(one: &KeyStats, all: &KeyStats) -> bool {
    let has_known_nature = one.natures.iter().all(|(nature, _)| all.records_of(*nature) > 0);
    has_known_nature && (all.has_media || !one.has_media)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_scan_of_events_is_made_again_if_they_have_values() {
        let holds = |revision, message_type: &str, key: &str| {
            let mut stats = Stats::default();
            stats.message_types.insert(message_type.into(), 1);
            stats.keys.insert(FeatureKey::new(key), KeyStats::default());
            !matches!(standing(revision, &stats, &Rules::default()), Standing::Corrected)
        };
        assert!(!holds(FIRST_REVISION, "Event", "summary/value/0/tensor"));
        assert!(holds(RULES_REVISION, "Event", "summary/value/0/tensor"));
        assert!(holds(FIRST_REVISION, "Event", "graph_def"));
        assert!(holds(FIRST_REVISION, "Example", "summary/value/tensor"));
    }

    #[test]
    fn an_earlier_scan_of_a_sequence_of_sounds_is_made_again() {
        use crate::meaning::sidecars::{Document, recognise};

        let rules = |rate: Option<u32>| {
            let sounds = serde_json::json!({"sequence": {"feature": {"audio": {"sampleRate": rate}}}});
            let features = serde_json::json!({"featuresDict": {"features": {"a": sounds}}});
            let tfds = recognise(&Document::Json(&features), &|_| None).unwrap().unwrap();
            Rules { metadata: tfds.sidecar.stated().clone(), ..Rules::default() }
        };
        let mut stats = Stats::default();
        stats.keys.insert(FeatureKey::new("a"), KeyStats::default());
        assert_eq!(rules(Some(8000)).fingerprint(), rules(None).fingerprint());
        assert!(is_corrected(&stats, &rules(Some(8000))));
        assert!(!is_corrected(&stats, &rules(None)));
    }
}
