//! Which row's piece lies at an offset, and where a row's piece begins.
//!
//! Pieces of one size need only arithmetic. Others are all measured once, and a mark is kept every
//! so many rows; what lies between two marks is measured again when it is wanted.

use std::sync::Arc;

use super::{LayoutName, Outline, Pieces};
use crate::error::Result;
use crate::runtime::sync::Mutex;
use crate::runtime::{Lazy, in_parallel};
use crate::state::latest;
use crate::table::{PieceSize, ScannedTable, Slice, unlike_the_scan};

/// Marks lie at least this far apart in both senses, so they take little memory whatever the pieces' size.
const MARK_ROWS: u64 = 64;
const MARK_BYTES: u64 = 32 << 10;

/// Where a row's piece begins, and the one before it ends.
#[derive(Clone, Copy, Default)]
pub struct PieceStart {
    pub row: u64,
    pub offset: u64,
    /// The running count before the row.
    pub count: u64,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub start: PieceStart,
    pub end: PieceStart,
}

impl PieceStart {
    /// The start that lies so many rows, of this size together, further on.
    fn after(self, rows: u64, size: PieceSize) -> Self {
        Self { row: self.row + rows, offset: self.offset + size.bytes, count: self.count + size.count }
    }
}

impl Piece {
    pub fn size(&self) -> u64 {
        self.end.offset - self.start.offset
    }
}

pub struct PieceLayout {
    table: Arc<ScannedTable>,
    pieces: Arc<dyn Pieces>,
    pub outline: Outline,
    /// They rise, begin at row 0, include the first row of each chunk, and end after the last row.
    marks: Lazy<Vec<PieceStart>>,
}

impl PieceLayout {
    pub fn new(table: &Arc<ScannedTable>, pieces: &Arc<dyn Pieces>) -> Self {
        let marks = Lazy::new({
            let table = table.clone();
            let pieces = pieces.clone();
            move || saved_or_measured(&table, pieces.as_ref())
        });
        Self { table: table.clone(), pieces: pieces.clone(), outline: pieces.outline(), marks }
    }

    pub fn size(&self) -> Result<u64> {
        match self.outline.total_bytes {
            Some(total) => Ok(total),
            None => Ok(self.start_of(self.table.len())?.offset),
        }
    }

    /// The piece that holds a byte of the section.
    pub fn piece_at(&self, offset: u64) -> Result<Piece> {
        if let Some(piece_bytes) = self.outline.piece_bytes {
            let row = offset / piece_bytes;
            return Ok(Piece { start: self.start_of(row)?, end: self.start_of(row + 1)? });
        }
        let marks = self.marks.get()?;
        let next = marks.partition_point(|mark| mark.offset <= offset);
        let next_mark = marks.get(next).ok_or_else(unlike_the_scan)?;
        let mut start = marks[next - 1];
        for size in self.measure(start.row, next_mark.row)? {
            let end = start.after(1, size);
            if offset < end.offset {
                return Ok(Piece { start, end });
            }
            start = end;
        }
        Err(unlike_the_scan())
    }

    /// `row` may be the one after the last.
    pub fn start_of(&self, row: u64) -> Result<PieceStart> {
        if let Some(piece_bytes) = self.outline.piece_bytes {
            return Ok(PieceStart { row, offset: row * piece_bytes, count: 0 });
        }
        let marks = self.marks.get()?;
        let mut start = marks[marks.partition_point(|mark| mark.row <= row) - 1];
        for size in self.measure(start.row, row)? {
            start = start.after(1, size);
        }
        Ok(start)
    }

    /// The rows lie between two marks, and so in one chunk.
    fn measure(&self, first_row: u64, end_row: u64) -> Result<Vec<PieceSize>> {
        let Some(slice) = self.table.slice(first_row..end_row) else { return Ok(Vec::new()) };
        debug_assert_eq!(slice.rows.len() as u64, end_row - first_row);
        self.pieces.measure(&slice)
    }
}

/// The rows from one mark to the next.
struct Stretch {
    first_row: u64,
    rows: u64,
    size: PieceSize,
}

fn saved_or_measured(table: &ScannedTable, pieces: &dyn Pieces) -> Result<Vec<PieceStart>> {
    let key = pieces.outline().saved_layout.and_then(|name| match name {
        LayoutName { file, variant: 0 } => table.state_key(file),
        LayoutName { file, variant } => table.state_key(&format!("{file} {variant}")),
    });
    let Some(key) = key else { return measure_all(table, pieces) };
    let store = &table.runtime().store;
    if let Some((saved, _)) = store.load::<latest::Layout>(&key) {
        let thaw = |latest::RowMark { row, offset, count }| PieceStart { row, offset, count };
        return Ok(saved.marks.into_iter().map(thaw).collect());
    }
    let marks = measure_all(table, pieces)?;
    let freeze = |&PieceStart { row, offset, count }| latest::RowMark { row, offset, count };
    store.save(&key, &latest::Layout { marks: marks.iter().map(freeze).collect() }, &store.blobs(), None);
    Ok(marks)
}

fn measure_all(table: &ScannedTable, pieces: &dyn Pieces) -> Result<Vec<PieceStart>> {
    let stretches = Mutex::new(Vec::new());
    in_parallel(table.runtime().cores, table.chunk_rows(), |rows| {
        if let Some(slice) = table.slice(rows) {
            let measured = measure_chunk(&slice, pieces)?;
            stretches.lock().extend(measured);
        }
        Ok(())
    })?;
    let mut stretches = stretches.into_inner();
    stretches.sort_by_key(|stretch| stretch.first_row);

    let mut mark = PieceStart::default();
    let mut marks = vec![mark];
    for stretch in stretches {
        debug_assert_eq!(stretch.first_row, mark.row, "stretches lie end to end");
        mark = mark.after(stretch.rows, stretch.size);
        marks.push(mark);
    }
    Ok(marks)
}

fn measure_chunk(slice: &Slice, pieces: &dyn Pieces) -> Result<Vec<Stretch>> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for (row, size) in slice.rows.iter().zip(pieces.measure(slice)?) {
        match stretches.last_mut() {
            Some(stretch) if stretch.rows < MARK_ROWS || stretch.size.bytes < MARK_BYTES => {
                stretch.rows += 1;
                stretch.size += size;
            }
            _ => stretches.push(Stretch { first_row: row.number, rows: 1, size }),
        }
    }
    Ok(stretches)
}
