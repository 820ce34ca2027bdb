//! What a guess is made from.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::meaning::derive::is_beyond_doubt_a_message;
use crate::meaning::encoding::has_zlib_header;
use crate::meaning::{DType, Encoding, is_value};
use crate::message::wire::CONTINUES;
use crate::message::{Kind, List, as_text};
use crate::runtime::text::is_digits;

/// No further value is decoded after this much.
const ENOUGH_DECODED_BYTES: u64 = 4 << 20;
/// A value that alone decodes to more gets no guess, since its size is known only at its end.
const MOST_DECODED_BYTES: u64 = 32 << 20;
/// Shorter values decode by chance.
const FEWEST_ENCODED_BYTES: usize = 8;
/// The base64 of the longest usual digest has 88.
pub const FEWEST_BASE64_BYTES: usize = 100;

/// Values of one key, from several records.
#[derive(Clone, Default)]
pub struct Sample<'a> {
    pub key: String,
    /// The type of a list of numbers, whose values are given as that type's bytes.
    pub list_type: Option<DType>,
    /// Text is guessed at only if it is base64.
    pub is_text: bool,
    /// What the values have been taken out of.
    pub encoding: Option<Encoding>,
    /// None is empty.
    pub values: Vec<SampledValue<'a>>,
    pub siblings: Vec<Sibling>,
}

#[derive(Clone)]
pub struct SampledValue<'a> {
    /// All of it, or as much of its start as was worth making.
    pub bytes: Cow<'a, [u8]>,
    /// The bytes in all of it.
    pub size: u64,
}

/// Another feature of the same records, which may state a dimension.
#[derive(Clone, Debug)]
pub struct Sibling {
    pub key: String,
    pub kind: SiblingKind,
    /// What it says beside each of the sample's values. None is zero.
    pub sizes: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SiblingKind {
    /// It holds one integer.
    Number,
    /// It holds a few integers, and this is the one at `index`.
    Entry { index: usize, of: usize },
    /// The number of its values.
    Length,
}

impl Sibling {
    pub(super) fn varies(&self) -> bool {
        self.sizes.iter().any(|&size| size != self.sizes[0])
    }
}

impl Sample<'_> {
    pub(super) fn distinct_sizes(&self) -> usize {
        self.values.iter().map(|value| value.size).collect::<BTreeSet<_>>().len()
    }

    /// Whether its key is a field's number, and its values are varints as protobuf writes them.
    pub(super) fn may_be_varints(&self) -> bool {
        let is_padded = |bytes: &[u8]| bytes.windows(2).any(|pair| pair[0] >= CONTINUES && pair[1] == 0);
        let are_varints = |bytes: &[u8]| List::unpack(Kind::Int64, bytes).is_ok() && !is_padded(bytes);
        self.encoding.is_none()
            && self.key.rsplit('/').next().is_some_and(is_digits)
            && self.values.iter().all(|value| are_varints(&value.bytes))
    }

    /// The sample without the zlib or base64 around its values. None if they are no numbers, or too large.
    pub(super) fn unwrapped(&self) -> Option<Cow<'_, Self>> {
        let unwrapped = self.without_encoding()?;
        let is_other = |value: &SampledValue| {
            let bytes = &value.bytes;
            let was_wrapped = unwrapped.encoding.is_some();
            (was_wrapped && (as_text(bytes).is_some() || is_value(bytes))) || is_beyond_doubt_a_message(bytes)
        };
        if unwrapped.values.iter().all(is_other) { None } else { Some(unwrapped) }
    }

    fn without_encoding(&self) -> Option<Cow<'_, Self>> {
        if self.is_text {
            return if self.looks_like_base64() {
                self.decoded(Encoding::Base64).map(Cow::Owned)
            } else {
                None
            };
        }
        if !self.values.iter().all(|value| has_zlib_header(&value.bytes)) {
            return Some(Cow::Borrowed(self));
        }
        match self.decoded(Encoding::Zlib) {
            Some(inflated) => Some(Cow::Owned(inflated)),
            // So many bytes do not all start like zlib by chance: they are broken.
            None if self.values.len() > 1 => None,
            None => Some(Cow::Borrowed(self)),
        }
    }

    /// Words, ids, hex digests and DNA are valid base64 too, but are short, or spaced, or in one case.
    fn looks_like_base64(&self) -> bool {
        let starts = self.values.iter().map(|value| &value.bytes[..value.bytes.len().min(1 << 16)]);
        let has = |test: fn(&u8) -> bool| starts.clone().flatten().any(test);
        let zeros = starts.clone().flatten().filter(|&&letter| letter == b'A').count();
        let is_mostly_zeros = zeros > starts.clone().flatten().count() / 2;
        self.values.iter().any(|value| value.size >= FEWEST_BASE64_BYTES as u64)
            && !has(|&letter| letter == b' ')
            && has(u8::is_ascii_uppercase)
            && (is_mostly_zeros || has(|letter| letter.is_ascii_lowercase() || b"+/=".contains(letter)))
    }

    /// As many values as the limit allows. None if one of them does not decode.
    fn decoded(&self, encoding: Encoding) -> Option<Self> {
        let mut values = Vec::new();
        let mut bytes_left = MOST_DECODED_BYTES;
        for value in &self.values {
            if value.size > bytes_left || MOST_DECODED_BYTES - bytes_left > ENOUGH_DECODED_BYTES {
                break;
            }
            if value.bytes.len() < FEWEST_ENCODED_BYTES {
                return None;
            }
            let mut bytes = Vec::new();
            let size = encoding.decode(&value.bytes, bytes_left, &mut bytes)?;
            if size == bytes_left || size == 0 {
                break;
            }
            bytes_left -= size.max(value.size);
            values.push(SampledValue { bytes: bytes.into(), size });
        }
        let mut siblings = self.siblings.clone();
        for sibling in &mut siblings {
            sibling.sizes.truncate(values.len());
        }
        Some(Self { key: self.key.clone(), encoding: Some(encoding), values, siblings, ..Self::default() })
    }
}
