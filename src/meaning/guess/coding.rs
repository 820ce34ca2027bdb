//! How many bits it takes to write down some bytes as numbers of one type.
//!
//! A number is written as its difference from an earlier one: first the rough size of that, in a code
//! fitted to the sample, and then the remaining digits as they are. Under the right type the rough size
//! is predictable and few digits remain. Numbers that people seldom store cost extra.

use crate::meaning::{DType, Number};

/// How far back the earlier number may be, as in interleaved channels. At 0 there is none.
const MOST_LAG: usize = 16;
/// The bits after the leading one that belong to the rough size.
const ROUGH_BITS: i32 = 2;
const F64_FRACTION_BITS: i32 = 52;
/// What it costs to bring a rough size into the code.
const NEW_SYMBOL_BITS: f64 = 4.0;
/// Changes come in bursts, so there is one code for after this many unchanged bytes, and one for elsewhere.
const CALM_BYTES: usize = 8;

/// Windows of bytes, read as one type.
pub struct Elements {
    dtype: DType,
    windows: Vec<Vec<Element>>,
}

#[derive(Clone, Copy)]
struct Element {
    stored: u64,
    value: f64,
    /// The power of two of its last digit that is in use.
    precision: i32,
}

/// Symbols to be written in a code that is fitted to them.
#[derive(Default)]
struct Symbols(Vec<u64>);

impl Elements {
    pub fn read(dtype: DType, windows: &[&[u8]]) -> Self {
        let read_window = |window: &&[u8]| {
            let stored = window.chunks_exact(dtype.size() as usize);
            stored.zip(dtype.read(window)).map(|(bytes, number)| Element::new(dtype, bytes, number)).collect()
        };
        let mut elements = Self { dtype, windows: windows.iter().map(read_window).collect() };
        elements.drop_unused_digits();
        elements
    }

    fn all(&self) -> impl Iterator<Item = &Element> {
        self.windows.iter().flatten()
    }

    /// Floats may hold whole numbers or narrower floats, and integers may be multiples of 256.
    fn drop_unused_digits(&mut self) {
        let mut spare_digits = i32::MAX;
        let mut finest = i32::MAX;
        for element in self.all().filter(|element| element.value.is_normal()) {
            let zeros = element.stored.trailing_zeros() as i32;
            let last_digit = element.precision + zeros.min(fraction_bits(self.dtype));
            spare_digits = spare_digits.min(last_digit - element.precision);
            finest = finest.min(last_digit);
        }
        if finest == i32::MAX {
            return;
        }
        for element in self.windows.iter_mut().flatten() {
            element.precision = finest.max(element.precision + spare_digits);
        }
    }

    pub fn bits(&self) -> f64 {
        let mut fewest = self.bits_as_differences(0) - self.bits_saved_on_round_floats();
        for lag in 1..=MOST_LAG {
            fewest = fewest.min(self.bits_as_differences(lag));
        }
        if matches!(self.dtype, DType::F32 | DType::F64) {
            fewest = fewest.min(self.bits_from_a_palette());
        }
        fewest + self.all().map(|element| oddness(self.dtype, element)).sum::<f64>()
    }

    fn bits_as_differences(&self, lag: usize) -> f64 {
        let per_word = CALM_BYTES / self.dtype.size() as usize;
        let mut after_calm = Symbols::default();
        let mut after_change = Symbols::default();
        let mut digits = 0;
        for window in &self.windows {
            let mut was_calm = false;
            let mut is_calm = true;
            for (index, element) in window.iter().enumerate() {
                let earlier = if lag > 0 && index >= lag { window[index - lag].value } else { 0.0 };
                let difference = if earlier.is_finite() { element.value - earlier } else { element.value };
                let symbols = if was_calm { &mut after_calm } else { &mut after_change };
                symbols.0.push(rough_size(difference));
                digits += self.remaining_digits(element, difference);

                is_calm &= difference == 0.0;
                if (index + 1).is_multiple_of(per_word) {
                    was_calm = is_calm;
                    is_calm = true;
                }
            }
        }
        f64::from(digits) + after_calm.bits(NEW_SYMBOL_BITS) + after_change.bits(NEW_SYMBOL_BITS)
    }

    fn remaining_digits(&self, element: &Element, difference: f64) -> i32 {
        let fraction_bits = fraction_bits(self.dtype);
        if !difference.is_finite() {
            return if is_usual_non_number(element, fraction_bits) { 0 } else { fraction_bits };
        }
        if difference == 0.0 {
            return 0;
        }
        (exponent(difference) - ROUGH_BITS - element.precision).clamp(0, 8 * self.dtype.size() as i32)
    }

    /// In a table, some columns may be whole numbers or narrower floats and others not.
    fn bits_saved_on_round_floats(&self) -> f64 {
        if !matches!(self.dtype, DType::F32 | DType::F64) {
            return 0.0;
        }
        let mut symbols = Symbols::default();
        for element in self.all().filter(|element| element.value.is_normal()) {
            let zeros = (element.stored.trailing_zeros() as i32).min(fraction_bits(self.dtype) - ROUGH_BITS);
            let last_digit = exponent(element.value) - fraction_bits(self.dtype) + zeros;
            let unused = last_digit - element.precision;
            symbols.0.push(if unused >= 8 { unused as u64 } else { 0 });
        }
        let saved = symbols.0.iter().sum::<u64>() as f64;
        (saved - symbols.bits(NEW_SYMBOL_BITS)).max(0.0)
    }

