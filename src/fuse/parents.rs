//! The inode number of `..` in a listing.
//!
//! A node does not know its parent, and a table of all folders would grow without end. But a folder is
//! mostly listed soon after it is found, and the kernel resolves the path `..` without asking.

use std::num::NonZeroUsize;

use fuser::INodeNo;
use lru::LruCache;

use crate::runtime::sync::Mutex;

const FOLDERS_REMEMBERED: NonZeroUsize = NonZeroUsize::new(8192).unwrap();
/// What libfuse lists where it knows no number.
const UNKNOWN: INodeNo = INodeNo(0xffff_ffff);

pub struct Parents {
    by_folder: Mutex<LruCache<u64, INodeNo>>,
}

impl Parents {
    pub fn new() -> Self {
        Self { by_folder: Mutex::new(LruCache::new(FOLDERS_REMEMBERED)) }
    }

    pub fn note(&self, INodeNo(folder): INodeNo, parent: INodeNo) {
        self.by_folder.lock().put(folder, parent);
    }

    pub fn of(&self, folder: INodeNo) -> INodeNo {
        let INodeNo(number) = folder;
        if folder == INodeNo::ROOT {
            folder
        } else {
            self.by_folder.lock().get(&number).copied().unwrap_or(UNKNOWN)
        }
    }
}
