//! Making the elements of many arrays at once, straight into their callers' memory.

use super::{Sample, Samples};
use crate::error::Result;
use crate::runtime::in_parallel;
use crate::table::TypedArray;

/// A thread's share of the work at one go. Less than this is not worth another thread.
pub(super) const SHARE_BYTES: u64 = 256 << 10;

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
    #[inline]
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
}
