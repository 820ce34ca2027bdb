//! The descriptions of steps in the scratch file, many to a blob, so that memory holds nothing for each.
//!
//! A page starts with an entry for each of its steps, and their descriptions follow. An entry has
//! a description's offset, length and checksum, so one step is read and verified without the rest.

use crate::error::{Error, Result};
use crate::state::Blobs;

pub const STEPS_IN_A_PAGE: u64 = 1024;

type Entry = [u64; 3];
const ENTRY_BYTES: u64 = size_of::<Entry>() as u64;

pub struct Pages {
    blobs: Blobs,
}

impl Pages {
    pub fn new(blobs: Blobs) -> Self {
        Self { blobs }
    }

    /// Adds a page and gives its number.
    pub fn write(&self, descriptions: &[Vec<u8>]) -> usize {
        let mut page = Vec::new();
        let mut offset = descriptions.len() as u64 * ENTRY_BYTES;
        for description in descriptions {
            let length = description.len() as u64;
            let entry: Entry = [offset, length, crc32c::crc32c(description).into()];
            page.extend_from_slice(bytemuck::bytes_of(&entry));
            offset += length;
        }
        for description in descriptions {
            page.extend_from_slice(description);
        }
        self.blobs.push(&page)
    }

    /// The description at a position of a page.
    pub fn read(&self, page: usize, position: u64) -> Result<Vec<u8>> {
        let entry = self.blobs.get_unverified_part(page, position * ENTRY_BYTES, ENTRY_BYTES)?;
        let [offset, length, crc]: Entry = bytemuck::pod_read_unaligned(&entry);
        let description = self.blobs.get_unverified_part(page, offset, length)?;
        if description.is_empty() || u64::from(crc32c::crc32c(&description)) != crc {
            return Err(Error::io("the scratch file", "wrong checksum").advise("open the dataset again"));
        }
        Ok(description)
    }
}
