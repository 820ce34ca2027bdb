//! Making ranges of the rows' pieces, with work in proportion to the request.
//!
//! There is one way to make bytes: [`PieceReader::make`] makes exactly a range, from just the rows
//! and values that it covers. A reader that jumps about gets that, and nothing more.
//!
//! A reader that has shown itself to go in order gets the same bytes from *blocks* of about 1 MiB,
//! which other threads make ahead of it. A block with a damaged row in it cannot be made, so its
//! requests are made exactly after all, and only those that touch the damage fail.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::Pieces;
use super::layout::{Piece, PieceLayout, PieceStart};
use super::read_ahead::ReadAhead;
use crate::error::{ErrorKind, Result};
use crate::runtime::cache::{Cache, Owner, Weigh};
use crate::runtime::sync::Mutex;
use crate::runtime::{guarded, patience};
use crate::table::{ScannedTable, Window, unlike_the_scan, zeroed};
use crate::tree::parts::Parts;

const LEAST_BLOCK_BYTES: u64 = 1 << 20;
const MOST_BLOCK_BYTES: u64 = 64 << 20;
/// A reader is taken to go in order once it has read this many blocks in order.
const BLOCKS_IN_A_STREAK: u64 = 2;
/// One block for each core is made ahead, and this many more, so that no core waits for the reader.
const SPARE_BLOCKS_AHEAD: u64 = 2;
/// A piece of up to this size is made whole even if a request covers only a part of it.
const SMALL_PIECE_BYTES: u64 = 8 << 10;

pub struct PieceReader {
    table: Arc<ScannedTable>,
    pieces: Arc<dyn Pieces>,
    layout: PieceLayout,
    block_bytes: u64,
    read_ahead: Mutex<ReadAhead>,
    /// Its name spaces in the cache: for blocks by number, and for values by offset.
    blocks_id: Owner,
    values_id: Owner,
}

enum Block {
    Made(Bytes),
    /// Some row in it is damaged, or does not decode.
    Spoilt,
}

impl Weigh for Block {
    fn weight(&self) -> usize {
        match self {
            Self::Made(bytes) => bytes.len(),
            Self::Spoilt => 0,
        }
    }
}

/// A whole number of values where that can be, so that no picture lies in two blocks.
fn block_bytes(value_bytes: u64) -> u64 {
    if (1..=MOST_BLOCK_BYTES).contains(&value_bytes) {
        LEAST_BLOCK_BYTES.next_multiple_of(value_bytes)
    } else {
        LEAST_BLOCK_BYTES
    }
}

impl PieceReader {
    pub(super) fn new(table: &Arc<ScannedTable>, pieces: Arc<dyn Pieces>) -> Arc<Self> {
        let layout = PieceLayout::new(table, &pieces);
        Arc::new(Self {
            table: table.clone(),
            pieces,
            block_bytes: block_bytes(layout.outline.value_bytes),
            layout,
            read_ahead: Mutex::default(),
            blocks_id: Owner::default(),
            values_id: Owner::default(),
        })
    }

    pub(super) fn size(&self) -> Result<u64> {
        self.layout.size()
    }

    /// Adds the bytes of a range that lies within [`Self::size`].
    pub(super) fn read(self: &Arc<Self>, range: Range<u64>, parts: &mut Parts) -> Result<()> {
        let bytes_in_order = self.read_ahead.lock().note(&range);
        let mut start = range.start;
        while start < range.end {
            let block = start / self.block_bytes;
            let end = range.end.min((block + 1) * self.block_bytes);
            parts.push(self.read_within_block(block, start..end, bytes_in_order)?);
            start = end;
        }
        Ok(())
    }

    fn read_within_block(
        self: &Arc<Self>,
        number: u64,
        range: Range<u64>,
        bytes_in_order: u64,
    ) -> Result<Bytes> {
        let block = if bytes_in_order >= BLOCKS_IN_A_STREAK * self.block_bytes {
            self.request_blocks_after(number, bytes_in_order)?;
            Some(self.load_block(number)?)
        } else {
            self.block_cache().get::<Block>(self.blocks_id.key(number))
        };
        let bytes = match block.as_deref() {
            Some(Block::Made(bytes)) => bytes,
            Some(Block::Spoilt) | None => return self.make(range),
        };
        let block_start = number * self.block_bytes;
        Ok(bytes.slice((range.start - block_start) as usize..(range.end - block_start) as usize))
    }

