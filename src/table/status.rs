//! How far the work on some tables has come.

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;

/// The fields are those of `tfr status --json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub files: u64,
    pub files_indexed: u64,
    pub bytes: u64,
    pub bytes_indexed: u64,
    /// Found so far, damaged ones included.
    pub records: u64,
    pub bytes_to_scan: u64,
    pub bytes_scanned: u64,
    pub cache_size: u64,
    pub cache_used: u64,
    pub requests: u64,
    pub requests_waiting: u64,
    pub bytes_served: u64,
    pub source_reads: u64,
    pub source_bytes_read: u64,
    pub bytes_inflated: u64,
    pub problems: Vec<String>,
}

impl Catalog {
    pub fn status(&self, requests_waiting: usize) -> Status {
        let runtime = &self.runtime;
        let meters = &runtime.meters;
        let mut status = Status {
            pid: std::process::id(),
            bytes_to_scan: meters.bytes_to_scan.get(),
            bytes_scanned: meters.scanned_bytes.get(),
            cache_size: runtime.cache_size,
            cache_used: runtime.cache.used() + runtime.streaming.used(),
            requests: meters.requests.get(),
            requests_waiting: requests_waiting as u64,
            bytes_served: meters.served_bytes.get(),
            source_reads: meters.source_reads.get(),
            source_bytes_read: meters.source_bytes.get(),
            bytes_inflated: meters.inflated_bytes.get(),
            problems: runtime.warnings(),
            ..Status::default()
        };
        for shard in self.shards() {
            let known = shard.known();
            status.files += 1;
            if known.is_complete {
                status.files_indexed += 1;
            }
            status.bytes += shard.source.size();
            status.bytes_indexed += shard.indexed_bytes();
            status.records += known.records;
        }
        status
    }
}
