//! Values as JSON, with exact integers and the shortest floats that read back the same.

use std::io::Write;

use crate::meaning::{Number, numbers};
use crate::message::{List, Value};
use crate::runtime::text;

/// Unlike serde_json, this also escapes what JSON allows but a terminal would obey.
pub fn string(value: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    if text::is_simple(value.as_bytes()) {
        out.extend_from_slice(value.as_bytes());
    } else {
        for c in value.chars() {
            escaped_character(c, out);
        }
    }
    out.push(b'"');
}

#[inline]
fn escaped_character(c: char, out: &mut Vec<u8>) {
    match c {
        '"' => out.extend_from_slice(br#"\""#),
        '\\' => out.extend_from_slice(br"\\"),
        '\n' => out.extend_from_slice(br"\n"),
        '\r' => out.extend_from_slice(br"\r"),
        '\t' => out.extend_from_slice(br"\t"),
        _ => harmless_character(c, out),
    }
}

#[inline]
fn harmless_character(c: char, out: &mut Vec<u8>) {
    if text::is_unsafe(c) {
        write!(out, "\\u{:04x}", u32::from(c)).expect("writing to memory succeeds");
    } else {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// JSON has no NaN or infinity, so those are strings.
pub fn number(number: Number, out: &mut Vec<u8>) {
    if number.as_f64().is_finite() {
        number.write(out);
    } else {
        out.push(b'"');
        number.write(out);
        out.push(b'"');
    }
}

fn boolean(flag: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(if flag == 0 { b"false" } else { b"true" });
}

pub fn array<T>(
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    mut write_item: impl FnMut(T, &mut Vec<u8>),
) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(b", ");
        }
        write_item(item, out);
    }
    out.push(b']');
}

/// A list, or a list of lists for steps.
pub fn value(value: &Value, out: &mut Vec<u8>, mut write_bytes: impl FnMut(&[u8], &mut Vec<u8>)) {
    match value {
        Value::List(List::Unset) => out.extend_from_slice(b"null"),
        Value::List(values) => list(values, out, &mut write_bytes),
        Value::Steps(steps) => array(steps, out, |step, out| list(step, out, &mut write_bytes)),
    }
}

fn list(list: &List, out: &mut Vec<u8>, write_bytes: &mut impl FnMut(&[u8], &mut Vec<u8>)) {
    match list {
        List::Bytes(strings) => array(strings.iter(), out, write_bytes),
        List::Bool(flags) => array(flags.iter(), out, boolean),
        _ => array(numbers(list), out, number),
    }
}

/// A value that is all text.
pub fn text_value(text: &Value, out: &mut Vec<u8>) {
    value(text, out, |bytes, out| string(&String::from_utf8_lossy(bytes), out));
}

/// One flat list.
pub fn texts<'t>(texts: impl IntoIterator<Item = &'t [u8]>, out: &mut Vec<u8>) {
    array(texts, out, |bytes, out| string(&String::from_utf8_lossy(bytes), out));
}

/// JSON made with serde, for people to read as well.
pub fn pretty(value: &impl serde::Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    let mut serializer = serde_json::Serializer::pretty(HarmlessJson { out: &mut out });
    value.serialize(&mut serializer).expect("no map of ours has keys that JSON cannot hold");
    out.push(b'\n');
    out
}

/// Escapes what serde_json would leave to act on a terminal.
struct HarmlessJson<'a> {
    out: &'a mut Vec<u8>,
}

impl Write for HarmlessJson<'_> {
    fn write(&mut self, json: &[u8]) -> std::io::Result<usize> {
        for c in str::from_utf8(json).expect("serde_json writes whole characters").chars() {
            // serde_json escapes the line breaks within strings, so this one is its layout.
            if c == '\n' {
                self.out.push(b'\n');
            } else {
                harmless_character(c, self.out);
            }
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
