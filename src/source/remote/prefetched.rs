//! Ranges of an object that were fetched because a reader announced that it will want just those.

use std::collections::BTreeSet;
use std::ops::Range;

use bytes::Bytes;

use crate::error::Result;
use crate::runtime::cache::{Cache, Owner};
use crate::runtime::sync::Mutex;

#[derive(Default)]
pub struct PrefetchedRanges {
    /// Where each began. The cache may have dropped it since.
    starts: Mutex<BTreeSet<u64>>,
    /// Their name space in the cache, in which a range's key is its start.
    owner: Owner,
}

impl PrefetchedRanges {
    pub fn add(&self, start: u64, cache: &Cache, fetch: impl FnOnce() -> Result<Bytes>) -> Result<()> {
        cache.load(self.owner.key(start), fetch)?;
        self.starts.lock().insert(start);
        Ok(())
    }

    /// A copy of the bytes, if one range that is still cached holds them all.
    pub fn copy_of(&self, wanted: Range<u64>, cache: &Cache) -> Option<Bytes> {
        let start = *self.starts.lock().range(..=wanted.start).next_back()?;
        let fetched = cache.get::<Bytes>(self.owner.key(start))?;
        let within = (wanted.start - start) as usize..(wanted.end - start) as usize;
        fetched.get(within).map(Bytes::copy_from_slice)
    }
}
