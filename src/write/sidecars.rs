//! The files that go along with written records, so that those read as they did in their source.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::meaning::Rules;
use crate::meaning::sidecars::{HINTS_FILE_NAME, HINTS_FILE_VERSION, LabelMap, hint_lines, parse_json};
use crate::render::json;
use crate::runtime::text::{is_unsafe, quoted};
use crate::source::SharedSource;

const LABEL_MAP_NAME: &str = "label_map.pbtxt";
const DESCRIPTORS_NAME: &str = "messages.desc";
/// Fields of metadata that describe the source's files.
const ABOUT_FILES: [&str; 3] = ["splits", "fileFormat", "alternativeFileFormats"];
/// Those that count its records or place them by their order, as Earth Engine's and Basenji's do.
const ABOUT_RECORDS: [&str; 6] =
    ["totalPatches", "patchesPerRow", "projection", "train_seqs", "valid_seqs", "test_seqs"];

pub(super) struct Sidecar {
    pub name: String,
    pub bytes: Vec<u8>,
    /// The file that it is made from, if there is one.
    original: Option<PathBuf>,
}

impl Sidecar {
    fn made(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), original: None }
    }

    /// Whether a file that exists is the one that it is made from.
    pub fn is_from(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        match &self.original {
            Some(original) => original.canonicalize().is_ok_and(|original| original == path),
            None => false,
        }
    }
}

/// `keeps_records` says that all records are written, in their order.
pub(super) fn of(dataset: &Dataset, keeps_records: bool) -> Result<Vec<Sidecar>> {
    let rules = &dataset.rules;
    let mut sidecars = Vec::new();
    for file in &dataset.about.files {
        sidecars.push(copy_of(file, keeps_records)?);
    }
    if let Some(label_map) = &rules.label_map
        && sidecars.iter().all(|copied| copied.name != label_map.origin)
    {
        sidecars.push(Sidecar::made(LABEL_MAP_NAME, as_pbtxt(label_map)));
    }
    let descriptor = rules.parser.descriptor.as_ref().or(rules.message_types.values().next());
    if let Some(descriptor) = descriptor {
        sidecars.push(Sidecar::made(DESCRIPTORS_NAME, descriptor.parent_pool().encode_to_vec()));
    }
    if let Some(hints) = hints_file(rules, descriptor.is_some()) {
        sidecars.push(Sidecar::made(HINTS_FILE_NAME, hints));
    }
    Ok(sidecars)
}

/// Without the fields that no longer hold.
fn copy_of(file: &SharedSource, keeps_records: bool) -> Result<Sidecar> {
    let mut bytes = file.read_sidecar()?.to_vec();
    if let Ok(Value::Object(mut fields)) = parse_json(&bytes) {
        let holds =
            |name: &str| !ABOUT_FILES.contains(&name) && (keeps_records || !ABOUT_RECORDS.contains(&name));
        if !fields.keys().all(|name| holds(name)) {
            fields.retain(|name, _| holds(name));
            bytes = json::pretty(&fields);
        }
    }
    Ok(Sidecar { name: file.name(), bytes, original: Some(file.path().into()) })
}

fn as_pbtxt(label_map: &LabelMap) -> String {
    let mut out = String::new();
    for (id, entry) in &label_map.items {
        let _ = writeln!(out, "item {{\n  id: {id}");
        for (field, name) in [("name", &entry.name), ("display_name", &entry.display_name)] {
            let Some(name) = name else { continue };
            let needs_escapes = name.contains(['"', '\\']) || name.chars().any(is_unsafe);
            let text = if needs_escapes { name.as_bytes().escape_ascii().to_string() } else { name.clone() };
            let _ = writeln!(out, "  {field}: \"{text}\"");
        }
        out += "}\n";
    }
    out
}

/// What the options and the source's own file have said. None if that is nothing.
fn hints_file(rules: &Rules, has_descriptors: bool) -> Option<String> {
    let entries = [
        ("image_key", rules.image_key.as_deref()),
        ("class_key", rules.class_key.as_deref()),
        ("proto", has_descriptors.then_some(DESCRIPTORS_NAME)),
        ("message", rules.parser.descriptor.as_ref().map(|descriptor| descriptor.full_name())),
    ];
    let mut body = String::new();
    for (name, value) in entries {
        if let Some(value) = value {
            let _ = writeln!(body, "{name} = {}", quoted(value));
        }
    }
    if !rules.hints.is_empty() {
        body += "\n[as]\n";
        body.extend(hint_lines(&rules.hints).map(|(_, line)| line));
    }
    (!body.is_empty()).then(|| format!("version = {HINTS_FILE_VERSION}\n{body}"))
}
