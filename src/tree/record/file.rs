//! The files that a record can have, apart from their names and their bytes.

use serde::{Deserialize, Serialize};

/// A file's key in the cache has these fields. The low 20 bits are left for the parts of a stack.
const KIND_SHIFT: u32 = 60;
const FEATURE_SHIFT: u32 = 40;
const ITEM_SHIFT: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RecordFile {
    Summary,
    Json,
    Payload,
    Frame,
    Annotated,
    Damage,
    /// A file of a whole feature, or of one of its bytes values.
    Feature {
        feature: u32,
        item: Option<u32>,
        form: FileForm,
    },
    /// A file of a whole feature as it is guessed to be. It is planned whether or not it exists.
    Guess {
        feature: u32,
        form: FileForm,
    },
    /// Not a file: it marks the folder of a feature's bins.
    Bins {
        feature: u32,
        /// How many bins the features before it have.
        first: u32,
        count: u32,
    },
}

/// The form in which a file gives a feature or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileForm {
    Json,
    Text,
    Npy,
    /// The steps of a ragged feature, end to end.
    Values,
    /// Where each of those steps starts and ends.
    Offsets,
    /// Opaque values of one size, as the rows of an array.
    RawStack,
    Png,
    /// A picture's channels side by side.
    Channels,
    /// A stack of frames, to watch.
    Gif,
    Wav,
    /// The well-known file that the value is.
    File,
    Stored,
    /// One string of a tensor.
    Element(u32),
}

impl RecordFile {
    pub fn of_feature(feature: usize, form: FileForm) -> Self {
        Self::Feature { feature: feature as u32, item: None, form }
    }

    pub fn of_item(feature: usize, item: usize, form: FileForm) -> Self {
        Self::Feature { feature: feature as u32, item: Some(item as u32), form }
    }

    /// Distinct for all files that are made. Slices of the payload share keys: they are cached only
    /// as frames, where `File` and `Stored` are the same bytes.
    pub(super) fn cache_key(self) -> u64 {
        match self {
            // No record has both.
            Self::Summary | Self::Damage => 0,
            Self::Json => 1 << KIND_SHIFT,
            Self::Annotated | Self::Payload | Self::Bins { .. } => 2 << KIND_SHIFT,
            Self::Frame => (2 << KIND_SHIFT) | (1 << FEATURE_SHIFT),
            // It lies in the name space of the guessed record.
            Self::Guess { feature, form } => Self::of_feature(feature as usize, form).cache_key(),
            Self::Feature { feature, item, form } => {
                let item = item.map_or(0, |item| u64::from(item) + 1);
                (form.cache_kind() << KIND_SHIFT)
                    | (u64::from(feature) << FEATURE_SHIFT)
                    | (item << ITEM_SHIFT)
            }
        }
    }
}

impl FileForm {
    /// The kinds below these are of the record's own files.
    fn cache_kind(self) -> u64 {
        match self {
            Self::Json => 3,
            Self::Text => 4,
            Self::Npy => 5,
            Self::Values => 6,
            Self::Offsets => 7,
            Self::RawStack => 8,
            Self::Png => 9,
            Self::Channels => 10,
            Self::Wav => 11,
            Self::File | Self::Stored | Self::Element(_) => 12,
            Self::Gif => 13,
        }
    }
}
