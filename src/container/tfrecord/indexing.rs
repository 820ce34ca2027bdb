//! Building a file's index step by step, and loading and saving it.
//!
//! Only the thread that has the turn at indexing extends it.

use std::sync::Arc;

use super::frame::FOOTER_BYTES;
use super::index::Index;
use super::indexer::LARGE_RECORD_BYTES;
use super::step::{IndexStep, StepEnding, Stepper};
use super::stream::Stream;
use super::stretches::{MOST_STRETCHES, STRETCH_BYTES, walk_stretches};
use super::{TfRecordFile, saved};
use crate::container::codec::Codec;
use crate::container::{Container, Damage, OtherFormat};
use crate::error::Result;
use crate::runtime::Runtime;
use crate::source::{Change, SharedSource};

/// What one turn at indexing hands to the next.
#[derive(Default)]
pub struct IndexingBaton {
    /// Whatever is not yet indexed before this offset has been doubted.
    doubted_end: u64,
}

impl TfRecordFile {
    /// None unless it has a saved index.
    pub fn restored(source: &SharedSource, runtime: &Arc<Runtime>) -> Option<Self> {
        let (stream, index) = saved::load(source, runtime)?;
        log::debug!("{}: loaded the saved index of {} records", source.shown(), index.len());
        Some(Self::new(source.clone(), stream, index, runtime))
    }

    pub fn unindexed(source: SharedSource, codec: Option<Codec>, runtime: &Arc<Runtime>) -> Self {
        Self::new(source.clone(), Stream::new(source, codec, runtime), Index::default(), runtime)
    }

    /// A file that was taken for data by its name, as one damaged record.
    pub fn of_other_format(source: SharedSource, format: &OtherFormat, runtime: &Arc<Runtime>) -> Self {
        let mut index = Index::default();
        index.push(source.size(), Err(Damage::Stream(format!("the file is not a TFRecord: it is {format}"))));
        index.is_complete = true;
        Self::new(source.clone(), Stream::Plain(source), index, runtime)
    }

    /// Indexes a step further, but reads nothing more once `wanted` is found.
    pub(super) fn extend(&self, stream: &Stream, wanted: u64, baton: &mut IndexingBaton) -> Result<()> {
        let start = self.index.read().end;
        let stretches = self.stretches_worth_walking(stream, wanted);
        if stretches > 1 {
            let found = walk_stretches(stream, start, stretches)?;
            if found.len() > 0 {
                return self.publish(&found, stream);
            }
        }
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

    /// How many cores the next step can use. Only reading through small records keeps one busy, and only
    /// a plain local file can be entered anywhere.
    fn stretches_worth_walking(&self, stream: &Stream, wanted: u64) -> u64 {
        let index = self.index.read();
        let wants_all = wanted == u64::MAX;
        let are_records_small = index.end < index.len() * LARGE_RECORD_BYTES;
        if !wants_all || !are_records_small || self.is_remote() || stream.compressed().is_some() {
            return 0;
        }
        let stretches_left = self.source.size().saturating_sub(index.end) / STRETCH_BYTES;
        stretches_left.min(self.runtime.cores as u64).min(MOST_STRETCHES)
    }

    /// Adds what a step has found to the index, where readers see it.
    fn publish(&self, step: &Index, stream: &Stream) -> Result<()> {
        let first = self.known().records;
        let change = self.source.change();
        let is_rewritten = match change {
            Change::None => false,
            Change::OfAttributes | Change::PerhapsHarmless => !self.still_starts_alike(stream)?,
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
            // The lock is held through the write. That stops nobody: only the turn's holder ever writes.
            saved::save(&self.source, stream, &self.index.read(), &self.runtime);
        }
        let mut index = self.index.write();
        index.entries.shrink_to_fit();
        index.is_complete = true;
        Ok(())
    }

    /// `first` is the number of the first record of `found`.
    pub(super) fn report_damage(&self, found: &Index, first: u64) {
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
}
