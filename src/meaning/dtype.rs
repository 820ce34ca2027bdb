//! numpy's types, and numbers on their way from one type to another.

use std::fmt::{self, Display};

use half::f16;

use crate::message::{Kind, List};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    C64,
    C128,
    /// Byte strings, padded with NULs to this width.
    Bytes(u32),
}

/// Each numeric type with its name, numpy's letter for it and its size.
const NUMERIC: [(DType, &str, char, u8); 14] = [
    (DType::Bool, "bool", 'b', 1),
    (DType::U8, "uint8", 'u', 1),
    (DType::U16, "uint16", 'u', 2),
    (DType::U32, "uint32", 'u', 4),
    (DType::U64, "uint64", 'u', 8),
    (DType::I8, "int8", 'i', 1),
    (DType::I16, "int16", 'i', 2),
    (DType::I32, "int32", 'i', 4),
    (DType::I64, "int64", 'i', 8),
    (DType::F16, "float16", 'f', 2),
    (DType::F32, "float32", 'f', 4),
    (DType::F64, "float64", 'f', 8),
    (DType::C64, "complex64", 'c', 8),
    (DType::C128, "complex128", 'c', 16),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    UInt(u64),
    Single(f32),
    Double(f64),
}

impl DType {
    pub fn named(name: &str) -> Option<Self> {
        NUMERIC.iter().find(|row| row.1.eq_ignore_ascii_case(name)).map(|row| row.0)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        NUMERIC.iter().map(|row| row.1)
    }

    fn row(self) -> Option<&'static (DType, &'static str, char, u8)> {
        NUMERIC.iter().find(|row| row.0 == self)
    }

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

    /// The type as a `.npy` header spells it.
    pub fn descr(self) -> String {
        match self.row() {
            Some(&(.., letter, 1)) => format!("|{letter}1"),
            Some(&(.., letter, size)) => format!("<{letter}{size}"),
            None => format!("|S{}", self.size()),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_real(self) -> bool {
        !matches!(self, Self::C64 | Self::C128 | Self::Bytes(_))
    }

    /// Whether a number converts without being cut or wrapped. Floats may round.
    pub fn holds(self, number: Number) -> bool {
        let bits = 8 * self.size() as u32;
        let range = match self {
            Self::Bool => 0..2,
            // TFDS stores a uint64 as the int64 with the same bits.
            Self::U64 if matches!(number, Number::Int(_)) => return true,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 0..1i128 << bits,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => -(1i128 << (bits - 1))..1 << (bits - 1),
            _ => return true,
        };
        number.as_f64().fract() == 0.0 && range.contains(&number.as_i128())
    }

    /// Appends a number in this type, little-endian.
    #[inline]
    pub fn put(self, number: Number, out: &mut Vec<u8>) {
        match self {
            Self::F16 => out.extend(f16::from_f64(number.as_f64()).to_le_bytes()),
            Self::F32 => out.extend((number.as_f64() as f32).to_le_bytes()),
            Self::F64 => out.extend(number.as_f64().to_le_bytes()),
            Self::C64 => out.extend([(number.as_f64() as f32).to_le_bytes(), [0; 4]].as_flattened()),
            Self::C128 => out.extend([number.as_f64().to_le_bytes(), [0; 8]].as_flattened()),
            _ => out.extend_from_slice(&number.as_i128().to_le_bytes()[..self.size().min(8) as usize]),
        }
    }

    /// The numbers in raw bytes; of complex ones, the real parts.
    pub fn read(self, bytes: &[u8]) -> impl Iterator<Item = Number> {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.first_chunk().copied().unwrap_or([0; N])
        }
        bytes.chunks_exact(self.size().max(1) as usize).map(move |bytes| match self {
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
        })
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
        match self.row() {
            Some(row) => f.write_str(row.1),
            None => write!(f, "S{}", self.size()),
        }
    }
}

impl Number {
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::UInt(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
        }
    }

    #[inline]
    pub fn as_i128(self) -> i128 {
        match self {
            Self::Int(value) => value.into(),
            Self::UInt(value) => value.into(),
            _ => self.as_f64() as i128,
        }
    }

    /// Appends the shortest text that reads back as this number; `NaN` and `Infinity` are so spelt.
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Int(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Self::UInt(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            _ if self.as_f64() == f64::INFINITY => out.extend_from_slice(b"Infinity"),
            _ if self.as_f64() == f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
            Self::Single(value) => out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes()),
            Self::Double(value) => out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes()),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

/// The values of a numeric list.
pub fn numbers<'a>(list: &List<'a>) -> impl Iterator<Item = Number> + use<'a> {
    let (doubles, unsigned) = match *list {
        List::Double(values) => (values, Default::default()),
        List::UInt64(ints) | List::Bool(ints) => (&[][..], ints),
        _ => Default::default(),
    };
    let doubles = doubles.iter().map(|value| Number::Double(f64::from_le_bytes(*value)));
    let unsigned = unsigned.iter().map(|value| Number::UInt(value as u64));
    list.ints().map(Number::Int).chain(list.floats().map(Number::Single)).chain(doubles).chain(unsigned)
}
