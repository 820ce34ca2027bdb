//! What version 2 redefines of a scan's content. Frozen. The live types in `scan/` explain the fields.

use serde::{Deserialize, Serialize};

use super::media::{FeatureSizes, FileType, LabelledPicture, SizeRun};
use crate::state::v1::{
    Bounds, ClassCounts, DType, Distinct, FeatureKey, Kind, NumberRange, Origin, PackedLists, Tally,
};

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
    pub odd: u64,
    pub stated: u64,
    pub role: Role,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Stored = 0,
    Positional = 1,
    Folded = 2,
    Tagged = 3,
    Inner = 4,
    Stacked = 5,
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
    pub odd_positions: Vec<u32>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Nature {
    Numbers(DType) = 0,
    Text = 1,
    Picture(DType) = 2,
    Array(DType) = 3,
    File = 4,
    Strings = 5,
    Opaque = 6,
    Assorted = 7,
    TextTensors = 8,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Problem {
    Damage = 0,
    UnreadableFile = 1,
    MissingShard = 2,
    EmptyShard = 3,
    WrongCount = 4,
    UnreadableSidecar = 5,
    KindChanges = 6,
    MeaningChanges = 7,
    Misfit = 8,
    OverLimit = 9,
    BrokenPicture = 10,
    WrongFormat = 11,
    WrongSize = 12,
    InvertedBox = 13,
    BoxOutOfRange = 14,
    UnevenBoxes = 15,
    UnknownClass = 16,
    WrongClassName = 17,
    NotFinite = 18,
    UndecodablePicture = 19,
    Duplicate = 20,
    RotatedUnderLabels = 21,
    Rotated = 22,
    JpegTrailer = 23,
    DamagedPicture = 24,
    FaultyPicture = 25,
    NearDuplicate = 26,
}
