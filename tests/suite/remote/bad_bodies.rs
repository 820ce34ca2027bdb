//! Answers with the right length and ETag but the wrong bytes, and objects that really are damaged.

use std::io::Write;
use std::ops::Range;

use flate2::Compression;
use flate2::write::DeflateEncoder;

use super::large_records;
use crate::support::server::Server;
use crate::support::*;

const BLOCK: usize = 2 << 20;
const RECORDS: u64 = 320;
const URL: &str = "s3://bucket/d.tfrecord";

/// Inverts these bytes of the object in the next so many answers that hold any of them.
fn spoil(server: &Server, spoilt: Range<usize>, mut answers: usize) {
    server.rewrite(move |request, answer| {
        let Some(range) = request.range() else { return };
        let overlap = spoilt.start.max(range.start)..spoilt.end.min(range.end);
        // The first request asks for one byte, only to learn the size.
        if answers == 0 || overlap.is_empty() || range.len() == 1 {
            return;
        }
        answers -= 1;
        for offset in overlap {
            answer.body[offset - range.start] ^= 0xff;
        }
    });
}

fn raw_deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

/// Plain, gzipped and without a checksum.
fn each_form(records: &[Vec<u8>]) -> [Vec<u8>; 3] {
    let plain = framed(records);
    [gzip(&plain), raw_deflate(&plain), plain]
}

/// Where the frame of a record starts.
fn offset_of(records: &[Vec<u8>], number: usize) -> usize {
    framed(&records[..number]).len()
}

#[track_caller]
fn assert_all_is_sound(server: &Server, scratch: &Scratch) {
    let run = server.run(scratch, TFR, &format!("cat {URL} -p arrays/n.npy")).ok();
    assert_eq!(Npy::parse(&run.bytes), Npy::ints(&[RECORDS as usize], 0..RECORDS as i64));
    assert_eq!(run.err, "");
    assert_eq!(server.run(scratch, TFR, &format!("count {URL}")).ok().out, format!("{RECORDS}\n"));
}

#[test]
fn one_bad_body_is_fetched_again_and_saves_no_damage() {
    for file in each_form(&large_records(RECORDS)) {
        let size = file.len();
        let server = Server::new([("d.tfrecord", file)]);
        let one_byte = BLOCK + 5000..BLOCK + 5001;
        for spoilt in [0..BLOCK, BLOCK..2 * BLOCK, one_byte, size - 30_000..size] {
            for first_command in ["count", "index"] {
                let scratch = Scratch::new();
                spoil(&server, spoilt.clone(), 1);
                assert_eq!(server.run(&scratch, TFR, &format!("{first_command} {URL}")).ok().err, "");
                assert_all_is_sound(&server, &scratch);
            }
        }
    }
}

#[test]
fn a_bad_body_under_a_saved_index_is_fetched_again() {
    let records = large_records(RECORDS);
    for file in each_form(&records) {
        let scratch = Scratch::new();
        let growth = file.len() as f64 / offset_of(&records, records.len()) as f64;
        let middle = ((offset_of(&records, 250) + 10_000) as f64 * growth) as usize;
        let server = Server::new([("d.tfrecord", file)]);
        server.run(&scratch, TFR, &format!("count {URL}")).ok();
        for spoilt in [middle..middle + 1, middle - 200_000..middle + 200_000] {
            spoil(&server, spoilt, 1);
            let run = server.run(&scratch, TFR, &format!("cat {URL} -p records/250/record.pb")).ok();
            assert!(run.bytes == records[250]);
        }
    }
}

