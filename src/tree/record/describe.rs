//! `record.txt` and `DAMAGED.txt`: a record in words.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{File, Reading, RecordFolder};
use crate::meaning::suggest::{self, Suggestion};
use crate::meaning::{Array, Content, Form, Item, Meaning, Origin, Rules, numbers, shape_text};
use crate::message::{Feature, Kind, List, MessageType};
use crate::runtime::text::{self, counted, excerpt, grouped};
use crate::table::LoadedRecord;

const KEYS_SHOWN: usize = 200;
const NOTES_SHOWN: usize = 12;
const KEYS_WITH_OFFERS: usize = 6;
const VALUES_WIDTH: usize = 46;

fn whereabouts(LoadedRecord { file_name, number, location, .. }: &LoadedRecord) -> String {
    let crate::container::Location { extent, compression, .. } = location;
    let stream = compression.map_or(String::new(), |name| format!(" of the inflated {name} stream"));
    format!("Record {number} of {}, at offset {}{stream}", text::printable(file_name), extent.start)
}

pub(super) fn damage(record: &RecordFolder) -> String {
    let (location, cause) =
        (&record.record.location, record.record.damage.as_ref().map(ToString::to_string).unwrap_or_default());
    format!(
        "{}, is damaged.\nCause: {cause}.\nNone of its {} is served. Other records are checked on their own.\n\
         `tfr check` lists all damage, and --skip-damaged leaves it out.\n",
        whereabouts(&record.record),
        counted(location.extent.end - location.extent.start, "byte"),
    )
}

pub(super) fn summary(record: &RecordFolder, reading: &Reading) -> String {
    let (message, size) = (&reading.message, record.payload().len());
    let (keys, name) = (counted(message.features.len(), "key"), text::printable(message.message_type.name()));
    let mut out = format!("{}: {name}, {}, {keys}\n\n", whereabouts(&record.record), counted(size, "byte"));
    out += &describe(record, reading, KEYS_SHOWN);
    let notes = notes(reading);
    if !notes.is_empty() {
        out.push('\n');
        notes.iter().take(NOTES_SHOWN).for_each(|note| _ = writeln!(out, "{note}"));
    }
    if notes.len() > NOTES_SHOWN {
        let _ = writeln!(out, "... and {} like these", counted(notes.len() - NOTES_SHOWN, "more note"));
    }
    out + &offers(reading)
}

/// A table of the first keys.
pub fn describe(record: &RecordFolder, reading: &Reading, most: usize) -> String {
    let features = &reading.message.features;
    if features.is_empty() {
        return "It has no features.\n".into();
    }
    let paths = main_paths(record, features.len().min(most));
    let rows = features.iter().zip(&reading.meanings).zip(paths).map(|((feature, meaning), path)| {
        let lists = feature.value.lists();
        let kind = lists.iter().find_map(List::kind).map_or("none", Kind::name);
        let length = if feature.value.is_steps() {
            counted(lists.len(), "step")
        } else {
            grouped(lists[0].len() as u64)
        };
        let values = excerpt(values(feature, meaning, &record.record.rules), VALUES_WIDTH);
        [excerpt(feature.key, 80), kind.into(), length, values, path]
    });
    let head = ["KEY", "KIND", "LENGTH", "FIRST VALUES", "PATH"].map(String::from);
    let mut out = text::table(&[head].into_iter().chain(rows).collect::<Vec<_>>());
    if features.len() > most {
        let _ =
            writeln!(out, "... and {}; record.json has them all", counted(features.len() - most, "more key"));
    }
    out
}

/// Each feature's first listed file, or the folder of its values.
fn main_paths(record: &RecordFolder, features: usize) -> Vec<String> {
    let mut paths = vec![String::new(); features];
    for (entry, file) in record.names.leaves().filter(|(entry, _)| record.names.is_listed(*entry)) {
        if let File::Of { feature, .. } = file
            && let Some(path) = paths.get_mut(*feature as usize).filter(|path| path.is_empty())
        {
            *path = record.names.path(entry);
        }
    }
    paths
}

fn typed(array: &Array) -> String {
    format!("{} {}", array.dtype, shape_text(&array.shape))
}

fn values(feature: &Feature, meaning: &Meaning, rules: &Rules) -> String {
    let lists = feature.value.lists();
    let first = |values: &mut dyn Iterator<Item = String>| {
        values.take(VALUES_WIDTH / 2).collect::<Vec<_>>().join(", ")
    };
    let sound = meaning.sample_rate.map_or(String::new(), |rate| format!("sound at {rate} Hz, "));
    match &meaning.form {
        Form::Nothing | Form::Unsorted => String::new(),
        Form::Numbers(array) | Form::Ragged(array) => {
            let names = rules.class_names(feature.key);
            let shown = lists.iter().flat_map(numbers).map(|number| {
                let name = names
                    .filter(|_| !array.dtype.is_float())
                    .and_then(|names| names.name(number.as_i128() as i64));
                name.map_or_else(|| number.to_string(), |name| format!("{number} ({})", excerpt(name, 30)))
            });
            let is_shaped =
                meaning.origin != Origin::Stored && !array.shape.is_empty() || array.shape.len() > 1;
            format!(
                "{sound}{}{}",
                if is_shaped { typed(array) + ": " } else { String::new() },
                first(&mut { shown })
            )
        }
        Form::Text => first(
            &mut lists
                .iter()
                .flat_map(List::strings)
                .map(|value| format!("\"{}\"", excerpt(value, VALUES_WIDTH))),
        ),
        Form::One(item) => sound + &item_text(item),
        Form::Many { items, .. } => {
            items.first().map_or(String::new(), |item| format!("{} x {}", items.len(), item_text(item)))
        }
    }
}

