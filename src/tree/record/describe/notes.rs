//! What is odd about a record, and who gave its values their shapes.

use std::fmt::Write;
use std::ops::Range;

use super::KEY_WIDTH;
use crate::meaning::{Origin, Reading, Rules, Scene};
use crate::message::{Message, MessageType};
use crate::runtime::text::{self, counted, excerpt};

const NOTES_SHOWN: usize = 12;
const KEYS_NAMED: usize = 4;
/// From 0 to 1, with room for rounding.
const WITHIN_PICTURE: Range<f64> = -0.01..1.01;

/// Empty if there is nothing to say.
pub(super) fn paragraph(reading: &Reading, rules: &Rules) -> String {
    let notes = notes(reading, rules);
    if notes.is_empty() {
        return String::new();
    }
    let mut out = String::from("\n");
    for note in notes.iter().take(NOTES_SHOWN) {
        let _ = writeln!(out, "{note}");
    }
    if notes.len() > NOTES_SHOWN {
        let _ = writeln!(out, "... and {} like these", counted(notes.len() - NOTES_SHOWN, "more note"));
    }
    out
}

fn notes(reading: &Reading, rules: &Rules) -> Vec<String> {
    let Reading { message, meanings, scene } = reading;
    let mut notes = Vec::new();
    notes.extend(note_on_message(message));
    for (feature, meaning) in message.features.iter().zip(meanings) {
        if let Some(note) = &meaning.note {
            notes.push(format!("{}: {note}.", excerpt(feature.key, KEY_WIDTH)));
        }
    }
    if has_box_outside(scene) {
        notes.push("Some boxes reach outside 0 to 1; annotated.png draws them along its edge.".into());
    }
    for origin in [Origin::Hint, Origin::Metadata, Origin::Siblings, Origin::Tensor] {
        let keys = keys_shaped_by(origin, reading);
        if !keys.is_empty() {
            notes.push(format!(
                "Shape from {}: {}.",
                rules.name_of(origin),
                text::first_few(keys, KEYS_NAMED)
            ));
        }
    }
    notes
}

fn note_on_message(message: &Message) -> Option<String> {
    match message.message_type {
        MessageType::Numbered => Some(
            "Paths by field number are a guess. --proto FILE --message NAME gives names and types.".into(),
        ),
        MessageType::TooLarge(limit) => {
            Some(format!("It is over a limit, with {limit}, so only its bytes are shown."))
        }
        _ if message.has_unknown_fields => {
            Some("It also holds fields that no Example has; record.pb has every byte.".into())
        }
        _ => None,
    }
}

fn has_box_outside(scene: &Scene) -> bool {
    let Some(boxes) = &scene.boxes else { return false };
    boxes.iter().flat_map(|object| object.corners).any(|corner| !WITHIN_PICTURE.contains(&corner))
}

fn keys_shaped_by(origin: Origin, reading: &Reading) -> Vec<String> {
    let mut keys = Vec::new();
    for (feature, meaning) in reading.message.features.iter().zip(&reading.meanings) {
        if meaning.origin == origin && meaning.array().is_some() {
            keys.push(excerpt(feature.key, KEY_WIDTH));
        }
    }
    keys
}
