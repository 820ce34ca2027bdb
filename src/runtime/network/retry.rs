//! Waiting for a server: for how long, how often to try again, and telling the user meanwhile.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::executor::Executor;
use super::failure::{Attempt, RequestFailure};
use super::settings::seconds;
use crate::error::Result;
use crate::runtime::sync::Mutex;
use crate::runtime::text::shown;

const RETRY_TIME: Duration = Duration::from_secs(60);
const STALL_TIME: Duration = Duration::from_secs(10);
/// Throttling is waited out this many times as long, because rate limits have windows of five minutes.
const THROTTLING_FACTOR: u32 = 6;
/// For a fault that is unlikely to pass.
const BRIEF_TIME: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A wait is announced once it is this long.
const NOTICE_TIME: Duration = Duration::from_secs(3);
const NOTICE_INTERVAL: Duration = Duration::from_secs(20);
/// With this many URLs given up and no answer between them, it is the server that is down.
const URLS_OF_AN_OUTAGE: usize = 3;

pub struct Retrier {
    /// How long a request that keeps failing is tried again.
    retry_time: Duration,
    /// A server that sends nothing for this long has stalled.
    stall_time: Duration,
    health: Mutex<ServerHealth>,
    executor: Arc<Executor>,
}

#[derive(Default)]
struct ServerHealth {
    has_answered: bool,
    /// Any answer that is final ends it.
    outage: Option<Outage>,
    last_notice: Option<Instant>,
}

/// The requests that were given up. Without it, each of a thousand shards would wait its full time.
struct Outage {
    urls: BTreeSet<PathBuf>,
    last_failure: RequestFailure,
    last_given_up: Instant,
}

/// The means by which one request waits.
pub struct Waiter<'a> {
    retrier: &'a Retrier,
    subject: &'a Path,
}

impl Waiter<'_> {
    /// Waits for the next thing that the server should send.
    pub fn wait_for<T>(&self, step: impl Future<Output = T>) -> Attempt<T> {
        let Retrier { executor, stall_time, .. } = self.retrier;
        let notice_time = self.retrier.notice_time();
        let mut step = pin!(step);
        if let Some(outcome) = executor.wait_up_to(notice_time, &mut step)? {
            return Ok(outcome);
        }
        self.retrier.announce(self.subject, RequestFailure::Silent(notice_time));
        let outcome = executor.wait_up_to(*stall_time - notice_time, &mut step)?;
        outcome.ok_or(RequestFailure::Silent(*stall_time))
    }
}

impl Retrier {
    pub fn new(executor: Arc<Executor>) -> Result<Self> {
        Ok(Self {
            retry_time: seconds("TFR_RETRY_SECONDS", RETRY_TIME)?,
            stall_time: seconds("TFR_STALL_SECONDS", STALL_TIME)?,
            health: Mutex::default(),
            executor,
        })
    }

    /// Makes a request about `subject` until it succeeds, fails for good, or the time is up.
    pub fn run<T>(&self, subject: &Path, request: impl Fn(&Waiter) -> Attempt<T>) -> Attempt<T> {
        if let Some(failure) = self.certain_failure() {
            return Err(failure);
        }
        let started = Instant::now();
        let mut backoff = FIRST_PAUSE;
        loop {
            let failure = match request(&Waiter { retrier: self, subject }) {
                Err(failure @ RequestFailure::Local(_)) => return Err(failure),
                Err(failure) if failure.may_pass() => failure,
                answer => {
                    self.note_answer();
                    return answer;
                }
            };
            // Readers that failed together must not all come back together.
            let own_pause = backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
            let pause = failure.retry_after().unwrap_or(Duration::ZERO).saturating_add(own_pause);
            let waited_by_then = started.elapsed().saturating_add(pause);
            if waited_by_then > self.time_allowed(&failure) {
                self.note_giving_up(subject, &failure);
                return Err(failure);
            }
            log::debug!("{}: {failure}; trying again in {pause:.1?}", shown(subject));
            if waited_by_then >= self.notice_time() {
                self.announce(subject, &failure);
            }
            self.executor.pause(pause)?;
            backoff = LONGEST_PAUSE.min(2 * backoff);
        }
    }

    fn time_allowed(&self, failure: &RequestFailure) -> Duration {
        let health = self.health.lock();
        let gave_up_lately =
            health.outage.as_ref().is_some_and(|outage| outage.last_given_up.elapsed() < self.retry_time);
        if failure.is_throttling() {
            return if gave_up_lately { self.retry_time } else { THROTTLING_FACTOR * self.retry_time };
        }
        let is_out_of_reach =
            matches!(failure, RequestFailure::Unreachable(_) | RequestFailure::NoCredentials(_));
        let is_likely_a_mistake = is_out_of_reach && !health.has_answered;
        if gave_up_lately || is_likely_a_mistake { BRIEF_TIME.min(self.retry_time) } else { self.retry_time }
    }

    /// How a request would fail, if the server was seen to be down a moment ago.
    fn certain_failure(&self) -> Option<RequestFailure> {
        let health = self.health.lock();
        let outage = health.outage.as_ref()?;
        let is_down = outage.urls.len() >= URLS_OF_AN_OUTAGE && outage.last_given_up.elapsed() < BRIEF_TIME;
        is_down.then(|| outage.last_failure.clone())
    }

    fn note_answer(&self) {
        let mut health = self.health.lock();
        health.has_answered = true;
        health.outage = None;
    }

    fn note_giving_up(&self, subject: &Path, failure: &RequestFailure) {
        let mut health = self.health.lock();
        let mut urls = health.outage.take().map_or_else(BTreeSet::new, |outage| outage.urls);
        if urls.len() < URLS_OF_AN_OUTAGE {
            urls.insert(subject.into());
        }
        health.outage = Some(Outage { urls, last_failure: failure.clone(), last_given_up: Instant::now() });
    }

    fn notice_time(&self) -> Duration {
        NOTICE_TIME.min(self.stall_time / 2)
    }

    /// Many requests wait at once, and one speaks for them all.
    fn announce(&self, subject: &Path, cause: impl Display) {
        let mut health = self.health.lock();
        if health.last_notice.is_some_and(|time| time.elapsed() < NOTICE_INTERVAL) {
            return;
        }
        health.last_notice = Some(Instant::now());
        drop(health);
        log::warn!("{}: {cause}; still trying", shown(subject));
    }
}
