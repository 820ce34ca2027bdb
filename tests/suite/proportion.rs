//! Work is sized by the request. It is counted, in bytes of source and in values made, and never timed.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::support::mounted::needs_fuse;
use crate::support::*;

const PAGE: u64 = 4096;

/// Opens a file so that the kernel asks for just the pages that are read.
fn open_for_random_reads(path: &std::path::Path) -> File {
    let file = File::open(path).unwrap();
    nix::fcntl::posix_fadvise(&file, 0, 0, nix::fcntl::PosixFadviseAdvice::POSIX_FADV_RANDOM).unwrap();
    file
}

#[test]
fn a_random_pread_reads_only_the_records_that_its_pages_touch() {
    needs_fuse!();
    const ROWS: u64 = 3000;
    const ROW_BYTES: u64 = 4 * 700;
    let payloads: Vec<_> = (0..ROWS).map(|row| example([("x", floats([row as f32; 700]))])).collect();
    let record_bytes = framed(&payloads[..1]).len() as u64;
    let scratch = Scratch::with(payloads);
    let mount = scratch.mount("data");
    let file = open_for_random_reads(&mount.join("arrays/x.npy"));
    let header_bytes = file.metadata().unwrap().len() - ROWS * ROW_BYTES;

    // They lie pages apart, so that none finds a page of another in the kernel's cache.
    let mut rows: Vec<u64> = (10..ROWS - 10).step_by(40).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    let mut records_touched = 0;
    let before = mount.meter("source_bytes_read");
    for row in rows {
        let offset = header_bytes + row * ROW_BYTES;
        let mut bytes = [0; ROW_BYTES as usize];
        file.read_exact_at(&mut bytes, offset).unwrap();
        assert_eq!(bytes, [(row as f32).to_le_bytes(); 700].as_flattened());
        let pages = offset / PAGE * PAGE..(offset + ROW_BYTES).next_multiple_of(PAGE);
        records_touched +=
            (pages.end - header_bytes).div_ceil(ROW_BYTES) - (pages.start - header_bytes) / ROW_BYTES;
    }
    assert_eq!(mount.meter("source_bytes_read") - before, records_touched * record_bytes);
}

/// A PNG whose header is whole and whose pixels do not decode. Decoding it cannot go unnoticed.
fn undecodable_png(width: u32, height: u32) -> Vec<u8> {
    let mut file = png(width, height, 0);
    let pixels_start = file.windows(4).position(|chunk_type| chunk_type == b"IDAT").unwrap() + 4;
    file[pixels_start..][..16].fill(0xff);
    file
}

#[test]
fn a_read_decodes_only_the_frames_that_it_covers() {
    const FRAME_BYTES: usize = 80 * 60 * 3;
    let frame = |number| if number == 3 { png(80, 60, 5) } else { undecodable_png(80, 60) };
    let episode = example([("frames", strings((0..6).map(frame)))]);
    let tree = Scratch::with([&episode, &episode]).into_tree();
    let file = tree.node("arrays/frames.npy");
    let header_bytes = file.size().unwrap() as usize - 12 * FRAME_BYTES;
    assert!(file.read(0, header_bytes).unwrap().ends_with(b"\n"));

    let expected = pixels(80, 60, 5).into_raw();
    let start = (header_bytes + (6 + 3) * FRAME_BYTES) as u64;
    assert_eq!(file.read(start, FRAME_BYTES).unwrap(), expected);
    assert_eq!(file.read(start + 100, 1000).unwrap(), expected[100..1100]);
    for beyond in [start - 1, start + 1] {
        assert_eq!(file.read(beyond, FRAME_BYTES).unwrap_err().kind(), tfr_mount::ErrorKind::Damaged);
    }
}

