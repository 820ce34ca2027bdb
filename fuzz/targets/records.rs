//! One record, and the texts that say how to read it.

use std::path::{Component, Path};

use serde::de::IgnoredAny;
use tfr_mount::fuzzing::{self, RuleTexts};

use super::PARSERS;
use super::inputs::{described_record, example};
use super::sizes::{LARGEST_FILE, check_size};

const MAX_FILES: usize = 200;
const MAX_HINTS: usize = 2;
/// Its length suits many types and shapes.
const USUAL_VALUE: [u8; 24] = [1; 24];

/// The tags that a `TensorProto` begins with.
const DTYPE_TAG: u8 = 0x08;
const SHAPE_TAG: u8 = 0x12;

pub fn message(data: &[u8]) {
    check_record(data, &RuleTexts::default());
}

pub fn tensor(data: &[u8]) {
    let [dtype, shape_bytes, rest @ ..] = data else { return };
    let tensor = [&[DTYPE_TAG, dtype % 24, SHAPE_TAG, shape_bytes % 16], rest].concat();
    check_record(&example(&tensor), &RuleTexts::default());
}

/// Every name of a class leads back to it, or to a lower id of the same name.
pub fn label_map(data: &[u8]) {
    for name in fuzzing::class_names(data) {
        assert!(name.found_id.is_some_and(|found_id| found_id <= name.id));
    }
}

pub fn sidecars(data: &[u8]) {
    check_record(&described_record(&USUAL_VALUE), &RuleTexts { sidecar: Some(data), ..RuleTexts::default() });
}

/// The first lines are hints, and the rest is the value.
pub fn hints(data: &[u8]) {
    let mut lines = data.splitn(MAX_HINTS + 1, |&byte| byte == b'\n');
    let hints = lines.by_ref().take(MAX_HINTS).map(|line| String::from_utf8_lossy(line).into()).collect();
    let value = lines.next().unwrap_or(&USUAL_VALUE);
    check_record(&example(value), &RuleTexts { hints, ..RuleTexts::default() });
}

/// No path that it names leads out of its folder.
pub fn hints_file(data: &[u8]) {
    for path in fuzzing::paths_in_hints_file(data) {
        let goes_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        assert!(Path::new(&path).components().all(goes_down) && !path.contains("://"), "{path}");
    }
}

/// The bytes are a value that nothing describes.
pub fn guess(data: &[u8]) {
    check_record(&example(data), &RuleTexts::default());
}

/// Every file of the record has a name that Linux allows, and the size that it states.
fn check_record(payload: &[u8], rules: &RuleTexts) {
    let record = PARSERS.record(payload, rules).unwrap();
    for file in record.files().take(MAX_FILES) {
        let name = file.name;
        assert!(name.len() <= 255, "{name}");
        assert!(!name.contains(['/', '\0']), "{name}");
        assert!(!matches!(name, "" | "." | ".."), "{name}");

        let size = file.size().unwrap();
        if size <= LARGEST_FILE {
            check_size(name, size, file.read());
        }
    }
    serde_json::from_slice::<IgnoredAny>(&record.json()).unwrap();
}
