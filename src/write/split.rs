//! Dividing a table's rows among splits, at random but the same in every run.

use std::collections::HashMap;
use std::str::FromStr;

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::error::{Error, Result};
use crate::message::{FeatureKey, List, Value};
use crate::runtime::text::{counted, printable};
use crate::table::Table;
use crate::table::permutation::{Permutation, derive_seed};
use crate::table::subset::key_named;

const EXAMPLE: &str = "write it as train=0.8,val=0.2";
/// So that three thirds may be written as 0.33.
const SUM_TOLERANCE: f64 = 0.011;
/// It keeps a split from following the order of a sample that has the same seed.
const SEED_PURPOSE: u64 = 1;
/// A split whose size is this far from its share is worth a warning.
const NOTABLE_DEVIATION: f64 = 0.05;

/// The names of the splits, and shares that sum to 1.
#[derive(Clone)]
pub struct Shares {
    names: Vec<String>,
    shares: Vec<f64>,
}

pub struct SplitRule {
    pub shares: Shares,
    /// Each value of this key is divided by the shares.
    pub stratify: Option<String>,
    /// Records that agree in this key stay together.
    pub group_by: Option<String>,
    pub seed: u64,
}

/// A row, and the hash of what it has in common with others.
#[derive(Clone, Copy)]
struct KeyedRow {
    hash: u64,
    row: u64,
}

/// Shares may also be percentages, with or without the sign.
impl FromStr for Shares {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut names: Vec<String> = Vec::new();
        let mut shares = Vec::new();
        for part in text.split(',') {
            let (name, share) = part.split_once('=').ok_or(EXAMPLE)?;
            let name = name.trim();
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
                return Err(format!("a split's name may have letters, digits, _ and -; {EXAMPLE}"));
            }
            if names.iter().any(|other| other.to_lowercase() == name.to_lowercase()) {
                return Err(format!("{name} is there twice"));
            }
            match share.trim().trim_end_matches('%').parse::<f64>() {
                Ok(share) if share > 0.0 && share.is_finite() => shares.push(share),
                _ => return Err(format!("the share of {name} must be a number above 0; {EXAMPLE}")),
            }
            names.push(name.into());
        }
        let sum: f64 = shares.iter().sum();
        if [1.0, 100.0].iter().all(|whole| (sum / whole - 1.0).abs() > SUM_TOLERANCE) {
            return Err(format!("the shares sum to {}, not to 1; --sample leaves records out", sum as f32));
        }
        Ok(Self { names, shares: shares.into_iter().map(|share| share / sum).collect() })
    }
}

impl SplitRule {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.shares.names.iter().map(String::as_str)
    }

    /// The rows of each split, rising.
    pub(super) fn divide(&self, table: &Table) -> Result<Vec<Vec<u64>>> {
        let seed = derive_seed(self.seed, SEED_PURPOSE);
        let mut splits =
            Splits { shares: &self.shares.shares, rows: vec![Vec::new(); self.shares.shares.len()] };
        let key_for = |option: &str, name: &str| {
            key_named(name, std::slice::from_ref(table.whole())).map_err(|error| error.about(option))
        };
        if let Some(name) = &self.group_by {
            let mut rows = groups_of(table, &key_for("--group-by", name)?)?;
            rows.sort_by_cached_key(|row| derive_seed(seed, row.hash));
            for group in rows.chunk_by(|left, right| left.hash == right.hash) {
                splits.add_together(group);
            }
        } else if let Some(name) = &self.stratify {
            let mut rows = strata_of(table, &key_for("--stratify", name)?)?;
            rows.sort_by_cached_key(|row| (derive_seed(seed, row.hash), derive_seed(seed, row.row)));
            for stratum in rows.chunk_by(|left, right| left.hash == right.hash) {
                splits.add_by_shares(stratum.iter().map(|keyed| keyed.row));
            }
        } else {
            let rows = table.len()?;
            let permutation = Permutation::new(rows, seed);
            splits.add_by_shares((0..rows as usize).map(|position| permutation.at(position as u64)));
        }
        for rows in &mut splits.rows {
            rows.sort_unstable();
        }
        self.warn_of_misses(&splits, table);
        Ok(splits.rows)
    }

    fn warn_of_misses(&self, splits: &Splits, table: &Table) {
        let total = splits.total();
        for ((name, rows), share) in self.names().zip(&splits.rows).zip(splits.shares) {
            let is_far = (rows.len() as f64 - share * total as f64).abs()
                > (NOTABLE_DEVIATION * total as f64).max(1.0);
            if rows.is_empty() || is_far {
                let records = counted(total, "record");
                let reason =
                    if self.group_by.is_some() { "the groups are few or large" } else { "they are few" };
                let count = rows.len();
                table
                    .dataset()
                    .runtime
                    .warn(format!("{name} gets {count} of the {records}, because {reason}"));
            }
        }
    }
}

