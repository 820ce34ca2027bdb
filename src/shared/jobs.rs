//! Waiting and slow work.
//!
//! The tree's operations simply block. How long a thread is willing to is its [`Patience`]: a
//! mount's serving threads have none, get `WouldBlock`, and hand the request to a thread that has.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::error::{Error, ErrorKind, Result};

const CANCEL_POLL: Duration = Duration::from_millis(50);
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(5);

/// How long the current thread may wait.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "fuse"), allow(dead_code))]
pub enum Patience {
    #[default]
    Endless,
    None,
    /// Until the flag is set.
    Until(Arc<AtomicBool>),
}

thread_local! {
    static PATIENCE: RefCell<Patience> = RefCell::default();
}

#[cfg(any(test, feature = "fuse"))]
pub fn with_patience<T>(patience: Patience, work: impl FnOnce() -> T) -> T {
    let before = PATIENCE.replace(patience);
    let result = work();
    PATIENCE.set(before);
    result
}

/// Announces slow work. Fails if this thread must not do it, or nobody wants it any more.
pub fn slow() -> Result<()> {
    PATIENCE.with_borrow(|patience| match patience {
        Patience::None => Err(ErrorKind::WouldBlock.into()),
        Patience::Until(cancelled) if cancelled.load(Relaxed) => Err(ErrorKind::Interrupted.into()),
        _ => Ok(()),
    })
}

/// Announces work on this many bytes, which is slow only if they are many.
pub fn slow_if_large(bytes: u64) -> Result<()> {
    if bytes > 2 << 20 { slow() } else { Ok(()) }
}

/// Waits for a signal or a short while, within this thread's patience. Call it in a loop.
pub fn wait<T>(signal: &Condvar, guard: &mut MutexGuard<'_, T>) -> Result<()> {
    slow()?;
    signal.wait_for(guard, CANCEL_POLL);
    Ok(())
}

/// Takes a lock that may be held through slow work, unless `done` becomes true first.
pub fn lock_unless<T>(lock: &Mutex<T>, done: impl Fn() -> bool) -> Result<Option<MutexGuard<'_, T>>> {
    while !done() {
        slow()?;
        if let Some(guard) = lock.try_lock_for(Duration::from_millis(2)) {
            return Ok((!done()).then_some(guard));
        }
    }
    Ok(None)
}

/// Turns a panic into an error, so that a bug costs one request.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::io("internal error", "please report it, with the input if you can")))
}

pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
}

/// Does `work` on each item, taken in order, and stops at the first error.
///
/// The threads are the call's own: work that waits must not starve work elsewhere.
pub fn in_parallel<T: Send>(
    threads: usize,
    mut items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<()> + Send + Sync,
) -> Result<()> {
    slow()?;
    if threads <= 1 || items.size_hint().1.is_some_and(|most| most <= 1) {
        return items.try_for_each(work);
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::io("starting threads", cause))?
        .install(|| items.par_bridge().try_for_each(work))
}

type Task = Box<dyn FnOnce() + Send>;

struct Pool {
    tasks: VecDeque<Task>,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { tasks: VecDeque::new(), idle: 0 });
static TASK_ADDED: Condvar = Condvar::new();

/// Starts a task that may wait for long, on an idle thread or else a new one.
pub fn spawn(task: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.tasks.push_back(Box::new(task));
    if pool.idle >= pool.tasks.len() {
        TASK_ADDED.notify_one();
    } else if let Err(cause) = thread::Builder::new().name("tfr-job".into()).spawn(serve_pool) {
        log::warn!("no thread could be started, so work queues up: {cause}");
    }
}

fn serve_pool() {
    let mut pool = POOL.lock();
    loop {
        if let Some(task) = pool.tasks.pop_front() {
            MutexGuard::unlocked(&mut pool, task);
            continue;
        }
        pool.idle += 1;
        let bored = TASK_ADDED.wait_for(&mut pool, IDLE_THREAD_LIFE).timed_out();
        pool.idle -= 1;
        if bored && pool.tasks.is_empty() {
            return;
        }
    }
}

/// A value that is slow to make, made at most once however many ask.
///
/// It is made on a thread of its own, so a waiter that gives up cancels only itself. A failure
/// goes to those who waited, and the next caller tries again.
pub struct Job<T>(Arc<JobState<T>>);

struct JobState<T> {
    value: OnceLock<T>,
    attempts: Mutex<Attempts>,
    ended: Condvar,
}

#[derive(Default)]
struct Attempts {
    running: bool,
    failures: u64,
    last_failure: Option<Error>,
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self(Arc::new(JobState { value: OnceLock::new(), attempts: Mutex::default(), ended: Condvar::new() }))
    }
}

impl<T: Send + Sync + 'static> Job<T> {
    pub fn done(value: T) -> Self {
        let job = Self::default();
        job.0.finish(Ok(value));
        job
    }

    pub fn peek(&self) -> Option<&T> {
        self.0.value.get()
    }

    pub fn get(&self, make: impl FnOnce() -> Result<T> + Send + 'static) -> Result<&T> {
        if let Some(value) = self.peek() {
            return Ok(value);
        }
        slow()?;
        let mut attempts = self.0.attempts.lock();
        let earlier_failures = attempts.failures;
        if !attempts.running && self.peek().is_none() {
            attempts.running = true;
            let state = self.0.clone();
            spawn(move || state.finish(guarded(make)));
        }
        loop {
            match (self.peek(), &attempts.last_failure) {
                (Some(value), _) => return Ok(value),
                (None, Some(error)) if attempts.failures > earlier_failures => return Err(error.clone()),
                _ => wait(&self.0.ended, &mut attempts)?,
            }
        }
    }
}

impl<T> JobState<T> {
    fn finish(&self, outcome: Result<T>) {
        let mut attempts = self.attempts.lock();
        attempts.running = false;
        match outcome {
            Ok(value) => drop(self.value.set(value)),
            Err(error) => {
                attempts.failures += 1;
                attempts.last_failure = Some(error);
            }
        }
        self.ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_waiter_that_gives_up_does_not_cancel_the_job() {
        let job = Job::default();
        let cancelled = Arc::new(AtomicBool::new(false));
        let (release, released) = mpsc::channel();
        let flag = cancelled.clone();
        let first = with_patience(Patience::Until(cancelled), || {
            job.get(move || {
                flag.store(true, Relaxed);
                Ok(released.recv().unwrap())
            })
        });
        assert_eq!(first.unwrap_err().kind(), ErrorKind::Interrupted);
        release.send(7).unwrap();
        assert_eq!(job.get(|| Ok(8)).unwrap(), &7);
    }

    #[test]
    fn a_failed_job_is_tried_again() {
        let job = Job::default();
        assert!(job.get(|| Err(Error::input("no"))).is_err());
        assert_eq!(job.get(|| Ok(1)).unwrap(), &1);
    }
}
