//! `tfr.toml`: hints that lie beside the data.

use std::os::unix::fs::symlink;

use crate::support::*;

const RAW: [u8; 8] = [1, 0, 2, 0, 3, 0, 4, 0];

fn record() -> Vec<u8> {
    example([("raw", strings([RAW])), ("label", ints([1]))])
}

fn with_hints(text: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::with([record()]);
    scratch.write("data/tfr.toml", text);
    scratch
}

fn shape(scratch: &Scratch, arguments: &str, dataset: &str) -> Vec<usize> {
    Npy::parse(&scratch.tfr(&format!("cat {arguments} -p {dataset}records/0/raw.npy")).ok().bytes).shape
}

#[test]
fn what_guess_prints_applies_once_it_is_saved() {
    let ramp: Vec<u8> = (0..500).flat_map(|n| (n as f32).sqrt().to_le_bytes()).collect();
    let key = "it's \"a\" [key]*\n";
    let scratch = Scratch::with([example([(key, strings([&ramp]))])]);
    let printed = scratch.tfr("guess data").ok().out;
    scratch.write("data/tfr.toml", &printed);

    let tree = scratch.tree();
    let files = tree.files("records/0");
    let array = files.keys().find(|path| path.ends_with(".npy")).unwrap();
    assert!(!array.contains(".guess"), "{array}");
    assert_eq!(tree.npy(array), Npy::new("<f4", &[500], ramp));
    assert_says(&tree.text("README.txt"), &["tfr.toml"]);

    let hint = printed.lines().last().unwrap();
    assert_says(&scratch.tfr("guess data").ok().out, &[hint]);
}

#[test]
fn guessing_again_keeps_what_the_file_said() {
    let scratch = with_hints("label_map = 'meta/names.txt'\n[as]\nraw = 'list'\n");
    scratch.write("data/meta/names.txt", "cat\ndog\n");
    scratch.write("data/tfr.toml", scratch.tfr("guess data").ok().out);
    let tree = scratch.tree();
    assert_says(&tree.text("records/0/record.txt"), &["1 (dog)"]);
    assert_eq!(tree.npy("records/0/raw.npy").shape.len(), 2);

    let hints = "--as raw=float32[-1] --as r*=uint8[2,4] --as raw=list";
    scratch.write("data/tfr.toml", scratch.tfr(&format!("guess data {hints}")).ok().out);
    assert_eq!(shape(&scratch, "data", ""), [1, 2, 4]);
}

#[test]
fn a_section_holds_for_one_file_of_its_dataset() {
    let scratch = Scratch::new();
    for file in ["train0.tfrecord", "train1.tfrecord", "val-00000-of-00002", "val-00001-of-00002"] {
        scratch.write(&format!("data/{file}"), framed([record()]));
    }
    let text =
        "dataset.train.as.raw = 'int16[4]'\ndataset.val = { class_key = 'lable', as.raw = 'int32[2]' }";
    scratch.write("data/tfr.toml", text);
    assert_eq!(shape(&scratch, "data/train1.tfrecord", ""), [4]);
    assert_eq!(shape(&scratch, "data --no-merge", "val-00001-of-00002/"), [2]);
    assert_says(&scratch.tfr("schema data").ok().err, &["tfr.toml: line 2: class_key lable matches no key"]);
}

#[test]
fn a_flag_wins_over_it_and_another_file_takes_its_place() {
    let scratch = with_hints("[as]\nraw = 'int16[2,2]'\n");
    scratch.write("other.toml", "[as]\nraw = 'uint8[4,2]'\n");
    assert_eq!(shape(&scratch, "data", ""), [2, 2]);
    assert_eq!(shape(&scratch, "data/d.tfrecord", ""), [2, 2]);
    assert_eq!(shape(&scratch, "data --as raw=int32[2]", ""), [2]);
    assert_eq!(shape(&scratch, "data --hints other.toml", ""), [4, 2]);
}

#[test]
fn a_section_is_for_just_its_dataset_however_that_is_opened() {
    let scratch = Scratch::new();
    for folder in ["train", "valid", "old/valid"] {
        scratch.write(&format!("data/{folder}/d.tfrecord"), framed([record()]));
    }
    let text = "[as]\nraw = 'int16[4]'\n[dataset.valid.as]\nraw = 'int16[2,2]'\n[dataset.tset.as]\n";
    scratch.write("data/tfr.toml", text);
    scratch.write("data/named.toml", text);
    assert_eq!(shape(&scratch, "data", "train/"), [4]);
    assert_eq!(shape(&scratch, "data", "valid/"), [2, 2]);
    assert_eq!(shape(&scratch, "data", "old/valid/"), [4]);
    assert_eq!(shape(&scratch, "data/valid", ""), [2, 2]);
    assert_eq!(shape(&scratch, "data/valid --hints data/named.toml", ""), [2, 2]);
    assert_says(&scratch.tfr("count data").ok().err, &["line 5", "tset", "train"]);
}

