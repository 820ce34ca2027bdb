//! Decoders that wait for their next use. Each holds megabytes, so only a few of all files' are kept.

use std::any::Any;
use std::num::NonZero;

use lru::LruCache;

use super::cache::Owner;
use super::sync::Mutex;

pub struct Parked {
    by_owner: Mutex<LruCache<Owner, Box<dyn Any + Send>>>,
}

impl Parked {
    pub fn new(capacity: NonZero<usize>) -> Self {
        Self { by_owner: Mutex::new(LruCache::new(capacity)) }
    }

    pub fn keep<T: Any + Send>(&self, owner: Owner, value: T) {
        self.by_owner.lock().put(owner, Box::new(value));
    }

    /// None if it has had to make room for others.
    pub fn take<T: Any>(&self, owner: Owner) -> Option<T> {
        let value = self.by_owner.lock().pop(&owner)?;
        Some(*value.downcast().expect("an owner parks values of one type"))
    }
}
