//! The header of a JPEG XL.

use jxl_oxide::image::BitDepth;
use jxl_oxide::{AllocTracker, JxlImage};

use super::{Picture, PictureFormat};
use crate::meaning::DType;
use crate::runtime::{guarded, limits};

/// That of a file in boxes. One without them starts with only two bytes that say what it is.
pub const BOXED_MAGIC: &[u8] = b"\0\0\0\x0cJXL \r\n\x87\n";

/// Reads the headers and the frames' tables, and decodes no pixel.
pub fn load(file: &[u8]) -> jxl_oxide::Result<JxlImage> {
    let tracker = AllocTracker::with_limit(limits::VALUE_BYTES as usize);
    JxlImage::builder().alloc_tracker(tracker).read(file)
}

pub(super) fn header(file: &[u8]) -> Option<Picture> {
    // It is other people's code on arbitrary bytes, so it may panic.
    let image = guarded(|| Ok(load(file).ok())).ok()??;
    // Two bytes prove little, so the frames must also add up to a whole file.
    if !image.is_loading_done() {
        return None;
    }
    let dtype = match image.image_header().metadata.bit_depth {
        BitDepth::IntegerSample { bits_per_sample: ..=8 } => DType::U8,
        BitDepth::IntegerSample { bits_per_sample: ..=16 } => DType::U16,
        _ => DType::F32,
    };
    let colours = image.pixel_format();
    if colours.has_black() {
        return None;
    }
    Some(Picture {
        format: PictureFormat::JpegXl,
        width: image.width(),
        height: image.height(),
        channels: colours.channels() as u16,
        dtype,
        has_palette: false,
        is_cmyk: false,
    })
}