#[test]
fn it_holds_all_that_describes_data() {
    let scratch = Scratch::with([[field(1, png(2, 2, 0)), field(2, png(3, 3, 0)), vec![0x18, 1]].concat()]);
    scratch.write("data/meta/names.txt", "cat\ndog\n");
    scratch.write(
        "data/meta/m.proto",
        "syntax = 'proto3'; message M { bytes a = 1; bytes b = 2; int32 c = 3; }",
    );
    let text = "label_map = 'meta/names.txt'\nproto = 'meta/m.proto'\nmessage = 'M'\nimage_key = 'b'\nclass_key = 'c'";
    scratch.write("data/tfr.toml", text);
    assert_eq!(scratch.tree().bytes("export/imagefolder/dog/00000000.png"), png(3, 3, 0));
}

#[test]
fn it_reads_as_people_save_it() {
    let text = "\u{feff}# größe\r\n[as]\r\n\"raw\" = \"INT16[2, 2]\"\r\n";
    assert_eq!(shape(&with_hints(text), "data", ""), [2, 2]);
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(shape(&with_hints(utf16), "data", ""), [2, 2]);
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    for (text, words) in [
        ("\n[as]\nraw = 'int17[4]'", ["line 3", "int17"]),
        ("[as]\nraw = int16[4]", ["line 2", "quote"]),
        ("[as]\nraw = 'text'\nraw = 'bytes'", ["line 3", "duplicate"]),
        ("\nlabelmap = 'a'", ["line 2", "label_map"]),
        ("[as]\nraw = []", ["line 2", "no SPEC"]),
        ("index_dir = 'state'", ["line 1", "index_dir"]),
        ("version = 2\nnew = true", ["line 1", "upgrade"]),
        ("\n\nlabel_map = 'missing.txt'", ["line 3", "missing.txt"]),
        ("message = 'M'", ["line 1", "proto"]),
    ] {
        with_hints(text).tfr("count data").refuses(&["tfr.toml", words[0], words[1]]);
    }
    let too_many: String = (0..2001).map(|key| format!("k{key} = 'text'\n")).collect();
    with_hints(format!("[as]\n{too_many}")).tfr("count data").refuses(&["line 2002", "2,000"]);
    with_hints("#".repeat(1 << 21)).tfr("count data").refuses(&["tfr.toml", "1.0 MiB"]);
}

#[test]
fn it_names_nothing_outside_its_folder() {
    let scratch = Scratch::with([record()]);
    let names = scratch.write("private/names.txt", "secret\nsecret2\n");
    scratch.write("private/inner.proto", "syntax = 'proto3'; message Inner {}");
    scratch
        .write("data/m.proto", "syntax = 'proto3'; import 'private/inner.proto'; message M { Inner a = 1; }");
    symlink(&names, scratch.path("data/link.txt")).unwrap();
    symlink(scratch.path("private"), scratch.path("data/linked")).unwrap();
    let absolute = names.to_str().unwrap();
    for path in
        ["../private/names.txt", absolute, "link.txt", "linked/names.txt", "http://127.0.0.1:1/names.txt"]
    {
        scratch.write("data/tfr.toml", format!("label_map = '{path}'"));
        scratch.tfr("show data/d.tfrecord").refuses(&["line 1", "this file's folder"]);
    }
    scratch.write("data/tfr.toml", "proto = 'm.proto'\nmessage = 'M'");
    scratch.tfr("show data/d.tfrecord").refuses(&["line 1", "inner.proto"]);
}

#[test]
#[cfg(feature = "remote")]
fn it_applies_in_a_bucket() {
    let hints = b"[as]\nraw = 'int16[2,2]'".to_vec();
    let server = server::Server::new([("set/train/d.tfrecord", framed([record()])), ("set/tfr.toml", hints)]);
    for source in ["s3://bucket/set/train/", "s3://bucket/set/train/d.tfrecord"] {
        let run = server.run(&Scratch::new(), TFR, &format!("cat {source} -p records/0/raw.npy")).ok();
        assert_eq!(Npy::parse(&run.bytes), Npy::new("<i2", &[2, 2], RAW));
    }
}
