//! Where the spans of an inflated stream lie, and how to get back to each.

use super::Boundary;

/// What the first pass has learnt so far.
#[derive(Clone)]
pub struct SpanTable {
    /// Span i runs from mark i to mark i + 1.
    pub marks: Vec<Mark>,
    pub is_complete: bool,
    /// Why the stream ended early, in words.
    pub fault: Option<String>,
}

/// The same place in the inflated stream and in the file.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub inflated_offset: u64,
    pub stored_offset: u64,
    pub checkpoint: Option<Checkpoint>,
}

/// All that is needed to start inflating at a mark.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub boundary: Boundary,
    /// The number of the blob that holds the window.
    pub window_blob: usize,
}

impl SpanTable {
    pub(super) fn new() -> Self {
        Self { marks: vec![Mark::default()], is_complete: false, fault: None }
    }

    /// Where the last span found so far ends.
    pub(super) fn known_length(&self) -> u64 {
        self.marks.last().map_or(0, |mark| mark.inflated_offset)
    }

    /// The span that holds an inflated offset, if it has been found.
    pub(super) fn span_at(&self, offset: u64) -> Option<usize> {
        let span = self.mark_before(offset)?;
        let has_end = span + 1 < self.marks.len();
        has_end.then_some(span)
    }

    /// The last mark at or before an inflated offset.
    pub(super) fn mark_before(&self, offset: u64) -> Option<usize> {
        self.marks.partition_point(|mark| mark.inflated_offset <= offset).checked_sub(1)
    }
}
