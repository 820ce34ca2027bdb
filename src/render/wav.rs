//! Samples as 16-bit PCM.

use super::{Rendering, npy};
use crate::meaning::{Array, DType};

const HEADER_BYTES: u64 = 44;
const FULL_SCALE: f64 = 32768.0;

pub fn size(samples: &Array) -> u64 {
    HEADER_BYTES + 2 * samples.elements()
}

/// An array that [`Array::is_sound`].
pub fn sound<'a>(samples: &'a Array<'a>, rate: u32) -> Rendering<'a> {
    let (channels, data) =
        (samples.shape.get(1).map_or(1, |&channels| channels as u16), 2 * samples.elements() as u32);
    let header: [&[u8]; 10] = [
        b"RIFF",
        &(HEADER_BYTES as u32 - 8 + data).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0\x01\0",
        &channels.to_le_bytes(),
        &rate.to_le_bytes(),
        &(rate * 2 * u32::from(channels)).to_le_bytes(),
        &(2 * channels).to_le_bytes(),
        &16u16.to_le_bytes(),
        b"data",
        &data.to_le_bytes(),
    ];
    let make = move || {
        let bytes = npy::bytes(samples)?;
        let values = || samples.dtype.read(&bytes).map(|number| number.as_f64());
        let peak = values().filter(|value| value.is_finite()).fold(0.0, |peak, value| value.abs().max(peak));
        let (zero, gain) = match samples.dtype {
            DType::U8 => (128.0, 256.0),
            DType::I8 => (0.0, 256.0),
            DType::U16 => (FULL_SCALE, 1.0),
            // A little overshoot is usual in floats, and is clipped.
            dtype if dtype.is_float() && peak < 4.0 => (0.0, FULL_SCALE),
            _ => (0.0, (FULL_SCALE / peak).min(1.0)),
        };
        Ok(values().flat_map(|value| (((value - zero) * gain).round() as i16).to_le_bytes()).collect())
    };
    Rendering::sized(data.into(), make).after(header.concat())
}
