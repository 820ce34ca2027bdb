//! Damage costs the record that it lies in, is reported, and never becomes wrong bytes.

use std::fs;

use tfr_mount::{ErrorKind, Tree};

use crate::samples::Opening;
use crate::support::*;

/// None if the file is refused.
fn open(scratch: &Scratch, bytes: &[u8]) -> Option<Tree> {
    scratch.write("data/d.tfrecord", bytes);
    scratch.open("data/d.tfrecord", |_| {}).ok()
}

fn losing(written: &[Vec<u8>], lost: usize) -> Vec<Option<Vec<u8>>> {
    let mut expected = sound(written);
    expected[lost] = None;
    expected
}

#[test]
fn a_cut_at_any_byte_keeps_every_whole_record_and_is_reported() {
    let (scratch, written) = (Scratch::new(), numbered(0..3));
    let (file, size) = (framed(&written), framed(&written[..1]).len());
    for cut in 0..file.len() {
        let tree = open(&scratch, &file[..cut]).unwrap_or_else(|| panic!("refused at {cut}"));
        let expected = [sound(&written[..cut / size]), vec![None; usize::from(cut % size > 0)]].concat();
        assert_eq!(
            (tree.payloads(""), tree.warnings().len()),
            (expected, usize::from(cut % size > 0)),
            "cut at {cut}"
        );
    }
}

#[test]
fn a_flipped_bit_in_any_byte_loses_that_record_only() {
    let (scratch, written) = (Scratch::new(), numbered(0..3));
    let (file, size) = (framed(&written), framed(&written[..1]).len());
    for at in 0..file.len() {
        let mut bad = file.clone();
        bad[at] ^= 1 << (at % 8);
        assert_eq!(open(&scratch, &bad).unwrap().payloads(""), losing(&written, at / size), "byte {at}");
    }
}

#[test]
fn a_spoilt_gzip_serves_only_what_was_written_and_never_in_silence() {
    let (scratch, written) = (Scratch::new(), numbered(0..4));
    let file = gzip(&framed(&written));
    for at in 1..file.len() {
        let mut flipped = file.clone();
        flipped[at] ^= 1 << (at % 8);
        for (bad, is_cut) in [(&file[..at], true), (&flipped[..], false)] {
            let Some(tree) = open(&scratch, bad) else {
                // A spoilt trailer leaves every record readable, so it is no reason to refuse the file.
                assert!(at < file.len() - 8, "refused for byte {at}");
                continue;
            };
            let served = tree.payloads("");
            assert!(served.iter().flatten().all(|payload| written.contains(payload)), "byte {at}");
            assert!(served.contains(&None) || !is_cut && served == sound(&written), "byte {at}");
        }
    }
    let without_trailer = open(&scratch, &file[..file.len() - 8]).unwrap();
    assert_eq!(without_trailer.payloads(""), [sound(&written), vec![None]].concat());
    assert_says(&without_trailer.text("records/4/DAMAGED.txt"), &["d.tfrecord", "GZIP", "cut short"]);
}

#[test]
fn missing_bytes_and_broken_headers_lose_one_record_plain_or_gzipped() {
    let (scratch, written) = (Scratch::new(), numbered(0..10));
    let (file, size) = (framed(&written), framed(&written[..1]).len());
    for lost in [0, 4, 8, 9] {
        let (mut shortened, mut overwritten, mut huge) = (file.clone(), file.clone(), file.clone());
        shortened.drain(lost * size + 20..lost * size + 25);
        overwritten[lost * size..][..12].fill(b'X');
        huge[lost * size..][..12].copy_from_slice(&header(1 << 60));
        for bad in [shortened, overwritten, huge].into_iter().flat_map(|bad| [gzip(&bad), bad]) {
            let tree = open(&scratch, &bad).unwrap();
            assert_eq!(tree.payloads(""), losing(&written, lost));
            assert_eq!(tree.ls(&format!("records/{lost}")), "DAMAGED.txt");
            assert_says(
                &tree.text(&format!("records/{lost}/DAMAGED.txt")),
                &["d.tfrecord", &format!("offset {}", lost * size)],
            );
        }
    }
}

#[test]
fn a_record_that_lost_more_bytes_than_follow_it_costs_no_other() {
    let (scratch, written) = (Scratch::new(), [vec![vec![7; 100_000]], numbered(0..10)].concat());
    let mut file = framed(&written);
    file.drain(1000..51_000);
    assert_eq!(open(&scratch, &file).unwrap().payloads(""), losing(&written, 0));
    // The frames inside a cut record are not records of the file.
    let nested = framed([framed(numbered(0..10))]);
    assert_eq!(open(&scratch, &nested[..nested.len() - 9]).unwrap().payloads(""), [None]);
}

#[test]
fn zeros_after_the_last_record_are_one_damaged_record() {
    let (scratch, written) = (Scratch::new(), numbered(0..2));
    for file in [framed(&written), gzip(&framed(&written))] {
        assert_eq!(
            open(&scratch, &[file, vec![0; 5000]].concat()).unwrap().payloads(""),
            [sound(&written), vec![None]].concat()
        );
    }
}

