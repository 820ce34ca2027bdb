//! Which rows meet some conditions. The scan has the values of narrow keys, so those read no record.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::condition::{Condition, Demand, Operator, items, unquoted};
use crate::error::{Error, Result};
use crate::meaning::{Number, names_classes, numbers, tensor};
use crate::message::{FeatureKey, Kind, List, Value};
use crate::runtime::in_parallel;
use crate::runtime::sync::Mutex;
use crate::runtime::text::{self, excerpt, key_text};
use crate::scan::{KeyStats, Nature, Stats};
use crate::table::{Slice, Table};

const NAMES_OFFERED: usize = 3;
const EMPTY_LIST: &str = "[]";

/// Conditions that have been checked against the data.
pub struct Filter {
    /// The cheapest first.
    tests: Vec<KeyTest>,
    /// Of texts that were asked for and that no record has.
    doubts: Vec<String>,
}

struct KeyTest {
    /// A name may be that of a plain feature and of a feature list.
    keys: Vec<FeatureKey>,
    check: Check,
    /// The bytes of the key's values in all records.
    cost: u64,
}

enum Check {
    Present,
    Absent,
    Empty {
        is_wanted: bool,
    },
    Values(Comparison),
    /// It has no keys of its own.
    AnyOf(Vec<KeyTest>),
}

struct Comparison {
    operator: Operator,
    numbers: Vec<TypedNumber>,
    texts: Vec<String>,
    /// The texts are in lower case, and so are the values taken to be.
    ignores_case: bool,
    nature: Nature,
}

/// A number as it was typed, in each type that it may be compared with.
#[derive(Clone, Copy)]
struct TypedNumber {
    whole: Option<i128>,
    single: f32,
    double: f64,
}

/// What the scans of all open tables say of one key.
struct KeyFacts<'a> {
    key: &'a FeatureKey,
    stats: Vec<&'a KeyStats>,
    classes: BTreeMap<i64, BTreeSet<String>>,
    /// Its texts are the names of classes.
    names_classes: bool,
}

impl Filter {
    /// A key or a class need be in only one of the tables. It waits for their scans, if there is a condition.
    pub fn new(conditions: &[Condition], tables: &[Table]) -> Result<Self> {
        let mut filter = Self { tests: Vec::new(), doubts: Vec::new() };
        for condition in conditions {
            filter.add(condition, tables)?;
        }
        filter.tests.sort_by_key(|test| test.cost);
        Ok(filter)
    }

    /// The rows in which some text, or the name of some class, contains this in any letter case.
    pub fn searching(text: &str, table: &Table) -> Result<Self> {
        let text = text.to_lowercase();
        let mut alternatives = Vec::new();
        for (key, stats) in &table.scanned()?.stats()?.keys {
            let nature = stats.nature();
            let mut comparison = Comparison {
                operator: Operator::Contains,
                numbers: Vec::new(),
                texts: vec![text.clone()],
                ignores_case: true,
                nature,
            };
            if matches!(nature, Nature::Numbers(_)) {
                let classes = table.class_names(key)?.into_iter();
                let named_so = classes.filter(|(_, name)| name.to_lowercase().contains(&text));
                comparison.numbers = named_so.map(|(id, _)| TypedNumber::of_id(id)).collect();
            }
            if nature.is_text() || !comparison.numbers.is_empty() {
                alternatives.push(KeyTest {
                    keys: vec![key.clone()],
                    check: Check::Values(comparison),
                    cost: 0,
                });
            }
        }
        let any = KeyTest { keys: Vec::new(), check: Check::AnyOf(alternatives), cost: 0 };
        Ok(Self { tests: vec![any], doubts: Vec::new() })
    }

    /// What to add to the news that nothing matches.
    pub fn advice(&self) -> String {
        self.doubts.iter().map(|doubt| format!("; {doubt}")).collect()
    }

