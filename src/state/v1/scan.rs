//! What a scan learnt of one shard. Frozen. The live types in `scan/` explain the fields.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::values::{DType, FileType, Kind, Media, Nature, Number, Origin, Problem};

/// The revision of a scan that states none.
const FIRST_RULES_REVISION: u32 = 1;

/// Each blob is a [`Chunk`].
#[derive(Debug, PartialEq)]
pub struct Scan {
    pub stats: Stats,
    /// In the order of their records.
    pub chunks: Vec<ChunkEntry>,
    /// Which revision of the rules gave the records their meanings. It is saved last, and only if
    /// it is not the first.
    pub rules_revision: u32,
}

impl Scan {
    #[cfg(test)]
    pub fn to_bytes(&self) -> postcard::Result<Vec<u8>> {
        let bytes = postcard::to_stdvec(&(&self.stats, &self.chunks))?;
        if self.rules_revision == FIRST_RULES_REVISION {
            return Ok(bytes);
        }
        postcard::to_extend(&self.rules_revision, bytes)
    }

    pub fn from_bytes(bytes: &[u8]) -> postcard::Result<Self> {
        let ((stats, chunks), rest) = postcard::take_from_bytes(bytes)?;
        let rules_revision = if rest.is_empty() { FIRST_RULES_REVISION } else { postcard::from_bytes(rest)? };
        Ok(Self { stats, chunks, rules_revision })
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ChunkEntry {
    pub records: Range<u64>,
    pub damaged: Vec<u64>,
    pub blob: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub records: u64,
    pub damaged: u64,
    pub message_types: Vec<(String, u64)>,
    pub keys: Vec<(FeatureKey, KeyStats)>,
    pub has_more_keys: bool,
    pub problems: Vec<(Problem, Tally)>,
    pub pictures: u64,
    pub annotated: u64,
    pub classes: ClassCounts,
    pub box_classes: ClassCounts,
    pub with_boxes: u64,
    pub with_unusable_boxes: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureKey {
    pub name: Vec<u8>,
    pub is_steps: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyStats {
    pub present: u64,
    pub empty: u64,
    pub kinds: Vec<(Kind, Tally)>,
    pub natures: Vec<(Nature, Tally)>,
    pub origins: Vec<Origin>,
    pub is_list: bool,
    pub length: Bounds,
    pub step_length: Bounds,
    pub shaped: u64,
    pub dims: Vec<Bounds>,
    pub is_irregular: bool,
    pub value_size: Bounds,
    pub total: FeatureSizes,
    pub lines: u64,
    pub pictures: u64,
    pub channels: Bounds,
    pub picture_dtypes: Vec<DType>,
    pub palettes: u64,
    pub file_types: Vec<FileType>,
    pub has_media: bool,
    pub range: Option<NumberRange>,
    pub distinct: Distinct,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: u64,
    pub max: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct NumberRange {
    pub low: Number,
    pub high: Number,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Distinct {
    pub ints: Vec<(i64, u64)>,
    pub texts: Vec<(Vec<u8>, u64)>,
    pub is_over_limit: bool,
    pub is_class: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    pub first: Vec<Occurrence>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub shard: u32,
    pub record: u64,
    pub cause: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassCounts {
    pub key: Option<Vec<u8>>,
    pub counts: Vec<(Class, u64)>,
    pub is_over_limit: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub id: Option<i64>,
    pub text: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub features: Vec<FeatureSummary>,
    pub pictures: Vec<LabelledPicture>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSummary {
    pub key: FeatureKey,
    pub size_runs: Vec<SizeRun>,
    pub inline_values: Option<PackedLists>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeRun {
    pub end: u32,
    pub sizes: Option<FeatureSizes>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSizes {
    pub values: u64,
    pub steps: u64,
    pub elements: u64,
    pub stored: u64,
    pub json: u64,
    pub media: Option<Media>,
}

/// A list for each record that has the feature: its size as a varint, then its values as the
/// BytesList or the packed run of an Example holds them.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct PackedLists {
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelledPicture {
    pub position: u32,
    pub file_type: FileType,
    pub size: u64,
    pub width: u64,
    pub height: u64,
    pub annotated_size: Option<u64>,
    pub class: Option<Class>,
    pub boxes: Option<Vec<BoundingBox>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundingBox {
    pub corners: [f64; 4],
    pub class: Class,
    pub is_crowd: bool,
}
