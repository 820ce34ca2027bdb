//! The threads that drive requests, and waiting for one from ordinary code.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::runtime::patience;

/// The asynchronous runtime that the library for object stores needs. None only while it is dropped.
pub struct Executor {
    runtime: Option<tokio::runtime::Runtime>,
}

impl Executor {
    pub fn start() -> Result<Arc<Self>> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        match builder.worker_threads(2).thread_name("tfr-net").enable_all().build() {
            Ok(runtime) => Ok(Arc::new(Self { runtime: Some(runtime) })),
            Err(error) => Err(Error::io("starting network threads", error)),
        }
    }

    /// Waits within this thread's patience. None if the work is not done after `limit`.
    pub fn wait_up_to<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<Option<T>> {
        let runtime = self.runtime.as_ref().expect("it is taken only by drop");
        let started = Instant::now();
        let mut work = pin!(work);
        while let Some(time_left) = limit.checked_sub(started.elapsed()) {
            patience::slow()?;
            let for_a_while = async { tokio::time::timeout(time_left.min(patience::POLL), &mut work).await };
            if let Ok(outcome) = runtime.block_on(for_a_while) {
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }

    /// Sleeps within this thread's patience.
    pub fn pause(&self, length: Duration) -> Result<()> {
        self.wait_up_to(length, std::future::pending::<()>())?;
        Ok(())
    }
}

impl Drop for Executor {
    /// A plain drop would wait for a name lookup that hangs, and panic inside a caller's own runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
