//! A bound on the memory of work that is under way, so that more readers mean waiting and not memory.

use super::patience;
use super::sync::{Condvar, Mutex};
use crate::error::Result;

/// Work on less than this is not worth a lock. Even hundreds of threads hold little with it.
const FREE_BYTES: u64 = 64 << 10;

/// Work may start while that under way is below the budget. So the last one in may be of any size,
/// and small work cannot starve large.
///
/// Whoever holds a permit must not wait for anything that needs one of the same kind, nor for a network.
pub struct Permits {
    budget: u64,
    taken: Mutex<Taken>,
    returned: Condvar,
}

#[derive(Default)]
struct Taken {
    bytes: u64,
    is_awaited: bool,
}

#[must_use]
pub struct Permit<'a> {
    permits: &'a Permits,
    bytes: u64,
}

impl Permits {
    pub fn new(budget: u64) -> Self {
        Self { budget, taken: Mutex::default(), returned: Condvar::new() }
    }

    /// Waits until work that takes about this much memory may start.
    pub fn take(&self, bytes: u64) -> Result<Option<Permit<'_>>> {
        if bytes <= FREE_BYTES {
            return Ok(None);
        }
        let bytes = bytes.min(self.budget);
        let mut taken = self.taken.lock();
        while taken.bytes >= self.budget {
            taken.is_awaited = true;
            taken = patience::wait(&self.returned, &self.taken, taken)?;
        }
        taken.bytes += bytes;
        Ok(Some(Permit { permits: self, bytes }))
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut taken = self.permits.taken.lock();
        taken.bytes -= self.bytes;
        let is_awaited = std::mem::take(&mut taken.is_awaited);
        drop(taken);
        if is_awaited {
            self.permits.returned.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;
    use crate::runtime::patience::Patience;

    const MIB: u64 = 1 << 20;

    fn would_wait(permits: &Permits, bytes: u64) -> bool {
        let outcome = Patience::None.apply(|| permits.take(bytes));
        outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    #[test]
    fn work_of_any_size_starts_below_the_budget_and_only_small_work_above_it() {
        let permits = Permits::new(4 * MIB);
        let first = permits.take(3 * MIB).unwrap();
        let huge = permits.take(1000 * MIB).unwrap();
        assert!(would_wait(&permits, MIB));
        assert!(!would_wait(&permits, 1000));
        drop(first);
        assert!(would_wait(&permits, MIB));
        drop(huge);
        assert!(!would_wait(&permits, MIB));
    }
}
