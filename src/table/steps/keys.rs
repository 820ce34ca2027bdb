//! Which keys hold steps, and how each lays them out.

use std::collections::{BTreeMap, BTreeSet};

use super::numbered::{self, NumberedKey};
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::Origin;
use crate::message::{FeatureKey, Role};
use crate::runtime::limits;
use crate::runtime::text::{first_few, grouped, key_text, quoted};
use crate::scan::{KeyStats, Nature, Stats};

/// Where RLDS keeps the steps of an episode.
const USUAL_PREFIX: &str = "steps";

#[derive(PartialEq)]
pub enum StepLayout {
    /// A feature list of a SequenceExample.
    FeatureList,
    /// One array in each episode, whose first axis is the steps.
    FirstAxis { elements_per_step: u64 },
    /// The values of all steps end to end, as many for each step.
    Flat,
    /// A sequence within each step, as TFDS stores it: end to end, with their lengths under another key.
    Ragged { row_lengths: FeatureKey },
    /// A key of the records for each step that has one.
    Numbered { members: BTreeMap<u64, FeatureKey> },
}

/// A key of the steps. Counting them settles the fields after the layout.
pub struct StepKey {
    pub key: FeatureKey,
    pub layout: StepLayout,
    /// Every step that has it has one number, text, bytes value, picture or tensor.
    pub is_scalar: bool,
    /// Some step lacks it.
    pub is_optional: bool,
    /// With a flat layout, the values of a step if they are as many in every episode.
    pub flat_width: Option<u64>,
}

/// The keys under a prefix, in order.
pub enum KeyChoice {
    /// Each key holds all steps of its episode.
    Spanning {
        wanted: Vec<StepKey>,
        /// They give no values, but may still show how many steps there are.
        unwanted: Vec<StepKey>,
    },
    Numbered(Vec<StepKey>),
}

impl StepKey {
    pub(super) fn new(key: FeatureKey, layout: StepLayout) -> Self {
        Self { key, layout, is_scalar: false, is_optional: false, flat_width: None }
    }

    /// The keys of the records that a numbered key stands for, with their steps. Other keys have none.
    pub fn members(&self) -> impl Iterator<Item = (&u64, &FeatureKey)> {
        let members = match &self.layout {
            StepLayout::Numbered { members } => Some(members),
            _ => None,
        };
        members.into_iter().flatten()
    }
}

/// The feature lists under the prefix or, if there are none, the ordinary features under it.
pub fn choose(
    stats: &Stats,
    prefix: Option<&str>,
    is_wanted: impl Fn(&FeatureKey) -> bool,
) -> Result<KeyChoice> {
    if stats.has_more_keys {
        let limit = grouped(limits::KEYS_IN_SCHEMA as u64);
        return Err(Error::input(format!("it has over {limit} keys, so its steps cannot be counted")));
    }
    let prefix = prefix.map(|prefix| prefix.trim_end_matches('/'));
    let keys = keys_with_steps(stats, prefix);
    if keys.is_empty() {
        return Err(no_steps(stats, prefix));
    }
    let (wanted, unwanted): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| is_wanted(key));
    if wanted.is_empty() {
        let error = Error::new(ErrorKind::NotFound, "keys= leaves out every key that has steps");
        return Err(error.advise(format_args!("add some of {}", first_few(unwanted.into_iter(), 5))));
    }

    let as_numbered = |key: &&FeatureKey| numbered_key(stats, key, prefix.unwrap_or(""));
    if let Some(keys) = wanted.iter().map(as_numbered).collect() {
        return numbered::group(keys, stats).map(KeyChoice::Numbered);
    }
    if let Some(key) = wanted.iter().find(|key| key.name().ends_with(b"/ragged_row_lengths_1")) {
        let cause = format!("{key} tells of sequences of sequences within a step, which cannot be split");
        return Err(Error::input(cause).advise("keys= leaves them out"));
    }
    let spanning = |key: &FeatureKey| StepKey::new(key.clone(), layout_of(key, stats));
    Ok(KeyChoice::Spanning {
        wanted: wanted.into_iter().map(spanning).collect(),
        unwanted: unwanted.into_iter().map(spanning).collect(),
    })
}

