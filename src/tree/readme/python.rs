//! The lines of Python in a dataset's `README.txt`, which load its own features.

use std::cmp::Reverse;
use std::fmt::Write;

use crate::meaning::{Array, Form, Reading, Rules};
use crate::message::Role;
use crate::options::View;
use crate::render::media::Media;
use crate::runtime::text::{self, quoted};
use crate::tree::names::{KeyPlace, NamesBuilder, ROOT};
use crate::tree::record::{FileForm, RecordFile, RecordFolder};
use crate::tree::subject::Subject;

const KEYS_LOADED: usize = 4;
const KEYS_CONSIDERED: usize = 1000;
const VARIABLE_CHARACTERS: usize = 24;
/// Beside a picture, keys that end so only describe it.
const DESCRIBING_WORDS: [&[u8]; 4] = [b"height", b"width", b"format", b"shape"];

const IMPORTS: &str = "
In Python, started in this folder:

    import json, os
    import numpy as np

";

/// Which file a key has depends on all records, so the lines that we print have to look.
const LOAD: &str = r#"    def load(key):
        """A feature of all records: one array, or a list where records differ."""
        path = "arrays/" + key
        if os.path.exists(path + ".jsonl"):
            return [json.loads(line) for line in open(path + ".jsonl", "rb")]
        for ending in (".npy", ".bytes.npy"):
            if os.path.exists(path + ending):
                return np.load(path + ending, mmap_mode="r")  # read only when used
        if os.path.exists(path + ".present.npy"):  # masked where a record lacks it
            return np.ma.array(np.load(path + ".filled.npy"), mask=~np.load(path + ".present.npy"))
        rows = np.load(path + ".values.npy", mmap_mode="r")
        for ending in (".step_offsets.npy", ".offsets.npy"):
            if os.path.exists(path + ending):
                ends = np.load(path + ending)
                rows = [rows[a:b] for a, b in zip(ends, ends[1:])]
        if os.path.exists(path + ".shapes.npy"):
            rows = [row.reshape(shape) for row, shape in zip(rows, np.load(path + ".shapes.npy"))]
        return rows
"#;

const ABOUT_ARRAYS: &str = "
Row i of each array is record i, like x_train[i] and y_train[i] of mnist.load_data().
The first use of arrays/ reads the dataset once; what it learns is saved.
For shuffled training, the Python package tfr_mount is much faster than these files.
";

/// `path` is that of the record's folder.
pub(super) fn example(subject: &Subject, path: &str, record: &RecordFolder, reading: &Reading) -> String {
    let features = main_features(reading, &subject.dataset().rules);
    let mut out = String::from(IMPORTS);
    if subject.has(View::Records) {
        out += &loading_the_record(path, record, &features);
    }
    if subject.has(View::Arrays) && !features.is_empty() {
        out += &loading_arrays(reading, &features);
    }
    out
}

/// The derived order is that in which someone would load features.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Interest {
    is_picture: bool,
    is_class: bool,
    array_bytes: u64,
}

/// The positions of the features that someone would load first: the picture, its classes, then the largest.
fn main_features(reading: &Reading, rules: &Rules) -> Vec<usize> {
    let Reading { message, meanings, scene } = reading;
    let mut features = Vec::new();
    let has_arrays =
        |&(position, _): &(usize, _)| !matches!(message.role(position), Role::Positional | Role::Inner);
    for (position, meaning) in meanings.iter().enumerate().filter(has_arrays).take(KEYS_CONSIDERED) {
        let key = message.features[position].key;
        let describes_picture =
            scene.picture.is_some() && DESCRIBING_WORDS.iter().any(|word| key.ends_with(word));
        if !describes_picture && !matches!(meaning.form, Form::Nothing) {
            features.push(position);
        }
    }
    features.sort_by_key(|&position| {
        Reverse(Interest {
            is_picture: scene.picture == Some(position),
            is_class: rules.is_class_key(message.features[position].key),
            array_bytes: meanings[position].array().map_or(0, Array::size),
        })
    });
    features.truncate(KEYS_LOADED);
    features
}

fn loading_the_record(path: &str, record: &RecordFolder, features: &[usize]) -> String {
    let json_path = quoted(&format!("{path}/record.json"));
    let mut out = format!("    record = json.load(open({json_path}, \"rb\"))\n");
    if let Some(array) = features.iter().find_map(|&feature| array_path(record, feature)) {
        let _ = writeln!(out, "    first = np.load({})", quoted(&format!("{path}/{array}")));
    }
    out
}

/// That of the whole feature, or else of its first value.
fn array_path(record: &RecordFolder, feature: usize) -> Option<String> {
    let whole = record.path_of(RecordFile::of_feature(feature, FileForm::Npy));
    whole.or_else(|| record.path_of(RecordFile::of_item(feature, 0, FileForm::Npy)))
}

fn loading_arrays(reading: &Reading, features: &[usize]) -> String {
    let mut out = format!("\n{LOAD}\n");
    let mut taken = Vec::new();
    for &feature in features {
        let key = reading.message.features[feature].key;
        let _ = writeln!(out, "    {} = load({})", variable(key, &mut taken), quoted(&key_path(key)));
    }
    if let Some(picture) = resizable_picture(reading) {
        let key = reading.message.features[picture].key;
        let path = quoted(&format!("arrays/{}.224x224.npy", key_path(key)));
        let _ = writeln!(out, "    resized = np.load({path}, mmap_mode=\"r\")  # any size");
    }
    out + ABOUT_ARRAYS
}

fn resizable_picture(reading: &Reading) -> Option<usize> {
    let picture = reading.scene.picture?;
    let meaning = &reading.meanings[picture];
    let has_pixels = meaning.array().is_some() && Media::of(meaning).is_some();
    has_pixels.then_some(picture)
}

/// The path of a key's files, without their extension.
fn key_path(key: &[u8]) -> String {
    let mut names = NamesBuilder::<()>::default();
    let KeyPlace { folder, stem } = names.place(key);
    if folder == ROOT { stem.into() } else { format!("{}/{stem}", names.path(folder)) }
}

/// A name of Python's for a key's array. `taken` has a word for each earlier variable.
fn variable(key: &[u8], taken: &mut Vec<String>) -> String {
    let word = telling_word(key);
    // The prefix keeps any key from being a keyword or hiding a built-in.
    let mut name = format!("all_{word}");
    if taken.contains(&word) {
        let _ = write!(name, "_{}", taken.len());
    }
    taken.push(word);
    name
}

/// `image` for `image/encoded`, in the characters of a Python name.
fn telling_word(key: &[u8]) -> String {
    let key = String::from_utf8_lossy(key).to_lowercase();
    let word = key.split('/').rfind(|word| *word != "encoded" && !text::is_digits(word)).unwrap_or("value");
    word.chars().take(VARIABLE_CHARACTERS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
