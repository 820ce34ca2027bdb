//! Whether a record is an episode, and which of its features go in step with it.

use std::collections::BTreeMap;

use super::looks::Film;
use super::numbers::numbers_of;
use crate::meaning::{Form, Reading};
use crate::message::{Role, Value};

/// Where RLDS keeps the steps of an episode, end to end.
const STEPS_FOLDER: &[u8] = b"steps/";

/// The number of steps that most of these features have. None unless it is two at least.
pub fn length(reading: &Reading, positions: &[usize]) -> Option<u64> {
    let mut votes = BTreeMap::<u64, usize>::new();
    for &position in positions {
        if let Some(steps @ 2..) = own_steps(reading, position) {
            *votes.entry(steps).or_default() += 1;
        }
    }
    if let Some((&steps, _)) = votes.iter().max_by_key(|&(_, count)| count) {
        return Some(steps);
    }
    // Some feature has just one value for each step.
    let features = positions.iter().map(|&position| &reading.message.features[position]);
    let lengths = features.filter(|feature| feature.key.starts_with(STEPS_FOLDER));
    lengths.map(|feature| feature.value.count() as u64).filter(|&count| count >= 2).min()
}

pub fn is_in_step(reading: &Reading, position: usize, steps: u64) -> bool {
    let feature = &reading.message.features[position];
    let meaning = &reading.meanings[position];
    if let Some(film) = Film::of(meaning) {
        return film.len() as u64 == steps;
    }
    let is_named_so = feature.key.starts_with(STEPS_FOLDER);
    match (&meaning.form, numbers_of(meaning)) {
        (Form::Text, _) => (is_named_so || feature.value.is_steps()) && feature.value.count() as u64 == steps,
        (Form::Ragged(_), _) | (_, None) => false,
        (_, Some(array)) if is_named_so => array.elements() > 0 && array.elements() % steps == 0,
        (_, Some(array)) => array.elements() > 0 && array.shape.first() == Some(&steps),
    }
}

fn own_steps(reading: &Reading, position: usize) -> Option<u64> {
    // The items of a repeated message and the masks of objects do not follow one another in time.
    if reading.message.role(position) == Role::Folded || reading.scene.instance_masks == Some(position) {
        return None;
    }
    match &reading.message.features[position].value {
        Value::Steps(steps) => Some(steps.len() as u64),
        Value::List(_) => Film::of(&reading.meanings[position]).map(|film| film.len() as u64),
    }
}
