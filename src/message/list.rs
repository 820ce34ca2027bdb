//! Lists of values, left in their wire form and decoded as they are read.

use super::Arena;
use super::wire::{self, ALL_CONTINUE, CONTINUES, MAX_VARINT_BYTES, Malformed};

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
        Ok(match kind {
            Kind::Bytes => Self::Bytes(Strings::unpack(packed)?),
            Kind::Float => Self::Float(wire::fixed_width(packed)?),
            Kind::Double => Self::Double(wire::fixed_width(packed)?),
            Kind::Int64 => Self::Int64(Ints::unpack(packed)?),
            Kind::UInt64 => Self::UInt64(Ints::unpack(packed)?),
            Kind::Bool => Self::Bool(Ints::unpack(packed)?),
        })
    }

    /// All but the first are copied.
    pub fn of_strings(strings: &[&'a [u8]], arena: &'a Arena) -> Self {
        let Some((first, others)) = strings.split_first() else { return Self::Bytes(Strings::default()) };
        if others.is_empty() {
            return Self::Bytes(Strings::one(first));
        }
        let mut rest = Vec::new();
        for string in others {
            wire::put_string(string, &mut rest);
        }
        Self::Bytes(Strings { first, rest: arena.push_get(rest), len: strings.len() })
    }

    pub fn pack(&self, out: &mut Vec<u8>) {
        match self {
            Self::Unset => {}
            Self::Bytes(strings) => {
                for value in strings.iter() {
                    wire::put_string(value, out);
                }
            }
            _ => out.extend_from_slice(self.packed_numbers()),
        }
    }

    /// The numbers as [`List::unpack`] reads them. Strings have none.
    pub fn packed_numbers(&self) -> &'a [u8] {
        match self {
            Self::Unset | Self::Bytes(_) => &[],
            Self::Float(values) => values.as_flattened(),
            Self::Double(values) => values.as_flattened(),
            Self::Int64(ints) | Self::UInt64(ints) | Self::Bool(ints) => ints.packed,
        }
    }

    /// Removes the first numbers, as far as there are any, and gives them. Strings have none.
    pub fn take_numbers(&mut self, count: usize) -> Self {
        let count = count.min(self.len());
        match self {
            Self::Unset | Self::Bytes(_) => Self::Unset,
            Self::Float(values) => Self::Float(values.split_off(..count).expect("it has as many")),
            Self::Double(values) => Self::Double(values.split_off(..count).expect("it has as many")),
            Self::Int64(ints) => Self::Int64(ints.take_first(count)),
            Self::UInt64(ints) => Self::UInt64(ints.take_first(count)),
            Self::Bool(ints) => Self::Bool(ints.take_first(count)),
        }
    }

    /// About how many bytes the list takes in the payload.
    pub fn packed_size(&self) -> usize {
        match self {
            Self::Unset => 0,
            // The first string has lost its tag and length, which take two bytes at least.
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
        let strings = match *self {
            Self::Bytes(strings) => strings,
            _ => Strings::default(),
        };
        strings.iter()
    }

    /// The values if they are int64, else none.
    pub fn ints(&self) -> impl Iterator<Item = i64> + use<'a> {
        let ints = match *self {
            Self::Int64(ints) => ints,
            _ => Ints::default(),
        };
        ints.iter()
    }

    /// The values if they are float32, else none.
    pub fn floats(&self) -> impl Iterator<Item = f32> + use<'a> {
        let values = match *self {
            Self::Float(values) => values,
            _ => &[],
        };
        values.iter().map(|value| f32::from_le_bytes(*value))
    }

    /// The values if they are float64, else none.
    pub fn doubles(&self) -> impl Iterator<Item = f64> + use<'a> {
        let values = match *self {
            Self::Double(values) => values,
            _ => &[],
        };
        values.iter().map(|value| f64::from_le_bytes(*value))
    }

    /// The values if they are uint64 or bool, else none.
    pub fn unsigned(&self) -> impl Iterator<Item = u64> + use<'a> {
        let ints = match *self {
            Self::UInt64(ints) | Self::Bool(ints) => ints,
            _ => Ints::default(),
        };
        ints.iter().map(|bits| bits as u64)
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
        let len = packed.iter().filter(|&&byte| byte < CONTINUES).count();
        let is_cut = packed.last().is_some_and(|&byte| byte >= CONTINUES);
        if is_cut || has_overlong_varint(packed) {
            return Err(Malformed);
        }
        Ok(Self { packed, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// `count` is at most its length.
    fn take_first(&mut self, count: usize) -> Self {
        let varints = self.packed.split_inclusive(|&byte| byte < CONTINUES);
        let (first, rest) = self.packed.split_at(varints.take(count).map(<[u8]>::len).sum());
        *self = Self { packed: rest, len: self.len - count };
        Self { packed: first, len: count }
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = i64> + use<'a> {
        let mut rest = self.packed;
        // `unpack` has checked every varint. A fallback keeps a panic out of the hottest loop.
        (0..self.len).map(move |_| wire::take_varint(&mut rest).unwrap_or(0) as i64)
    }
}

#[inline]
fn has_overlong_varint(packed: &[u8]) -> bool {
    // One would fill some word of four bytes. Few lists have such a word, and it is quick to look for.
    let (words, _) = packed.as_chunks();
    let has_full_word = words.iter().any(|word| u32::from_le_bytes(*word) & ALL_CONTINUE == ALL_CONTINUE);
    has_full_word && packed.split(|&byte| byte < CONTINUES).any(|run| run.len() >= MAX_VARINT_BYTES)
}

/// Byte strings that have been checked and counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strings<'a> {
    /// It is held apart, so that a lone value needs no tag and length before it.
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
            let value = field?.bytes_if(1).ok_or(Malformed)?;
            if strings.len == 0 {
                let end = value.as_ptr_range().end.addr() - packed.as_ptr().addr();
                strings.first = value;
                strings.rest = &packed[end..];
            }
            strings.len += 1;
        }
        Ok(strings)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let first = if self.len > 0 { Some(self.first) } else { None };
        let rest = wire::fields(self.rest).filter_map(|field| field.ok()?.value.bytes());
        first.into_iter().chain(rest)
    }
}
