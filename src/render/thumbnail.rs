//! Small pictures, for looking at many at once.

use super::png;
use super::raster::{Dimensions, Raster};
use super::resize::{Method, Resize};
use crate::error::Result;
use crate::meaning::Array;

/// [`shrunk`] as a PNG file.
pub fn thumbnail(picture: &Array, longest_side: usize) -> Result<Vec<u8>> {
    png::encode(&shrunk(picture, longest_side)?)
}

/// The picture in RGB, with its proportions and with no side longer than this.
pub fn shrunk(picture: &Array, longest_side: usize) -> Result<Raster> {
    let original = Dimensions::of(picture)?;
    let original_side = original.width.max(original.height);
    if original_side <= longest_side {
        return Raster::rgb(picture);
    }
    let scaled = |side: usize| (side * longest_side / original_side).max(1);
    let width = scaled(original.width);
    let height = scaled(original.height);
    let mut samples = vec![0; width * height * 3];
    let resize = Resize { width: width as u32, height: height as u32, method: Method::BilinearRgb };
    resize.fill(picture, &mut samples)?;
    Ok(Raster { width, height, channels: 3, samples })
}
