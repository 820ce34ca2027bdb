//! Sorting found files into TFRecords and the rest.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use super::file_name::FileName;
use crate::container::{Format, detect, may_hold_frames};
use crate::error::Result;
use crate::runtime::{Runtime, guarded};
use crate::source::SharedSource;

const READERS: usize = 8;
/// When time is short, files with these endings are not looked into.
const OTHER_EXTENSIONS: [&str; 14] =
    ["jpg", "jpeg", "png", "txt", "json", "xml", "csv", "md", "pbtxt", "npy", "wav", "mp4", "py", "idx"];

pub struct Candidate {
    pub source: SharedSource,
    pub name: FileName,
    /// The user named this very file.
    pub is_named: bool,
}

pub enum Verdict {
    Data,
    /// With what it is instead.
    Other(String),
    /// Passing it over may lose data.
    Lost(String),
}

impl Candidate {
    pub fn folder(&self) -> &Path {
        self.source.path().parent().unwrap_or(Path::new(""))
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.name
            .full
            .rsplit_once('.')
            .is_some_and(|(_, ours)| extensions.iter().any(|it| it.eq_ignore_ascii_case(ours)))
    }

    /// Whether its name leaves open what it is.
    fn needs_a_look(&self) -> bool {
        !self.name.says_tfrecord() && !self.has_extension(&OTHER_EXTENSIONS) || self.is_named
    }
}

/// Each candidate's format, or None if it was not looked into: then its name decides, and the
/// shard is confirmed when it is first read.
fn formats(
    candidates: &[Candidate],
    deadline: Option<Instant>,
    runtime: &Runtime,
) -> Vec<Option<Result<Format>>> {
    // Each look at a remote file is a request, so one speaks for its whole family.
    let mut families = BTreeSet::new();
    let is_worth_a_look = |at: &usize| {
        let candidate = &candidates[*at];
        !candidate.source.facts().is_remote
            || candidate.source.size() == 0
            || candidate.is_named
            || candidate.needs_a_look() && families.insert((candidate.folder(), candidate.name.family()))
    };
    let mut order: Vec<usize> = (0..candidates.len()).filter(is_worth_a_look).collect();
    order.sort_by_key(|&at| (!candidates[at].needs_a_look(), !candidates[at].name.says_tfrecord()));
    let mut owed = order.iter().filter(|&&at| candidates[at].needs_a_look()).count();
    let queue: Arc<(Vec<_>, AtomicUsize)> =
        Arc::new((order.iter().map(|&at| (at, candidates[at].source.clone())).collect(), 0.into()));
    let (sender, results) = mpsc::channel();
    for _ in 0..READERS.min(order.len()) {
        let (queue, sender) = (queue.clone(), sender.clone());
        runtime.pool.spawn(move || {
            while let Some((at, source)) = queue.0.get(queue.1.fetch_add(1, Relaxed))
                && sender.send((*at, guarded(|| detect(source)))).is_ok()
            {}
        });
    }
    drop(sender);
    let mut formats = vec![None; candidates.len()];
    while let Some((at, format)) = match deadline.filter(|_| owed == 0) {
        Some(deadline) => {
            deadline.checked_duration_since(Instant::now()).and_then(|left| results.recv_timeout(left).ok())
        }
        None => results.recv().ok(),
    } {
        owed -= usize::from(candidates[at].needs_a_look());
        formats[at] = Some(format);
    }
    formats
}

pub fn sift(candidates: &[Candidate], deadline: Option<Instant>, runtime: &Runtime) -> Vec<Verdict> {
    let formats = formats(candidates, deadline, runtime);
    let is_aside = |candidate: &Candidate| candidate.has_extension(&["spec", "pb"]) && !candidate.is_named;
    let sure = candidates.iter().zip(&formats).filter(|(candidate, format)| match format {
        Some(format) => matches!(format, Ok(Format::Records(_))) && !is_aside(candidate),
        None => candidate.name.says_tfrecord(),
    });
    let families: BTreeSet<_> =
        sure.map(|(candidate, _)| (candidate.folder(), candidate.name.family())).collect();
    let folders: BTreeSet<_> = families.iter().map(|family| family.0).collect();
    let judge = |(candidate, format): (&Candidate, Option<Result<Format>>)| {
        let Candidate { source, name, is_named } = candidate;
        let has_family = families.contains(&(candidate.folder(), name.family()));
        let is_expected =
            has_family || name.says_tfrecord() || *is_named && !candidate.has_extension(&OTHER_EXTENSIONS);
        let other = |what: &str| {
            let cause = format!("not a TFRecord: it is {what}");
            if is_expected { Verdict::Lost(cause) } else { Verdict::Other(cause) }
        };
        match format {
            _ if is_aside(candidate) && folders.contains(candidate.folder()) => {
                other("a description of the data")
            }
            Some(Ok(Format::Records(_))) => Verdict::Data,
            None if is_expected => Verdict::Data,
            None => other("named like something else"),
            Some(Ok(Format::Empty(_)))
                if has_family
                    || name.has_record_suffix
                    || *is_named
                    || is_expected && families.is_empty() =>
            {
                Verdict::Data
            }
            Some(Ok(Format::Empty(_))) => Verdict::Other("empty".into()),
            Some(Ok(Format::Unknown(_))) if has_family => Verdict::Data,
            Some(Ok(Format::Unknown(Some(_)))) if name.says_tfrecord() => Verdict::Data,
            Some(Ok(Format::Unknown(None)))
                if name.says_tfrecord() && may_hold_frames(source).unwrap_or(true) =>
            {
                Verdict::Data
            }
            Some(Ok(Format::Unknown(_))) => {
                other("something without a valid record header; check the file and its download")
            }
            Some(Ok(Format::Stranger(what))) if what.contains("pointer") && candidate.needs_a_look() => {
                Verdict::Lost(format!("not a TFRecord: it is {what}"))
            }
            Some(Ok(Format::Stranger(what))) => other(&what),
            Some(Err(error)) => {
                let is_denied =
                    error.os_error().is_some_and(|it| it.kind() == std::io::ErrorKind::PermissionDenied);
                let cause = error.without_subject().to_string();
                let advice = if is_denied { "; check its permissions" } else { "" };
                if is_expected || candidate.needs_a_look() {
                    Verdict::Lost(cause + advice)
                } else {
                    Verdict::Other(cause)
                }
            }
        }
    };
    candidates.iter().zip(formats).map(judge).collect()
}
