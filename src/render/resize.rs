//! Pictures stretched to one size.

use std::fmt::Display;
use std::sync::Mutex;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x2, U8x3, U8x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use super::npy;
use super::raster::{self, Dimensions, Raster};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType};
use crate::runtime::patience;

/// The most memory that is kept between pictures. Two of full HD in colour fit.
const KEPT_SCRATCH_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Resize {
    pub width: u32,
    pub height: u32,
    pub method: Method,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// For 8-bit pictures of one mode.
    Bilinear,
    /// For pictures whose modes differ.
    BilinearRgb,
    /// For values that must not be blended.
    Nearest,
}

/// Memory that one picture leaves to the next, because fresh memory costs a fault for each page.
#[derive(Default)]
struct ResizeScratch {
    decoded: Vec<u8>,
    resizer: Resizer,
}

/// It is shared, because a mount has a thread for each reader. It is only ever tried, and never waited
/// for, so a forked child that inherits it locked merely does without.
static SPARE_SCRATCH: Mutex<Vec<ResizeScratch>> = Mutex::new(Vec::new());

impl ResizeScratch {
    fn take_spare() -> Self {
        SPARE_SCRATCH.try_lock().ok().and_then(|mut spares| spares.pop()).unwrap_or_default()
    }

    fn size(&self) -> usize {
        self.decoded.capacity() + self.resizer.size_of_internal_buffers()
    }

    fn keep_as_spare(self) {
        if let Ok(mut spares) = SPARE_SCRATCH.try_lock()
            && spares.iter().map(Self::size).sum::<usize>() + self.size() <= KEPT_SCRATCH_BYTES
        {
            spares.push(self);
        }
    }
}

/// A picture's samples, row by row.
struct SourcePixels<'a> {
    width: usize,
    height: usize,
    pixel_bytes: usize,
    samples: &'a [u8],
}

impl Resize {
    /// Overwrites all of `out` with the resized picture. Fails unless it fits exactly.
    pub fn fill(self, picture: &Array, out: &mut [u8]) -> Result<()> {
        patience::slow_if_large(picture.size().max(out.len() as u64))?;
        let mut scratch = ResizeScratch::take_spare();
        let outcome = self.resize(picture, &mut scratch, out);
        scratch.keep_as_spare();
        outcome
    }

    fn resize(self, picture: &Array, scratch: &mut ResizeScratch, out: &mut [u8]) -> Result<()> {
        let rgb;
        let source = if self.method == Method::BilinearRgb && !is_rgb(picture) {
            rgb = Raster::rgb(picture)?;
            SourcePixels { width: rgb.width, height: rgb.height, pixel_bytes: 3, samples: &rgb.samples }
        } else {
            SourcePixels::decode(picture, &mut scratch.decoded)?
        };
        let pixels = self.width as usize * self.height as usize;
        if pixels.checked_mul(source.pixel_bytes) != Some(out.len()) {
            return Err(npy::wrong_size());
        }
        let blends = match self.method {
            Method::BilinearRgb => true,
            Method::Bilinear => picture.dtype == DType::U8,
            Method::Nearest => false,
        };
        if !blends {
            self.copy_nearest(&source, out);
            return Ok(());
        }
        // Naming the four types spares compiling the nine others that the library knows.
        match source.pixel_bytes {
            1 => self.blend::<U8>(&source, &mut scratch.resizer, out),
            2 => self.blend::<U8x2>(&source, &mut scratch.resizer, out),
            3 => self.blend::<U8x3>(&source, &mut scratch.resizer, out),
            4 => self.blend::<U8x4>(&source, &mut scratch.resizer, out),
            _ => self.blend_each_band(&source, &mut scratch.resizer, out),
        }
    }

