//! Whole datasets on disk, through the public API.

use std::fs;
use std::path::Path;

use tfr_mount::{Node, NodeKind, Options, Tree};

use super::inputs::{edited, example, gzip, split_records, tfrecord};
use super::sizes::{LARGEST_FILE, check_size};

const DATA_FILE: &str = "data.tfrecord";
const STATE_FOLDER: &str = "state";
const MAX_ENTRIES: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum OddRows {
    Fail,
    AreSkipped,
}

/// Records that differ in every way, through the scan and all views.
pub fn tree(data: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(DATA_FILE), tfrecord(&split_records(data))).unwrap();
    served_files(folder.path(), OddRows::Fail);
    served_files(folder.path(), OddRows::AreSkipped);
}

/// Spoilt saved state changes nothing that is served.
pub fn saved_state(edits: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let payloads = [0, 1, 2].map(|number| example(&[number; 6]));
    fs::write(folder.path().join(DATA_FILE), gzip(&tfrecord(&payloads))).unwrap();
    let with_clean_state = served_files(folder.path(), OddRows::Fail);

    for entry in fs::read_dir(folder.path().join(STATE_FOLDER)).unwrap() {
        let path = entry.unwrap().path();
        let saved = fs::read(&path).unwrap();
        fs::write(&path, edited(saved, edits)).unwrap();
    }
    assert!(served_files(folder.path(), OddRows::Fail) == with_clean_state);
}

/// Every listed file's bytes, or None where a value does not decode.
fn served_files(folder: &Path, odd_rows: OddRows) -> Vec<Option<Vec<u8>>> {
    let mut options = Options::default();
    options.index_dir = Some(folder.join(STATE_FOLDER));
    options.skip_damaged = odd_rows == OddRows::AreSkipped;
    let tree = Tree::open(&[folder.join(DATA_FILE)], &options).unwrap();
    let mut files = Vec::new();
    read_below(&tree.root(), odd_rows, &mut files);
    files
}

fn read_below(folder: &Node, odd_rows: OddRows, files: &mut Vec<Option<Vec<u8>>>) {
    for entry in folder.entries().take(MAX_ENTRIES) {
        let (name, node) = entry.unwrap();
        let size = node.size().unwrap();
        if node.kind() == NodeKind::Folder {
            read_below(&node, odd_rows, files);
        } else if size <= LARGEST_FILE {
            let read = node.read(0, usize::MAX);
            let is_odd = read.as_ref().is_err_and(|error| error.to_string().contains("than in most records"));
            assert!(!is_odd || odd_rows == OddRows::Fail, "{name} has a row that was to be skipped");
            files.push(if is_odd { None } else { check_size(&name, size, read) });
        }
    }
}
