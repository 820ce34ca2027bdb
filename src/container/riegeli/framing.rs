//! How chunks lie in a Riegeli file.
//!
//! The file is a row of chunks, each a header and a body. Independently of those, a *block header*
//! takes the first 24 bytes of every 64 KiB, in the midst of whatever is there. A chunk's *address*
//! is the offset of its first byte, or that of the block header just before it.

use bytes::Bytes;
use highway::{HighwayHash, HighwayHasher, Key};

use crate::container::Damage;
use crate::runtime::{limits, text};

pub const BLOCK_BYTES: u64 = 1 << 16;
pub const BLOCK_HEADER_BYTES: u64 = 24;
pub const HEADER_BYTES: u64 = 40;
/// Enough for a header wherever it lies.
pub const MOST_HEADER_EXTENT: u64 = HEADER_BYTES + BLOCK_HEADER_BYTES;
const HASH_BYTES: usize = 8;

/// Every file starts with these: a block header, and a chunk that holds nothing.
pub const SIGNATURE: &[u8; 64] = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f\0\0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0\
    \x91\xba\xc2\x3c\x92\x87\xe1\xa9\0\0\0\0\0\0\0\0\xe1\x9f\x13\xc0\xe9\xb1\xc3\x72s\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// Whether a file starts with the signature, were it with one of its three hashes damaged, or cut short.
pub fn has_signature(head: &[u8]) -> bool {
    let has_hash_at = |&offset: &usize| {
        head.get(offset..offset + HASH_BYTES) == Some(&SIGNATURE[offset..offset + HASH_BYTES])
    };
    has_hash_at(&0) || [24, 40].iter().all(has_hash_at)
}

pub fn hash(bytes: &[u8]) -> u64 {
    // "Riegeli/records\n", twice.
    const KEY: Key =
        Key([0x2f69_6c65_6765_6952, 0x0a73_6472_6f63_6572, 0x2f69_6c65_6765_6952, 0x0a73_6472_6f63_6572]);
    HighwayHasher::new(KEY).hash64(bytes)
}

