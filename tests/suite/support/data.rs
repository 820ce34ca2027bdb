//! Writing TFRecords and their contents, with nothing from the product.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use image::{ImageFormat, RgbImage};
use prost::Message;

#[allow(dead_code, clippy::all)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

pub use proto::Feature;
use proto::feature::Kind;

pub fn ints(values: impl IntoIterator<Item = i64>) -> Feature {
    Feature { kind: Some(Kind::Int64List(proto::Int64List { value: values.into_iter().collect() })) }
}

pub fn floats(values: impl IntoIterator<Item = f32>) -> Feature {
    Feature { kind: Some(Kind::FloatList(proto::FloatList { value: values.into_iter().collect() })) }
}

pub fn strings(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Feature {
    let value = values.into_iter().map(|value| value.as_ref().into()).collect();
    Feature { kind: Some(Kind::BytesList(proto::BytesList { value })) }
}

fn features<K: Into<String>>(features: impl IntoIterator<Item = (K, Feature)>) -> Option<proto::Features> {
    Some(proto::Features {
        feature: features.into_iter().map(|(key, feature)| (key.into(), feature)).collect(),
    })
}

pub fn example<K: Into<String>>(entries: impl IntoIterator<Item = (K, Feature)>) -> Vec<u8> {
    proto::Example { features: features(entries) }.encode_to_vec()
}

pub fn sequence<'a>(
    context: impl IntoIterator<Item = (&'a str, Feature)>,
    lists: impl IntoIterator<Item = (&'a str, Vec<Feature>)>,
) -> Vec<u8> {
    let feature_list =
        lists.into_iter().map(|(key, feature)| (key.into(), proto::FeatureList { feature })).collect();
    proto::SequenceExample {
        context: features(context),
        feature_lists: Some(proto::FeatureLists { feature_list }),
    }
    .encode_to_vec()
}

/// A length-delimited protobuf field.
pub fn field(number: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(number.into(), &content.as_ref().to_vec(), &mut bytes);
    bytes
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

pub fn header(length: u64) -> Vec<u8> {
    [&length.to_le_bytes()[..], &checksum(&length.to_le_bytes())].concat()
}

pub fn framed(payloads: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let frame = |payload: &[u8]| [&header(payload.len() as u64), payload, &checksum(payload)].concat();
    payloads.into_iter().map(|payload| frame(payload.as_ref())).collect::<Vec<_>>().concat()
}

/// Examples that hold their own number under `n`.
pub fn numbered(numbers: std::ops::Range<i64>) -> Vec<Vec<u8>> {
    numbers
        .map(|number| example([("n", ints([number])), ("text", strings([format!("record {number}")]))]))
        .collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn pixels(width: u32, height: u32, shade: u8) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| [shade, (x % 200) as u8, (y % 200) as u8].into())
}

pub fn encoded(pixels: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    pixels.write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn png(width: u32, height: u32, shade: u8) -> Vec<u8> {
    encoded(&pixels(width, height, shade), ImageFormat::Png)
}

/// A 200 x 100 picture in the Object Detection keys. A box is xmin, ymin, xmax, ymax, with an id and a name.
pub fn detection(boxes: &[([f32; 4], i64, &str)]) -> Vec<(String, Feature)> {
    let corners = ["xmin", "ymin", "xmax", "ymax"].into_iter().enumerate();
    let corners = corners
        .map(|(at, name)| (format!("image/object/bbox/{name}"), floats(boxes.iter().map(|it| it.0[at]))));
    let others = [
        ("image/encoded", strings([png(200, 100, 0)])),
        ("image/object/class/label", ints(boxes.iter().map(|it| it.1))),
        ("image/object/class/text", strings(boxes.iter().map(|it| it.2))),
    ];
    corners.chain(others.map(|(key, feature)| (key.into(), feature))).collect()
}

/// A `.npy` file, read by the format's description.
#[derive(Debug, PartialEq)]
pub struct Npy {
    pub descr: String,
    pub shape: Vec<usize>,
    pub data: Vec<u8>,
}

impl Npy {
    pub fn new(descr: &str, shape: &[usize], data: impl Into<Vec<u8>>) -> Self {
        Self { descr: descr.into(), shape: shape.into(), data: data.into() }
    }

    pub fn ints(shape: &[usize], values: impl IntoIterator<Item = i64>) -> Self {
        Self::new("<i8", shape, values.into_iter().flat_map(i64::to_le_bytes).collect::<Vec<_>>())
    }

    pub fn floats(shape: &[usize], values: impl IntoIterator<Item = f32>) -> Self {
        Self::new("<f4", shape, values.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>())
    }

    pub fn parse(file: &[u8]) -> Self {
        assert_eq!(&file[..8], b"\x93NUMPY\x01\x00");
        let (header, data) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
        assert_eq!((header.len() + 10) % 64, 0);
        let between = |start, end| {
            str::from_utf8(header).unwrap().split_once(start).unwrap().1.split_once(end).unwrap().0
        };
        let shape: Vec<usize> =
            between("'shape': (", ")").split_terminator(',').map(|dim| dim.trim().parse().unwrap()).collect();
        Self::new(between("'descr': '", "'"), &shape, data)
    }
}
