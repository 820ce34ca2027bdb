//! Walking from header to header, and finding the way again after damage.

use bytes::Bytes;

use super::frame::{self, FOOTER_BYTES, HEADER_BYTES, OVERHEAD};
use super::index::Fingerprint;
use super::stream::Stream;
use crate::container::Damage;
use crate::error::Result;
use crate::runtime::{limits, patience};

const BUFFER_BYTES: usize = 256 << 10;
/// From this record size on, a read per header beats reading everything.
const SKIPPING_PAYS: u64 = 8 << 10;
/// Payload bytes that one search may check in vain, beyond a multiple of the distance covered.
const SEARCH_ALLOWANCE: u64 = 64 << 20;

/// A record or a damaged stretch, which starts where the one before it ended.
pub struct Found {
    pub end: u64,
    pub content: Result<Fingerprint, Damage>,
}

/// What lies where a header should.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Header(u64),
    End,
    /// Fewer bytes than a header.
    Stump,
    Junk,
}

pub struct Indexer<'a> {
    stream: &'a Stream,
    position: u64,
    /// What lies at `position`, if the last record's check has seen it.
    ahead: Option<Next>,
    buffer: Bytes,
    buffer_start: u64,
    read_size: usize,
}

impl<'a> Indexer<'a> {
    pub fn new(stream: &'a Stream, position: u64) -> Self {
        Self { stream, position, ahead: None, buffer: Bytes::new(), buffer_start: 0, read_size: 0 }
    }

    /// Finds the records that are sound at a glance and need no reading, which is nearly all small ones.
    pub fn each_buffered(&mut self, mut found: impl FnMut(u64, Fingerprint)) {
        while let Some(Next::Header(length @ ..=limits::RECORD_BYTES)) = self.ahead
            && let end = self.position + OVERHEAD + length
            && let Some(footer) = (end - FOOTER_BYTES as u64).checked_sub(self.buffer_start)
            && let Some(&[a, b, c, _, ref header @ ..]) = self.buffer.get(footer as usize..)
            && let Some(next) = frame::payload_length(header)
        {
            (self.position, self.ahead) = (end, Some(Next::Header(next)));
            found(end, [a, b, c]);
        }
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        let start = self.position;
        let here = self.ahead.take().map_or_else(|| self.look(start), Ok)?;
        let found = match here {
            Next::End => return Ok(None),
            Next::Stump => self.cut(),
            Next::Junk => self.broken_header(start)?,
            Next::Header(length) if length > limits::RECORD_BYTES => self.too_large(start, length)?,
            Next::Header(length) => self.record(start, length)?,
        };
        self.position = found.end;
        Ok(Some(found))
    }

    fn record(&mut self, start: u64, length: u64) -> Result<Found> {
        let end = start + OVERHEAD + length;
        self.read_size = if length < SKIPPING_PAYS { BUFFER_BYTES } else { 0 };
        let Some((&[a, b, c, _], rest)) =
            self.peek(end - FOOTER_BYTES as u64, OVERHEAD as usize)?.split_first_chunk()
        else {
            return self.past_the_end(start);
        };
        let next = classify(rest);
        // If no header follows, either that header is broken or this record has lost bytes.
        if matches!(next, Next::Header(_) | Next::End) || self.payload_is_sound(start, length)? {
            self.ahead = Some(next);
            return Ok(Found { end, content: Ok([a, b, c]) });
        }
        self.stretch(start, Damage::Framing)
    }

    fn broken_header(&mut self, start: u64) -> Result<Found> {
        let header = self.peek(start, HEADER_BYTES)?;
        let stated = header.first_chunk().map(|length| u64::from_le_bytes(*length));
        // With the right length, the payload's checksum vouches for the record's extent.
        if let Some(length) = frame::repaired_length(header).or(stated)
            && length <= limits::RECORD_BYTES
            && self.is_boundary(start + OVERHEAD + length)?
            && self.payload_is_sound(start, length)?
        {
            return Ok(Found { end: start + OVERHEAD + length, content: Err(Damage::Header) });
        }
        self.stretch(start, Damage::Framing)
    }

