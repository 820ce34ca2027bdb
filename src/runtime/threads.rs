//! Threads: a pool for tasks that may wait, and sharing a loop among the cores.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use super::patience::{self, Patience};
use super::sync::{Condvar, Mutex};
use crate::error::{Cause, Error, Result};

const IDLE_THREAD_LIFE: Duration = Duration::from_secs(5);

/// Turns a panic into an error, so that a bug costs one request.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome,
        Err(_) => Err(Error::io("internal error", Cause::Bug)),
    }
}

/// Does `work` on each item, taken in order, and stops at the first error.
///
/// The caller is one of the threads. The others are the call's own, because work that waits must
/// not starve work elsewhere; they give up when the caller does.
pub fn in_parallel<T>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    patience::slow()?;
    let (_, upper_bound) = items.size_hint();
    let most_items = upper_bound.unwrap_or(usize::MAX);
    let items = Mutex::new(items);
    let first_error = Mutex::new(None);
    let has_failed = Arc::new(AtomicBool::new(false));

    let fail = |error: Error| {
        first_error.lock().get_or_insert(error);
        has_failed.store(true, Relaxed);
    };
    let take_items = || {
        while !has_failed.load(Relaxed) {
            let Some(item) = items.lock().next() else { break };
            if let Err(error) = patience::slow().and_then(|()| guarded(|| work(item))) {
                fail(error);
            }
        }
    };
    thread::scope(|scope| {
        // Nothing is sent: the channel disconnects when the last helper ends.
        let (helping, helpers) = mpsc::channel::<()>();
        for _ in 1..threads.min(most_items) {
            let helping = helping.clone();
            let help = || {
                Patience::until_set(has_failed.clone()).apply(take_items);
                drop(helping);
            };
            // Without a helper, the caller does more of the work.
            let _ = thread::Builder::new().name("tfr-work".into()).spawn_scoped(scope, help);
        }
        drop(helping);
        take_items();
        while helpers.recv_timeout(patience::POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
            if let Err(error) = patience::slow() {
                fail(error);
            }
        }
    });
    match first_error.into_inner() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// [`in_parallel`] for work in two parts. `finish` gets what `make` has made, one at a time and in order.
pub fn in_parallel_and_order<T, M>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    make: impl Fn(T) -> Result<M> + Sync,
    finish: impl FnMut(M) -> Result<()> + Send,
) -> Result<()> {
    struct Turn<F> {
        /// The item that is next to be finished. None once one has failed.
        next: Option<u64>,
        finish: F,
    }

    let turn = Mutex::new(Turn { next: Some(0), finish });
    let turn_passed = Condvar::new();
    in_parallel(threads, (0..).zip(items), |(number, item)| {
        let made = guarded(|| make(item));
        let mut own_turn = turn.lock();
        while own_turn.next.is_some_and(|next| next != number) {
            own_turn = patience::wait(&turn_passed, &turn, own_turn)?;
        }
        if own_turn.next.is_none() {
            return Ok(());
        }
        let finished = made.and_then(|made| guarded(|| (own_turn.finish)(made)));
        own_turn.next = finished.is_ok().then_some(number + 1);
        turn_passed.notify_all();
        finished
    })
}

type Task = Box<dyn FnOnce() + Send>;

/// Runs each task at once, on an idle thread or else a new one, so tasks may wait for long.
#[derive(Clone, Default)]
pub struct Pool {
    shared: Arc<SharedQueue>,
}

#[derive(Default)]
struct SharedQueue {
    queue: Mutex<TaskQueue>,
    task_added: Condvar,
}

#[derive(Default)]
struct TaskQueue {
    tasks: VecDeque<Task>,
    idle_threads: usize,
}

impl Pool {
    pub fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        let mut queue = self.shared.queue.lock();
        queue.tasks.push_back(Box::new(task));
        let has_idle_thread = queue.idle_threads >= queue.tasks.len();
        drop(queue);

        if has_idle_thread {
            self.shared.task_added.notify_one();
            return;
        }
        let shared = self.shared.clone();
        if let Err(cause) = thread::Builder::new().name("tfr-job".into()).spawn(move || shared.serve()) {
            log::warn!("no thread could be started, so work queues up: {cause}");
        }
    }
}

impl SharedQueue {
    fn serve(&self) {
        while let Some(task) = self.next_task() {
            task();
        }
    }

    /// None if there has been nothing to do for a while.
    fn next_task(&self) -> Option<Task> {
        let mut queue = self.queue.lock();
        queue.idle_threads += 1;
        let waited =
            self.task_added.wait_timeout_while(queue, IDLE_THREAD_LIFE, |queue| queue.tasks.is_empty());
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.idle_threads -= 1;
        queue.tasks.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicU64;

    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn every_item_is_worked_on_once() {
        let sum = AtomicU64::new(0);
        let add = |item| {
            sum.fetch_add(item, Relaxed);
            Ok(())
        };
        in_parallel(4, 1..=1000, add).unwrap();
        assert_eq!(sum.into_inner(), 500_500);
    }

    #[test]
    fn the_first_error_ends_the_waits_of_the_other_threads() {
        let all_began = Barrier::new(3);
        let caller = thread::current().id();
        let outcome = in_parallel(3, 0.., |_: u32| {
            all_began.wait();
            if thread::current().id() == caller {
                return Err(Error::input("no"));
            }
            loop {
                patience::slow()?;
                thread::yield_now();
            }
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Input);
    }

    #[test]
    fn a_task_that_waits_holds_up_no_other() {
        let pool = Pool::default();
        let all_began = Arc::new(Barrier::new(9));
        for _ in 0..8 {
            let all_began = all_began.clone();
            pool.spawn(move || _ = all_began.wait());
        }
        all_began.wait();
        assert!(pool.shared.queue.lock().tasks.is_empty());
    }
}
