//! Rendering: the bytes of `.npy`, JSON, PNG and WAV files.
//!
//! Wherever the bytes are costly, their count has a formula, so that `ls -l` decodes nothing.

pub mod annotate;
pub mod json;
pub mod npy;
mod pixels;
pub mod png;
mod raster;
pub mod resize;
pub mod wav;

use std::ops::Range;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::meaning::{Array, Data};
use crate::runtime::cache::{Cache, CacheKey};
use crate::runtime::patience;

/// One file's bytes, described rather than made.
pub struct Rendering<'a> {
    head: Vec<u8>,
    body: Body<'a>,
}

enum Body<'a> {
    Slice(&'a [u8]),
    /// Made whole when first read, and cached. Without a stated size, making it is how to find out.
    Made(Option<u64>, Box<dyn Fn() -> Result<Vec<u8>> + 'a>),
    /// Arrays of one size, each made when it is read.
    Stack(&'a [Array<'a>]),
}

/// Where made bytes are cached. The parts of a stack take the keys after this one.
#[derive(Clone, Copy)]
pub struct CacheSlot<'a>(pub &'a Cache, pub CacheKey);

impl<'a> Rendering<'a> {
    pub fn slice(bytes: &'a [u8]) -> Self {
        Self { head: Vec::new(), body: Body::Slice(bytes) }
    }

    pub fn sized(size: u64, make: impl Fn() -> Result<Vec<u8>> + 'a) -> Self {
        Self { head: Vec::new(), body: Body::Made(Some(size), Box::new(make)) }
    }

    pub fn text(make: impl Fn() -> Vec<u8> + 'a) -> Self {
        Self { head: Vec::new(), body: Body::Made(None, Box::new(move || Ok(make()))) }
    }

    pub fn npy(array: &'a Array<'a>) -> Self {
        Self::bytes_of(array).after(npy::header(array.dtype, &array.shape))
    }

    fn bytes_of(array: &'a Array<'a>) -> Self {
        match (&array.data, npy::as_stored(array)) {
            (_, Some(bytes)) => Self::slice(bytes),
            (Data::Stack(parts), _) => Self { head: Vec::new(), body: Body::Stack(parts) },
            _ => Self::sized(array.size(), move || npy::bytes(array).map(Into::into)),
        }
    }

    pub fn after(self, head: Vec<u8>) -> Self {
        Self { head, ..self }
    }

    /// The size, if it is known without making anything.
    pub fn stated_size(&self) -> Option<u64> {
        let body = match &self.body {
            Body::Slice(bytes) => bytes.len() as u64,
            Body::Made(size, _) => (*size)?,
            Body::Stack(parts) => parts.first().map_or(0, Array::size) * parts.len() as u64,
        };
        Some(self.head.len() as u64 + body)
    }

    /// `effort` is about how many bytes making a file of unstated size has to go through.
    pub fn size(&self, slot: CacheSlot, effort: u64) -> Result<u64> {
        self.stated_size().map_or_else(|| Ok((self.head.len() + self.made(slot, effort)?.len()) as u64), Ok)
    }

    /// `stored` is what slices are borrowed from, and spares copying them.
    pub fn read(&self, slot: CacheSlot, stored: &Bytes, range: Range<u64>) -> Result<Bytes> {
        let head = self.head.len() as u64;
        let wanted = range.start.saturating_sub(head)..range.end.saturating_sub(head);
        let body = match &self.body {
            _ if wanted.is_empty() => Bytes::new(),
            Body::Slice(bytes) if stored.as_ptr_range().contains(&bytes.as_ptr()) => {
                stored.slice_ref(&bytes[clamp(&wanted, bytes.len())])
            }
            Body::Slice(bytes) => Bytes::copy_from_slice(&bytes[clamp(&wanted, bytes.len())]),
            Body::Made(..) => {
                let made = self.made(slot, stored.len() as u64)?;
                made.slice(clamp(&wanted, made.len()))
            }
            Body::Stack(parts) => {
                let (size, CacheSlot(cache, key)) = (parts.first().map_or(1, Array::size).max(1), slot);
                let mut joined = Vec::new();
                for index in clamp(&(wanted.start / size..wanted.end.div_ceil(size)), parts.len()) {
                    let (start, slot) =
                        (index as u64 * size, CacheSlot(cache, key.owner.key(key.number + 1 + index as u64)));
                    let within = wanted.start.saturating_sub(start)..wanted.end - start;
                    joined.extend_from_slice(&Rendering::bytes_of(&parts[index]).read(slot, stored, within)?);
                }
                joined.into()
            }
        };
        Ok(if range.start < head {
            [&self.head[clamp(&range, self.head.len())], &body].concat().into()
        } else {
            body
        })
    }

    fn made(&self, CacheSlot(cache, key): CacheSlot, effort: u64) -> Result<Bytes> {
        let Body::Made(size, make) = &self.body else { return Ok(Bytes::new()) };
        let made = cache.load(key, || {
            patience::slow_if_large(size.unwrap_or(8 * effort))?;
            match make()? {
                bytes if size.is_none_or(|size| size == bytes.len() as u64) => {
                    Ok(Bytes::from(bytes.into_boxed_slice()))
                }
                _ => Err(Error::damaged("the value does not decode to the size that its header states")),
            }
        });
        made.map(|bytes| Bytes::clone(&bytes))
    }
}

/// The part of a range that lies within a length.
pub fn clamp(range: &Range<u64>, length: usize) -> Range<usize> {
    let end = range.end.min(length as u64);
    range.start.min(end) as usize..end as usize
}
