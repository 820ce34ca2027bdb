//! The only map from a row of a table to its record, and back.
//!
//! A *record number* counts through all shards of a dataset, damaged records included.

pub enum Rows {
    /// Row i is record i.
    All,
    /// The damaged records are left out. The gaps are in order.
    Undamaged(Vec<Gap>),
}

/// A record that has no row.
pub struct Gap {
    record_number: u64,
    rows_before: u64,
}

impl Rows {
    /// `damaged` rises.
    pub fn without(damaged: impl Iterator<Item = u64>) -> Self {
        let mut gaps = Vec::new();
        for record_number in damaged {
            gaps.push(Gap { record_number, rows_before: record_number - gaps.len() as u64 });
        }
        debug_assert!(gaps.is_sorted_by_key(|gap| gap.record_number));
        Self::Undamaged(gaps)
    }

    #[inline]
    pub fn record_number(&self, row: u64) -> u64 {
        match self {
            Self::All => row,
            Self::Undamaged(gaps) => row + gaps.partition_point(|gap| gap.rows_before <= row) as u64,
        }
    }

    /// How many rows the records before this one have.
    pub fn rows_before(&self, record_number: u64) -> u64 {
        match self {
            Self::All => record_number,
            Self::Undamaged(gaps) => {
                record_number - gaps.partition_point(|gap| gap.record_number < record_number) as u64
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_skip_the_damaged_records() {
        let rows = Rows::without([0, 3, 4, 7].into_iter());
        assert_eq!([0, 1, 2, 3, 4].map(|row| rows.record_number(row)), [1, 2, 5, 6, 8]);
        assert_eq!([0, 1, 3, 5, 7, 8, 9].map(|record| rows.rows_before(record)), [0, 0, 2, 2, 4, 4, 5]);
    }
}
