//! Reading a file of any released version as the latest.

use super::{latest, v1};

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

pub const EXTENSIONS: [&str; 2] = [latest::Index::EXTENSION, latest::Scan::EXTENSION];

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
    const VERSION: u32 = 1;

    fn encode(&self) -> postcard::Result<Vec<u8>> {
        self.to_bytes()
    }

    fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
        match version {
            1 => v1::Scan::from_bytes(bytes).ok(),
            _ => None,
        }
    }
}
