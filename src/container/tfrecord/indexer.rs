//! Walking from header to header, and finding the way again after damage.
//!
//! Payloads are not checked on the way: a valid header where the last frame ends is proof enough of
//! that frame's extent. Where the chain breaks, the walk searches byte by byte for the next place at
//! which a header, its payload's checksum and whatever follows all agree. One header alone would not
//! do, because a payload may itself hold frames. All that the search passes is one damaged record.

use bytes::Bytes;

use super::frame::{self, FOOTER_BYTES, HEADER_BYTES, OVERHEAD};
use super::index::{Fingerprint, fingerprint_of};
use super::stream::Stream;
use crate::container::Damage;
use crate::error::Result;
use crate::runtime::checksum::crc32c_after;
use crate::runtime::limits::RECORD_BYTES;
use crate::runtime::patience;

const BUFFER_BYTES: usize = 256 << 10;
/// From this record size on, a read per header beats reading everything. A system call costs as much
/// as copying a few KiB, and in a virtual machine up to 16.
pub const LARGE_RECORD_BYTES: u64 = 8 << 10;
/// A search may check this many bytes in vain, so that false headers cannot make it quadratic.
const SEARCH_ALLOWANCE: u64 = 64 << 20;
/// It may check this many more for each byte that it has passed.
const SEARCH_ALLOWANCE_PER_BYTE: u64 = 4;
/// In a compressed stream even a look ahead inflates a span, which is about this long.
const INFLATED_LOOK_COST: u64 = 1 << 20;

/// A record or a damaged stretch, which starts where the one before it ended.
pub struct FoundRecord {
    pub end: u64,
    pub content: Result<Fingerprint, Damage>,
}

impl FoundRecord {
    fn damaged(end: u64, damage: Damage) -> Self {
        Self { end, content: Err(damage) }
    }
}

/// What lies where a header should.
#[derive(Clone, Copy, PartialEq)]
enum HeaderSite {
    Valid {
        length: u64,
    },
    EndOfStream,
    /// Fewer bytes than a header.
    Stump,
    Junk,
}

impl HeaderSite {
    #[inline]
    fn of(bytes: &[u8]) -> Self {
        if bytes.is_empty() {
            return Self::EndOfStream;
        }
        if bytes.len() < HEADER_BYTES {
            return Self::Stump;
        }
        match frame::payload_length(bytes) {
            Some(length) => Self::Valid { length },
            None => Self::Junk,
        }
    }
}

pub struct Indexer<'a> {
    stream: &'a Stream,
    /// Where the next record starts.
    position: u64,
    /// What lies at `position`, if the last record's check has seen it.
    site_at_position: Option<HeaderSite>,
    buffer: Bytes,
    buffer_start: u64,
    /// The least that is read when the buffer lacks something.
    min_read_bytes: usize,
}

/// The walk.
impl<'a> Indexer<'a> {
    pub fn new(stream: &'a Stream, position: u64) -> Self {
        Self {
            stream,
            position,
            site_at_position: None,
            buffer: Bytes::new(),
            buffer_start: 0,
            min_read_bytes: 0,
        }
    }

    /// Where the next record starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Before the walk, moves on to the first valid header nearby. It says whether there is one.
    pub fn skip_to_header(&mut self) -> Result<bool> {
        let nearby = self.peek(self.position, BUFFER_BYTES)?;
        let is_header = |window| plausible_length(window).is_some();
        let Some(distance) = nearby.windows(HEADER_BYTES).position(is_header) else { return Ok(false) };
        self.position += distance as u64;
        Ok(true)
    }

    /// None at the end of the stream. After an error it can be called again.
    pub fn next(&mut self) -> Result<Option<FoundRecord>> {
        let start = self.position;
        let site = match self.site_at_position.take() {
            Some(site) => site,
            None => self.site_at(start)?,
        };
        let found = match site {
            HeaderSite::EndOfStream => return Ok(None),
            HeaderSite::Stump => FoundRecord::damaged(self.stream_end(), Damage::Cut),
            HeaderSite::Junk => self.with_broken_header(start)?,
            HeaderSite::Valid { length } if length > RECORD_BYTES => self.too_large(start, length)?,
            HeaderSite::Valid { length } => self.with_valid_header(start, length)?,
        };
        self.position = found.end;
        Ok(Some(found))
    }

