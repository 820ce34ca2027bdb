//! numpy's types, and how each stores a number.

use std::fmt::{self, Display};

use half::f16;

use super::Number;
use crate::message::Kind;

/// The type of an array's elements. All are little-endian, and are displayed as numpy names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DType {
    /// `bool`: one byte that is 0 or 1.
    Bool,
    /// `uint8`.
    U8,
    /// `uint16`.
    U16,
    /// `uint32`.
    U32,
    /// `uint64`.
    U64,
    /// `int8`.
    I8,
    /// `int16`.
    I16,
    /// `int32`.
    I32,
    /// `int64`.
    I64,
    /// `float16`: IEEE 754 half precision.
    F16,
    /// `float32`.
    F32,
    /// `float64`.
    F64,
    /// `complex64`: two `float32`, the real part first.
    C64,
    /// `complex128`: two `float64`, the real part first.
    C128,
    /// `S1`, `S2` and so on: a byte string, padded with NULs to this width.
    Bytes(u32),
}

/// The types that hints and metadata can name.
const NUMERIC: [DType; 14] = [
    DType::Bool,
    DType::U8,
    DType::U16,
    DType::U32,
    DType::U64,
    DType::I8,
    DType::I16,
    DType::I32,
    DType::I64,
    DType::F16,
    DType::F32,
    DType::F64,
    DType::C64,
    DType::C128,
];

impl DType {
    /// The bytes that one element takes.
    pub fn size(self) -> u64 {
        match self {
            Self::Bytes(width) => width.into(),
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
        }
    }

    /// The type as a `.npy` header spells it and `numpy.dtype` takes it, such as `<f4` or `|u1`.
    pub fn descr(self) -> String {
        let letter = match self {
            Self::Bool => 'b',
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 'u',
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => 'i',
            Self::F16 | Self::F32 | Self::F64 => 'f',
            Self::C64 | Self::C128 => 'c',
            Self::Bytes(_) => 'S',
        };
        let has_no_byte_order = self.size() == 1 || matches!(self, Self::Bytes(_));
        let byte_order = if has_no_byte_order { '|' } else { '<' };
        format!("{byte_order}{letter}{}", self.size())
    }

    /// The numeric type of this name, in any case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        NUMERIC.into_iter().find(|dtype| dtype.stem().eq_ignore_ascii_case(name))
    }

    /// The numeric type as a program prints it: `float32`, `torch.float32`, `<dtype: 'float32'>` or `<f4`.
    pub(crate) fn printed_as(text: &str) -> Option<Self> {
        let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
        let has_descr = |dtype: &Self| dtype.descr() == text || dtype.descr()[1..] == *text;
        words.find_map(Self::named).or_else(|| NUMERIC.into_iter().find(has_descr))
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        NUMERIC.into_iter().map(Self::stem)
    }

    /// Its name, but for the width of a string.
    fn stem(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "uint8",
            Self::U16 => "uint16",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::F16 => "float16",
            Self::F32 => "float32",
            Self::F64 => "float64",
            Self::C64 => "complex64",
            Self::C128 => "complex128",
            Self::Bytes(_) => "S",
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub(crate) fn is_real(self) -> bool {
        !matches!(self, Self::C64 | Self::C128 | Self::Bytes(_))
    }

    /// Whether a number converts without being cut or wrapped. Floats may round.
    pub(crate) fn holds(self, number: Number) -> bool {
        let bits = 8 * self.size();
        let range = match self {
            Self::Bool => 0..2,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 0..(1i128 << bits),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                let half = 1i128 << (bits - 1);
                -half..half
            }
            _ => return true,
        };
        let is_whole = number.as_f64().fract() == 0.0;
        is_whole && range.contains(&number.as_i128())
    }

    /// Appends a number in this type, little-endian.
    #[inline]
    pub(crate) fn put(self, number: Number, out: &mut Vec<u8>) {
        match self {
            Self::F16 => out.extend(f16::from_f64(number.as_f64()).to_le_bytes()),
            Self::F32 => out.extend((number.as_f64() as f32).to_le_bytes()),
            Self::F64 => out.extend(number.as_f64().to_le_bytes()),
            Self::C64 => out.extend([(number.as_f64() as f32).to_le_bytes(), [0; 4]].as_flattened()),
            Self::C128 => out.extend([number.as_f64().to_le_bytes(), [0; 8]].as_flattened()),
            _ => {
                let width = self.size().min(8) as usize;
                out.extend_from_slice(&number.as_i128().to_le_bytes()[..width]);
            }
        }
    }

    /// The numbers in raw bytes; of complex ones, the real parts.
    pub(crate) fn read(self, bytes: &[u8]) -> impl Iterator<Item = Number> {
        let width = self.size().max(1) as usize;
        bytes.chunks_exact(width).map(move |element| self.read_one(element))
    }

    #[inline]
    fn read_one(self, bytes: &[u8]) -> Number {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("an element has the size of its type")
        }
        match self {
            Self::Bool | Self::U8 | Self::Bytes(_) => Number::Int(bytes[0].into()),
            Self::U16 => Number::Int(u16::from_le_bytes(first(bytes)).into()),
            Self::U32 => Number::Int(u32::from_le_bytes(first(bytes)).into()),
            Self::U64 => Number::UInt(u64::from_le_bytes(first(bytes))),
            Self::I8 => Number::Int((bytes[0] as i8).into()),
            Self::I16 => Number::Int(i16::from_le_bytes(first(bytes)).into()),
            Self::I32 => Number::Int(i32::from_le_bytes(first(bytes)).into()),
            Self::I64 => Number::Int(i64::from_le_bytes(first(bytes))),
            Self::F16 => Number::Single(f16::from_le_bytes(first(bytes)).into()),
            Self::F32 | Self::C64 => Number::Single(f32::from_le_bytes(first(bytes))),
            Self::F64 | Self::C128 => Number::Double(f64::from_le_bytes(first(bytes))),
        }
    }
}

impl From<Kind> for DType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Bytes => Self::U8,
            Kind::Float => Self::F32,
            Kind::Int64 => Self::I64,
            Kind::Double => Self::F64,
            Kind::UInt64 => Self::U64,
            Kind::Bool => Self::Bool,
        }
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.stem())?;
        if let Self::Bytes(width) = self {
            write!(f, "{width}")?;
        }
        Ok(())
    }
}
