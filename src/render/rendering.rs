//! A file's bytes, described first and made only as far as they are read.

use std::ops::Range;

use bytes::Bytes;

use super::{clamp, counted_from, npy};
use crate::error::{Error, Result};
use crate::meaning::{Array, Data};
use crate::runtime::cache::CacheKey;
use crate::runtime::{Runtime, patience};

/// One file: a short head, and a body that may be costly.
pub struct Rendering<'a> {
    head: Vec<u8>,
    body: FileBody<'a>,
}

enum FileBody<'a> {
    Slice(&'a [u8]),
    Made(MadeBody<'a>),
    Stack(StackBody<'a>),
}

/// Parts of one size, each made when it is read.
struct StackBody<'a> {
    count: usize,
    part_size: u64,
    part: Box<dyn Fn(usize) -> Rendering<'a> + 'a>,
}

/// Bytes that are made whole when first read, and then cached.
struct MadeBody<'a> {
    /// None if only making them can tell.
    size: Option<u64>,
    /// It reads a source, which may stall, so it must hold no permit meanwhile.
    is_fetched: bool,
    make: Box<dyn Fn() -> Result<Vec<u8>> + 'a>,
}

/// Where made bytes are cached. The parts of a stack take the keys after this one.
#[derive(Clone, Copy)]
pub struct CacheSlot<'a> {
    pub runtime: &'a Runtime,
    pub key: CacheKey,
    /// What writing a text of the whole input takes, as the bytes that could be copied meanwhile.
    pub input_effort: u64,
}

impl<'a> Rendering<'a> {
    pub fn slice(bytes: &'a [u8]) -> Self {
        Self::of(FileBody::Slice(bytes))
    }

    pub fn sized(size: u64, make: impl Fn() -> Result<Vec<u8>> + 'a) -> Self {
        Self::of(FileBody::Made(MadeBody { size: Some(size), is_fetched: false, make: Box::new(make) }))
    }

    /// [`Self::sized`] for bytes that are not made from memory.
    pub fn fetched(size: u64, fetch: impl Fn() -> Result<Vec<u8>> + 'a) -> Self {
        Self::of(FileBody::Made(MadeBody { size: Some(size), is_fetched: true, make: Box::new(fetch) }))
    }

    pub fn stack(count: usize, part_size: u64, part: impl Fn(usize) -> Self + 'a) -> Self {
        Self::of(FileBody::Stack(StackBody { count, part_size, part: Box::new(part) }))
    }

    pub fn text(make: impl Fn() -> Vec<u8> + 'a) -> Self {
        Self::of(FileBody::Made(MadeBody {
            size: None,
            is_fetched: false,
            make: Box::new(move || Ok(make())),
        }))
    }

    pub fn npy(array: &'a Array<'a>) -> Self {
        Self::elements_of(array).after(npy::header(array.dtype, &array.shape))
    }

    fn elements_of(array: &'a Array<'a>) -> Self {
        if let Some(stored) = npy::as_stored(array) {
            return Self::slice(stored);
        }
        if let Data::Stack(parts) = &array.data {
            let part_size = parts.first().map_or(0, Array::size);
            return Self::stack(parts.len(), part_size, |index| Self::elements_of(&parts[index]));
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
            FileBody::Stack(stack) => stack.part_size * stack.count as u64,
        };
        Some(self.head.len() as u64 + body_size)
    }

    pub fn size(&self, slot: CacheSlot) -> Result<u64> {
        if let Some(size) = self.stated_size() {
            return Ok(size);
        }
        let FileBody::Made(body) = &self.body else { unreachable!("only a made body can lack a size") };
        let body = body.load(slot)?;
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
                let made = body.load(slot)?;
                Ok(made.slice(clamp(&range, made.len())))
            }
            FileBody::Stack(stack) => stack.read(slot, stored, range),
        }
    }
}

impl MadeBody<'_> {
    fn load(&self, slot: CacheSlot) -> Result<Bytes> {
        let made = slot.runtime.cache.load(slot.key, || {
            let effort = self.size.unwrap_or(slot.input_effort);
            patience::slow_if_large(effort)?;
            let working_bytes = if self.is_fetched { 0 } else { effort };
            let _permit = slot.runtime.making.take(working_bytes)?;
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

impl StackBody<'_> {
    fn read(&self, slot: CacheSlot, stored: &Bytes, range: Range<u64>) -> Result<Bytes> {
        if self.part_size == 0 {
            return Ok(Bytes::new());
        }
        let touched_parts = range.start / self.part_size..range.end.div_ceil(self.part_size);
        let mut joined = Vec::new();
        for index in clamp(&touched_parts, self.count) {
            let within_part = counted_from(index as u64 * self.part_size, &range);
            joined.extend_from_slice(&(self.part)(index).read(slot.of_part(index), stored, within_part)?);
        }
        Ok(joined.into())
    }
}
