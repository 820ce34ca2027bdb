//! JPEG XL: the first frame, turned upright as every decoder turns it.

use bytemuck::Pod;
use jxl_oxide::{FrameBufferSample, ImageStream};

use super::{Decoded, DecoderError, WRONG_SIZE};
use crate::meaning::picture::jpeg_xl::load;
use crate::meaning::{DType, Picture};

pub fn decode(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    let image = load(file).map_err(|error| error.to_string())?;
    let frame = image.render_frame(0).map_err(|error| error.to_string())?;
    let mut stream = frame.stream();
    let written = match picture.dtype {
        DType::U8 => stream.write_to_buffer(pixels),
        DType::U16 => write_wide::<u16>(&mut stream, pixels),
        _ => write_wide::<f32>(&mut stream, pixels),
    };
    if written != pixels.len() {
        return Err(WRONG_SIZE.into());
    }
    Ok(Decoded::default())
}

/// Through a buffer, because `pixels` may not be aligned. Returns how many bytes it wrote.
fn write_wide<Sample: FrameBufferSample + Pod>(stream: &mut ImageStream, pixels: &mut [u8]) -> usize {
    let mut samples = vec![Sample::zeroed(); pixels.len() / size_of::<Sample>()];
    let count = stream.write_to_buffer(&mut samples);
    let bytes: &[u8] = bytemuck::cast_slice(&samples[..count]);
    pixels[..bytes.len()].copy_from_slice(bytes);
    bytes.len()
}
