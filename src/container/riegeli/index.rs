//! Where the chunks of records lie, and which records each has.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::container::Damage;
use crate::container::tfrecord::frame::OVERHEAD;
use crate::state::latest as saved;

/// A chunk that holds records, or a damaged stretch that counts as one record.
#[derive(Clone)]
pub struct ChunkPlace {
    /// From its address on. It may take in some padding.
    pub extent: Range<u64>,
    pub records: u64,
    pub decoded_bytes: u64,
    /// The low half of its body's hash, which tells a rewritten file. A footer has none.
    pub fingerprint: Option<u32>,
}

#[derive(Default)]
pub struct ChunkIndex {
    entries: Vec<Entry>,
    /// What shows without reading a body, by the positions of the chunks.
    pub damage: BTreeMap<usize, Damage>,
    pub damaged_records: u64,
    /// What is wrong with the parts of the file that hold no record, in words.
    pub flaw: Option<String>,
    pub is_complete: bool,
}

/// There may be one for each record, so it is kept small.
#[derive(Clone, Copy, Default)]
struct Entry {
    address: u64,
    /// Of this chunk and those before it.
    records_so_far: u64,
    decoded_so_far: u64,
    /// It is cut short only for a chunk that is over the limit anyway.
    stored_bytes: u32,
    /// Zero is none.
    fingerprint: u32,
}

/// A chunk and the numbers of its records.
pub struct NumberedChunk {
    pub position: usize,
    pub place: ChunkPlace,
    pub records: Range<u64>,
    decoded_before: u64,
}

impl NumberedChunk {
    /// Where a record would lie in a TFRecord of the file, were all of its chunk's of one size.
    pub fn framed_offset(&self, record: u64) -> u64 {
        let within = u128::from(self.place.decoded_bytes) * u128::from(record - self.records.start)
            / u128::from(self.place.records);
        self.decoded_before + within as u64 + OVERHEAD * record
    }
}

impl ChunkIndex {
    pub fn records(&self) -> u64 {
        self.last().records_so_far
    }

    /// The size of a TFRecord of all its records.
    pub fn framed_bytes(&self) -> u64 {
        self.last().decoded_so_far + OVERHEAD * self.records()
    }

    pub fn stored_end(&self) -> u64 {
        self.last().address + u64::from(self.last().stored_bytes)
    }

    fn last(&self) -> Entry {
        self.entries.last().copied().unwrap_or_default()
    }

    /// A chunk without records is left out. The sizes of a damaged one are not believed.
    pub fn push(&mut self, place: &ChunkPlace, damage: Option<Damage>) {
        if place.records == 0 {
            return;
        }
        let decoded_bytes = if damage.is_some() { 0 } else { place.decoded_bytes };
        if let Some(damage) = damage {
            self.damage.insert(self.entries.len(), damage);
            self.damaged_records += place.records;
        }
        self.entries.push(Entry {
            address: place.extent.start,
            records_so_far: self.records() + place.records,
            decoded_so_far: self.last().decoded_so_far + decoded_bytes,
            stored_bytes: u32::try_from(place.extent.end - place.extent.start).unwrap_or(u32::MAX),
            fingerprint: place.fingerprint.unwrap_or(0),
        });
    }

    /// None past the last record.
    pub fn chunk_of(&self, record: u64) -> Option<NumberedChunk> {
        // ArrayRecords mostly have a chunk for each record.
        let has_a_chunk_each = self.records() == self.entries.len() as u64;
        if has_a_chunk_each {
            return self.chunk(usize::try_from(record).ok()?);
        }
        self.chunk(self.entries.partition_point(|entry| entry.records_so_far <= record))
    }

    pub fn chunk(&self, position: usize) -> Option<NumberedChunk> {
        let entry = self.entries.get(position)?;
        let before = position.checked_sub(1).map_or_else(Entry::default, |before| self.entries[before]);
        let place = ChunkPlace {
            extent: entry.address..entry.address + u64::from(entry.stored_bytes),
            records: entry.records_so_far - before.records_so_far,
            decoded_bytes: entry.decoded_so_far - before.decoded_so_far,
            fingerprint: (entry.fingerprint != 0).then_some(entry.fingerprint),
        };
        let records = before.records_so_far..entry.records_so_far;
        Some(NumberedChunk { position, place, records, decoded_before: before.decoded_so_far })
    }

    pub fn freeze(&self) -> saved::ChunkIndex {
        let mut chunks = Vec::new();
        for NumberedChunk { place, .. } in (0..).map_while(|position| self.chunk(position)) {
            let ChunkPlace { extent, records, decoded_bytes, fingerprint } = place;
            chunks.push(saved::ChunkPlace {
                extent,
                records,
                decoded_bytes,
                fingerprint: fingerprint.unwrap_or(0),
            });
        }
        let damage = self.damage.iter().map(|(&position, damage)| (position as u64, damage.clone().into()));
        saved::ChunkIndex { chunks, damage: damage.collect(), flaw: self.flaw.clone() }
    }

    pub fn thaw(saved: saved::ChunkIndex) -> Self {
        let mut damage = BTreeMap::from_iter(saved.damage);
        let mut index = Self { flaw: saved.flaw, is_complete: true, ..Self::default() };
        for (position, saved::ChunkPlace { extent, records, decoded_bytes, fingerprint }) in
            (0..).zip(saved.chunks)
        {
            let place = ChunkPlace { extent, records, decoded_bytes, fingerprint: Some(fingerprint) };
            index.push(&place, damage.remove(&position).map(Damage::from));
        }
        index
    }
}
