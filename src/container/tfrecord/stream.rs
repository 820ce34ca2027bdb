//! The framed bytes of a file, whether or not it is compressed.

use bytes::Bytes;

use crate::container::deflate::Compressed;
use crate::error::{Cause, Error, Result};
use crate::runtime::patience;
use crate::source::SharedSource;

pub enum Stream {
    Plain(SharedSource),
    Compressed(Box<Compressed>),
}

impl Stream {
    pub fn compressed(&self) -> Option<&Compressed> {
        match self {
            Self::Plain(_) => None,
            Self::Compressed(compressed) => Some(compressed),
        }
    }

    /// Its length, if that is known without more reading.
    pub fn length(&self) -> Option<u64> {
        match self {
            Self::Plain(source) => Some(source.size()),
            Self::Compressed(compressed) => compressed.length(),
        }
    }

    /// Up to `length` bytes, fewer only at the end, in an allocation that holds nothing else.
    pub fn read(&self, offset: u64, length: usize) -> Result<Bytes> {
        match self {
            Self::Plain(source) => source.read(offset, length),
            Self::Compressed(compressed) => copy_from_spans(compressed, offset, length),
        }
    }

    /// At least `needed` bytes unless the stream ends first, and about `wanted` if they cost a read.
    pub fn read_some(&self, offset: u64, needed: usize, wanted: usize) -> Result<Bytes> {
        match self {
            Self::Plain(source) => source.read(offset, wanted.min(source.bytes_at_hand(offset)).max(needed)),
            Self::Compressed(compressed) => {
                let span = compressed.rest_of_span(offset)?;
                if span.len() >= needed { Ok(span) } else { copy_from_spans(compressed, offset, needed) }
            }
        }
    }
}

fn copy_from_spans(compressed: &Compressed, offset: u64, length: usize) -> Result<Bytes> {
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
