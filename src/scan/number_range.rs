//! The least and the greatest of a key's finite numbers.

use crate::meaning::{Array, DType, Data, Number, numbers};
use crate::message::List;
use crate::render::npy;

/// A few bytes can stand for a huge tensor. Past this ratio, expanding each would take for ever.
const MOST_EXPANSION: u64 = 1024;

#[derive(Clone, Copy)]
pub struct NumberRange {
    pub low: Number,
    pub high: Number,
}

/// What some numbers add to a key's statistics.
pub(super) struct Extremes {
    /// None if no number is finite.
    pub range: Option<NumberRange>,
    pub are_all_finite: bool,
}

impl NumberRange {
    /// Widens a range, or starts one.
    #[inline]
    pub fn include(range: &mut Option<Self>, other: Option<Self>) {
        let Some(other) = other else { return };
        let range = range.get_or_insert(other);
        if is_less(other.low, range.low) {
            range.low = other.low;
        }
        if is_less(range.high, other.high) {
            range.high = other.high;
        }
    }
}

/// Integers are compared as they are, because a float cannot tell large ones apart.
#[inline]
fn is_less(left: Number, right: Number) -> bool {
    match (left, right) {
        (Number::Int(left), Number::Int(right)) => left < right,
        (Number::UInt(left), Number::UInt(right)) => left < right,
        _ => left.as_f64().total_cmp(&right.as_f64()).is_lt(),
    }
}

impl Extremes {
    const NONE: Self = Self { range: None, are_all_finite: true };

    fn between(low: Number, high: Number) -> Self {
        Self { range: Some(NumberRange { low, high }), are_all_finite: true }
    }

    /// Pictures are not decoded for this.
    pub fn of_array(array: &Array) -> Self {
        match &array.data {
            Data::Numbers(value) => {
                let mut all = Self::NONE;
                for list in value.lists() {
                    let own = Self::of_list(list, array.dtype);
                    NumberRange::include(&mut all.range, own.range);
                    all.are_all_finite &= own.are_all_finite;
                }
                all
            }
            Data::Raw(bytes) if array.dtype == DType::F32 => {
                let (floats, _) = bytes.as_chunks();
                Self::of_list(&List::Float(floats), DType::F32)
            }
            Data::Raw(bytes) if array.dtype == DType::U8 => Self::of_ints(bytes.iter().copied()),
            Data::Raw(stored) | Data::Encoded(_, stored) | Data::Tensor(stored)
                if array.dtype.is_real() && array.size() <= MOST_EXPANSION * stored.len() as u64 =>
            {
                match npy::bytes(array) {
                    Ok(bytes) => Self::of_each(array.dtype.read(&bytes)),
                    Err(_) => Self { range: None, are_all_finite: false },
                }
            }
            _ => Self::NONE,
        }
    }

    #[inline]
    pub fn of_list(list: &List, dtype: DType) -> Self {
        match list {
            List::Int64(ints) if dtype == DType::U64 => {
                Self::of_each(ints.iter().map(|bits| Number::UInt(bits as u64)))
            }
            List::Int64(ints) => Self::of_ints(ints.iter()),
            List::Float(floats) => {
                Self::of_finite_floats(floats).unwrap_or_else(|| Self::of_each(numbers(list)))
            }
            _ => Self::of_each(numbers(list)),
        }
    }

    #[inline]
    fn of_ints<T: Copy + Ord + Into<i64>>(mut ints: impl Iterator<Item = T>) -> Self {
        let Some(first) = ints.next() else { return Self::NONE };
        let mut low = first;
        let mut high = first;
        for value in ints {
            low = low.min(value);
            high = high.max(value);
        }
        Self::between(Number::Int(low.into()), Number::Int(high.into()))
    }

    fn of_each(numbers: impl Iterator<Item = Number>) -> Self {
        let mut all = Self::NONE;
        for number in numbers {
            if number.as_f64().is_finite() {
                NumberRange::include(&mut all.range, Some(NumberRange { low: number, high: number }));
            } else {
                all.are_all_finite = false;
            }
        }
        all
    }

    /// The quick way for floats. None if there are none, or some are not finite.
    ///
    /// Independent lanes and no branch let the loop vectorise. Zero times a finite number is zero
    /// and times any other is NaN, so a sum of such products tells whether all were finite.
    fn of_finite_floats(floats: &[[u8; 4]]) -> Option<Self> {
        const LANES: usize = 16;
        let first = f32::from_le_bytes(*floats.first()?);
        let mut lows = [first; LANES];
        let mut highs = [first; LANES];
        let mut zeros = [0.0f32; LANES];
        let mut add = |lane: usize, bytes: [u8; 4]| {
            let value = f32::from_le_bytes(bytes);
            lows[lane] = if value < lows[lane] { value } else { lows[lane] };
            highs[lane] = if value > highs[lane] { value } else { highs[lane] };
            zeros[lane] += value * 0.0;
        };
        let (blocks, rest) = floats.as_chunks::<LANES>();
        for block in blocks {
            for (lane, &bytes) in block.iter().enumerate() {
                add(lane, bytes);
            }
        }
        for &bytes in rest {
            add(0, bytes);
        }

        let used = if blocks.is_empty() { 1 } else { LANES };
        if zeros[..used].iter().any(|&zero| zero != 0.0) {
            return None;
        }
        let low = lows[..used].iter().copied().fold(first, f32::min);
        let high = highs[..used].iter().copied().fold(first, f32::max);
        Some(Self::between(Number::Single(low), Number::Single(high)))
    }
}
