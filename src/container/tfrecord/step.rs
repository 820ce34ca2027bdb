//! One step of indexing: how far it goes, and why it ends.

use super::frame::HEADER_BYTES;
use super::index::Index;
use super::indexer::{FoundRecord, Indexer};
use super::stream::Stream;
use crate::container::Damage;
use crate::container::codec::Unpacker;
use crate::error::{ErrorKind, Result};
use crate::runtime::patience::Patience;

/// The most that is indexed before waiters get to see it.
const STEP_RECORDS: u64 = 16_384;
const STEP_BYTES: u64 = 32 << 20;

pub struct IndexStep {
    pub found: Index,
    pub ending: StepEnding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepEnding {
    Enough,
    /// Going on means waiting for the network, which must not hold up what has been found.
    BeforeWaiting,
    /// What follows, up to this offset, looks damaged and has not had a second look.
    BeforeSuspect {
        end: u64,
    },
}

pub struct Stepper<'a> {
    stream: &'a Stream,
    indexer: Indexer<'a>,
    /// None for a local file. In a remote one, damage counts only if it ends by this offset.
    doubted_end: Option<u64>,
}

impl<'a> Stepper<'a> {
    pub fn new(stream: &'a Stream, start: u64, doubted_end: Option<u64>) -> Self {
        Self { stream, indexer: Indexer::new(stream, start), doubted_end }
    }

    /// It ends early once it has its record `wanted`. Another may follow only `BeforeWaiting`.
    pub fn step(&mut self, wanted: u64) -> Result<IndexStep> {
        let start = self.indexer.position();
        let mut found = Index::starting_at(start);
        while !found.is_complete {
            let next = match self.next_record(&found) {
                Ok(next) => next,
                Err(error) if found.len() == 0 => return Err(error),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return Ok(IndexStep { found, ending: StepEnding::BeforeWaiting });
                }
                // Keep what was found; the next step meets the error again, if it is needed.
                Err(_) => break,
            };
            if let Some(end) = self.suspect_end(next.as_ref(), found.end) {
                return Ok(IndexStep { found, ending: StepEnding::BeforeSuspect { end } });
            }
            self.add(next, &mut found);
            while let Some(FoundRecord { end, content }) = self.indexer.next_in_buffer() {
                found.push(end, content);
            }
            let is_enough =
                found.len() > wanted || found.len() >= STEP_RECORDS || found.end - start > STEP_BYTES;
            // At the very end, one more round costs nothing and completes the index.
            let is_at_end = self.stream.length() == Some(found.end);
            if is_enough && !is_at_end {
                break;
            }
        }
        Ok(IndexStep { found, ending: StepEnding::Enough })
    }

    fn next_record(&mut self, found: &Index) -> Result<Option<FoundRecord>> {
        let is_remote = self.doubted_end.is_some();
        if is_remote && found.len() > 0 {
            return Patience::None.apply(|| self.indexer.next());
        }
        self.indexer.next()
    }

    /// Where the bytes end that need a second look before `next` can be believed, if any do.
    fn suspect_end(&self, next: Option<&FoundRecord>, start: u64) -> Option<u64> {
        let doubted_end = self.doubted_end?;
        let damage_end = match next {
            Some(record) if record.content.is_err() => record.end,
            None if self.stream_fault().is_some() => start,
            _ => return None,
        };
        // The header after the damage had a part in the verdict.
        let end = damage_end + HEADER_BYTES as u64;
        (end > doubted_end).then_some(end)
    }

    fn add(&self, next: Option<FoundRecord>, found: &mut Index) {
        match next {
            // What cut the record short is the fault in its stream, if there is one.
            Some(FoundRecord { end, content: Err(Damage::Cut) }) => {
                found.push(end, Err(self.stream_fault().unwrap_or(Damage::Cut)));
                found.is_complete = true;
            }
            Some(FoundRecord { end, content }) => found.push(end, content),
            None => {
                if let Some(fault) = self.stream_fault() {
                    found.push(found.end, Err(fault));
                }
                found.is_complete = true;
            }
        }
    }

    fn stream_fault(&self) -> Option<Damage> {
        self.stream.compressed().and_then(Unpacker::fault).map(Damage::Stream)
    }
}
