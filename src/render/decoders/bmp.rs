//! BMP files.

use std::io::Cursor;

use image::codecs::bmp::BmpDecoder;

use super::{Decoded, DecoderError, opaque_palette, read_image};
use crate::meaning::Picture;

const FILE_HEADER_BYTES: usize = 14;
/// The oldest kind of header is followed by colours of three bytes, and the others by colours of four.
const OLDEST_HEADER_BYTES: usize = 12;

pub(super) fn decode(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    let decoder = BmpDecoder::new(Cursor::new(file))?;
    if picture.channels != 1 {
        read_image(decoder, pixels)?;
        return Ok(Decoded::default());
    }
    let mut decoded = Decoded::default();
    let mut rgb = vec![0; 3 * pixels.len()];
    if picture.has_palette {
        decoded.palette = opaque_palette(decoder.get_palette().unwrap_or(&[]).as_flattened());
        read_image(BmpDecoder::new(Cursor::new(with_indices_as_colours(file)?))?, &mut rgb)?;
    } else {
        read_image(decoder, &mut rgb)?;
    }
    for (pixel, grey) in pixels.iter_mut().zip(rgb.chunks_exact(3)) {
        *pixel = grey[0];
    }
    Ok(decoded)
}

/// The file with a palette in which each index is that level of grey. The library's own way to
/// indices fails if they are packed or compressed.
fn with_indices_as_colours(file: &[u8]) -> Result<Vec<u8>, DecoderError> {
    let [low, high, _, _, header_bytes, ..] = file[10..] else { return Err("it has no header".into()) };
    let pixels_start = usize::from(u16::from_le_bytes([low, high]));
    let header_bytes = usize::from(header_bytes);
    let colour_bytes = if header_bytes == OLDEST_HEADER_BYTES { 3 } else { 4 };

    let mut changed = file.to_vec();
    let palette = changed
        .get_mut(FILE_HEADER_BYTES + header_bytes..pixels_start)
        .filter(|palette| !palette.is_empty())
        .ok_or("its pixels do not follow its palette")?;
    for (colour, index) in palette.chunks_exact_mut(colour_bytes).zip(0..=u8::MAX) {
        colour.fill(index);
    }
    Ok(changed)
}
