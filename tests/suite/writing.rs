//! `tfr write`

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;

use crate::support::*;

fn patient(n: i64) -> Vec<u8> {
    let label = if n % 10 == 0 { 1 } else { 0 };
    example([("n", ints([n])), ("label", ints([label])), ("patient", strings([format!("p{}", n / 4)]))])
}

fn names_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let names = fs::read_dir(scratch.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    Vec::from_iter(BTreeSet::from_iter(names.map(|name| name.into_string().unwrap())))
}

/// By the format's description, and as a reader of single gzip members would.
fn payloads_of(scratch: &Scratch, path: &str) -> Vec<Vec<u8>> {
    let mut bytes = fs::read(scratch.path(path)).unwrap();
    if path.ends_with(".gz") {
        let stored = std::mem::take(&mut bytes);
        flate2::read::GzDecoder::new(&stored[..]).read_to_end(&mut bytes).unwrap();
    }
    let mut payloads = Vec::new();
    let mut rest = &bytes[..];
    while let Some(length) = rest.first_chunk() {
        let length = u64::from_le_bytes(*length) as usize;
        payloads.push(rest[12..12 + length].to_vec());
        rest = &rest[16 + length..];
    }
    assert!(framed(&payloads) == bytes);
    payloads
}

fn numbers_of(scratch: &Scratch, path: &str) -> Vec<i64> {
    let all: Vec<_> = (0..400).map(patient).collect();
    payloads_of(scratch, path)
        .iter()
        .map(|payload| all.iter().position(|it| it == payload).unwrap() as i64)
        .collect()
}

#[test]
fn records_are_written_byte_for_byte_in_any_sharding() {
    let payloads: Vec<_> = (0..50).map(|seed| noise(seed, seed as usize * 2500)).collect();
    let scratch = Scratch::new();
    scratch.write("data/d-00000-of-00002", framed(&payloads[..7]));
    scratch.write("data/d-00001-of-00002", gzip(&framed(&payloads[7..])));
    let all_of = |folder: &str| -> Vec<Vec<Vec<u8>>> {
        names_in(&scratch, folder)
            .iter()
            .map(|name| payloads_of(&scratch, &format!("{folder}/{name}")))
            .collect()
    };

    scratch.tfr("write data one.tfrecord").ok();
    assert!(payloads_of(&scratch, "one.tfrecord") == payloads);
    scratch.tfr("write data one.tfrecord.gz").ok();
    assert!(payloads_of(&scratch, "one.tfrecord.gz") == payloads);

    scratch.tfr("write data four --shards 4 --compress gzip").ok();
    assert_eq!(names_in(&scratch, "four")[3], "d-00003-of-00004.tfrecord.gz");
    assert_eq!(Vec::from_iter(all_of("four").iter().map(Vec::len)), [13, 13, 12, 12]);
    assert!(all_of("four").concat() == payloads);

    scratch.tfr("write data many --shards 60").ok();
    assert_eq!(all_of("many").len(), 60);
    assert!(all_of("many").concat() == payloads);

    scratch.tfr("write data sized --shard-size 1M").ok();
    let sized = all_of("sized");
    assert!(sized.concat() == payloads);
    for (shard, next) in sized.iter().zip(&sized[1..]) {
        assert!(framed(shard).len() <= 1 << 20 && framed(shard).len() + framed(&next[..1]).len() > 1 << 20);
    }
}

#[test]
fn a_shuffle_is_the_same_from_any_form_of_the_data() {
    let scratch = Scratch::with((0..400).map(patient));
    scratch.write("packed/d.tfrecord.gz", gzip(&framed((0..400).map(patient))));
    scratch.shell("tfr write data a.tfrecord --shuffle 1; tfr write packed b.tfrecord --shuffle 1").ok();
    scratch.tfr("write data c.tfrecord --shuffle 2").ok();
    let mut numbers = numbers_of(&scratch, "a.tfrecord");
    assert_eq!(numbers, numbers_of(&scratch, "b.tfrecord"));
    assert_ne!(numbers, numbers_of(&scratch, "c.tfrecord"));
    assert!(!numbers.is_sorted());
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..400));
    assert_eq!(names_in(&scratch, ""), ["a.tfrecord", "b.tfrecord", "c.tfrecord", "cache", "data", "packed"]);
}

#[test]
fn splits_have_their_shares_of_records_classes_or_groups() {
    let scratch = Scratch::with((0..400).map(patient));
    let split = |folder: &str, options: &str| {
        scratch.tfr(&format!("write data {folder} --split train=0.8,val=0.2 {options}")).ok();
        let [train, val] = ["train", "val"]
            .map(|name| numbers_of(&scratch, &format!("{folder}/{name}-00000-of-00001.tfrecord")));
        assert_eq!(BTreeSet::from_iter(train.iter().chain(&val)).len(), 400);
        assert_eq!((train.len(), val.len()), (320, 80));
        val
    };
    assert_ne!(split("a", "--seed 1"), split("b", "--seed 2"));
    assert_eq!(split("c", "--stratify label").iter().filter(|&n| n % 10 == 0).count(), 8);
    assert_eq!(BTreeSet::from_iter(split("d", "--group-by patient").iter().map(|n| n / 4)).len(), 20);
    assert_eq!(scratch.tfr("ls d").ok().out, "train\nval\nREADME.txt\n");

    assert_says(&scratch.tfr("write data e --split a=0.5,b=0.2").exits(2).err, &["sum to 0.7"]);
    assert_says(&scratch.tfr("write data e --split ../a=1").exits(2).err, &["a split's name"]);
    scratch.tfr("write data e --split a=1 --group-by pateint").refuses(&["nearest are patient"]);
    assert!(!scratch.path("e").exists());
}

