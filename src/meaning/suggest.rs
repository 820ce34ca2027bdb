//! `--as` options that would fit a value whose type nothing states. They are offered, never applied.
//!
//! Each type gets a score from 0 to 1 for how ordinary the bytes look when read as it, and a bonus
//! for the shape that so many elements could have. The weights only rank the offers.

use std::ops::Range;

use super::declaration::{DeclaredArray, Dim};
use super::siblings::{self, StatedShape};
use super::{DType, Encoding, Number};
use crate::message::{List, Message};

/// Among equal scores, the earlier type is offered first.
const CANDIDATES: [DType; 9] = [
    DType::U8,
    DType::F32,
    DType::I64,
    DType::I32,
    DType::F64,
    DType::U16,
    DType::I16,
    DType::F16,
    DType::Bool,
];
const PICTURE_WORDS: [&str; 4] = ["image", "img", "pixel", "mask"];
const SAMPLE_BYTES: usize = 4096;
const MAX_SUGGESTIONS: usize = 4;
const VALUES_SHOWN: usize = 4;
/// Shorter values decode by chance.
const MIN_ENCODED_BYTES: usize = 8;
const MAX_DECODED_BYTES: u64 = 64 << 20;
const ZLIB_FIRST_BYTE: u8 = 0x78;
/// The least bonus of a shape that siblings state. It outweighs the score of any type.
const STATED_BONUS: f32 = 1.0;
/// Smaller squares come out by chance.
const MIN_SQUARE_SIDE: u64 = 16;
/// Fewer numbers are no picture, whatever their siblings say.
const MIN_STATED_PIXELS: u64 = 16;

pub struct Suggestion {
    pub spec: String,
    pub first_values: Vec<Number>,
}

struct ScoredSuggestion {
    score: f32,
    suggestion: Suggestion,
}

struct ShapeGuess {
    dims: Vec<Dim>,
    /// How much the shape speaks for itself.
    bonus: f32,
}

impl ShapeGuess {
    fn is_stated(&self) -> bool {
        self.bonus >= STATED_BONUS
    }
}

/// For raw bytes, or base64 or zlib around them; the likeliest first.
pub fn for_bytes(message: &Message, key: &[u8], stored: &[u8], is_text: bool) -> Vec<Suggestion> {
    let mut decoded = Vec::new();
    let encoding = if is_text && decodes(Encoding::Base64, stored, &mut decoded) {
        Some(Encoding::Base64)
    } else if is_text {
        return Vec::new();
    } else if stored.starts_with(&[ZLIB_FIRST_BYTE]) && decodes(Encoding::Zlib, stored, &mut decoded) {
        Some(Encoding::Zlib)
    } else {
        None
    };
    let bytes = if encoding.is_some() { &decoded } else { stored };
    let size = bytes.len() as u64;
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    // Plenty of ordinary words are valid base64.
    let needs_stated_shape = is_text && stored.len() <= SAMPLE_BYTES;

    let mut offers = Vec::new();
    for dtype in CANDIDATES {
        if size == 0 || !size.is_multiple_of(dtype.size()) {
            continue;
        }
        let Some(likelihood) = likelihood(dtype, sample) else { continue };
        let shape = guess_shape(message, key, size / dtype.size(), dtype);
        if needs_stated_shape && !shape.is_stated() {
            continue;
        }
        let spec = DeclaredArray { encoding, dtype, dims: shape.dims }.to_string();
        let first_values = dtype.read(sample).take(VALUES_SHOWN).collect();
        let suggestion = Suggestion { spec, first_values };
        offers.push(ScoredSuggestion { score: likelihood + shape.bonus, suggestion });
    }
    offers.sort_by(|a, b| b.score.total_cmp(&a.score));
    offers.into_iter().take(MAX_SUGGESTIONS).map(|offer| offer.suggestion).collect()
}

fn decodes(encoding: Encoding, stored: &[u8], out: &mut Vec<u8>) -> bool {
    stored.len() >= MIN_ENCODED_BYTES
        && encoding.decode(stored, MAX_DECODED_BYTES, out).is_some_and(|size| size < MAX_DECODED_BYTES)
}

