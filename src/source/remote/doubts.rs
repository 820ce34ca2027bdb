//! Making sure of a block whose bytes looked damaged.
//!
//! A proxy or a cache node may send a wrong body under the right length and ETag. So a block that is
//! in doubt counts only once two fetches in a row agree. For a block that really is damaged, that is
//! one fetch more than it would have cost anyway, however often it is read.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;

use crate::error::Result;
use crate::runtime::checksum::crc32c;
use crate::runtime::sync::Mutex;

/// Enough for one more bad body among them.
const MAX_FETCHES: usize = 4;

#[derive(Default)]
pub struct BlockDoubts {
    /// Those that have been fetched or doubted.
    blocks: Mutex<BTreeMap<u64, BlockEvidence>>,
}

#[derive(Default)]
struct BlockEvidence {
    last_checksum: Option<u32>,
    is_doubted: bool,
}

impl BlockDoubts {
    pub fn doubt(&self, block: u64) {
        self.blocks.lock().entry(block).or_default().is_doubted = true;
    }

    pub fn has_any_of(&self, blocks: Range<u64>) -> bool {
        self.blocks.lock().range(blocks).any(|(_, evidence)| evidence.is_doubted)
    }

    /// Notes what a fetch has brought, and says whether the one before brought the same.
    pub fn note_fetch(&self, block: u64, content: &[u8]) -> bool {
        let checksum = crc32c(content);
        let earlier = self.blocks.lock().entry(block).or_default().last_checksum.replace(checksum);
        earlier == Some(checksum)
    }

    /// None if the fetches keep disagreeing.
    pub fn confirm(&self, block: u64, fetch: impl Fn() -> Result<Bytes>) -> Result<Option<Bytes>> {
        for _ in 0..MAX_FETCHES {
            let content = fetch()?;
            if self.note_fetch(block, &content) {
                return Ok(Some(content));
            }
        }
        Ok(None)
    }
}
