//! Whether a scan that an older revision of the rules made still holds.
//!
//! Scanning again may take hours, so it is done only for a shard that a correction concerns. Mostly
//! the saved statistics tell. Where they only raise a doubt, a few records settle it.

use std::collections::BTreeSet;

use super::chunk_scanner::scan_run;
use super::key_stats::KeyStats;
use super::nature::Nature;
use super::stats::Stats;
use crate::container::Shard;
use crate::meaning::{RULES_REVISION, Rules};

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
    if revision != FIRST_REVISION || is_corrected(stats, rules) {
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

fn is_corrected(stats: &Stats, _rules: &Rules) -> bool {
    lacks_tags(stats) || stats.keys.values().any(is_mixed)
}

/// The values of TensorBoard's events had no keys of their own.
fn lacks_tags(stats: &Stats) -> bool {
    stats.keys.keys().any(|key| stats.varies_by_design(key))
}

/// One odd value took the meaning from all the others.
fn is_mixed(stats: &KeyStats) -> bool {
    stats.kinds.len() > 1
}

/// Whether more is made of such values now, if they are of some sort that the statistics do not show.
fn is_in_doubt(stats: &KeyStats) -> bool {
    stats.nature() == Nature::Opaque && stats.value_size.fixed().is_none()
}

/// Whether today's rules conclude of these records what the saved statistics say of all.
pub(super) fn is_confirmed(saved: &Stats, records: &BTreeSet<u64>, shard: &Shard, rules: &Rules) -> bool {
    for &record in records.iter().take(MOST_RECORDS_TRIED) {
        let Ok(scanned) = scan_run(shard, record..record + 1, rules) else { return false };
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
    let has_known_nature = one.natures.is_empty() || one.nature() == all.nature();
    has_known_nature && (all.has_media || !one.has_media)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::FeatureKey;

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
        assert!(holds(FIRST_REVISION, "Example", "summary/value/0/tensor"));
    }
}
