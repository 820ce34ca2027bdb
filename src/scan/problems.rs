//! Problems: counting them during a scan, and the report that `tfr check` and problems.txt give.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::Scan;
use crate::dataset::NoticeKind;
use crate::runtime::limits;
use crate::runtime::text::{self, counted, excerpt, grouped};

/// The names are those of `tfr check --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    Damage,
    UnreadableFile,
    MissingShard,
    EmptyShard,
    WrongCount,
    UnreadableSidecar,
    KindChanges,
    MeaningChanges,
    Misfit,
    OverLimit,
    BrokenPicture,
    WrongFormat,
    WrongSize,
    InvertedBox,
    BoxOutOfRange,
    UnevenBoxes,
    UnknownClass,
    WrongClassName,
    NotFinite,
    UndecodablePicture,
    Duplicate,
}

impl Problem {
    fn title(self) -> &'static str {
        match self {
            Self::Damage => "Damaged records",
            Self::UnreadableFile => "Files that cannot be read",
            Self::MissingShard => "Sets with missing shards",
            Self::EmptyShard => "Empty shards",
            Self::WrongCount => "Counts that contradict the metadata",
            Self::UnreadableSidecar => "Label maps or metadata that cannot be read",
            Self::KindChanges => "Values of another kind than their key's usual one",
            Self::MeaningChanges => "Values with another meaning than their key's usual one",
            Self::Misfit => "Values that do not fit their hint or metadata",
            Self::OverLimit => "Values over a limit",
            Self::BrokenPicture => "Pictures with a broken header",
            Self::WrongFormat => "Pictures that contradict their declared format",
            Self::WrongSize => "Pictures that contradict their declared size",
            Self::InvertedBox => "Inverted boxes",
            Self::BoxOutOfRange => "Boxes out of range",
            Self::UnevenBoxes => "Box lists of unequal length",
            Self::UnknownClass => "Classes missing from the label map",
            Self::WrongClassName => "Class names that contradict the label map",
            Self::NotFinite => "Features with NaN or infinity",
            Self::UndecodablePicture => "Pictures that do not decode",
            Self::Duplicate => "Records identical to an earlier one",
        }
    }
}

/// How often something occurs, and where first.
#[derive(Clone, Default)]
pub struct Tally {
    pub count: u64,
    /// The member, the record within it, and the cause.
    pub(super) first: Vec<(u32, u64, String)>,
}

impl Tally {
    /// Records come in order.
    #[inline]
    pub fn add(&mut self, record: u64, cause: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < limits::EXAMPLES_OF_PROBLEM {
            self.first.push((0, record, cause()));
        }
    }

    pub fn merge(&mut self, other: Self, member: u32) {
        self.count += other.count;
        self.first.extend(other.first.into_iter().map(|(_, record, cause)| (member, record, cause)));
        self.first.sort_by_key(|first| (first.0, first.1));
        self.first.truncate(limits::EXAMPLES_OF_PROBLEM);
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub file: String,
    /// The number in the dataset, counting damaged records.
    pub record: Option<u64>,
    pub record_in_file: Option<u64>,
    pub cause: String,
}

/// The findings by kind, each with its count and its first few.
#[derive(Default)]
pub struct Report(pub BTreeMap<Problem, (u64, Vec<Finding>)>);

impl Scan {
    /// A finding about a member, or about one of its records.
    pub fn finding(&self, member: usize, record_in_file: Option<u64>, cause: String) -> Finding {
        let earlier: Option<u64> = self.counts[..member].iter().map(|count| count.as_ref().ok()).sum();
        let file = self.dataset.shards[member].source.name();
        Finding {
            file,
            record: earlier.zip(record_in_file).map(|(earlier, own)| earlier + own),
            record_in_file,
            cause,
        }
    }

