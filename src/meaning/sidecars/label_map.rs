//! Class names: a label map in protobuf's text or binary format, a table, or a list of names.

use std::collections::BTreeMap;

use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};

use super::{class_list, pbtxt};
use crate::message::proto::{self, LabelMapItem};
use crate::runtime::{limits, text};

#[derive(Clone, Debug)]
pub struct LabelMap {
    /// The name of the file that it came from.
    pub origin: String,
    pub items: BTreeMap<i64, LabelMapEntry>,
    /// The lowest id that has each name.
    ids: BTreeMap<Box<str>, i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LabelMapEntry {
    pub name: Option<String>,
    pub display_name: Option<String>,
}

impl LabelMapEntry {
    /// The name for display comes first.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.display_name.iter().chain(&self.name).map(String::as_str)
    }
}

impl LabelMap {
    /// Errors name the line. Of two items with one id, the first wins.
    pub fn parse(bytes: &[u8], origin: String) -> Result<Self, String> {
        let listed = match parse_text(bytes) {
            Ok(listed) => listed,
            Err(error_as_text) => parse_binary(bytes)?.ok_or(error_as_text)?,
        };
        if listed.is_empty() {
            return Err("line 1: it has no `item { id: 1 name: 'cat' }`".into());
        }
        // Collecting packs a map twice as tightly as inserting does, and keeps the last of equal keys.
        let entry_of =
            |LabelMapItem { name, id, display_name }| (id.unwrap_or(0), LabelMapEntry { name, display_name });
        Ok(Self::new(origin, listed.into_iter().rev().map(entry_of).collect()))
    }

    /// A file that the user named, in whichever form it is.
    pub fn parse_any(bytes: &[u8], origin: String) -> Result<Self, String> {
        let extension = origin.rsplit_once('.').map_or(String::new(), |(_, ending)| ending.to_lowercase());
        let is_spreadsheet = matches!(extension.as_str(), "csv" | "tsv");
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err("it is a workbook or an archive; save the sheet as CSV".into());
        }
        let error_as_proto = match Self::parse(bytes, origin.clone()) {
            Ok(label_map) => return Ok(label_map),
            Err(error) => error,
        };
        let Ok(text) = text::decode(bytes) else { return Err(error_as_proto) };
        if text.trim_start().starts_with(['{', '<']) || matches!(extension.as_str(), "json" | "yaml" | "yml")
        {
            return Err("JSON, YAML and XML are not read; write id,name or one name on each line".into());
        }
        let is_named_as_proto = matches!(extension.as_str(), "pbtxt" | "pbtext" | "prototxt" | "textproto");
        let lines_searched = if is_spreadsheet { 1 } else { usize::MAX };
        let lines = || text.split(['\n', '\r']);
        if is_named_as_proto || lines().take(lines_searched).any(is_line_of_text_proto) {
            return Err(error_as_proto);
        }
        if !is_spreadsheet && let Some(line) = lines().next().filter(|line| is_start_of_code(line)) {
            let line = class_list::excerpt(line);
            return Err(format!("line 1: '{line}' looks like code; write id,name or one name on each line"));
        }
        Ok(Self::new(origin, class_list::parse(&text, is_spreadsheet)?))
    }

    /// One name a line, with ids from 0, as TFDS reads them.
    pub fn parse_lines(bytes: &[u8], origin: String) -> Result<Self, String> {
        let text = text::decode(bytes)?;
        let names = text.split(['\n', '\r']).map(str::trim).filter(|name| !name.is_empty());
        let mut items = BTreeMap::new();
        for (id, name) in (0..).zip(names) {
            if items.len() == limits::LABEL_MAP_CLASSES {
                return Err(too_many_classes());
            }
            items.insert(id, LabelMapEntry { name: Some(name.into()), display_name: None });
        }
        Ok(Self::new(origin, items))
    }

    pub(super) fn of_names(names: Vec<(i64, String)>, origin: String) -> Result<Self, String> {
        if names.len() > limits::LABEL_MAP_CLASSES {
            return Err(too_many_classes());
        }
        let entry_of = |(id, name)| (id, LabelMapEntry { name: Some(name), display_name: None });
        Ok(Self::new(origin, names.into_iter().map(entry_of).collect()))
    }

    fn new(origin: String, items: BTreeMap<i64, LabelMapEntry>) -> Self {
        let mut ids = Vec::new();
        for (&id, entry) in items.iter().rev() {
            for name in entry.names() {
                ids.push((name.into(), id));
            }
        }
        Self { origin, items, ids: ids.into_iter().collect() }
    }

    /// Whether a `.pbtxt` is meant as a label map, rather than a schema or a graph.
    ///
    /// Text that does not decode is judged by its ASCII, so that [`Self::parse`] gets to name the cause.
    pub fn is_meant(bytes: &[u8]) -> bool {
        let text = text::decode(bytes).unwrap_or_else(|_| ascii_in(bytes).into());
        pbtxt::first_word(&text).eq_ignore_ascii_case("item")
    }

    /// An id's names, the one for display first.
    pub fn names(&self, id: i64) -> impl Iterator<Item = &str> {
        let names = self.items.get(&id).into_iter().flat_map(LabelMapEntry::names);
        names.filter(|name| !name.is_empty())
    }

    pub fn name(&self, id: i64) -> Option<&str> {
        self.names(id).next()
    }

    /// The lowest id with this name.
    pub fn id_of(&self, name: &str) -> Option<i64> {
        self.ids.get(name).copied()
    }
}

