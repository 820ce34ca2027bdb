//! Samples of 1, 2 or 4 bits, of which several share a byte.

/// The first sample is in the highest bits.
#[inline]
pub fn sample(row: &[u8], bits: usize, index: usize) -> u8 {
    let first_bit = index * bits;
    let shift = 8 - bits - first_bit % 8;
    (row[first_bit / 8] >> shift) & largest(bits)
}

/// The factor that makes the lightest grey 255. It is 1 for samples that fill a byte or more.
pub fn grey_scale(bits: usize) -> u8 {
    if bits < 8 { u8::MAX / largest(bits) } else { 1 }
}

fn largest(bits: usize) -> u8 {
    (1 << bits) - 1
}
