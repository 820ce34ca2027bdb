//! Inferring the columns, choosing among them, and matching a record's features to them.

use std::cmp::Ordering;
use std::sync::Arc;

use super::column::Column;
use super::pictures::PictureForm;
use super::plain::PlainRows;
use super::{RowContent, Sample, SampleOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{KeyPattern, Rules};
use crate::message::{FeatureKey, Role};
use crate::runtime::text::{self, key_text, printable};
use crate::scan::{Stats, scan_first};
use crate::table::steps::Step;
use crate::table::{Record, Table, TypedFeature, TypedValue};

/// Inferring reads no more than this, and one record.
const INFERRED_BYTES: u64 = 64 << 20;

pub(super) struct Columns {
    pub chosen: Vec<Column>,
    /// The inferred records have more keys than a schema holds, so some of their own are unforeseen.
    pub has_more_keys: bool,
    /// All keys of the inferred records, in order.
    foreseen: Vec<ForeseenKey>,
    /// Which other keys are wanted. None is all of them.
    patterns: Option<Vec<KeyPattern>>,
    pub plain_rows: Option<PlainRows>,
    pub rules: Arc<Rules>,
}

struct ForeseenKey {
    key: FeatureKey,
    /// Its position among the chosen columns.
    column: Option<usize>,
}

/// What one row holds.
#[non_exhaustive]
pub struct SampleValues<'r> {
    /// One for each of [`Samples::columns`](super::Samples::columns). None where the row lacks it.
    pub columns: Vec<Option<TypedValue<'r>>>,
    /// The features that none of the inferred records had, with their names.
    pub unforeseen: Vec<(String, TypedValue<'r>)>,
}

impl SampleValues<'_> {
    /// Whether both have every column, alike, and nothing else.
    fn are_like(&self, other: &Self) -> bool {
        let mut pairs = self.columns.iter().zip(&other.columns);
        pairs.all(|pair| matches!(pair, (Some(value), Some(other)) if value.is_like(other)))
            && self.unforeseen.is_empty()
            && other.unforeseen.is_empty()
    }
}

/// A feature list gives way to an ordinary feature of the same key, as its files do.
fn name_of(key: &FeatureKey, has_key: impl Fn(&FeatureKey) -> bool) -> String {
    let name = key_text(key.name());
    if key.is_steps() && has_key(&FeatureKey::new(key.name())) { format!("{name}~2") } else { name.into() }
}

impl Columns {
    pub fn infer(table: &Table, options: &SampleOptions) -> Result<Self> {
        let keys = options.keys.as_deref();
        match options.infer {
            // Skipping takes the scan anyway, which alone knows the records that are left out.
            Some(records) if !table.skips_damaged() => {
                Self::new(table, keys, &scan_first(table.dataset(), records, INFERRED_BYTES)?)
            }
            _ => Self::scanned(table, keys),
        }
    }

    /// As all records have them.
    pub fn scanned(table: &Table, keys: Option<&[String]>) -> Result<Self> {
        Self::new(table, keys, &*table.scanned()?.stats()?)
    }

    pub fn new(table: &Table, keys: Option<&[String]>, stats: &Stats) -> Result<Self> {
        let patterns = keys.map(|keys| keys.iter().map(|key| KeyPattern::new(key)).collect());
        let rules = table.dataset().rules.clone();
        let mut columns = Self {
            chosen: Vec::new(),
            has_more_keys: stats.has_more_keys,
            foreseen: Vec::new(),
            patterns,
            plain_rows: None,
            rules,
        };
        let names = columns.foresee(stats);
        for pattern in columns.patterns.iter().flatten() {
            if !names.iter().any(|name| pattern.matches(name.as_bytes())) {
                return Err(no_such_key(pattern.text(), &names));
            }
        }
        columns.plain_rows = PlainRows::of(&columns.chosen, columns.patterns.as_deref(), &columns.rules);
        Ok(columns)
    }

    /// Gives the names of all keys, chosen or not.
    fn foresee(&mut self, stats: &Stats) -> Vec<String> {
        let mut names = Vec::new();
        for (key, key_stats) in &stats.keys {
            let name = name_of(key, |other| stats.keys.contains_key(other));
            let mut column = None;
            if self.is_wanted(&name, key_stats.role) {
                column = Some(self.chosen.len());
                self.chosen.push(Column::new(
                    name.clone(),
                    key,
                    key_stats,
                    stats.intact_records(),
                    &self.rules,
                ));
            }
            self.foreseen.push(ForeseenKey { key: key.clone(), column });
            names.push(name);
        }
        names
    }

    /// A row has each stored value once, unless more is asked for.
    fn is_wanted(&self, name: &str, role: Role) -> bool {
        let Some(patterns) = &self.patterns else { return !role.is_extra() };
        patterns.iter().any(|pattern| pattern.matches(name.as_bytes()))
    }

    pub fn only(&self, name: &str) -> Result<Self> {
        let Some(column) = self.chosen.iter().find(|column| column.name == name) else {
            return Err(self.no_such_column(name));
        };
        Ok(self.with_just(vec![column.clone()]))
    }

    fn no_such_column(&self, name: &str) -> Error {
        let is_left_out = |known: &ForeseenKey| known.column.is_none() && key_text(known.key.name()) == name;
        if self.foreseen.iter().any(is_left_out) {
            let error = Error::new(ErrorKind::NotFound, format!("{} was left out", printable(name)));
            return error.advise("add it to keys=");
        }
        let names: Vec<String> = self.chosen.iter().map(|column| column.name.clone()).collect();
        no_such_key(name, &names)
    }

