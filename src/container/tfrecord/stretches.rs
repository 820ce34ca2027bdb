//! Indexing neighbouring stretches of one file on several cores.
//!
//! Only the first stretch is known to start at a record. The walk of each other one starts at the
//! first header that it sees, which may lie inside a payload. So it counts only if the walk before it
//! ends just there, and then it has found what a single walk would have.

use std::ops::Range;

use super::index::Index;
use super::indexer::{FoundRecord, Indexer};
use super::stream::Stream;
use crate::error::Result;
use crate::runtime::in_parallel;

/// Walking it takes many times as long as starting a thread.
pub const STRETCH_BYTES: u64 = 16 << 20;
/// Each holds up to 7 MiB of entries until all are joined.
pub const MOST_STRETCHES: u64 = 4;

struct Stretch {
    /// Its records start within this.
    extent: Range<u64>,
    /// None if it could not be walked. A single walk meets the cause again, if it matters.
    found: Option<Index>,
}

/// The records from the one at `start` on, as far as the walks of `count` stretches join up.
pub fn walk_stretches(stream: &Stream, start: u64, count: u64) -> Result<Index> {
    let mut stretches = Vec::new();
    for number in 0..count {
        let first_byte = start + number * STRETCH_BYTES;
        stretches.push(Stretch { extent: first_byte..first_byte + STRETCH_BYTES, found: None });
    }
    in_parallel(stretches.len(), stretches.iter_mut(), |Stretch { extent, found }| {
        let mut indexer = Indexer::new(stream, extent.start);
        if extent.start == start || indexer.skip_to_header().unwrap_or(false) {
            *found = walk(indexer, extent.end).ok();
        }
        Ok(())
    })?;

    let mut joined = Index::starting_at(start);
    for stretch in stretches {
        match stretch.found {
            Some(found) if found.offset(0) == joined.end => joined.append(&found),
            _ => break,
        }
    }
    Ok(joined)
}

/// The records that start before `end`.
fn walk(mut indexer: Indexer, end: u64) -> Result<Index> {
    let mut found = Index::starting_at(indexer.position());
    while found.end < end {
        let next = match indexer.next_in_buffer() {
            None => indexer.next()?,
            buffered => buffered,
        };
        let Some(FoundRecord { end, content }) = next else { break };
        found.push(end, content);
    }
    Ok(found)
}
