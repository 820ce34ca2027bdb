//! The one file that stands for a picture, a sound or another well-known file outside its record.

use super::{png, wav};
use crate::meaning::{Content, FileType, Form, Item, Meaning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    File {
        file_type: FileType,
        size: u64,
    },
    /// A list of values, some of which are files.
    Folder,
}

impl Media {
    #[inline]
    pub fn of(meaning: &Meaning) -> Option<Self> {
        if meaning.sample_rate.is_some()
            && let Some(samples) = meaning.array()
        {
            return Some(Self::File { file_type: FileType::Wav, size: wav::size(&samples.shape) });
        }
        if meaning.clip_count() > 0 {
            return Some(Self::Folder);
        }
        match &meaning.form {
            Form::Numbers(array) | Form::Octets(array) if meaning.is_picture() => {
                Some(Self::File { file_type: FileType::PNG, size: png::picture_size(array) })
            }
            Form::One(item) => Self::of_item(item),
            Form::Many { items, .. } if items.iter().any(|item| Self::of_item(item).is_some()) => {
                Some(Self::Folder)
            }
            _ => None,
        }
    }

    /// One value is never a folder.
    pub fn of_item(item: &Item) -> Option<Self> {
        match &item.content {
            Content::File { file_type, file, .. } => {
                Some(Self::File { file_type: *file_type, size: file.len() as u64 })
            }
            Content::Array(array) if array.is_picture() => {
                Some(Self::File { file_type: FileType::PNG, size: png::picture_size(array) })
            }
            _ => None,
        }
    }
}
