//! Telling from its content whether a file is a TFRecord, and if not, what it is.

use super::deflate::{Codec, Inflater, Pause};
use super::tfrecord::frame::{self, HEADER_BYTES};
use crate::error::Result;
use crate::source::SharedSource;

const HEAD_BYTES: usize = 512;
const PROBE_BYTES: u64 = 16 << 20;
/// A deflate stream that gives no header from this much input is something else.
const MAX_INPUT_FOR_HEADER: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// It starts with a valid header.
    Records(Option<Codec>),
    /// It holds no bytes, or inflates to none.
    Empty(Option<Codec>),
    /// Nothing that we know. If it is a TFRecord, its first header is broken.
    Unknown(Option<Codec>),
    /// Something else for certain, in words that follow "it is".
    Stranger(String),
}

/// A valid header comes first, because a plain file's first length can look like any magic.
pub fn detect(source: &SharedSource) -> Result<Format> {
    let head = source.read(0, HEAD_BYTES)?;
    if head.is_empty() {
        return Ok(Format::Empty(None));
    }
    if frame::payload_length(&head).or_else(|| frame::repaired_length(&head)).is_some() {
        return Ok(Format::Records(None));
    }
    let codec = match head[..] {
        [0x1f, 0x8b, 8, ..] => Codec::Gzip,
        [method, flags, ..] if method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 => {
            Codec::Zlib
        }
        _ => match stranger(&head) {
            Some(what) => return Ok(Format::Stranger(what.into())),
            None => Codec::Deflate,
        },
    };
    let (inner, whole) = inflate_head(source, codec)?;
    Ok(match codec {
        _ if frame::payload_length(&inner).is_some() => Format::Records(Some(codec)),
        Codec::Gzip | Codec::Zlib if inner.is_empty() && whole => Format::Empty(Some(codec)),
        Codec::Gzip if inner.starts_with(b"\x1f\x8b\x08") => {
            Format::Stranger("gzipped twice; run gunzip on it once".into())
        }
        Codec::Gzip => match stranger(&inner) {
            Some(what) => Format::Stranger(format!("a gzip of {what}")),
            None => Format::Unknown(Some(codec)),
        },
        // Two bytes are weak evidence, unless they are what zlib writes by default.
        Codec::Zlib if head[0] == 0x78 && head.get(2..8) != Some(&[0; 6]) => Format::Unknown(Some(codec)),
        _ if is_snappy(&head) => Format::Stranger(SNAPPY.into()),
        _ => Format::Unknown(None),
    })
}

/// Whether a plain file with a broken first header may be a TFRecord all the same: a header follows,
/// or it is one frame, or it is too short or too long to tell.
pub fn may_hold_frames(source: &SharedSource) -> Result<bool> {
    if !(frame::OVERHEAD..=PROBE_BYTES).contains(&source.size()) {
        return Ok(true);
    }
    let bytes = source.read(0, PROBE_BYTES as usize)?;
    let is_header = |header: &[u8]| header[4..8] == [0; 4] && frame::payload_length(header).is_some();
    Ok(bytes.windows(HEADER_BYTES).any(is_header)
        || bytes.ends_with(&frame::checksum(frame::payload(&bytes))))
}

/// The first inflated bytes, and whether the stream ended cleanly within them.
fn inflate_head(source: &SharedSource, codec: Codec) -> Result<(Vec<u8>, bool)> {
    let (mut inflater, mut head) = (Inflater::new(source.clone(), codec)?, Vec::new());
    while head.len() < HEAD_BYTES && inflater.position() < MAX_INPUT_FOR_HEADER {
        if let Pause::End(fault) = inflater.advance(&mut head, HEAD_BYTES)? {
            return Ok((head, fault.is_none()));
        }
    }
    Ok((head, false))
}

const SNAPPY: &str = "compressed with Snappy, which is not read; write it again plain or with GZIP";

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"version https://git-lfs", "a Git LFS pointer, not the data; run `git lfs pull` in its repository"),
    (b"/annex/objects/", "a git-annex pointer, not the data; run `git annex get` on it"),
    (b"PK\x03\x04", "a zip archive; unzip it first"),
    (b"PK\x05\x06", "an empty zip archive"),
    (b"7z\xbc\xaf", "a 7z archive; unpack it first"),
    (b"Rar!\x1a\x07", "a RAR archive; unpack it first"),
    (b"\x83\xaf\x70\xd1", "an ArrayRecord (Riegeli) file; read it with the array_record package"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd, which is not read; run `zstd -d` on it first"),
    (b"BZh", "compressed with bzip2, which is not read; run `bunzip2` on it first"),
    (b"\xfd7zXZ\0", "compressed with xz, which is not read; run `unxz` on it first"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4, which is not read; run `lz4 -d` on it first"),
    (b"\xff\x06\0\0sNaPpY", SNAPPY),
    (b"PAR1", "a Parquet file"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x93NUMPY", "a numpy array"),
    (b"\x89PNG", "a PNG picture"),
    (b"\xff\xd8\xff", "a JPEG picture"),
    (b"%PDF-", "a PDF document"),
];

fn stranger(head: &[u8]) -> Option<&'static str> {
    if let Some((_, what)) = SIGNATURES.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Some(what);
    }
    if head.get(257..262) == Some(b"ustar") {
        return Some("a tar archive; unpack it first");
    }
    // Every header has zeros in it, and text has none.
    if head.len() < HEADER_BYTES || head.iter().any(|&byte| byte < b'\t') {
        return None;
    }
    let text = String::from_utf8_lossy(head).to_lowercase();
    Some(if text.contains("<html") || text.contains("<!doctype html") {
        "an HTML page, probably from a failed download; download the file again"
    } else if text.contains("<?xml") {
        "an XML document, perhaps a server's error; download the file again"
    } else {
        "a text file"
    })
}

/// TensorFlow's and Hadoop's Snappy blocks have no magic, but the first header is mostly a literal:
/// a big-endian size or two, a varint, a literal's tag, then the low bytes of a length.
fn is_snappy(head: &[u8]) -> bool {
    let is_block = |block: &[u8]| {
        let Some((size, mut rest)) = block.split_first_chunk::<4>() else { return false };
        let (stored, decoded) = (u32::from_be_bytes(*size), prost::encoding::decode_varint(&mut rest));
        let plausible =
            |decoded: u64| decoded >= 16 && (decoded / 32..decoded * 2 + 32).contains(&stored.into());
        stored < 1 << 28
            && decoded.is_ok_and(|size| size < 1 << 28 && plausible(size))
            && rest.first().is_some_and(|tag| tag & 3 == 0)
    };
    head.first() == Some(&0) && (is_block(head) || head.get(4..).is_some_and(is_block))
}
