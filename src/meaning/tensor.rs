//! TensorProto, as `tf.io.serialize_tensor` and `tf.make_tensor_proto` write it.
//!
//! A tensor keeps its elements in one of two places: as raw bytes in its content, or else in the
//! field that its type has for them, which is called the typed field here.

use prost::encoding;

use super::array::element_count;
use super::{Array, DType, Data, Shape};
use crate::message::wire::{self, Field, NumberLayout, Wire};
use crate::message::{List, Value};
use crate::runtime::limits;

// Every writer starts with the type, and then the shape.
const TYPE_TAG: u8 = 0x08;
const SHAPE_TAG: u8 = 0x12;

// The fields of a TensorProto.
const SHAPE: u32 = 2;
const VERSION: u32 = 3;
const CONTENT: u32 = 4;
const FLOATS: u32 = 5;
const DOUBLES: u32 = 6;
const INTS: u32 = 7;
const STRINGS: u32 = 8;
const COMPLEX64S: u32 = 9;
const INT64S: u32 = 10;
const BOOLS: u32 = 11;
const COMPLEX128S: u32 = 12;
const HALVES: u32 = 13;
const UINT32S: u32 = 16;
const UINT64S: u32 = 17;

// The field of a shape, and those of one of its dimensions.
const DIM: u32 = 2;
const DIM_SIZE: u32 = 1;
const DIM_NAME: u32 = 2;

/// TensorFlow's number for a type that numpy lacks. It is the high half of a float32, and is shown as one.
const BFLOAT16: u8 = 14;

pub struct Tensor<'a> {
    serialized: &'a [u8],
    dtype: DType,
    is_bfloat16: bool,
    shape: Shape,
    /// It counts only if `content` is empty.
    typed_field: u32,
    content: &'a [u8],
}

/// The numeric type whose bytes are those of one of TensorFlow's.
pub(super) fn raw_dtype_of(code: u8) -> Option<DType> {
    dtype_of(code).filter(|dtype| code != BFLOAT16 && !matches!(dtype, DType::Bytes(_)))
}

/// The numpy type for one of TensorFlow's. A second number is the quantized type of that width.
fn dtype_of(code: u8) -> Option<DType> {
    Some(match code {
        1 | BFLOAT16 => DType::F32,
        2 => DType::F64,
        3 | 13 => DType::I32,
        4 | 12 => DType::U8,
        5 | 15 => DType::I16,
        6 | 11 => DType::I8,
        7 => DType::Bytes(1),
        8 => DType::C64,
        9 => DType::I64,
        10 => DType::Bool,
        17 | 16 => DType::U16,
        18 => DType::C128,
        19 => DType::F16,
        22 => DType::U32,
        23 => DType::U64,
        _ => return None,
    })
}

fn typed_field_of(dtype: DType) -> u32 {
    match dtype {
        DType::Bool => BOOLS,
        DType::U8 | DType::U16 | DType::I8 | DType::I16 | DType::I32 => INTS,
        DType::U32 => UINT32S,
        DType::U64 => UINT64S,
        DType::I64 => INT64S,
        DType::F16 => HALVES,
        DType::F32 => FLOATS,
        DType::F64 => DOUBLES,
        DType::C64 => COMPLEX64S,
        DType::C128 => COMPLEX128S,
        DType::Bytes(_) => STRINGS,
    }
}

fn parse_shape(bytes: &[u8]) -> Option<Shape> {
    let mut shape = Shape::new();
    for field in wire::fields(bytes) {
        if shape.len() == limits::DIMENSIONS {
            return None;
        }
        let dim = field.ok()?.bytes_if(DIM)?;
        shape.push(parse_dim(dim)?);
    }
    Some(shape)
}

fn parse_dim(bytes: &[u8]) -> Option<u64> {
    let mut size = 0;
    for field in wire::fields(bytes) {
        let Field { number, value } = field.ok()?;
        match (number, value) {
            (DIM_SIZE, Wire::Varint(stated)) if stated as i64 >= 0 => size = stated,
            (DIM_NAME, Wire::Bytes(_)) => {}
            _ => return None,
        }
    }
    Some(size)
}

