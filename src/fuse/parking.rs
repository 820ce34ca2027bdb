//! Requests that have to wait. They leave the serving threads free, and end early if their caller is stopped.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::runtime::sync::Mutex;

use crate::error::{ErrorKind, Result};
use crate::runtime::patience::Patience;
use crate::runtime::{Pool, guarded};

const POLL: Duration = Duration::from_millis(50);
/// Other signals are harmless, and EINTR would make `os.path.exists` say False.
const STOPPING_SIGNALS: [i32; 5] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGKILL, libc::SIGTERM];

#[derive(Clone, Copy)]
pub struct Caller {
    pub request: u64,
    pub thread: u32,
    /// How long a signal that the caller handles is kept waiting.
    pub grace: Duration,
}

struct Parked {
    caller: Caller,
    since: Instant,
    /// The kernel has said that some signal came.
    signalled: bool,
    cancelled: Arc<AtomicBool>,
    abandon: Box<dyn FnOnce() + Send>,
}

pub struct Parking {
    pool: Pool,
    parked: Mutex<HashMap<u64, Parked>>,
    is_watched: AtomicBool,
}

impl Parking {
    pub fn new(pool: &Pool) -> Arc<Self> {
        Arc::new(Self { pool: pool.clone(), parked: Mutex::default(), is_watched: AtomicBool::new(false) })
    }

    /// Does the work on a thread that may wait, and gives `answer` its outcome or else an interruption.
    pub fn park<T>(
        self: &Arc<Self>,
        caller: Caller,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        answer: impl FnOnce(Result<T>) + Send + 'static,
    ) {
        let (answer, cancelled) = (Arc::new(Mutex::new(Some(answer))), Arc::<AtomicBool>::default());
        let answer_once = move |outcome| {
            answer.lock().take().into_iter().zip([outcome]).for_each(|(answer, outcome)| answer(outcome))
        };
        let abandon = Box::new({
            let answer_once = answer_once.clone();
            move || answer_once(Err(ErrorKind::Interrupted.into()))
        });
        let mut parked = self.parked.lock();
        parked.insert(
            caller.request,
            Parked { caller, since: Instant::now(), signalled: false, cancelled: cancelled.clone(), abandon },
        );
        let (this, watcher) = (self.clone(), self.clone());
        if !self.is_watched.swap(true, Relaxed) {
            self.pool.spawn(move || watcher.watch());
        }
        drop(parked);
        self.pool.spawn(move || {
            answer_once(Patience::until_set(cancelled).apply(|| guarded(work)));
            this.parked.lock().remove(&caller.request);
        });
    }

    /// Notes the kernel's interrupt, and says whether the request is here.
    pub fn interrupt(&self, request: u64) -> bool {
        self.parked.lock().get_mut(&request).map(|parked| parked.signalled = true).is_some()
    }

    pub fn waiting(&self) -> usize {
        self.parked.lock().len()
    }

    /// Polls, because the kernel sends one interrupt for any signal, and none for readahead.
    fn watch(&self) {
        loop {
            std::thread::sleep(POLL);
            let parked = self.parked.lock();
            if parked.is_empty() {
                return self.is_watched.store(false, Relaxed);
            }
            let waiting: Vec<_> =
                parked.values().map(|it| (it.caller, it.since.elapsed(), it.signalled)).collect();
            drop(parked);
            for (caller, waited, signalled) in waiting.into_iter().filter(|(_, waited, _)| *waited >= POLL) {
                // A caller in another PID namespace cannot be seen, so any signal has to do.
                if is_stopped(caller.thread, waited >= caller.grace).unwrap_or(signalled) {
                    let stopped = self.parked.lock().remove(&caller.request);
                    stopped.into_iter().for_each(Parked::stop);
                }
            }
        }
    }
}

impl Parked {
    fn stop(self) {
        self.cancelled.store(true, Relaxed);
        (self.abandon)();
    }
}

fn is_stopped(thread: u32, handled_too: bool) -> Option<bool> {
    let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let set = |name: &str| {
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix(name)?.trim(), 16).ok())
    };
    let pending = (set("SigPnd:")? | set("ShdPnd:")?)
        & !set("SigBlk:")?
        & !if handled_too { 0 } else { set("SigCgt:")? };
    Some(STOPPING_SIGNALS.iter().any(|signal| pending >> (signal - 1) & 1 == 1))
}
