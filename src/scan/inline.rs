//! Which values a scan copies out of the records, so that labels are read without their pictures.
//!
//! The narrowest keys come first, because a copy spares them the most. The bounds are shares of the
//! records' bytes, so a saved scan never becomes a second copy of its dataset.

use super::chunk::FeatureSummary;

/// One key may take one part in this many.
const KEY_PARTS: u64 = 32;
/// All keys together may take one part in this many, not counting single numbers.
const TOTAL_PARTS: u64 = 16;
/// A table of thousands of columns is worth far more, since each would cost a read of all the others.
const SINGLE_NUMBER_PARTS: u64 = 3;
/// The most that a single number takes: ten bytes of varint after its length.
const SINGLE_NUMBER_BYTES: u64 = 11;
/// So little is always worth copying.
const LEAST_KEY_ROOM: u64 = 256;
const LEAST_TOTAL_ROOM: u64 = 4096;

/// The bytes that one key's values may take, of records with these bytes.
pub(super) fn room_for_a_key(record_bytes: u64) -> usize {
    (record_bytes / KEY_PARTS).max(LEAST_KEY_ROOM) as usize
}

/// Drops the copies of the widest keys, as far as that is needed.
pub(super) fn limit_total(features: &mut [FeatureSummary], records: u64, record_bytes: u64) {
    let mut room_for_numbers = (record_bytes / SINGLE_NUMBER_PARTS).max(LEAST_TOTAL_ROOM);
    let mut room_for_others = (record_bytes / TOTAL_PARTS).max(LEAST_TOTAL_ROOM);
    let mut narrowest_first: Vec<&mut FeatureSummary> = features.iter_mut().collect();
    narrowest_first.sort_by_key(|feature| feature.inline_bytes());
    for feature in narrowest_first {
        let bytes = feature.inline_bytes();
        let is_single_numbers = bytes <= records * SINGLE_NUMBER_BYTES;
        let room = if is_single_numbers { &mut room_for_numbers } else { &mut room_for_others };
        match room.checked_sub(bytes) {
            Some(rest) => *room = rest,
            None => feature.inline_values = None,
        }
    }
}
