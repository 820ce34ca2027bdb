//! What is known of many records together. Merging gives the same result in any order.

use std::collections::BTreeMap;

use super::chunk::LabelledPicture;
use super::key_stats::KeyStats;
use super::problem::{Problem, Tally};
use crate::meaning::Class;
use crate::message::{FeatureKey, MessageType, Role};
use crate::runtime::cache::Weigh;
use crate::runtime::limits;

#[derive(Default)]
pub struct Stats {
    /// Damaged ones included.
    pub records: u64,
    pub damaged: u64,
    pub message_types: BTreeMap<String, u64>,
    pub keys: BTreeMap<FeatureKey, KeyStats>,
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
    /// Empty over the limit.
    pub counts: BTreeMap<Class, u64>,
    pub is_over_limit: bool,
}

impl ClassCounts {
    fn note_key(&mut self, key: &[u8]) {
        if !key.is_empty() && self.key.as_deref().is_none_or(|ours| key < ours) {
            self.key = Some(key.into());
        }
    }

    /// `key` is empty if no key states the class.
    pub(super) fn add(&mut self, key: &[u8], class: &Class, count: u64) {
        self.note_key(key);
        if let Some(total) = self.counts.get_mut(class) {
            *total += count;
        } else if self.counts.len() == limits::CLASSES {
            self.give_up();
        } else if !self.is_over_limit {
            self.counts.insert(class.clone(), count);
        }
    }

    /// For each id, the text that records give it most often.
    pub fn commonest_texts(&self) -> BTreeMap<i64, &str> {
        let mut named = Vec::new();
        for (class, count) in &self.counts {
            if let (Some(id), Some(text)) = (class.id, class.text.as_deref()) {
                named.push((count, id, text));
            }
        }
        // Of two entries for one id, the later stays.
        named.sort_unstable();
        named.into_iter().map(|(_, id, text)| (id, text)).collect()
    }

    fn merge(&mut self, other: Self) {
        if other.is_over_limit {
            self.give_up();
        }
        let key = other.key.as_deref().unwrap_or(b"");
        self.note_key(key);
        for (class, &count) in &other.counts {
            self.add(key, class, count);
        }
    }

    fn give_up(&mut self) {
        self.is_over_limit = true;
        self.counts.clear();
    }
}

impl Stats {
    pub fn intact_records(&self) -> u64 {
        self.records - self.damaged
    }

    /// All keys, with those last that are only another view of the others.
    pub fn stored_keys_first(&self) -> impl Iterator<Item = (&FeatureKey, &KeyStats)> {
        let keys = |are_extra| self.keys.iter().filter(move |(_, stats)| stats.role.is_extra() == are_extra);
        keys(false).chain(keys(true))
    }

    /// Whether the records have keys that were left out, because they are folded.
    pub fn has_positional_keys(&self) -> bool {
        let has_names = self.message_types.keys().any(|name| name != MessageType::Numbered.name());
        has_names && self.keys.values().any(|stats| stats.role == Role::Folded)
    }

    /// Whether a key is meant to hold different things: events keep the values of all tags under one.
    pub fn varies_by_design(&self, key: &FeatureKey) -> bool {
        self.message_types.contains_key("Event") && key.name().starts_with(b"summary/value/")
    }

    /// The classes of boxes or of pictures, if this is the key that states them.
    pub fn classes_stated_by(&self, key: &FeatureKey) -> Option<&ClassCounts> {
        [&self.box_classes, &self.classes]
            .into_iter()
            .find(|classes| classes.key.as_deref() == Some(key.name()))
    }

    /// The keys are those that state its classes, or are empty.
    pub(super) fn add_picture(&mut self, picture: &LabelledPicture, class_key: &[u8], box_class_key: &[u8]) {
        self.pictures += 1;
        if picture.annotated_size.is_some() {
            self.annotated += 1;
        }
        if let Some(class) = &picture.class {
            self.classes.add(class_key, class, 1);
        }
        let Some(boxes) = &picture.boxes else {
            self.with_unusable_boxes += 1;
            return;
        };
        for object in boxes {
            self.box_classes.add(box_class_key, &object.class, 1);
        }
    }

    /// Adds the statistics of other records, which lie in this shard of the dataset.
    pub(super) fn merge(&mut self, other: Self, shard: u32) {
        self.records += other.records;
        self.damaged += other.damaged;
        self.pictures += other.pictures;
        self.annotated += other.annotated;
        self.with_boxes += other.with_boxes;
        self.with_unusable_boxes += other.with_unusable_boxes;
        self.has_more_keys |= other.has_more_keys;
        self.classes.merge(other.classes);
        self.box_classes.merge(other.box_classes);
        for (name, count) in other.message_types {
            *self.message_types.entry(name).or_default() += count;
        }
        for (problem, tally) in other.problems {
            self.problems.entry(problem).or_default().merge(tally, shard);
        }
        for (key, stats) in other.keys {
            self.keys.entry(key).or_insert_with(|| KeyStats::new(false, stats.role)).merge(stats, shard);
            if self.keys.len() > limits::KEYS_IN_SCHEMA {
                self.has_more_keys = true;
                self.keys.pop_last();
            }
        }
    }
}

impl Weigh for Stats {
    fn weight(&self) -> usize {
        /// A key's entry in the map, and its tallies.
        const KEY_BYTES: usize = 2048;
        /// An entry of a map of counts, and the allocator's share of its text.
        const COUNT_BYTES: usize = 64;
        let mut weight = 0;
        for (key, stats) in &self.keys {
            weight += KEY_BYTES + key.name.len() + stats.distinct.ints.len() * COUNT_BYTES / 2;
            for text in stats.distinct.texts.keys() {
                weight += COUNT_BYTES + text.len();
            }
        }
        for class in self.classes.counts.keys().chain(self.box_classes.counts.keys()) {
            weight += 2 * COUNT_BYTES + class.text.as_ref().map_or(0, String::len);
        }
        weight
    }
}
