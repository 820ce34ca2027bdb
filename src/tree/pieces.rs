//! A file over a whole dataset: fixed text, and a piece for each record.
//!
//! Pieces are grouped into blocks, and only each block's start is kept. So any range is made
//! without what precedes it, and the blocks ahead of a reader who goes in order are made meanwhile.

use std::ops::Range;
use std::sync::Arc;

use crate::runtime::sync::Mutex;
use bytes::Bytes;

use super::node::{Node, NodeKind, Place, View};
use crate::error::{Error, Result};
use crate::render::clamp;
use crate::runtime::Lazy;
use crate::runtime::cache::{Cache, Owner, Weigh};
use crate::runtime::{guarded, in_parallel, limits, patience, text};
use crate::scan::{Row, Scan, Slice};

const BLOCK_BYTES: u64 = 1 << 20;

/// A piece's size, and what it adds to a running count, such as the offset of the next row.
pub type Measure = (u64, u64);

/// Makes the piece of each row.
pub trait Pieces: Send + Sync {
    fn measure(&self, slice: &Slice) -> Result<Vec<Measure>>;

    /// Calls [`Writer::piece`] once for each row. `count` is the running count before the first.
    fn write(&self, slice: &Slice, count: u64, out: &mut Writer) -> Result<()>;
}

pub enum Section {
    Fixed(Bytes),
    PerRecord(Box<dyn Pieces>),
}

pub struct Writer<'a> {
    slice: &'a Slice<'a>,
    bytes: Vec<u8>,
    rows: usize,
    /// The row, where its piece belongs, and why it has none.
    failures: Vec<(usize, usize, Error)>,
}

impl Writer<'_> {
    /// A piece that cannot be made spoils only its own bytes.
    #[inline]
    pub fn piece(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) {
        let start = self.bytes.len();
        if let Err(error) = write(&mut self.bytes) {
            self.bytes.truncate(start);
            self.failures.push((self.rows, start, error));
        }
        self.rows += 1;
    }

    /// A piece that fails if its record is damaged.
    #[inline]
    pub fn intact_piece(&mut self, row: Row, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) {
        let slice = self.slice;
        self.piece(|out| match row.is_damaged {
            true => Err(slice.damage(row)),
            false => write(out).map_err(|error| {
                error.about(format!("{}: record {}", slice.shard().source.shown(), row.record))
            }),
        });
    }
}

struct Block {
    section: usize,
    part: usize,
    records: Range<u64>,
    bytes: Range<u64>,
    count: u64,
}

struct MadeBlock {
    bytes: Bytes,
    holes: Vec<(Range<usize>, Error)>,
}

impl Weigh for MadeBlock {
    fn weight(&self) -> usize {
        self.bytes.len() + 256 * self.holes.len()
    }
}

struct Assembly {
    scan: Arc<Scan>,
    sections: Arc<[Section]>,
    stated_size: Option<u64>,
    blocks: Lazy<Vec<Block>>,
    /// Where the last read ended, how far reading has gone in order, and the first block not yet begun.
    reading: Mutex<(u64, u64, usize)>,
    id: Owner,
}

/// With a `stated_size`, listing the file measures nothing.
pub fn file(scan: &Arc<Scan>, sections: Vec<Section>, stated_size: Option<u64>) -> Node {
    let (scan, sections): (_, Arc<[Section]>) = (scan.clone(), sections.into());
    let blocks = Lazy::new({
        let (scan, sections) = (scan.clone(), sections.clone());
        move || cut(&scan, &sections)
    });
    Node::of(
        NodeKind::File,
        Assembly { scan, sections, stated_size, blocks, reading: Mutex::default(), id: Owner::default() },
    )
}

fn cut(scan: &Scan, sections: &[Section]) -> Result<Vec<Block>> {
    let (mut blocks, mut offset) = (Vec::new(), 0);
    for (section, content) in sections.iter().enumerate() {
        let found = Mutex::new(Vec::new());
        match content {
            Section::Fixed(bytes) => found.lock().push((0, 0..0, (bytes.len() as u64, 0))),
            Section::PerRecord(pieces) => in_parallel(scan.dataset.runtime.cores, scan.slices(), |slice| {
                let (mut own, mut first, mut sum) = (Vec::new(), slice.records.start, (0, 0));
                for (row, (size, count)) in slice.rows().zip(pieces.measure(&slice)?) {
                    if sum.0 > 0 && sum.0 + size > BLOCK_BYTES {
                        own.push((slice.part, first..row.record, std::mem::take(&mut sum)));
                        first = row.record;
                    }
                    sum = (sum.0 + size, sum.1 + count);
                }
                found.lock().extend(own.into_iter().chain([(slice.part, first..slice.records.end, sum)]));
                Ok(())
            })?,
        }
        let (mut found, mut count) = (found.into_inner(), 0);
        found.sort_by_key(|(part, records, _)| (*part, records.start));
        for (part, records, (size, added)) in found {
            blocks.extend((size > 0).then_some(Block {
                section,
                part,
                records,
                bytes: offset..offset + size,
                count,
            }));
            (offset, count) = (offset + size, count + added);
        }
    }
    Ok(blocks)
}

