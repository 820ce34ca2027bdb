//! Where a TFRecord file's records start. Frozen.

use serde::{Deserialize, Serialize};

/// The last blob holds seven bytes for each record: the low half of its offset, and the first
/// three bytes of its stored CRC. The other blobs are the checkpoints' windows, as raw deflate.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// For each multiple of 4 GiB, the first record that starts at or past it.
    pub carries: Vec<u64>,
    /// Where the last record ends.
    pub end: u64,
    /// By record number.
    pub damage: Vec<(u64, Damage)>,
    /// Always true, because only a finished index is saved.
    pub is_complete: bool,
    pub compression: Option<Compression>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Damage {
    Payload = 0,
    Header = 1,
    Framing = 2,
    Cut = 3,
    TooLarge(u64) = 4,
    Stream(String) = 5,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Compression {
    pub codec: Codec,
    /// Span i runs from mark i to mark i + 1.
    pub marks: Vec<Mark>,
    pub is_complete: bool,
    /// Why the stream ended early, in words.
    pub fault: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Codec {
    Gzip = 0,
    Zlib = 1,
    Deflate = 2,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub inflated_offset: u64,
    pub stored_offset: u64,
    pub checkpoint: Option<Checkpoint>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The first stored byte that is wholly unread.
    pub stored_offset: u64,
    /// Unread bits of the byte before it.
    pub unread_bits: u8,
    pub window_blob: u64,
}
