//! What is known of one key across records.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use super::part::Cell;
use super::problems::Tally;
use crate::meaning::{
    Array, Content, DType, Data, FileType, Form, Item, Meaning, Number, Origin, Shape, numbers,
};
use crate::message::{Kind, List, Value};
use crate::record::Media;
use crate::render::npy;
use crate::runtime::limits;

/// Longer text is no category, and is not counted.
const CATEGORY_BYTES: usize = 100;

/// The least and the most that was seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub min: u64,
    pub max: u64,
}

/// A meaning, without what may differ between healthy records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    Numbers(DType),
    Text,
    Picture(DType),
    Array(DType),
    File,
    Strings,
    Opaque,
    /// The values of one list differ.
    Assorted,
}

/// The values of an int or text key with their counts, while they are few.
#[derive(Default)]
pub struct Distinct {
    pub ints: BTreeMap<i64, u64>,
    pub texts: BTreeMap<Vec<u8>, u64>,
    pub is_over_limit: bool,
    /// A class key is allowed more values.
    pub(super) is_class: bool,
}

#[derive(Default)]
pub struct KeyStats {
    /// Records in which it has a kind.
    pub present: u64,
    pub empty: u64,
    pub kinds: Vec<(Kind, Tally)>,
    pub natures: Vec<(Nature, Tally)>,
    pub origins: BTreeSet<Origin>,
    pub is_list: bool,
    /// Values, or steps.
    pub length: Span,
    pub step_length: Span,
    /// Records in which it is one array, and that array's dimensions.
    pub shaped: u64,
    pub(super) dims: Vec<Span>,
    /// Somewhere it has another number of dimensions, or is not one array.
    pub(super) is_irregular: bool,
    /// The size of one bytes value.
    pub value_size: Span,
    /// The sum of all cells.
    pub total: Cell,
    /// Records in which it is one line of text.
    pub lines: u64,
    /// Records in which it is one picture, and those pictures' channels.
    pub pictures: u64,
    pub channels: Span,
    pub picture_dtypes: BTreeSet<DType>,
    pub palettes: u64,
    pub file_types: BTreeSet<FileType>,
    pub has_media: bool,
    pub range: Option<(Number, Number)>,
    pub distinct: Distinct,
}

impl Default for Span {
    fn default() -> Self {
        Self { min: u64::MAX, max: 0 }
    }
}

impl Span {
    fn add(&mut self, value: u64) {
        self.merge(Self { min: value, max: value });
    }

    fn merge(&mut self, other: Self) {
        *self = Self { min: self.min.min(other.min), max: self.max.max(other.max) };
    }

    pub fn fixed(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_seen(self) -> bool {
        self.min <= self.max
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.min < self.max { write!(f, "{}..{}", self.min, self.max) } else { write!(f, "{}", self.max) }
    }
}

impl Nature {
    /// None for an empty list of bytes, which could be a list of anything.
    fn of(meaning: &Meaning, values: u64) -> Option<Self> {
        let of_item = |item: &Item| match &item.content {
            Content::Text => Self::Text,
            Content::File { pixels: Some(pixels), .. } => Self::Picture(pixels.dtype),
            Content::File { .. } => Self::File,
            Content::Array(array) => Self::Array(array.dtype),
            Content::Strings { .. } => Self::Strings,
            Content::Opaque => Self::Opaque,
        };
        match &meaning.form {
            Form::Numbers(array) | Form::Ragged(array) => Some(Self::Numbers(array.dtype)),
            Form::Text => (values > 0).then_some(Self::Text),
            Form::Unsorted => Some(Self::Assorted),
            _ => meaning.items().iter().map(of_item).reduce(|a, b| if a == b { a } else { Self::Assorted }),
        }
    }

