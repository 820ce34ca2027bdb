//! The chunks of one shard on disk, from which one key's summary or the pictures are read at a time.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::chunk::{ChunkPictures, FeatureGroup, ScanChunk};
use super::chunk_scanner::scan_run;
use super::norms::Norms;
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::message::FeatureKey;
use crate::runtime::cache::Owner;
use crate::runtime::patience;
use crate::state::{Blobs, latest, migrate};

/// What stays in memory of a chunk.
pub struct ChunkEntry {
    /// By their numbers in the shard, like `damaged`.
    pub records: Range<u64>,
    pub damaged: Vec<u64>,
    pub(super) blob: u64,
    /// Into how many parts of the blob its features are grouped.
    pub(super) groups: u32,
}

impl ChunkEntry {
    pub(super) fn part_of(&self, key: &FeatureKey) -> u32 {
        latest::part_of_key(key.name(), self.groups)
    }
}

pub(super) struct StoredChunks {
    pub blobs: Blobs,
    /// Those of a scan that an older release saved. Each is migrated into `blobs` at its first use.
    older_blobs: Option<Blobs>,
    /// Its name space in the cache, in which readers of a lost chunk share its making.
    id: Owner,
}

/// A chunk, and what it takes to make it again.
pub(super) struct ChunkOrigin<'a> {
    pub dataset: &'a Dataset,
    pub shard: &'a Shard,
    pub norms: &'a Norms,
    pub entry: &'a ChunkEntry,
}

impl StoredChunks {
    pub fn new(blobs: Blobs, older_blobs: Option<Blobs>) -> Self {
        Self { blobs, older_blobs, id: Owner::default() }
    }

    pub fn put(&self, entry: &ChunkEntry, chunk: ScanChunk) -> Result<()> {
        self.put_saved(entry, &chunk.into())
    }

    pub fn features(&self, origin: &ChunkOrigin, part: u32) -> Result<FeatureGroup> {
        let saved: Vec<latest::FeatureSummary> = self.part(origin, part)?;
        Ok(FeatureGroup { summaries: saved.into_iter().map(Into::into).collect() })
    }

    pub fn pictures(&self, origin: &ChunkOrigin) -> Result<ChunkPictures> {
        let saved: Vec<latest::LabelledPicture> = self.part(origin, latest::PICTURES_PART)?;
        Ok(ChunkPictures { pictures: saved.into_iter().map(Into::into).collect() })
    }

    /// Removes the file that they came from, so that the next process scans anew.
    pub fn discard_saved_file(&self) {
        self.older_blobs.as_ref().unwrap_or(&self.blobs).leave_saved_file();
    }

    fn part<T: DeserializeOwned>(&self, origin: &ChunkOrigin, part: u32) -> Result<T> {
        patience::slow()?;
        let blob = origin.entry.blob;
        let bytes = match self.blobs.get_part(blob as usize, part) {
            Ok(bytes) => bytes,
            Err(_) => {
                origin.dataset.runtime.cache.load(self.id.key(blob), || self.restore(origin))?;
                self.blobs.get_part(blob as usize, part)?
            }
        };
        postcard::from_bytes(&bytes).map_err(unusable)
    }

    /// Migrates a chunk of an older release, or else scans its records again.
    fn restore(&self, ChunkOrigin { dataset, shard, norms, entry }: &ChunkOrigin) -> Result<()> {
        if let Some(older_blobs) = &self.older_blobs
            && let Ok(blob) = older_blobs.get(entry.blob as usize)
            && let Some(chunk) = migrate::whole_chunk(&blob)
        {
            return self.put_saved(entry, &chunk);
        }
        log::debug!("{}: the saved scan of records {:?} is lost", shard.source.shown(), entry.records);
        let scanned = scan_run(shard, entry.records.clone(), &dataset.rules, norms)?;
        // The rows' sizes have been given out, and a record that is damaged now would change them.
        if scanned.damaged != entry.damaged {
            let error = Error::damaged("records have been damaged since its scan, which is lost");
            return Err(error.about(shard.source.shown()).advise("mount or run again"));
        }
        self.put(entry, scanned.chunk)
    }

    fn put_saved(&self, entry: &ChunkEntry, chunk: &latest::Chunk) -> Result<()> {
        let parts = latest::chunk_parts(chunk, entry.groups).map_err(unusable)?;
        self.blobs.replace_parts(entry.blob as usize, &parts);
        Ok(())
    }
}

pub(super) fn unusable(cause: postcard::Error) -> Error {
    Error::io("the stored scan", cause.to_string())
}
