//! How far the work on some tables has come.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Table;
use super::catalog::Catalog;
use crate::container::Shard;
use crate::runtime::Runtime;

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

/// How far the slow work on a table has come: its scan if one is under way, else its index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// `Indexing` or `Scanning`.
    pub work: &'static str,
    /// The bytes of the files that it has been through.
    pub done: u64,
    /// Those that it has to go through in all.
    pub total: u64,
}

impl Progress {
    pub(crate) fn of<'a>(shards: impl Iterator<Item = &'a Shard>, runtime: &Runtime) -> Self {
        let scanned = runtime.meters.scanned_bytes.get();
        let to_scan = runtime.meters.bytes_to_scan.get();
        if scanned < to_scan {
            return Self { work: "Scanning", done: scanned, total: to_scan };
        }
        let mut progress = Self { work: "Indexing", done: 0, total: 0 };
        for shard in shards {
            progress.done += shard.indexed_bytes();
            progress.total += shard.source.size();
        }
        progress
    }
}

impl Table {
    /// For showing while a call waits.
    pub fn progress(&self) -> Progress {
        let dataset = self.dataset();
        Progress::of(dataset.shards.iter().map(Arc::as_ref), &dataset.runtime)
    }
}
