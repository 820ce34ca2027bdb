//! Scanning a run of records, and what is kept of each of them.

use prost::encoding::encode_varint;

use super::checks;
use super::key_stats::KeyStats;
use super::problems::Problem;
use super::stats::{Key, Stats};
use crate::container::Payload;
use crate::meaning::{Array, BoundingBox, Class, DType, FileType, Form, Meaning, Rules, interpret, is_plain};
use crate::message::{Arena, Feature, Kind, List, Message, Value};
use crate::record::{Media, Reading, media_of};
use crate::render::{annotate, json};
use crate::runtime::cache::Weigh;
use crate::runtime::{limits, text};

/// A key whose values take no more than this share of the records is narrow, and is kept.
const NARROW_SHARE: u64 = 32;
const KEY_BYTES: usize = 4096;

/// The measures of one record's feature, from which the size of its row in any file follows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    pub values: u64,
    pub steps: u64,
    /// Of its arrays.
    pub elements: u64,
    /// The size of its bytes values, or of its numbers in their own type.
    pub stored: u64,
    /// The size of its text as JSON.
    pub json: u64,
    pub media: Option<Media>,
}

/// What the exports need of a record with a picture.
pub struct Target {
    /// Its record's place in the part.
    pub position: u32,
    pub file_type: FileType,
    pub size: u64,
    pub width: u64,
    pub height: u64,
    pub annotated_size: Option<u64>,
    pub class: Option<Class>,
    /// None if they cannot be written out: their lists are uneven, or hold NaN.
    pub boxes: Option<Vec<BoundingBox>>,
}

pub(super) struct Column {
    pub key: Key,
    /// Runs of equal cells: the place in the part after each run, and its cell. Records past the
    /// last run lack the key.
    pub size_runs: Vec<(u32, Option<Cell>)>,
    /// The lists of a narrow key, each after its size, so that reading them reads no record.
    pub inline_values: Option<(Kind, Vec<u8>)>,
}

#[derive(Default)]
pub(super) struct Part {
    /// Sorted by key.
    pub features: Vec<Column>,
    /// By the record's place in the part.
    pub pictures: Vec<Target>,
}

impl Weigh for Part {
    fn weight(&self) -> usize {
        let kept = |column: &Column| column.inline_values.as_ref().map_or(0, |kept| kept.1.capacity());
        let columns = self
            .features
            .iter()
            .map(|it| 256 + it.key.name.len() + size_of_val(&it.size_runs[..]) + kept(it));
        let targets = self.pictures.iter().map(|it| 256 + 2 * it.boxes.as_deref().map_or(0, size_of_val));
        columns.chain(targets).sum()
    }
}

fn json_size(text: &Value, scratch: &mut Vec<u8>) -> u64 {
    scratch.clear();
    json::text_value(text, scratch);
    scratch.len() as u64
}

impl Cell {
    /// None if the feature has no kind.
    fn of(index: usize, value: &Value, meaning: &Meaning, scratch: &mut Vec<u8>) -> Option<Self> {
        let mut cell =
            Self { steps: if value.is_steps() { value.lists().len() as u64 } else { 0 }, ..Self::default() };
        for list in value.lists() {
            cell.values += list.len() as u64;
            cell.stored += Self::stored_size(list);
        }
        match meaning.form {
            Form::Nothing => return None,
            Form::Text => cell.json = json_size(value, scratch),
            _ => {
                // Were it empty in every record, it would count as text.
                cell.json = if cell.values == 0 { json_size(value, scratch) } else { 0 };
                cell.elements = meaning.arrays().map(Array::elements).sum();
                cell.media = media_of(index, meaning).map(|media| media.0);
            }
        }
        Some(cell)
    }

    #[inline]
    pub fn stored_size(list: &List) -> u64 {
        match list.kind() {
            Some(Kind::Bytes) | None => list.strings().map(|bytes| bytes.len() as u64).sum(),
            Some(kind) => list.len() as u64 * DType::from(kind).size(),
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.steps += other.steps;
        self.elements += other.elements;
        self.stored += other.stored;
        self.json += other.json;
    }
}

struct KeyScanner {
    column: Column,
    stats: KeyStats,
    is_wide: bool,
    /// The kind and size that it last had, if that was in a plain record.
    plain_measures: Option<(Option<Kind>, u64)>,
}

impl KeyScanner {
    fn add_cell(&mut self, place: u32, cell: Cell) {
        let runs = &mut self.column.size_runs;
        match runs.last_mut() {
            Some((end, last)) if *end == place && *last == Some(cell) => *end += 1,
            last => {
                if last.map_or(0, |run| run.0) < place {
                    runs.push((place, None));
                }
                runs.push((place + 1, Some(cell)));
            }
        }
    }

