//! The arrays that a key has by its guess. They rest on the ordinary scan, which knows nothing of guesses.

use std::sync::Arc;

use super::array_spec::{ArraySpec, ElementSource, Recipe};
use super::scanned::ScannedTable;
use crate::error::{Error, Result};
use crate::meaning::guess::{Guesses, KeyGuess, shape_of_a_value};
use crate::meaning::{Array, Data, Meaning, Shape};
use crate::message::{Feature, FeatureKey, Kind, Message};
use crate::scan::{KeyStats, Stats, stored_size};

/// How the rows of such an array are read.
#[derive(Clone)]
pub(super) struct GuessedRows {
    guesses: Arc<Guesses>,
    /// What each value or step must have, if the array's shape counts on that.
    value_shape: Option<Shape>,
    /// The array's size counts on each stored byte being one of its own.
    is_as_stored: bool,
}

pub struct GuessedKey<'a> {
    table: &'a ScannedTable,
    key: &'a FeatureKey,
    stats: &'a KeyStats,
    guesses: &'a Arc<Guesses>,
    guess: &'a KeyGuess,
}

pub fn unfit_guess() -> Error {
    let error = Error::damaged("the guess, which is from the first records, does not fit it");
    error.advise("--as says what the key holds")
}

impl GuessedRows {
    pub fn meaning<'a>(&self, message: &Message<'a>, feature: &Feature<'a>) -> Result<Meaning<'a>> {
        let has_the_shape = |meaning: &Meaning| {
            self.value_shape.is_none() || shape_of_a_value(feature, meaning) == self.value_shape
        };
        // Numbers of another kind would be converted.
        let has_the_size = |meaning: &Meaning| {
            let stored: u64 = feature.value.lists().iter().map(stored_size).sum();
            !self.is_as_stored || stored == meaning.arrays().map(Array::size).sum::<u64>()
        };
        let meaning = self.guesses.meaning(message, feature);
        meaning.filter(has_the_shape).filter(has_the_size).ok_or_else(unfit_guess)
    }
}

impl<'a> GuessedKey<'a> {
    /// None if the key has no guess. Only if it may have one does this wait for the guesses.
    pub fn of(table: &'a ScannedTable, all_stats: &'a Stats, key: &'a FeatureKey) -> Result<Option<Self>> {
        let Some(stats) = all_stats.keys.get(key).filter(|stats| stats.may_be_undescribed()) else {
            return Ok(None);
        };
        let guesses = table.dataset().guesser.guesses()?;
        Ok(guesses.of_key(key.name()).map(|guess| Self { table, key, stats, guesses, guess }))
    }

    pub fn key(&self) -> &FeatureKey {
        self.key
    }

