//! How long a thread may wait.
//!
//! Everything in this crate simply blocks, but a mount has few serving threads, and one that waits
//! for a bucket or a scan would stall every other reader. So each thread has a [`Patience`], and
//! code calls [`slow`] before anything that takes long. A serving thread has no patience: it gets
//! `WouldBlock`, and the request starts again from its beginning on a thread that may wait.
//!
//! Two rules follow.
//!
//! 1. Whatever comes before `slow()` may run twice. Keep it cheap, and let it change nothing that
//!    a second run would count again.
//! 2. `WouldBlock` and `Interrupted` must reach the caller. `.ok()` and `.is_ok()` on a result that
//!    may hold them turn "not yet" into "does not exist", which the kernel then remembers for ever.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use super::sync::{Condvar, Mutex, MutexGuard};
use crate::error::{ErrorKind, Result};

/// How often a waiting thread asks whether it should give up.
pub const POLL: Duration = Duration::from_millis(50);
/// Work on more bytes than this takes some milliseconds.
const QUICK_BYTES: u64 = 2 << 20;

#[derive(Clone, Default)]
pub enum Patience {
    #[default]
    Endless,
    None,
    /// Until the function says to give up.
    Until(Rc<dyn Fn() -> bool>),
}

thread_local! {
    static PATIENCE: RefCell<Patience> = const { RefCell::new(Patience::Endless) };
}

impl Patience {
    pub fn until_set(flag: Arc<AtomicBool>) -> Self {
        Self::Until(Rc::new(move || flag.load(Relaxed)))
    }

    /// Does `work` with this patience.
    pub fn apply<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore {
            earlier: Patience,
        }

        impl Drop for Restore {
            fn drop(&mut self) {
                PATIENCE.set(std::mem::take(&mut self.earlier));
            }
        }

        let _restore = Restore { earlier: PATIENCE.replace(self) };
        work()
    }
}

/// Announces slow work. Fails if this thread must not do it, or nobody wants it any more.
pub fn slow() -> Result<()> {
    // Cloned, because the function is a stranger's code and may come back here.
    match PATIENCE.with_borrow(Patience::clone) {
        Patience::None => Err(ErrorKind::WouldBlock.into()),
        Patience::Until(gives_up) if gives_up() => Err(ErrorKind::Interrupted.into()),
        Patience::Until(_) | Patience::Endless => Ok(()),
    }
}

/// Announces work on this many bytes, which is slow only if they are many.
pub fn slow_if_large(bytes: u64) -> Result<()> {
    if bytes > QUICK_BYTES { slow() } else { Ok(()) }
}

/// Whether this thread may block at all.
pub fn may_wait() -> bool {
    PATIENCE.with_borrow(|patience| !matches!(patience, Patience::None))
}

/// Waits for a signal or a short while, within this thread's patience. Call it in a loop.
pub fn wait<'a, T>(
    signal: &Condvar,
    mutex: &'a Mutex<T>,
    guard: MutexGuard<'a, T>,
) -> Result<MutexGuard<'a, T>> {
    if !may_wait() {
        return Err(ErrorKind::WouldBlock.into());
    }
    let (guard, _) = signal.wait_timeout(guard, POLL).unwrap_or_else(PoisonError::into_inner);
    // Asking whether to give up runs a stranger's code, so no lock is held meanwhile.
    drop(guard);
    slow()?;
    Ok(mutex.lock())
}

/// Does `work`, whose waits and long loops end with [`ErrorKind::Interrupted`] once `gives_up` says true.
///
/// `gives_up` is called on this thread, often, and at least every 50 ms of a wait. An index or a
/// scan that was begun is not lost. A panic in `work` becomes an error.
pub fn interruptible<T>(
    gives_up: impl Fn() -> bool + 'static,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    Patience::Until(Rc::new(gives_up)).apply(|| super::guarded(work))
}