/// Both kinds of header start with the hash of their other bytes.
fn is_intact(header: &[u8]) -> bool {
    header.split_first_chunk().is_some_and(|(stored, rest)| u64::from_le_bytes(*stored) == hash(rest))
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChunkType {
    Signature,
    Simple,
    Transposed,
    Padding,
    /// Metadata, or something newer than this reader.
    Other,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub body_bytes: u64,
    pub body_hash: u64,
    pub chunk_type: ChunkType,
    pub records: u64,
    pub decoded_bytes: u64,
}

impl Header {
    /// None unless it matches its hash.
    pub fn parse(bytes: &[u8; HEADER_BYTES as usize]) -> Option<Self> {
        if !is_intact(bytes) {
            return None;
        }
        let (words, _) = bytes.as_chunks();
        let [_, body_bytes, body_hash, type_and_records, decoded_bytes] =
            std::array::from_fn(|word| u64::from_le_bytes(words[word]));
        let chunk_type = match type_and_records as u8 {
            b's' => ChunkType::Signature,
            b'r' => ChunkType::Simple,
            b't' => ChunkType::Transposed,
            b'p' => ChunkType::Padding,
            _ => ChunkType::Other,
        };
        Some(Self { body_bytes, body_hash, chunk_type, records: type_and_records >> 8, decoded_bytes })
    }

    /// The header that is one bit away from these bytes.
    pub fn repaired(bytes: &[u8; HEADER_BYTES as usize]) -> Option<Self> {
        (0..bytes.len() * 8).find_map(|bit| {
            let mut mended = *bytes;
            mended[bit / 8] ^= 1 << (bit % 8);
            Self::parse(&mended)
        })
    }

    /// Whether bytes may be the header of a chunk that could be read. It is far quicker than the hash.
    #[inline]
    pub fn is_plausible(bytes: &[u8; HEADER_BYTES as usize]) -> bool {
        let are_sizes_short = bytes[12..16] == [0; 4] && bytes[36..] == [0; 4];
        are_sizes_short && matches!(bytes[24], b's' | b'r' | b't' | b'p' | b'm')
    }

    pub fn check_limits(&self) -> Result<(), Damage> {
        check_claims(self.body_bytes.max(self.decoded_bytes), self.records)
    }

    /// Where the chunk after it lies. A chunk takes a byte for each record at least.
    pub fn next_address(&self, address: u64) -> u64 {
        let by_records = address.saturating_add(self.records);
        let by_records = match by_records % BLOCK_BYTES {
            within @ 1..=BLOCK_HEADER_BYTES => by_records - within + BLOCK_HEADER_BYTES + 1,
            _ => by_records,
        };
        self.body_end(address).max(by_records)
    }

    pub fn body_end(&self, address: u64) -> u64 {
        advance(address, self.body_bytes.saturating_add(HEADER_BYTES))
    }
}

pub fn check_claims(bytes: u64, records: u64) -> Result<(), Damage> {
    if bytes > limits::CHUNK_BYTES {
        let limit = text::size(limits::CHUNK_BYTES);
        return Err(Damage::Stream(format!(
            "its chunk claims {}, over the limit of {limit}",
            text::size(bytes)
        )));
    }
    if records > limits::RECORDS_IN_CHUNK {
        let limit = text::grouped(limits::RECORDS_IN_CHUNK);
        return Err(Damage::Stream(format!(
            "its chunk claims {} records, over the limit of {limit}",
            text::grouped(records)
        )));
    }
    Ok(())
}

/// The offset just after so many bytes of chunks, and the block headers among them.
fn advance(address: u64, length: u64) -> u64 {
    let before_first_header = address.wrapping_neg() % BLOCK_BYTES;
    let block_headers = length.saturating_sub(before_first_header).div_ceil(BLOCK_BYTES - BLOCK_HEADER_BYTES);
    address.saturating_add(length).saturating_add(block_headers * BLOCK_HEADER_BYTES)
}

/// Bytes of chunks, without the block headers among them.
pub struct Content {
    pub bytes: Bytes,
    pub has_broken_block_header: bool,
}

/// `stored` is what the file has from `address` on.
pub fn content(address: u64, stored: Bytes) -> Content {
    let before_first_header = (address.wrapping_neg() % BLOCK_BYTES) as usize;
    if stored.len() <= before_first_header {
        return Content { bytes: stored, has_broken_block_header: false };
    }
    let mut bytes = Vec::with_capacity(stored.len());
    let mut has_broken_block_header = false;
    bytes.extend_from_slice(&stored[..before_first_header]);
    for block in stored[before_first_header..].chunks(BLOCK_BYTES as usize) {
        if let Some((header, rest)) = block.split_at_checked(BLOCK_HEADER_BYTES as usize) {
            has_broken_block_header |= !is_intact(header);
            bytes.extend_from_slice(rest);
        }
    }
    Content { bytes: bytes.into(), has_broken_block_header }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_riegelis() {
        assert_eq!((hash(b""), hash(b"abc")), (0x72c3_b1e9_c013_9fe1, 0x672f_e946_c18d_0ed9));
        assert!(is_intact(&SIGNATURE[..24]) && is_intact(&SIGNATURE[24..]));
    }

    #[test]
    fn a_block_header_counts_only_if_bytes_follow_it() {
        assert_eq!(advance(0, 40), 64);
        assert_eq!(advance(64, BLOCK_BYTES - 64), BLOCK_BYTES);
        assert_eq!(advance(64, BLOCK_BYTES - 63), BLOCK_BYTES + 25);
        assert_eq!(advance(BLOCK_BYTES, 2 * (BLOCK_BYTES - 24)), 3 * BLOCK_BYTES);
    }
}
