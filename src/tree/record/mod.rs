//! A record as a folder: one immutable plan, a pure function of its payload and the rules.
//!
//! `layout` names the files, `content` says what each holds, and nothing is made until it is read.
//!
//! Every bytes value can also be had just as it is stored, as the unlisted `KEY/0000.bin`. A record
//! may have millions of them, so these *bins* are not planned. The plan has one marker in each key's
//! folder, and the bins take the entries after the plan's last, in the order of the features.

mod content;
mod describe;
mod file;
mod guessed;
mod json;
mod layout;
mod media;
mod unloaded;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

pub use describe::{key_table, listed_features, preview_of_feature, preview_of_item, whereabouts};
pub use file::{FileForm, RecordFile};
pub use guessed::GuessedMedia;
pub use media::{media_file, media_file_of_item};
pub use unloaded::{FramedFile, NotedNames, UnloadedRecord};

use super::names::Names;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::guesser::Guesser;
use crate::meaning::Reading;
use crate::render::{CacheSlot, Rendering};
use crate::runtime::cache::Weigh;
use crate::runtime::{Runtime, patience, text};
use crate::table::LoadedRecord;

/// The key of a record's names among what is made of it. No file has this key.
const NAMES_KEY: u64 = u64::MAX;
/// Writing text costs about this many times as much as copying what it is written from.
const TEXT_COST: u64 = 8;
const MIN_BIN_DIGITS: usize = 4;

pub struct RecordFolder {
    pub record: Arc<LoadedRecord>,
    pub names: Arc<Names<RecordFile>>,
    guesser: Guesser,
    runtime: Arc<Runtime>,
}

impl Weigh for Names<RecordFile> {
    fn weight(&self) -> usize {
        self.weight()
    }
}

fn names_of(record: &LoadedRecord) -> Names<RecordFile> {
    if record.damage.is_some() {
        return layout::of_damage();
    }
    record.with_reading(|reading| layout::of(reading, &record.rules))
}

fn bin_name(index: u32) -> String {
    format!("{index:0MIN_BIN_DIGITS$}.bin")
}

fn bin_index(name: &str) -> Option<u32> {
    let digits = name.strip_suffix(".bin")?;
    if digits.len() < MIN_BIN_DIGITS || !text::is_digits(digits) {
        return None;
    }
    digits.parse().ok()
}

/// `index` counts through the bins of all features.
fn bin_file(reading: &Reading, mut index: u32) -> Option<RecordFile> {
    for (position, feature) in reading.message.features.iter().enumerate() {
        let count = layout::bin_count(feature, &reading.meanings[position]);
        if index < count {
            return Some(RecordFile::of_item(position, index as usize, FileForm::Stored));
        }
        index -= count;
    }
    None
}

impl RecordFolder {
    pub fn cached(record: Arc<LoadedRecord>, dataset: &Dataset) -> Result<Self> {
        let size = record.payload().len() as u64;
        let names = dataset.runtime.load_on_probation(record.id.key(NAMES_KEY), size, || {
            patience::slow_if_large(record.effort)?;
            Ok(names_of(&record))
        })?;
        Ok(Self { record, names, guesser: dataset.guesser.clone(), runtime: dataset.runtime.clone() })
    }

    /// For a record that is looked at once.
    pub fn uncached(record: LoadedRecord, dataset: &Dataset) -> Self {
        let names = Arc::new(names_of(&record));
        Self {
            record: Arc::new(record),
            names,
            guesser: dataset.guesser.clone(),
            runtime: dataset.runtime.clone(),
        }
    }

    pub fn with_reading<T>(&self, look: impl FnOnce(&Reading) -> T) -> T {
        self.record.with_reading(look)
    }

    /// The entry of a folder that has this name, planned or not.
    pub fn lookup(&self, folder: u32, name: &str) -> Option<u32> {
        self.names.find(folder, name).or_else(|| self.lookup_bin(folder, name))
    }

    fn lookup_bin(&self, folder: u32, name: &str) -> Option<u32> {
        let index = bin_index(name)?;
        let marker = self.names.find(folder, layout::BINS_MARKER)?;
        let Some(&RecordFile::Bins { first, count, .. }) = self.names.leaf(marker) else {
            unreachable!("only a marker has this name");
        };
        if index >= count {
            return None;
        }
        Some(self.names.len() + first + index)
    }

    /// The file at an entry; none for a folder.
    pub fn file(&self, entry: u32) -> Option<RecordFile> {
        let planned = self.names.len();
        if entry < planned {
            return self.names.leaf(entry).copied();
        }
        self.with_reading(|reading| bin_file(reading, entry - planned))
    }

    /// The path of a planned file within the folder.
    pub fn path_of(&self, file: RecordFile) -> Option<String> {
        let (entry, _) = self.names.leaves().find(|&(_, planned)| *planned == file)?;
        Some(self.names.path(entry))
    }

    /// The size, if it is known without rendering.
    pub fn stated_size(&self, file: RecordFile) -> Option<u64> {
        if matches!(file, RecordFile::Summary | RecordFile::Guess { .. }) {
            return None;
        }
        self.with_reading(|reading| content::of(self, reading, file).ok()?.stated_size())
    }

    pub fn size(&self, file: RecordFile) -> Result<u64> {
        self.with_rendering(file, |rendering, slot| rendering.size(slot))
    }

    pub fn read(&self, file: RecordFile, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.with_rendering(file, |rendering, slot| rendering.read(slot, self.payload(), range));
        bytes.map_err(|error| error.about(self.record.name()))
    }

    fn with_rendering<T>(
        &self,
        file: RecordFile,
        work: impl FnOnce(&Rendering, CacheSlot) -> Result<T>,
    ) -> Result<T> {
        if let RecordFile::Guess { feature, form } = file {
            return self.with_guess_file(feature, form, work);
        }
        self.with_reading(|reading| {
            work(&content::of(self, reading, file)?, self.slot_of(&self.record, file))
        })
    }

    /// `record.json`, past the cache.
    pub fn json(&self) -> Vec<u8> {
        self.with_reading(|reading| json::of_record(&self.names, reading))
    }

    fn payload(&self) -> &Bytes {
        self.record.payload()
    }

    fn slot_of(&self, record: &LoadedRecord, file: RecordFile) -> CacheSlot<'_> {
        let input_effort = TEXT_COST * record.payload().len() as u64 + record.effort;
        CacheSlot { runtime: &self.runtime, key: record.id.key(file.cache_key()), input_effort }
    }
}
