//! One TFRecord file: its index, built as far as it is needed, and checked reads of its records.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::runtime::sync::RwLock;
use bytes::Bytes;

use super::compressed::Compressed;
use super::detect::{Format, detect};
use super::frame::{self, FOOTER_BYTES, OVERHEAD};
use super::index::{Damage, Fingerprint, Index};
use super::indexer::{Found, Indexer};
use super::inflate::Codec;
use super::saved::{freeze_index, freeze_spans, thaw_index, thaw_spans};
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{Change, SharedSource, changed};
use crate::state::latest;

/// The most that is indexed before waiters get to see it.
const STEP_RECORDS: u64 = 16_384;
const STEP_BYTES: u64 = 32 << 20;

/// A record as it is stored.
pub struct Frame<B = Bytes> {
    /// In the inflated stream, if the file is compressed.
    pub extent: Range<u64>,
    /// The whole frame, with both checksums verified.
    pub content: Result<B, Damage>,
}

pub struct Shard {
    pub source: SharedSource,
    stream: OnceLock<Stream>,
    index: RwLock<Index>,
    /// Held by whoever is opening the file or extending the index.
    indexing: Turns<()>,
    runtime: Arc<Runtime>,
}

impl Shard {
    /// Reads nothing.
    pub fn new(source: SharedSource, runtime: &Arc<Runtime>) -> Self {
        let runtime = runtime.clone();
        Self {
            source,
            stream: OnceLock::new(),
            index: RwLock::default(),
            indexing: Turns::default(),
            runtime,
        }
    }

    /// The records found so far, and whether that is all of them.
    pub fn known(&self) -> (u64, bool) {
        let index = self.index.read();
        (index.len(), index.complete)
    }

    /// Indexes all of the file. Damaged records count.
    pub fn count(&self) -> Result<u64> {
        self.reach(u64::MAX).map(|_| self.known().0)
    }

    /// The damaged records that the framing has shown so far.
    pub fn broken_frames(&self) -> u64 {
        self.index.read().damage.len() as u64
    }

    pub fn codec(&self) -> Option<Codec> {
        Some(self.stream.get()?.compressed()?.codec)
    }

    /// Where an indexed record starts, or the last one ends.
    pub fn offset(&self, number: u64) -> u64 {
        self.index.read().offset(number)
    }

    /// How many of the file's own bytes lie before an indexed record, roughly.
    pub fn stored_offset(&self, number: u64) -> u64 {
        let offset = self.offset(number);
        self.stream.get().and_then(Stream::compressed).map_or(offset, |stream| stream.stored_offset(offset))
    }

    /// Indexes until record `number` is found or the file ends, and says whether it was found.
    pub fn reach(&self, number: u64) -> Result<bool> {
        let settled = || matches!(self.known(), (known, complete) if complete || known > number);
        while let Some(_turn) = self.indexing.take_unless(settled)? {
            match self.stream.get() {
                None => self.open()?,
                Some(stream) => self.extend(stream, number)?,
            }
        }
        Ok(self.known().0 > number)
    }