impl Assembly {
    /// Blocks are read once as a rule, so they stay out of the main cache if they can.
    fn cache(&self, block: &Block) -> &Cache {
        let runtime = &self.scan.dataset.runtime;
        let is_large = block.bytes.end - block.bytes.start > runtime.streaming.capacity() / 8;
        if is_large && runtime.cache.capacity() > runtime.streaming.capacity() {
            &runtime.cache
        } else {
            &runtime.streaming
        }
    }

    fn load(&self, index: usize) -> Result<Arc<MadeBlock>> {
        let block = &self.blocks.get()?[index];
        self.cache(block).load(self.id.key(index as u64), || match &self.sections[block.section] {
            Section::Fixed(bytes) => Ok(MadeBlock { bytes: bytes.clone(), holes: Vec::new() }),
            Section::PerRecord(pieces) => patience::slow().and_then(|()| self.make(block, pieces.as_ref())),
        })
    }

    fn make(&self, block: &Block, pieces: &dyn Pieces) -> Result<MadeBlock> {
        let (size, mut slice) = ((block.bytes.end - block.bytes.start) as usize, self.scan.slice(block.part));
        slice.records = block.records.clone();
        if size as u64 > limits::ROW_BYTES {
            let (record, limit) = (block.records.start, text::size(limits::ROW_BYTES));
            let cause =
                format!("the row of record {record} is over the limit of {limit}; read it under records/");
            return Err(Error::io(slice.shard().source.shown(), cause));
        }
        let mut writer = Writer { slice: &slice, bytes: Vec::new(), rows: 0, failures: Vec::new() };
        writer
            .bytes
            .try_reserve_exact(size)
            .map_err(|_| Error::io("making a row", crate::error::Cause::OutOfMemory))?;
        pieces.write(&slice, block.count, &mut writer)?;
        let (Writer { mut bytes, failures, .. }, mut holes) = (writer, Vec::new());
        if !failures.is_empty() {
            let (written, measures, mut copied) = (std::mem::take(&mut bytes), pieces.measure(&slice)?, 0);
            for (row, at, error) in failures {
                bytes.extend_from_slice(&written[std::mem::replace(&mut copied, at)..at]);
                let hole = bytes.len()..bytes.len() + measures[row].0 as usize;
                bytes.resize(hole.end, 0);
                holes.extend((!hole.is_empty()).then_some((hole, error)));
            }
            bytes.extend_from_slice(&written[copied..]);
        }
        if bytes.len() != size {
            return Err(Error::io(
                slice.shard().source.shown(),
                "its records no longer match the scan; mount or run again",
            ));
        }
        Ok(MadeBlock { bytes: bytes.into(), holes })
    }

    /// Begins the blocks after `current`, the more of them the longer reading has gone in order.
    fn read_ahead(self: &Arc<Self>, blocks: &[Block], current: usize, range: &Range<u64>) {
        let (last_end, streak, begun) = &mut *self.reading.lock();
        if range.start.abs_diff(*last_end) > 4 * BLOCK_BYTES {
            (*streak, *begun) = (0, 0);
        }
        (*streak, *last_end) = (*streak + range.end.saturating_sub(range.start.max(*last_end)), range.end);
        let reach = blocks[current].bytes.end
            + (self.cache(&blocks[current]).capacity() / 2).min(4 * streak.saturating_sub(BLOCK_BYTES));
        let ahead = (current + 1..blocks.len())
            .take(self.scan.dataset.runtime.cores + 2)
            .take_while(|&next| blocks[next].bytes.end <= reach);
        for next in ahead.filter(|next| next >= begun).collect::<Vec<_>>() {
            let file = self.clone();
            // A failure is met again by whoever needs the block.
            self.scan.dataset.runtime.pool.spawn(move || drop(guarded(|| file.load(next))));
            *begun = next + 1;
        }
    }
}

impl View for Assembly {
    fn size(&self, _: Place) -> Result<u64> {
        self.stated_size.map_or_else(|| Ok(self.blocks.get()?.last().map_or(0, |block| block.bytes.end)), Ok)
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Bytes> {
        let blocks = self.blocks.get()?;
        let first = blocks.partition_point(|block| block.bytes.end <= range.start);
        let mut parts = Vec::new();
        for (index, block) in
            blocks.iter().enumerate().skip(first).take_while(|(_, block)| block.bytes.start < range.end)
        {
            self.read_ahead(
                blocks,
                index,
                &(range.start.max(block.bytes.start)..range.end.min(block.bytes.end)),
            );
            let made = self.load(index)?;
            let wanted = clamp(
                &(range.start.saturating_sub(block.bytes.start)..range.end - block.bytes.start),
                made.bytes.len(),
            );
            if let Some((_, error)) =
                made.holes.iter().find(|(hole, _)| hole.start < wanted.end && wanted.start < hole.end)
            {
                return Err(error.clone());
            }
            parts.push(made.bytes.slice(wanted));
        }
        Ok(if parts.len() == 1 { parts.swap_remove(0) } else { parts.concat().into() })
    }
}
