//! A first look at a table, which costs little however large or far away it is.

use super::columns::Columns;
use super::{Column, PictureForm, Sample, Samples};
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Array, Data};
use crate::render::thumbnail;
use crate::runtime::patience;
use crate::scan::scan_first;
use crate::table::TypedValue;

/// Inferring and finding pictures each read no more than this, and one record. They read the same.
const READ_BYTES: u64 = 4 << 20;
const INFERRED_RECORDS: u64 = 1000;
/// Local files within both bounds are counted in a moment.
const COUNTED_BYTES: u64 = 32 << 20;
const COUNTED_FILES: usize = 64;

const SHOWN_ROWS: u64 = 12;
const SHOWN_COLUMNS: usize = 3;
const THUMBNAIL_SIDE: usize = 96;
/// The pixels of all pictures together, which take about a second to decode.
const DECODED_BYTES: u64 = 192 << 20;

/// What [`Samples::preview`] has found.
#[non_exhaustive]
pub struct Preview {
    /// The number of rows, unless counting them would take long.
    pub rows: Option<u64>,
    /// Those of [`Samples::columns`] if they are known already, else as fewer records have them.
    pub columns: Vec<Column>,
    /// Of the first rows, in order.
    pub thumbnails: Vec<Thumbnail>,
    /// Why some of those rows or their pictures are not shown, or the rows could not be counted.
    pub problems: Vec<Error>,
}

/// A row's picture, or the first of its list.
#[non_exhaustive]
pub struct Thumbnail {
    /// The number of the row.
    pub row: u64,
    /// The name of the column.
    pub column: String,
    /// A small PNG file.
    pub png: Vec<u8>,
}

/// A preview in the making.
struct Previewer<'a> {
    columns: &'a Columns,
    /// The positions of the columns whose pictures are shown.
    shown: Vec<usize>,
    decoded_bytes: u64,
    preview: Preview,
}

impl Samples {
    /// The columns and the first pictures. It reads a few megabytes, and starts no scan but that of steps.
    pub fn preview(&self) -> Result<Preview> {
        let of_first_records;
        let columns = if self.columns.peek().is_some() || self.steps.is_some() {
            self.columns.get()?
        } else {
            let stats = scan_first(self.table.dataset(), INFERRED_RECORDS, READ_BYTES)?;
            of_first_records = Columns::new(&self.table, self.keys.as_deref(), &stats)?;
            &of_first_records
        };
        let mut previewer = Previewer::new(columns);
        if !previewer.shown.is_empty() {
            self.show_first_rows(&mut previewer)?;
        }
        match self.quick_len() {
            Ok(rows) => previewer.preview.rows = rows,
            Err(error) => previewer.note(error)?,
        }
        Ok(previewer.preview)
    }

    fn quick_len(&self) -> Result<Option<u64>> {
        let dataset = self.table.dataset();
        let is_small = dataset.stored_bytes() <= COUNTED_BYTES && dataset.shards.len() <= COUNTED_FILES;
        let is_known = if self.table.skips_damaged() {
            self.table.is_scanned()
        } else {
            dataset.known_count().is_some()
        };
        if is_known || self.steps.is_some() || is_small && !dataset.is_remote() {
            return self.len().map(Some);
        }
        Ok(None)
    }

    fn show_first_rows(&self, previewer: &mut Previewer) -> Result<()> {
        let mut row = 0;
        let mut read_bytes = 0;
        for number in 0..SHOWN_ROWS {
            match self.read_unskipped(number, row) {
                Ok(None) => break,
                Ok(Some(sample)) => {
                    read_bytes += sample.stored_bytes() as u64;
                    previewer.show(&sample, row)?;
                }
                Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
                Err(_) if self.table.skips_damaged() => continue,
                Err(error) => previewer.note(error)?,
            }
            row += 1;
            if read_bytes >= READ_BYTES || previewer.decoded_bytes >= DECODED_BYTES {
                break;
            }
        }
        Ok(())
    }

    /// `number` counts damaged records, so that finding one needs no scan. None past the last.
    fn read_unskipped(&self, number: u64, row: u64) -> Result<Option<Sample>> {
        if let Some(steps) = self.known_steps()? {
            return if row < steps.len() { self.read(row).map(Some) } else { Ok(None) };
        }
        let Some(id) = self.table.dataset().locate_confirmed(number)? else { return Ok(None) };
        let record = self.table.record_at(id, row)?;
        Ok(Some(Sample::of_record(record)))
    }
}

impl<'a> Previewer<'a> {
    fn new(columns: &'a Columns) -> Self {
        let mut shown = Vec::new();
        for (position, column) in columns.chosen.iter().enumerate() {
            if column.pictures.has_pictures() && shown.len() < SHOWN_COLUMNS {
                shown.push(position);
            }
        }
        let preview = Preview {
            rows: None,
            columns: columns.chosen.clone(),
            thumbnails: Vec::new(),
            problems: Vec::new(),
        };
        Self { columns, shown, decoded_bytes: 0, preview }
    }

    fn show(&mut self, sample: &Sample, row: u64) -> Result<()> {
        let values = match self.columns.values(sample, PictureForm::Decoded) {
            Ok(values) => values.columns,
            Err(error) => return self.note(error),
        };
        for position in self.shown.clone() {
            let column = &self.columns.chosen[position];
            let Some(picture) = values[position].as_ref().and_then(first_array) else { continue };
            if !column.pictures.is_picture(picture) {
                continue;
            }
            match self.shrink(picture) {
                Ok(png) => self.preview.thumbnails.push(Thumbnail { row, column: column.name.clone(), png }),
                Err(error) => self.note(sample.blame(&column.name, error))?,
            }
        }
        Ok(())
    }

    fn shrink(&mut self, picture: &Array) -> Result<Vec<u8>> {
        patience::slow()?;
        if picture.size() > DECODED_BYTES {
            return Err(Error::input("the picture is too large for a preview"));
        }
        self.decoded_bytes += picture.size();
        thumbnail(picture, THUMBNAIL_SIDE)
    }

    fn note(&mut self, problem: Error) -> Result<()> {
        if problem.is_impatience() {
            return Err(problem);
        }
        self.preview.problems.push(problem);
        Ok(())
    }
}

fn first_array<'v, 'r>(value: &'v TypedValue<'r>) -> Option<&'v Array<'r>> {
    match value {
        TypedValue::Array(array) => match &array.unresized().data {
            Data::Stack(parts) => parts.first(),
            _ => Some(array.unresized()),
        },
        TypedValue::List(values) => values.iter().find_map(first_array),
        TypedValue::Text(_) | TypedValue::Bytes(_) => None,
    }
}
