//! The Riegeli container, of which ArrayRecord is a kind: records in compressed chunks, each with its hashes.
//!
//! An ArrayRecord's footer is its index. Any other file is walked as far as somebody needs, and the
//! result is saved. A chunk is verified and unpacked whole, so damage costs all its records.

mod chunk;
mod footer;
mod framing;
mod index;
mod packing;
mod transposed;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use chunk::Chunk;
use footer::Footer;
pub use framing::has_signature;
use index::{ChunkIndex, NumberedChunk};
use walk::{Found, Walk};

use super::tfrecord::frame::OVERHEAD;
use super::{ChunkLocation, Container, Damage, Known, Location, Payload};
use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::sync::RwLock;
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{Change, SharedSource, changed};
use crate::state::latest;

/// Headers that are walked before waiters get to see them.
const STEP_CHUNKS: usize = 1024;
/// As the bytes that could be copied while one is unpacked.
const EFFORT_OF_UNPACKING: u64 = 8;
const MOST_READ_BYTES: u64 = 4 << 20;

/// A chunk's records, or why none of them can be served.
type Decoded = Result<Chunk, Damage>;

pub struct RiegeliFile {
    source: SharedSource,
    index: RwLock<ChunkIndex>,
    walk: Turns<Walk>,
    /// Its name space in the cache, for its chunks.
    id: Owner,
    runtime: Arc<Runtime>,
}

impl RiegeliFile {
    /// None unless it has a saved index.
    pub fn restored(source: &SharedSource, runtime: &Arc<Runtime>) -> Option<Self> {
        let (saved, _) = runtime.store.load::<latest::ChunkIndex>(&source.state_key()?)?;
        log::debug!("{}: loaded the saved index of {} chunks", source.shown(), saved.chunks.len());
        Some(Self::new(source.clone(), ChunkIndex::thaw(saved), Walk::default(), runtime))
    }

    pub fn open(source: SharedSource, runtime: &Arc<Runtime>) -> Result<Self> {
        let mut footer = footer::read(&source)?;
        if source.facts().is_remote
            && source.size().is_multiple_of(framing::BLOCK_BYTES)
            && !matches!(footer, Footer::Whole(_))
        {
            // One answer of a server may be wrong.
            let start = if let Footer::Broken(address) = footer {
                address
            } else {
                source.size() - framing::BLOCK_BYTES
            };
            source.doubt(start..source.size());
            footer = footer::read(&source)?;
        }
        let mut index = ChunkIndex::default();
        let mut end = None;
        match footer {
            Footer::Whole(whole) => index = whole,
            Footer::Broken(address) => {
                index.flaw = Some("its footer is damaged, so its chunks are found one by one".into());
                end = Some(address);
            }
            Footer::NotFound => {}
        }
        if source.read(0, framing::SIGNATURE.len())? != framing::SIGNATURE[..] {
            index.flaw = Some("its first 64 bytes, which hold no record, are damaged or cut short".into());
        }
        Ok(Self::new(source, index, Walk::up_to(end), runtime))
    }

    fn new(source: SharedSource, index: ChunkIndex, walk: Walk, runtime: &Arc<Runtime>) -> Self {
        let file = Self {
            source,
            index: RwLock::new(index),
            walk: Turns::new(walk),
            id: Owner::default(),
            runtime: runtime.clone(),
        };
        let index = file.index.read();
        if let Some(flaw) = &index.flaw {
            file.report_flaw(flaw);
        }
        for (&position, damage) in &index.damage {
            let chunk = index.chunk(position).expect("damage is that of a chunk");
            damage.report(&file.source, chunk.records.start, chunk.place.extent.start, runtime);
        }
        drop(index);
        file
    }

    fn report_flaw(&self, flaw: &str) {
        self.runtime.warn_of_damage(format!("{}: {flaw}", self.source.shown()));
    }

