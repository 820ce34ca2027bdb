//! A sorted list of (name, record) pairs that lives on disk, so that it may be of any length.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::runtime::cache::{Owner, Weigh};
use crate::state::Blobs;

const BLOCK_POSTINGS: usize = 512;
/// Memory in which postings are sorted before they go to disk as a run.
const RUN_BYTES: usize = 12 << 20;
/// More runs than this are merged in rounds, because each holds a block in memory meanwhile.
const RUNS_AT_ONCE: usize = 128;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Posting {
    pub name: Box<str>,
    pub row: u64,
    /// That of the record's file, for a listing that names files.
    pub extension: Box<str>,
}

impl Posting {
    fn weight(&self) -> usize {
        size_of::<Self>() + (self.name.len() + 8).max(32) + 8 * self.extension.len()
    }
}

impl Weigh for Vec<Posting> {
    fn weight(&self) -> usize {
        self.iter().map(Posting::weight).sum()
    }
}

/// Blocks of sorted postings, by their blobs' numbers.
type Run = std::ops::Range<usize>;

pub struct Sorter {
    postings: Postings,
    pending: Vec<Posting>,
    pending_bytes: usize,
    runs: Vec<Run>,
}

pub struct Postings {
    blobs: Blobs,
    run: Run,
    /// The first posting of each block.
    firsts: Vec<Posting>,
    id: Owner,
    runtime: Arc<Runtime>,
}

impl Sorter {
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        let (blobs, id, runtime) = (runtime.store.blobs(), Owner::default(), runtime.clone());
        let postings = Postings { blobs, run: 0..0, firsts: Vec::new(), id, runtime };
        Self { postings, pending: Vec::new(), pending_bytes: 0, runs: Vec::new() }
    }

    pub fn add(&mut self, posting: Posting) {
        self.pending_bytes += posting.weight();
        self.pending.push(posting);
        if self.pending_bytes > RUN_BYTES {
            self.spill();
        }
    }

    fn spill(&mut self) {
        self.pending.sort_unstable();
        self.pending.dedup();
        let start = self.postings.blobs.len();
        self.pending.chunks(BLOCK_POSTINGS).for_each(|block| self.postings.write(block));
        self.runs.push(start..self.postings.blobs.len());
        self.pending.clear();
        self.pending_bytes = 0;
    }

    pub fn finish(mut self) -> Result<Postings> {
        self.spill();
        let Self { mut postings, mut runs, .. } = self;
        loop {
            let merged: Vec<Run> = runs.drain(..runs.len().min(RUNS_AT_ONCE)).collect();
            postings.merge(&merged)?;
            if runs.is_empty() {
                return Ok(postings);
            }
            runs.push(postings.run.clone());
        }
    }
}

impl Postings {
    fn write(&self, block: &[Posting]) {
        self.blobs.push(&postcard::to_stdvec(block).unwrap_or_default());
    }

    fn read(&self, blob: usize) -> Result<Vec<Posting>> {
        postcard::from_bytes(&self.blobs.get(blob)?)
            .map_err(|cause| Error::io("reading sorted values", cause.to_string()))
    }

    /// Makes one run of several, without repeats, and takes it as the list.
    fn merge(&mut self, runs: &[Run]) -> Result<()> {
        let mut sources: Vec<_> = runs.iter().map(|run| (run.clone(), Vec::new().into_iter())).collect();
        let mut next = |source: usize| -> Result<Option<Reverse<(Posting, usize)>>> {
            let (blobs, block) = &mut sources[source];
            if block.len() == 0
                && let Some(blob) = blobs.next()
            {
                *block = self.read(blob)?.into_iter();
            }
            Ok(block.next().map(|posting| Reverse((posting, source))))
        };
        let mut heads: BinaryHeap<_> =
            (0..runs.len()).filter_map(|source| next(source).transpose()).collect::<Result<_>>()?;
        let (start, mut block, mut firsts) = (self.blobs.len(), Vec::new(), Vec::new());
        while let Some(Reverse((posting, source))) = heads.pop() {
            heads.extend(next(source)?);
            if heads.peek().is_none_or(|Reverse((following, _))| *following != posting) {
                block.push(posting);
            }
            if block.len() == BLOCK_POSTINGS || heads.is_empty() {
                self.write(&block);
                firsts.extend(block.drain(..).next());
            }
        }
        (self.run, self.firsts) = (start..self.blobs.len(), firsts);
        Ok(())
    }

    fn block(&self, index: usize) -> Result<Arc<Vec<Posting>>> {
        self.runtime.cache.load(self.id.key(index as u64), || self.read(self.run.start + index))
    }

    pub fn get(&self, position: u64) -> Result<Option<Posting>> {
        match position as usize / BLOCK_POSTINGS {
            index if index < self.firsts.len() => {
                Ok(self.block(index)?.get(position as usize % BLOCK_POSTINGS).cloned())
            }
            _ => Ok(None),
        }
    }

    /// The position of the first posting that is not before this name and row.
    pub fn seek(&self, name: &str, row: u64) -> Result<u64> {
        let is_before = |posting: &Posting| (&*posting.name, posting.row) < (name, row);
        let Some(index) = self.firsts.partition_point(is_before).checked_sub(1) else { return Ok(0) };
        Ok((index * BLOCK_POSTINGS + self.block(index)?.partition_point(is_before)) as u64)
    }

    /// The first posting with this name from this row on, and its position.
    pub fn first_from(&self, name: &str, row: u64) -> Result<Option<(u64, Posting)>> {
        let position = self.seek(name, row)?;
        Ok(self.get(position)?.filter(|posting| *posting.name == *name).map(|posting| (position, posting)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn more_runs_than_merge_at_once_come_out_sorted_and_distinct() {
        let folder = tempfile::tempdir().unwrap();
        let (mut sorter, mut expected) =
            (Sorter::new(&Runtime::new(1 << 20, Some(folder.path().into()))), BTreeSet::new());
        let mut rng = fastrand::Rng::with_seed(1);
        for index in 0..20_000 {
            let (name, row) = (rng.u8(..).to_string(), rng.u64(..50));
            sorter.add(Posting { name: name.as_str().into(), row, extension: "".into() });
            expected.insert((name, row));
            if index % 70 == 0 {
                sorter.spill();
            }
        }
        let postings = sorter.finish().unwrap();
        for (position, (name, row)) in (0..).zip(&expected) {
            assert_eq!(
                postings.first_from(name, *row).unwrap().map(|(at, found)| (at, found.row)),
                Some((position, *row))
            );
        }
        assert!(postings.get(expected.len() as u64).unwrap().is_none());
    }
}
