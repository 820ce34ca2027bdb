//! TensorProto, as `tf.io.serialize_tensor` and `tf.make_tensor_proto` write it.

use super::{Array, DType, Data, Shape};
use crate::message::wire::{self, Wire};
use crate::runtime::limits;

const CONTENT: u32 = 4;
const STRINGS: u32 = 8;
const BFLOAT16: u64 = 14;

pub struct Tensor<'a> {
    serialized: &'a [u8],
    /// TensorFlow's number for the type.
    code: u64,
    dtype: DType,
    shape: Shape,
    /// The field that holds typed values, which count only if `content` is empty.
    typed_field: u32,
    content: &'a [u8],
}

/// The numpy type and the typed field of each of TensorFlow's types.
fn type_of(code: u64) -> Option<(DType, u32)> {
    Some(match code {
        1 => (DType::F32, 5),
        2 => (DType::F64, 6),
        3 | 13 => (DType::I32, 7),
        4 | 12 => (DType::U8, 7),
        5 | 15 => (DType::I16, 7),
        6 | 11 => (DType::I8, 7),
        7 => (DType::Bytes(1), STRINGS),
        8 => (DType::C64, 9),
        9 => (DType::I64, 10),
        10 => (DType::Bool, 11),
        BFLOAT16 => (DType::F32, 13),
        16 | 17 => (DType::U16, 7),
        18 => (DType::C128, 12),
        19 => (DType::F16, 13),
        22 => (DType::U32, 16),
        23 => (DType::U64, 17),
        _ => return None,
    })
}

fn parse_shape(bytes: &[u8]) -> Option<Shape> {
    let dim = |field| {
        let Ok((2, Wire::Bytes(dim))) = field else { return None };
        wire::fields(dim).try_fold(0, |size, field| match field {
            Ok((1, Wire::Varint(size))) if size as i64 >= 0 => Some(size),
            Ok((2, Wire::Bytes(_))) => Some(size),
            _ => None,
        })
    };
    let shape: Shape = wire::fields(bytes).take(limits::DIMENSIONS + 1).map(dim).collect::<Option<_>>()?;
    (shape.len() <= limits::DIMENSIONS).then_some(shape)
}

impl<'a> Tensor<'a> {
    /// Accepts only what is a tensor through and through, since anything can start like one.
    #[inline]
    pub fn parse(serialized: &'a [u8]) -> Option<Self> {
        let [0x08, code, 0x12, ..] = *serialized else { return None };
        Self::parse_fields(serialized, code.into())
    }

    fn parse_fields(serialized: &'a [u8], code: u64) -> Option<Self> {
        let (dtype, typed_field) = type_of(code)?;
        let mut fields = wire::fields(&serialized[2..]);
        let Ok((2, Wire::Bytes(shape))) = fields.next()? else { return None };
        let mut tensor =
            Self { serialized, code, dtype, shape: parse_shape(shape)?, typed_field, content: &[] };
        for field in fields {
            match field.ok()? {
                (3, Wire::Varint(_)) => {}
                (CONTENT, Wire::Bytes(content)) => tensor.content = content,
                (STRINGS, Wire::Bytes(_)) if typed_field == STRINGS => {}
                (number, value) if number == typed_field && number != STRINGS => {
                    tensor.each_word(value, |_| {})?
                }
                _ => return None,
            }
        }
        let elements = tensor.elements();
        if typed_field == STRINGS {
            let widest = tensor.stored_strings()?.map(<[u8]>::len).max().unwrap_or(0);
            tensor.dtype = DType::Bytes(widest.max(1) as u32);
            return Some(tensor);
        }
        let stored_size = if code == BFLOAT16 { 2 } else { dtype.size() };
        let whole = tensor.content.is_empty()
            || elements.checked_mul(stored_size) == Some(tensor.content.len() as u64);
        (whole && (dtype != DType::Bool || tensor.content.iter().all(|&byte| byte < 2))).then_some(tensor)
    }