    pub fn dtype(self) -> Option<DType> {
        if let Self::Numbers(dtype) | Self::Picture(dtype) | Self::Array(dtype) = self {
            Some(dtype)
        } else {
            None
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Numbers(_) => "numbers",
            Self::Text => "text",
            Self::Picture(_) => "picture",
            Self::Array(_) => "array",
            Self::File => "file",
            Self::Strings => "strings",
            Self::Opaque => "bytes",
            Self::Assorted => "mixed",
        }
    }
}

impl Distinct {
    fn limit(&mut self, is_over: bool) {
        let most = if self.is_class { limits::CLASSES } else { limits::DISTINCT_VALUES };
        if is_over || self.ints.len() + self.texts.len() > most {
            *self = Self { is_over_limit: true, ..Self::default() };
        }
    }

    fn add(&mut self, list: &List) {
        let (mut ints, mut texts) = (list.ints(), list.strings());
        while !self.is_over_limit
            && let Some(value) = ints.next()
        {
            *self.ints.entry(value).or_default() += 1;
            self.limit(false);
        }
        while !self.is_over_limit
            && let Some(text) = texts.next()
        {
            match self.texts.get_mut(text) {
                Some(count) => *count += 1,
                None => drop(self.texts.insert(text[..text.len().min(CATEGORY_BYTES + 1)].into(), 1)),
            }
            self.limit(text.len() > CATEGORY_BYTES);
        }
    }

    fn merge(&mut self, other: Self) {
        self.is_class |= other.is_class;
        other.ints.into_iter().for_each(|(value, count)| *self.ints.entry(value).or_default() += count);
        other.texts.into_iter().for_each(|(value, count)| *self.texts.entry(value).or_default() += count);
        self.limit(self.is_over_limit || other.is_over_limit);
    }
}

#[inline]
fn tally_of<T: Ord + Copy>(tallies: &mut Vec<(T, Tally)>, which: T) -> &mut Tally {
    let at = tallies.iter().position(|entry| entry.0 == which).unwrap_or_else(|| {
        let at = tallies.partition_point(|entry| entry.0 < which);
        tallies.insert(at, (which, Tally::default()));
        at
    });
    &mut tallies[at].1
}

impl KeyStats {
    pub fn new(is_class: bool) -> Self {
        Self { distinct: Distinct { is_class, ..Distinct::default() }, ..Self::default() }
    }

    /// Adds one record's feature, and says whether all of its numbers are finite.
    pub(super) fn add(&mut self, record: u64, value: &Value, meaning: &Meaning, cell: Option<&Cell>) -> bool {
        let lists = value.lists();
        if value.is_steps() {
            lists.iter().for_each(|step| self.step_length.add(step.len() as u64));
        }
        let (Some(cell), Some(kind)) = (cell, lists.iter().find_map(List::kind)) else { return true };
        if let Some(other) = lists.iter().filter_map(List::kind).find(|&other| other != kind) {
            tally_of(&mut self.kinds, other).add(record, String::new);
        }
        self.present += 1;
        self.empty += u64::from(cell.values == 0);
        self.is_list |= meaning.is_list;
        self.has_media |= cell.media.is_some();
        self.total.add(cell);
        self.length.add(if value.is_steps() { cell.steps } else { cell.values });
        tally_of(&mut self.kinds, kind).add(record, String::new);
        if let Some(nature) = Nature::of(meaning, cell.values) {
            tally_of(&mut self.natures, nature).add(record, String::new);
        }
        if meaning.origin != Origin::Stored {
            self.origins.insert(meaning.origin);
        }
        self.add_shape(meaning, cell);
        if kind == Kind::Bytes {
            lists.iter().flat_map(List::strings).for_each(|bytes| self.value_size.add(bytes.len() as u64));
            let is_line = |text: &[u8]| !text.contains(&b'\n') && !text.contains(&b'\r');
            let is_one_text =
                matches!((&meaning.form, value), (Form::Text, Value::List(_))) && cell.values == 1;
            self.lines += u64::from(is_one_text && lists[0].strings().all(is_line));
        }
        if matches!(meaning.form, Form::Text) || kind == Kind::Int64 {
            lists.iter().for_each(|list| self.distinct.add(list));
        }
        meaning.arrays().fold(true, |finite, array| self.add_range(array) & finite)
    }

