//! JPEG files. Like libjpeg, this forgives any fault but a missing end.

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::jpeg_cursor::JpegCursor;
use super::{Decoded, DecoderError, Fault, WRONG_SIZE, in_words};
use crate::meaning::Picture;
use crate::meaning::picture::jpeg::{
    END_OF_IMAGE, Ending, Frame, MARKER, START_OF_IMAGE, START_OF_SCAN, Segment, Segments,
};

/// More than a JPEG can state. The decoder's own limit is lower.
const MAX_SIDE: usize = 1 << 16;
const CUT_SHORT: &str = "it is cut short";

#[derive(Clone, Copy, PartialEq)]
enum Faults {
    Refused,
    Forgiven,
}

/// A colour picture that is asked for in one channel gives its stored luma, or else an error.
pub(super) fn decode(file: &[u8], picture: &Picture, pixels: &mut [u8]) -> Result<Decoded, DecoderError> {
    // A decoder that forgives would pad the picture with grey.
    if Ending::of(file) == Ending::CutShort {
        return Err(CUT_SHORT.into());
    }
    let Err(cause) = decode_with_zune(file, picture, Faults::Refused, pixels) else {
        return Ok(Decoded::default());
    };
    let fault = decode_again(file, picture, &cause, pixels)?;
    Ok(Decoded { fault, ..Decoded::default() })
}

/// Tries ever more lenient ways, of which the one that works tells how grave the fault is.
fn decode_again(
    file: &[u8],
    picture: &Picture,
    first_cause: &DecoderError,
    pixels: &mut [u8],
) -> Result<Option<Fault>, DecoderError> {
    let tidy = with_tidy_header(file).ok_or(CUT_SHORT)?;
    let Err(cause) = decode_with_zune(&tidy, picture, Faults::Refused, pixels) else {
        return Ok(Some(Fault::Harmless(in_words(first_cause))));
    };
    match decode_with_zune(&tidy, picture, Faults::Forgiven, pixels) {
        Ok(()) => Ok(Some(Fault::Damage(in_words(&cause)))),
        Err(_) if Frame::of(file).is_some_and(|frame| frame.has_rare_sampling()) => {
            decode_any_sampling(&tidy, pixels)?;
            Ok(None)
        }
        Err(cause) => Err(cause),
    }
}

/// The file with nothing between the segments of its header. None if it has no scan.
fn with_tidy_header(file: &[u8]) -> Option<Vec<u8>> {
    let mut tidy = Vec::with_capacity(file.len());
    let mut segments = Segments { unread: file };
    loop {
        let Segment { marker, body } = segments.next().filter(|segment| segment.marker != END_OF_IMAGE)?;
        tidy.extend([MARKER, marker]);
        if marker != START_OF_IMAGE {
            tidy.extend((body.len() as u16 + 2).to_be_bytes());
            tidy.extend_from_slice(body);
        }
        if marker == START_OF_SCAN {
            tidy.extend_from_slice(segments.unread);
            return Some(tidy);
        }
    }
}

fn decode_with_zune(
    file: &[u8],
    picture: &Picture,
    faults: Faults,
    pixels: &mut [u8],
) -> Result<(), DecoderError> {
    let options = DecoderOptions::new_fast()
        .set_strict_mode(faults == Faults::Refused)
        .set_max_width(MAX_SIDE)
        .set_max_height(MAX_SIDE);
    let mut decoder = JpegDecoder::new_with_options(JpegCursor::new(file), options);
    decoder.decode_headers()?;
    let wanted = match picture.channels {
        1 => ColorSpace::Luma,
        3 => ColorSpace::RGB,
        _ => ColorSpace::CMYK,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(wanted));
    if decoder.output_buffer_size() != Some(pixels.len()) {
        return Err(WRONG_SIZE.into());
    }
    decoder.decode_into(pixels)?;

    if picture.is_cmyk {
        // Adobe stores ink inverted. Like Pillow, give plain CMYK.
        for ink in pixels {
            *ink = !*ink;
        }
    }
    Ok(())
}

/// zune-jpeg refuses some samplings, such as 3x1. This decoder is slower, and rounds otherwise than libjpeg.
fn decode_any_sampling(file: &[u8], pixels: &mut [u8]) -> Result<(), DecoderError> {
    let mut decoder = jpeg_decoder::Decoder::new(file);
    // It takes memory by its own reading of the header, and only ours has been held to the limits.
    decoder.read_info()?;
    let info = decoder.info().ok_or(WRONG_SIZE)?;
    if usize::from(info.width) * usize::from(info.height) * info.pixel_format.pixel_bytes() != pixels.len() {
        return Err(WRONG_SIZE.into());
    }
    let decoded = decoder.decode()?;
    if decoded.len() != pixels.len() {
        return Err(WRONG_SIZE.into());
    }
    pixels.copy_from_slice(&decoded);
    Ok(())
}
