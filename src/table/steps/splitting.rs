//! Cutting one feature of an episode into the values of its steps.
//!
//! The feature is interpreted whole, so a step has the type and the bytes that the episode shows for it.

use std::collections::BTreeMap;
use std::iter;

use super::keys::{StepKey, StepLayout};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Data, Shape, shape_text};
use crate::message::{FeatureKey, List, Value};
use crate::render::npy;
use crate::runtime::text::counted;
use crate::table::description::StoredValue;
use crate::table::{Record, TypedArray, TypedFeature, TypedValue};

/// One key's value in each step. It ends at once if the episode lacks the key.
pub type StepValues<'r> = Box<dyn Iterator<Item = Option<StoredValue>> + 'r>;

/// `length` is the number of steps that the scan found in this record, and is not 0.
pub fn split<'r>(record: &'r Record, key: &'r StepKey, length: u64) -> Result<StepValues<'r>> {
    let splitter = Splitter { record, is_scalar: key.is_scalar, length };
    match (&key.layout, record.feature(&key.key)) {
        (StepLayout::Numbered { members }, _) => Ok(splitter.numbered(members)),
        (_, None) => Ok(absent()),
        (StepLayout::FeatureList, Some(feature)) => Ok(splitter.feature_list(feature)),
        (StepLayout::Ragged { row_lengths }, Some(feature)) => splitter.ragged(feature, row_lengths),
        (_, Some(feature)) if feature.value_count() == 0 => Ok(absent()),
        (StepLayout::FirstAxis { .. }, Some(feature)) if holds_bytes(feature) => splitter.tensor(feature),
        (StepLayout::FirstAxis { .. } | StepLayout::Flat, Some(feature)) => splitter.flat(feature),
    }
}

#[derive(Clone, Copy)]
struct Splitter<'r> {
    record: &'r Record,
    is_scalar: bool,
    length: u64,
}

