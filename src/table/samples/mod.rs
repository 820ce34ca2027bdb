//! A table as training code wants it: each row as values by name, under rules that hold for every row.
//!
//! One record cannot say whether its one number is a scalar or a list that happens to be short, and
//! a scan of all records is too dear to wait for. So the first records decide, once, what each
//! [`Column`] is, and a later record that contradicts them is an error rather than another shape.

mod column;
mod columnar;
mod columns;
mod filling;
mod order;
mod pictures;
mod plain;
mod preview;
mod steps;
mod whole_column;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

pub use column::Column;
pub use columnar::{ColumnBuffers, ColumnLayout, ColumnarField, ColumnarReader, ElementType};
use columns::Columns;
pub use columns::SampleValues;
pub use filling::FillTask;
pub use order::{OrderOptions, RowOrder};
pub use pictures::PictureForm;
pub use preview::{Preview, Thumbnail};

use super::record::Parsing;
use super::steps::{Step, Steps};
use super::{Record, Table};
use crate::error::{Error, Result};
use crate::runtime::Lazy;
use crate::runtime::text::excerpt;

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
    /// The names or globs that chose the columns.
    keys: Option<Arc<[String]>>,
    columns: Arc<Lazy<Columns>>,
    /// None if the rows are the table's records.
    steps: Option<Arc<Lazy<Arc<Steps>>>>,
    /// How many one call works on.
    cores: usize,
}

/// One row that has been read and verified. [`Samples::values`] gives what it holds.
pub struct Sample {
    content: RowContent,
}

enum RowContent {
    Record(Record),
    Step(Step),
}

impl Sample {
    fn of_record(record: Record) -> Self {
        Self { content: RowContent::Record(record) }
    }

    fn of_step(step: Step) -> Self {
        Self { content: RowContent::Step(step) }
    }

    /// About how much memory it holds.
    pub fn stored_bytes(&self) -> usize {
        match &self.content {
            RowContent::Record(record) => record.payload().len(),
            RowContent::Step(step) => step.stored_bytes(),
        }
    }

    /// An error in one of its values, saying which.
    fn blame(&self, column: &str, error: Error) -> Error {
        let row = match &self.content {
            RowContent::Record(record) => record.name(),
            RowContent::Step(step) => step.name(),
        };
        error.about(excerpt(column, 80)).about(row)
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
        Self {
            table: table.clone(),
            pictures: options.pictures,
            keys: options.keys.as_deref().map(Arc::from),
            columns: Arc::new(columns),
            steps: None,
            cores: table.dataset().runtime.cores,
        }
    }

    /// The same rows for one of several threads or processes that read at once. Each call takes just its
    /// share of the cores, because more threads than cores only hand records from one core to another.
    pub fn sharing_cores(&self, readers: NonZeroUsize) -> Self {
        Self { cores: self.cores.div_ceil(readers.get()), ..self.clone() }
    }

    /// The table that it reads.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The number of rows.
    pub fn len(&self) -> Result<u64> {
        match self.known_steps()? {
            Some(steps) => Ok(steps.len()),
            None => self.table.len(),
        }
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
        Ok(Self { keys: Some([name.into()].into()), columns: Arc::new(Lazy::ready(columns)), ..self.clone() })
    }

    /// Reads and verifies one row.
    #[inline]
    pub fn read(&self, row: u64) -> Result<Sample> {
        let Some(steps) = self.known_steps()? else {
            return self.table.record(row).map(Sample::of_record);
        };
        let columns = self.columns.get()?;
        steps.read(row, |key| columns.has(key)).map(Sample::of_step)
    }

    /// Reads and verifies any rows, in any order and on all cores.
    pub fn read_many(&self, rows: &[u64]) -> Result<Vec<Sample>> {
        // Threads that wait for a server, or for a span that another is inflating, take no core.
        let do_readers_wait = self.table.dataset().are_random_reads_dear();
        let threads = if do_readers_wait { self.table.reading_threads() } else { self.cores };
        self.read_many_on(threads, rows)
    }

    /// What a row holds. It reads headers only: nothing is decoded until an array is read.
    #[inline]
    pub fn values<'r>(&self, sample: &'r Sample) -> Result<SampleValues<'r>> {
        self.columns.get()?.values(sample, self.pictures)
    }

    fn read_many_on(&self, threads: usize, rows: &[u64]) -> Result<Vec<Sample>> {
        let Some(steps) = self.known_steps()? else {
            let are_plain = self.columns.peek().is_some_and(|columns| columns.plain_rows.is_some());
            let parsing = if are_plain { Parsing::OnDemand } else { Parsing::AtOnce };
            let records = self.table.records_on(threads, rows, parsing)?;
            return Ok(records.into_iter().map(Sample::of_record).collect());
        };
        let columns = self.columns.get()?;
        let read = steps.read_many(threads, rows, |key| columns.has(key))?;
        Ok(read.into_iter().map(Sample::of_step).collect())
    }

    /// Brings remote rows into the cache. An episode that has other steps too may be far larger than they are.
    fn prefetch(&self, rows: Range<u64>) -> Result<()> {
        match self.known_steps()? {
            Some(steps) => self.table.prefetch(steps.episodes_within(&rows)),
            None => self.table.prefetch(rows),
        }
    }
}