/// The strings in a tensor's content, which has all their lengths and then all their bytes.
fn packed_strings(content: &[u8], count: u64) -> Option<impl Iterator<Item = &[u8]>> {
    let mut bytes = content;
    let mut total_length = 0u64;
    for _ in 0..count {
        total_length = total_length.checked_add(wire::take_varint(&mut bytes).ok()?)?;
    }
    if total_length != bytes.len() as u64 {
        return None;
    }
    let mut lengths = content;
    Some((0..count).map_while(move |_| {
        let length = wire::take_varint(&mut lengths).ok()?;
        bytes.split_off(..length as usize)
    }))
}

impl<'a> Tensor<'a> {
    /// Accepts only what is a tensor through and through, since anything can start like one.
    #[inline]
    pub fn parse(serialized: &'a [u8]) -> Option<Self> {
        let [TYPE_TAG, code, SHAPE_TAG, ..] = *serialized else { return None };
        Self::parse_fields(serialized, code)
    }

    /// A tensor of float64, as TensorFlow would write it.
    pub fn serialize_doubles(shape: &[u64], elements: &[f64]) -> Vec<u8> {
        const DOUBLE: u8 = 2;
        let mut dims = Vec::new();
        for size in shape {
            let mut dim = Vec::new();
            encoding::uint64::encode(DIM_SIZE, size, &mut dim);
            encoding::bytes::encode(DIM, &dim, &mut dims);
        }
        let content: Vec<u8> = elements.iter().flat_map(|element| element.to_le_bytes()).collect();
        let mut out = vec![TYPE_TAG, DOUBLE];
        encoding::bytes::encode(SHAPE, &dims, &mut out);
        encoding::bytes::encode(CONTENT, &content, &mut out);
        out
    }

    fn parse_fields(serialized: &'a [u8], code: u8) -> Option<Self> {
        let dtype = dtype_of(code)?;
        let is_bfloat16 = code == BFLOAT16;
        let typed_field = if is_bfloat16 { HALVES } else { typed_field_of(dtype) };

        let after_type = &serialized[2..];
        let mut fields = wire::fields(after_type);
        let shape = parse_shape(fields.next()?.ok()?.bytes_if(SHAPE)?)?;
        let mut tensor = Self { serialized, dtype, is_bfloat16, shape, typed_field, content: &[] };
        for field in fields {
            let Field { number, value } = field.ok()?;
            match (number, value) {
                (VERSION, Wire::Varint(_)) => {}
                (CONTENT, Wire::Bytes(content)) => tensor.content = content,
                _ if number == typed_field && tensor.is_typed_value(value) => {}
                _ => return None,
            }
        }

        if tensor.holds_strings() {
            let longest = tensor.stored_strings()?.map(<[u8]>::len).max().unwrap_or(0);
            tensor.dtype = DType::Bytes(longest.max(1) as u32);
        } else if !tensor.content_fits() {
            return None;
        }
        Some(tensor)
    }

    fn is_typed_value(&self, value: Wire) -> bool {
        if self.holds_strings() { value.bytes().is_some() } else { self.each_word(value, |_| {}).is_some() }
    }

    /// Whether the content of a numeric tensor is either absent or just its elements.
    fn content_fits(&self) -> bool {
        if self.content.is_empty() {
            return true;
        }
        let stored_size = if self.is_bfloat16 { 2 } else { self.dtype.size() };
        if self.elements().checked_mul(stored_size) != Some(self.content.len() as u64) {
            return false;
        }
        self.dtype != DType::Bool || self.content.iter().all(|&byte| byte <= 1)
    }

    fn holds_strings(&self) -> bool {
        self.typed_field == STRINGS
    }

    fn elements(&self) -> u64 {
        element_count(&self.shape)
    }

