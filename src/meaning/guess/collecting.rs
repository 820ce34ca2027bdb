//! Which features get a guess, and gathering the sample for each from a dataset's first records.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sample::{FEWEST_BASE64_BYTES, Sample, SampledValue, Sibling, SiblingKind};
use crate::meaning::{Content, DType, Form, Meaning, Origin, Reading, numbers, step_in_a_stack};
use crate::message::{BARE_KEY, Feature, FeatureKey, Kind, List, Message, MessageType, Role};

/// Fewer numbers show no shape.
pub const FEWEST_NUMBERS: usize = 16;
/// Of lists of values, about so many are taken from all records together.
const VALUES_WANTED: usize = 32;
/// The bytes that are made of all lists of numbers together. The rest are only counted.
const NUMBER_BYTES: usize = 12 << 20;
const MOST_SIBLINGS: usize = 48;
const MOST_ENTRIES: usize = 6;
/// So much of a text is looked at, to tell that it is no base64.
const BASE64_PROBE_BYTES: usize = 256;

/// One key's feature in one record.
#[derive(Clone, Copy)]
pub struct Occurrence<'r, 'a> {
    pub message: &'r Message<'a>,
    pub feature: &'r Feature<'a>,
    meaning: &'r Meaning<'a>,
    is_undescribed: bool,
}

/// Whether a feature is raw bytes or a flat list of which nothing says more. It is quick to tell.
pub fn is_undescribed(reading: &Reading, position: usize) -> bool {
    let Feature { key, value } = &reading.message.features[position];
    let meaning = &reading.meanings[position];
    if meaning.origin != Origin::Stored || meaning.note.is_some() || meaning.sample_rate.is_some() {
        return false;
    }
    let is_list_of_labels = meaning.is_list && !value.is_steps();
    let has_such_values = match &meaning.form {
        Form::Numbers(_) => !is_list_of_labels && value.lists()[0].len() >= FEWEST_NUMBERS,
        Form::Octets(array) => array.elements() >= FEWEST_NUMBERS as u64,
        Form::Text => value.lists().iter().flat_map(List::strings).next().is_some_and(may_be_base64),
        Form::One(_) | Form::Many { .. } => {
            let is_opaque =
                meaning.items().first().is_some_and(|item| matches!(item.content, Content::Opaque));
            is_opaque && !reading.message.has_inner_fields(key)
        }
        Form::Nothing | Form::Ragged(_) | Form::Unsorted => false,
    };
    has_such_values && reading.message.role(position) != Role::Positional
}

fn may_be_base64(text: &[u8]) -> bool {
    let is_in_alphabet = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_=\r\n".contains(byte);
    text.len() >= FEWEST_BASE64_BYTES && text.iter().take(BASE64_PROBE_BYTES).all(is_in_alphabet)
}

/// Each key that is undescribed in most of the records that have values for it, with those records.
pub fn undescribed_keys<'r, 'a>(readings: &'r [Reading<'a>]) -> Vec<(FeatureKey, Vec<Occurrence<'r, 'a>>)> {
    let mut by_key = BTreeMap::<FeatureKey, Vec<Occurrence>>::new();
    for reading in readings {
        for (position, feature) in reading.message.features.iter().enumerate() {
            // The guess for a stack holds for its steps.
            if is_undescribed(reading, position) && step_in_a_stack(feature, &reading.message).is_none() {
                by_key.entry(FeatureKey::of(feature)).or_default();
            }
        }
    }
    // A hint for the bare key makes every unknown message a plain value.
    let unknown = readings.iter().filter(|reading| reading.message.message_type == MessageType::Numbered);
    if 2 * unknown.count() >= readings.len() {
        by_key.remove(&FeatureKey::new(BARE_KEY));
    }
    // One hint is for both, and the plain feature is mostly just a lone step.
    let feature_lists: Vec<FeatureKey> = by_key.keys().filter(|key| key.is_steps()).cloned().collect();
    for key in feature_lists {
        by_key.remove(&FeatureKey::new(key.name()));
    }
    for (key, occurrences) in &mut by_key {
        occurrences.extend(readings.iter().filter_map(|reading| Occurrence::of(key, reading)));
    }
    by_key.retain(|_, occurrences| {
        let undescribed = occurrences.iter().filter(|occurrence| occurrence.is_undescribed).count();
        2 * undescribed > occurrences.len()
    });
    by_key.into_iter().collect()
}

impl<'r, 'a> Occurrence<'r, 'a> {
    /// None if the record has no values for the key.
    fn of(key: &FeatureKey, reading: &'r Reading<'a>) -> Option<Self> {
        let position = key.position_in(&reading.message)?;
        let feature = &reading.message.features[position];
        let has_values = feature.value.lists().iter().any(|list| !list.is_empty());
        let meaning = &reading.meanings[position];
        let is_undescribed = is_undescribed(reading, position);
        has_values.then_some(Self { message: &reading.message, feature, meaning, is_undescribed })
    }

    pub fn is_numbers(&self) -> bool {
        matches!(self.meaning.form, Form::Numbers(_) | Form::Ragged(_))
    }

