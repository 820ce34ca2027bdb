//! One table of classes for all mounted datasets, so that their ids agree.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::meaning::sidecars::LabelMap;
use crate::meaning::{Class, Rules};
use crate::runtime::Lazy;
use crate::scan::{ClassCounts, Stats};
use crate::tree::subject::Subject;

const UNNAMED: &str = "object";

#[derive(Default)]
pub struct Classes {
    /// Ids and names. A class's place here is its rank.
    pub all: Vec<(i64, String)>,
    by_id: BTreeMap<i64, usize>,
    by_name: BTreeMap<String, usize>,
}

pub type Pick = fn(&Stats) -> &ClassCounts;

pub const BOXES: Pick = |stats| &stats.box_classes;

pub fn of_boxes(subject: Subject) -> Lazy<Classes> {
    Lazy::new(move || Classes::of(&subject, BOXES))
}

fn names_for<'a>(rules: &'a Rules, counts: &ClassCounts) -> Option<&'a LabelMap> {
    rules.label_map.as_deref().or_else(|| rules.class_names(counts.key.as_ref()?))
}

impl Classes {
    /// The label map's classes, then those that only records have. Other datasets are scanned
    /// only if the label map does not cover this one.
    pub fn of(subject: &Subject, pick: Pick) -> Result<Self> {
        let own = pick(subject.scanned()?.stats());
        let names = names_for(&subject.dataset().rules, own);
        let mut classes = Self::named(subject, names);
        if names.is_none() || own.counts.keys().any(|class| classes.rank(class).is_none()) {
            classes.add_unlisted(&seen(subject, pick)?);
        }
        Ok(classes)
    }

    /// The classes of a label map, and of the other datasets' maps where they agree with it.
    pub fn named(subject: &Subject, names: Option<&LabelMap>) -> Self {
        let mut classes = Self::default();
        let Some(own) = names else { return classes };
        let agrees = |other: &&LabelMap| {
            other.items.keys().all(|&id| own.name(id).is_none_or(|name| other.name(id) == Some(name)))
        };
        let others = subject.family.iter().filter_map(|table| table.dataset().rules.label_map.as_deref());
        let maps = others.filter(agrees).chain([own]);
        let ids: BTreeMap<i64, &LabelMap> =
            maps.flat_map(|map| map.items.keys().map(move |&id| (id, map))).collect();
        for (id, map) in ids {
            classes.push(id, map.name(id).map_or_else(|| id.to_string(), String::from));
            classes.by_name.extend(
                map.names(id)
                    .filter(|name| map.id_of(name) == Some(id))
                    .map(|name| (name.into(), classes.all.len() - 1)),
            );
        }
        classes
    }

    fn push(&mut self, id: i64, name: String) {
        self.by_id.insert(id, self.all.len());
        self.by_name.entry(name.clone()).or_insert(self.all.len());
        self.all.push((id, name));
    }

    /// An id is named by its most common text. A text without any id gets the next free one.
    pub fn add_unlisted(&mut self, seen: &BTreeMap<Class, u64>) {
        let mut names = BTreeMap::<i64, (u64, Option<&str>)>::new();
        for (class, &count) in seen {
            if let Some(id) = class.id.filter(|id| !self.by_id.contains_key(id)) {
                let best = names.entry(id).or_default();
                *best = (*best).max((if class.text.is_some() { count } else { 0 }, class.text.as_deref()));
            }
        }
        names
            .into_iter()
            .for_each(|(id, (_, name))| self.push(id, name.map_or_else(|| id.to_string(), String::from)));
        for class in seen.keys() {
            if self.rank(class).is_none() {
                let id = self.by_id.keys().next_back().map_or(1, |last| last.wrapping_add(1).max(1));
                self.push(id, class.text.as_deref().unwrap_or(UNNAMED).into());
            }
        }
    }

    pub fn rank(&self, class: &Class) -> Option<usize> {
        match class.id {
            Some(id) => self.by_id.get(&id),
            None => self.by_name.get(class.text.as_deref().unwrap_or(UNNAMED)),
        }
        .copied()
    }
}

/// The classes that the records of all mounted datasets have.
pub fn seen(subject: &Subject, pick: Pick) -> Result<BTreeMap<Class, u64>> {
    let mut seen = BTreeMap::new();
    for table in subject.family.iter() {
        for (class, count) in &pick(table.scanned()?.stats()).counts {
            *seen.entry(class.clone()).or_default() += count;
        }
    }
    // A single shard may be within the limit on classes that its dataset is over.
    pick(subject.scanned()?.stats())
        .counts
        .keys()
        .for_each(|class| *seen.entry(class.clone()).or_default() += 0);
    Ok(seen)
}
