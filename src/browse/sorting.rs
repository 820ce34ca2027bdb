//! Rows in the order of one key: by its first number or text, or else by its size.

use std::cmp::Ordering;

use crate::error::Result;
use crate::meaning::Number;
use crate::message::{FeatureKey, List};
use crate::runtime::patience;
use crate::scan::Nature;
use crate::table::subset::key_named;
use crate::table::{Slice, Table};

/// Texts that agree this far keep their stored order.
const COMPARED_BYTES: usize = 128;

enum SortValue {
    Number(Number),
    Text(Box<[u8]>),
}

struct SortedRow {
    value: SortValue,
    row: u64,
}

/// `rows` rise. Those without a value come last, in either direction.
pub fn sorted(table: &Table, rows: &[u64], name: &str, is_descending: bool) -> Result<Vec<u64>> {
    let key = key_named(name, std::slice::from_ref(table))?;
    let scanned = table.scanned()?;
    let nature = scanned.stats()?.keys[&key].nature();

    let mut with_value = Vec::new();
    let mut without_value = Vec::new();
    for mut slice in scanned.slices() {
        patience::slow()?;
        slice.rows.retain(|row| rows.binary_search(&row.number).is_ok());
        each_value(&slice, &key, nature, |row, value| match value {
            Some(value) => with_value.push(SortedRow { value, row }),
            None => without_value.push(row),
        })?;
    }
    with_value.sort_by(|left, right| {
        let order = compare(&left.value, &right.value);
        if is_descending { order.reverse() } else { order }
    });
    Ok(with_value.into_iter().map(|sorted| sorted.row).chain(without_value).collect())
}

fn each_value(
    slice: &Slice,
    key: &FeatureKey,
    nature: Nature,
    mut visit: impl FnMut(u64, Option<SortValue>),
) -> Result<()> {
    match nature {
        Nature::Numbers(_) | Nature::Array(_) => slice.each_numbers(key, nature, |row, numbers| {
            let first = numbers.next().filter(|number| !number.as_f64().is_nan());
            visit(row.number, first.map(SortValue::Number));
        }),
        Nature::Text => slice.each_values(std::slice::from_ref(key), |row, values| {
            let first = values[0].and_then(|value| value.lists().iter().flat_map(List::strings).next());
            visit(
                row.number,
                first.map(|text| SortValue::Text(text[..text.len().min(COMPARED_BYTES)].into())),
            );
            Ok(())
        }),
        _ => slice.each_sizes(key, |row, sizes| {
            visit(row.number, sizes.map(|sizes| SortValue::Number(Number::UInt(sizes.stored))));
            Ok(())
        }),
    }
}

fn compare(left: &SortValue, right: &SortValue) -> Ordering {
    match (left, right) {
        (SortValue::Number(left), SortValue::Number(right)) => {
            let as_floats = left.as_f64().partial_cmp(&right.as_f64()).expect("NaN counts as no value");
            // A float cannot tell large integers apart.
            as_floats.then(left.as_i128().cmp(&right.as_i128()))
        }
        (SortValue::Text(left), SortValue::Text(right)) => left.cmp(right),
        _ => unreachable!("a key's values are all compared in one way"),
    }
}
