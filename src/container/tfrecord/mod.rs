//! The TFRecord container: frames end to end, plain or inside one compressed stream.
//!
//! The format has no table of contents, so the only way to record n is to walk the headers before
//! it. The walk goes in steps and only as far as somebody needs, and its result is saved.
//!
//! The file may change under us. A read therefore checks that the frame is the one that was
//! indexed, by its length and a fingerprint of its stored CRC, before it blames a bad checksum on
//! damage: a record of a rewritten file is an error, and never a wrong or a "damaged" record.

mod doubt;
pub(super) mod frame;
mod index;
mod indexer;
mod indexing;
mod saved;
mod step;
mod stream;
mod stretches;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use frame::{FOOTER_BYTES, HEADER_BYTES, OVERHEAD};
use index::{Fingerprint, FrameRun, Index, IndexedFrame};
use indexing::IndexingBaton;
use stream::Stream;

use super::codec::Unpacker;
use super::{Container, Damage, Known, Location, Payload};
use crate::error::{Error, Result};
use crate::runtime::sync::RwLock;
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{Change, SharedSource, changed};

pub struct TfRecordFile {
    source: SharedSource,
    first_stream: Stream,
    /// Takes the first one's place, if that is compressed and may have come from a bad fetch.
    confirmed_stream: OnceLock<Stream>,
    index: RwLock<Index>,
    indexing: Turns<IndexingBaton>,
    runtime: Arc<Runtime>,
}

/// What to do about a frame that is not as it should be.
#[derive(Clone, Copy, PartialEq)]
enum OnMismatch {
    LookAgain,
    Judge,
}

impl Container for TfRecordFile {
    fn known(&self) -> Known {
        let index = self.index.read();
        Known { records: index.len(), damaged: index.damage.len() as u64, is_complete: index.is_complete }
    }

    fn reach(&self, record: u64) -> Result<bool> {
        if self.known().records > record {
            return Ok(true);
        }
        let is_settled = || {
            let known = self.known();
            known.is_complete || known.records > record
        };
        while let Some(mut baton) = self.indexing.take_unless(is_settled)? {
            self.extend(self.stream(), record, &mut baton)?;
        }
        Ok(self.known().records > record)
    }

    fn read(&self, records: Range<u64>, visit: &mut dyn FnMut(u64, Payload) -> Result<()>) -> Result<()> {
        let on_mismatch = if self.is_remote() { OnMismatch::LookAgain } else { OnMismatch::Judge };
        let mut next = records.start;
        while next < records.end {
            let run = self.index.read().run_of(next..records.end);
            self.read_run(&run, on_mismatch, visit)?;
            next = run.records.end;
            // A stretch of broken framing may be of any size, so it is never read.
            if let Some(damage) = run.following_damage {
                visit(next, Err(damage))?;
                next += 1;
            }
        }
        Ok(())
    }

