//! The type of a column of values, and the levels that say where a value stands in its row.
//!
//! Everything may be null. A *definition level* counts how many of the things around a value are
//! there: each list counts twice, once for not being null and once for not being empty.

use crate::message::Kind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueType {
    Bool,
    Int64,
    UInt64,
    Float,
    Double,
    Text,
    Binary,
}

impl From<Kind> for ValueType {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Bytes => Self::Binary,
            Kind::Float => Self::Float,
            Kind::Int64 => Self::Int64,
            Kind::Double => Self::Double,
            Kind::UInt64 => Self::UInt64,
            Kind::Bool => Self::Bool,
        }
    }
}

impl ValueType {
    /// What so many values take in a page. `string_bytes` matters only if they are strings.
    pub fn plain_bytes(self, values: u64, string_bytes: u64) -> u64 {
        match self {
            Self::Bool => values.div_ceil(8),
            Self::Float => 4 * values,
            Self::Int64 | Self::UInt64 | Self::Double => 8 * values,
            Self::Text | Self::Binary => 4 * values + string_bytes,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nesting {
    Single,
    List,
    ListOfLists,
}

impl Nesting {
    /// How many lists lie around a value, which is also the highest repetition level.
    pub fn depth(self) -> u8 {
        match self {
            Self::Single => 0,
            Self::List => 1,
            Self::ListOfLists => 2,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LeafShape {
    pub value_type: ValueType,
    pub nesting: Nesting,
    /// Its name within a struct, if it is the member of one.
    pub member: Option<&'static str>,
}

impl LeafShape {
    /// The definition level of a value that is there.
    pub(super) fn full_definition(self) -> u8 {
        let of_lists = 2 * self.nesting.depth();
        if self.member.is_some() { of_lists + 2 } else { of_lists + 1 }
    }
}
