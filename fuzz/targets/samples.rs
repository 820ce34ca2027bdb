//! Rows as values by name, through the public API.

use std::collections::BTreeMap;
use std::fs;

use tfr_mount::{Options, SampleOptions, Samples, Table, TypedValue};

use super::inputs::{split_records, tfrecord};
use super::sizes::LARGEST_FILE;

/// A column has the same values by its name as by a glob, which rules out the shortcut for plain rows.
pub fn samples(data: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.tfrecord");
    fs::write(&path, tfrecord(&split_records(data))).unwrap();
    let mut options = Options::default();
    options.index_dir = Some(folder.path().join("state"));
    let table = Table::open(&[path], &options).unwrap();

    let whole = inferred_from_one(&table, None);
    let by_glob = inferred_from_one(&table, Some(vec!["*".into()]));
    // A record without features has nothing that the glob could match.
    let Ok(columns) = by_glob.columns() else { return };
    for row in 0..table.len().unwrap() {
        let Some(expected) = spelt_row(&by_glob, row) else { continue };
        for (name, value) in spelt_row(&whole, row).unwrap() {
            assert_eq!(value, expected[&name], "{name}");
        }
        for column in columns {
            let alone = spelt_row(&by_glob.only(column.name()).unwrap(), row).unwrap();
            assert_eq!(alone[column.name()], expected[column.name()], "{}", column.name());
        }
    }
}

fn inferred_from_one(table: &Table, keys: Option<Vec<String>>) -> Samples {
    let mut options = SampleOptions::default();
    options.keys = keys;
    options.infer = Some(1);
    Samples::new(table, &options)
}

/// None if the row contradicts the first.
fn spelt_row(samples: &Samples, row: u64) -> Option<BTreeMap<String, Option<String>>> {
    let sample = samples.read(row).unwrap();
    let values = samples.values(&sample).ok()?;
    let mut by_name = BTreeMap::new();
    for (column, value) in samples.columns().unwrap().iter().zip(&values.columns) {
        by_name.insert(column.name().to_string(), value.as_ref().map(spelt));
    }
    Some(by_name)
}

fn spelt(value: &TypedValue) -> String {
    match value {
        TypedValue::Array(array) if array.size() <= LARGEST_FILE => {
            let mut elements = vec![0; array.size() as usize];
            let elements = array.read(&mut elements).is_ok().then_some(elements);
            format!("{}{:?} {elements:?}", array.dtype(), array.shape())
        }
        TypedValue::Array(array) => format!("{}{:?}", array.dtype(), array.shape()),
        TypedValue::Text(text) => format!("{text:?}"),
        TypedValue::Bytes(bytes) => format!("{bytes:?}"),
        TypedValue::List(values) => format!("<{}>", values.iter().map(spelt).collect::<Vec<_>>().join(" ")),
    }
}
