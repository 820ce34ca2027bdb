//! What every saved file has around its content, in all versions.
//!
//! A file is the magic, the version, the blobs, a table, then the table's length and its CRC-32C.
//! The table is a [`Preamble`] followed by the saved value. Numbers are little-endian.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::blobs::extent_of;
use super::v1::{BlobExtent, Preamble};
use crate::runtime::checksum::crc32c;
use crate::runtime::os;

const MAGIC: &[u8; 8] = b"tfrstate";
const HEAD_BYTES: usize = MAGIC.len() + 4;
const FOOT_BYTES: usize = 8 + 4;

/// The table's length and checksum. The table has the checksums of all blobs, so files that have the
/// same seal have the same content.
#[derive(Clone, Copy, PartialEq)]
pub struct Seal {
    table_length: u64,
    table_crc: u32,
    /// Where the table ends.
    offset: u64,
}

pub struct Envelope {
    pub seal: Seal,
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
    out.write_all(&crc32c(&table).to_le_bytes())?;
    out.flush()?;
    Ok(offset + (table.len() + FOOT_BYTES) as u64)
}

/// None if the file is not whole. Each blob has a checksum of its own, for when it is read.
pub fn read(file: &File) -> Option<Envelope> {
    let mut head = [0; HEAD_BYTES];
    os::read_exact_at(file, &mut head, 0).ok()?;
    let version = u32::from_le_bytes(head.strip_prefix(MAGIC)?.try_into().ok()?);

    let seal = seal_of(file)?;
    let table_start = seal.offset.checked_sub(seal.table_length)?;
    let mut table = vec![0; seal.table_length as usize];
    os::read_exact_at(file, &mut table, table_start).ok()?;
    if crc32c(&table) != seal.table_crc {
        return None;
    }
    let (preamble, value) = postcard::take_from_bytes::<Preamble>(&table).ok()?;
    let is_before_the_table = |blob: &BlobExtent| blob.offset.saturating_add(blob.length) <= table_start;
    if !preamble.blobs.iter().all(is_before_the_table) {
        return None;
    }
    Some(Envelope { seal, version, preamble, value: value.into() })
}

pub fn seal_of(file: &File) -> Option<Seal> {
    let offset = file.metadata().ok()?.len().checked_sub(FOOT_BYTES as u64)?;
    let mut foot = [0; FOOT_BYTES];
    os::read_exact_at(file, &mut foot, offset).ok()?;
    let table_length = u64::from_le_bytes(*foot.first_chunk()?);
    let table_crc = u32::from_le_bytes(*foot.last_chunk()?);
    Some(Seal { table_length, table_crc, offset })
}
