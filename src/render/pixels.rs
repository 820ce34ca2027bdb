//! Decoding pictures to their pixels as stored: no rotation, no colour profile, palettes as indices.

use std::error::Error as StdError;
use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::{bmp::BmpDecoder, tiff::TiffDecoder, webp::WebPDecoder};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::npy;
use crate::error::{Error, Result};
use crate::meaning::{DType, Picture, PictureFormat};
use crate::runtime::{guarded, limits, text};

type Decoded<T = ()> = Result<T, Box<dyn StdError>>;
/// RGBA for each index; empty for a picture without a palette.
type Palette = Vec<[u8; 4]>;

/// Overwrites all of `out` with the pixels in `channels` channels, converting if the picture has others.
pub fn fill(picture: &Picture, file: &[u8], channels: u8, out: &mut [u8]) -> Result<()> {
    if out.len() != size(picture, channels) {
        return Err(npy::wrong_size());
    }
    if channels == picture.channels {
        // Decoders leave alone what a file does not cover, and old bytes must not show there.
        out.fill(0);
        decode_guarded(picture, file, out)?;
        return Ok(());
    }
    let mut stored = vec![0; size(picture, picture.channels)];
    let palette = decode_guarded(picture, file, &mut stored)?;
    let mut converted = Vec::with_capacity(out.len());
    convert(&stored, picture, &palette, channels.into(), &mut converted);
    npy::copy_exactly(&converted, out)
}

/// The bytes of the picture's pixels in `channels` channels.
pub fn size(picture: &Picture, channels: u8) -> usize {
    picture.width as usize * picture.height as usize * usize::from(channels) * picture.dtype.size() as usize
}

/// Decoders are other people's code on arbitrary bytes, so a panic in one becomes an error.
fn decode_guarded(picture: &Picture, file: &[u8], pixels: &mut [u8]) -> Result<Palette> {
    guarded(|| {
        decode(picture, file, pixels).map_err(|cause| {
            let cause = text::printable(cause.to_string().trim().trim_matches('"'));
            Error::damaged(format!("the {} does not decode: {cause}", picture.format.name()))
        })
    })
}

fn decode(picture: &Picture, file: &[u8], pixels: &mut [u8]) -> Decoded<Palette> {
    let reader = Cursor::new(file);
    match picture.format {
        PictureFormat::Jpeg => jpeg(file, picture.channels, pixels).map(|()| Palette::new()),
        PictureFormat::Png => png(file, pixels),
        PictureFormat::Gif => gif(file, picture.width as usize, pixels),
        PictureFormat::WebP => other(WebPDecoder::new(reader)?, pixels),
        PictureFormat::Tiff => other(TiffDecoder::new(reader)?, pixels),
        PictureFormat::Bmp => {
            let mut decoder = BmpDecoder::new(reader)?;
            let palette = opaque(decoder.get_palette().unwrap_or_default().as_flattened());
            decoder.set_indexed_color(picture.has_palette);
            other(decoder, pixels).map(|_| palette)
        }
    }
}

fn opaque(rgb: &[u8]) -> Palette {
    rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]).collect()
}

fn other(decoder: impl ImageDecoder, pixels: &mut [u8]) -> Decoded<Palette> {
    if decoder.total_bytes() != pixels.len() as u64 {
        return Err("its size contradicts its header".into());
    }
    decoder.read_image(pixels)?;
    Ok(Palette::new())
}

fn jpeg(file: &[u8], channels: u8, pixels: &mut [u8]) -> Decoded {
    // Strict, or a file that is cut short would be padded with grey in silence.
    let options =
        DecoderOptions::new_fast().set_strict_mode(true).set_max_width(1 << 16).set_max_height(1 << 16);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers()?;
    let stored = decoder.input_colorspace().ok_or("it has no colour space")?;
    let wanted = match channels {
        1 => ColorSpace::Luma,
        3 => ColorSpace::RGB,
        _ => stored,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(wanted));
    if decoder.output_buffer_size() != Some(pixels.len()) {
        return Err("its size contradicts its header".into());
    }
    decoder.decode_into(pixels)?;
    if channels == 4 {
        // Adobe stores ink inverted, and as YCCK perhaps. Like Pillow, give plain CMYK.
        for [c, m, y, k] in pixels.as_chunks_mut().0 {
            let (luma, blue, red) = (f32::from(*c), f32::from(*m) - 128.0, f32::from(*y) - 128.0);
            let ink = [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue];
            [*c, *m, *y] =
                if stored == ColorSpace::YCCK { ink.map(|it| it.round() as u8) } else { [!*c, !*m, !*y] };
            *k = !*k;
        }
    }
    Ok(())
}

