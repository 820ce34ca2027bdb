//! Lists of values, left in their wire form and decoded as they are read.

use super::wire::{self, Malformed, Wire};

/// What a list holds. An Example has only the first three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bytes,
    Float,
    Int64,
    Double,
    UInt64,
    Bool,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes => "bytes",
            Self::Float => "float",
            Self::Int64 => "int64",
            Self::Double => "double",
            Self::UInt64 => "uint64",
            Self::Bool => "bool",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum List<'a> {
    /// A feature with no kind.
    Unset,
    Bytes(Strings<'a>),
    Float(&'a [[u8; 4]]),
    Int64(Ints<'a>),
    Double(&'a [[u8; 8]]),
    UInt64(Ints<'a>),
    Bool(Ints<'a>),
}

impl<'a> List<'a> {
    /// Reads what [`List::pack`] wrote: a packed run of numbers, or strings as field 1.
    #[inline(always)]
    pub fn unpack(kind: Kind, packed: &'a [u8]) -> Result<Self, Malformed> {
        fn whole<const N: usize>(packed: &[u8]) -> Result<&[[u8; N]], Malformed> {
            let (values, rest) = packed.as_chunks();
            if rest.is_empty() { Ok(values) } else { Err(Malformed) }
        }
        Ok(match kind {
            Kind::Bytes => Self::Bytes(Strings::unpack(packed)?),
            Kind::Float => Self::Float(whole(packed)?),
            Kind::Double => Self::Double(whole(packed)?),
            Kind::Int64 => Self::Int64(Ints::unpack(packed)?),
            Kind::UInt64 => Self::UInt64(Ints::unpack(packed)?),
            Kind::Bool => Self::Bool(Ints::unpack(packed)?),
        })
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        match self {
            Self::Unset => {}
            Self::Bytes(strings) => strings.iter().for_each(|value| wire::put_string(value, out)),
            Self::Float(values) => out.extend_from_slice(values.as_flattened()),
            Self::Double(values) => out.extend_from_slice(values.as_flattened()),
            Self::Int64(ints) | Self::UInt64(ints) | Self::Bool(ints) => out.extend_from_slice(ints.packed),
        }
    }

    /// About how many bytes the list takes in the payload.
    pub fn packed_size(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Bytes(strings) => 2 + strings.first.len() + strings.rest.len(),
            Self::Float(values) => 4 * values.len(),
            Self::Double(values) => 8 * values.len(),
            Self::Int64(ints) | Self::UInt64(ints) | Self::Bool(ints) => ints.packed.len(),
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        Some(match self {
            Self::Unset => return None,
            Self::Bytes(_) => Kind::Bytes,
            Self::Float(_) => Kind::Float,
            Self::Int64(_) => Kind::Int64,
            Self::Double(_) => Kind::Double,
            Self::UInt64(_) => Kind::UInt64,
            Self::Bool(_) => Kind::Bool,
        })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Bytes(strings) => strings.len,
            Self::Float(values) => values.len(),
            Self::Double(values) => values.len(),
            Self::Int64(ints) | Self::UInt64(ints) | Self::Bool(ints) => ints.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values if they are bytes, else none.
    pub fn strings(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        if let Self::Bytes(strings) = self { *strings } else { Strings::default() }.iter()
    }

    /// The values if they are int64, else none.
    pub fn ints(&self) -> impl Iterator<Item = i64> + use<'a> {
        if let Self::Int64(ints) = self { *ints } else { Ints::default() }.iter()
    }

    /// The values if they are float32, else none.
    pub fn floats(&self) -> impl Iterator<Item = f32> + use<'a> {
        if let Self::Float(values) = *self { values } else { &[] }
            .iter()
            .map(|value| f32::from_le_bytes(*value))
    }
}

/// A run of varints that has been checked and counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ints<'a> {
    packed: &'a [u8],
    len: usize,
}

impl<'a> Ints<'a> {
    #[inline]
    fn unpack(packed: &'a [u8]) -> Result<Self, Malformed> {
        let len = packed.iter().filter(|&&byte| byte < 0x80).count();
        // A varint of over ten bytes would fill some word of four, and few lists have such a word.
        let is_full = |word: &[u8; 4]| u32::from_le_bytes(*word) & 0x8080_8080 == 0x8080_8080;
        let is_overlong = packed.as_chunks().0.iter().any(is_full)
            && packed.split(|&byte| byte < 0x80).any(|run| run.len() >= 10);
        if is_overlong || packed.last().is_some_and(|&byte| byte >= 0x80) {
            Err(Malformed)
        } else {
            Ok(Self { packed, len })
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = i64> + use<'a> {
        let mut rest = self.packed;
        (0..self.len).map(move |_| wire::take_varint(&mut rest).unwrap_or(0) as i64)
    }
}

/// Byte strings that have been checked and counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strings<'a> {
    first: &'a [u8],
    /// The others, each as a field 1.
    rest: &'a [u8],
    len: usize,
}

impl<'a> Strings<'a> {
    pub fn one(value: &'a [u8]) -> Self {
        Self { first: value, rest: &[], len: 1 }
    }

    #[inline]
    fn unpack(packed: &'a [u8]) -> Result<Self, Malformed> {
        let mut strings = Self::default();
        for field in wire::fields(packed) {
            let (1, Wire::Bytes(value)) = field? else { return Err(Malformed) };
            if strings.len == 0 {
                let end = value.as_ptr_range().end.addr() - packed.as_ptr().addr();
                (strings.first, strings.rest) = (value, &packed[end..]);
            }
            strings.len += 1;
        }
        Ok(strings)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let rest = wire::fields(self.rest).filter_map(|field| match field {
            Ok((_, Wire::Bytes(value))) => Some(value),
            _ => None,
        });
        (self.len > 0).then_some(self.first).into_iter().chain(rest)
    }
}
