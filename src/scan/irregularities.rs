//! The first record that lacks a key, and the first that differs from the others. No record is read.

use std::collections::BTreeMap;

use super::dataset_scan::{PlacedChunk, Scan};
use super::key_stats::{KeyStats, commonest};
use super::nature::Nature;
use super::problem::{Occurrence, Tally};
use super::sizes::FeatureSizes;
use crate::error::Result;
use crate::message::FeatureKey;
use crate::runtime::text::{counted, grouped};

/// Records are given by their numbers in the dataset.
pub struct Irregularities {
    pub first_lacking: Option<u64>,
    pub first_differing: Option<Difference>,
}

pub struct Difference {
    pub record: u64,
    /// Such as "has 3 values, not 4".
    pub how: String,
}

/// What must agree for the values of a key to make one array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Extent {
    steps: u64,
    values: u64,
    elements: u64,
    opaque_bytes: u64,
}

impl Irregularities {
    pub fn of(scan: &Scan, key: &FeatureKey, stats: &KeyStats) -> Result<Self> {
        let is_everywhere = stats.present == scan.intact_records();
        let first_lacking = if is_everywhere { None } else { first_lacking(scan, key)? };

        let mut differences = Vec::new();
        differences.extend(first_minority(scan, &stats.kinds, |kind, usual| {
            format!("is {}, not {}", kind.name(), usual.name())
        }));
        if stats.nature() != Nature::Strings {
            differences.extend(first_minority(scan, &stats.natures, |nature, usual| {
                format!("reads as {nature}, not as {usual}")
            }));
        }
        differences.extend(first_of_another_extent(scan, key, stats)?);
        let first_differing = differences.into_iter().min_by_key(|difference| difference.record);
        Ok(Self { first_lacking, first_differing })
    }
}

fn first_lacking(scan: &Scan, key: &FeatureKey) -> Result<Option<u64>> {
    for (index, chunk) in scan.chunks.iter().enumerate() {
        let is_intact = |position: &u32| {
            let record = chunk.entry.records.start + u64::from(*position);
            chunk.entry.damaged.binary_search(&record).is_err()
        };
        for mut run in scan.features(index, key)?.runs(key, length_of(chunk)) {
            if run.sizes.is_none()
                && let Some(position) = run.positions.find(is_intact)
            {
                return Ok(Some(chunk.first_record + u64::from(position)));
            }
        }
    }
    Ok(None)
}

fn first_minority<T: Copy + PartialEq>(
    scan: &Scan,
    tallies: &[(T, Tally)],
    describe: impl Fn(T, T) -> String,
) -> Option<Difference> {
    let usual = commonest(tallies)?;
    let minorities = tallies.iter().filter(|(variant, _)| *variant != usual);
    let (variant, tally) = minorities.min_by_key(|(_, tally)| tally.first.first())?;
    let record = scan.record_number(tally.first.first()?)?;
    Some(Difference { record, how: describe(*variant, usual) })
}

/// The usual extent is the commonest in the first chunk that has the key.
fn first_of_another_extent(scan: &Scan, key: &FeatureKey, stats: &KeyStats) -> Result<Option<Difference>> {
    if !has_several_extents(stats) {
        return Ok(None);
    }
    let first: Option<&Occurrence> = stats.kinds.iter().filter_map(|(_, tally)| tally.first.first()).min();
    let Some(first_record) = first.and_then(|first| scan.record_number(first)) else { return Ok(None) };
    let first_chunk = scan.chunk_of(first_record);

    let nature = stats.nature();
    let mut usual = None;
    for (index, chunk) in scan.chunks.iter().enumerate().skip(first_chunk) {
        let mut counts = BTreeMap::<Extent, usize>::new();
        let mut starts = Vec::new();
        for run in scan.features(index, key)?.runs(key, length_of(chunk)) {
            let Some(sizes) = run.sizes else { continue };
            let extent = Extent::of(&sizes, nature);
            *counts.entry(extent).or_default() += run.positions.len();
            starts.push((run.positions.start, extent));
        }
        // Of the commonest, the last is found, so they are gone through backwards.
        usual = usual.or_else(|| starts.iter().rev().map(|&(_, extent)| extent).max_by_key(|it| counts[it]));
        let Some(usual) = usual else { continue };
        if let Some(&(position, extent)) = starts.iter().find(|(_, extent)| *extent != usual) {
            let record = chunk.first_record + u64::from(position);
            return Ok(Some(Difference { record, how: extent.compared_with(usual) }));
        }
    }
    Ok(None)
}

fn has_several_extents(stats: &KeyStats) -> bool {
    if stats.present == 0 {
        return false;
    }
    let values_vary = match stats.nature() {
        Nature::Numbers(_) => stats.odd > 0 || (stats.step_length.is_seen() && stats.fixed_dims(0).is_none()),
        Nature::Picture(_) | Nature::Array(_) => stats.fixed_dims(0).is_none(),
        Nature::Opaque => stats.value_size.fixed().is_none(),
        _ => false,
    };
    values_vary || stats.length.fixed().is_none()
}

impl Extent {
    fn of(sizes: &FeatureSizes, nature: Nature) -> Self {
        let is_array = matches!(nature, Nature::Picture(_) | Nature::Array(_));
        Self {
            steps: sizes.steps,
            values: sizes.values,
            elements: if is_array { sizes.elements } else { 0 },
            opaque_bytes: if nature == Nature::Opaque { sizes.stored } else { 0 },
        }
    }

    fn compared_with(self, usual: Self) -> String {
        let (own, usual, unit) = if self.steps != usual.steps {
            (self.steps, usual.steps, "step")
        } else if self.values != usual.values {
            (self.values, usual.values, "value")
        } else if self.elements != usual.elements {
            (self.elements, usual.elements, "element")
        } else {
            (self.opaque_bytes, usual.opaque_bytes, "byte")
        };
        format!("has {}, not {}", counted(own, unit), grouped(usual))
    }
}

fn length_of(chunk: &PlacedChunk) -> u32 {
    (chunk.entry.records.end - chunk.entry.records.start) as u32
}
