//! A blob of numbered parts, one of which can be read and verified without the rest.
//!
//! It starts with an entry for each part, and the parts follow. An entry is the part's offset,
//! length and checksum, as three little-endian u64. Saved scans hold such blobs, so this is frozen.

use std::io;

use crate::runtime::checksum::crc32c_after;

const ENTRY_BYTES: u64 = 3 * 8;

pub(super) fn join(parts: &[Vec<u8>]) -> Vec<u8> {
    let mut blob = Vec::new();
    let mut offset = parts.len() as u64 * ENTRY_BYTES;
    for (number, part) in (0..).zip(parts) {
        let length = part.len() as u64;
        for field in [offset, length, checksum(number, part)] {
            blob.extend_from_slice(&field.to_le_bytes());
        }
        offset += length;
    }
    for part in parts {
        blob.extend_from_slice(part);
    }
    blob
}

/// `read` gives the bytes of the blob that have an offset and a length.
pub(super) fn read(number: u32, read: impl Fn(u64, u64) -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
    let entry = read(u64::from(number) * ENTRY_BYTES, ENTRY_BYTES)?;
    let (fields, _) = entry.as_chunks();
    let &[offset, length, stored_checksum] = fields else { unreachable!("an entry has three fields") };
    let part = read(u64::from_le_bytes(offset), u64::from_le_bytes(length))?;
    if checksum(number, &part) != u64::from_le_bytes(stored_checksum) {
        return Err(super::blobs::wrong_checksum());
    }
    Ok(part)
}

/// It covers the number too, so that neither zeros nor another part's entry pass.
fn checksum(number: u32, part: &[u8]) -> u64 {
    crc32c_after(!number, part).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part_of(blob: &[u8], number: u32) -> io::Result<Vec<u8>> {
        read(number, |offset, length| {
            let bytes = blob.get(offset as usize..).and_then(|rest| rest.get(..length as usize));
            bytes.map(Vec::from).ok_or(io::ErrorKind::UnexpectedEof.into())
        })
    }

    #[test]
    fn the_bytes_of_a_blob() {
        // The CRC of nothing is its seed.
        let entry = [24, 0, 0xffff_ffff].map(u64::to_le_bytes);
        assert_eq!(join(&[Vec::new()]), entry.as_flattened());
    }

    #[test]
    fn a_flipped_bit_spoils_just_its_own_part() {
        let parts = [b"first".to_vec(), b"second".to_vec()];
        let blob = join(&parts);
        for position in 0..blob.len() {
            let mut spoilt = blob.clone();
            spoilt[position] ^= 4;
            let intact: Vec<_> = (0..2).filter_map(|number| part_of(&spoilt, number).ok()).collect();
            assert!(intact == parts[..1] || intact == parts[1..], "byte {position}");
        }
        assert!(part_of(&[0; 48], 0).is_err());
    }
}
