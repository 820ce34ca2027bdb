//! The public samples: rows as values by name, under rules that the first records decide.

use std::num::NonZeroUsize;

use tfr_mount::{
    DType, ErrorKind, Options, OrderOptions, Sample, SampleOptions, Samples, Table, TypedArray, TypedValue,
};

use crate::support::*;

#[derive(Default)]
pub struct Opening {
    pub options: Options,
    pub samples: SampleOptions,
}

impl Opening {
    pub fn with_keys(keys: &[&str]) -> Self {
        let mut opening = Self::default();
        opening.samples.keys = Some(keys.iter().map(|key| key.to_string()).collect());
        opening
    }

    fn inferring(records: Option<u64>) -> Self {
        let mut opening = Self::default();
        opening.samples.infer = records;
        opening
    }

    pub fn open(mut self, scratch: &Scratch) -> Samples {
        self.options.index_dir = Some(scratch.path("state"));
        Samples::new(&Table::open(&[scratch.path("data")], &self.options).unwrap(), &self.samples)
    }
}

pub fn names(samples: &Samples) -> Vec<&str> {
    samples.columns().unwrap().iter().map(|column| column.name()).collect()
}

fn elements(array: &TypedArray) -> Vec<u8> {
    let mut bytes = vec![0xaa; array.size() as usize];
    array.read(&mut bytes).unwrap();
    bytes
}

/// Those of the first column.
pub fn bytes_of(samples: &Samples, sample: &Sample) -> Vec<u8> {
    match samples.values(sample).unwrap().columns.remove(0) {
        Some(TypedValue::Array(array)) => elements(&array),
        Some(TypedValue::Bytes(bytes)) => bytes.into(),
        _ => panic!("it is neither an array nor bytes"),
    }
}

/// A value as text: `7` is a number, `[2](7 8)` an array and `<..>` a list.
fn spelt(value: &TypedValue) -> String {
    match value {
        TypedValue::Array(array) => {
            let spelt_number = |bytes: &[u8]| match array.dtype() {
                DType::I64 => i64::from_le_bytes(bytes.try_into().unwrap()).to_string(),
                DType::F32 => f32::from_le_bytes(bytes.try_into().unwrap()).to_string(),
                other => panic!("these tests write no {other}"),
            };
            let bytes = elements(array);
            let numbers: Vec<_> = bytes.chunks(array.dtype().size() as usize).map(spelt_number).collect();
            let numbers = numbers.join(" ");
            if array.shape().is_empty() { numbers } else { format!("{:?}({numbers})", array.shape()) }
        }
        TypedValue::Text(text) => format!("'{text}'"),
        TypedValue::Bytes(bytes) => format!("b{bytes:?}"),
        TypedValue::List(values) => format!("<{}>", values.iter().map(spelt).collect::<Vec<_>>().join(" ")),
    }
}

/// The columns with bars between them, and `-` for an absent one.
fn spelt_sample(samples: &Samples, sample: &Sample) -> String {
    let values = samples.values(sample).unwrap();
    let columns = values.columns.iter().map(|value| value.as_ref().map_or("-".into(), spelt));
    let unforeseen = values.unforeseen.iter().map(|(name, value)| format!("{name}={}", spelt(value)));
    columns.chain(unforeseen).collect::<Vec<_>>().join(" | ")
}

pub fn spelt_row(samples: &Samples, row: u64) -> String {
    spelt_sample(samples, &samples.read(row).unwrap())
}

pub fn spelt_rows(samples: &Samples) -> Vec<String> {
    let rows: Vec<u64> = (0..samples.len().unwrap()).collect();
    samples.read_many(&rows).unwrap().iter().map(|sample| spelt_sample(samples, sample)).collect()
}

#[test]
fn the_first_records_decide_what_is_a_scalar() {
    let scratch = Scratch::with([
        example([("label", ints([1])), ("tags", strings(["a"]))]),
        example([("label", ints([2])), ("tags", strings(["b", "c"]))]),
        example([("late", floats([0.5]))]),
        example([("label", ints([3, 4]))]),
    ]);
    let samples = Opening::inferring(Some(2)).open(&scratch);
    assert_eq!(names(&samples), ["label", "tags"]);
    let expected = ["1 | <'a'>", "2 | <'b' 'c'>", "- | - | late=[1](0.5)"];
    assert_eq!([0, 1, 2].map(|row| spelt_row(&samples, row)), expected);
    let error = samples.values(&samples.read(3).unwrap()).err().unwrap();
    assert_says(&error.to_string(), &["record 3", "label", "2 values", "list"]);

    let samples = Opening::inferring(None).open(&scratch);
    assert_eq!(spelt_rows(&samples)[2..], ["- | 0.5 | -", "[2](3 4) | - | -"]);
}

