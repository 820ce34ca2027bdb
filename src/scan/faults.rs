//! The problems of some records, measured by their whole dataset, and which records have any.

use std::collections::BTreeSet;
use std::ops::Range;

use super::chunk_scanner::scan_run;
use super::dataset_scan::{PlacedChunk, Scan};
use super::key_stats::{KeyStats, commonest};
use super::nature::Nature;
use super::problem::{Problem, Tally};
use super::stats::Stats;
use crate::error::Result;
use crate::message::FeatureKey;
use crate::runtime::sync::Mutex;
use crate::runtime::{in_parallel, patience};

/// A tally names only its first few records, so a run with more is scanned again in so many parts.
const PARTS_OF_A_RUN: u64 = 32;

pub(super) struct Fault<'s> {
    pub problem: Problem,
    pub tally: &'s Tally,
    /// That of the occurrences that have none of their own.
    pub common_cause: Option<String>,
}

/// `own` is of some of the records that `all` is of.
pub(super) fn faults<'s>(own: &'s Stats, all: &Stats) -> Vec<Fault<'s>> {
    let mut faults = Vec::new();
    for (&problem, tally) in &own.problems {
        faults.push(Fault { problem, tally, common_cause: None });
    }
    for (key, own_stats) in &own.keys {
        if let Some(stats) = all.keys.get(key)
            && !all.varies_by_design(key)
            && !stats.role.is_extra()
        {
            add_changes(&mut faults, key, own_stats, stats);
        }
    }
    faults
}

/// Adds the values of a key that have another kind or meaning than most.
fn add_changes<'s>(faults: &mut Vec<Fault<'s>>, key: &FeatureKey, own: &'s KeyStats, all: &KeyStats) {
    if let Some(usual) = commonest(&all.kinds) {
        for (kind, tally) in own.kinds.iter().filter(|(kind, _)| *kind != usual) {
            let cause = format!("{key} is {}, but {} elsewhere", kind.name(), usual.name());
            faults.push(Fault { problem: Problem::KindChanges, tally, common_cause: Some(cause) });
        }
    }
    // Tensors of strings agree, whether or not some hold nothing but text.
    if all.nature() == Nature::Strings {
        return;
    }
    let is_reported_for_its_kind =
        |nature: &Nature| all.kind().is_none() && matches!(nature, Nature::Numbers(_) | Nature::Assorted);
    let mut natures = all.natures.clone();
    natures.retain(|(nature, _)| !is_reported_for_its_kind(nature));
    let Some(usual) = commonest(&natures) else { return };
    for (nature, tally) in &own.natures {
        if *nature != usual && !is_reported_for_its_kind(nature) {
            let cause = format!("{key} reads as {nature}, but as {usual} elsewhere; --as can say what it is");
            faults.push(Fault { problem: Problem::MeaningChanges, tally, common_cause: Some(cause) });
        }
    }
}

fn without_notes(mut faults: Vec<Fault>) -> Vec<Fault> {
    faults.retain(|fault| !fault.problem.is_note() && fault.tally.count > 0);
    faults
}

fn are_all_named(faults: &[Fault]) -> bool {
    faults.iter().all(|fault| fault.tally.first.len() as u64 == fault.tally.count)
}

impl Scan {
    /// By their numbers in the dataset. It reads the records only if some problem is frequent.
    pub fn records_with_problems(&self) -> Result<BTreeSet<u64>> {
        let all = self.stats()?;
        let faults = without_notes(faults(&all, &all));
        if are_all_named(&faults) {
            let occurrences = faults.iter().flat_map(|fault| &fault.tally.first);
            return Ok(occurrences.filter_map(|occurrence| self.record_number(occurrence)).collect());
        }
        let numbers = Mutex::new(BTreeSet::new());
        in_parallel(self.dataset.runtime.cores, self.chunks.iter(), |chunk| {
            let mut records = Vec::new();
            self.find_problems(chunk, chunk.entry.records.clone(), &all, &mut records)?;
            let shard_start = chunk.first_record - chunk.entry.records.start;
            numbers.lock().extend(records.iter().map(|record| shard_start + record));
            Ok(())
        })?;
        Ok(numbers.into_inner())
    }

    /// The causes of a record's problems.
    pub fn problems_of(&self, record_number: u64) -> Result<Vec<String>> {
        let all = self.stats()?;
        let mut causes = Vec::new();
        if record_number >= self.records || without_notes(faults(&all, &all)).is_empty() {
            return Ok(causes);
        }
        let chunk = &self.chunks[self.chunk_of(record_number)];
        let record = chunk.entry.records.start + record_number - chunk.first_record;
        let own = self.stats_of_run(chunk, record..record + 1)?;
        for Fault { tally, common_cause, .. } in without_notes(faults(&own, &all)) {
            for occurrence in &tally.first {
                causes.push(occurrence.cause_or(common_cause.as_deref()).to_owned());
            }
        }
        Ok(causes)
    }

    fn find_problems(
        &self,
        chunk: &PlacedChunk,
        run: Range<u64>,
        all: &Stats,
        records: &mut Vec<u64>,
    ) -> Result<()> {
        patience::slow()?;
        let own = self.stats_of_run(chunk, run.clone())?;
        let faults = without_notes(faults(&own, all));
        let length = run.end - run.start;
        if length == 1 || are_all_named(&faults) {
            records.extend(
                faults.iter().flat_map(|fault| &fault.tally.first).map(|occurrence| occurrence.record),
            );
            return Ok(());
        }
        let part_length = length.div_ceil(PARTS_OF_A_RUN);
        for start in run.clone().step_by(part_length as usize) {
            self.find_problems(chunk, start..run.end.min(start + part_length), all, records)?;
        }
        Ok(())
    }

    fn stats_of_run(&self, chunk: &PlacedChunk, run: Range<u64>) -> Result<Stats> {
        Ok(scan_run(self.shard_of(chunk), run, &self.dataset.rules, &self.norms)?.stats)
    }
}
