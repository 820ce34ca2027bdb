//! Reading a file of any released version as the latest.

use super::{latest, v1, v2};

/// What a saved file holds besides its blobs.
pub trait Saved: Sized {
    /// One of [`EXTENSIONS`].
    const EXTENSION: &str;
    /// The version that [`Self::encode`] writes.
    const VERSION: u32;

    fn encode(&self) -> postcard::Result<Vec<u8>>;

    /// None if the bytes are spoilt, or a later release wrote them.
    fn decode(version: u32, bytes: &[u8]) -> Option<Self>;
}

pub const EXTENSIONS: [&str; 3] =
    [latest::Index::EXTENSION, latest::Scan::EXTENSION, latest::Layout::EXTENSION];

impl Saved for latest::Index {
    const EXTENSION: &str = "index";
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => postcard::from_bytes::<v1::Index>(bytes).ok(),
            _ => None,
        }
    }
}

impl Saved for latest::Scan {
    const EXTENSION: &str = "scan";
    const VERSION: u32 = 2;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => v1::Scan::from_bytes(bytes).ok().map(scan_of_version_1),
            2 => postcard::from_bytes::<v2::Scan>(bytes).ok(),
            _ => None,
        }
    }
}

/// The file stays as it is, so an older release that shares the folder can go on using it.
fn scan_of_version_1(scan: v1::Scan) -> v2::Scan {
    let groups = scan.stats.keys.len() as u32;
    let mut chunks = Vec::new();
    for v1::ChunkEntry { records, damaged, blob } in scan.chunks {
        chunks.push(v2::ChunkEntry { records, damaged, blob, groups });
    }
    v2::Scan { rules_revision: scan.rules_revision, stats: scan.stats, chunks, has_whole_chunks: true }
}

/// A blob of a scan that has whole chunks.
pub fn whole_chunk(blob: &[u8]) -> Option<latest::Chunk> {
    postcard::from_bytes::<v1::Chunk>(blob).ok()
}

impl Saved for latest::Layout {
    const EXTENSION: &str = "layout";
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        postcard::to_stdvec(self)
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => postcard::from_bytes::<v2::Layout>(bytes).ok(),
            _ => None,
        }
    }
}
