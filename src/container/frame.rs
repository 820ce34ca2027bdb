//! A frame: the payload's length, that length's CRC, the payload, the payload's CRC.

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
pub fn payload_length(bytes: &[u8]) -> Option<u64> {
    let (length, rest) = bytes.split_first_chunk::<8>()?;
    (*rest.first_chunk()? == checksum(length)).then(|| u64::from_le_bytes(*length))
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
