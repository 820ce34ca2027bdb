//! A stack of frames as a GIF to watch. It is not compressed, so its size follows from its shape.

use super::raster::Raster;
use super::{Rendering, npy};
use crate::error::Result;
use crate::meaning::{Array, Data};

const HUNDREDTHS_FOR_A_FRAME: u8 = 10;
const LOOP_FOR_EVER: &[u8] = b"\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00";
/// Every frame begins with this, and the trailer comes after the last.
const EXTENSION: u8 = 0x21;
const TRAILER: u8 = 0x3b;
const HAS_256_COLOURS: u8 = 0x87;
const PALETTE_BYTES: usize = 3 * 256;
/// The timing, the place, the palette, the size of an index, and the empty block at the end.
const FRAME_OVERHEAD: u64 = 8 + 10 + PALETTE_BYTES as u64 + 1 + 1;
/// From 1 to 30. The palette is chosen from one pixel in this many.
const SAMPLING: i32 = 10;

const BLOCK_BYTES: usize = 255;
const CODE_BITS: u32 = 9;
const CLEAR: u32 = 256;
const END: u32 = 257;
/// With any more pixels between two clear codes, a reader's table would need wider codes.
const PIXELS_IN_A_RUN: usize = 254;

/// The size of [`movie`]. None unless the array is a stack of frames.
pub fn size(stack: &Array) -> Option<u64> {
    let [height, width, _] = stack.frame()?.as_image()?;
    Some(head(0, 0).len() as u64 + stack.shape[0] * frame_size(height * width))
}

/// None unless the array is a stack of frames. Wherever it can be, a frame is made only when it is read.
pub fn movie<'a>(stack: &'a Array<'a>) -> Option<Rendering<'a>> {
    let like = stack.frame()?;
    let [height, width, _] = like.as_image()?;
    let count = stack.shape[0] as usize;
    let part_size = frame_size(height * width);
    let frame_bytes = like.size() as usize;
    let raw_frame = move |bytes: &[u8], index: usize| {
        let frame = Array::raw(stack.dtype, &stack.shape[1..], &bytes[index * frame_bytes..][..frame_bytes]);
        part(&frame, index + 1 == count)
    };
    let body = if let Data::Stack(frames) = &stack.data {
        Rendering::stack(count, part_size, move |index| {
            Rendering::sized(part_size, move || part(&frames[index], index + 1 == count))
        })
    } else if let Some(bytes) = npy::as_stored(stack) {
        Rendering::stack(count, part_size, move |index| {
            Rendering::sized(part_size, move || raw_frame(bytes, index))
        })
    } else {
        Rendering::sized(part_size * count as u64, move || {
            let bytes = npy::bytes(stack)?;
            let parts: Result<Vec<_>> = (0..count).map(|index| raw_frame(&bytes, index)).collect();
            Ok(parts?.concat())
        })
    };
    Some(body.after(head(width as u16, height as u16)))
}

/// It ends with the first byte of the first frame.
fn head(width: u16, height: u16) -> Vec<u8> {
    const NO_COMMON_PALETTE: [u8; 3] = [0x70, 0, 0];
    [
        b"GIF89a",
        &width.to_le_bytes()[..],
        &height.to_le_bytes(),
        &NO_COMMON_PALETTE,
        LOOP_FOR_EVER,
        &[EXTENSION],
    ]
    .concat()
}

fn frame_size(pixels: u64) -> u64 {
    let codes = pixels + pixels.div_ceil(PIXELS_IN_A_RUN as u64) + 1;
    let bytes = (codes * u64::from(CODE_BITS)).div_ceil(8);
    FRAME_OVERHEAD + bytes + bytes.div_ceil(BLOCK_BYTES as u64)
}

/// A frame without its first byte, and with the byte that follows it. So all parts have one size.
fn part(frame: &Array, is_last: bool) -> Result<Vec<u8>> {
    let Raster { width, height, samples, .. } = Raster::rgb(frame)?;
    let indexed = gif::Frame::from_rgb_speed(width as u16, height as u16, &samples, SAMPLING);
    let mut palette = indexed.palette.expect("a frame made from colours has its own palette");
    palette.resize(PALETTE_BYTES, 0);

    let timing = [0xf9, 4, 0, HUNDREDTHS_FOR_A_FRAME, 0, 0, 0];
    let corner = [b',', 0, 0, 0, 0];
    let mut out =
        [&timing[..], &corner, &indexed.width.to_le_bytes(), &indexed.height.to_le_bytes()].concat();
    out.push(HAS_256_COLOURS);
    out.extend(palette);
    out.push(u8::BITS as u8);
    for block in literal_codes(&indexed.buffer).chunks(BLOCK_BYTES) {
        out.push(block.len() as u8);
        out.extend_from_slice(block);
    }
    out.push(0);
    out.push(if is_last { TRAILER } else { EXTENSION });
    Ok(out)
}

/// LZW in which each pixel is a code of its own.
fn literal_codes(indices: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut pending = 0;
    let mut pending_bits = 0;
    let runs = indices.chunks(PIXELS_IN_A_RUN);
    let codes = runs.flat_map(|run| [CLEAR].into_iter().chain(run.iter().copied().map(u32::from)));
    for code in codes.chain([END]) {
        pending |= code << pending_bits;
        pending_bits += CODE_BITS;
        while pending_bits >= 8 {
            out.push(pending as u8);
            pending >>= 8;
            pending_bits -= 8;
        }
    }
    if pending_bits > 0 {
        out.push(pending as u8);
    }
    out
}
