//! A picture's pixels, as they are stored or converted as TensorFlow converts them.

pub use super::decoders::Fault;
use super::decoders::{self, Decoded};
use super::npy;
use crate::error::Result;
use crate::meaning::{Array, DType, Picture, PictureFormat};

/// What an index beyond the palette shows.
const OPAQUE_BLACK: [u8; 4] = [0, 0, 0, 255];

/// Overwrites all of `out` with the elements of `array`, which is this picture as stored or as declared.
pub(super) fn fill(array: &Array, picture: &Picture, file: &[u8], out: &mut [u8]) -> Result<()> {
    if out.len() as u64 != array.size() {
        return Err(npy::wrong_size());
    }
    match array.shape[..] {
        [_, height, width, _] => decoders::decode_frames(file, height as usize, width as usize, out),
        [_, _, channels] if !array.is_float_in_rgba() => {
            fill_converted(picture, file, array.dtype, channels as u16, out)
        }
        _ => fill_as_stored(picture, file, out).map(drop),
    }
}

/// Decodes a picture only to find what is wrong with it, and gives the fault that decoding forgave.
pub fn forgiven_fault(array: &Array, picture: &Picture, file: &[u8]) -> Result<Option<Fault>> {
    if array.is_animation() {
        npy::bytes(array)?;
        return Ok(None);
    }
    let mut stored = npy::zeros(size(picture, picture.dtype, picture.channels))?;
    Ok(decoders::decode(picture, file, &mut stored)?.fault)
}

/// The picture in three channels of its own type. It [`Picture::is_convertible`].
pub(super) fn rgb(picture: &Picture, file: &[u8]) -> Result<Vec<u8>> {
    let mut rgb = npy::zeros(size(picture, picture.dtype, 3))?;
    fill_converted(picture, file, picture.dtype, 3, &mut rgb)?;
    Ok(rgb)
}

fn size(picture: &Picture, dtype: DType, channels: u16) -> usize {
    picture.width as usize * picture.height as usize * usize::from(channels) * dtype.size() as usize
}

fn fill_as_stored(picture: &Picture, file: &[u8], out: &mut [u8]) -> Result<Decoded> {
    if out.len() != size(picture, picture.dtype, picture.channels) {
        return Err(npy::wrong_size());
    }
    // Decoders leave alone what a file does not cover, and old bytes must not show there.
    out.fill(0);
    decoders::decode(picture, file, out)
}

fn fill_converted(picture: &Picture, file: &[u8], dtype: DType, channels: u16, out: &mut [u8]) -> Result<()> {
    if dtype == picture.dtype && channels == picture.channels && !picture.has_palette {
        return fill_as_stored(picture, file, out).map(drop);
    }
    if out.len() != size(picture, dtype, channels) {
        return Err(npy::wrong_size());
    }
    // Nearly every colour JPEG stores its grey as a channel, and libjpeg gives that.
    if picture.format == PictureFormat::Jpeg && picture.channels == 3 && channels == 1 {
        let luma = Picture { channels: 1, ..*picture };
        if fill_converted(&luma, file, dtype, 1, out).is_ok() {
            return Ok(());
        }
    }
    let mut stored = npy::zeros(size(picture, picture.dtype, picture.channels))?;
    let decoded = decoders::decode(picture, file, &mut stored)?;

    // Most sets of photographs have a few grey ones, and the general way would take longer than decoding.
    let is_plain_grey = picture.channels == 1 && picture.dtype == DType::U8 && !picture.has_palette;
    if is_plain_grey && channels == 3 && dtype == DType::U8 {
        let (colours, _) = out.as_chunks_mut::<3>();
        for (colour, &grey) in colours.iter_mut().zip(&stored) {
            *colour = [grey; 3];
        }
        return Ok(());
    }
    convert(&stored, picture, &decoded, dtype, channels.into(), out);
    Ok(())
}

/// Both types are uint8 or uint16, and neither side has more than four channels.
fn convert(
    stored: &[u8],
    picture: &Picture,
    decoded: &Decoded,
    dtype: DType,
    channels: usize,
    out: &mut [u8],
) {
    let sample_bytes = dtype.size() as usize;
    let stored_pixels = stored.chunks_exact(usize::from(picture.channels) * picture.dtype.size() as usize);
    for (stored_pixel, pixel) in stored_pixels.zip(out.chunks_exact_mut(channels * sample_bytes)) {
        let [red, green, blue, alpha] = rgba(stored_pixel, picture, decoded);
        let samples: &[u16] = if channels < 3 {
            &[luma([red, green, blue], picture), alpha]
        } else {
            &[red, green, blue, alpha]
        };
        for (&sample, bytes) in samples.iter().zip(pixel.chunks_exact_mut(sample_bytes)) {
            bytes.copy_from_slice(&rescaled(sample, picture, dtype).to_le_bytes()[..sample_bytes]);
        }
    }
}

#[inline]
fn rgba(pixel: &[u8], picture: &Picture, decoded: &Decoded) -> [u16; 4] {
    if picture.has_palette {
        return decoded.palette.get(usize::from(pixel[0])).unwrap_or(&OPAQUE_BLACK).map(u16::from);
    }
    let is_wide = picture.dtype == DType::U16;
    let full = if is_wide { u16::MAX } else { u8::MAX.into() };
    let sample = |channel: usize| {
        if is_wide {
            u16::from_le_bytes([pixel[2 * channel], pixel[2 * channel + 1]])
        } else {
            pixel[channel].into()
        }
    };
    if picture.is_cmyk {
        let light = |ink: u16| (u32::from(full - ink) * u32::from(full - sample(3)) / u32::from(full)) as u16;
        return [light(sample(0)), light(sample(1)), light(sample(2)), full];
    }
    let colour = if picture.channels <= 2 { [sample(0); 3] } else { [sample(0), sample(1), sample(2)] };
    let alpha = match picture.channels {
        2 => sample(1),
        4 => sample(3),
        _ if decoded.transparent == Some(colour) => 0,
        _ => full,
    };
    let [red, green, blue] = colour;
    [red, green, blue, alpha]
}

/// With the weights of ITU-R BT.601, rounded as libpng rounds them, or else as libjpeg and Pillow do.
#[inline]
fn luma(colour: [u16; 3], picture: &Picture) -> u16 {
    let [red, green, blue] = colour.map(u32::from);
    if picture.format != PictureFormat::Png {
        return ((19_595 * red + 38_470 * green + 7471 * blue + (1 << 15)) >> 16) as u16;
    }
    let half = if picture.dtype == DType::U8 { 0 } else { 1 << 14 };
    ((9797 * red + 19_234 * green + 3737 * blue + half) >> 15) as u16
}

#[inline]
fn rescaled(sample: u16, picture: &Picture, dtype: DType) -> u16 {
    match (picture.dtype, dtype) {
        (DType::U16, DType::U8) => sample >> 8,
        // TensorFlow repeats the byte for a PNG, and only shifts it for other formats.
        (DType::U8, DType::U16) if picture.format == PictureFormat::Png => sample << 8 | sample,
        (DType::U8, DType::U16) => sample << 8,
        _ => sample,
    }
}
