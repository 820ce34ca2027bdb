//! Telling from its content whether a file holds records, and if not, what it is.

use super::blocks::{BlockCodec, Found, Position, Walk};
use super::codec::Codec;
use super::deflate::{DeflateCodec, Inflater, Pause};
use super::other_format::{OtherFormat, is_bagz};
use super::riegeli;
use super::serial::{Decoder, SerialCodec, Span};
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
    /// ArrayRecord is a kind of it.
    Riegeli,
    /// It holds no bytes, or inflates to none.
    Empty(Option<Codec>),
    /// Nothing that we know. If it is a TFRecord, its first header is broken.
    Unknown(Option<Codec>),
    Other(OtherFormat),
}

impl Format {
    pub fn holds_records(&self) -> bool {
        matches!(self, Self::Records(_) | Self::Riegeli)
    }

    /// Whether TensorFlow 2 writes such files.
    pub fn is_usual(&self) -> bool {
        matches!(self, Self::Records(None | Some(Codec::Deflate(_))))
    }
}

pub fn detect(source: &SharedSource) -> Result<Format> {
    let format = format_of(source)?;
    if format.holds_records() || !source.facts().is_remote {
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
    if riegeli::has_signature(&head) {
        return Ok(Format::Riegeli);
    }
    let format = if let Some(codec) = SerialCodec::by_magic(&head) {
        serial_format(source, codec)?
    } else if head.starts_with(GZIP_MAGIC) {
        deflate_format(source, &head, DeflateCodec::Gzip)?
    } else if has_zlib_header(&head) {
        deflate_format(source, &head, DeflateCodec::Zlib)?
    } else if let Some(other) = OtherFormat::of(&head) {
        Format::Other(other)
    } else if let Some(format) = block_format(source, &head)? {
        format
    } else {
        // It has no magic, so it can only be tried.
        deflate_format(source, &head, DeflateCodec::Deflate)?
    };
    let may_be_bagz = match &format {
        Format::Unknown(codec) => matches!(codec, None | Some(Codec::Serial(SerialCodec::Zstd))),
        Format::Other(other) => other.may_be_a_record() && !source.facts().is_remote,
        _ => false,
    };
    Ok(if may_be_bagz && is_bagz(source)? { Format::Other(OtherFormat::Bagz) } else { format })
}

/// They have no magic, so the first block has to unpack to a header.
fn block_format(source: &SharedSource, head: &[u8]) -> Result<Option<Format>> {
    /// All that Hadoop writes for no records.
    const EMPTY_GROUP: [u8; 4] = [0; 4];
    if head == EMPTY_GROUP {
        return Ok(Some(Format::Empty(Some(Codec::Blocks(BlockCodec::HadoopSnappy)))));
    }
    // The first size is below 64 MiB.
    if head[0] >= 4 || head.starts_with(&[0; 2 * EMPTY_GROUP.len()]) {
        return Ok(None);
    }
    for codec in BlockCodec::ALL {
        let walk = Walk { source, codec };
        let mut bytes = Vec::new();
        let mut position = Position::default();
        for _ in 0..HEADER_BYTES {
            let Found::Block(block) = walk.block_at(position)? else { break };
            bytes.extend_from_slice(&block.bytes[..block.bytes.len().min(HEADER_BYTES)]);
            if bytes.len() >= HEADER_BYTES {
                break;
            }
            position = block.next;
        }
        if frame::payload_length(&bytes).or_else(|| frame::repaired_length(&bytes)).is_some() {
            return Ok(Some(Format::Records(Some(Codec::Blocks(codec)))));
        }
    }
    Ok(None)
}

/// The codec of a file whose first block is damaged: one of the next has to unpack, and to hold a header.
pub(super) fn blocks_after_damage(source: &SharedSource) -> Result<Option<Codec>> {
    const MOST_BLOCKS_TRIED: usize = 8;
    // A block of Hadoop's Snappy is also one of TensorFlow's, after its group's size.
    for codec in [BlockCodec::HadoopSnappy, BlockCodec::HadoopLz4, BlockCodec::TensorFlowSnappy] {
        let walk = Walk { source, codec };
        let mut start = 0;
        for _ in 0..MOST_BLOCKS_TRIED {
            let Some(block) = walk.search(start, MAX_INPUT_FOR_HEADER)? else { break };
            if holds_a_header(&block.bytes) {
                return Ok(Some(Codec::Blocks(codec)));
            }
            start = block.next.offset;
        }
    }
    Ok(None)
}

fn holds_a_header(bytes: &[u8]) -> bool {
    bytes
        .windows(HEADER_BYTES)
        .any(|window| frame::states_short_length(window) && frame::payload_length(window).is_some())
}

fn serial_format(source: &SharedSource, codec: SerialCodec) -> Result<Format> {
    let Span { bytes, fault } = Decoder::new(source.clone(), codec)?.next_span(HEAD_BYTES)?;
    Ok(format_within(Codec::Serial(codec), &InflatedHead { is_whole_stream: fault.is_none(), bytes }))
}

/// For a codec that the file is known to have.
fn format_within(codec: Codec, inflated: &InflatedHead) -> Format {
    let bytes = &inflated.bytes;
    if frame::payload_length(bytes).is_some() {
        return Format::Records(Some(codec));
    }
    if bytes.is_empty() && inflated.is_whole_stream {
        return Format::Empty(Some(codec));
    }
    let is_gzip = codec == Codec::Deflate(DeflateCodec::Gzip);
    match OtherFormat::within_a_compression(bytes) {
        Some(OtherFormat::Compressed) if is_gzip && bytes.starts_with(GZIP_MAGIC) => {
            Format::Other(OtherFormat::GzippedTwice)
        }
        Some(inner) => Format::Other(OtherFormat::Within {
            compression: if is_gzip { "gzip" } else { codec.name() },
            inner: inner.into(),
        }),
        None => Format::Unknown(Some(codec)),
    }
}

/// Whether a plain file with a broken first header may be a TFRecord all the same: a header follows,
/// or it is one frame, or it is too short or too long to tell.
pub fn may_hold_frames(source: &SharedSource) -> Result<bool> {
    if !(frame::OVERHEAD..=MAX_SEARCHED_BYTES).contains(&source.size()) {
        return Ok(true);
    }
    let bytes = source.read(0, MAX_SEARCHED_BYTES as usize)?;
    if holds_a_header(&bytes) || blocks_after_damage(source)?.is_some() {
        return Ok(true);
    }
    Ok(bytes.ends_with(&frame::checksum(frame::payload(&bytes))))
}

fn deflate_format(source: &SharedSource, head: &[u8], codec: DeflateCodec) -> Result<Format> {
    let inflated = inflate_head(source, codec)?;
    let format = format_within(Codec::Deflate(codec), &inflated);
    Ok(match (codec, format) {
        (DeflateCodec::Gzip, format) | (_, format @ Format::Records(_)) => format,
        (DeflateCodec::Zlib, format @ Format::Empty(_)) => format,
        (DeflateCodec::Zlib, _) if is_surely_zlib(head) => Format::Unknown(Some(Codec::Deflate(codec))),
        _ => Format::Unknown(None),
    })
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

fn inflate_head(source: &SharedSource, codec: DeflateCodec) -> Result<InflatedHead> {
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
