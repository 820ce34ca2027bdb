//! The TFRecord container: frames end to end, plain or inside one compressed stream.
//!
//! The format has no table of contents, so the only way to record n is to walk the headers before
//! it. The walk goes in steps and only as far as somebody needs, and its result is saved.
//!
//! The file may change under us. A read therefore checks that the frame is the one that was
//! indexed, by its length and a fingerprint of its stored CRC, before it blames a bad checksum on
//! damage: a record of a rewritten file is an error, and never a wrong or a "damaged" record.

pub(super) mod frame;
mod index;
mod indexer;
mod indexing;
mod saved;
mod stream;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use smallvec::SmallVec;

use frame::{FOOTER_BYTES, HEADER_BYTES, OVERHEAD};
use index::{Fingerprint, Index};
use stream::Stream;

use super::deflate::Compressed;
use super::{Container, Damage, Known, Location, Payload};
use crate::error::{Error, Result};
use crate::runtime::sync::RwLock;
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{Change, SharedSource, changed};
use crate::state::latest;

pub struct TfRecordFile {
    source: SharedSource,
    /// Set by the first turn at indexing, before the index has any record.
    stream: OnceLock<Stream>,
    index: RwLock<Index>,
    indexing: Turns<()>,
    runtime: Arc<Runtime>,
}

/// What the index says of a frame.
struct IndexedFrame {
    length: usize,
    fingerprint: Fingerprint,
}

impl Container for TfRecordFile {
    fn known(&self) -> Known {
        let index = self.index.read();
        Known { records: index.len(), damaged: index.damage.len() as u64, is_complete: index.is_complete }
    }

    fn reach(&self, record: u64) -> Result<bool> {
        let is_settled = || {
            let known = self.known();
            known.is_complete || known.records > record
        };
        while let Some(_turn) = self.indexing.take_unless(is_settled)? {
            match self.stream.get() {
                None => self.open()?,
                Some(stream) => self.extend(stream, record)?,
            }
        }
        Ok(self.known().records > record)
    }

    fn read(&self, records: Range<u64>, visit: &mut dyn FnMut(u64, Payload) -> Result<()>) -> Result<()> {
        let mut first = records.start;
        while first < records.end {
            // A stretch of broken framing may be of any size, so it is never read.
            let Some((damaged, damage)) = self.first_damage(first..records.end) else {
                return self.read_frames(first..records.end, visit);
            };
            self.read_frames(first..damaged, visit)?;
            visit(damaged, Err(damage))?;
            first = damaged + 1;
        }
        Ok(())
    }

    fn prefetch(&self, records: Range<u64>) -> Result<()> {
        let index = self.index.read();
        let extent = index.offset(records.start)..index.offset(records.end);
        drop(index);
        match self.compressed() {
            Some(compressed) => self.source.prefetch(compressed.stored_range(extent)),
            None => self.source.prefetch(extent),
        }
    }

    fn read_unverified(&self, record: u64, range: Range<u64>) -> Result<Bytes> {
        let frame = self.index.read().extent(record);
        debug_assert!(range.end + OVERHEAD <= frame.end - frame.start, "the range lies in the payload");
        let payload_start = frame.start + HEADER_BYTES as u64;
        self.read_extent(payload_start + range.start..payload_start + range.end)
    }

    fn locate(&self, record: u64) -> Location {
        let extent = self.index.read().extent(record);
        let payload_bytes = (extent.end - extent.start).saturating_sub(OVERHEAD);
        let compression = self.compressed().map(|compressed| compressed.codec.name());
        Location { extent, payload_bytes, compression }
    }

    fn file_offset(&self, record: u64) -> u64 {
        let offset = self.index.read().offset(record);
        match self.compressed() {
            Some(compressed) => compressed.stored_offset(offset),
            None => offset,
        }
    }
}

impl TfRecordFile {
    pub fn new(source: SharedSource, runtime: &Arc<Runtime>) -> Self {
        Self {
            source,
            stream: OnceLock::new(),
            index: RwLock::default(),
            indexing: Turns::default(),
            runtime: runtime.clone(),
        }
    }

    fn compressed(&self) -> Option<&Compressed> {
        self.stream.get()?.compressed()
    }

    fn changed(&self) -> Error {
        changed(self.source.path())
    }

    fn first_damage(&self, records: Range<u64>) -> Option<(u64, Damage)> {
        let index = self.index.read();
        let (&record, damage) = index.damage.range(records).next()?;
        Some((record, damage.clone()))
    }

    /// Reads records whose framing is whole, in one read.
    fn read_frames(
        &self,
        records: Range<u64>,
        visit: &mut dyn FnMut(u64, Payload) -> Result<()>,
    ) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let index = self.index.read();
        debug_assert!(records.end <= index.len(), "the records have been reached");
        let extent = index.offset(records.start)..index.offset(records.end);
        let mut frames = SmallVec::<[IndexedFrame; 1]>::new();
        let mut start = extent.start;
        for record in records.clone() {
            let end = index.offset(record + 1);
            frames.push(IndexedFrame {
                length: (end - start) as usize,
                fingerprint: index.fingerprint(record),
            });
            start = end;
        }
        drop(index);

        let bytes = self.read_extent(extent)?;
        let mut start = 0;
        for (record, IndexedFrame { length, fingerprint }) in records.zip(frames) {
            let end = start + length;
            let payload = match self.damage_in(&bytes[start..end], fingerprint)? {
                None => Ok(bytes.slice(start + HEADER_BYTES..end - FOOTER_BYTES)),
                Some(damage) => Err(damage),
            };
            visit(record, payload)?;
            start = end;
        }
        Ok(())
    }

    fn read_extent(&self, extent: Range<u64>) -> Result<Bytes> {
        let stream = self.stream.get().expect("a record is reached only once the stream is open");
        let length = (extent.end - extent.start) as usize;
        let bytes = stream.read(extent.start, length)?;
        if stream.compressed().is_some_and(Compressed::has_lost_windows)
            && let Some(key) = self.source.state_key()
        {
            self.runtime.store.discard::<latest::Index>(&key);
        }
        if bytes.len() != length {
            return Err(self.changed());
        }
        Ok(bytes)
    }

    /// Verifies both of a frame's checksums. The error is a file that is no longer what was indexed.
    fn damage_in(&self, frame: &[u8], fingerprint: Fingerprint) -> Result<Option<Damage>> {
        let stored_crc = &frame[frame.len().saturating_sub(FOOTER_BYTES)..];
        let stated_length = frame::payload_length(frame).and_then(|length| length.checked_add(OVERHEAD));
        let is_as_indexed = stated_length == Some(frame.len() as u64) && stored_crc.starts_with(&fingerprint);
        let is_intact = frame::checksum(frame::payload(frame)) == stored_crc;
        if is_as_indexed && is_intact {
            return Ok(None);
        }
        patience::slow()?;
        match self.source.change() {
            Change::None if stated_length.is_none() => Ok(Some(Damage::Header)),
            Change::None if !is_intact => Ok(Some(Damage::Payload)),
            Change::Grown if is_as_indexed => Ok(Some(Damage::Payload)),
            _ => Err(self.changed()),
        }
    }
}
