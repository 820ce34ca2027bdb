//! All rows in order, as batches of typed columns: what Arrow and Parquet are made from.
//!
//! Such a table states its types before its first row. They come from the inferred records, so a
//! later record that does not fit them ends the reading with an error.

mod buffers;
mod layout;

use std::collections::HashSet;
use std::ops::Range;
use std::vec;

use buffers::AddFailure;
pub use buffers::ColumnBuffers;
pub use layout::{ColumnLayout, ElementType};

use super::columns::Columns;
use super::{Column, PictureForm, RowContent, Sample, Samples};
use crate::error::{Error, Result};
use crate::meaning::DType;
use crate::runtime::text::{excerpt, grouped, printable, quoted};
use crate::runtime::{limits, patience};
use crate::table::{Record, TypedValue};

const ROW_NUMBER_COLUMN: &str = "_record";

/// A batch ends with the row that takes it to one of these, in what was read or in what was made of it.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_BYTES: usize = 16 << 20;
/// Read at once. A record takes far more memory parsed than its values do in a column.
const RUN_ROWS: u64 = 4096;
const RUN_BYTES: u64 = 8 << 20;

/// A column of a [`ColumnarReader`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnarField {
    /// No other column has it, and it holds no NUL. A key whose name is taken gets `~2` after it.
    pub name: String,
    /// Its type.
    pub layout: ColumnLayout,
}

/// One pass over the rows of [`Samples`]. It indexes no further than it has read.
pub struct ColumnarReader {
    samples: Samples,
    fields: Vec<ColumnarField>,
    /// The first row that is in no batch yet.
    next_row: u64,
    /// The rows from there on that have been read already.
    unused: vec::IntoIter<Sample>,
    failure: Option<Error>,
}

impl Samples {
    /// The rows as batches of columns, with pictures as their files. It needs only [`Self::columns`].
    pub fn columnar(&self) -> Result<ColumnarReader> {
        let row_numbers = ColumnLayout::lists(0, ElementType::Number(DType::I64));
        let mut fields = vec![ColumnarField { name: ROW_NUMBER_COLUMN.into(), layout: row_numbers }];
        let columns = self.columns()?;
        for (column, name) in columns.iter().zip(distinct_names(columns)) {
            let Some(layout) = column.layout.clone() else {
                return Err(of_several_kinds(column).about(printable(self.table.name())));
            };
            if is_null_where_odd(column, &layout) {
                let key = excerpt(&column.name, 80);
                self.table.dataset().runtime.warn(format!(
                    "{key} is null in the records that hold something else than {layout} there; \
                     `tfr check` lists them, and skip_damaged=True leaves them out"
                ));
            }
            fields.push(ColumnarField { name, layout });
        }
        let samples = Self { pictures: PictureForm::Stored, ..self.clone() };
        Ok(ColumnarReader { samples, fields, next_row: 0, unused: Vec::new().into_iter(), failure: None })
    }

    /// The rows from `first` on that are worth one read. It is empty past the last.
    fn run_from(&self, first: u64) -> Result<Range<u64>> {
        if let Some(steps) = self.known_steps()? {
            // Their sizes are not known, but their episode has to fit in memory anyway.
            let episode_end =
                if first < steps.len() { steps.end_of(steps.locate(first)?.episode) } else { first };
            return Ok(first..episode_end.min(first + RUN_ROWS));
        }
        let Some(id) = self.table.locate(first)? else { return Ok(first..first) };
        let shard = &self.table.dataset().shards[id.shard];
        let records = shard.run_end(id.record..id.record + RUN_ROWS, RUN_BYTES)? - id.record;
        // A record that only the metadata promises is asked for too, so that the error says so.
        let rows = records.min(self.table.known_from(first)?).max(1);
        Ok(first..first + rows)
    }
}

impl ColumnarReader {
    /// The columns: first `_record`, which is the number of each row, then those of the samples.
    pub fn fields(&self) -> &[ColumnarField] {
        &self.fields
    }

    /// The next rows, with buffers for each field. None after the last row. Any error is final.
    pub fn next_batch(&mut self) -> Result<Option<Vec<ColumnBuffers>>> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        // Rows have been used up by then, and going on would leave them out.
        self.make_batch().inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn make_batch(&mut self) -> Result<Option<Vec<ColumnBuffers>>> {
        let mut batch: Vec<_> = self.fields.iter().map(|field| ColumnBuffers::new(&field.layout)).collect();
        let mut rows = 0;
        let mut read_bytes = 0;
        while let Some(sample) = self.next_sample()? {
            self.add_row(&sample, &mut batch)?;
            self.next_row += 1;
            rows += 1;
            read_bytes += sample.stored_bytes();
            let made_bytes = batch.iter().map(ColumnBuffers::bytes).sum();
            if rows == BATCH_ROWS || read_bytes.max(made_bytes) >= BATCH_BYTES {
                break;
            }
        }
        Ok(if rows > 0 { Some(batch) } else { None })
    }