    /// A shortcut for [`Self::next`], which nearly all small records take. It finds the next record
    /// only if its footer and a valid header after that are in the buffer already.
    #[inline]
    pub fn next_in_buffer(&mut self) -> Option<FoundRecord> {
        let Some(HeaderSite::Valid { length }) = self.site_at_position else { return None };
        if length > RECORD_BYTES {
            return None;
        }
        let end = self.position + OVERHEAD + length;
        let footer_start = (end - FOOTER_BYTES as u64).checked_sub(self.buffer_start)?;
        let (footer, after) = self.buffer.get(footer_start as usize..)?.split_first_chunk()?;
        let next_length = frame::payload_length(after)?;
        self.position = end;
        self.site_at_position = Some(HeaderSite::Valid { length: next_length });
        Some(FoundRecord { end, content: Ok(fingerprint_of(footer)) })
    }

    fn with_valid_header(&mut self, start: u64, length: u64) -> Result<FoundRecord> {
        let end = start + OVERHEAD + length;
        // After a small record the next is likely small too, and one read then serves many.
        self.min_read_bytes = if length < LARGE_RECORD_BYTES { BUFFER_BYTES } else { 0 };
        let footer_and_after = self.peek(end - FOOTER_BYTES as u64, FOOTER_BYTES + HEADER_BYTES)?;
        let Some((footer, after)) = footer_and_after.split_first_chunk() else {
            return self.ending_past_the_stream(start);
        };
        let fingerprint = fingerprint_of(footer);
        let next = HeaderSite::of(after);
        // If no header follows, either that header is broken or this record has lost bytes.
        let is_confirmed = matches!(next, HeaderSite::Valid { .. } | HeaderSite::EndOfStream);
        if is_confirmed || self.is_payload_intact(start, length)? {
            self.site_at_position = Some(next);
            return Ok(FoundRecord { end, content: Ok(fingerprint) });
        }
        Ok(FoundRecord::damaged(self.resynchronise(start)?, Damage::Framing))
    }

    fn site_at(&mut self, offset: u64) -> Result<HeaderSite> {
        self.peek(offset, HEADER_BYTES).map(HeaderSite::of)
    }

    /// `length` bytes, or fewer at the end of the stream.
    fn peek(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let buffer_end = self.buffer_start + self.buffer.len() as u64;
        let is_buffered = offset >= self.buffer_start && offset + length as u64 <= buffer_end;
        if !is_buffered {
            self.buffer = self.stream.read_some(offset, length, self.min_read_bytes)?;
            self.buffer_start = offset;
        }
        let rest = &self.buffer[(offset - self.buffer_start) as usize..];
        Ok(&rest[..length.min(rest.len())])
    }

    /// Only for when a read has come short, which makes the length known.
    fn stream_end(&self) -> u64 {
        self.stream.length().unwrap_or(self.position)
    }
}