#[test]
fn a_picture_that_is_read_in_parts_is_made_once_and_a_long_read_takes_each_record_once() {
    needs_fuse!();
    let payloads: Vec<_> =
        (0..200).map(|shade| example([("image", strings([png(16, 16, shade)]))])).collect();
    let stored_bytes = framed(&payloads).len() as u64;
    let largest_record = payloads.iter().map(|payload| framed([payload]).len()).max().unwrap() as u64;
    let scratch = Scratch::with(payloads);
    let mount = scratch.mount("data");

    let file = open_for_random_reads(&mount.join("arrays/image.200x200.npy"));
    let picture_start = 150 * 200 * 200 * 3 + 2 * PAGE;
    let before = mount.meter("source_bytes_read");
    for page in [20, 3, 11, 0] {
        file.read_exact_at(&mut [0; 100], picture_start + page * PAGE).unwrap();
    }
    assert!((1..=largest_record).contains(&(mount.meter("source_bytes_read") - before)));

    let before = mount.meter("source_bytes_read");
    mount.read("arrays/image.201x201.npy");
    let bytes_read = mount.meter("source_bytes_read") - before;
    assert!((stored_bytes..stored_bytes * 5 / 4).contains(&bytes_read), "{bytes_read} of {stored_bytes}");
}

#[test]
fn one_column_of_thousands_reads_about_its_own_bytes() {
    needs_fuse!();
    const ROWS: usize = 500;
    let record =
        |row: usize| example((0..2000).map(|key| (format!("key{key}"), floats([(row + key) as f32]))));
    let scratch = Scratch::with((0..ROWS).map(record));
    scratch.tfr("index data").ok();
    let mount = scratch.mount("data --cache-size 16M");
    mount.read("arrays/key0.npy");

    let before = mount.bytes_read_from_any_file();
    for key in (100..2000).step_by(100) {
        let expected = Npy::floats(&[ROWS], (key..key + ROWS).map(|value| value as f32));
        assert_eq!(Npy::parse(&mount.read(&format!("arrays/key{key}.npy"))), expected);
    }
    let per_column = (mount.bytes_read_from_any_file() - before) / 19;
    assert!(per_column < 5 * 4 * ROWS as u64, "{per_column} bytes a column");
}

#[test]
fn a_scan_is_no_second_copy_of_many_equal_keys() {
    let record =
        |row: usize| example((0..40).map(|key| (format!("key{key}"), floats([(row * key) as f32; 200]))));
    let scratch = Scratch::with((0..200).map(record));
    scratch.tfr("index data").ok();
    let bytes_of = |pattern: &str| scratch.shell(&format!("cat {pattern}")).ok().bytes.len();
    assert!(bytes_of("cache/tfr-mount/*") < bytes_of("data/*") / 10);

    let tree = scratch.tree();
    for key in [0, 39] {
        let values = (0..200).flat_map(|row| [(row * key) as f32; 200]);
        assert_eq!(tree.npy(&format!("arrays/key{key}.npy")), Npy::floats(&[200, 200], values));
    }
}

#[test]
fn the_sizes_under_summary_are_found_once() {
    needs_fuse!();
    let sentence = |n: usize| format!("a sentence, numbered \"{n}\"");
    for first_use in ["tfr index data", "tfr ls -l data -p summary"] {
        let scratch = Scratch::with((0..10_000).map(|n| example([("text", strings([sentence(n)]))])));
        scratch.shell(first_use).ok();
        let mount = scratch.mount("data");
        scratch.shell("ls -l mnt/summary").ok();
        assert!(mount.meter("source_bytes_read") < 10_000, "{first_use}: {}", mount.status());

        let table = String::from_utf8(mount.read("summary/table.csv")).unwrap();
        assert_eq!(table.lines().count(), 1 + 10_000);
        assert!(table.ends_with(",\"a sentence, numbered \"\"9999\"\"\"\n"));
    }
}

