//! Any array of two or three dimensions as 8-bit samples, for looking at.

use std::ops::RangeInclusive;

use super::{npy, pixels};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Data};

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
        let samples = to_eight_bits(array.dtype, npy::bytes(array)?.into_owned());
        Ok(Self { width, height, channels, samples })
    }

    /// In three channels, with palettes and CMYK as their colours.
    pub fn rgb(array: &Array) -> Result<Self> {
        let Dimensions { height, width, .. } = Dimensions::of(array)?;
        let samples = match &array.data {
            Data::Picture(picture, file) if picture.dtype == array.dtype => {
                let mut decoded = vec![0; pixels::size(picture, 3)];
                pixels::fill(picture, file, 3, &mut decoded)?;
                to_eight_bits(array.dtype, decoded)
            }
            _ => Self::of(array)?.rgb_samples(),
        };
        Ok(Self { width, height, channels: 3, samples })
    }

    /// The first three channels, or else the first as grey.
    fn rgb_samples(&self) -> Vec<u8> {
        let mut rgb = Vec::with_capacity(self.width * self.height * 3);
        for pixel in self.samples.chunks(self.channels) {
            match pixel.first_chunk::<3>() {
                Some(colour) => rgb.extend_from_slice(colour),
                None => rgb.extend_from_slice(&[pixel[0]; 3]),
            }
        }
        rgb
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

fn to_eight_bits(dtype: DType, bytes: Vec<u8>) -> Vec<u8> {
    if dtype == DType::U8 {
        return bytes;
    }
    let values = || dtype.read(&bytes).map(|number| number.as_f64());
    let (black, white) = shown_range(dtype, values()).into_inner();
    values().map(|value| ((value - black) / (white - black) * 255.0).round() as u8).collect()
}

/// Values within 0 to 1, and integers within 0 to 255, keep their scale. Others fill the range.
fn shown_range(dtype: DType, values: impl Iterator<Item = f64>) -> RangeInclusive<f64> {
    let mut lowest = f64::MAX;
    let mut highest = f64::MIN;
    for value in values.filter(|value| value.is_finite()) {
        lowest = lowest.min(value);
        highest = highest.max(value);
    }
    if lowest >= 0.0 && highest <= 1.0 {
        0.0..=1.0
    } else if lowest >= 0.0 && highest <= 255.0 && !dtype.is_float() {
        0.0..=255.0
    } else {
        lowest..=highest
    }
}
