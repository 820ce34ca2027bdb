//! The bytes of an array's rows.

use super::array_spec::{ArraySpec, ElementSource, Recipe};
use super::frames::Frames;
use super::slice::{Row, Slice};
use super::window::Window;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Array, DType, Meaning, Number, interpret};
use crate::message::{List, Value};
use crate::render::npy;
use crate::runtime::patience;
use crate::scan::stored_size;

/// A larger piece is never made whole for a request that covers only a part of it.
const UNDIVIDED_PIECE_BYTES: u64 = 1 << 20;

/// The least part of a row that can be made on its own.
enum Portion<'m, 'a> {
    Stored(&'a [u8]),
    Numbers(&'m List<'a>, DType),
    Array(&'m Array<'a>),
}

impl Portion<'_, '_> {
    #[inline]
    fn size(&self) -> u64 {
        match self {
            Self::Stored(bytes) => bytes.len() as u64,
            Self::Numbers(list, dtype) => list.len() as u64 * dtype.size(),
            Self::Array(array) => array.size(),
        }
    }

    #[inline]
    fn fill(&self, out: &mut [u8]) -> Result<()> {
        match self {
            Self::Stored(bytes) => out.copy_from_slice(bytes),
            Self::Numbers(list, dtype) => npy::fill_list(list, *dtype, out),
            Self::Array(array) => npy::fill(array, out)?,
        }
        Ok(())
    }
}

/// What is left of a buffer that is filled from its front.
struct Unfilled<'o> {
    rest: &'o mut [u8],
}

impl<'o> Unfilled<'o> {
    #[inline]
    fn take(&mut self, size: u64) -> Result<&'o mut [u8]> {
        self.rest.split_off_mut(..size as usize).ok_or_else(unlike_the_scan)
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.take(bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn finish(self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(unlike_the_scan()) }
    }
}

#[cold]
pub fn unlike_the_scan() -> Error {
    Error::new(ErrorKind::Io, "the records no longer match their scan").advise("mount or run again")
}

impl ArraySpec {
    /// Fills `out` with the pieces of a slice's rows. `count` is the running count before the first.
    pub(crate) fn fill(&self, slice: &Slice, count: u64, out: &mut [u8]) -> Result<()> {
        let mut out = Unfilled { rest: out };
        match self.recipe {
            Recipe::Present | Recipe::ValueOffsets { .. } | Recipe::StepCounts => {
                self.fill_from_sizes(slice, count, &mut out)?;
            }
            _ => self.fill_from_records(slice, count, &mut out)?,
        }
        out.finish()
    }

    /// Makes as much of one row's piece of `size` bytes as the window covers.
    pub(crate) fn fill_part(&self, slice: &Slice, count: u64, size: u64, window: &mut Window) -> Result<()> {
        let holds_elements = matches!(self.recipe, Recipe::Whole | Recipe::Values);
        let is_divided = holds_elements && (self.has_several_values || size > UNDIVIDED_PIECE_BYTES);
        if !is_divided {
            // If the piece is cached, not even its record is read.
            return window.pass_made(size, |out| self.fill(slice, count, out));
        }
        let row = slice.rows[0];
        slice.require_intact(row)?;
        self.require_usual(slice)?;
        if let Some(frames) = slice.frames(row)
            && self.pass_frames(&frames, window).map_err(|error| slice.blame(row, error))?
        {
            return if window.is_filled() { Ok(()) } else { Err(unlike_the_scan()) };
        }
        let record = slice.load(row)?;
        record.require_intact()?;
        let passed = record.with_reading(|reading| {
            let message = &reading.message;
            let position = self.key.position_in(message).ok_or_else(unlike_the_scan)?;
            let lone_step = self.key.lone_step_in(message);
            let feature = lone_step.unwrap_or(&message.features[position]);
            let own_meaning = match &self.guessed {
                Some(rows) => Some(rows.meaning(message, feature)?),
                None => lone_step.map(|step| interpret(message, step, &record.rules)),
            };
            let meaning = own_meaning.as_ref().unwrap_or(&reading.meanings[position]);
            let value = &feature.value;
            self.each_portion(value, Some(meaning), |portion| match portion {
                Portion::Stored(bytes) => {
                    window.pass_stored(bytes);
                    Ok(())
                }
                _ => window.pass_made(portion.size(), |out| {
                    let _permit = slice.runtime().making.take(portion.size())?;
                    portion.fill(out)
                }),
            })?;
            if window.is_filled() { Ok(()) } else { Err(unlike_the_scan()) }
        });
        passed.map_err(|error| slice.blame(row, error))
    }

