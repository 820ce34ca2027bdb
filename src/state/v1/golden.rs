//! The bytes of every variant and every field, written out from postcard's wire specification.

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::*;

#[track_caller]
fn holds<T: Debug + PartialEq + Serialize + DeserializeOwned>(value: T, golden: &[u8]) {
    assert_eq!(postcard::to_stdvec(&value).unwrap(), golden, "{value:?}");
    assert_eq!(postcard::from_bytes::<T>(golden).unwrap(), value);
}

/// The variants are numbered from `first` on.
#[track_caller]
fn numbered<T: Debug + PartialEq + Serialize + DeserializeOwned>(first: u8, variants: Vec<T>) {
    for (number, variant) in (first..).zip(variants) {
        holds(variant, &[number]);
    }
}

#[track_caller]
fn ends_before<T: DeserializeOwned>(number: u8) {
    assert!(postcard::from_bytes::<T>(&[number, 0, 0, 0, 0, 0, 0, 0, 0]).is_err(), "a variant was added");
}

#[test]
fn the_variants_of_an_index() {
    numbered(0, vec![Damage::Payload, Damage::Header, Damage::Framing, Damage::Cut]);
    holds(Damage::TooLarge(300), &[4, 0xac, 2]);
    holds(Damage::Stream("cut".into()), b"\x05\x03cut");
    ends_before::<Damage>(6);
    numbered(0, vec![Codec::Gzip, Codec::Zlib, Codec::Deflate]);
    ends_before::<Codec>(3);
}

#[test]
fn the_variants_of_types_and_numbers() {
    numbered(0, vec![Kind::Bytes, Kind::Float, Kind::Int64, Kind::Double, Kind::UInt64, Kind::Bool]);
    ends_before::<Kind>(6);
    numbered(0, vec![DType::Bool, DType::U8, DType::U16, DType::U32, DType::U64]);
    numbered(5, vec![DType::I8, DType::I16, DType::I32, DType::I64]);
    numbered(9, vec![DType::F16, DType::F32, DType::F64, DType::C64, DType::C128]);
    holds(DType::Bytes(7), &[14, 7]);
    ends_before::<DType>(15);
    holds(Number::Int(-2), &[0, 3]);
    holds(Number::UInt(2), &[1, 2]);
    holds(Number::Single(1.0), &[2, 0, 0, 0x80, 0x3f]);
    holds(Number::Double(1.0), &[3, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f]);
    ends_before::<Number>(4);
}

#[test]
fn the_variants_of_meanings() {
    use FileType::*;
    use PictureFormat::*;
    holds(Nature::Numbers(DType::I64), &[0, 8]);
    holds(Nature::Text, &[1]);
    holds(Nature::Picture(DType::U8), &[2, 1]);
    holds(Nature::Array(DType::F32), &[3, 10]);
    numbered(4, vec![Nature::File, Nature::Strings, Nature::Opaque, Nature::Assorted]);
    ends_before::<Nature>(8);
    numbered(0, vec![Origin::Stored, Origin::Header, Origin::Tensor]);
    numbered(3, vec![Origin::Siblings, Origin::Metadata, Origin::Hint]);
    ends_before::<Origin>(6);
    numbered(0, vec![Jpeg, Png, Gif, WebP, Bmp, Tiff]);
    ends_before::<PictureFormat>(6);
    holds(Picture(Gif), &[0, 2]);
    numbered(1, vec![Wav, Flac, Mp3, Ogg, M4a, Mp4, WebM, Avi, Avif, Heic, Jp2, Exr, Dicom, Pdf, Npy, Zip]);
    ends_before::<FileType>(17);
    holds(Media::File { file_type: Flac, size: 9 }, &[0, 2, 9]);
    holds(Media::Folder, &[1]);
    ends_before::<Media>(2);
}

#[test]
fn the_variants_of_problems() {
    use Problem::*;
    numbered(0, vec![Damage, UnreadableFile, MissingShard, EmptyShard, WrongCount, UnreadableSidecar]);
    numbered(6, vec![KindChanges, MeaningChanges, Misfit, OverLimit, BrokenPicture, WrongFormat]);
    numbered(12, vec![WrongSize, InvertedBox, BoxOutOfRange, UnevenBoxes, UnknownClass, WrongClassName]);
    numbered(18, vec![NotFinite, UndecodablePicture, Duplicate]);
    ends_before::<Problem>(21);
}

#[test]
fn the_fields_of_an_index() {
    let blobs = vec![BlobExtent { offset: 12, length: 13, crc: 14 }];
    holds(Preamble { identity: b"v".into(), blobs }, &[1, b'v', 1, 12, 13, 14]);

    let checkpoint = Some(Checkpoint { stored_offset: 22, unread_bits: 7, window_blob: 23 });
    let marks = vec![Mark { inflated_offset: 20, stored_offset: 21, checkpoint }];
    let compression =
        Compression { codec: Codec::Deflate, marks, is_complete: false, fault: Some("f".into()) };
    let index = Index {
        carries: vec![10],
        end: 11,
        damage: vec![(12, Damage::Cut)],
        is_complete: true,
        compression: Some(compression),
    };
    holds(index, &[1, 10, 11, 1, 12, 3, 1, 1, 2, 1, 20, 21, 1, 22, 7, 23, 0, 1, 1, b'f']);
}

