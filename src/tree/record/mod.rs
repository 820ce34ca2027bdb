//! A record as a folder: one immutable plan, a pure function of its payload and the rules.

mod describe;
mod files;
mod layout;
mod media;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::names::{Names, ROOT};
pub use describe::describe;
pub use files::{File, Part};
pub use layout::numbered;
pub use media::{media_file, media_file_of_item};

use crate::error::Result;
pub use crate::meaning::Reading;
use crate::render::CacheSlot;
use crate::runtime::cache::{Cache, Weigh};
use crate::runtime::{Runtime, text};
use crate::table::LoadedRecord;

pub struct RecordFolder {
    pub record: Arc<LoadedRecord>,
    pub names: Arc<Names<File>>,
}

/// The key of a record's names among what is made of it. No file has this key.
const NAMES_KEY: u64 = u64::MAX;

impl Weigh for Names<File> {
    fn weight(&self) -> usize {
        self.weight()
    }
}

fn names_of(record: &LoadedRecord) -> Names<File> {
    match record.damage {
        Some(_) => layout::of_damage(),
        None => record.with_reading(|reading| layout::of(reading, &record.rules)),
    }
}

impl RecordFolder {
    pub fn cached(record: Arc<LoadedRecord>, runtime: &Runtime) -> Result<Self> {
        let size = record.payload().len() as u64;
        let names = runtime.load_on_probation(record.id.key(NAMES_KEY), size, || Ok(names_of(&record)))?;
        Ok(Self { record, names })
    }

    /// For a record that is looked at once.
    pub fn uncached(record: LoadedRecord) -> Self {
        Self { names: Arc::new(names_of(&record)), record: Arc::new(record) }
    }

    pub fn with_reading<T>(&self, look: impl FnOnce(&Reading) -> T) -> T {
        self.record.with_reading(look)
    }

    fn payload(&self) -> &Bytes {
        self.record.payload()
    }

    /// The entry of a folder that has this name. It may be one that is computed, not planned.
    pub fn lookup(&self, folder: u32, name: &str) -> Option<u32> {
        self.names.find(folder, name).or_else(|| {
            let index: u32 = name
                .strip_suffix(".bin")
                .filter(|digits| digits.len() >= 4 && text::is_digits(digits))?
                .parse()
                .ok()?;
            let &File::Bins { first, count } = self.names.leaf(self.names.find(folder, layout::BINS)?)?
            else {
                return None;
            };
            (index < count).then(|| self.names.len() + first + index)
        })
    }

    /// The file at an entry; none for a folder.
    pub fn file(&self, entry: u32) -> Option<File> {
        let Some(mut index) = entry.checked_sub(self.names.len()) else {
            return self.names.leaf(entry).copied();
        };
        self.with_reading(|reading| {
            let features = reading.message.features.iter().zip(&reading.meanings);
            let mut counts =
                features.map(|(feature, meaning)| layout::bin_count(feature, meaning)).enumerate();
            let (feature, _) =
                counts.find(|&(_, count)| index.checked_sub(count).map(|rest| index = rest).is_none())?;
            Some(File::Of { feature: feature as u32, item: Some(index), part: Part::Stored })
        })
    }

    /// The size, if it is known without rendering.
    pub fn stated_size(&self, file: File) -> Option<u64> {
        self.with_reading(|reading| self.content(reading, file).ok()?.stated_size())
    }

    pub fn size(&self, file: File, cache: &Cache) -> Result<u64> {
        let slot = CacheSlot { cache, key: self.record.id.key(file.cache_key()) };
        self.with_reading(|reading| self.content(reading, file)?.size(slot, self.payload().len() as u64))
    }

    pub fn read(&self, file: File, cache: &Cache, range: Range<u64>) -> Result<Bytes> {
        let slot = CacheSlot { cache, key: self.record.id.key(file.cache_key()) };
        let bytes =
            self.with_reading(|reading| self.content(reading, file)?.read(slot, self.payload(), range));
        bytes.map_err(|error| error.about(self.record.name()))
    }

    /// The path of a planned file within the folder.
    pub fn path_of(&self, file: File) -> Option<String> {
        (ROOT..self.names.len())
            .find(|&entry| self.names.leaf(entry) == Some(&file))
            .map(|entry| self.names.path(entry))
    }
}