    /// The longer the streak, the further ahead; but never so far that the blocks evict one another.
    fn request_blocks_after(self: &Arc<Self>, current: u64, bytes_in_order: u64) -> Result<()> {
        let runtime = self.table.runtime();
        let earned_bytes = 2 * bytes_in_order;
        let affordable_bytes = self.block_cache().capacity() / 2;
        let useful_blocks = runtime.cores as u64 + SPARE_BLOCKS_AHEAD;
        let blocks_ahead = useful_blocks.min(earned_bytes.min(affordable_bytes) / self.block_bytes);
        let end = (current + 1 + blocks_ahead).min(self.size()?.div_ceil(self.block_bytes));
        let new_blocks = self.read_ahead.lock().request(current + 1..end);
        for number in new_blocks {
            let reader = self.clone();
            runtime.pool.spawn(move || {
                // A failure is met again by whoever needs the block.
                let _ = guarded(|| reader.load_block(number));
            });
        }
        Ok(())
    }

    fn block_cache(&self) -> &Cache {
        self.table.runtime().cache_for_passing(self.block_bytes)
    }

    fn load_block(&self, number: u64) -> Result<Arc<Block>> {
        self.block_cache().load(self.blocks_id.key(number), || {
            patience::slow()?;
            // A remote file may stall, and must not hold up others meanwhile.
            let working_bytes = if self.table.dataset().is_remote() { 0 } else { self.block_bytes };
            let _permit = self.table.runtime().blocks.take(working_bytes)?;
            let start = number * self.block_bytes;
            log::debug!("making block {number} for a reader that goes in order");
            match self.make(start..self.size()?.min(start + self.block_bytes)) {
                Ok(bytes) => Ok(Block::Made(bytes)),
                Err(error) if error.kind() == ErrorKind::Damaged => Ok(Block::Spoilt),
                Err(error) => Err(error),
            }
        })
    }

    /// Makes a range that is not empty. The pieces at its two edges may be cut; those between are whole.
    fn make(&self, range: Range<u64>) -> Result<Bytes> {
        let first = self.layout.piece_at(range.start)?;
        let last = self.layout.piece_at(range.end - 1)?;
        log::debug!("making bytes {range:?} from rows {} to {}", first.start.row, last.start.row);

        // Widening the range over a small piece lets it share one read with its neighbours.
        let start = if first.size() <= SMALL_PIECE_BYTES { first.start.offset } else { range.start };
        let end = if last.size() <= SMALL_PIECE_BYTES { last.end.offset } else { range.end };
        let mut buffer = Buffer { start, bytes: zeroed(end - start)? };

        let mut whole = first.start..last.end;
        if first.start.offset < start {
            self.fill_cut_piece(first, &mut buffer)?;
            whole.start = first.end;
        }
        // The first piece may be the last as well.
        let is_last_unfilled = whole.start.row <= last.start.row;
        if last.end.offset > end && is_last_unfilled {
            self.fill_cut_piece(last, &mut buffer)?;
            whole.end = last.start;
        }
        self.fill_whole_pieces(whole, &mut buffer)?;
        Ok(Bytes::from(buffer.bytes).slice((range.start - start) as usize..(range.end - start) as usize))
    }

    fn fill_cut_piece(&self, piece: Piece, buffer: &mut Buffer) -> Result<()> {
        let slice = self.table.row(piece.start.row).ok_or_else(unlike_the_scan)?;
        let covered = piece.start.offset.max(buffer.start)..piece.end.offset.min(buffer.end());
        let out = buffer.at(covered.clone())?;
        let mut window =
            Window::new(self.table.runtime(), self.values_id, piece.start.offset, covered.start, out);
        self.pieces.fill_part(&slice, piece.start.count, piece.size(), &mut window)
    }

    fn fill_whole_pieces(&self, whole: Range<PieceStart>, buffer: &mut Buffer) -> Result<()> {
        let mut start = whole.start;
        // A slice ends where its chunk does, so there may be several.
        while let Some(slice) = self.table.slice(start.row..whole.end.row) {
            let end_row = start.row + slice.rows.len() as u64;
            let end = if end_row == whole.end.row { whole.end } else { self.layout.start_of(end_row)? };
            self.pieces.fill(&slice, start.count, buffer.at(start.offset..end.offset)?)?;
            start = end;
        }
        Ok(())
    }
}

/// The bytes of the section from an offset on.
struct Buffer {
    start: u64,
    bytes: Vec<u8>,
}

impl Buffer {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn at(&mut self, range: Range<u64>) -> Result<&mut [u8]> {
        let within = (range.start - self.start) as usize..(range.end - self.start) as usize;
        self.bytes.get_mut(within).ok_or_else(unlike_the_scan)
    }
}
