//! From sources to datasets.

use crate::support::*;

fn write_all(scratch: &Scratch, paths: &str) {
    (0..)
        .zip(paths.split(' '))
        .for_each(|(n, path)| drop(scratch.write(&format!("data/{path}"), framed(numbered(n..n + 1)))));
}

#[test]
fn the_root_mirrors_the_folder() {
    let scratch = Scratch::new();
    write_all(
        &scratch,
        "train/p.tfrecord valid/deep/p.tfrecord both/a.record both/b.tfrec x-00000-of-00001 .hidden train/p.spec",
    );
    scratch.write("data/README", "words");
    scratch.shell("cd data; ln -s .. train/loop; ln -s nowhere dangling; mkfifo pipe").ok();
    let tree = scratch.tree();
    assert_eq!(
        [tree.ls(""), tree.ls("both"), tree.ls("valid")],
        ["both train valid x README.txt", "a b", "deep"]
    );
    assert_eq!(tree.ls("train"), "README.txt arrays by export files records summary");
    assert_eq!(tree.payloads("valid/deep"), sound(&numbered(1..2)));
    assert_says(&tree.text("README.txt"), &["both/a/", "valid/deep/"]);
    assert_eq!(tree.warnings(), [""; 0]);
    assert_eq!(scratch.tree_with(|options| options.merge = true).payloads("").len(), 5);
}

#[test]
fn shards_join_in_natural_order_unless_told_not_to() {
    let scratch = Scratch::new();
    write_all(&scratch, "train2.tfrecord train10.tfrecord train11.tfrecord");
    assert_eq!(scratch.tree().payloads(""), sound(&numbered(0..3)));
    assert_eq!(scratch.tree().payloads("shards/train10.tfrecord"), sound(&numbered(1..2)));
    assert_eq!(
        scratch.tree_with(|options| options.no_merge = true).ls(""),
        "train10 train11 train2 README.txt"
    );
    assert_eq!(
        scratch.tree_with(|options| options.views = vec![tfr_mount::View::Records]).ls(""),
        "README.txt records"
    );
}

#[test]
fn globs_shorthands_and_lists_name_files() {
    let scratch = Scratch::new();
    write_all(&scratch, "a-00000-of-00002.gz a-00001-of-00002.gz a-00000-of-00001.gz b[1].tfrecord");
    for (source, count) in [
        ("data/a@2.gz", 2),
        ("data/a-*", 3),
        ("d*", 4),
        ("data/b[1].tfrecord", 1),
        ("data/b[1].tfrecord data/../data", 4),
    ] {
        assert_eq!(scratch.tfr(&format!("count {source}")).ok().out, format!("{count}\n"), "{source}");
    }
}

#[test]
fn empty_and_missing_shards_and_wrong_counts_are_reported() {
    let scratch = Scratch::new();
    scratch.write("data/m-train.tfrecord-00000-of-00005", framed(numbered(0..1000)));
    scratch.write("data/m-train.tfrecord-00001-of-00005", "");
    scratch.write("data/m-train.tfrecord-00003-of-00005", gzip(b""));
    scratch.write("data/m-train.tfrecord-00004-of-00005", framed(numbered(0..1)));
    scratch.write(
        "data/dataset_info.json",
        r#"{"splits": [{"name": "train", "shardLengths": ["1000", "0", "5", "0", "2"]}]}"#,
    );
    let count = scratch.tfr("count data").ok();
    assert_eq!(count.out, "1001\n");
    assert_says(
        &count.err,
        &[
            "1 of its set's 5 shards is missing (00002)",
            "00001-of-00005 is empty",
            "it has 1 record, but dataset_info.json says 2",
        ],
    );
    let report = scratch.tfr("check data --json").exits(1).json();
    let kinds: Vec<_> = report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["kind"], it["count"]))
        .collect();
    assert_eq!(kinds, [r#""missing_shard" 1"#, r#""empty_shard" 2"#, r#""wrong_count" 1"#]);
}

#[test]
fn strangers_are_named() {
    let scratch = Scratch::new();
    let strangers: [(&[u8], &str); 9] = [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"\xef\xbb\xbf\n<!DOCTYPE HTML><title>404</title>", "HTML"),
        (b"PK\x03\x04\x14\0\0\0", "zip"),
        (b"\x0a\x23\xd7\xce\x04\0\0\0", "RecordIO"),
        (b"\x04\x22\x4d\x18\0\0", "LZ4"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"\xff\x06\0\0sNaPpY", "Snappy"),
        (&gzip(b"a,b,c\n1,2,3\n4,5,6\n"), "text"),
        (&noise(3, 5000), "not a TFRecord"),
    ];
    for (bytes, word) in strangers {
        scratch.write("data/x.tfrecord", bytes);
        scratch.tfr("ls data/x.tfrecord").refuses(&["data/x.tfrecord", word]);
    }
    scratch.tfr("ls data").refuses(&["no TFRecord", "x.tfrecord"]);
    scratch.tfr("ls absent").refuses(&["absent", "no such file"]);
    scratch.write("data/good.tfrecord", framed(numbered(0..2)));
    let count = scratch.tfr("count data").exits(1);
    assert_eq!((&*count.out, count.err.contains("x.tfrecord is passed over")), ("2\n", true));
}

#[test]
fn neighbours_vouch_for_a_file_whose_first_header_is_broken() {
    let scratch = Scratch::new();
    scratch.write("data/part0", framed(numbered(0..1)));
    scratch.write("data/part1", [&[0xee; 12], &framed(numbered(1..3))[12..]].concat());
    assert_eq!(
        scratch.tree().payloads(""),
        [Some(numbered(0..1).remove(0)), None, Some(numbered(2..3).remove(0))]
    );
}

#[test]
fn five_thousand_shards_need_few_descriptors_and_no_writable_folder() {
    let scratch = Scratch::new();
    (0..5000)
        .for_each(|n| drop(scratch.write(&format!("data/s-{n:05}-of-05000"), framed(numbered(n..n + 1)))));
    scratch.write("cache", "a file where the folder should be");
    let run = scratch.shell("ulimit -n 256; tfr cat data -p arrays/n.npy").ok();
    assert_eq!((Npy::parse(&run.bytes), run.err.lines().count()), (Npy::ints(&[5000], 0..5000), 1));
    assert_eq!(std::fs::read_dir(scratch.path("data")).unwrap().count(), 5000);
    assert_says(&scratch.tfr("index data/s-00000-of-05000").exits(2).err, &["--index-dir"]);
}
