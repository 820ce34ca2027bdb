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
