//! What every stage may use: the [`Runtime`] and its parts, waiting, limits and text helpers.

pub mod allocator;
pub mod cache;
pub mod checksum;
mod held_folders;
mod lazy;
pub mod limits;
#[cfg(feature = "remote")]
pub mod network;
mod open_files;
pub mod os;
mod parked;
pub mod patience;
mod permits;
pub mod sync;
pub mod text;
mod threads;
mod turns;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use cache::{Cache, CacheKey, Weigh};
use held_folders::HeldFolders;
pub use lazy::Lazy;
use open_files::OpenFiles;
use parked::Parked;
use permits::Permits;
use sync::Mutex;
pub use threads::{Pool, guarded, in_parallel, in_parallel_and_order};
pub use turns::Turns;

use crate::error::Result;
use crate::state::Store;

const MIN_STREAMING_CACHE: u64 = 16 << 20;
/// The memory of work under way, of each kind that needs a permit.
const WORKING_BYTES_PER_CORE: u64 = 4 << 20;
/// One decoder is parked for each core, and this many more.
const SPARE_DECODERS: NonZero<usize> = NonZero::new(4).unwrap();
const PROBATION_SLOTS: usize = 1 << 15;

/// Everything that the datasets of one opening share. No thread, descriptor or connection belongs
/// to the process instead, so dropping the runtime frees them, and a forked child can start afresh.
pub struct Runtime {
    /// Records, pixels and whatever else is likely to be wanted again.
    pub cache: Arc<Cache>,
    /// What passes by once. It is kept apart so that one long read does not flush `cache`.
    pub streaming: Arc<Cache>,
    pub cache_size: u64,
    pub store: Store,
    pub cores: usize,
    pub pool: Pool,
    /// For decoding, drawing and inflating, which wait for nothing.
    pub making: Permits,
    /// For a block of a whole-dataset file, whose making may wait for a permit of the kind above.
    pub blocks: Permits,
    pub open_files: OpenFiles,
    pub held_folders: HeldFolders,
    pub parked: Parked,
    #[cfg(feature = "remote")]
    pub network: network::Network,
    pub meters: Meters,
    /// Hashes of the keys that were lately loaded on probation. A newer one overwrites its slot.
    on_probation: Box<[AtomicU64]>,
    warnings: Mutex<BTreeSet<String>>,
    has_met_damage: AtomicBool,
    has_spilled: AtomicBool,
}

/// Running totals for progress bars and `tfr status`.
#[derive(Default)]
pub struct Meters {
    pub source_reads: Meter,
    pub source_bytes: Meter,
    pub inflated_bytes: Meter,
    pub spilled_bytes: Meter,
    pub scanned_bytes: Meter,
    pub bytes_to_scan: Meter,
    pub requests: Meter,
    pub served_bytes: Meter,
}

#[derive(Default)]
pub struct Meter {
    total: AtomicU64,
}

impl Meter {
    pub fn add(&self, amount: u64) {
        self.total.fetch_add(amount, Relaxed);
    }

    pub fn reset(&self) {
        self.total.store(0, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.total.load(Relaxed)
    }
}

impl Runtime {
    pub fn new(cache_size: u64, index_dir: Option<PathBuf>) -> Arc<Self> {
        let pool = Pool::default();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let streaming_share = cache_size / 16;
        Arc::new(Self {
            cache: Cache::new(cache_size - streaming_share, &pool),
            streaming: Cache::new(streaming_share.max(MIN_STREAMING_CACHE), &pool),
            cache_size,
            store: Store::new(index_dir),
            cores,
            pool,
            making: Permits::new(cores as u64 * WORKING_BYTES_PER_CORE),
            blocks: Permits::new(cores as u64 * WORKING_BYTES_PER_CORE),
            held_folders: HeldFolders::default(),
            open_files: OpenFiles::default(),
            parked: Parked::new(SPARE_DECODERS.saturating_add(cores)),
            #[cfg(feature = "remote")]
            network: network::Network::default(),
            meters: Meters::default(),
            on_probation: (0..PROBATION_SLOTS).map(|_| AtomicU64::new(0)).collect(),
            warnings: Mutex::default(),
            has_met_damage: AtomicBool::new(false),
            has_spilled: AtomicBool::new(false),
        })
    }

    /// Keeps a small value in the main cache only from its second load on. Most records are read
    /// once, and filling fresh memory with them would cost more than reading them does.
    pub fn load_on_probation<T: Weigh>(
        &self,
        key: CacheKey,
        size: u64,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.streaming.get(key) {
            return Ok(value);
        }
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
        let slot = &self.on_probation[hash as usize % PROBATION_SLOTS];
        let was_loaded_lately = slot.load(Relaxed) == hash;
        let is_large = size > self.streaming.capacity() / 32;
        if was_loaded_lately || is_large {
            return self.cache.load(key, load);
        }
        if let Some(value) = self.cache.get(key) {
            return Ok(value);
        }
        let value = self.streaming.load(key, load)?;
        slot.store(hash, Relaxed);
        Ok(value)
    }

    /// Whether [`Self::load_on_probation`] would find the value.
    pub fn has_cached<T: Weigh>(&self, key: CacheKey) -> bool {
        self.streaming.get::<T>(key).is_some() || self.cache.get::<T>(key).is_some()
    }

    /// The cache for something that is read once as a rule. It stays out of the main one if it can.
    pub fn cache_for_passing(&self, size: u64) -> &Cache {
        let is_large = size > self.streaming.capacity() / 8;
        if is_large { self.larger_cache() } else { &self.streaming }
    }

    pub fn larger_cache(&self) -> &Cache {
        if self.cache.capacity() > self.streaming.capacity() { &self.cache } else { &self.streaming }
    }

    /// Warns of something once, and remembers it for `tfr status`.
    pub fn warn(&self, message: String) {
        let mut warnings = self.warnings.lock();
        if warnings.len() >= limits::WARNINGS || !warnings.insert(message.clone()) {
            return;
        }
        let is_last = warnings.len() == limits::WARNINGS;
        drop(warnings);
        log::warn!("{message}");
        if is_last {
            log::warn!("further warnings are left out; `tfr check` counts every problem");
        }
    }

    /// The first file that spills speaks for all.
    pub fn warn_once_of_spilling(&self, message: impl FnOnce() -> String) {
        if !self.has_spilled.swap(true, Relaxed) {
            self.warn(message());
        }
    }

    /// Warns of lost data, which also sets a command's exit status.
    pub fn warn_of_damage(&self, message: String) {
        self.has_met_damage.store(true, Relaxed);
        self.warn(message);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().iter().cloned().collect()
    }

    pub fn has_met_damage(&self) -> bool {
        self.has_met_damage.load(Relaxed)
    }
}
