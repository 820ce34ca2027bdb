//! A value that is slow to make, made at most once however many ask.

use std::sync::{Arc, OnceLock};
use std::thread;

use super::patience;
use super::sync::{Condvar, Mutex};
use super::threads::guarded;
use crate::error::{Error, ErrorKind, Result};

/// It is made on a thread of its own, so a waiter that gives up cancels only itself. A failure
/// goes to those who waited, and the next caller tries again.
pub struct Lazy<T> {
    making: Arc<Making<T>>,
}

struct Making<T> {
    make: Box<dyn Fn() -> Result<T> + Send + Sync>,
    value: OnceLock<T>,
    attempts: Mutex<Attempts>,
    attempt_ended: Condvar,
}

#[derive(Default)]
struct Attempts {
    is_running: bool,
    failures: u64,
    last_failure: Option<Error>,
}

impl<T: Send + Sync + 'static> Lazy<T> {
    pub fn new(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        let making = Making {
            make: Box::new(make),
            value: OnceLock::new(),
            attempts: Mutex::default(),
            attempt_ended: Condvar::new(),
        };
        Self { making: Arc::new(making) }
    }

    /// One that nobody has to wait for.
    pub fn ready(value: T) -> Self {
        let lazy = Self::new(|| Err(ErrorKind::NotFound.into()));
        lazy.making.finish(Ok(value));
        lazy
    }

    /// The value, if it has been made.
    pub fn peek(&self) -> Option<&T> {
        self.making.value.get()
    }

    #[inline]
    pub fn get(&self) -> Result<&T> {
        match self.peek() {
            Some(value) => Ok(value),
            None => self.wait(),
        }
    }

    #[cold]
    fn wait(&self) -> Result<&T> {
        patience::slow()?;
        let mut attempts = self.making.attempts.lock();
        let earlier_failures = attempts.failures;
        if !attempts.is_running && self.peek().is_none() {
            self.start_attempt()?;
            attempts.is_running = true;
        }
        loop {
            if let Some(value) = self.peek() {
                return Ok(value);
            }
            if attempts.failures > earlier_failures
                && let Some(error) = &attempts.last_failure
            {
                return Err(error.clone());
            }
            attempts = patience::wait(&self.making.attempt_ended, &self.making.attempts, attempts)?;
        }
    }

    fn start_attempt(&self) -> Result<()> {
        let making = self.making.clone();
        let attempt = move || making.finish(guarded(&making.make));
        match thread::Builder::new().name("tfr-lazy".into()).spawn(attempt) {
            Ok(_detached) => Ok(()),
            Err(error) => Err(Error::io("starting a thread", error)),
        }
    }
}

impl<T> Making<T> {
    fn finish(&self, outcome: Result<T>) {
        let mut attempts = self.attempts.lock();
        attempts.is_running = false;
        match outcome {
            Ok(value) => {
                let is_first = self.value.set(value).is_ok();
                debug_assert!(is_first, "no attempt starts once there is a value");
            }
            Err(error) => {
                attempts.failures += 1;
                attempts.last_failure = Some(error);
            }
        }
        self.attempt_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::sync::mpsc;

    use super::*;
    use crate::runtime::patience::Patience;

    #[test]
    fn a_waiter_that_gives_up_does_not_cancel_the_job() {
        let cancelled = Arc::new(AtomicBool::new(false));
        let (release, released) = mpsc::channel();
        let released = Mutex::new(released);
        let flag = cancelled.clone();
        let lazy = Lazy::new(move || {
            flag.store(true, Relaxed);
            Ok(released.lock().recv().unwrap())
        });
        let first = Patience::until_set(cancelled).apply(|| lazy.get());
        assert_eq!(first.unwrap_err().kind(), ErrorKind::Interrupted);
        release.send(7).unwrap();
        release.send(8).unwrap();
        assert_eq!(lazy.get().unwrap(), &7);
    }

    #[test]
    fn a_failed_job_is_tried_again() {
        let has_run = AtomicBool::new(false);
        let lazy =
            Lazy::new(move || if has_run.swap(true, Relaxed) { Ok(1) } else { Err(Error::input("no")) });
        assert!(lazy.get().is_err());
        assert_eq!(lazy.get().unwrap(), &1);
    }
}
