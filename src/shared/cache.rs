//! An LRU cache weighed in bytes, in which concurrent misses share one load.

use std::any::Any;
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use lru::LruCache;
use parking_lot::{Condvar, Mutex};

use super::jobs;
use crate::error::Result;

/// What the map, the list and the allocator spend on an entry.
const ENTRY_OVERHEAD: u64 = 192;
const TRIM_BYTES: u64 = 16 << 20;
const GIANT_IDLE_LIFE: Duration = Duration::from_secs(5);

/// A name space in the cache. Each holds values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(u64);

impl Default for Owner {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

pub type Key = (Owner, u64);

pub trait Weigh: Any + Send + Sync {
    /// The bytes of memory that keeping this costs.
    fn weight(&self) -> usize;
}

impl Weigh for Bytes {
    fn weight(&self) -> usize {
        self.len()
    }
}

pub struct Cache {
    capacity: u64,
    state: Mutex<State>,
    load_ended: Condvar,
    this: Weak<Cache>,
}

struct State {
    entries: LruCache<Key, Entry>,
    used: u64,
    /// Evicted since memory was last returned.
    freed: u64,
    /// Values too large for their share. They stay while they are in use, or each 128 KiB read of
    /// one would load it again.
    giants: Vec<(Key, Entry, Instant)>,
    sweeping: bool,
    loading: HashSet<Key>,
}

struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    weight: u64,
}

impl State {
    fn find<T: Weigh>(&mut self, key: Key) -> Option<Arc<T>> {
        let entry = match self.entries.get(&key) {
            Some(entry) => entry,
            None => {
                let (_, entry, used) = self.giants.iter_mut().find(|giant| giant.0 == key)?;
                *used = Instant::now();
                &*entry
            }
        };
        entry.value.clone().downcast().ok()
    }
}

impl Cache {
    pub fn new(capacity: u64) -> Arc<Self> {
        let state = State {
            entries: LruCache::unbounded(),
            used: 0,
            freed: 0,
            giants: Vec::new(),
            sweeping: false,
            loading: HashSet::new(),
        };
        Arc::new_cyclic(|this| Self {
            capacity,
            state: Mutex::new(state),
            load_ended: Condvar::new(),
            this: this.clone(),
        })
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn used(&self) -> u64 {
        let state = self.state.lock();
        state.used + state.giants.iter().map(|giant| giant.1.weight).sum::<u64>()
    }

    pub fn get<T: Weigh>(&self, key: Key) -> Option<Arc<T>> {
        self.state.lock().find(key)
    }

    /// The cached value, or else what `load` makes of it. Failures are not cached.
    pub fn load<T: Weigh>(&self, key: Key, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut state = self.state.lock();
        loop {
            if let Some(value) = state.find(key) {
                return Ok(value);
            }
            if state.loading.insert(key) {
                break;
            }
            jobs::wait(&self.load_ended, &mut state)?;
        }
        drop(state);
        let _claim = Claim(self, key);
        let started = Instant::now();
        let value = Arc::new(load()?);
        self.insert(key, value.clone(), started);
        Ok(value)
    }

    /// Keeps a value whose making began at `started`.
    pub fn insert<T: Weigh>(&self, key: Key, value: Arc<T>, started: Instant) {
        let entry = Entry { weight: value.weight() as u64 + ENTRY_OVERHEAD, value };
        // Declared before the guard, so that memory is freed after the lock is released.
        let mut evicted = Vec::new();
        let mut state = self.state.lock();
        if entry.weight > self.capacity / 2 {
            // The latest giant may be what this one was made from; others matter if others read them.
            let latest = state.giants.iter().map(|giant| giant.2).max();
            let idle = state.giants.extract_if(.., |giant| giant.2 < started && Some(giant.2) != latest);
            evicted.extend(idle.map(|giant| giant.1));
            state.giants.push((key, entry, Instant::now()));
            if !std::mem::replace(&mut state.sweeping, true) {
                let cache = self.this.clone();
                jobs::spawn(move || sweep_giants(&cache));
            }
            return;
        }
        state.used += entry.weight;
        state.used -= state.entries.put(key, entry).map_or(0, |old| old.weight);
        while state.used > self.capacity
            && let Some((_, oldest)) = state.entries.pop_lru()
        {
            state.used -= oldest.weight;
            state.freed += oldest.weight;
            evicted.push(oldest);
        }
        if self.capacity > 2 * TRIM_BYTES && state.freed > TRIM_BYTES {
            state.freed = 0;
            drop((state, evicted));
            return_free_memory();
        }
    }
}

/// glibc keeps what one thread frees from the others, so a churning cache would outgrow its bound.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only gives back pages that hold no allocation.
    unsafe {
        libc::malloc_trim(0);
    }
}

fn sweep_giants(cache: &Weak<Cache>) {
    loop {
        thread::sleep(GIANT_IDLE_LIFE / 5);
        let Some(cache) = cache.upgrade() else { return };
        let mut state = cache.state.lock();
        state.giants.retain(|giant| giant.2.elapsed() < GIANT_IDLE_LIFE);
        if state.giants.is_empty() {
            state.sweeping = false;
            return;
        }
    }
}

/// Ends a load however it ends, a panic included.
struct Claim<'a>(&'a Cache, Key);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.state.lock().loading.remove(&self.1);
        self.0.load_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(cache: &Cache, key: Key, size: usize, loads: &AtomicU64) {
        let make = || {
            loads.fetch_add(1, Relaxed);
            thread::sleep(Duration::from_millis(1));
            Ok(Bytes::from(vec![0; size]))
        };
        assert_eq!(cache.load(key, make).unwrap().len(), size);
    }

    #[test]
    fn stays_within_its_capacity_and_drops_the_oldest() {
        let (cache, owner, loads) = (Cache::new(10_000), Owner::default(), AtomicU64::new(0));
        (0..50).for_each(|index| load(&cache, (owner, index), 1000, &loads));
        assert!((8000..=10_000).contains(&cache.used()));
        assert!(cache.get::<Bytes>((owner, 49)).is_some() && cache.get::<Bytes>((owner, 0)).is_none());
    }

    #[test]
    fn concurrent_misses_share_one_load_even_of_a_giant() {
        let (cache, key, loads) = (Cache::new(100), (Owner::default(), 0), AtomicU64::new(0));
        thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| load(&cache, key, 5000, &loads)))));
        assert_eq!(loads.load(Relaxed), 1);
    }

    #[test]
    fn giants_read_one_after_another_do_not_pile_up() {
        let (cache, owner, loads) = (Cache::new(100), Owner::default(), AtomicU64::new(0));
        (0..20).for_each(|index| load(&cache, (owner, index), 5000, &loads));
        assert!(cache.used() < 3 * 5000);
    }
}
