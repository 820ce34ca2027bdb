//! The TFRecord container: framing, checksums, compression, and the index that finds record n.

mod compressed;
mod detect;
pub mod frame;
mod index;
mod indexer;
mod inflate;
mod saved;
mod shard;
mod stream;

pub use detect::{Format, detect, may_hold_frames};
pub use index::Damage;
pub use shard::{Frame, Shard};