struct Splits<'a> {
    shares: &'a [f64],
    rows: Vec<Vec<u64>>,
}

impl Splits<'_> {
    fn total(&self) -> usize {
        self.rows.iter().map(Vec::len).sum()
    }

    /// Of some splits, the one that would lack the most rows, were there so many in all.
    fn neediest(&self, among: impl Iterator<Item = usize>, total: usize) -> usize {
        let lack = |split: usize| self.shares[split] * total as f64 - self.rows[split].len() as f64;
        among.min_by(|&left, &right| lack(right).total_cmp(&lack(left))).expect("there is a split to choose")
    }

    fn add_together(&mut self, group: &[KeyedRow]) {
        let split = self.neediest(0..self.rows.len(), self.total() + group.len());
        self.rows[split].extend(group.iter().map(|keyed| keyed.row));
    }

    /// Each split gets its share of these rows, rounded down. Those left over go to the neediest, one each.
    fn add_by_shares(&mut self, mut rows: impl ExactSizeIterator<Item = u64>) {
        /// So that 0.29 of 100 is not rounded down to 28.
        const SLACK: f64 = 1e-6;
        let count = rows.len() as f64;
        let total = self.total() + rows.len();
        let mut rounded_down = Vec::new();
        for (split, share) in self.shares.iter().enumerate() {
            let whole = (share * count + SLACK).floor();
            self.rows[split].extend(rows.by_ref().take(whole as usize));
            if share * count > whole {
                rounded_down.push(split);
            }
        }
        for row in rows {
            let split = self.neediest(rounded_down.iter().copied(), total);
            rounded_down.retain(|&other| other != split);
            self.rows[split].push(row);
        }
    }
}

/// Records agree if all their values do. One that lacks the key is a group of its own.
fn groups_of(table: &Table, key: &FeatureKey) -> Result<Vec<KeyedRow>> {
    let mut rows = Vec::new();
    let mut lacking = 0;
    each_value(table, key, |row, value| {
        let mut hasher = Xxh3::new();
        for hash in value.into_iter().flat_map(hashes_of) {
            hasher.update(&hash.to_le_bytes());
        }
        if value.is_none() {
            lacking += 1;
        }
        rows.push(KeyedRow { hash: if value.is_some() { hasher.digest() } else { row }, row });
    })?;
    if lacking > 0 {
        let records = counted(lacking, "record");
        table.dataset().runtime.warn(format!("{key} is missing in {records}; each is a group of its own"));
    }
    Ok(rows)
}

/// A record with several values, such as the classes of its boxes, counts under its rarest one.
fn strata_of(table: &Table, key: &FeatureKey) -> Result<Vec<KeyedRow>> {
    let scanned = table.scanned()?;
    let stats = scanned.stats()?;
    let Some(stats) = stats.keys.get(key) else {
        return Err(Error::input(format!("--stratify: no selected record has {key}")));
    };
    if stats.holds_measurements() || stats.has_media {
        let error = Error::input(format!("--stratify: {key} holds no classes"));
        return Err(error.advise("name a key whose values come again and again"));
    }
    let mut counts = HashMap::<u64, u64>::new();
    each_value(table, key, |_, value| {
        for hash in value.into_iter().flat_map(hashes_of) {
            *counts.entry(hash).or_default() += 1;
        }
    })?;
    if counts.len() > 1 && counts.values().all(|&count| count == 1) {
        let name = printable(table.name());
        scanned.runtime().warn(format!("{name}: no two records agree in {key}, so --stratify has no effect"));
    }
    let mut rows = Vec::new();
    each_value(table, key, |row, value| {
        let rarest = value.into_iter().flat_map(hashes_of).min_by_key(|hash| (counts[hash], *hash));
        rows.push(KeyedRow { hash: rarest.unwrap_or(0), row });
    })?;
    Ok(rows)
}

fn each_value(table: &Table, key: &FeatureKey, mut visit: impl FnMut(u64, Option<&Value>)) -> Result<()> {
    for slice in table.scanned()?.slices() {
        slice.each_values(std::slice::from_ref(key), |row, values| {
            visit(row.number, values[0]);
            Ok(())
        })?;
    }
    Ok(())
}

/// One for each number or text.
fn hashes_of(value: &Value) -> impl Iterator<Item = u64> {
    let of_list = |list: &List| {
        let ints = list.ints().map(|int| int as u64).chain(list.unsigned());
        let floats = list.floats().map(f64::from).chain(list.doubles()).map(f64::to_bits);
        let numbers = ints.chain(floats).map(|bits| xxh3_64(&bits.to_le_bytes()));
        numbers.chain(list.strings().map(xxh3_64)).collect::<Vec<_>>()
    };
    value.lists().iter().flat_map(of_list)
}
