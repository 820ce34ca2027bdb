//! What a hint or the metadata says of a key, and fitting a value to it.

use std::fmt::{self, Display};
use std::io;

use super::{Array, DType, Data, Encoding, Origin, Shape, numbers, shape_text};
use crate::message::{List, Message};
use crate::runtime::{limits, text};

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
    Bytes,
    Array(ArraySpec),
    Picture(PictureSpec),
}

#[derive(Clone, Debug)]
pub struct ArraySpec {
    pub encoding: Option<Encoding>,
    pub dtype: DType,
    pub dims: Vec<Dim>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Dim {
    Fixed(u64),
    /// Whatever makes the size come out.
    Unknown,
    /// The value of an int feature.
    Key(String),
    /// The number of values of another feature.
    LengthOf(String),
    /// An entry of an int feature that holds the whole shape of each value.
    Listed(String),
}

#[derive(Clone, Debug)]
pub struct PictureSpec {
    pub dtype: DType,
    /// Height, width and channels, where they are known.
    pub dims: [Option<u64>; 3],
}

impl Spec {
    /// The stack of no values, if their shape is known without one.
    pub fn empty_stack(&self) -> Option<Array<'static>> {
        let fixed = |dim: &Dim| if let Dim::Fixed(size) = dim { Some(*size) } else { None };
        let (dtype, dims): (_, Option<Shape>) = match self {
            Self::Array(spec) => (spec.dtype, spec.dims.iter().map(fixed).collect()),
            Self::Picture(spec) => (spec.dtype, spec.dims.iter().copied().collect()),
            _ => return None,
        };
        let shape = [0].into_iter().chain(dims?).collect();
        Some(Array { dtype, shape, data: Data::Stack(Vec::new()) }).filter(|stack| stack.excess().is_none())
    }
}

impl ArraySpec {
    /// The shape of each list. Lists that are not `even` only have their type converted.
    pub fn fit_numbers(&self, lists: &[List], even: bool, message: &Message) -> Result<Shape, String> {
        if self.encoding.is_some() {
            return Err("it holds numbers, not bytes".into());
        }
        let mut shape = Shape::new();
        for list in if even { &lists[..1] } else { lists } {
            shape = self.shape(list.len() as u64, 0, message)?;
        }
        let as_stored = lists.iter().filter_map(List::kind).all(|kind| self.dtype == kind.into());
        match lists.iter().filter(|_| !as_stored).flat_map(numbers).find(|&number| !self.dtype.holds(number))
        {
            Some(number) => Err(format!("{number} is no {}", self.dtype)),
            None => Ok(shape),
        }
    }

    /// `index` is the value's place in its list.
    pub fn fit_bytes<'a>(
        &self,
        stored: &'a [u8],
        index: usize,
        message: &Message,
    ) -> Result<Array<'a>, String> {
        let (size, data) = match self.encoding {
            None => (stored.len() as u64, Data::Raw(stored)),
            Some(encoding) => {
                let size = encoding.decode(stored, limits::EXPANDED_BYTES + 1, &mut io::sink());
                match size.ok_or_else(|| format!("it is not valid {}", encoding.name()))? {
                    size @ ..=limits::EXPANDED_BYTES => (size, Data::Encoded(encoding, stored)),
                    _ => {
                        return Err(format!(
                            "it inflates past the limit of {}",
                            text::size(limits::EXPANDED_BYTES)
                        ));
                    }
                }
            }
        };
        if !size.is_multiple_of(self.dtype.size()) {
            return Err(format!(
                "{} are no whole number of {} values",
                text::counted(size, "byte"),
                self.dtype
            ));
        }
        Ok(Array { dtype: self.dtype, shape: self.shape(size / self.dtype.size(), index, message)?, data })
    }

    fn shape(&self, elements: u64, index: usize, message: &Message) -> Result<Shape, String> {
        let resolve = |(axis, dim): (usize, &Dim)| {
            let (key, size) = match dim {
                Dim::Fixed(size) => return Ok(Some(*size)),
                Dim::Unknown => return Ok(None),
                Dim::Key(key) => (key, message.int(key)),
                Dim::LengthOf(key) => (key, message.list(key).map(|list| list.len() as i64)),
                Dim::Listed(key) => {
                    (key, message.list(key).and_then(|list| list.ints().nth(index * self.dims.len() + axis)))
                }
            };
            let size = size.and_then(|size| u64::try_from(size).ok());
            size.map(Some).ok_or_else(|| format!("{} holds no size", text::printable(key)))
        };
        let dims =
            self.dims.iter().enumerate().map(resolve).collect::<Result<smallvec::SmallVec<[_; 4]>, _>>()?;
        let known = dims.iter().flatten().fold(1u64, |product, &dim| product.saturating_mul(dim));
        let shape: Shape =
            dims.iter().map(|dim| dim.unwrap_or(elements.checked_div(known).unwrap_or(0))).collect();
        let array = Array::raw(self.dtype, &shape, &[]);
        if array.elements() != elements || array.excess().is_some() {
            let wanted: Vec<_> =
                dims.iter().map(|dim| dim.map_or("-1".into(), |dim| dim.to_string())).collect();
            return Err(format!(
                "{} cannot have the shape {}",
                text::counted(elements, "value"),
                shape_text(&wanted)
            ));
        }
        Ok(shape)
    }
}

impl PictureSpec {
    /// The pixels with the declared channels, as TFDS decodes them.
    pub fn fit<'a>(&self, mut pixels: Array<'a>) -> Result<Array<'a>, String> {
        let [height, width, stored_channels] = pixels.as_image().ok_or("it has no pixels")?;
        if self.dims[0].is_some_and(|dim| dim != height) || self.dims[1].is_some_and(|dim| dim != width) {
            return Err(format!("the picture is {height} high and {width} wide"));
        }
        let channels = self.dims[2].unwrap_or(stored_channels);
        match (self.dtype, pixels.dtype, channels) {
            // The four bytes of each RGBA pixel are one float.
            (DType::F32, DType::U8, 1) if stored_channels == 4 => pixels.dtype = DType::F32,
            (DType::F32, ..) => return Err("a float picture is stored as RGBA".into()),
            (_, _, 1..=4) => {}
            _ => return Err(format!("a picture cannot have {channels} channels")),
        }
        pixels.shape = [height, width, channels][..].into();
        pixels.excess().map_or(Ok(pixels), Err)
    }
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any | Self::Bytes => f.write_str("bytes"),
            Self::Text => f.write_str("text"),
            Self::Array(spec) => spec.fmt(f),
            Self::Picture(PictureSpec { dtype, dims }) => {
                let dims = dims.map(|dim| dim.map_or("?".into(), |dim| dim.to_string()));
                write!(f, "a {dtype} picture of {}", shape_text(&dims))
            }
        }
    }
}

impl Display for ArraySpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dims = self.dims.iter().map(|dim| match dim {
            Dim::Fixed(size) => size.to_string(),
            Dim::Key(key) => text::printable(key),
            Dim::Unknown | Dim::LengthOf(_) | Dim::Listed(_) => "-1".into(),
        });
        let encoding = self.encoding.map_or(String::new(), |encoding| format!("{}:", encoding.name()));
        write!(f, "{encoding}{}[{}]", self.dtype, dims.collect::<Vec<_>>().join(","))
    }
}
