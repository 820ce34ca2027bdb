//! Samples as 16-bit PCM.

use super::{Rendering, npy};
use crate::error::Result;
use crate::meaning::{Array, Clip, DType};

const HEADER_BYTES: u32 = 44;
const SAMPLE_BYTES: u16 = 2;
const FULL_SCALE: f64 = 32768.0;
/// Floats that stay below this are taken to span -1 to 1. A little overshoot is usual, and is clipped.
const UNIT_FLOAT_PEAK: f64 = 4.0;

/// The size of [`sound`] or of [`clip`].
pub fn size(shape: &[u64]) -> u64 {
    u64::from(HEADER_BYTES) + data_size(shape)
}

fn data_size(shape: &[u64]) -> u64 {
    u64::from(SAMPLE_BYTES) * shape.iter().product::<u64>()
}

/// An array of (frames,) or (frames, channels) that is playable.
pub fn sound<'a>(samples: &'a Array<'a>, sample_rate: u32) -> Rendering<'a> {
    clip(Clip { array: samples, position: 0, shape: &samples.shape, sample_rate })
}

pub fn clip(clip: Clip<'_>) -> Rendering<'_> {
    Rendering::sized(data_size(clip.shape), move || pcm(clip)).after(header(clip.shape, clip.sample_rate))
}

fn header(shape: &[u64], rate: u32) -> Vec<u8> {
    const FORMAT_CHUNK_BYTES: u32 = 16;
    const PCM_FORMAT: u16 = 1;
    let channels = shape.get(1).map_or(1, |&channels| channels as u16);
    let frame_bytes = SAMPLE_BYTES * channels;
    let bytes_per_second = rate.saturating_mul(frame_bytes.into());
    let data_bytes = data_size(shape) as u32;
    // This counts neither "RIFF" nor itself.
    let riff_bytes = HEADER_BYTES - 8 + data_bytes;

    let mut header = Vec::with_capacity(HEADER_BYTES as usize);
    header.extend(b"RIFF");
    header.extend(riff_bytes.to_le_bytes());
    header.extend(b"WAVE");

    header.extend(b"fmt ");
    header.extend(FORMAT_CHUNK_BYTES.to_le_bytes());
    header.extend(PCM_FORMAT.to_le_bytes());
    header.extend(channels.to_le_bytes());
    header.extend(rate.to_le_bytes());
    header.extend(bytes_per_second.to_le_bytes());
    header.extend(frame_bytes.to_le_bytes());
    header.extend((8 * SAMPLE_BYTES).to_le_bytes());

    header.extend(b"data");
    header.extend(data_bytes.to_le_bytes());
    header
}

fn pcm(Clip { array: samples, position, shape, .. }: Clip) -> Result<Vec<u8>> {
    let all_bytes = npy::bytes(samples)?;
    let length = (shape.iter().product::<u64>() * samples.dtype.size()) as usize;
    let bytes = &all_bytes[position as usize * length..][..length];
    let values = || samples.dtype.read(bytes).map(|number| number.as_f64());
    let peak = values().filter(|value| value.is_finite()).map(f64::abs).fold(0.0, f64::max);
    let silence = silence(samples.dtype);
    let gain = gain(samples.dtype, peak);

    let mut out = Vec::with_capacity(data_size(shape) as usize);
    for value in values() {
        let sample = ((value - silence) * gain).round() as i16;
        out.extend_from_slice(&sample.to_le_bytes());
    }
    Ok(out)
}

fn silence(dtype: DType) -> f64 {
    match dtype {
        DType::U8 => 128.0,
        DType::U16 => FULL_SCALE,
        _ => 0.0,
    }
}

fn gain(dtype: DType, peak: f64) -> f64 {
    match dtype {
        DType::U8 | DType::I8 => 256.0,
        DType::U16 => 1.0,
        _ if dtype.is_float() && peak < UNIT_FLOAT_PEAK => FULL_SCALE,
        // The scale is unknown, so the sound is turned down if it would clip, and never up.
        _ => (FULL_SCALE / peak).min(1.0),
    }
}