    /// Says false, and passes nothing, unless the feature's frames are known to be of one size.
    fn pass_frames(&self, frames: &Frames, window: &mut Window) -> Result<bool> {
        let Some(feature) = frames.feature(&self.key)? else { return Ok(false) };
        let frame_bytes = match self.elements {
            ElementSource::Arrays(_) => feature.stack.as_ref().map(|stack| stack.frame_bytes),
            ElementSource::Bytes => feature.stored_bytes,
            ElementSource::Numbers(_) | ElementSource::Guessed { .. } => None,
        };
        let Some(frame_bytes) = frame_bytes else { return Ok(false) };
        for index in 0..feature.count {
            window.pass_made(frame_bytes, |out| match self.elements {
                ElementSource::Bytes => npy::copy_exactly(&frames.stored(feature.position, index)?, out),
                _ => frames.fill_array(feature.position, index, out),
            })?;
        }
        Ok(true)
    }

    /// An odd value still has its stored bytes, and if it is a picture it can be resized.
    fn require_usual(&self, slice: &Slice) -> Result<()> {
        let takes_any_value =
            self.elements == ElementSource::Bytes || matches!(self.recipe, Recipe::Resized(_));
        if takes_any_value { Ok(()) } else { slice.require_usual(&self.key) }
    }

    fn fill_from_sizes(&self, slice: &Slice, mut count: u64, out: &mut Unfilled) -> Result<()> {
        self.require_usual(slice)?;
        slice.each_sizes(&self.key, |row, sizes| {
            slice.require_intact(row)?;
            if matches!(self.recipe, Recipe::Present) {
                let is_present = sizes.is_some_and(|sizes| sizes.values > 0);
                return out.put(&[u8::from(is_present)]);
            }
            count += self.piece_size(sizes).count;
            out.put(&count.to_le_bytes())
        })
    }

    fn fill_from_records(&self, slice: &Slice, mut count: u64, out: &mut Unfilled) -> Result<()> {
        // A row with an empty piece is not read, and may be damaged.
        let mut pieces = self.measure(slice)?;
        let mut slice = slice.clone();
        let mut sizes = pieces.iter();
        slice.rows.retain(|_| sizes.next().is_some_and(|piece| piece.bytes > 0));
        pieces.retain(|piece| piece.bytes > 0);
        for &row in &slice.rows {
            slice.require_intact(row)?;
        }
        self.require_usual(&slice)?;

        let mut pieces = pieces.into_iter();
        let mut fill_row = |row: Row, value: Option<&Value>, meaning: Option<&Meaning>| {
            let size = pieces.next().expect("each row has been measured");
            let filled = self.fill_piece(value, meaning, count, out.take(size.bytes)?);
            count += size.count;
            filled.map_err(|error| slice.blame(row, error))
        };
        if !self.needs_meanings() {
            return slice
                .each_values(std::slice::from_ref(&self.key), |row, values| fill_row(row, values[0], None));
        }
        // Even a small picture may take long to decode.
        patience::slow()?;
        slice.each_message(|row, message| {
            let message = message.expect("the rows are intact");
            let Some(feature) = self.key.find_in(message) else { return fill_row(row, None, None) };
            let meaning = match &self.guessed {
                Some(rows) => rows.meaning(message, feature).map_err(|error| slice.blame(row, error))?,
                None => interpret(message, feature, slice.rules()),
            };
            // Anything else is decoded straight into its piece.
            let is_resized = matches!(self.recipe, Recipe::Resized(_));
            let working_bytes = if is_resized { meaning.array().map_or(0, Array::size) } else { 0 };
            let _permit = slice.runtime().making.take(working_bytes)?;
            fill_row(row, Some(&feature.value), Some(&meaning))
        })
    }

