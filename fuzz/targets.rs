//! What `cargo fuzz` calls. Each target takes any bytes, and checks more than that nothing panics.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};

use crate::container::{Shard, frame};
use crate::meaning::sidecars::{LabelMap, Metadata, parse_json, splits};
use crate::meaning::{Hint, Rules};
use crate::record::{File, Location, Record};
use crate::runtime::Runtime;
use crate::source::{Change, Facts, Source};
use crate::state::StateKey;
use crate::{Node, NodeKind, Options, Result, Tree};

/// A few bytes may declare a gibibyte, within the limits; making it would only slow the search.
const LARGEST_FILE: u64 = 1 << 20;

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 9] = [
    ("framing", framing),
    ("compressed", compressed),
    ("message", message),
    ("tensor", tensor),
    ("label_map", label_map),
    ("sidecars", sidecars),
    ("hints", hints),
    ("saved_state", saved_state),
    ("tree", tree),
];

static RUNTIME: LazyLock<Arc<Runtime>> = LazyLock::new(|| Runtime::new(8 << 20, Some(std::env::temp_dir())));

struct Memory(Facts, Bytes);

impl Source for Memory {
    fn facts(&self) -> &Facts {
        &self.0
    }

    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes> {
        Ok(self.1.slice(offset as usize..offset as usize + length))
    }

    fn state_key(&self) -> Option<StateKey> {
        None
    }

    fn change(&self) -> Change {
        Change::None
    }
}

fn framed(payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u64).to_le_bytes();
    [&length[..], &frame::checksum(&length), payload, &frame::checksum(payload)].concat()
}

fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    prost::encoding::encode_varint(content.len() as u64, &mut bytes);
    [&bytes, content].concat()
}