#[test]
fn a_random_frame_of_a_verified_episode_reads_about_its_own_bytes() {
    needs_fuse!();
    const EPISODES: usize = 8;
    const FRAMES: usize = 200;
    const FRAME_BYTES: usize = 64 * 64 * 3;
    let raw = |episode: usize, frame: usize| noise((episode * FRAMES + frame) as u64, FRAME_BYTES);
    let file = |episode, frame| {
        encoded(&image::RgbImage::from_raw(64, 64, raw(episode, frame)).unwrap(), image::ImageFormat::Png)
    };
    let episode = |episode| {
        let pictures = strings((0..FRAMES).map(|frame| file(episode, frame)));
        example([("image", pictures), ("raw", strings((0..FRAMES).map(|frame| raw(episode, frame))))])
    };
    let scratch = Scratch::with((0..EPISODES).map(episode));
    let mount = scratch.mount("data --cache-size 4M");
    let read_frame = |path: &str, frames_from_the_end: usize| {
        let file = open_for_random_reads(&mount.join(path));
        let offset = file.metadata().unwrap().len() - (frames_from_the_end * FRAME_BYTES) as u64;
        let mut bytes = vec![0; FRAME_BYTES];
        file.read_exact_at(&mut bytes, offset).unwrap();
        bytes
    };
    assert!(mount.join("arrays/image.npy").exists());
    for episode in 0..EPISODES {
        assert!(mount.join(format!("records/{episode}/image/0000.png")).exists());
    }

    // The last episodes may still be in memory.
    for episode in 0..EPISODES / 2 {
        let before = mount.meter("source_bytes_read");
        assert!(mount.read(&format!("records/{episode}/image/0017.png")) == file(episode, 17));
        assert!(mount.read(&format!("files/image/{episode:08}/0018.png")) == file(episode, 18));
        assert!(mount.read(&format!("records/{episode}/raw/0019.bin")) == raw(episode, 19));
        let pixels = Npy::parse(&mount.read(&format!("records/{episode}/image/0020.npy")));
        assert!(pixels == Npy::new("|u1", &[64, 64, 3], raw(episode, 20)));
        assert!(read_frame(&format!("records/{episode}/image.npy"), 50) == raw(episode, 150));
        let later_frames = (EPISODES - 1 - episode) * FRAMES;
        assert!(read_frame("arrays/image.npy", later_frames + 100) == raw(episode, 100));
        assert!(read_frame("arrays/raw.bytes.npy", later_frames + 100) == raw(episode, 100));
        let frames_read = (mount.meter("source_bytes_read") - before) / FRAME_BYTES as u64;
        assert!((7..=14).contains(&frames_read), "{frames_read} frames for 7");
    }

    // Each frame has a checksum of its own.
    let mut stored = std::fs::read(scratch.path("data/d.tfrecord")).unwrap();
    let spoilt = file(0, 60);
    let start = stored.windows(spoilt.len()).position(|bytes| bytes == spoilt).unwrap();
    stored[start + 100] ^= 1;
    scratch.write("data/d.tfrecord", stored);
    assert!(std::fs::read(mount.join("records/0/image/0060.png")).is_err());
    assert!(mount.read("records/0/image/0061.png") == file(0, 61));
}

#[test]
fn a_ragged_array_is_measured_once_though_that_flushes_the_cache() {
    needs_fuse!();
    const ROWS: i64 = 60_000;
    let scratch = Scratch::with((0..ROWS).map(|row| example([("n", ints(0..row % 7))])));
    scratch.tfr("index data").ok();
    let stored_bytes = scratch.shell("cat data/* cache/tfr-mount/*").ok().bytes.len() as u64;
    let mount = scratch.mount("data --cache-size 1M");
    let file = open_for_random_reads(&mount.join("arrays/n.values.npy"));
    let before = mount.bytes_read_from_any_file();
    for page in (0..300).step_by(10) {
        file.read_exact_at(&mut [0; 8], page * PAGE).unwrap();
    }
    let bytes_read = mount.bytes_read_from_any_file() - before;
    assert!(bytes_read < stored_bytes, "{bytes_read} of {stored_bytes}");
}