    /// Walks a step further, but no further than `wanted`.
    fn extend(&self, walk: &mut Walk, wanted: u64) -> Result<()> {
        for _ in 0..STEP_CHUNKS {
            match walk.next(&self.source)? {
                Found::Records(place, damage) => {
                    if let Some(damage) = &damage {
                        self.require_unchanged()?;
                        damage.report(&self.source, self.known().records, place.extent.start, &self.runtime);
                    }
                    self.index.write().push(&place, damage);
                }
                Found::Other(None) => {}
                Found::Other(Some(flaw)) => {
                    self.report_flaw(flaw);
                    self.index.write().flaw = Some(flaw.into());
                }
                Found::End => {
                    self.complete(walk);
                    break;
                }
            }
            if self.known().records > wanted {
                break;
            }
        }
        Ok(())
    }

    fn complete(&self, walk: &Walk) {
        let is_named_array_record =
            self.source.name().to_lowercase().replace('_', "").contains("arrayrecord");
        if is_named_array_record && !walk.has_met_a_footer && self.index.read().flaw.is_none() {
            let file = self.source.shown();
            self.runtime.warn(format!(
                "{file} has no footer: it was never closed or is cut short, so records may be missing"
            ));
        }
        // Saved before it counts as complete, because a command may exit as soon as it does.
        if self.source.change() == Change::None
            && let Some(key) = self.source.state_key()
        {
            let store = &self.runtime.store;
            let saved = self.index.read().freeze();
            store.save(&key, &saved, &store.blobs(), None);
        }
        self.index.write().is_complete = true;
    }

    fn require_unchanged(&self) -> Result<()> {
        match self.source.change() {
            Change::None | Change::OfAttributes => Ok(()),
            Change::PerhapsHarmless | Change::Lost => Err(changed(self.source.path())),
        }
    }

    fn chunk_of(&self, record: u64) -> NumberedChunk {
        self.index.read().chunk_of(record).expect("the record has been reached")
    }

    fn damage_of(&self, chunk: &NumberedChunk) -> Option<Damage> {
        self.index.read().damage.get(&chunk.position).cloned()
    }

    fn stored(&self, extent: &Range<u64>) -> Result<Bytes> {
        self.source.read(extent.start, (extent.end - extent.start) as usize)
    }

    /// Through the cache, for a chunk of which others will want the rest.
    fn cached(&self, chunk: &NumberedChunk) -> Result<Arc<Decoded>> {
        let load = || self.decode(chunk, self.stored(&chunk.place.extent)?);
        self.runtime.load_on_probation(self.id.key(chunk.position as u64), chunk.place.decoded_bytes, load)
    }

    /// The error is a file that is no longer what was indexed.
    fn decode(&self, chunk: &NumberedChunk, stored: Bytes) -> Result<Decoded> {
        let place = &chunk.place;
        patience::slow_if_large(place.decoded_bytes.saturating_mul(EFFORT_OF_UNPACKING))?;
        let mut decoded = Chunk::decode(place.extent.start, stored);
        if decoded.is_err() && self.source.facts().is_remote {
            patience::slow()?;
            self.source.doubt(place.extent.clone());
            decoded = Chunk::decode(place.extent.start, self.stored(&place.extent)?);
        }
        self.runtime.meters.inflated_bytes.add(place.decoded_bytes);

        let is_as_indexed = |Chunk { header, .. }: &Chunk| {
            let has_its_fingerprint =
                place.fingerprint.is_none_or(|fingerprint| fingerprint == header.body_hash as u32);
            header.records == place.records
                && header.decoded_bytes == place.decoded_bytes
                && has_its_fingerprint
        };
        if decoded.as_ref().is_ok_and(|chunk| !is_as_indexed(chunk)) {
            decoded = Err(Damage::Stream("its chunk is not the one that the file's index describes".into()));
        }
        // Without a fingerprint, only the file's times can tell another file with the same sizes.
        if decoded.is_err() || place.fingerprint.is_none() {
            self.require_unchanged()?;
        }
        Ok(decoded)
    }

