//! Well-known files. Raw data can start with any few bytes, so each test also looks past the magic.

use super::{Picture, PictureFormat};

/// No file that is recognised is shorter.
const MIN_FILE_BYTES: usize = 12;
const WAV_HEADER_BYTES: usize = 44;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileType {
    Picture(PictureFormat),
    Wav,
    Flac,
    Mp3,
    Ogg,
    M4a,
    Mp4,
    WebM,
    Avi,
    Avif,
    Heic,
    Jp2,
    Exr,
    Dicom,
    Pdf,
    Npy,
    Zip,
}

impl FileType {
    pub const PNG: Self = Self::Picture(PictureFormat::Png);

    pub fn extension(self) -> &'static str {
        match self {
            Self::Picture(format) => format.extension(),
            Self::Wav => "wav",
            Self::Flac => "flac",
            Self::Mp3 => "mp3",
            Self::Ogg => "ogg",
            Self::M4a => "m4a",
            Self::Mp4 => "mp4",
            Self::WebM => "webm",
            Self::Avi => "avi",
            Self::Avif => "avif",
            Self::Heic => "heic",
            Self::Jp2 => "jp2",
            Self::Exr => "exr",
            Self::Dicom => "dcm",
            Self::Pdf => "pdf",
            Self::Npy => "npy",
            Self::Zip => "zip",
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Picture(format) => format.name().into(),
            other => other.extension().to_uppercase(),
        }
    }
}

pub struct KnownFile {
    pub file_type: FileType,
    /// Its header, if it is a picture.
    pub picture: Option<Picture>,
}

pub fn recognise(bytes: &[u8]) -> Option<KnownFile> {
    if bytes.len() < MIN_FILE_BYTES {
        return None;
    }
    let picture = Picture::parse(bytes);
    let file_type = match picture {
        Some(picture) => FileType::Picture(picture.format),
        None => other_file_type(bytes)?,
    };
    Some(KnownFile { file_type, picture })
}

#[inline]
fn other_file_type(bytes: &[u8]) -> Option<FileType> {
    let at = |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    let file_type = match bytes {
        [b'R', b'I', b'F', b'F', ..] | [b'R', b'F', b'6', b'4', ..]
            if at(8, b"WAVE") && bytes.len() >= WAV_HEADER_BYTES =>
        {
            FileType::Wav
        }
        [b'R', b'I', b'F', b'F', ..] if at(8, b"AVI LIST") || at(8, b"AVI JUNK") => FileType::Avi,
        [b'f', b'L', b'a', b'C', 0 | 0x80, 0, 0, 34, ..] => FileType::Flac,
        [b'O', b'g', b'g', b'S', 0, 2, ..] => FileType::Ogg,
        [b'I', b'D', b'3', 2..=4, 0, _, 0..0x80, 0..0x80, 0..0x80, 0..0x80, ..] => FileType::Mp3,
        [0xff, ..] if is_mp3(bytes) => FileType::Mp3,
        [0, 0, 0, _, b'f', b't', b'y', b'p', ..] => match bytes.get(8..12)? {
            b"M4A " => FileType::M4a,
            b"avif" | b"avis" => FileType::Avif,
            b"heic" | b"heix" | b"mif1" => FileType::Heic,
            _ => FileType::Mp4,
        },
        [0x1a, 0x45, 0xdf, 0xa3, ..] if has_ebml_doc_type(bytes) => FileType::WebM,
        [0, 0, 0, 12, b'j', b'P', b' ', b' ', 13, 10, 0x87, 10, ..] => FileType::Jp2,
        [0x76, 0x2f, 0x31, 1, 2, _, 0, 0, ..] => FileType::Exr,
        [b'%', b'P', b'D', b'F', b'-', b'1' | b'2', b'.', ..] if has_pdf_trailer(bytes) => FileType::Pdf,
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1..=3, 0, ..] if at(10, b"{") || at(12, b"{") => FileType::Npy,
        [b'P', b'K', 3, 4, _, 0, _, _, 0 | 8, 0, ..] => FileType::Zip,
        _ if at(128, b"DICM\x02\0") => FileType::Dicom,
        _ => return None,
    };
    Some(file_type)
}

fn has_ebml_doc_type(bytes: &[u8]) -> bool {
    const DOC_TYPE_ID: [u8; 2] = [0x42, 0x82];
    let head = &bytes[..bytes.len().min(64)];
    head.windows(2).any(|id| id == DOC_TYPE_ID)
}

fn has_pdf_trailer(bytes: &[u8]) -> bool {
    let tail = &bytes[bytes.len().saturating_sub(1024)..];
    tail.windows(5).any(|window| window == b"%%EOF")
}

/// An MP3 without a tag has no magic: three layer III frames must follow one another.
fn is_mp3(bytes: &[u8]) -> bool {
    skip_mp3_frame(bytes).and_then(skip_mp3_frame).and_then(skip_mp3_frame).is_some()
}

/// What follows the frame that the bytes start with.
fn skip_mp3_frame(bytes: &[u8]) -> Option<&[u8]> {
    let [0xff, version, rates, ..] = *bytes else { return None };
    // The last bit only says whether there is a checksum.
    let version = match version {
        0xfa | 0xfb => &MPEG_1,
        0xf2 | 0xf3 => &MPEG_2,
        0xe2 | 0xe3 => &MPEG_2_5,
        _ => return None,
    };
    let bit_rate_index = usize::from(rates >> 4).checked_sub(1)?;
    let sample_rate_index = usize::from((rates >> 2) & 3);
    let padding = usize::from((rates >> 1) & 1);

    let bit_rate = 1000 * version.kilobit_rates.get(bit_rate_index)?;
    let sample_rate = version.sample_rates.get(sample_rate_index)?;
    let frame_bytes = version.samples_in_frame / 8 * bit_rate / sample_rate + padding;
    bytes.get(frame_bytes..)
}

/// What the header of a layer III frame chooses among.
struct MpegVersion {
    kilobit_rates: [usize; 14],
    sample_rates: [usize; 3],
    samples_in_frame: usize,
}

const MPEG_1: MpegVersion = MpegVersion {
    kilobit_rates: [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    sample_rates: [44_100, 48_000, 32_000],
    samples_in_frame: 1152,
};
const MPEG_2: MpegVersion = MpegVersion {
    kilobit_rates: [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
    sample_rates: [22_050, 24_000, 16_000],
    samples_in_frame: 576,
};
const MPEG_2_5: MpegVersion = MpegVersion { sample_rates: [11_025, 12_000, 8_000], ..MPEG_2 };
