//! What happens to the sources and to the saved state while they are in use.

use std::fs;

use tfr_mount::ErrorKind;

use crate::support::*;

/// More than stay open at once.
const SHARDS: i64 = 120;

fn shards() -> Scratch {
    let scratch = Scratch::new();
    for shard in 0..SHARDS {
        let file = framed(numbered(2 * shard..2 * shard + 2));
        let file = if shard % 2 == 0 { file } else { gzip(&file) };
        scratch.write(&format!("data/part-{shard:05}-of-{SHARDS:05}"), file);
    }
    scratch
}

#[test]
fn harmless_changes_are_harmless() {
    for change in
        ["chmod 400 data/*", "touch -d tomorrow data/*", "mkdir links; ln data/* links", "mv data moved"]
    {
        let scratch = shards();
        let tree = scratch.tree();
        assert_eq!(tree.text("records/0/n.json"), "[0]\n");
        scratch.shell(change).ok();
        assert_eq!(tree.text("records/239/n.json"), "[239]\n", "{change}");
        assert_eq!(tree.npy("arrays/n.npy"), Npy::ints(&[240], 0..240), "{change}");
        assert_eq!(tree.warnings(), [""; 0], "{change}");
    }
}

#[test]
fn a_touch_in_the_middle_of_indexing_is_harmless_but_a_rewrite_is_an_error() {
    let record = |n: i64| example([("n", ints([n])), ("padding", strings([[0; 20_000]]))]);
    let scratch = Scratch::with((0..10).map(record));
    let touched = scratch.tree();
    let rewritten = scratch.tree();
    for tree in [&touched, &rewritten] {
        assert_eq!(tree.text("records/0/n.json"), "[0]\n");
    }
    scratch.shell("touch -d tomorrow data/*").ok();
    assert_eq!(touched.text("records/9/n.json"), "[9]\n");

    scratch.write("data/d.tfrecord", framed((10..20).map(record)));
    assert_says(&rewritten.find("records/9/n.json").err().unwrap().to_string(), &["rewritten"]);
}

#[test]
fn a_bit_that_flips_after_the_scan_costs_one_row_and_is_known_next_time() {
    const ROW_BYTES: u64 = 4096;
    let payloads: Vec<_> =
        (0..1500).map(|row| example([("n", ints([7])), ("x", floats([row as f32; 1024]))])).collect();
    let frame_bytes = framed(&payloads[..1]).len();
    let scratch = Scratch::with(payloads);
    scratch.tfr("index data").ok();

    // A disk that spoils a bit leaves the times alone. Writing moves them, which tells the reader no more.
    let tree = scratch.tree();
    let array = tree.node("arrays/x.npy");
    let header_bytes = array.size().unwrap() - 1500 * ROW_BYTES;
    assert!(array.read(header_bytes, 1).is_ok());
    let mut file = fs::read(scratch.path("data/d.tfrecord")).unwrap();
    file[1000 * frame_bytes + 100] ^= 1;
    scratch.write("data/d.tfrecord", file);

    for row in 0..1500 {
        match array.read(header_bytes + row * ROW_BYTES, ROW_BYTES as usize) {
            Ok(bytes) => assert_eq!(bytes, [(row as f32).to_le_bytes(); 1024].as_flattened()),
            Err(error) => assert_eq!((row, error.kind()), (1000, ErrorKind::Damaged)),
        }
    }
    assert_says(&tree.warnings().concat(), &["record 1000"]);
    assert_eq!(tree.npy("arrays/n.filled.npy"), Npy::ints(&[1500], [7; 1500]));
    assert_eq!(scratch.shell("find cache -name '*.scan'").ok().out, "");
}

