//! TIFF files: every band of the first picture, in its own type.

use std::io::Cursor;

use tiff::decoder::{ChunkType, Decoder, Limits};
use tiff::tags::{PhotometricInterpretation as Photometric, Tag};

use super::{Decoded, DecoderError, Palette, packed};
use crate::meaning::picture::directory::Directory;
use crate::meaning::picture::tiff::{Storage, TiffDecoder};
use crate::meaning::{DType, Picture};
use crate::runtime::limits;

pub(super) fn decode(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    let storage = Storage::of(&mut Decoder::new(Cursor::new(file))?).ok_or("its kind is not supported")?;
    let plain = simplified(file, picture).ok_or("its tags are malformed")?;
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = file.len();
    let mut decoder = Decoder::new(Cursor::new(&plain[..]))?.with_limits(limits);
    read_chunks(&mut decoder, &storage, picture, pixels)?;

    if storage.has_palette() {
        return Ok(Decoded { palette: palette(&mut decoder)?, ..Decoded::default() });
    }
    if storage.bits < 8 {
        let scale = packed::grey_scale(storage.bits.into());
        for sample in &mut *pixels {
            *sample *= scale;
        }
    }
    let is_unsigned = matches!(storage.dtype, DType::U8 | DType::U16);
    if storage.photometric == Photometric::WhiteIsZero && storage.bands == 1 && is_unsigned {
        for byte in pixels {
            *byte = !*byte;
        }
    } else if storage.photometric == Photometric::YCbCr {
        let (colours, _) = pixels.as_chunks_mut();
        for colour in colours {
            *colour = ycbcr_to_rgb(*colour);
        }
    }
    Ok(Decoded::default())
}

/// A copy of the file with tags that keep the library from what it does badly.
fn simplified(file: &[u8], picture: &Picture) -> Option<Vec<u8>> {
    let directory = Directory::first_of(file)?;
    let mut copy = file.to_vec();
    // It refuses palettes, and drops bands beyond red, green and blue.
    directory.overwrite(
        &mut copy,
        Tag::PhotometricInterpretation,
        Photometric::BlackIsZero.to_u16().into(),
    )?;
    // It reads a tile that reaches past the right edge row by row, and then often fails on LZW.
    if let Some(tile_width) = directory.value_of(Tag::TileWidth) {
        let whole_tiles = (picture.width as usize).checked_next_multiple_of(tile_width)?;
        // If that does not fit in the tag, the stored width is the next best.
        let _ = directory.overwrite(&mut copy, Tag::ImageWidth, whole_tiles);
    }
    Some(copy)
}

/// Puts each strip or tile in its place. The library's own way gives planes apart, and fails on their tiles.
fn read_chunks(
    decoder: &mut TiffDecoder,
    storage: &Storage,
    picture: &Picture,
    pixels: &mut [u8],
) -> Result<(), DecoderError> {
    let (chunk_width, chunk_height) = decoder.chunk_dimensions();
    let chunks_across = picture.width.div_ceil(chunk_width);
    let chunks_in_plane = chunks_across * picture.height.div_ceil(chunk_height);
    let (offsets_tag, sizes_tag) = match decoder.get_chunk_type() {
        ChunkType::Strip => (Tag::StripOffsets, Tag::StripByteCounts),
        ChunkType::Tile => (Tag::TileOffsets, Tag::TileByteCounts),
    };
    let offsets = decoder.get_tag_u64_vec(offsets_tag)?;
    let sizes = decoder.get_tag_u64_vec(sizes_tag)?;
    let sample_bytes = storage.dtype.size() as usize;
    let pixel_bytes = usize::from(storage.bands) * sample_bytes;

    let mut stored = Vec::new();
    for ((chunk, offset), stored_bytes) in (0..).zip(offsets).zip(sizes) {
        // GDAL leaves out chunks that hold only zeros.
        if offset == 0 && stored_bytes == 0 {
            continue;
        }
        let layout = decoder.image_chunk_buffer_layout(chunk)?;
        if layout.len as u64 > limits::EXPANDED_BYTES {
            return Err("a tile is too large".into());
        }
        stored.resize(layout.len, 0);
        decoder.read_chunk_bytes(chunk, &mut stored)?;

        let band = (chunk / chunks_in_plane) as usize;
        let left = (chunk % chunks_across * chunk_width) as usize;
        let top = (chunk % chunks_in_plane / chunks_across * chunk_height) as usize;
        let width = (chunk_width as usize).min(picture.width as usize - left);
        let rows = pixels.chunks_exact_mut(picture.width as usize * pixel_bytes).skip(top);
        let stored_rows = stored.chunks_exact(layout.row_stride.ok_or("a row is empty")?.get());
        for (row, stored_row) in rows.zip(stored_rows) {
            let covered = &mut row[left * pixel_bytes..][..width * pixel_bytes];
            place_row(stored_row, storage, band, covered);
        }
    }
    Ok(())
}

/// Copies a row of a chunk to the pixels that it covers. A planar one has only their `band`.
fn place_row(stored: &[u8], storage: &Storage, band: usize, pixels: &mut [u8]) {
    let bits = usize::from(storage.bits);
    if bits >= 8 && !storage.is_planar {
        pixels.copy_from_slice(&stored[..pixels.len()]);
        return;
    }
    let sample_bytes = storage.dtype.size() as usize;
    let step = if storage.is_planar { storage.bands.into() } else { 1 };
    for (index, sample) in pixels.chunks_exact_mut(sample_bytes).skip(band).step_by(step).enumerate() {
        if bits < 8 {
            sample[0] = packed::sample(stored, bits, index);
        } else {
            sample.copy_from_slice(&stored[index * sample_bytes..][..sample_bytes]);
        }
    }
}

/// The map holds all reds, then all greens, then all blues, in 16 bits.
fn palette(decoder: &mut TiffDecoder) -> Result<Palette, DecoderError> {
    let map = decoder.get_tag_u16_vec(Tag::ColorMap)?;
    let colours = map.len() / 3;
    let level = |channel: usize, index: usize| (map[channel * colours + index] >> 8) as u8;
    Ok((0..colours).map(|index| [level(0, index), level(1, index), level(2, index), u8::MAX]).collect())
}

/// As JFIF defines it, with the rounding of libjpeg's 16 binary places.
fn ycbcr_to_rgb([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    const ONE: f64 = 65_536.0;
    const fn fixed(factor: f64) -> i32 {
        (factor * ONE + 0.5) as i32
    }
    let blue = i32::from(blue) - 128;
    let red = i32::from(red) - 128;
    let offsets = [fixed(1.402) * red, -fixed(0.344_14) * blue - fixed(0.714_14) * red, fixed(1.772) * blue];
    offsets.map(|offset| (i32::from(luma) + ((offset + fixed(0.5)) >> 16)).clamp(0, 255) as u8)
}
