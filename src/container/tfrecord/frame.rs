//! A frame: the payload's length, that length's CRC, the payload, the payload's CRC.

use bytes::{Buf, Bytes};

use crate::runtime::checksum::crc32c;

pub const HEADER_BYTES: usize = 12;
pub const FOOTER_BYTES: usize = 4;
pub const OVERHEAD: u64 = (HEADER_BYTES + FOOTER_BYTES) as u64;
const LENGTH_BYTES: usize = 8;

/// CRC-32C's polynomial, with its bits reversed.
const POLYNOMIAL: u32 = 0x82f6_3b78;
const CRC_OF_ZERO_LENGTH: u32 = !shift_crc(!0, LENGTH_BYTES);
/// A CRC is linear, so each byte of a length changes it in a way that depends only on its place and value.
static CRC_CHANGES: [[u32; 256]; LENGTH_BYTES] = crc_changes();

/// A CRC as it is stored.
pub fn mask(crc: u32) -> [u8; 4] {
    const MASK_DELTA: u32 = 0xa282_ead8;
    crc.rotate_right(15).wrapping_add(MASK_DELTA).to_le_bytes()
}

pub fn checksum(bytes: &[u8]) -> [u8; 4] {
    mask(crc32c(bytes))
}

/// The payload length that `bytes` start with, if they start with a valid header.
#[inline]
pub fn payload_length(bytes: &[u8]) -> Option<u64> {
    let (length, rest) = bytes.split_first_chunk()?;
    let is_valid = *rest.first_chunk()? == length_checksum(length);
    is_valid.then(|| u64::from_le_bytes(*length))
}

/// The payload length that a header states, valid or not.
pub fn unchecked_length(header: &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(*header.first_chunk()?))
}

/// Whether a header states less than 4 GiB. This rules out most other bytes far faster than a CRC.
#[inline]
pub fn states_short_length(header: &[u8]) -> bool {
    header.get(4..LENGTH_BYTES) == Some(&[0; 4])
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

/// [`checksum`], without the cost of a call for so few bytes.
#[inline]
fn length_checksum(length: &[u8; LENGTH_BYTES]) -> [u8; 4] {
    let mut crc = CRC_OF_ZERO_LENGTH;
    for (changes, &byte) in CRC_CHANGES.iter().zip(length) {
        crc ^= changes[usize::from(byte)];
    }
    mask(crc)
}

const fn crc_changes() -> [[u32; 256]; LENGTH_BYTES] {
    let mut changes = [[0; 256]; LENGTH_BYTES];
    let mut place = 0;
    while place < LENGTH_BYTES {
        let mut value = 0;
        while value < 256 {
            changes[place][value] = shift_crc(value as u32, LENGTH_BYTES - place);
            value += 1;
        }
        place += 1;
    }
    changes
}

/// What a CRC's register holds after this many more zero bytes.
const fn shift_crc(mut register: u32, bytes: usize) -> u32 {
    let mut bits = 8 * bytes;
    while bits > 0 {
        register = if register & 1 == 1 { (register >> 1) ^ POLYNOMIAL } else { register >> 1 };
        bits -= 1;
    }
    register
}

/// A payload as a TFRecord holds it. Frames laid end to end are a TFRecord file.
pub fn framed(payload: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(framed_size(payload) as usize);
    append_frame(payload, &mut frame);
    frame
}

#[inline]
pub fn append_frame(payload: &[u8], out: &mut Vec<u8>) {
    let length = (payload.len() as u64).to_le_bytes();
    out.extend_from_slice(&length);
    out.extend_from_slice(&length_checksum(&length));
    out.extend_from_slice(payload);
    out.extend_from_slice(&checksum(payload));
}

/// The size of [`framed`].
pub fn framed_size(payload: &[u8]) -> u64 {
    payload.len() as u64 + OVERHEAD
}

/// The payload of a whole frame, unchecked. Too few bytes for a frame have none.
pub fn payload(frame: &[u8]) -> &[u8] {
    frame.get(HEADER_BYTES..frame.len().saturating_sub(FOOTER_BYTES)).unwrap_or_default()
}

/// [`payload`] of a frame that is as long as its header states, in the frame's own memory.
#[inline]
pub fn into_payload(mut frame: Bytes) -> Bytes {
    frame.truncate(frame.len() - FOOTER_BYTES);
    frame.advance(HEADER_BYTES);
    frame
}

/// The payload of a file that is one intact frame.
pub fn sole_payload(file: &[u8]) -> Option<&[u8]> {
    let payload = payload(file);
    (framed(payload) == file).then_some(payload)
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

    #[test]
    fn the_table_agrees_with_the_library_for_every_byte_in_every_place() {
        for place in 0..LENGTH_BYTES {
            for value in 0..=u8::MAX {
                let mut length = [0x5a; LENGTH_BYTES];
                length[place] = value;
                assert_eq!(length_checksum(&length), checksum(&length));
            }
        }
    }
}
