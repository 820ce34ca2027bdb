//! The framed bytes of a file, whether or not it is compressed.

use std::sync::Arc;

use bytes::Bytes;

use crate::container::blocks::{BlockStream, BlockTable};
use crate::container::codec::{Codec, Unpacker};
use crate::container::deflate::Compressed;
use crate::container::serial::{Extent, SerialStream};
use crate::error::{Cause, Error, Result};
use crate::runtime::{Runtime, patience};
use crate::source::SharedSource;

pub enum Stream {
    Plain(SharedSource),
    Deflate(Box<Compressed>),
    Blocks(Box<BlockStream>),
    Serial(Box<SerialStream>),
}

/// The two ways to read one.
enum Access<'a> {
    Direct(&'a SharedSource),
    Unpacking(&'a dyn Unpacker),
}

impl Stream {
    /// Of which nothing has been read.
    pub fn new(source: SharedSource, codec: Option<Codec>, runtime: &Arc<Runtime>) -> Self {
        match codec {
            None => Self::Plain(source),
            Some(Codec::Deflate(codec)) => Self::Deflate(Compressed::new(source, codec, runtime).into()),
            Some(Codec::Blocks(codec)) => {
                Self::Blocks(BlockStream::new(source, codec, BlockTable::default(), runtime).into())
            }
            Some(Codec::Serial(codec)) => {
                Self::Serial(SerialStream::new(source, codec, Extent::default(), runtime).into())
            }
        }
    }

    #[inline]
    fn access(&self) -> Access<'_> {
        match self {
            Self::Plain(source) => Access::Direct(source),
            Self::Deflate(stream) => Access::Unpacking(&**stream),
            Self::Blocks(stream) => Access::Unpacking(&**stream),
            Self::Serial(stream) => Access::Unpacking(&**stream),
        }
    }

    pub fn compressed(&self) -> Option<&dyn Unpacker> {
        match self.access() {
            Access::Direct(_) => None,
            Access::Unpacking(compressed) => Some(compressed),
        }
    }

    /// Its length, if that is known without more reading.
    pub fn length(&self) -> Option<u64> {
        match self.access() {
            Access::Direct(source) => Some(source.size()),
            Access::Unpacking(compressed) => compressed.length(),
        }
    }

    /// Up to `length` bytes, fewer only at the end, in an allocation that holds nothing else.
    pub fn read(&self, offset: u64, length: usize) -> Result<Bytes> {
        match self.access() {
            Access::Direct(source) => source.read(offset, length),
            Access::Unpacking(compressed) => copy_from_spans(compressed, offset, length),
        }
    }

    /// At least `needed` bytes unless the stream ends first, and about `wanted` if they cost a read.
    pub fn read_some(&self, offset: u64, needed: usize, wanted: usize) -> Result<Bytes> {
        match self.access() {
            Access::Direct(source) => {
                source.read(offset, wanted.min(source.bytes_at_hand(offset)).max(needed))
            }
            Access::Unpacking(compressed) => {
                let span = compressed.rest_of_span(offset)?;
                if span.len() >= needed { Ok(span) } else { copy_from_spans(compressed, offset, needed) }
            }
        }
    }
}

fn copy_from_spans(compressed: &dyn Unpacker, offset: u64, length: usize) -> Result<Bytes> {
    patience::slow_if_large(length as u64)?;
    let mut bytes = Vec::new();
    if bytes.try_reserve_exact(length).is_err() {
        return Err(Error::io("inflating", Cause::OutOfMemory));
    }
    while bytes.len() < length {
        let span = compressed.rest_of_span(offset + bytes.len() as u64)?;
        if span.is_empty() {
            break;
        }
        let missing = length - bytes.len();
        bytes.extend_from_slice(&span[..span.len().min(missing)]);
    }
    Ok(bytes.into())
}
