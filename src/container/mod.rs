//! Containers: files as numbered payloads whose checksums have been verified.
//!
//! Nothing outside this module knows how a file frames or compresses its records.

mod blocks;
mod codec;
mod damage;
mod deflate;
mod detect;
mod other_format;
mod part;
mod picked;
mod riegeli;
mod serial;
mod shard;
mod tfrecord;

use std::ops::Range;

use bytes::Bytes;

pub use damage::Damage;
pub use detect::{Format, detect, may_hold_frames};
pub use other_format::OtherFormat;
pub use part::PayloadPart;
pub use picked::NumberedShards;
pub use shard::{Origin, Shard};
pub use tfrecord::frame::{framed, framed_size, sole_payload};

use crate::error::Result;

/// A record's payload, or why it cannot be served. It may share its memory with its neighbours.
pub type Payload = Result<Bytes, Damage>;

/// A file format that holds records. It finds them as far as they are asked for, and never renumbers one.
pub trait Container: Send + Sync {
    /// What has been found so far. It reads nothing.
    fn known(&self) -> Known;

    /// Indexes until the record is found or the file ends, and says whether it was found.
    fn reach(&self, record: u64) -> Result<bool>;

    /// Visits records that have been reached, in order and in as few reads as their damage allows.
    fn read(&self, records: Range<u64>, visit: &mut dyn FnMut(u64, Payload) -> Result<()>) -> Result<()>;

    /// Records that have been reached as a TFRecord's frames, verified, if the file holds them so.
    /// None also if there is anything wrong with them, which [`Self::read`] then explains.
    fn read_framed(&self, _records: Range<u64>) -> Result<Option<Bytes>> {
        Ok(None)
    }

    /// Fetches just what reading these records will take from a remote file. They have been reached.
    fn prefetch(&self, records: Range<u64>) -> Result<()>;

    /// A range of the payload of a record that has been found intact. The caller verifies it.
    fn read_unverified(&self, record: u64, range: Range<u64>) -> Result<Bytes>;

    /// Where a record that has been reached lies. Any later record is empty, and lies after those.
    fn locate(&self, record: u64) -> Location;

    /// Roughly how many of the file's own bytes lie before a record that has been reached.
    fn file_offset(&self, record: u64) -> u64;

    /// Where a record really is, if that is in another file.
    fn origin(&self, _record: u64) -> Option<Origin<'_>> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Known {
    /// Damaged ones included.
    pub records: u64,
    /// Those whose damage shows without reading their payload.
    pub damaged: u64,
    /// The file has no more.
    pub is_complete: bool,
}

#[derive(Clone)]
pub struct Location {
    /// All that belongs to the record; in the inflated stream, if the file is compressed. Where records
    /// share chunks, it is where the record would about lie in a TFRecord.
    pub extent: Range<u64>,
    /// It means nothing for a damaged record, and is the mean of those that share a chunk.
    pub payload_bytes: u64,
    /// The name of the file's compression.
    pub compression: Option<&'static str>,
    /// Its damage shows without reading its payload.
    pub is_damaged: bool,
    /// None unless the file holds its records in chunks.
    pub chunk: Option<ChunkLocation>,
}

#[derive(Clone)]
pub struct ChunkLocation {
    pub extent: Range<u64>,
    pub records: u64,
}

impl Location {
    fn past_the_end(end: u64) -> Self {
        Self { extent: end..end, payload_bytes: 0, compression: None, is_damaged: false, chunk: None }
    }

    /// What a user is told: the record's own offset, or that of its chunk.
    pub fn offset(&self) -> u64 {
        self.chunk.as_ref().map_or(self.extent.start, |chunk| chunk.extent.start)
    }

    pub fn shares_a_chunk(&self) -> bool {
        self.chunk.as_ref().is_some_and(|chunk| chunk.records > 1)
    }

    /// Whether reading it means unpacking many of its neighbours too.
    pub fn is_packed_with_others(&self) -> bool {
        self.compression.is_some() || self.shares_a_chunk()
    }

    pub fn stored_bytes(&self) -> u64 {
        self.extent.end - self.extent.start
    }
}
