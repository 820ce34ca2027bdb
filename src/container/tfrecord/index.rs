//! Where each record of a file starts, in seven bytes a record.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::frame::FOOTER_BYTES;
use crate::container::Damage;

/// The low half of the record's offset, then its fingerprint.
const ENTRY_BYTES: usize = 7;
/// From this size on the allocator grows a vector in place, and leaves no smaller copies behind.
const LARGE_BYTES: usize = 33 << 20;
/// An index that has outgrown this is given `LARGE_BYTES` at once. Untouched pages cost no memory.
const SMALL_BYTES: usize = LARGE_BYTES / 32;

/// The first bytes of a record's stored CRC. They tell a rewritten file from the indexed one.
pub type Fingerprint = [u8; 3];

#[inline]
pub fn fingerprint_of(footer: &[u8; FOOTER_BYTES]) -> Fingerprint {
    let [fingerprint @ .., _] = *footer;
    fingerprint
}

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
    pub is_complete: bool,
}

/// Neighbouring records whose framing is whole.
pub struct FrameRun {
    pub records: Range<u64>,
    pub extent: Range<u64>,
    pub frames: SmallVec<[IndexedFrame; 1]>,
    /// That of the next record, if it has cut the run short.
    pub following_damage: Option<Damage>,
}

pub struct IndexedFrame {
    pub length: usize,
    pub fingerprint: Fingerprint,
}

impl Index {
    pub fn len(&self) -> u64 {
        (self.entries.len() / ENTRY_BYTES) as u64
    }

    /// An index of the records from an offset on, to be appended to that of those before.
    pub fn starting_at(end: u64) -> Self {
        Self { end, ..Self::default() }
    }

    /// Adds the record that runs from the last one's end to `end`.
    #[inline]
    pub fn push(&mut self, end: u64, content: Result<Fingerprint, Damage>) {
        let start = self.end;
        self.end = end;
        let high_half = start >> 32;
        while (self.carries.len() as u64) < high_half {
            self.carries.push(self.len());
        }
        let fingerprint = match content {
            Ok(fingerprint) => fingerprint,
            Err(damage) => {
                self.damage.insert(self.len(), damage);
                Fingerprint::default()
            }
        };
        let mut entry = [0; ENTRY_BYTES];
        let (low_half, rest) = entry.split_at_mut(size_of::<u32>());
        low_half.copy_from_slice(&(start as u32).to_le_bytes());
        rest.copy_from_slice(&fingerprint);
        self.entries.extend_from_slice(&entry);
    }

    /// `later` was started at this one's end.
    pub fn append(&mut self, later: &Self) {
        let first = self.len();
        // Its carries count from the start of the file too, so it repeats ours.
        for record in later.carries.iter().skip(self.carries.len()) {
            self.carries.push(first + record);
        }
        for (record, damage) in &later.damage {
            self.damage.insert(first + record, damage.clone());
        }
        if self.entries.len() > SMALL_BYTES {
            self.entries.reserve(LARGE_BYTES.saturating_sub(self.entries.len()));
        }
        self.entries.extend_from_slice(&later.entries);
        self.end = later.end;
    }

    fn entry(&self, record: u64) -> Option<&[u8; ENTRY_BYTES]> {
        let (entries, _) = self.entries.as_chunks();
        entries.get(usize::try_from(record).ok()?)
    }

    /// Where a record starts; for any number past the last, where that ends.
    pub fn offset(&self, record: u64) -> u64 {
        let Some(&[low_half @ .., _, _, _]) = self.entry(record) else { return self.end };
        let high_half = self.carries.partition_point(|&first| first <= record) as u64;
        high_half << 32 | u64::from(u32::from_le_bytes(low_half))
    }

    pub fn extent(&self, record: u64) -> Range<u64> {
        self.offset(record)..self.offset(record + 1)
    }

    /// Some records that have been found, as far as the first damaged one.
    #[inline]
    pub fn run_of(&self, mut records: Range<u64>) -> FrameRun {
        debug_assert!(records.end <= self.len(), "the records have been reached");
        let mut following_damage = None;
        if let Some((&damaged, damage)) = self.damage.range(records.clone()).next() {
            records.end = damaged;
            following_damage = Some(damage.clone());
        }
        let first = self.offset(records.start);
        let mut frames = SmallVec::with_capacity((records.end - records.start) as usize);
        let mut start = first;
        for record in records.clone() {
            let end = self.offset(record + 1);
            let length = (end - start) as usize;
            frames.push(IndexedFrame { length, fingerprint: self.fingerprint(record) });
            start = end;
        }
        FrameRun { records, extent: first..start, frames, following_damage }
    }

    /// It is zeros for a damaged record, and for any past the last.
    pub fn fingerprint(&self, record: u64) -> Fingerprint {
        match self.entry(record) {
            Some(&[_, _, _, _, fingerprint @ ..]) => fingerprint,
            None => Fingerprint::default(),
        }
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
            for &end in some {
                step.push(end, Ok([1, 2, 3]));
            }
            index.append(&step);
        }
        assert_eq!((0..5).map(|number| index.extent(number).end).collect::<Vec<_>>(), ends);
        assert!(index.entries.len() <= 8 * ends.len());
    }
}
