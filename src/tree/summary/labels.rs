//! `labels.json`: for each key that holds classes, their ids, names and counts.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::meaning::sidecars::LabelMap;
use crate::message::{FeatureKey, Kind};
use crate::runtime::limits;
use crate::runtime::text::{grouped, key_text};
use crate::scan::{ClassCounts, KeyStats, Stats};
use crate::table::ScannedTable;
use crate::table::classes::{UNLABELLED, is_signed_binary};

#[derive(Serialize)]
pub(super) struct KeyLabels<'t> {
    names_from: Option<&'t str>,
    pub classes: Vec<CountedClass<'t>>,
    /// How often it holds -1, which means no label.
    #[serde(skip_serializing_if = "Option::is_none")]
    unlabelled: Option<u64>,
    /// Why the records' classes are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
pub(super) struct CountedClass<'t> {
    id: Option<i64>,
    name: Option<&'t str>,
    /// None if the key has too many values to count.
    count: Option<u64>,
}

pub(super) fn by_key<'t>(
    table: &'t ScannedTable,
    all_stats: &'t Stats,
) -> BTreeMap<Cow<'t, str>, KeyLabels<'t>> {
    let mut by_key = BTreeMap::new();
    for key in all_stats.keys.keys() {
        if let Some(labels) = of_key(table, all_stats, key) {
            by_key.insert(key_text(key.name()), labels);
        }
    }
    by_key
}

/// The classes that have an id, in its order, and then those that have only a text.
pub(super) fn of_key<'t>(
    table: &'t ScannedTable,
    all_stats: &'t Stats,
    key: &FeatureKey,
) -> Option<KeyLabels<'t>> {
    let stats = &all_stats.keys[key];
    let rules = &table.dataset().rules;
    let stated = all_stats.classes_stated_by(key);
    if stated.is_none() && !rules.is_class_key(key.name()) && !stats.holds_floats_as_classes() {
        return None;
    }
    if stats.holds_measurements() {
        return None;
    }
    let label_map = match stated {
        Some(_) => rules.class_names(key.name()).or(rules.label_map.as_deref()),
        None => rules.class_names(key.name()),
    };
    let own_names = stated.map_or_else(BTreeMap::new, ClassCounts::commonest_texts);

    let mut counts = counts_by_id(stats, label_map);
    let is_minus_one_a_class = match label_map {
        _ if own_names.contains_key(&UNLABELLED) => true,
        Some(map) => map.items.contains_key(&UNLABELLED),
        None => is_signed_binary(counts.keys().copied()),
    };
    let unlabelled = if is_minus_one_a_class { None } else { counts.remove(&UNLABELLED) };
    let mut without_id = Vec::new();
    for (text, count) in counts_by_text(stats, stated) {
        match label_map.and_then(|map| map.id_of(text)) {
            Some(id) => *counts.entry(id).or_default() += count,
            None => without_id.push(CountedClass { id: None, name: Some(text), count: Some(count) }),
        }
    }

    let is_countable = !matches!(stats.kind(), Some(Kind::UInt64 | Kind::Bool));
    let is_counted = is_countable && (!stats.distinct.is_over_limit || !without_id.is_empty());
    let names_from = match label_map {
        Some(map) => Some(map.origin.as_str()),
        None if own_names.is_empty() && without_id.is_empty() => None,
        None => Some("the records"),
    };
    let mut classes = Vec::new();
    for (id, count) in counts {
        let name = label_map.and_then(|map| map.name(id)).or(own_names.get(&id).copied());
        classes.push(CountedClass { id: Some(id), name, count: is_counted.then_some(count) });
    }
    classes.extend(without_id);
    if classes.is_empty() && is_counted && unlabelled.is_none() {
        return None;
    }
    let limit = grouped(limits::CLASSES as u64);
    let note = if is_counted {
        None
    } else if is_countable {
        Some(format!("its values are too many or too long to count; the limit is {limit} classes"))
    } else {
        Some("values of uint64 and bool are not counted".into())
    };
    Some(KeyLabels { names_from, classes, unlabelled, note })
}

/// It has the label map's ids too, whether or not any record does.
fn counts_by_id(stats: &KeyStats, label_map: Option<&LabelMap>) -> BTreeMap<i64, u64> {
    let mut counts = stats.distinct.ints.clone();
    if let Some(map) = label_map {
        for &id in map.items.keys() {
            counts.entry(id).or_insert(0);
        }
    }
    counts
}

/// The scan counts more and longer texts as classes than as a key's values, so those come first.
fn counts_by_text<'t>(stats: &'t KeyStats, stated: Option<&'t ClassCounts>) -> BTreeMap<&'t str, u64> {
    let mut counts = BTreeMap::new();
    if let Some(stated) = stated
        && stats.distinct.ints.is_empty()
    {
        for (class, &count) in &stated.counts {
            if class.id.is_none()
                && let Some(text) = &class.text
            {
                counts.insert(text.as_str(), count);
            }
        }
        return counts;
    }
    for (text, &count) in &stats.distinct.texts {
        if let Ok(text) = str::from_utf8(text) {
            counts.insert(text, count);
        }
    }
    counts
}
