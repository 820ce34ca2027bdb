//! Arrays as `.npy` files.

use std::borrow::Cow;

use super::pixels;
use crate::error::{Error, Result};
use crate::meaning::tensor::Tensor;
use crate::meaning::{Array, DType, Data, numbers, shape_text};
use crate::message::{List, Value};

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
const ALIGNMENT: usize = 64;

pub fn header(dtype: DType, shape: &[u64]) -> Vec<u8> {
    let text =
        format!("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}", dtype.descr(), shape_text(shape));
    let start = MAGIC.len() + 2;
    let length = (start + text.len() + 1).next_multiple_of(ALIGNMENT) - start;
    [MAGIC, &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
}

fn list_as_stored<'a>(list: &List<'a>, dtype: DType) -> Option<&'a [u8]> {
    match (list, dtype) {
        (List::Float(values), DType::F32) => Some(values.as_flattened()),
        (List::Double(values), DType::F64) => Some(values.as_flattened()),
        _ => None,
    }
}

/// The array's bytes, if the record holds them just so.
pub fn as_stored<'a>(array: &Array<'a>) -> Option<&'a [u8]> {
    match &array.data {
        Data::Raw(bytes) => Some(bytes),
        Data::Numbers(Value::List(list)) => list_as_stored(list, array.dtype),
        _ => None,
    }
}

/// The array's bytes, row-major and little-endian.
pub fn bytes<'a>(array: &Array<'a>) -> Result<Cow<'a, [u8]>> {
    if let Some(stored) = as_stored(array) {
        return Ok(stored.into());
    }
    let mut out = Vec::new();
    append(array, &mut out)?;
    Ok(out.into())
}

pub fn append(array: &Array, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    out.try_reserve(array.size() as usize)
        .map_err(|_| Error::io("making an array", crate::error::Cause::OutOfMemory))?;
    match &array.data {
        Data::Raw(bytes) => out.extend_from_slice(bytes),
        Data::Encoded(encoding, bytes) => drop(encoding.decode(bytes, array.size(), out)),
        Data::Numbers(value) => value.lists().iter().for_each(|list| append_list(list, array.dtype, out)),
        Data::Tensor(bytes) => Tensor::parse(bytes).into_iter().for_each(|tensor| tensor.expand(out)),
        Data::Picture(picture, file) => {
            // A float picture has the bytes of its RGBA pixels.
            let declared = array.shape.get(2).filter(|_| array.dtype == picture.dtype);
            pixels::append(
                picture,
                file,
                declared.map_or(picture.channels, |&channels| channels as u8),
                out,
            )?;
        }
        Data::Stack(parts) => parts.iter().try_for_each(|part| append(part, out))?,
    }
    if (out.len() - start) as u64 == array.size() {
        Ok(())
    } else {
        Err(Error::damaged("the value does not decode to the size that it states"))
    }
}

#[inline]
pub fn append_list(list: &List, dtype: DType, out: &mut Vec<u8>) {
    match (list_as_stored(list, dtype), list, dtype) {
        (Some(bytes), ..) => out.extend_from_slice(bytes),
        (_, List::Int64(ints), DType::I64) => {
            ints.iter().for_each(|value| out.extend_from_slice(&value.to_le_bytes()))
        }
        _ => numbers(list).for_each(|number| dtype.put(number, out)),
    }
}

/// Where each of some rows ends, as int64, given where the first starts.
pub fn offsets(mut end: u64, lengths: impl Iterator<Item = usize>) -> Vec<u8> {
    let ends = lengths.flat_map(|length| {
        end += length as u64;
        end.to_le_bytes()
    });
    ends.collect()
}
