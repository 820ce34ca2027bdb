//! Finding axes in the numbers themselves, from the innermost outwards.

use super::factors::{MOST_CHANNELS, common_divisor, divisors};
use super::likeness::{Rows, Support};
use super::sample::{Sibling, SiblingKind};
use super::series::Series;

const MOST_INNER_AXES: usize = 4;
/// Lengths tried for one axis. The shortest come first.
const MOST_CANDIDATES: usize = 160;
/// Fewer rows are no frame.
const LEAST_FRAME_ROWS: usize = 8;
/// A picture may be this many times as high as wide, without being a stack of frames.
const MOST_HEIGHT_FOR_WIDTH: usize = 3;

#[derive(Clone, Debug)]
pub struct Axis {
    /// Its length in each value.
    pub lengths: Vec<usize>,
    pub support: Support,
}

/// The search for one axis.
struct Level<'a> {
    series: &'a Series,
    /// The numbers in an item, for each value.
    inner: &'a [usize],
    /// The items in the first value.
    items: usize,
    /// The length of an item, if items are rows already.
    width: Option<usize>,
}

/// All axes but the outermost, the innermost first. `counts` has the numbers in each value.
pub fn find(series: &Series, counts: &[usize], siblings: &[Sibling]) -> Vec<Axis> {
    let mut axes: Vec<Axis> = Vec::new();
    let mut inner = vec![1; counts.len()];
    while axes.len() < MOST_INNER_AXES {
        let items: Vec<usize> = counts.iter().zip(&inner).map(|(count, inner)| count / inner).collect();
        let mut candidates = candidates(&items, siblings);
        let row = if inner[0] > MOST_CHANNELS { axes.last() } else { None };
        if row.is_some() {
            // Rows and frames come in pairs when they have been doubled.
            candidates.retain(|lengths| lengths.iter().any(|&length| length > 2));
        }
        let level = Level { series, inner: &inner, items: items[0], width: row.map(|row| row.lengths[0]) };
        let Some(axis) = level.next_axis(candidates) else { break };
        let has_few_rows = row.is_some() && axis.lengths.iter().all(|&length| length < LEAST_FRAME_ROWS);
        if has_few_rows && row.is_some_and(|row| row.support.strength() > axis.support.strength()) {
            break;
        }
        for (inner, length) in inner.iter_mut().zip(&axis.lengths) {
            *inner *= length;
        }
        // Some channels or parts of a row resemble others, which does not make them two axes.
        let are_channels = inner.iter().all(|&stride| stride <= MOST_CHANNELS);
        let are_blocks = matches!(&axes[..], [first] if first.is_a_block());
        match axes.last_mut() {
            Some(last) if are_channels || are_blocks || has_few_rows => last.absorb(&axis),
            _ => axes.push(axis),
        }
    }
    axes
}

impl Axis {
    /// A picture that was enlarged jumps every few pixels, which is no sign of channels.
    fn is_a_block(&self) -> bool {
        self.support.likeness == 0.0 && (5..=MOST_CHANNELS).contains(&self.lengths[0])
    }

    fn absorb(&mut self, outer: &Self) {
        for (length, outer) in self.lengths.iter_mut().zip(&outer.lengths) {
            *length *= outer;
        }
        self.support = outer.support;
    }
}

/// The lengths that divide each value's items into rows: the same for all values, or a sibling's.
fn candidates(items: &[usize], siblings: &[Sibling]) -> Vec<Vec<usize>> {
    let mut candidates = Vec::new();
    for sibling in siblings.iter().filter(|sibling| sibling.varies() && sibling.kind != SiblingKind::Length) {
        candidates.push(sibling.sizes.iter().map(|&size| size as usize).collect());
    }
    for length in divisors(common_divisor(items)) {
        candidates.push(vec![length; items.len()]);
    }
    candidates.retain(|lengths: &Vec<usize>| divides(lengths, items));
    candidates.truncate(MOST_CANDIDATES);
    candidates
}

impl Level<'_> {
    fn next_axis(&self, mut candidates: Vec<Vec<usize>>) -> Option<Axis> {
        // Whatever speaks for an axis also speaks for its multiples, so the search goes on within the best.
        let mut best: Option<Axis> = None;
        loop {
            let within = best.as_ref().map(|axis| axis.lengths.as_slice());
            let supported = candidates.iter().filter_map(|lengths| self.supported(lengths, within));
            let strongest = supported.max_by(|a, b| a.support.strength().total_cmp(&b.support.strength()));
            let Some(strongest) = strongest else { return best };
            candidates.retain(|lengths| divides(lengths, &strongest.lengths));
            best = Some(strongest);
        }
    }

    fn supported(&self, lengths: &[usize], within: Option<&[usize]>) -> Option<Axis> {
        let length = lengths[0];
        let makes_square_frames = self.width == Some(length);
        let is_expected = makes_square_frames || length.checked_pow(2) == Some(self.items);
        let support = Rows { inner: self.inner, length: lengths, within, is_expected }.support(self.series);

        // Any two halves differ somewhere, and a line through a picture is no end of a row.
        let is_in_halves = length * 2 == self.items && !makes_square_frames;
        let is_part_of_a_row = within.is_some() && length > MOST_CHANNELS;
        let is_convincing = if self.cuts_a_picture_into_strips(length) {
            support.likeness > 0.0 && support.seam > 0.0 && !is_in_halves
        } else if is_in_halves || is_part_of_a_row {
            support.likeness > 0.0
        } else {
            support.strength() > 0.0
        };
        is_convincing.then(|| Axis { lengths: lengths.into(), support })
    }

    fn cuts_a_picture_into_strips(&self, rows: usize) -> bool {
        let Some(width) = self.width else { return false };
        rows >= LEAST_FRAME_ROWS && self.items <= MOST_HEIGHT_FOR_WIDTH * width && 2 * width > 3 * rows
    }
}

/// Whether each length is a proper divisor.
fn divides(lengths: &[usize], outer: &[usize]) -> bool {
    lengths != outer && lengths.iter().zip(outer).all(|(&length, outer)| length > 1 && outer % length == 0)
}
