//! Where each record of a file starts, in seven bytes a record.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::container::Damage;

/// The low half of the record's offset, then its fingerprint.
const ENTRY_BYTES: usize = 7;
/// From this size on the allocator grows a vector in place, and leaves no smaller copies behind.
const LARGE_BYTES: usize = 33 << 20;

/// The first bytes of a record's stored CRC. They tell a rewritten file from the indexed one.
pub type Fingerprint = [u8; 3];

/// The records found so far. They lie end to end, so each ends where the next starts.
#[derive(Default)]
pub struct Index {
    /// Saved as a blob of its own.
    pub entries: Vec<u8>,
    /// For each multiple of 4 GiB, the first record that starts at or past it.
    pub carries: Vec<u64>,
    /// Where the last record ends.
    pub end: u64,
    /// What the framing shows. A bad payload is only found by reading it.
    pub damage: BTreeMap<u64, Damage>,
    pub complete: bool,
}

impl Index {
    pub fn len(&self) -> u64 {
        (self.entries.len() / ENTRY_BYTES) as u64
    }

    /// An index of the records from an offset on, to be appended to that of those before.
    pub fn starting_at(end: u64) -> Self {
        Self { end, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, end: u64, content: Result<Fingerprint, Damage>) {
        let start = std::mem::replace(&mut self.end, end);
        while (self.carries.len() as u64) < start >> 32 {
            self.carries.push(self.len());
        }
        let [e, f, g] = content.unwrap_or_else(|damage| {
            self.damage.insert(self.len(), damage);
            Fingerprint::default()
        });
        let [a, b, c, d] = (start as u32).to_le_bytes();
        self.entries.extend_from_slice(&[a, b, c, d, e, f, g]);
    }

    pub fn append(&mut self, later: &Self) {
        let first = self.len();
        self.carries.extend(later.carries.iter().skip(self.carries.len()).map(|number| first + number));
        self.damage.extend(later.damage.iter().map(|(number, damage)| (first + number, damage.clone())));
        if self.entries.len() > LARGE_BYTES / 32 {
            self.entries.reserve(LARGE_BYTES.saturating_sub(self.entries.len()));
        }
        self.entries.extend_from_slice(&later.entries);
        self.end = later.end;
    }

    fn entry(&self, number: u64) -> Option<&[u8; ENTRY_BYTES]> {
        self.entries.as_chunks().0.get(usize::try_from(number).ok()?)
    }

    /// Where a record starts; for any number past the last, where that ends.
    pub fn offset(&self, number: u64) -> u64 {
        self.entry(number).map_or(self.end, |&[a, b, c, d, ..]| {
            let high = self.carries.partition_point(|&first| first <= number) as u64;
            high << 32 | u64::from(u32::from_le_bytes([a, b, c, d]))
        })
    }

    pub fn extent(&self, number: u64) -> Range<u64> {
        self.offset(number)..self.offset(number + 1)
    }

    pub fn fingerprint(&self, number: u64) -> Fingerprint {
        self.entry(number).map_or([0; 3], |&[.., a, b, c]| [a, b, c])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_carry_past_four_gibibytes() {
        let ends = [100, 1 << 32, (1 << 32) + 5, 5 << 32, (5 << 32) + 16];
        let mut index = Index::default();
        for some in ends.chunks(2) {
            let mut step = Index::starting_at(index.end);
            some.iter().for_each(|&end| step.push(end, Ok([1, 2, 3])));
            index.append(&step);
        }
        assert_eq!((0..5).map(|number| index.extent(number).end).collect::<Vec<_>>(), ends);
        assert!(index.entries.len() <= 8 * ends.len());
    }
}