#[test]
fn one_bad_shard_of_twenty_is_named_and_can_be_skipped() {
    let scratch = Scratch::new();
    for shard in 0..20 {
        let mut file = framed(numbered(3 * shard..3 * shard + 3));
        file[20] ^= u8::from(shard == 13);
        scratch.write(&format!("data/t-{shard:05}-of-00020"), file);
    }
    assert_says(
        &scratch.tfr("check data").exits(1).out,
        &["t-00013-of-00020, record 0 (39 of the dataset)", "CRC"],
    );
    assert_eq!(scratch.tfr("dump data").exits(1).out.lines().count(), 59);
    let (tree, skipping) = (scratch.tree(), scratch.tree_with(|options| options.skip_damaged = true));
    let column = tree.node("arrays/n.npy");
    assert_eq!(column.size().unwrap(), 128 + 60 * 8);
    assert_eq!(column.read(128 + 39 * 8, 8).unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(column.read(128 + 40 * 8, 8).unwrap(), 40i64.to_le_bytes());
    assert_eq!(skipping.npy("arrays/n.npy"), Npy::ints(&[59], (0..60).filter(|&n| n != 39)));
    assert_eq!(skipping.payloads(""), sound(&[numbered(0..39), numbered(40..60)].concat()));
    assert_eq!(skipping.ls("by/n/40"), "00000039");
}

#[test]
fn a_source_that_changes_gives_errors_and_never_other_bytes() {
    let (written, other) = (numbered(10..20), framed(numbered(20..30)));
    for pack in [|bytes: &[u8]| bytes.to_vec(), gzip] {
        let changes: [&dyn Fn(&Scratch); 4] = [
            &|scratch| drop(scratch.write("data/d.tfrecord", pack(&other))),
            &|scratch| drop(scratch.write("data/d.tfrecord", &pack(&framed(&written))[..40])),
            &|scratch| {
                fs::rename(scratch.write("new", pack(&other)), scratch.path("data/d.tfrecord")).unwrap()
            },
            &|scratch| fs::remove_file(scratch.path("data/d.tfrecord")).unwrap(),
        ];
        for (which, change) in changes.iter().enumerate() {
            let scratch = Scratch::new();
            open(&scratch, &pack(&framed(&written))).unwrap().ls("records");
            let tree = scratch.tree();
            tree.ls("records");
            change(&scratch);
            match tree.find("records/9/record.pb").and_then(|file| file.read(0, 1000)) {
                Ok(bytes) => assert!(which >= 2 && bytes == written[9]),
                Err(error) => assert_says(&error.to_string(), &["d.tfrecord"]),
            }
        }
    }
}

#[test]
fn a_source_that_grows_keeps_serving_what_it_had() {
    use std::io::Write;

    let scratch = Scratch::with(numbered(0..3));
    let (tree, more) = (scratch.tree(), framed(numbered(3..4)));
    let mut file = fs::File::options().append(true).open(scratch.path("data/d.tfrecord")).unwrap();
    for half in more.chunks(more.len() / 2 + 1) {
        file.write_all(half).unwrap();
        assert_eq!(tree.payloads(""), sound(&numbered(0..3)));
    }
    assert_eq!(scratch.tree().payloads(""), sound(&numbered(0..4)));
}

/// Counting walks stretches of 16 MiB on several cores, and all but the first have to guess their start.
#[test]
fn a_large_file_is_counted_right_whatever_lies_where_two_walks_meet() {
    const RECORDS: usize = 10_000;
    const FRAME_BYTES: usize = 4016;
    let plain = |number: usize| (number as u32).to_le_bytes().repeat(1000);
    let holding_frames = |number: usize| framed(vec![(number as u32).to_le_bytes(); 200]);
    // The first read indexes the first 256 KiB, and the stretches start there.
    let seam = ((16 << 20) + (256 << 10)) / FRAME_BYTES;
    let makers: [&dyn Fn(usize) -> Vec<u8>; 2] = [&plain, &holding_frames];
    for make in makers {
        let written: Vec<_> = (0..RECORDS).map(make).collect();
        for lost in [None, Some(seam), Some(seam + 1), Some(seam + 2)] {
            let mut file = framed(&written);
            assert_eq!(file.len(), RECORDS * FRAME_BYTES);
            if let Some(lost) = lost {
                file[lost * FRAME_BYTES] ^= 1;
            }
            let scratch = Scratch::new();
            scratch.write("data/d.tfrecord", &file);
            let table = Opening::default().open(&scratch).table().clone();
            table.payload(0).unwrap();

            assert_eq!(table.len().unwrap(), RECORDS as u64);
            for (row, payload) in written.iter().enumerate() {
                let is_served = table.payload(row as u64).is_ok_and(|served| served.as_ref() == payload);
                assert_eq!(is_served, Some(row) != lost, "row {row} with {lost:?} lost");
            }
        }
    }
}
