//! A door to the parsers for the targets in `fuzz/`, which has all the checks.
//!
//! The public API opens files and starts threads for each input, which is too slow for a search.

use std::ops::Range;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use crate::container::{self, Shard};
use crate::dataset::Dataset;
use crate::error::Result;
use crate::guesser::Guesser;
use crate::meaning::Rules;
use crate::meaning::sidecars::{
    Document, HintsFile, LabelMap, Metadata, OlderTfds, Sidecar, TfdsInfo, parse_json, recognise,
};
use crate::message::{Arena, Message};
use crate::runtime::Runtime;
use crate::source::{Change, Facts, Source};
use crate::state::StateKey;
use crate::table::LoadedRecord;
use crate::tree::record::{RecordFile, RecordFolder};

const CACHE_BYTES: u64 = 8 << 20;

/// Reads files and records from memory.
pub struct Parsers {
    runtime: Arc<Runtime>,
}

/// A record as its container found it.
pub struct FramedRecord {
    pub extent: Range<u64>,
    /// None if it is damaged.
    pub payload: Option<Vec<u8>>,
}

/// Texts that say how to read a record. What does not parse is passed over.
#[derive(Default)]
pub struct RuleTexts<'a> {
    pub hints: Vec<String>,
    /// It is read as every kind of metadata at once.
    pub sidecar: Option<&'a [u8]>,
}

pub struct ParsedRecord {
    folder: RecordFolder,
}

pub struct ParsedFile<'a> {
    pub name: &'a str,
    record: &'a ParsedRecord,
    file: RecordFile,
}

/// One name of one class of a label map.
pub struct ClassName {
    pub id: i64,
    /// What looking the name up gives.
    pub found_id: Option<i64>,
}

impl Default for Parsers {
    fn default() -> Self {
        Self { runtime: Runtime::new(CACHE_BYTES, Some(std::env::temp_dir())) }
    }
}

impl Parsers {
    pub fn records(&self, file: Vec<u8>) -> Result<Vec<FramedRecord>> {
        let shard = self.shard(file);
        let mut records = Vec::new();
        for number in 0..shard.count()? {
            let payload = shard.read_one(number)?.ok().map(Vec::from);
            records.push(FramedRecord { extent: shard.locate(number).extent, payload });
        }
        Ok(records)
    }

    pub fn record(&self, payload: &[u8], rules: &RuleTexts) -> Result<ParsedRecord> {
        let shard = self.shard(framed(payload));
        let rules = Arc::new(rules.parse(payload));
        let record = LoadedRecord::new(&shard, 0, shard.read_one(0)?, &rules)?;
        let mut dataset = Dataset::new(String::new(), Vec::new(), rules, &self.runtime);
        dataset.guesser = Guesser::of_payloads(&[record.payload().clone()], &dataset.rules);
        Ok(ParsedRecord { folder: RecordFolder::uncached(record, &dataset) })
    }

    fn shard(&self, file: Vec<u8>) -> Shard {
        let size = file.len() as u64;
        let facts = Facts { path: "fuzz".into(), size, modified: UNIX_EPOCH, is_remote: false };
        Shard::new(Arc::new(MemorySource { facts, bytes: file }), None, &self.runtime)
    }
}

impl RuleTexts<'_> {
    fn parse(&self, payload: &[u8]) -> Rules {
        let arena = Arena::default();
        let mut metadata = Metadata::default();
        if let Some(file) = self.sidecar {
            metadata = metadata_in(file, &Rules::default().parse(payload, &arena));
        }
        let hints = self.hints.iter().filter_map(|hint| hint.parse().ok()).collect();
        Rules { metadata: metadata.into(), ..Rules::default() }.with_hints(hints)
    }
}

/// What does not fit the record is applied too, as it would be to a later record.
fn metadata_in(file: &[u8], record: &Message) -> Metadata {
    let json = parse_json(file).unwrap_or_default();
    let text = String::from_utf8_lossy(file);
    let class_names = |_: &str| LabelMap::parse_lines(b"cat\ndog", String::new()).ok();
    let mut sidecars: Vec<Box<dyn Sidecar>> = Vec::new();
    let payload = container::sole_payload(file).unwrap_or(file);
    for document in [Document::Json(&json), Document::TextProto(&text), Document::Record(payload)] {
        if let Ok(Some(recognised)) = recognise(&document, &class_names) {
            sidecars.push(recognised.sidecar);
        }
    }

    let mut older_tfds = OlderTfds::default();
    older_tfds.add_image("a", &json);
    older_tfds.add_class_names("label", class_names("").expect("they are two names"));
    if let Some(info) = TfdsInfo::read(&json) {
        info.split_at("train/a-train.tfrecord".as_ref());
        info.split_named_in("a-train");
        older_tfds.add_info(&info);
    }
    sidecars.push(Box::new(older_tfds));

    let mut metadata = Metadata::default();
    for sidecar in sidecars {
        sidecar.reaches("0.tfrecords");
        metadata.fill_from(&sidecar.fit(record).unwrap_or_else(|_| sidecar.stated().clone()));
    }
    metadata
}

impl ParsedRecord {
    /// The unlisted ones too.
    pub fn files(&self) -> impl Iterator<Item = ParsedFile<'_>> {
        let names = &self.folder.names;
        let exists =
            |file| !matches!(file, RecordFile::Bins { .. }) && self.folder.has(file).expect("nothing waits");
        let files = names.leaves().filter(move |&(_, &file)| exists(file));
        files.map(|(entry, &file)| ParsedFile { name: names.name(entry), record: self, file })
    }

    pub fn json(&self) -> Vec<u8> {
        self.folder.json()
    }
}

impl ParsedFile<'_> {
    pub fn size(&self) -> Result<u64> {
        self.record.folder.size(self.file)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        self.record.folder.read(self.file, 0..u64::MAX).map(Vec::from)
    }
}

pub fn framed(payload: &[u8]) -> Vec<u8> {
    container::framed(payload)
}

/// Reads a file as `tfr.toml`, and gives the paths that it names.
pub fn paths_in_hints_file(file: &[u8]) -> Vec<String> {
    let Ok(parsed) = HintsFile::parse(file, "tfr.toml") else { return Vec::new() };
    let paths = parsed.sections.into_iter().flat_map(|section| [section.label_map, section.proto]);
    paths.flatten().map(|path| path.value).collect()
}

/// The names in a file, read as a label map, as a table and as a name a line.
pub fn class_names(file: &[u8]) -> Vec<ClassName> {
    LabelMap::is_meant(file);
    let maps = [
        LabelMap::parse_any(file, String::new()),
        LabelMap::parse_any(file, "names.csv".into()),
        LabelMap::parse_lines(file, String::new()),
    ];
    let mut names = Vec::new();
    for map in maps.iter().flatten() {
        for &id in map.items.keys() {
            names.extend(map.names(id).map(|name| ClassName { id, found_id: map.id_of(name) }));
        }
    }
    names
}

struct MemorySource {
    facts: Facts,
    bytes: Vec<u8>,
}

impl Source for MemorySource {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(&self.bytes[offset as usize..][..length]))
    }

    fn state_key(&self) -> Option<StateKey> {
        None
    }

    fn change(&self) -> Change {
        Change::None
    }
}
