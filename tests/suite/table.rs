//! The public table: typed records, and any rows of an array, with no path.

use tfr_mount::{ArrayKind, ArraySpec, DType, ErrorKind, FeatureKey, Options, Record, Table, TypedValue};

use crate::support::*;

fn open(scratch: &Scratch, change: impl FnOnce(&mut Options)) -> tfr_mount::Result<Table> {
    let mut options = Options::default();
    options.index_dir = Some(scratch.path("state"));
    change(&mut options);
    Table::open(&[scratch.path("data")], &options)
}

fn array(table: &Table, key: &FeatureKey, kind: ArrayKind) -> ArraySpec {
    table.arrays(key).unwrap().into_iter().find(|array| array.kind() == kind).unwrap()
}

fn read(table: &Table, array: &ArraySpec, rows: &[u64]) -> tfr_mount::Result<Vec<u8>> {
    // Not zeros, so that a byte which is left unwritten shows.
    let mut out = vec![0xaa; table.size_of(array, rows)? as usize];
    table.read(array, rows, &mut out)?;
    Ok(out)
}

fn int_bytes(values: impl IntoIterator<Item = i64>) -> Vec<u8> {
    values.into_iter().flat_map(i64::to_le_bytes).collect()
}

/// A value as text: arrays as their type, shape and first bytes.
fn spelt(value: &TypedValue) -> String {
    match value {
        TypedValue::Array(array) => {
            let mut bytes = vec![0; array.size() as usize];
            array.read(&mut bytes).unwrap();
            format!("{}{:?}{:?}", array.dtype(), array.shape(), &bytes[..bytes.len().min(2)])
        }
        TypedValue::Text(text) => format!("'{text}'"),
        TypedValue::Bytes(bytes) => format!("b{bytes:?}"),
        TypedValue::List(values) => format!("<{}>", values.iter().map(spelt).collect::<Vec<_>>().join(" ")),
    }
}

fn spelt_feature(record: &Record, key: FeatureKey) -> String {
    spelt(&record.feature(&key).unwrap().value().unwrap())
}

#[test]
fn a_record_is_typed_without_a_scan() {
    let context = [
        ("n", ints([7, 8])),
        ("word", strings(["hi"])),
        ("words", strings(["a", "b"])),
        ("blob", strings([[0, 255]])),
        ("picture", strings([png(3, 2, 9)])),
        ("frames", strings([png(3, 2, 9), png(3, 2, 9)])),
    ];
    let payload = sequence(context, [("ragged", vec![ints([1]), ints([2, 3])])]);
    let scratch = Scratch::with([&payload]);
    let table = open(&scratch, |_| {}).unwrap();
    assert_eq!(table.len().unwrap(), 1);

    let record = table.record(0).unwrap();
    let first_pixels = &pixels(3, 2, 9).into_raw()[..2];
    assert_eq!(record.payload(), payload);
    assert_eq!(record.features().len(), 7);
    assert_eq!(spelt_feature(&record, FeatureKey::new("n")), "int64[2][7, 0]");
    assert_eq!(spelt_feature(&record, FeatureKey::new("word")), "'hi'");
    assert_eq!(spelt_feature(&record, FeatureKey::new("words")), "<'a' 'b'>");
    assert_eq!(spelt_feature(&record, FeatureKey::new("blob")), "b[0, 255]");
    assert_eq!(spelt_feature(&record, FeatureKey::new("picture")), format!("uint8[2, 3, 3]{first_pixels:?}"));
    assert_eq!(
        spelt_feature(&record, FeatureKey::new("frames")),
        format!("uint8[2, 2, 3, 3]{first_pixels:?}")
    );
    assert_eq!(spelt_feature(&record, FeatureKey::steps("ragged")), "<int64[1][1, 0] int64[2][2, 0]>");
    assert!(record.feature(&FeatureKey::new("ragged")).is_none());
    assert_eq!(scratch.shell("ls state | grep -c scan || true").ok().out, "0\n");
}

