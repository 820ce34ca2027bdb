//! The file of a record that stands for a feature's media outside the record.

use super::{FileForm, RecordFile};
use crate::meaning::{Content, Form, Item, Meaning};

/// For a value that has media.
pub fn media_file_of_item(feature: usize, index: usize, item: &Item) -> RecordFile {
    let form = if matches!(item.content, Content::File { .. }) { FileForm::File } else { FileForm::Png };
    RecordFile::of_item(feature, index, form)
}

/// For a feature whose media is one file.
pub fn media_file(feature: usize, meaning: &Meaning) -> RecordFile {
    if meaning.sample_rate.is_some() {
        return RecordFile::of_feature(feature, FileForm::Wav);
    }
    match &meaning.form {
        Form::One(item) => media_file_of_item(feature, 0, item),
        _ => RecordFile::of_feature(feature, FileForm::Png),
    }
}
