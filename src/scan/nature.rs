//! A meaning, without what may differ between healthy records.

use crate::meaning::{Content, DType, Form, Item, Meaning};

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
    /// None for an empty list of bytes, which could be a list of anything.
    pub(super) fn of(meaning: &Meaning, values: u64) -> Option<Self> {
        match &meaning.form {
            Form::Numbers(array) | Form::Ragged(array) => Some(Self::Numbers(array.dtype)),
            Form::Text if values > 0 => Some(Self::Text),
            Form::Text | Form::Nothing => None,
            Form::Unsorted => Some(Self::Assorted),
            Form::One(_) | Form::Many { .. } => {
                let mut natures = meaning.items().iter().map(Self::of_item);
                let first = natures.next()?;
                Some(if natures.all(|nature| nature == first) { first } else { Self::Assorted })
            }
        }
    }

    fn of_item(item: &Item) -> Self {
        match &item.content {
            Content::Text => Self::Text,
            Content::File { pixels: Some(pixels), .. } => Self::Picture(pixels.dtype),
            Content::File { pixels: None, .. } => Self::File,
            Content::Array(array) => Self::Array(array.dtype),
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