#[cfg(feature = "fuse")]
#[test]
fn a_bad_body_for_one_frame_of_a_verified_episode_is_fetched_again() {
    use crate::support::mounted::*;

    needs_fuse!();
    let frame = |episode: u64, number: u64| noise(100 * episode + number, 20_000);
    let episode = |episode| example([("raw", strings((0..100).map(|number| frame(episode, number))))]);
    let records: Vec<_> = (0..24).map(episode).collect();
    let scratch = Scratch::new();
    let server = Server::new([("d.tfrecord", framed(&records))]);
    let mount = scratch.adopt(server.run(&scratch, TFR_MOUNT, &format!("{URL} mnt --cache-size 4M")));
    // The later episodes push the bytes of the first out of the cache.
    for episode in 0..24 {
        assert!(mount.read(&format!("records/{episode}/raw/0000.bin")) == frame(episode, 0));
    }

    let within_frame_50 = offset_of(&records, 1) / 2 + 10_000;
    spoil(&server, within_frame_50..within_frame_50 + 1, 1);
    let requests_before = server.state().requests;
    assert!(mount.read("records/0/raw/0050.bin") == frame(0, 50));
    assert!(server.state().requests >= requests_before + 2);
}

#[test]
fn a_checksum_that_was_indexed_wrong_does_not_cost_its_record() {
    let scratch = Scratch::new();
    let records = numbered(0..3);
    let server = Server::new([("d.tfrecord", framed(&records))]);
    let footer = offset_of(&records, 2) - 4;
    spoil(&server, footer..footer + 1, 1);
    server.run(&scratch, TFR, &format!("count {URL}")).ok();
    assert_eq!(
        server.run(&scratch, TFR, &format!("cat {URL} -p records/1/record.pb")).ok().bytes,
        records[1]
    );
}

#[test]
fn real_damage_costs_one_more_fetch_of_each_block_at_most() {
    let records = large_records(RECORDS);
    let mut bad_payloads = framed(&records);
    let mut bad_headers = framed(&records);
    for number in (5..records.len()).step_by(10) {
        bad_payloads[offset_of(&records, number) + 100] ^= 1;
        bad_headers[offset_of(&records, number)..][..12].fill(0xff);
    }
    let cut_stream = gzip(&framed(&records))[..3 * BLOCK].to_vec();
    for file in [gzip(&bad_payloads), gzip(&bad_headers), bad_payloads, bad_headers, cut_stream] {
        let scratch = Scratch::new();
        let size = file.len();
        scratch.write("d.tfrecord", &file);
        let server = Server::new([("d.tfrecord", file)]);
        let remote = server.run(&scratch, TFR, "check s3://bucket/ --json").exits(1).json();
        let local = scratch.tfr("check d.tfrecord --json").exits(1).json();
        assert_eq!(remote["records"], local["records"]);
        assert_eq!(remote["problems"][0]["count"], local["problems"][0]["count"]);
        let sent = server.state().bytes_sent;
        assert!(size < sent && sent <= 2 * size, "{sent} bytes were sent of {size}");
    }
}

#[test]
fn bytes_that_differ_each_time_are_an_error_and_no_damage() {
    let scratch = Scratch::new();
    let server = Server::new([("d.tfrecord", framed(numbered(0..100)))]);
    let mut filler = 0;
    server.rewrite(move |request, answer| {
        if request.range().is_some() {
            filler += 1;
            answer.body[100..200].fill(filler);
        }
    });
    let run = server.run(&scratch, TFR, "count s3://bucket/").exits(2);
    assert_says(&run.err, &["s3://bucket/d.tfrecord", "other bytes each time", "proxy"]);
    server.rewrite(|_, _| {});
    assert_eq!(server.run(&scratch, TFR, "count s3://bucket/").ok().out, "100\n");
}

#[test]
fn check_replaces_an_index_that_a_lasting_fault_has_spoilt() {
    let scratch = Scratch::new();
    let server = Server::new([("d.tfrecord", framed(large_records(RECORDS)))]);
    spoil(&server, BLOCK..2 * BLOCK, usize::MAX);
    server.run(&scratch, TFR, &format!("index {URL}")).exits(1);
    server.rewrite(|_, _| {});
    server.run(&scratch, TFR, &format!("count {URL}")).exits(1);
    // A key in the options makes the command read records before it checks.
    server.run(&scratch, TFR, &format!("check {URL} --class-key n")).ok();
    server.run(&scratch, TFR, &format!("check {URL}")).ok();
    assert_all_is_sound(&server, &scratch);
}
