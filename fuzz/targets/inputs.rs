//! Valid files to put the fuzzer's bytes in. Checksums keep it from finding any by itself.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

const MAX_EDITS: usize = 16;

/// The fields of a `Feature`.
const BYTES_LIST: u32 = 1;
const FLOAT_LIST: u32 = 2;
const INT64_LIST: u32 = 3;

/// A length-delimited protobuf field.
fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(number, &content.to_vec(), &mut bytes);
    bytes
}

fn map_entry(key: &str, kind: u32, values: &[u8]) -> Vec<u8> {
    let list = field(1, values);
    let feature = field(kind, &list);
    field(1, &[field(1, key.as_bytes()), field(2, &feature)].concat())
}

/// An Example with the bytes under `a`, and other kinds beside them.
pub fn example(value: &[u8]) -> Vec<u8> {
    let features = [
        map_entry("a", BYTES_LIST, value),
        map_entry("b", FLOAT_LIST, &[0; 48]),
        map_entry("height", INT64_LIST, &[2]),
        map_entry("width", INT64_LIST, &[3]),
    ];
    field(1, &features.concat())
}

/// A SequenceExample with the keys that sidecars look for, beside those of [`example`].
pub fn described_record(value: &[u8]) -> Vec<u8> {
    let features = [
        map_entry("label", INT64_LIST, &[1]),
        map_entry("nodes/n.#size", INT64_LIST, &[2]),
        map_entry("nodes/n.x", FLOAT_LIST, &[0; 48]),
        map_entry("objects/bbox", FLOAT_LIST, &[0; 16]),
        map_entry("particle_type", BYTES_LIST, value),
        map_entry("raw", BYTES_LIST, &[7; 256]),
        map_entry("sequence", BYTES_LIST, value),
        map_entry("target", BYTES_LIST, value),
    ];
    let step = field(1, &field(BYTES_LIST, &field(1, value)));
    let steps = field(1, &[field(1, b"position"), field(2, &step.repeat(2))].concat());
    [example(value), field(1, &features.concat()), field(2, &steps)].concat()
}

pub fn tfrecord(payloads: &[impl AsRef<[u8]>]) -> Vec<u8> {
    payloads.iter().flat_map(|payload| tfr_mount::fuzzing::framed(payload.as_ref())).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Takes four bytes at a time as an edit: one that flips, inserts, removes or repeats bytes.
pub fn edited(mut bytes: Vec<u8>, edits: &[u8]) -> Vec<u8> {
    let (edits, _left_over) = edits.as_chunks();
    for &[how, high, low, value] in edits.iter().take(MAX_EDITS) {
        if bytes.is_empty() {
            break;
        }
        let start = usize::from(u16::from_be_bytes([high, low])) % bytes.len();
        let end = bytes.len().min(start + usize::from(value));
        match how % 4 {
            0 => bytes[start] ^= value,
            1 => bytes.insert(start, value),
            2 => drop(bytes.drain(start..end)),
            _ => bytes.extend_from_within(start..end),
        }
    }
    bytes
}

/// A fuzzer's input as the payloads of a few records.
pub fn split_records(data: &[u8]) -> Vec<&[u8]> {
    const SEPARATOR: u8 = 0xfe;
    const MOST_RECORDS: usize = 6;
    data.split(|&byte| byte == SEPARATOR).take(MOST_RECORDS).collect()
}
