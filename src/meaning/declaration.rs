//! What a hint or the metadata says of a key, and fitting a value to it.

use std::fmt::{self, Display};
use std::io;

use smallvec::SmallVec;

use super::declared_picture::DeclaredPicture;
use super::{Array, DType, Data, Encoding, Number, Origin, Shape, numbers, shape_text};
use crate::message::{List, Message};
use crate::runtime::{limits, text};

/// Samples a second. A greater number is taken for something else.
pub const MAX_SAMPLE_RATE: u32 = 10_000_000;

/// `S` is a reference in the declaration that several are merged into for each feature.
#[derive(Clone, Debug, Default)]
pub struct Declaration<S = Spec> {
    pub spec: S,
    pub is_list: bool,
    pub sample_rate: Option<u32>,
    /// Who gave `spec`.
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub enum Spec {
    /// The content decides.
    #[default]
    Any,
    Text,
    /// Text wherever it is UTF-8. TFDS lets its text features hold any bytes.
    TextIfUtf8,
    Bytes,
    Array(DeclaredArray),
    /// The type stays what it would be without this.
    Shape(Vec<Dim>),
    /// A serialized message, perhaps of the type with this name.
    Message(Option<String>),
    Picture(DeclaredPicture),
}

#[derive(Clone, Debug)]
pub struct DeclaredArray {
    pub encoding: Option<Encoding>,
    pub dtype: DType,
    pub dims: Vec<Dim>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Dim {
    Fixed(u64),
    /// Whatever makes the size come out.
    Unknown,
    /// The values of an int feature, which are an axis each.
    Key(String),
    /// The number of values of another feature.
    LengthOf(String),
    /// An entry of an int feature that holds the whole shape of each value.
    Listed(String),
}

impl<'r> Declaration<&'r Spec> {
    /// What `later` states wins, and what it leaves open stays.
    #[inline]
    pub fn override_with(&mut self, later: &'r Declaration) {
        self.is_list |= later.is_list;
        self.sample_rate = later.sample_rate.or(self.sample_rate);
        let keeps_spec = matches!(later.spec, Spec::Any) && !matches!(self.spec, Spec::Any);
        if !keeps_spec {
            self.spec = &later.spec;
            self.origin = later.origin;
        }
    }
}

impl Dim {
    pub fn fixed(&self) -> Option<u64> {
        match self {
            Self::Fixed(size) => Some(*size),
            _ => None,
        }
    }
}

impl Spec {
    /// The stack of no values, if their shape is known without one.
    pub fn empty_stack(&self) -> Option<Array<'static>> {
        match self {
            Self::Array(array) => empty_stack(array.dtype, array.dims.iter().map(Dim::fixed)),
            Self::Picture(picture) => empty_stack(picture.dtype, picture.dims()),
            Self::Any | Self::Text | Self::TextIfUtf8 | Self::Bytes | Self::Shape(_) | Self::Message(_) => {
                None
            }
        }
    }
}

fn empty_stack(dtype: DType, dims: impl IntoIterator<Item = Option<u64>>) -> Option<Array<'static>> {
    let mut shape = Shape::from_slice(&[0]);
    for dim in dims {
        shape.push(dim?);
    }
    let stack = Array { dtype, shape, data: Data::Stack(Vec::new()) };
    if stack.excess().is_none() { Some(stack) } else { None }
}

impl DeclaredArray {
    /// The shape of each list. Lists of uneven length must each fit, but only have their type converted.
    pub fn fit_numbers(
        &self,
        lists: &[List],
        is_even: bool,
        origin: Origin,
        message: &Message,
    ) -> Result<Shape, String> {
        if self.encoding.is_some() {
            return Err("it holds numbers, not bytes".into());
        }
        let shape = self.shape(lists[0].len() as u64, 0, message)?;
        if !is_even {
            for list in &lists[1..] {
                self.shape(list.len() as u64, 0, message)?;
            }
        }
        let needs_converting = lists.iter().filter_map(List::kind).any(|kind| self.dtype != kind.into());
        // TFDS stores a uint64 as the int64 with the same bits.
        let keeps_the_bits = |number| {
            origin == Origin::Metadata && self.dtype == DType::U64 && matches!(number, Number::Int(_))
        };
        let fits = |number| self.dtype.holds(number) || keeps_the_bits(number);
        if needs_converting && let Some(number) = lists.iter().flat_map(numbers).find(|&number| !fits(number))
        {
            return Err(format!("{number} is no {}", self.dtype));
        }
        Ok(shape)
    }