#[test]
fn damage_stops_the_writing_unless_it_is_skipped() {
    let mut file = framed((0..9).map(patient));
    file[framed((0..4).map(patient)).len() + 20] ^= 1;
    file.truncate(file.len() - 3);
    let scratch = Scratch::new();
    scratch.write("d.tfrecord", file);
    assert_says(&scratch.tfr("write d.tfrecord out").exits(1).err, &["record 4", "--skip-damaged"]);
    assert_eq!(names_in(&scratch, ""), ["cache", "d.tfrecord"]);
    scratch.tfr("write d.tfrecord mended.tfrecord --skip-damaged").exits(1);
    assert_eq!(numbers_of(&scratch, "mended.tfrecord"), [0, 1, 2, 3, 5, 6, 7]);
}

#[test]
fn two_datasets_are_never_written_to_one_name() {
    let scratch = Scratch::new();
    scratch.write("data/train.tfrecord", framed(numbered(0..2)));
    scratch.write("data/train/train.tfrecord", framed(numbered(2..5)));
    scratch.tfr("write data out").refuses(&["two datasets", "--merge"]);
}

#[test]
fn nothing_is_overwritten_unasked_and_no_source_at_all() {
    let scratch = Scratch::with((0..9).map(patient));
    scratch.tfr("write data out --shards 3").ok();
    scratch.tfr("write data out --shards 2").refuses(&["d-00000-of-00003.tfrecord exists", "--overwrite"]);
    scratch.write("out/notes.txt", "mine");
    scratch.tfr("write data out --overwrite").ok();
    assert_eq!(names_in(&scratch, "out"), ["d-00000-of-00001.tfrecord", "notes.txt"]);

    scratch.shell("ln -s data link; ln data/d.tfrecord hard.tfrecord").ok();
    scratch.tfr("write data link/new --overwrite").refuses(&["lies in the source"]);
    scratch.tfr("write data/d.tfrecord hard.tfrecord --overwrite").refuses(&["is a source"]);
    scratch.tfr("write out/d-00000-of-00001.tfrecord out --shards 2 --overwrite").refuses(&["is a source"]);
    assert_says(&scratch.tfr("write data none --where n>99").exits(2).err, &["nothing is written"]);
    assert_eq!(names_in(&scratch, "data"), ["d.tfrecord"]);
}

#[test]
fn a_kill_or_a_full_disk_leaves_nothing_that_looks_complete() {
    let scratch = Scratch::with((0..40).map(|seed| noise(seed, 100_000)));
    scratch.tfr("count data").ok();
    // Going over the limit on a file's size kills a process, unless it ignores the signal.
    let killed = scratch.shell("ulimit -c 0 -f 1500; tfr write data out --shards 2; exit");
    assert_eq!(killed.status, 128 + libc::SIGXFSZ);
    assert!(!scratch.path("out").exists());
    assert!(names_in(&scratch, "")[0].starts_with(".tfr-partial-"));

    scratch
        .shell("trap '' XFSZ; ulimit -f 1500; tfr write data out --shards 2")
        .refuses(&["out", "nothing is written"]);
    assert_eq!(names_in(&scratch, ""), ["cache", "data"]);
}

#[test]
fn label_maps_and_hints_go_along() {
    let scratch = Scratch::new();
    scratch.tfr(&format!("write {SAMPLE} out --sample 5")).ok();
    let label_map = "shapes_label_map.pbtxt";
    assert_eq!(names_in(&scratch, "out/test"), ["shapes-00000-of-00001.tfrecord", label_map]);
    assert_eq!(
        fs::read(scratch.path("out/test").join(label_map)).unwrap(),
        fs::read(format!("{SAMPLE}/test/{label_map}")).unwrap()
    );

    scratch.write("data/d.tfrecord", framed([example([("label", ints([1])), ("raw", strings([[0; 8]]))])]));
    scratch.write("names.txt", "zero\n\"one\" \\ é\n");
    scratch.tfr("write data hinted --label-map names.txt --as raw=int16[2,2]").ok();
    let tree = scratch.open("hinted", |_| {}).unwrap();
    assert_eq!(tree.npy("arrays/raw.npy").shape, [1, 2, 2]);
    assert_eq!(tree.json("summary/labels.json")["label"]["classes"][1]["name"], "\"one\" \\ é");
}
