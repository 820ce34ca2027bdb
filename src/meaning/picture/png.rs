//! The chunks of a PNG file.

use png::{BitDepth, ColorType};

use super::{Picture, PictureFormat};
use crate::meaning::DType;

pub const MAGIC: &[u8] = b"\x89PNG\r\n\x1a\n";
/// A length and a name come before a chunk's body, and a checksum after it.
const FRAME_BYTES: usize = 12;

pub struct Chunk<'a> {
    pub name: &'a [u8],
    pub body: &'a [u8],
    /// With its frame.
    pub whole: &'a [u8],
}

/// As far as they are complete. Their checksums are not verified.
pub fn chunks(file: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut unread = file.strip_prefix(MAGIC).unwrap_or(&[]);
    std::iter::from_fn(move || {
        let length = u32::from_be_bytes(*unread.first_chunk()?) as usize;
        let whole = unread.split_off(..length.checked_add(FRAME_BYTES)?)?;
        Some(Chunk { name: &whole[4..8], body: &whole[8..8 + length], whole })
    })
}

/// The body of a chunk that comes before the pixels.
pub fn leading_chunk<'a>(file: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    let mut leading = chunks(file).take_while(|chunk| chunk.name != b"IDAT");
    Some(leading.find(|chunk| chunk.name == name)?.body)
}

pub(super) fn header(file: &[u8]) -> Option<Picture> {
    const HEADER_LENGTH: [u8; 4] = 13u32.to_be_bytes();

    let after_length = file.strip_prefix(MAGIC)?.strip_prefix(&HEADER_LENGTH)?;
    let (chunk, after_chunk) = after_length.split_first_chunk::<17>()?;
    let mut crc = flate2::Crc::new();
    crc.update(chunk);
    if !after_chunk.starts_with(&crc.sum().to_be_bytes()) {
        return None;
    }
    let header = chunk.strip_prefix(b"IHDR")?;
    let (width, header) = header.split_first_chunk()?;
    let (height, header) = header.split_first_chunk()?;
    let depth = BitDepth::from_u8(header[0])?;
    let colour = ColorType::from_u8(header[1])?;
    let allows_depth = match colour {
        ColorType::Grayscale => true,
        ColorType::Indexed => depth != BitDepth::Sixteen,
        _ => matches!(depth, BitDepth::Eight | BitDepth::Sixteen),
    };
    if !allows_depth {
        return None;
    }
    Some(Picture {
        format: PictureFormat::Png,
        width: u32::from_be_bytes(*width),
        height: u32::from_be_bytes(*height),
        channels: colour.samples() as u16,
        dtype: if depth == BitDepth::Sixteen { DType::U16 } else { DType::U8 },
        has_palette: colour == ColorType::Indexed,
        is_cmyk: false,
    })
}
