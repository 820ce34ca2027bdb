//! The values of a key with their counts, while they are few: ints, texts, or single whole floats.

use std::collections::BTreeMap;

use crate::meaning::whole_float;
use crate::message::List;
use crate::runtime::limits;

/// Longer text is no category, and ends the counting.
const CATEGORY_BYTES: usize = 100;

/// Over the limit, both maps are empty.
#[derive(Default)]
pub struct Distinct {
    pub ints: BTreeMap<i64, u64>,
    pub texts: BTreeMap<Vec<u8>, u64>,
    pub is_over_limit: bool,
    /// A class key is allowed more values.
    pub(super) is_class: bool,
}

impl Distinct {
    #[inline]
    pub(super) fn add(&mut self, list: &List) {
        if !self.is_over_limit && !self.try_add(list) {
            self.give_up();
        }
    }

    /// Stops, and says false, as soon as the values are over the limit.
    fn try_add(&mut self, list: &List) -> bool {
        if matches!(list, List::Float(_) | List::Double(_)) && !list.is_empty() {
            let Some(value) = whole_float(list) else { return false };
            *self.ints.entry(value).or_default() += 1;
            return !self.has_too_many();
        }
        for value in list.ints() {
            *self.ints.entry(value).or_default() += 1;
            if self.has_too_many() {
                return false;
            }
        }
        for text in list.strings() {
            if let Some(count) = self.texts.get_mut(text) {
                *count += 1;
                continue;
            }
            if text.len() > CATEGORY_BYTES {
                return false;
            }
            self.texts.insert(text.into(), 1);
            if self.has_too_many() {
                return false;
            }
        }
        true
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.is_class |= other.is_class;
        for (value, count) in other.ints {
            *self.ints.entry(value).or_default() += count;
        }
        for (text, count) in other.texts {
            *self.texts.entry(text).or_default() += count;
        }
        if self.is_over_limit || other.is_over_limit || self.has_too_many() {
            self.give_up();
        }
    }

    fn has_too_many(&self) -> bool {
        let most = if self.is_class { limits::CLASSES } else { limits::DISTINCT_VALUES };
        self.ints.len() + self.texts.len() > most
    }

    fn give_up(&mut self) {
        *self = Self { is_over_limit: true, ..Self::default() };
    }
}
