//! Reading one frame of an episode without the rest of its record.
//!
//! A record has one checksum, so its first use reads all of it. If it is large and has many values,
//! that first use also notes in the scratch file where each value lies, with a checksum of its own.
//! Once the cache has dropped the record, a *frame*, which is any such value, is read by itself.

use serde::{Deserialize, Serialize};

use super::description::{StoredArray, StoredBytes};
use super::loaded::LoadedRecord;
use crate::container::Shard;
use crate::dataset::{Dataset, RecordId};
use crate::error::{Cause, Error, Result};
use crate::meaning::{Content, Form, Item};
use crate::message::FeatureKey;
use crate::render::npy;
use crate::runtime::Runtime;
use crate::runtime::cache::Owner;
use crate::state::{MapEntries, ScratchMap};

/// A smaller record is read again in about the time that a request takes.
const LEAST_RECORD_BYTES: usize = 512 << 10;
/// Notes on smaller values would be a large share of them.
const LEAST_MEAN_FRAME_BYTES: usize = 512;

/// The frames of a record that has been verified, and is no longer in memory.
pub struct Frames<'a> {
    notes: ScratchMap<'a>,
    shard: &'a Shard,
    record: u64,
    runtime: &'a Runtime,
}

#[derive(Serialize)]
enum NoteKey<'a> {
    PositionOf { name: &'a [u8], is_steps: bool },
    Feature { position: u32 },
    Frame { feature: u32, index: u32 },
}

/// A feature that has frames.
#[derive(Serialize, Deserialize)]
pub struct FramedFeature {
    /// In its message.
    pub position: u32,
    pub count: u32,
    /// The size of each frame as it is stored, if they agree.
    pub stored_bytes: Option<u64>,
    /// None unless the frames are arrays that agree in type and shape.
    pub stack: Option<FrameStack>,
}

#[derive(Serialize, Deserialize)]
pub struct FrameStack {
    pub npy_header: Vec<u8>,
    pub frame_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Frame {
    pub stored: StoredBytes,
    /// Of the well-known file that it is, if it is just that.
    pub extension: Option<String>,
    pub array: Option<StoredArray>,
}

/// Notes the frames of a record that has just been verified, if that is worth it. Says whether it has any.
pub(super) fn note(record: &LoadedRecord, shard: &Shard, runtime: &Runtime) -> bool {
    if record.payload().len() < LEAST_RECORD_BYTES {
        return false;
    }
    let name = shard.id.key(record.number);
    if runtime.store.maps.find(name).is_some() {
        return true;
    }
    let mut notes = MapEntries::default();
    record.with_reading(|reading| {
        for (position, (feature, meaning)) in
            (0..).zip(reading.message.features.iter().zip(&reading.meanings))
        {
            let Form::Many { items, stack } = &meaning.form else { continue };
            let all_bytes: usize = items.iter().map(|item| item.stored.len()).sum();
            if items.is_empty() || all_bytes / items.len() < LEAST_MEAN_FRAME_BYTES {
                continue;
            }
            let first_bytes = items[0].stored.len();
            let are_of_one_size = items.iter().all(|item| item.stored.len() == first_bytes);
            let framed = FramedFeature {
                position,
                count: items.len() as u32,
                stored_bytes: are_of_one_size.then_some(first_bytes as u64),
                stack: stack.as_ref().map(|stack| FrameStack {
                    npy_header: npy::header(stack.dtype, &stack.shape),
                    frame_bytes: stack.size() / items.len() as u64,
                }),
            };
            let is_steps = feature.value.is_steps();
            notes.insert(&NoteKey::PositionOf { name: feature.key, is_steps }, &position);
            notes.insert(&NoteKey::Feature { position }, &framed);
            for (index, item) in (0..).zip(items) {
                notes
                    .insert(&NoteKey::Frame { feature: position, index }, &Frame::of(item, record.payload()));
            }
        }
    });
    if notes.is_empty() {
        return false;
    }
    runtime.store.maps.add(name, notes);
    true
}

impl Frame {
    fn of(item: &Item, payload: &[u8]) -> Self {
        let extension = match &item.content {
            Content::File { file_type, file, .. } if std::ptr::eq(*file, item.stored) => {
                Some(file_type.extension().into())
            }
            _ => None,
        };
        let array = item.array().map(|array| StoredArray::of(array, payload));
        Self { stored: StoredBytes::of(item.stored, payload), extension, array }
    }
}

impl<'a> Frames<'a> {
    /// None if the record has no notes, or is in memory, where it costs no read at all.
    pub(super) fn of(dataset: &'a Dataset, id: RecordId) -> Option<Self> {
        let shard = &dataset.shards[id.shard];
        let runtime = &dataset.runtime;
        let name = shard.id.key(id.record);
        let notes = runtime.store.maps.find(name)?;
        if runtime.has_cached::<LoadedRecord>(name) {
            return None;
        }
        Some(Self { notes, shard, record: id.record, runtime })
    }

    /// Their name space in the cache, for what is made of them.
    pub fn id(&self) -> Owner {
        self.notes.id()
    }

    pub fn runtime(&self) -> &'a Runtime {
        self.runtime
    }

    /// An error in one of them, saying which record that is.
    pub fn blame(&self, error: Error) -> Error {
        error.about(self.shard.origin(self.record))
    }

    pub fn feature(&self, key: &FeatureKey) -> Result<Option<FramedFeature>> {
        match self.notes.get(&NoteKey::PositionOf { name: key.name(), is_steps: key.is_steps() })? {
            Some(position) => self.feature_at(position),
            None => Ok(None),
        }
    }

    pub fn feature_at(&self, position: u32) -> Result<Option<FramedFeature>> {
        self.notes.get(&NoteKey::Feature { position })
    }

    /// It reads nothing of the record.
    pub fn frame(&self, feature: u32, index: u32) -> Result<Option<Frame>> {
        self.notes.get(&NoteKey::Frame { feature, index })
    }

    /// Reads and verifies a frame that exists.
    pub fn stored(&self, feature: u32, index: u32) -> Result<Vec<u8>> {
        let frame = self.frame(feature, index)?.ok_or_else(no_such_frame)?;
        frame.stored.into_bytes(self.shard, self.record)
    }

    /// Reads and verifies a frame that is an array, and fills `out` with its elements.
    pub fn fill_array(&self, feature: u32, index: u32, out: &mut [u8]) -> Result<()> {
        let mut array =
            self.frame(feature, index)?.and_then(|frame| frame.array).ok_or_else(no_such_frame)?;
        array.fetch(self.shard, self.record)?;
        let _permit = self.runtime.making.take(out.len() as u64)?;
        npy::fill(&array.array()?, out)
    }
}

fn no_such_frame() -> Error {
    Error::io("a value of a record", Cause::Bug)
}
