//! The scan of one shard: loaded if it was saved, else made on several threads and saved.

use std::ops::Range;

use super::chunk::ScanChunk;
use super::chunk_scanner::scan_run;
use super::stats::Stats;
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::meaning::RULES_REVISION;
use crate::runtime::in_parallel;
use crate::runtime::sync::Mutex;
use crate::source::Change;
use crate::state::{Blobs, StateKey, latest};

pub(super) const CHUNK_RECORDS: u64 = 4096;
pub(super) const CHUNK_BYTES: u64 = 4 << 20;

pub(super) struct ShardScan {
    pub stats: Stats,
    /// In the order of their records.
    pub chunks: Vec<ChunkEntry>,
    pub blobs: Blobs,
}

/// What stays in memory of a chunk.
pub struct ChunkEntry {
    /// By their numbers in the shard, like `damaged`.
    pub records: Range<u64>,
    pub damaged: Vec<u64>,
    /// The blob that holds the [`ScanChunk`].
    pub(super) blob: u64,
}

/// Scans under other rules are saved side by side.
fn state_key(dataset: &Dataset, shard: &Shard) -> Option<StateKey> {
    let mut key = shard.source.state_key()?;
    key.subject.extend(dataset.fingerprint());
    Some(key)
}

impl ShardScan {
    /// Whether the shard has a saved scan, stale or not.
    pub fn is_saved(dataset: &Dataset, shard: &Shard) -> bool {
        state_key(dataset, shard).is_some_and(|key| dataset.runtime.store.has::<latest::Scan>(&key))
    }

    pub fn load(dataset: &Dataset, shard: &Shard) -> Option<Self> {
        let runtime = &dataset.runtime;
        let (saved, blobs) = runtime.store.load::<latest::Scan>(&state_key(dataset, shard)?)?;
        let file = shard.source.shown();
        if saved.rules_revision != RULES_REVISION {
            runtime.warn(format!("{file}: another release saved its scan, so it is scanned again"));
            return None;
        }
        log::debug!("{file}: loaded the saved scan");
        runtime.meters.scanned_bytes.add(shard.source.size());
        Some(Self::from_saved(saved, blobs))
    }

    pub fn make(dataset: &Dataset, shard: &Shard, threads: usize) -> Result<Self> {
        let runtime = &dataset.runtime;
        let blobs = runtime.store.blobs();
        let stats = Mutex::new(Stats::default());
        let chunks = Mutex::new(Vec::new());
        in_parallel(threads, shard.runs(CHUNK_RECORDS, CHUNK_BYTES), |records| {
            let records = records?;
            let scanned = scan_run(shard, records.clone(), &dataset.rules)?;
            log::debug!("{}: scanned records {records:?}", shard.source.shown());
            let blob = blobs.push(&encode_chunk(scanned.chunk)?) as u64;
            runtime.meters.scanned_bytes.add(shard.file_bytes_of(&records));
            stats.lock().merge(scanned.stats, 0);
            chunks.lock().push(ChunkEntry { records, damaged: scanned.damaged, blob });
            Ok(())
        })?;
        let mut chunks = chunks.into_inner();
        chunks.sort_by_key(|chunk| chunk.records.start);

        let saved = latest::Scan {
            stats: stats.into_inner().into(),
            chunks: chunks.into_iter().map(ChunkEntry::into).collect(),
            rules_revision: RULES_REVISION,
        };
        if shard.source.change() == Change::None
            && let Some(key) = state_key(dataset, shard)
        {
            runtime.store.save(&key, &saved, &blobs, None);
        }
        Ok(Self::from_saved(saved, blobs))
    }

    fn from_saved(saved: latest::Scan, blobs: Blobs) -> Self {
        let chunks = saved.chunks.into_iter().map(ChunkEntry::from).collect();
        Self { stats: saved.stats.into(), chunks, blobs }
    }
}

fn encode_chunk(chunk: ScanChunk) -> Result<Vec<u8>> {
    postcard::to_stdvec(&latest::Chunk::from(chunk))
        .map_err(|cause| Error::io("saving a scan", cause.to_string()))
}

/// If the chunk's saved form is lost, its records are scanned again.
pub(super) fn load_chunk(
    dataset: &Dataset,
    shard: &Shard,
    entry: &ChunkEntry,
    blobs: &Blobs,
) -> Result<ScanChunk> {
    if let Ok(blob) = blobs.get(entry.blob as usize)
        && let Ok(saved) = postcard::from_bytes::<latest::Chunk>(&blob)
    {
        return Ok(saved.into());
    }
    log::debug!("{}: the saved scan of records {:?} is lost", shard.source.shown(), entry.records);
    if let Some(key) = state_key(dataset, shard) {
        dataset.runtime.store.discard::<latest::Scan>(&key);
    }
    Ok(scan_run(shard, entry.records.clone(), &dataset.rules)?.chunk)
}