    /// Gives this place the cell of the place before, if that has one.
    #[inline]
    fn repeat_cell(&mut self, place: u32) -> Option<Cell> {
        let (end, cell) = self.column.size_runs.last_mut().filter(|run| run.0 == place)?;
        *end += 1;
        *cell
    }

    #[inline]
    fn keep(&mut self, value: &Value, is_numbers_or_text: bool, room: usize, scratch: &mut Vec<u8>) {
        if self.is_wide {
            return;
        }
        if let (true, Value::List(list)) = (is_numbers_or_text, value)
            && let Some(kind) = list.kind()
            && let (kept_kind, kept) = self.column.inline_values.get_or_insert_with(|| (kind, Vec::new()))
            && *kept_kind == kind
            && kept.len() + list.packed_size() <= room
        {
            scratch.clear();
            list.pack(scratch);
            encode_varint(scratch.len() as u64, kept);
            kept.extend_from_slice(scratch);
        } else {
            (self.is_wide, self.column.inline_values) = (true, None);
        }
    }
}

pub(super) struct PartScanner<'r> {
    rules: &'r Rules,
    first: u64,
    /// Bytes that one narrow key may take.
    room: usize,
    /// Sorted by key, and boxed so that inserting moves little.
    #[allow(clippy::vec_box)]
    keys: Vec<Box<KeyScanner>>,
    targets: Vec<Target>,
    stats: Stats,
    damaged: Vec<u64>,
    scratch: Vec<u8>,
}

