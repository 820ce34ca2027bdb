//! The sizes of a GIF file's frames.

use gif::{DecodeOptions, Decoder, DecodingError, MemoryLimit};

use super::{Picture, PictureFormat};
use crate::meaning::DType;

/// A caller that decodes frames must first hold their size to our own limits.
pub fn decoder(file: &[u8], mut options: DecodeOptions) -> Result<Decoder<&[u8]>, DecodingError> {
    options.set_memory_limit(MemoryLimit::Unlimited);
    options.read_info(file)
}

/// Of the first frame. As in Pillow, the canvas grows if the frame reaches beyond it.
pub(super) fn header(file: &[u8]) -> Option<Picture> {
    let mut decoder = decoder(file, DecodeOptions::new()).ok()?;
    let frame = decoder.next_frame_info().ok()??;
    let right = u32::from(frame.left) + u32::from(frame.width);
    let bottom = u32::from(frame.top) + u32::from(frame.height);
    Some(Picture {
        format: PictureFormat::Gif,
        width: right.max(decoder.width().into()),
        height: bottom.max(decoder.height().into()),
        channels: 1,
        dtype: DType::U8,
        has_palette: true,
        is_cmyk: false,
    })
}

/// All frames, as TensorFlow sees them: its canvas is just as large as the largest.
#[derive(Default)]
pub struct Animation {
    pub frames: u64,
    pub height: u64,
    pub width: u64,
}

impl Animation {
    pub fn of(file: &[u8]) -> Option<Self> {
        let mut options = DecodeOptions::new();
        options.skip_frame_decoding(true);
        let mut decoder = decoder(file, options).ok()?;
        let mut animation = Self::default();
        // A frame that is cut short counts, and fails when it is decoded.
        while let Ok(Some(frame)) = decoder.next_frame_info() {
            animation.frames += 1;
            animation.height = animation.height.max(frame.height.into());
            animation.width = animation.width.max(frame.width.into());
        }
        if animation.height > 0 && animation.width > 0 { Some(animation) } else { None }
    }
}
