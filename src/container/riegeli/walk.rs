//! Finding the chunks of a file without a footer, from header to header.
//!
//! After a header that is broken beyond repair, the walk searches byte by byte for the next one that
//! matches its hash. All that it passes is one damaged record.

use bytes::Bytes;

use super::chunk::{Chunk, broken_header};
use super::footer;
use super::framing::{
    self, BLOCK_BYTES, BLOCK_HEADER_BYTES, ChunkType, HEADER_BYTES, Header, MOST_HEADER_EXTENT,
};
use super::index::ChunkPlace;
use crate::container::Damage;
use crate::error::Result;
use crate::runtime::patience;
use crate::source::SharedSource;

const BUFFER_BYTES: usize = 256 << 10;
/// From this chunk size on, a read for each header beats reading everything.
const LARGE_CHUNK_BYTES: u64 = 8 << 10;

/// Where the walk stands.
#[derive(Default)]
pub struct Walk {
    address: u64,
    /// Where the records are known to end, if not at the end of the file.
    end: Option<u64>,
    /// Of the chunks of records since the last signature. A footer states both.
    chunks: u64,
    records: u64,
    /// It is past a footer, so nothing holds records until another file begins.
    is_in_trailer: bool,
    pub has_met_a_footer: bool,
    buffer: Bytes,
    buffer_start: u64,
    least_read_bytes: usize,
    /// Whatever lies before this offset of a remote file has been fetched twice.
    doubted_end: u64,
}

pub enum Found {
    Records(ChunkPlace, Option<Damage>),
    /// Something that holds no record, with what is wrong with it.
    Other(Option<&'static str>),
    End,
}

impl Walk {
    pub fn up_to(end: Option<u64>) -> Self {
        Self { address: framing::SIGNATURE.len() as u64, end, ..Self::default() }
    }

    /// After an error it can be called again.
    pub fn next(&mut self, source: &SharedSource) -> Result<Found> {
        let end = self.end.unwrap_or(source.size());
        let address = self.address;
        if address >= end {
            self.buffer = Bytes::new();
            return Ok(Found::End);
        }
        let Some(bytes) = self.header_bytes(source, address)? else {
            return Ok(self.lose_up_to(end, Damage::Cut));
        };
        let intact = Header::parse(&bytes);
        if intact.is_none() && source.facts().is_remote && self.doubted_end <= address {
            // One answer of a server may be wrong.
            self.doubted_end = address + MOST_HEADER_EXTENT;
            source.doubt(address..self.doubted_end);
            self.buffer = Bytes::new();
            return self.next(source);
        }
        let Some(header) = intact.or_else(|| Header::repaired(&bytes)) else {
            let next = search(source, address + 1, end)?;
            return Ok(self.lose_up_to(next, Damage::Framing));
        };
        let next = header.next_address(address);
        if header.body_end(address) > end || next > end {
            let is_padding = header.chunk_type == ChunkType::Padding;
            self.is_in_trailer |= is_padding;
            return Ok(self.lose_up_to(end, header.check_limits().err().unwrap_or(Damage::Cut)));
        }
        let is_footer = !self.is_in_trailer
            && header.records == self.chunks + 1
            && self.is_footer(source, &header, intact.is_some())?;
        self.pass(&header, is_footer, next);
        if self.is_in_trailer || header.records == 0 {
            return Ok(Found::Other(
                intact.is_none().then_some("a header between its records does not match its hash"),
            ));
        }
        let damage = if intact.is_none() { Some(broken_header()) } else { header.check_limits().err() };
        let Header { records, decoded_bytes, body_hash, .. } = header;
        Ok(Found::Records(
            ChunkPlace { extent: address..next, records, decoded_bytes, fingerprint: Some(body_hash as u32) },
            damage,
        ))
    }