    /// These columns, which are in the order of their keys, and no unforeseen one.
    pub fn with_just(&self, chosen: Vec<Column>) -> Self {
        let mut foreseen = Vec::new();
        for (position, column) in chosen.iter().enumerate() {
            foreseen.push(ForeseenKey { key: column.key.clone(), column: Some(position) });
        }
        let plain_rows = PlainRows::of(&chosen, Some(&[]), &self.rules);
        Self {
            chosen,
            has_more_keys: false,
            foreseen,
            patterns: Some(Vec::new()),
            plain_rows,
            rules: self.rules.clone(),
        }
    }

    /// The chosen column with this key.
    pub fn find(&self, key: &FeatureKey) -> Option<&Column> {
        let position = self.chosen.binary_search_by(|column| column.key.cmp(key)).ok()?;
        Some(&self.chosen[position])
    }

    pub fn has(&self, key: &FeatureKey) -> bool {
        self.find(key).is_some()
    }

    pub fn values<'r>(&self, sample: &'r Sample, form: PictureForm) -> Result<SampleValues<'r>> {
        let record = match &sample.content {
            RowContent::Record(record) => record,
            RowContent::Step(step) => return self.values_of_step(sample, step, form),
        };
        let Some(columns) = self.plain_values(record.payload()) else {
            return self.values_of_record(sample, record, form);
        };
        let values = SampleValues { columns, unforeseen: Vec::new() };
        debug_assert!(self.values_of_record(sample, record, form).is_ok_and(|other| values.are_like(&other)));
        Ok(values)
    }

    /// See [`PlainRows`].
    #[inline]
    pub fn plain_values<'r>(&self, payload: &'r [u8]) -> Option<Vec<Option<TypedValue<'r>>>> {
        self.plain_rows?.values(&self.chosen, payload)
    }

    /// The scan has seen every key of every step, so none is unforeseen.
    fn values_of_step<'r>(
        &self,
        sample: &Sample,
        step: &'r Step,
        form: PictureForm,
    ) -> Result<SampleValues<'r>> {
        let mut columns = Vec::with_capacity(self.chosen.len());
        for column in &self.chosen {
            let value = column.in_form(step.value(&column.key)?, form);
            columns.push(value.map_err(|error| sample.blame(&column.name, error))?);
        }
        Ok(SampleValues { columns, unforeseen: Vec::new() })
    }

    /// Both the features and the foreseen keys are in order, so one walk matches them.
    fn values_of_record<'r>(
        &self,
        sample: &Sample,
        record: &'r Record,
        form: PictureForm,
    ) -> Result<SampleValues<'r>> {
        let mut values = SampleValues { columns: Vec::new(), unforeseen: Vec::new() };
        values.columns.resize_with(self.chosen.len(), || None);
        let mut foreseen = self.foreseen.iter().peekable();
        for feature in record.features() {
            while foreseen.next_if(|known| feature.cmp_key(&known.key) == Ordering::Greater).is_some() {}
            let Some(known) = foreseen.next_if(|known| feature.cmp_key(&known.key) == Ordering::Equal) else {
                self.add_unforeseen(sample, record, feature, form, &mut values)?;
                continue;
            };
            if let Some(position) = known.column {
                let column = &self.chosen[position];
                values.columns[position] =
                    column.value(feature, form).map_err(|error| sample.blame(&column.name, error))?;
            }
        }
        for step in record.lone_steps() {
            if let Ok(position) = self.chosen.binary_search_by(|column| step.cmp_key(&column.key).reverse()) {
                let column = &self.chosen[position];
                values.columns[position] =
                    column.value(step, form).map_err(|error| sample.blame(&column.name, error))?;
            }
        }
        Ok(values)
    }

    fn add_unforeseen<'r>(
        &self,
        sample: &Sample,
        record: &Record,
        feature: TypedFeature<'r>,
        form: PictureForm,
        values: &mut SampleValues<'r>,
    ) -> Result<()> {
        let role = feature.role();
        if role == Role::Positional || self.patterns.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let key = feature.key();
        let is_foreseen =
            |other: &FeatureKey| self.foreseen.binary_search_by(|known| known.key.cmp(other)).is_ok();
        let mut name = name_of(&key, |other| is_foreseen(other) || record.feature(other).is_some());
        let as_steps = FeatureKey::steps(key.name());
        if !key.is_steps() && is_foreseen(&as_steps) {
            if record.has_lone_step(&as_steps) {
                return Ok(());
            }
            // Here the feature list came first, and keeps its name.
            name += "~2";
        }
        if !self.is_wanted(&name, role) {
            return Ok(());
        }
        let column = Column::unforeseen(name, key, &self.rules);
        if let Some(value) = column.value(feature, form).map_err(|error| sample.blame(&column.name, error))? {
            values.unforeseen.push((column.name, value));
        }
        Ok(())
    }
}

pub(super) fn no_such_key(wanted: &str, names: &[String]) -> Error {
    let error = Error::new(ErrorKind::NotFound, format!("no feature is named {}", printable(wanted)));
    if names.is_empty() {
        return error.advise("the first records have none");
    }
    let nearest: Vec<String> = text::nearest(wanted, names, 3).into_iter().map(printable).collect();
    let nearest = nearest.join(", ");
    error.advise(format_args!(
        "the nearest are {nearest} (infer=None also finds keys that the first records lack)"
    ))
}
