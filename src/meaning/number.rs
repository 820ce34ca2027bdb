//! Numbers on their way from one type to another.

use std::fmt::{self, Display};

use crate::message::List;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    UInt(u64),
    Single(f32),
    Double(f64),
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
            Self::Single(_) | Self::Double(_) => self.as_f64() as i128,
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
    // At most one of these four has values. Chained, they are one type of iterator for every list.
    let signed = list.ints().map(Number::Int);
    let singles = list.floats().map(Number::Single);
    let doubles = list.doubles().map(Number::Double);
    let unsigned = list.unsigned().map(Number::UInt);
    signed.chain(singles).chain(doubles).chain(unsigned)
}

/// The value of a list of one float, if it is a whole number. Tables of Earth Engine store classes so.
pub fn whole_float(list: &List) -> Option<i64> {
    if !matches!(list, List::Float(_) | List::Double(_)) || list.len() != 1 {
        return None;
    }
    whole_numbers(list).next()?
}

/// The values of a list of int64 or floats. A float that is no whole number is None.
pub fn whole_numbers<'a>(list: &List<'a>) -> impl Iterator<Item = Option<i64>> + use<'a> {
    /// From here on every float32 is whole, whatever it measures.
    const EXACT_BELOW: f64 = (1 << f32::MANTISSA_DIGITS) as f64;
    let whole = |value: f64| (value.fract() == 0.0 && value.abs() < EXACT_BELOW).then_some(value as i64);
    let floats = list.floats().map(f64::from).chain(list.doubles());
    list.ints().map(Some).chain(floats.map(whole))
}
