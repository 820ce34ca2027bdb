//! The file of a record that stands for a feature's media outside the record.

use super::{File, Part};
use crate::meaning::{Content, Form, Item, Meaning};

/// For a value that has media.
pub fn media_file_of_item(feature: usize, index: usize, item: &Item) -> File {
    let part = if matches!(item.content, Content::File { .. }) { Part::File } else { Part::Png };
    File::Of { feature: feature as u32, item: Some(index as u32), part }
}

/// For a feature whose media is one file.
pub fn media_file(feature: usize, meaning: &Meaning) -> File {
    let of_feature = |part| File::Of { feature: feature as u32, item: None, part };
    match &meaning.form {
        _ if meaning.sample_rate.is_some() => of_feature(Part::Wav),
        Form::One(item) => media_file_of_item(feature, 0, item),
        _ => of_feature(Part::Png),
    }
}
