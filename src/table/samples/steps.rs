//! Samples whose rows are the steps of all episodes.

use std::sync::Arc;

use super::columns::Columns;
use super::{Column, ColumnLayout, Samples};
use crate::error::{Error, Result};
use crate::meaning::Rules;
use crate::message::FeatureKey;
use crate::runtime::Lazy;
use crate::runtime::text::key_text;
use crate::scan::{KeyStats, Nature, Stats};
use crate::table::steps::{StepKey, StepLayout, StepPlace, Steps};
use crate::table::{ArrayKind, TypedArray};

impl Samples {
    /// The steps of all episodes as rows, in order. It reads nothing, but its length needs the scan.
    ///
    /// The columns are the chosen feature lists under `prefix` or, if there are none, the chosen
    /// features under it, as RLDS stores them. Keys with a number after the prefix, as in `0/action`,
    /// lose it. None stands for all feature lists, or else `steps`, or else keys that start with a number.
    ///
    /// An episode is verified whole at its first use; after that a step reads about its own bytes.
    pub fn steps(&self, prefix: Option<&str>) -> Self {
        let steps = Arc::new(Lazy::new({
            let table = self.table.clone();
            let keys = self.keys.clone();
            let prefix = prefix.map(String::from);
            move || {
                let of_episodes = Columns::scanned(&table, keys.as_deref())?;
                Steps::new(&table, prefix.as_deref(), |key| of_episodes.has(key)).map(Arc::new)
            }
        }));
        let columns = Lazy::new({
            let table = self.table.clone();
            let keys = self.keys.clone();
            let steps = steps.clone();
            move || {
                let stats = table.scanned()?.stats()?;
                let of_episodes = Columns::scanned(&table, keys.as_deref())?;
                let step_keys = steps.get()?.keys().iter();
                let chosen = step_keys.map(|key| column_of(key, &of_episodes, &stats)).collect();
                Ok(of_episodes.with_just(chosen))
            }
        });
        Self { columns: Arc::new(columns), steps: Some(steps), ..self.clone() }
    }

    /// Where a row of [`Self::steps`] comes from.
    pub fn locate(&self, row: u64) -> Result<StepPlace> {
        match self.known_steps()? {
            Some(steps) => steps.locate(row),
            None => Err(Error::input("its rows are records, and only steps have an episode")),
        }
    }

    /// None if the rows are records. It waits for the scan.
    pub(super) fn known_steps(&self) -> Result<Option<&Arc<Steps>>> {
        self.steps.as_ref().map(|steps| steps.get()).transpose()
    }

    /// All steps of a key are its values in all episodes end to end, so no episode need be described.
    pub(super) fn fill_steps_from_scan(
        &self,
        steps: &Steps,
        column: &Column,
        like: &TypedArray,
        out: &mut [u8],
    ) -> Result<bool> {
        let shape: Vec<_> = like.shape().iter().copied().map(Some).collect();
        if column.is_optional || column.shape != Some(shape) || !steps.spans_episodes(&column.key) {
            return Ok(false);
        }
        let arrays = self.table.arrays(&column.key)?;
        let Some(values) = arrays.iter().find(|array| array.kind() == ArrayKind::Values) else {
            return Ok(false);
        };
        let episodes: Vec<u64> = (0..self.table.len()?).collect();
        if values.dtype() != like.dtype() || self.table.size_of(values, &episodes)? != out.len() as u64 {
            return Ok(false);
        }
        self.table.read(values, &episodes, out)?;
        Ok(true)
    }
}

/// What a key is in one step, given what it is in whole episodes.
fn column_of(key: &StepKey, of_episodes: &Columns, stats: &Stats) -> Column {
    let of_episode = |key: &FeatureKey| of_episodes.find(key).expect("only chosen keys have steps");
    let mut column = match &key.layout {
        StepLayout::Numbered { members } => numbered_column(key, members.values().map(of_episode)),
        _ => spanning_column(key, of_episode(&key.key), &stats.keys[&key.key]),
    };
    column.layout = layout_of(key, &column, stats, &of_episodes.rules);
    column.is_scalar = key.is_scalar;
    column.is_optional = key.is_optional;
    // A step is a part of what its record stores, so it is always interpreted.
    column.plain = None;
    column
}

/// `column` has the shape of a step, and still the layout of an episode.
fn layout_of(key: &StepKey, column: &Column, stats: &Stats, rules: &Rules) -> Option<ColumnLayout> {
    let StepLayout::Numbered { members } = &key.layout else {
        return Some(column.layout.as_ref()?.of_a_step(&stats.keys[&key.key], key.is_scalar, column.shape()));
    };
    let mut layouts =
        members.values().map(|member| ColumnLayout::of(member, &stats.keys[member], key.is_scalar, rules));
    let mut common = layouts.next()??;
    for layout in layouts {
        common = common.widened_for(&layout?)?;
    }
    Some(common)
}

/// It says only what all members agree on.
fn numbered_column<'c>(key: &StepKey, mut members: impl Iterator<Item = &'c Column>) -> Column {
    let mut column = members.next().expect("a numbered key has a member").clone();
    column.name = key_text(key.key.name()).into();
    column.key = key.key.clone();
    for member in members {
        if member.nature != column.nature {
            column.nature = Nature::Assorted;
        }
        if member.shape != column.shape {
            column.shape = None;
        }
    }
    column
}

fn spanning_column(key: &StepKey, of_episode: &Column, stats: &KeyStats) -> Column {
    let mut column = of_episode.clone();
    column.shape = shape_of_a_step(key, stats);
    if let Nature::Numbers(dtype) | Nature::Array(dtype) = column.nature {
        column.pictures = column.pictures.of_raw_steps(dtype, column.shape());
    }
    column
}

fn shape_of_a_step(key: &StepKey, stats: &KeyStats) -> Option<Vec<Option<u64>>> {
    let is_numbers = matches!(stats.nature(), Nature::Numbers(_));
    let Some(dims) = stats.dims() else {
        let is_uneven_numbers = is_numbers && key.layout == StepLayout::FeatureList;
        return is_uneven_numbers.then(|| vec![None]);
    };
    // One picture or tensor that is the only step has no axis for the steps.
    let is_only_step = key.layout == StepLayout::Flat && !is_numbers && stats.is_scalar();
    let step_dims = if is_only_step { dims } else { dims.get(1..)? };
    let mut shape: Vec<_> = step_dims.iter().map(|dim| dim.fixed()).collect();
    match key.layout {
        StepLayout::FeatureList if is_numbers && key.is_scalar && shape.len() == 1 => shape.clear(),
        StepLayout::FeatureList if !is_numbers && stats.step_length.fixed().is_none() => return None,
        StepLayout::Flat if !key.is_scalar && (!is_numbers || shape.is_empty()) => {
            shape.insert(0, key.flat_width);
        }
        StepLayout::Ragged { .. } => shape.insert(0, None),
        _ => {}
    }
    Some(shape)
}
