//! PNG files. Only the chunks that make the pixels need to be intact.

use std::io::Cursor;

use png::{BitDepth, ColorType, Info};

use super::{Decoded, DecoderError, Fault, Palette, in_words, opaque_palette, packed};
use crate::meaning::Picture;
use crate::meaning::picture::png::{MAGIC, chunks, leading_chunk};
use crate::render::png::swap_byte_order;
use crate::runtime::limits;

/// The whole chunk, with its checksum.
const END_CHUNK: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";

pub(super) fn decode(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    let transparency = leading_chunk(file, b"tRNS").unwrap_or(&[]);
    let fault = match read(file, transparency, pixels) {
        Ok(decoded) => return Ok(decoded),
        Err(fault) => fault,
    };
    match read(&bare(file, picture), transparency, pixels) {
        Ok(decoded) => Ok(Decoded { fault: Some(Fault::Harmless(in_words(&fault))), ..decoded }),
        Err(_) => Err(fault),
    }
}

/// The file with only the chunks that its pixels need, and with a proper end.
fn bare(file: &[u8], picture: &Picture) -> Vec<u8> {
    let mut bare = MAGIC.to_vec();
    for chunk in chunks(file).take_while(|chunk| chunk.name != b"IEND") {
        let is_needed_palette = chunk.name == b"PLTE" && picture.has_palette;
        if is_needed_palette || matches!(chunk.name, b"IHDR" | b"IDAT") {
            bare.extend_from_slice(chunk.whole);
        }
    }
    bare.extend_from_slice(END_CHUNK);
    bare
}

fn read(file: &[u8], transparency: &[u8], pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    let limits = png::Limits { bytes: limits::EXPANDED_BYTES as usize };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(file), limits);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info()?;
    let decoded = Decoded {
        palette: palette(reader.info(), transparency),
        transparent: transparent_colour(reader.info(), transparency),
        fault: None,
    };

    match reader.info().bit_depth {
        BitDepth::Eight => {
            reader.next_frame(pixels)?;
        }
        BitDepth::Sixteen => {
            reader.next_frame(pixels)?;
            swap_byte_order(pixels);
        }
        BitDepth::One | BitDepth::Two | BitDepth::Four => unpack(&mut reader, pixels)?,
    }
    Ok(decoded)
}

fn palette(info: &Info, alphas: &[u8]) -> Palette {
    // A true-colour picture may suggest a palette, which its samples do not refer to.
    let (ColorType::Indexed, Some(rgb)) = (info.color_type, &info.palette) else {
        return Palette::new();
    };
    let mut palette = opaque_palette(rgb);
    for ([.., alpha], &stated) in palette.iter_mut().zip(alphas) {
        *alpha = stated;
    }
    palette
}

fn transparent_colour(info: &Info, transparency: &[u8]) -> Option<[u16; 3]> {
    let (samples, _) = transparency.as_chunks();
    match (info.color_type, samples) {
        (ColorType::Grayscale, &[grey]) => {
            Some([u16::from_be_bytes(grey).checked_mul(scale(info).into())?; 3])
        }
        (ColorType::Rgb, &[red, green, blue]) => Some([red, green, blue].map(u16::from_be_bytes)),
        _ => None,
    }
}

/// What samples are multiplied by. Grey is stretched to 255, and indices stay as they are.
fn scale(info: &Info) -> u8 {
    if info.color_type == ColorType::Indexed { 1 } else { packed::grey_scale(info.bit_depth as usize) }
}

fn unpack(reader: &mut png::Reader<Cursor<&[u8]>>, pixels: &mut [u8]) -> Result<(), DecoderError> {
    let width = reader.info().width as usize;
    let bits = reader.info().bit_depth as usize;
    let scale = scale(reader.info());

    let mut stored = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let stored_row_bytes = reader.next_frame(&mut stored)?.line_size;
    for (row, stored_row) in pixels.chunks_mut(width).zip(stored.chunks(stored_row_bytes)) {
        for (x, pixel) in row.iter_mut().enumerate() {
            *pixel = packed::sample(stored_row, bits, x) * scale;
        }
    }
    Ok(())
}
