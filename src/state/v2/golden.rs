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
    let feature = FeatureSummary { key, size_runs: Vec::new(), inline_values: None };
    let chunk = Chunk { features: vec![feature], pictures: Vec::new() };
    let golden: [&[u8]; 5] = [&[0], &[0], &[0], &[1, 0, 1, 0, 0], &[0]];
    assert_eq!(chunk_parts(&chunk, 4).unwrap(), golden);
}

#[test]
fn the_fields_of_a_layout() {
    let layout = Layout { marks: vec![RowMark { row: 5, offset: 6, count: 7 }] };
    assert_eq!(postcard::to_stdvec(&layout).unwrap(), [1, 5, 6, 7]);
    assert_eq!(postcard::from_bytes::<Layout>(&[1, 5, 6, 7]).unwrap(), layout);
}
