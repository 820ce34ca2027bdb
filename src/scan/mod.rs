//! The scan: one pass over every record, which all that concerns a whole dataset rests on.
//!
//! It only learns. A shard is scanned in chunks, on all cores. What is learnt of the whole is its
//! [`Stats`], and what is learnt of each record is in its chunk. Both lie on disk, and in the cache.

// Each module uses only those of the groups above it. First, what is learnt.
mod chunk;
mod distinct;
mod key_stats;
mod nature;
mod norms;
mod number_range;
mod problem;
mod sizes;
mod stats;

// Learning it.
mod checks;
mod chunk_scanner;
mod dataset_scan;
mod first_records;
mod inline;
mod key_narrowing;
mod key_scanner;
mod narrowing;
mod picture_checks;
mod picture_revisions;
mod revisions;
mod shard_scan;
mod stored_chunks;

// Saving and reporting it.
mod deep;
mod faults;
mod irregularities;
mod likeness;
mod report;
mod saved;

pub use chunk::LabelledPicture;
pub use dataset_scan::{PlacedChunk, SavedScans, Scan, bytes_to_download, is_scan_saved};
pub use deep::{CheckedDataset, check_deeply};
pub use first_records::scan_first;
pub use irregularities::{Difference, Irregularities};
pub use key_stats::KeyStats;
pub use nature::Nature;
pub use norms::OddRecords;
pub use number_range::NumberRange;
pub use report::Report;
pub use sizes::{Bounds, FeatureSizes, stored_size};
pub use stats::{ClassCounts, Stats};
