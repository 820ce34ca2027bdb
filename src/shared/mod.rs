//! The small parts that every stage may use: the cache, jobs, the saved store and text helpers.

pub mod cache;
pub mod jobs;
pub mod limits;
pub mod text;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use cache::{Cache, Key, Weigh};

use crate::error::Result;
use crate::state::Store;

const MIN_STREAMING_CACHE: u64 = 16 << 20;

/// What all the datasets of one tree share.
pub struct Resources {
    /// Records, pixels and whatever else is likely to be wanted again.
    pub cache: Arc<Cache>,
    /// What passes by once. It is kept apart so that one long read does not flush `cache`.
    pub streaming: Arc<Cache>,
    pub cache_size: u64,
    pub store: Store,
    pub meters: Meters,
    /// Hashes of keys that were lately loaded on probation.
    loaded: Box<[AtomicU64]>,
    troubles: Mutex<BTreeSet<String>>,
    damage_met: AtomicBool,
}

/// Running totals for progress bars and `tfr status`.
#[derive(Default)]
pub struct Meters {
    pub source_reads: Meter,
    pub source_bytes: Meter,
    pub inflated_bytes: Meter,
    pub scanned_bytes: Meter,
    pub bytes_to_scan: Meter,
    pub requests: Meter,
    pub served_bytes: Meter,
}

#[derive(Default)]
pub struct Meter(AtomicU64);

impl Meter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Resources {
    pub fn new(cache_size: u64, index_dir: Option<PathBuf>) -> Arc<Self> {
        let streaming = (cache_size / 16).max(MIN_STREAMING_CACHE);
        Arc::new(Self {
            cache: Cache::new(cache_size - cache_size / 16),
            streaming: Cache::new(streaming),
            cache_size,
            store: Store::new(index_dir),
            meters: Meters::default(),
            loaded: (0..1 << 15).map(|_| AtomicU64::new(0)).collect(),
            troubles: Mutex::default(),
            damage_met: AtomicBool::new(false),
        })
    }

    /// Keeps a small value in the main cache only from its second load on. Most records are read
    /// once, and filling fresh memory with them would cost more than reading them does.
    pub fn load_on_probation<T: Weigh>(
        &self,
        key: Key,
        size: u64,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.streaming.get(key) {
            return Ok(value);
        }
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
        let mark = &self.loaded[hash as usize % self.loaded.len()];
        if mark.load(Relaxed) == hash || size > self.streaming.capacity() / 32 {
            return self.cache.load(key, load);
        }
        self.cache
            .get(key)
            .map_or_else(|| self.streaming.load(key, load).inspect(|_| mark.store(hash, Relaxed)), Ok)
    }

    /// Warns of something once, and remembers it for `tfr status`.
    pub fn warn(&self, message: String) {
        let mut troubles = self.troubles.lock();
        if troubles.len() < limits::TROUBLES && !troubles.contains(&message) {
            log::warn!("{message}");
            troubles.insert(message);
            if troubles.len() == limits::TROUBLES {
                log::warn!("further warnings are left out; `tfr check` counts every problem");
            }
        }
    }

    /// Warns of lost data, which also sets a command's exit status.
    pub fn warn_of_damage(&self, message: String) {
        self.damage_met.store(true, Relaxed);
        self.warn(message);
    }

    pub fn troubles(&self) -> Vec<String> {
        self.troubles.lock().iter().cloned().collect()
    }

    pub fn damage_met(&self) -> bool {
        self.damage_met.load(Relaxed)
    }
}
