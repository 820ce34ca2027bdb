//! A record as a folder: one immutable plan, a pure function of its payload and the rules.

mod describe;
mod files;
mod layout;
mod media;
pub mod names;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

pub use describe::describe;
pub use files::{File, Part};
pub use layout::numbered;
pub use media::{Media, media_of, media_of_item};
use names::{Names, ROOT};

use crate::container::Damage;
use crate::error::{Error, Result};
pub use crate::meaning::Reading;
use crate::meaning::Rules;
use crate::message::Arena;
use crate::render::CacheSlot;
use crate::runtime::cache::{Cache, Owner, Weigh};
use crate::runtime::text;

/// Where a record is stored.
pub struct Location {
    pub file_name: String,
    /// Its number within that file.
    pub number: u64,
    pub extent: Range<u64>,
    pub compression: Option<&'static str>,
}

struct Stored {
    payload: Bytes,
    arena: Arena,
}

self_cell::self_cell!(
    struct Parsed {
        owner: Stored,
        #[not_covariant]
        dependent: Reading,
    }
);

pub struct Record {
    pub location: Location,
    pub damage: Option<Damage>,
    pub names: Names<File>,
    parsed: Parsed,
    rules: Arc<Rules>,
    /// Its name space in the cache, for the files that are made.
    id: Owner,
}

impl Record {
    pub fn new(content: Result<Bytes, Damage>, location: Location, rules: &Arc<Rules>) -> Self {
        let (damage, payload) = (content.as_ref().err().cloned(), content.unwrap_or_default());
        let stored = Stored { payload, arena: Arena::default() };
        let parsed = Parsed::new(stored, |stored| {
            Reading::of(rules.parser.parse(&stored.payload, &stored.arena), rules)
        });
        let names = match damage {
            Some(_) => layout::of_damage(),
            None => parsed.with_dependent(|_, reading| layout::of(reading, rules)),
        };
        Self { location, damage, names, parsed, rules: rules.clone(), id: Owner::default() }
    }

    pub fn with_reading<T>(&self, look: impl FnOnce(&Reading) -> T) -> T {
        self.parsed.with_dependent(|_, reading| look(reading))
    }

    fn payload(&self) -> &Bytes {
        &self.parsed.borrow_owner().payload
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
        let slot = CacheSlot(cache, self.id.key(file.cache_key()));
        self.with_reading(|reading| self.content(reading, file)?.size(slot, self.payload().len() as u64))
    }

    pub fn read(&self, file: File, cache: &Cache, range: Range<u64>) -> Result<Bytes> {
        let slot = CacheSlot(cache, self.id.key(file.cache_key()));
        let bytes =
            self.with_reading(|reading| self.content(reading, file)?.read(slot, self.payload(), range));
        bytes.map_err(|error| error.about(self.location.name()))
    }

    /// The path of a planned file within the folder.
    pub fn path_of(&self, file: File) -> Option<String> {
        (ROOT..self.names.len())
            .find(|&entry| self.names.leaf(entry) == Some(&file))
            .map(|entry| self.names.path(entry))
    }

    /// The error for wanting the content of a damaged record.
    pub fn intact(self: Arc<Self>) -> Result<Arc<Self>> {
        match &self.damage {
            Some(damage) => Err(Error::damaged(format!("{} is damaged: {damage}", self.location.name()))),
            None => Ok(self),
        }
    }
}

impl Location {
    fn name(&self) -> String {
        format!("{}: record {}", text::printable(&self.file_name), self.number)
    }
}

impl Weigh for Record {
    fn weight(&self) -> usize {
        let Stored { payload, arena } = self.parsed.borrow_owner();
        let parsed = self.with_reading(|Reading { message, meanings, scene }| {
            let lists: usize =
                message.features.iter().map(|feature| size_of_val(feature.value.lists())).sum();
            let items: usize = meanings
                .iter()
                .map(|meaning| meaning.items().iter().map(|item| item.weight()).sum::<usize>())
                .sum();
            let boxes = scene.boxes.as_deref().map_or(0, size_of_val);
            size_of_val(&meanings[..]) + 2 * (size_of_val(&message.features[..]) + lists + items + boxes)
        });
        let copied: usize = arena.iter().map(|bytes| bytes.len() + 48).sum();
        1024 + payload.len() + copied + parsed + self.names.weight()
    }
}

impl crate::dataset::Dataset {
    pub fn record(&self, number: u64) -> Result<Arc<Record>> {
        let id = self.locate(number)?.ok_or(crate::ErrorKind::NotFound)?;
        self.confirm(id)?;
        self.record_in(id.shard, id.record)
    }

    /// A record by its number within a shard.
    pub fn record_in(&self, shard: usize, number: u64) -> Result<Arc<Record>> {
        let stored = &self.shards[shard];
        stored.reach(number)?;
        self.runtime.load_on_probation(stored.id.key(number), stored.locate(number).payload_bytes, || {
            let payload = stored.read_one(number)?;
            if let Err(damage) = &payload {
                stored.report(number, damage);
            }
            Ok(self.plan(shard, number, payload))
        })
    }

    /// A record's folder, for a payload that the caller has read.
    pub fn plan(&self, shard: usize, number: u64, payload: crate::container::Payload) -> Record {
        let shard = &self.shards[shard];
        let crate::container::Location { extent, compression, .. } = shard.locate(number);
        Record::new(
            payload,
            Location { file_name: shard.source.name(), number, extent, compression },
            &self.rules,
        )
    }
}
