//! The readings of one sample, the likeliest first.

use super::sample::Sample;
use super::shapes;
use super::types::{self, RankedType};
use crate::meaning::declaration::{DeclaredArray, Dim};
use crate::meaning::{DType, Encoding};

const RUNNERS_UP: usize = 3;

/// One way to read a key's values.
#[derive(Clone, Debug)]
pub struct Guess {
    pub(super) array: DeclaredArray,
    /// What speaks for it, in a few words.
    pub evidence: String,
}

impl Guess {
    /// As a hint spells it.
    pub fn spec(&self) -> String {
        self.array.to_string()
    }
}

/// The readings of one key.
pub struct Ranking {
    /// The likeliest and then its runners-up. Empty if the values are best left as they are.
    pub guesses: Vec<Guess>,
    /// None unless the values are lists of numbers, all of one length.
    pub even_list: Option<EvenList>,
}

#[derive(Clone, Copy)]
pub struct EvenList {
    pub dtype: DType,
    pub length: u64,
}

impl Ranking {
    pub fn of(sample: &Sample) -> Self {
        let Some(first) = sample.values.first() else { return Self { guesses: Vec::new(), even_list: None } };
        let Some(dtype) = sample.list_type else {
            let guesses = sample.unwrapped().map(|sample| for_bytes(&sample)).unwrap_or_default();
            return Self { guesses, even_list: None };
        };
        let even_list =
            (sample.distinct_sizes() == 1).then(|| EvenList { dtype, length: first.size / dtype.size() });
        Self { guesses: for_numbers(sample, dtype).into_iter().collect(), even_list }
    }
}

fn for_numbers(sample: &Sample, dtype: DType) -> Option<Guess> {
    let shape = shapes::find(sample, dtype)?;
    Some(Guess { array: DeclaredArray { encoding: None, dtype, dims: shape.dims }, evidence: shape.evidence })
}

fn for_bytes(sample: &Sample) -> Vec<Guess> {
    let mut ranked = types::rank(sample);
    let Some(best) = ranked.first() else { return Vec::new() };
    let mut shape = shapes::find(sample, best.dtype);
    // Rows of two, four or eight bytes are nearly always wider numbers that are hard to predict.
    if best.dtype.size() == 1
        && let Some([_, Dim::Fixed(columns)]) = shape.as_ref().map(|shape| &shape.dims[..])
        && let Some(wider) =
            ranked.iter().position(|other| other.dtype.size() == *columns && other.is_close_to(best))
    {
        ranked[..=wider].rotate_right(1);
        shape = shapes::find(sample, ranked[0].dtype);
    }
    let best = &ranked[0];
    // Bytes below 128 are the same numbers as varints, so a shape that they show holds.
    let is_shaped_anyway = shape.is_some() && sample.values.iter().all(|value| value.bytes.is_ascii());
    if best.dtype.size() <= 2 && !is_shaped_anyway && sample.may_be_varints() {
        let array =
            DeclaredArray { encoding: Some(Encoding::Varint), dtype: DType::I64, dims: vec![Dim::Unknown] };
        return vec![Guess { array, evidence: "a field that reads as packed integers".into() }];
    }
    if shape.is_none() && !is_worth_a_flat_guess(sample, best) {
        return Vec::new();
    }

    let close = ranked.iter().filter(|candidate| candidate.is_close_to(best)).count();
    let mut guesses = Vec::new();
    for candidate in ranked.iter().take(close.clamp(2, 1 + RUNNERS_UP)) {
        let mut dims = flat_dims(sample, candidate.dtype);
        let mut evidence = candidate.evidence.clone();
        if let Some(shape) = &shape
            && candidate.dtype.size() == best.dtype.size()
        {
            dims.clone_from(&shape.dims);
            if guesses.is_empty() {
                evidence = format!("{evidence}; {}", shape.evidence);
            }
        }
        let array = DeclaredArray { encoding: sample.encoding, dtype: candidate.dtype, dims };
        guesses.push(Guess { array, evidence });
    }
    guesses
}

/// Any bytes are a flat uint8 array. That is news only if they are orderly or all of one size.
fn is_worth_a_flat_guess(sample: &Sample, best: &RankedType) -> bool {
    best.dtype != DType::U8 || !best.is_noise() || sample.distinct_sizes() == 1
}

fn flat_dims(sample: &Sample, dtype: DType) -> Vec<Dim> {
    let is_scalar = sample.values.iter().all(|value| value.size == dtype.size());
    if is_scalar { Vec::new() } else { vec![Dim::Unknown] }
}
