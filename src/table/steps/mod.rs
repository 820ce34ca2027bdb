//! The steps of a table's episodes as rows: the frames of robot episodes and of SequenceExamples.
//!
//! The scan says how many steps each episode has. A record has one checksum, so an episode must be
//! read whole to be verified; that happens once, at its first use. What each of its steps holds is
//! then written to the scratch file: small values themselves, and large ones as their place in the
//! record with a checksum of their own. From then on a step costs about its own bytes, and memory
//! grows only with the number of episodes.

mod counting;
mod keys;
mod numbered;
mod splitting;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use keys::KeyChoice;
pub use keys::{StepKey, StepLayout};

use super::description::{self, StoredValue};
use super::{Table, TypedValue};
use crate::container::Shard;
use crate::error::{Error, ErrorKind, Result};
use crate::message::FeatureKey;
use crate::runtime::cache::Owner;
use crate::runtime::in_parallel;
use crate::runtime::text::{counted, printable};
use crate::state::Blobs;

const STEPS_IN_A_PAGE: u64 = 1024;

/// Where a step comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepPlace {
    /// The row of the table that holds it.
    pub episode: u64,
    /// Its number in that episode, from 0.
    pub step: u64,
}

pub struct Steps {
    table: Table,
    /// In the order of keys.
    keys: Vec<StepKey>,
    /// The row of each episode's first step, and last the number of rows.
    starts: Vec<u64>,
    /// For each episode that has been verified, the numbers of its pages.
    episode_pages: Vec<OnceLock<Box<[usize]>>>,
    /// The descriptions of steps, many to a blob, so that memory holds nothing for each.
    pages: Blobs,
    id: Owner,
}

/// One step that has been read and verified.
pub struct Step {
    steps: Arc<Steps>,
    place: StepPlace,
    /// One for each key. None if the episode lacks it, or it was not wanted.
    values: Vec<Option<StoredValue>>,
    stored_bytes: usize,
}

impl Steps {
    /// It needs the scan, and reads no record besides.
    pub fn new(table: &Table, prefix: Option<&str>, is_wanted: impl Fn(&FeatureKey) -> bool) -> Result<Self> {
        let scanned = table.scanned()?;
        counting::require_all_intact(scanned)?;
        let about_the_table = |error: Error| error.about(printable(table.name()));
        let mut keys;
        let lengths = match keys::choose(&*scanned.stats()?, prefix, is_wanted).map_err(about_the_table)? {
            KeyChoice::Spanning { wanted, unwanted } => {
                keys = wanted;
                counting::count_steps(scanned, &mut keys, &unwanted)?
            }
            KeyChoice::Numbered(numbered) => {
                keys = numbered;
                numbered::count_steps(scanned, &mut keys)?
            }
        };

        let mut starts = Vec::with_capacity(lengths.len() + 1);
        let mut rows = 0;
        for length in &lengths {
            starts.push(rows);
            rows += length;
        }
        starts.push(rows);
        Ok(Self {
            table: table.clone(),
            keys,
            starts,
            episode_pages: lengths.iter().map(|_| OnceLock::new()).collect(),
            pages: scanned.runtime().store.blobs(),
            id: Owner::default(),
        })
    }

    pub fn keys(&self) -> &[StepKey] {
        &self.keys
    }

    /// Whether the steps' values of a key are those that the episodes have under the same key.
    pub fn spans_episodes(&self, key: &FeatureKey) -> bool {
        let is_numbered = |known: &StepKey| matches!(known.layout, StepLayout::Numbered { .. });
        self.position_of(key).is_some_and(|position| !is_numbered(&self.keys[position]))
    }

    fn position_of(&self, key: &FeatureKey) -> Option<usize> {
        self.keys.binary_search_by(|known| known.key.cmp(key)).ok()
    }

