//! Keeping glibc's allocator from holding far more than is in use. Other systems need neither call.

/// For a process of our own that has a thread for each waiting reader.
///
/// By default each thread gets an arena, and what is freed in one is of no use to the others. Large
/// buffers too end up there, once the first of them has been freed.
#[cfg(any(feature = "fuse", feature = "serve"))]
#[cfg_attr(not(target_env = "gnu"), allow(unused_variables))]
pub fn prepare_for_many_threads(cache_size: u64) {
    #[cfg(target_env = "gnu")]
    {
        /// A smaller cache is seldom trimmed, if at all, so each arena stays as large as it has ever been.
        const LEAST_ROOMY_CACHE: u64 = 64 << 20;
        /// The records of a scan's chunk and a span of a gzip are smaller, and so are reused without faults.
        const OWN_MAPPING_BYTES: i32 = 5 << 20;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Cores that share an arena read up to a fifth more slowly.
        let arenas = if cache_size < LEAST_ROOMY_CACHE { cores.div_ceil(2) } else { cores };
        // SAFETY: these only set numbers that later allocations go by.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, arenas as i32);
            libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * OWN_MAPPING_BYTES);
        }
    }
}

/// What one thread has freed is kept from the others, so a churning cache would outgrow its bound.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only gives back pages that hold no allocation.
    unsafe {
        libc::malloc_trim(0);
    }
}
