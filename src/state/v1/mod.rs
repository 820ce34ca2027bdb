//! Version 1 of the index and of the scan. **Frozen: never edit a type in this folder.**
//!
//! A variant is saved as its position. The numbers beside the variants repeat those positions,
//! and `golden.rs` holds every one of them to its bytes. Maps are lists of pairs in key order.

#[cfg(test)]
mod golden;
mod index;
mod scan;
mod values;

use serde::{Deserialize, Serialize};

pub use index::*;
pub use scan::*;
pub use values::*;

/// Stands before the [`Index`] or [`Scan`] in a file's table.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    /// The version of the source that the file was made from.
    pub identity: Vec<u8>,
    pub blobs: Vec<BlobExtent>,
}

/// Where in the file a blob lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlobExtent {
    pub offset: u64,
    pub length: u64,
    pub crc: u32,
}
