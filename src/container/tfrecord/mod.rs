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
mod saved;
mod stream;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use smallvec::SmallVec;

use frame::{FOOTER_BYTES, HEADER_BYTES, OVERHEAD};
use index::{Fingerprint, Index};
use indexer::{Found, Indexer};
use saved::{freeze_index, freeze_spans, thaw_index, thaw_spans};
use stream::Stream;

use super::deflate::Compressed;
use super::{Container, Damage, Format, Known, Location, Payload, detect};
use crate::error::{Error, Result};
use crate::runtime::sync::RwLock;
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{Change, SharedSource, changed};
use crate::state::latest;

/// The most that is indexed before waiters get to see it.
const STEP_RECORDS: u64 = 16_384;
const STEP_BYTES: u64 = 32 << 20;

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
        Known { records: index.len(), damaged: index.damage.len() as u64, is_complete: index.complete }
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

/// Reading.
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
        if stream.compressed().is_some_and(|compressed| compressed.lost_windows.load(Relaxed))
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

/// Indexing. Only the thread that has the turn calls these.
impl TfRecordFile {
    fn open(&self) -> Result<()> {
        let (stream, index) = match self.restore() {
            Some(saved) => saved,
            None => self.start()?,
        };
        let is_first = self.stream.set(stream).is_ok();
        debug_assert!(is_first, "only one thread has the turn");
        self.report_damage(&index, 0);
        *self.index.write() = index;
        Ok(())
    }

    fn restore(&self) -> Option<(Stream, Index)> {
        let key = self.source.state_key()?;
        let (mut saved, blobs) = self.runtime.store.load::<latest::Index>(&key)?;
        let entries = blobs.get(blobs.len().checked_sub(1)?).ok()?;
        let source = self.source.clone();
        let stream = match saved.compression.take().map(thaw_spans) {
            None => Stream::Plain(source),
            Some((codec, spans)) => {
                Stream::Compressed(Box::new(Compressed::restore(source, codec, spans, blobs, &self.runtime)))
            }
        };
        let index = thaw_index(saved, entries);
        log::debug!("{}: loaded the saved index of {} records", self.source.shown(), index.len());
        Some((stream, index))
    }

    fn start(&self) -> Result<(Stream, Index)> {
        self.source.settle();
        let source = self.source.clone();
        let mut index = Index::default();
        let codec = match detect(&source)? {
            Format::Records(codec) | Format::Empty(codec) | Format::Unknown(codec) => codec,
            Format::Stranger(what) => {
                let damage = Damage::Stream(format!("the file is not a TFRecord: it is {what}"));
                index.push(source.size(), Err(damage));
                index.complete = true;
                None
            }
        };
        let stream = match codec {
            None => Stream::Plain(source),
            Some(codec) => Stream::Compressed(Box::new(Compressed::new(source, codec, &self.runtime))),
        };
        Ok((stream, index))
    }

    /// Indexes a step further, but reads nothing more once `wanted` is found.
    fn extend(&self, stream: &Stream, wanted: u64) -> Result<()> {
        let first = self.known().records;
        let start = self.index.read().end;
        let step = walk(stream, start, wanted - first)?;

        let change = self.source.change();
        let is_rewritten = match change {
            Change::None => false,
            Change::Grown => !self.still_starts_alike(stream)?,
            Change::Altered => true,
        };
        if is_rewritten {
            return Err(self.changed());
        }
        log::debug!("{}: indexed {} records from record {first} on", self.source.shown(), step.len());
        self.report_damage(&step, first);
        self.index.write().append(&step);
        if !step.complete {
            return Ok(());
        }
        // Saved before it counts as complete, because a command may exit as soon as it does.
        if change == Change::None {
            self.save(stream);
        }
        let mut index = self.index.write();
        index.entries.shrink_to_fit();
        index.complete = true;
        Ok(())
    }

    /// `first` is the number of the first record of `found`.
    fn report_damage(&self, found: &Index, first: u64) {
        for (&record, damage) in &found.damage {
            damage.report(&self.source, first + record, found.offset(record), &self.runtime);
        }
    }

    /// Tells a file that grew from one that was rewritten longer, by its last indexed record.
    fn still_starts_alike(&self, stream: &Stream) -> Result<bool> {
        let index = self.index.read();
        let Some(last) = index.len().checked_sub(1) else { return Ok(true) };
        if index.damage.contains_key(&last) {
            return Ok(true);
        }
        let footer = index.end - FOOTER_BYTES as u64;
        let fingerprint = index.fingerprint(last);
        drop(index);
        Ok(stream.read(footer, fingerprint.len())? == fingerprint[..])
    }

    fn save(&self, stream: &Stream) {
        let Some(key) = self.source.state_key() else { return };
        let store = &self.runtime.store;
        let compressed = stream.compressed();
        let compression = compressed.map(|compressed| freeze_spans(compressed.codec, compressed.spans()));
        let no_windows = store.blobs();
        let windows = compressed.map_or(&no_windows, |compressed| &compressed.windows);
        // The lock is held through the write. That stops nobody: only the turn's holder ever writes.
        let index = self.index.read();
        store.save(&key, &freeze_index(&index, compression), windows, Some(&index.entries));
    }
}

/// One step of indexing from the offset `start`. It ends early once it has its record `wanted`.
fn walk(stream: &Stream, start: u64, wanted: u64) -> Result<Index> {
    let mut indexer = Indexer::new(stream, start);
    let mut step = Index::starting_at(start);
    let stream_fault = || stream.compressed().and_then(Compressed::fault).map(Damage::Stream);
    while !step.complete {
        match indexer.next() {
            // What cut the record short is the fault in its stream, if there is one.
            Ok(Some(Found { end, content: Err(Damage::Cut) })) => {
                step.push(end, Err(stream_fault().unwrap_or(Damage::Cut)));
                step.complete = true;
            }
            Ok(Some(Found { end, content })) => step.push(end, content),
            Ok(None) => {
                if let Some(fault) = stream_fault() {
                    step.push(step.end, Err(fault));
                }
                step.complete = true;
            }
            Err(error) if step.len() == 0 => return Err(error),
            // Keep what was found; the next step meets the error again, if it is needed.
            Err(_) => break,
        }
        indexer.each_buffered(|end, fingerprint| step.push(end, Ok(fingerprint)));
        let is_enough = step.len() > wanted || step.len() >= STEP_RECORDS || step.end - start > STEP_BYTES;
        // At the very end, one more round costs nothing and completes the index.
        let is_at_end = stream.length() == Some(step.end);
        if is_enough && !is_at_end {
            break;
        }
    }
    Ok(step)
}
