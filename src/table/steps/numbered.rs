//! Episodes that have keys of their own for each step: `0/action`, `1/action` and so on.
//!
//! The keys that differ only in the number make one key of the steps, which has no number.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::{StepKey, StepLayout};
use crate::error::{Error, Result};
use crate::message::FeatureKey;
use crate::scan::Stats;
use crate::table::ScannedTable;

pub struct NumberedKey {
    key: FeatureKey,
    number: u64,
    without_number: FeatureKey,
}

impl NumberedKey {
    /// None unless the key is the prefix, a number and a name, with slashes between them.
    pub fn parse(key: &FeatureKey, prefix: &str) -> Option<Self> {
        let folder = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
        let rest = key.name().strip_prefix(folder.as_bytes())?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number = str::from_utf8(&rest[..digits]).ok()?.parse().ok()?;
        let name = rest[digits..].strip_prefix(b"/")?;
        // A message of no known type has keys that are all field numbers, such as `1/2/3`.
        if name.first()?.is_ascii_digit() {
            return None;
        }
        let without_number = FeatureKey::new([folder.as_bytes(), name].concat());
        Some(Self { key: key.clone(), number, without_number })
    }
}

/// The keys of the steps, in order. The steps are the numbers that occur, rising.
pub fn group(keys: Vec<NumberedKey>, stats: &Stats) -> Result<Vec<StepKey>> {
    let numbers: BTreeSet<u64> = keys.iter().map(|key| key.number).collect();
    let step_of: BTreeMap<u64, u64> = numbers.into_iter().zip(0..).collect();
    let mut groups = BTreeMap::<FeatureKey, BTreeMap<u64, FeatureKey>>::new();
    for NumberedKey { key, number, without_number } in keys {
        let members = groups.entry(without_number).or_default();
        if let Some(other) = members.insert(step_of[&number], key.clone()) {
            let error = Error::input(format!("{other} and {key} are of the same step"));
            return Err(error.advise("keys= leaves one of them out"));
        }
    }

    let mut step_keys = Vec::new();
    for (key, members) in groups {
        let is_scalar = members.values().all(|member| stats.keys[member].is_scalar());
        step_keys.push(StepKey { is_scalar, ..StepKey::new(key, StepLayout::Numbered { members }) });
    }
    Ok(step_keys)
}

/// The length of each episode, which ends with the last step that it has a key of.
/// It also tells each key whether some step lacks it.
pub fn count_steps(table: &ScannedTable, keys: &mut [StepKey]) -> Result<Vec<u64>> {
    let mut lengths = vec![0; table.len() as usize];
    for slice in table.slices() {
        for (&step, member) in keys.iter().flat_map(StepKey::members) {
            slice.each_sizes(member, |row, sizes| {
                let length = &mut lengths[row.number as usize];
                if sizes.is_some() && *length <= step {
                    *length = step + 1;
                }
                Ok(())
            })?;
        }
    }

    let stats = table.stats()?;
    let all_steps: u64 = lengths.iter().sum();
    for key in keys {
        let steps_with_it: u64 = key.members().map(|(_, member)| stats.keys[member].present).sum();
        key.is_optional = steps_with_it < all_steps;
    }
    Ok(lengths)
}
