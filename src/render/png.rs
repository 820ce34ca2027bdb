//! PNG files of stored blocks. They are not compressed, so their size follows from their shape.

use png::{BitDepth, ColorType, EncodingError};
use simd_adler32::Adler32;

use super::Rendering;
use super::raster::{self, Dimensions, Raster};
use crate::error::{Error, Result};
use crate::meaning::{Array, DType};

/// The signature, the frames of three chunks, and the content of the first.
const CHUNK_OVERHEAD: u64 = 8 + 3 * 12 + 13;
/// Each row starts by naming its filter.
const NO_FILTER: u8 = 0;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const ZLIB_CHECKSUM_BYTES: usize = 4;
const BLOCK_HEADER_BYTES: usize = 5;
const BLOCK_BYTES: usize = 0xffff;

pub(super) fn size(row_bytes: u64, height: u64) -> u64 {
    let filtered_bytes = (1 + row_bytes) * height;
    CHUNK_OVERHEAD + StoredZlib::size(filtered_bytes)
}

/// The size of [`picture`], and of [`channels`].
pub fn picture_size(array: &Array) -> u64 {
    // What is no picture fails when it is read.
    let [height, width, channels] = array.as_image().unwrap_or([0; 3]);
    let sample_bytes = if array.dtype == DType::U16 { 2 } else { 1 };
    size(width * channels * sample_bytes, height)
}

/// An array that [`Array::is_picture`]. uint8 and uint16 are exact; other types are scaled.
pub fn picture<'a>(array: &'a Array<'a>) -> Rendering<'a> {
    Rendering::sized(picture_size(array), move || {
        if array.dtype == DType::U16 { encode_sixteen_bits(array) } else { encode(&Raster::of(array)?) }
    })
}

/// Whether an array is a picture but for its number of channels.
pub fn has_odd_channels(array: &Array) -> bool {
    let Some([height, width, channels]) = array.as_image() else { return false };
    let is_large_enough = height >= 8 && width >= 8;
    array.dtype == DType::U8 && is_large_enough && matches!(channels, 2 | 5..=16) && !array.is_picture()
}

/// The channels of such an array, side by side.
pub fn channels<'a>(array: &'a Array<'a>) -> Rendering<'a> {
    Rendering::sized(picture_size(array), move || encode(&Raster::of(array)?.tiled()))
}

pub fn encode(raster: &Raster) -> Result<Vec<u8>> {
    let Raster { height, width, channels, .. } = *raster;
    encode_samples(Dimensions { height, width, channels }, BitDepth::Eight, &raster.samples)
}

fn encode_sixteen_bits(array: &Array) -> Result<Vec<u8>> {
    let dimensions = Dimensions::of(array)?;
    let mut samples = raster::samples(array)?.into_owned();
    swap_byte_order(&mut samples);
    encode_samples(dimensions, BitDepth::Sixteen, &samples)
}

/// PNG's 16-bit samples are big-endian, and those of arrays little-endian.
pub(super) fn swap_byte_order(samples: &mut [u8]) {
    let (samples, _) = samples.as_chunks_mut::<2>();
    for sample in samples {
        sample.reverse();
    }
}

fn encode_samples(dimensions: Dimensions, depth: BitDepth, samples: &[u8]) -> Result<Vec<u8>> {
    let Dimensions { height, width, channels } = dimensions;
    let colour = match channels {
        1 => ColorType::Grayscale,
        2 => ColorType::GrayscaleAlpha,
        3 => ColorType::Rgb,
        4 => ColorType::Rgba,
        _ => return Err(Error::damaged("a PNG has at most four channels")),
    };
    let row_bytes = width * channels * depth as usize / 8;
    let mut data = StoredZlib::new((1 + row_bytes) * height);
    for row in samples.chunks_exact(row_bytes).take(height) {
        data.write(&[NO_FILTER]);
        data.write(row);
    }

    let mut out = Vec::with_capacity(size(row_bytes as u64, height as u64) as usize);
    let mut encoder = png::Encoder::new(&mut out, width as u32, height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    let mut writer = encoder.write_header().map_err(cannot_encode)?;
    writer.write_chunk(png::chunk::IDAT, &data.finish()).map_err(cannot_encode)?;
    writer.finish().map_err(cannot_encode)?;
    Ok(out)
}

fn cannot_encode(cause: EncodingError) -> Error {
    Error::damaged(format!("the picture does not fit in a PNG: {cause}"))
}

/// A zlib stream that compresses nothing. Libraries can write one, but promise no size for it.
struct StoredZlib {
    out: Vec<u8>,
    checksum: Adler32,
    /// The bytes still to come that no block has been begun for.
    unplaced: usize,
    room_in_block: usize,
}

impl StoredZlib {
    fn size(content_bytes: u64) -> u64 {
        let blocks = content_bytes.div_ceil(BLOCK_BYTES as u64);
        (ZLIB_HEADER.len() + ZLIB_CHECKSUM_BYTES) as u64 + blocks * BLOCK_HEADER_BYTES as u64 + content_bytes
    }

    fn new(content_bytes: usize) -> Self {
        let mut out = Vec::with_capacity(Self::size(content_bytes as u64) as usize);
        out.extend(ZLIB_HEADER);
        Self { out, checksum: Adler32::new(), unplaced: content_bytes, room_in_block: 0 }
    }

    fn write(&mut self, mut bytes: &[u8]) {
        self.checksum.write(bytes);
        while !bytes.is_empty() {
            if self.room_in_block == 0 {
                self.begin_block();
            }
            let (fitting, rest) = bytes.split_at(self.room_in_block.min(bytes.len()));
            self.out.extend_from_slice(fitting);
            self.room_in_block -= fitting.len();
            bytes = rest;
        }
    }

    fn begin_block(&mut self) {
        assert!(self.unplaced > 0, "more was written than was announced");
        self.room_in_block = self.unplaced.min(BLOCK_BYTES);
        self.unplaced -= self.room_in_block;

        let is_last = self.unplaced == 0;
        let length = self.room_in_block as u16;
        self.out.push(u8::from(is_last));
        self.out.extend(length.to_le_bytes());
        self.out.extend((!length).to_le_bytes());
    }

    fn finish(mut self) -> Vec<u8> {
        self.out.extend(self.checksum.finish().to_be_bytes());
        self.out
    }
}
