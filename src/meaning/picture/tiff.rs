//! What the tags of a TIFF file say of its first picture.

use std::io::Cursor;

use tiff::decoder::Decoder;
use tiff::tags::{CompressionMethod, PhotometricInterpretation as Photometric, SampleFormat, Tag};

use super::{Picture, PictureFormat};
use crate::meaning::DType;

pub type TiffDecoder<'a> = Decoder<Cursor<&'a [u8]>>;

/// The values of the tag `Predictor`.
const NO_PREDICTOR: u16 = 1;
const FLOAT_PREDICTOR: u16 = 3;
/// A value of the tag `PlanarConfiguration`.
const PLANAR: u16 = 2;
/// The usual value of the tag `FillOrder`.
const HIGH_BIT_FIRST: u16 = 1;

/// How the samples are stored.
pub struct Storage {
    pub bands: u16,
    pub bits: u16,
    pub dtype: DType,
    pub photometric: Photometric,
    /// Each band lies by itself.
    pub is_planar: bool,
}

impl Storage {
    /// None unless they can be decoded.
    pub fn of(decoder: &mut TiffDecoder) -> Option<Self> {
        let bits = first_value(decoder, Tag::BitsPerSample).unwrap_or(1);
        let format = first_value(decoder, Tag::SampleFormat);
        let storage = Self {
            bands: first_value(decoder, Tag::SamplesPerPixel).unwrap_or(1),
            bits,
            dtype: dtype(format.map_or(SampleFormat::Uint, SampleFormat::from_u16_exhaustive), bits)?,
            photometric: Photometric::from_u16(first_value(decoder, Tag::PhotometricInterpretation)?)?,
            is_planar: first_value(decoder, Tag::PlanarConfiguration) == Some(PLANAR),
        };
        storage.is_decodable(decoder).then_some(storage)
    }

    fn is_decodable(&self, decoder: &mut TiffDecoder) -> bool {
        let compression = first_value(decoder, Tag::Compression)
            .map_or(CompressionMethod::None, CompressionMethod::from_u16_exhaustive);
        let knows_compression = match compression {
            CompressionMethod::None
            | CompressionMethod::LZW
            | CompressionMethod::PackBits
            | CompressionMethod::Deflate
            | CompressionMethod::OldDeflate => true,
            CompressionMethod::ModernJPEG => self.bits == 8,
            CompressionMethod::Fax4 => self.bits == 1,
            _ => false,
        };
        let knows_predictor = match first_value(decoder, Tag::Predictor) {
            None | Some(NO_PREDICTOR) => true,
            Some(FLOAT_PREDICTOR) => self.dtype.is_float(),
            Some(_) => self.bits >= 8,
        };
        let knows_bit_order =
            first_value(decoder, Tag::FillOrder).is_none_or(|order| order == HIGH_BIT_FIRST);
        let knows_colours = self.photometric != Photometric::YCbCr || {
            let has_all_chroma = decoder.get_tag_u16_vec(Tag::ChromaSubsampling).is_ok_and(|it| it == [1, 1]);
            let is_whole_jpeg = compression == CompressionMethod::ModernJPEG && !self.is_planar;
            self.bands == 3 && self.bits == 8 && (has_all_chroma || is_whole_jpeg)
        };
        knows_compression && knows_predictor && knows_bit_order && knows_colours
    }

    pub fn has_palette(&self) -> bool {
        self.photometric == Photometric::RGBPalette && self.bands == 1 && self.dtype == DType::U8
    }
}

/// The decoder has made sure that a tag with a value for each band has the same for all.
fn first_value(decoder: &mut TiffDecoder, tag: Tag) -> Option<u16> {
    decoder.find_tag_unsigned_vec(tag).ok()??.first().copied()
}

fn dtype(format: SampleFormat, bits: u16) -> Option<DType> {
    Some(match (format, bits) {
        (SampleFormat::Uint, 1 | 2 | 4 | 8) => DType::U8,
        (SampleFormat::Uint, 16) => DType::U16,
        (SampleFormat::Uint, 32) => DType::U32,
        (SampleFormat::Uint, 64) => DType::U64,
        (SampleFormat::Int, 8) => DType::I8,
        (SampleFormat::Int, 16) => DType::I16,
        (SampleFormat::Int, 32) => DType::I32,
        (SampleFormat::Int, 64) => DType::I64,
        (SampleFormat::IEEEFP, 16) => DType::F16,
        (SampleFormat::IEEEFP, 32) => DType::F32,
        (SampleFormat::IEEEFP, 64) => DType::F64,
        _ => return None,
    })
}

pub(super) fn header(file: &[u8]) -> Option<Picture> {
    let mut decoder = Decoder::new(Cursor::new(file)).ok()?;
    let (width, height) = decoder.dimensions().ok()?;
    let storage = Storage::of(&mut decoder)?;
    Some(Picture {
        format: PictureFormat::Tiff,
        width,
        height,
        channels: storage.bands,
        dtype: storage.dtype,
        has_palette: storage.has_palette(),
        is_cmyk: storage.photometric == Photometric::CMYK && storage.bands == 4,
    })
}
