//! Some records of other files, in any order, as if they were a file of their own. Nothing is copied.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use super::{Container, Known, Location, Origin, Payload, Shard};
use crate::error::{Error, Result};
use crate::runtime::patience;
use crate::source::{Change, Facts, SharedSource, Source, changed};
use crate::state::StateKey;

/// The offset of one record in this many is kept. The others follow from the sizes of those before.
const MARK_RECORDS: usize = 32;

/// Files whose records are numbered one after the other.
pub struct NumberedShards {
    pub shards: Vec<Arc<Shard>>,
    /// The number of each one's first record, as far as any record of it is picked.
    pub starts: Vec<u64>,
}

pub struct Picked {
    files: NumberedShards,
    numbers: Arc<[u64]>,
    /// Where every [`MARK_RECORDS`]th record would begin, were they laid end to end.
    marks: Vec<u64>,
    end: u64,
    damaged: u64,
}

impl Picked {
    /// Indexes the files as far as their last picked records.
    pub fn new(files: NumberedShards, numbers: Arc<[u64]>) -> Result<Self> {
        let mut marks = Vec::with_capacity(numbers.len().div_ceil(MARK_RECORDS));
        let mut end = 0;
        let mut damaged = 0;
        for marked in numbers.chunks(MARK_RECORDS) {
            marks.push(end);
            for &number in marked {
                let Origin { shard, record } = files.origin(number);
                if !shard.reach(record)? {
                    return Err(changed(shard.source.path()));
                }
                let location = shard.locate(record);
                end += location.stored_bytes();
                if location.is_damaged {
                    damaged += 1;
                }
            }
        }
        Ok(Self { files, numbers, marks, end, damaged })
    }

    /// What stands for its file.
    pub fn source(&self, name: &str) -> SharedSource {
        let sources: Vec<SharedSource> = self.files.shards.iter().map(|shard| shard.source.clone()).collect();
        let facts = Facts {
            path: PathBuf::from(format!("the subset of {name}")),
            size: self.end,
            modified: sources.iter().map(|source| source.facts().modified).max().unwrap_or(UNIX_EPOCH),
            is_remote: sources.iter().any(|source| source.facts().is_remote),
        };
        Arc::new(PickedSource { facts, sources })
    }

    fn numbers_of(&self, records: &Range<u64>) -> &[u64] {
        &self.numbers[records.start as usize..records.end as usize]
    }

    /// `numbers` rise. Each is visited as often as it is there.
    fn read_rising(&self, numbers: &[u64], visit: &mut dyn FnMut(Payload) -> Result<()>) -> Result<()> {
        for (shard, records) in self.files.by_shard(numbers) {
            shard.read_scattered(&records, |_, payload| visit(payload))?;
        }
        Ok(())
    }
}

impl NumberedShards {
    fn position_of(&self, number: u64) -> usize {
        self.starts.partition_point(|&start| start <= number) - 1
    }

    fn origin(&self, number: u64) -> Origin<'_> {
        let position = self.position_of(number);
        Origin { shard: &self.shards[position], record: number - self.starts[position] }
    }

    /// Rising numbers, as the records of each file in turn.
    fn by_shard<'a>(&'a self, mut numbers: &'a [u64]) -> impl Iterator<Item = (&'a Shard, Vec<u64>)> {
        std::iter::from_fn(move || {
            let position = self.position_of(*numbers.first()?);
            let end = self.starts.get(position + 1).copied().unwrap_or(u64::MAX);
            let own = numbers.split_off(..numbers.partition_point(|&number| number < end))?;
            let records = own.iter().map(|number| number - self.starts[position]).collect();
            Some((&*self.shards[position], records))
        })
    }
}

impl Container for Picked {
    fn known(&self) -> Known {
        Known { records: self.numbers.len() as u64, damaged: self.damaged, is_complete: true }
    }

    fn reach(&self, record: u64) -> Result<bool> {
        Ok(record < self.numbers.len() as u64)
    }

    fn read(&self, records: Range<u64>, visit: &mut dyn FnMut(u64, Payload) -> Result<()>) -> Result<()> {
        let numbers = self.numbers_of(&records);
        if numbers.is_sorted() {
            let mut records = records;
            return self.read_rising(numbers, &mut |payload| {
                visit(records.next().expect("each record has one payload"), payload)
            });
        }
        // A compressed or remote file is far quicker to read in its own order.
        patience::slow()?;
        let mut rising = numbers.to_vec();
        rising.sort_unstable();
        let mut payloads = Vec::with_capacity(rising.len());
        self.read_rising(&rising, &mut |payload| {
            payloads.push(payload);
            Ok(())
        })?;
        for (record, number) in records.zip(numbers) {
            let position = rising.binary_search(number).expect("the same numbers were sorted");
            visit(record, payloads[position].clone())?;
        }
        Ok(())
    }

    fn prefetch(&self, records: Range<u64>) -> Result<()> {
        let mut rising = self.numbers_of(&records).to_vec();
        rising.sort_unstable();
        for (shard, records) in self.files.by_shard(&rising) {
            for near in shard.near_groups(&records) {
                shard.prefetch(near[0]..near[near.len() - 1] + 1)?;
            }
        }
        Ok(())
    }

    fn read_unverified(&self, record: u64, range: Range<u64>) -> Result<Bytes> {
        let Origin { shard, record } = self.files.origin(self.numbers[record as usize]);
        shard.opened()?.read_unverified(record, range)
    }

    fn locate(&self, record: u64) -> Location {
        let Some(origin) = self.origin(record) else { return Location::past_the_end(self.end) };
        let location = origin.locate();
        let start = self.file_offset(record);
        Location { extent: start..start + location.stored_bytes(), ..location }
    }

    fn file_offset(&self, record: u64) -> u64 {
        if record >= self.numbers.len() as u64 {
            return self.end;
        }
        let mark = record as usize / MARK_RECORDS;
        let between = &self.numbers[mark * MARK_RECORDS..record as usize];
        let bytes_of = |&number| self.files.origin(number).locate().stored_bytes();
        self.marks[mark] + between.iter().map(bytes_of).sum::<u64>()
    }

    fn origin(&self, record: u64) -> Option<Origin<'_>> {
        let number = self.numbers.get(usize::try_from(record).ok()?)?;
        Some(self.files.origin(*number))
    }
}

/// It has no bytes of its own, and nothing is saved about it.
struct PickedSource {
    facts: Facts,
    sources: Vec<SharedSource>,
}

impl Source for PickedSource {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read_exact(&self, _offset: u64, _length: usize) -> Result<Bytes> {
        Err(Error::input("a subset is no file"))
    }

    fn state_key(&self) -> Option<StateKey> {
        None
    }

    fn change(&self) -> Change {
        self.sources.iter().map(|source| source.change()).max().unwrap_or(Change::None)
    }
}
