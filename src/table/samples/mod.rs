//! A table as training code wants it: each row as values by name, under rules that hold for every row.
//!
//! One record cannot say whether its one number is a scalar or a list that happens to be short, and
//! a scan of all records is too dear to wait for. So the first records decide, once, what each
//! [`Column`] is, and a later record that contradicts them is an error rather than another shape.

mod column;
mod columns;
mod filling;
mod order;
mod permutation;
mod pictures;

use std::sync::Arc;

pub use column::Column;
use columns::Columns;
pub use columns::SampleValues;
pub use filling::FillTask;
pub use order::{OrderOptions, RowOrder};
pub use pictures::PictureForm;

use super::{Record, Table};
use crate::error::{Error, Result};
use crate::runtime::Lazy;

const DEFAULT_INFERRED_RECORDS: u64 = 1000;

/// What [`Samples`] holds of each row. Start from [`SampleOptions::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SampleOptions {
    /// Only the features with these names or globs. None is all of them.
    pub keys: Option<Vec<String>>,
    /// What pictures become.
    pub pictures: PictureForm,
    /// How many of the first records, within 64 MiB, decide what the columns are. None is all, by the scan.
    pub infer: Option<u64>,
}

impl Default for SampleOptions {
    fn default() -> Self {
        Self { keys: None, pictures: PictureForm::Decoded, infer: Some(DEFAULT_INFERRED_RECORDS) }
    }
}

/// The rows of a [`Table`] as values by name. It needs the index and the first records, and no scan.
#[derive(Clone)]
pub struct Samples {
    table: Table,
    pictures: PictureForm,
    columns: Arc<Lazy<Columns>>,
}

/// One row that has been read and verified. [`Samples::values`] gives what it holds.
pub struct Sample(Record);

impl Sample {
    /// About how much memory it holds.
    pub fn stored_bytes(&self) -> usize {
        self.0.payload().len()
    }

    /// An error in one of its values, saying which.
    fn blame(&self, column: &str, error: Error) -> Error {
        error.about(crate::runtime::text::excerpt(column, 80)).about(self.0.name())
    }
}

impl Samples {
    /// It reads nothing.
    pub fn new(table: &Table, options: &SampleOptions) -> Self {
        let columns = Lazy::new({
            let table = table.clone();
            let options = options.clone();
            move || Columns::infer(&table, &options)
        });
        Self { table: table.clone(), pictures: options.pictures, columns: Arc::new(columns) }
    }

    /// The table that it reads.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The number of rows.
    pub fn len(&self) -> Result<u64> {
        self.table.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The chosen features of the records that were inferred from, in the byte order of their keys.
    pub fn columns(&self) -> Result<&[Column]> {
        Ok(&self.columns.get()?.chosen)
    }

    /// The same rows with just one of the columns.
    pub fn only(&self, name: &str) -> Result<Self> {
        let columns = self.columns.get()?.only(name)?;
        Ok(Self { columns: Arc::new(Lazy::ready(columns)), ..self.clone() })
    }

    /// Reads and verifies one row.
    pub fn read(&self, row: u64) -> Result<Sample> {
        self.table.record(row).map(Sample)
    }

    /// Reads and verifies any rows, in any order and on all cores.
    pub fn read_many(&self, rows: &[u64]) -> Result<Vec<Sample>> {
        Ok(self.table.records(rows)?.into_iter().map(Sample).collect())
    }

    /// What a row holds. It reads headers only: nothing is decoded until an array is read.
    pub fn values<'r>(&self, sample: &'r Sample) -> Result<SampleValues<'r>> {
        self.columns.get()?.values(sample, self.pictures)
    }
}
