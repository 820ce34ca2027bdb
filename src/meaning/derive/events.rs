//! The values of a TensorBoard event, each under its tag.
//!
//! TensorFlow 2 stores every kind of value as a tensor, and may name the kind only with a tag's first
//! value. So the kind is told from the tensor's own structure, which every record has.

use prost::Message as _;
use prost::encoding;

use crate::meaning::tensor::Tensor;
use crate::meaning::{Data, FileType, Number, signature};
use crate::message::wire::{self, Wire};
use crate::message::{Arena, Feature, Kind, List, Role, Value, proto};
use crate::runtime::limits;

const TAGS_FOLDER: &[u8] = b"tags/";
/// One column for the scalars of all tags, which may be more than a table has columns.
const SCALAR_KEY: &[u8] = b"summary/scalar";

// The field of an Event, and that of a Summary.
const SUMMARY: u32 = 5;
const VALUE: u32 = 1;
// The fields of a summary's value.
const TAG: u32 = 1;
const SIMPLE_VALUE: u32 = 2;
const IMAGE: u32 = 4;
const HISTOGRAM: u32 = 5;
const AUDIO: u32 = 6;
const NODE_NAME: u32 = 7;
const TENSOR: u32 = 8;
const METADATA: u32 = 9;
/// The field of an image or a sound that holds its file.
const ENCODED: u32 = 4;
// The field of the metadata, and that of its plugin data.
const PLUGIN_DATA: u32 = 1;
const PLUGIN_NAME: u32 = 1;

/// What one value of a summary holds.
enum Logged<'a> {
    Scalar(Number),
    /// Texts, pictures, sounds or one tensor.
    Strings(Vec<&'a [u8]>),
}

pub(super) fn by_tag<'a>(event: &'a [u8], arena: &'a Arena) -> Vec<(Feature<'a>, Role)> {
    let values: Vec<&[u8]> = all_of(event, SUMMARY).flat_map(|summary| all_of(summary, VALUE)).collect();
    let mut features = Vec::new();
    let mut add = |key, list| features.push((Feature { key, value: Value::List(list) }, Role::Tagged));
    for value in &values {
        let Some(tag) = last_of(value, TAG).or_else(|| last_of(value, NODE_NAME)) else { continue };
        let Some(logged) = logged_in(value, arena) else { continue };
        let key = arena.push_get([TAGS_FOLDER, tag].concat());
        match logged {
            Logged::Strings(strings) => add(key, List::of_strings(&strings, arena)),
            Logged::Scalar(number) => {
                add(key, list_of(number, arena));
                if values.len() == 1 {
                    add(SCALAR_KEY, list_of(Number::Single(number.as_f64() as f32), arena));
                }
            }
        }
    }
    features
}

fn all_of(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    wire::fields(message).flatten().filter_map(move |field| field.bytes_if(number))
}

fn last_of(message: &[u8], number: u32) -> Option<&[u8]> {
    all_of(message, number).last()
}

fn logged_in<'a>(value: &'a [u8], arena: &'a Arena) -> Option<Logged<'a>> {
    let is_content = |number| matches!(number, SIMPLE_VALUE | IMAGE | HISTOGRAM | AUDIO | TENSOR);
    let content = wire::fields(value).flatten().filter(|field| is_content(field.number)).last()?;
    let only = match (content.number, content.value) {
        (SIMPLE_VALUE, Wire::Fixed32(float)) => {
            return Some(Logged::Scalar(Number::Single(f32::from_le_bytes(*float))));
        }
        (TENSOR, Wire::Bytes(tensor)) => return Some(of_tensor(tensor, plugin_of(value))),
        (IMAGE | AUDIO, Wire::Bytes(media)) => last_of(media, ENCODED)?,
        (HISTOGRAM, Wire::Bytes(histogram)) => arena.push_get(histogram_as_tensor(histogram)?),
        _ => return None,
    };
    Some(Logged::Strings(vec![only]))
}

fn plugin_of(value: &[u8]) -> Option<&[u8]> {
    last_of(last_of(last_of(value, METADATA)?, PLUGIN_DATA)?, PLUGIN_NAME)
}