#[test]
fn an_unusual_record_among_plain_ones_gives_all_that_it_holds() {
    // Protobuf merges messages that follow one another, and so keeps the last entry of a key.
    let in_this_order = |entries: &[(&str, Feature)]| {
        let singles = entries.iter().map(|entry| example([entry.clone()]));
        // Each is a tag, a length of one byte and the entry.
        field(1, singles.flat_map(|single| single[2..].to_vec()).collect::<Vec<_>>())
    };
    let id = || ("id", strings(["a"]));
    let x = || ("x", ints([1, 2]));
    let tensor = b"\x08\x09\x12\x00\x22\x08\x07\0\0\0\0\0\0\0";
    let rows = [
        (example([id(), x()]), "'a' | [2](1 2)"),
        (in_this_order(&[x(), id()]), "'a' | [2](1 2)"),
        (in_this_order(&[x(), id(), ("x", ints([3]))]), "'a' | [1](3)"),
        ([example([id(), x()]), example([("id", strings(["b"]))])].concat(), "'b' | [2](1 2)"),
        (example([id(), ("x", floats([0.5]))]), "'a' | [1](0.5)"),
        (example([id(), ("x", ints([]))]), "'a' | [0]()"),
        (example([id(), ("x", strings(["b"]))]), "'a' | <'b'>"),
        (example([("id", ints([7])), x()]), "7 | [2](1 2)"),
        (example([("id", strings([b"\xff"])), x()]), "b[255] | [2](1 2)"),
        (example([("id", strings([tensor])), x()]), "7 | [2](1 2)"),
        (example([x()]), "- | [2](1 2)"),
        (example([id(), x(), ("y", ints([3]))]), "'a' | [2](1 2) | y=[1](3)"),
        (sequence([id(), x()], [("y", vec![ints([3])])]), "'a' | [2](1 2) | y=[1, 1](3)"),
    ];
    let scratch = Scratch::with(rows.iter().map(|(payload, _)| payload));
    let expected = rows.map(|(_, spelt)| spelt);
    assert_eq!(spelt_rows(&Opening::inferring(Some(1)).open(&scratch)), expected);

    let mut by_name = Opening::with_keys(&["id", "x"]);
    by_name.samples.infer = Some(1);
    let without_y = expected.map(|spelt| spelt.split(" | y=").next().unwrap());
    assert_eq!(spelt_rows(&by_name.open(&scratch)), without_y);
}

#[test]
fn keys_choose_columns_and_a_wrong_key_or_row_is_not_found() {
    let scratch = Scratch::with(numbered(0..5));
    let samples = Opening::with_keys(&["t*"]).open(&scratch);
    let read = samples.read_many(&[4, 0, 4]).unwrap();
    let texts: Vec<_> = read.iter().map(|sample| spelt_sample(&samples, sample)).collect();
    assert_eq!(texts, ["'record 4'", "'record 0'", "'record 4'"]);

    let wrong_key = Opening::with_keys(&["txet"]).open(&scratch).columns().err().unwrap();
    assert_says(&wrong_key.to_string(), &["txet", "nearest are text"]);
    for error in [wrong_key, samples.only("n").err().unwrap(), samples.read_many(&[0, 5]).err().unwrap()] {
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
}

#[test]
fn readers_that_share_the_cores_get_the_same_rows_however_many_they_are() {
    // Enough for several threads to have a share.
    let scratch = Scratch::with(numbered(0..40_000));
    let samples = Opening::with_keys(&["text"]).open(&scratch);
    let expected: Vec<_> = (0..40_000).map(|row| format!("'record {row}'")).collect();
    for readers in [1, 2, usize::MAX] {
        let shared = samples.sharing_cores(NonZeroUsize::new(readers).unwrap());
        assert!(spelt_rows(&shared) == expected, "with {readers} readers");
    }
}

#[test]
fn a_column_fills_a_buffer_only_if_all_rows_are_alike() {
    let last_rows = [
        (example([("x", ints([5, 6]))]), true),
        (example([("x", ints([5]))]), false),
        (example([("x", floats([5.0, 6.0]))]), false),
        (example([("x", strings(["a", "b"]))]), false),
        (example([("y", ints([5, 6]))]), false),
    ];
    for (last, are_alike) in last_rows {
        let scratch = Scratch::with([example([("x", ints([1, 2]))]), example([("x", ints([3, 4]))]), last]);
        let samples = Opening::inferring(Some(2)).open(&scratch);
        let first = samples.read(0).unwrap();
        let Some(TypedValue::Array(like)) = samples.values(&first).unwrap().columns.remove(0) else {
            panic!("x is an array")
        };
        let mut out = [0xaa; 48];
        assert_eq!(samples.fill_column(&like, &mut out).unwrap(), are_alike);
        assert_eq!(out == [1i64, 2, 3, 4, 5, 6].map(i64::to_le_bytes).as_flattened(), are_alike);
        assert_eq!(samples.fill_column(&like, &mut [0; 40]).unwrap_err().kind(), ErrorKind::Input);
    }
}

#[test]
fn the_ranks_of_a_shuffle_get_every_row_once_and_can_resume() {
    for pack in [<[u8]>::to_vec, gzip] {
        let scratch = Scratch::new();
        scratch.write("data/d.tfrecord", pack(&framed(numbered(0..100))));
        let samples = Opening::default().open(&scratch);
        let mut options = OrderOptions::default();
        options.seed = Some(7);
        options.world = 3;
        let mut all = Vec::new();
        for rank in 0..3 {
            options.rank = rank;
            let rows = samples.order(&options).unwrap().rows(0..100).unwrap();
            assert!((33..=34).contains(&rows.len()) && !rows.is_sorted());
            assert_eq!(samples.order(&options).unwrap().rows(20..100).unwrap(), rows[20..]);
            all.extend(rows);
        }
        all.sort_unstable();
        assert_eq!(all, (0..100).collect::<Vec<_>>());
    }
}
