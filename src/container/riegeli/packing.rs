//! The compressed buffers within a chunk's body.

use std::cell::RefCell;
use std::io::Read;

use bytes::{Buf, Bytes};

/// The body matches its hash, but makes no sense. It is in words that follow "it".
pub type Fault = &'static str;

pub const CUT: Fault = "ends too soon";
const WRONG_SIZE: Fault = "does not unpack to its stated size";

thread_local! {
    /// Setting one up takes longer than unpacking a small record.
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    None,
    Zstd,
    Brotli,
    Snappy,
}

pub fn take_varint(bytes: &mut impl Buf) -> Result<u64, Fault> {
    prost::encoding::decode_varint(bytes).map_err(|_| CUT)
}

pub fn take_bytes(bytes: &mut Bytes, length: u64) -> Result<Bytes, Fault> {
    if length > bytes.len() as u64 { Err(CUT) } else { Ok(bytes.split_to(length as usize)) }
}

impl Packing {
    /// A body's first byte names that of all its buffers.
    pub fn take(body: &mut Bytes) -> Result<Self, Fault> {
        match body.try_get_u8().map_err(|_| CUT)? {
            0 => Ok(Self::None),
            b'z' => Ok(Self::Zstd),
            b'b' => Ok(Self::Brotli),
            b's' => Ok(Self::Snappy),
            _ => Err("has an unknown compression"),
        }
    }

    /// A buffer that states more than `most_bytes` is refused before any work.
    pub fn unpack(self, mut packed: Bytes, most_bytes: u64) -> Result<Bytes, Fault> {
        if self == Self::None {
            return Ok(packed);
        }
        let length = take_varint(&mut packed)?;
        if length > most_bytes {
            return Err("states more bytes than its header allows");
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length as usize).map_err(|_| "does not fit in memory")?;
        let is_unpacked = match self {
            Self::None => unreachable!("it has been returned"),
            Self::Zstd => ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(&packed, &mut bytes).is_ok()),
            Self::Brotli => {
                const BUFFER_BYTES: usize = 4096;
                brotli_decompressor::Decompressor::new(&packed[..], BUFFER_BYTES)
                    .take(length + 1)
                    .read_to_end(&mut bytes)
                    .is_ok()
            }
            Self::Snappy => {
                const BEST_RATIO: u64 = 22;
                bytes.resize(length.min(packed.len() as u64 * BEST_RATIO) as usize, 0);
                snap::raw::Decoder::new()
                    .decompress(&packed, &mut bytes)
                    .is_ok_and(|count| count == bytes.len())
            }
        };
        if is_unpacked && bytes.len() as u64 == length { Ok(bytes.into()) } else { Err(WRONG_SIZE) }
    }
}
