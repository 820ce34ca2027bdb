//! Requests that have to wait.
//!
//! A parked request leaves its serving thread free, and is worked on by a thread of the pool.
//! Meanwhile its caller is stuck in the kernel, where not even SIGKILL ends it until we reply. The
//! kernel's interrupts cannot be relied on to say when: it sends only one for a request, for harmless
//! signals too, and none for readahead. So while anything is parked, one watcher polls the signals of
//! the callers, and gives up on the requests of those that are being stopped. It replies at once and
//! only then does the work notice, because work may be deep in a read that cannot be cut short. The
//! worker and the watcher thus race to reply, and the first one wins. Replying writes to
//! `/dev/fuse`, so neither holds a lock while it does.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use fuser::RequestId;

use super::caller::Caller;
use crate::error::{ErrorKind, Result};
use crate::runtime::patience::{POLL, Patience};
use crate::runtime::sync::Mutex;
use crate::runtime::{Pool, guarded};

pub struct Parking {
    pool: Pool,
    lot: Mutex<ParkingLot>,
}

#[derive(Default)]
struct ParkingLot {
    requests: HashMap<RequestId, ParkedRequest>,
    has_watcher: bool,
}

#[derive(Clone)]
struct ParkedRequest {
    caller: Caller,
    since: Instant,
    /// The kernel has said that some signal came.
    is_interrupted: bool,
    /// Replies that the request was interrupted, and tells the work to stop.
    give_up: Arc<dyn Fn() + Send + Sync>,
}

/// A reply that either of two threads may send.
struct PendingReply<F> {
    unsent: Mutex<Option<F>>,
}

impl<F> PendingReply<F> {
    /// Does nothing if the other thread was first.
    fn send<T>(&self, outcome: Result<T>)
    where
        F: FnOnce(Result<T>),
    {
        let unsent = self.unsent.lock().take();
        if let Some(reply) = unsent {
            reply(outcome);
        }
    }
}

impl Parking {
    pub fn new(pool: &Pool) -> Arc<Self> {
        Arc::new(Self { pool: pool.clone(), lot: Mutex::default() })
    }

    /// Does the work on a thread that may wait, and gives `reply` its outcome or else an interruption.
    pub fn park<T>(
        self: &Arc<Self>,
        id: RequestId,
        caller: Caller,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        reply: impl FnOnce(Result<T>) + Send + 'static,
    ) {
        let reply = Arc::new(PendingReply { unsent: Mutex::new(Some(reply)) });
        let is_unwanted = Arc::new(AtomicBool::new(false));
        let give_up = {
            let reply = reply.clone();
            let is_unwanted = is_unwanted.clone();
            Arc::new(move || {
                is_unwanted.store(true, Relaxed);
                reply.send(Err(ErrorKind::Interrupted.into()));
            })
        };
        self.admit(id, ParkedRequest { caller, since: Instant::now(), is_interrupted: false, give_up });

        let parking = self.clone();
        self.pool.spawn(move || {
            let outcome = Patience::until_set(is_unwanted).apply(|| guarded(work));
            reply.send(outcome);
            parking.forget(id);
        });
    }

    /// Notes the kernel's interrupt, and says whether the request is here.
    pub fn interrupt(&self, id: RequestId) -> bool {
        let mut lot = self.lot.lock();
        let Some(request) = lot.requests.get_mut(&id) else { return false };
        request.is_interrupted = true;
        true
    }

    pub fn waiting(&self) -> usize {
        self.lot.lock().requests.len()
    }

    fn admit(self: &Arc<Self>, id: RequestId, request: ParkedRequest) {
        let mut lot = self.lot.lock();
        lot.requests.insert(id, request);
        let had_watcher = std::mem::replace(&mut lot.has_watcher, true);
        drop(lot);

        if !had_watcher {
            let parking = self.clone();
            self.pool.spawn(move || parking.watch());
        }
    }

    fn forget(&self, id: RequestId) {
        self.lot.lock().requests.remove(&id);
    }

    /// Runs until nothing is parked.
    fn watch(&self) {
        loop {
            std::thread::sleep(POLL);
            let mut lot = self.lot.lock();
            if lot.requests.is_empty() {
                lot.has_watcher = false;
                return;
            }
            let requests = lot.requests.clone();
            drop(lot);

            for (id, request) in requests {
                if request.should_be_given_up() {
                    self.forget(id);
                    (request.give_up)();
                }
            }
        }
    }
}

impl ParkedRequest {
    fn should_be_given_up(&self) -> bool {
        let waited = self.since.elapsed();
        // Most requests are answered within one round, and are not worth a look into /proc.
        if waited < POLL {
            return false;
        }
        // If the caller cannot be seen, any signal has to do.
        self.caller.is_being_stopped(waited).unwrap_or(self.is_interrupted)
    }
}
