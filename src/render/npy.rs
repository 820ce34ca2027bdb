//! Arrays as `.npy` files: a header, then the elements, row-major and little-endian.

use std::borrow::Cow;

use super::pixels;
use crate::error::{Cause, Error, Result};
use crate::meaning::tensor::Tensor;
use crate::meaning::{Array, DType, Data, numbers, shape_text};
use crate::message::{List, Value};
use crate::runtime::patience;

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;

pub fn header(dtype: DType, shape: &[u64]) -> Vec<u8> {
    let descr = dtype.descr();
    let shape = shape_text(shape);
    let dictionary = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}");

    let dictionary_start = MAGIC.len() + size_of::<u16>();
    let header_bytes = (dictionary_start + dictionary.len() + "\n".len()).next_multiple_of(ALIGNMENT);
    let padded_length = (header_bytes - dictionary_start) as u16;

    let mut header = Vec::with_capacity(header_bytes);
    header.extend_from_slice(MAGIC);
    header.extend_from_slice(&padded_length.to_le_bytes());
    header.extend_from_slice(dictionary.as_bytes());
    header.resize(header_bytes - 1, b' ');
    header.push(b'\n');
    header
}

/// The array's bytes, if the record holds them just so.
pub fn as_stored<'a>(array: &Array<'a>) -> Option<&'a [u8]> {
    match &array.data {
        Data::Raw(bytes) => Some(bytes),
        Data::Numbers(Value::List(list)) => list_as_stored(list, array.dtype),
        _ => None,
    }
}

#[inline]
fn list_as_stored<'a>(list: &List<'a>, dtype: DType) -> Option<&'a [u8]> {
    match (list, dtype) {
        (List::Float(values), DType::F32) => Some(values.as_flattened()),
        (List::Double(values), DType::F64) => Some(values.as_flattened()),
        _ => None,
    }
}

/// The array's bytes, borrowed where possible. The caller announces the work, if it is slow.
pub fn bytes<'a>(array: &Array<'a>) -> Result<Cow<'a, [u8]>> {
    if let Some(stored) = as_stored(array) {
        return Ok(stored.into());
    }
    let size = array.size() as usize;
    if let Data::Tensor(tensor) = array.data {
        return Ok(expand(tensor, size)?.into());
    }
    let mut out = zeros(size)?;
    decode(array, &mut out)?;
    Ok(out.into())
}

/// Overwrites all of `out`, which is [`Array::size`] long, with the array's bytes.
#[inline]
pub fn fill(array: &Array, out: &mut [u8]) -> Result<()> {
    patience::slow_if_large(out.len() as u64)?;
    decode(array, out)
}

/// Like [`fill`], for callers that have announced the work.
pub(super) fn decode(array: &Array, out: &mut [u8]) -> Result<()> {
    match &array.data {
        Data::Raw(bytes) => copy_exactly(bytes, out),
        Data::Encoded(encoding, encoded) => {
            // Only the count matters: damage after the last wanted byte does no harm.
            let mut unfilled = out;
            encoding.decode(encoded, array.size(), &mut unfilled);
            expect_filled(unfilled)
        }
        Data::Numbers(value) => fill_lists(value.lists(), array.dtype, out),
        Data::Octets(strings) => {
            let mut unfilled = out;
            for byte in strings.iter() {
                copy_exactly(byte, take(&mut unfilled, 1)?)?;
            }
            expect_filled(unfilled)
        }
        Data::Tensor(tensor) => copy_exactly(&expand(tensor, out.len())?, out),
        Data::Picture(picture, file) => pixels::fill(array, picture, file, out),
        Data::Stack(parts) => {
            let mut unfilled = out;
            for part in parts {
                decode(part, take(&mut unfilled, part.size() as usize)?)?;
            }
            expect_filled(unfilled)
        }
    }
}

fn fill_lists(lists: &[List], dtype: DType, mut unfilled: &mut [u8]) -> Result<()> {
    for list in lists {
        let has_numbers = !matches!(list, List::Bytes(_));
        if has_numbers {
            fill_list(list, dtype, take(&mut unfilled, list.len() * dtype.size() as usize)?);
        }
    }
    expect_filled(unfilled)
}

/// Overwrites all of `out` with a list of numbers. It has room for exactly that many of `dtype`.
#[inline]
pub fn fill_list(list: &List, dtype: DType, out: &mut [u8]) {
    debug_assert_eq!(out.len(), list.len() * dtype.size() as usize);
    if let Some(stored) = list_as_stored(list, dtype) {
        out.copy_from_slice(stored);
    } else if let (List::Int64(ints), DType::I64) = (list, dtype) {
        let (elements, _) = out.as_chunks_mut();
        for (element, value) in elements.iter_mut().zip(ints.iter()) {
            *element = value.to_le_bytes();
        }
    } else {
        fill_converted(list, dtype, out);
    }
}

fn fill_converted(list: &List, dtype: DType, out: &mut [u8]) {
    let mut converted = Vec::with_capacity(out.len());
    for number in numbers(list) {
        dtype.put(number, &mut converted);
    }
    // Strings hold no numbers, and leave zeros.
    converted.resize(out.len(), 0);
    out.copy_from_slice(&converted);
}

fn expand(serialized: &[u8], size: usize) -> Result<Vec<u8>> {
    let mut out = with_room_for(size)?;
    if let Some(tensor) = Tensor::parse(serialized) {
        tensor.expand(&mut out);
    }
    if out.len() != size {
        return Err(wrong_size());
    }
    Ok(out)
}

/// A record states the size, so running out of memory is an error and not the end of the process.
fn with_room_for(size: usize) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    out.try_reserve_exact(size).map_err(|_| Error::io("making an array", Cause::OutOfMemory))?;
    Ok(out)
}

pub(super) fn zeros(size: usize) -> Result<Vec<u8>> {
    let mut out = with_room_for(size)?;
    out.resize(size, 0);
    Ok(out)
}

fn take<'a>(unfilled: &mut &'a mut [u8], length: usize) -> Result<&'a mut [u8]> {
    unfilled.split_off_mut(..length).ok_or_else(wrong_size)
}

fn expect_filled(unfilled: &[u8]) -> Result<()> {
    if unfilled.is_empty() { Ok(()) } else { Err(wrong_size()) }
}

pub fn copy_exactly(bytes: &[u8], out: &mut [u8]) -> Result<()> {
    if bytes.len() != out.len() {
        return Err(wrong_size());
    }
    out.copy_from_slice(bytes);
    Ok(())
}

pub(super) fn wrong_size() -> Error {
    Error::damaged("the value does not decode to the size that it states")
}

/// Where each of some rows ends, as int64.
pub fn offsets(lengths: impl Iterator<Item = usize>) -> Vec<u8> {
    let (fewest_rows, _) = lengths.size_hint();
    let mut out = Vec::with_capacity(fewest_rows * size_of::<u64>());
    let mut end = 0;
    for length in lengths {
        end += length as u64;
        out.extend_from_slice(&end.to_le_bytes());
    }
    out
}