    fn too_large(&mut self, start: u64, length: u64) -> Result<Found> {
        let end = length.saturating_add(start + OVERHEAD);
        if self.stream.length().is_some_and(|total| end <= total) && self.is_boundary(end)? {
            return Ok(Found { end, content: Err(Damage::TooLarge(length)) });
        }
        self.stretch(start, Damage::TooLarge(length))
    }

    /// A record that would end past the stream is cut, unless it has lost bytes and whole records
    /// follow it to the very end.
    fn past_the_end(&mut self, start: u64) -> Result<Found> {
        let found = self.stretch(start, Damage::Framing)?;
        let (mut at, cut) = (found.end, self.cut());
        while let Next::Header(length @ ..=limits::RECORD_BYTES) = self.look(at)? {
            at += OVERHEAD + length;
        }
        Ok(if found.end < cut.end && at == cut.end { found } else { cut })
    }

    /// The rest of the stream, whose end has been seen.
    fn cut(&self) -> Found {
        Found { end: self.stream.length().unwrap_or(self.position), content: Err(Damage::Cut) }
    }

    /// Everything up to the next place where a header, its payload and what follows all agree.
    fn stretch(&mut self, start: u64, damage: Damage) -> Result<Found> {
        let (mut from, mut checked) = (start + 1, 0);
        loop {
            patience::slow()?;
            let chunk = self.stream.read_some(from, HEADER_BYTES, BUFFER_BYTES)?;
            if chunk.len() < HEADER_BYTES {
                return Ok(Found { content: Err(damage), ..self.cut() });
            }
            for (at, header) in (from..).zip(chunk.windows(HEADER_BYTES)) {
                // Most places fail these two tests, which are far cheaper than a CRC.
                if header[4..8] != [0; 4] || header[8..] == [0; 4] {
                    continue;
                }
                let affordable = SEARCH_ALLOWANCE + 4 * (at - start);
                let Some(length) = frame::payload_length(header) else { continue };
                if length > limits::RECORD_BYTES || checked > affordable {
                    continue;
                }
                self.read_size = 0;
                if self.is_boundary(at + OVERHEAD + length)? {
                    if self.payload_is_sound(at, length)? {
                        return Ok(Found { end: at, content: Err(damage) });
                    }
                    checked += length;
                }
                // In a compressed stream even a look ahead inflates a span.
                checked += if self.stream.compressed().is_some() { length.min(1 << 20) } else { 0 };
            }
            from += (chunk.len() - HEADER_BYTES + 1) as u64;
        }
    }

    /// Whether a record can end here.
    fn is_boundary(&mut self, end: u64) -> Result<bool> {
        let bytes = self.peek(end - 1, 1 + HEADER_BYTES)?;
        Ok(bytes.split_first().is_some_and(|(_, rest)| classify(rest) != Next::Junk))
    }

    fn payload_is_sound(&mut self, start: u64, length: u64) -> Result<bool> {
        let (mut at, mut crc) = (start + HEADER_BYTES as u64, 0);
        let end = at + length;
        while at < end {
            let chunk = self.peek(at, (end - at).min(BUFFER_BYTES as u64) as usize)?;
            if chunk.is_empty() {
                return Ok(false);
            }
            crc = crc32c::crc32c_append(crc, chunk);
            at += chunk.len() as u64;
        }
        Ok(self.peek(end, FOOTER_BYTES)? == frame::mask(crc))
    }

    fn look(&mut self, at: u64) -> Result<Next> {
        self.peek(at, HEADER_BYTES).map(classify)
    }

    /// `length` bytes, or fewer at the end of the stream.
    fn peek(&mut self, at: u64, length: usize) -> Result<&[u8]> {
        if at < self.buffer_start || at + length as u64 > self.buffer_start + self.buffer.len() as u64 {
            (self.buffer, self.buffer_start) = (self.stream.read_some(at, length, self.read_size)?, at);
        }
        let rest = &self.buffer[(at - self.buffer_start) as usize..];
        Ok(&rest[..length.min(rest.len())])
    }
}

fn classify(bytes: &[u8]) -> Next {
    match bytes.len() {
        0 => Next::End,
        1..HEADER_BYTES => Next::Stump,
        _ => frame::payload_length(bytes).map_or(Next::Junk, Next::Header),
    }
}
