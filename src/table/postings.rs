//! A sorted list of (name, row) pairs that lives on disk, so that it may be of any length.
//!
//! It is made by an external merge sort. Postings are sorted in memory, a *run* at a time, and each
//! run goes to disk in blocks. Merging the runs gives one last run, in which every block but the last
//! is full. So a position says which block to read, and the first posting of each block, which stays
//! in memory, does the same for a name.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;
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
    /// One without an extension.
    pub fn new(name: impl Into<Box<str>>, row: u64) -> Self {
        Self { name: name.into(), row, extension: "".into() }
    }

    /// About how much memory it takes, with the allocator's share.
    fn weight(&self) -> usize {
        let name_bytes = (self.name.len() + 8).max(32);
        // An empty one takes nothing, and one of a few letters about as much as a short name.
        let extension_bytes = 8 * self.extension.len();
        size_of::<Self>() + name_bytes + extension_bytes
    }
}

impl Weigh for Vec<Posting> {
    fn weight(&self) -> usize {
        self.iter().map(Posting::weight).sum()
    }
}

pub struct FoundPosting {
    pub position: u64,
    pub posting: Posting,
}

/// The finished list, without repeats.
pub struct Postings {
    blobs: Blobs,
    run: MergedRun,
    /// Its name space in the cache, for its blocks.
    id: Owner,
    runtime: Arc<Runtime>,
}

impl Postings {
    pub fn get(&self, position: u64) -> Result<Option<Posting>> {
        let block_index = position as usize / BLOCK_POSTINGS;
        if block_index >= self.run.blobs.len() {
            return Ok(None);
        }
        let block = self.block(block_index)?;
        Ok(block.get(position as usize % BLOCK_POSTINGS).cloned())
    }

    /// The position of the first posting that is not before this name and row.
    pub fn seek(&self, name: &str, row: u64) -> Result<u64> {
        let is_before = |posting: &Posting| (&*posting.name, posting.row) < (name, row);
        let blocks_begun = self.run.first_postings.partition_point(is_before);
        if blocks_begun == 0 {
            return Ok(0);
        }
        let block_index = blocks_begun - 1;
        let within_block = self.block(block_index)?.partition_point(is_before);
        Ok((block_index * BLOCK_POSTINGS + within_block) as u64)
    }

    /// The first posting with this name from this row on.
    pub fn first_from(&self, name: &str, row: u64) -> Result<Option<FoundPosting>> {
        let position = self.seek(name, row)?;
        match self.get(position)? {
            Some(posting) if *posting.name == *name => Ok(Some(FoundPosting { position, posting })),
            _ => Ok(None),
        }
    }

    fn block(&self, index: usize) -> Result<Arc<Vec<Posting>>> {
        let blob = self.run.blobs.start + index;
        self.runtime.cache.load(self.id.key(index as u64), || read_block(&self.blobs, blob))
    }
}

/// Takes postings in any order.
pub struct Sorter {
    blobs: Blobs,
    /// The numbers of each run's blobs.
    runs: VecDeque<Range<usize>>,
    pending: Vec<Posting>,
    pending_bytes: usize,
    runtime: Arc<Runtime>,
}

impl Sorter {
    pub fn new(runtime: &Arc<Runtime>) -> Self {
        Self {
            blobs: runtime.store.blobs(),
            runs: VecDeque::new(),
            pending: Vec::new(),
            pending_bytes: 0,
            runtime: runtime.clone(),
        }
    }

    pub fn add(&mut self, posting: Posting) {
        self.pending_bytes += posting.weight();
        self.pending.push(posting);
        if self.pending_bytes > RUN_BYTES {
            self.spill();
        }
    }

    pub fn finish(mut self) -> Result<Postings> {
        self.spill();
        let Self { blobs, mut runs, runtime, .. } = self;
        loop {
            let round = runs.len().min(RUNS_AT_ONCE);
            let merged = merge(&blobs, runs.drain(..round))?;
            if runs.is_empty() {
                return Ok(Postings { blobs, run: merged, id: Owner::default(), runtime });
            }
            runs.push_back(merged.blobs);
        }
    }