    pub fn array(&self) -> Array<'a> {
        let needs_expanding = self.content.is_empty() || self.is_bfloat16 || self.holds_strings();
        let data = if needs_expanding { Data::Tensor(self.serialized) } else { Data::Raw(self.content) };
        Array { dtype: self.dtype, shape: self.shape.clone(), data }
    }

    /// Every element of a tensor of strings. Where too few are stored, the last repeats.
    pub fn strings(&self) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
        if !self.holds_strings() {
            return None;
        }
        let mut stored = self.stored_strings()?;
        let mut last: &[u8] = &[];
        Some((0..self.elements()).map(move |_| {
            last = stored.next().unwrap_or(last);
            last
        }))
    }

    /// The strings in the content, or else those in the typed field. None if the content is malformed.
    fn stored_strings(&self) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let packed_count = if self.content.is_empty() { 0 } else { self.elements() };
        let packed = packed_strings(self.content, packed_count)?;
        Some(packed.chain(self.typed_values().filter_map(Wire::bytes)))
    }

    /// Each occurrence of the typed field, unless the content overrides it.
    fn typed_values(&self) -> impl Iterator<Item = Wire<'a>> + use<'a> {
        let typed_field = self.typed_field;
        let searched = if self.content.is_empty() { self.serialized } else { &[] };
        wire::fields(searched)
            .flatten()
            .filter(move |field| field.number == typed_field)
            .map(|field| field.value)
    }

    /// Visits the little-endian bytes of the numbers in one occurrence of the typed field.
    /// None if it is malformed.
    fn each_word(&self, value: Wire, mut visit: impl FnMut(&[u8])) -> Option<()> {
        let layout = match self.typed_field {
            FLOATS | COMPLEX64S => NumberLayout::Fixed32,
            DOUBLES | COMPLEX128S => NumberLayout::Fixed64,
            _ => NumberLayout::Varint,
        };
        match (layout, value) {
            (NumberLayout::Varint, Wire::Varint(bits)) => self.visit_varint(bits, &mut visit),
            (NumberLayout::Varint, Wire::Bytes(mut run)) => {
                while !run.is_empty() {
                    self.visit_varint(wire::take_varint(&mut run).ok()?, &mut visit);
                }
            }
            (NumberLayout::Fixed32, Wire::Fixed32(word)) => visit(word),
            (NumberLayout::Fixed64, Wire::Fixed64(word)) => visit(word),
            (NumberLayout::Fixed32, Wire::Bytes(run)) if run.len().is_multiple_of(4) => visit(run),
            (NumberLayout::Fixed64, Wire::Bytes(run)) if run.len().is_multiple_of(8) => visit(run),
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn visit_varint(&self, bits: u64, visit: &mut impl FnMut(&[u8])) {
        if self.dtype == DType::Bool {
            visit(&[u8::from(bits != 0)]);
        } else if self.is_bfloat16 {
            visit(&((bits as u32) << 16).to_le_bytes());
        } else {
            visit(&bits.to_le_bytes()[..self.dtype.size() as usize]);
        }
    }

    /// Appends the bytes of an array that is [`Data::Tensor`]. Its size has been checked against the limit.
    pub fn expand(&self, out: &mut Vec<u8>) {
        if let Some(strings) = self.strings() {
            let width = self.dtype.size() as usize;
            for string in strings {
                let end = out.len() + width;
                out.extend_from_slice(string);
                out.resize(end, 0);
            }
        } else if self.content.is_empty() {
            self.expand_typed_numbers(out);
        } else {
            debug_assert!(self.is_bfloat16, "any other content is used as it is stored");
            let (halves, _) = self.content.as_chunks();
            out.extend(halves.iter().flat_map(|&[low, high]| [0, 0, low, high]));
        }
    }

    /// As in TensorFlow, too few values repeat the last, none are zeros, and too many are cut.
    fn expand_typed_numbers(&self, out: &mut Vec<u8>) {
        let width = self.dtype.size() as usize;
        let start = out.len();
        let end = start + self.elements() as usize * width;
        for value in self.typed_values() {
            self.each_word(value, |word| out.extend_from_slice(word));
        }
        // A complex number may lack its second half.
        let whole_values = (out.len() - start) / width;
        out.truncate(start + whole_values * width);

        let last = if whole_values > 0 { out[out.len() - width..].to_vec() } else { vec![0; width] };
        let missing = end.saturating_sub(out.len());
        out.extend(last.iter().cycle().take(missing));
        out.truncate(end);
    }
}

/// The strings of all tensors that a feature holds, end to end.
pub fn strings_in<'a>(value: &Value<'a>) -> impl Iterator<Item = &'a [u8]> {
    let tensors = value.lists().iter().flat_map(List::strings).filter_map(Tensor::parse);
    tensors.filter_map(|tensor| tensor.strings()).flatten()
}
