//! `record.json` and `KEY.json`. Bytes that are no text, and long text, are given as a file's path.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;

use super::{FileForm, RecordFile, bin_name};
use crate::meaning::is_text;
use crate::meaning::{Content, Form, Item, Meaning, Reading};
use crate::render::json;
use crate::runtime::limits;
use crate::runtime::text::key_text;
use crate::tree::names::Names;

pub(super) fn of_record(names: &Names<RecordFile>, reading: &Reading) -> Vec<u8> {
    let features = &reading.message.features;
    let files = StoredFiles::find(names, reading, 0..features.len() as u32);
    let mut out = Vec::new();
    out.extend_from_slice(b"{\"features\": ");
    write_features(reading, &files, false, &mut out);
    let is_written_list =
        |position: usize| features[position].value.is_steps() && !reading.message.role(position).is_extra();
    if (0..features.len()).any(is_written_list) {
        out.extend_from_slice(b", \"feature_lists\": ");
        write_features(reading, &files, true, &mut out);
    }
    out.extend_from_slice(b"}\n");
    out
}

pub(super) fn of_feature(names: &Names<RecordFile>, reading: &Reading, feature: u32) -> Vec<u8> {
    let files = StoredFiles::find(names, reading, feature..feature + 1);
    let mut out = Vec::new();
    write_value(reading, &files, feature, &mut out);
    out.push(b'\n');
    out
}

/// An object with the features that have steps, or with those that have none.
fn write_features(reading: &Reading, files: &StoredFiles, is_steps: bool, out: &mut Vec<u8>) {
    out.push(b'{');
    let mut is_first = true;
    for (position, feature) in reading.message.features.iter().enumerate() {
        if feature.value.is_steps() != is_steps || reading.message.role(position).is_extra() {
            continue;
        }
        if !is_first {
            out.extend_from_slice(b", ");
        }
        is_first = false;
        json::string(&key_text(feature.key), out);
        out.extend_from_slice(b": ");
        write_value(reading, files, position as u32, out);
    }
    out.push(b'}');
}

fn write_value(reading: &Reading, files: &StoredFiles, feature: u32, out: &mut Vec<u8>) {
    let value = &reading.message.features[feature as usize].value;
    let meaning = &reading.meanings[feature as usize];
    let mut index = 0;
    json::value(value, out, |bytes, out| {
        let id = ValueId { feature, index };
        index += 1;
        let Some(text) = text_of(meaning, id.index, bytes) else {
            return write_reference(files.path(id).as_deref(), bytes.len(), out);
        };
        // Text steps have no other file, so they are written out however long they are.
        if text.len() > limits::JSON_TEXT_BYTES
            && let Some(path) = files.path(id)
        {
            return write_reference(Some(&path), bytes.len(), out);
        }
        json::string(text, out);
    });
}

fn text_of<'b>(meaning: &Meaning, index: u32, bytes: &'b [u8]) -> Option<&'b str> {
    let is_shown = match meaning.items().get(index as usize) {
        _ if matches!(meaning.form, Form::Unsorted) => is_text(bytes),
        Some(item) => matches!(item.content, Content::Text),
        None => matches!(meaning.form, Form::Text),
    };
    if is_shown { str::from_utf8(bytes).ok() } else { None }
}

fn write_reference(path: Option<&str>, size: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"file\": ");
    match path {
        Some(path) => json::string(path, out),
        None => out.extend_from_slice(b"null"),
    }
    let _ = write!(out, ", \"bytes\": {size}}}");
}

/// One bytes value of a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ValueId {
    feature: u32,
    index: u32,
}

/// The files that hold some features' bytes values, just as they are stored.
struct StoredFiles<'n> {
    names: &'n Names<RecordFile>,
    /// The first such entry of each value, so that `KEY.jpg` beats `KEY.bin`.
    planned: HashMap<ValueId, u32>,
    /// For each feature that has bins, their folder.
    bin_folders: HashMap<u32, u32>,
}

impl<'n> StoredFiles<'n> {
    fn find(names: &'n Names<RecordFile>, reading: &Reading, features: Range<u32>) -> Self {
        let mut files = Self { names, planned: HashMap::new(), bin_folders: HashMap::new() };
        // A wide table would otherwise go through all of its names for each of its `KEY.json`.
        let meanings = &reading.meanings[features.start as usize..features.end as usize];
        if meanings.iter().all(|meaning| matches!(meaning.form, Form::Numbers(_))) {
            return files;
        }
        for (entry, file) in names.leaves() {
            match *file {
                RecordFile::Feature { feature, item: Some(index), form } if features.contains(&feature) => {
                    let item = reading.meanings[feature as usize].items().get(index as usize);
                    if holds_stored_bytes(form, item) {
                        files.planned.entry(ValueId { feature, index }).or_insert(entry);
                    }
                }
                RecordFile::Bins { feature, .. } if features.contains(&feature) => {
                    files.bin_folders.insert(feature, names.parent(entry));
                }
                _ => {}
            }
        }
        files
    }

    fn path(&self, value: ValueId) -> Option<String> {
        if let Some(&entry) = self.planned.get(&value) {
            return Some(self.names.path(entry));
        }
        let folder = *self.bin_folders.get(&value.feature)?;
        Some(format!("{}/{}", self.names.path(folder), bin_name(value.index)))
    }
}

fn holds_stored_bytes(form: FileForm, item: Option<&Item>) -> bool {
    match (form, item) {
        (FileForm::Stored, _) => true,
        // A file may be only a part of its value, as within a serialized tensor.
        (FileForm::File, Some(Item { stored, content: Content::File { file, .. } })) => {
            file.len() == stored.len()
        }
        _ => false,
    }
}
