//! An array whose type and shape are known, and whose bytes can be made when they are wanted.

use std::io::{self, Read};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use smallvec::SmallVec;

use super::{DType, Picture};
use crate::message::{List, Value};
use crate::runtime::{limits, text};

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
    /// A serialized tensor that needs expanding.
    Tensor(&'a [u8]),
    Picture(Picture, &'a [u8]),
    Stack(Vec<Array<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Base64,
    Zlib,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Base64 => "base64",
            Self::Zlib => "zlib",
        }
    }

    /// Writes at most `limit` decoded bytes, and says how many there were.
    pub fn decode(self, encoded: &[u8], limit: u64, out: &mut impl io::Write) -> Option<u64> {
        match self {
            Self::Zlib => io::copy(&mut flate2::bufread::ZlibDecoder::new(encoded).take(limit), out).ok(),
            Self::Base64 => {
                // Both alphabets are in use, with and without padding and line breaks.
                let standard =
                    encoded.iter().filter(|byte| !byte.is_ascii_whitespace()).map(|byte| match byte {
                        b'-' => b'+',
                        b'_' => b'/',
                        other => *other,
                    });
                let config =
                    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
                let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
                let decoded = engine.decode(standard.collect::<Vec<u8>>()).ok()?;
                io::copy(&mut decoded.as_slice().take(limit), out).ok()
            }
        }
    }
}

impl<'a> Array<'a> {
    pub fn raw(dtype: DType, shape: &[u64], bytes: &'a [u8]) -> Self {
        Self { dtype, shape: shape.into(), data: Data::Raw(bytes) }
    }

    /// A picture's pixels as they are stored.
    pub fn decoded(picture: Picture, file: &'a [u8]) -> Self {
        let shape = [picture.height.into(), picture.width.into(), picture.channels.into()];
        let rank = if picture.channels == 1 { 2 } else { 3 };
        Self { dtype: picture.dtype, shape: shape[..rank].into(), data: Data::Picture(picture, file) }
    }

    /// The arrays along a new first axis, if there are some and all are alike.
    pub fn stack<'i>(mut arrays: impl Iterator<Item = Option<&'i Self>>) -> Option<Self>
    where
        'a: 'i,
    {
        let first = arrays.next()??;
        let alike = |array: Option<&Self>| {
            array.filter(|it| (it.dtype, &it.shape) == (first.dtype, &first.shape)).cloned()
        };
        let parts: Vec<Self> = [Some(first)].into_iter().chain(arrays).map(alike).collect::<Option<_>>()?;
        let shape = [parts.len() as u64].into_iter().chain(first.shape.iter().copied()).collect();
        Some(Self { dtype: first.dtype, shape, data: Data::Stack(parts) })
    }

    /// A stack of the values of steps, with an axis for the steps; none if the steps are uneven.
    pub fn by_step(mut self, value: &Value) -> Option<Self> {
        let Value::Steps(steps) = value else { return Some(self) };
        let width =
            steps.first().map(List::len).filter(|&width| steps.iter().all(|step| step.len() == width))?;
        if width != 1 {
            self.shape[0] = width as u64;
            self.shape.insert(0, steps.len() as u64);
        }
        Some(self)
    }

    pub fn elements(&self) -> u64 {
        self.shape.iter().fold(1, |product, &dim| product.saturating_mul(dim))
    }

    pub fn size(&self) -> u64 {
        self.elements().saturating_mul(self.dtype.size())
    }

    /// Which limit making this array would break.
    pub fn excess(&self) -> Option<String> {
        let shape = || shape_text(&self.shape);
        // numpy refuses an empty array too if its other dimensions are absurd.
        let bulk =
            self.shape.iter().fold(self.dtype.size(), |product, &dim| product.saturating_mul(dim.max(1)));
        match self.data {
            Data::Picture(picture, _)
                if u64::from(picture.width) * u64::from(picture.height) > limits::PIXELS =>
            {
                Some(format!("{} is over the limit of {} pixels", shape(), text::grouped(limits::PIXELS)))
            }
            _ if self.size() > limits::EXPANDED_BYTES && !matches!(self.data, Data::Raw(_))
                || bulk >> 48 > 0 =>
            {
                Some(format!(
                    "{} would expand past the limit of {}",
                    shape(),
                    text::size(limits::EXPANDED_BYTES)
                ))
            }
            _ => None,
        }
    }

    /// Height, width and channels, if it has two or three dimensions.
    pub fn as_image(&self) -> Option<[u64; 3]> {
        let dims = match self.shape[..] {
            [height, width] => [height, width, 1],
            [height, width, channels] => [height, width, channels],
            _ => return None,
        };
        (self.dtype.is_real() && !dims.contains(&0) && dims[0] * dims[1] <= limits::PIXELS).then_some(dims)
    }

    /// Whether it is worth looking at. Most small or thin matrices of wider types are not.
    pub fn is_picture(&self) -> bool {
        let Some([height, width, channels @ (1 | 3 | 4)]) = self.as_image() else {
            return matches!(self.data, Data::Picture(..));
        };
        let (short, long) = (height.min(width), height.max(width));
        matches!(self.data, Data::Picture(..))
            || self.dtype == DType::U8
            || short >= 2 && (self.shape.len() == 3 || channels > 1) && long <= 16 * short
            || short >= 16 && long <= 8 * short
    }

    /// Whether it could be samples: (frames,) or (frames, channels).
    pub fn is_sound(&self) -> bool {
        let playable = matches!(self.shape[..], [_] | [_, 1..=8]) && self.elements() < 1 << 30;
        playable && self.dtype.is_real() && !matches!(self.data, Data::Picture(..))
    }
}

/// A shape as Python writes it: `()`, `(3,)`, `(2, 3)`.
pub fn shape_text<T: ToString>(shape: &[T]) -> String {
    let dims: Vec<String> = shape.iter().map(T::to_string).collect();
    format!("({}{})", dims.join(", "), if dims.len() == 1 { "," } else { "" })
}
