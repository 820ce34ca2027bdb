//! Any array of two or three dimensions as 8-bit samples, for looking at.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::{npy, pixels};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Data};
use crate::runtime::cache::Weigh;

/// Floats that span less than this of the range from 0 to 1 would show too little as they are.
const NARROW_SPAN: f64 = 0.5;

/// The shape of an array, seen as a picture. No side is zero.
#[derive(Clone, Copy)]
pub struct Dimensions {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Dimensions {
    pub fn of(array: &Array) -> Result<Self> {
        let Some([height, width, channels]) = array.as_image() else {
            return Err(Error::damaged("the value is no picture"));
        };
        Ok(Self { height: height as usize, width: width as usize, channels: channels as usize })
    }
}

/// An array's elements in their own type, row by row and within a row pixel by pixel.
pub fn samples<'a>(array: &Array<'a>) -> Result<Cow<'a, [u8]>> {
    if array.is_animation() {
        let mut first_frame = array.clone();
        first_frame.shape[0] = 1;
        return npy::bytes(&first_frame);
    }
    let stored = npy::bytes(array)?;
    if !array.is_channels_first() {
        return Ok(stored);
    }
    let channels = array.shape[0] as usize;
    let sample_bytes = array.dtype.size() as usize;
    let mut interleaved = npy::zeros(stored.len())?;
    for (channel, plane) in stored.chunks_exact(stored.len() / channels).enumerate() {
        let places = interleaved.chunks_exact_mut(sample_bytes).skip(channel).step_by(channels);
        for (place, sample) in places.zip(plane.chunks_exact(sample_bytes)) {
            place.copy_from_slice(sample);
        }
    }
    Ok(interleaved.into())
}

pub struct Raster {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    /// Row by row, and within a row pixel by pixel.
    pub samples: Vec<u8>,
}

impl Raster {
    pub fn of(array: &Array) -> Result<Self> {
        let Dimensions { height, width, channels } = Dimensions::of(array)?;
        let samples = to_eight_bits(array.dtype, samples(array)?.into_owned());
        Ok(Self { width, height, channels, samples })
    }

    /// In three channels, with palettes and CMYK as their colours.
    pub fn rgb(array: &Array) -> Result<Self> {
        let Dimensions { height, width, channels } = Dimensions::of(array)?;
        let is_still = !array.is_float_in_rgba() && !array.is_animation();
        let samples = match &array.data {
            Data::Picture(picture, file) if is_still && picture.is_convertible() => {
                to_eight_bits(picture.dtype, pixels::rgb(picture, file)?)
            }
            _ => to_eight_bits(array.dtype, three_channels(&samples(array)?, array.dtype, channels)),
        };
        Ok(Self { width, height, channels: 3, samples })
    }

    /// Its channels as grey pictures side by side.
    pub fn tiled(&self) -> Self {
        let mut samples = Vec::with_capacity(self.samples.len());
        for row in self.samples.chunks(self.width * self.channels) {
            for channel in 0..self.channels {
                samples.extend(row.chunks_exact(self.channels).map(|pixel| pixel[channel]));
            }
        }
        Self { width: self.width * self.channels, height: self.height, channels: 1, samples }
    }

    /// With each pixel as a square of `zoom` by `zoom`.
    pub fn enlarged(&self, zoom: usize) -> Self {
        let mut samples = Vec::with_capacity(self.samples.len() * zoom * zoom);
        for row in self.samples.chunks(self.width * self.channels) {
            let row_start = samples.len();
            for pixel in row.chunks(self.channels) {
                for _ in 0..zoom {
                    samples.extend_from_slice(pixel);
                }
            }
            let wide_row = row_start..samples.len();
            for _ in 1..zoom {
                samples.extend_from_within(wide_row.clone());
            }
        }
        Self { width: self.width * zoom, height: self.height * zoom, channels: self.channels, samples }
    }
}

impl Weigh for Raster {
    fn weight(&self) -> usize {
        self.samples.capacity()
    }
}

/// The first three channels, or else the first as grey.
fn three_channels(samples: &[u8], dtype: DType, channels: usize) -> Vec<u8> {
    let sample_bytes = dtype.size() as usize;
    let mut rgb = Vec::with_capacity(samples.len() / channels * 3);
    for pixel in samples.chunks_exact(channels * sample_bytes) {
        for channel in if channels >= 3 { [0, 1, 2] } else { [0; 3] } {
            rgb.extend_from_slice(&pixel[channel * sample_bytes..][..sample_bytes]);
        }
    }
    rgb
}

fn to_eight_bits(dtype: DType, bytes: Vec<u8>) -> Vec<u8> {
    if dtype == DType::U8 {
        return bytes;
    }
    let values = || dtype.read(&bytes).map(|number| number.as_f64());
    let (black, white) = shown_range(dtype, values()).into_inner();
    values().map(|value| ((value - black) / (white - black) * 255.0).round() as u8).collect()
}

/// Values within 0 to 1 keep their scale unless their span is narrow, and so do integers within 0 to 255.
/// Others fill the range.
fn shown_range(dtype: DType, values: impl Iterator<Item = f64>) -> RangeInclusive<f64> {
    let mut lowest = f64::MAX;
    let mut highest = f64::MIN;
    for value in values.filter(|value| value.is_finite()) {
        lowest = lowest.min(value);
        highest = highest.max(value);
    }
    let is_narrow = lowest < highest && highest - lowest < NARROW_SPAN;
    if lowest >= 0.0 && highest <= 1.0 && !is_narrow {
        0.0..=1.0
    } else if lowest >= 0.0 && highest <= 255.0 && !dtype.is_float() {
        0.0..=255.0
    } else {
        lowest..=highest
    }
}
