//! What is known of one key across records.

use std::collections::BTreeSet;

use super::distinct::Distinct;
use super::nature::Nature;
use super::number_range::{Extremes, NumberRange};
use super::problem::Tally;
use super::sizes::{Bounds, FeatureSizes};
use crate::meaning::{Content, DType, Data, FileType, Form, Meaning, Origin, Shape};
use crate::message::{Kind, List, Value};
use crate::render::media::Media;

#[derive(Default)]
pub struct KeyStats {
    /// Records in which it has a kind.
    pub present: u64,
    /// Those of them in which it has no value.
    pub empty: u64,
    pub kinds: Tallies<Kind>,
    pub natures: Tallies<Nature>,
    /// Who gave it a type or a shape.
    pub origins: BTreeSet<Origin>,
    pub is_list: bool,
    /// Its values, or its steps.
    pub length: Bounds,
    /// The values of one step.
    pub step_length: Bounds,
    /// Records in which it is one array.
    pub shaped: u64,
    /// The dimensions of those arrays.
    pub(super) dims: Vec<Bounds>,
    /// Somewhere it has another number of dimensions, or is not one array.
    pub(super) is_irregular: bool,
    /// The size of one bytes value.
    pub value_size: Bounds,
    /// The sum over all records.
    pub total: FeatureSizes,
    /// Records in which it is one line of text.
    pub lines: u64,
    /// Records in which it is one picture. The next three fields are about those pictures.
    pub pictures: u64,
    pub channels: Bounds,
    pub picture_dtypes: BTreeSet<DType>,
    pub palettes: u64,
    pub file_types: BTreeSet<FileType>,
    pub has_media: bool,
    pub range: Option<NumberRange>,
    pub distinct: Distinct,
    /// Records in which its value has been set aside, because it means something else than usual.
    pub odd: u64,
    /// Records in which one of `origins` gave it its type or shape.
    pub(super) stated: u64,
}

/// A tally for each variant that was seen, in their order. There is nearly always just one.
pub type Tallies<T> = Vec<(T, Tally)>;

#[inline]
fn tally_of<T: Ord + Copy>(tallies: &mut Tallies<T>, wanted: T) -> &mut Tally {
    let position = tallies.iter().take_while(|(variant, _)| *variant < wanted).count();
    if tallies.get(position).is_none_or(|(variant, _)| *variant != wanted) {
        tallies.insert(position, (wanted, Tally::default()));
    }
    let (_, tally) = &mut tallies[position];
    tally
}

/// Whether a feature's numbers hold NaN or infinity.
#[derive(Clone, Copy, PartialEq)]
#[must_use]
pub(super) enum Finiteness {
    AllFinite,
    SomeNotFinite,
}

/// Counting.
impl KeyStats {
    pub(super) fn new(is_class: bool) -> Self {
        Self { distinct: Distinct { is_class, ..Distinct::default() }, ..Self::default() }
    }

    /// Adds one record's feature. It has no sizes if it has no kind.
    pub(super) fn add(
        &mut self,
        record: u64,
        value: &Value,
        meaning: &Meaning,
        sizes: Option<&FeatureSizes>,
    ) -> Finiteness {
        let lists = value.lists();
        if value.is_steps() {
            for step in lists {
                self.step_length.add(step.len() as u64);
            }
        }
        let Some(sizes) = sizes else { return Finiteness::AllFinite };
        let mut kinds = lists.iter().filter_map(List::kind);
        let kind = kinds.next().expect("a feature with sizes has a kind");
        if let Some(other_kind) = kinds.find(|&other| other != kind) {
            tally_of(&mut self.kinds, other_kind).add(record, String::new);
        }

        self.count(record, kind, Nature::of(meaning, sizes.values), sizes);
        self.is_list |= meaning.is_list;
        self.has_media |= sizes.media.is_some();
        self.length.add(if value.is_steps() { sizes.steps } else { sizes.values });
        if meaning.origin != Origin::Stored {
            self.origins.insert(meaning.origin);
            self.stated += 1;
        }
        self.add_shape(meaning, sizes);
        self.add_files(meaning, sizes);
        if kind == Kind::Bytes {
            self.add_strings(value, meaning, sizes);
        }
        if matches!(kind, Kind::Int64 | Kind::Float | Kind::Double) || matches!(meaning.form, Form::Text) {
            for list in lists {
                self.distinct.add(list);
            }
        }

        let mut finiteness = Finiteness::AllFinite;
        for array in meaning.arrays() {
            if self.add_extremes(Extremes::of_array(array)) == Finiteness::SomeNotFinite {
                finiteness = Finiteness::SomeNotFinite;
            }
        }
        finiteness
    }

    /// [`Self::add`] for a list of a plain record that has the kind and the sizes of the one before.
    /// Nothing about it can be new but its values.
    #[inline]
    pub(super) fn add_repeated(
        &mut self,
        record: u64,
        kind: Kind,
        list: &List,
        sizes: &FeatureSizes,
    ) -> Finiteness {
        self.distinct.add(list);
        if kind == Kind::Bytes {
            self.count(record, kind, Some(Nature::Text), sizes);
            self.lines += 1;
            return Finiteness::AllFinite;
        }
        self.count(record, kind, Some(Nature::Numbers(kind.into())), sizes);
        self.shaped += 1;
        self.add_extremes(Extremes::of_list(list, kind.into()))
    }