#[test]
fn a_lost_scan_of_records_that_are_damaged_since_is_an_error_and_no_absence() {
    let scratch = Scratch::with(numbered(0..50));
    scratch.tfr("index data").ok();
    let tree = scratch.tree();
    assert_eq!(tree.text("records/49/n.json"), "[49]\n");
    let present = tree.node("arrays/n.present.npy");
    let mut file = fs::read(scratch.path("data/d.tfrecord")).unwrap();
    file[20] ^= 1;
    scratch.write("data/d.tfrecord", file);
    scratch.shell("rm cache/tfr-mount/*.scan").ok();
    assert_eq!(present.read(0, usize::MAX).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
#[cfg(feature = "fuse")]
fn a_check_beside_a_mount_costs_neither_of_them_anything() {
    mounted::needs_fuse!();
    let scratch = Scratch::with(numbered(0..40_000));
    scratch.tfr("index data").ok();
    let mount = scratch.mount("data");
    assert!(fs::metadata(mount.join("arrays/n.npy")).is_ok());
    scratch.tfr("check data").ok();
    let saved = scratch.shell("cd cache/tfr-mount; cksum *.index *.scan").ok().out;

    assert_eq!(Npy::parse(&mount.read("arrays/n.offsets.npy")), Npy::ints(&[40_001], 0..40_001));
    assert!(mount.meter("source_bytes_read") < 10_000, "{}", mount.status());
    assert_eq!(scratch.shell("cd cache/tfr-mount; cksum *.index *.scan").ok().out, saved);
}

#[test]
fn the_state_of_a_newer_file_is_neither_used_nor_removed() {
    let rows =
        |first: i64| (first..first + 50).map(|n| example([("n", ints([n])), ("big", strings([[0; 500]]))]));
    let scratch = Scratch::with(rows(0));
    scratch.tfr("index data").ok();
    let tree = scratch.tree();
    assert!(tree.node("arrays/n.npy").size().is_ok());
    scratch.write("new", framed(rows(50)));
    scratch.shell("mv new data/d.tfrecord; tfr index data").ok();
    let saved = scratch.shell("cksum cache/tfr-mount/*.scan").ok().out;

    // The old file is either still open, or out of reach.
    if let Ok(bytes) = tree.node("arrays/n.npy").read(0, usize::MAX) {
        assert_eq!(Npy::parse(&bytes), Npy::ints(&[50], 0..50));
    }
    assert_eq!(scratch.shell("cksum cache/tfr-mount/*.scan").ok().out, saved);
}

#[test]
#[cfg(feature = "fuse")]
fn checkpoints_that_are_deleted_under_a_mount_are_rebuilt_in_one_pass() {
    mounted::needs_fuse!();
    const RECORDS: usize = 300;
    let payloads: Vec<_> = (0..RECORDS as u64).map(|seed| noise(seed, 100_000)).collect();
    let scratch = Scratch::new();
    let stored_bytes = fs::metadata(scratch.write("data/d.gz", gzip(&framed(&payloads)))).unwrap().len();
    scratch.tfr("count data").ok();
    let mount = scratch.mount("data --cache-size 4M");
    assert!(mount.read("records/0/record.pb") == payloads[0]);
    scratch.shell("rm cache/tfr-mount/*.index").ok();

    // Backwards, so that each read would start from the top of the file.
    for number in (0..RECORDS).rev().step_by(30) {
        assert!(mount.read(&format!("records/{number}/record.pb")) == payloads[number]);
    }
    assert!(mount.meter("source_bytes_read") < 5 * stored_bytes / 2, "{}", mount.status());
}

#[test]
#[cfg(feature = "remote")]
fn a_stale_scan_does_not_let_a_large_bucket_be_downloaded_unasked() {
    let scratch = Scratch::new();
    let server = server::Server::new([("d.tfrecord", framed(numbered(0..100)))]);
    server.run(&scratch, TFR, "index s3://bucket/").ok();
    server.state().exaggeration = 1 << 20;
    assert_eq!(server.run(&scratch, TFR, "ls s3://bucket/").ok().out, "README.txt\nrecords\n");
}

/// A limit on the size of files makes the kernel kill the writer in the middle of one.
#[test]
fn an_interrupted_extract_leaves_no_short_file_and_keeps_what_it_would_replace() {
    let value = noise(0, 300_000);
    let scratch = Scratch::with([example([("value", strings([&value]))])]);
    let extract = "tfr extract data out -q -p records/0/value.bin --overwrite";
    let interrupted = format!("prlimit --core=0 --fsize=100000 {extract} || exit $?");
    scratch.shell(&interrupted).exits(128 + libc::SIGXFSZ);
    assert_eq!(scratch.shell("ls out").ok().out, "");

    scratch.shell(extract).ok();
    assert_eq!(scratch.shell("ls -A out").ok().out, "value.bin\n");
    scratch.shell(&interrupted).exits(128 + libc::SIGXFSZ);
    assert!(fs::read(scratch.path("out/value.bin")).unwrap() == value);
}
