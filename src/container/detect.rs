//! Telling from its content whether a file is a TFRecord, and if not, what it is.

use super::deflate::{Codec, Inflater, Pause};
use super::other_format::{OtherFormat, looks_like_snappy_blocks};
use super::tfrecord::frame::{self, HEADER_BYTES};
use crate::error::Result;
use crate::source::{GZIP_MAGIC, SharedSource};

const HEAD_BYTES: usize = 512;
/// A file larger than this is not searched for a frame.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
/// A deflate stream that gives no header from this much input is something else.
const MAX_INPUT_FOR_HEADER: u64 = 1 << 20;

/// What a file's first bytes show, with its compression if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// It starts with a valid header.
    Records(Option<Codec>),
    /// It holds no bytes, or inflates to none.
    Empty(Option<Codec>),
    /// Nothing that we know. If it is a TFRecord, its first header is broken.
    Unknown(Option<Codec>),
    Other(OtherFormat),
}

pub fn detect(source: &SharedSource) -> Result<Format> {
    let format = format_of(source)?;
    if matches!(format, Format::Records(_)) || !source.facts().is_remote {
        return Ok(format);
    }
    // One bad answer of a server must not cost the whole file.
    source.doubt(0..MAX_INPUT_FOR_HEADER);
    format_of(source)
}

fn format_of(source: &SharedSource) -> Result<Format> {
    let head = source.read(0, HEAD_BYTES)?;
    if head.is_empty() {
        return Ok(Format::Empty(None));
    }
    // A valid header comes first, because a plain file's first length can look like any magic.
    if frame::payload_length(&head).is_some() || frame::repaired_length(&head).is_some() {
        return Ok(Format::Records(None));
    }
    let codec = if head.starts_with(GZIP_MAGIC) {
        Codec::Gzip
    } else if has_zlib_header(&head) {
        Codec::Zlib
    } else if let Some(other) = OtherFormat::of(&head) {
        return Ok(Format::Other(other));
    } else {
        // It has no magic, so it can only be tried.
        Codec::Deflate
    };
    let inflated = inflate_head(source, codec)?;
    Ok(compressed_format(&head, codec, &inflated))
}

/// Whether a plain file with a broken first header may be a TFRecord all the same: a header follows,
/// or it is one frame, or it is too short or too long to tell.
pub fn may_hold_frames(source: &SharedSource) -> Result<bool> {
    if !(frame::OVERHEAD..=MAX_SEARCHED_BYTES).contains(&source.size()) {
        return Ok(true);
    }
    let bytes = source.read(0, MAX_SEARCHED_BYTES as usize)?;
    let is_header =
        |window: &[u8]| frame::states_short_length(window) && frame::payload_length(window).is_some();
    if bytes.windows(HEADER_BYTES).any(is_header) {
        return Ok(true);
    }
    Ok(bytes.ends_with(&frame::checksum(frame::payload(&bytes))))
}

fn compressed_format(head: &[u8], codec: Codec, inflated: &InflatedHead) -> Format {
    if frame::payload_length(&inflated.bytes).is_some() {
        return Format::Records(Some(codec));
    }
    let holds_nothing = inflated.bytes.is_empty() && inflated.is_whole_stream;
    match codec {
        Codec::Gzip | Codec::Zlib if holds_nothing => Format::Empty(Some(codec)),
        Codec::Gzip if inflated.bytes.starts_with(GZIP_MAGIC) => Format::Other(OtherFormat::GzippedTwice),
        Codec::Gzip => match OtherFormat::of(&inflated.bytes) {
            Some(inner) => Format::Other(OtherFormat::GzipOf(inner.into())),
            None => Format::Unknown(Some(codec)),
        },
        Codec::Zlib if is_surely_zlib(head) => Format::Unknown(Some(codec)),
        _ if looks_like_snappy_blocks(head) => Format::Other(OtherFormat::Snappy),
        _ => Format::Unknown(None),
    }
}

/// RFC 1950: the method is deflate with a window of at most 32 KiB, and the two bytes divide by 31.
fn has_zlib_header(head: &[u8]) -> bool {
    let &[method, flags, ..] = head else { return false };
    method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0
}

/// A zlib header is weak evidence, unless it is what zlib writes by default and is not followed by
/// zeros, as the low bytes of a frame's length would be.
fn is_surely_zlib(head: &[u8]) -> bool {
    const DEFAULT_METHOD: u8 = 0x78;
    head.starts_with(&[DEFAULT_METHOD]) && head.get(2..8) != Some(&[0; 6])
}

struct InflatedHead {
    bytes: Vec<u8>,
    /// The stream ended within these bytes, and without a fault.
    is_whole_stream: bool,
}

fn inflate_head(source: &SharedSource, codec: Codec) -> Result<InflatedHead> {
    let mut inflater = Inflater::new(source.clone(), codec)?;
    let mut bytes = Vec::new();
    while bytes.len() < HEAD_BYTES && inflater.stored_offset() < MAX_INPUT_FOR_HEADER {
        match inflater.advance(&mut bytes, HEAD_BYTES)? {
            Pause::Underway | Pause::Boundary(_) => {}
            Pause::End => return Ok(InflatedHead { bytes, is_whole_stream: true }),
            Pause::Fault(_) => break,
        }
    }
    Ok(InflatedHead { bytes, is_whole_stream: false })
}
