//! Deciding which blocks of a remote object to fetch before they are read.

use std::ops::Range;

pub const MAX_BLOCKS_AHEAD: u64 = 8;
/// Several threads that share a file in order stay this near to one another.
const SEQUENTIAL_SLACK: u64 = 2 * MAX_BLOCKS_AHEAD;

/// How an object has been read lately, in blocks.
#[derive(Default)]
pub struct BlockHistory {
    last_block: u64,
    /// Steps forward since the last long jump.
    streak: u64,
    first_unrequested: u64,
}

impl BlockHistory {
    /// Whether a read in this block carries on from the one before.
    pub fn continues_at(&self, block: u64) -> bool {
        block == self.last_block || block == self.last_block + 1
    }

    /// Notes a read that takes only its own bytes, and nothing ahead.
    pub fn note_jump(&mut self, block: u64) {
        self.last_block = block;
    }

    /// Notes that a block is being read.
    pub fn note_read(&mut self, block: u64) {
        if block.abs_diff(self.last_block) > SEQUENTIAL_SLACK {
            *self = Self::default();
        } else if block > self.last_block {
            self.streak += 1;
        }
        self.last_block = block;
    }

    /// How many blocks ahead the reader has earned. One step forward may be chance, and earns none.
    pub fn earned_blocks(&self) -> u64 {
        2 * self.streak.saturating_sub(1)
    }

    /// Those of the wanted blocks that have not been requested, and from now on have.
    pub fn claim(&mut self, wanted: Range<u64>) -> Range<u64> {
        let unrequested = self.first_unrequested.max(wanted.start)..wanted.end;
        self.first_unrequested = self.first_unrequested.max(wanted.end);
        unrequested
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_in_order_earns_blocks_and_a_long_jump_loses_them() {
        let mut history = BlockHistory::default();
        for (block, earned) in [(0, 0), (1, 0), (2, 2), (2, 2), (3, 4), (100, 0)] {
            history.note_read(block);
            assert_eq!(history.earned_blocks(), earned, "block {block}");
        }
    }

    #[test]
    fn no_block_is_claimed_twice() {
        let mut history = BlockHistory::default();
        assert_eq!(history.claim(3..5), 3..5);
        assert_eq!(history.claim(4..8), 5..8);
        assert!(history.claim(5..7).is_empty());
    }
}
