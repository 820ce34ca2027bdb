//! Finding pictures that look nearly alike, by a perceptual hash.
//!
//! The hash is the usual pHash: a bit for each of the 8 x 8 lowest frequencies of the picture in
//! grey, which says whether it is above their median. Scaling, recompressing and small changes of
//! brightness leave nearly all bits alone.

use std::collections::HashSet;
use std::f32::consts::PI;

use crate::error::Result;
use crate::meaning::Array;
use crate::render::resize::{Method, Resize};

const SIDE: usize = 32;
const FREQUENCIES: usize = 8;
/// Hashes are cut into this many parts, and two that are alike differ in one bit at most in some part.
const PARTS: u32 = 4;
const PART_BITS: u32 = u64::BITS / PARTS;
const MOST_DIFFERING_BITS: u32 = 2 * PARTS - 1;
/// In a picture with less contrast than this, the hash is that of its noise.
const LEAST_CONTRAST: f32 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PictureHash {
    bits: u64,
}

impl PictureHash {
    /// None for a picture of nearly one colour.
    pub fn of(picture: &Array) -> Result<Option<Self>> {
        let mut rgb = [[0; 3]; SIDE * SIDE];
        let resize = Resize { width: SIDE as u32, height: SIDE as u32, method: Method::BilinearRgb };
        resize.fill(picture, rgb.as_flattened_mut())?;
        let grey = rgb.map(|[red, green, blue]| {
            0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue)
        });
        let has_contrast = grey.iter().any(|level| (level - grey[0]).abs() >= LEAST_CONTRAST);
        Ok(has_contrast.then(|| Self::of_grey(&grey)))
    }

    fn of_grey(grey: &[f32; SIDE * SIDE]) -> Self {
        let (rows, _) = grey.as_chunks::<SIDE>();
        let across: Vec<[f32; FREQUENCIES]> = rows.iter().map(lowest_frequencies).collect();
        let mut strengths = Vec::new();
        let column_of = |frequency: usize| std::array::from_fn(|row| across[row][frequency]);
        for frequency in 0..FREQUENCIES {
            strengths.extend(lowest_frequencies(&column_of(frequency)));
        }
        let mut sorted = strengths.clone();
        sorted.sort_by(f32::total_cmp);
        let median = sorted[sorted.len() / 2 - 1];
        let mut bits = 0;
        for (bit, &strength) in strengths.iter().enumerate() {
            if strength > median {
                bits |= 1 << bit;
            }
        }
        Self { bits }
    }

    /// Its place among the buckets of all parts.
    fn bucket(self, part: u32) -> usize {
        let value = (self.bits >> (part * PART_BITS)) & ((1 << PART_BITS) - 1);
        (part as usize) << PART_BITS | value as usize
    }
}

/// The start of the discrete cosine transform.
fn lowest_frequencies(levels: &[f32; SIDE]) -> [f32; FREQUENCIES] {
    std::array::from_fn(|frequency| {
        let wave = |place: usize| (PI * frequency as f32 * (place as f32 + 0.5) / SIDE as f32).cos();
        levels.iter().enumerate().map(|(place, level)| level * wave(place)).sum()
    })
}

/// Hashes with something for each, among which a near one is found without trying them all.
pub(super) struct HashIndex<T> {
    known: HashSet<PictureHash>,
    entries: Vec<HashEntry<T>>,
    /// For each part and each of its values, the positions of the entries that have it.
    buckets: Vec<Vec<u32>>,
}

struct HashEntry<T> {
    hash: PictureHash,
    value: T,
}

impl<T> HashIndex<T> {
    pub fn new() -> Self {
        Self {
            known: HashSet::new(),
            entries: Vec::new(),
            buckets: vec![Vec::new(); (PARTS as usize) << PART_BITS],
        }
    }

    /// Of equal hashes, the first stays.
    pub fn add(&mut self, hash: PictureHash, value: T) {
        if !self.known.insert(hash) {
            return;
        }
        for part in 0..PARTS {
            self.buckets[hash.bucket(part)].push(self.entries.len() as u32);
        }
        self.entries.push(HashEntry { hash, value });
    }

    /// The value of the nearest hash, if that is near enough.
    pub fn nearest(&self, hash: PictureHash) -> Option<&T> {
        let mut candidates: Vec<u32> = Vec::new();
        for part in 0..PARTS {
            let bucket = hash.bucket(part);
            candidates.extend(&self.buckets[bucket]);
            for bit in 0..PART_BITS {
                candidates.extend(&self.buckets[bucket ^ 1 << bit]);
            }
        }
        let distance = |position: u32| (self.entries[position as usize].hash.bits ^ hash.bits).count_ones();
        let nearest = candidates.into_iter().min_by_key(|&position| (distance(position), position))?;
        (distance(nearest) <= MOST_DIFFERING_BITS).then(|| &self.entries[nearest as usize].value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_finds_just_what_trying_every_hash_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let stored: Vec<u64> = (0..2000).map(|_| random.u64(..)).collect();
        let mut index = HashIndex::new();
        for &bits in &stored {
            index.add(PictureHash { bits }, bits);
        }
        for &original in &stored {
            let mut bits = original;
            for _ in 0..random.u32(0..12) {
                bits ^= 1 << random.u32(0..64);
            }
            let expected = stored.iter().find(|&&other| (other ^ bits).count_ones() <= MOST_DIFFERING_BITS);
            assert_eq!(index.nearest(PictureHash { bits }), expected);
        }
    }
}
