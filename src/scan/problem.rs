//! The kinds of problem, and counting how often something occurs.

use serde::Serialize;

use crate::runtime::limits;

/// The names are those of `tfr check --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    Damage,
    UnreadableFile,
    MissingShard,
    EmptyShard,
    WrongCount,
    UnreadableSidecar,
    KindChanges,
    MeaningChanges,
    Misfit,
    OverLimit,
    BrokenPicture,
    WrongFormat,
    WrongSize,
    InvertedBox,
    BoxOutOfRange,
    UnevenBoxes,
    UnknownClass,
    WrongClassName,
    NotFinite,
    UndecodablePicture,
    Duplicate,
    RotatedUnderLabels,
    Rotated,
    JpegTrailer,
    DamagedPicture,
    FaultyPicture,
    NearDuplicate,
}

impl Problem {
    /// A note is worth knowing, but nothing is wrong with the data, so it leaves the verdict alone.
    pub fn is_note(self) -> bool {
        matches!(self, Self::Rotated | Self::JpegTrailer | Self::FaultyPicture | Self::NearDuplicate)
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Damage => "Damaged records",
            Self::UnreadableFile => "Files that cannot be read",
            Self::MissingShard => "Sets with missing shards",
            Self::EmptyShard => "Empty shards",
            Self::WrongCount => "Counts that contradict the metadata",
            Self::UnreadableSidecar => "Label maps or metadata that cannot be read",
            Self::KindChanges => "Values of another kind than their key's usual one",
            Self::MeaningChanges => "Values with another meaning than their key's usual one",
            Self::Misfit => "Values that do not fit their hint or metadata",
            Self::OverLimit => "Values over a limit",
            Self::BrokenPicture => "Pictures with a broken header",
            Self::WrongFormat => "Pictures that contradict their declared format",
            Self::WrongSize => "Pictures that contradict their declared size",
            Self::InvertedBox => "Inverted boxes",
            Self::BoxOutOfRange => "Boxes out of range",
            Self::UnevenBoxes => "Box lists of unequal length",
            Self::UnknownClass => "Classes missing from the label map",
            Self::WrongClassName => "Class names that contradict the label map",
            Self::NotFinite => "Features with NaN or infinity",
            Self::UndecodablePicture => "Pictures that do not decode",
            Self::Duplicate => "Records identical to an earlier one",
            Self::RotatedUnderLabels => "Pictures with boxes or masks that their EXIF turns",
            Self::Rotated => "Pictures that their EXIF turns",
            Self::JpegTrailer => "JPEGs that go on after their end",
            Self::DamagedPicture => "Pictures that decode, but from damaged data",
            Self::FaultyPicture => "Pictures with a fault that leaves their pixels whole",
            Self::NearDuplicate => "Pictures that are nearly the same as one in another split",
        }
    }
}

/// How often something occurs, and where first.
#[derive(Clone, Default)]
pub struct Tally {
    pub count: u64,
    /// In the order of their records.
    pub(super) first: Vec<Occurrence>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Occurrence {
    /// It is 0 until a shard's tally is merged into that of its dataset.
    pub shard: u32,
    pub record: u64,
    pub cause: String,
}

impl Occurrence {
    /// Its own cause, or else the common one.
    pub fn cause_or<'a>(&'a self, common: Option<&'a str>) -> &'a str {
        match common {
            Some(common) if self.cause.is_empty() => common,
            _ => &self.cause,
        }
    }
}

impl Tally {
    /// Its number in its shard.
    pub(super) fn first_record(&self) -> Option<u64> {
        self.first.first().map(|occurrence| occurrence.record)
    }

    /// Records come in order.
    #[inline]
    pub(super) fn add(&mut self, record: u64, cause: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < limits::EXAMPLES_OF_PROBLEM {
            self.first.push(Occurrence { shard: 0, record, cause: cause() });
        }
    }

    /// Adds the tally of other records, which lie in this shard.
    pub(super) fn merge(&mut self, other: Self, shard: u32) {
        self.count += other.count;
        for occurrence in other.first {
            self.first.push(Occurrence { shard, ..occurrence });
        }
        self.first.sort_by_key(|occurrence| (occurrence.shard, occurrence.record));
        self.first.truncate(limits::EXAMPLES_OF_PROBLEM);
    }
}