    pub fn report(&self) -> Report {
        let mut report = Report::default();
        for notice in &self.dataset.notices {
            let problem = match notice.kind {
                NoticeKind::MissingShard => Problem::MissingShard,
                NoticeKind::Unreadable => Problem::UnreadableFile,
                NoticeKind::Sidecar => Problem::UnreadableSidecar,
                NoticeKind::WrongCount => Problem::WrongCount,
            };
            let file = notice.file.file_name().unwrap_or_default().to_string_lossy().into();
            report.add(
                problem,
                1,
                [Finding { file, record: None, record_in_file: None, cause: notice.cause.clone() }],
            );
        }
        for (index, (member, count)) in self.dataset.shards.iter().zip(&self.counts).enumerate() {
            let mut add = |problem, cause| report.add(problem, 1, [self.finding(index, None, cause)]);
            match count {
                Err(error) => add(Problem::UnreadableFile, error.to_string()),
                Ok(0) => add(Problem::EmptyShard, "it holds no record".into()),
                Ok(_) => {}
            }
            if let Some(cause) = count.as_ref().ok().and_then(|&count| member.contradiction(count)) {
                add(Problem::WrongCount, cause);
            }
        }
        for (&problem, tally) in &self.stats.problems {
            self.add_tally(&mut report, problem, tally, None);
        }
        for (key, stats) in &self.stats.keys {
            let key = excerpt(&key.name, 80);
            if stats.kind().is_none() {
                self.add_minorities(&mut report, Problem::KindChanges, &stats.kinds, |kind, usual| {
                    format!("{key} is {}, but {} elsewhere", kind.name(), usual.name())
                });
                continue;
            }
            let name = |nature: super::Nature| {
                nature.dtype().map_or(nature.name().into(), |dtype| format!("{dtype} {}", nature.name()))
            };
            self.add_minorities(&mut report, Problem::MeaningChanges, &stats.natures, |nature, usual| {
                format!(
                    "{key} reads as {}, but as {} elsewhere; --as can say what it is",
                    name(nature),
                    name(usual)
                )
            });
        }
        report
    }

    /// Reports every variant but the most common.
    fn add_minorities<T: Copy + PartialEq>(
        &self,
        report: &mut Report,
        problem: Problem,
        variants: &[(T, Tally)],
        cause: impl Fn(T, T) -> String,
    ) {
        let usual = variants
            .iter()
            .min_by_key(|(_, tally)| (std::cmp::Reverse(tally.count), tally.first.first().cloned()));
        let Some(&(usual, _)) = usual else { return };
        for (variant, tally) in variants.iter().filter(|variant| variant.0 != usual) {
            self.add_tally(report, problem, tally, Some(cause(*variant, usual)));
        }
    }

    pub(super) fn add_tally(
        &self,
        report: &mut Report,
        problem: Problem,
        tally: &Tally,
        cause: Option<String>,
    ) {
        let finding = |(member, record, own): &(u32, u64, String)| {
            self.finding(*member as usize, Some(*record), cause.as_ref().unwrap_or(own).clone())
        };
        report.add(problem, tally.count, tally.first.iter().map(finding));
    }
}

impl Report {
    pub fn add(&mut self, problem: Problem, count: u64, findings: impl IntoIterator<Item = Finding>) {
        let (total, first) = self.0.entry(problem).or_default();
        *total += count;
        first.extend(findings.into_iter().take(limits::EXAMPLES_OF_PROBLEM - first.len()));
    }

    pub fn count(&self) -> u64 {
        self.0.values().map(|found| found.0).sum()
    }

    /// Empty if there is no problem.
    pub fn text(&self) -> String {
        let mut out = String::new();
        for (problem, (count, first)) in &self.0 {
            let _ = writeln!(out, "{}: {}", problem.title(), grouped(*count));
            for Finding { file, record, record_in_file, cause } in first {
                let place = match (record, record_in_file) {
                    (Some(record), Some(own)) if record != own => {
                        format!(", record {own} ({record} of the dataset)")
                    }
                    (_, Some(own)) => format!(", record {own}"),
                    _ => String::new(),
                };
                let _ = writeln!(out, "  {}{place}: {}", text::printable(file), text::printable(cause));
            }
            if let more @ 1.. = count - first.len() as u64 {
                let _ = writeln!(out, "  and {}", counted(more, "other"));
            }
        }
        out
    }
}
