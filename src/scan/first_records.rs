//! What the first records of a dataset hold, for callers that cannot wait for the whole scan.

use std::ops::Range;

use super::chunk_scanner::scan_run;
use super::dataset_scan::MOST_THREADS;
use super::norms::{Norms, OddRecords};
use super::shard_scan::{CHUNK_BYTES, CHUNK_RECORDS};
use super::stats::Stats;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::runtime::in_parallel_and_order;

/// Larger buffers come fresh from the system, and touching their pages costs more than reading into them.
const SMALL_RUN_BYTES: u64 = 512 << 10;

/// The statistics of the first records, within both bounds but of one record at least. Nothing is saved.
pub fn scan_first(dataset: &Dataset, most_records: u64, most_bytes: u64) -> Result<Stats> {
    let runs =
        FirstRuns { dataset, shard: 0, next_record: 0, records_left: most_records, bytes_left: most_bytes };
    let stats = scan(runs, &Norms::default())?;
    let norms = Norms::of(&stats, OddRecords::Kept);
    if norms.is_empty() { Ok(stats) } else { scan(runs, &norms) }
}

fn scan(mut runs: FirstRuns, norms: &Norms) -> Result<Stats> {
    let dataset = runs.dataset;
    let mut stats = Stats::default();
    in_parallel_and_order(
        dataset.runtime.cores.min(MOST_THREADS),
        std::iter::from_fn(|| runs.next().transpose()),
        |run| {
            let Run { shard, records } = run?;
            let scanned = scan_run(&dataset.shards[shard], records, &dataset.rules, norms)?;
            Ok((shard, scanned.stats))
        },
        |(shard, stats_of_run)| {
            stats.merge(stats_of_run, shard as u32);
            Ok(())
        },
    )?;
    Ok(stats)
}

struct Run {
    shard: usize,
    records: Range<u64>,
}

/// Shards are indexed only as far as the runs have been taken.
#[derive(Clone, Copy)]
struct FirstRuns<'a> {
    dataset: &'a Dataset,
    shard: usize,
    next_record: u64,
    records_left: u64,
    bytes_left: u64,
}

impl FirstRuns<'_> {
    fn next(&mut self) -> Result<Option<Run>> {
        while self.records_left > 0
            && self.bytes_left > 0
            && let Some(shard) = self.dataset.shards.get(self.shard)
        {
            let first = self.next_record;
            let allowed = first..first + CHUNK_RECORDS.min(self.records_left);
            let run_bytes = if shard.are_random_reads_dear() { CHUNK_BYTES } else { SMALL_RUN_BYTES };
            let end = shard.run_end(allowed, run_bytes.min(self.bytes_left))?;
            if end == first {
                self.shard += 1;
                self.next_record = 0;
                continue;
            }
            self.next_record = end;
            self.records_left -= end - first;
            self.bytes_left = self.bytes_left.saturating_sub(shard.bytes_of(&(first..end)));
            return Ok(Some(Run { shard: self.shard, records: first..end }));
        }
        Ok(None)
    }
}