    fn spill(&mut self) {
        self.pending.sort_unstable();
        self.pending.dedup();
        let first_blob = self.blobs.len();
        for block in self.pending.chunks(BLOCK_POSTINGS) {
            write_block(&self.blobs, block);
        }
        self.runs.push_back(first_blob..self.blobs.len());
        self.pending.clear();
        self.pending_bytes = 0;
    }
}

struct MergedRun {
    blobs: Range<usize>,
    /// One for each blob.
    first_postings: Vec<Posting>,
}

/// Goes through a run, with one block in memory.
struct RunReader {
    unread_blobs: Range<usize>,
    block: std::vec::IntoIter<Posting>,
}

impl RunReader {
    fn next(&mut self, blobs: &Blobs) -> Result<Option<Posting>> {
        if self.block.as_slice().is_empty()
            && let Some(blob) = self.unread_blobs.next()
        {
            self.block = read_block(blobs, blob)?.into_iter();
        }
        Ok(self.block.next())
    }
}

/// The least posting that is left of one run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunHead {
    posting: Posting,
    reader: usize,
}

/// Makes one run of several, without repeats.
fn merge(blobs: &Blobs, runs: impl Iterator<Item = Range<usize>>) -> Result<MergedRun> {
    let mut readers = Vec::new();
    let mut heads = BinaryHeap::new();
    for unread_blobs in runs {
        let mut reader = RunReader { unread_blobs, block: Vec::new().into_iter() };
        if let Some(posting) = reader.next(blobs)? {
            heads.push(Reverse(RunHead { posting, reader: readers.len() }));
        }
        readers.push(reader);
    }

    let first_blob = blobs.len();
    let mut first_postings = Vec::new();
    let mut block = Vec::new();
    while let Some(Reverse(RunHead { posting, reader })) = heads.pop() {
        if let Some(posting) = readers[reader].next(blobs)? {
            heads.push(Reverse(RunHead { posting, reader }));
        }
        // Of equal postings, the last is kept.
        let is_repeated = heads.peek().is_some_and(|Reverse(head)| head.posting == posting);
        if is_repeated {
            continue;
        }
        block.push(posting);
        if block.len() == BLOCK_POSTINGS || heads.is_empty() {
            write_block(blobs, &block);
            first_postings.push(block.swap_remove(0));
            block.clear();
        }
    }
    debug_assert_eq!(first_postings.len(), blobs.len() - first_blob);
    Ok(MergedRun { blobs: first_blob..blobs.len(), first_postings })
}

fn write_block(blobs: &Blobs, block: &[Posting]) {
    blobs.push(&postcard::to_stdvec(block).expect("strings and numbers always serialize"));
}

fn read_block(blobs: &Blobs, blob: usize) -> Result<Vec<Posting>> {
    let bytes = blobs.get(blob)?;
    postcard::from_bytes(&bytes).map_err(|cause| Error::io("reading sorted values", cause.to_string()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn more_runs_than_merge_at_once_come_out_sorted_and_distinct() {
        let folder = tempfile::tempdir().unwrap();
        let mut sorter = Sorter::new(&Runtime::new(1 << 20, Some(folder.path().into())));
        let mut expected = BTreeSet::new();
        let mut rng = fastrand::Rng::with_seed(1);
        for index in 0..20_000 {
            let name = rng.u8(..).to_string();
            let row = rng.u64(..50);
            sorter.add(Posting::new(name.as_str(), row));
            expected.insert((name, row));
            if index % 70 == 0 {
                sorter.spill();
            }
        }
        let postings = sorter.finish().unwrap();
        for (position, (name, row)) in (0..).zip(&expected) {
            assert_eq!(
                postings.first_from(name, *row).unwrap().map(|found| (found.position, found.posting.row)),
                Some((position, *row))
            );
        }
        assert!(postings.get(expected.len() as u64).unwrap().is_none());
    }
}
