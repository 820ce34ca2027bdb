//! A frame: the payload's length, that length's CRC, the payload, the payload's CRC.

use std::array::from_fn;
use std::sync::LazyLock;

pub const HEADER_BYTES: usize = 12;
pub const FOOTER_BYTES: usize = 4;
pub const OVERHEAD: u64 = (HEADER_BYTES + FOOTER_BYTES) as u64;

pub fn mask(crc: u32) -> [u8; 4] {
    crc.rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

pub fn checksum(bytes: &[u8]) -> [u8; 4] {
    mask(crc32c::crc32c(bytes))
}

/// The payload length that `bytes` start with, if they start with a valid header.
#[inline]
pub fn payload_length(bytes: &[u8]) -> Option<u64> {
    let (length, rest) = bytes.split_first_chunk::<8>()?;
    (*rest.first_chunk()? == length_checksum(length)).then(|| u64::from_le_bytes(*length))
}

/// [`checksum`], without a call for so few bytes. A CRC is linear, so what each byte adds can be looked up.
#[inline]
fn length_checksum(length: &[u8; 8]) -> [u8; 4] {
    static ADDED: LazyLock<[[u32; 256]; 8]> = LazyLock::new(|| {
        let crc = |place: usize, byte: usize| crc32c::crc32c(&((byte as u64) << (8 * place)).to_le_bytes());
        // The CRC of zeros cancels out unless it is in an odd number of the tables.
        from_fn(|place| from_fn(|byte| crc(place, byte) ^ if place == 0 { 0 } else { crc(0, 0) }))
    });
    mask(ADDED.iter().zip(length).fold(0, |crc, (added, &byte)| crc ^ added[usize::from(byte)]))
}

/// The payload length of a header that is one bit away from being valid.
pub fn repaired_length(header: &[u8]) -> Option<u64> {
    let header: [u8; HEADER_BYTES] = *header.first_chunk()?;
    (0..HEADER_BYTES * 8).find_map(|bit| {
        let mut mended = header;
        mended[bit / 8] ^= 1 << (bit % 8);
        payload_length(&mended)
    })
}

/// A payload as a TFRecord holds it. Frames laid end to end are a TFRecord file.
pub fn framed(payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), payload, &checksum(payload)].concat()
}

/// The size of [`framed`].
pub fn framed_size(payload: &[u8]) -> u64 {
    payload.len() as u64 + OVERHEAD
}

/// The payload of a whole frame, unchecked.
pub fn payload(frame: &[u8]) -> &[u8] {
    frame.get(HEADER_BYTES..frame.len().saturating_sub(FOOTER_BYTES)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_frames_that_tensorflow_wrote() {
        assert_eq!(checksum(b"123456789"), 0xc78a_b0e5_u32.to_le_bytes());
        let frame = b"\x03\0\0\0\0\0\0\0\xb0\x99\x49\x0eabc\x6e\x57\xf1\x21";
        assert_eq!(payload_length(frame), Some(3));
        assert_eq!(checksum(payload(frame)), frame[15..]);
        assert_eq!(payload_length(&[0; 12]), None);
    }
}
