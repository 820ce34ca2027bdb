//! Values as JSON, with exact integers and the shortest floats that read back the same.

use std::io::Write;

use crate::meaning::{Number, numbers};
use crate::message::{List, Value};
use crate::runtime::text;

/// Also escapes what JSON allows but a terminal would obey.
pub fn string(value: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    if text::is_simple(value.as_bytes()) {
        out.extend_from_slice(value.as_bytes());
    } else {
        for c in value.chars() {
            match c {
                '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default().map(|c| c as u8)),
                _ if text::is_unsafe(c) => _ = write!(out, "\\u{:04x}", c as u32),
                _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }
    out.push(b'"');
}

/// JSON has no NaN or infinity, so those are strings.
pub fn number(number: Number, out: &mut Vec<u8>) {
    let quote: &[u8] = if number.as_f64().is_finite() { b"" } else { b"\"" };
    out.extend_from_slice(quote);
    number.write(out);
    out.extend_from_slice(quote);
}

pub fn array<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(b", ");
        }
        write(item, out);
    }
    out.push(b']');
}

/// A list, or a list of lists for steps. `bytes` writes each bytes value.
pub fn value(value: &Value, out: &mut Vec<u8>, mut bytes: impl FnMut(&[u8], &mut Vec<u8>)) {
    let mut list = |list: &List, out: &mut Vec<u8>| match list {
        List::Bytes(strings) => array(strings.iter(), out, &mut bytes),
        List::Bool(flags) => array(flags.iter(), out, |flag, out| _ = write!(out, "{}", flag != 0)),
        _ => array(numbers(list), out, number),
    };
    match value {
        Value::List(List::Unset) => out.extend_from_slice(b"null"),
        Value::List(values) => list(values, out),
        Value::Steps(steps) => array(steps, out, list),
    }
}

/// A value that is all text.
pub fn text_value(text: &Value, out: &mut Vec<u8>) {
    value(text, out, |bytes, out| string(&String::from_utf8_lossy(bytes), out));
}

/// JSON made with serde, for people to read as well.
pub fn pretty(value: &impl serde::Serialize) -> Vec<u8> {
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut out = Vec::new();
    for c in json.chars().chain(['\n']) {
        match c {
            '\u{7f}'.. if text::is_unsafe(c) => _ = write!(out, "\\u{:04x}", c as u32),
            _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    out
}
