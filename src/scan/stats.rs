//! What is known of many records together. Merging gives the same result in any order.

use std::collections::BTreeMap;

use super::key_stats::KeyStats;
use super::problems::{Problem, Tally};
use crate::meaning::Class;
use crate::runtime::limits;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub name: Vec<u8>,
    /// It is a feature list.
    pub is_steps: bool,
}

#[derive(Default)]
pub struct Stats {
    /// Damaged ones included.
    pub records: u64,
    pub damaged: u64,
    pub message_types: BTreeMap<String, u64>,
    pub keys: BTreeMap<Key, KeyStats>,
    /// There are more keys than the limit; `keys` has the first in byte order.
    pub has_more_keys: bool,
    pub problems: BTreeMap<Problem, Tally>,
    /// Records with a main picture.
    pub pictures: u64,
    /// Records with something to draw.
    pub annotated: u64,
    /// Of records with a picture.
    pub classes: ClassCounts,
    pub box_classes: ClassCounts,
    /// Records with a picture and with keys for boxes, empty or not.
    pub with_boxes: u64,
    /// Those of them whose boxes cannot be written out.
    pub with_unusable_boxes: u64,
}

#[derive(Default)]
pub struct ClassCounts {
    /// The key that states the classes; the first in byte order, should records differ.
    pub key: Option<Vec<u8>>,
    pub counts: BTreeMap<Class, u64>,
    pub is_over_limit: bool,
}

impl ClassCounts {
    pub fn add(&mut self, key: &[u8], class: &Class, count: u64) {
        if !key.is_empty() && self.key.as_deref().is_none_or(|ours| key < ours) {
            self.key = Some(key.into());
        }
        if let Some(total) = self.counts.get_mut(class) {
            *total += count;
        } else if !self.is_over_limit {
            self.counts.insert(class.clone(), count);
            self.limit(self.counts.len() > limits::CLASSES);
        }
    }

    fn limit(&mut self, is_over: bool) {
        if is_over {
            (self.is_over_limit, self.counts) = (true, BTreeMap::new());
        }
    }

    fn merge(&mut self, other: Self) {
        self.limit(other.is_over_limit);
        other
            .counts
            .iter()
            .for_each(|(class, &count)| self.add(other.key.as_deref().unwrap_or_default(), class, count));
    }
}

impl Stats {
    pub fn intact_records(&self) -> u64 {
        self.records - self.damaged
    }

    /// Adds the statistics of other records, which lie in this member of the dataset.
    pub fn merge(&mut self, other: Self, member: u32) {
        self.records += other.records;
        self.damaged += other.damaged;
        self.pictures += other.pictures;
        self.annotated += other.annotated;
        self.with_boxes += other.with_boxes;
        self.with_unusable_boxes += other.with_unusable_boxes;
        self.has_more_keys |= other.has_more_keys;
        self.classes.merge(other.classes);
        self.box_classes.merge(other.box_classes);
        other
            .message_types
            .into_iter()
            .for_each(|(name, count)| *self.message_types.entry(name).or_default() += count);
        other
            .problems
            .into_iter()
            .for_each(|(problem, tally)| self.problems.entry(problem).or_default().merge(tally, member));
        for (key, stats) in other.keys {
            if self.keys.len() >= limits::KEYS_IN_SCHEMA && !self.keys.contains_key(&key) {
                self.has_more_keys = true;
                match self.keys.last_entry().filter(|last| *last.key() > key) {
                    Some(last) => drop(last.remove()),
                    None => continue,
                }
            }
            self.keys.entry(key).or_default().merge(stats, member);
        }
    }
}