    /// [`Self::add`] for a plain list with the kind and size of the last, so that no extreme but its values can be new.
    #[inline]
    pub(super) fn add_plain_again(&mut self, record: u64, list: &List, cell: &Cell) -> bool {
        let Some(kind) = list.kind() else { return true };
        self.present += 1;
        self.empty += u64::from(cell.values == 0);
        self.total.add(cell);
        let (nature, count) = match kind {
            Kind::Bytes => (Nature::Text, &mut self.lines),
            _ => (Nature::Numbers(kind.into()), &mut self.shaped),
        };
        *count += 1;
        tally_of(&mut self.kinds, kind).add(record, String::new);
        tally_of(&mut self.natures, nature).add(record, String::new);
        if !self.distinct.is_over_limit {
            self.distinct.add(list);
        }
        kind == Kind::Bytes || self.add_numbers(list, kind.into())
    }

    fn add_shape(&mut self, meaning: &Meaning, cell: &Cell) {
        match meaning.array() {
            Some(array) => self.add_dims(1, array.shape.iter().map(|&dim| Span { min: dim, max: dim })),
            None => self.is_irregular |= cell.values > 0,
        }
        if let (Some(Media::File { .. }), Some(pixels)) =
            (cell.media, meaning.array().filter(|_| meaning.is_picture()))
        {
            self.pictures += 1;
            self.channels.add(pixels.shape.get(2).copied().unwrap_or(1));
            self.picture_dtypes.insert(pixels.dtype);
            self.palettes +=
                u64::from(matches!(pixels.data, Data::Picture(picture, _) if picture.has_palette));
        }
        for item in meaning.items() {
            if let Content::File { file_type, .. } = item.content {
                self.file_types.insert(file_type);
            }
        }
    }