impl<'r> Splitter<'r> {
    fn numbered(self, members: &'r BTreeMap<u64, FeatureKey>) -> StepValues<'r> {
        Box::new((0..self.length).map(move |step| {
            let feature = self.record.feature(members.get(&step)?)?;
            let value = if self.is_scalar { feature.scalar() } else { feature.list() };
            Some(self.stored(&value?))
        }))
    }

    fn feature_list(self, feature: TypedFeature<'r>) -> StepValues<'r> {
        let lists = feature.lists();
        match feature.list() {
            None => absent(),
            Some(TypedValue::List(steps)) => {
                self.each(steps.into_iter().zip(lists).map(move |(step, list)| match list {
                    List::Bytes(_) => self.joined(items_of(step)),
                    _ => step,
                }))
            }
            Some(TypedValue::Array(whole)) if matches!(whole.unresized().data, Data::Numbers(_)) => {
                let mut shape = Shape::from_slice(&whole.shape()[1..]);
                if self.is_scalar && shape[..] == [1] {
                    shape.clear();
                }
                self.each(lists.iter().map(move |&list| numbers(list, whole.dtype(), shape.clone())))
            }
            Some(stack) => self.items(stack, lists.iter().map(List::len)),
        }
    }

    fn flat(self, feature: TypedFeature<'r>) -> Result<StepValues<'r>> {
        let per_step = feature.value_count() / self.length as usize;
        match feature.list() {
            None => Ok(absent()),
            Some(TypedValue::Array(whole)) if !holds_bytes(feature) => {
                let shape = match whole.shape() {
                    [] | [_] if self.is_scalar => Shape::new(),
                    [] | [_] => Shape::from_slice(&[per_step as u64]),
                    shape => self.shape_of_a_step(shape)?,
                };
                Ok(self.numbers(feature, whole.dtype(), iter::repeat(shape)))
            }
            Some(whole) => Ok(self.items(whole, iter::repeat(per_step))),
        }
    }

    fn ragged(self, feature: TypedFeature<'r>, row_lengths: &FeatureKey) -> Result<StepValues<'r>> {
        let Some(whole) = feature.list() else { return Ok(absent()) };
        let stated = self.record.feature(row_lengths).map_or(List::Unset, |lengths| lengths.lists()[0]);
        // A negative length becomes one that no feature has.
        let rows_of_steps: Vec<u64> = stated.ints().map(i64::cast_unsigned).collect();
        let stated_rows = rows_of_steps.iter().fold(0, |sum: u64, &rows| sum.saturating_add(rows));
        let rows = match &whole {
            TypedValue::Array(array) => array.shape().first().copied(),
            _ => Some(feature.value_count() as u64),
        };
        if rows != Some(stated_rows) {
            let error = Error::input(format!("it does not have the rows that {row_lengths} states"));
            return Err(error.advise("keys= leaves it out"));
        }
        match whole {
            TypedValue::Array(whole) if !holds_bytes(feature) => {
                let dtype = whole.dtype();
                let shapes = rows_of_steps.into_iter().map(move |rows| {
                    let mut shape = Shape::from_slice(whole.shape());
                    shape[0] = rows;
                    shape
                });
                Ok(self.numbers(feature, dtype, shapes))
            }
            whole => Ok(self.items(whole, rows_of_steps.into_iter().map(|rows| rows as usize))),
        }
    }

    /// For a feature whose one value is an array of all steps.
    fn tensor(self, feature: TypedFeature<'r>) -> Result<StepValues<'r>> {
        let Some(TypedValue::Array(whole)) = feature.value() else {
            return Err(Error::input("it is no array here").advise("keys= leaves it out"));
        };
        if whole.size() == 0 {
            return Ok(absent());
        }
        let shape = self.shape_of_a_step(whole.shape())?;
        let bytes = npy::bytes(whole.unresized())?;
        let step_bytes = bytes.len() / self.length as usize;
        Ok(Box::new((0..self.length as usize).map(move |step| {
            let elements = &bytes[step * step_bytes..][..step_bytes];
            Some(self.stored(&typed(Array::raw(whole.dtype(), &shape, elements))))
        })))
    }

    fn shape_of_a_step(self, whole: &[u64]) -> Result<Shape> {
        if whole.first() == Some(&self.length) {
            return Ok(Shape::from_slice(&whole[1..]));
        }
        let steps = counted(self.length, "step");
        let cause = format!("its shape is {}, but the episode has {steps}", shape_text(whole));
        Err(Error::input(cause).advise("keys= leaves it out"))
    }

    /// Gives each step as many of a feature's numbers as its shape takes.
    fn numbers(
        self,
        feature: TypedFeature<'r>,
        dtype: DType,
        shapes: impl Iterator<Item = Shape> + 'r,
    ) -> StepValues<'r> {
        let mut rest = feature.lists()[0];
        self.each(shapes.map(move |shape| {
            let count: u64 = shape.iter().product();
            numbers(rest.take_numbers(count as usize), dtype, shape)
        }))
    }

    /// Gives each step its count of a feature's bytes values.
    fn items(self, whole: TypedValue<'r>, counts: impl Iterator<Item = usize> + 'r) -> StepValues<'r> {
        let mut rest = items_of(whole).into_iter();
        self.each(counts.map(move |count| self.joined(rest.by_ref().take(count).collect())))
    }

    /// The bytes values of one step as one value.
    fn joined(self, mut items: Vec<TypedValue<'r>>) -> TypedValue<'r> {
        if self.is_scalar && items.len() == 1 {
            return items.remove(0);
        }
        let arrays = items.iter().map(|item| match item {
            TypedValue::Array(array) => Some(array.unresized()),
            _ => None,
        });
        match Array::stack(arrays) {
            Some(stack) => typed(stack),
            None => TypedValue::List(items),
        }
    }

    fn each(self, steps: impl Iterator<Item = TypedValue<'r>> + 'r) -> StepValues<'r> {
        Box::new(steps.map(move |value| Some(self.stored(&value))))
    }

    fn stored(self, value: &TypedValue) -> StoredValue {
        StoredValue::of(value, self.record.payload())
    }
}

fn absent<'r>() -> StepValues<'r> {
    Box::new(iter::empty())
}

/// For a feature that is no feature list.
fn holds_bytes(feature: TypedFeature) -> bool {
    matches!(feature.lists(), [List::Bytes(_)])
}

/// Each bytes value, however they were stacked or nested.
fn items_of(value: TypedValue<'_>) -> Vec<TypedValue<'_>> {
    match value {
        TypedValue::List(values) => values.into_iter().flat_map(items_of).collect(),
        TypedValue::Array(array) => match &array.unresized().data {
            Data::Stack(parts) => parts.iter().cloned().map(typed).collect(),
            Data::Octets(bytes) => bytes.iter().map(|byte| typed(Array::raw(DType::U8, &[], byte))).collect(),
            _ => vec![TypedValue::Array(array)],
        },
        TypedValue::Text(_) | TypedValue::Bytes(_) => vec![value],
    }
}

fn numbers(list: List<'_>, dtype: DType, shape: Shape) -> TypedValue<'_> {
    typed(Array { dtype, shape, data: Data::Numbers(Value::List(list)) })
}

fn typed(array: Array<'_>) -> TypedValue<'_> {
    TypedValue::Array(TypedArray::new(array))
}