    /// Those of some rows that pass, in their order. None stands for all of the table's.
    pub fn apply(&self, table: &Table, rows: Option<Vec<u64>>) -> Result<Vec<u64>> {
        let scanned = table.scanned()?;
        let mut wanted = rows.clone();
        if let Some(wanted) = &mut wanted {
            wanted.sort_unstable();
        }
        let passed = Mutex::new(BTreeMap::new());
        in_parallel(scanned.runtime().cores, scanned.chunk_rows(), |chunk_rows| {
            let Some(mut slice) = scanned.slice(chunk_rows.clone()) else { return Ok(()) };
            let is_wanted =
                |row: u64| wanted.as_ref().is_none_or(|wanted| wanted.binary_search(&row).is_ok());
            slice.rows.retain(|row| !row.is_damaged && is_wanted(row.number));
            for test in &self.tests {
                let mut verdicts = test.verdicts(&slice)?.into_iter();
                slice.rows.retain(|_| verdicts.next() == Some(true));
            }
            let numbers: Vec<u64> = slice.rows.iter().map(|row| row.number).collect();
            passed.lock().insert(chunk_rows.start, numbers);
            Ok(())
        })?;
        let passed: Vec<u64> = passed.into_inner().into_values().flatten().collect();
        let Some(mut rows) = rows else { return Ok(passed) };
        rows.retain(|row| passed.binary_search(row).is_ok());
        Ok(rows)
    }

    fn add(&mut self, condition: &Condition, tables: &[Table]) -> Result<()> {
        let all_stats = stats_of(tables)?;
        let readings = condition.readings();
        let is_known = |name: &str| !keys_named(name, &all_stats).is_empty();
        let Some(parts) = readings.iter().find(|parts| is_known(parts.key)) else {
            return Err(condition.blame(no_such_key(readings[0].key, &all_stats)));
        };
        let keys = keys_named(parts.key, &all_stats);
        let mut cost = 0;
        let check = match parts.demand {
            Demand::Present => Check::Present,
            Demand::Absent => Check::Absent,
            Demand::Value { operator, text: EMPTY_LIST } if operator.takes_a_list() => {
                Check::Empty { is_wanted: operator == Operator::Equal }
            }
            Demand::Value { operator, text } => {
                let facts = KeyFacts::of(&keys[0], tables, &all_stats)?;
                cost = facts.stats.iter().map(|stats| stats.total.stored).sum();
                let comparison = facts.comparison(operator, text, &mut self.doubts);
                Check::Values(comparison.map_err(|error| condition.blame(error))?)
            }
        };
        self.tests.push(KeyTest { keys, check, cost });
        Ok(())
    }
}

/// The key that a user means by a name. The error offers the nearest.
pub fn key_named(name: &str, tables: &[Table]) -> Result<FeatureKey> {
    let all_stats = stats_of(tables)?;
    keys_named(name, &all_stats).into_iter().next().ok_or_else(|| no_such_key(name, &all_stats))
}

fn stats_of(tables: &[Table]) -> Result<Vec<Arc<Stats>>> {
    tables.iter().map(|table| table.scanned()?.stats()).collect()
}

fn keys_named(name: &str, all_stats: &[Arc<Stats>]) -> Vec<FeatureKey> {
    let keys = all_stats.iter().flat_map(|stats| stats.keys.keys());
    let named: BTreeSet<&FeatureKey> = keys.filter(|key| key_text(key.name()) == name).collect();
    named.into_iter().cloned().collect()
}

fn no_such_key(name: &str, all_stats: &[Arc<Stats>]) -> Error {
    let keys = all_stats.iter().flat_map(|stats| stats.keys.keys());
    let error = Error::input(format!("no record has the key \"{}\"", excerpt(name, 80)));
    match nearest(name, keys.map(|key| key_text(key.name()).into_owned())) {
        Some(nearest) => error.advise(nearest),
        None => error,
    }
}

fn nearest(typed: &str, names: impl Iterator<Item = String>) -> Option<String> {
    let names: Vec<String> = names.collect::<BTreeSet<_>>().into_iter().collect();
    let nearest = text::nearest(typed, &names, NAMES_OFFERED);
    let list = text::first_few(nearest.iter().map(|name| excerpt(name, 80)), NAMES_OFFERED);
    match nearest.len() {
        0 => None,
        1 => Some(format!("the nearest is {list}")),
        _ => Some(format!("the nearest are {list}")),
    }
}

