//! Building a file's index step by step, and loading and saving it.
//!
//! Only the thread that has the turn at indexing calls anything here.

use std::sync::atomic::Ordering::Relaxed;

use super::TfRecordFile;
use super::frame::FOOTER_BYTES;
use super::index::Index;
use super::saved::{freeze_compressed, freeze_index, thaw_compressed, thaw_index};
use super::step::{IndexStep, StepEnding, Stepper};
use super::stream::Stream;
use crate::container::deflate::Compressed;
use crate::container::{Container, Damage, Format, detect};
use crate::error::Result;
use crate::source::Change;
use crate::state::latest;

/// What one turn at indexing hands to the next.
#[derive(Default)]
pub struct IndexingBaton {
    /// Whatever is not yet indexed before this offset has been doubted.
    doubted_end: u64,
}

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
        let is_first = self.first_stream.set(stream).is_ok();
        debug_assert!(is_first, "only one thread has the turn");
        self.report_damage(&index, 0);
        *self.index.write() = index;
        Ok(())
    }

    fn restore(&self) -> Option<OpenedStream> {
        if self.ignores_saved_index.load(Relaxed) {
            return None;
        }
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
    pub(super) fn extend(&self, stream: &Stream, wanted: u64, baton: &mut IndexingBaton) -> Result<()> {
        let start = self.index.read().end;
        let mut stepper = Stepper::new(stream, start, self.is_remote().then_some(baton.doubted_end));
        while let Some(still_wanted) = wanted.checked_sub(self.known().records) {
            let ending = match stepper.step(still_wanted) {
                Ok(IndexStep { found, ending }) => {
                    self.publish(&found, stream)?;
                    ending
                }
                // A span that does not inflate as it did before may have been fetched wrong.
                Err(error)
                    if error.is_source_changed() && self.is_remote() && baton.doubted_end < u64::MAX =>
                {
                    StepEnding::BeforeSuspect { end: u64::MAX }
                }
                Err(error) => return Err(error),
            };
            if let StepEnding::BeforeSuspect { end } = ending {
                let start = self.index.read().end;
                self.doubt(start..end);
                baton.doubted_end = end;
            }
            if ending != StepEnding::BeforeWaiting {
                break;
            }
        }
        Ok(())
    }

    /// Adds what a step has found to the index, where readers see it.
    fn publish(&self, step: &Index, stream: &Stream) -> Result<()> {
        let first = self.known().records;
        let change = self.source.change();
        let is_rewritten = match change {
            Change::None => false,
            Change::PerhapsHarmless => !self.still_starts_alike(stream)?,
            Change::Lost => true,
        };
        if is_rewritten {
            return Err(self.changed());
        }
        log::debug!("{}: indexed {} records from record {first} on", self.source.shown(), step.len());
        self.report_damage(step, first);
        self.index.write().append(step);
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

    /// Tells a file that grew or was touched from one that was rewritten, by its last indexed record.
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
