//! Holding a set of shards to what their names and the metadata state.

use std::collections::BTreeSet;

use super::file_name::FileName;
use super::inventory::Candidate;
use crate::dataset::{Notice, NoticeKind};
use crate::meaning::sidecars::Split;

const MAX_LISTED_SHARDS: u64 = 8;

/// How many records the metadata gives a shard, if it describes a set of that size.
pub fn stated_records(name: &FileName, split: Option<&Split>) -> Option<u64> {
    let shard = name.shard?;
    let lengths = &split?.shard_lengths;
    if lengths.len() as u64 != shard.count {
        return None;
    }
    lengths.get(shard.number as usize).copied()
}

/// What is amiss with a dataset's files as a set of shards, if they are one.
pub fn notices(files: &[&Candidate], split: Option<&Split>) -> Vec<Notice> {
    let first = files[0];
    let Some(shard) = first.name.shard else { return Vec::new() };
    let notice = |kind, cause| Notice { kind, file: first.source.path().into(), cause };

    let mut notices = Vec::new();
    if let Some(cause) = missing_shards(files, shard.count) {
        notices.push(notice(NoticeKind::MissingShard, cause));
    }
    if let Some(split) = split {
        let stated = split.shard_lengths.len() as u64;
        if stated != shard.count {
            let cause = format!("its name says {} shards, but dataset_info.json says {stated}", shard.count);
            notices.push(notice(NoticeKind::WrongCount, cause));
        }
    }
    notices
}

fn missing_shards(files: &[&Candidate], count: u64) -> Option<String> {
    let present: BTreeSet<u64> =
        files.iter().filter_map(|file| file.name.shard).map(|shard| shard.number).collect();
    let missing = count.saturating_sub(present.len() as u64);
    if missing == 0 {
        return None;
    }
    // A few writers count from 1.
    let first_number = if present.contains(&count) && !present.contains(&0) { 1 } else { 0 };
    let absent = (first_number..).filter(|number| !present.contains(number));
    let listed_count = missing.min(MAX_LISTED_SHARDS);
    let mut listed: Vec<String> =
        absent.take(listed_count as usize).map(|number| format!("{number:05}")).collect();
    if missing > listed_count {
        listed.push("...".into());
    }
    let verb = if missing == 1 { "is" } else { "are" };
    Some(format!("{missing} of its set's {count} shards {verb} missing ({})", listed.join(", ")))
}
