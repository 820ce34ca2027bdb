//! What every saved file has around its content, in all versions.
//!
//! A file is the magic, the version, the blobs, a table, then the table's length and its CRC-32C.
//! The table is a [`Preamble`] followed by the saved value. Numbers are little-endian.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::blobs::extent_of;
use super::v1::Preamble;
use crate::runtime::os;

const MAGIC: &[u8; 8] = b"tfrstate";
const HEAD_BYTES: usize = MAGIC.len() + 4;
const FOOT_BYTES: usize = 8 + 4;

pub struct Envelope {
    pub version: u32,
    pub preamble: Preamble,
    pub value: Vec<u8>,
}

/// Gives the file's size.
pub fn write(
    file: &File,
    version: u32,
    identity: &[u8],
    value: &[u8],
    blobs: impl Iterator<Item = io::Result<impl AsRef<[u8]>>>,
) -> io::Result<u64> {
    let mut out = BufWriter::new(file);
    out.write_all(MAGIC)?;
    out.write_all(&version.to_le_bytes())?;

    let mut preamble = Preamble { identity: identity.into(), blobs: Vec::new() };
    let mut offset = HEAD_BYTES as u64;
    for blob in blobs {
        let blob = blob?;
        let extent = extent_of(blob.as_ref(), offset);
        out.write_all(blob.as_ref())?;
        offset += extent.length;
        preamble.blobs.push(extent);
    }

    let mut table = postcard::to_stdvec(&preamble).map_err(io::Error::other)?;
    table.extend_from_slice(value);
    out.write_all(&table)?;
    out.write_all(&(table.len() as u64).to_le_bytes())?;
    out.write_all(&crc32c::crc32c(&table).to_le_bytes())?;
    out.flush()?;
    Ok(offset + (table.len() + FOOT_BYTES) as u64)
}

/// None if the file is not whole. Each blob has a checksum of its own, for when it is read.
pub fn read(file: &File) -> Option<Envelope> {
    let mut head = [0; HEAD_BYTES];
    os::read_exact_at(file, &mut head, 0).ok()?;
    let version = u32::from_le_bytes(head.strip_prefix(MAGIC)?.try_into().ok()?);

    let table_end = file.metadata().ok()?.len().checked_sub(FOOT_BYTES as u64)?;
    let mut foot = [0; FOOT_BYTES];
    os::read_exact_at(file, &mut foot, table_end).ok()?;
    let table_length = u64::from_le_bytes(*foot.first_chunk()?);
    let table_crc = u32::from_le_bytes(*foot.last_chunk()?);

    let table_start = table_end.checked_sub(table_length)?;
    let mut table = vec![0; table_length as usize];
    os::read_exact_at(file, &mut table, table_start).ok()?;
    if crc32c::crc32c(&table) != table_crc {
        return None;
    }
    let (preamble, value) = postcard::take_from_bytes(&table).ok()?;
    Some(Envelope { version, preamble, value: value.into() })
}