    /// Floats that were made from bytes, such as pixels divided by 255, take few different values.
    fn bits_from_a_palette(&self) -> f64 {
        const AS_BEFORE: u64 = u64::MAX;

        let mut symbols = Symbols::default();
        for window in &self.windows {
            let mut before = None;
            for element in window {
                symbols.0.push(if before == Some(element.stored) { AS_BEFORE } else { element.stored });
                before = Some(element.stored);
            }
        }
        symbols.bits(8.0 * self.dtype.size() as f64)
    }

    /// As in "values from 0 to 255".
    pub fn range(&self) -> String {
        let finite = || self.all().map(|element| element.value).filter(|value| value.is_finite());
        let Some(least) = finite().reduce(f64::min) else { return "no finite value".into() };
        let most = finite().fold(least, f64::max);
        if least == most {
            return format!("values of {}", brief(least));
        }
        format!("values from {} to {}", brief(least), brief(most))
    }
}

impl Element {
    fn new(dtype: DType, bytes: &[u8], number: Number) -> Self {
        let mut stored = [0; 8];
        stored[..bytes.len()].copy_from_slice(bytes);
        let value = number.as_f64();
        let least_exponent = match dtype {
            DType::F16 => -14,
            DType::F32 => -126,
            _ => -1022,
        };
        let precision =
            if dtype.is_float() { exponent(value).max(least_exponent) - fraction_bits(dtype) } else { 0 };
        Self { stored: u64::from_le_bytes(stored), value, precision }
    }
}

impl Symbols {
    fn bits(mut self, new_symbol_bits: f64) -> f64 {
        self.0.sort_unstable();
        let total = self.0.len() as f64;
        let mut bits = 0.0;
        for same in self.0.chunk_by(u64::eq) {
            let count = same.len() as f64;
            bits += new_symbol_bits + count * (total / count).log2();
        }
        bits
    }
}

/// The sign, the exponent and the first bits of the fraction.
fn rough_size(difference: f64) -> u64 {
    if difference.is_nan() {
        // The sign of a computed NaN differs between processors.
        return u64::MAX;
    }
    difference.to_bits() >> (F64_FRACTION_BITS - ROUGH_BITS)
}

fn exponent(value: f64) -> i32 {
    ((value.to_bits() >> F64_FRACTION_BITS) & 0x7ff) as i32 - 1023
}

fn fraction_bits(dtype: DType) -> i32 {
    match dtype {
        DType::F16 => 10,
        DType::F32 => 23,
        _ => F64_FRACTION_BITS,
    }
}

/// An infinity, or the NaN that programs write.
fn is_usual_non_number(element: &Element, fraction_bits: i32) -> bool {
    element.stored.trailing_zeros() as i32 >= fraction_bits - 1
}

/// Extra bits for a number that people seldom store in this type. A float and the integer with its
/// bits are about as easy to predict, so this is what tells them apart.
fn oddness(dtype: DType, element: &Element) -> f64 {
    if element.stored == 0 {
        return 0.0;
    }
    let most = 8.0 * dtype.size() as f64;
    if !element.value.is_finite() {
        return if is_usual_non_number(element, fraction_bits(dtype)) { 1.0 } else { most };
    }
    if element.value == 0.0 {
        return 1.0;
    }
    if is_a_time(dtype, element.value) {
        return 1.0;
    }
    // The powers of two that are usual, and the bits for each power beyond them.
    let (usual, bits_per_power) = match dtype {
        DType::F16 => (-9..=10, 1.0),
        DType::F32 => (-20..=24, 0.4),
        DType::F64 => (-16..=32, 0.8),
        DType::U16 | DType::I16 => (0..=12, 0.3),
        DType::I32 => (0..=19, 1.0),
        DType::I64 => (0..=31, 0.7),
        _ => return 0.0,
    };
    // Whether 16 bits have a sign is left to the differences.
    let power = exponent(if dtype == DType::U16 { f64::from(element.stored as i16) } else { element.value });
    let beyond = (power - power.clamp(*usual.start(), *usual.end())).abs();
    (f64::from(beyond) * bits_per_power).min(most)
}

/// Whether it may count from 1970 to some day between 2012 and 2031.
fn is_a_time(dtype: DType, value: f64) -> bool {
    let ticks_in_a_second: &[f64] = match dtype {
        DType::I32 => &[1.0],
        DType::I64 => &[1e3, 1e6, 1e9],
        _ => &[],
    };
    ticks_in_a_second.iter().any(|ticks| (1.33e9..1.95e9).contains(&(value / ticks)))
}

/// To three figures or so.
fn brief(value: f64) -> String {
    let magnitude = value.abs();
    if magnitude != 0.0 && !(1e-3..1e10).contains(&magnitude) {
        return format!("{value:.1e}");
    }
    if value.fract() == 0.0 || magnitude >= 100.0 {
        return format!("{:.0}", value + 0.0);
    }
    let decimals = (2.0 - magnitude.log10().floor()) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}
