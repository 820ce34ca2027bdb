//! The bytes of what version 2 adds, written out from postcard's wire specification.

use super::*;

#[test]
fn the_fields_of_a_scan() {
    let no_classes = || ClassCounts { key: None, counts: Vec::new(), is_over_limit: false };
    let stats = Stats {
        records: 10,
        damaged: 0,
        message_types: Vec::new(),
        keys: Vec::new(),
        has_more_keys: false,
        problems: Vec::new(),
        pictures: 0,
        annotated: 0,
        classes: no_classes(),
        box_classes: no_classes(),
        with_boxes: 0,
        with_unusable_boxes: 11,
    };
    let chunks = vec![ChunkEntry { records: 18..19, damaged: vec![21], blob: 22, groups: 23 }];
    let scan = Scan { rules_revision: 9, stats, chunks, has_whole_chunks: false };
    let golden = [&[9, 10][..], &[0; 14], &[11], &[1, 18, 19, 1, 21, 22, 23]].concat();
    assert_eq!(postcard::to_stdvec(&scan).unwrap(), golden);
    assert_eq!(postcard::from_bytes::<Scan>(&golden).unwrap(), scan);
}

#[test]
fn the_parts_of_a_chunk() {
    // XXH3 of no bytes is 0x2d06800538d394c2, which leaves 2 when divided by 4.
    let key = FeatureKey { name: Vec::new(), is_steps: true };
    let feature = FeatureSummary { key, size_runs: Vec::new(), inline_values: None, odd_positions: vec![7] };
    let chunk = Chunk { features: vec![feature], pictures: Vec::new() };
    let golden: [&[u8]; 5] = [&[0], &[0], &[0], &[1, 0, 1, 0, 0, 1, 7], &[0]];
    assert_eq!(chunk_parts(&chunk, 4).unwrap(), golden);
}

#[test]
fn the_variants_keep_the_numbers_of_version_1_and_add_to_them() {
    let natures = [Nature::Numbers(DType::U8), Nature::Text, Nature::Assorted, Nature::TextTensors];
    assert_eq!(postcard::to_stdvec(&natures).unwrap(), [0, 1, 1, 7, 8]);
    let problems = [Problem::Duplicate, Problem::RotatedUnderLabels, Problem::Rotated, Problem::JpegTrailer];
    assert_eq!(postcard::to_stdvec(&problems).unwrap(), [20, 21, 22, 23]);
    assert_eq!(postcard::to_stdvec(&[Problem::DamagedPicture, Problem::FaultyPicture]).unwrap(), [24, 25]);
    assert_eq!(postcard::to_stdvec(&Problem::NearDuplicate).unwrap(), [26]);
    let file_types =
        [FileType::Picture(PictureFormat::Tiff), FileType::Picture(PictureFormat::JpegXl), FileType::Zip];
    assert_eq!(postcard::to_stdvec(&file_types).unwrap(), [0, 5, 0, 6, 16]);
    let roles = [Role::Stored, Role::Positional, Role::Folded, Role::Tagged, Role::Inner, Role::Stacked];
    assert_eq!(postcard::to_stdvec(&roles).unwrap(), [0, 1, 2, 3, 4, 5]);
    for number in 0..=20 {
        let older: crate::state::v1::Problem = postcard::from_bytes(&[number]).unwrap();
        assert_eq!(postcard::from_bytes::<Problem>(&[number]).unwrap(), older.into());
    }
}

#[test]
fn the_statistics_of_a_key() {
    let bounds = |min| Bounds { min, max: min + 1 };
    let stats = KeyStats {
        present: 1,
        empty: 2,
        kinds: Vec::new(),
        natures: vec![(Nature::Opaque, Tally { count: 3, first: Vec::new() })],
        origins: vec![Origin::Hint],
        is_list: true,
        length: bounds(10),
        step_length: bounds(12),
        shaped: 14,
        dims: vec![bounds(15)],
        is_irregular: false,
        value_size: bounds(17),
        total: FeatureSizes { values: 19, steps: 20, elements: 21, stored: 22, json: 23, media: None },
        lines: 24,
        pictures: 25,
        channels: bounds(26),
        picture_dtypes: vec![DType::U16],
        palettes: 28,
        file_types: vec![FileType::Mp3],
        has_media: true,
        range: None,
        distinct: Distinct { ints: Vec::new(), texts: Vec::new(), is_over_limit: true, is_class: false },
        odd: 29,
        stated: 30,
        role: Role::Stacked,
    };
    let golden = [
        &[1, 2, 0, 1, 6, 3, 0, 1, 5, 1, 10, 11, 12, 13, 14, 1, 15, 16, 0, 17, 18][..],
        &[19, 20, 21, 22, 23, 0, 24, 25, 26, 27, 1, 2, 28, 1, 3, 1, 0, 0, 0, 1, 0, 29, 30, 5],
    ];
    assert_eq!(postcard::to_stdvec(&stats).unwrap(), golden.concat());
}

#[test]
fn the_fields_of_a_layout() {
    let layout = Layout { marks: vec![RowMark { row: 5, offset: 6, count: 7 }] };
    assert_eq!(postcard::to_stdvec(&layout).unwrap(), [1, 5, 6, 7]);
    assert_eq!(postcard::from_bytes::<Layout>(&[1, 5, 6, 7]).unwrap(), layout);
}