impl<'r> PartScanner<'r> {
    pub fn new(rules: &'r Rules, first: u64, bytes: u64) -> Self {
        let (room, stats) = ((bytes / NARROW_SHARE).max(256) as usize, Stats::default());
        Self {
            rules,
            first,
            room,
            keys: Vec::new(),
            targets: Vec::new(),
            stats,
            damaged: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn add(&mut self, number: u64, payload: Payload, offset: impl FnOnce() -> u64) {
        self.stats.records += 1;
        let stored = match payload {
            Ok(stored) => stored,
            Err(damage) => {
                self.stats.damaged += 1;
                self.damaged.push(number);
                return self.problem(Problem::Damage, number, || format!("at offset {}, {damage}", offset()));
            }
        };
        let arena = Arena::default();
        let message = self.rules.parser.parse(&stored, &arena);
        let name = message.message_type.name();
        match self.stats.message_types.get_mut(name) {
            Some(count) => *count += 1,
            None => drop(self.stats.message_types.insert(name.into(), 1)),
        }
        if is_plain(&message, self.rules) {
            return self.add_features(number, &message, None);
        }
        let reading = Reading::of(message, self.rules);
        self.add_features(number, &reading.message, Some(&reading.meanings));
        checks::check(&reading, self.rules, &mut |problem, cause| self.problem(problem, number, || cause));
        self.add_target((number - self.first) as u32, reading);
    }

    /// A plain record comes without meanings. Its features mostly repeat the measures of the record before.
    #[inline]
    fn add_features(&mut self, number: u64, message: &Message, meanings: Option<&[Meaning]>) {
        let (place, mut cursor) = ((number - self.first) as u32, 0);
        for (index, feature) in message.features.iter().enumerate() {
            let Some(at) = self.find(feature, cursor) else { continue };
            let (key, value) = (&mut self.keys[at], &feature.value);
            let measures = value
                .lists()
                .first()
                .filter(|_| meanings.is_none())
                .map(|list| (list.kind(), Cell::stored_size(list)));
            let is_finite = if measures.is_some()
                && key.plain_measures == measures
                && let Some(cell) = key.repeat_cell(place)
            {
                key.keep(value, true, self.room, &mut self.scratch);
                key.stats.add_plain_again(number, &value.lists()[0], &cell)
            } else {
                let own = meanings.is_none().then(|| interpret(message, feature, self.rules));
                let Some(meaning) = own.as_ref().or_else(|| meanings?.get(index)) else { continue };
                let cell = Cell::of(index, value, meaning, &mut self.scratch);
                if let Some(cell) = cell {
                    key.add_cell(place, cell);
                    key.keep(
                        value,
                        matches!(meaning.form, Form::Numbers(_) | Form::Text),
                        self.room,
                        &mut self.scratch,
                    );
                }
                key.stats.add(number, value, meaning, cell.as_ref())
            };
            (key.plain_measures, cursor) = (measures, at + 1);
            if !is_finite {
                self.problem(Problem::NotFinite, number, || {
                    format!("{} holds NaN or infinity", text::excerpt(feature.key, 80))
                });
            }
        }
    }

    fn problem(&mut self, problem: Problem, record: u64, cause: impl FnOnce() -> String) {
        self.stats.problems.entry(problem).or_default().add(record, cause);
    }

    /// The place of a key's scanner. Records mostly have the same keys, so `guess` is mostly right.
    #[inline]
    fn find(&mut self, feature: &Feature, guess: usize) -> Option<usize> {
        let wanted = (feature.key, feature.value.is_steps());
        let order = |key: &KeyScanner| (&key.column.key.name[..], key.column.key.is_steps).cmp(&wanted);
        if self.keys.get(guess).is_some_and(|key| order(key).is_eq()) {
            return Some(guess);
        }
        let at = match self.keys.binary_search_by(|key| order(key)) {
            Ok(at) => return Some(at),
            Err(at) => at,
        };
        self.stats.has_more_keys |=
            self.keys.len() == limits::KEYS_IN_SCHEMA || feature.key.len() > KEY_BYTES;
        if at == limits::KEYS_IN_SCHEMA || feature.key.len() > KEY_BYTES {
            return None;
        }
        let column = Column {
            key: Key { name: wanted.0.into(), is_steps: wanted.1 },
            size_runs: Vec::new(),
            inline_values: None,
        };
        self.keys.truncate(limits::KEYS_IN_SCHEMA - 1);
        self.keys.insert(
            at,
            KeyScanner {
                column,
                stats: KeyStats::new(self.rules.is_class_key(feature.key)),
                is_wide: false,
                plain_measures: None,
            }
            .into(),
        );
        Some(at)
    }

    fn add_target(&mut self, place: u32, Reading { meanings, scene, .. }: Reading) {
        let Some(feature) = scene.picture else { return };
        let Some((Media::File { file_type, size }, _)) = media_of(feature, &meanings[feature]) else {
            return;
        };
        let Some((pixels, [height, width, _])) =
            meanings[feature].array().and_then(|it| Some((it, it.as_image()?)))
        else {
            return;
        };
        let annotated_size = scene.is_annotated(&meanings).then(|| annotate::size(pixels));
        let stats = &mut self.stats;
        stats.pictures += 1;
        stats.annotated += u64::from(annotated_size.is_some());
        stats.with_boxes += u64::from(scene.boxes.is_some());
        scene.class.iter().for_each(|class| stats.classes.add(scene.class_key, class, 1));
        let is_usable = |boxes: &Vec<BoundingBox>| {
            !scene.is_uneven && boxes.iter().flat_map(|it| it.corners).all(f64::is_finite)
        };
        let boxes = Some(scene.boxes.unwrap_or_default()).filter(is_usable);
        stats.with_unusable_boxes += u64::from(boxes.is_none());
        boxes
            .iter()
            .flatten()
            .for_each(|object| stats.box_classes.add(scene.box_class_key, &object.class, 1));
        self.targets.push(Target {
            position: place,
            file_type,
            size,
            width,
            height,
            annotated_size,
            class: scene.class,
            boxes,
        });
    }

    /// The part, its statistics and its damaged records.
    pub fn finish(mut self) -> (Part, Stats, Vec<u64>) {
        let mut part = Part { features: Vec::new(), pictures: self.targets };
        for key in self.keys {
            self.stats.keys.insert(key.column.key.clone(), key.stats);
            part.features.push(key.column);
        }
        (part, self.stats, self.damaged)
    }
}