    fn pass(&mut self, header: &Header, is_footer: bool, next: u64) {
        self.least_read_bytes = if next - self.address < LARGE_CHUNK_BYTES { BUFFER_BYTES } else { 0 };
        self.address = next;
        if is_footer {
            self.is_in_trailer = true;
            self.has_met_a_footer = true;
        } else if header.chunk_type == ChunkType::Signature {
            self.is_in_trailer = false;
            self.chunks = 0;
            self.records = 0;
        } else if header.records > 0 {
            self.chunks += 1;
            self.records += header.records;
        }
    }

    fn lose_up_to(&mut self, next: u64, damage: Damage) -> Found {
        let extent = self.address..next;
        self.address = next;
        if self.is_in_trailer {
            return Found::Other(Some("it is cut short or broken after its last record"));
        }
        self.chunks += 1;
        self.records += 1;
        Found::Records(ChunkPlace { extent, records: 1, decoded_bytes: 0, fingerprint: None }, Some(damage))
    }

    /// For a chunk that has as many records as the footer would.
    fn is_footer(&self, source: &SharedSource, header: &Header, has_intact_header: bool) -> Result<bool> {
        /// An entry of a footer is three varints with their tags, and its first record has the writer's options.
        const MOST_ENTRY_BYTES: u64 = 33;
        const MOST_HEAD_BYTES: u64 = 4096;
        let may_be_one = header.chunk_type == ChunkType::Simple
            && header.decoded_bytes <= MOST_HEAD_BYTES + self.chunks * MOST_ENTRY_BYTES;
        if !may_be_one || !has_intact_header || header.check_limits().is_err() {
            return Ok(false);
        }
        let stored = source.read(self.address, (header.body_end(self.address) - self.address) as usize)?;
        let totals =
            Chunk::decode(self.address, stored).ok().and_then(|chunk| footer::totals(&chunk.records));
        if totals.is_none_or(|totals| totals.records != self.records) {
            return Ok(false);
        }
        // A file's first record may look like the footer of no records by chance, but is then not padded.
        let after = header.next_address(self.address);
        let next = footer::header_at(source, after)?;
        let is_padded = next.is_some_and(|next| next.chunk_type == ChunkType::Padding);
        Ok(self.chunks > 0 || is_padded)
    }

    /// None if the file ends within it.
    fn header_bytes(
        &mut self,
        source: &SharedSource,
        address: u64,
    ) -> Result<Option<[u8; HEADER_BYTES as usize]>> {
        let buffer_end = self.buffer_start + self.buffer.len() as u64;
        if address < self.buffer_start || address + MOST_HEADER_EXTENT > buffer_end {
            self.buffer = source.read(address, self.least_read_bytes.max(MOST_HEADER_EXTENT as usize))?;
            self.buffer_start = address;
        }
        let start = (address - self.buffer_start) as usize;
        let stored = self.buffer.slice(start..self.buffer.len().min(start + MOST_HEADER_EXTENT as usize));
        Ok(framing::content(address, stored).bytes.first_chunk().copied())
    }
}

/// The address of the first intact header from `start` on, or else `end`.
fn search(source: &SharedSource, start: u64, end: u64) -> Result<u64> {
    let first_block = start / BLOCK_BYTES * BLOCK_BYTES;
    for block in (first_block..end).step_by(BLOCK_BYTES as usize) {
        patience::slow()?;
        // With the start of the next block, so that a header across their seam is seen.
        let content =
            framing::content(block, source.read(block, (BLOCK_BYTES + MOST_HEADER_EXTENT) as usize)?).bytes;
        for within in 0..(BLOCK_BYTES - BLOCK_HEADER_BYTES).min(content.len() as u64) {
            let Some(bytes) = content[within as usize..].first_chunk() else { break };
            let address = if within == 0 { block } else { block + BLOCK_HEADER_BYTES + within };
            if (start..end).contains(&address)
                && Header::is_plausible(bytes)
                && Header::parse(bytes).is_some()
            {
                return Ok(address);
            }
        }
    }
    Ok(end)
}