    fn elements(&self) -> u64 {
        Array::raw(self.dtype, &self.shape, &[]).elements()
    }

    pub fn array(&self) -> Array<'a> {
        let as_stored = !self.content.is_empty() && self.code != BFLOAT16 && self.typed_field != STRINGS;
        let data = if as_stored { Data::Raw(self.content) } else { Data::Tensor(self.serialized) };
        Array { dtype: self.dtype, shape: self.shape.clone(), data }
    }

    /// Every element of a tensor of strings. Where too few are stored, the last repeats.
    pub fn strings(&self) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let (mut stored, mut last) =
            (self.stored_strings().filter(|_| self.typed_field == STRINGS)?, &[][..]);
        Some((0..self.elements()).map(move |_| {
            last = stored.next().unwrap_or(last);
            last
        }))
    }

    /// Strings lie in their typed field, or in the content as all lengths and then all bytes.
    fn stored_strings(&self) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let (mut lengths, mut bytes) = (self.content, self.content);
        let packed = if self.content.is_empty() { 0 } else { self.elements() };
        let total =
            (0..packed).try_fold(0u64, |total, _| total.checked_add(wire::take_varint(&mut bytes).ok()?))?;
        let packed =
            (0..packed).map_while(move |_| bytes.split_off(..wire::take_varint(&mut lengths).ok()? as usize));
        let typed = wire::fields(if self.content.is_empty() { self.serialized } else { &[] });
        let typed =
            typed.filter_map(
                |field| if let Ok((STRINGS, Wire::Bytes(value))) = field { Some(value) } else { None },
            );
        (total == bytes.len() as u64).then_some(packed.chain(typed))
    }

    /// Visits the little-endian bytes of each number in one occurrence of the typed field.
    fn each_word(&self, value: Wire, mut visit: impl FnMut(&[u8])) -> Option<()> {
        let width = match self.typed_field {
            5 | 9 => 4,
            6 | 12 => 8,
            _ => 0,
        };
        let mut varint = |bits: u64| match self.dtype {
            DType::Bool => visit(&[u8::from(bits != 0)]),
            // A bfloat16 is the high half of a float32.
            _ if self.code == BFLOAT16 => visit(&((bits as u32) << 16).to_le_bytes()),
            _ => visit(&bits.to_le_bytes()[..self.dtype.size() as usize]),
        };
        match (value, width) {
            (Wire::Varint(bits), 0) => varint(bits),
            (Wire::Bytes(mut run), 0) => {
                while !run.is_empty() {
                    varint(wire::take_varint(&mut run).ok()?);
                }
            }
            (Wire::Fixed32(word), 4) => visit(word),
            (Wire::Fixed64(word), 8) => visit(word),
            (Wire::Bytes(run), _) if run.len() % width == 0 => visit(run),
            _ => return None,
        }
        Some(())
    }

    /// Appends the array's bytes. Its size has been checked against the limit.
    pub fn expand(&self, out: &mut Vec<u8>) {
        let (start, width) = (out.len(), self.dtype.size() as usize);
        let end = start + self.elements() as usize * width;
        if let Some(strings) = self.strings() {
            for string in strings {
                out.extend_from_slice(string);
                out.resize(out.len() + width - string.len(), 0);
            }
        } else if self.content.is_empty() {
            for (_, value) in
                wire::fields(self.serialized).flatten().filter(|field| field.0 == self.typed_field)
            {
                self.each_word(value, |word| out.extend_from_slice(word));
            }
            // Too few values repeat the last, none are zeros, and too many are cut.
            let stored = (out.len() - start) / width * width;
            out.truncate(start + stored);
            let last = if stored > 0 { out[out.len() - width..].to_vec() } else { vec![0; width] };
            out.extend(last.iter().cycle().take(end.saturating_sub(out.len())));
            out.truncate(end);
        } else {
            out.extend(self.content.as_chunks().0.iter().flat_map(|&[low, high]| [0, 0, low, high]));
        }
    }
}
