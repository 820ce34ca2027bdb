//! Decoding pictures to their pixels as stored: no rotation, no colour profile, palettes as indices.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::{bmp::BmpDecoder, tiff::TiffDecoder, webp::WebPDecoder};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::png::swap_byte_order;
use crate::error::{Error, Result};
use crate::meaning::{Picture, PictureFormat};
use crate::runtime::{guarded, limits, text};

/// RGBA for each index; empty for a picture without a palette.
pub type Palette = Vec<[u8; 4]>;
/// Each library has errors of its own, and they are only ever shown.
type DecoderError = Box<dyn std::error::Error>;

const WRONG_SIZE: &str = "its size contradicts its header";
/// More than a JPEG can state. The decoder's own limit is lower.
const MAX_JPEG_SIDE: usize = 1 << 16;

/// Writes the pixels in the picture's own channels.
pub fn decode(picture: &Picture, file: &[u8], pixels: &mut [u8]) -> Result<Palette> {
    // Decoders are other people's code on arbitrary bytes, so they may panic.
    guarded(|| {
        decode_format(picture, file, pixels).map_err(|cause| {
            let cause = text::printable(cause.to_string().trim().trim_matches('"'));
            Error::damaged(format!("the {} does not decode: {cause}", picture.format.name()))
        })
    })
}

fn decode_format(picture: &Picture, file: &[u8], pixels: &mut [u8]) -> Result<Palette, DecoderError> {
    match picture.format {
        PictureFormat::Png => return png(file, pixels),
        PictureFormat::Gif => return gif(file, picture, pixels),
        PictureFormat::Bmp => return bmp(file, picture, pixels),
        PictureFormat::Jpeg => jpeg(file, picture, pixels)?,
        PictureFormat::WebP => read_image(WebPDecoder::new(Cursor::new(file))?, pixels)?,
        PictureFormat::Tiff => read_image(TiffDecoder::new(Cursor::new(file))?, pixels)?,
    }
    Ok(Palette::new())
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

fn bmp(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Palette, DecoderError> {
    let mut decoder = BmpDecoder::new(Cursor::new(file))?;
    let palette = opaque_palette(decoder.get_palette().unwrap_or(&[]).as_flattened());
    decoder.set_indexed_color(picture.has_palette);
    read_image(decoder, pixels)?;
    Ok(palette)
}

fn jpeg(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<(), DecoderError> {
    // Strict, or a file that is cut short would be padded with grey in silence.
    let options = DecoderOptions::new_fast()
        .set_strict_mode(true)
        .set_max_width(MAX_JPEG_SIDE)
        .set_max_height(MAX_JPEG_SIDE);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers()?;
    let stored = decoder.input_colorspace().ok_or("it has no colour space")?;
    let wanted = match picture.channels {
        1 => ColorSpace::Luma,
        3 => ColorSpace::RGB,
        _ => stored,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(wanted));
    if decoder.output_buffer_size() != Some(pixels.len()) {
        return Err(WRONG_SIZE.into());
    }
    decoder.decode_into(pixels)?;

    if picture.channels == 4 {
        // Adobe stores ink inverted, and perhaps as YCCK. Like Pillow, give plain CMYK.
        let (pixels, _) = pixels.as_chunks_mut::<4>();
        for pixel in pixels {
            *pixel = if stored == ColorSpace::YCCK { ycck_to_cmyk(*pixel) } else { pixel.map(|ink| !ink) };
        }
    }
    Ok(())
}

/// The first three channels convert just as YCbCr does to RGB in JFIF.
fn ycck_to_cmyk([luma, blue, red, inverted_black]: [u8; 4]) -> [u8; 4] {
    let luma = f32::from(luma);
    let blue = f32::from(blue) - 128.0;
    let red = f32::from(red) - 128.0;

    let cyan = luma + 1.402 * red;
    let magenta = luma - 0.344_136 * blue - 0.714_136 * red;
    let yellow = luma + 1.772 * blue;
    [cyan.round() as u8, magenta.round() as u8, yellow.round() as u8, !inverted_black]
}

fn png(file: &[u8], pixels: &mut [u8]) -> Result<Palette, DecoderError> {
    let limits = png::Limits { bytes: limits::EXPANDED_BYTES as usize };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(file), limits);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info()?;
    let palette = png_palette(reader.info());

    match reader.info().bit_depth {
        png::BitDepth::Eight => {
            reader.next_frame(pixels)?;
        }
        png::BitDepth::Sixteen => {
            reader.next_frame(pixels)?;
            swap_byte_order(pixels);
        }
        png::BitDepth::One | png::BitDepth::Two | png::BitDepth::Four => unpack_png(&mut reader, pixels)?,
    }
    Ok(palette)
}

fn png_palette(info: &png::Info) -> Palette {
    // A true-colour picture may suggest a palette, which its samples do not refer to.
    let (png::ColorType::Indexed, Some(rgb)) = (info.color_type, &info.palette) else {
        return Palette::new();
    };
    let mut palette = opaque_palette(rgb);
    if let Some(alphas) = &info.trns {
        for ([.., alpha], &stated) in palette.iter_mut().zip(alphas.iter()) {
            *alpha = stated;
        }
    }
    palette
}

/// Gives each sample of 1, 2 or 4 bits a byte. Grey is stretched to 255, and indices stay as they are.
fn unpack_png(reader: &mut png::Reader<Cursor<&[u8]>>, pixels: &mut [u8]) -> Result<(), DecoderError> {
    let info = reader.info();
    let width = info.width as usize;
    let bits = info.bit_depth as usize;
    let largest: u8 = (1 << bits) - 1;
    let scale = if info.color_type == png::ColorType::Indexed { 1 } else { u8::MAX / largest };

    let mut packed = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let packed_row_bytes = reader.next_frame(&mut packed)?.line_size;
    for (row, packed_row) in pixels.chunks_mut(width).zip(packed.chunks(packed_row_bytes)) {
        for (x, pixel) in row.iter_mut().enumerate() {
            // The leftmost pixel is in the highest bits.
            let first_bit = x * bits;
            let shift = 8 - bits - first_bit % 8;
            let sample = (packed_row[first_bit / 8] >> shift) & largest;
            *pixel = sample * scale;
        }
    }
    Ok(())
}

/// The first frame, on its canvas.
fn gif(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Palette, DecoderError> {
    let mut options = gif::DecodeOptions::new();
    // So the frame lies within the canvas, whose size has been checked against our own limit.
    options.check_frame_consistency(true);
    options.set_memory_limit(gif::MemoryLimit::Unlimited);
    let mut decoder = options.read_info(file)?;
    let frame = decoder.read_next_frame()?.ok_or("it has no frame")?;

    pixels.fill(frame.transparent.unwrap_or(0));
    let left = usize::from(frame.left);
    let canvas_rows = pixels.chunks_mut(picture.width as usize).skip(frame.top.into());
    let frame_rows = frame.buffer.chunks(frame.width.max(1).into());
    for (canvas_row, frame_row) in canvas_rows.zip(frame_rows) {
        canvas_row[left..left + frame_row.len()].copy_from_slice(frame_row);
    }
    Ok(opaque_palette(decoder.palette()?))
}
