//! A feature's first values, in a few words.

use std::fmt::Write;

use crate::meaning::sidecars::LabelMap;
use crate::meaning::{Array, Content, Form, Item, Meaning, Number, Origin, Rules, numbers, shape_text};
use crate::message::{Feature, List};
use crate::render::npy;
use crate::runtime::text::{self, excerpt};

const WIDTH: usize = 46;
/// With their commas, so many values overfill the width, however short they are.
const ENOUGH_VALUES: usize = WIDTH / 2;
const CLASS_NAME_WIDTH: usize = 30;
const ELEMENTS_SHOWN: usize = 8;
const BYTES_SHOWN: usize = 16;

pub fn of_feature(feature: &Feature, meaning: &Meaning, rules: &Rules) -> String {
    let preview = match &meaning.form {
        Form::Nothing | Form::Unsorted => String::new(),
        Form::Numbers(array) | Form::Ragged(array) => {
            sound_prefix(meaning) + &of_numbers(feature, array, meaning.origin, rules)
        }
        Form::Octets(array) => format!("{}, a byte in each value", type_and_shape(array)),
        Form::Text => first_values(feature.value.lists().iter().flat_map(List::strings).map(in_quotes)),
        Form::One(item) => sound_prefix(meaning) + &of_item(item),
        Form::Many { items, .. } => match items.first() {
            Some(first) => format!("{} x {}", items.len(), of_item(first)),
            None => String::new(),
        },
    };
    excerpt(preview, WIDTH)
}

fn sound_prefix(meaning: &Meaning) -> String {
    match meaning.sample_rate {
        Some(rate) => format!("sound at {rate} Hz, "),
        None => String::new(),
    }
}

fn of_numbers(feature: &Feature, array: &Array, origin: Origin, rules: &Rules) -> String {
    let class_names = if array.dtype.is_float() { None } else { rules.class_names(feature.key) };
    let all = feature.value.lists().iter().flat_map(numbers);
    let values = first_values(all.map(|number| with_class_name(number, class_names)));

    let has_declared_shape = origin != Origin::Stored && !array.shape.is_empty();
    if has_declared_shape || array.shape.len() > 1 {
        return format!("{}: {values}", type_and_shape(array));
    }
    values
}

fn with_class_name(number: Number, names: Option<&LabelMap>) -> String {
    match names.and_then(|names| names.name(number.as_i128() as i64)) {
        Some(name) => format!("{number} ({})", excerpt(name, CLASS_NAME_WIDTH)),
        None => number.to_string(),
    }
}

pub fn of_item(item: &Item) -> String {
    let size = text::size(item.stored.len() as u64);
    match &item.content {
        Content::Text => in_quotes(item.stored),
        Content::File { file_type, pixels: Some(pixels), .. } => {
            format!("{}, {}, {size}", file_type.name(), type_and_shape(pixels))
        }
        Content::File { file_type, pixels: None, .. } => format!("{}, {size}", file_type.name()),
        Content::Strings { array, strings } => {
            let mut out = format!("strings {}: ", shape_text(&array.shape));
            if let Some(first) = strings.first() {
                out += &of_item(first);
            }
            out
        }
        Content::Array(array) => of_array(array),
        Content::Opaque => {
            let mut out = format!("{size}:");
            for byte in item.stored.iter().take(BYTES_SHOWN) {
                let _ = write!(out, " {byte:02x}");
            }
            out
        }
    }
}

/// Its elements are shown only if nothing has to be decoded for them.
fn of_array(array: &Array) -> String {
    let mut out = type_and_shape(array);
    if array.dtype.is_real()
        && let Some(stored) = npy::as_stored(array)
    {
        let mut separator = ": ";
        for element in array.dtype.read(stored).take(ELEMENTS_SHOWN) {
            let _ = write!(out, "{separator}{element}");
            separator = ", ";
        }
    }
    out
}

fn type_and_shape(array: &Array) -> String {
    format!("{} {}", array.dtype, shape_text(&array.shape))
}

fn in_quotes(text: &[u8]) -> String {
    format!("\"{}\"", excerpt(text, WIDTH))
}

fn first_values(values: impl Iterator<Item = String>) -> String {
    let first: Vec<String> = values.take(ENOUGH_VALUES).collect();
    first.join(", ")
}
