//! A column of plain values: what it holds of each row, and how much that is.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::error::Result;
use crate::meaning::whole_numbers;
use crate::message::{FeatureKey, Kind, List, Strings, Value};
use crate::render::media::Media;
use crate::render::parquet::{LeafShape, Nesting, PageBuilder, PageCounts, ValueType};
use crate::scan::{FeatureSizes, KeyStats};
use crate::table::subset::Subset;
use crate::table::{Row, Slice};
use crate::tree::names::record_name;

pub(super) struct Leaf {
    pub shape: LeafShape,
    pub content: LeafContent,
}

pub(super) enum LeafContent {
    RowNumber,
    SourceRow(Arc<Subset>),
    Damage,
    Values(Arc<Selection>),
    /// The names that a key's pictures have under `files/`. Those in lists have none, nor do those
    /// in a chunk that has an odd value of the key.
    FileNames(Arc<Selection>),
    ClassNames(Arc<Selection>, BTreeMap<i64, String>),
}

/// Which of a key's values a column takes. Where records disagree, each value is in just one column.
#[derive(Clone)]
pub(super) struct Selection {
    key: FeatureKey,
    usual_kind: Kind,
    is_text: bool,
    is_single: bool,
    /// None for the main column. Else it takes what that does not, if it is of this kind.
    other_kind: Option<Kind>,
    /// The main column takes every value that the scan has not set aside as odd.
    takes_all_but_odd: bool,
    has_odd: bool,
    may_have_empty_steps: bool,
}

impl Selection {
    pub fn usual(
        key: &FeatureKey,
        stats: &KeyStats,
        kind: Kind,
        value_type: ValueType,
        nesting: Nesting,
    ) -> Self {
        Self {
            key: key.clone(),
            usual_kind: kind,
            is_text: value_type == ValueType::Text,
            is_single: nesting == Nesting::Single,
            other_kind: None,
            takes_all_but_odd: stats.has_usual_values_of_one_kind(),
            has_odd: stats.odd > 0,
            may_have_empty_steps: stats.step_length.min == 0,
        }
    }

    pub fn others(&self, kind: Kind) -> Self {
        Self { other_kind: Some(kind), ..self.clone() }
    }

    /// The lists that the column has of a value. None is null.
    fn take<'v>(&self, value: Option<&Value<'v>>) -> Option<SmallVec<[List<'v>; 1]>> {
        let lists = value?.lists();
        let is_usual = |list: &List| list.is_empty() || list.kind() == Some(self.usual_kind);
        let is_text = |list: &List| list.strings().all(|bytes| str::from_utf8(bytes).is_ok());
        let fits = lists.iter().all(is_usual)
            && (!self.is_text || lists.iter().all(is_text))
            && (!self.is_single || lists[0].len() == 1);
        let Some(kind) = self.other_kind else { return fits.then(|| lists.into()) };
        if fits || lists.iter().all(|list| list.kind() != Some(kind)) {
            return None;
        }
        Some(lists.iter().map(|&list| if list.kind() == Some(kind) { list } else { List::Unset }).collect())
    }

    /// Whether the main column takes every value in these rows.
    fn is_plain_in(&self, slice: &Slice) -> Result<bool> {
        Ok(self.takes_all_but_odd && (!self.has_odd || slice.odd_rows(&self.key)?.is_empty()))
    }

    /// What the main column has of a row. None if only its record can tell.
    fn counts_of(&self, sizes: Option<&FeatureSizes>) -> Option<PageCounts> {
        let Some(&FeatureSizes { values, steps, stored, .. }) = sizes else {
            return Some(PageCounts { entries: 1, ..PageCounts::default() });
        };
        let hides_empty_steps = self.may_have_empty_steps && steps > 1 && values > 0;
        let string_bytes = if self.usual_kind == Kind::Bytes { stored } else { 0 };
        (!hides_empty_steps).then_some(PageCounts { entries: values.max(steps).max(1), values, string_bytes })
    }
}

