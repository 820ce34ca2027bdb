//! The local files that are open. There may be far more shards than descriptors.

use std::fs::File;
use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;

use super::cache::Owner;
use super::sync::Mutex;

/// Leaves most of the usual limit of 256 or 1,024 descriptors to the rest of the process.
const MOST_OPEN: NonZeroUsize = NonZeroUsize::new(96).unwrap();

/// The most recently used files stay open.
pub struct OpenFiles {
    files: Mutex<LruCache<Owner, Arc<File>>>,
}

impl Default for OpenFiles {
    fn default() -> Self {
        Self { files: Mutex::new(LruCache::new(MOST_OPEN)) }
    }
}

impl OpenFiles {
    pub fn get(&self, owner: Owner) -> Option<Arc<File>> {
        self.files.lock().get(&owner).cloned()
    }

    pub fn keep(&self, owner: Owner, file: Arc<File>) {
        self.files.lock().put(owner, file);
    }

    pub fn close(&self, owner: Owner) {
        self.files.lock().pop(&owner);
    }
}
