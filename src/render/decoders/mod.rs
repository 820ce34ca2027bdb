//! Decoding pictures to their pixels as stored: no rotation, no colour profile, palettes as indices.

mod bmp;
mod gif;
mod jpeg;
mod jpeg_cursor;
mod jpeg_xl;
mod packed;
mod png;
mod tiff;

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::webp::WebPDecoder;

use crate::error::{Error, Result};
use crate::meaning::{Picture, PictureFormat};
use crate::runtime::{guarded, text};

/// RGBA for each index.
pub type Palette = Vec<[u8; 4]>;
/// Each library has errors of its own, and they are only ever shown.
type DecoderError = Box<dyn std::error::Error>;

const WRONG_SIZE: &str = "its size contradicts its header";

/// What decoding finds besides the pixels.
#[derive(Default)]
pub struct Decoded {
    /// Empty for a picture without one.
    pub palette: Palette,
    /// The colour that stands for transparency in a picture without alpha.
    pub transparent: Option<[u16; 3]>,
    pub fault: Option<Fault>,
}

/// What was wrong with a file that decoded all the same, in the decoder's words.
pub enum Fault {
    /// It leaves the pixels whole.
    Harmless(String),
    /// Some pixels are wrong or missing.
    Damage(String),
}

/// Writes the pixels in the picture's own channels.
pub fn decode(picture: &Picture, file: &[u8], pixels: &mut [u8]) -> Result<Decoded> {
    explained(picture.format, || match picture.format {
        PictureFormat::Jpeg => jpeg::decode(file, picture, pixels),
        PictureFormat::Png => png::decode(file, picture, pixels),
        PictureFormat::Gif => gif::decode(file, picture, pixels),
        PictureFormat::Bmp => bmp::decode(file, picture, pixels),
        PictureFormat::Tiff => tiff::decode(file, picture, pixels),
        PictureFormat::JpegXl => jpeg_xl::decode(file, picture, pixels),
        PictureFormat::WebP => {
            read_image(WebPDecoder::new(Cursor::new(file))?, pixels)?;
            Ok(Decoded::default())
        }
    })
}

/// Writes as many frames of a GIF as fill `rgb`.
pub fn decode_frames(file: &[u8], height: usize, width: usize, rgb: &mut [u8]) -> Result<()> {
    explained(PictureFormat::Gif, || gif::decode_frames(file, height, width, rgb))
}

fn explained<T>(format: PictureFormat, decode: impl FnOnce() -> Result<T, DecoderError>) -> Result<T> {
    // Decoders are other people's code on arbitrary bytes, so they may panic.
    guarded(|| {
        decode().map_err(|cause| {
            Error::damaged(format!("the {} does not decode: {}", format.name(), in_words(&cause)))
        })
    })
}

fn in_words(cause: &DecoderError) -> String {
    // zune-jpeg quotes its messages, and names a setting of its own in some.
    text::printable(cause.to_string().trim().trim_matches('"').trim_start_matches("[strict-mode]: "))
}

fn opaque_palette(rgb: &[u8]) -> Palette {
    let (colours, _) = rgb.as_chunks();
    colours.iter().map(|&[red, green, blue]| [red, green, blue, u8::MAX]).collect()
}

fn read_image(decoder: impl ImageDecoder, pixels: &mut [u8]) -> Result<(), DecoderError> {
    if decoder.total_bytes() != pixels.len() as u64 {
        return Err(WRONG_SIZE.into());
    }
    Ok(decoder.read_image(pixels)?)
}
