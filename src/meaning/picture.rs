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
        let name = name.trim_start_matches("image/").trim_start_matches('.');
        let all = [Self::Jpeg, Self::Png, Self::Gif, Self::WebP, Self::Bmp, Self::Tiff];
        let spelt =
            |format: &Self| format.name().eq_ignore_ascii_case(name) || format.extension()[..3] == *name;
        all.into_iter().find(spelt)
    }

    /// The format, by signatures long enough that raw data does not have them by chance.
    pub fn by_magic_alone(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xff, 0xd8, 0xff, 0xe0 | 0xe1, _, _, name @ ..]
                if name.starts_with(b"JFIF") || name.starts_with(b"Exif") =>
            {
                Some(Self::Jpeg)
            }
            [0xff, 0xd8, 0xff, 0xdb, 0, 0x43 | 0x84, ..] => Some(Self::Jpeg),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(Self::Gif),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::WebP),
            [b'I', b'I', 42, 0, 8, 0, 0, 0, ..] | [b'M', b'M', 0, 42, 0, 0, 0, 8, ..] => Some(Self::Tiff),
            _ => bytes.starts_with(PNG_MAGIC).then_some(Self::Png),
        }
    }
}

impl Picture {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let reader = || Cursor::new(bytes);
        let picture = match bytes {
            [0xff, 0xd8, 0xff, ..] => jpeg(bytes),
            [0x89, ..] => png(bytes.strip_prefix(PNG_MAGIC)?),
            [b'G', b'I', b'F', b'8', ..] => gif(bytes),
            [b'B', b'M', _, _, _, _, _, _, _, _, _, _, 0, 0, 12 | 40 | 52 | 56 | 108 | 124, 0, 0, 0, ..] => {
                let mut decoder = BmpDecoder::new(reader()).ok()?;
                let has_palette = decoder.get_palette().is_some();
                decoder.set_indexed_color(has_palette);
                Some(Self { has_palette, ..described(PictureFormat::Bmp, &decoder) })
            }
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
                Some(described(PictureFormat::WebP, &WebPDecoder::new(reader()).ok()?))
            }
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => {
                Some(described(PictureFormat::Tiff, &TiffDecoder::new(reader()).ok()?))
            }
            _ => None,
        };
        picture.filter(|picture| picture.width > 0 && picture.height > 0)
    }
}

fn described(format: PictureFormat, decoder: &impl ImageDecoder) -> Picture {
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let dtype = match colour.bytes_per_pixel() / colour.channel_count() {
        1 => DType::U8,
        2 => DType::U16,
        _ => DType::F32,
    };
    Picture { format, width, height, channels: colour.channel_count(), dtype, has_palette: false }
}

/// Walks the segments to the frame header. The decoder's own parse builds tables, which a scan cannot afford.
fn jpeg(bytes: &[u8]) -> Option<Picture> {
    let mut rest = &bytes[2..];
    loop {
        match *rest {
            [0xff, 0xff, ..] => rest = &rest[1..],
            [0xff, 0xc0..=0xc2, 0, length, 8, h1, h0, w1, w0, channels @ (1 | 3 | 4), ..]
                if length == 8 + 3 * channels =>
            {
                let (width, height) =
                    (u16::from_be_bytes([w1, w0]).into(), u16::from_be_bytes([h1, h0]).into());
                return Some(Picture {
                    format: PictureFormat::Jpeg,
                    width,
                    height,
                    channels,
                    dtype: DType::U8,
                    has_palette: false,
                });
            }
            [0xff, 0xc4 | 0xcc | 0xdb..=0xfe, high, low, ..] => {
                rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?;
                // Some cameras leave stray bytes between segments.
                rest = &rest[rest.iter().take(64).position(|&byte| byte == 0xff)?..];
            }
            _ => return None,
        }
    }
}

fn png(chunks: &[u8]) -> Option<Picture> {
    let (header, rest) = chunks.strip_prefix(&[0, 0, 0, 13])?.split_first_chunk::<17>()?;
    let mut crc = flate2::Crc::new();
    crc.update(header);
    if !header.starts_with(b"IHDR") || !rest.starts_with(&crc.sum().to_be_bytes()) {
        return None;
    }
    let number = |at: usize| u32::from_be_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
    let (depth, colour) = (png::BitDepth::from_u8(header[12])?, png::ColorType::from_u8(header[13])?);
    Some(Picture {
        format: PictureFormat::Png,
        width: number(4),
        height: number(8),
        channels: colour.samples() as u8,
        dtype: if depth == png::BitDepth::Sixteen { DType::U16 } else { DType::U8 },
        has_palette: colour == png::ColorType::Indexed,
    })
}

fn gif(bytes: &[u8]) -> Option<Picture> {
    let mut decoder = gif::DecodeOptions::new().read_info(bytes).ok()?;
    decoder.next_frame_info().ok()??;
    let (width, height) = (decoder.width().into(), decoder.height().into());
    Some(Picture {
        format: PictureFormat::Gif,
        width,
        height,
        channels: 1,
        dtype: DType::U8,
        has_palette: true,
    })
}