    /// `index` is the value's place in its list.
    pub fn fit_bytes<'a>(
        &self,
        stored: &'a [u8],
        index: usize,
        message: &Message,
    ) -> Result<Array<'a>, String> {
        let size = match self.encoding {
            None => stored.len() as u64,
            Some(encoding) => decoded_size(encoding, stored)?,
        };
        let shape = self.shape_of_bytes(size, index, message)?;
        let data = match self.encoding {
            None => Data::Raw(stored),
            Some(encoding) => Data::Encoded(encoding, stored),
        };
        Ok(Array { dtype: self.dtype, shape, data })
    }

    /// The shape of the value at `index`, if it decodes to this many bytes.
    pub fn shape_of_bytes(&self, size: u64, index: usize, message: &Message) -> Result<Shape, String> {
        let dtype = self.dtype;
        if !size.is_multiple_of(dtype.size()) {
            return Err(format!("{} are no whole number of {dtype} values", text::counted(size, "byte")));
        }
        self.shape(size / dtype.size(), index, message)
    }

    /// The shape of the value at `index`, which must come to this many elements.
    pub fn shape(&self, elements: u64, index: usize, message: &Message) -> Result<Shape, String> {
        let mut sizes = SmallVec::<[Option<u64>; 4]>::new();
        for axis in 0..self.dims.len() {
            match self.whole_shape_at(axis, message) {
                Some(stated) => sizes.extend(stated.into_iter().map(Some)),
                None => sizes.push(self.size_of_axis(axis, index, message)?),
            }
        }
        let known_elements = sizes.iter().flatten().fold(1u64, |product, &size| product.saturating_mul(size));
        let unknown_size = elements.checked_div(known_elements).unwrap_or(0);
        let shape: Shape = sizes.iter().map(|size| size.unwrap_or(unknown_size)).collect();

        let array = Array::raw(self.dtype, &shape, &[]);
        if array.elements() != elements || array.excess().is_some() || shape.len() > limits::DIMENSIONS {
            let values = text::counted(elements, "value");
            return Err(format!("{values} cannot have the shape {}", partial_shape_text(&sizes, "-1")));
        }
        Ok(shape)
    }

    /// None unless the dimension is a key that holds several sizes.
    fn whole_shape_at(&self, axis: usize, message: &Message) -> Option<Shape> {
        let Dim::Key(key) = &self.dims[axis] else { return None };
        let list @ List::Int64(_) = message.list(key)? else { return None };
        if !(2..=limits::DIMENSIONS).contains(&list.len()) {
            return None;
        }
        list.ints().map(|size| u64::try_from(size).ok()).collect()
    }

    /// None for an axis that takes whatever is left.
    fn size_of_axis(&self, axis: usize, index: usize, message: &Message) -> Result<Option<u64>, String> {
        let (key, stated) = match &self.dims[axis] {
            Dim::Fixed(size) => return Ok(Some(*size)),
            Dim::Unknown => return Ok(None),
            Dim::Key(key) => (key, message.int(key)),
            Dim::LengthOf(key) => (key, message.list(key).map(|list| list.len() as i64)),
            Dim::Listed(key) => {
                let entry = index * self.dims.len() + axis;
                (key, message.list(key).and_then(|list| list.ints().nth(entry)))
            }
        };
        match stated.map(u64::try_from) {
            Some(Ok(size)) => Ok(Some(size)),
            _ => Err(format!("{} holds no size", text::printable(key))),
        }
    }
}

fn decoded_size(encoding: Encoding, stored: &[u8]) -> Result<u64, String> {
    let Some(size) = encoding.decode(stored, limits::EXPANDED_BYTES + 1, &mut io::sink()) else {
        return Err(format!("it is not valid {}", encoding.name()));
    };
    if size > limits::EXPANDED_BYTES {
        return Err(format!("it inflates past the limit of {}", text::size(limits::EXPANDED_BYTES)));
    }
    Ok(size)
}

fn partial_shape_text(sizes: &[Option<u64>], unknown: &str) -> String {
    let sizes: Vec<String> =
        sizes.iter().map(|size| size.map_or(unknown.into(), |size| size.to_string())).collect();
    shape_text(&sizes)
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any | Self::Bytes => f.write_str("bytes"),
            Self::Text | Self::TextIfUtf8 => f.write_str("text"),
            Self::Array(array) => array.fmt(f),
            Self::Shape(dims) => f.write_str(&dims_text(dims)),
            Self::Message(None) => f.write_str("message"),
            Self::Message(Some(name)) => write!(f, "message:{}", text::printable(name)),
            Self::Picture(picture) => {
                write!(f, "a {} picture of {}", picture.dtype, partial_shape_text(&picture.dims(), "?"))
            }
        }
    }
}

/// As a hint spells it.
impl Display for DeclaredArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(encoding) = self.encoding {
            write!(f, "{}:", encoding.name())?;
        }
        write!(f, "{}{}", self.dtype, dims_text(&self.dims))
    }
}

fn dims_text(dims: &[Dim]) -> String {
    let dims: Vec<String> = dims.iter().map(Dim::to_string).collect();
    format!("[{}]", dims.join(","))
}

impl Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => size.fmt(f),
            Self::Key(key) => f.write_str(&text::printable(key)),
            Self::Unknown | Self::LengthOf(_) | Self::Listed(_) => f.write_str("-1"),
        }
    }
}
