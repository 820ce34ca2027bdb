//! A table once its scan has ended: its length and statistics are known, and its rows come in slices.

use std::ops::Range;
use std::sync::Arc;

use super::rows::Rows;
use super::slice::{Row, Slice};
use super::subset::Subset;
use crate::dataset::{Dataset, RecordId};
use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::text::{counted, printable};
use crate::runtime::{Lazy, Runtime};
use crate::scan::{OddRecords, PlacedChunk, SavedScans, Scan, Stats, is_scan_saved};
use crate::state::StateKey;

pub struct ScannedTable {
    pub scan: Scan,
    rows: Rows,
    /// None unless it is a subset.
    pub subset: Option<Arc<Subset>>,
    /// Tells its arrays from those of other tables.
    pub(super) id: Owner,
    as_guessed: Lazy<Arc<Self>>,
}

impl ScannedTable {
    /// Fails unless the scan covers every record, under the number that the record has elsewhere.
    pub(super) fn new(
        dataset: Arc<Dataset>,
        skips_damaged: bool,
        subset: Option<Arc<Subset>>,
    ) -> Result<Self> {
        let scan = scan_of(dataset.clone(), skips_damaged)?;
        for (position, shard) in dataset.shards.iter().enumerate() {
            let count = scan.count_of(position)?;
            // When damaged records are skipped, nothing is numbered by the stated counts.
            if dataset.trusts_stated_counts && !skips_damaged && shard.stated_count != Some(count) {
                shard.count()?;
                dataset.verify_stated_count(shard)?;
            }
        }
        warn_of_damage(&scan, skips_damaged);
        warn_of_odd_values(&scan)?;
        Ok(Self::of_scan(scan, skips_damaged, subset))
    }

    fn of_scan(scan: Scan, skips_damaged: bool, subset: Option<Arc<Subset>>) -> Self {
        let rows = if skips_damaged { Rows::without(damaged_records(&scan)) } else { Rows::All };
        let dataset = scan.dataset.clone();
        let as_guessed = Lazy::new(move || {
            let guessed = dataset.under(dataset.guesser.guesses()?.rules.clone());
            let scan = scan_of(guessed.into(), skips_damaged)?;
            Ok(Arc::new(Self::of_scan(scan, skips_damaged, None)))
        });
        Self { scan, rows, subset, id: Owner::default(), as_guessed }
    }

    /// The same rows with every guess taken as stated, which takes a scan of its own.
    /// None if that would skip other records.
    pub fn as_guessed(&self) -> Result<Option<&Arc<Self>>> {
        let guessed = self.as_guessed.get()?;
        Ok((guessed.len() == self.len()).then_some(guessed))
    }

    /// A subset's, from the scan of the whole. None if that is not at hand, or does not tell enough.
    pub(super) fn narrowed(dataset: &Arc<Dataset>, subset: &Arc<Subset>) -> Result<Option<Self>> {
        let whole = &subset.whole;
        if !whole.is_scanned() && !is_scan_saved(whole.dataset()) {
            return Ok(None);
        }
        let scan = whole.scanned()?.scan.narrowed(dataset.clone(), &subset.record_numbers)?;
        Ok(scan.map(|scan| Self::of_scan(scan, false, Some(subset.clone()))))
    }

    /// The number of a row's record, which counts damaged ones.
    pub fn record_number(&self, row: u64) -> u64 {
        self.rows.record_number(row)
    }

    /// Those that `tfr check` has something against, in order. Skipped records have no row.
    pub fn rows_with_problems(&self) -> Result<Vec<u64>> {
        let mut rows = Vec::new();
        for record in self.scan.records_with_problems()? {
            let row = self.row_of(record);
            if row < self.len() && self.record_number(row) == record {
                rows.push(row);
            }
        }
        Ok(rows)
    }

    pub fn intact_rows(&self) -> u64 {
        self.scan.intact_records()
    }

    pub fn len(&self) -> u64 {
        self.rows.rows_before(self.scan.records)
    }

    pub fn skips_damaged(&self) -> bool {
        matches!(self.rows, Rows::Undamaged(_))
    }

    pub fn stats(&self) -> Result<Arc<Stats>> {
        self.scan.stats()
    }

    pub fn dataset(&self) -> &Dataset {
        &self.scan.dataset
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.scan.dataset.runtime
    }

    /// The key of something that is saved about all rows. None if it could not be trusted later.
    pub fn state_key(&self, name: &str) -> Option<StateKey> {
        let rows = if self.skips_damaged() { "undamaged" } else { "all" };
        self.scan.state_key(format!("{name} of {rows} records").as_bytes())
    }

