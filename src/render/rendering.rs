//! A file's bytes, described first and made only as far as they are read.

use std::ops::Range;

use bytes::Bytes;

use super::{clamp, npy};
use crate::error::{Error, Result};
use crate::meaning::{Array, Data};
use crate::runtime::cache::{Cache, CacheKey};
use crate::runtime::patience;

/// Writing text costs about this many times as much as copying what it is written from.
const TEXT_COST: u64 = 8;

/// One file: a short head, and a body that may be costly.
pub struct Rendering<'a> {
    head: Vec<u8>,
    body: FileBody<'a>,
}

enum FileBody<'a> {
    Slice(&'a [u8]),
    Made(MadeBody<'a>),
    /// Arrays of one size, each made when it is read.
    Stack(&'a [Array<'a>]),
}

/// Bytes that are made whole when first read, and then cached.
struct MadeBody<'a> {
    /// None if only making them can tell.
    size: Option<u64>,
    make: Box<dyn Fn() -> Result<Vec<u8>> + 'a>,
}

/// Where made bytes are cached. The parts of a stack take the keys after this one.
#[derive(Clone, Copy)]
pub struct CacheSlot<'a> {
    pub cache: &'a Cache,
    pub key: CacheKey,
}

impl<'a> Rendering<'a> {
    pub fn slice(bytes: &'a [u8]) -> Self {
        Self::of(FileBody::Slice(bytes))
    }

    pub fn sized(size: u64, make: impl Fn() -> Result<Vec<u8>> + 'a) -> Self {
        Self::of(FileBody::Made(MadeBody { size: Some(size), make: Box::new(make) }))
    }

    pub fn text(make: impl Fn() -> Vec<u8> + 'a) -> Self {
        Self::of(FileBody::Made(MadeBody { size: None, make: Box::new(move || Ok(make())) }))
    }

    pub fn npy(array: &'a Array<'a>) -> Self {
        Self::elements_of(array).after(npy::header(array.dtype, &array.shape))
    }

    fn elements_of(array: &'a Array<'a>) -> Self {
        if let Some(stored) = npy::as_stored(array) {
            return Self::slice(stored);
        }
        if let Data::Stack(parts) = &array.data {
            return Self::of(FileBody::Stack(parts));
        }
        Self::sized(array.size(), move || Ok(npy::bytes(array)?.into_owned()))
    }

    fn of(body: FileBody<'a>) -> Self {
        Self { head: Vec::new(), body }
    }

    /// The same body, after this head.
    pub fn after(self, head: Vec<u8>) -> Self {
        Self { head, ..self }
    }

    /// The size, if it is known without making anything.
    pub fn stated_size(&self) -> Option<u64> {
        let body_size = match &self.body {
            FileBody::Slice(bytes) => bytes.len() as u64,
            FileBody::Made(body) => body.size?,
            FileBody::Stack(parts) => part_size(parts) * parts.len() as u64,
        };
        Some(self.head.len() as u64 + body_size)
    }

    /// `input_bytes` is about how much a file of unstated size has to be made from.
    pub fn size(&self, slot: CacheSlot, input_bytes: u64) -> Result<u64> {
        if let Some(size) = self.stated_size() {
            return Ok(size);
        }
        let FileBody::Made(body) = &self.body else { unreachable!("only a made body can lack a size") };
        let body = body.load(slot, input_bytes)?;
        Ok((self.head.len() + body.len()) as u64)
    }

    /// `stored` is what slices are borrowed from, and spares copying them.
    pub fn read(&self, slot: CacheSlot, stored: &Bytes, range: Range<u64>) -> Result<Bytes> {
        let head_size = self.head.len() as u64;
        let body = self.read_body(slot, stored, counted_from(head_size, &range))?;
        if range.start >= head_size {
            return Ok(body);
        }
        let head = &self.head[clamp(&range, self.head.len())];
        Ok([head, &body].concat().into())
    }

    fn read_body(&self, slot: CacheSlot, stored: &Bytes, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        match &self.body {
            FileBody::Slice(bytes) => {
                let wanted = &bytes[clamp(&range, bytes.len())];
                let is_stored = stored.as_ptr_range().contains(&bytes.as_ptr());
                Ok(if is_stored { stored.slice_ref(wanted) } else { Bytes::copy_from_slice(wanted) })
            }
            FileBody::Made(body) => {
                let made = body.load(slot, stored.len() as u64)?;
                Ok(made.slice(clamp(&range, made.len())))
            }
            FileBody::Stack(parts) => read_stack(parts, slot, stored, range),
        }
    }
}

impl MadeBody<'_> {
    fn load(&self, slot: CacheSlot, input_bytes: u64) -> Result<Bytes> {
        let made = slot.cache.load(slot.key, || {
            patience::slow_if_large(self.size.unwrap_or(TEXT_COST * input_bytes))?;
            let bytes = (self.make)()?;
            debug_assert!(self.size.is_none_or(|size| size == bytes.len() as u64), "a size formula is wrong");
            if self.size.is_some_and(|size| size != bytes.len() as u64) {
                return Err(Error::damaged("the value does not decode to the size that its header states"));
            }
            // The cache counts a value's length, so spare capacity must go.
            Ok(Bytes::from(bytes.into_boxed_slice()))
        })?;
        Ok(Bytes::clone(&made))
    }
}

impl CacheSlot<'_> {
    fn of_part(self, index: usize) -> Self {
        let key = self.key.owner.key(self.key.number + 1 + index as u64);
        Self { key, ..self }
    }
}

fn part_size(parts: &[Array]) -> u64 {
    parts.first().map_or(0, Array::size)
}

fn read_stack<'a>(
    parts: &'a [Array<'a>],
    slot: CacheSlot,
    stored: &Bytes,
    range: Range<u64>,
) -> Result<Bytes> {
    let part_size = part_size(parts);
    if part_size == 0 {
        return Ok(Bytes::new());
    }
    let touched_parts = range.start / part_size..range.end.div_ceil(part_size);
    let mut joined = Vec::new();
    for index in clamp(&touched_parts, parts.len()) {
        let part = Rendering::elements_of(&parts[index]);
        let within_part = counted_from(index as u64 * part_size, &range);
        joined.extend_from_slice(&part.read(slot.of_part(index), stored, within_part)?);
    }
    Ok(joined.into())
}

/// What lies after `origin` of a range, counted from there.
fn counted_from(origin: u64, range: &Range<u64>) -> Range<u64> {
    range.start.saturating_sub(origin)..range.end.saturating_sub(origin)
}