/// What is left of `item { id: 1 name: 'cat' }` on some line, however it was mistyped.
fn is_line_of_text_proto(line: &str) -> bool {
    let line = line.trim().to_ascii_lowercase();
    let follows = |field: &str, marks: &[char]| {
        line.strip_prefix(field).is_some_and(|rest| rest.trim_start().starts_with(marks))
    };
    let is_field = ["id", "name", "display_name"].iter().any(|field| follows(field, &[':', '=', '"', '\'']));
    let has_block =
        line.ends_with('{') || line.starts_with('}') || (line.contains('{') && line.contains("id"));
    is_field || has_block || follows("item", &['{', '<', '[', '(', ':'])
}

/// A list in Python, JSON or YAML. `[PAD]` is a name.
fn is_start_of_code(line: &str) -> bool {
    let line = line.trim();
    let opens_list = line.ends_with('[') || line.contains("[\"") || line.contains("['");
    opens_list || line.ends_with(':') || line.starts_with("- ")
}

/// Leaves out the zeros too, since UTF-16 puts one beside each letter.
fn ascii_in(bytes: &[u8]) -> String {
    bytes.iter().filter(|&&byte| byte.is_ascii() && byte != 0).map(|&byte| char::from(byte)).collect()
}

fn parse_text(bytes: &[u8]) -> Result<Vec<LabelMapItem>, String> {
    pbtxt::parse(&text::decode(bytes)?)
}

/// None if it is no binary label map. Much decodes by chance, so some item must have an id.
fn parse_binary(bytes: &[u8]) -> Result<Option<Vec<LabelMapItem>>, String> {
    let Some(fields) = count_fields(bytes) else { return Ok(None) };
    if fields > limits::LABEL_MAP_CLASSES {
        return Err(too_many_classes());
    }
    let Ok(proto::LabelMap { item: items }) = proto::LabelMap::decode(bytes) else { return Ok(None) };
    Ok(items.iter().any(|item| item.id.is_some()).then_some(items))
}

/// An item of two bytes would take forty times as many once it is decoded, so they are counted first.
fn count_fields(mut message: &[u8]) -> Option<usize> {
    let mut count = 0;
    while !message.is_empty() {
        let (number, wire_type) = decode_key(&mut message).ok()?;
        skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?;
        count += 1;
    }
    Some(count)
}

pub(super) fn too_many_classes() -> String {
    format!("it has more classes than the limit of {}", text::grouped(limits::LABEL_MAP_CLASSES as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(bytes: impl AsRef<[u8]>) -> Result<Vec<(i64, String)>, String> {
        let map = LabelMap::parse(bytes.as_ref(), String::new())?;
        Ok(map.items.keys().map(|&id| (id, map.name(id).unwrap().into())).collect())
    }

    #[test]
    fn every_spelling_reads_alike() {
        let clean = "item {\n id: 8\n name: 'café'\n}\n";
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let binary = proto::LabelMap {
            item: vec![LabelMapItem { name: Some("café".into()), id: Some(8), display_name: None }],
        };
        let texts = [
            clean,
            "\u{feff}# classes\r\n\r\nitem: { name: \"ca\" 'f\\303\\251', id: 010, },\r\n",
            "ITEM < ID: 0x8; Name: 'x' display_name: 'caf\\u00e9' >; item { id: 8 name: 'second' }",
            "item: [{id: 1 id: 8 name: “caf\\xc3\\xa9” keypoints { id: 0 label: '#' } frequency: RARE ids: [1, 2]},]",
        ];
        for bytes in texts.map(Vec::from).into_iter().chain([utf16, binary.encode_to_vec()]) {
            assert_eq!(names(&bytes), Ok(vec![(8, "café".into())]), "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        for (text, expected) in [
            ("item {\n name: cat\n}", "line 2: expected a name in quotes"),
            ("item {\n\n id: '1' }", "line 3: an id is a whole number"),
            ("item { id: -1 }", "line 1: an id is a whole number"),
            ("item { id 1 }", "line 1: expected : after id"),
            ("// x\nitem { id: 1 }", "line 1: expected a field's name"),
            ("item { id: 1\n", "line 2: the file ends"),
        ] {
            assert!(names(text).unwrap_err().starts_with(expected), "{text}: {:?}", names(text));
        }
    }
}
