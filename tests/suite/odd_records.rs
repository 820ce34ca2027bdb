//! One odd record never takes a feature away from all the others.

use tfr_mount::{ErrorKind, Tree};

use crate::support::*;

const ODD: usize = 2;

/// Five records in two shards. `odd` is the value of one of them, and `usual` makes the others'.
fn one_odd(usual: impl Fn(u8) -> Feature, odd: Feature) -> Scratch {
    let mut values: Vec<Feature> = (0..5).map(usual).collect();
    values[ODD] = odd;
    let records: Vec<_> =
        (0..).zip(values).map(|(n, value)| example([("x", value), ("n", ints([n]))])).collect();
    let scratch = Scratch::new();
    scratch.write("data/d-00000-of-00002", framed(&records[..2]));
    scratch.write("data/d-00001-of-00002", framed(&records[2..]));
    scratch
}

fn skipping(scratch: &Scratch) -> Tree {
    scratch.tree_with(|options| options.skip_damaged = true)
}

/// Each of the last five rows of a file, or None where it fails.
fn rows(tree: &Tree, path: &str, row_bytes: usize) -> Vec<Option<Vec<u8>>> {
    let file = tree.node(path);
    let start = file.size().unwrap() - 5 * row_bytes as u64;
    let row = |row: u64| match file.read(start + row * row_bytes as u64, row_bytes) {
        Ok(bytes) => Some(bytes),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Damaged);
            assert_says(&error.to_string(), &["record 0", "--skip-damaged"]);
            None
        }
    };
    (0..5).map(row).collect()
}

fn all_but_the_odd<T>(row: impl Fn(u8) -> T) -> Vec<Option<T>> {
    (0..5).map(|number| (usize::from(number) != ODD).then(|| row(number))).collect()
}

#[test]
fn a_value_that_is_no_picture_fails_alone_and_can_be_skipped() {
    let others = [
        strings([b""]),
        strings([b"\xff\xfe"]),
        strings([&png(4, 3, 0)[..20]]),
        ints([7]),
        strings(["a", "b"]),
    ];
    for odd in others {
        let scratch = one_odd(|shade| strings([png(4, 3, shade)]), odd);
        let tree = scratch.tree();
        let expected = all_but_the_odd(|shade| pixels(4, 3, shade).into_raw());
        assert_eq!(rows(&tree, "arrays/x.npy", 36), expected);
        assert_eq!(tree.npy("arrays/n.npy"), Npy::ints(&[5], 0..5));
        assert_says(&tree.warnings().join("\n"), &["x is odd in 1 record", "--skip-damaged"]);
        assert_eq!(tree.json("summary/schema.json")["features"]["x"]["first_differing"], ODD);
        assert_eq!(
            scratch.tfr("check data --json").exits(1).json()["problems"][0]["first"][0]["record"],
            ODD
        );

        let tree = skipping(&scratch);
        let all_pixels: Vec<u8> = expected.into_iter().flatten().flatten().collect();
        assert_eq!(tree.npy("arrays/x.npy"), Npy::new("|u1", &[4, 3, 4, 3], all_pixels));
        assert_eq!(tree.npy("arrays/n.npy"), Npy::ints(&[4], [0, 1, 3, 4]));
        assert_eq!(tree.text("records/2/n.json").trim(), "[3]");
        assert_eq!(scratch.tfr("dump data --skip-damaged").exits(1).out.lines().count(), 4);
    }
}

#[test]
fn check_says_what_is_odd() {
    let scratch = one_odd(|shade| strings([png(4, 3, shade)]), strings([b""]));
    let cause = "record 0 (2 of the dataset): x is empty, but reads as uint8 picture elsewhere";
    assert_says(&scratch.tfr("check data").exits(1).out, &[cause]);
    assert_says(&skipping(&scratch).text("summary/problems.txt"), &[cause]);
}

#[test]
fn numbers_keep_their_type_beside_another_kind() {
    for odd in [floats([0.5]), strings(["n/a"])] {
        let tree = one_odd(|number| ints([number.into()]), odd).into_tree();
        assert_eq!(rows(&tree, "arrays/x.npy", 8), all_but_the_odd(|n| i64::from(n).to_le_bytes().to_vec()));
        assert_eq!(tree.ls("by/x"), "0 1 3 4");
        let table = tree.text("summary/table.csv");
        let cells: Vec<_> = table.lines().map(|line| line.rsplit(',').next().unwrap()).collect();
        assert_eq!(cells, ["x", "0", "1", "", "3", "4"]);
    }
}

#[test]
fn numbers_keep_their_stated_shape_beside_a_misfit() {
    for odd in [floats([1.0; 3]), floats([])] {
        let scratch = one_odd(|number| floats([number.into(); 4]), odd);
        let expected = all_but_the_odd(|number| [f32::from(number).to_le_bytes(); 4].concat());
        assert_eq!(rows(&scratch.hinted(&["x=float32[2,2]"]), "arrays/x.npy", 16), expected);
    }
}

#[test]
fn an_empty_list_of_any_kind_is_not_odd() {
    let scratch = one_odd(|number| strings([format!("t{number}")]), floats([]));
    assert_eq!(scratch.tree().text("arrays/x.jsonl"), "[\"t0\"]\n[\"t1\"]\n[]\n[\"t3\"]\n[\"t4\"]\n");
    let scratch = one_odd(|number| ints([number.into()]), strings([""; 0]));
    assert_eq!(skipping(&scratch).npy("arrays/x.filled.npy"), Npy::ints(&[5], [0, 1, 0, 3, 4]));
}

#[test]
fn text_keeps_any_utf8_and_loses_only_the_row_that_is_none() {
    let text = |number| strings([format!("text {number}")]);
    let scratch = one_odd(text, strings(["\0\x01\x02"]));
    assert_eq!(scratch.tree().text("arrays/x.txt"), "text 0\ntext 1\n\0\x01\x02\ntext 3\ntext 4\n");
    scratch.tfr("check data").ok();

    let scratch = one_odd(text, strings([b"caf\xe9"]));
    let tree = scratch.tree();
    let file = tree.node("arrays/x.txt");
    assert_eq!(file.read(0, 14).unwrap(), b"text 0\ntext 1\n");
    assert_eq!(file.read(14, 1).unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(file.read(19, 99).unwrap(), b"text 3\ntext 4\n");
    assert_eq!(tree.npy("arrays/x.values.npy").data, b"text 0text 1caf\xe9text 3text 4");
    assert_eq!(skipping(&scratch).text("arrays/x.txt"), "text 0\ntext 1\ntext 3\ntext 4\n");
}

#[test]
fn without_a_majority_no_record_is_odd() {
    let scratch =
        Scratch::with([strings([png(1, 1, 0)]), strings(["a"])].map(|value| example([("x", value)])));
    let tree = skipping(&scratch);
    assert_eq!(tree.ls("arrays"), "x.offsets.npy x.values.npy");
    assert_eq!(tree.ls("records"), "00000000 00000001");
}

#[test]
fn the_second_scan_is_saved_too_and_reads_only_the_shard_that_is_odd() {
    let scratch = one_odd(|shade| strings([png(4, 3, shade)]), strings([b""]));
    let scans = || {
        let log = scratch.tfr("schema data -vv").ok().err;
        ["00000", "00001"].map(|shard| log.matches(&format!("{shard}-of-00002: scanned records")).count())
    };
    assert_eq!(scans(), [1, 2]);
    assert_eq!(scans(), [0, 0]);
}