    /// The whole chunks from `first` on that lie within some records and can be read at one go.
    fn neighbours(&self, first: NumberedChunk, records: &Range<u64>) -> Vec<NumberedChunk> {
        let index = self.index.read();
        let mut chunks = vec![first];
        while let Some(next) = index.chunk(chunks[chunks.len() - 1].position + 1)
            && next.records.end <= records.end
            && next.place.extent.start == chunks[chunks.len() - 1].place.extent.end
            && next.place.extent.end - chunks[0].place.extent.start <= MOST_READ_BYTES
            && !index.damage.contains_key(&next.position)
        {
            chunks.push(next);
        }
        chunks
    }
}

fn payload(decoded: &Decoded, chunk: &NumberedChunk, record: u64) -> Payload {
    match decoded {
        Ok(Chunk { records, .. }) => Ok(records.get((record - chunk.records.start) as usize)),
        Err(damage) => Err(damage.clone()),
    }
}

impl Container for RiegeliFile {
    fn known(&self) -> Known {
        let index = self.index.read();
        Known { records: index.records(), damaged: index.damaged_records, is_complete: index.is_complete }
    }

    fn reach(&self, record: u64) -> Result<bool> {
        let is_settled = || {
            let known = self.known();
            known.is_complete || known.records > record
        };
        while let Some(mut walk) = self.walk.take_unless(is_settled)? {
            self.extend(&mut walk, record)?;
        }
        Ok(self.known().records > record)
    }

    fn read(&self, mut records: Range<u64>, visit: &mut dyn FnMut(u64, Payload) -> Result<()>) -> Result<()> {
        let is_alone = records.end - records.start == 1;
        while !records.is_empty() {
            let chunk = self.chunk_of(records.start);
            let wanted = records.start..records.end.min(chunk.records.end);
            records.start = wanted.end;
            if let Some(damage) = self.damage_of(&chunk) {
                for record in wanted {
                    visit(record, Err(damage.clone()))?;
                }
            } else if wanted != chunk.records {
                let decoded = self.cached(&chunk)?;
                for record in wanted {
                    let payload = payload(&decoded, &chunk, record);
                    // One record may be kept for long, and must not keep its chunk.
                    visit(
                        record,
                        if is_alone { payload.map(|bytes| Bytes::copy_from_slice(&bytes)) } else { payload },
                    )?;
                }
            } else {
                let chunks = self.neighbours(chunk, &records);
                let start = chunks[0].place.extent.start;
                let mut stored = self.stored(&(start..chunks[chunks.len() - 1].place.extent.end))?;
                for chunk in chunks {
                    let length = (chunk.place.extent.end - chunk.place.extent.start) as usize;
                    let decoded = self.decode(&chunk, stored.split_to(length.min(stored.len())))?;
                    for record in chunk.records.clone() {
                        visit(record, payload(&decoded, &chunk, record))?;
                    }
                    records.start = chunk.records.end;
                }
            }
        }
        Ok(())
    }

    fn prefetch(&self, records: Range<u64>) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        self.source.prefetch(
            self.chunk_of(records.start).place.extent.start..self.chunk_of(records.end - 1).place.extent.end,
        )
    }

    fn read_unverified(&self, record: u64, range: Range<u64>) -> Result<Bytes> {
        let chunk = self.chunk_of(record);
        let Ok(payload) = payload(&*self.cached(&chunk)?, &chunk, record) else { return Ok(Bytes::new()) };
        Ok(payload
            .get(range.start as usize..range.end as usize)
            .map_or_else(Bytes::new, Bytes::copy_from_slice))
    }

    fn locate(&self, record: u64) -> Location {
        let index = self.index.read();
        let Some(chunk) = index.chunk_of(record) else { return Location::past_the_end(index.framed_bytes()) };
        let extent = chunk.framed_offset(record)..chunk.framed_offset(record + 1);
        Location {
            payload_bytes: extent.end - extent.start - OVERHEAD,
            extent,
            compression: None,
            is_damaged: index.damage.contains_key(&chunk.position),
            chunk: Some(ChunkLocation { extent: chunk.place.extent, records: chunk.place.records }),
        }
    }

    fn file_offset(&self, record: u64) -> u64 {
        let index = self.index.read();
        index.chunk_of(record).map_or(index.stored_end(), |chunk| chunk.place.extent.start)
    }
}
