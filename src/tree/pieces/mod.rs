//! A file over a whole dataset: fixed text, and a piece for each row.
//!
//! No such file is stored, and any range of it is made without what precedes it. `layout` finds
//! the rows that a range covers, `reader` makes just those, and `read_ahead` notices a reader that
//! goes in order, for whom large blocks are made in advance.

mod layout;
mod read_ahead;
mod reader;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use reader::PieceReader;

use super::node::{Node, NodeFamily, NodeKind, Place};
use super::parts::Parts;
use crate::error::Result;
use crate::render::clamp;
use crate::runtime::patience;
use crate::table::{PieceSize, ScannedTable, Slice, Window, unlike_the_scan};

/// Makes the piece of each row.
pub trait Pieces: Send + Sync {
    /// The size of each row's piece.
    fn measure(&self, slice: &Slice) -> Result<Vec<PieceSize>>;

    /// Fills `out` with the rows' pieces. `count` is the running count before the first.
    fn fill(&self, slice: &Slice, count: u64, out: &mut [u8]) -> Result<()>;

    /// Makes as much of one row's piece of `size` bytes as the window covers.
    fn fill_part(&self, slice: &Slice, count: u64, size: u64, window: &mut Window) -> Result<()> {
        window.pass_made(size, |out| self.fill(slice, count, out))
    }

    /// What is known of their sizes without measuring any.
    fn outline(&self) -> Outline {
        Outline::default()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Outline {
    /// Of all pieces together. With it, listing the file measures nothing.
    pub total_bytes: Option<u64>,
    /// Of every piece, if they are alike and add to no count.
    pub piece_bytes: Option<u64>,
    /// Of the usual thing that is made at one go, such as a picture.
    pub value_bytes: u64,
    /// The name under which their places are saved for later runs, if measuring them is slow.
    pub saved_layout: Option<LayoutName>,
}

#[derive(Clone, Copy)]
pub struct LayoutName {
    pub file: &'static str,
    /// A hash of whatever bears on the sizes besides the table. It is 0 if nothing does.
    pub variant: u64,
}

/// Pieces whose size is found only by writing them.
pub trait WrittenPieces: Send + Sync {
    /// As in [`Outline`].
    fn saved_layout(&self) -> Option<LayoutName> {
        None
    }

    /// Visits each row's piece, with what it adds to the running count.
    fn each_piece(&self, slice: &Slice, count: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()>;
}

impl<T: WrittenPieces> Pieces for T {
    fn measure(&self, slice: &Slice) -> Result<Vec<PieceSize>> {
        patience::slow()?;
        let mut sizes = Vec::with_capacity(slice.rows.len());
        self.each_piece(slice, 0, &mut |piece, count| {
            sizes.push(PieceSize { bytes: piece.len() as u64, count })
        })?;
        Ok(sizes)
    }

    fn fill(&self, slice: &Slice, count: u64, out: &mut [u8]) -> Result<()> {
        patience::slow()?;
        let mut written = Vec::with_capacity(out.len());
        self.each_piece(slice, count, &mut |piece, _| written.extend_from_slice(piece))?;
        copy_exactly(&written, out)
    }

    fn outline(&self) -> Outline {
        Outline { saved_layout: self.saved_layout(), ..Outline::default() }
    }
}

/// Fails unless what was written has the size that was measured.
pub fn copy_exactly(written: &[u8], out: &mut [u8]) -> Result<()> {
    if written.len() != out.len() {
        return Err(unlike_the_scan());
    }
    out.copy_from_slice(written);
    Ok(())
}

pub enum Section {
    Fixed(Bytes),
    PerRow(Arc<PieceReader>),
}

impl Section {
    pub fn fixed(bytes: impl Into<Bytes>) -> Self {
        Self::Fixed(bytes.into())
    }

    pub fn per_row(table: &Arc<ScannedTable>, pieces: impl Pieces + 'static) -> Self {
        Self::PerRow(PieceReader::new(table, Arc::new(pieces)))
    }

    fn size(&self) -> Result<u64> {
        match self {
            Self::Fixed(bytes) => Ok(bytes.len() as u64),
            Self::PerRow(reader) => reader.size(),
        }
    }

    /// Adds the bytes of a range that lies within the section.
    fn read(&self, range: Range<u64>, parts: &mut Parts) -> Result<()> {
        match self {
            Self::Fixed(bytes) => parts.push(bytes.slice(clamp(&range, bytes.len()))),
            Self::PerRow(reader) => reader.read(range, parts)?,
        }
        Ok(())
    }
}

/// A file of these sections, end to end.
pub fn file(sections: Vec<Section>) -> Node {
    Node::of(NodeKind::File, SectionedFile { sections })
}

struct SectionedFile {
    sections: Vec<Section>,
}

impl NodeFamily for SectionedFile {
    fn size(&self, _: Place) -> Result<u64> {
        self.sections.iter().map(Section::size).sum()
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Parts> {
        let mut parts = Parts::default();
        let mut section_start = 0;
        for section in &self.sections {
            // So reading a header measures nothing after it.
            if section_start >= range.end {
                break;
            }
            let size = section.size()?;
            let within = range.start.saturating_sub(section_start)..size.min(range.end - section_start);
            if !within.is_empty() {
                section.read(within, &mut parts)?;
            }
            section_start += size;
        }
        Ok(parts)
    }
}
