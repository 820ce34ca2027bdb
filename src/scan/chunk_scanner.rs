//! Scanning a run of neighbouring records.

use std::ops::Range;

use super::chunk::{LabelledPicture, ScanChunk};
use super::key_scanner::{CurrentRecord, KeyScanner};
use super::key_stats::{Finiteness, KeyStats};
use super::norms::{Norms, OddFeature, OddRecords};
use super::problem::Problem;
use super::sizes::FeatureSizes;
use super::stats::Stats;
use super::{checks, inline};
use crate::container::Shard;
use crate::error::Result;
use crate::meaning::{Reading, Rules, interpret, is_plain};
use crate::message::{Arena, Feature, FeatureKey, Message, Role};
use crate::render::annotate;
use crate::render::media::Media;
use crate::runtime::{limits, text};

pub(super) struct ScannedRun {
    pub chunk: ScanChunk,
    pub stats: Stats,
    /// By their numbers in the shard.
    pub damaged: Vec<u64>,
}

pub(super) fn scan_run(
    shard: &Shard,
    records: Range<u64>,
    rules: &Rules,
    norms: &Norms,
) -> Result<ScannedRun> {
    shard.reach(records.end - 1)?;
    let record_bytes = shard.bytes_of(&records);
    let mut scanner = ChunkScanner {
        rules,
        norms,
        damaged: Vec::new(),
        inline_room: inline::room_for_a_key(record_bytes),
        keys: Vec::new(),
        next_key: 0,
        pictures: Vec::new(),
        stats: Stats::default(),
        scratch: Vec::new(),
    };
    shard.read(records.clone(), |number, payload| {
        scanner.stats.records += 1;
        match payload {
            Ok(payload) => {
                let position = (number - records.start) as u32;
                scanner.add(CurrentRecord { number, position }, &payload);
            }
            Err(damage) => {
                let offset = shard.origin(number).locate().offset();
                scanner.leave_out(Problem::Damage, number, format!("at offset {offset}, {damage}"));
            }
        }
        Ok(())
    })?;

    let ChunkScanner { keys, pictures, mut stats, damaged, .. } = scanner;
    let mut features = Vec::with_capacity(keys.len());
    for key in keys {
        stats.keys.insert(key.summary.key.clone(), key.stats);
        features.push(key.summary);
    }
    inline::limit_total(&mut features, stats.records, record_bytes);
    Ok(ScannedRun { chunk: ScanChunk { features, pictures }, stats, damaged })
}

struct ChunkScanner<'r> {
    rules: &'r Rules,
    norms: &'r Norms,
    damaged: Vec<u64>,
    /// The bytes that one key's values may take inline.
    inline_room: usize,
    /// Sorted by key.
    #[allow(clippy::vec_box, reason = "inserting a key should move little")]
    keys: Vec<Box<KeyScanner>>,
    /// Records mostly have the same keys, so this is mostly the position of the next feature's.
    next_key: usize,
    pictures: Vec<LabelledPicture>,
    /// Without its keys, until the end.
    stats: Stats,
    scratch: Vec<u8>,
}

