//! A sample as rows of numbers, and the places at which they are compared.

use super::sample::Sample;
use crate::meaning::DType;

/// How many numbers are read, of all values together.
const NUMBERS: usize = 3 << 20;
const ANCHORS: usize = 4000;
/// How many places are tried for each anchor, in search of numbers that are not background.
const TRIES_PER_ANCHOR: usize = 64;
/// What stands for NaN and the infinities: far from any number, and equal to itself.
const NOT_A_NUMBER: f32 = -1e30;
/// Beyond this, a difference is simply large.
const MOST_BITS: f32 = 12.0;

pub struct Series {
    /// The first values of the sample. The last may be cut short.
    pub values: Vec<Vec<f32>>,
    /// Places all over the values, away from any background.
    pub anchors: Vec<Place>,
    /// Whether most of the numbers are one and the same.
    pub has_background: bool,
    /// One over the size of a small difference.
    scale: f32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub value: usize,
    pub index: usize,
}

/// A different index below `length` for each turn, in an order that differs between values.
pub fn scattered(value: usize, turn: usize, length: usize) -> usize {
    /// A prime above any length, so that its multiples visit each index once.
    const STEP: u64 = 2_654_435_761;

    let start = value as u64 * 7919;
    ((start + turn as u64) * STEP % length as u64) as usize
}

impl Series {
    pub fn read(sample: &Sample, dtype: DType) -> Self {
        let mut values: Vec<Vec<f32>> = Vec::new();
        let mut numbers_left = NUMBERS;
        for value in &sample.values {
            let is_whole = value.bytes.len() as u64 == value.size;
            let fits = is_whole && value.size / dtype.size() <= numbers_left as u64;
            if !fits && !values.is_empty() {
                break;
            }
            let numbers = dtype.read(&value.bytes).take(numbers_left).map(|number| number.as_f64() as f32);
            values
                .push(numbers.map(|number| if number.is_finite() { number } else { NOT_A_NUMBER }).collect());
            numbers_left -= values[values.len() - 1].len();
        }
        let mut series = Self { values, anchors: Vec::new(), has_background: false, scale: 1.0 };
        series.place_anchors();
        series.scale = series.small_difference().recip();
        series
    }

    fn at(&self, place: Place) -> f32 {
        self.values[place.value][place.index]
    }

    /// Up to `count` different places, of which any first few are spread over all values.
    fn places(&self, count: usize) -> impl Iterator<Item = Place> {
        let longest = self.values.iter().map(Vec::len).max().unwrap_or(0);
        let turns = (0..longest).flat_map(|turn| (0..self.values.len()).map(move |value| (turn, value)));
        let place = |(turn, value): (usize, usize)| {
            let length = self.values[value].len();
            (turn < length).then(|| Place { value, index: scattered(value, turn, length) })
        };
        turns.take(count).filter_map(place)
    }

    fn place_anchors(&mut self) {
        let mut numbers: Vec<f32> = self.places(ANCHORS).map(|place| self.at(place)).collect();
        numbers.sort_by(f32::total_cmp);
        let Some(commonest) = numbers.chunk_by(f32::eq).max_by_key(|same| same.len()) else { return };
        self.has_background = commonest.len() > numbers.len() / 2;

        let places = self.places(ANCHORS * TRIES_PER_ANCHOR);
        let telling = places.filter(|&place| !self.has_background || self.at(place) != commonest[0]);
        let mut anchors: Vec<Place> = telling.take(ANCHORS).collect();
        anchors.sort_unstable();
        self.anchors = anchors;
    }

    /// A low quantile of the differences between neighbours that differ.
    fn small_difference(&self) -> f32 {
        let mut differences = Vec::new();
        for &anchor in &self.anchors {
            let difference = self.difference(anchor, 1);
            if difference.is_normal() {
                differences.push(difference);
            }
        }
        differences.sort_by(f32::total_cmp);
        differences.get(differences.len() / 4).map_or(1.0, |difference| difference / 2.0)
    }

    /// From the number at a place to the one `lag` before it. A value's end is joined to its start.
    #[inline]
    fn difference(&self, place: Place, lag: usize) -> f32 {
        let numbers = &self.values[place.value];
        let earlier = match place.index.checked_sub(lag) {
            Some(earlier) => earlier,
            None => (place.index + numbers.len() - lag % numbers.len()) % numbers.len(),
        };
        (numbers[place.index] - numbers[earlier]).abs()
    }

    /// About how many bits the number at a place takes, given the one `lag` before it.
    #[inline]
    pub fn bits(&self, place: Place, lag: usize) -> f32 {
        // The bits of a float are close to its logarithm, and the same on every machine.
        let grown = 1.0 + self.difference(place, lag) * self.scale;
        let logarithm = (grown.to_bits() - 1f32.to_bits()) as f32 / (1 << 23) as f32;
        logarithm.min(MOST_BITS)
    }

    /// The mean of `bits` over the anchors, with a lag for each value.
    pub fn mean_bits(&self, lag: impl Fn(usize) -> usize) -> f64 {
        let bits = self.anchors.iter().map(|&anchor| f64::from(self.bits(anchor, lag(anchor.value))));
        bits.sum::<f64>() / self.anchors.len().max(1) as f64
    }
}
