//! The EXIF tag that tells viewers to turn a picture. TensorFlow ignores it, and OpenCV does not.

use std::fmt::{self, Display};

use tiff::tags::Tag;

use super::directory::Directory;
use super::{EXIF_PREFIX, PictureFormat, jpeg, png};

/// Any but the upright one, by its number from 2 to 8.
#[derive(Clone, Copy)]
pub struct Orientation(usize);

impl Orientation {
    /// None for a picture that is shown as it is stored.
    pub fn of(format: PictureFormat, file: &[u8]) -> Option<Self> {
        let exif = match format {
            PictureFormat::Jpeg => jpeg::exif(file)?,
            PictureFormat::Png => png::leading_chunk(file, b"eXIf")?,
            PictureFormat::WebP => webp_exif(file)?,
            PictureFormat::Tiff => file,
            // Every decoder of JPEG XL turns the picture itself.
            PictureFormat::Gif | PictureFormat::Bmp | PictureFormat::JpegXl => return None,
        };
        // Some writers keep JPEG's prefix in other formats too.
        let exif = exif.strip_prefix(EXIF_PREFIX).unwrap_or(exif);
        let number = Directory::first_of(exif)?.value_of(Tag::Orientation)?;
        (2..=8).contains(&number).then_some(Self(number))
    }

    pub fn swaps_sides(self) -> bool {
        self.0 >= 5
    }
}

impl Display for Orientation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = match self.0 {
            2 => "mirrored left to right",
            3 => "turned by 180 degrees",
            4 => "mirrored top to bottom",
            6 => "turned 90 degrees clockwise",
            8 => "turned 90 degrees anticlockwise",
            _ => "mirrored and turned by 90 degrees",
        };
        write!(f, "EXIF orientation {} ({effect})", self.0)
    }
}

fn webp_exif(file: &[u8]) -> Option<&[u8]> {
    const RIFF_HEADER_BYTES: usize = 12;

    let mut unread = file.get(RIFF_HEADER_BYTES..)?;
    loop {
        let (name, after_name) = unread.split_first_chunk::<4>()?;
        let (length, after_length) = after_name.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        if name == b"EXIF" {
            return after_length.get(..length);
        }
        unread = after_length.get(length.checked_next_multiple_of(2)?..)?;
    }
}
