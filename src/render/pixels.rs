//! A picture's pixels, in its own channels or converted to others.

use super::decoders::{self, Palette};
use super::npy;
use crate::error::Result;
use crate::meaning::{DType, Number, Picture, PictureFormat};

/// What an index beyond the palette shows.
const OPAQUE_BLACK: [u8; 4] = [0, 0, 0, 255];

/// The bytes of the picture's pixels in `channels` channels.
pub fn size(picture: &Picture, channels: u8) -> usize {
    let pixel_bytes = usize::from(channels) * picture.dtype.size() as usize;
    picture.width as usize * picture.height as usize * pixel_bytes
}

/// Overwrites all of `out` with the pixels in `channels` channels, converting if the picture has others.
pub fn fill(picture: &Picture, file: &[u8], channels: u8, out: &mut [u8]) -> Result<()> {
    if out.len() != size(picture, channels) {
        return Err(npy::wrong_size());
    }
    if channels == picture.channels {
        // Decoders leave alone what a file does not cover, and old bytes must not show there.
        out.fill(0);
        decoders::decode(picture, file, out)?;
        return Ok(());
    }
    let mut stored = vec![0; size(picture, picture.channels)];
    let palette = decoders::decode(picture, file, &mut stored)?;

    // Most sets of photographs have a few grey ones, and the general way would take longer than decoding.
    let is_plain_grey = picture.channels == 1 && picture.dtype == DType::U8 && !picture.has_palette;
    if is_plain_grey && channels == 3 {
        let (colours, _) = out.as_chunks_mut::<3>();
        for (colour, &grey) in colours.iter_mut().zip(&stored) {
            *colour = [grey; 3];
        }
        return Ok(());
    }
    npy::copy_exactly(&convert(&stored, picture, &palette, channels), out)
}

fn convert(stored: &[u8], picture: &Picture, palette: &Palette, channels: u8) -> Vec<u8> {
    let dtype = picture.dtype;
    let mut out = Vec::with_capacity(size(picture, channels));
    for pixel in stored.chunks_exact(usize::from(picture.channels) * dtype.size() as usize) {
        let [red, green, blue, alpha] = rgba(pixel, picture, palette);
        let samples: &[f64] =
            if channels < 3 { &[luma(red, green, blue), alpha] } else { &[red, green, blue, alpha] };
        for &sample in samples.iter().take(channels.into()) {
            let sample = if dtype.is_float() { sample } else { sample.round() };
            dtype.put(Number::Double(sample), &mut out);
        }
    }
    out
}

#[inline]
fn rgba(pixel: &[u8], picture: &Picture, palette: &Palette) -> [f64; 4] {
    let full = match picture.dtype {
        DType::U8 => f64::from(u8::MAX),
        DType::U16 => f64::from(u16::MAX),
        _ => 1.0,
    };
    // A picture without alpha is opaque.
    let mut samples = [full; 4];
    for (sample, stored) in samples.iter_mut().zip(picture.dtype.read(pixel)) {
        *sample = stored.as_f64();
    }

    if picture.has_palette {
        let index = samples[0] as usize;
        return palette.get(index).unwrap_or(&OPAQUE_BLACK).map(f64::from);
    }
    if picture.channels <= 2 {
        let [grey, alpha, ..] = samples;
        return [grey, grey, grey, alpha];
    }
    let is_cmyk = picture.channels == 4 && picture.format == PictureFormat::Jpeg;
    if is_cmyk {
        let [cyan, magenta, yellow, black] = samples;
        let light = |ink: f64| (full - ink) * (full - black) / full;
        return [light(cyan), light(magenta), light(yellow), light(0.0)];
    }
    samples
}

/// With the weights of ITU-R BT.601, as in Pillow and TensorFlow.
fn luma(red: f64, green: f64, blue: f64) -> f64 {
    0.299 * red + 0.587 * green + 0.114 * blue
}
