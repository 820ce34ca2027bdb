//! Making only the part of a row's piece that a request covers.

use std::ops::Range;

use bytes::Bytes;

use crate::error::{Cause, Error, Result};
use crate::runtime::cache::Owner;
use crate::runtime::{Runtime, limits, patience, text};

/// A requested range of a file, past which the values of one piece are led in order.
///
/// A value outside the range is skipped without being made. One inside is made straight into the
/// result. One that the range only touches is made whole and cached, because a file is read in
/// small neighbouring requests, and the next one will want the rest of it.
pub struct Window<'a> {
    runtime: &'a Runtime,
    /// The file's name space in the cache, in which a value's key is its offset.
    values_id: Owner,
    /// The offset of the next value.
    position: u64,
    range: Range<u64>,
    /// It stands for `range`.
    out: &'a mut [u8],
}

impl<'a> Window<'a> {
    pub fn new(
        runtime: &'a Runtime,
        values_id: Owner,
        piece_start: u64,
        start: u64,
        out: &'a mut [u8],
    ) -> Self {
        debug_assert!(piece_start <= start);
        Self { runtime, values_id, position: piece_start, range: start..start + out.len() as u64, out }
    }

    /// Whether the values so far reach the end of the range.
    pub fn is_filled(&self) -> bool {
        self.position >= self.range.end
    }

    /// The next value, which needs no making.
    pub fn pass_stored(&mut self, value: &[u8]) {
        if let Some((within, out)) = self.advance(value.len() as u64) {
            out.copy_from_slice(&value[within]);
        }
    }

    /// The next value, which `fill` makes.
    pub fn pass_made(&mut self, size: u64, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let key = self.values_id.key(self.position);
        let cache = self.runtime.cache_for_passing(size);
        let Some((within, out)) = self.advance(size) else { return Ok(()) };
        if out.len() as u64 == size {
            patience::slow()?;
            return fill(out);
        }
        let value = cache.load(key, || {
            patience::slow()?;
            log::debug!("making the value of {size} bytes at offset {}", key.number);
            let mut value = zeroed(size)?;
            fill(&mut value)?;
            Ok(Bytes::from(value))
        })?;
        out.copy_from_slice(&value[within]);
        Ok(())
    }

    /// Moves past a value. Gives the part of it that is wanted, and where that goes.
    fn advance(&mut self, size: u64) -> Option<(Range<usize>, &mut [u8])> {
        let value_start = self.position;
        self.position += size;
        let start = value_start.max(self.range.start);
        let end = self.position.min(self.range.end);
        if start >= end {
            return None;
        }
        let within = (start - value_start) as usize..(end - value_start) as usize;
        let out = &mut self.out[(start - self.range.start) as usize..][..within.len()];
        Some((within, out))
    }
}

/// A buffer for something that is made at once.
pub fn zeroed(size: u64) -> Result<Vec<u8>> {
    if size > limits::VALUE_BYTES {
        let cause = format!("it is over the limit of {}", text::size(limits::VALUE_BYTES));
        return Err(Error::io("making a value", cause).advise("read it under records/"));
    }
    bytemuck::allocation::try_zeroed_vec(size as usize)
        .map_err(|()| Error::io("making a value", Cause::OutOfMemory))
}
