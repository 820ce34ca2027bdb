//! Guesses at what undeclared values are, as `--as` options to paste.

use std::collections::BTreeSet;

use super::KEYS_SHOWN;
use crate::meaning::suggest::{self, Suggestion};
use crate::meaning::{Content, Form, Item, Meaning, Origin, Reading};
use crate::message::{Feature, Message};
use crate::runtime::text;

const KEYS_WITH_OFFERS: usize = 6;
const LONGEST_KEY: usize = 200;

/// Empty if nothing fits.
pub(super) fn paragraph(reading: &Reading) -> String {
    let features = reading.message.features.iter().zip(&reading.meanings);
    let undeclared = features.filter(|(_, meaning)| meaning.origin == Origin::Stored);
    let mut offered_globs = BTreeSet::new();
    let mut rows = Vec::new();
    for (feature, meaning) in undeclared.take(KEYS_SHOWN) {
        if offered_globs.len() == KEYS_WITH_OFFERS {
            break;
        }
        if feature.key.len() > LONGEST_KEY {
            continue;
        }
        let glob = glob_for(feature.key);
        if offered_globs.contains(&glob) {
            continue;
        }
        let suggestions = suggestions(&reading.message, feature, meaning);
        if !suggestions.is_empty() {
            rows.extend(suggestions.iter().map(|suggestion| row(&glob, suggestion)));
            offered_globs.insert(glob);
        }
    }
    if rows.is_empty() {
        return String::new();
    }
    let table = text::table(&rows);
    format!(
        "\nNothing stores the type or shape of these values. Options that fit, the likeliest first:\n{table}"
    )
}

/// They are judged by the feature's first values.
fn suggestions(message: &Message, feature: &Feature, meaning: &Meaning) -> Vec<Suggestion> {
    let Feature { key, value } = feature;
    let Some(list) = value.lists().iter().find(|list| !list.is_empty()) else { return Vec::new() };
    if let Some(Item { stored, content: Content::Opaque }) = meaning.items().first() {
        return suggest::for_bytes(message, key, stored, false);
    }
    if matches!(meaning.form, Form::Text)
        && let Some(text) = list.strings().next()
    {
        return suggest::for_bytes(message, key, text, true);
    }
    if matches!(meaning.form, Form::Numbers(_)) && meaning.sample_rate.is_none() {
        return suggest::for_numbers(message, key, list).into_iter().collect();
    }
    Vec::new()
}

/// The option, and a comment with the values that it would give.
fn row(glob: &str, suggestion: &Suggestion) -> [String; 2] {
    let hint = format!("{glob}={}", suggestion.spec);
    let option = format!("  --as {}", text::shell_word(&hint));
    let values: Vec<String> = suggestion.first_values.iter().map(ToString::to_string).collect();
    let comment = if values.is_empty() { String::new() } else { format!("# {}", values.join(", ")) };
    [option, comment]
}

/// A glob for this key and its like: `*/image` for `12/image`.
fn glob_for(key: &[u8]) -> String {
    let key = String::from_utf8_lossy(key);
    // A key of numbers alone would become a glob for any key.
    let has_a_word = key.contains(char::is_alphabetic);
    let mut parts = Vec::new();
    for part in key.split('/') {
        if has_a_word && text::is_digits(part) {
            parts.push("*".into());
        } else {
            parts.push(glob::Pattern::escape(part));
        }
    }
    parts.join("/").replace(char::REPLACEMENT_CHARACTER, "?")
}
