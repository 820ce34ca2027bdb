//! The scans of all shards of a dataset, put together.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::chunk::{ChunkPictures, FeatureGroup};
use super::narrowing::Narrowing;
use super::norms::{Norms, OddRecords};
use super::problem::Occurrence;
use super::shard_scan::{ShardScan, state_key};
use super::stats::Stats;
use super::stored_chunks::{ChunkEntry, ChunkOrigin, StoredChunks, unusable};
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::meaning::RULES_REVISION;
use crate::message::FeatureKey;
use crate::runtime::cache::{CacheKey, Owner};
use crate::runtime::sync::Mutex;
use crate::runtime::{in_parallel, patience};
use crate::source::Change;
use crate::state::{Blobs, StateKey, latest};

/// Each thread holds a chunk's records in memory.
pub(super) const MOST_THREADS: usize = 12;
/// Threads that scan a bucket mostly wait.
const LEAST_REMOTE_THREADS: usize = 4;

/// No part of a chunk has this key in the cache.
const STATS_KEY: u64 = u64::MAX;

pub struct Scan {
    pub dataset: Arc<Dataset>,
    /// Damaged ones included.
    pub records: u64,
    pub damaged: u64,
    /// Its one blob is the statistics, which for a hundred datasets would not fit in memory.
    stored_stats: Blobs,
    /// Those of the shards that could be read, in the order of their records.
    pub chunks: Vec<PlacedChunk>,
    /// For each shard, or why it could not be read.
    shards: Vec<Result<ScannedShard>>,
    pub(super) norms: Norms,
    /// Its name space in the cache, for its statistics and the parts of its chunks.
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
    stored: StoredChunks,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SavedScans {
    Use,
    /// Every record is read, because a disk can spoil a file without changing its times.
    Ignore,
}

impl Scan {
    pub fn intact_records(&self) -> u64 {
        self.records - self.damaged
    }

    /// A shard that cannot be read stops no other; [`Self::count_of`] has its error.
    pub fn run(dataset: Arc<Dataset>, saved_scans: SavedScans, odd_records: OddRecords) -> Result<Self> {
        let load = |shard: &Shard, norms: &Norms| match saved_scans {
            SavedScans::Use => ShardScan::load(&dataset, shard, norms),
            SavedScans::Ignore => None,
        };
        let load_or_make = |shard: &Shard, norms: &Norms, threads| match load(shard, norms) {
            Some(saved) => Ok(saved),
            None => ShardScan::make(&dataset, shard, norms, threads),
        };
        let no_norms = Norms::default();
        let mut pass = Pass::over(&dataset, |shard, threads| load_or_make(shard, &no_norms, threads))?;

        let norms = Norms::of(&pass.stats, odd_records);
        if !norms.is_empty() {
            // What the first pass saved is fresh, unless saving failed and left something older.
            let is_fresh = saved_scans == SavedScans::Use || !dataset.runtime.store.failed();
            pass = Pass::over(&dataset, |shard, threads| {
                if is_fresh
                    && let Some(first) = ShardScan::load(&dataset, shard, &no_norms)
                    && !norms.concern(&first.stats)
                {
                    return Ok(first);
                }
                load_or_make(shard, &norms, threads)
            })?;
        }
        Self::new(dataset, pass, norms)
    }

    /// That of some of its records, which are given by their numbers. None if they must be read.
    pub fn narrowed(&self, subset: Arc<Dataset>, numbers: &[u64]) -> Result<Option<Self>> {
        // Looking up scattered records in the scan takes longer than reading small ones.
        const SMALL_RECORD_BYTES: u64 = 1 << 10;
        if !numbers.is_sorted() && subset.stored_bytes() < SMALL_RECORD_BYTES * numbers.len() as u64 {
            return Ok(None);
        }
        let whole_stats = self.stats()?;
        let Some(narrowing) = Narrowing::new(self, &whole_stats, numbers) else { return Ok(None) };
        let Some(mut scan) = ShardScan::narrowed(&subset, &narrowing)? else { return Ok(None) };
        let pass = Pass { stats: std::mem::take(&mut scan.stats), shards: vec![Ok(scan)] };
        Self::new(subset, pass, Norms::default()).map(Some)
    }

    fn new(dataset: Arc<Dataset>, Pass { stats, shards }: Pass, norms: Norms) -> Result<Self> {
        let mut scan = Self {
            records: stats.records,
            damaged: stats.damaged,
            stored_stats: dataset.runtime.store.blobs(),
            dataset,
            chunks: Vec::new(),
            shards: Vec::new(),
            norms,
            id: Owner::default(),
        };
        scan.stored_stats.push(&postcard::to_stdvec(&latest::Stats::from(stats)).map_err(unusable)?);
        let mut earlier_records = 0;
        for (shard, outcome) in shards.into_iter().enumerate() {
            scan.shards.push(outcome.map(|ShardScan { chunks, stored, .. }| {
                let records = chunks.last().map_or(0, |chunk| chunk.records.end);
                for entry in chunks {
                    let first_record = earlier_records + entry.records.start;
                    scan.chunks.push(PlacedChunk { entry, shard, first_record });
                }
                earlier_records += records;
                ScannedShard { records, stored }
            }));
        }
        Ok(scan)
    }

    /// What was learnt of the whole.
    pub fn stats(&self) -> Result<Arc<Stats>> {
        self.dataset.runtime.cache.load(self.id.key(STATS_KEY), || {
            patience::slow()?;
            let saved: latest::Stats = postcard::from_bytes(&self.stored_stats.get(0)?).map_err(unusable)?;
            Ok(saved.into())
        })
    }

