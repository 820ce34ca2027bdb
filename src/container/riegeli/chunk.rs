//! From the stored bytes of one chunk to its records.

use bytes::Bytes;
use smallvec::SmallVec;

use super::framing::{self, ChunkType, Content, HEADER_BYTES, Header};
use super::packing::{Fault, Packing, take_bytes, take_varint};
use super::transposed;
use crate::container::Damage;
use crate::message::wire::MAX_VARINT_BYTES;
use crate::runtime::cache::Weigh;

pub const MISCOUNTED: Fault = "does not have the records that its header states";

pub struct Records {
    /// All of them, end to end.
    pub bytes: Bytes,
    /// The limit on a chunk keeps these within 32 bits.
    pub ends: SmallVec<[u32; 2]>,
}

impl Records {
    pub fn get(&self, position: usize) -> Bytes {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.bytes.slice(start as usize..self.ends[position] as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = Bytes> {
        (0..self.ends.len()).map(|position| self.get(position))
    }
}

pub struct Chunk {
    pub header: Header,
    pub records: Records,
}

impl Weigh for Result<Chunk, Damage> {
    fn weight(&self) -> usize {
        let Ok(Chunk { records, .. }) = self else { return 0 };
        records.bytes.len() + size_of_val(&records.ends[..])
    }
}

pub fn broken_header() -> Damage {
    Damage::Stream("the header of its chunk does not match its hash".into())
}

impl Chunk {
    /// Verifies every hash. `stored` is what the file has from `address` on, and may go on past the chunk.
    pub fn decode(address: u64, mut stored: Bytes) -> Result<Self, Damage> {
        let head =
            framing::content(address, stored.slice(..stored.len().min(framing::MOST_HEADER_EXTENT as usize)));
        let header = Header::parse(head.bytes.first_chunk().ok_or(Damage::Cut)?).ok_or_else(broken_header)?;
        header.check_limits()?;
        let stored_bytes = header.body_end(address) - address;
        if stored_bytes > stored.len() as u64 {
            return Err(Damage::Cut);
        }
        stored.truncate(stored_bytes as usize);

        let Content { bytes, has_broken_block_header } = framing::content(address, stored);
        let body = bytes.slice(HEADER_BYTES as usize..);
        if framing::hash(&body) != header.body_hash {
            return Err(Damage::Stream("its chunk does not match its hash".into()));
        }
        if has_broken_block_header {
            return Err(Damage::Stream("a block header within its chunk does not match its hash".into()));
        }
        let records = decode_body(&header, body)
            .map_err(|fault| Damage::Stream(format!("its chunk is malformed: it {fault}")))?;
        Ok(Self { header, records })
    }
}

/// The header is within the limits.
pub fn decode_body(header: &Header, body: Bytes) -> Result<Records, Fault> {
    match header.chunk_type {
        ChunkType::Simple => decode_simple(header, body),
        ChunkType::Transposed => transposed::decode(header, body),
        _ => Err("is of a type that holds no records"),
    }
}

/// The body has a buffer of the records' sizes, and one of the records.
fn decode_simple(header: &Header, mut body: Bytes) -> Result<Records, Fault> {
    let packing = Packing::take(&mut body)?;
    let sizes_length = take_varint(&mut body)?;
    let mut sizes =
        packing.unpack(take_bytes(&mut body, sizes_length)?, header.records * MAX_VARINT_BYTES as u64)?;
    let mut ends = SmallVec::new();
    let mut end: u64 = 0;
    while !sizes.is_empty() && (ends.len() as u64) < header.records {
        end = end.saturating_add(take_varint(&mut sizes)?);
        ends.push(end as u32);
    }
    if !sizes.is_empty() || ends.len() as u64 != header.records || end != header.decoded_bytes {
        return Err(MISCOUNTED);
    }
    let bytes = packing.unpack(body, header.decoded_bytes)?;
    if bytes.len() as u64 != header.decoded_bytes {
        return Err(MISCOUNTED);
    }
    Ok(Records { bytes, ends })
}