/// Damage.
impl Indexer<'_> {
    fn with_broken_header(&mut self, start: u64) -> Result<FoundRecord> {
        let header = self.peek(start, HEADER_BYTES)?;
        let likely_length = frame::repaired_length(header).or(frame::unchecked_length(header));
        // With the right length, the payload's checksum vouches for the record's extent.
        if let Some(length) = likely_length
            && length <= RECORD_BYTES
            && self.can_end_at(start + OVERHEAD + length)?
            && self.is_payload_intact(start, length)?
        {
            return Ok(FoundRecord::damaged(start + OVERHEAD + length, Damage::Header));
        }
        Ok(FoundRecord::damaged(self.resynchronise(start)?, Damage::Framing))
    }

    fn too_large(&mut self, start: u64, length: u64) -> Result<FoundRecord> {
        let stated_end = length.saturating_add(start + OVERHEAD);
        let is_within_stream = self.stream.length().is_some_and(|total| stated_end <= total);
        let is_believable = is_within_stream && self.can_end_at(stated_end)?;
        let end = if is_believable { stated_end } else { self.resynchronise(start)? };
        Ok(FoundRecord::damaged(end, Damage::TooLarge(length)))
    }

    /// Either the file was cut short, or bytes are missing inside this record. The latter is believed
    /// only if valid headers then lead to the very end of the stream.
    fn ending_past_the_stream(&mut self, start: u64) -> Result<FoundRecord> {
        let next_start = self.resynchronise(start)?;
        let stream_end = self.stream_end();
        let mut chain_end = next_start;
        while let HeaderSite::Valid { length } = self.site_at(chain_end)?
            && length <= RECORD_BYTES
        {
            chain_end += OVERHEAD + length;
        }
        if next_start < stream_end && chain_end == stream_end {
            return Ok(FoundRecord::damaged(next_start, Damage::Framing));
        }
        Ok(FoundRecord::damaged(stream_end, Damage::Cut))
    }

    /// Where the first intact frame after `start` begins, or else where the stream ends.
    fn resynchronise(&mut self, start: u64) -> Result<u64> {
        let mut chunk_start = start + 1;
        let mut wasted = 0;
        loop {
            patience::slow()?;
            let chunk = self.stream.read_some(chunk_start, HEADER_BYTES, BUFFER_BYTES)?;
            if chunk.len() < HEADER_BYTES {
                return Ok(self.stream_end());
            }
            for (offset, window) in (chunk_start..).zip(chunk.windows(HEADER_BYTES)) {
                let Some(length) = plausible_length(window) else { continue };
                // Once the allowance is spent, candidates are passed unchecked, intact ones too.
                let allowance = SEARCH_ALLOWANCE + SEARCH_ALLOWANCE_PER_BYTE * (offset - start);
                if wasted <= allowance && self.is_intact_frame(offset, length, &mut wasted)? {
                    return Ok(offset);
                }
            }
            // The chunks overlap, so that a header across their seam is seen.
            chunk_start += (chunk.len() - HEADER_BYTES + 1) as u64;
        }
    }

    /// If it is not, what the check has cost is added to `wasted`.
    fn is_intact_frame(&mut self, start: u64, length: u64, wasted: &mut u64) -> Result<bool> {
        // Most candidates fail at their end, so a buffer full from there would be wasted.
        self.min_read_bytes = 0;
        if self.can_end_at(start + OVERHEAD + length)? {
            if self.is_payload_intact(start, length)? {
                return Ok(true);
            }
            *wasted += length;
        }
        if self.stream.compressed().is_some() {
            *wasted += length.min(INFLATED_LOOK_COST);
        }
        Ok(false)
    }

    fn can_end_at(&mut self, end: u64) -> Result<bool> {
        // The record's last byte is read too, to tell the end of the stream from a place past it.
        let bytes = self.peek(end - 1, 1 + HEADER_BYTES)?;
        let Some((_last_byte, after)) = bytes.split_first() else { return Ok(false) };
        Ok(HeaderSite::of(after) != HeaderSite::Junk)
    }

    fn is_payload_intact(&mut self, frame_start: u64, length: u64) -> Result<bool> {
        let mut offset = frame_start + HEADER_BYTES as u64;
        let payload_end = offset + length;
        let mut crc = 0;
        while offset < payload_end {
            let wanted = (payload_end - offset).min(BUFFER_BYTES as u64);
            let chunk = self.peek(offset, wanted as usize)?;
            if chunk.is_empty() {
                return Ok(false);
            }
            crc = crc32c_after(crc, chunk);
            offset += chunk.len() as u64;
        }
        Ok(self.peek(payload_end, FOOTER_BYTES)? == frame::mask(crc))
    }
}

/// The payload length, if these bytes are the valid header of a record that could be served.
#[inline]
fn plausible_length(window: &[u8]) -> Option<u64> {
    // Most places fail these two tests, which are far cheaper than a CRC. The second passes quickly
    // over runs of zeros, whose length looks short and whose checksum is not zero.
    if !frame::states_short_length(window) || window.ends_with(&[0; 4]) {
        return None;
    }
    frame::payload_length(window).filter(|&length| length <= RECORD_BYTES)
}