fn item_text(item: &Item) -> String {
    let size = text::size(item.stored.len() as u64);
    match &item.content {
        Content::Text => format!("\"{}\"", excerpt(item.stored, VALUES_WIDTH)),
        Content::File { file_type, pixels: Some(pixels), .. } => {
            format!("{}, {}, {size}", file_type.name(), typed(pixels))
        }
        Content::File { file_type, pixels: None, .. } => format!("{}, {size}", file_type.name()),
        Content::Strings { array, strings } => {
            format!(
                "strings {}: {}",
                shape_text(&array.shape),
                strings.first().map(item_text).unwrap_or_default()
            )
        }
        Content::Array(array) => {
            let stored =
                crate::render::npy::as_stored(array).filter(|_| array.dtype.is_real()).unwrap_or_default();
            let values: Vec<_> = array.dtype.read(stored).take(8).map(|number| number.to_string()).collect();
            format!("{}{}{}", typed(array), if values.is_empty() { "" } else { ": " }, values.join(", "))
        }
        Content::Opaque => {
            format!(
                "{size}:{}",
                item.stored.iter().take(16).map(|byte| format!(" {byte:02x}")).collect::<String>()
            )
        }
    }
}

fn notes(Reading { message, meanings, scene }: &Reading) -> Vec<String> {
    let mut notes = Vec::new();
    match message.message_type {
        MessageType::Numbered => notes.push(
            "Paths by field number are a guess. --proto FILE --message NAME gives names and types.".into(),
        ),
        MessageType::TooLarge(limit) => {
            notes.push(format!("It is over a limit, with {limit}, so only its bytes are shown."))
        }
        _ if message.has_unknown_fields => {
            notes.push("It also holds fields that no Example has; record.pb has every byte.".into())
        }
        _ => {}
    }
    let keys = || message.features.iter().map(|feature| excerpt(feature.key, 80)).zip(meanings);
    notes.extend(keys().filter_map(|(key, meaning)| Some(format!("{key}: {}.", meaning.note.as_ref()?))));
    if scene
        .boxes
        .iter()
        .flatten()
        .flat_map(|object| object.corners)
        .any(|corner| !(-0.01..1.01).contains(&corner))
    {
        notes.push("Some boxes reach outside 0 to 1; annotated.png draws them along its edge.".into());
    }
    for origin in [Origin::Hint, Origin::Metadata, Origin::Siblings, Origin::Tensor] {
        let mut shaped = keys()
            .filter(|(_, meaning)| meaning.origin == origin && meaning.array().is_some())
            .map(|(key, _)| key)
            .peekable();
        if shaped.peek().is_some() {
            notes.push(format!("Shape from {}: {}.", origin.name(), text::first_few(shaped, 4)));
        }
    }
    notes
}

/// A glob for this key and its like: `*/image` for `12/image`.
fn pattern(key: &[u8]) -> String {
    let key = String::from_utf8_lossy(key);
    let parts = key.split('/').map(|part| {
        if text::is_digits(part) && key.contains(char::is_alphabetic) {
            "*".into()
        } else {
            glob::Pattern::escape(part)
        }
    });
    parts.collect::<Vec<_>>().join("/").replace('\u{fffd}', "?")
}

fn offers(Reading { message, meanings, .. }: &Reading) -> String {
    let (mut seen, mut rows) = (BTreeSet::new(), Vec::new());
    let undeclared =
        message.features.iter().zip(meanings).filter(|(_, meaning)| meaning.origin == Origin::Stored);
    for (Feature { key, value }, meaning) in undeclared.take(KEYS_SHOWN) {
        if seen.len() == KEYS_WITH_OFFERS || key.len() > 200 || seen.contains(&pattern(key)) {
            continue;
        }
        let Some(list) = value.lists().iter().find(|list| !list.is_empty()) else { continue };
        let offers = match (&meaning.form, meaning.items().first(), list.strings().next()) {
            (_, Some(Item { stored, content: Content::Opaque }), _) => {
                suggest::for_bytes(message, key, stored, false)
            }
            (Form::Text, _, Some(text)) => suggest::for_bytes(message, key, text, true),
            (Form::Numbers(_), ..) if meaning.sample_rate.is_none() => {
                suggest::for_numbers(message, key, list).into_iter().collect()
            }
            _ => Vec::new(),
        };
        for Suggestion { spec, first_values } in offers {
            let values: Vec<_> = first_values.iter().map(ToString::to_string).collect();
            let comment = if values.is_empty() { String::new() } else { format!("# {}", values.join(", ")) };
            rows.push([format!("  --as {}", text::shell_word(&format!("{}={spec}", pattern(key)))), comment]);
            seen.insert(pattern(key));
        }
    }
    if rows.is_empty() {
        return String::new();
    }
    format!(
        "\nNothing stores the type or shape of these values. Options that fit, the likeliest first:\n{}",
        text::table(&rows)
    )
}
