//! Version 2 of the scan, which is saved by key. **Frozen: never edit a type in this folder.**
//!
//! Whatever is not defined here, such as the index, is as in version 1.

mod containers;
mod content;
#[cfg(test)]
mod golden;
mod media;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use super::v1::*;
pub use containers::{Block, BlockCodec, ChunkIndex, ChunkPlace, PackedIndex, Packing, SerialCodec};
pub use content::{Chunk, FeatureSummary, KeyStats, Nature, Problem, Role, Stats};
pub use media::{FeatureSizes, FileType, LabelledPicture, Media, PictureFormat, SizeRun};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    /// Which revision of the rules gave the records their meanings.
    pub rules_revision: u32,
    pub stats: Stats,
    /// In the order of their records.
    pub chunks: Vec<ChunkEntry>,
    /// It was read from a file of version 1, whose blobs are each a whole [`Chunk`].
    #[serde(skip)]
    pub has_whole_chunks: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ChunkEntry {
    pub records: Range<u64>,
    pub damaged: Vec<u64>,
    /// It has the parts that [`chunk_parts`] gives.
    pub blob: u64,
    /// How many of them hold features.
    pub groups: u32,
}

/// The part of a chunk's blob that holds its list of [`LabelledPicture`].
pub const PICTURES_PART: u32 = 0;

/// The part of a chunk's blob whose list of [`FeatureSummary`] has the key, if any does.
///
/// A hash finds it, so reading one key of thousands needs no directory of them all.
pub fn part_of_key(name: &[u8], groups: u32) -> u32 {
    let group = xxh3_64(name) % u64::from(groups.max(1));
    PICTURES_PART + 1 + group as u32
}

pub fn chunk_parts(chunk: &Chunk, groups: u32) -> postcard::Result<Vec<Vec<u8>>> {
    let mut grouped: Vec<Vec<&FeatureSummary>> = vec![Vec::new(); groups.max(1) as usize];
    for feature in &chunk.features {
        let part = part_of_key(&feature.key.name, groups);
        grouped[(part - 1) as usize].push(feature);
    }
    let mut parts = vec![postcard::to_stdvec(&chunk.pictures)?];
    for group in &grouped {
        parts.push(postcard::to_stdvec(group)?);
    }
    Ok(parts)
}

/// Where the rows of a whole-dataset file lie, for a file that cannot be sized from the scan alone.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// They rise, begin at row 0, and end after the last row.
    pub marks: Vec<RowMark>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct RowMark {
    pub row: u64,
    pub offset: u64,
    pub count: u64,
}