    fn needs_meanings(&self) -> bool {
        matches!(self.elements, ElementSource::Arrays(_) | ElementSource::Guessed { .. })
            || matches!(self.recipe, Recipe::Shapes)
    }

    /// `value` is None if the record lacks the feature; `meaning` also if it is not needed.
    #[inline]
    fn fill_piece(
        &self,
        value: Option<&Value>,
        meaning: Option<&Meaning>,
        count: u64,
        piece: &mut [u8],
    ) -> Result<()> {
        let mut piece = Unfilled { rest: piece };
        match (self.recipe, value) {
            (Recipe::Resized(resize), _) => {
                let picture = meaning.filter(|meaning| meaning.is_picture()).and_then(Meaning::array);
                let picture = picture.ok_or_else(|| Error::damaged("it has no picture under this key"))?;
                resize.fill(picture, piece.take(self.entry_bytes())?)?;
            }
            (Recipe::Shapes, _) => self.put_shape(meaning.and_then(Meaning::array), &mut piece)?,
            (Recipe::StepOffsets, Some(value)) => self.put_step_offsets(value, meaning, count, &mut piece)?,
            (Recipe::Filled, _) if value.is_none_or(|value| value.lists().iter().all(List::is_empty)) => {
                self.put_filler(&mut piece)?;
            }
            (_, Some(value)) => {
                self.each_portion(value, meaning, |portion| portion.fill(piece.take(portion.size())?))?;
            }
            (_, None) => {}
        }
        piece.finish()
    }

    /// Visits a feature's elements in order.
    #[inline]
    fn each_portion<'m, 'a>(
        &self,
        value: &'m Value<'a>,
        meaning: Option<&'m Meaning<'a>>,
        mut visit: impl FnMut(Portion<'m, 'a>) -> Result<()>,
    ) -> Result<()> {
        if let ElementSource::Arrays(_) | ElementSource::Guessed { .. } = self.elements {
            for array in meaning.expect("arrays need meanings").arrays() {
                visit(npy::as_stored(array).map_or(Portion::Array(array), Portion::Stored))?;
            }
            return Ok(());
        }
        for list in value.lists() {
            let Some(kind) = list.kind() else { continue };
            // Where a key is offered as bytes, its numbers keep the type that each record gave them.
            let dtype = if let ElementSource::Numbers(dtype) = self.elements { dtype } else { kind.into() };
            match list {
                List::Bytes(_) => {
                    for bytes in list.strings() {
                        visit(Portion::Stored(bytes))?;
                    }
                }
                List::Float(floats) if dtype == DType::F32 => visit(Portion::Stored(floats.as_flattened()))?,
                _ => visit(Portion::Numbers(list, dtype))?,
            }
        }
        Ok(())
    }

    fn put_filler(&self, piece: &mut Unfilled) -> Result<()> {
        let dtype = self.dtype();
        let filler = if dtype.is_float() { Number::Double(f64::NAN) } else { Number::Int(0) };
        let mut bytes = Vec::new();
        dtype.put(filler, &mut bytes);
        piece.put(&bytes)
    }

    /// A missing axis is 1, like a grey picture's channel. A missing value is all zeros.
    fn put_shape(&self, array: Option<&Array>, piece: &mut Unfilled) -> Result<()> {
        let shape: &[u64] = array.map_or(&[], |array| &array.shape);
        let missing_dim: u64 = if shape.is_empty() { 0 } else { 1 };
        for axis in 0..self.shape()[1] as usize {
            piece.put(&shape.get(axis).unwrap_or(&missing_dim).to_le_bytes())?;
        }
        Ok(())
    }

    fn put_step_offsets(
        &self,
        value: &Value,
        meaning: Option<&Meaning>,
        mut end: u64,
        piece: &mut Unfilled,
    ) -> Result<()> {
        let mut arrays = meaning.into_iter().flat_map(Meaning::arrays);
        for step in value.lists() {
            end += match self.elements {
                ElementSource::Numbers(_) => step.len() as u64,
                ElementSource::Arrays(_) | ElementSource::Guessed { .. } => {
                    arrays.by_ref().take(step.len()).map(Array::elements).sum()
                }
                ElementSource::Bytes => stored_size(step),
            };
            piece.put(&end.to_le_bytes())?;
        }
        Ok(())
    }
}
