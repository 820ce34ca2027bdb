//! `--as` options that would fit a value whose type nothing states. They are offered, never applied.

use super::declaration::{ArraySpec, Dim};
use super::{DType, Encoding, Number, siblings};
use crate::message::{List, Message};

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
const SAMPLE_BYTES: usize = 4096;
const OFFERS: usize = 4;

pub struct Suggestion {
    pub spec: String,
    pub first_values: Vec<Number>,
}

/// For raw bytes, or base64 or zlib around them; the likeliest first.
pub fn for_bytes(message: &Message, key: &[u8], stored: &[u8], is_text: bool) -> Vec<Suggestion> {
    let mut decoded = Vec::new();
    let encoding = match stored {
        _ if is_text => Some(Encoding::Base64),
        [0x78, ..] => Some(Encoding::Zlib),
        _ => None,
    };
    let encoding = encoding.filter(|encoding| {
        stored.len() >= 8
            && encoding.decode(stored, 64 << 20, &mut decoded).is_some_and(|size| size < 64 << 20)
    });
    if is_text && encoding.is_none() {
        return Vec::new();
    }
    let bytes = if encoding.is_some() { &decoded } else { stored };
    let mut offers = Vec::new();
    for dtype in CANDIDATES
        .into_iter()
        .filter(|dtype| !bytes.is_empty() && (bytes.len() as u64).is_multiple_of(dtype.size()))
    {
        let (elements, sample) = (bytes.len() as u64 / dtype.size(), &bytes[..bytes.len().min(SAMPLE_BYTES)]);
        let Some(likelihood) = likelihood(dtype, sample) else { continue };
        for (bonus, dims) in shapes(message, key, elements, dtype) {
            // Plenty of ordinary words are valid base64.
            if !is_text || bonus >= STATED || stored.len() > SAMPLE_BYTES {
                let spec = ArraySpec { encoding, dtype, dims }.to_string();
                offers.push((
                    likelihood + bonus,
                    Suggestion { spec, first_values: dtype.read(sample).take(4).collect() },
                ));
            }
        }
    }
    offers.sort_by(|a, b| b.0.total_cmp(&a.0));
    offers.into_iter().take(OFFERS).map(|offer| offer.1).collect()
}

/// For a flat list of numbers that looks like a picture.
pub fn for_numbers(message: &Message, key: &[u8], list: &List) -> Option<Suggestion> {
    let (dtype, elements) = (list.kind()?.into(), list.len() as u64);
    let named_so =
        ["image", "img", "pixel", "mask"].iter().any(|word| String::from_utf8_lossy(key).contains(word));
    let fits = |shape: &(f32, Vec<Dim>)| {
        shape.1.len() > 1 && elements >= 16 && (shape.0 >= STATED || named_so && elements >= 256)
    };
    let (_, dims) = shapes(message, key, elements, DType::U8).into_iter().find(fits)?;
    Some(Suggestion { spec: ArraySpec { encoding: None, dtype, dims }.to_string(), first_values: Vec::new() })
}

const STATED: f32 = 1.0;

/// Shapes that hold this many elements, each with how much it speaks for itself.
fn shapes(message: &Message, key: &[u8], elements: u64, dtype: DType) -> Vec<(f32, Vec<Dim>)> {
    for stated in siblings::stated(message, key) {
        let channels = elements / stated.elements();
        if channels * stated.elements() == elements
            && (channels == 1 || stated.is_plane && matches!(channels, 2..=16))
        {
            let bonus = if matches!(channels, 1 | 3 | 4) { STATED + 0.5 } else { STATED };
            return vec![(
                bonus,
                stated.dims.into_iter().chain((channels > 1).then_some(Dim::Fixed(channels))).collect(),
            )];
        }
    }
    if elements == 1 {
        return vec![(0.2, Vec::new())];
    }
    let square = [3, 1, 4].into_iter().find_map(|channels| {
        let side = (elements / channels).isqrt();
        let dims = [side, side].into_iter().chain((channels > 1).then_some(channels)).map(Dim::Fixed);
        (side >= 16 && side * side * channels == elements)
            .then(|| (if dtype == DType::U8 { 0.2 } else { 0.05 }, dims.collect()))
    });
    vec![square.unwrap_or((0.0, vec![Dim::Unknown]))]
}

/// From 0 to 1: how much the bytes look like real data of a type. None if they cannot be.
fn likelihood(dtype: DType, sample: &[u8]) -> Option<f32> {
    let values: Vec<f64> = dtype.read(sample).map(|number| number.as_f64().abs()).collect();
    let share = |ordinary: &dyn Fn(f64) -> bool| {
        values.iter().filter(|&&value| ordinary(value)).count() as f32 / values.len() as f32
    };
    let within = |low: f64, high: f64| share(&|value| value == 0.0 || (low..high).contains(&value));
    // Read as a narrower type, wide values have zeros at every other place.
    let is_padded = values.len() > 1
        && [0, 1].into_iter().any(|first| values.iter().skip(first).step_by(2).all(|&value| value == 0.0));
    let weight = match dtype {
        DType::Bool => return (share(&|value| value <= 1.0) == 1.0 && !is_padded).then_some(0.55),
        DType::U8 => 0.6,
        DType::F32 => 0.9 * within(1e-6, 1e7).powi(4),
        DType::F64 => 0.92 * within(1e-9, 1e10).powi(4),
        DType::F16 => 0.58 * within(1e-3, 300.0).powi(4),
        DType::I64 => 0.95 * within(0.0, 2e9).powi(4),
        DType::I32 => 0.85 * within(0.0, 1e6).powi(4),
        _ => 0.3 + 0.35 * within(0.0, 8192.0).powi(4),
    };
    Some(if is_padded { weight * 0.7 } else { weight })
}