impl Leaf {
    /// The key whose values it is made of in these rows, if it takes any.
    pub fn key_in(&self, slice: &Slice) -> Result<Option<&FeatureKey>> {
        Ok(match &self.content {
            LeafContent::RowNumber | LeafContent::SourceRow(_) | LeafContent::Damage => None,
            LeafContent::Values(selection)
                if selection.other_kind.is_some() && selection.is_plain_in(slice)? =>
            {
                None
            }
            LeafContent::FileNames(selection) if selection.is_single && selection.is_plain_in(slice)? => None,
            LeafContent::Values(selection)
            | LeafContent::FileNames(selection)
            | LeafContent::ClassNames(selection, _) => Some(&selection.key),
        })
    }

    /// What its page of these rows will hold, if the sizes in the scan tell that.
    pub fn counts_by_sizes(&self, slice: &Slice) -> Result<Option<PageCounts>> {
        let (LeafContent::Values(selection) | LeafContent::FileNames(selection)) = &self.content else {
            return Ok(None);
        };
        if self.key_in(slice)?.is_none() || !selection.is_plain_in(slice)? {
            return Ok(None);
        }
        let mut total = Some(PageCounts::default());
        slice.each_sizes(&selection.key, |_, sizes| {
            match (&mut total, selection.counts_of(sizes)) {
                (Some(total), Some(counts)) => *total += counts,
                _ => total = None,
            }
            Ok(())
        })?;
        let are_all_null = matches!(self.content, LeafContent::FileNames(_));
        Ok(total.map(|total| {
            if are_all_null { PageCounts { entries: total.entries, ..PageCounts::default() } } else { total }
        }))
    }

    /// Adds rows for which it has no [`Self::key_in`].
    pub fn add_without_values(&self, slice: &Slice, page: &mut PageBuilder) -> Result<()> {
        if let LeafContent::FileNames(selection) = &self.content {
            return slice.each_sizes(&selection.key, |row, sizes| {
                add_file_name(row, sizes, page);
                Ok(())
            });
        }
        for row in &slice.rows {
            match &self.content {
                LeafContent::RowNumber => page.add_number(row.number as i64),
                LeafContent::SourceRow(subset) => page.add_number(subset.source_row(row.number) as i64),
                LeafContent::Damage => page.add_number(row.is_damaged.into()),
                _ => page.add_null(),
            }
        }
        Ok(())
    }

    /// Adds a row, given its value of [`Self::key_in`].
    pub fn add_value(&self, value: Option<&Value>, page: &mut PageBuilder) {
        let (LeafContent::Values(selection)
        | LeafContent::FileNames(selection)
        | LeafContent::ClassNames(selection, _)) = &self.content
        else {
            unreachable!("only a leaf with a key is given values")
        };
        let Some(lists) = selection.take(value) else { return page.add_null() };
        match &self.content {
            LeafContent::ClassNames(_, names) => page.add_texts_for(&lists, |list| {
                let unsigned = list.unsigned().map(|id| i64::try_from(id).ok());
                whole_numbers(list).chain(unsigned).map(|id| names.get(&id?).map(String::as_str))
            }),
            LeafContent::FileNames(_) => {
                page.add_texts_for(&lists, |list| std::iter::repeat_n(None, list.len()))
            }
            _ => page.add_lists(&lists),
        }
    }
}

fn add_file_name(row: Row, sizes: Option<&FeatureSizes>, page: &mut PageBuilder) {
    let Some(sizes) = sizes else { return page.add_null() };
    let name = match sizes.media {
        Some(Media::File { file_type, .. }) => {
            Some(format!("{}.{}", record_name(row.number), file_type.extension()))
        }
        _ => None,
    };
    let one_picture = List::Bytes(Strings::one(b""));
    page.add_texts_for(&[one_picture], |_| std::iter::once(name.as_deref()));
}
