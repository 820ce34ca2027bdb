//! Files as frames, plain and compressed, and as Riegeli's chunks.

use highway::{HighwayHash, HighwayHasher, Key};

use super::PARSERS;
use super::inputs::{edited, gzip, tfrecord};

const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\0";
const RIEGELI_BLOCK_HEADER: &[u8; 24] = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f\0\0\0\0\0\0\0\0\x40\0\0\0\0\0\0\0";
const ZLIB_HEADER: &[u8] = b"\x78\x9c";

pub fn framing(data: &[u8]) {
    served_payloads(data.into());
    only_written_records_are_served(data, <[u8]>::to_vec);
}

pub fn compressed(data: &[u8]) {
    served_payloads([GZIP_HEADER, data].concat());
    served_payloads([ZLIB_HEADER, data].concat());
    only_written_records_are_served(data, gzip);
}

/// Snappy and LZ4, which have no magic.
pub fn blocks(data: &[u8]) {
    served_payloads(data.into());
    let sized = |bytes: &[u8]| (bytes.len() as u32).to_be_bytes();
    only_written_records_are_served(data, |bytes| {
        let block = snap::raw::Encoder::new().compress_vec(bytes).unwrap();
        [&sized(&block)[..], &block].concat()
    });
    only_written_records_are_served(data, |bytes| {
        let block = lz4_flex::block::compress(bytes);
        [&sized(bytes)[..], &sized(&block), &block].concat()
    });
}

/// zstd, bzip2 and xz, by the magic that the input starts with.
pub fn serial(data: &[u8]) {
    served_payloads(data.into());
}

/// No search finds a hash, so the input is taken as chunks that then get the right ones. Each is its
/// type, its count of records, its decoded size, and a body of a stated size.
pub fn riegeli(data: &[u8]) {
    served_payloads([&RIEGELI_BLOCK_HEADER[..], data].concat());
    let mut file = [&RIEGELI_BLOCK_HEADER[..], &chunk(b's', 0, 0, b"")].concat();
    let mut rest = data;
    while let Some((&[chunk_type, records, decoded_low, decoded_high, size_low, size_high], after)) =
        rest.split_first_chunk()
    {
        let size = usize::from(u16::from_le_bytes([size_low, size_high])).min(after.len());
        file.extend(chunk(
            chunk_type,
            records,
            u16::from_le_bytes([decoded_low, decoded_high]),
            &after[..size],
        ));
        rest = &after[size..];
    }
    served_payloads(file);
}

/// The input is the entries of an ArrayRecord's footer, each after its length.
pub fn array_record(data: &[u8]) {
    const BLOCK_BYTES: usize = 1 << 16;
    let simple = |records: &[&[u8]]| {
        let sizes: Vec<u8> = records.iter().map(|record| record.len() as u8).collect();
        let body = [&[0, sizes.len() as u8][..], &sizes, &records.concat()].concat();
        chunk(b'r', records.len() as u8, records.concat().len() as u16, &body)
    };
    let mut entries = Vec::new();
    let mut rest = data;
    while let Some((&length, after)) = rest.split_first()
        && entries.len() < 100
    {
        let (entry, after) = after.split_at(usize::from(length % 32).min(after.len()));
        entries.push(entry);
        rest = after;
    }
    let mut file = [&RIEGELI_BLOCK_HEADER[..], &chunk(b's', 0, 0, b""), &simple(&[b"ab", b"c"])].concat();
    let postscript = [&[0x08, file.len() as u8][..], b"\x10\xde\xc0\xeb\xfe\x84\xce\xc3\xc9\x71"].concat();
    file.extend(simple(&entries));
    file.extend(chunk(b'p', 0, 0, &vec![0; BLOCK_BYTES - file.len() - 40]));
    file.extend([&RIEGELI_BLOCK_HEADER[..], &simple(&[&postscript])].concat());
    file.resize(2 * BLOCK_BYTES, 0);
    served_payloads(file);
}

fn chunk(chunk_type: u8, records: u8, decoded_bytes: u16, body: &[u8]) -> Vec<u8> {
    const KEY: Key =
        Key([0x2f69_6c65_6765_6952, 0x0a73_6472_6f63_6572, 0x2f69_6c65_6765_6952, 0x0a73_6472_6f63_6572]);
    let hash = |bytes: &[u8]| HighwayHasher::new(KEY).hash64(bytes);
    let type_and_records = u64::from(records) << 8 | u64::from(chunk_type);
    let fields = [body.len() as u64, hash(body), type_and_records, decoded_bytes.into()]
        .map(u64::to_le_bytes)
        .concat();
    [&hash(&fields).to_le_bytes()[..], &fields, body].concat()
}

/// Those of the intact records. All records, damaged or not, must lie end to end.
fn served_payloads(file: Vec<u8>) -> Vec<Vec<u8>> {
    let mut payloads = Vec::new();
    let mut end = 0;
    for record in PARSERS.records(file).unwrap() {
        assert_eq!(record.extent.start, end);
        end = record.extent.end;
        if let Some(payload) = record.payload {
            payloads.push(payload);
        }
    }
    payloads
}

fn only_written_records_are_served(edits: &[u8], pack: impl Fn(&[u8]) -> Vec<u8>) {
    let written: Vec<Vec<u8>> = (0..12).map(|number| vec![number; usize::from(number % 5 * 17)]).collect();
    // Packed in two parts, so that a gzip file has two members.
    let file = [pack(&tfrecord(&written[..7])), pack(&tfrecord(&written[7..]))].concat();
    for payload in served_payloads(edited(file, edits)) {
        assert!(written.contains(&payload));
    }
}
