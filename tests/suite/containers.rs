//! ArrayRecord, Snappy, LZ4, zstd, bzip2 and xz. `tests/conformance/containers.py` wrote the fixtures.

use std::fs;

use tfr_mount::{Options, Table};

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/containers");
const STREAMS: [&str; 6] =
    ["tensorflow.snappy", "hadoop.snappy", "hadoop.lz4", "stream.zst", "stream.bz2", "stream.xz"];
const BLOCK_BYTES: usize = 1 << 16;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(format!("{FIXTURES}/{name}")).unwrap()
}

fn array_records() -> impl Iterator<Item = String> {
    let of_codec = |codec| ["simple", "transposed"].map(|layout| format!("{codec}-{layout}.array_record"));
    ["uncompressed", "zstd", "brotli", "snappy"].into_iter().flat_map(of_codec)
}

/// Each record's number `n`, or None if it is damaged. A file that is refused has no records.
fn numbers_in(scratch: &Scratch, file: &[u8]) -> Vec<Option<usize>> {
    let mut options = Options::default();
    options.index_dir = Some(scratch.path("cache"));
    let Ok(table) = Table::open(&[scratch.write("data/d.tfrecord", file)], &options) else {
        return Vec::new();
    };
    let written: Vec<_> = numbered(0..9).iter().map(|payload| decoded(payload)).collect();
    let number = |row| {
        let record = decoded(table.record(row).ok()?.payload());
        Some(written.iter().position(|it| *it == record).expect("a record was served that was never written"))
    };
    (0..table.len().unwrap()).map(number).collect()
}

fn decoded(payload: &[u8]) -> proto::Example {
    prost::Message::decode(payload).unwrap()
}

fn all() -> Vec<Option<usize>> {
    (0..9).map(Some).collect()
}

/// Where the zeros of the first padding begin.
fn end_of_content(file: &[u8]) -> usize {
    file[..BLOCK_BYTES].iter().rposition(|&byte| byte != 0).unwrap() + 1
}

#[test]
fn the_content_decides_and_a_saved_index_gives_the_same() {
    for name in array_records().chain(STREAMS.map(String::from)) {
        let scratch = Scratch::new();
        assert_eq!(numbers_in(&scratch, &fixture(&name)), all(), "{name}");
        for _ in 0..2 {
            assert_eq!(scratch.tfr("count data --where n>=4").ok().out, "5\n", "{name}");
        }
        assert_eq!(scratch.tfr("dump data").ok().out.lines().count(), 9);
    }
}

#[test]
fn a_flip_in_an_array_record_costs_one_chunk_at_most_and_shifts_no_number() {
    let scratch = Scratch::new();
    for name in ["zstd-simple.array_record", "uncompressed-transposed.array_record"] {
        let file = fixture(name);
        for offset in (0..end_of_content(&file) + 20).chain(BLOCK_BYTES..BLOCK_BYTES + 160) {
            let mut flipped = file.clone();
            flipped[offset] ^= 1 << (offset % 8);
            let numbers = numbers_in(&scratch, &flipped);
            let loses = |chunk| (0..9).map(|n| (n / 3 != chunk).then_some(n)).eq(numbers.iter().copied());
            assert!((0..=3).any(loses), "{name} at {offset}: {numbers:?}");
        }
    }
}

#[test]
fn a_cut_array_record_gives_its_whole_chunks() {
    let scratch = Scratch::new();
    let file = fixture("brotli-transposed.array_record");
    let mut most = 0;
    for length in (1..end_of_content(&file) + 20).chain(BLOCK_BYTES - 2..BLOCK_BYTES + 160) {
        let numbers = numbers_in(&scratch, &file[..length]);
        let whole = numbers.iter().flatten().count();
        assert!(
            whole.is_multiple_of(3) && whole >= most && numbers.len() <= whole + 1,
            "{length}: {numbers:?}"
        );
        assert_eq!(numbers[..whole], all()[..whole]);
        most = whole;
    }
    assert_eq!(most, 9);
}

