//! Which arrays a feature has, from what the scan learnt of it.

use super::array_spec::{ArrayKind, ArraySpec, ElementSource, Recipe};
use super::resizing::{PictureMode, Resizing, holds_classes};
use super::scanned::ScannedTable;
use crate::meaning::{DType, Shape};
use crate::message::FeatureKey;
use crate::scan::{KeyStats, Nature, Stats};

pub struct FeatureArrays<'a> {
    table: &'a ScannedTable,
    key: &'a FeatureKey,
    stats: &'a KeyStats,
    elements: ElementSource,
}

impl<'a> FeatureArrays<'a> {
    /// None if no record has the key.
    pub fn of(table: &'a ScannedTable, all_stats: &'a Stats, key: &'a FeatureKey) -> Option<Self> {
        let stats = all_stats.keys.get(key).filter(|stats| stats.present > 0)?;
        let elements = match stats.nature() {
            Nature::Numbers(dtype) => ElementSource::Numbers(dtype),
            Nature::Picture(dtype) | Nature::Array(dtype) => ElementSource::Arrays(dtype),
            _ => ElementSource::Bytes,
        };
        Some(Self { table, key, stats, elements })
    }

    /// All but the resized ones, the most natural first. Text has none.
    pub fn all(&self) -> Vec<ArraySpec> {
        if self.stats.nature().is_text() {
            return Vec::new();
        }
        let mut arrays = self.of_elements();
        if self.stats.holds_octets()
            && let Some(bytes) = arrays.first_mut().filter(|first| first.kind() == ArrayKind::Bytes)
        {
            bytes.is_listed = false;
            let elements = ElementSource::Numbers(DType::U8);
            let whole = ArraySpec::new(
                self.table,
                self.key,
                self.stats,
                elements,
                Recipe::Whole,
                &bytes.shape()[1..2],
            );
            arrays.insert(0, whole);
        }
        arrays
    }

    /// The bytes that a text is stored as. None of them is listed.
    pub fn of_stored_text(&self) -> Vec<ArraySpec> {
        if !self.stats.nature().is_text() || self.stats.total.values == 0 {
            return Vec::new();
        }
        self.of_elements().into_iter().map(|array| array.listed_if(false)).collect()
    }

    fn of_elements(&self) -> Vec<ArraySpec> {
        let mut arrays = Vec::new();
        let whole_shape = self.whole_shape();
        if let Some(shape) = &whole_shape {
            arrays.push(self.array(Recipe::Whole, shape));
        }
        let is_single_number = self.is_single_number();
        if is_single_number {
            arrays.push(self.array(Recipe::Filled, &[]).listed_if(whole_shape.is_none()));
            arrays.push(self.array(Recipe::Present, &[]).listed_if(whole_shape.is_none()));
        }
        let has_plainer_form = whole_shape.is_some() || is_single_number;
        for array in self.ragged_arrays() {
            arrays.push(array.listed_if(self.stats.is_list || !has_plainer_form));
        }
        arrays
    }

    /// The values end to end, and what it takes to cut them into rows again.
    fn ragged_arrays(&self) -> Vec<ArraySpec> {
        if let Some(entry_shape) = self.entry_shape().filter(|shape| !shape.contains(&0)) {
            let elements_per_entry = entry_shape.iter().product();
            let values = self.array(Recipe::Values, &entry_shape);
            return vec![values, self.array(Recipe::ValueOffsets { elements_per_entry }, &[])];
        }
        let mut arrays = vec![self.array(Recipe::Values, &[])];
        if self.key.is_steps {
            arrays.push(self.array(Recipe::StepCounts, &[]));
            arrays.push(self.array(Recipe::StepOffsets, &[]));
            return arrays;
        }
        arrays.push(self.array(Recipe::ValueOffsets { elements_per_entry: 1 }, &[]));
        if let Some(rank) = self.rank().filter(|&rank| rank >= 2) {
            arrays.push(self.array(Recipe::Shapes, &[rank as u64]));
        }
        arrays
    }

    /// Its pictures at one size. None if it has no pictures, or the size is over a limit.
    pub fn resized(&self, width: u32, height: u32) -> Option<ArraySpec> {
        let mode = PictureMode::of_all(self.stats, holds_classes(self.key, &self.table.dataset().rules))?;
        let resizing = Resizing::new(mode, height, width)?;
        let elements = ElementSource::Arrays(resizing.dtype);
        let recipe = Recipe::Resized(resizing.resize);
        Some(
            ArraySpec::new(self.table, self.key, self.stats, elements, recipe, &resizing.shape)
                .listed_if(false),
        )
    }

    fn array(&self, recipe: Recipe, entry_shape: &[u64]) -> ArraySpec {
        ArraySpec::new(self.table, self.key, self.stats, self.elements, recipe, entry_shape)
    }

    fn is_single_number(&self) -> bool {
        matches!(self.elements, ElementSource::Numbers(_))
            && !self.stats.is_list
            && self.stats.length.max == 1
            && self.stats.dims().is_some_and(|dims| dims.len() < 2)
    }

    /// The number of dimensions of each record's value.
    fn rank(&self) -> Option<usize> {
        if let Some(dims) = self.stats.dims() {
            return Some(dims.len());
        }
        // Grey pictures among coloured ones have an axis less, and are given a channel.
        let are_all_pictures = self.elements != ElementSource::Bytes
            && self.stats.pictures > 0
            && self.stats.pictures + self.stats.odd >= self.stats.present;
        are_all_pictures.then_some(3)
    }

    /// The size of opaque values, if they have one and are a step or a list entry each.
    fn opaque_size(&self) -> Option<u64> {
        self.stats.kind()?;
        if self.key.is_steps && self.stats.step_length.fixed() != Some(1) {
            return None;
        }
        self.stats.value_size.fixed()
    }

    /// The shape that the key has in every intact record, if there is one.
    fn whole_shape(&self) -> Option<Shape> {
        let stats = self.stats;
        let is_opaque = self.elements == ElementSource::Bytes;
        let records_with_it = if is_opaque { stats.present } else { stats.shaped + stats.odd };
        if records_with_it != self.table.intact_rows() {
            return None;
        }
        let mut shape = if is_opaque {
            Shape::from_slice(&[stats.stored_length()?, self.opaque_size()?])
        } else {
            stats.fixed_dims(0)?
        };
        // One value is stored as a list of one. That axis goes, unless somebody declared it.
        let is_one_value = shape.first() == Some(&1) && !stats.is_list;
        if is_one_value && (is_opaque || stats.origins.is_empty()) {
            shape.remove(0);
        }
        Some(shape)
    }

    /// The shape of one entry of the values. None if only single elements can be laid end to end.
    fn entry_shape(&self) -> Option<Shape> {
        let stats = self.stats;
        match self.elements {
            ElementSource::Bytes if stats.is_list || stats.length.max > 1 => {
                Some(Shape::from_slice(&[self.opaque_size()?]))
            }
            ElementSource::Bytes => None,
            ElementSource::Arrays(_) if stats.are_single_pictures() => stats.fixed_dims(0),
            _ if self.key.is_steps && stats.step_length.fixed().is_none() => None,
            _ => stats.fixed_dims(1),
        }
    }
}