const KEY: &[u8] = &[1, b'k', 1];
const SIZES: &[u8] = &[30, 31, 32, 33, 34, 1, 1];
const CLASS: &[u8] = &[1, 6, 1, 1, b'c'];
const TALLY: &[u8] = &[40, 1, 41, 42, 1, b'w'];

fn key() -> FeatureKey {
    FeatureKey { name: b"k".into(), is_steps: true }
}

fn sizes() -> FeatureSizes {
    FeatureSizes { values: 30, steps: 31, elements: 32, stored: 33, json: 34, media: Some(Media::Folder) }
}

fn class() -> Class {
    Class { id: Some(3), text: Some("c".into()) }
}

fn tally() -> Tally {
    Tally { count: 40, first: vec![Occurrence { shard: 41, record: 42, cause: "w".into() }] }
}

#[test]
fn the_fields_of_a_chunk() {
    let feature = FeatureSummary {
        key: key(),
        size_runs: vec![SizeRun { end: 10, sizes: Some(sizes()) }],
        inline_values: Some(PackedLists { kind: Kind::Int64, bytes: vec![1, 11] }),
    };
    let picture = LabelledPicture {
        position: 12,
        file_type: FileType::Zip,
        size: 13,
        width: 14,
        height: 15,
        annotated_size: Some(17),
        class: Some(class()),
        boxes: Some(vec![BoundingBox { corners: [0.0, 0.5, 1.0, 2.0], class: class(), is_crowd: true }]),
    };
    let corners = [0.0, 0.5, 1.0, 2.0].map(f64::to_le_bytes);
    let golden = [
        &[1][..],
        KEY,
        &[1, 10, 1],
        SIZES,
        &[1, 2, 2, 1, 11],
        &[1, 12, 16, 13, 14, 15, 1, 17, 1],
        CLASS,
        &[1, 1],
        corners.as_flattened(),
        CLASS,
        &[1],
    ];
    holds(Chunk { features: vec![feature], pictures: vec![picture] }, &golden.concat());
}

fn key_stats() -> (KeyStats, Vec<u8>) {
    let bounds = |min| Bounds { min, max: min + 1 };
    let stats = KeyStats {
        present: 50,
        empty: 51,
        kinds: vec![(Kind::Double, tally())],
        natures: vec![(Nature::Opaque, tally())],
        origins: vec![Origin::Hint],
        is_list: true,
        length: bounds(52),
        step_length: bounds(54),
        shaped: 56,
        dims: vec![bounds(57)],
        is_irregular: false,
        value_size: bounds(59),
        total: sizes(),
        lines: 61,
        pictures: 62,
        channels: bounds(63),
        picture_dtypes: vec![DType::U16],
        palettes: 65,
        file_types: vec![FileType::Pdf],
        has_media: true,
        range: Some(NumberRange { low: Number::Int(33), high: Number::UInt(67) }),
        distinct: Distinct {
            ints: vec![(34, 69)],
            texts: vec![(b"t".into(), 70)],
            is_over_limit: false,
            is_class: true,
        },
    };
    let golden = [
        &[50, 51, 1, 3][..],
        TALLY,
        &[1, 6],
        TALLY,
        &[1, 5, 1, 52, 53, 54, 55, 56, 1, 57, 58, 0, 59, 60],
        SIZES,
        &[61, 62, 63, 64, 1, 2, 65, 1, 14, 1, 1, 0, 66, 1, 67],
        &[1, 68, 69, 1, 1, b't', 70, 0, 1],
    ];
    (stats, golden.concat())
}

#[test]
fn the_fields_of_a_scan_and_its_revision() {
    let (key_stats, key_stats_golden) = key_stats();
    let stats = Stats {
        records: 10,
        damaged: 11,
        message_types: vec![("E".into(), 12)],
        keys: vec![(key(), key_stats)],
        has_more_keys: true,
        problems: vec![(Problem::Duplicate, tally())],
        pictures: 13,
        annotated: 14,
        classes: ClassCounts { key: Some(b"l".into()), counts: vec![(class(), 15)], is_over_limit: false },
        box_classes: ClassCounts { key: None, counts: Vec::new(), is_over_limit: true },
        with_boxes: 16,
        with_unusable_boxes: 17,
    };
    let chunks = vec![ChunkEntry { records: 18..19, damaged: vec![21], blob: 22 }];
    let mut scan = Scan { stats, chunks, rules_revision: 1 };
    let mut golden = [
        &[10, 11, 1, 1, b'E', 12, 1][..],
        KEY,
        &key_stats_golden,
        &[1, 1, 20],
        TALLY,
        &[13, 14, 1, 1, b'l', 1],
        CLASS,
        &[15, 0, 0, 0, 1, 16, 17],
        &[1, 18, 19, 1, 21, 22],
    ]
    .concat();
    assert_eq!(scan.to_bytes().unwrap(), golden);
    assert_eq!(Scan::from_bytes(&golden).unwrap(), scan);

    scan.rules_revision = 2;
    golden.push(2);
    assert_eq!(scan.to_bytes().unwrap(), golden);
    assert_eq!(Scan::from_bytes(&golden).unwrap(), scan);
}
