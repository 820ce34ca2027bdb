//! The scan: one pass over every record, which the views of a whole dataset rest on.
//!
//! A shard is scanned in parts, on all cores. What is learnt of the whole stays in memory as
//! [`Stats`]; what is learnt of each record goes to disk with its [`Part`].

mod checks;
pub mod deep;
mod key_stats;
mod part;
mod problems;
mod saved;
mod slice;
mod stats;

use std::ops::Range;
use std::sync::Arc;

use crate::runtime::sync::Mutex;

pub use key_stats::{KeyStats, Nature, Span};
pub use part::{Cell, Target};
use part::{Part, PartScanner};
pub use problems::{Problem, Report};
pub use slice::{Row, Slice, key_in};
pub use stats::{ClassCounts, Key, Stats};

use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::meaning::RULES_REVISION;
use crate::runtime::cache::Owner;
use crate::runtime::{in_parallel, patience, text};
use crate::source::Change;
use crate::state::{Blobs, StateKey, latest};

const PART_RECORDS: u64 = 4096;
const PART_BYTES: u64 = 4 << 20;
/// Each thread holds a part in memory.
const MAX_THREADS: usize = 12;

#[derive(Default)]
struct ShardScan {
    stats: Stats,
    /// In order.
    parts: Vec<PartEntry>,
}

struct PartEntry {
    /// Within the shard.
    records: Range<u64>,
    damaged: Vec<u64>,
    /// The blob that holds the [`Part`].
    blob: u64,
}

struct PlacedPart {
    entry: PartEntry,
    member: usize,
    first_row: u64,
}

pub struct Scan {
    pub dataset: Arc<Dataset>,
    pub stats: Stats,
    /// Rows are records, without the damaged ones if those are skipped.
    pub rows: u64,
    pub skips_damaged: bool,
    /// Each member's count of records, or why it could not be read.
    pub counts: Vec<Result<u64>>,
    parts: Vec<PlacedPart>,
    blobs: Vec<Option<Blobs>>,
    id: Owner,
}

impl Scan {
    /// Scans what has no saved scan. A shard that cannot be read stops no other; see [`Self::whole`].
    pub fn run(dataset: Arc<Dataset>, skips_damaged: bool) -> Result<Self> {
        Self::reusing(dataset, skips_damaged, true)
    }

    /// Reads every record whatever was saved, because a disk can spoil a file without changing its times.
    pub fn run_afresh(dataset: Arc<Dataset>) -> Result<Self> {
        Self::reusing(dataset, false, false)
    }

    fn reusing(dataset: Arc<Dataset>, skips_damaged: bool, trusts_saved: bool) -> Result<Self> {
        let (total, threads) = (dataset.stored_bytes(), dataset.runtime.cores.min(MAX_THREADS));
        dataset.runtime.meters.bytes_to_scan.add(total);
        let (stats, results) = (Mutex::new(Stats::default()), Mutex::new(Vec::new()));
        let scan = |member: usize, threads: usize| {
            let result = scan_shard(&dataset, member, threads, trusts_saved).map(|(scan, blobs)| {
                stats.lock().merge(scan.stats, member as u32);
                (scan.parts, blobs)
            });
            results.lock().push((member, result));
        };
        // A large shard gets all threads; small ones get one each.
        let is_large = |member: &usize| dataset.shards[*member].source.size() > total / (4 * threads as u64);
        let (large, small): (Vec<_>, Vec<_>) = (0..dataset.shards.len()).partition(is_large);
        large.into_iter().for_each(|member| scan(member, threads));
        let waiting_threads = if dataset.is_remote() { threads.max(4) } else { threads };
        in_parallel(waiting_threads, small.into_iter(), |member| {
            scan(member, 1);
            Ok(())
        })?;
        let mut results = results.into_inner();
        results.sort_by_key(|result| result.0);
        let (stats, id) = (stats.into_inner(), Owner::default());
        let mut scan = Self {
            dataset,
            stats,
            rows: 0,
            skips_damaged,
            counts: Vec::new(),
            parts: Vec::new(),
            blobs: Vec::new(),
            id,
        };
        for (member, result) in results {
            scan.counts.push(
                result
                    .as_ref()
                    .map(|(parts, _)| parts.last().map_or(0, |part| part.records.end))
                    .map_err(Error::clone),
            );
            let (parts, blobs) = result.ok().unzip();
            scan.blobs.push(blobs);
            for entry in parts.into_iter().flatten() {
                let skipped = if skips_damaged { entry.damaged.len() as u64 } else { 0 };
                let first_row = scan.rows;
                scan.rows += entry.records.end - entry.records.start - skipped;
                scan.parts.push(PlacedPart { entry, member, first_row });
            }
        }
        Ok(scan)
    }

    /// The scan, if it covers every record under the number that the record has elsewhere.
    pub fn whole(self) -> Result<Self> {
        for (member, count) in self.counts.iter().enumerate() {
            if Some(count.clone()?) != self.dataset.shards[member].stated_count
                && !self.skips_damaged
                && self.dataset.trusts_stated_counts
            {
                self.dataset.shards[member].count()?;
                self.dataset.verify_stated_count(&self.dataset.shards[member])?;
            }
        }
        if let damaged @ 1.. = self.stats.damaged {
            let (name, count) =
                (text::printable(&self.dataset.name), text::counted(damaged, "damaged record"));
            let fate = if self.skips_damaged {
                "left out"
            } else {
                "`tfr check` lists them, and --skip-damaged leaves them out"
            };
            self.dataset.runtime.warn_of_damage(format!("{name}: {count}; {fate}"));
        }
        Ok(self)
    }

