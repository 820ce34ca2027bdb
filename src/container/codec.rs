//! The compressions that wrap a whole TFRecord file, and what a reader needs of each.

use std::ops::Range;

use bytes::Bytes;

use super::blocks::BlockCodec;
use super::deflate::DeflateCodec;
use super::serial::SerialCodec;
use crate::error::Result;

/// They are grouped by how a reader gets to the middle of the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// From a checkpoint.
    Deflate(DeflateCodec),
    /// Each block stands alone.
    Blocks(BlockCodec),
    /// Only from the start.
    Serial(SerialCodec),
}

impl Codec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deflate(codec) => codec.name(),
            Self::Blocks(codec) => codec.name(),
            Self::Serial(codec) => codec.name(),
        }
    }
}

/// A compressed file as the bytes that it unpacks to. They come in *spans* of about a megabyte.
pub trait Unpacker: Send + Sync {
    fn codec(&self) -> Codec;

    /// The bytes from `offset` to the end of its span; none past the end of the stream.
    fn rest_of_span(&self, offset: u64) -> Result<Bytes>;

    /// The unpacked length, once the end has been reached.
    fn length(&self) -> Option<u64>;

    /// Why the stream ended early, if it did.
    fn fault(&self) -> Option<String>;

    /// Roughly where in the file an unpacked offset lies.
    fn stored_offset(&self, offset: u64) -> u64;

    /// What is read of the file to unpack a range.
    fn stored_range(&self, range: Range<u64>) -> Range<u64>;

    /// Whether what it has learnt of the stream holds even if some fetch of it was wrong.
    fn is_proof_against_bad_fetches(&self) -> bool;

    /// Doubts the stored bytes behind a range, and forgets what they unpacked to.
    fn doubt(&self, range: Range<u64>);
}
