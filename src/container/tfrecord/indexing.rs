//! Building a file's index step by step, and loading and saving it.
//!
//! Only the thread that has the turn at indexing calls anything here.

use super::TfRecordFile;
use super::frame::FOOTER_BYTES;
use super::index::Index;
use super::indexer::{FoundRecord, Indexer};
use super::saved::{freeze_compressed, freeze_index, thaw_compressed, thaw_index};
use super::stream::Stream;
use crate::container::deflate::Compressed;
use crate::container::{Container, Damage, Format, detect};
use crate::error::Result;
use crate::source::Change;
use crate::state::latest;

/// The most that is indexed before waiters get to see it.
const STEP_RECORDS: u64 = 16_384;
const STEP_BYTES: u64 = 32 << 20;

/// A file's stream, with all that is known of its records before any walking.
struct OpenedStream {
    stream: Stream,
    index: Index,
}

impl TfRecordFile {
    pub(super) fn open(&self) -> Result<()> {
        let OpenedStream { stream, index } = match self.restore() {
            Some(saved) => saved,
            None => self.start()?,
        };
        let is_first = self.stream.set(stream).is_ok();
        debug_assert!(is_first, "only one thread has the turn");
        self.report_damage(&index, 0);
        *self.index.write() = index;
        Ok(())
    }

    fn restore(&self) -> Option<OpenedStream> {
        let key = self.source.state_key()?;
        let (mut saved, blobs) = self.runtime.store.load::<latest::Index>(&key)?;
        let entries = blobs.get(blobs.len().checked_sub(1)?).ok()?;
        let source = self.source.clone();
        let stream = match saved.compression.take() {
            None => Stream::Plain(source),
            Some(compression) => {
                Stream::Compressed(thaw_compressed(compression, source, blobs, &self.runtime).into())
            }
        };
        let index = thaw_index(saved, entries);
        log::debug!("{}: loaded the saved index of {} records", self.source.shown(), index.len());
        Some(OpenedStream { stream, index })
    }

    fn start(&self) -> Result<OpenedStream> {
        self.source.settle();
        let source = self.source.clone();
        let mut index = Index::default();
        let codec = match detect(&source)? {
            Format::Records(codec) | Format::Empty(codec) | Format::Unknown(codec) => codec,
            Format::Other(other) => {
                let damage = Damage::Stream(format!("the file is not a TFRecord: it is {other}"));
                index.push(source.size(), Err(damage));
                index.is_complete = true;
                None
            }
        };
        let stream = match codec {
            None => Stream::Plain(source),
            Some(codec) => Stream::Compressed(Box::new(Compressed::new(source, codec, &self.runtime))),
        };
        Ok(OpenedStream { stream, index })
    }

    /// Indexes a step further, but reads nothing more once `wanted` is found.
    pub(super) fn extend(&self, stream: &Stream, wanted: u64) -> Result<()> {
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
        if !step.is_complete {
            return Ok(());
        }
        // Saved before it counts as complete, because a command may exit as soon as it does.
        if change == Change::None {
            self.save(stream);
        }
        let mut index = self.index.write();
        index.entries.shrink_to_fit();
        index.is_complete = true;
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
        let compression = compressed.map(freeze_compressed);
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
    while !step.is_complete {
        match indexer.next() {
            // What cut the record short is the fault in its stream, if there is one.
            Ok(Some(FoundRecord { end, content: Err(Damage::Cut) })) => {
                step.push(end, Err(stream_fault().unwrap_or(Damage::Cut)));
                step.is_complete = true;
            }
            Ok(Some(FoundRecord { end, content })) => step.push(end, content),
            Ok(None) => {
                if let Some(fault) = stream_fault() {
                    step.push(step.end, Err(fault));
                }
                step.is_complete = true;
            }
            Err(error) if step.len() == 0 => return Err(error),
            // Keep what was found; the next step meets the error again, if it is needed.
            Err(_) => break,
        }
        while let Some(FoundRecord { end, content }) = indexer.next_in_buffer() {
            step.push(end, content);
        }
        let is_enough = step.len() > wanted || step.len() >= STEP_RECORDS || step.end - start > STEP_BYTES;
        // At the very end, one more round costs nothing and completes the index.
        let is_at_end = stream.length() == Some(step.end);
        if is_enough && !is_at_end {
            break;
        }
    }
    Ok(step)
}
