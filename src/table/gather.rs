//! Reading any rows of an array, in any order, on all cores.

use super::array_spec::{ArraySpec, PieceSize};
use super::no_such_row;
use super::scanned::ScannedTable;
use super::slice::Slice;
use crate::error::{Error, Result};
use crate::runtime::in_parallel;

/// A thread's share of the work at one go. It is large enough to pay for handing it out.
const TASK_BYTES: u64 = 256 << 10;
const TASK_SLICES: usize = 128;

/// Some rows of an array, measured and cut into tasks.
pub(super) struct Gathering<'a> {
    table: &'a ScannedTable,
    array: &'a ArraySpec,
    tasks: Vec<Vec<MeasuredSlice<'a>>>,
    /// The bytes of the last task.
    task_bytes: u64,
    total: PieceSize,
}

struct MeasuredSlice<'a> {
    slice: Slice<'a>,
    bytes: u64,
    /// The running count before its first row.
    count: u64,
}

impl<'a> Gathering<'a> {
    /// It reads no record.
    pub fn plan(table: &'a ScannedTable, array: &'a ArraySpec, rows: &[u64]) -> Result<Self> {
        if array.table != table.id {
            return Err(Error::input(format!("the array of {} belongs to another table", array.key)));
        }
        let most_rows = (TASK_BYTES / (array.size() / table.len().max(1)).max(1)).max(1) as usize;
        let mut gathering =
            Self { table, array, tasks: Vec::new(), task_bytes: 0, total: PieceSize::default() };
        for neighbours in rows.chunk_by(|row, next| row.checked_add(1) == Some(*next)) {
            let mut rest = neighbours;
            while let Some(&first) = rest.first() {
                let end = first.saturating_add(rest.len().min(most_rows) as u64);
                let slice = table.slice(first..end).ok_or_else(|| no_such_row(first, table.len()))?;
                rest = &rest[slice.rows.len()..];
                gathering.add(slice)?;
            }
        }
        Ok(gathering)
    }

    fn add(&mut self, slice: Slice<'a>) -> Result<()> {
        let mut size = PieceSize::default();
        for piece in self.array.measure(&slice)? {
            size += piece;
        }
        let measured = MeasuredSlice { slice, bytes: size.bytes, count: self.total.count };
        match self.tasks.last_mut() {
            Some(task) if self.task_bytes < TASK_BYTES && task.len() < TASK_SLICES => task.push(measured),
            _ => {
                self.tasks.push(vec![measured]);
                self.task_bytes = 0;
            }
        }
        self.task_bytes += size.bytes;
        self.total += size;
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.array.leading_bytes() + self.total.bytes
    }

    pub fn fill(self, out: &mut [u8]) -> Result<()> {
        if out.len() as u64 != self.size() {
            let cause = format!("these rows take {} bytes, but the buffer has {}", self.size(), out.len());
            return Err(Error::input(cause).about(&self.array.key));
        }
        let (leading, mut rest) = out.split_at_mut(self.array.leading_bytes() as usize);
        leading.fill(0);
        let tasks = self.tasks.into_iter().map(|task| {
            let bytes: u64 = task.iter().map(|measured| measured.bytes).sum();
            let out = rest.split_off_mut(..bytes as usize).expect("the buffer has the size of all tasks");
            (task, out)
        });
        in_parallel(self.table.runtime().cores, tasks, |(task, mut rest)| {
            for MeasuredSlice { slice, bytes, count } in task {
                let out = rest.split_off_mut(..bytes as usize).expect("the buffer has the size of the task");
                self.array.fill(&slice, count, out)?;
            }
            Ok(())
        })
    }
}
