//! GIF files: the indices of the first frame, or the colours of all.

use gif::{DecodeOptions, Frame};

use super::{Decoded, DecoderError, opaque_palette};
use crate::meaning::Picture;
use crate::meaning::picture::gif::decoder;

/// The first frame, on its canvas.
pub(super) fn decode(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    let mut decoder = decoder(file, DecodeOptions::new())?;
    let frame = decoder.read_next_frame()?.ok_or("it has no frame")?;
    pixels.fill(frame.transparent.unwrap_or(0));
    lay_over(frame, pixels, picture.width as usize, |pixel, index| *pixel = index);
    Ok(Decoded { palette: opaque_palette(decoder.palette()?), ..Decoded::default() })
}

/// As many frames as fill `rgb`. As in TensorFlow, each is laid over the one before, and the first over black.
pub(super) fn decode_frames(
    file: &[u8],
    height: usize,
    width: usize,
    rgb: &mut [u8],
) -> Result<(), DecoderError> {
    let mut decoder = decoder(file, DecodeOptions::new())?;
    let global_palette = decoder.global_palette().map(Vec::from);
    let mut canvas = vec![[0; 3]; height * width];
    for out in rgb.chunks_exact_mut(height * width * 3) {
        let frame = decoder.read_next_frame()?.ok_or("a frame is missing")?;
        let palette = frame.palette.as_ref().or(global_palette.as_ref()).ok_or("a frame has no colours")?;
        let (colours, _) = palette.as_chunks();
        lay_over(frame, &mut canvas, width, |pixel, index| {
            if frame.transparent != Some(index) {
                *pixel = colours.get(usize::from(index)).copied().unwrap_or([0; 3]);
            }
        });
        out.copy_from_slice(canvas.as_flattened());
    }
    Ok(())
}

/// Paints each pixel of the canvas that the frame covers, given the frame's index there.
fn lay_over<P>(frame: &Frame, canvas: &mut [P], width: usize, paint: impl Fn(&mut P, u8)) {
    let canvas_rows = canvas.chunks_mut(width).skip(frame.top.into());
    let frame_rows = frame.buffer.chunks(frame.width.max(1).into());
    for (canvas_row, frame_row) in canvas_rows.zip(frame_rows) {
        for (pixel, &index) in canvas_row.iter_mut().skip(frame.left.into()).zip(frame_row) {
            paint(pixel, index);
        }
    }
}
