//! A shuffle of any number of rows that takes no memory, and is the same on every machine.
//!
//! It is a Feistel network over the least number of bits that holds the rows. A result past the
//! last row goes through the network again until it lies within, which keeps it a permutation.
//! **Training runs resume from positions in this order, so it must never change.**

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Few rounds would leave small tables visibly out of shuffle.
const ROUNDS: u64 = 12;

pub struct Permutation {
    length: u64,
    half_bits: u32,
    seed: u64,
}

/// A seed of its own for each `purpose`.
pub fn derive_seed(seed: u64, purpose: u64) -> u64 {
    xxh3_64_with_seed(&purpose.to_le_bytes(), seed)
}

impl Permutation {
    pub fn new(length: u64, seed: u64) -> Self {
        let bits = length.next_power_of_two().trailing_zeros();
        Self { length, half_bits: bits.div_ceil(2).max(2), seed }
    }

    /// What lies at a position below the length.
    pub fn at(&self, position: u64) -> u64 {
        debug_assert!(position < self.length);
        let mut value = self.scramble(position);
        while value >= self.length {
            value = self.scramble(value);
        }
        value
    }

    fn scramble(&self, value: u64) -> u64 {
        let mask = (1 << self.half_bits) - 1;
        let mut left = value >> self.half_bits;
        let mut right = value & mask;
        for round in 0..ROUNDS {
            left ^= derive_seed(self.seed, right * ROUNDS + round) & mask;
            std::mem::swap(&mut left, &mut right);
        }
        left << self.half_bits | right
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shuffled(length: u64, seed: u64) -> Vec<u64> {
        let permutation = Permutation::new(length, seed);
        (0..length).map(|position| permutation.at(position)).collect()
    }

    #[test]
    fn every_row_comes_once() {
        for length in [0, 1, 2, 3, 16, 17, 1000, 4097] {
            let mut rows = shuffled(length, 5);
            rows.sort_unstable();
            assert_eq!(rows, (0..length).collect::<Vec<_>>());
        }
    }

    #[test]
    fn over_many_seeds_each_row_is_as_often_in_each_place() {
        let mut counts = [[0; 6]; 6];
        for seed in 0..6000 {
            for (position, row) in shuffled(6, seed).into_iter().enumerate() {
                counts[position][row as usize] += 1;
            }
        }
        // Five standard deviations of a fair shuffle.
        assert!(counts.as_flattened().iter().all(|count| (855..=1145).contains(count)), "{counts:?}");
    }
}