/// For a flat list of numbers that looks like a picture.
pub fn for_numbers(message: &Message, key: &[u8], list: &List) -> Option<Suggestion> {
    let dtype = list.kind()?.into();
    let elements = list.len() as u64;
    let shape = guess_shape(message, key, elements, DType::U8);
    let is_convincing = if shape.is_stated() { elements >= MIN_STATED_PIXELS } else { names_a_picture(key) };
    if shape.dims.len() < 2 || !is_convincing {
        return None;
    }
    let spec = DeclaredArray { encoding: None, dtype, dims: shape.dims }.to_string();
    Some(Suggestion { spec, first_values: Vec::new() })
}

fn names_a_picture(key: &[u8]) -> bool {
    let key = String::from_utf8_lossy(key);
    PICTURE_WORDS.iter().any(|word| key.contains(word))
}

/// The likeliest shape that holds this many elements.
fn guess_shape(message: &Message, key: &[u8], elements: u64, dtype: DType) -> ShapeGuess {
    for stated in siblings::stated_shapes(message, key) {
        if let Some(guess) = fit_stated(stated, elements) {
            return guess;
        }
    }
    if elements == 1 {
        return ShapeGuess { dims: Vec::new(), bonus: 0.2 };
    }
    match square_picture(elements) {
        Some(dims) if dtype == DType::U8 => ShapeGuess { dims, bonus: 0.2 },
        Some(dims) => ShapeGuess { dims, bonus: 0.05 },
        None => ShapeGuess { dims: vec![Dim::Unknown], bonus: 0.0 },
    }
}

/// The stated shape, with an axis of channels if it needs one and may have one.
fn fit_stated(stated: StatedShape, elements: u64) -> Option<ShapeGuess> {
    if !elements.is_multiple_of(stated.elements()) {
        return None;
    }
    let channels = elements / stated.elements();
    let mut dims = stated.dims;
    match channels {
        1 => {}
        2..=16 if stated.is_plane => dims.push(Dim::Fixed(channels)),
        _ => return None,
    }
    let is_usual = matches!(channels, 1 | 3 | 4);
    Some(ShapeGuess { dims, bonus: if is_usual { STATED_BONUS + 0.5 } else { STATED_BONUS } })
}

fn square_picture(elements: u64) -> Option<Vec<Dim>> {
    for channels in [3, 1, 4] {
        let side = (elements / channels).isqrt();
        if side >= MIN_SQUARE_SIDE && side * side * channels == elements {
            let mut dims = vec![Dim::Fixed(side), Dim::Fixed(side)];
            if channels > 1 {
                dims.push(Dim::Fixed(channels));
            }
            return Some(dims);
        }
    }
    None
}

/// From 0 to 1: how much the bytes look like real data of a type. None if they cannot be.
fn likelihood(dtype: DType, sample: &[u8]) -> Option<f32> {
    let magnitudes: Vec<f64> = dtype.read(sample).map(|number| number.as_f64().abs()).collect();
    let is_padded = is_padded(&magnitudes);
    if dtype == DType::Bool && (is_padded || magnitudes.iter().any(|&magnitude| magnitude > 1.0)) {
        return None;
    }
    let within = |usual| ordinariness(&magnitudes, usual);
    let score = match dtype {
        DType::Bool => 0.55,
        DType::U8 => 0.6,
        DType::F32 => 0.9 * within(1e-6..1e7),
        DType::F64 => 0.92 * within(1e-9..1e10),
        DType::F16 => 0.58 * within(1e-3..300.0),
        DType::I64 => 0.95 * within(0.0..2e9),
        DType::I32 => 0.85 * within(0.0..1e6),
        _ => 0.3 + 0.35 * within(0.0..8192.0),
    };
    Some(if is_padded { score * 0.7 } else { score })
}

/// The share of values that are zero or usual, raised to a power so that a few wild ones cost much.
fn ordinariness(magnitudes: &[f64], usual: Range<f64>) -> f32 {
    let ordinary = magnitudes.iter().filter(|&&magnitude| magnitude == 0.0 || usual.contains(&magnitude));
    let share = ordinary.count() as f32 / magnitudes.len() as f32;
    share.powi(4)
}

/// Read as a narrower type, wide values have zeros at every other place.
fn is_padded(magnitudes: &[f64]) -> bool {
    let zeros_from = |first| magnitudes.iter().skip(first).step_by(2).all(|&magnitude| magnitude == 0.0);
    magnitudes.len() > 1 && (zeros_from(0) || zeros_from(1))
}
