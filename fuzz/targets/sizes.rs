//! The promise that every file keeps: it gives exactly as many bytes as it states.

use tfr_mount::{ErrorKind, Result};

/// A few bytes may declare a gibibyte, within the limits; making it would only slow the search.
pub const LARGEST_FILE: u64 = 1 << 20;

/// Only these are made by decoding a value, which may turn out to be damaged past its header.
const DECODED_EXTENSIONS: [&str; 4] = [".npy", ".png", ".gif", ".wav"];

/// For a file of intact records. Gives its bytes, or None if its value does not decode.
pub fn check_size(name: &str, stated_size: u64, read: Result<Vec<u8>>) -> Option<Vec<u8>> {
    match read {
        Ok(bytes) => {
            assert_eq!(bytes.len() as u64, stated_size, "{name}");
            Some(bytes)
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Damaged, "{name}: {error}");
            assert!(DECODED_EXTENSIONS.iter().any(|extension| name.ends_with(extension)), "{name}: {error}");
            None
        }
    }
}
