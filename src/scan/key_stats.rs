//! What is known of one key across records.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::distinct::Distinct;
use super::nature::Nature;
use super::number_range::{Extremes, NumberRange};
use super::problem::Tally;
use super::sizes::{Bounds, FeatureSizes};
use crate::meaning::{Content, DType, Data, FileType, Form, Meaning, Origin, Shape, guess, tensor};
use crate::message::{Kind, List, Role, Value};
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
    /// Records in which its value is odd, and has been set aside. They add nothing to its lengths,
    /// shapes, range and distinct values.
    pub odd: u64,
    /// Records in which one of `origins` gave it its type or shape.
    pub(super) stated: u64,
    pub role: Role,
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

/// The variant that was seen most often. Of two as common, it is the one that came first.
pub(super) fn commonest<T: Copy>(tallies: &[(T, Tally)]) -> Option<T> {
    let (variant, _) = tallies.iter().min_by_key(|(_, tally)| (Reverse(tally.count), tally.first.first()))?;
    Some(*variant)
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
    pub(super) fn new(is_class: bool, role: Role) -> Self {
        Self { role, distinct: Distinct { is_class, ..Distinct::default() }, ..Self::default() }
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

        let nature = Nature::of(meaning, sizes.values);
        self.count(record, kind, nature, sizes);
        self.is_list |= meaning.is_list;
        self.length.add(if value.is_steps() { sizes.steps } else { sizes.values });
        if meaning.origin != Origin::Stored {
            self.origins.insert(meaning.origin);
            self.stated += 1;
        }
        self.add_shape(meaning, sizes);
        self.add_files(meaning, sizes);
        if kind == Kind::Bytes {
            self.add_value_sizes(value);
            if is_one_line(value, nature) {
                self.lines += 1;
            }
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

    /// Adds one record's odd value.
    pub(super) fn add_odd(
        &mut self,
        record: u64,
        value: &Value,
        meaning: &Meaning,
        sizes: &FeatureSizes,
        cause: &str,
    ) {
        self.odd += 1;
        self.present += 1;
        self.total.add(sizes);
        let kinds: BTreeSet<Kind> = value.lists().iter().filter_map(List::kind).collect();
        for kind in kinds {
            tally_of(&mut self.kinds, kind).add(record, String::new);
        }
        let nature = Nature::of(meaning, sizes.values).expect("an odd value has a nature");
        tally_of(&mut self.natures, nature).add(record, || cause.into());
        self.add_files(meaning, sizes);
        self.add_value_sizes(value);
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
        let nature = (sizes.values > 0).then_some(Nature::Numbers(kind.into()));
        self.count(record, kind, nature, sizes);
        self.shaped += 1;
        self.add_extremes(Extremes::of_list(list, kind.into()))
    }

    #[inline]
    pub(super) fn count(&mut self, record: u64, kind: Kind, nature: Option<Nature>, sizes: &FeatureSizes) {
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

    fn add_value_sizes(&mut self, value: &Value) {
        for bytes in value.lists().iter().flat_map(List::strings) {
            self.value_size.add(bytes.len() as u64);
        }
    }

    fn add_shape(&mut self, meaning: &Meaning, sizes: &FeatureSizes) {
        match meaning.array() {
            Some(array) => self.add_dims(1, array.shape.iter().map(|&dim| Bounds::of(dim))),
            None => self.is_irregular |= sizes.values > 0,
        }
    }

    pub(super) fn add_dims(&mut self, records: u64, dims: impl ExactSizeIterator<Item = Bounds>) {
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
        self.has_media |= sizes.media.is_some();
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
            self.channels.add(pixels.as_image().map_or(1, |[_, _, channels]| channels));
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
        self.role = self.role.min(other.role);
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

pub(super) fn is_one_line(value: &Value, nature: Option<Nature>) -> bool {
    let Value::List(list) = value else { return false };
    match nature {
        Some(Nature::Text) => is_just_a_line(list.strings()),
        Some(Nature::TextTensors) => is_just_a_line(tensor::strings_in(value)),
        _ => false,
    }
}

fn is_just_a_line<'t>(mut texts: impl Iterator<Item = &'t [u8]>) -> bool {
    let Some(text) = texts.next() else { return false };
    texts.next().is_none() && !text.contains(&b'\n') && !text.contains(&b'\r')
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

    /// The kind of the values that have its [`Self::nature`]. It is present somewhere.
    pub fn usual_kind(&self) -> Kind {
        let has_the_nature = |kind: Kind| match self.nature() {
            Nature::Numbers(_) => kind != Kind::Bytes,
            Nature::Assorted => true,
            _ => kind == Kind::Bytes,
        };
        let mut kinds = self.kinds.clone();
        // Writers give an empty list whatever kind is at hand, so the commonest may have no values.
        if let Nature::Numbers(dtype) = self.nature()
            && self.origins.is_empty()
        {
            kinds.retain(|&(kind, _)| kind != Kind::Bytes && DType::from(kind) == dtype);
        }
        kinds.retain(|&(kind, _)| has_the_nature(kind));
        commonest(&kinds).or(commonest(&self.kinds)).expect("a key that is present has a kind")
    }

    /// Whether all its values are of [`Self::usual_kind`], but for odd ones.
    pub fn has_usual_values_of_one_kind(&self) -> bool {
        let nature_fixes_kind = self.nature() != Nature::Assorted && self.origins.is_empty();
        self.kinds.len() == 1 || (nature_fixes_kind && !self.step_length.is_seen())
    }

    /// Whether its values are whole files of pictures, just as they are stored.
    pub fn holds_picture_files(&self) -> bool {
        matches!(self.nature(), Nature::Picture(_))
            && self.origins.iter().all(|&origin| origin != Origin::Tensor)
    }

    pub fn has_floats(&self) -> bool {
        self.kinds.iter().any(|(kind, _)| matches!(kind, Kind::Float | Kind::Double))
    }

    /// Whether it is one float in a record, and a few whole numbers come again and again.
    pub fn holds_floats_as_classes(&self) -> bool {
        let distinct = self.distinct.ints.len() as u64;
        self.has_floats() && !self.step_length.is_seen() && distinct > 1 && 2 * distinct <= self.present
    }

    /// Whether it has floats that are no classes, as the target of a regression does.
    pub fn holds_measurements(&self) -> bool {
        self.has_floats() && self.distinct.is_over_limit
    }

    /// Whether it is lists of one-byte values, of which nothing more has been said.
    pub fn holds_octets(&self) -> bool {
        let are_bytes =
            self.kind() == Some(Kind::Bytes) && matches!(self.nature(), Nature::Opaque | Nature::Assorted);
        let are_lists = self.length.max > 1 && !self.step_length.is_seen();
        are_bytes && are_lists && self.value_size.fixed() == Some(1) && self.origins.is_empty()
    }

    /// Whether it is the steps of folded items, and each has one value.
    pub fn has_single_steps(&self) -> bool {
        self.role != Role::Stored && self.step_length.fixed() == Some(1)
    }

    /// Whether some of its values may have a guess.
    pub fn may_be_undescribed(&self) -> bool {
        let longest_list = if self.step_length.is_seen() { self.step_length.max } else { self.length.max };
        match self.nature() {
            _ if self.stated == self.present => false,
            Nature::Opaque | Nature::Assorted => true,
            Nature::Numbers(_) => longest_list >= guess::FEWEST_NUMBERS as u64,
            Nature::Text => self.value_size.max >= guess::FEWEST_BASE64_BYTES as u64,
            _ => false,
        }
    }

    /// Whether it has exactly one value wherever it has a kind, and is no list by nature.
    pub fn is_scalar(&self) -> bool {
        !self.is_list && self.length.fixed() == Some(1)
    }

    /// What its values are, but for odd ones.
    pub fn nature(&self) -> Nature {
        let of_values = if self.odd > 0 {
            self.commonest_nature()
        } else {
            self.natures.iter().map(|(nature, _)| *nature).reduce(Nature::joined)
        };
        of_values.unwrap_or(match self.kind() {
            Some(Kind::Bytes) => Nature::Text,
            Some(kind) => Nature::Numbers(kind.into()),
            None => Nature::Assorted,
        })
    }

    /// Whether each of its arrays is one picture. An odd value may be one too.
    pub fn are_single_pictures(&self) -> bool {
        self.pictures == self.shaped || (self.pictures > self.shaped && self.odd > 0)
    }

    pub(super) fn commonest_nature(&self) -> Option<Nature> {
        commonest(&self.natures)
    }

    pub(super) fn records_of(&self, wanted: Nature) -> u64 {
        self.natures.iter().find(|(nature, _)| *nature == wanted).map_or(0, |(_, tally)| tally.count)
    }

    pub(super) fn records_with_a_nature(&self) -> u64 {
        self.natures.iter().map(|(_, tally)| tally.count).sum()
    }

    /// Its number of values or steps, if that is the same wherever it has a kind, odd or not.
    pub fn stored_length(&self) -> Option<u64> {
        let length = self.length.fixed()?;
        let total = if self.step_length.is_seen() { self.total.steps } else { self.total.values };
        (self.odd == 0 || total == length * self.present).then_some(length)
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