    fn add_dims(&mut self, records: u64, dims: impl ExactSizeIterator<Item = Span>) {
        self.is_irregular |= self.shaped > 0 && self.dims.len() != dims.len();
        self.shaped += records;
        if self.dims.len() < dims.len() {
            self.dims.resize(dims.len(), Span::default());
        }
        self.dims.iter_mut().zip(dims).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    fn add_range(&mut self, array: &Array) -> bool {
        match &array.data {
            Data::Numbers(value) => {
                value.lists().iter().fold(true, |finite, list| finite & self.add_numbers(list, array.dtype))
            }
            Data::Raw(bytes) if array.dtype == DType::F32 => {
                self.add_numbers(&List::Float(bytes.as_chunks().0), DType::F32)
            }
            Data::Raw(bytes) if array.dtype == DType::U8 => {
                let (low, high) =
                    bytes.iter().fold((u8::MAX, 0), |(low, high), &byte| (low.min(byte), high.max(byte)));
                self.add_each(
                    [low, high].map(|byte| Number::Int(byte.into())).into_iter().filter(|_| low <= high),
                )
            }
            // A few bytes can stand for a huge tensor, and expanding each would take for ever.
            Data::Raw(stored) | Data::Encoded(_, stored) | Data::Tensor(stored)
                if array.dtype.is_real() && array.size() <= 1024 * stored.len() as u64 =>
            {
                npy::bytes(array).is_ok_and(|bytes| self.add_each(array.dtype.read(&bytes)))
            }
            _ => true,
        }
    }

    fn add_numbers(&mut self, list: &List, dtype: DType) -> bool {
        match list {
            List::Int64(ints) if dtype == DType::U64 => {
                self.add_each(ints.iter().map(|bits| Number::UInt(bits as u64)))
            }
            List::Int64(ints) if !list.is_empty() => {
                let (low, high) = ints
                    .iter()
                    .fold((i64::MAX, i64::MIN), |(low, high), value| (low.min(value), high.max(value)));
                self.widen(Number::Int(low), Number::Int(high));
                true
            }
            List::Float(values) if let Some((low, high)) = finite_range(values) => {
                self.widen(Number::Single(low), Number::Single(high));
                true
            }
            _ => self.add_each(numbers(list)),
        }
    }

    fn add_each(&mut self, numbers: impl Iterator<Item = Number>) -> bool {
        numbers.fold(true, |all_finite, number| {
            let is_finite = number.as_f64().is_finite();
            if is_finite {
                self.widen(number, number);
            }
            all_finite && is_finite
        })
    }

    #[inline]
    fn widen(&mut self, low: Number, high: Number) {
        let is_less = |a: Number, b: Number| match (a, b) {
            (Number::Int(a), Number::Int(b)) => a < b,
            (Number::UInt(a), Number::UInt(b)) => a < b,
            _ => a.as_f64().total_cmp(&b.as_f64()).is_lt(),
        };
        let (least, most) = self.range.get_or_insert((low, high));
        if is_less(low, *least) {
            *least = low;
        }
        if is_less(*most, high) {
            *most = high;
        }
    }

    pub(super) fn merge(&mut self, other: Self, member: u32) {
        self.present += other.present;
        self.empty += other.empty;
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
        other
            .kinds
            .into_iter()
            .for_each(|(kind, tally)| tally_of(&mut self.kinds, kind).merge(tally, member));
        other
            .natures
            .into_iter()
            .for_each(|(nature, tally)| tally_of(&mut self.natures, nature).merge(tally, member));
        other.range.into_iter().for_each(|(low, high)| self.widen(low, high));
        if other.shaped > 0 {
            self.add_dims(other.shaped, other.dims.into_iter());
        }
    }

    /// The kind, if it is the same everywhere.
    pub fn kind(&self) -> Option<Kind> {
        if let [(kind, _)] = self.kinds[..] { Some(kind) } else { None }
    }

    pub fn nature(&self) -> Nature {
        match (&self.natures[..], self.kind()) {
            ([(nature, _)], Some(_)) => *nature,
            ([], Some(_)) => Nature::Text,
            _ => Nature::Assorted,
        }
    }

    /// The dimensions, if it is an array with as many of them wherever it has values.
    pub fn dims(&self) -> Option<&[Span]> {
        (self.shaped > 0 && !self.is_irregular && self.nature().dtype().is_some()).then_some(&self.dims)
    }

    /// The dimensions from this one on, if they never vary.
    pub fn fixed_dims(&self, from: usize) -> Option<Shape> {
        self.dims()?.iter().skip(from).map(|dim| dim.fixed()).collect()
    }
}

/// The least and greatest of some floats, if all are finite. Independent lanes let this vectorise.
fn finite_range(values: &[[u8; 4]]) -> Option<(f32, f32)> {
    const LANES: usize = 16;
    let first = f32::from_le_bytes(*values.first()?);
    let (mut low, mut high, mut zero) = ([first; LANES], [first; LANES], [0.0f32; LANES]);
    let mut add = |lane: usize, bytes: [u8; 4]| {
        let value = f32::from_le_bytes(bytes);
        low[lane] = if value < low[lane] { value } else { low[lane] };
        high[lane] = if value > high[lane] { value } else { high[lane] };
        zero[lane] += value * 0.0;
    };
    let (blocks, rest) = values.as_chunks::<LANES>();
    blocks.iter().for_each(|block| (0..LANES).for_each(|lane| add(lane, block[lane])));
    rest.iter().for_each(|&bytes| add(0, bytes));
    let used = if blocks.is_empty() { 1 } else { LANES };
    let (low, high) = (
        low[..used].iter().copied().fold(first, f32::min),
        high[..used].iter().copied().fold(first, f32::max),
    );
    zero[..used].iter().all(|&zero| zero == 0.0).then_some((low, high))
}
