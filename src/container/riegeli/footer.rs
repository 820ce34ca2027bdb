//! What makes a Riegeli file an ArrayRecord: a *footer* chunk that lists all chunks of records, and
//! in the last 64 KiB a *postscript* chunk that says where the footer is.

use prost::Message;

use super::chunk::{Chunk, Records};
use super::framing::{self, BLOCK_BYTES};
use super::index::{ChunkIndex, ChunkPlace};
use crate::error::Result;
use crate::runtime::limits;
use crate::source::SharedSource;

const MAGIC: u64 = 0x7193_0e70_4fda_e05e;
const VERSION: u64 = 1;
/// Its three records are a few bytes each.
const POSTSCRIPT_BYTES: usize = 512;

#[derive(Message)]
struct Postscript {
    #[prost(uint64, tag = "1")]
    footer_address: u64,
    #[prost(uint64, tag = "2")]
    magic: u64,
}

/// The footer's first record.
#[derive(Message)]
struct FooterHead {
    #[prost(message, tag = "1")]
    totals: Option<Totals>,
}

#[derive(Message)]
pub struct Totals {
    #[prost(uint64, tag = "1")]
    version: u64,
    #[prost(uint64, tag = "2")]
    pub chunks: u64,
    #[prost(uint64, tag = "3")]
    pub records: u64,
}

/// Each of its other records.
#[derive(Message)]
struct FooterEntry {
    #[prost(uint64, tag = "1")]
    address: u64,
    #[prost(uint64, tag = "2")]
    decoded_bytes: u64,
    #[prost(uint64, tag = "3")]
    records: u64,
}

pub enum Footer {
    Whole(ChunkIndex),
    /// The postscript says that it lies at this address.
    Broken(u64),
    /// The file is no ArrayRecord, was never closed, has lost its postscript, or is several joined.
    NotFound,
}

/// None unless these records are those of a footer.
pub fn totals(records: &Records) -> Option<Totals> {
    let totals = FooterHead::decode(records.iter().next()?).ok()?.totals?;
    (totals.version == VERSION && totals.chunks == records.ends.len() as u64 - 1).then_some(totals)
}

pub fn read(source: &SharedSource) -> Result<Footer> {
    let size = source.size();
    if !size.is_multiple_of(BLOCK_BYTES) || size < 2 * BLOCK_BYTES {
        return Ok(Footer::NotFound);
    }
    let postscript_address = size - BLOCK_BYTES;
    let postscript = Chunk::decode(postscript_address, source.read(postscript_address, POSTSCRIPT_BYTES)?);
    let Some(address) = postscript.ok().and_then(|chunk| footer_address(&chunk.records)) else {
        return Ok(Footer::NotFound);
    };
    let Some(length @ ..=limits::CHUNK_BYTES) = postscript_address.checked_sub(address) else {
        return Ok(Footer::NotFound);
    };
    let Ok(footer) = Chunk::decode(address, source.read(address, length as usize)?) else {
        // In files that were joined, the address is within the last of them, and means nothing here.
        return Ok(if length < 2 * BLOCK_BYTES || header_at(source, address)?.is_some() {
            Footer::Broken(address)
        } else {
            Footer::NotFound
        });
    };
    // The padding needs a header too, so it may run on to the next block.
    let padding = postscript_address.saturating_sub(footer.header.next_address(address));
    if padding >= BLOCK_BYTES + framing::MOST_HEADER_EXTENT {
        return Ok(Footer::NotFound);
    }
    Ok(index_of(&footer.records, address).map_or(Footer::Broken(address), Footer::Whole))
}

pub fn header_at(source: &SharedSource, address: u64) -> Result<Option<framing::Header>> {
    let head = framing::content(address, source.read(address, framing::MOST_HEADER_EXTENT as usize)?);
    Ok(head.bytes.first_chunk().and_then(framing::Header::parse))
}

fn footer_address(postscript: &Records) -> Option<u64> {
    let postscript = Postscript::decode(postscript.iter().next()?).ok()?;
    (postscript.magic == MAGIC).then_some(postscript.footer_address)
}

/// None if it contradicts itself or the file.
fn index_of(footer: &Records, footer_address: u64) -> Option<ChunkIndex> {
    let totals = totals(footer)?;
    let mut index = ChunkIndex::default();
    let mut entries = footer.iter().skip(1).map(FooterEntry::decode).peekable();
    while let Some(entry) = entries.next() {
        let FooterEntry { address, decoded_bytes, records } = entry.ok()?;
        let end = match entries.peek() {
            Some(next) => next.as_ref().ok()?.address,
            None => footer_address,
        };
        // A chunk takes a byte for each record at least.
        if end > footer_address || end.checked_sub(address)? < records {
            return None;
        }
        let damage = framing::check_claims(decoded_bytes.max(end - address), records).err();
        index.push(&ChunkPlace { extent: address..end, records, decoded_bytes, fingerprint: None }, damage);
    }
    index.is_complete = true;
    (index.records() == totals.records).then_some(index)
}
