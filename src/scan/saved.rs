//! A scan, to and from its saved form.

use super::chunk::{FeatureSummary, LabelledPicture, PackedLists, ScanChunk, SizeRun};
use super::distinct::Distinct;
use super::key_stats::KeyStats;
use super::nature::Nature;
use super::number_range::NumberRange;
use super::problem::{Occurrence, Problem, Tally};
use super::sizes::{Bounds, FeatureSizes};
use super::stats::{ClassCounts, Stats};
use super::stored_chunks::ChunkEntry;
use crate::meaning::{BoundingBox, Class, DType, FileType, Number, Origin, PictureFormat};
use crate::message::{FeatureKey, Kind, Role};
use crate::render::media::Media;
use crate::state::{latest as saved, mirror_enum};

mirror_enum!(Kind <=> saved::Kind: Bytes, Float, Int64, Double, UInt64, Bool);
mirror_enum!(Role <=> saved::Role: Stored, Positional, Folded, Tagged, Inner, Stacked);
mirror_enum!(DType <=> saved::DType:
    Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64, C64, C128, Bytes(width));
mirror_enum!(Number <=> saved::Number: Int(value), UInt(value), Single(value), Double(value));
mirror_enum!(Nature <=> saved::Nature:
    Numbers(dtype), Text, Picture(dtype), Array(dtype), File, Strings, Opaque, Assorted, TextTensors);
mirror_enum!(Origin <=> saved::Origin: Stored, Header, Tensor, Siblings, Metadata, Hint);
mirror_enum!(PictureFormat <=> saved::PictureFormat: Jpeg, Png, Gif, WebP, Bmp, Tiff, JpegXl);
mirror_enum!(FileType <=> saved::FileType:
    Picture(format), Wav, Flac, Mp3, Ogg, M4a, Mp4, WebM, Avi, Avif, Heic, Jp2, Exr, Dicom, Pdf, Npy, Zip);
mirror_enum!(Problem <=> saved::Problem:
    Damage, UnreadableFile, MissingShard, EmptyShard, WrongCount, UnreadableSidecar, KindChanges,
    MeaningChanges, Misfit, OverLimit, BrokenPicture, WrongFormat, WrongSize, InvertedBox, BoxOutOfRange,
    UnevenBoxes, UnknownClass, WrongClassName, NotFinite, UndecodablePicture, Duplicate,
    RotatedUnderLabels, Rotated, JpegTrailer, DamagedPicture, FaultyPicture, NearDuplicate);

/// Converts both ways between a live struct and its frozen copy. Each field is moved as it is, or
/// `by` one of the functions below. A field that only one of them has does not compile.
macro_rules! mirror_struct {
    ($live:ident <=> $saved:ty: $($field:ident $(by $convert:ident)?),+ $(,)?) => {
        impl From<$live> for $saved {
            fn from(live: $live) -> Self {
                Self { $($field: $($convert)?(live.$field)),+ }
            }
        }

        impl From<$saved> for $live {
            fn from(saved: $saved) -> Self {
                Self { $($field: $($convert)?(saved.$field)),+ }
            }
        }
    };
}

fn one<A: Into<B>, B>(value: A) -> B {
    value.into()
}

fn optional<A: Into<B>, B>(value: Option<A>) -> Option<B> {
    value.map(A::into)
}

fn each<A: Into<B>, B, Collection: FromIterator<B>>(values: impl IntoIterator<Item = A>) -> Collection {
    values.into_iter().map(A::into).collect()
}

fn optional_each<A: Into<B>, B>(values: Option<Vec<A>>) -> Option<Vec<B>> {
    values.map(each)
}

fn pairs<K: Into<L>, V: Into<W>, L, W, Map: FromIterator<(L, W)>>(
    entries: impl IntoIterator<Item = (K, V)>,
) -> Map {
    entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

mirror_struct!(Stats <=> saved::Stats:
    records, damaged, message_types by pairs, keys by pairs, has_more_keys, problems by pairs, pictures,
    annotated, classes by one, box_classes by one, with_boxes, with_unusable_boxes);
mirror_struct!(FeatureKey <=> saved::FeatureKey: name, is_steps);
mirror_struct!(KeyStats <=> saved::KeyStats:
    present, empty, kinds by pairs, natures by pairs, origins by each, is_list, length by one,
    step_length by one, shaped, dims by each, is_irregular, value_size by one, total by one, lines, pictures,
    channels by one, picture_dtypes by each, palettes, file_types by each, has_media, range by optional,
    distinct by one, odd, stated, role by one);
mirror_struct!(Bounds <=> saved::Bounds: min, max);
mirror_struct!(Distinct <=> saved::Distinct: ints by pairs, texts by pairs, is_over_limit, is_class);
mirror_struct!(Tally <=> saved::Tally: count, first by each);
mirror_struct!(ClassCounts <=> saved::ClassCounts: key, counts by pairs, is_over_limit);
mirror_struct!(Class <=> saved::Class: id, text);
mirror_struct!(ChunkEntry <=> saved::ChunkEntry: records, damaged, blob, groups);

mirror_struct!(ScanChunk <=> saved::Chunk: features by each, pictures by each);
mirror_struct!(FeatureSummary <=> saved::FeatureSummary:
    key by one, size_runs by each, inline_values by optional, odd_positions);
mirror_struct!(FeatureSizes <=> saved::FeatureSizes: values, steps, elements, stored, json, media by optional);
mirror_struct!(BoundingBox <=> saved::BoundingBox: corners, class by one, is_crowd);

mirror_struct!(NumberRange <=> saved::NumberRange: low by one, high by one);
mirror_struct!(Occurrence <=> saved::Occurrence: shard, record, cause);
mirror_struct!(SizeRun <=> saved::SizeRun: end, sizes by optional);
mirror_struct!(PackedLists <=> saved::PackedLists: kind by one, bytes);
mirror_struct!(LabelledPicture <=> saved::LabelledPicture:
    position, file_type by one, size, width, height, annotated_size, class by optional, boxes by optional_each);

impl From<Media> for saved::Media {
    fn from(live: Media) -> Self {
        match live {
            Media::File { file_type, size } => Self::File { file_type: file_type.into(), size },
            Media::Folder => Self::Folder,
        }
    }
}

impl From<saved::Media> for Media {
    fn from(saved: saved::Media) -> Self {
        match saved {
            saved::Media::File { file_type, size } => Self::File { file_type: file_type.into(), size },
            saved::Media::Folder => Self::Folder,
        }
    }
}