impl<'a> KeyFacts<'a> {
    fn of(key: &'a FeatureKey, tables: &[Table], all_stats: &'a [Arc<Stats>]) -> Result<Self> {
        let mut facts = Self { key, stats: Vec::new(), classes: BTreeMap::new(), names_classes: false };
        for (table, stats) in tables.iter().zip(all_stats) {
            let rules = &table.dataset().rules;
            facts.stats.extend(stats.keys.get(key));
            facts.names_classes |= rules.is_class_key(key.name()) || names_classes(key.name());
            for (id, name) in table.class_names(key)? {
                facts.classes.entry(id).or_default().insert(name);
            }
            let is_stated = stats.classes_stated_by(key).is_some();
            let label_map = if is_stated { rules.label_map.as_deref() } else { None };
            if let Some(label_map) = rules.class_names(key.name()).or(label_map) {
                for &id in label_map.items.keys() {
                    facts.classes.entry(id).or_default().extend(label_map.names(id).map(String::from));
                }
            }
        }
        Ok(facts)
    }

    fn comparison(&self, operator: Operator, text: &str, doubts: &mut Vec<String>) -> Result<Comparison> {
        let key = self.key;
        let nature = self.stats[0].nature();
        let mut comparison =
            Comparison { operator, numbers: Vec::new(), texts: Vec::new(), ignores_case: false, nature };
        if matches!(nature, Nature::Picture(_) | Nature::File) {
            let error = Error::input(format!("{key} holds {}s, which cannot be compared", nature.name()));
            return Err(error.advise("compare another key, or give the key alone to ask whether it is there"));
        }
        // A name may hold commas, as ImageNet's do.
        let whole = unquoted(text);
        let is_one_value = !operator.takes_a_list() || self.has_class(whole) || self.has_text(whole);
        let values = if is_one_value { vec![whole] } else { items(text) };

        if nature.dtype().is_none() {
            for value in &values {
                self.check_text(operator, value, doubts)?;
            }
            comparison.texts = values.iter().chain([&whole]).map(|&value| value.into()).collect();
            // Some records may hold numbers all the same.
            comparison.numbers = values.iter().filter_map(|value| TypedNumber::parse(value)).collect();
            return Ok(comparison);
        }
        for value in values {
            comparison.numbers.extend(self.numbers_for(operator, value)?);
        }
        Ok(comparison)
    }

    fn has_class(&self, name: &str) -> bool {
        self.classes.values().any(|names| names.contains(name))
    }

    fn has_text(&self, text: &str) -> bool {
        self.stats.iter().any(|stats| stats.distinct.texts.contains_key(text.as_bytes()))
    }

    /// A number stands for itself, and a name for the ids of its class.
    fn numbers_for(&self, operator: Operator, value: &str) -> Result<Vec<TypedNumber>> {
        let key = self.key;
        let is_search = operator == Operator::Contains;
        if !is_search && let Some(number) = TypedNumber::parse(value) {
            return Ok(vec![number]);
        }
        if self.classes.is_empty() {
            let cause = if is_search {
                format!("~ looks within text, but {key} holds numbers")
            } else {
                format!("\"{}\" is no number, and nothing names the classes of {key}", excerpt(value, 80))
            };
            return Err(Error::input(cause).advise("give a number, or the names with --label-map"));
        }
        let is_meant = |name: &String| if is_search { name.contains(value) } else { name == value };
        let ids = self.classes.iter().filter(|(_, names)| names.iter().any(is_meant));
        let numbers: Vec<TypedNumber> = ids.map(|(&id, _)| TypedNumber::of_id(id)).collect();
        if numbers.is_empty() && !is_search {
            return Err(self.no_such_class(value, self.classes.values().flatten().cloned()));
        }
        Ok(numbers)
    }

    /// A text that no record has is a mistake if it should name a class, and else only suspect.
    fn check_text(&self, operator: Operator, value: &str, doubts: &mut Vec<String>) -> Result<()> {
        let are_all_counted = self.stats.iter().all(|stats| !stats.distinct.is_over_limit);
        if !operator.takes_a_list() || !are_all_counted || self.has_text(value) || self.has_class(value) {
            return Ok(());
        }
        let texts = self.stats.iter().flat_map(|stats| stats.distinct.texts.keys());
        let texts = texts.map(|text| String::from_utf8_lossy(text).into_owned());
        if self.names_classes && self.stats.iter().all(|stats| stats.kind() == Some(Kind::Bytes)) {
            return Err(self.no_such_class(value, texts));
        }
        if let Some(nearest) = nearest(value, texts) {
            doubts.push(format!("{} is never \"{}\", and {nearest}", self.key, excerpt(value, 80)));
        }
        Ok(())
    }

    fn no_such_class(&self, name: &str, names: impl Iterator<Item = String>) -> Error {
        let error = Error::input(format!("{} has no class \"{}\"", self.key, excerpt(name, 80)));
        match nearest(name, names) {
            Some(nearest) => error.advise(nearest),
            None => error,
        }
    }
}