    /// The library knows no pixel of more than four channels.
    fn blend_each_band(self, source: &SourcePixels, resizer: &mut Resizer, out: &mut [u8]) -> Result<()> {
        let bands = source.pixel_bytes;
        let mut resized = vec![0; out.len() / bands];
        for band in 0..bands {
            let samples: Vec<u8> = source.samples.iter().skip(band).step_by(bands).copied().collect();
            self.blend::<U8>(
                &SourcePixels { pixel_bytes: 1, samples: &samples, ..*source },
                resizer,
                &mut resized,
            )?;
            for (place, &sample) in out.iter_mut().skip(band).step_by(bands).zip(&resized) {
                *place = sample;
            }
        }
        Ok(())
    }

    fn copy_nearest(self, source: &SourcePixels, out: &mut [u8]) {
        let pixel_bytes = source.pixel_bytes;
        let mut written = 0;
        for y in 0..self.height as usize {
            let row = nearest(y, self.height as usize, source.height);
            for x in 0..self.width as usize {
                let column = nearest(x, self.width as usize, source.width);
                let start = (row * source.width + column) * pixel_bytes;
                out[written..][..pixel_bytes].copy_from_slice(&source.samples[start..][..pixel_bytes]);
                written += pixel_bytes;
            }
        }
    }

    fn blend<P: PixelTrait>(
        self,
        source: &SourcePixels,
        resizer: &mut Resizer,
        out: &mut [u8],
    ) -> Result<()> {
        let from = TypedImageRef::<P>::from_buffer(source.width as u32, source.height as u32, source.samples)
            .map_err(cannot_resize)?;
        let mut to = TypedImage::<P>::from_buffer(self.width, self.height, out).map_err(cannot_resize)?;
        let bilinear = ResizeAlg::Convolution(FilterType::Bilinear);
        let options = ResizeOptions::new().resize_alg(bilinear).use_alpha(false);
        resizer.resize_typed(&from, &mut to, &options).map_err(cannot_resize)
    }
}

impl<'a> SourcePixels<'a> {
    /// Borrows the samples from the record if it can, and otherwise decodes them into `buffer`.
    fn decode(picture: &Array<'a>, buffer: &'a mut Vec<u8>) -> Result<Self> {
        let Dimensions { height, width, channels } = Dimensions::of(picture)?;
        let size = picture.size() as usize;
        let samples = match npy::as_stored(picture) {
            _ if picture.is_channels_first() || picture.is_animation() => {
                *buffer = raster::samples(picture)?.into_owned();
                buffer
            }
            Some(stored) => stored,
            None => {
                if buffer.len() < size {
                    *buffer = npy::zeros(size)?;
                }
                npy::decode(picture, &mut buffer[..size])?;
                &buffer[..size]
            }
        };
        Ok(Self { width, height, pixel_bytes: channels * picture.dtype.size() as usize, samples })
    }
}

/// Whether the array's own samples are 8-bit RGB.
fn is_rgb(array: &Array) -> bool {
    array.dtype == DType::U8 && matches!(array.as_image(), Some([_, _, 3]))
}

fn cannot_resize(cause: impl Display) -> Error {
    Error::damaged(format!("the picture cannot be resized: {cause}"))
}

/// Which of `from` places lies under the middle of place `at` of `to`.
pub(super) fn nearest(at: usize, to: usize, from: usize) -> usize {
    (2 * at + 1) * from / (2 * to)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meaning::Data;

    fn grey(samples: &[u8], height: u64, width: u64) -> Array<'_> {
        Array { dtype: DType::U8, shape: [height, width].into_iter().collect(), data: Data::Raw(samples) }
    }

    #[test]
    fn every_method_overwrites_a_buffer_that_fits_and_refuses_any_other() {
        let picture = grey(&[7; 12], 3, 4);
        for (method, size) in [(Method::Bilinear, 4), (Method::BilinearRgb, 12), (Method::Nearest, 4)] {
            let resize = Resize { width: 2, height: 2, method };
            let mut out = vec![0xff; size + 1];
            assert!(resize.fill(&picture, &mut out).is_err());
            assert!(resize.fill(&picture, &mut out[..size - 1]).is_err());
            resize.fill(&picture, &mut out[..size]).unwrap();
            assert_eq!(out[..size], vec![7; size]);
        }
    }
}
