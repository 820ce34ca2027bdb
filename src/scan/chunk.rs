//! What the scan keeps of each record, for some thousands of neighbouring records at a time.
//!
//! A record's *position* is its number within its chunk.

use std::ops::Range;

use super::sizes::FeatureSizes;
use crate::meaning::{BoundingBox, Class, FileType};
use crate::message::{FeatureKey, Kind, List, wire};
use crate::runtime::cache::Weigh;

pub struct ScanChunk {
    /// Sorted by key.
    pub(super) features: Vec<FeatureSummary>,
    /// Sorted by position.
    pub(super) pictures: Vec<LabelledPicture>,
}

pub struct FeatureSummary {
    pub(super) key: FeatureKey,
    /// Records past the last run lack the feature.
    pub(super) size_runs: Vec<SizeRun>,
    /// The values themselves, if they are small enough to copy out of the records.
    pub(super) inline_values: Option<PackedLists>,
    /// Of the records whose value has been set aside. They rise.
    pub(super) odd_positions: Vec<u32>,
}

/// Neighbouring records in which the feature has the same sizes, or is absent.
pub(super) struct SizeRun {
    /// The position after its last record.
    pub end: u32,
    pub sizes: Option<FeatureSizes>,
}

/// A [`SizeRun`] that knows where it begins.
pub(super) struct AlikeRecords {
    pub positions: Range<u32>,
    pub sizes: Option<FeatureSizes>,
}

/// A list for each record that has the feature, each after its size as a varint.
pub(super) struct PackedLists {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

/// What the exports need of a record with a picture.
#[derive(Clone)]
pub struct LabelledPicture {
    pub(super) position: u32,
    pub file_type: FileType,
    pub size: u64,
    pub width: u64,
    pub height: u64,
    pub annotated_size: Option<u64>,
    pub class: Option<Class>,
    /// None if they cannot be written out: their lists are uneven, or hold NaN.
    pub boxes: Option<Vec<BoundingBox>>,
}

/// The summaries of a few of a chunk's features, which are stored and cached together.
pub struct FeatureGroup {
    pub(super) summaries: Vec<FeatureSummary>,
}

pub struct ChunkPictures {
    /// Sorted by position.
    pub(super) pictures: Vec<LabelledPicture>,
}

impl FeatureSummary {
    pub(super) fn inline_bytes(&self) -> u64 {
        self.inline_values.as_ref().map_or(0, |lists| lists.bytes.len() as u64)
    }
}

/// Each method takes a key that belongs to this group, whether or not the chunk has it.
impl FeatureGroup {
    /// Whether a key's values can be had without reading any record.
    pub fn has_values_of(&self, key: &FeatureKey) -> bool {
        self.summary(key)
            .is_none_or(|summary| summary.inline_values.is_some() || summary.size_runs.is_empty())
    }

    pub fn cursor(&self, key: &FeatureKey) -> FeatureCursor<'_> {
        let summary = self.summary(key);
        let lists = summary.and_then(|summary| summary.inline_values.as_ref());
        FeatureCursor {
            runs: summary.map_or(&[], |summary| &summary.size_runs),
            kind: lists.map(|lists| lists.kind),
            packed: lists.map_or(&[], |lists| &lists.bytes),
            packed_position: 0,
        }
    }

    /// Those of the records in which the key's value is odd. They rise.
    pub fn odd_positions(&self, key: &FeatureKey) -> &[u32] {
        self.summary(key).map_or(&[], |summary| &summary.odd_positions)
    }

    /// All of the chunk's `records`, in runs in which the key has the same sizes or is absent.
    pub(super) fn runs(&self, key: &FeatureKey, records: u32) -> Vec<AlikeRecords> {
        let mut runs = Vec::new();
        let mut start = 0;
        for &SizeRun { end, sizes } in self.summary(key).map_or(&[][..], |summary| &summary.size_runs) {
            runs.push(AlikeRecords { positions: start..end, sizes });
            start = end;
        }
        runs.push(AlikeRecords { positions: start..records, sizes: None });
        runs
    }

    fn summary(&self, key: &FeatureKey) -> Option<&FeatureSummary> {
        self.summaries.iter().find(|summary| summary.key == *key)
    }
}

impl ChunkPictures {
    pub fn at(&self, position: u32) -> Option<&LabelledPicture> {
        let found = self.pictures.binary_search_by_key(&position, |picture| picture.position).ok()?;
        Some(&self.pictures[found])
    }
}

/// Walks one feature through a chunk. Positions must rise, and one cursor gives either sizes or lists.
pub struct FeatureCursor<'a> {
    /// The run of the latest position, and those after it.
    runs: &'a [SizeRun],
    kind: Option<Kind>,
    /// The lists of the records from `packed_position` on.
    packed: &'a [u8],
    packed_position: u32,
}

impl<'a> FeatureCursor<'a> {
    /// None if the record lacks the feature.
    #[inline]
    pub fn sizes_at(&mut self, position: u32) -> Option<&'a FeatureSizes> {
        if self.runs.first()?.end <= position {
            let passed = self.runs.partition_point(|run| run.end <= position);
            self.runs = &self.runs[passed..];
        }
        self.runs.first()?.sizes.as_ref()
    }

    /// None if the record lacks the feature, or its values are not inline.
    #[inline]
    pub fn list_at(&mut self, position: u32) -> Option<List<'a>> {
        debug_assert!(position >= self.packed_position, "positions rise");
        while self.packed_position < position {
            self.next_packed();
        }
        List::unpack(self.kind?, self.next_packed()?).ok()
    }

    #[inline]
    fn next_packed(&mut self) -> Option<&'a [u8]> {
        let position = self.packed_position;
        self.packed_position += 1;
        if self.runs.first()?.end <= position {
            self.runs = &self.runs[1..];
        }
        self.runs.first()?.sizes.as_ref()?;
        let size = wire::take_varint(&mut self.packed).ok()?;
        self.packed.split_off(..size as usize)
    }
}

/// A summary or a picture itself, and the allocator's share of its vectors.
const ENTRY_BYTES: usize = 256;

impl Weigh for FeatureGroup {
    fn weight(&self) -> usize {
        let mut weight = 0;
        for summary in &self.summaries {
            weight += ENTRY_BYTES + summary.key.name.len() + size_of_val(&summary.size_runs[..]);
            weight += size_of_val(&summary.odd_positions[..]);
            weight += summary.inline_values.as_ref().map_or(0, |lists| lists.bytes.capacity());
        }
        weight
    }
}

impl Weigh for ChunkPictures {
    fn weight(&self) -> usize {
        let mut weight = 0;
        for picture in &self.pictures {
            // Twice, for the names of the boxes' classes.
            weight += ENTRY_BYTES + 2 * picture.boxes.as_deref().map_or(0, size_of_val);
        }
        weight
    }
}
