//! An array whose type and shape are known, and whose bytes can be made when they are wanted.

use smallvec::SmallVec;

use super::{DType, Encoding, Picture};
use crate::message::{Strings, Value};
use crate::runtime::{limits, text};

/// numpy refuses even an empty array if its other dimensions multiply out to something absurd.
const ABSURD_BYTES: u64 = 1 << 48;
/// A WAV file counts its bytes in 32 bits, and a sample takes up to four.
const MAX_SAMPLES: u64 = 1 << 30;
const MAX_SOUND_CHANNELS: u64 = 8;
const LEAST_FRAME_SIDE: u64 = 8;
/// An array of three dimensions with a shorter one is more likely a picture with that many channels.
const LEAST_SLICE_SIDE: u64 = 16;

pub type Shape = SmallVec<[u64; 4]>;

#[derive(Clone, Debug)]
pub struct Array<'a> {
    pub dtype: DType,
    pub shape: Shape,
    pub data: Data<'a>,
}

#[derive(Clone, Debug)]
pub enum Data<'a> {
    /// Already the array's bytes.
    Raw(&'a [u8]),
    Encoded(Encoding, &'a [u8]),
    /// Lists whose values convert to the array's type.
    Numbers(Value<'a>),
    /// Each of the array's bytes is a value of its own.
    Octets(Strings<'a>),
    /// A serialized tensor that needs expanding.
    Tensor(&'a [u8]),
    Picture(Picture, &'a [u8]),
    Stack(Vec<Array<'a>>),
}

impl<'a> Array<'a> {
    pub fn raw(dtype: DType, shape: &[u64], bytes: &'a [u8]) -> Self {
        Self { dtype, shape: shape.into(), data: Data::Raw(bytes) }
    }

    /// A picture's pixels as they are stored.
    pub fn decoded(picture: Picture, file: &'a [u8]) -> Self {
        let mut shape = Shape::from_slice(&[picture.height.into(), picture.width.into()]);
        if picture.channels != 1 {
            shape.push(picture.channels.into());
        }
        Self { dtype: picture.dtype, shape, data: Data::Picture(picture, file) }
    }

    /// The arrays along a new first axis, if there are some, none is missing and all are alike.
    pub fn stack<'i>(mut arrays: impl Iterator<Item = Option<&'i Self>>) -> Option<Self>
    where
        'a: 'i,
    {
        let first = arrays.next().flatten()?;
        let mut layers = vec![first.clone()];
        for array in arrays {
            let array = array?;
            if array.dtype != first.dtype || array.shape != first.shape {
                return None;
            }
            layers.push(array.clone());
        }
        let mut shape = first.shape.clone();
        shape.insert(0, layers.len() as u64);
        Some(Self { dtype: first.dtype, shape, data: Data::Stack(layers) })
    }

    /// A stack of the values of steps, with an axis for the steps; none if the steps are uneven.
    pub fn by_step(mut self, value: &Value) -> Option<Self> {
        let Value::Steps(steps) = value else { return Some(self) };
        let values_per_step = steps.first()?.len();
        if steps.iter().any(|step| step.len() != values_per_step) {
            return None;
        }
        if values_per_step != 1 {
            self.shape[0] = values_per_step as u64;
            self.shape.insert(0, steps.len() as u64);
        }
        Some(self)
    }

    pub fn elements(&self) -> u64 {
        element_count(&self.shape)
    }

    pub fn size(&self) -> u64 {
        self.elements().saturating_mul(self.dtype.size())
    }

    /// Which limit making this array would break.
    pub fn excess(&self) -> Option<String> {
        if let Data::Picture(picture, _) = self.data
            && u64::from(picture.width) * u64::from(picture.height) > limits::PIXELS
        {
            let limit = text::grouped(limits::PIXELS);
            return Some(format!("{} is over the limit of {limit} pixels", shape_text(&self.shape)));
        }
        let needs_expanding = !matches!(self.data, Data::Raw(_));
        let expands_too_far = needs_expanding && self.size() > limits::EXPANDED_BYTES;
        if expands_too_far || self.size_if_not_empty() >= ABSURD_BYTES {
            let limit = text::size(limits::EXPANDED_BYTES);
            return Some(format!("{} would expand past the limit of {limit}", shape_text(&self.shape)));
        }
        None
    }

    fn size_if_not_empty(&self) -> u64 {
        self.shape.iter().fold(self.dtype.size(), |product, &dim| product.saturating_mul(dim.max(1)))
    }

    /// Height, width and channels, if it could be drawn. An animation is drawn as its first frame.
    pub fn as_image(&self) -> Option<[u64; 3]> {
        let dims = match self.shape[..] {
            [height, width] => [height, width, 1],
            [channels, height, width] if self.is_channels_first() => [height, width, channels],
            [height, width, channels] => [height, width, channels],
            [_, height, width, channels] if self.is_animation() => [height, width, channels],
            _ => return None,
        };
        let [height, width, _] = dims;
        let is_drawable =
            self.dtype.is_real() && !dims.contains(&0) && height.saturating_mul(width) <= limits::PIXELS;
        if is_drawable { Some(dims) } else { None }
    }

    /// Whether it is a picture of the shape (channels, height, width).
    pub fn is_channels_first(&self) -> bool {
        // A file states its layout, and the first axis of a stack counts values.
        let is_free = !matches!(self.data, Data::Picture(..) | Data::Stack(_));
        is_free && is_channels_first(self.dtype, &self.shape)
    }

    /// Whether it is all the frames of one picture file.
    pub fn is_animation(&self) -> bool {
        matches!(self.data, Data::Picture(..)) && self.shape.len() == 4
    }

    /// Whether its floats are the bytes of a picture's RGBA pixels, which is how TFDS stores them.
    pub fn is_float_in_rgba(&self) -> bool {
        matches!(self.data, Data::Picture(picture, _) if self.dtype == DType::F32 && picture.dtype == DType::U8)
    }

    /// Whether it is worth looking at. Most small or thin matrices of types wider than uint8 are not.
    pub fn is_picture(&self) -> bool {
        if matches!(self.data, Data::Picture(..)) {
            return true;
        }
        let Some([height, width, 1 | 3 | 4]) = self.as_image() else { return false };
        if self.dtype == DType::U8 {
            return true;
        }
        let short = height.min(width);
        let long = height.max(width);
        let has_channel_axis = self.shape.len() == 3;
        if has_channel_axis { short >= 2 && long <= 16 * short } else { short >= 16 && long <= 8 * short }
    }

    /// If it is several pictures along its first axis, one of them without its data.
    pub fn frame(&self) -> Option<Array<'a>> {
        let (&count, frame_shape) = self.shape.split_first()?;
        if count < 2 || count > limits::FILES_IN_RECORD as u64 || self.is_picture() {
            return None;
        }
        let (frame, least_side) = match &self.data {
            Data::Stack(parts) if parts[0].shape[..] == *frame_shape => (parts[0].clone(), LEAST_FRAME_SIDE),
            Data::Stack(_) => return None,
            _ if frame_shape.len() == 2 => (Self::raw(self.dtype, frame_shape, &[]), LEAST_SLICE_SIDE),
            _ => (Self::raw(self.dtype, frame_shape, &[]), LEAST_FRAME_SIDE),
        };
        let [height, width, _] = frame.as_image()?;
        let has_usual_sides = height.min(width) >= least_side && height.max(width) <= u16::MAX.into();
        (has_usual_sides && frame.is_picture()).then_some(frame)
    }

    /// Whether it could be samples: (frames,) or (frames, channels).
    pub fn is_sound(&self) -> bool {
        matches!(self.shape[..], [_] | [_, 1..=MAX_SOUND_CHANNELS])
            && self.elements() < MAX_SAMPLES
            && self.dtype.is_real()
            && !matches!(self.data, Data::Picture(..))
    }
}

/// Whether a shape is that of a picture with its channels first. Nothing states it, so this asks for more
/// than is asked of channels that come last.
pub fn is_channels_first(dtype: DType, shape: &[u64]) -> bool {
    let [channels @ (1 | 3 | 4), height, width] = *shape else { return false };
    // If either end could be the channels, only a square of 4 by 4 speaks for the first.
    let could_be_last = matches!(width, 1 | 3 | 4);
    let is_square_of_four = height == 4 && width == 4 && channels != 4;
    if could_be_last && !is_square_of_four {
        return false;
    }
    let short = height.min(width);
    let long = height.max(width);
    let least_side = if dtype == DType::U8 { 2 } else { 8 };
    short >= least_side && long <= short.saturating_mul(16)
}

/// The product of the dimensions. It saturates, because they come from files.
#[inline]
pub(super) fn element_count(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |product, &dim| product.saturating_mul(dim))
}

/// A shape as Python writes it: `()`, `(3,)`, `(2, 3)`.
pub fn shape_text<T: ToString>(shape: &[T]) -> String {
    let dims: Vec<String> = shape.iter().map(T::to_string).collect();
    match dims.as_slice() {
        [only] => format!("({only},)"),
        _ => format!("({})", dims.join(", ")),
    }
}