    fn read_framed(&self, records: Range<u64>) -> Result<Option<Bytes>> {
        let run = self.index.read().run_of(records);
        if run.following_damage.is_some() || self.is_remote() {
            return Ok(None);
        }
        let bytes = self.read_extent(run.extent)?;
        let mut rest = &bytes[..];
        for IndexedFrame { length, fingerprint } in run.frames {
            let frame = rest.split_off(..length).expect("the frames fill their extent");
            if !FrameCheck::of(frame, fingerprint).is_passed() {
                return Ok(None);
            }
        }
        Ok(Some(bytes))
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
        let index = self.index.read();
        let extent = index.extent(record);
        let is_damaged = index.damage.contains_key(&record);
        drop(index);
        let payload_bytes = (extent.end - extent.start).saturating_sub(OVERHEAD);
        let compression = self.compressed().map(|compressed| compressed.codec().name());
        Location { extent, payload_bytes, compression, is_damaged, chunk: None }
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
    fn new(source: SharedSource, stream: Stream, index: Index, runtime: &Arc<Runtime>) -> Self {
        let file = Self {
            source,
            first_stream: stream,
            confirmed_stream: OnceLock::new(),
            index: RwLock::new(index),
            indexing: Turns::default(),
            runtime: runtime.clone(),
        };
        file.report_damage(&file.index.read(), 0);
        file
    }

    fn stream(&self) -> &Stream {
        self.confirmed_stream.get().unwrap_or(&self.first_stream)
    }

    fn compressed(&self) -> Option<&dyn Unpacker> {
        self.stream().compressed()
    }

    fn changed(&self) -> Error {
        changed(self.source.path())
    }

    /// Visits the records of a run, from one read.
    #[inline]
    fn read_run(
        &self,
        run: &FrameRun,
        on_mismatch: OnMismatch,
        visit: &mut dyn FnMut(u64, Payload) -> Result<()>,
    ) -> Result<()> {
        if run.records.is_empty() {
            return Ok(());
        }
        let may_look_again = on_mismatch == OnMismatch::LookAgain;
        let mut rest = match self.read_extent(run.extent.clone()) {
            // A span that does not inflate as it did before may have been fetched wrong.
            Err(error) if may_look_again && error.is_source_changed() => {
                return self.look_again(run.records.clone(), visit);
            }
            outcome => outcome?,
        };
        for (record, indexed) in run.records.clone().zip(&run.frames) {
            let frame = rest.split_to(indexed.length);
            let check = FrameCheck::of(&frame, indexed.fingerprint);
            if !check.is_passed() && may_look_again {
                return self.look_again(record..run.records.end, visit);
            }
            let damage = if check.is_passed() { None } else { self.judge(check)? };
            let payload = match damage {
                None => Ok(frame::into_payload(frame)),
                Some(damage) => Err(damage),
            };
            visit(record, payload)?;
        }
        Ok(())
    }

    /// The framing of the records is whole.
    #[cold]
    fn look_again(
        &self,
        records: Range<u64>,
        visit: &mut dyn FnMut(u64, Payload) -> Result<()>,
    ) -> Result<()> {
        patience::slow()?;
        let run = self.index.read().run_of(records);
        self.doubt(run.extent.clone());
        self.read_run(&run, OnMismatch::Judge, visit)
    }

    fn read_extent(&self, extent: Range<u64>) -> Result<Bytes> {
        let length = (extent.end - extent.start) as usize;
        let bytes = self.stream().read(extent.start, length)?;
        if bytes.len() != length {
            return Err(self.changed());
        }
        Ok(bytes)
    }

    /// The damage of a frame that has failed its check. The error is a file that is no longer what was indexed.
    fn judge(&self, check: FrameCheck) -> Result<Option<Damage>> {
        patience::slow()?;
        // A pinned object cannot have been rewritten, so it is the fingerprint that came from a bad fetch.
        let is_pinned = self.is_remote() && self.source.state_key().is_some();
        match self.source.change() {
            Change::None if !check.has_valid_header => Ok(Some(Damage::Header)),
            Change::None if !check.is_intact => Ok(Some(Damage::Payload)),
            Change::None if is_pinned && check.has_indexed_length => Ok(None),
            Change::OfAttributes | Change::PerhapsHarmless if check.is_as_indexed() => {
                Ok(Some(Damage::Payload))
            }
            _ => Err(self.changed()),
        }
    }
}

/// What a frame's two checksums and the index say of it.
#[derive(Clone, Copy)]
struct FrameCheck {
    has_valid_header: bool,
    has_indexed_length: bool,
    has_indexed_fingerprint: bool,
    /// The payload matches its checksum.
    is_intact: bool,
}

impl FrameCheck {
    #[inline]
    fn of(frame: &[u8], fingerprint: Fingerprint) -> Self {
        let stored_crc = &frame[frame.len().saturating_sub(FOOTER_BYTES)..];
        let stated_length = frame::payload_length(frame).and_then(|length| length.checked_add(OVERHEAD));
        Self {
            has_valid_header: stated_length.is_some(),
            has_indexed_length: stated_length == Some(frame.len() as u64),
            has_indexed_fingerprint: stored_crc.starts_with(&fingerprint),
            is_intact: frame::checksum(frame::payload(frame)) == stored_crc,
        }
    }

    fn is_as_indexed(self) -> bool {
        self.has_indexed_length && self.has_indexed_fingerprint
    }

    fn is_passed(self) -> bool {
        self.is_as_indexed() && self.is_intact
    }
}
