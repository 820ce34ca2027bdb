//! A feature's values, a page at a time or as the lines of a plot.

use std::ops::Range;

use serde::Serialize;

use super::BrowsedDataset;
use super::looks::FeatureChoice;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Array, Content, Data, Form, Item, Meaning, numbers};
use crate::message::Value;
use crate::render::npy;
use crate::tree::record::preview_of_item;

const MOST_VALUES: usize = 1000;
/// The feature's file has the rest.
const TEXT_BYTES: usize = 8 << 10;
pub const MOST_LINES: u64 = 16;
const MOST_POINTS: u64 = 1000;

#[derive(Serialize)]
pub struct Plot {
    /// The length of the axis that runs from left to right.
    rows: u64,
    /// The first of these have lines.
    columns: u64,
    lines: Vec<Line>,
}

/// A point stands for several rows if there are very many. It is null if none of them is finite.
#[derive(Clone, Serialize)]
struct Line {
    lows: Vec<f64>,
    highs: Vec<f64>,
}

/// Its numbers as one array, unless they are the pixels of picture files.
pub fn numbers_of<'m, 'a>(meaning: &'m Meaning<'a>) -> Option<&'m Array<'a>> {
    let array = match &meaning.form {
        Form::Ragged(array) => array,
        _ => meaning.array()?,
    };
    let has_files = meaning.arrays().any(|part| matches!(part.data, Data::Picture(..)));
    (array.dtype.is_real() && !has_files).then_some(array)
}

/// How many values [`BrowsedDataset::values`] has to give.
pub fn value_count(value: &Value, meaning: &Meaning) -> u64 {
    match numbers_of(meaning) {
        Some(array) => array.elements(),
        None if meaning.items().is_empty() => value.count() as u64,
        None => innermost_items(meaning).count() as u64,
    }
}

fn innermost_items<'m, 'a>(meaning: &'m Meaning<'a>) -> impl Iterator<Item = &'m Item<'a>> {
    meaning.items().iter().flat_map(|item| match &item.content {
        Content::Strings { strings, .. } => strings.as_slice(),
        _ => std::slice::from_ref(item),
    })
}

fn shown_text(text: &[u8]) -> String {
    let ending = if text.len() > TEXT_BYTES { "…" } else { "" };
    String::from_utf8_lossy(&text[..text.len().min(TEXT_BYTES)]).into_owned() + ending
}

fn shown_item(item: &Item) -> String {
    if matches!(item.content, Content::Text) { shown_text(item.stored) } else { preview_of_item(item) }
}

impl BrowsedDataset {
    /// As texts, because JavaScript's numbers cannot hold every int64.
    pub fn values(&self, feature: FeatureChoice, wanted: Range<usize>) -> Result<Vec<String>> {
        let count = wanted.len().min(MOST_VALUES);
        self.with_meaning(feature, |reading, meaning| {
            if let Some(array) = numbers_of(meaning) {
                let _permit = self.runtime().making.take(array.size())?;
                let bytes = npy::bytes(array)?;
                let start = wanted.start.saturating_mul(array.dtype.size() as usize).min(bytes.len());
                return Ok(array
                    .dtype
                    .read(&bytes[start..])
                    .take(count)
                    .map(|number| number.to_string())
                    .collect());
            }
            if !meaning.items().is_empty() {
                return Ok(innermost_items(meaning).skip(wanted.start).take(count).map(shown_item).collect());
            }
            let mut values = Vec::new();
            let mut to_skip = wanted.start;
            for list in reading.message.features[feature.position].value.lists() {
                let room = count - values.len();
                values.extend(list.strings().skip(to_skip).take(room).map(shown_text));
                values.extend(numbers(list).skip(to_skip).take(room).map(|number| number.to_string()));
                to_skip = to_skip.saturating_sub(list.len());
            }
            Ok(values)
        })
    }

    /// The numbers are taken as so many rows, and each of the first columns is a line.
    pub fn plot(&self, feature: FeatureChoice, rows: u64) -> Result<Plot> {
        self.with_meaning(feature, |_, meaning| {
            let fits =
                |array: &&Array| rows > 0 && array.elements() > 0 && array.elements().is_multiple_of(rows);
            let missing = || Error::new(ErrorKind::NotFound, "the feature has no numbers in so many rows");
            let array = numbers_of(meaning).filter(fits).ok_or_else(missing)?;
            let columns = array.elements() / rows;
            let points = rows.min(MOST_POINTS);
            let blank =
                Line { lows: vec![f64::NAN; points as usize], highs: vec![f64::NAN; points as usize] };
            let mut lines = vec![blank; columns.min(MOST_LINES) as usize];

            let _permit = self.runtime().making.take(array.size())?;
            let bytes = npy::bytes(array)?;
            for (row, row_bytes) in (0..).zip(bytes.chunks_exact((columns * array.dtype.size()) as usize)) {
                let point = (row * points / rows) as usize;
                for (line, number) in lines.iter_mut().zip(array.dtype.read(row_bytes)) {
                    let value = number.as_f64();
                    if value.is_finite() {
                        line.lows[point] = line.lows[point].min(value);
                        line.highs[point] = line.highs[point].max(value);
                    }
                }
            }
            Ok(Plot { rows, columns, lines })
        })
    }
}
