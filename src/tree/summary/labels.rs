//! `labels.json`: for each key that holds classes, their ids, names and counts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::message::FeatureKey;
use crate::scan::KeyStats;
use crate::table::ScannedTable;
use crate::tree::names::key_text;

pub(super) fn json(table: &ScannedTable) -> Value {
    let keys = table.stats().keys.iter();
    Value::Object(
        keys.filter_map(|(key, stats)| Some((key_text(&key.name).into(), of_key(table, key, stats)?)))
            .collect(),
    )
}

pub(super) fn of_key(table: &ScannedTable, key: &FeatureKey, stats: &KeyStats) -> Option<Value> {
    let rules = &table.dataset().rules;
    let stated = [&table.stats().box_classes, &table.stats().classes]
        .into_iter()
        .find(|classes| classes.key.as_ref() == Some(&key.name));
    if stated.is_none() && !rules.is_class_key(&key.name) {
        return None;
    }
    let names = rules.class_names(&key.name).or(rules.label_map.as_deref());
    // Of the texts that records give an id, the most common.
    let mut texts: Vec<_> = stated
        .iter()
        .flat_map(|it| &it.counts)
        .filter_map(|(class, count)| Some((count, class.id?, class.text.as_deref()?)))
        .collect();
    texts.sort();
    let texts: BTreeMap<i64, &str> = texts.into_iter().map(|(_, id, text)| (id, text)).collect();
    let mut counts: BTreeMap<i64, u64> =
        names.iter().flat_map(|names| names.items.keys()).map(|&id| (id, 0)).collect();
    counts.extend(&stats.distinct.ints);
    let mut by_text: Vec<(&str, u64)> = stats
        .distinct
        .texts
        .iter()
        .filter_map(|(text, &count)| Some((str::from_utf8(text).ok()?, count)))
        .collect();
    if stats.distinct.ints.is_empty()
        && let Some(stated) = stated
    {
        by_text = stated
            .counts
            .iter()
            .filter(|(class, _)| class.id.is_none())
            .filter_map(|(class, &count)| Some((class.text.as_deref()?, count)))
            .collect();
    }
    by_text.retain(|(text, count)| {
        names.and_then(|names| names.id_of(text)).map(|id| *counts.entry(id).or_default() += count).is_none()
    });
    let is_counted = !stats.distinct.is_over_limit || !by_text.is_empty();
    let classes = counts.iter().map(|(&id, count)| {
        json!({"id": id, "name": names.and_then(|names| names.name(id)).or(texts.get(&id).copied()), "count": is_counted.then_some(count)})
    });
    let classes: Vec<Value> = classes
        .chain(by_text.iter().map(|(text, count)| json!({"id": null, "name": text, "count": count})))
        .collect();
    let own_names = (!texts.is_empty() || !by_text.is_empty()).then_some("the records");
    (!classes.is_empty()).then(
        || json!({"names_from": names.map(|names| names.origin.as_str()).or(own_names), "classes": classes}),
    )
}
