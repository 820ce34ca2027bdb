//! A picture's header: enough to know the size of its pixels without decoding them.

pub mod directory;
pub mod gif;
pub mod jpeg;
pub mod jpeg_xl;
mod orientation;
pub mod png;
pub mod tiff;

use std::io::Cursor;

use ::tiff::tags::Tag;
use image::ImageDecoder;
use image::codecs::{bmp::BmpDecoder, webp::WebPDecoder};

use super::DType;
use directory::Directory;
pub use orientation::Orientation;

const EXIF_PREFIX: &[u8] = b"Exif\0\0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PictureFormat {
    Jpeg,
    Png,
    Gif,
    WebP,
    Bmp,
    Tiff,
    JpegXl,
}

#[derive(Clone, Copy, Debug)]
pub struct Picture {
    pub format: PictureFormat,
    pub width: u32,
    pub height: u32,
    /// One for grey and for palette indices.
    pub channels: u16,
    pub dtype: DType,
    pub has_palette: bool,
    pub is_cmyk: bool,
}

impl PictureFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Jpeg => "jpg",
            Self::Png => "png",
            Self::Gif => "gif",
            Self::WebP => "webp",
            Self::Bmp => "bmp",
            Self::Tiff => "tiff",
            Self::JpegXl => "jxl",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Gif => "GIF",
            Self::WebP => "WebP",
            Self::Bmp => "BMP",
            Self::Tiff => "TIFF",
            Self::JpegXl => "JPEG XL",
        }
    }

    /// The format that a record declares, in any of its usual spellings.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        match name.trim_start_matches("image/").trim_start_matches('.') {
            "jpeg" | "jpg" => Some(Self::Jpeg),
            "png" => Some(Self::Png),
            "gif" => Some(Self::Gif),
            "webp" | "web" => Some(Self::WebP),
            "bmp" => Some(Self::Bmp),
            "tiff" | "tif" => Some(Self::Tiff),
            "jxl" | "jpegxl" | "jpeg xl" => Some(Self::JpegXl),
            _ => None,
        }
    }

    /// The format, by signatures long enough that raw data does not have them by chance.
    pub fn by_magic_alone(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xff, 0xd8, 0xff, 0xe0 | 0xe1, _, _, name @ ..]
                if name.starts_with(b"JFIF") || name.starts_with(b"Exif") =>
            {
                Some(Self::Jpeg)
            }
            [0xff, 0xd8, 0xff, 0xee, _, _, name @ ..] if name.starts_with(b"Adobe") => Some(Self::Jpeg),
            // A JPEG may also start with one or two quantization tables.
            [0xff, 0xd8, 0xff, 0xdb, 0, 0x43 | 0x84, ..] => Some(Self::Jpeg),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(Self::Gif),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::WebP),
            [b'I', b'I', 42, 0, 8, 0, 0, 0, ..] | [b'M', b'M', 0, 42, 0, 0, 0, 8, ..] => Some(Self::Tiff),
            _ if bytes.starts_with(png::MAGIC) => Some(Self::Png),
            _ if bytes.starts_with(jpeg_xl::BOXED_MAGIC) => Some(Self::JpegXl),
            // The tags of a TIFF may lie anywhere, and libtiff puts them last.
            _ if Directory::first_of(bytes).is_some_and(|tags| tags.value_of(Tag::ImageWidth).is_some()) => {
                Some(Self::Tiff)
            }
            _ => None,
        }
    }
}

impl Picture {
    /// None for a kind of picture that cannot be decoded.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let picture = match bytes {
            [0xff, 0xd8, 0xff, ..] => jpeg::header(bytes)?,
            [0x89, ..] => png::header(bytes)?,
            [b'G', b'I', b'F', b'8', ..] => gif::header(bytes)?,
            [b'B', b'M', ..] => bmp(bytes)?,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
                from_decoder(PictureFormat::WebP, &WebPDecoder::new(Cursor::new(bytes)).ok()?)
            }
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => tiff::header(bytes)?,
            [0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..] => jpeg_xl::header(bytes)?,
            _ => return None,
        };
        if picture.width > 0 && picture.height > 0 { Some(picture) } else { None }
    }

    /// Whether its channels are grey or colours, and its type one that TensorFlow knows for pictures.
    pub fn is_convertible(&self) -> bool {
        matches!(self.dtype, DType::U8 | DType::U16) && self.channels <= 4
    }
}

/// For the formats that have only 8 bits a sample.
fn from_decoder(format: PictureFormat, decoder: &impl ImageDecoder) -> Picture {
    let (width, height) = decoder.dimensions();
    let channels = decoder.color_type().channel_count().into();
    Picture { format, width, height, channels, dtype: DType::U8, has_palette: false, is_cmyk: false }
}

fn bmp(bytes: &[u8]) -> Option<Picture> {
    const BLACK_AND_WHITE: [[u8; 3]; 2] = [[0; 3], [255; 3]];

    // Two letters prove little. The pixels must start within 64 KiB, after a header of a known size.
    let [_, _, 0, 0, header_bytes @ (12 | 40 | 52 | 56 | 108 | 124), 0, 0, 0] = *bytes.get(10..18)? else {
        return None;
    };
    let decoder = BmpDecoder::new(Cursor::new(bytes)).ok()?;
    let picture = from_decoder(PictureFormat::Bmp, &decoder);
    let Some(palette) = decoder.get_palette() else { return Some(picture) };

    // A BMP has no other way to say that it is grey of one bit, which in other formats gives 0 and 255.
    let bits = bytes.get(if header_bytes == 12 { 24 } else { 28 })?;
    let is_grey = *bits == 1 && palette.starts_with(&BLACK_AND_WHITE);
    Some(Picture { channels: 1, has_palette: !is_grey, ..picture })
}
