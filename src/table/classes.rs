//! One table of classes for all datasets that are open together, so that their ids agree.
//!
//! Records state a class by its id, its text or both, and a label map may name more or fewer classes
//! than they have. The table gives each class one id, one name and one *rank*: its position, which
//! counts from 0 without gaps. The label map's classes come first, so that their ranks do not depend
//! on the records. Then come the ids that only records have, and last the texts without an id.
//!
//! Two things are no classes, and would shift every other rank: the id that stands for no label, and
//! a label map's background, as long as no box has it.

use std::collections::{BTreeMap, BTreeSet};

use super::Table;
use crate::error::Result;
use crate::meaning::Class;
use crate::meaning::sidecars::LabelMap;
use crate::scan::{ClassCounts, Stats};

const UNNAMED: &str = "object";
/// TFDS gives it to the records of a split without labels.
pub const UNLABELLED: i64 = -1;
const WITHOUT_LABEL: Class = Class { id: Some(UNLABELLED), text: None };
const BACKGROUND: i64 = 0;

/// Whether -1 is a class among these ids that nothing names: it is if the only other one is 1.
pub fn is_signed_binary(ids: impl Iterator<Item = i64>) -> bool {
    ids.collect::<BTreeSet<_>>() == BTreeSet::from([UNLABELLED, 1])
}

/// What has a class.
#[derive(Clone, Copy, PartialEq)]
pub enum Classified {
    Pictures,
    Boxes,
}

impl Classified {
    fn counts_in(self, stats: &Stats) -> &ClassCounts {
        match self {
            Self::Pictures => &stats.classes,
            Self::Boxes => &stats.box_classes,
        }
    }

    /// The classes that the records of a table and of all the others have. It scans them all.
    /// A subset counts as its whole dataset, whose ids it keeps.
    pub fn seen_in(self, own: &Table, all: &[Table]) -> Result<ClassCounts> {
        let mut counts = BTreeMap::new();
        for table in all {
            let stats = table.whole().scanned()?.stats()?;
            for (class, count) in &self.counts_in(&stats).counts {
                *counts.entry(class.clone()).or_default() += count;
            }
        }
        // A single shard may be within the limit on classes that its dataset is over.
        let own_stats = own.scanned()?.stats()?;
        for class in self.counts_in(&own_stats).counts.keys() {
            counts.entry(class.clone()).or_insert(0);
        }
        Ok(ClassCounts { counts, ..ClassCounts::default() })
    }
}

pub struct NamedClass {
    pub id: i64,
    pub name: String,
    /// Records and label maps give it no id, so it has the next free one.
    pub is_id_made_up: bool,
}

#[derive(Default)]
pub struct ClassTable {
    pub by_rank: Vec<NamedClass>,
    ranks_by_id: BTreeMap<i64, usize>,
    ranks_by_name: BTreeMap<String, usize>,
    /// The label map's name for it, if it was left out.
    background: Option<String>,
}

impl ClassTable {
    /// It has every class of `own`. The other tables are scanned only if no label map covers those.
    pub fn of(classified: Classified, own: &Table, all: &[Table]) -> Result<Self> {
        let stats = own.scanned()?.stats()?;
        let counts = classified.counts_in(&stats);
        let mut classes = Self::default();
        if let Some(label_map) = label_map_for(own, counts) {
            classes = Self::of_label_map(classified, label_map, all);
            let is_covered = |class: &Class| classes.rank(class).is_some() || *class == WITHOUT_LABEL;
            if counts.counts.keys().all(is_covered) {
                return Ok(classes);
            }
        }
        classes.add_missing(&classified.seen_in(own, all)?);
        Ok(classes)
    }

    /// The classes of a label map, and of the other tables' maps where they agree with it.
    pub fn of_label_map(classified: Classified, own: &LabelMap, all: &[Table]) -> Self {
        let others = all.iter().filter_map(|table| table.dataset().rules.label_map.as_deref());
        let mut maps_by_id = BTreeMap::new();
        // The last map that has an id names it.
        for map in others.filter(|other| agree(own, other)).chain([own]) {
            for &id in map.items.keys() {
                maps_by_id.insert(id, map);
            }
        }

        let mut classes = Self::default();
        for (id, map) in maps_by_id {
            if classified == Classified::Boxes && id == BACKGROUND && map.names(id).any(names_the_background)
            {
                classes.background = map.name(id).map(String::from);
                continue;
            }
            let rank = classes.push(id, map.name(id));
            // Records may use any name of a class.
            for name in map.names(id) {
                if map.id_of(name) == Some(id) {
                    classes.ranks_by_name.insert(name.into(), rank);
                }
            }
        }
        classes
    }

    /// An id is named by its most common text. A text without any id gets the next free one.
    pub fn add_missing(&mut self, seen: &ClassCounts) {
        let texts = seen.commonest_texts();
        let ids = || seen.counts.keys().filter_map(|class| class.id);
        let has_minus_one =
            texts.contains_key(&UNLABELLED) || (self.by_rank.is_empty() && is_signed_binary(ids()));
        for id in ids() {
            if self.ranks_by_id.contains_key(&id) || (id == UNLABELLED && !has_minus_one) {
                continue;
            }
            let background = if id == BACKGROUND { self.background.take() } else { None };
            self.push(id, background.as_deref().or(texts.get(&id).copied()));
        }
        for class in seen.counts.keys() {
            if class.id.is_none() && self.rank(class).is_none() {
                let rank = self.push(self.next_free_id(), Some(text_of(class)));
                self.by_rank[rank].is_id_made_up = true;
            }
        }
    }

    /// Of the classes that the scan has counted, only the one that stands for no label has none.
    pub fn rank(&self, class: &Class) -> Option<usize> {
        match class.id {
            Some(id) => self.ranks_by_id.get(&id).copied(),
            None => self.ranks_by_name.get(text_of(class)).copied(),
        }
    }

    /// Adds a class, and gives its rank. Without a name, it goes by its id.
    fn push(&mut self, id: i64, name: Option<&str>) -> usize {
        let rank = self.by_rank.len();
        let name = name.map_or_else(|| id.to_string(), String::from);
        self.ranks_by_id.insert(id, rank);
        self.ranks_by_name.entry(name.clone()).or_insert(rank);
        self.by_rank.push(NamedClass { id, name, is_id_made_up: false });
        rank
    }

    /// It is 1 at least, since detectors keep 0 for the background.
    fn next_free_id(&self) -> i64 {
        match self.ranks_by_id.last_key_value() {
            Some((highest, _)) => highest.wrapping_add(1).max(1),
            None => 1,
        }
    }
}

fn names_the_background(name: &str) -> bool {
    let word = name.trim_matches('_');
    ["background", "bg", "none_of_the_above"].iter().any(|usual| word.eq_ignore_ascii_case(usual))
}

fn text_of(class: &Class) -> &str {
    class.text.as_deref().unwrap_or(UNNAMED)
}

fn label_map_for<'t>(table: &'t Table, counts: &ClassCounts) -> Option<&'t LabelMap> {
    let rules = &table.dataset().rules;
    rules.label_map.as_deref().or_else(|| rules.class_names(counts.key.as_ref()?))
}

/// Whether `other` names each of its ids as `own` does, where that names it at all.
fn agree(own: &LabelMap, other: &LabelMap) -> bool {
    other.items.keys().all(|&id| own.name(id).is_none_or(|name| other.name(id) == Some(name)))
}
