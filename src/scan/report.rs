//! The report that `tfr check` and problems.txt give.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::dataset_scan::Scan;
use super::faults::{Fault, faults};
use super::problem::{Problem, Tally};
use crate::dataset::{Notice, NoticeKind};
use crate::error::Result;
use crate::runtime::limits;
use crate::runtime::text::{self, counted, grouped};

/// The fields are those of `tfr check --json`.
#[derive(Serialize)]
pub struct Finding {
    pub file: String,
    /// The number in the dataset, counting damaged records.
    pub record: Option<u64>,
    pub record_in_file: Option<u64>,
    pub cause: String,
}

/// All findings of one kind.
#[derive(Default)]
pub struct Findings {
    pub count: u64,
    pub first: Vec<Finding>,
}

#[derive(Default)]
pub struct Report {
    pub problems: BTreeMap<Problem, Findings>,
}

impl Report {
    pub fn of(scan: &Scan) -> Result<Self> {
        let all_stats = scan.stats()?;
        let mut report = Self::default();
        for notice in &scan.dataset.notices {
            report.add_notice(notice);
        }
        for shard in 0..scan.dataset.shards.len() {
            report.add_shard(scan, shard);
        }
        for Fault { problem, tally, common_cause } in faults(&all_stats, &all_stats) {
            report.add_tally(scan, problem, tally, common_cause.as_deref());
        }
        Ok(report)
    }

    fn add_notice(&mut self, notice: &Notice) {
        let problem = match notice.kind {
            NoticeKind::MissingShard => Problem::MissingShard,
            NoticeKind::Unreadable => Problem::UnreadableFile,
            NoticeKind::Sidecar => Problem::UnreadableSidecar,
            NoticeKind::WrongCount => Problem::WrongCount,
        };
        let file = notice.file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.add_about_file(problem, file, notice.cause.clone());
    }

    fn add_shard(&mut self, scan: &Scan, position: usize) {
        let shard = &scan.dataset.shards[position];
        let count = match scan.count_of(position) {
            Ok(count) => count,
            Err(error) => {
                self.add_about_file(Problem::UnreadableFile, shard.source.name(), error.to_string());
                return;
            }
        };
        if count == 0 && !shard.may_be_empty {
            self.add_about_file(Problem::EmptyShard, shard.source.name(), "it holds no record".into());
        }
        if let Some(cause) = shard.contradiction(count) {
            self.add_about_file(Problem::WrongCount, shard.source.name(), cause);
        }
    }

    /// A `common_cause` is that of the occurrences that have none of their own.
    pub(super) fn add_tally(
        &mut self,
        scan: &Scan,
        problem: Problem,
        tally: &Tally,
        common_cause: Option<&str>,
    ) {
        if tally.count == 0 {
            return;
        }
        let findings = self.problems.entry(problem).or_default();
        findings.count += tally.count;
        let room = limits::EXAMPLES_OF_PROBLEM - findings.first.len();
        for occurrence in tally.first.iter().take(room) {
            let cause = occurrence.cause_or(common_cause);
            let origin = scan.dataset.shards[occurrence.shard as usize].origin(occurrence.record);
            findings.first.push(Finding {
                file: origin.shard.source.name(),
                record: scan.record_number(occurrence),
                record_in_file: Some(origin.record),
                cause: cause.into(),
            });
        }
    }

    fn add_about_file(&mut self, problem: Problem, file: String, cause: String) {
        let findings = self.problems.entry(problem).or_default();
        findings.count += 1;
        if findings.first.len() < limits::EXAMPLES_OF_PROBLEM {
            findings.first.push(Finding { file, record: None, record_in_file: None, cause });
        }
    }

    /// Of the problems, without the notes.
    pub fn count(&self) -> u64 {
        let problems = self.problems.iter().filter(|(problem, _)| !problem.is_note());
        problems.map(|(_, findings)| findings.count).sum()
    }

    /// Empty if there is no problem.
    pub fn text(&self) -> String {
        self.text_of(|problem| !problem.is_note())
    }

    /// Empty if there is no note.
    pub fn notes(&self) -> String {
        self.text_of(Problem::is_note)
    }

    fn text_of(&self, is_wanted: fn(Problem) -> bool) -> String {
        let mut out = String::new();
        for (problem, findings) in self.problems.iter().filter(|(problem, _)| is_wanted(**problem)) {
            let _ = writeln!(out, "{}: {}", problem.title(), grouped(findings.count));
            for finding in &findings.first {
                let _ = writeln!(out, "  {}: {}", finding.whereabouts(), text::printable(&finding.cause));
            }
            let unlisted = findings.count - findings.first.len() as u64;
            if unlisted > 0 {
                let _ = writeln!(out, "  and {}", counted(unlisted, "other"));
            }
        }
        out
    }
}

impl Finding {
    fn whereabouts(&self) -> String {
        let file = text::printable(&self.file);
        let Some(own) = self.record_in_file else { return file };
        match self.record {
            Some(record) if record != own => format!("{file}, record {own} ({record} of the dataset)"),
            _ => format!("{file}, record {own}"),
        }
    }
}
