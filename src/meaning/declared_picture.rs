//! What the metadata says of a picture, and fitting a picture file to it.

use smallvec::SmallVec;

use super::declaration::Dim;
use super::picture::gif::Animation;
use super::picture::png;
use super::{Array, DType, Data, Picture, PictureFormat, Shape};
use crate::runtime::text;

#[derive(Clone, Debug)]
pub struct DeclaredPicture {
    pub dtype: DType,
    /// Only an animation has this axis.
    frames: Option<Dim>,
    height: Option<u64>,
    width: Option<u64>,
    pub channels: Option<u64>,
}

impl DeclaredPicture {
    /// The dimensions are height, width and channels, and before them perhaps frames.
    pub fn new(dtype: DType, dims: &[Dim]) -> Self {
        let (frames, dims) = match dims {
            [frames, _, _, _] => (Some(frames.clone()), &dims[1..]),
            _ => (None, dims),
        };
        let size = |axis: usize| dims.get(axis).and_then(Dim::fixed);
        Self { dtype, frames, height: size(0), width: size(1), channels: size(2) }
    }

    pub fn dims(&self) -> SmallVec<[Option<u64>; 4]> {
        self.frames.iter().map(Dim::fixed).chain([self.height, self.width, self.channels]).collect()
    }

    /// The pixels with the declared type and channels, as TFDS decodes them.
    pub fn fit<'a>(&self, mut pixels: Array<'a>) -> Result<Array<'a>, String> {
        let Data::Picture(picture, file) = pixels.data else { return Err("it has no pixels".into()) };
        pixels.dtype = self.dtype;
        pixels.shape = match &self.frames {
            None => self.still_shape(&picture, file)?,
            Some(frames) => self.animation_shape(frames, &picture, file)?,
        };
        match pixels.excess() {
            Some(reason) => Err(reason),
            None => Ok(pixels),
        }
    }

    fn still_shape(&self, picture: &Picture, file: &[u8]) -> Result<Shape, String> {
        let height = picture.height.into();
        let width = picture.width.into();
        self.check_sides(height, width)?;
        let channels = self.channels.unwrap_or_else(|| channels_of_colours(picture, file));
        self.check_conversion(picture, channels)?;
        Ok(Shape::from_slice(&[height, width, channels]))
    }

    fn animation_shape(&self, stated_frames: &Dim, picture: &Picture, file: &[u8]) -> Result<Shape, String> {
        if picture.format != PictureFormat::Gif {
            return Err(format!("a {} has no frames", picture.format.name()));
        }
        if self.dtype != DType::U8 || self.channels.is_some_and(|channels| channels != 3) {
            return Err("the frames of a GIF have three channels of uint8".into());
        }
        let Animation { frames, height, width } = Animation::of(file).ok_or("its frames have no pixels")?;
        if stated_frames.fixed().is_some_and(|stated| stated != frames) {
            return Err(format!("the GIF has {}", text::counted(frames, "frame")));
        }
        self.check_sides(height, width)?;
        Ok(Shape::from_slice(&[frames, height, width, 3]))
    }

    fn check_sides(&self, height: u64, width: u64) -> Result<(), String> {
        if self.height.unwrap_or(height) != height || self.width.unwrap_or(width) != width {
            return Err(format!("the picture is {height} high and {width} wide"));
        }
        Ok(())
    }

    fn check_conversion(&self, picture: &Picture, channels: u64) -> Result<(), String> {
        if self.dtype == picture.dtype && channels == u64::from(picture.channels) {
            return Ok(());
        }
        if self.dtype == DType::F32 {
            // The four bytes of each RGBA pixel are one float.
            let is_rgba = picture.dtype == DType::U8 && picture.channels == 4;
            return if is_rgba && channels == 1 {
                Ok(())
            } else {
                Err("a float picture is stored as RGBA".into())
            };
        }
        if !(1..=4).contains(&channels) {
            return Err(format!("a picture cannot have {channels} channels"));
        }
        if !picture.is_convertible() || !matches!(self.dtype, DType::U8 | DType::U16) {
            return Err(format!(
                "the picture has {} of {}",
                text::counted(picture.channels, "channel"),
                picture.dtype
            ));
        }
        Ok(())
    }
}

/// What TensorFlow gives if it is not told how many.
fn channels_of_colours(picture: &Picture, file: &[u8]) -> u64 {
    if picture.has_palette {
        let has_alpha = png::leading_chunk(file, b"tRNS").is_some();
        return if has_alpha { 4 } else { 3 };
    }
    if picture.is_cmyk { 3 } else { picture.channels.into() }
}
