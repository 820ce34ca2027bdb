//! The one file that stands for a picture, a sound or another well-known file outside its record.

use super::{File, Part};
use crate::meaning::{Content, FileType, Form, Item, Meaning};
use crate::render::{png, wav};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Media {
    File {
        file_type: FileType,
        size: u64,
    },
    /// A list of values, some of which are files.
    Folder,
}

/// A value's type, size and part.
pub fn media_of_item(item: &Item) -> Option<(FileType, u64, Part)> {
    match &item.content {
        Content::File { file_type, file, .. } => Some((*file_type, file.len() as u64, Part::File)),
        Content::Array(array) if array.is_picture() => {
            Some((FileType::PNG, png::picture_size(array), Part::Png))
        }
        _ => None,
    }
}

/// With the file in the record that has the same bytes.
#[inline]
pub fn media_of(feature: usize, meaning: &Meaning) -> Option<(Media, File)> {
    let file = |item, part| File::Of { feature: feature as u32, item, part };
    match (&meaning.form, meaning.array()) {
        (_, Some(samples)) if meaning.sample_rate.is_some() => {
            Some((Media::File { file_type: FileType::Wav, size: wav::size(samples) }, file(None, Part::Wav)))
        }
        (Form::Numbers(array), _) if meaning.is_picture() => Some((
            Media::File { file_type: FileType::PNG, size: png::picture_size(array) },
            file(None, Part::Png),
        )),
        (Form::One(item), _) => media_of_item(item)
            .map(|(file_type, size, part)| (Media::File { file_type, size }, file(Some(0), part))),
        (Form::Many { items, .. }, _) => items
            .iter()
            .any(|item| media_of_item(item).is_some())
            .then(|| (Media::Folder, file(None, Part::Json))),
        _ => None,
    }
}
