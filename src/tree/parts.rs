//! What a read gives.

use std::ops::Range;

use bytes::Bytes;
use smallvec::{SmallVec, smallvec};

use crate::render::clamp;

/// Bytes that follow one another in a file, in the parts that they were made in. A mount need not join them.
#[derive(Default)]
pub struct Parts {
    parts: SmallVec<[Bytes; 2]>,
}

impl Parts {
    /// What lies within a range of a file that is in memory.
    pub fn within(file: &Bytes, range: &Range<u64>) -> Self {
        file.slice(clamp(range, file.len())).into()
    }

    pub fn push(&mut self, part: Bytes) {
        self.parts.push(part);
    }

    #[cfg(feature = "fuse")]
    pub fn iter(&self) -> impl Iterator<Item = &Bytes> {
        self.parts.iter()
    }

    #[cfg(feature = "fuse")]
    pub fn size(&self) -> usize {
        self.iter().map(Bytes::len).sum()
    }

    pub fn joined(mut self) -> Bytes {
        if self.parts.len() == 1 { self.parts.remove(0) } else { self.parts.concat().into() }
    }
}

impl From<Bytes> for Parts {
    fn from(bytes: Bytes) -> Self {
        Self { parts: smallvec![bytes] }
    }
}
