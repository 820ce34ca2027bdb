//! What the metadata says of a picture, and fitting a picture file to it.

use super::{Array, DType, Shape};

#[derive(Clone, Debug)]
pub struct DeclaredPicture {
    pub dtype: DType,
    pub height: Option<u64>,
    pub width: Option<u64>,
    pub channels: Option<u64>,
}

impl DeclaredPicture {
    pub fn dims(&self) -> [Option<u64>; 3] {
        [self.height, self.width, self.channels]
    }

    /// The pixels with the declared channels, as TFDS decodes them.
    pub fn fit<'a>(&self, mut pixels: Array<'a>) -> Result<Array<'a>, String> {
        let [height, width, stored_channels] = pixels.as_image().ok_or("it has no pixels")?;
        if self.height.unwrap_or(height) != height || self.width.unwrap_or(width) != width {
            return Err(format!("the picture is {height} high and {width} wide"));
        }
        let channels = self.channels.unwrap_or(stored_channels);
        if self.dtype == DType::F32 {
            // The four bytes of each RGBA pixel are one float.
            let is_rgba = pixels.dtype == DType::U8 && stored_channels == 4;
            if !is_rgba || channels != 1 {
                return Err("a float picture is stored as RGBA".into());
            }
            pixels.dtype = DType::F32;
        } else if !(1..=4).contains(&channels) {
            return Err(format!("a picture cannot have {channels} channels"));
        }
        pixels.shape = Shape::from_slice(&[height, width, channels]);
        match pixels.excess() {
            Some(reason) => Err(reason),
            None => Ok(pixels),
        }
    }
}
