//! The scan of a subset, worked out from that of the whole dataset without reading a record.
//!
//! The whole's scan has each record's sizes and the values of its narrow keys. Where all records
//! of the whole are of one make, as they nearly always are, that gives every array, class count and
//! export of the subset. Elsewhere the subset's records must be read after all.
//!
//! What only wide values can tell is taken over from the whole: their range, and bounds that the
//! sizes do not fix. It has no problems either. So a schema or a report needs a real scan.

use std::ops::Range;

use super::chunk::{FeatureCursor, FeatureGroup, LabelledPicture, ScanChunk};
use super::chunk_scanner::ScannedRun;
use super::dataset_scan::Scan;
use super::key_scanner::{CurrentRecord, KeyScanner};
use super::key_stats::KeyStats;
use super::sizes::FeatureSizes;
use super::stats::Stats;
use crate::error::Result;
use crate::message::{FeatureKey, List};

/// A record of the whole.
#[derive(Clone, Copy)]
struct Pick {
    chunk: usize,
    position: u32,
    /// Its position in the subset's chunk.
    new_position: usize,
}

pub(super) struct Narrowing<'a> {
    whole: &'a Scan,
    whole_stats: &'a Stats,
    /// The subset's records, by their numbers in the whole.
    numbers: &'a [u64],
}

impl<'a> Narrowing<'a> {
    /// None unless the whole's records are of one make.
    pub fn new(whole: &'a Scan, whole_stats: &'a Stats, numbers: &'a [u64]) -> Option<Self> {
        let is_of_one_make = whole.is_without_norms()
            && !whole_stats.has_more_keys
            && whole_stats.message_types.len() == 1
            && [0, whole_stats.pictures].contains(&whole_stats.with_boxes)
            && whole_stats.keys.values().all(KeyStats::is_of_one_make);
        is_of_one_make.then_some(Self { whole, whole_stats, numbers })
    }

    /// None if the scan lacks something that these records must be read for.
    pub fn run(&self, records: Range<u64>) -> Result<Option<ScannedRun>> {
        let mut picks = Vec::new();
        let mut damaged = Vec::new();
        for (new_position, record) in records.clone().enumerate() {
            let number = self.numbers[record as usize];
            let chunk = self.whole.chunk_of(number);
            let placed = &self.whole.chunks[chunk];
            let position = number - placed.first_record;
            if placed.entry.damaged.binary_search(&(placed.entry.records.start + position)).is_ok() {
                damaged.push(record);
            }
            picks.push(Pick { chunk, position: position as u32, new_position });
        }
        picks.sort_by_key(|pick| (pick.chunk, pick.position));

        let mut stats =
            Stats { records: picks.len() as u64, damaged: damaged.len() as u64, ..Stats::default() };
        for name in self.whole_stats.message_types.keys() {
            stats.message_types.insert(name.clone(), stats.intact_records());
        }
        let mut features = Vec::new();
        for (key, whole) in &self.whole_stats.keys {
            let Some(scanner) = self.follow(key, whole, &picks, records.start)? else { return Ok(None) };
            if scanner.stats.present > 0 {
                stats.keys.insert(key.clone(), scanner.stats);
                features.push(scanner.summary);
            }
        }
        let pictures = self.pictures(&picks, &mut stats)?;
        Ok(Some(ScannedRun { chunk: ScanChunk { features, pictures }, stats, damaged }))
    }

    /// Whether the subset has no plainer arrays than these statistics give it.
    pub fn is_exact(stats: &Stats) -> bool {
        stats.keys.values().all(|stats| !stats.may_be_more_regular())
    }

    fn follow(
        &self,
        key: &FeatureKey,
        whole: &KeyStats,
        picks: &[Pick],
        first_record: u64,
    ) -> Result<Option<KeyScanner>> {
        let by_chunk = || picks.chunk_by(|left, right| left.chunk == right.chunk);
        let mut groups = Vec::new();
        for picks in by_chunk() {
            groups.push(self.whole.features(picks[0].chunk, key)?);
        }
        let has_values = groups.iter().all(|group| group.has_values_of(key));
        let has_counted_values = !whole.distinct.ints.is_empty() || !whole.distinct.texts.is_empty();
        let is_sometimes_a_line = 0 < whole.lines && whole.lines < whole.present;
        if (has_counted_values || is_sometimes_a_line) && !has_values {
            return Ok(None);
        }

        let mut found = vec![None; picks.len()];
        for (picks, group) in by_chunk().zip(&groups) {
            let mut finder = ValueFinder::new(group, key, has_values);
            for pick in picks {
                found[pick.new_position] = finder.at(pick.position);
            }
        }
        let is_class = self.whole.dataset.rules.is_class_key(key.name());
        let mut scanner = KeyScanner::new(key.clone(), KeyStats::within(whole, is_class), usize::MAX);
        let mut scratch = Vec::new();
        for (position, found) in (0..).zip(found) {
            if let Some(KnownValue { sizes, list }) = found {
                let record = CurrentRecord { number: first_record + u64::from(position), position };
                scanner.add_known(record, whole, &sizes, list.as_ref(), &mut scratch);
            }
        }
        Ok(Some(scanner))
    }

    fn pictures(&self, picks: &[Pick], stats: &mut Stats) -> Result<Vec<LabelledPicture>> {
        let mut pictures = Vec::new();
        if self.whole_stats.pictures == 0 {
            return Ok(pictures);
        }
        for picks in picks.chunk_by(|left, right| left.chunk == right.chunk) {
            let of_chunk = self.whole.pictures(picks[0].chunk)?;
            for pick in picks {
                if let Some(picture) = of_chunk.at(pick.position) {
                    pictures.push(LabelledPicture { position: pick.new_position as u32, ..picture.clone() });
                }
            }
        }
        pictures.sort_by_key(|picture| picture.position);

        let class_key = self.whole_stats.classes.key.as_deref().unwrap_or(b"");
        let box_class_key = self.whole_stats.box_classes.key.as_deref().unwrap_or(b"");
        for picture in &pictures {
            stats.add_picture(picture, class_key, box_class_key);
        }
        if self.whole_stats.with_boxes > 0 {
            stats.with_boxes = stats.pictures;
        }
        Ok(pictures)
    }
}

/// What the whole's scan has of one record's feature.
#[derive(Clone, Copy)]
struct KnownValue<'a> {
    sizes: FeatureSizes,
    list: Option<List<'a>>,
}

/// Unlike a cursor, it may be asked for one position several times in a row.
struct ValueFinder<'a> {
    sizes: FeatureCursor<'a>,
    lists: Option<FeatureCursor<'a>>,
    last_position: Option<u32>,
    last_value: Option<KnownValue<'a>>,
}

impl<'a> ValueFinder<'a> {
    fn new(group: &'a FeatureGroup, key: &FeatureKey, wants_lists: bool) -> Self {
        let lists = wants_lists.then(|| group.cursor(key));
        Self { sizes: group.cursor(key), lists, last_position: None, last_value: None }
    }

    fn at(&mut self, position: u32) -> Option<KnownValue<'a>> {
        if self.last_position != Some(position) {
            let list = self.lists.as_mut().and_then(|lists| lists.list_at(position));
            self.last_value = self.sizes.sizes_at(position).map(|&sizes| KnownValue { sizes, list });
            self.last_position = Some(position);
        }
        self.last_value
    }
}
