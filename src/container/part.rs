//! A part of a verified payload, which can be read again without the rest.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::runtime::checksum::crc32c;

/// The file has a checksum only for the whole payload, so a part carries its own.
#[derive(Serialize, Deserialize)]
pub struct PayloadPart {
    pub(super) range: Range<u64>,
    pub(super) crc: u32,
}

impl PayloadPart {
    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// None unless `part` borrows from `payload`.
    pub fn of(payload: &[u8], part: &[u8]) -> Option<Self> {
        let start = part.as_ptr().addr().checked_sub(payload.as_ptr().addr())?;
        let end = start + part.len();
        (end <= payload.len()).then(|| Self { range: start as u64..end as u64, crc: crc32c(part) })
    }
}