    fn next_sample(&mut self) -> Result<Option<Sample>> {
        if self.unused.len() == 0 {
            patience::slow()?;
            let rows: Vec<u64> = self.samples.run_from(self.next_row)?.collect();
            self.unused = self.samples.read_many(&rows)?.into_iter();
        }
        Ok(self.unused.next())
    }

    fn add_row(&self, sample: &Sample, batch: &mut [ColumnBuffers]) -> Result<()> {
        let values = self.samples.values(sample)?;
        if let Some((name, _)) = values.unforeseen.first() {
            return Err(sample.blame(name, without_a_column(self.samples.columns.get()?)));
        }

        let (row_numbers, features) = batch.split_first_mut().expect("a batch has its row numbers");
        row_numbers.is_present.push(true);
        row_numbers.elements.extend_from_slice(&self.next_row.to_le_bytes());

        let columns = self.samples.columns()?;
        for (position, mut value) in values.columns.into_iter().enumerate() {
            let column = &columns[position];
            let layout = &self.fields[1 + position].layout;
            // A step keeps only its interpreted values.
            if layout.is_uninterpreted
                && value.is_some()
                && let RowContent::Record(record) = &sample.content
            {
                value = uninterpreted(record, column, layout);
            }
            let mut added = features[position].add_row(layout, value.as_ref());
            if is_null_where_odd(column, layout) && matches!(added, Err(AddFailure::Misfit(_))) {
                added = features[position].add_row(layout, None);
            }
            added.map_err(|failure| sample.blame(&column.name, explain(failure, sample, column, layout)))?;
        }
        Ok(())
    }
}

/// A stream cannot fail for one row and go on, nor warn once it has begun.
fn is_null_where_odd(column: &Column, layout: &ColumnLayout) -> bool {
    column.has_odd_values && (layout.element != ElementType::Bytes || column.has_several_kinds)
}

const LOOK_AT_ALL: &str =
    "open it with infer=None to look at all records first, or leave the key out with keys=";

fn uninterpreted<'r>(record: &'r Record, column: &Column, layout: &ColumnLayout) -> Option<TypedValue<'r>> {
    match record.feature(&column.key)?.uninterpreted() {
        TypedValue::List(mut only) if layout.list_depth == 0 => only.pop(),
        value => Some(value),
    }
}

fn without_a_column(columns: &Columns) -> Error {
    if columns.has_more_keys {
        let limit = grouped(limits::KEYS_IN_SCHEMA as u64);
        let error = Error::input(format!("a table has columns for the first {limit} keys only"));
        return error.advise("choose among those with keys=");
    }
    Error::input("the first records lack this key, so the table has no column for it").advise(LOOK_AT_ALL)
}

fn explain(failure: AddFailure, sample: &Sample, column: &Column, layout: &ColumnLayout) -> Error {
    let found = match failure {
        AddFailure::Misfit(found) => found,
        AddFailure::Other(error) => return error,
    };
    if let RowContent::Record(_) = sample.content {
        let cause = format!("it holds {found}, but the first records made its column {layout}");
        return Error::input(cause).advise(LOOK_AT_ALL);
    }
    // All episodes have been looked at, and they differ.
    let error = Error::input(format!("it holds {found}, but its column is {layout}"));
    let key = quoted(&column.name);
    error.advise(format_args!("hints={{{key}: \"bytes\"}} gives it as it is stored, and keys= leaves it out"))
}

fn of_several_kinds(column: &Column) -> Error {
    let error = Error::input("its values differ in type, and a table's column has one type");
    let key = quoted(&column.name);
    let dims = if column.is_scalar { "" } else { "-1" };
    let advice = format!("keys= leaves it out, and hints={{{key}: \"float64[{dims}]\"}} makes numbers alike");
    error.advise(advice).about(excerpt(&column.name, 80))
}

/// A key keeps its name if it can. Names end at a NUL in Arrow's C interface.
fn distinct_names(columns: &[Column]) -> Vec<String> {
    let keys: HashSet<&str> = columns.iter().map(Column::name).collect();
    let mut taken = HashSet::from([ROW_NUMBER_COLUMN.to_string()]);
    let mut names = Vec::new();
    for column in columns {
        let stem = column.name.replace('\0', "%00");
        let is_anothers_key = |name: &str| name != column.name && keys.contains(name);
        let mut name = stem.clone();
        let mut attempt = 1;
        while taken.contains(&name) || is_anothers_key(&name) {
            attempt += 1;
            name = format!("{stem}~{attempt}");
        }
        taken.insert(name.clone());
        names.push(name);
    }
    names
}
