//! Names and neighbours that say more about files than their digits do.

use crate::support::*;

fn with_files(names: &str) -> Scratch {
    let scratch = Scratch::new();
    for (number, name) in (0..).zip(names.split(' ')) {
        scratch.write(&format!("data/{name}"), framed(numbered(number..number + 1)));
    }
    scratch
}

#[test]
fn a_number_that_states_a_size_is_no_shard_number() {
    for (files, datasets) in [
        ("f-r02.tfrecords f-r03.tfrecords f-r10.tfrecords", "f-r02 f-r03 f-r10"),
        ("f-r08-0.tfrec f-r08-1.tfrec f-r09-0.tfrec f-r09-1.tfrec", "f-r08 f-r09"),
        ("a0-64x64.tfrec a1-64x64.tfrec a0-96x96.tfrec a1-96x96.tfrec", "a-64x64 a-96x96"),
        ("a_28px.tfrec a_56px.tfrec", "a_28px a_56px"),
        ("a_64.tfrec a_128.tfrec a_256.tfrec", "a_128 a_256 a_64"),
    ] {
        assert_eq!(with_files(files).tree().ls(""), format!("{datasets} README.txt"));
    }
    for shards in [
        "a-r00.tfrec a-r01.tfrec a-r02.tfrec",
        "part-r-00002 part-r-00003",
        "worker02.tfrec worker03.tfrec",
        "tile_8x8.tfrec tile_8x9.tfrec tile_9x9.tfrec",
        "a_1024.tfrec a_2048.tfrec",
        "a_1.tfrec a_2.tfrec a_4.tfrec",
        "00-64x64-798.tfrec 01-64x64-783.tfrec",
    ] {
        let count = shards.split(' ').count() as i64;
        assert_eq!(with_files(shards).tree().payloads(""), sound(&numbered(0..count)), "{shards}");
    }
}

#[test]
fn a_plain_ending_is_no_part_of_the_name_and_the_old_name_opens() {
    let tree = with_files("train-0.tfr train-1.tfr valid-0.tfr").into_tree();
    assert_eq!(tree.ls(""), "train valid-0 README.txt");
    for name in ["train", "train-tfr"] {
        assert_eq!(tree.payloads(name), sound(&numbered(0..2)));
    }
    assert_eq!(tree.payloads("valid-0.tfr"), sound(&numbered(2..3)));
    assert_eq!(with_files("a.tfr a.tfrecord b.bin b.dat").tree().ls(""), "a a.tfr b.bin b.dat README.txt");
}

#[test]
fn an_empty_part_is_normal_once_its_job_has_finished() {
    let scratch = with_files("part-00001.tfrecord.gz");
    scratch.write("data/part-00000.tfrecord.gz", gzip(b""));
    assert_says(&scratch.tfr("check data").exits(1).out, &["Empty shards"]);
    scratch.write("data/_SUCCESS", "");
    for source in ["data", "data/part-*"] {
        scratch.tfr(&format!("check {source}")).ok();
        let count = scratch.tfr(&format!("count {source}")).ok();
        assert_eq!([count.out, count.err], ["1\n", ""]);
    }
}

#[test]
fn other_record_formats_are_named() {
    let scratch = Scratch::new();
    let record_io = [0xced7_230a, 4, 7].map(u32::to_le_bytes).concat();
    for (start, name) in
        [(&record_io[..], "RecordIO"), (b"Obj\x01\x04", "Avro"), (b"SEQ\x06\x19", "SequenceFile")]
    {
        scratch.write("data/train_0", [start, &noise(1, 100)].concat());
        scratch.tfr("ls data/train_0").refuses(&[name]);
        scratch.tfr("ls data").refuses(&[name]);
    }
}

#[test]
fn a_glob_names_a_broken_link_that_it_matches() {
    let scratch = Scratch::with(numbered(0..2));
    scratch.shell("ln -s nowhere data/gone.tfrecord").ok();
    assert_says(&scratch.shell("tfr check 'data/*.tfrecord' 2>&1").exits(1).out, &["gone.tfrecord"]);
}
