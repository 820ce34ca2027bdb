//! `KEY.txt` and `KEY.jsonl`: a text feature, with a line for each row.

use std::sync::Arc;

use crate::error::Result;
use crate::message::{FeatureKey, List};
use crate::render::json;
use crate::scan::{FeatureSizes, KeyStats};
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

impl LineFormat {
    /// The size of the lines of some rows, from how many of them have the feature and the sum of their sizes.
    fn size(self, rows: u64, present: u64, sizes: &FeatureSizes) -> u64 {
        let without_newlines = match self {
            Self::Plain => sizes.stored,
            Self::Json => sizes.json + (rows - present) * ABSENT.len() as u64,
        };
        without_newlines + rows
    }
}

#[derive(Clone)]
struct Lines {
    key: FeatureKey,
    format: LineFormat,
    total_bytes: u64,
}

pub fn file(table: &Arc<ScannedTable>, key: &FeatureKey, stats: &KeyStats, format: LineFormat) -> Node {
    let total_bytes = format.size(table.len(), stats.present, &stats.total);
    let lines = Lines { key: key.clone(), format, total_bytes };
    let table = table.clone();
    whole_file::opened_later(move || Ok(pieces::file(vec![Section::per_row(&table, lines.clone())])))
}

impl Pieces for Lines {
    fn measure(&self, slice: &Slice) -> Result<Vec<PieceSize>> {
        let mut pieces = Vec::with_capacity(slice.rows.len());
        slice.each_sizes(&self.key, |_, sizes| {
            let bytes = match sizes {
                Some(sizes) => self.format.size(1, 1, sizes),
                None => self.format.size(1, 0, &FeatureSizes::default()),
            };
            pieces.push(PieceSize { bytes, count: 0 });
            Ok(())
        })?;
        Ok(pieces)
    }

    fn fill(&self, slice: &Slice, _: u64, out: &mut [u8]) -> Result<()> {
        let mut lines = Vec::with_capacity(out.len());
        slice.each_values(std::slice::from_ref(&self.key), |row, values| {
            slice.require_intact(row)?;
            match (self.format, values[0]) {
                (LineFormat::Json, Some(value)) => json::text_value(value, &mut lines),
                (LineFormat::Json, None) => lines.extend_from_slice(ABSENT),
                (LineFormat::Plain, value) => {
                    for text in value.iter().flat_map(|value| value.lists()).flat_map(List::strings) {
                        lines.extend_from_slice(text);
                    }
                }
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
