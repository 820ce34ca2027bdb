//! Going from block to block, and finding the way again after damage.
//!
//! TensorFlow writes each block as its stored size and raw Snappy. Hadoop writes *groups*: the
//! unpacked size of the whole, and then blocks in the same way until they have given that much.
//! The sizes are big-endian. Nothing has a checksum, so a block counts as whole if it unpacks.

use bytes::Bytes;

use super::BlockCodec;
use crate::error::Result;
use crate::runtime::{limits, patience};
use crate::source::SharedSource;

const SIZE_BYTES: u64 = 4;
/// Both sizes of a group's start, and the varint and the first tag of its Snappy.
const HEAD_BYTES: usize = 14;
const SEARCH_BYTES: usize = 256 << 10;
/// A search may try this many bytes in vain, and this many more for each that it passes.
const SEARCH_ALLOWANCE: u64 = 16 << 20;
const SEARCH_ALLOWANCE_PER_BYTE: u64 = 8;
/// No block that begins a group of several is smaller.
const LEAST_PARTIAL_BYTES: usize = 16 << 10;

/// Where the walk stands.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub offset: u64,
    /// What the group under way has yet to give.
    left_in_group: u64,
}

/// What the bytes before a block's content say.
#[derive(Clone, Copy)]
struct Head {
    content_offset: u64,
    stored_bytes: u64,
    /// The most that it may unpack to.
    room: u64,
}

pub struct UnpackedBlock {
    pub content_offset: u64,
    pub bytes: Bytes,
    pub next: Position,
}

pub enum Found {
    Block(UnpackedBlock),
    /// Whatever is here is no block.
    Junk,
    End,
}

pub struct Walk<'a> {
    pub source: &'a SharedSource,
    pub codec: BlockCodec,
}

impl Walk<'_> {
    pub fn block_at(&self, mut position: Position) -> Result<Found> {
        loop {
            let bytes = self.source.read(position.offset, HEAD_BYTES)?;
            let starts_group = self.codec.has_groups() && position.left_in_group == 0;
            if bytes.is_empty() {
                return Ok(if position.left_in_group == 0 { Found::End } else { Found::Junk });
            }
            if starts_group && bytes.starts_with(&[0; SIZE_BYTES as usize]) {
                patience::slow()?;
                position.offset += self.empty_groups_at(position.offset)?;
                continue;
            }
            let Some(head) = self.head(&bytes, position) else { return Ok(Found::Junk) };
            return Ok(self.unpack(head)?.map_or(Found::Junk, Found::Block));
        }
    }

    /// The first whole block, or the first of a group, that begins within a range of the file.
    pub fn search(&self, start: u64, end: u64) -> Result<Option<UnpackedBlock>> {
        let mut wasted = 0;
        for chunk_start in (start..end.min(self.source.size())).step_by(SEARCH_BYTES) {
            patience::slow()?;
            // The chunks overlap, so that a head across their seam is seen.
            let chunk = self.source.read(chunk_start, SEARCH_BYTES + HEAD_BYTES)?;
            for (offset, within) in (chunk_start..end).zip(0..chunk.len().min(SEARCH_BYTES)) {
                let Some(head) = self.head(&chunk[within..], Position { offset, left_in_group: 0 }) else {
                    continue;
                };
                if wasted > SEARCH_ALLOWANCE + SEARCH_ALLOWANCE_PER_BYTE * (offset - start)
                    || !self.may_begin_a_group(head)
                {
                    continue;
                }
                match self.unpack(head)? {
                    Some(block)
                        if block.next.left_in_group == 0 || block.bytes.len() >= LEAST_PARTIAL_BYTES =>
                    {
                        return Ok(Some(block));
                    }
                    _ => wasted += head.stored_bytes,
                }
            }
        }
        Ok(None)
    }

    /// The bytes that the groups of no size take, as far as one read shows them.
    fn empty_groups_at(&self, offset: u64) -> Result<u64> {
        let bytes = self.source.read(offset, SEARCH_BYTES)?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count() as u64;
        Ok((zeros / SIZE_BYTES).max(1) * SIZE_BYTES)
    }

    /// None unless the sizes are possible, so an absurd one costs nothing.
    #[inline]
    fn head(&self, mut bytes: &[u8], position: Position) -> Option<Head> {
        let mut content_offset = position.offset;
        let mut take_size = || {
            let (size, rest) = bytes.split_first_chunk()?;
            bytes = rest;
            content_offset += SIZE_BYTES;
            Some(u64::from(u32::from_be_bytes(*size)))
        };
        let room = match position.left_in_group {
            0 if self.codec.has_groups() => take_size()?,
            0 => limits::RECORD_BYTES,
            left => left,
        };
        let stored_bytes = take_size()?;
        if room > limits::RECORD_BYTES
            || stored_bytes == 0
            || content_offset + stored_bytes > self.source.size()
        {
            return None;
        }
        self.codec.most_unpacked(bytes, stored_bytes)?;
        Some(Head { content_offset, stored_bytes, room })
    }

    /// It rules out most junk, at the price of groups that are larger than any buffer that Hadoop is set to.
    fn may_begin_a_group(&self, head: Head) -> bool {
        const LARGEST_BUFFER: u64 = 16 << 20;
        !self.codec.has_groups()
            || (head.stored_bytes <= LARGEST_BUFFER && head.stored_bytes <= 2 * head.room + 32)
    }

    fn unpack(&self, Head { content_offset, stored_bytes, room }: Head) -> Result<Option<UnpackedBlock>> {
        let stored = self.source.read(content_offset, stored_bytes as usize)?;
        let Some(bytes) = self.codec.unpack(&stored, room) else { return Ok(None) };
        let left_in_group = if self.codec.has_groups() { room - bytes.len() as u64 } else { 0 };
        let next = Position { offset: content_offset + stored_bytes, left_in_group };
        Ok(Some(UnpackedBlock { content_offset, bytes, next }))
    }
}
