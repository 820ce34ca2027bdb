//! Telling a reader that goes through a file in order from one that jumps about.

use std::collections::VecDeque;
use std::ops::Range;

/// The kernel has several requests under way, which arrive a little out of order. So a jump of up to
/// this many of them, or of this many bytes, does not end a streak.
const SLACK_REQUESTS: u64 = 4;
const SLACK_BYTES: u64 = 1 << 20;
/// More than the kernel has under way for one reader.
const REMEMBERED_READS: usize = 16;

#[derive(Default)]
pub struct ReadAhead {
    /// What the current streak of reads spans.
    streak: Range<u64>,
    /// How much of that span it has read.
    bytes_read: u64,
    /// The blocks before this one have been requested during the streak.
    first_unrequested_block: u64,
    /// A request that is parked comes again, perhaps after many later ones, and must not count twice.
    latest: VecDeque<NotedRead>,
}

struct NotedRead {
    range: Range<u64>,
    bytes_in_order: u64,
}

impl ReadAhead {
    /// Notes a read, and gives how many bytes were read in order before it.
    pub fn note(&mut self, read: &Range<u64>) -> u64 {
        if let Some(noted) = self.latest.iter().find(|noted| noted.range == *read) {
            return noted.bytes_in_order;
        }
        let bytes_in_order = self.extend_streak(read);
        if self.latest.len() == REMEMBERED_READS {
            self.latest.pop_front();
        }
        self.latest.push_back(NotedRead { range: read.clone(), bytes_in_order });
        bytes_in_order
    }

    fn extend_streak(&mut self, read: &Range<u64>) -> u64 {
        let length = read.end - read.start;
        if read.start.abs_diff(self.streak.end) > SLACK_BYTES.max(SLACK_REQUESTS * length) {
            self.streak = read.start..read.start;
            self.bytes_read = 0;
            self.first_unrequested_block = 0;
        }
        // A reader that skips most of what it passes, such as one that takes every tenth row, is not in order.
        let is_dense = 2 * self.bytes_read >= self.streak.end - self.streak.start;
        // A request that comes late counts only what lies before it.
        let before = self.bytes_read.min(read.start.saturating_sub(self.streak.start));
        self.bytes_read += length;
        self.streak.end = self.streak.end.max(read.end);
        if is_dense { before } else { 0 }
    }

    /// Marks these blocks as requested, and gives those that were not yet.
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
        assert_eq!(streak_after((0..14).chain([1, 14])), 14);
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
