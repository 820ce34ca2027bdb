//! Telling a reader that goes through a file in order from one that jumps about.

use std::ops::Range;

/// The kernel's requests arrive a little out of order, so a short jump does not end a streak.
const SLACK_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct ReadAhead {
    /// What the current streak of reads spans.
    streak: Range<u64>,
    /// How much of that span it has read.
    bytes_read: u64,
    /// The blocks before this one have been requested during the streak.
    first_unrequested_block: u64,
}

impl ReadAhead {
    /// Notes a read, and gives how many bytes were read in order before it.
    ///
    /// A request that is parked comes here twice, so only bytes past the streak's end count.
    pub fn note(&mut self, read: &Range<u64>) -> u64 {
        if read.start.abs_diff(self.streak.end) > SLACK_BYTES && !self.ends_the_streak(read) {
            *self = Self { streak: read.start..read.start, ..Self::default() };
        }
        // A reader that skips most of what it passes, such as one that takes every tenth row, is not in order.
        let is_dense = 2 * self.bytes_read >= self.streak.end - self.streak.start;
        let before = self.bytes_read.min(read.start.saturating_sub(self.streak.start));
        self.bytes_read += read.end.saturating_sub(read.start.max(self.streak.end));
        self.streak.end = self.streak.end.max(read.end);
        if is_dense { before } else { 0 }
    }

    fn ends_the_streak(&self, read: &Range<u64>) -> bool {
        read.start >= self.streak.start && read.end == self.streak.end
    }

    /// Those of the blocks that have not been requested yet. From now on they have.
    pub fn request(&mut self, blocks: Range<u64>) -> Range<u64> {
        let first_new = blocks.start.max(self.first_unrequested_block);
        self.first_unrequested_block = self.first_unrequested_block.max(blocks.end);
        first_new..blocks.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: u64 = 128 << 10;

    fn streak_after(requests: impl IntoIterator<Item = u64>) -> u64 {
        let mut read_ahead = ReadAhead::default();
        let mut streak = 0;
        for request in requests {
            streak = read_ahead.note(&(request * REQUEST..(request + 1) * REQUEST));
        }
        streak / REQUEST
    }

    #[test]
    fn reads_in_order_make_a_streak_even_if_they_repeat_or_swap() {
        assert_eq!(streak_after(100..120), 19);
        assert_eq!(streak_after([0, 0, 1, 1, 2, 2, 3, 3]), 3);
        assert!(streak_after([0, 1, 2, 4, 3, 5, 6, 7]) >= 6);
    }

    #[test]
    fn jumps_and_strides_make_none() {
        assert_eq!(streak_after((0..20).chain([500])), 0);
        assert_eq!(streak_after((0..200).step_by(4)), 0);
    }

    #[test]
    fn a_block_is_requested_once() {
        let mut read_ahead = ReadAhead::default();
        assert_eq!(read_ahead.request(1..4), 1..4);
        assert_eq!(read_ahead.request(2..5), 4..5);
        assert!(read_ahead.request(2..4).is_empty());
    }
}