fn png(file: &[u8], pixels: &mut [u8]) -> Decoded<Palette> {
    let limits = png::Limits { bytes: limits::EXPANDED_BYTES as usize };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(file), limits);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info()?;
    let info = reader.info();
    let (width, bits, is_indexed) =
        (info.width as usize, info.bit_depth as usize, info.color_type == png::ColorType::Indexed);
    let mut palette = opaque(info.palette.as_deref().filter(|_| is_indexed).unwrap_or_default());
    palette
        .iter_mut()
        .zip(info.trns.as_deref().unwrap_or_default())
        .for_each(|(colour, &alpha)| colour[3] = alpha);
    if bits >= 8 {
        reader.next_frame(pixels)?;
        if bits == 16 {
            pixels.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
        }
        return Ok(palette);
    }
    let mut packed = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let line = reader.next_frame(&mut packed)?.line_size;
    let largest = (1 << bits) - 1;
    let scale = if is_indexed { 1 } else { 255 / largest };
    for (row, packed) in pixels.chunks_mut(width).zip(packed.chunks(line)) {
        for (x, pixel) in row.iter_mut().enumerate() {
            *pixel = (packed[x * bits / 8] >> (8 - bits - x * bits % 8) & largest) * scale;
        }
    }
    Ok(palette)
}

/// The first frame, on its canvas.
fn gif(file: &[u8], width: usize, pixels: &mut [u8]) -> Decoded<Palette> {
    let mut options = gif::DecodeOptions::new();
    options.check_frame_consistency(true);
    options.set_memory_limit(gif::MemoryLimit::Unlimited);
    let mut decoder = options.read_info(file)?;
    let frame = decoder.read_next_frame()?.ok_or("it has no frame")?;
    pixels.fill(frame.transparent.unwrap_or(0));
    let rows = pixels.chunks_mut(width).skip(frame.top.into());
    for (row, source) in rows.zip(frame.buffer.chunks(frame.width.max(1).into())) {
        row[frame.left.into()..][..source.len()].copy_from_slice(source);
    }
    Ok(opaque(decoder.palette()?))
}

fn convert(stored: &[u8], picture: &Picture, palette: &[[u8; 4]], channels: usize, out: &mut Vec<u8>) {
    let dtype = picture.dtype;
    let full = match dtype {
        DType::U8 => 255.0,
        DType::U16 => 65535.0,
        _ => 1.0,
    };
    for pixel in stored.chunks_exact(usize::from(picture.channels) * dtype.size() as usize) {
        let mut samples = dtype.read(pixel).map(|sample| sample.as_f64());
        let [a, b, c, d] = std::array::from_fn(|_| samples.next().unwrap_or(full));
        let [red, green, blue, alpha] = match picture.channels {
            _ if picture.has_palette => palette.get(a as usize).unwrap_or(&[0, 0, 0, 255]).map(f64::from),
            1 | 2 => [a, a, a, b],
            4 if picture.format == PictureFormat::Jpeg => {
                [a, b, c, 0.0].map(|ink| (full - ink) * (full - d) / full)
            }
            _ => [a, b, c, d],
        };
        let grey = 0.299 * red + 0.587 * green + 0.114 * blue;
        let wanted = if channels < 3 { [grey, alpha, 0.0, 0.0] } else { [red, green, blue, alpha] };
        for &sample in &wanted[..channels] {
            dtype.put(
                crate::meaning::Number::Double(if dtype.is_float() { sample } else { sample.round() }),
                out,
            );
        }
    }
}
