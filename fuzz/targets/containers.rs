//! Files as frames, plain and compressed.

use super::PARSERS;
use super::inputs::{edited, gzip, tfrecord};

const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\0";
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

fn only_written_records_are_served(edits: &[u8], pack: fn(&[u8]) -> Vec<u8>) {
    let written: Vec<Vec<u8>> = (0..12).map(|number| vec![number; usize::from(number % 5 * 17)]).collect();
    // Packed in two parts, so that a gzip file has two members.
    let file = [pack(&tfrecord(&written[..7])), pack(&tfrecord(&written[7..]))].concat();
    for payload in served_payloads(edited(file, edits)) {
        assert!(written.contains(&payload));
    }
}