    /// The row of an intact record, by its number in the dataset.
    pub fn row_of(&self, record_number: u64) -> u64 {
        self.rows.rows_before(record_number)
    }

    /// The rows of each of the scan's chunks, in order. Some may be empty.
    pub fn chunk_rows(&self) -> impl ExactSizeIterator<Item = Range<u64>> + Send {
        self.scan.chunks.iter().map(|chunk| self.rows_of(chunk))
    }

    /// All rows, in order.
    pub fn slices(&self) -> impl Iterator<Item = Slice<'_>> + Send {
        self.chunk_rows().filter_map(|rows| self.slice(rows))
    }

    /// Some rows, in order.
    pub fn slices_of(&self, mut rows: Range<u64>) -> impl Iterator<Item = Slice<'_>> {
        std::iter::from_fn(move || {
            let slice = self.slice(rows.clone())?;
            rows.start += slice.rows.len() as u64;
            Some(slice)
        })
    }

    /// As many of the first of these rows as lie in one chunk. None if there is no such row.
    pub fn slice(&self, rows: Range<u64>) -> Option<Slice<'_>> {
        if rows.is_empty() {
            return None;
        }
        let chunk = self.chunk_of(rows.start)?;
        let placed = &self.scan.chunks[chunk];
        let end = rows.end.min(self.rows_of(placed).end);
        let rows = (rows.start..end).map(|number| self.row_in(placed, number)).collect();
        Some(Slice::new(self, chunk, rows))
    }

    /// A slice of just this row, if there is one.
    pub fn row(&self, row: u64) -> Option<Slice<'_>> {
        self.slice(row..row.saturating_add(1))
    }

    pub(super) fn locate(&self, row: u64) -> Option<RecordId> {
        let placed = &self.scan.chunks[self.chunk_of(row)?];
        Some(RecordId { shard: placed.shard, record: self.row_in(placed, row).record })
    }

    fn chunk_of(&self, row: u64) -> Option<usize> {
        if row >= self.len() {
            return None;
        }
        Some(self.scan.chunk_of(self.rows.record_number(row)))
    }

    fn rows_of(&self, chunk: &PlacedChunk) -> Range<u64> {
        let records = chunk.entry.records.end - chunk.entry.records.start;
        self.rows.rows_before(chunk.first_record)..self.rows.rows_before(chunk.first_record + records)
    }

    #[inline]
    fn row_in(&self, chunk: &PlacedChunk, number: u64) -> Row {
        let position = self.rows.record_number(number) - chunk.first_record;
        let record = chunk.entry.records.start + position;
        debug_assert!(chunk.entry.records.contains(&record), "the row lies in the chunk");
        let is_damaged = chunk.entry.damaged.binary_search(&record).is_ok();
        Row { number, record, position: position as u32, is_damaged }
    }
}

fn scan_of(dataset: Arc<Dataset>, skips_damaged: bool) -> Result<Scan> {
    let odd_records = if skips_damaged { OddRecords::LeftOut } else { OddRecords::Kept };
    Scan::run(dataset, SavedScans::Use, odd_records)
}

fn warn_of_damage(scan: &Scan, skips_damaged: bool) {
    if scan.damaged == 0 {
        return;
    }
    let name = printable(&scan.dataset.name);
    let includes_odd = skips_damaged && scan.has_odd_values();
    let count = counted(scan.damaged, if includes_odd { "odd or damaged record" } else { "damaged record" });
    let fate =
        if skips_damaged { "left out" } else { "`tfr check` lists them, and --skip-damaged leaves them out" };
    scan.dataset.runtime.warn_of_damage(format!("{name}: {count}; {fate}"));
}

fn warn_of_odd_values(scan: &Scan) -> Result<()> {
    if !scan.has_odd_values() {
        return Ok(());
    }
    let name = printable(&scan.dataset.name);
    for (key, stats) in &scan.stats()?.keys {
        if stats.odd > 0 {
            let count = counted(stats.odd, "record");
            scan.dataset.runtime.warn(format!(
                "{name}: {key} is odd in {count}; `tfr check` lists them, and --skip-damaged leaves them out"
            ));
        }
    }
    Ok(())
}

/// By their numbers in the whole dataset.
fn damaged_records(scan: &Scan) -> impl Iterator<Item = u64> {
    scan.chunks.iter().flat_map(|chunk| {
        let shard_start = chunk.first_record - chunk.entry.records.start;
        chunk.entry.damaged.iter().map(move |record| shard_start + record)
    })
}
