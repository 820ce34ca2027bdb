//! A meaning, without what may differ between healthy records.

use std::fmt::{self, Display};

use crate::meaning::{Content, DType, Form, Item, Meaning, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    Numbers(DType),
    Text,
    Picture(DType),
    Array(DType),
    File,
    Strings,
    Opaque,
    /// The values of one list differ.
    Assorted,
    /// Serialized tensors whose strings are all text.
    TextTensors,
}

impl Nature {
    /// None for an empty list, to which writers give whatever kind is at hand.
    pub(super) fn of(meaning: &Meaning, values: u64) -> Option<Self> {
        let is_undeclared = meaning.origin == Origin::Stored && meaning.note.is_none();
        match &meaning.form {
            Form::Numbers(_) if values == 0 && is_undeclared => None,
            Form::Numbers(array) | Form::Ragged(array) => Some(Self::Numbers(array.dtype)),
            Form::Octets(_) if meaning.origin == Origin::Stored => Some(Self::Opaque),
            Form::Octets(array) => Some(Self::Array(array.dtype)),
            Form::Text if values > 0 => Some(Self::Text),
            Form::Text | Form::Nothing => None,
            Form::Unsorted => Some(Self::Assorted),
            Form::One(_) | Form::Many { .. } => {
                meaning.items().iter().map(Self::of_item).reduce(Self::joined)
            }
        }
    }

    /// What values of two natures are together.
    pub(super) fn joined(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Strings | Self::TextTensors, Self::Strings | Self::TextTensors) => Self::Strings,
            _ => Self::Assorted,
        }
    }

    fn of_item(item: &Item) -> Self {
        match &item.content {
            Content::Text => Self::Text,
            Content::File { pixels: Some(pixels), .. } => Self::Picture(pixels.dtype),
            Content::File { pixels: None, .. } => Self::File,
            Content::Array(array) => Self::Array(array.dtype),
            Content::Strings { strings, .. } if are_written_out_texts(strings, item) => Self::TextTensors,
            Content::Strings { .. } => Self::Strings,
            Content::Opaque => Self::Opaque,
        }
    }

    pub fn dtype(self) -> Option<DType> {
        match self {
            Self::Numbers(dtype) | Self::Picture(dtype) | Self::Array(dtype) => Some(dtype),
            _ => None,
        }
    }

    /// Whether its values make lines of text.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::TextTensors)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Numbers(_) => "numbers",
            Self::Text => "text",
            Self::Picture(_) => "picture",
            Self::Array(_) => "array",
            Self::File => "file",
            Self::Strings | Self::TextTensors => "strings",
            Self::Opaque => "bytes",
            Self::Assorted => "mixed",
        }
    }
}

/// A tensor may repeat its last string any number of times, and so be far more text than bytes.
fn are_written_out_texts(strings: &[Item], tensor: &Item) -> bool {
    let text_bytes: usize = strings.iter().map(|string| string.stored.len()).sum();
    text_bytes <= tensor.stored.len() && strings.iter().all(|string| matches!(string.content, Content::Text))
}

impl Display for Nature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.dtype()) {
            (Self::Assorted, _) => f.write_str("a mixed list"),
            (Self::TextTensors, _) => f.write_str("a tensor of texts"),
            (_, Some(dtype)) => write!(f, "{dtype} {}", self.name()),
            (_, None) => f.write_str(self.name()),
        }
    }
}
