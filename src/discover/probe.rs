//! Looking into many files at once, for as long as there is time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use super::inventory::Candidate;
use crate::container::{Format, detect};
use crate::error::{Error, Result};
use crate::runtime::sync::Mutex;
use crate::runtime::{Runtime, guarded};
use crate::source::SharedSource;

const READERS: usize = 8;

/// What came of looking into a file.
#[derive(Clone)]
pub enum Probe {
    /// Its name decides, and a shard is confirmed when it is first read.
    Skipped,
    Saw(Format),
    Failed(Error),
}

struct ProbeJob {
    candidate: usize,
    source: SharedSource,
}

struct ProbeReport {
    candidate: usize,
    probe: Probe,
}

/// One for each candidate. Those that need a look get it however long that takes, and the rest
/// only until the deadline.
pub fn probe_all(candidates: &[Candidate], deadline: Option<Instant>, runtime: &Runtime) -> Vec<Probe> {
    let jobs = jobs_by_urgency(candidates);
    let mut still_needed = jobs.iter().filter(|job| candidates[job.candidate].needs_a_look()).count();
    let reports = start_readers(jobs, runtime);

    let mut probes = vec![Probe::Skipped; candidates.len()];
    loop {
        let report = match deadline {
            Some(deadline) if still_needed == 0 => receive_by(deadline, &reports),
            _ => reports.recv().ok(),
        };
        let Some(ProbeReport { candidate, probe }) = report else { return probes };
        if candidates[candidate].needs_a_look() {
            still_needed -= 1;
        }
        probes[candidate] = probe;
    }
}

/// A server's trouble says nothing of a file, and going on without it would give partial answers.
pub fn fail_if_unreachable(candidates: &[Candidate], probes: &[Probe]) -> Result<()> {
    for (candidate, probe) in candidates.iter().zip(probes) {
        let is_named_url = candidate.is_named && candidate.source.facts().is_remote;
        if let Probe::Failed(error) = probe
            && (is_named_url || error.is_server_failing())
        {
            return Err(error.clone());
        }
    }
    Ok(())
}

fn jobs_by_urgency(candidates: &[Candidate]) -> Vec<ProbeJob> {
    let mut jobs = Vec::new();
    let mut represented = BTreeSet::new();
    for (number, candidate) in candidates.iter().enumerate() {
        let source = &candidate.source;
        let costs_a_request = source.facts().is_remote && source.size() > 0;
        // Requests are slow, so one remote file speaks for all its kin.
        let is_worth_a_look = !costs_a_request
            || candidate.is_named
            || (candidate.needs_a_look() && represented.insert(candidate.kin()));
        if is_worth_a_look {
            jobs.push(ProbeJob { candidate: number, source: source.clone() });
        }
    }
    jobs.sort_by_key(|job| {
        let candidate = &candidates[job.candidate];
        let can_wait = !candidate.needs_a_look();
        let is_unlikely_data = !candidate.name.says_tfrecord();
        (can_wait, is_unlikely_data)
    });
    jobs
}

/// The readers stop once the receiver is dropped.
fn start_readers(jobs: Vec<ProbeJob>, runtime: &Runtime) -> Receiver<ProbeReport> {
    let readers = READERS.min(jobs.len());
    let jobs = Arc::new(Mutex::new(jobs.into_iter()));
    let (sender, reports) = mpsc::channel();
    for _ in 0..readers {
        let jobs = jobs.clone();
        let sender = sender.clone();
        runtime.pool.spawn(move || {
            loop {
                let Some(ProbeJob { candidate, source }) = jobs.lock().next() else { break };
                let probe = match guarded(|| detect(&source)) {
                    Ok(format) => Probe::Saw(format),
                    Err(error) => Probe::Failed(error),
                };
                if sender.send(ProbeReport { candidate, probe }).is_err() {
                    break;
                }
            }
        });
    }
    reports
}

fn receive_by(deadline: Instant, reports: &Receiver<ProbeReport>) -> Option<ProbeReport> {
    let time_left = deadline.checked_duration_since(Instant::now())?;
    reports.recv_timeout(time_left).ok()
}