fn of_tensor<'a>(serialized: &'a [u8], plugin: Option<&[u8]>) -> Logged<'a> {
    let unwrapped = Tensor::parse(serialized).and_then(|tensor| match scalar_in(&tensor) {
        Some(number) => Some(Logged::Scalar(number)),
        None => strings_in(&tensor, serialized.len(), plugin).map(Logged::Strings),
    });
    unwrapped.unwrap_or_else(|| Logged::Strings(vec![serialized]))
}

fn scalar_in(tensor: &Tensor) -> Option<Number> {
    let array = tensor.array();
    if !array.shape.is_empty() || !array.dtype.is_real() {
        return None;
    }
    let mut element = Vec::new();
    match array.data {
        Data::Raw(bytes) => element.extend_from_slice(bytes),
        _ => tensor.expand(&mut element),
    }
    array.dtype.read(&element).next()
}

/// Pictures lose the width and height before them, and sounds their labels.
fn strings_in<'a>(tensor: &Tensor<'a>, stored_bytes: usize, plugin: Option<&[u8]>) -> Option<Vec<&'a [u8]>> {
    let array = tensor.array();
    if array.elements() > limits::FILES_IN_RECORD.min(stored_bytes) as u64 {
        return None;
    }
    let strings: Vec<&[u8]> = tensor.strings()?.collect();
    // A tensor may repeat its last string, and copying it out would multiply its size.
    if strings.iter().map(|string| string.len()).sum::<usize>() > stored_bytes {
        return None;
    }
    if plugin == Some(b"text") {
        return Some(strings);
    }

    let is_size = |string: &[u8]| !string.is_empty() && string.iter().all(u8::is_ascii_digit);
    let is_picture = |string: &&[u8]| matches!(file_type_of(string), Some(FileType::Picture(_)));
    let is_sound = |row: &[&[u8]]| file_type_of(row[0]) == Some(FileType::Wav);
    Some(match (&array.shape[..], &strings[..]) {
        ([_], [width, height, files @ ..])
            if is_size(width) && is_size(height) && files.iter().all(is_picture) =>
        {
            files.into()
        }
        ([_, 2], _) if strings.chunks(2).all(is_sound) => strings.into_iter().step_by(2).collect(),
        _ => strings,
    })
}

fn file_type_of(bytes: &[u8]) -> Option<FileType> {
    Some(signature::recognise(bytes)?.file_type)
}

/// TensorFlow 1's buckets in the form of TensorFlow 2: a row of left edge, right edge and count for
/// each. As in TensorBoard, the empty ones at both ends go, and the outer edges are the extremes.
fn histogram_as_tensor(serialized: &[u8]) -> Option<Vec<u8>> {
    let proto::Histogram { min, max, bucket_limit: edges, bucket: counts, .. } =
        proto::Histogram::decode(serialized).ok()?;
    if edges.len() != counts.len() {
        return None;
    }
    let end = counts.iter().rposition(|&count| count > 0.0).map_or(0, |last| last + 1);
    let start = counts.iter().position(|&count| count > 0.0).unwrap_or(end);
    let mut rows = Vec::new();
    for bucket in start..end {
        let left = if bucket == start { min } else { edges[bucket - 1] };
        let right = if bucket + 1 == end { max } else { edges[bucket] };
        rows.push([left, right, counts[bucket]]);
    }
    Some(Tensor::serialize_doubles(&[rows.len() as u64, 3], rows.as_flattened()))
}

fn list_of(number: Number, arena: &Arena) -> List<'_> {
    let varint = |bits: u64| {
        let mut packed = Vec::new();
        encoding::encode_varint(bits, &mut packed);
        packed
    };
    let (kind, packed) = match number {
        Number::Single(value) => (Kind::Float, value.to_le_bytes().into()),
        Number::Double(value) => (Kind::Double, value.to_le_bytes().into()),
        Number::Int(value) => (Kind::Int64, varint(value as u64)),
        Number::UInt(value) => (Kind::UInt64, varint(value)),
    };
    List::unpack(kind, arena.push_get(packed)).expect("it is one whole number")
}