fn keys_with_steps<'s>(stats: &'s Stats, prefix: Option<&str>) -> Vec<&'s FeatureKey> {
    let keys_that = |passes: &dyn Fn(&FeatureKey) -> bool| -> Vec<&'s FeatureKey> {
        stats
            .keys
            .keys()
            .filter(|key| stats.keys[key].present > 0 && stats.keys[key].role != Role::Stacked && passes(key))
            .collect()
    };
    let mut keys = keys_that(&|key| key.is_steps() && lies_under(key, prefix.unwrap_or("")));
    if keys.is_empty() {
        keys = keys_that(&|key| lies_under(key, prefix.unwrap_or(USUAL_PREFIX)));
    }
    if keys.is_empty() && prefix.is_none() {
        keys = keys_that(&|key| numbered_key(stats, key, "").is_some());
    }
    keys
}

/// A key that is declared a list holds steps itself, and its number is that of an agent or a camera.
fn numbered_key(stats: &Stats, key: &FeatureKey, prefix: &str) -> Option<NumberedKey> {
    if stats.keys[key].is_list { None } else { NumberedKey::parse(key, prefix) }
}

/// A prefix is whole parts of a key: `steps` is none of `steps_taken`. Every key lies under the empty one.
fn lies_under(key: &FeatureKey, prefix: &str) -> bool {
    let Some(rest) = key.name().strip_prefix(prefix.as_bytes()) else { return false };
    prefix.is_empty() || rest.is_empty() || rest.starts_with(b"/")
}

fn layout_of(key: &FeatureKey, stats: &Stats) -> StepLayout {
    if key.is_steps() {
        return StepLayout::FeatureList;
    }
    if let Some(sequence) = key.name().strip_suffix(b"/ragged_flat_values") {
        let row_lengths = FeatureKey::new([sequence, b"/ragged_row_lengths_0"].concat());
        if stats.keys.contains_key(&row_lengths) {
            return StepLayout::Ragged { row_lengths };
        }
    }
    match elements_behind_first_axis(&stats.keys[key]) {
        Some(elements_per_step) => StepLayout::FirstAxis { elements_per_step },
        None => StepLayout::Flat,
    }
}

/// None unless the key is one array in each record, in a shape that somebody has stated.
fn elements_behind_first_axis(stats: &KeyStats) -> Option<u64> {
    let rank = stats.dims()?.len();
    let has_stated_shape = match stats.nature() {
        Nature::Numbers(_) => rank >= 2,
        Nature::Array(_) => {
            let is_one_value = !stats.is_list && stats.length.max == 1;
            // Sibling features state the shape of a picture, whose first axis is its rows.
            is_one_value && rank >= 1 && !stats.origins.contains(&Origin::Siblings)
        }
        _ => false,
    };
    if !has_stated_shape {
        return None;
    }
    let elements = stats.fixed_dims(1)?.iter().fold(1, |product: u64, &dim| product.saturating_mul(dim));
    (elements > 0).then_some(elements)
}

fn no_steps(stats: &Stats, prefix: Option<&str>) -> Error {
    let cause = match prefix {
        Some(prefix) => format!("no key lies under {}", quoted(prefix)),
        None => format!("it has no feature lists, and no key lies under {USUAL_PREFIX}/ or a number"),
    };
    let mut first_parts = BTreeSet::new();
    for key in stats.keys.keys() {
        first_parts.extend(key.name().split(|&byte| byte == b'/').next());
    }
    let error = Error::new(ErrorKind::NotFound, cause);
    if first_parts.is_empty() {
        return error.advise("its records have no keys");
    }
    let prefixes = first_few(first_parts.into_iter().map(|part| quoted(&key_text(part))), 8);
    error.advise(format_args!("give the prefix of the keys that have steps; there are {prefixes}"))
}