    /// Every part, in order.
    pub fn slices(&self) -> impl Iterator<Item = Slice<'_>> + Send {
        (0..self.parts.len()).map(|part| self.slice(part))
    }

    pub fn slice(&self, part: usize) -> Slice<'_> {
        Slice { scan: self, part, records: self.parts[part].entry.records.clone() }
    }

    /// The records from a row to the end of its part.
    pub fn slice_from(&self, row: u64) -> Option<Slice<'_>> {
        let part = self
            .parts
            .partition_point(|part| part.first_row <= row)
            .checked_sub(1)
            .filter(|_| row < self.rows)?;
        let PlacedPart { entry, first_row, .. } = &self.parts[part];
        let plain = entry.records.start + row - first_row;
        let skipped = entry.damaged.iter().filter(|_| self.skips_damaged);
        let record = skipped.fold(plain, |record, &damaged| record + u64::from(damaged <= record));
        Some(Slice { scan: self, part, records: record..entry.records.end })
    }

    /// What was learnt of a part's records. If the saved form is lost, they are scanned again.
    fn part(&self, index: usize) -> Result<Arc<Part>> {
        let PlacedPart { entry, member, .. } = &self.parts[index];
        self.dataset.runtime.cache.load(self.id.key(index as u64), || {
            patience::slow()?;
            let blob = self.blobs[*member].as_ref().and_then(|blobs| blobs.get(entry.blob as usize).ok());
            if let Some(part) = blob.and_then(|blob| postcard::from_bytes::<latest::Chunk>(&blob).ok()) {
                return Ok(part.into());
            }
            if let Some(label) = label(&self.dataset, *member) {
                self.dataset.runtime.store.discard::<latest::Scan>(&label);
            }
            scan_part(&self.dataset, *member, entry.records.clone()).map(|scanned| scanned.0)
        })
    }
}

/// The bytes of remote shards that a scan would have to download.
pub fn bytes_to_download(dataset: &Dataset) -> u64 {
    let is_saved = |member| {
        label(dataset, member).is_some_and(|label| dataset.runtime.store.has::<latest::Scan>(&label))
    };
    let remote = dataset.shards.iter().enumerate().filter(|(_, shard)| shard.source.facts().is_remote);
    remote.filter(|(member, _)| !is_saved(*member)).map(|(_, shard)| shard.source.size()).sum()
}

/// Scans under other options are saved side by side.
fn label(dataset: &Dataset, member: usize) -> Option<StateKey> {
    let mut label = dataset.shards[member].source.state_key()?;
    label.subject.extend(dataset.fingerprint());
    Some(label)
}

fn scan_part(dataset: &Dataset, member: usize, records: Range<u64>) -> Result<(Part, Stats, Vec<u64>)> {
    let shard = &dataset.shards[member];
    shard.reach(records.end - 1)?;
    let mut scanner = PartScanner::new(&dataset.rules, records.start, shard.bytes_of(&records));
    shard.read(records, |number, frame| {
        scanner.add(number, frame, || shard.locate(number).extent.start);
        Ok(())
    })?;
    Ok(scanner.finish())
}

fn scan_shard(
    dataset: &Dataset,
    member: usize,
    threads: usize,
    trusts_saved: bool,
) -> Result<(ShardScan, Blobs)> {
    let (shard, runtime, label) = (&dataset.shards[member], &dataset.runtime, label(dataset, member));
    if trusts_saved
        && let Some(label) = &label
        && let Some((saved, blobs)) = runtime.store.load::<latest::Scan>(label)
    {
        if saved.rules_revision == RULES_REVISION {
            runtime.meters.scanned_bytes.add(shard.source.size());
            return Ok((saved.into(), blobs));
        }
        runtime.warn(format!(
            "{}: its saved scan applied other rules, so it is scanned again",
            shard.source.shown()
        ));
    }
    let (scan, blobs) = (Mutex::new(ShardScan::default()), runtime.store.blobs());
    in_parallel(threads, shard.runs(PART_RECORDS, PART_BYTES), |records| {
        let records = records?;
        let (part, stats, damaged) = scan_part(dataset, member, records.clone())?;
        let blob = blobs.push(
            &postcard::to_stdvec(&latest::Chunk::from(part))
                .map_err(|cause| Error::io("saving a scan", cause.to_string()))?,
        );
        runtime.meters.scanned_bytes.add(shard.file_bytes_of(&records));
        let mut scan = scan.lock();
        scan.stats.merge(stats, 0);
        scan.parts.push(PartEntry { records, damaged, blob: blob as u64 });
        Ok(())
    })?;
    let mut scan = scan.into_inner();
    scan.parts.sort_by_key(|part| part.records.start);
    let saved = latest::Scan::from(scan);
    if let Some(label) = label.filter(|_| shard.source.change() == Change::None) {
        runtime.store.save(&label, &saved, &blobs, None);
    }
    Ok((saved.into(), blobs))
}
