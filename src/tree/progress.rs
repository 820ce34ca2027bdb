//! Indexing a whole tree, and saying how far its work has come.

use serde::{Deserialize, Serialize};

use super::Tree;
use crate::container::Shard;
use crate::error::Result;
use crate::runtime::in_parallel;

/// Unlisted, at the root of a mount.
pub const STATUS_FILE: &str = ".tfr-status";

/// The fields are those of `tfr status --json`.
#[derive(Serialize, Deserialize)]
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

impl Tree {
    pub(crate) fn members(&self) -> impl Iterator<Item = &Shard> + Clone + Send {
        self.all_datasets().flat_map(|dataset| dataset.shards.iter().map(AsRef::as_ref))
    }

    /// Indexes the wanted files, in order and on all cores. One that fails is reported, and stops no other.
    pub(crate) fn index(&self, is_wanted: fn(&Shard) -> bool) -> Result<()> {
        let (members, failure) = (
            self.members().filter(|member| is_wanted(member)).collect::<Vec<_>>(),
            crate::runtime::sync::Mutex::new(Ok(())),
        );
        // More threads than cores, so that a slow file leaves the cores to the others.
        in_parallel(self.runtime.cores + 2, members.into_iter(), |member| {
            let file = member.source.shown();
            match member.count() {
                Ok(count) if let Some(cause) = member.contradiction(count) => {
                    self.runtime.warn(format!("{file}: {cause}"))
                }
                Ok(0) => self.runtime.warn(format!("{file} is empty: it holds no record")),
                Ok(_) => {}
                Err(error) => {
                    self.runtime.warn(error.to_string());
                    *failure.lock() = Err(error);
                }
            }
            Ok(())
        })?;
        failure.into_inner()
    }

    pub(crate) fn status(&self, requests_waiting: usize) -> Status {
        let (runtime, meters, shards) = (&self.runtime, &self.runtime.meters, self.members());
        let indexed = |shard: &Shard| match shard.known() {
            known if known.is_complete => shard.source.size(),
            known => shard.file_bytes_of(&(0..known.records)).min(shard.source.size()),
        };
        Status {
            pid: std::process::id(),
            files: shards.clone().count() as u64,
            files_indexed: shards.clone().filter(|shard| shard.known().is_complete).count() as u64,
            bytes: shards.clone().map(|shard| shard.source.size()).sum(),
            bytes_indexed: shards.clone().map(indexed).sum(),
            records: shards.map(|shard| shard.known().records).sum(),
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
        }
    }
}