    /// A shard's count of records, or why it could not be read.
    pub fn count_of(&self, shard: usize) -> Result<u64> {
        match &self.shards[shard] {
            Ok(scanned) => Ok(scanned.records),
            Err(error) => Err(error.clone()),
        }
    }

    /// Whether some records have odd values, or were left out for them.
    pub fn has_odd_values(&self) -> bool {
        self.norms.make_values_odd()
    }

    pub(super) fn is_without_norms(&self) -> bool {
        self.norms.is_empty()
    }

    /// The position of the chunk that holds a record, by its number in the dataset.
    pub fn chunk_of(&self, record_number: u64) -> usize {
        self.chunks.partition_point(|chunk| chunk.first_record <= record_number) - 1
    }

    /// Its number in the dataset. It has none if a shard before it could not be counted.
    pub(super) fn record_number(&self, occurrence: &Occurrence) -> Option<u64> {
        let earlier_shards = 0..occurrence.shard as usize;
        let earlier_records: Option<u64> = earlier_shards.map(|shard| self.count_of(shard).ok()).sum();
        Some(earlier_records? + occurrence.record)
    }

    /// The records of a shard that count as damaged, in order.
    pub fn damaged_in(&self, shard: usize) -> Vec<u64> {
        let first = self.chunks.partition_point(|chunk| chunk.shard < shard);
        let chunks = self.chunks[first..].iter().take_while(|chunk| chunk.shard == shard);
        chunks.flat_map(|chunk| chunk.entry.damaged.iter().copied()).collect()
    }

    pub fn shard_of(&self, chunk: &PlacedChunk) -> &Shard {
        &self.dataset.shards[chunk.shard]
    }

    /// What was learnt of a key in each record of a chunk.
    pub fn features(&self, chunk: usize, key: &FeatureKey) -> Result<Arc<FeatureGroup>> {
        let part = self.chunks[chunk].entry.part_of(key);
        let load = || self.stored(chunk).features(&self.origin(chunk), part);
        self.dataset.runtime.cache.load(self.cache_key(chunk, part), load)
    }

    /// What the exports need of each record of a chunk.
    pub fn pictures(&self, chunk: usize) -> Result<Arc<ChunkPictures>> {
        let load = || self.stored(chunk).pictures(&self.origin(chunk));
        self.dataset.runtime.cache.load(self.cache_key(chunk, latest::PICTURES_PART), load)
    }

    /// For a chunk whose records are no longer as they were scanned. The next process scans its shard again.
    pub fn discard_saved(&self, chunk: usize) {
        self.stored(chunk).discard_saved_file();
    }

    /// The key of what is saved about all of the scan's records together. None if a source has changed.
    pub fn state_key(&self, purpose: &[u8]) -> Option<StateKey> {
        let mut subject = purpose.to_vec();
        let mut identity = Xxh3::new();
        identity.update(&RULES_REVISION.to_le_bytes());
        for shard in &self.dataset.shards {
            if shard.source.change() != Change::None {
                return None;
            }
            let key = state_key(&self.dataset, shard, &self.norms)?;
            subject.extend(key.subject);
            identity.update(&key.identity);
            identity.update(shard.source.name().as_bytes());
        }
        for chunk in &self.chunks {
            identity.update(&chunk.first_record.to_le_bytes());
            identity.update(bytemuck::cast_slice(&chunk.entry.damaged));
        }
        Some(StateKey { subject, identity: identity.digest128().to_le_bytes().into() })
    }

    fn cache_key(&self, chunk: usize, part: u32) -> CacheKey {
        self.id.key((chunk as u64) << u32::BITS | u64::from(part))
    }

    fn stored(&self, chunk: usize) -> &StoredChunks {
        let scanned = self.shards[self.chunks[chunk].shard].as_ref();
        &scanned.expect("only a shard that was read has chunks").stored
    }

    fn origin(&self, chunk: usize) -> ChunkOrigin<'_> {
        let placed = &self.chunks[chunk];
        ChunkOrigin {
            dataset: &self.dataset,
            shard: self.shard_of(placed),
            norms: &self.norms,
            entry: &placed.entry,
        }
    }
}

/// One scan of each shard.
struct Pass {
    /// Of all shards together. Their own have been taken.
    stats: Stats,
    shards: Vec<Result<ShardScan>>,
}

impl Pass {
    /// `scan` is told how many threads it may use.
    fn over(dataset: &Dataset, scan: impl Fn(&Shard, usize) -> Result<ShardScan> + Sync) -> Result<Self> {
        let stats = Mutex::new(Stats::default());
        let outcomes = Mutex::new(BTreeMap::new());
        for_each_shard(dataset, |position, threads| {
            let mut outcome = scan(&dataset.shards[position], threads);
            // At once, because thousands of shards' statistics would not fit in memory.
            if let Ok(scan) = &mut outcome {
                stats.lock().merge(std::mem::take(&mut scan.stats), position as u32);
            }
            outcomes.lock().insert(position, outcome);
        })?;
        Ok(Self { stats: stats.into_inner(), shards: outcomes.into_inner().into_values().collect() })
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

/// Whether every shard has a saved scan that can be used.
pub fn is_scan_saved(dataset: &Dataset) -> bool {
    dataset.shards.iter().all(|shard| ShardScan::is_saved(dataset, shard))
}
