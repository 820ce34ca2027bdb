//! PNG files of stored blocks. They are not compressed, so their size follows from their shape.

use super::raster::{Raster, dimensions};
use super::{Rendering, npy};
use crate::error::Result;
use crate::meaning::{Array, DType};

const BLOCK_BYTES: usize = 0xffff;
/// The signature, three chunks' frames, the header's content, and zlib's header and checksum.
const FIXED_BYTES: u64 = 8 + 3 * 12 + 13 + 6;

pub(super) fn size(row_bytes: u64, height: u64) -> u64 {
    let data = (1 + row_bytes) * height;
    FIXED_BYTES + data + 5 * data.div_ceil(BLOCK_BYTES as u64)
}

/// The size of [`picture`].
pub fn picture_size(array: &Array) -> u64 {
    let [height, width, channels] = array.as_image().unwrap_or_default();
    size(width * channels * if array.dtype == DType::U16 { 2 } else { 1 }, height)
}

/// An array that [`Array::is_picture`]. uint8 and uint16 are exact; other types are scaled.
pub fn picture<'a>(array: &'a Array<'a>) -> Rendering<'a> {
    Rendering::sized(picture_size(array), move || {
        if array.dtype != DType::U16 {
            return Ok(encode(&Raster::of(array)?, 8));
        }
        let [height, width, channels] = dimensions(array)?;
        let samples = npy::bytes(array)?.as_chunks().0.iter().flat_map(|&[low, high]| [high, low]).collect();
        Ok(encode(&Raster { width, height, channels, samples }, 16))
    })
}

/// Whether an array is a picture but for its number of channels.
pub fn has_odd_channels(array: &Array) -> bool {
    array.dtype == DType::U8
        && matches!(array.as_image(), Some([(8..), (8..), 2 | 5..=16]))
        && !array.is_picture()
}

/// The channels of such an array, side by side.
pub fn channels<'a>(array: &'a Array<'a>) -> Rendering<'a> {
    Rendering::sized(picture_size(array), move || -> Result<_> { Ok(encode(&Raster::of(array)?.tiled(), 8)) })
}

pub(super) fn encode(raster: &Raster, bits: u8) -> Vec<u8> {
    let row_bytes = raster.width * raster.channels * usize::from(bits / 8);
    let colour = [0, 4, 2, 6][raster.channels - 1];
    let mut out = Vec::with_capacity(size(row_bytes as u64, raster.height as u64) as usize);
    out.extend(b"\x89PNG\r\n\x1a\n");
    chunk(b"IHDR", &mut out, |out| {
        out.extend([raster.width, raster.height].map(|side| (side as u32).to_be_bytes()).as_flattened());
        out.extend([bits, colour, 0, 0, 0]);
    });
    let mut rows = Vec::with_capacity((1 + row_bytes) * raster.height);
    for row in raster.samples.chunks(row_bytes) {
        rows.push(0);
        rows.extend_from_slice(row);
    }
    chunk(b"IDAT", &mut out, |out| {
        out.extend([0x78, 0x01]);
        for (index, block) in rows.chunks(BLOCK_BYTES).enumerate() {
            out.push(u8::from((index + 1) * BLOCK_BYTES >= rows.len()));
            out.extend([block.len() as u16, !(block.len() as u16)].map(u16::to_le_bytes).as_flattened());
            out.extend_from_slice(block);
        }
        out.extend(simd_adler32::adler32(&rows.as_slice()).to_be_bytes());
    });
    chunk(b"IEND", &mut out, |_| {});
    out
}

fn chunk(name: &[u8; 4], out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([[0; 4], *name].as_flattened());
    content(out);
    let (length, mut crc) = ((out.len() - start - 8) as u32, flate2::Crc::new());
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    crc.update(&out[start + 4..]);
    out.extend(crc.sum().to_be_bytes());
}