#[test]
fn a_flip_in_a_file_without_a_footer_costs_one_chunk() {
    let scratch = Scratch::new();
    let file = fixture("snappy-simple.array_record");
    let unclosed =
        (64..).map(|length| &file[..length]).find(|start| numbers_in(&scratch, start) == all()).unwrap();
    scratch.write("d.array_record", unclosed);
    assert_says(&scratch.tfr("count d.array_record").ok().err, &["never closed"]);
    for offset in 64..unclosed.len() {
        for flips in [1, 0xff] {
            let mut flipped = unclosed.to_vec();
            flipped[offset] ^= flips;
            let numbers = numbers_in(&scratch, &flipped);
            assert_eq!(numbers.iter().flatten().count(), 6, "{offset}: {numbers:?}");
            assert!(flips != 1 || numbers.len() == 9, "{offset}: {numbers:?}");
        }
    }
}

#[test]
fn no_cut_or_flip_of_a_stream_serves_a_wrong_record() {
    let scratch = Scratch::new();
    for name in STREAMS {
        let file = fixture(name);
        for offset in 1..file.len() {
            let cut = numbers_in(&scratch, &file[..offset]);
            let whole = cut.iter().flatten().count();
            assert_eq!(cut[..whole], all()[..whole], "{name} cut at {offset}");

            let mut flipped = file.clone();
            flipped[offset] ^= 1 << (offset % 8);
            let numbers = numbers_in(&scratch, &flipped);
            let served: Vec<_> = numbers.iter().flatten().collect();
            assert!(served.is_sorted(), "{name} at {offset}");
            assert!(served.len() == 9 || numbers.is_empty() || numbers.contains(&None), "{name} at {offset}");
            // Each of its three blocks has three records.
            assert!(!name.starts_with("hadoop") || served.len() >= 6, "{name} at {offset}: {numbers:?}");
        }
    }
}

#[test]
fn an_absurd_size_is_refused_with_its_limit() {
    let hash = |bytes: &[u8]| {
        let key = [0x2f69_6c65_6765_6952, 0x0a73_6472_6f63_6572];
        highway::HighwayHash::hash64(
            highway::HighwayHasher::new(highway::Key([key[0], key[1], key[0], key[1]])),
            bytes,
        )
    };
    let body = b"z\x03\x01\0\0";
    let fields =
        [body.len() as u64, hash(body), 1 << 8 | u64::from(b'r'), 1 << 50].map(u64::to_le_bytes).concat();
    let signature = &fixture("zstd-simple.array_record")[..64];
    let scratch = Scratch::new();
    scratch.write("d.riegeli", [signature, &hash(&fields).to_le_bytes(), &fields, body].concat());
    assert_says(&scratch.tfr("check d.riegeli").exits(1).out, &["claims 1.0 PiB", "limit of 1.0 GiB"]);
}

#[test]
fn only_jumping_about_in_zstd_spills_and_that_is_said_once() {
    let payloads: Vec<_> = (0..60).map(|n| example([("x", strings([vec![n; 1 << 20]]))])).collect();
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord.zst", zstd::encode_all(&framed(&payloads)[..], 1).unwrap());
    let small_cache = |options: &mut Options| options.cache_size = 0;

    let tree = scratch.tree_with(small_cache);
    assert_eq!(tree.ls("records").split(' ').count(), 60);
    assert!(tree.payloads("") == sound(&payloads));
    assert_eq!(tree.warnings(), [""; 0]);

    let tree = scratch.tree_with(small_cache);
    for number in [59, 20, 58, 1, 39, 0, 21, 40] {
        assert!(tree.bytes(&format!("records/{number}/record.pb")) == payloads[number]);
    }
    let [warning] = &tree.warnings()[..] else { panic!("{:?}", tree.warnings()) };
    assert_says(warning, &["zstd", "index folder", "`tfr write ", "d.tfrecord.zst plain.tfrecord`"]);
}