    fn list_type(&self) -> Option<DType> {
        match &self.meaning.form {
            Form::Numbers(array) | Form::Ragged(array) | Form::Octets(array) => Some(array.dtype),
            _ => None,
        }
    }

    /// At most `wanted` of its values or steps, from all over.
    fn values(&self, wanted: usize, number_bytes_left: &mut usize) -> Vec<SampledValue<'a>> {
        let lists = self.feature.value.lists();
        let strings = lists.iter().flat_map(List::strings);
        let mut values = Vec::new();
        if matches!(self.meaning.form, Form::Octets(_)) {
            let bytes: Vec<u8> = strings.flatten().copied().collect();
            values.push(SampledValue { size: bytes.len() as u64, bytes: bytes.into() });
        } else if let Some(dtype) = self.list_type() {
            for list in lists.iter().step_by(lists.len().div_ceil(wanted)) {
                values.push(numbers_as_bytes(list, dtype, number_bytes_left));
            }
        } else {
            let count: usize = lists.iter().map(List::len).sum();
            for bytes in strings.step_by(count.div_ceil(wanted)) {
                values.push(SampledValue { size: bytes.len() as u64, bytes: Cow::Borrowed(bytes) });
            }
        }
        values.retain(|value| value.size > 0);
        values
    }
}

fn numbers_as_bytes(list: &List, dtype: DType, bytes_left: &mut usize) -> SampledValue<'static> {
    let mut bytes = Vec::new();
    for number in numbers(list).take(*bytes_left / dtype.size() as usize) {
        dtype.put(number, &mut bytes);
    }
    *bytes_left -= bytes.len();
    SampledValue { size: list.len() as u64 * dtype.size(), bytes: bytes.into() }
}

/// Some occurrence is undescribed. Those that are unlike it are left out.
pub fn sample_of<'a>(key: &FeatureKey, occurrences: &[Occurrence<'_, 'a>]) -> Sample<'a> {
    let first = occurrences.iter().find(|it| it.is_undescribed).expect("most of them are undescribed");
    let is_alike =
        |it: &&Occurrence| it.meaning.origin == Origin::Stored && it.list_type() == first.list_type();
    let alike: Vec<&Occurrence> = occurrences.iter().filter(is_alike).collect();

    let mut sample = Sample {
        key: String::from_utf8_lossy(key.name()).into(),
        list_type: first.list_type(),
        is_text: alike.iter().all(|it| matches!(it.meaning.form, Form::Text)),
        ..Sample::default()
    };
    let mut messages = Vec::new();
    let mut number_bytes_left = NUMBER_BYTES;
    for occurrence in &alike {
        for value in occurrence.values(VALUES_WANTED.div_ceil(alike.len()), &mut number_bytes_left) {
            sample.values.push(value);
            messages.push(occurrence.message);
        }
    }
    // Each step has siblings of its own, and one hint cannot name them all.
    if first.message.role_of(first.feature) != Role::Stacked {
        sample.siblings = siblings_of(key.name(), first.message, &messages);
    }
    sample
}

/// `messages` has the record of each sampled value. Of many siblings, those with the nearest keys are taken.
fn siblings_of(key: &[u8], first: &Message, messages: &[&Message]) -> Vec<Sibling> {
    let shared_bytes = |other: &[u8]| other.iter().zip(key).take_while(|(a, b)| a == b).count();
    let mut others: Vec<&Feature> = first.features.iter().filter(|other| other.key != key).collect();
    others.sort_by_key(|other| Reverse(shared_bytes(other.key)));

    let mut siblings = Vec::new();
    for other in others {
        let (Some(list), Ok(name)) = (first.list(other.key), str::from_utf8(other.key)) else { continue };
        for kind in ways_to_state_a_size(&list) {
            let sizes = messages.iter().map(|message| stated_size(kind, &message.list(name)?));
            if let Some(sizes) = sizes.collect() {
                siblings.push(Sibling { key: name.into(), kind, sizes });
            }
        }
        if siblings.len() >= MOST_SIBLINGS {
            break;
        }
    }
    siblings
}

fn ways_to_state_a_size(list: &List) -> Vec<SiblingKind> {
    let of = list.len();
    match list.kind() {
        Some(Kind::Int64) if of == 1 => vec![SiblingKind::Number],
        Some(Kind::Int64) if of <= MOST_ENTRIES => {
            (0..of).map(|index| SiblingKind::Entry { index, of }).chain([SiblingKind::Length]).collect()
        }
        _ if of > 1 => vec![SiblingKind::Length],
        _ => Vec::new(),
    }
}

fn stated_size(kind: SiblingKind, list: &List) -> Option<u64> {
    let size = match kind {
        SiblingKind::Number if list.len() == 1 => list.ints().next()?,
        SiblingKind::Entry { index, of } if list.len() == of => list.ints().nth(index)?,
        SiblingKind::Length => list.len() as i64,
        _ => return None,
    };
    u64::try_from(size).ok().filter(|&size| size > 0)
}
