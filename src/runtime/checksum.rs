//! CRC-32C, the checksum of TFRecords and of saved state.

use crc_fast::{CrcAlgorithm, Digest};

#[inline]
pub fn crc32c(bytes: &[u8]) -> u32 {
    crc_fast::crc32_iscsi(bytes)
}

/// The CRC of some earlier bytes and then these.
pub fn crc32c_after(earlier_crc: u32, bytes: &[u8]) -> u32 {
    // A CRC is its register with every bit inverted.
    let mut digest = Digest::new_with_init_state(CrcAlgorithm::Crc32Iscsi, (!earlier_crc).into());
    digest.update(bytes);
    digest.finalize() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_another_library_at_every_length_and_alignment() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes: Vec<u8> = (0..2048).map(|_| random.u8(..)).collect();
        for length in 0..1900 {
            let some = &bytes[length % 67..][..length];
            let earlier_crc = random.u32(..);
            assert_eq!(crc32c(some), ::crc32c::crc32c(some));
            assert_eq!(crc32c_after(earlier_crc, some), ::crc32c::crc32c_append(earlier_crc, some));
        }
    }
}