    /// All records, in runs that keep within both bounds. Indexes as it goes, and ends after an error.
    pub fn runs(&self, max_records: u64, max_bytes: u64) -> impl Iterator<Item = Result<Range<u64>>> + Send {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let first = next.take()?;
            let run = self.run_end(first, max_records, max_bytes).inspect(|&end| next = Some(end));
            run.map(|end| Some(first..end).filter(|run| !run.is_empty())).transpose()
        })
    }

    /// The end of the longest run of records from `first` within both bounds; one record at least.
    /// It equals `first` at the end of the file.
    fn run_end(&self, first: u64, max_records: u64, max_bytes: u64) -> Result<u64> {
        let mut end = first;
        while end - first < max_records && self.reach(end)? {
            let index = self.index.read();
            let (limit, last) = (index.offset(first) + max_bytes, index.len().min(first + max_records));
            while end < last {
                if end > first && index.offset(end + 1) > limit {
                    return Ok(end);
                }
                end += 1;
            }
        }
        Ok(end)
    }

    /// Reads one indexed record.
    pub fn read(&self, number: u64) -> Result<Frame> {
        let index = self.index.read();
        let (extent, fingerprint) = (index.extent(number), index.fingerprint(number));
        if let Some(damage) = index.damage.get(&number) {
            return Ok(Frame { extent, content: Err(damage.clone()) });
        }
        drop(index);
        let bytes = self.read_extent(extent.clone())?;
        let content = self.verify(&bytes, fingerprint)?.map(|()| bytes);
        Ok(Frame { extent, content })
    }

    /// Reads indexed records in as few reads as their damage allows.
    pub fn read_each(
        &self,
        numbers: Range<u64>,
        mut visit: impl FnMut(u64, Frame<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let mut first = numbers.start;
        while first < numbers.end {
            let index = self.index.read();
            let broken =
                index.damage.range(first..numbers.end).next().map(|(&at, damage)| (at, damage.clone()));
            let end = broken.as_ref().map_or(numbers.end, |broken| broken.0);
            let frames: Vec<_> =
                (first..end).map(|at| (index.offset(at + 1), index.fingerprint(at))).collect();
            let (run, broken_extent) = (index.offset(first)..index.offset(end), index.extent(end));
            drop(index);
            let (bytes, mut start) = (self.read_extent(run.clone())?, run.start);
            for (number, (end, fingerprint)) in (first..).zip(frames) {
                let frame =
                    bytes.get((start - run.start) as usize..(end - run.start) as usize).unwrap_or_default();
                let content = self.verify(frame, fingerprint)?.map(|()| frame);
                visit(number, Frame { extent: start..end, content })?;
                start = end;
            }
            if let Some((number, damage)) = broken {
                visit(number, Frame { extent: broken_extent, content: Err(damage) })?;
            }
            first = end + 1;
        }
        Ok(())
    }

    /// Warns of a damaged record, in the same words wherever it is met.
    pub fn report(&self, number: u64, damage: &Damage) -> Error {
        let (file, offset) = (self.source.shown(), self.offset(number));
        let message = format!("{file}: record {number}, at byte {offset}, is damaged: {damage}");
        self.runtime.warn_of_damage(message.clone());
        Error::damaged(message)
    }

    fn read_extent(&self, extent: Range<u64>) -> Result<Bytes> {
        let length = extent.end.saturating_sub(extent.start) as usize;
        let Some(stream) = self.stream.get() else { return Err(changed(self.source.path())) };
        let bytes = stream.read(extent.start, length)?;
        if stream.compressed().is_some_and(|compressed| compressed.lost_windows.load(Relaxed))
            && let Some(label) = self.source.state_key()
        {
            self.runtime.store.discard::<latest::Index>(&label);
        }
        if bytes.len() == length { Ok(bytes) } else { Err(changed(self.source.path())) }
    }

    /// The outer error is a file that is no longer what was indexed.
    fn verify(&self, bytes: &[u8], fingerprint: Fingerprint) -> Result<Result<(), Damage>> {
        let stored = &bytes[bytes.len().saturating_sub(FOOTER_BYTES)..];
        let length = frame::payload_length(bytes).and_then(|length| length.checked_add(OVERHEAD));
        let is_as_indexed = length == Some(bytes.len() as u64) && stored.starts_with(&fingerprint);
        let is_sound = frame::checksum(frame::payload(bytes)) == stored;
        if is_as_indexed && is_sound {
            return Ok(Ok(()));
        }
        patience::slow()?;
        match self.source.change() {
            Change::None if length.is_none() => Ok(Err(Damage::Header)),
            Change::None if !is_sound => Ok(Err(Damage::Payload)),
            Change::Grown if is_as_indexed => Ok(Err(Damage::Payload)),
            _ => Err(changed(self.source.path())),
        }
    }

    fn open(&self) -> Result<()> {
        let (stream, index) = match self.restore() {
            Some(saved) => saved,
            None => self.start()?,
        };
        let _ = self.stream.set(stream);
        let damage = index.damage.clone();
        *self.index.write() = index;
        damage.iter().for_each(|(&number, damage)| drop(self.report(number, damage)));
        Ok(())
    }

    fn restore(&self) -> Option<(Stream, Index)> {
        let (mut saved, blobs) = self.runtime.store.load::<latest::Index>(&self.source.state_key()?)?;
        let compression = saved.compression.take().map(thaw_spans);
        let index = thaw_index(saved, blobs.get(blobs.len().checked_sub(1)?).ok()?);
        let source = self.source.clone();
        let stream = match compression {
            None => Stream::Plain(source),
            Some((codec, spans)) => {
                Stream::Compressed(Compressed::restore(source, codec, spans, blobs, &self.runtime).into())
            }
        };
        Some((stream, index))
    }

    fn start(&self) -> Result<(Stream, Index)> {
        self.source.settle();
        let (source, mut index) = (self.source.clone(), Index::default());
        let codec = match detect(&source)? {
            Format::Records(codec) | Format::Empty(codec) | Format::Unknown(codec) => codec,
            Format::Stranger(what) => {
                index.push(
                    source.size(),
                    Err(Damage::Stream(format!("the file is not a TFRecord: it is {what}"))),
                );
                index.complete = true;
                None
            }
        };
        let compressed =
            |codec| Stream::Compressed(Compressed::new(source.clone(), codec, &self.runtime).into());
        Ok((codec.map_or_else(|| Stream::Plain(source.clone()), compressed), index))
    }

    /// Indexes a step further, but reads nothing more once `wanted` is found.
    fn extend(&self, stream: &Stream, wanted: u64) -> Result<()> {
        let (first, start) = (self.known().0, self.index.read().end);
        let (mut indexer, mut step) = (Indexer::new(stream, start), Index::starting_at(start));
        let fault = || stream.compressed().and_then(Compressed::fault).map(Damage::Stream);
        while !step.complete {
            match indexer.next() {
                // What cut the record short is the fault in its stream, if there is one.
                Ok(Some(Found { end, content: Err(Damage::Cut) })) => {
                    step.push(end, Err(fault().unwrap_or(Damage::Cut)));
                    step.complete = true;
                }
                Ok(Some(Found { end, content })) => step.push(end, content),
                Ok(None) => {
                    fault().into_iter().for_each(|fault| step.push(step.end, Err(fault)));
                    step.complete = true;
                }
                Err(error) if step.len() == 0 => return Err(error),
                // Keep what was found; the next step meets the error again, if it is needed.
                Err(_) => break,
            }
            indexer.each_buffered(|end, fingerprint| step.push(end, Ok(fingerprint)));
            let is_enough =
                first + step.len() > wanted || step.len() >= STEP_RECORDS || step.end - start > STEP_BYTES;
            if is_enough && stream.length() != Some(step.end) {
                break;
            }
        }
        let change = self.source.change();
        if change == Change::Altered || change == Change::Grown && !self.still_starts_alike(stream)? {
            return Err(changed(self.source.path()));
        }
        self.index.write().append(&step);
        step.damage.iter().for_each(|(number, damage)| drop(self.report(first + number, damage)));
        if step.complete {
            if change == Change::None {
                self.save(stream);
            }
            let mut index = self.index.write();
            index.entries.shrink_to_fit();
            index.complete = true;
        }
        Ok(())
    }

    /// Tells a file that grew from one that was rewritten longer, by its last indexed record.
    fn still_starts_alike(&self, stream: &Stream) -> Result<bool> {
        let index = self.index.read();
        let Some(last) = index.len().checked_sub(1).filter(|last| !index.damage.contains_key(last)) else {
            return Ok(true);
        };
        let (end, fingerprint) = (index.end, index.fingerprint(last));
        drop(index);
        Ok(stream.read(end - FOOTER_BYTES as u64, fingerprint.len())? == fingerprint[..])
    }

    fn save(&self, stream: &Stream) {
        let (Some(label), store, index) = (self.source.state_key(), &self.runtime.store, self.index.read())
        else {
            return;
        };
        let compressed = stream.compressed();
        let compression = compressed.map(|compressed| freeze_spans(compressed.codec, compressed.spans()));
        let saved = freeze_index(&index, compression);
        let none = store.blobs();
        store.save(
            &label,
            &saved,
            compressed.map_or(&none, |compressed| &compressed.windows),
            Some(&index.entries),
        );
    }
}
