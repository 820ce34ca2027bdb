//! Any array of two or three dimensions as 8-bit samples, for looking at.

use super::{npy, pixels};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Data};

pub struct Raster {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub samples: Vec<u8>,
}

pub fn dimensions(array: &Array) -> Result<[usize; 3]> {
    array
        .as_image()
        .map(|dims| dims.map(|dim| dim as usize))
        .ok_or_else(|| Error::damaged("the value is no picture"))
}

impl Raster {
    pub fn of(array: &Array) -> Result<Self> {
        let [height, width, channels] = dimensions(array)?;
        Ok(Self { width, height, channels, samples: scaled(array.dtype, npy::bytes(array)?.into()) })
    }

    /// In three channels, with palettes and CMYK as their colours.
    pub fn rgb(array: &Array) -> Result<Self> {
        let [height, width, _] = dimensions(array)?;
        let samples = match &array.data {
            Data::Picture(picture, file) if picture.dtype == array.dtype => {
                let mut samples = vec![0; pixels::size(picture, 3)];
                pixels::fill(picture, file, 3, &mut samples)?;
                scaled(array.dtype, samples)
            }
            _ => {
                let Self { channels, samples, .. } = Self::of(array)?;
                samples
                    .chunks(channels)
                    .flat_map(|pixel| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]))
                    .collect()
            }
        };
        Ok(Self { width, height, channels: 3, samples })
    }

    /// Its channels as grey pictures side by side.
    pub fn tiled(self) -> Self {
        let Self { width, height, channels, samples } = self;
        let tiles =
            |row| (0..channels).flat_map(move |channel| <[u8]>::iter(row).skip(channel).step_by(channels));
        let samples = samples.chunks(width * channels).flat_map(tiles).copied().collect();
        Self { width: width * channels, height, channels: 1, samples }
    }
}

/// Floats within 0 to 1, and integers within 0 to 255, keep their scale. Others fill the range.
fn scaled(dtype: DType, bytes: Vec<u8>) -> Vec<u8> {
    if dtype == DType::U8 {
        return bytes;
    }
    let values = || dtype.read(&bytes).map(|number| number.as_f64());
    let finite = values().filter(|value| value.is_finite());
    let (low, high) =
        match finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value))) {
            (0.0.., ..=1.0) => (0.0, 1.0),
            (0.0.., ..=255.0) if !dtype.is_float() => (0.0, 255.0),
            range => range,
        };
    values().map(|value| ((value - low) / (high - low) * 255.0).round() as u8).collect()
}
