//! Making the elements of many arrays at once, straight into their callers' memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Sample, Samples};
use crate::error::{Error, Result};
use crate::runtime::in_parallel;
use crate::scan::{Nature, is_scan_saved};
use crate::table::{ArrayKind, TypedArray, TypedValue};

/// A thread's share of the work at one go. Less than this is not worth another thread.
const SHARE_BYTES: u64 = 256 << 10;

/// An array to be made, and where it goes.
pub struct FillTask<'a> {
    /// The array.
    pub array: TypedArray<'a>,
    /// It has the array's size.
    pub out: &'a mut [u8],
    /// The row that the array is of, for an error to name.
    pub sample: &'a Sample,
    /// Its column, likewise.
    pub column: &'a str,
}

impl FillTask<'_> {
    /// Makes the array on this thread.
    pub fn run(&mut self) -> Result<()> {
        self.array.read(self.out).map_err(|error| self.sample.blame(self.column, error))
    }
}

impl Samples {
    /// Makes the arrays, on all cores if they are worth it.
    pub fn fill(&self, tasks: &mut [FillTask]) -> Result<()> {
        let work: u64 = tasks.iter().map(|task| task.array.effort()).sum();
        let shares = (work / SHARE_BYTES).max(1) as usize;
        let tasks_per_share = tasks.len().div_ceil(shares).max(1);
        in_parallel(self.cores, tasks.chunks_mut(tasks_per_share), |share| {
            for task in share {
                task.run()?;
            }
            Ok(())
        })
    }

    /// Fills `out` with the first column of all rows, if each is an array of the type and shape of `like`.
    ///
    /// It says false as soon as one is not. It reads every record once and keeps none, or reads
    /// none at all if a saved scan holds the values.
    pub fn fill_column(&self, like: &TypedArray, out: &mut [u8]) -> Result<bool> {
        let rows = self.len()?;
        if Some(out.len() as u64) != rows.checked_mul(like.size()) {
            return Err(Error::input(format!("the buffer does not have the size of {rows} such arrays")));
        }
        if self.fill_column_from_scan(like, out)? {
            return Ok(true);
        }
        let Some(column) = self.columns()?.first() else { return Ok(false) };
        let dataset = self.table.dataset();
        let row_bytes = (dataset.stored_bytes() / rows.max(1)).max(like.effort());
        let rows_per_share = (SHARE_BYTES / row_bytes.max(1)).max(1);
        let mut rest = out;
        let shares = (0..rows).step_by(rows_per_share as usize).map(|first| {
            let share: Vec<u64> = (first..rows.min(first + rows_per_share)).collect();
            let out = rest.split_off_mut(..share.len() * like.size() as usize);
            (share, out.expect("the buffer has the size of all rows"))
        });

        let are_all_alike = AtomicBool::new(true);
        let shares = shares.take_while(|_| are_all_alike.load(Relaxed));
        in_parallel(self.cores, shares, |(share, mut rest)| {
            for sample in self.read_many_on(1, &share)? {
                let out =
                    rest.split_off_mut(..like.size() as usize).expect("the share has the size of its rows");
                match self.values(&sample)?.columns.swap_remove(0) {
                    Some(TypedValue::Array(array)) if array.is_like(like) => {
                        FillTask { array, out, sample: &sample, column: column.name() }.run()?;
                    }
                    _ => are_all_alike.store(false, Relaxed),
                }
            }
            Ok(())
        })?;
        Ok(are_all_alike.into_inner())
    }

    /// Labels need not be read from between their pictures if somebody has scanned the files before.
    fn fill_column_from_scan(&self, like: &TypedArray, out: &mut [u8]) -> Result<bool> {
        let Some(column) = self.columns()?.first() else { return Ok(false) };
        if !matches!(column.nature, Nature::Numbers(_)) || column.pictures.are_all_pictures {
            return Ok(false);
        }
        if let Some(steps) = self.known_steps()? {
            return self.fill_steps_from_scan(steps, column, like, out);
        }
        if !is_scan_saved(self.table.dataset()) {
            return Ok(false);
        }
        // An odd value fails its row of the array, though its record may still give it.
        let stats = self.table.scanned()?.stats()?;
        if stats.keys.get(&column.key).is_some_and(|stats| stats.odd > 0) {
            return Ok(false);
        }
        let arrays = self.table.arrays(&column.key)?;
        let Some(whole) = arrays.iter().find(|array| array.kind() == ArrayKind::Whole) else {
            return Ok(false);
        };
        if whole.dtype() != like.dtype() || whole.shape()[1..] != *like.shape() {
            return Ok(false);
        }
        let rows: Vec<u64> = (0..self.len()?).collect();
        self.table.read(whole, &rows, out)?;
        Ok(true)
    }
}