impl ChunkScanner<'_> {
    fn add(&mut self, record: CurrentRecord, payload: &[u8]) {
        let arena = Arena::default();
        let mut message = self.rules.parse(payload, &arena);
        self.next_key = 0;
        if self.norms.is_empty() && is_plain(&message, self.rules) {
            self.count_type(&message);
            self.add_plain_record(record, &message);
            return;
        }
        self.norms.fold_lone_steps(&mut message);
        let mut reading = Reading::of(message, self.rules);
        let mut odd_features = self.norms.apply(&mut reading);
        if self.norms.odd_records == OddRecords::LeftOut && !odd_features.is_empty() {
            self.leave_out(Problem::MeaningChanges, record.number, odd_features.remove(0).cause);
            return;
        }
        self.count_type(&reading.message);
        self.add_record(record, reading, &odd_features);
    }

    fn leave_out(&mut self, problem: Problem, record: u64, cause: String) {
        self.report(problem, record, || cause);
        self.stats.damaged += 1;
        self.damaged.push(record);
    }

    #[inline]
    fn count_type(&mut self, message: &Message) {
        let type_name = message.message_type.name();
        if let Some(count) = self.stats.message_types.get_mut(type_name) {
            *count += 1;
        } else {
            self.stats.message_types.insert(type_name.into(), 1);
        }
    }

    fn add_record(&mut self, record: CurrentRecord, reading: Reading, odd_features: &[OddFeature]) {
        for (index, (feature, meaning)) in reading.message.features.iter().zip(&reading.meanings).enumerate()
        {
            let role = reading.message.role(index);
            if !self.takes(role) {
                continue;
            }
            let Some(position) = self.find_or_add_key(feature, role) else { continue };
            if let Ok(found) = odd_features.binary_search_by_key(&index, |odd| odd.position) {
                let cause = &odd_features[found].cause;
                self.keys[position].add_odd(record, &feature.value, meaning, cause, &mut self.scratch);
                continue;
            }
            let finiteness = self.keys[position].add(record, &feature.value, meaning, &mut self.scratch);
            if role != Role::Tagged && !role.is_extra() {
                self.report_unless_finite(finiteness, record, feature);
            }
        }
        checks::check(&reading, self.rules, &mut |problem, cause| {
            self.report(problem, record.number, || cause)
        });
        self.add_picture(record, reading);
    }

    /// Whether a feature is scanned. The items of repeated messages count once: folded, or by position.
    fn takes(&self, role: Role) -> bool {
        let left_out = if self.rules.scans_by_position { Role::Folded } else { Role::Positional };
        role != left_out
    }

    /// Tables repeat one layout millions of times, and interpreting would be most of their scan.
    #[inline]
    fn add_plain_record(&mut self, record: CurrentRecord, message: &Message) {
        for feature in &message.features {
            let Some(position) = self.find_or_add_key(feature, Role::Stored) else { continue };
            let key = &mut self.keys[position];
            let list = &feature.value.lists()[0];
            let meaning = || interpret(message, feature, self.rules);
            let finiteness = match key.sizes_if_as_before(record, list) {
                Some(sizes) => {
                    debug_assert_eq!(
                        Some(sizes),
                        FeatureSizes::of(&feature.value, &meaning(), &mut Vec::new())
                    );
                    key.add_repeated(record, list, &sizes, &mut self.scratch)
                }
                None => key.add(record, &feature.value, &meaning(), &mut self.scratch),
            };
            key.expect_repeats_of(list);
            self.report_unless_finite(finiteness, record, feature);
        }
    }

    #[inline]
    fn report_unless_finite(&mut self, finiteness: Finiteness, record: CurrentRecord, feature: &Feature) {
        if finiteness == Finiteness::SomeNotFinite {
            let cause = || format!("{} holds NaN or infinity", text::excerpt(feature.key, 80));
            self.report(Problem::NotFinite, record.number, cause);
        }
    }

    fn report(&mut self, problem: Problem, record: u64, cause: impl FnOnce() -> String) {
        self.stats.problems.entry(problem).or_default().add(record, cause);
    }

    /// The position of a feature's scanner. None if the key is over a limit of the schema.
    #[inline]
    fn find_or_add_key(&mut self, feature: &Feature, role: Role) -> Option<usize> {
        let is_steps = feature.value.is_steps();
        let order = |scanner: &KeyScanner| {
            let key = &scanner.summary.key;
            key.name[..].cmp(feature.key).then(key.is_steps.cmp(&is_steps))
        };
        let position = if self.keys.get(self.next_key).is_some_and(|scanner| order(scanner).is_eq()) {
            self.next_key
        } else {
            match self.keys.binary_search_by(|scanner| order(scanner)) {
                Ok(position) => position,
                Err(position) => self.add_key(position, feature, role)?,
            }
        };
        self.next_key = position + 1;
        let stats = &mut self.keys[position].stats;
        stats.role = stats.role.min(role);
        Some(position)
    }

    /// Past the limit, the first keys in byte order are kept, so that all chunks agree on which.
    #[cold]
    fn add_key(&mut self, position: usize, feature: &Feature, role: Role) -> Option<usize> {
        if feature.key.len() > limits::KEY_BYTES_IN_SCHEMA || position == limits::KEYS_IN_SCHEMA {
            self.stats.has_more_keys = true;
            return None;
        }
        if self.keys.len() == limits::KEYS_IN_SCHEMA {
            self.stats.has_more_keys = true;
            self.keys.pop();
        }
        let stats = KeyStats::new(self.rules.is_class_key(feature.key), role);
        let scanner = KeyScanner::new(FeatureKey::of(feature), stats, self.inline_room);
        self.keys.insert(position, Box::new(scanner));
        Some(position)
    }

    fn add_picture(&mut self, record: CurrentRecord, reading: Reading) {
        let Reading { meanings, scene, .. } = reading;
        let Some(feature) = scene.picture else { return };
        let Some(Media::File { file_type, size }) = Media::of(&meanings[feature]) else { return };
        let Some(pixels) = meanings[feature].array() else { return };
        let Some([height, width, _]) = pixels.as_image() else { return };

        let annotated_size = scene.is_annotated(&meanings).then(|| annotate::size(pixels));
        if scene.boxes.is_some() {
            self.stats.with_boxes += 1;
        }
        let boxes = scene.boxes.unwrap_or_default();
        let are_usable =
            !scene.is_uneven && boxes.iter().flat_map(|object| object.corners).all(f64::is_finite);
        let picture = LabelledPicture {
            position: record.position,
            file_type,
            size,
            width,
            height,
            annotated_size,
            class: scene.class,
            boxes: are_usable.then_some(boxes),
        };
        self.stats.add_picture(&picture, scene.class_key, scene.box_class_key);
        self.pictures.push(picture);
    }
}
