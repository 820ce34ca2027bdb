//! Meanings: what a feature's bytes are, be it a picture, a tensor, text or nothing that we know.
//!
//! Deciding reads headers and never decodes pixels.

mod array;
mod clips;
mod declaration;
mod declared_picture;
mod derive;
mod dtype;
mod encoding;
mod fingerprint;
pub mod guess;
mod hint;
mod interpret;
mod key_pattern;
mod number;
mod octets;
pub mod picture;
mod plain;
mod reading;
mod rules;
mod scene;
mod siblings;
pub mod sidecars;
mod signature;
pub mod tensor;
mod wording;

use std::fmt::{self, Display};

pub use array::{Array, Data, Shape, is_channels_first, shape_text};
pub use clips::Clip;
pub use declared_picture::DeclaredPicture;
pub use derive::{NumberedName, step_in_a_stack};
pub use dtype::DType;
pub use encoding::Encoding;
pub use fingerprint::RULES_REVISION;
pub use hint::{Hint, HintSource};
pub use interpret::{as_plain_words, interpret, interpret_all, is_value, pixels_of};
pub use key_pattern::KeyPattern;
pub use number::{Number, numbers, whole_float, whole_numbers};
pub use octets::octets_of;
pub use picture::{Picture, PictureFormat};
pub use plain::is_plain;
pub use reading::Reading;
pub use rules::Rules;
pub use scene::{BoundingBox, Class, Scene, folder_of_key, names_a_mask, names_classes};
pub use siblings::names_pixels;
pub use signature::FileType;
pub use wording::is_text;

/// Who said what a value is, from the least authority to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Stored,
    Header,
    Tensor,
    Siblings,
    Metadata,
    Hint,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stored => "the stored list",
            Self::Header => "its header",
            Self::Tensor => "the serialized tensor",
            Self::Siblings => "sibling features",
            Self::Metadata => "the dataset's metadata",
            Self::Hint => "--as",
        }
    }
}

/// Why a feature shows less than it might.
#[derive(Clone, Debug)]
pub enum Note {
    /// A hint or the metadata does not fit the value.
    Misfit(String),
    OverLimit(String),
    BrokenPicture,
}

impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Misfit(reason) | Self::OverLimit(reason) => f.write_str(reason),
            Self::BrokenPicture => {
                f.write_str("the picture's header is broken or unsupported, so it has no pixels")
            }
        }
    }
}

/// One bytes value.
#[derive(Clone, Debug)]
pub struct Item<'a> {
    pub stored: &'a [u8],
    pub content: Content<'a>,
}

/// What one bytes value is.
#[derive(Clone, Debug)]
pub enum Content<'a> {
    Text,
    /// A well-known file, with its pixels if it is a picture that can be decoded.
    File {
        file_type: FileType,
        file: &'a [u8],
        pixels: Option<Array<'a>>,
    },
    Array(Array<'a>),
    /// A serialized tensor of strings, and each of them.
    Strings {
        array: Array<'a>,
        strings: Vec<Item<'a>>,
    },
    /// Bytes of no known type.
    Opaque,
}

/// What the values of a feature are, taken together.
#[derive(Debug)]
pub enum Form<'a> {
    /// The feature has no kind.
    Nothing,
    Numbers(Array<'a>),
    /// Numeric steps of unequal length, end to end.
    Ragged(Array<'a>),
    /// Values of one byte each, as one array.
    Octets(Array<'a>),
    /// Every value is text.
    Text,
    One(Item<'a>),
    /// Several values, and their arrays stacked if they are alike.
    Many {
        items: Vec<Item<'a>>,
        stack: Option<Array<'a>>,
    },
    /// Steps of several kinds, or more values than get a file each.
    Unsorted,
}

#[derive(Debug)]
pub struct Meaning<'a> {
    pub form: Form<'a>,
    pub origin: Origin,
    /// A list by nature: it may hold one value here, and more elsewhere.
    pub is_list: bool,
    pub sample_rate: Option<u32>,
    /// The sample rate of each of its sounds, if it is a sequence of them.
    pub clip_rate: Option<u32>,
    pub note: Option<Note>,
}

impl<'a> Item<'a> {
    /// Its pixels or numbers.
    pub fn array(&self) -> Option<&Array<'a>> {
        match &self.content {
            Content::File { pixels, .. } => pixels.as_ref(),
            Content::Array(array) => Some(array),
            Content::Text | Content::Strings { .. } | Content::Opaque => None,
        }
    }

    /// About how much memory it takes, without what it borrows.
    pub fn weight(&self) -> usize {
        match &self.content {
            Content::Strings { strings, .. } => size_of::<Self>() + size_of_val(strings.as_slice()),
            _ => size_of::<Self>(),
        }
    }

    pub fn is_picture(&self) -> bool {
        match &self.content {
            Content::File { file_type, .. } => matches!(file_type, FileType::Picture(_)),
            Content::Array(array) => array.is_picture(),
            _ => false,
        }
    }
}

impl<'a> Meaning<'a> {
    /// What `KEY.npy` holds.
    pub fn array(&self) -> Option<&Array<'a>> {
        match &self.form {
            Form::Numbers(array) | Form::Octets(array) => Some(array),
            Form::One(item) => item.array(),
            Form::Many { stack, .. } => stack.as_ref(),
            _ => None,
        }
    }

    /// All of its arrays, in order: its numbers, or those of its values that are arrays or pictures.
    pub fn arrays(&self) -> impl Iterator<Item = &Array<'a>> {
        let numbers = match &self.form {
            Form::Numbers(array) | Form::Ragged(array) | Form::Octets(array) => Some(array),
            _ => None,
        };
        numbers.into_iter().chain(self.items().iter().filter_map(Item::array))
    }

    pub fn items(&self) -> &[Item<'a>] {
        match &self.form {
            Form::One(item) => std::slice::from_ref(item),
            Form::Many { items, .. } => items,
            _ => &[],
        }
    }

    /// Whether the feature is one picture, be it a file, raw pixels or numbers in a declared shape.
    pub fn is_picture(&self) -> bool {
        match &self.form {
            Form::One(item) => item.is_picture(),
            Form::Numbers(array) | Form::Octets(array) => {
                !self.is_list && self.sample_rate.is_none() && array.is_picture()
            }
            _ => false,
        }
    }
}
