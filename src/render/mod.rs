//! Rendering: the bytes of `.npy`, JSON, PNG, GIF and WAV files.
//!
//! Wherever the bytes are costly, their count has a formula, so that `ls -l` decodes nothing.

pub mod annotate;
mod canvas;
pub mod captions;
pub mod crop;
mod decoders;
pub mod gif;
pub mod json;
mod lettering;
pub mod media;
pub mod npy;
pub mod parquet;
pub mod pixels;
pub mod png;
pub mod raster;
mod rendering;
pub mod resize;
mod thumbnail;
pub mod wav;

use std::ops::Range;

pub use rendering::{CacheSlot, Rendering};
pub use thumbnail::{shrunk, thumbnail};

/// The part of a range that lies within a length.
pub fn clamp(range: &Range<u64>, length: usize) -> Range<usize> {
    let end = range.end.min(length as u64);
    let start = range.start.min(end);
    start as usize..end as usize
}

/// What lies after `origin` of a range, counted from there.
pub fn counted_from(origin: u64, range: &Range<u64>) -> Range<u64> {
    range.start.saturating_sub(origin)..range.end.saturating_sub(origin)
}
