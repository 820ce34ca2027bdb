//! Subsets: the records that `--rows`, `--where` and `--sample` choose, as a table of their own.
//!
//! A subset is a dataset of one shard that stands for the chosen records, so everything that works
//! on a table works on it. It keeps the rules, guesses and class ids of the whole.

mod condition;
mod matching;
mod row_list;

use std::sync::Arc;

pub use condition::{Condition, spell_condition};
pub use matching::{Filter, key_named};
use row_list::RowList;

use super::Table;
use super::permutation::Permutation;
use crate::error::{Error, Result};
use crate::options::{Options, SampleSize};
use crate::runtime::text::{self, counted, grouped, printable};

/// Where a subset's rows come from.
pub struct Subset {
    pub whole: Table,
    /// For each row, the number of its record in the whole, which counts damaged ones.
    pub(super) record_numbers: Arc<[u64]>,
    /// How it was chosen, in words.
    pub description: String,
}

impl Subset {
    pub fn record_numbers(&self) -> &[u64] {
        &self.record_numbers
    }

    /// The row that a row has in the whole.
    pub fn source_row(&self, row: u64) -> u64 {
        let number = self.record_numbers[row as usize];
        match self.whole.state.scanned.peek() {
            Some(scanned) => scanned.row_of(number),
            // Skipping records takes the scan, so none is skipped.
            None => number,
        }
    }

    /// How many of its records each file of the whole has, without those whose framing is damaged.
    pub fn whole_records_by_file(&self) -> Result<Vec<u64>> {
        let dataset = self.whole.dataset();
        let mut counts = vec![0; dataset.shards.len()];
        for &number in self.record_numbers.iter() {
            let id = dataset.locate(number)?.expect("every picked record has been found");
            if !dataset.shards[id.shard].locate(id.record).is_damaged {
                counts[id.shard] += 1;
            }
        }
        Ok(counts)
    }
}

impl Table {
    /// Some of its rows as a table, in this order. Each of them exists.
    pub(crate) fn picked(&self, mut rows: Vec<u64>, description: String) -> Result<Self> {
        if let Some(subset) = self.subset() {
            for row in &mut rows {
                *row = subset.record_numbers[*row as usize];
            }
        } else if self.skips_damaged() {
            let scanned = self.scanned()?;
            for row in &mut rows {
                *row = scanned.record_number(*row);
            }
        }
        let whole = self.whole().clone();
        let record_numbers: Arc<[u64]> = rows.into();
        let dataset = whole.dataset().picked(record_numbers.clone())?;
        let subset = Subset { whole, record_numbers, description };
        Ok(Self::of_parts(dataset, self.place().into(), false, Some(subset.into())))
    }
}

/// The subset of each table. The list applies first, then the conditions, and last the sample.
pub(super) fn select(tables: &[Table], options: &Options) -> Result<Vec<Table>> {
    let conditions: Vec<Condition> = options.conditions.iter().map(|text| Condition::new(text)).collect();
    let list = RowList::of_options(options)?;
    if list.is_some() && tables.len() > 1 {
        let names = text::first_few(tables.iter().map(|table| printable(table.name())), 12);
        let cause =
            format!("record numbers need one dataset, but the sources hold {} ({names})", tables.len());
        return Err(Error::input(cause).advise("name the files of one of them, or merge them"));
    }
    let filter = Filter::new(&conditions, tables)?;
    let description = describe(options);

    let mut subsets = Vec::new();
    for table in tables {
        let mut rows = list.as_ref().map(|list| list.rows_of(table)).transpose()?;
        if !conditions.is_empty() {
            rows = Some(filter.apply(table, rows)?);
        }
        if let Some(size) = options.sample {
            rows = Some(sample(table, rows, size, options.seed.unwrap_or(0))?);
        }
        let rows = rows.expect("some option chooses records");
        if rows.is_empty() {
            let name = printable(table.name());
            let records = counted(table.len()?, "record");
            let advice = filter.advice();
            table.dataset().runtime.warn(format!(
                "{name}: the subset is empty: {description} matches none of its {records}{advice}"
            ));
        }
        subsets.push(table.picked(rows, description.clone())?);
    }
    Ok(subsets)
}

/// Some of the rows, in their order. None stands for all of the table's.
fn sample(table: &Table, rows: Option<Vec<u64>>, size: SampleSize, seed: u64) -> Result<Vec<u64>> {
    let available = match &rows {
        Some(rows) => rows.len() as u64,
        None => table.len()?,
    };
    let wanted = match size {
        SampleSize::Share(share) => (available as f64 * share).round() as u64,
        SampleSize::Count(count) => count,
    };
    if wanted > available && available > 0 {
        let name = printable(table.name());
        let wanted = grouped(wanted);
        let available = counted(available, "record");
        table
            .dataset()
            .runtime
            .warn(format!("{name}: the sample has only the {available} that there are, not {wanted}"));
    }
    let permutation = Permutation::new(available, seed);
    let mut chosen: Vec<u64> = (0..wanted.min(available)).map(|position| permutation.at(position)).collect();
    chosen.sort_unstable();
    if let Some(rows) = rows {
        for position in &mut chosen {
            *position = rows[*position as usize];
        }
    }
    Ok(chosen)
}

/// As the options would be typed.
fn describe(options: &Options) -> String {
    let mut words = Vec::new();
    if options.rows.is_some() || options.rows_file.is_some() {
        words.push("--rows".into());
    }
    for condition in &options.conditions {
        words.push(format!("--where {}", text::shell_word(condition)));
    }
    match options.sample {
        Some(SampleSize::Share(share)) => words.push(format!("--sample {share:?}")),
        Some(SampleSize::Count(count)) => words.push(format!("--sample {count}")),
        None => {}
    }
    if let (Some(_), Some(seed)) = (options.sample, options.seed) {
        words.push(format!("--seed {seed}"));
    }
    words.join(" ")
}
