//! One key's piece of each record, in the forms that `arrays/` needs.

use super::pieces::{Measure, Pieces, Writer};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Meaning, Number, interpret};
use crate::message::{List, Value};
use crate::render::resize::Resize;
use crate::render::{json, npy};
use crate::scan::{Cell, Key, Row, Slice, key_in};

/// What a key's elements are taken from.
#[derive(Clone, Copy, PartialEq)]
pub enum Elements {
    /// Its lists, converted to this type. They need no interpreting, and may have been kept by the scan.
    Numbers(DType),
    /// Its pictures, tensors or raw arrays, which are of this type.
    Arrays(DType),
    Bytes,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// The elements of each record, with this many bytes for each if they never vary.
    Values(Option<u64>),
    /// One number, or NaN or 0 where there is none.
    Filled,
    Present,
    /// Where each record ends, in rows of this many elements.
    Offsets(u64),
    /// Where each record ends, in steps.
    StepCounts,
    /// Where each step ends, in elements.
    StepOffsets,
    /// Each record's dimensions, of which there are this many.
    Shapes(usize),
    /// With the size of a row.
    Resized(Resize, u64),
    Lines,
    JsonLines,
}

pub struct Column {
    pub key: Key,
    pub elements: Elements,
    pub form: Form,
}

impl Elements {
    pub fn dtype(self) -> DType {
        if let Self::Numbers(dtype) | Self::Arrays(dtype) = self { dtype } else { DType::U8 }
    }

    pub fn count(self, cell: &Cell) -> u64 {
        if self == Self::Bytes { cell.stored } else { cell.elements }
    }
}

fn append_stored(list: &List, out: &mut Vec<u8>) {
    match (list, list.kind()) {
        (List::Bytes(strings), _) => strings.iter().for_each(|bytes| out.extend_from_slice(bytes)),
        (_, kind) => kind.into_iter().for_each(|kind| npy::append_list(list, kind.into(), out)),
    }
}

impl Column {
    fn measure_cell(&self, row: Row, cell: Option<Cell>) -> Measure {
        let (size, Cell { steps, stored, json, .. }) =
            (self.elements.dtype().size(), cell.unwrap_or_default());
        let elements = cell.map_or(0, |cell| self.elements.count(&cell));
        match self.form {
            Form::Values(Some(fixed)) | Form::Resized(_, fixed) => (fixed, 0),
            Form::Values(None) => (elements * size, 0),
            Form::Filled => (size, 0),
            Form::Present => (1, 0),
            Form::Offsets(row) => (8, elements / row),
            Form::StepCounts => (8, steps),
            Form::StepOffsets => (8 * steps, elements),
            Form::Shapes(rank) => (8 * rank as u64, 0),
            Form::Lines => (stored + 1, 0),
            Form::JsonLines if cell.is_none() || row.is_damaged => (b"[]\n".len() as u64, 0),
            Form::JsonLines => (json + 1, 0),
        }
    }

    /// For the forms that need the stored lists.
    #[inline]
    fn write_value(&self, value: Option<&Value>, out: &mut Vec<u8>) {
        let (lists, dtype) = (value.map_or(&[][..], Value::lists), self.elements.dtype());
        match (self.form, value) {
            (Form::Filled, _) if lists.iter().all(List::is_empty) => {
                dtype.put(if dtype.is_float() { Number::Double(f64::NAN) } else { Number::Int(0) }, out);
            }
            (Form::JsonLines, Some(value)) => json::text_value(value, out),
            (Form::JsonLines, None) => out.extend_from_slice(b"[]"),
            _ if self.elements == Elements::Bytes => lists.iter().for_each(|list| append_stored(list, out)),
            _ => lists.iter().for_each(|list| npy::append_list(list, dtype, out)),
        }
        if matches!(self.form, Form::Lines | Form::JsonLines) {
            out.push(b'\n');
        }
    }

    /// For the forms that need to know what the values mean.
    fn write_meaning(
        &self,
        found: Option<(&Value, &Meaning)>,
        count: &mut u64,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let arrays = || found.into_iter().flat_map(|(_, meaning)| meaning.arrays());
        match self.form {
            Form::Resized(resize, _) => {
                let picture = found
                    .filter(|(_, meaning)| meaning.is_picture())
                    .and_then(|(_, meaning)| meaning.array());
                resize.append(
                    picture.ok_or_else(|| Error::damaged("it has no picture under this key"))?,
                    out,
                )?;
            }
            Form::Shapes(rank) => {
                let shape =
                    found.and_then(|(_, meaning)| meaning.array()).map_or(&[][..], |array| &array.shape);
                out.extend((0..rank).flat_map(|axis| {
                    shape.get(axis).copied().unwrap_or(u64::from(!shape.is_empty())).to_le_bytes()
                }));
            }
            Form::StepOffsets => {
                let mut arrays = arrays();
                for step in found.map_or(&[][..], |(value, _)| value.lists()) {
                    *count += match self.elements {
                        Elements::Numbers(_) => step.len() as u64,
                        Elements::Arrays(_) => arrays.by_ref().take(step.len()).map(Array::elements).sum(),
                        Elements::Bytes => Cell::stored_size(step),
                    };
                    out.extend(count.to_le_bytes());
                }
            }
            _ => arrays().try_for_each(|array| npy::append(array, out))?,
        }
        Ok(())
    }
}

impl Pieces for Column {
    fn measure(&self, slice: &Slice) -> Result<Vec<Measure>> {
        if let Form::Values(Some(fixed)) | Form::Resized(_, fixed) = self.form {
            return Ok(slice.rows().map(|_| (fixed, 0)).collect());
        }
        Ok(slice.cells(&self.key)?.into_iter().map(|(row, cell)| self.measure_cell(row, cell)).collect())
    }

    fn write(&self, slice: &Slice, mut count: u64, out: &mut Writer) -> Result<()> {
        match (self.form, self.elements) {
            (Form::Present | Form::Offsets(_) | Form::StepCounts, _) => {
                for (row, cell) in slice.cells(&self.key)? {
                    count += self.measure_cell(row, cell).1;
                    let present = [u8::from(cell.is_some_and(|cell| cell.values > 0))];
                    let bytes =
                        if matches!(self.form, Form::Present) { &present[..] } else { &count.to_le_bytes() };
                    out.intact_piece(row, |out| {
                        out.extend_from_slice(bytes);
                        Ok(())
                    });
                }
                Ok(())
            }
            (Form::Resized(..) | Form::Shapes(_) | Form::StepOffsets, _) | (_, Elements::Arrays(_)) => slice
                .each_message(|row, message| {
                    let feature = message.and_then(|message| Some((message, key_in(message, &self.key)?)));
                    let found = feature.map(|(message, feature)| {
                        (&feature.value, interpret(message, feature, slice.rules()))
                    });
                    out.intact_piece(row, |out| {
                        self.write_meaning(
                            found.as_ref().map(|(value, meaning)| (*value, meaning)),
                            &mut count,
                            out,
                        )
                    });
                }),
            _ => slice.each_values(std::slice::from_ref(&self.key), |row, values| {
                out.intact_piece(row, |out| {
                    self.write_value(values[0], out);
                    Ok(())
                });
            }),
        }
    }
}
