//! A shortcut to the values of a record that holds only plain numbers and words.
//!
//! Building such a record's message and interpreting it is about a tenth of the time of a random row.
//! The shortcut gives just what that would, or else nothing, and so never has to explain a record.

use super::Column;
use crate::meaning::{KeyPattern, Rules};
use crate::message::UsualEntries;
use crate::table::TypedValue;

/// It exists only for columns that are all plain.
#[derive(Clone, Copy)]
pub(super) struct PlainRows {
    /// The columns were chosen by name, so no other key is wanted.
    ignores_other_keys: bool,
}

impl PlainRows {
    pub fn of(columns: &[Column], patterns: Option<&[KeyPattern]>, rules: &Rules) -> Option<Self> {
        let are_all_plain = columns.iter().all(|column| column.plain.is_some());
        // A glob may also choose features that only the message derives.
        let has_glob = patterns.is_some_and(|patterns| patterns.iter().any(KeyPattern::is_glob));
        if !are_all_plain || has_glob || columns.is_empty() || rules.parser.descriptor.is_some() {
            return None;
        }
        Some(Self { ignores_other_keys: patterns.is_some() })
    }

    /// The value of each column. None if the record lacks one, or is unusual in any way.
    #[inline]
    pub fn values<'r>(self, columns: &[Column], payload: &'r [u8]) -> Option<Vec<Option<TypedValue<'r>>>> {
        let mut entries = UsualEntries::of(payload)?;
        let mut values = Vec::new();
        values.resize_with(columns.len(), || None);
        let mut expected = 0;
        while !entries.is_empty() {
            let entry = entries.take()?;
            match position_of(entry.key, columns, expected) {
                Some(position) => {
                    values[position] = Some(columns[position].plain_value(&entry.list)?);
                    expected = position + 1;
                }
                None if self.ignores_other_keys => {}
                None => return None,
            }
        }
        values.iter().all(Option::is_some).then_some(values)
    }
}

/// Many writers sort their keys, as the columns are.
#[inline]
fn position_of(key: &[u8], columns: &[Column], expected: usize) -> Option<usize> {
    if columns.get(expected).is_some_and(|column| column.key.name() == key) {
        return Some(expected);
    }
    columns.binary_search_by(|column| column.key.name().cmp(key)).ok()
}