    pub fn len(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    pub fn locate(&self, row: u64) -> Result<StepPlace> {
        if row >= self.len() {
            let steps = counted(self.len(), "step");
            let cause = format!("there is no step {row}: the episodes have {steps}, numbered from 0");
            return Err(Error::new(ErrorKind::NotFound, cause));
        }
        let episode = self.starts.partition_point(|&start| start <= row) - 1;
        Ok(StepPlace { episode: episode as u64, step: row - self.starts[episode] })
    }

    /// The row after an episode's last step.
    pub fn end_of(&self, episode: u64) -> u64 {
        self.starts[episode as usize + 1]
    }

    /// The episodes all of whose steps are among these rows.
    pub fn episodes_within(&self, rows: &Range<u64>) -> Range<u64> {
        let first = self.starts.partition_point(|&start| start < rows.start);
        let end = self.starts.partition_point(|&start| start <= rows.end) - 1;
        first as u64..end.max(first) as u64
    }

    /// Reads and verifies the wanted keys' values of one step.
    pub fn read(self: &Arc<Self>, row: u64, is_wanted: impl Fn(&FeatureKey) -> bool) -> Result<Step> {
        let place = self.locate(row)?;
        let page = self.pages_of(place.episode)?[(place.step / STEPS_IN_A_PAGE) as usize];
        let description = self.pages.get_part(page, (place.step % STEPS_IN_A_PAGE) as u32)?;
        let mut stored_bytes = description.len();
        let mut values = description::decode(&description)?;

        let (shard, record) = self.home_of(place.episode)?;
        for (StepKey { key, .. }, value) in self.keys.iter().zip(&mut values) {
            if !is_wanted(key) {
                *value = None;
            }
            if let Some(value) = value {
                stored_bytes += value.fetch(shard, record)?;
            }
        }
        Ok(Step { steps: self.clone(), place, values, stored_bytes })
    }

    /// [`Self::read`] for any rows, on as many of these threads as they are worth.
    pub fn read_many(
        self: &Arc<Self>,
        threads: usize,
        rows: &[u64],
        is_wanted: impl Fn(&FeatureKey) -> bool + Sync,
    ) -> Result<Vec<Step>> {
        let mut steps: Vec<Option<Step>> = rows.iter().map(|_| None).collect();
        let share_length = self.share_length(rows)?;
        let shares = rows.chunks(share_length).zip(steps.chunks_mut(share_length));
        in_parallel(threads, shares, |(rows, steps)| {
            for (&row, step) in rows.iter().zip(steps) {
                *step = Some(self.read(row, &is_wanted)?);
            }
            Ok(())
        })?;
        Ok(steps.into_iter().map(|step| step.expect("every step has been read")).collect())
    }

    /// How many steps are worth handing to a thread. One is, if it may cost a request or a whole episode.
    fn share_length(&self, rows: &[u64]) -> Result<usize> {
        const VERIFIED_STEPS_IN_A_SHARE: usize = 32;
        if self.table.dataset().is_remote() {
            return Ok(1);
        }
        for &row in rows {
            if self.episode_pages[self.locate(row)?.episode as usize].get().is_none() {
                return Ok(1);
            }
        }
        Ok(VERIFIED_STEPS_IN_A_SHARE)
    }

    /// An episode's file, and its number there.
    fn home_of(&self, episode: u64) -> Result<(&Shard, u64)> {
        let id = self.table.scanned()?.locate(episode).expect("every episode is a row of the table");
        Ok((&self.table.dataset().shards[id.shard], id.record))
    }

    fn pages_of(&self, episode: u64) -> Result<&[usize]> {
        let pages = &self.episode_pages[episode as usize];
        if let Some(pages) = pages.get() {
            return Ok(pages);
        }
        self.table.dataset().runtime.cache.load(self.id.key(episode), || {
            // Another thread may have finished meanwhile, and the cache may have dropped its mark.
            if pages.get().is_none() {
                let described = self.describe(episode)?;
                pages.get_or_init(|| described);
            }
            Ok(())
        })?;
        Ok(pages.get().expect("the mark is set after the pages"))
    }

    /// Reads and verifies an episode, and writes the pages of its steps.
    fn describe(&self, episode: u64) -> Result<Box<[usize]>> {
        let record = self.table.record(episode)?;
        let length = self.starts[episode as usize + 1] - self.starts[episode as usize];
        let mut columns = Vec::new();
        for key in &self.keys {
            let column = splitting::split(&record, key, length);
            columns.push(column.map_err(|error| error.about(&key.key).about(record.name()))?);
        }

        let mut pages = Vec::new();
        let mut descriptions = Vec::new();
        for step in 0..length {
            let values: Vec<_> = columns.iter_mut().map(|column| column.next().flatten()).collect();
            descriptions.push(description::encode(&values));
            if descriptions.len() as u64 == STEPS_IN_A_PAGE || step + 1 == length {
                pages.push(self.pages.push_parts(&descriptions));
                descriptions.clear();
            }
        }
        Ok(pages.into())
    }
}

impl Step {
    /// About how much memory it holds.
    pub fn stored_bytes(&self) -> usize {
        self.stored_bytes
    }

    /// Its file, record and number, for messages.
    pub fn name(&self) -> String {
        let (shard, record) = self.steps.home_of(self.place.episode).expect("the scan has ended");
        format!("{}, step {}", shard.origin(record), self.place.step)
    }

    pub fn value(&self, key: &FeatureKey) -> Result<Option<TypedValue<'_>>> {
        let Some(position) = self.steps.position_of(key) else { return Ok(None) };
        self.values[position].as_ref().map(StoredValue::typed).transpose()
    }
}