/// An Example with the bytes under `a`, and other kinds beside them.
fn example(value: &[u8]) -> Vec<u8> {
    let entry = |key: &str, kind, list: &[u8]| {
        field(1, &[field(1, key.as_bytes()), field(2, &field(kind, &field(1, list)))].concat())
    };
    field(
        1,
        &[entry("a", 1, value), entry("b", 2, &[0; 48]), entry("height", 3, &[2]), entry("width", 3, &[3])]
            .concat(),
    )
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

/// Takes four bytes at a time as an edit. Checksums keep a fuzzer from finding valid files by itself.
fn edited(mut bytes: Vec<u8>, edits: &[u8]) -> Vec<u8> {
    for &[how, high, low, value] in edits.as_chunks().0.iter().take(16) {
        let Some(at) = usize::from(u16::from_be_bytes([high, low])).checked_rem(bytes.len()) else { break };
        match how % 4 {
            0 => bytes[at] ^= value,
            1 => bytes.insert(at, value),
            2 => drop(bytes.drain(at..bytes.len().min(at + usize::from(value)))),
            _ => bytes.extend_from_within(at..bytes.len().min(at + usize::from(value))),
        }
    }
    bytes
}

/// The frames that a file's bytes give. They must lie end to end.
fn served(bytes: Vec<u8>) -> Vec<Bytes> {
    let facts =
        Facts { path: "fuzz".into(), size: bytes.len() as u64, modified: UNIX_EPOCH, is_remote: false };
    let (shard, mut end) = (Shard::new(Arc::new(Memory(facts, bytes.into())), &RUNTIME), 0);
    let frames = (0..shard.count().unwrap()).map(|number| shard.read(number).unwrap());
    frames
        .inspect(|frame| assert_eq!(std::mem::replace(&mut end, frame.extent.end), frame.extent.start))
        .flat_map(|frame| frame.content)
        .collect()
}

fn only_written_records_are_served(edits: &[u8], pack: fn(&[u8]) -> Vec<u8>) {
    let written: Vec<Vec<u8>> =
        (0..12u8).map(|number| framed(&vec![number; usize::from(number % 5 * 17)])).collect();
    for frame in served(edited([pack(&written[..7].concat()), pack(&written[7..].concat())].concat(), edits))
    {
        assert!(written.contains(&frame.to_vec()));
    }
}

pub fn framing(data: &[u8]) {
    served(data.into());
    only_written_records_are_served(data, |bytes| bytes.into());
}

pub fn compressed(data: &[u8]) {
    served([b"\x1f\x8b\x08\0\0\0\0\0\0\0", data].concat());
    served([b"\x78\x9c", data].concat());
    only_written_records_are_served(data, gzip);
}

/// Every file of the record has the size that it states.
fn read_record(payload: &[u8], rules: Rules) {
    let (frame, cache) = (framed(payload), &RUNTIME.cache);
    let location =
        Location { file_name: "fuzz".into(), number: 0, extent: 0..frame.len() as u64, compression: None };
    let record = Record::new(Ok(frame.into()), location, &rules.into());
    for (entry, &file) in
        record.names.leaves().filter(|(_, file)| !matches!(file, File::Bins { .. })).take(200)
    {
        let (name, size) = (record.names.name(entry), record.size(file, cache).unwrap());
        assert!(name.len() <= 255 && !name.contains(['/', '\0']) && !matches!(name, "" | "." | ".."));
        if let Some(Ok(bytes)) = (size <= LARGEST_FILE).then(|| record.read(file, cache, 0..u64::MAX)) {
            assert_eq!(bytes.len() as u64, size, "{name}");
        }
    }
    serde_json::from_slice::<serde::de::IgnoredAny>(&record.json()).unwrap();
}

pub fn message(data: &[u8]) {
    read_record(data, Rules::default());
}

pub fn tensor(data: &[u8]) {
    if let [code, shape_size, rest @ ..] = data {
        read_record(&example(&[&[0x08, code % 24, 0x12, shape_size % 16], rest].concat()), Rules::default());
    }
}

pub fn label_map(data: &[u8]) {
    LabelMap::is_meant(data);
    let parsed = [LabelMap::parse(data, String::new()), LabelMap::parse_lines(data, String::new())];
    for map in parsed.iter().flatten() {
        assert!(map.items.keys().flat_map(|&id| map.names(id)).all(|name| map.id_of(name).is_some()));
    }
}

pub fn sidecars(data: &[u8]) {
    let (Ok(json), mut metadata) = (parse_json(data), Metadata::default()) else { return };
    let _ = (
        splits(&json),
        metadata.add_tfds_features(&json, &|_| None),
        metadata.add_mesh_meta(&json),
        metadata.add_mixer(&json),
    );
    read_record(&example(&[1; 24]), Rules { metadata: metadata.into(), ..Rules::default() });
}

pub fn hints(data: &[u8]) {
    let mut lines = data.splitn(3, |&byte| byte == b'\n');
    let hints = lines
        .by_ref()
        .take(2)
        .filter_map(|line| String::from_utf8_lossy(line).parse::<Hint>().ok())
        .collect();
    read_record(&example(lines.next().unwrap_or(&[1; 24])), Rules::default().with_hints(hints));
}

fn open(folder: &Path) -> Result<Tree> {
    Tree::open(
        &[folder.join("data.tfrecord")],
        &Options { index_dir: Some(folder.join("state")), ..Options::default() },
    )
}

/// Every listed file's bytes. Only damage may keep one from being read.
fn contents(folder: &Node, found: &mut Vec<Option<Vec<u8>>>) {
    for (name, node) in folder.entries().take(24).map(Result::unwrap) {
        match (node.kind(), node.size().unwrap()) {
            (NodeKind::Folder, _) => contents(&node, found),
            (_, size @ ..=LARGEST_FILE) => {
                let bytes = node.read(0, usize::MAX).inspect_err(|error| {
                    assert_eq!(error.kind(), crate::ErrorKind::Damaged, "{name}: {error}")
                });
                found.push(bytes.inspect(|bytes| assert_eq!(bytes.len() as u64, size, "{name}")).ok());
            }
            _ => {}
        }
    }
}

/// Spoilt saved state changes nothing that is served.
pub fn saved_state(data: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let records: Vec<u8> = (0..3).flat_map(|number| framed(&example(&[number; 6]))).collect();
    fs::write(folder.path().join("data.tfrecord"), gzip(&records)).unwrap();
    let (mut clean, mut spoilt) = (Vec::new(), Vec::new());
    contents(&open(folder.path()).unwrap().root(), &mut clean);
    for path in fs::read_dir(folder.path().join("state")).unwrap().map(|entry| entry.unwrap().path()) {
        fs::write(&path, edited(fs::read(&path).unwrap(), data)).unwrap();
    }
    contents(&open(folder.path()).unwrap().root(), &mut spoilt);
    assert!(clean == spoilt);
}

/// Records that differ in every way, through the scan and all views.
pub fn tree(data: &[u8]) {
    let (folder, payloads) = (tempfile::tempdir().unwrap(), data.split(|&byte| byte == 0xfe).take(6));
    fs::write(folder.path().join("data.tfrecord"), payloads.flat_map(framed).collect::<Vec<u8>>()).unwrap();
    contents(&open(folder.path()).unwrap().root(), &mut Vec::new());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The quick form: each target's seeds and past findings, as they are and with seeded edits.
    #[test]
    fn every_target_survives_its_seeds_and_edits_of_them() {
        let mut rng = fastrand::Rng::with_seed(7);
        for (name, target) in TARGETS {
            let seeds = fs::read_dir(Path::new("tests/fixtures/fuzz").join(name)).unwrap();
            for seed in seeds.map(|entry| fs::read(entry.unwrap().path()).unwrap()) {
                target(&seed);
                for _ in 0..if matches!(name, "tree" | "saved_state") { 15 } else { 100 } {
                    let edits: Vec<u8> = (0..4 * rng.usize(1..4)).map(|_| rng.u8(..)).collect();
                    target(&edited(seed.clone(), &edits));
                }
            }
        }
    }
}
