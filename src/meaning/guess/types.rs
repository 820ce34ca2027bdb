//! Which type some bytes are: the one under which they take the fewest bits to write down.

use super::coding::Elements;
use super::sample::Sample;
use crate::meaning::DType;

/// Each with the bits that it costs to suppose it, which decide only where the values say little.
const CANDIDATES: [(DType, f64); 8] = [
    (DType::U8, 4.0),
    (DType::F32, 0.0),
    (DType::I64, 2.0),
    (DType::I32, 3.0),
    (DType::F64, 4.0),
    (DType::U16, 10.0),
    (DType::I16, 11.0),
    (DType::F16, 14.0),
];
/// A multiple of the size of every type.
const WINDOW_BYTES: usize = 512;
const WINDOWS: usize = 64;
/// How many places are tried for a window in which something happens.
const PLACES_TRIED: usize = 16_384;
/// A type that costs this many times the best is hardly worth a mention.
const HOPELESS: f64 = 1.6;
/// Bits for each byte that is not zero. Below this, knowing its place in an element says nothing of it.
const LEAST_PLACE_INFORMATION: f64 = 0.02;
const ALIKE_HALVES_HANDICAP: f64 = 1.5;
const NOISE_BITS: f64 = 7.8;

pub struct RankedType {
    pub dtype: DType,
    pub bits_per_byte: f64,
    pub evidence: String,
}

impl RankedType {
    pub fn is_close_to(&self, best: &Self) -> bool {
        self.bits_per_byte <= best.bits_per_byte.max(1.0) * HOPELESS
    }

    pub fn is_noise(&self) -> bool {
        self.bits_per_byte > NOISE_BITS
    }
}

/// The types that fit, the likeliest first. Empty if every byte is zero.
pub fn rank(sample: &Sample) -> Vec<RankedType> {
    let windows = windows(sample);
    let bytes: usize = windows.iter().map(|window| window.len()).sum();
    if bytes == 0 {
        return Vec::new();
    }
    let mut ranked = Vec::new();
    for (dtype, prior_bits) in CANDIDATES {
        if !sample.values.iter().all(|value| value.size.is_multiple_of(dtype.size())) {
            continue;
        }
        let elements = Elements::read(dtype, &windows);
        // Each size that is a multiple of a wide type would be a coincidence under a narrow one.
        let size_bits = (sample.distinct_sizes() as f64) * f64::from(dtype.size().ilog2());
        let handicap =
            if halves_differ(&windows, dtype.size() as usize) { 1.0 } else { ALIKE_HALVES_HANDICAP };
        let bits = elements.bits() * handicap + prior_bits - size_bits;
        ranked.push(RankedType { dtype, bits_per_byte: bits / bytes as f64, evidence: elements.range() });
    }
    ranked.sort_by(|a, b| a.bits_per_byte.total_cmp(&b.bits_per_byte));

    let is_binary = windows.iter().all(|window| window.iter().all(|&byte| byte <= 1));
    if is_binary && ranked[0].dtype == DType::U8 {
        let evidence = "only 0 and 1".into();
        ranked.insert(0, RankedType { dtype: DType::Bool, evidence, ..ranked[0] });
    }
    ranked
}

/// Whether the bytes in the first half of an element vary otherwise than those in the second.
/// If they do not, it is likely two narrower elements, however cheap it is to write them as one.
fn halves_differ(windows: &[&[u8]], size: usize) -> bool {
    const CLASSES: usize = 17;
    /// What each count seems to tell by chance alone.
    const CHANCE_BITS: f64 = 0.4;

    if size == 1 {
        return true;
    }
    let mut counts = vec![[0.0f64; CLASSES]; size];
    for element in windows.iter().flat_map(|window| window.chunks_exact(size)) {
        for (place, &byte) in element.iter().enumerate() {
            counts[place][usize::from(byte).div_ceil(16)] += 1.0;
        }
    }
    let mut information = 0.0;
    for (place, own) in counts.iter().enumerate() {
        let opposite = &counts[(place + size / 2) % size];
        for (own, opposite) in own.iter().zip(opposite).filter(|(own, _)| **own > 0.0) {
            information += own * (2.0 * own / (own + opposite)).log2() - CHANCE_BITS;
        }
    }
    let not_zero: f64 = counts.iter().flat_map(|classes| &classes[1..]).sum();
    information > LEAST_PLACE_INFORMATION * not_zero
}

/// Stretches from all over the values. Blank ones say nothing, and even ones little.
fn windows<'s>(sample: &'s Sample) -> Vec<&'s [u8]> {
    let places_each = PLACES_TRIED.div_ceil(sample.values.len());
    let mut all = Vec::new();
    for value in &sample.values {
        let step = value.bytes.len().div_ceil(WINDOW_BYTES * places_each).max(1);
        all.extend(value.bytes.chunks(WINDOW_BYTES).step_by(step));
    }
    let is_blank = |window: &[u8]| window == &[0; WINDOW_BYTES][..window.len()];
    if all.iter().all(|window| is_blank(window)) {
        return Vec::new();
    }
    if all.len() <= WINDOWS {
        return all;
    }
    all.retain(|window| !is_blank(window));
    if !all.iter().all(|window| is_even(window)) {
        all.retain(|window| !is_even(window));
    }
    let count = all.len().min(WINDOWS);
    (0..count).map(|index| all[index * all.len() / count]).collect()
}

/// Whether it repeats its first eight bytes.
fn is_even(window: &[u8]) -> bool {
    window.len() > 8 && window[8..] == window[..window.len() - 8]
}