    #[inline]
    fn count(&mut self, record: u64, kind: Kind, nature: Option<Nature>, sizes: &FeatureSizes) {
        self.present += 1;
        if sizes.values == 0 {
            self.empty += 1;
        }
        self.total.add(sizes);
        tally_of(&mut self.kinds, kind).add(record, String::new);
        if let Some(nature) = nature {
            tally_of(&mut self.natures, nature).add(record, String::new);
        }
    }

    #[inline]
    fn add_extremes(&mut self, extremes: Extremes) -> Finiteness {
        NumberRange::include(&mut self.range, extremes.range);
        if extremes.are_all_finite { Finiteness::AllFinite } else { Finiteness::SomeNotFinite }
    }

    fn add_strings(&mut self, value: &Value, meaning: &Meaning, sizes: &FeatureSizes) {
        let strings = || value.lists().iter().flat_map(List::strings);
        for bytes in strings() {
            self.value_size.add(bytes.len() as u64);
        }
        let is_one_text = matches!(meaning.form, Form::Text) && !value.is_steps() && sizes.values == 1;
        if is_one_text && strings().all(|text| !text.contains(&b'\n') && !text.contains(&b'\r')) {
            self.lines += 1;
        }
    }

    fn add_shape(&mut self, meaning: &Meaning, sizes: &FeatureSizes) {
        match meaning.array() {
            Some(array) => self.add_dims(1, array.shape.iter().map(|&dim| Bounds::of(dim))),
            None => self.is_irregular |= sizes.values > 0,
        }
    }

    fn add_dims(&mut self, records: u64, dims: impl ExactSizeIterator<Item = Bounds>) {
        self.is_irregular |= self.shaped > 0 && self.dims.len() != dims.len();
        self.shaped += records;
        if self.dims.len() < dims.len() {
            self.dims.resize(dims.len(), Bounds::default());
        }
        for (ours, theirs) in self.dims.iter_mut().zip(dims) {
            ours.merge(theirs);
        }
    }

    fn add_files(&mut self, meaning: &Meaning, sizes: &FeatureSizes) {
        for item in meaning.items() {
            if let Content::File { file_type, .. } = item.content {
                self.file_types.insert(file_type);
            }
        }
        if matches!(sizes.media, Some(Media::File { .. }))
            && meaning.is_picture()
            && let Some(pixels) = meaning.array()
        {
            self.pictures += 1;
            self.channels.add(pixels.shape.get(2).copied().unwrap_or(1));
            self.picture_dtypes.insert(pixels.dtype);
            if matches!(pixels.data, Data::Picture(picture, _) if picture.has_palette) {
                self.palettes += 1;
            }
        }
    }

    /// Adds the statistics of other records, which lie in this shard.
    pub(super) fn merge(&mut self, other: Self, shard: u32) {
        self.present += other.present;
        self.empty += other.empty;
        self.odd += other.odd;
        self.stated += other.stated;
        self.lines += other.lines;
        self.pictures += other.pictures;
        self.palettes += other.palettes;
        self.is_list |= other.is_list;
        self.has_media |= other.has_media;
        self.is_irregular |= other.is_irregular;
        self.total.add(&other.total);
        self.length.merge(other.length);
        self.step_length.merge(other.step_length);
        self.value_size.merge(other.value_size);
        self.channels.merge(other.channels);
        self.origins.extend(other.origins);
        self.picture_dtypes.extend(other.picture_dtypes);
        self.file_types.extend(other.file_types);
        self.distinct.merge(other.distinct);
        NumberRange::include(&mut self.range, other.range);
        for (kind, tally) in other.kinds {
            tally_of(&mut self.kinds, kind).merge(tally, shard);
        }
        for (nature, tally) in other.natures {
            tally_of(&mut self.natures, nature).merge(tally, shard);
        }
        if other.shaped > 0 {
            self.add_dims(other.shaped, other.dims.into_iter());
        }
    }
}

/// Conclusions.
impl KeyStats {
    /// The kind, if it is the same everywhere.
    pub fn kind(&self) -> Option<Kind> {
        match self.kinds[..] {
            [(kind, _)] => Some(kind),
            _ => None,
        }
    }

    pub fn has_floats(&self) -> bool {
        self.kinds.iter().any(|(kind, _)| matches!(kind, Kind::Float | Kind::Double))
    }

    /// Whether it has floats that are no classes, as the target of a regression does.
    pub fn holds_measurements(&self) -> bool {
        self.has_floats() && self.distinct.is_over_limit
    }

    /// Whether it has exactly one value wherever it has a kind, and is no list by nature.
    pub fn is_scalar(&self) -> bool {
        !self.is_list && self.length.fixed() == Some(1)
    }

    pub fn nature(&self) -> Nature {
        if self.kind().is_none() {
            return Nature::Assorted;
        }
        match self.natures[..] {
            [] => Nature::Text,
            [(nature, _)] => nature,
            _ => Nature::Assorted,
        }
    }

    /// The dimensions, if it is an array with as many of them wherever it has values.
    pub fn dims(&self) -> Option<&[Bounds]> {
        self.nature().dtype()?;
        self.regular_dims()
    }

    /// [`Self::dims`], even if the arrays differ in type.
    pub fn regular_dims(&self) -> Option<&[Bounds]> {
        let is_regular = self.shaped > 0 && !self.is_irregular;
        is_regular.then_some(&self.dims)
    }

    /// The dimensions from this one on, if they never vary.
    pub fn fixed_dims(&self, from: usize) -> Option<Shape> {
        self.dims()?.iter().skip(from).map(|dim| dim.fixed()).collect()
    }
}