    /// An array without data, of the kind that the key has in a record in which it has this shape.
    pub fn sketch(&self, shape: &[u64]) -> Array<'static> {
        let dtype = self.guess.dtype();
        let outer_axes = shape.len().saturating_sub(self.guess.rank());
        if outer_axes == 0 || self.holds_lists_of_numbers() {
            return Array::raw(dtype, shape, &[]);
        }
        let value = Array::raw(dtype, &shape[outer_axes..], &[]);
        Array { dtype, shape: shape.into(), data: Data::Stack(vec![value]) }
    }

    pub fn guess(&self) -> &KeyGuess {
        self.guess
    }

    /// The shape that the key has in the first record that its guess fits, or one step of a stack has.
    pub fn first_shape(&self) -> Option<&[u64]> {
        let is_a_step = *self.key != self.guess.key;
        if is_a_step { self.guess.sampled_shape.as_deref() } else { self.guess.first_shape.as_deref() }
    }

    /// The shape that the key has in every record that has it, if the scan proves that.
    pub fn proven_shape(&self) -> Option<Shape> {
        let are_all_alike =
            self.stats.kind().is_some() && self.stats.odd == 0 && self.are_values_of_one_size();
        // A step that the first records lack may be of another size than theirs.
        let is_sampled =
            *self.key == self.guess.key || self.guess.fixed_inner_dims().len() == self.guess.rank();
        let is_proven = are_all_alike && is_sampled && self.guess.needs_only_the_size();
        if is_proven { self.row_shape(&self.value_shape()?) } else { None }
    }

    /// Whether its values differ in size, and must be decoded to tell by how much.
    /// Then its arrays are those of [`ScannedTable::as_guessed`].
    pub fn needs_its_own_scan(&self) -> bool {
        self.guess.is_encoded() && self.value_shape().is_none()
    }

    /// One whole array if the rows agree in shape, else the values end to end.
    pub fn arrays(&self) -> Result<Vec<ArraySpec>> {
        debug_assert!(!self.needs_its_own_scan());
        let value_shape = self.value_shape();
        let is_everywhere = self.stats.present == self.table.intact_rows();
        if is_everywhere
            && let Some(value_shape) = &value_shape
            && let Some(row_shape) = self.row_shape(value_shape)
        {
            return Ok(vec![self.array(Recipe::Whole, &row_shape, Some(value_shape))]);
        }

        let entry_shape = value_shape.clone().unwrap_or_else(|| self.guess.fixed_inner_dims());
        let elements_per_entry = entry_shape.iter().product();
        let mut values = self.array(Recipe::Values, &entry_shape, value_shape.as_ref());
        values.count_entries_by_row(self.table)?;
        let mut arrays =
            vec![values, self.array(Recipe::ValueOffsets { elements_per_entry }, &[], value_shape.as_ref())];
        let loses_an_axis = value_shape.is_none() && entry_shape.len() + 1 < self.guess.rank();
        if loses_an_axis && self.has_one_value_in_a_row() {
            arrays.push(self.array(Recipe::Shapes, &[self.guess.rank() as u64], None));
        }
        Ok(arrays)
    }

    /// That of the first records, unless it is open and the scan has seen other sizes.
    fn value_shape(&self) -> Option<Shape> {
        let shape = self.guess.sampled_shape.clone()?;
        let is_fixed = self.guess.fixed_inner_dims() == shape;
        (is_fixed || self.guess.is_encoded() || self.are_values_of_one_size()).then_some(shape)
    }

    fn holds_lists_of_numbers(&self) -> bool {
        self.stats.kind() != Some(Kind::Bytes) || self.stats.holds_octets()
    }

    fn are_values_of_one_size(&self) -> bool {
        let sizes = if !self.holds_lists_of_numbers() {
            self.stats.value_size
        } else if self.key.is_steps() {
            self.stats.step_length
        } else {
            self.stats.length
        };
        sizes.fixed().is_some()
    }

    fn has_one_value_in_a_row(&self) -> bool {
        !self.key.is_steps() && (self.holds_lists_of_numbers() || self.stats.is_scalar())
    }

    /// None unless every record has as many values or steps.
    fn row_shape(&self, value_shape: &Shape) -> Option<Shape> {
        let mut shape = Shape::new();
        if !self.has_one_value_in_a_row() {
            shape.push(self.stats.length.fixed()?);
        }
        if self.key.is_steps() && !self.holds_lists_of_numbers() {
            let values_in_a_step = self.stats.step_length.fixed()?;
            if values_in_a_step != 1 {
                shape.push(values_in_a_step);
            }
        }
        shape.extend_from_slice(value_shape);
        Some(shape)
    }

    fn array(&self, recipe: Recipe, entry_shape: &[u64], value_shape: Option<&Shape>) -> ArraySpec {
        let decoded_elements =
            if self.guess.is_encoded() { value_shape.map(|shape| shape.iter().product()) } else { None };
        let elements = ElementSource::Guessed { dtype: self.guess.dtype(), decoded_elements };
        let mut array = ArraySpec::new(self.table, self.key, self.stats, elements, recipe, entry_shape);
        array.guessed = Some(GuessedRows {
            guesses: self.guesses.clone(),
            value_shape: value_shape.cloned(),
            is_as_stored: decoded_elements.is_none(),
        });
        array
    }
}
