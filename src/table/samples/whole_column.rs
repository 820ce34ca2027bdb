//! One column of all rows as one array, made straight into its caller's memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::filling::SHARE_BYTES;
use super::{Column, FillTask, Samples};
use crate::error::{Error, Result};
use crate::runtime::in_parallel;
use crate::scan::{Nature, is_scan_saved};
use crate::table::{ArrayKind, TypedArray, TypedValue};

impl Samples {
    /// Fills `out` with the first column of all rows, if each is an array of the type and shape of `like`.
    ///
    /// It says false as soon as one is not. It reads every record once and keeps none, or reads
    /// none at all if a saved scan holds the values.
    pub fn fill_column(&self, like: &TypedArray, out: &mut [u8]) -> Result<bool> {
        let rows = self.len()?;
        if Some(out.len() as u64) != rows.checked_mul(like.size()) {
            return Err(Error::input(format!("the buffer does not have the size of {rows} such arrays")));
        }
        let Some(column) = self.columns()?.first() else { return Ok(false) };
        if self.fill_column_from_scan(column, like, out)? {
            return Ok(true);
        }
        let dataset = self.table.dataset();
        let row_bytes = (dataset.stored_bytes() / rows.max(1)).max(like.effort());
        let rows_per_share = (SHARE_BYTES / row_bytes.max(1)).max(1);
        let mut rest = out;
        let shares = (0..rows).step_by(rows_per_share as usize).map(|first| {
            let share: Vec<u64> = (first..rows.min(first + rows_per_share)).collect();
            let out = rest.split_off_mut(..share.len() * like.size() as usize);
            (share, out.expect("the buffer has the size of all rows"))
        });

        let are_all_plain = AtomicBool::new(self.columns.get()?.plain_rows.is_some());
        let are_all_alike = AtomicBool::new(true);
        let shares = shares.take_while(|_| are_all_alike.load(Relaxed));
        in_parallel(self.cores, shares, |(share, out)| {
            if are_all_plain.load(Relaxed) && self.copy_plain_rows(like, &share, out)? {
                return Ok(());
            }
            // Or every share of such a file would be read twice.
            are_all_plain.store(false, Relaxed);
            if !self.fill_rows(column, like, &share, out)? {
                are_all_alike.store(false, Relaxed);
            }
            Ok(())
        })?;
        Ok(are_all_alike.into_inner())
    }

    /// Says whether all of the rows are like `like`.
    fn fill_rows(
        &self,
        column: &Column,
        like: &TypedArray,
        rows: &[u64],
        mut rest: &mut [u8],
    ) -> Result<bool> {
        let mut are_all_alike = true;
        for sample in self.read_many_on(1, rows)? {
            let out = take_row(&mut rest, like);
            match self.values(&sample)?.columns.swap_remove(0) {
                Some(TypedValue::Array(array)) if array.is_like(like) => {
                    FillTask { array, out, sample: &sample, column: column.name() }.run()?;
                }
                _ => are_all_alike = false,
            }
        }
        Ok(are_all_alike)
    }

    /// A shortcut for [`Self::fill_rows`], which derives nothing from a record and builds no row of it.
    /// It says false at the first row that is not stored like `like`, which the general way then judges.
    fn copy_plain_rows(&self, like: &TypedArray, rows: &[u64], mut rest: &mut [u8]) -> Result<bool> {
        let columns = self.columns.get()?;
        for payload in self.table.payloads_on(1, rows)? {
            match columns.plain_values(&payload).as_deref() {
                Some([Some(TypedValue::Array(array)), ..]) if array.is_like(like) => {
                    array.read(take_row(&mut rest, like))?;
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Labels need not be read from between their pictures if somebody has scanned the files before.
    fn fill_column_from_scan(&self, column: &Column, like: &TypedArray, out: &mut [u8]) -> Result<bool> {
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

fn take_row<'o>(rest: &mut &'o mut [u8], like: &TypedArray) -> &'o mut [u8] {
    rest.split_off_mut(..like.size() as usize).expect("a share has the size of its rows")
}
