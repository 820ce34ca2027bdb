//! Extreme sizes, under a cap on memory. The ignored ones need gigabytes: run them in a release build.

use std::io::{Seek, SeekFrom, Write};

use crate::support::*;

fn capped(scratch: &Scratch, mebibytes: u64, script: &str) -> Run {
    scratch.shell(&format!("ulimit -d {}; {script}", mebibytes * 1024))
}

#[test]
fn a_record_beyond_four_gibibytes() {
    let scratch = Scratch::new();
    let mut file = std::fs::File::create(scratch.path("sparse.tfrecord")).unwrap();
    for _ in 0..5 {
        file.write_all(&header(1 << 30)).and_then(|()| file.seek(SeekFrom::Current((1 << 30) + 4))).unwrap();
    }
    file.write_all(&framed(numbered(0..2))).unwrap();
    for _from_saved_index in [false, true] {
        assert_eq!(
            capped(&scratch, 200, "tfr count sparse.tfrecord; tfr cat sparse.tfrecord -p records/6/text.txt")
                .ok()
                .out,
            "7\nrecord 1\n"
        );
    }
}

#[test]
fn a_header_that_claims_an_exbibyte() {
    let (scratch, file) = (Scratch::new(), [header(1 << 60), vec![1; 100]].concat());
    for bytes in [gzip(&file), file] {
        scratch.write("d.tfrecord", bytes);
        assert_says(
            &capped(&scratch, 200, "tfr check d.tfrecord").exits(1).out,
            &["over the limit of 2.0 GiB"],
        );
    }
}

#[test]
fn a_hundred_thousand_keys_and_ten_thousand_frames() {
    let scratch = Scratch::with([
        example((0..100_000).map(|n| (format!("k{n}"), ints([n])))),
        example([("a", strings(vec![png(2, 2, 0); 10_000]))]),
    ]);
    let script = "tfr ls data -p records/0 | wc -l; tfr cat data -p records/0/k99999.json; tfr ls data -p files/a/00000001 | tail -1; tfr cat data -p records/1/a.npy | wc -c";
    assert_eq!(capped(&scratch, 500, script).ok().out, "200002\n[99999]\n9999.png\n120128\n");
}

#[test]
fn many_tiny_tensors_that_each_stand_for_many_strings() {
    let tensor = [vec![0x08, 7], field(2, field(2, [0x08, 0xc0, 0x9a, 0x0c])), field(8, "x")].concat();
    let scratch = Scratch::with([example([("t", strings(vec![tensor; 5000]))])]);
    assert_says(&capped(&scratch, 400, "tfr show data").ok().out, &["limit of 250,000 files"]);
}

#[test]
fn steps_past_the_limit_on_files_keep_their_bytes() {
    let tree = Scratch::with([sequence([], [("s", vec![strings([[0, 1]]); 250_001])])]).into_tree();
    assert_eq!(
        (tree.ls("records/0"), tree.bytes("records/0/s/250000.bin")),
        ("record.json record.txt s.json".into(), vec![0, 1])
    );
}

fn a_different_key_in_each(records: i64) {
    let scratch = Scratch::with((0..records).map(|n| example([(format!("k{n:07}"), ints([n]))])));
    let schema = capped(&scratch, 300, "tfr schema data --json").ok().json();
    assert_eq!(
        (&schema["keys_truncated"], schema["features"].as_object().unwrap().len()),
        (&true.into(), 10_000)
    );
    assert_eq!(schema["features"]["k0009999"]["present"], 1);
}

#[test]
fn a_different_key_in_each_of_many_records() {
    a_different_key_in_each(30_000);
}

#[test]
#[ignore = "long"]
fn a_different_key_in_each_of_a_million_records() {
    a_different_key_in_each(1_000_000);
}

#[test]
#[ignore = "long"]
fn a_million_distinct_values() {
    let scratch = Scratch::with(numbered(0..1_000_000));
    let script = "tfr ls data -p by/text --cache-size 8M | wc -l; tfr ls data -p 'by/text/record 765432' --cache-size 8M";
    assert_eq!(capped(&scratch, 8 + 64, script).ok().out, "1000000\n00765432\n");
}

#[test]
fn a_gzip_that_expands_a_thousand_times() {
    let (scratch, member) = (Scratch::new(), gzip(&framed([vec![0; 10 << 20]])));
    scratch.write("d.tfrecord", member.repeat(40));
    let script = "tfr count d.tfrecord --cache-size 8M; tfr cat d.tfrecord -p records/39/record.pb | wc -c";
    assert_eq!(capped(&scratch, 200, script).ok().out, "40\n10485760\n");
}

#[test]
#[ignore = "long"]
fn a_record_of_a_gibibyte() {
    let scratch = Scratch::with([example([("v", strings([vec![1; 1 << 30]]))])]);
    assert_eq!(
        capped(
            &scratch,
            1200,
            "tfr cat data -p records/0/v.bin --cache-size 8M | wc -c; tfr check data -q >&2"
        )
        .ok()
        .out,
        "1073741824\n"
    );
    capped(&scratch, 200, "tfr show data").refuses(&["d.tfrecord", "out of memory"]);
}
