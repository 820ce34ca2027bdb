//! The scans of all shards of a dataset, put together.

use std::sync::Arc;

use super::chunk::ScanChunk;
use super::chunk_scanner::scan_run;
use super::shard_scan::{CHUNK_BYTES, CHUNK_RECORDS, ChunkEntry, ShardScan, load_chunk};
use super::stats::Stats;
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::sync::Mutex;
use crate::runtime::{in_parallel, patience};
use crate::state::Blobs;

/// Each thread holds a chunk's records in memory.
const MOST_THREADS: usize = 12;
/// Threads that scan a bucket mostly wait.
const LEAST_REMOTE_THREADS: usize = 4;

pub struct Scan {
    pub dataset: Arc<Dataset>,
    pub stats: Stats,
    /// Those of the shards that could be read, in the order of their records.
    pub chunks: Vec<PlacedChunk>,
    /// For each shard, or why it could not be read.
    shards: Vec<Result<ScannedShard>>,
    /// Its name space in the cache, for its chunks.
    id: Owner,
}

pub struct PlacedChunk {
    pub entry: ChunkEntry,
    pub shard: usize,
    /// The number of its first record in the whole dataset.
    pub first_record: u64,
}

struct ScannedShard {
    records: u64,
    blobs: Blobs,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SavedScans {
    Use,
    /// Every record is read, because a disk can spoil a file without changing its times.
    Ignore,
}

impl Scan {
    /// A shard that cannot be read stops no other; [`Self::count_of`] has its error.
    pub fn run(dataset: Arc<Dataset>, saved_scans: SavedScans) -> Result<Self> {
        let stats = Mutex::new(Stats::default());
        let outcomes = Mutex::new(Vec::new());
        for_each_shard(&dataset, |position, threads| {
            let shard = &dataset.shards[position];
            let saved = if saved_scans == SavedScans::Use { ShardScan::load(&dataset, shard) } else { None };
            let mut outcome = match saved {
                Some(saved) => Ok(saved),
                None => ShardScan::make(&dataset, shard, threads),
            };
            // At once, because thousands of shards' statistics would not fit in memory.
            if let Ok(scan) = &mut outcome {
                stats.lock().merge(std::mem::take(&mut scan.stats), position as u32);
            }
            outcomes.lock().push((position, outcome));
        })?;
        let mut outcomes = outcomes.into_inner();
        outcomes.sort_by_key(|(position, _)| *position);

        let stats = stats.into_inner();
        let mut scan = Self { dataset, stats, chunks: Vec::new(), shards: Vec::new(), id: Owner::default() };
        let mut earlier_records = 0;
        for (shard, outcome) in outcomes {
            scan.shards.push(outcome.map(|ShardScan { chunks, blobs, .. }| {
                let records = chunks.last().map_or(0, |chunk| chunk.records.end);
                for entry in chunks {
                    let first_record = earlier_records + entry.records.start;
                    scan.chunks.push(PlacedChunk { entry, shard, first_record });
                }
                earlier_records += records;
                ScannedShard { records, blobs }
            }));
        }
        Ok(scan)
    }

    /// A shard's count of records, or why it could not be read.
    pub fn count_of(&self, shard: usize) -> Result<u64> {
        match &self.shards[shard] {
            Ok(scanned) => Ok(scanned.records),
            Err(error) => Err(error.clone()),
        }
    }

    pub fn shard_of(&self, chunk: &PlacedChunk) -> &Shard {
        &self.dataset.shards[chunk.shard]
    }

    /// What was learnt of each record of a chunk.
    pub fn chunk(&self, position: usize) -> Result<Arc<ScanChunk>> {
        self.dataset.runtime.cache.load(self.id.key(position as u64), || {
            patience::slow()?;
            let placed = &self.chunks[position];
            let scanned = self.shards[placed.shard].as_ref().expect("only a shard that was read has chunks");
            load_chunk(&self.dataset, self.shard_of(placed), &placed.entry, &scanned.blobs)
        })
    }
}

/// Calls `scan` with each shard's position and the threads that it may use. A large shard gets all
/// of them, and small ones get one each.
fn for_each_shard(dataset: &Dataset, scan: impl Fn(usize, usize) + Sync) -> Result<()> {
    let total_bytes = dataset.stored_bytes();
    dataset.runtime.meters.bytes_to_scan.add(total_bytes);
    let threads = dataset.runtime.cores.min(MOST_THREADS);
    let large_bytes = total_bytes / (4 * threads as u64);

    let mut small = Vec::new();
    for (position, shard) in dataset.shards.iter().enumerate() {
        if shard.source.size() > large_bytes {
            scan(position, threads);
        } else {
            small.push(position);
        }
    }
    let threads = if dataset.is_remote() { threads.max(LEAST_REMOTE_THREADS) } else { threads };
    in_parallel(threads, small.into_iter(), |position| {
        scan(position, 1);
        Ok(())
    })
}

/// The bytes of remote shards that a scan would have to download.
pub fn bytes_to_download(dataset: &Dataset) -> u64 {
    let is_to_download =
        |shard: &&Arc<Shard>| shard.source.facts().is_remote && !ShardScan::is_saved(dataset, shard);
    dataset.shards.iter().filter(is_to_download).map(|shard| shard.source.size()).sum()
}

/// Whether every shard has a saved scan, stale or not.
pub fn is_scan_saved(dataset: &Dataset) -> bool {
    dataset.shards.iter().all(|shard| ShardScan::is_saved(dataset, shard))
}

/// The statistics of the first records, within both bounds but of one record at least. Nothing is saved.
pub fn scan_first(dataset: &Dataset, most_records: u64, most_bytes: u64) -> Result<Stats> {
    let mut stats = Stats::default();
    let mut bytes = 0;
    for (position, shard) in dataset.shards.iter().enumerate() {
        let mut first = 0;
        while stats.records < most_records && bytes < most_bytes {
            let end = first + CHUNK_RECORDS.min(most_records - stats.records);
            let records = first..shard.run_end(first..end, CHUNK_BYTES.min(most_bytes - bytes))?;
            if records.is_empty() {
                break;
            }
            first = records.end;
            bytes += shard.bytes_of(&records);
            stats.merge(scan_run(shard, records, &dataset.rules)?.stats, position as u32);
        }
    }
    Ok(stats)
}
