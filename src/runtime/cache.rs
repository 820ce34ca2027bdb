//! An LRU cache weighed in bytes, in which concurrent misses share one load.
//!
//! A value that would fill more than half of the cache is a *giant*. Putting it in the LRU list
//! would flush everything else, or the value itself. Not keeping it would be worse: the kernel
//! reads a file 128 KiB at a time, and each of those reads would load the giant again. So giants
//! are kept beside the list, outside the budget, until a few seconds after their last use.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use lru::LruCache;

use super::sync::{Condvar, Mutex};
use super::{Pool, allocator, patience};
use crate::error::Result;

/// What the map, the list and the allocator spend on an entry.
const ENTRY_OVERHEAD: u64 = 192;
/// Free memory goes back to the system whenever this much has been evicted.
const TRIM_BYTES: u64 = 16 << 20;
const GIANT_IDLE_LIFE: Duration = Duration::from_secs(5);

/// A name space in the cache. Each holds values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(u64);

impl Default for Owner {
    /// One that nothing else has.
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

impl Owner {
    pub fn key(self, number: u64) -> CacheKey {
        CacheKey { owner: self, number }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey {
    pub owner: Owner,
    pub number: u64,
}

pub trait Weigh: Any + Send + Sync {
    /// The bytes of memory that keeping this costs.
    fn weight(&self) -> usize;
}

impl Weigh for Bytes {
    fn weight(&self) -> usize {
        self.len()
    }
}

/// Loading `()` does some work once for all who ask at the same time, and again only after its eviction.
impl Weigh for () {
    fn weight(&self) -> usize {
        0
    }
}

pub struct Cache {
    capacity: u64,
    contents: Mutex<CacheContents>,
    load_ended: Condvar,
    pool: Pool,
    this: Weak<Cache>,
}

struct CacheContents {
    entries: LruCache<CacheKey, Cached>,
    /// The weight of `entries`.
    used: u64,
    evicted_since_trim: u64,
    giants: Vec<Giant>,
    /// A task is watching for giants that have fallen idle.
    has_sweeper: bool,
    loading: HashMap<CacheKey, LoadUnderWay>,
}

struct LoadUnderWay {
    is_awaited: bool,
}

struct Cached {
    value: Arc<dyn Any + Send + Sync>,
    weight: u64,
}

struct Giant {
    key: CacheKey,
    cached: Cached,
    last_used: Instant,
}

impl CacheContents {
    fn find<T: Weigh>(&mut self, key: CacheKey) -> Option<Arc<T>> {
        let value = match self.entries.get(&key) {
            Some(cached) => cached.value.clone(),
            None => {
                let giant = self.giants.iter_mut().find(|giant| giant.key == key)?;
                giant.last_used = Instant::now();
                giant.cached.value.clone()
            }
        };
        debug_assert!(value.is::<T>(), "an owner holds values of one type");
        value.downcast().ok()
    }
}

impl Cache {
    pub fn new(capacity: u64, pool: &Pool) -> Arc<Self> {
        let contents = CacheContents {
            entries: LruCache::unbounded(),
            used: 0,
            evicted_since_trim: 0,
            giants: Vec::new(),
            has_sweeper: false,
            loading: HashMap::new(),
        };
        Arc::new_cyclic(|this| Self {
            capacity,
            contents: Mutex::new(contents),
            load_ended: Condvar::new(),
            pool: pool.clone(),
            this: this.clone(),
        })
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn used(&self) -> u64 {
        let contents = self.contents.lock();
        contents.used + contents.giants.iter().map(|giant| giant.cached.weight).sum::<u64>()
    }

    pub fn get<T: Weigh>(&self, key: CacheKey) -> Option<Arc<T>> {
        self.contents.lock().find(key)
    }

    /// The cached value, or else what `load` makes of it. Failures are not cached.
    pub fn load<T: Weigh>(&self, key: CacheKey, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut contents = self.contents.lock();
        loop {
            if let Some(value) = contents.find(key) {
                return Ok(value);
            }
            let Some(under_way) = contents.loading.get_mut(&key) else { break };
            under_way.is_awaited = true;
            contents = patience::wait(&self.load_ended, &self.contents, contents)?;
        }
        // Nobody is loading it, so we do.
        contents.loading.insert(key, LoadUnderWay { is_awaited: false });
        drop(contents);

        let _loading = Loading { cache: self, key };
        let started = Instant::now();
        let value = Arc::new(load()?);
        self.insert(key, value.clone(), started);
        Ok(value)
    }

    /// Puts a value back if it has been evicted.
    pub fn keep<T: Weigh>(&self, key: CacheKey, value: Arc<T>) {
        if self.get::<T>(key).is_none() {
            self.insert(key, value, Instant::now());
        }
    }

    /// Keeps a value. When its making `started` matters only if it is a giant.
    pub fn insert<T: Weigh>(&self, key: CacheKey, value: Arc<T>, started: Instant) {
        let cached = Cached { weight: value.weight() as u64 + ENTRY_OVERHEAD, value };
        if cached.weight > self.capacity / 2 {
            self.insert_giant(key, cached, started);
        } else {
            self.insert_ordinary(key, cached);
        }
    }

    /// Forgets a value that has turned out to be wrong.
    pub fn remove(&self, key: CacheKey) {
        let mut contents = self.contents.lock();
        if let Some(removed) = contents.entries.pop(&key) {
            contents.used -= removed.weight;
        }
        contents.giants.retain(|giant| giant.key != key);
    }

    fn insert_ordinary(&self, key: CacheKey, cached: Cached) {
        let mut evicted = Vec::new();
        let mut contents = self.contents.lock();
        contents.used += cached.weight;
        if let Some(replaced) = contents.entries.put(key, cached) {
            contents.used -= replaced.weight;
        }
        while contents.used > self.capacity
            && let Some((_, oldest)) = contents.entries.pop_lru()
        {
            contents.used -= oldest.weight;
            contents.evicted_since_trim += oldest.weight;
            evicted.push(oldest);
        }
        // A small cache reuses its memory so quickly that trimming would only cost page faults.
        let is_trim_due = self.capacity > 2 * TRIM_BYTES && contents.evicted_since_trim > TRIM_BYTES;
        if is_trim_due {
            contents.evicted_since_trim = 0;
        }
        // Freeing takes time, so it happens without the lock.
        drop(contents);
        drop(evicted);
        if is_trim_due {
            allocator::return_free_memory();
        }
    }

    /// A reader that goes from giant to giant must not pile them up. So the new giant drives out
    /// each one that nobody has used while it was being made. The most recently used is spared all
    /// the same: it may be the record that the new giant was made from, and the next will be too.
    fn insert_giant(&self, key: CacheKey, cached: Cached, started: Instant) {
        let mut contents = self.contents.lock();
        let latest_use = contents.giants.iter().map(|giant| giant.last_used).max();
        let is_left_behind = |giant: &mut Giant| {
            let is_latest = Some(giant.last_used) == latest_use;
            giant.last_used < started && !is_latest
        };
        let evicted: Vec<Giant> = contents.giants.extract_if(.., is_left_behind).collect();
        contents.giants.push(Giant { key, cached, last_used: Instant::now() });
        if !contents.has_sweeper {
            contents.has_sweeper = true;
            let cache = self.this.clone();
            self.pool.spawn(move || sweep_giants(&cache));
        }
        drop(contents);
        drop(evicted);
    }
}

/// Drops giants as they fall idle, until there is none.
fn sweep_giants(cache: &Weak<Cache>) {
    loop {
        thread::sleep(GIANT_IDLE_LIFE / 5);
        let Some(cache) = cache.upgrade() else { return };
        let mut contents = cache.contents.lock();
        contents.giants.retain(|giant| giant.last_used.elapsed() < GIANT_IDLE_LIFE);
        if contents.giants.is_empty() {
            contents.has_sweeper = false;
            return;
        }
    }
}

/// Ends a load however it ends, a panic included.
struct Loading<'a> {
    cache: &'a Cache,
    key: CacheKey,
}

impl Drop for Loading<'_> {
    fn drop(&mut self) {
        let ended = self.cache.contents.lock().loading.remove(&self.key);
        // Signalling costs a system call, and nearly always nobody waits.
        if ended.is_some_and(|load| load.is_awaited) {
            self.cache.load_ended.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(cache: &Cache, key: CacheKey, size: usize, loads: &AtomicU64) {
        let make = || {
            loads.fetch_add(1, Relaxed);
            thread::sleep(Duration::from_millis(1));
            Ok(Bytes::from(vec![0; size]))
        };
        assert_eq!(cache.load(key, make).unwrap().len(), size);
    }

    #[test]
    fn stays_within_its_capacity_and_drops_the_oldest() {
        let cache = Cache::new(10_000, &Pool::default());
        let owner = Owner::default();
        for number in 0..50 {
            load(&cache, owner.key(number), 1000, &AtomicU64::new(0));
        }
        assert!((8000..=10_000).contains(&cache.used()));
        assert!(cache.get::<Bytes>(owner.key(49)).is_some() && cache.get::<Bytes>(owner.key(0)).is_none());
    }

    #[test]
    fn concurrent_misses_share_one_load_even_of_a_giant() {
        let cache = Cache::new(100, &Pool::default());
        let key = Owner::default().key(0);
        let loads = AtomicU64::new(0);
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| load(&cache, key, 5000, &loads));
            }
        });
        assert_eq!(loads.load(Relaxed), 1);
    }

    #[test]
    fn giants_read_one_after_another_do_not_pile_up() {
        let cache = Cache::new(100, &Pool::default());
        let owner = Owner::default();
        for number in 0..20 {
            load(&cache, owner.key(number), 5000, &AtomicU64::new(0));
        }
        assert!(cache.used() < 3 * 5000);
    }
}
