//! The scan of one shard: loaded if it was saved, else made on several threads and saved.

use std::ops::Range;

use super::chunk_scanner::{ScannedRun, scan_run};
use super::narrowing::Narrowing;
use super::norms::Norms;
use super::revisions::{self, Standing};
use super::stats::Stats;
use super::stored_chunks::{ChunkEntry, StoredChunks};
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::meaning::RULES_REVISION;
use crate::runtime::in_parallel;
use crate::runtime::sync::Mutex;
use crate::source::Change;
use crate::state::{StateKey, latest};

pub(super) const CHUNK_RECORDS: u64 = 4096;
pub(super) const CHUNK_BYTES: u64 = 4 << 20;

pub(super) struct ShardScan {
    pub stats: Stats,
    /// In the order of their records.
    pub chunks: Vec<ChunkEntry>,
    pub stored: StoredChunks,
}

/// Scans under other rules or norms are saved side by side.
pub(super) fn state_key(dataset: &Dataset, shard: &Shard, norms: &Norms) -> Option<StateKey> {
    let mut key = shard.source.state_key()?;
    key.subject.extend(dataset.fingerprint());
    key.subject.extend(norms.fingerprint());
    Some(key)
}

/// Such a scan is filed under other rules, so only the notice depends on finding it.
fn was_scanned_without_its_metadata(dataset: &Dataset, shard: &Shard) -> bool {
    let Some(fingerprint) = dataset.fingerprint_without_metadata() else { return false };
    let Some(mut key) = shard.source.state_key() else { return false };
    key.subject.extend(fingerprint);
    dataset
        .runtime
        .store
        .load::<latest::Scan>(&key)
        .is_some_and(|(saved, _)| saved.rules_revision < RULES_REVISION)
}

impl ShardScan {
    /// Whether [`Self::load`] would succeed, as far as that is known without reading a record.
    pub fn is_saved(dataset: &Dataset, shard: &Shard) -> bool {
        let saved = state_key(dataset, shard, &Norms::default())
            .and_then(|key| dataset.runtime.store.load::<latest::Scan>(&key));
        let Some((saved, _)) = saved else { return false };
        let standing = revisions::standing(saved.rules_revision, &saved.stats.into(), &dataset.rules);
        !matches!(standing, Standing::Corrected)
    }

    pub fn load(dataset: &Dataset, shard: &Shard, norms: &Norms) -> Option<Self> {
        let runtime = &dataset.runtime;
        let file = shard.source.shown();
        let Some((saved, blobs)) = runtime.store.load::<latest::Scan>(&state_key(dataset, shard, norms)?)
        else {
            if norms.is_empty() && was_scanned_without_its_metadata(dataset, shard) {
                runtime
                    .warn(format!("{file}: another release overlooked its metadata, so it is scanned again"));
            }
            return None;
        };
        let revision = saved.rules_revision;
        let stored = if saved.has_whole_chunks {
            StoredChunks::new(runtime.store.blobs(), Some(blobs))
        } else {
            StoredChunks::new(blobs, None)
        };
        let scan = Self::from_saved(saved, stored);
        let holds = match revisions::standing(revision, &scan.stats, &dataset.rules) {
            Standing::Holds => true,
            Standing::Corrected => false,
            Standing::InDoubt(records) => {
                revisions::is_confirmed(&scan.stats, &records, shard, &dataset.rules)
            }
        };
        if !holds {
            runtime.warn(format!("{file}: another release read it differently, so it is scanned again"));
            return None;
        }
        log::debug!("{file}: loaded the saved scan");
        runtime.meters.scanned_bytes.add(shard.source.size());
        Some(scan)
    }

    pub fn make(dataset: &Dataset, shard: &Shard, norms: &Norms, threads: usize) -> Result<Self> {
        let runtime = &dataset.runtime;
        let (saved, stored) = gather(dataset, shard, threads, |records| {
            let scanned = scan_run(shard, records.clone(), &dataset.rules, norms)?;
            log::debug!("{}: scanned records {records:?}", shard.source.shown());
            runtime.meters.scanned_bytes.add(shard.file_bytes_of(&records));
            Ok(Some(scanned))
        })?;
        if shard.source.change() == Change::None
            && let Some(key) = state_key(dataset, shard, norms)
        {
            runtime.store.save(&key, &saved, &stored.blobs, None);
        }
        Ok(Self::from_saved(saved, stored))
    }

    /// That of a subset's one shard. None if its records must be read.
    pub fn narrowed(subset: &Dataset, narrowing: &Narrowing) -> Result<Option<Self>> {
        let shard = &subset.shards[0];
        let (saved, stored) = gather(subset, shard, subset.runtime.cores, |records| narrowing.run(records))?;
        let scan = Self::from_saved(saved, stored);
        let is_whole = scan.stats.records == shard.known().records;
        Ok((is_whole && Narrowing::is_exact(&scan.stats)).then_some(scan))
    }

    fn from_saved(saved: latest::Scan, stored: StoredChunks) -> Self {
        let chunks = saved.chunks.into_iter().map(ChunkEntry::from).collect();
        Self { stats: saved.stats.into(), chunks, stored }
    }
}

/// Stores what `scan` makes of each run of a shard's records. A run that it passes over is left out.
fn gather(
    dataset: &Dataset,
    shard: &Shard,
    threads: usize,
    scan: impl Fn(Range<u64>) -> Result<Option<ScannedRun>> + Sync,
) -> Result<(latest::Scan, StoredChunks)> {
    let stored = StoredChunks::new(dataset.runtime.store.blobs(), None);
    let stats = Mutex::new(Stats::default());
    let chunks = Mutex::new(Vec::new());
    // Blobs are numbered in the order of their records, so the same shard always gives the same
    // file, and a mount that uses it loses nothing when another process saves it again.
    in_parallel(threads, (0..).zip(shard.runs(CHUNK_RECORDS, CHUNK_BYTES)), |(blob, records)| {
        let records = records?;
        let Some(scanned) = scan(records.clone())? else { return Ok(()) };
        stats.lock().merge(scanned.stats, 0);
        let groups = scanned.chunk.features.len() as u32;
        let entry = ChunkEntry { records, damaged: scanned.damaged, blob, groups };
        stored.put(&entry, scanned.chunk)?;
        chunks.lock().push(entry);
        Ok(())
    })?;
    let mut chunks = chunks.into_inner();
    chunks.sort_by_key(|chunk| chunk.records.start);

    let saved = latest::Scan {
        stats: stats.into_inner().into(),
        chunks: chunks.into_iter().map(ChunkEntry::into).collect(),
        rules_revision: RULES_REVISION,
        has_whole_chunks: false,
    };
    Ok((saved, stored))
}
