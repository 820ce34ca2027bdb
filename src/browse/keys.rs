//! What a dataset holds: at once from its first records, and later from its scan.

use std::collections::BTreeMap;

use serde::Serialize;

use super::looks::ColouredClass;
use super::{BrowsedDataset, shown_features};
use crate::error::Result;
use crate::meaning::NumberedName;
use crate::message::{FeatureKey, Role};
use crate::runtime::limits;
use crate::runtime::text::{self, key_text};
use crate::scan::{Report, Stats, bytes_to_download};
use crate::tree::summary::schema::content_in_words;

const FIRST_RECORDS: u64 = 16;
const FIRST_BYTES: usize = 2 << 20;
/// A page with more would be slow to draw, and nobody would read it.
const MOST_KEYS: usize = 500;
const MOST_CLASSES: usize = 2000;

#[derive(Serialize)]
pub struct Overview {
    name: String,
    extent: String,
    keys: Vec<String>,
    /// The main one first.
    picture_keys: Vec<String>,
    /// What the scan would download, if that is too much to start unasked.
    download: Option<String>,
}

#[derive(Serialize)]
pub struct Summary {
    rows: u64,
    keys: Vec<KeySummary>,
    keys_left_out: usize,
    box_classes: Vec<CountedClass>,
    problems: u64,
    /// That of `tfr check`.
    report: String,
}

#[derive(Serialize)]
struct KeySummary {
    name: String,
    content: String,
    description: Option<String>,
    present: u64,
    has_pictures: bool,
    /// Its distribution reads next to nothing.
    is_narrow: bool,
}

#[derive(Serialize)]
struct CountedClass {
    #[serde(flatten)]
    class: ColouredClass,
    count: u64,
}

/// How far the index and the scan have come.
#[derive(Serialize)]
pub struct Headway {
    work: &'static str,
    done: u64,
    total: u64,
}

impl BrowsedDataset {
    pub fn overview(&self) -> Result<Overview> {
        let mut keys = Vec::new();
        let mut picture_keys = Vec::new();
        let mut guessed_keys = Vec::new();
        let mut bytes = 0;
        for number in 0..FIRST_RECORDS {
            let Some(record) = self.table.load_unskipped(number)? else { break };
            record.with_reading(|reading| {
                let name_at = |position: usize| key_text(reading.message.features[position].key);
                if let Some(main) = reading.scene.picture {
                    add_once(&mut picture_keys, &name_at(main));
                }
                for position in shown_features(reading).into_iter().take(MOST_KEYS) {
                    add_once(&mut keys, &name_at(position));
                    match self.picture_at(reading, position)? {
                        Some(picture) if picture.guess.is_some() => {
                            add_once(&mut guessed_keys, &name_at(position))
                        }
                        Some(_) => add_once(&mut picture_keys, &name_at(position)),
                        None => {}
                    }
                }
                Ok::<_, crate::Error>(())
            })?;
            bytes += record.payload().len();
            if bytes >= FIRST_BYTES {
                break;
            }
        }
        for name in &guessed_keys {
            add_once(&mut picture_keys, name);
        }
        let download = bytes_to_download(self.table.dataset());
        Ok(Overview {
            name: self.table.name(),

            extent: self.table.extent(),
            keys,
            picture_keys,
            download: (download > limits::REMOTE_SCAN_BYTES).then(|| text::size(download)),
        })
    }

    /// It waits for the scan.
    pub fn summary(&self) -> Result<Summary> {
        const NARROW_BYTES_IN_A_RECORD: u64 = 64;

        let table = self.table.surveyed()?;
        let all_stats = table.stats()?;
        let shown_keys = || all_stats.keys.iter().filter(|(key, _)| !is_a_step_of_a_stack(key, &all_stats));
        let mut keys = Vec::new();
        for (key, stats) in shown_keys().take(MOST_KEYS) {
            keys.push(KeySummary {
                name: key_text(key.name()).into(),
                content: content_in_words(stats, self.rules()),
                description: self.table.dataset().about.descriptions.of(key.name()).cloned(),
                present: stats.present,
                has_pictures: stats.pictures > 0,
                is_narrow: stats.total.stored <= NARROW_BYTES_IN_A_RECORD * stats.present,
            });
        }

        let class_key = all_stats.box_classes.key.as_deref().unwrap_or_default();
        let mut by_name = BTreeMap::new();
        for (class, count) in &all_stats.box_classes.counts {
            let class = ColouredClass::of(class, class_key, self.rules());
            by_name.entry(class.name.clone()).or_insert(CountedClass { class, count: 0 }).count += count;
        }
        let mut box_classes: Vec<CountedClass> = by_name.into_values().collect();
        box_classes.sort_by_key(|counted| std::cmp::Reverse(counted.count));
        box_classes.truncate(MOST_CLASSES);

        let report = Report::of(&table.scan)?;
        Ok(Summary {
            rows: table.len(),
            keys_left_out: shown_keys().count() - keys.len(),
            keys,
            box_classes,
            problems: report.count(),
            report: report.text(),
        })
    }

    pub fn headway(&self) -> Headway {
        let progress = self.table.progress();
        Headway { work: progress.work, done: progress.done, total: progress.total }
    }
}

fn is_a_step_of_a_stack(key: &FeatureKey, all_stats: &Stats) -> bool {
    let Some(numbered) = NumberedName::of(key.name()) else { return false };
    let stack = all_stats.keys.get(&FeatureKey::steps(numbered.without_number()));
    stack.is_some_and(|stats| stats.role == Role::Stacked)
}

fn add_once(names: &mut Vec<String>, name: &str) {
    if names.len() < MOST_KEYS && !names.iter().any(|known| known == name) {
        names.push(name.into());
    }
}
