//! The sizes of a feature, from which the size of its piece of any file follows.

use std::fmt::{self, Display};

use super::nature::Nature;
use crate::meaning::{Array, DType, Form, Meaning, Origin, tensor};
use crate::message::{Kind, List, Value};
use crate::render::json;
use crate::render::media::Media;

/// Those of one record's feature, or their sums over many records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FeatureSizes {
    pub values: u64,
    pub steps: u64,
    /// Of its arrays; or the bytes of the texts in its tensors.
    pub elements: u64,
    /// The bytes of its bytes values, or of its numbers in their own type.
    pub stored: u64,
    /// The bytes of its text as JSON.
    pub json: u64,
    /// None in a sum.
    pub media: Option<Media>,
}

impl FeatureSizes {
    /// None if the feature has no kind.
    pub(super) fn of(value: &Value, meaning: &Meaning, scratch: &mut Vec<u8>) -> Option<Self> {
        if matches!(meaning.form, Form::Nothing) {
            return None;
        }
        let mut sizes = Self::default();
        if value.is_steps() {
            sizes.steps = value.lists().len() as u64;
        }
        for list in value.lists() {
            sizes.values += list.len() as u64;
            sizes.stored += stored_size(list);
        }
        let is_text = matches!(meaning.form, Form::Text);
        // A key that is empty in every record counts as text.
        if is_text || sizes.values == 0 {
            scratch.clear();
            json::text_value(value, scratch);
            sizes.json = scratch.len() as u64;
        }
        if !is_text {
            sizes.elements = meaning.arrays().map(Array::elements).sum();
            sizes.media = Media::of(meaning);
        }
        if meaning.origin >= Origin::Tensor && Nature::of(meaning, sizes.values) == Some(Nature::TextTensors)
        {
            scratch.clear();
            json::texts(tensor::strings_in(value), scratch);
            sizes.json = scratch.len() as u64;
            sizes.elements = tensor::strings_in(value).map(|text| text.len() as u64).sum();
        }
        Some(sizes)
    }

    /// Those of an odd value, of which only the stored bytes and the media are of use.
    pub(super) fn set_aside(self) -> Self {
        Self { elements: 0, json: 0, ..self }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.steps += other.steps;
        self.elements += other.elements;
        self.stored += other.stored;
        self.json += other.json;
    }
}

/// The bytes of a list's bytes values, or of its numbers in their own type.
#[inline]
pub fn stored_size(list: &List) -> u64 {
    match list.kind() {
        Some(Kind::Bytes) | None => list.strings().map(|bytes| bytes.len() as u64).sum(),
        Some(kind) => list.len() as u64 * DType::from(kind).size(),
    }
}

/// The least and the most that was seen. Before anything is seen, `min` is above `max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: u64,
    pub max: u64,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { min: u64::MAX, max: 0 }
    }
}

impl Bounds {
    pub(super) fn of(value: u64) -> Self {
        Self { min: value, max: value }
    }

    pub(super) fn add(&mut self, value: u64) {
        self.merge(Self::of(value));
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// The value, if only one was seen.
    pub fn fixed(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_seen(self) -> bool {
        self.min <= self.max
    }
}

impl Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.min < self.max { write!(f, "{}..{}", self.min, self.max) } else { write!(f, "{}", self.max) }
    }
}
