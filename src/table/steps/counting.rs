//! How many steps each episode has, from the sizes that the scan kept.
//!
//! An Example does not say so. It has as many as the key with the fewest values, and each other
//! key must have a whole number of values for each of them.

use super::keys::{StepKey, StepLayout};
use crate::error::{Error, Result};
use crate::message::Kind;
use crate::runtime::limits;
use crate::runtime::text::{counted, grouped, printable};
use crate::scan::Stats;
use crate::table::ScannedTable;

/// The steps of a damaged episode cannot be counted, and leaving them out would renumber the rest.
pub fn require_all_intact(table: &ScannedTable) -> Result<()> {
    if table.scan.damaged == 0 {
        return Ok(());
    }
    for slice in table.slices() {
        if let Some(&row) = slice.rows.iter().find(|row| row.is_damaged) {
            let error = Error::damaged("it is damaged, so its steps cannot be counted");
            return Err(slice.blame(row, error).advise("skip_damaged=True leaves out damaged episodes"));
        }
    }
    Ok(())
}

/// The length of each episode. It also tells each wanted key what it is in a step.
pub fn count_steps(table: &ScannedTable, wanted: &mut [StepKey], unwanted: &[StepKey]) -> Result<Vec<u64>> {
    let all_stats = table.stats()?;
    let lengths = lengths_of(table, &all_stats, wanted, unwanted)?;
    // A tensor of a few bytes can state any number of steps.
    if let Some(episode) = lengths.iter().position(|&length| length > limits::STEPS_IN_RECORD as u64) {
        let limit = grouped(limits::STEPS_IN_RECORD as u64);
        let cause = format!("its {} are over the limit of {limit}", counted(lengths[episode], "step"));
        return Err(blame(table, episode, Error::input(cause)));
    }

    for position in 0..wanted.len() {
        let key = &wanted[position];
        let counts = counts_of(table, key)?;
        let mut episodes = counts.iter().zip(&lengths);
        if let Some(episode) = episodes.position(|(&count, &length)| !fits(key, count, length)) {
            let all_keys = wanted.iter().chain(unwanted);
            return Err(disagreement(table, all_keys, key, episode, lengths[episode])?);
        }
        settle(&mut wanted[position], &all_stats, &counts, &lengths);
    }
    Ok(lengths)
}

fn lengths_of(
    table: &ScannedTable,
    all_stats: &Stats,
    wanted: &[StepKey],
    unwanted: &[StepKey],
) -> Result<Vec<u64>> {
    let has_longer_keys = wanted.iter().chain(unwanted).any(|key| all_stats.keys[&key.key].length.max > 1);
    // Every count is a multiple of one, so such a key would make each episode a single step.
    let is_of_the_episode = |key: &StepKey| {
        let stats = &all_stats.keys[&key.key];
        has_longer_keys && key.layout == StepLayout::Flat && !stats.is_list && stats.length.max == 1
    };
    if let Some(StepKey { key, .. }) = wanted.iter().find(|key| is_of_the_episode(key)) {
        let error = Error::input(format!("{key} has one value for each episode, and not for each step"));
        let advice = "keys= leaves it out; if each episode is one step, give it the hint \"list\"";
        return Err(error.about(printable(&table.dataset().name)).advise(advice));
    }

    let mut lengths = vec![0; table.len() as usize];
    for key in wanted {
        lower_to(&mut lengths, &counts_of(table, key)?);
    }

    // Leaving out keys should not renumber the steps: wanting just the actions, of seven numbers
    // each, must not make seven times as many. So every other key counts too, if it agrees.
    let may_be_multiples = wanted.iter().all(|key| key.layout == StepLayout::Flat);
    let agree = |length: u64, count: u64| {
        length == 0 || count == 0 || length == count || (may_be_multiples && length.is_multiple_of(count))
    };
    for key in unwanted.iter().filter(|key| !is_of_the_episode(key)) {
        let counts = counts_of(table, key)?;
        if lengths.iter().zip(&counts).all(|(&length, &count)| agree(length, count)) {
            lower_to(&mut lengths, &counts);
        }
    }
    Ok(lengths)
}

/// Each episode's steps; with a flat layout, a multiple of them. It is 0 where the key is absent or empty.
fn counts_of(table: &ScannedTable, key: &StepKey) -> Result<Vec<u64>> {
    let counted_key = match &key.layout {
        StepLayout::Ragged { row_lengths } => row_lengths,
        _ => &key.key,
    };
    let mut counts = Vec::with_capacity(table.len() as usize);
    for slice in table.slices() {
        slice.each_sizes(counted_key, |_, sizes| {
            counts.push(sizes.map_or(0, |sizes| match key.layout {
                StepLayout::FeatureList => sizes.steps,
                StepLayout::FirstAxis { elements_per_step } => sizes.elements / elements_per_step,
                _ => sizes.values,
            }));
            Ok(())
        })?;
    }
    Ok(counts)
}

/// Makes each length the lesser of itself and a count. In both, 0 says nothing.
fn lower_to(lengths: &mut [u64], counts: &[u64]) {
    for (length, &count) in lengths.iter_mut().zip(counts) {
        if count > 0 && (*length == 0 || count < *length) {
            *length = count;
        }
    }
}

fn fits(key: &StepKey, count: u64, length: u64) -> bool {
    match key.layout {
        StepLayout::Flat => count.is_multiple_of(length),
        _ => count == 0 || count == length,
    }
}

/// For a key whose counts fit the lengths.
fn settle(key: &mut StepKey, all_stats: &Stats, counts: &[u64], lengths: &[u64]) {
    let episodes = || counts.iter().zip(lengths);
    key.is_optional = episodes().any(|(&count, &length)| count == 0 && length > 0);
    if key.layout == StepLayout::Flat {
        let mut widths = episodes().filter(|&(&count, _)| count > 0).map(|(count, length)| count / length);
        let first = widths.next();
        if widths.all(|width| Some(width) == first) {
            key.flat_width = first;
        }
    }
    let stats = &all_stats.keys[&key.key];
    key.is_scalar = match key.layout {
        StepLayout::FeatureList => stats.step_length.fixed() == Some(1),
        StepLayout::FirstAxis { elements_per_step } => {
            elements_per_step == 1 || stats.kind() == Some(Kind::Bytes)
        }
        _ => key.flat_width == Some(1),
    };
}

/// The error for a key that does not fit an episode's length. It names the key that gave the length too.
fn disagreement<'k>(
    table: &ScannedTable,
    all_keys: impl Iterator<Item = &'k StepKey>,
    misfit: &StepKey,
    episode: usize,
    length: u64,
) -> Result<Error> {
    let spelt = |key: &StepKey, count: u64| {
        let unit = if key.layout == StepLayout::Flat { "value" } else { "step" };
        format!("{} has {}", key.key, counted(count, unit))
    };
    let count = counts_of(table, misfit)?[episode];
    let mut cause = format!("its keys disagree on its steps: {}", spelt(misfit, count));
    for key in all_keys {
        if counts_of(table, key)?[episode] == length {
            cause = format!("{cause}, but {}", spelt(key, length));
            break;
        }
    }
    let advice = match misfit.layout {
        StepLayout::FeatureList => "keys= leaves one of them out",
        _ => "keys= leaves one of them out, and a hint such as \"float32[-1,7]\" states a step's shape",
    };
    Ok(blame(table, episode, Error::input(cause)).advise(advice))
}

fn blame(table: &ScannedTable, episode: usize, error: Error) -> Error {
    let slice = table.row(episode as u64).expect("every episode is a row of the table");
    slice.blame(slice.rows[0], error)
}
