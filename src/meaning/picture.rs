//! A picture's header: enough to know the size of its pixels without decoding them.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::{bmp::BmpDecoder, tiff::TiffDecoder, webp::WebPDecoder};

use super::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PictureFormat {
    Jpeg,
    Png,
    Gif,
    WebP,
    Bmp,
    Tiff,
}

#[derive(Clone, Copy, Debug)]
pub struct Picture {
    pub format: PictureFormat,
    pub width: u32,
    pub height: u32,
    /// One for grey and for palette indices.
    pub channels: u8,
    pub dtype: DType,
    pub has_palette: bool,
}

const PNG_MAGIC: &[u8] = b"\x89PNG\r\n\x1a\n";

impl PictureFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Jpeg => "jpg",
            Self::Png => "png",
            Self::Gif => "gif",
            Self::WebP => "webp",
            Self::Bmp => "bmp",
            Self::Tiff => "tiff",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Gif => "GIF",
            Self::WebP => "WebP",
            Self::Bmp => "BMP",
            Self::Tiff => "TIFF",
        }
    }

    /// The format that a record declares, in any of its usual spellings.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        match name.trim_start_matches("image/").trim_start_matches('.') {
            "jpeg" | "jpg" => Some(Self::Jpeg),
            "png" => Some(Self::Png),
            "gif" => Some(Self::Gif),
            "webp" | "web" => Some(Self::WebP),
            "bmp" => Some(Self::Bmp),
            "tiff" | "tif" => Some(Self::Tiff),
            _ => None,
        }
    }

    /// The format, by signatures long enough that raw data does not have them by chance.
    pub fn by_magic_alone(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xff, 0xd8, 0xff, 0xe0 | 0xe1, _, _, name @ ..]
                if name.starts_with(b"JFIF") || name.starts_with(b"Exif") =>
            {
                Some(Self::Jpeg)
            }
            // A JPEG may also start with one or two quantization tables.
            [0xff, 0xd8, 0xff, 0xdb, 0, 0x43 | 0x84, ..] => Some(Self::Jpeg),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(Self::Gif),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::WebP),
            [b'I', b'I', 42, 0, 8, 0, 0, 0, ..] | [b'M', b'M', 0, 42, 0, 0, 0, 8, ..] => Some(Self::Tiff),
            _ if bytes.starts_with(PNG_MAGIC) => Some(Self::Png),
            _ => None,
        }
    }
}

impl Picture {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let picture = match bytes {
            [0xff, 0xd8, 0xff, ..] => jpeg(bytes)?,
            [0x89, ..] => png(bytes)?,
            [b'G', b'I', b'F', b'8', ..] => gif(bytes)?,
            [b'B', b'M', ..] => bmp(bytes)?,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
                from_decoder(PictureFormat::WebP, &WebPDecoder::new(Cursor::new(bytes)).ok()?)
            }
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
                from_decoder(PictureFormat::Tiff, &TiffDecoder::new(Cursor::new(bytes)).ok()?)
            }
            _ => return None,
        };
        if picture.width > 0 && picture.height > 0 { Some(picture) } else { None }
    }
}

fn from_decoder(format: PictureFormat, decoder: &impl ImageDecoder) -> Picture {
    let (width, height) = decoder.dimensions();
    let colour = decoder.color_type();
    let channels = colour.channel_count();
    let dtype = match colour.bytes_per_pixel() / channels {
        1 => DType::U8,
        2 => DType::U16,
        _ => DType::F32,
    };
    Picture { format, width, height, channels, dtype, has_palette: false }
}

/// Walks the segments to the frame header. The decoder's own parse builds tables, which a scan cannot afford.
fn jpeg(bytes: &[u8]) -> Option<Picture> {
    const MARKER: u8 = 0xff;
    /// Some cameras leave stray bytes between segments.
    const MAX_STRAY_BYTES: usize = 64;

    let mut rest = bytes.strip_prefix(&[MARKER, 0xd8])?;
    loop {
        match *rest {
            // Any number of fill bytes may come before a marker.
            [MARKER, MARKER, ..] => rest = &rest[1..],
            // This is a baseline, extended or progressive frame.
            [MARKER, 0xc0..=0xc2, ref header @ ..] => return jpeg_frame(header),
            // These are tables, comments and applications' data.
            [MARKER, 0xc4 | 0xcc | 0xdb..=0xfe, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([high, low]));
                let after = rest.get(2 + length..)?;
                let next_marker = after.iter().take(MAX_STRAY_BYTES).position(|&byte| byte == MARKER)?;
                rest = &after[next_marker..];
            }
            _ => return None,
        }
    }
}

fn jpeg_frame(header: &[u8]) -> Option<Picture> {
    let [0, length, bits, height_high, height_low, width_high, width_low, channels, ..] = *header else {
        return None;
    };
    // The header has eight bytes, and three more for each channel.
    if bits != 8 || !matches!(channels, 1 | 3 | 4) || length != 8 + 3 * channels {
        return None;
    }
    Some(Picture {
        format: PictureFormat::Jpeg,
        width: u16::from_be_bytes([width_high, width_low]).into(),
        height: u16::from_be_bytes([height_high, height_low]).into(),
        channels,
        dtype: DType::U8,
        has_palette: false,
    })
}

fn png(bytes: &[u8]) -> Option<Picture> {
    const HEADER_LENGTH: [u8; 4] = 13u32.to_be_bytes();

    let after_length = bytes.strip_prefix(PNG_MAGIC)?.strip_prefix(&HEADER_LENGTH)?;
    let (chunk, after_chunk) = after_length.split_first_chunk::<17>()?;
    let mut crc = flate2::Crc::new();
    crc.update(chunk);
    if !after_chunk.starts_with(&crc.sum().to_be_bytes()) {
        return None;
    }
    let header = chunk.strip_prefix(b"IHDR")?;
    let (width, header) = header.split_first_chunk()?;
    let (height, header) = header.split_first_chunk()?;
    let depth = png::BitDepth::from_u8(header[0])?;
    let colour = png::ColorType::from_u8(header[1])?;
    Some(Picture {
        format: PictureFormat::Png,
        width: u32::from_be_bytes(*width),
        height: u32::from_be_bytes(*height),
        channels: colour.samples() as u8,
        dtype: if depth == png::BitDepth::Sixteen { DType::U16 } else { DType::U8 },
        has_palette: colour == png::ColorType::Indexed,
    })
}

fn gif(bytes: &[u8]) -> Option<Picture> {
    let mut decoder = gif::DecodeOptions::new().read_info(bytes).ok()?;
    let Ok(Some(_first_frame)) = decoder.next_frame_info() else { return None };
    Some(Picture {
        format: PictureFormat::Gif,
        width: decoder.width().into(),
        height: decoder.height().into(),
        channels: 1,
        dtype: DType::U8,
        has_palette: true,
    })
}

fn bmp(bytes: &[u8]) -> Option<Picture> {
    // Two letters prove little. The pixels must start within 64 KiB, after a header of a known size.
    let [_, _, 0, 0, 12 | 40 | 52 | 56 | 108 | 124, 0, 0, 0] = bytes.get(10..18)? else { return None };
    let mut decoder = BmpDecoder::new(Cursor::new(bytes)).ok()?;
    let has_palette = decoder.get_palette().is_some();
    decoder.set_indexed_color(has_palette);
    Some(Picture { has_palette, ..from_decoder(PictureFormat::Bmp, &decoder) })
}
