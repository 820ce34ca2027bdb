//! Nothing that was asked for is ignored in silence.

use crate::support::*;

fn uneven() -> Scratch {
    Scratch::with((0..6).map(|number| {
        let length = if number == 0 { 3 } else { 20 };
        let mut features =
            vec![("v", floats(vec![0.5; length])), ("p", strings([png(2 + number / 4, 2, 0)]))];
        if number != 3 {
            features.push(("n", ints([1])));
        }
        example(features)
    }))
}

#[test]
fn the_schema_names_the_first_record_that_lacks_a_key_and_the_first_that_differs() {
    let scratch = uneven();
    let expected = [
        "n: record 3 is the first that lacks it",
        "use KEY.filled.npy with KEY.present.npy",
        "p: record 4 is the first that differs: it has 18 elements, not 12",
        "v: record 0 is the first that differs: it has 3 values, not 20",
        "table.csv leaves out v, because a cell holds up to 16 values",
    ];
    assert_says(&scratch.tfr("schema data").ok().out, &expected);
    let features = &scratch.tfr("schema data --json").ok().json()["features"];
    assert_eq!([&features["n"]["first_lacking"], &features["p"]["first_differing"]], [3, 4]);
    assert!(features["n"].get("first_differing").is_none());
}

#[test]
fn a_damaged_record_is_not_the_first_that_lacks_a_key() {
    let records = [example([("n", ints([1]))]), example([("n", ints([2]))]), example([("m", ints([3]))])];
    let mut file = framed(&records);
    file[14] ^= 1;
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", file);
    assert_eq!(scratch.tree().json("summary/schema.json")["features"]["n"]["first_lacking"], 2);
    let skipping = scratch.tree_with(|options| options.skip_damaged = true);
    assert_eq!(skipping.json("summary/schema.json")["features"]["n"]["first_lacking"], 1);
}

#[test]
fn an_absent_array_says_why_and_what_to_use() {
    let scratch = uneven();
    scratch.tfr("cat data -p arrays/p.npy").refuses(&["size differs", "p.shapes.npy", "p.224x224.npy"]);
    scratch.tfr("cat data -p arrays/n.npy").refuses(&["some records lack it", "n.filled.npy"]);
    scratch.tfr("cat data -p arrays/q.npy").refuses(&["`tfr ls`"]);
}

#[test]
fn the_reader_of_the_table_hears_of_the_columns_that_it_lacks() {
    let scratch = uneven();
    assert_says(&scratch.tfr("cat data -p summary/table.csv").ok().err, &["leaves out v,", "leaves out p,"]);
    assert_eq!(scratch.tfr("ls -l data -p summary").ok().err, "");
}

#[test]
fn an_option_that_fits_no_record_is_warned_of() {
    let scratch = uneven();
    let warnings = |options: &str| scratch.tfr(&format!("cat data -p records/0/v.npy {options}")).ok().err;
    assert_says(&warnings("--as v=float32[28,29]"), &["--as v fits none", "cannot have the shape (28, 29)"]);
    assert_says(&warnings("--image-key v"), &["--image-key v fits none"]);
    assert_says(&warnings("--class-key p"), &["--class-key p fits none"]);
    assert_eq!(warnings("--as v=float32[4,5]"), "");
}

#[test]
fn a_negative_number_is_no_uint64() {
    let scratch = Scratch::with([example([("n", ints([-1]))])]);
    let run = scratch.tfr("cat data -p records/0/n.npy --as n=uint64[]").ok();
    assert_says(&run.err, &["-1 is no uint64"]);
    assert_eq!(Npy::parse(&run.bytes), Npy::ints(&[1], [-1]));
}

#[test]
fn the_root_says_why_it_has_no_yolo_config() {
    let scratch = Scratch::new();
    for split in ["valid", "test"] {
        let record = example(detection(&[([0.0, 0.0, 1.0, 1.0], 1, "a")]));
        scratch.write(&format!("data/{split}/d.tfrecord"), framed([record]));
    }
    assert_says(&scratch.tree().text("README.txt"), &["no data.yaml", "named train", "export/yolo/"]);
}
