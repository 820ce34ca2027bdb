//! A record with all of its features interpreted, as the cache keeps it.

use std::sync::Arc;

use bytes::Bytes;

use super::frames;
use crate::container::{Damage, Location, Payload, Shard};
use crate::dataset::{Dataset, RecordId};
use crate::error::{Error, Result};
use crate::meaning::{Reading, Rules};
use crate::message::{Arena, List, Message};
use crate::runtime::cache::{Owner, Weigh};
use crate::runtime::{patience, text};

const WALKS_IN_AN_INTERPRETATION: u64 = 64;
/// As the bytes that could be copied while one is inflated.
const EFFORT_OF_INFLATING: u64 = 16;

/// What a parsed message borrows from.
pub(super) struct MessageMemory {
    pub payload: Bytes,
    pub arena: Arena,
}

self_cell::self_cell!(
    struct OwnedReading {
        owner: MessageMemory,
        #[not_covariant]
        dependent: Reading,
    }
);

pub struct LoadedRecord {
    pub file_name: String,
    /// Its number within that file.
    pub number: u64,
    pub location: Location,
    /// A damaged record has an empty payload, and so no features.
    pub damage: Option<Damage>,
    pub rules: Arc<Rules>,
    /// Its name space in the cache, for what is made of it.
    pub id: Owner,
    /// How long going through all of its values takes, as the bytes that could be copied meanwhile.
    pub effort: u64,
    /// Whether its [`Frames`](frames::Frames) have been noted.
    pub has_frames: bool,
    reading: OwnedReading,
}

impl LoadedRecord {
    pub fn new(shard: &Shard, number: u64, payload: Payload, rules: &Arc<Rules>) -> Result<Self> {
        let damage = payload.as_ref().err().cloned();
        let (reading, effort) = read(payload.unwrap_or_else(|_| Bytes::new()), rules)?;
        let origin = shard.origin(number);
        Ok(Self {
            effort,
            has_frames: false,
            file_name: origin.shard.source.name(),
            number: origin.record,
            location: origin.locate(),
            damage,
            rules: rules.clone(),
            id: Owner::default(),
            reading,
        })
    }

    /// The same record under other rules.
    pub fn under(&self, rules: &Arc<Rules>) -> Result<Self> {
        // A value may have to be inflated to tell its size.
        patience::slow_if_large(self.payload().len() as u64 * EFFORT_OF_INFLATING)?;
        let (reading, effort) = read(self.payload().clone(), rules)?;
        Ok(Self {
            effort,
            has_frames: false,
            file_name: self.file_name.clone(),
            number: self.number,
            location: self.location.clone(),
            damage: self.damage.clone(),
            rules: rules.clone(),
            id: Owner::default(),
            reading,
        })
    }

    pub(super) fn cached(dataset: &Dataset, id: RecordId) -> Result<Arc<Self>> {
        let shard = &dataset.shards[id.shard];
        shard.reach(id.record)?;
        let size = shard.locate(id.record).payload_bytes;
        let record = dataset.runtime.load_on_probation(shard.id.key(id.record), size, || {
            log::debug!("{}: loading record {}, {size} bytes", shard.source.shown(), id.record);
            let payload = shard.read_one(id.record)?;
            if let Err(damage) = &payload {
                shard.report(id.record, damage);
            }
            let mut record = Self::new(shard, id.record, payload, &dataset.rules)?;
            record.has_frames = frames::note(&record, shard, &dataset.runtime);
            Ok(record)
        })?;
        // Many a request walks past all values, which is far quicker than interpreting them.
        patience::slow_if_large(record.effort / WALKS_IN_AN_INTERPRETATION)?;
        Ok(record)
    }

    pub fn payload(&self) -> &Bytes {
        &self.reading.borrow_owner().payload
    }

    pub fn with_reading<T>(&self, look: impl FnOnce(&Reading) -> T) -> T {
        self.reading.with_dependent(|_, reading| look(reading))
    }

    /// Its file and number, for messages.
    pub fn name(&self) -> String {
        format!("{}: record {}", text::printable(&self.file_name), self.number)
    }

    /// Fails if the record is damaged.
    pub fn require_intact(&self) -> Result<()> {
        match &self.damage {
            Some(damage) => Err(Error::damaged(format!("{} is damaged: {damage}", self.name()))),
            None => Ok(()),
        }
    }
}

/// Gives its effort too.
fn read(payload: Bytes, rules: &Rules) -> Result<(OwnedReading, u64)> {
    let mut effort = 0;
    let reading = OwnedReading::try_new(MessageMemory { payload, arena: Arena::default() }, |memory| {
        let message = rules.parse(&memory.payload, &memory.arena);
        effort = effort_of(&message);
        patience::slow_if_large(effort)?;
        Ok::<_, Error>(Reading::of(message, rules))
    })?;
    Ok((reading, effort))
}

fn effort_of(message: &Message) -> u64 {
    /// Interpreting a value and naming its files take about a microsecond.
    const EFFORT_OF_A_VALUE: u64 = 1024;
    let mut values = 0;
    for feature in &message.features {
        for list in feature.value.lists() {
            values += if matches!(list, List::Bytes(_)) { list.len().max(1) } else { 1 };
        }
    }
    values as u64 * EFFORT_OF_A_VALUE
}

impl Weigh for LoadedRecord {
    fn weight(&self) -> usize {
        /// The record itself, its file's name, and the allocator's share of its vectors.
        const FIXED_BYTES: usize = 768;
        let MessageMemory { payload, arena } = self.reading.borrow_owner();
        FIXED_BYTES + payload.len() + self.with_reading(|reading| reading.weight(arena))
    }
}
