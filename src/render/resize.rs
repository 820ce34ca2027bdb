//! Pictures stretched to one size.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

use super::npy;
use super::raster::{Raster, dimensions};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType};

#[derive(Clone, Copy)]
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

impl Resize {
    pub fn append(self, picture: &Array, out: &mut Vec<u8>) -> Result<()> {
        match self.method {
            Method::BilinearRgb => self.bilinear(&Raster::rgb(picture)?, out),
            Method::Bilinear if picture.dtype == DType::U8 => self.bilinear(&Raster::of(picture)?, out),
            Method::Bilinear | Method::Nearest => self.nearest(picture, out),
        }
    }

    fn nearest(self, picture: &Array, out: &mut Vec<u8>) -> Result<()> {
        let ([height, width, channels], bytes) = (dimensions(picture)?, npy::bytes(picture)?);
        let pixel = channels * picture.dtype.size() as usize;
        for y in 0..self.height as usize {
            let row = &bytes[nearest(y, self.height as usize, height) * width * pixel..];
            for x in 0..self.width as usize {
                out.extend_from_slice(&row[nearest(x, self.width as usize, width) * pixel..][..pixel]);
            }
        }
        Ok(())
    }

    fn bilinear(self, raster: &Raster, out: &mut Vec<u8>) -> Result<()> {
        let failed =
            |cause: &dyn std::fmt::Display| Error::damaged(format!("the picture cannot be resized: {cause}"));
        let pixel =
            [PixelType::U8, PixelType::U8x2, PixelType::U8x3, PixelType::U8x4][raster.channels.min(4) - 1];
        let source = ImageRef::new(raster.width as u32, raster.height as u32, &raster.samples, pixel);
        let mut target = Image::new(self.width, self.height, pixel);
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).use_alpha(false);
        let source = source.map_err(|cause| failed(&cause))?;
        Resizer::new().resize(&source, &mut target, &options).map_err(|cause| failed(&cause))?;
        out.extend_from_slice(target.buffer());
        Ok(())
    }
}

/// Which of `from` places lies under the middle of place `at` of `to`.
pub(super) fn nearest(at: usize, to: usize, from: usize) -> usize {
    (2 * at + 1) * from / (2 * to)
}
