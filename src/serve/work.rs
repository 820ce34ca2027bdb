//! Blocking work for a request: only so much at once, and given up when the client goes away.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::sync::Semaphore;

use super::Site;
use crate::error::{ErrorKind, Result};
use crate::runtime::guarded;
use crate::runtime::patience::Patience;

/// A lane has this many places more than there are cores, for work that only waits.
const WAITING_PLACES: usize = 2;

/// Each kind of work queues apart, so that waiting for a scan never holds up a picture.
#[derive(Clone, Copy)]
pub enum Lane {
    Record,
    Selection,
    Dataset,
    Tree,
}

pub struct Lanes {
    places: [Arc<Semaphore>; 4],
}

/// The server drops a request's future when its connection closes, and this with it.
#[derive(Default)]
struct Interest {
    is_lost: Arc<AtomicBool>,
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.is_lost.store(true, Relaxed);
    }
}

impl Lanes {
    pub fn new(cores: usize) -> Self {
        Self { places: std::array::from_fn(|_| Semaphore::new(cores + WAITING_PLACES).into()) }
    }
}

impl Site {
    pub(super) async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        lane: Lane,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place =
            self.lanes.places[lane as usize].clone().acquire_owned().await.expect("no lane is ever closed");
        let interest = Interest::default();
        let is_lost = interest.is_lost.clone();
        let site = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _place = place;
            Patience::until_set(is_lost).apply(|| guarded(|| work(&site)))
        });
        // A task is cancelled only when the server stops.
        task.await.unwrap_or_else(|_| Err(ErrorKind::Interrupted.into()))
    }
}
