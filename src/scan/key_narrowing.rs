//! A key's statistics in a subset, from those in the whole dataset and each record's sizes.

use super::key_stats::{KeyStats, is_one_line};
use super::number_range::{Extremes, NumberRange};
use super::sizes::{Bounds, FeatureSizes};
use crate::message::{Kind, List, Value};

impl KeyStats {
    /// Whether what holds for one record with values holds for all of them, but for sizes.
    pub(super) fn is_of_one_make(&self) -> bool {
        let counts = [self.records_with_a_nature(), self.stated, self.shaped, self.pictures, self.palettes];
        let is_all_or_none = |count| [0, self.present, self.present - self.empty].contains(count);
        self.kinds.len() <= 1 && self.natures.len() <= 1 && counts.iter().all(is_all_or_none)
    }

    /// Those of no record yet.
    pub(super) fn within(whole: &Self, is_class: bool) -> Self {
        Self {
            is_list: whole.is_list,
            origins: whole.origins.clone(),
            step_length: whole.step_length,
            is_irregular: whole.is_irregular,
            ..Self::new(is_class, whole.role)
        }
    }

    /// Adds a record of the whole, in which the key [`Self::is_of_one_make`].
    pub(super) fn add_known(&mut self, record: u64, whole: &Self, sizes: &FeatureSizes, list: Option<&List>) {
        let is_among = |count: u64| count == whole.present || (count > 0 && sizes.values > 0);
        let kind = whole.kind().expect("a key with sizes has a kind");
        let nature = is_among(whole.records_with_a_nature()).then(|| whole.nature());
        self.count(record, kind, nature, sizes);
        self.length.add(if whole.step_length.is_seen() { sizes.steps } else { sizes.values });
        self.has_media |= sizes.media.is_some();
        if is_among(whole.stated) {
            self.stated += 1;
        }
        if is_among(whole.shaped) {
            self.add_dims(1, dims_within(&whole.dims, sizes.elements, whole.is_irregular));
        }
        if is_among(whole.pictures) {
            self.pictures += 1;
            self.channels = whole.channels;
        }
        if is_among(whole.palettes) {
            self.palettes += 1;
        }
        if sizes.values > 0 && self.file_types.is_empty() && self.picture_dtypes.is_empty() {
            self.file_types.extend(&whole.file_types);
            self.picture_dtypes.extend(&whole.picture_dtypes);
        }
        match (kind, sizes.values) {
            (Kind::Bytes, 1) => self.value_size.add(sizes.stored),
            (Kind::Bytes, 2..) => self.value_size.merge(whole.value_size),
            _ => {}
        }

        let Some(list) = list else {
            self.distinct.is_over_limit |= whole.distinct.is_over_limit;
            self.range = whole.range;
            if whole.lines == whole.present {
                self.lines += 1;
            }
            return;
        };
        if !matches!(kind, Kind::UInt64 | Kind::Bool) {
            self.distinct.add(list);
        }
        if kind == Kind::Bytes && is_one_line(&Value::List(*list), nature) {
            self.lines += 1;
        }
        if let Some(dtype) = whole.nature().dtype() {
            NumberRange::include(&mut self.range, Extremes::of_list(list, dtype).range);
        }
    }

    /// Whether bounds that were taken over from the whole may hide that the records agree.
    pub(super) fn may_be_more_regular(&self) -> bool {
        let with_values = self.present - self.empty;
        let is_within_even = |total: u64, count: u64| count > 0 && total.is_multiple_of(count);
        let has_open_dims =
            self.is_irregular || self.dims.iter().filter(|dim| dim.fixed().is_none()).count() > 1;
        let has_open_steps = self.step_length.is_seen() && self.step_length.fixed().is_none();
        let has_open_values =
            self.length.max > 1 && self.value_size.is_seen() && self.value_size.fixed().is_none();
        (self.shaped > 0 && has_open_dims && is_within_even(self.total.elements, with_values))
            || (has_open_steps && is_within_even(self.total.values, self.total.steps))
            || (has_open_values && is_within_even(self.total.stored, self.total.values))
    }
}

/// One record's dimensions. If just one of them varies in the whole, its elements fix that.
fn dims_within(whole: &[Bounds], elements: u64, is_irregular: bool) -> impl ExactSizeIterator<Item = Bounds> {
    let open_dims = whole.iter().filter(|dim| dim.fixed().is_none()).count();
    let fixed_elements: u64 = whole.iter().filter_map(|dim| dim.fixed()).product();
    let is_fixed_by_elements = open_dims == 1 && fixed_elements > 0 && !is_irregular;
    whole.iter().map(move |&dim| match dim.fixed() {
        None if is_fixed_by_elements => Bounds::of(elements / fixed_elements),
        _ => dim,
    })
}