impl KeyTest {
    /// For each row of a slice, whether it passes.
    fn verdicts(&self, slice: &Slice) -> Result<Vec<bool>> {
        let mut verdicts = vec![false; slice.rows.len()];
        if let Check::AnyOf(alternatives) = &self.check {
            for alternative in alternatives {
                for (verdict, passes) in verdicts.iter_mut().zip(alternative.verdicts(slice)?) {
                    *verdict |= passes;
                }
            }
        }
        for key in &self.keys {
            let mut verdicts = verdicts.iter_mut();
            let mut note = |passes: bool| {
                *verdicts.next().expect("a slice visits each row once") |= passes;
                Ok(())
            };
            match &self.check {
                Check::Present | Check::Absent => slice.each_sizes(key, |_, sizes| note(sizes.is_some()))?,
                Check::Empty { is_wanted } => slice.each_sizes(key, |_, sizes| {
                    note(sizes.is_some_and(|sizes| (sizes.values == 0) == *is_wanted))
                })?,
                Check::Values(comparison) => comparison.judge(slice, key, &mut note)?,
                Check::AnyOf(_) => unreachable!("it has no keys"),
            }
        }
        if matches!(self.check, Check::Absent) {
            for verdict in &mut verdicts {
                *verdict = !*verdict;
            }
        }
        Ok(verdicts)
    }
}

impl Comparison {
    fn judge(
        &self,
        slice: &Slice,
        key: &FeatureKey,
        note: &mut impl FnMut(bool) -> Result<()>,
    ) -> Result<()> {
        if !matches!(self.nature, Nature::Array(_)) {
            let keys = std::slice::from_ref(key);
            return slice
                .each_values(keys, |_, values| note(values[0].is_some_and(|value| self.passes(value))));
        }
        let mut verdicts = Vec::with_capacity(slice.rows.len());
        slice.each_numbers(key, self.nature, |_, mut numbers| {
            verdicts.push(Iterator::any(&mut numbers, |number| self.number_passes(number)));
        })?;
        for verdict in verdicts {
            note(verdict)?;
        }
        Ok(())
    }

    fn passes(&self, value: &Value) -> bool {
        if self.nature == Nature::TextTensors {
            return tensor::strings_in(value).any(|text| self.text_passes(text));
        }
        value.lists().iter().any(|list| match list {
            List::Bytes(texts) => !self.texts.is_empty() && texts.iter().any(|text| self.text_passes(text)),
            _ => !self.numbers.is_empty() && numbers(list).any(|number| self.number_passes(number)),
        })
    }

    #[inline]
    fn number_passes(&self, number: Number) -> bool {
        self.operator.holds(self.numbers.iter().map(|typed| typed.order_of(number)))
    }

    fn text_passes(&self, text: &[u8]) -> bool {
        if self.ignores_case {
            return String::from_utf8_lossy(text).to_lowercase().contains(&self.texts[0]);
        }
        if self.operator == Operator::Contains {
            return String::from_utf8_lossy(text).contains(&self.texts[0]);
        }
        self.operator.holds(self.texts.iter().map(|typed| Some(text.cmp(typed.as_bytes()))))
    }
}

impl TypedNumber {
    fn parse(text: &str) -> Option<Self> {
        match text {
            "true" | "True" => Some(Self::of_id(1)),
            "false" | "False" => Some(Self::of_id(0)),
            _ => Some(Self {
                whole: text.parse().ok(),
                single: text.parse().ok()?,
                double: text.parse().ok()?,
            }),
        }
    }

    fn of_id(id: i64) -> Self {
        Self { whole: Some(id.into()), single: id as f32, double: id as f64 }
    }

    /// How a stored number compares with it. A float32 equals the text that it is printed as, and NaN equals `nan`.
    #[inline]
    fn order_of(self, number: Number) -> Option<Ordering> {
        match (number, self.whole) {
            (Number::Int(_) | Number::UInt(_), Some(whole)) => Some(number.as_i128().cmp(&whole)),
            _ if number.as_f64().is_nan() && self.double.is_nan() => Some(Ordering::Equal),
            (Number::Single(value), _) => value.partial_cmp(&self.single),
            _ => number.as_f64().partial_cmp(&self.double),
        }
    }
}
