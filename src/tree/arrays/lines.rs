//! `KEY.txt` and `KEY.jsonl`: a text feature, with a line for each row.

use std::sync::Arc;

use crate::error::Result;
use crate::meaning::tensor;
use crate::message::{FeatureKey, List, Value};
use crate::render::json;
use crate::scan::{FeatureSizes, KeyStats, Nature};
use crate::table::{PieceSize, ScannedTable, Slice};
use crate::tree::node::Node;
use crate::tree::pieces::{self, Outline, Pieces, Section, copy_exactly};
use crate::tree::whole_file;

/// The JSON of a row that lacks the feature.
const ABSENT: &[u8] = b"[]";

#[derive(Clone, Copy)]
pub enum LineFormat {
    /// The one text that each row has.
    Plain,
    /// A list of texts.
    Json,
}

#[derive(Clone)]
struct Lines {
    key: FeatureKey,
    format: LineFormat,
    /// The texts are the strings of serialized tensors.
    is_in_tensors: bool,
    total_bytes: u64,
}

pub fn file(table: &Arc<ScannedTable>, key: &FeatureKey, stats: &KeyStats, format: LineFormat) -> Node {
    let is_in_tensors = stats.nature() == Nature::TextTensors;
    let mut lines = Lines { key: key.clone(), format, is_in_tensors, total_bytes: 0 };
    lines.total_bytes = lines.size(table.len(), stats.present, &stats.total);
    let table = table.clone();
    whole_file::opened_later(move || Ok(pieces::file(vec![Section::per_row(&table, lines.clone())])))
}

impl Lines {
    /// The size of the lines of some rows, from how many of them have the feature and the sum of their sizes.
    fn size(&self, rows: u64, present: u64, sizes: &FeatureSizes) -> u64 {
        let without_newlines = match self.format {
            LineFormat::Plain if self.is_in_tensors => sizes.elements,
            LineFormat::Plain => sizes.stored,
            LineFormat::Json => sizes.json + (rows - present) * ABSENT.len() as u64,
        };
        without_newlines + rows
    }

    fn write(&self, value: &Value, out: &mut Vec<u8>) {
        let is_empty = value.lists().iter().all(List::is_empty);
        match self.format {
            LineFormat::Json if self.is_in_tensors && !is_empty => {
                json::texts(tensor::strings_in(value), out)
            }
            LineFormat::Json => json::text_value(value, out),
            LineFormat::Plain if self.is_in_tensors => out.extend(tensor::strings_in(value).flatten()),
            LineFormat::Plain => {
                for text in value.lists().iter().flat_map(List::strings) {
                    out.extend_from_slice(text);
                }
            }
        }
    }
}

impl Pieces for Lines {
    fn measure(&self, slice: &Slice) -> Result<Vec<PieceSize>> {
        let mut pieces = Vec::with_capacity(slice.rows.len());
        slice.each_sizes(&self.key, |_, sizes| {
            let bytes = match sizes {
                Some(sizes) => self.size(1, 1, sizes),
                None => self.size(1, 0, &FeatureSizes::default()),
            };
            pieces.push(PieceSize { bytes, count: 0 });
            Ok(())
        })?;
        Ok(pieces)
    }

    fn fill(&self, slice: &Slice, _: u64, out: &mut [u8]) -> Result<()> {
        slice.require_usual(&self.key)?;
        let mut lines = Vec::with_capacity(out.len());
        slice.each_values(std::slice::from_ref(&self.key), |row, values| {
            slice.require_intact(row)?;
            match values[0] {
                Some(value) => self.write(value, &mut lines),
                None => lines.extend_from_slice(ABSENT),
            }
            lines.push(b'\n');
            Ok(())
        })?;
        copy_exactly(&lines, out)
    }

    fn outline(&self) -> Outline {
        Outline { total_bytes: Some(self.total_bytes), ..Outline::default() }
    }
}