#[test]
fn any_rows_read_as_a_table_of_just_those_rows_would() {
    let list = |row: u64| (0..row % 4).map(move |step| (10 * row + step) as i64);
    let wide = |row: u64| (0..64).map(move |column| (row + column) as i64);
    let record = |row| example([("list", ints(list(row))), ("wide", ints(wide(row)))]);
    let scratch = Scratch::new();
    scratch.write("data/d0", framed((0..5000).map(record)));
    scratch.write("data/d1", gzip(&framed((5000..9000).map(record))));
    let table = open(&scratch, |_| {}).unwrap();
    assert_eq!(table.keys().unwrap(), [FeatureKey::new("list"), FeatureKey::new("wide")]);

    let whole = array(&table, &FeatureKey::new("wide"), ArrayKind::Whole);
    let values = array(&table, &FeatureKey::new("list"), ArrayKind::Values);
    let offsets = array(&table, &FeatureKey::new("list"), ArrayKind::Offsets);
    assert_eq!((whole.dtype(), whole.shape()), (DType::I64, &[9000, 64][..]));
    assert_eq!((values.shape(), offsets.shape()), (&[13_500][..], &[9001][..]));

    let mut rng = fastrand::Rng::with_seed(1);
    let shuffled = (0..3000).map(|_| rng.u64(..9000)).collect();
    for rows in [vec![], vec![8999, 0, 0], (0..9000).collect(), (4000..6000).collect(), shuffled] {
        assert_eq!(read(&table, &whole, &rows).unwrap(), int_bytes(rows.iter().flat_map(|&row| wide(row))));
        assert_eq!(read(&table, &values, &rows).unwrap(), int_bytes(rows.iter().flat_map(|&row| list(row))));
        let mut ends = vec![0];
        for row in &rows {
            ends.push(ends[ends.len() - 1] + (row % 4) as i64);
        }
        assert_eq!(read(&table, &offsets, &rows).unwrap(), int_bytes(ends));
    }
}

#[test]
fn pictures_are_resized_as_in_the_tree() {
    let scratch =
        Scratch::with([3, 9, 20].map(|side| example([("image", strings([png(side, 7, side as u8)]))])));
    let table = open(&scratch, |_| {}).unwrap();
    let resized = table.resized(&FeatureKey::new("image"), 4, 6).unwrap();
    assert_eq!(resized.shape(), [3, 4, 6, 3]);
    let bytes = read(&table, &resized, &[0, 1, 2]).unwrap();
    assert_eq!(scratch.tree().npy("arrays/image.6x4.npy"), Npy::new("|u1", &[3, 4, 6, 3], bytes));
}

#[test]
fn a_damaged_row_fails_alone_or_is_skipped() {
    let payloads = numbered(0..5);
    let mut file = framed(&payloads);
    file[framed(&payloads[..2]).len() + 13] ^= 1;
    let scratch = Scratch::new();
    scratch.write("data/d.tfrecord", file);

    let table = open(&scratch, |_| {}).unwrap();
    let numbers = array(&table, &FeatureKey::new("n"), ArrayKind::Whole);
    assert_eq!(table.record(2).err().unwrap().kind(), ErrorKind::Damaged);
    assert_eq!(read(&table, &numbers, &[1, 2]).unwrap_err().kind(), ErrorKind::Damaged);
    assert_eq!(read(&table, &numbers, &[3, 1]).unwrap(), int_bytes([3, 1]));

    let table = open(&scratch, |options| options.skip_damaged = true).unwrap();
    let numbers = array(&table, &FeatureKey::new("n"), ArrayKind::Whole);
    assert_eq!(table.len().unwrap(), 4);
    assert_eq!(table.record(2).unwrap().payload(), payloads[3]);
    assert_eq!(read(&table, &numbers, &[3, 2, 1]).unwrap(), int_bytes([4, 3, 1]));
}

#[test]
fn wrong_arguments_are_errors_that_say_so() {
    let scratch = Scratch::with(numbered(0..3));
    let table = open(&scratch, |_| {}).unwrap();
    let numbers = array(&table, &FeatureKey::new("n"), ArrayKind::Whole);
    let other_table = open(&scratch, |_| {}).unwrap();
    scratch.write("data/other.tfrecord", framed(numbered(0..1)));
    let refusals = [
        (table.record(3).err(), ErrorKind::NotFound, "no record 3: the data has 3 records"),
        (read(&table, &numbers, &[2, 3]).err(), ErrorKind::NotFound, "no record 3"),
        (read(&table, &numbers, &[u64::MAX]).err(), ErrorKind::NotFound, "no record"),
        (table.arrays(&FeatureKey::new("m")).err(), ErrorKind::NotFound, "no record has the key m"),
        (table.resized(&FeatureKey::new("n"), 2, 2).err(), ErrorKind::Input, "holds no pictures"),
        (table.read(&numbers, &[0], &mut [0; 9]).err(), ErrorKind::Input, "8 bytes, but the buffer has 9"),
        (other_table.size_of(&numbers, &[0]).err(), ErrorKind::Input, "another table"),
        (open(&scratch, |_| {}).err(), ErrorKind::Input, "2 datasets (d, other)"),
    ];
    for (error, kind, words) in refusals {
        let error = error.expect(words);
        assert_eq!(error.kind(), kind, "{error}");
        assert_says(&error.to_string(), &[words]);
    }
}