#[test]
fn bagz_and_archives_within_a_compression_are_named() {
    let scratch = Scratch::new();
    let bag_of = |records: Vec<Vec<u8>>| {
        let ends = (1..=records.len()).map(|count| records[..count].concat().len() as u64);
        [records.concat(), ends.flat_map(u64::to_le_bytes).collect()].concat()
    };
    let packed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    scratch.write("d.bag", bag_of(numbered(0..5)));
    scratch.write("d.bagz", bag_of(numbered(0..5).iter().map(|record| packed(record)).collect()));
    scratch.write("d.tar.zst", packed(&[&[b'a'; 257][..], b"ustar", &[0; 300]].concat()));
    scratch.write("d.array_record.gz", gzip(&fixture("zstd-simple.array_record")));
    scratch.tfr("count d.bag").refuses(&["Bagz"]);
    scratch.tfr("count d.bagz").refuses(&["Bagz"]);
    scratch.tfr("count d.tar.zst").refuses(&["a zstd stream of a tar archive"]);
    scratch.tfr("count d.array_record.gz").refuses(&["a gzip of an ArrayRecord"]);
}

#[test]
fn a_tfrecord_keeps_its_paths_beside_a_twin_in_another_format() {
    let scratch = Scratch::new();
    scratch.write("data/d-train.tfrecord-00000-of-00001", framed(numbered(0..9)));
    scratch.write("data/d-train.array_record-00000-of-00001", fixture("zstd-simple.array_record"));
    let run = scratch.tfr("ls data -p records/8").ok();
    assert_says(&run.err, &["read in place of data/d-train.array_record-00000-of-00001"]);
}

#[test]
fn a_rewritten_array_record_is_an_error_and_no_other_record() {
    let scratch = Scratch::new();
    scratch.write("data/d.array_record", fixture("zstd-simple.array_record"));
    let tree = scratch.tree();
    tree.bytes("records/0/record.pb");
    scratch.write("data/d.array_record", fixture("snappy-simple.array_record"));
    let error = tree.find("records/8/record.pb").err().unwrap();
    assert_says(&error.to_string(), &["rewritten"]);
}

#[test]
fn an_open_array_record_survives_chmod_and_ln_but_no_write_that_restores_its_time() {
    let rewrite = "cp -p data/d.array_record copy; sleep 0.05; cp -p copy data/d.array_record";
    for (change, is_harmless) in
        [("chmod 400 data/*", true), ("ln data/* link", true), ("mv data moved", true), (rewrite, false)]
    {
        let scratch = Scratch::new();
        scratch.write("data/d.array_record", fixture("zstd-simple.array_record"));
        let tree = scratch.tree();
        assert_eq!(tree.text("records/0/n.json"), "[0]\n");
        scratch.shell(change).ok();
        if is_harmless {
            assert_eq!(tree.text("records/8/n.json"), "[8]\n", "{change}");
        } else {
            assert_says(&tree.find("records/8/n.json").err().unwrap().to_string(), &["rewritten"]);
        }
    }
}

#[test]
#[cfg(feature = "remote")]
fn all_of_them_are_read_from_a_server_that_answers_wrongly_once() {
    use crate::support::server::Server;

    for name in STREAMS.into_iter().chain(["zstd-simple.array_record"]) {
        let server = Server::new([("d.tfrecord", fixture(name))]);
        let mut has_lied = false;
        server.rewrite(move |_, answer| {
            if answer.body.len() > 150 && !has_lied {
                answer.body[150] ^= 0xff;
                has_lied = true;
            }
        });
        let run = server.run(&Scratch::new(), TFR, &format!("dump {}", server.url_of("d.tfrecord")));
        assert_eq!(run.ok().out.lines().count(), 9, "{name}");
    }
}

/// A remote file's state is valid on any machine, which is what lets a fixture hold it.
#[test]
#[cfg(feature = "remote")]
fn the_indexes_of_every_released_format_open_whole() {
    let saved = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/state/containers");
    let mut unclosed = fixture("zstd-simple.array_record");
    unclosed.truncate(end_of_content(&unclosed));
    let files =
        [("blocks", fixture("hadoop.snappy")), ("serial", fixture("stream.zst")), ("chunks", unclosed)];
    let server = server::Server::new(files.clone());
    let scratch = Scratch::new();
    scratch.shell(&format!("cp -r '{saved}' saved")).ok();
    for (name, _) in files {
        let run = server.run(&scratch, TFR, &format!("count s3://bucket/{name} --index-dir saved -vv"));
        assert!(run.out.ends_with("\n9\n"), "{}", run.out);
        assert_says(&run.err, &["loaded the saved index"]);
    }
    scratch.shell(&format!("diff -r '{saved}' saved")).ok();
}
