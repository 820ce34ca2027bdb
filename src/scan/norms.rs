//! What a key means in most records, where it means something else in a few.
//!
//! Only the statistics of a whole dataset tell. So its shards are first scanned with no norms, and
//! those that have an exception are then scanned again with them. That second scan keeps the *odd*
//! values out of their keys' types and shapes, or else leaves out their records. It also takes the only
//! item of a message that is repeated elsewhere for one step.

use xxhash_rust::xxh3::xxh3_128;

use super::key_stats::KeyStats;
use super::nature::Nature;
use super::stats::Stats;
use crate::meaning::{Form, Meaning, Origin, Reading};
use crate::message::{FeatureKey, List, Message, MessageType, Role, Value};
use crate::state::latest;

/// Values of one size are raw bytes, printable by chance, if more than one in this many is not text.
const RAW_BYTES_SHARE: u64 = 10;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum OddRecords {
    /// They keep their rows, which fail only for the key that is odd.
    #[default]
    Kept,
    /// They count as damaged.
    LeftOut,
}

#[derive(Default)]
pub struct Norms {
    /// In the order of the keys.
    norms: Vec<Norm>,
    /// The names, in order, that are folded in some records and plain in others.
    repeated: Vec<Vec<u8>>,
    pub(super) odd_records: OddRecords,
}

struct Norm {
    key: FeatureKey,
    nature: Nature,
    /// It holds numbers in a stated shape, so those that do not fit it are odd.
    is_stated: bool,
}

/// A feature whose value does not have the usual meaning.
pub(super) struct OddFeature {
    /// In its message.
    pub position: usize,
    pub cause: String,
}

impl Norms {
    pub(super) fn of(stats: &Stats, odd_records: OddRecords) -> Self {
        // The fields of an unknown message are our guess, and no record is odd for failing a guess.
        let unknown_messages = stats.message_types.get(MessageType::Numbered.name()).copied().unwrap_or(0);
        if is_majority(unknown_messages, stats.intact_records()) {
            return Self { repeated: repeated_names(stats), ..Self::default() };
        }
        let mut norms = Vec::new();
        for (key, key_stats) in &stats.keys {
            if let Some(norm) = Norm::of(key, key_stats)
                && norm.has_exceptions_in(key_stats)
                && !stats.varies_by_design(key)
                && !key_stats.role.is_extra()
            {
                norms.push(norm);
            }
        }
        Self { norms, repeated: repeated_names(stats), odd_records }
    }

    pub fn is_empty(&self) -> bool {
        self.norms.is_empty() && self.repeated.is_empty()
    }

    pub fn make_values_odd(&self) -> bool {
        !self.norms.is_empty()
    }

    /// Whether records that were scanned with no norms hold an exception.
    pub(super) fn concern(&self, stats: &Stats) -> bool {
        let has_exceptions =
            |norm: &Norm| stats.keys.get(&norm.key).is_some_and(|it| norm.has_exceptions_in(it));
        let is_plain = |name: &Vec<u8>| stats.keys.contains_key(&FeatureKey::new(name.as_slice()));
        self.norms.iter().any(has_exceptions) || self.repeated.iter().any(is_plain)
    }

    pub(super) fn fold_lone_steps(&self, message: &mut Message) {
        if !self.repeated.is_empty() {
            message.fold_lone_steps(|key| self.repeated.binary_search_by(|name| name[..].cmp(key)).is_ok());
        }
    }

    /// What the name of a saved scan gains from them. It is empty if they are.
    pub(super) fn fingerprint(&self) -> Vec<u8> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut spelt = vec![u8::from(self.odd_records == OddRecords::LeftOut)];
        for Norm { key, nature, is_stated } in &self.norms {
            let frozen = (latest::FeatureKey::from(key.clone()), latest::Nature::from(*nature), is_stated);
            spelt.extend(postcard::to_stdvec(&frozen).expect("keys and natures always serialize"));
        }
        for name in &self.repeated {
            spelt.extend(postcard::to_stdvec(name).expect("bytes always serialize"));
        }
        xxh3_128(&spelt).to_le_bytes().into()
    }

    /// Gives the usual meaning to each value that can bear it, and names those that cannot, in order.
    pub(super) fn apply(&self, reading: &mut Reading) -> Vec<OddFeature> {
        let mut odd_features = Vec::new();
        for norm in &self.norms {
            let Some(position) = norm.key.position_in(&reading.message) else { continue };
            let value = &reading.message.features[position].value;
            let meaning = &mut reading.meanings[position];
            let Some(nature) = norm.unusual_nature(value, meaning) else { continue };
            if norm.nature == Nature::Text && is_utf8(value) {
                *meaning = as_text(meaning);
            } else {
                odd_features.push(OddFeature { position, cause: norm.explain(value, nature) });
            }
        }
        odd_features
    }
}

impl Norm {
    /// None if the key has no majority, or one that asks nothing of a value.
    fn of(key: &FeatureKey, stats: &KeyStats) -> Option<Self> {
        let records = stats.records_with_a_nature();
        let nature = stats.commonest_nature()?;
        if !is_majority(stats.records_of(nature), records) {
            return None;
        }
        if matches!(nature, Nature::Opaque | Nature::Strings | Nature::Assorted) {
            return None;
        }
        let is_often_opaque = stats.records_of(Nature::Opaque) * RAW_BYTES_SHARE > records;
        if nature == Nature::Text && is_often_opaque && stats.value_size.fixed().is_some() {
            return None;
        }
        // The few records that fit a hint or the metadata are not the odd ones.
        let is_mostly_stated = is_majority(stats.stated, records);
        if stats.origins.last() >= Some(&Origin::Metadata) && !is_mostly_stated {
            return None;
        }
        let is_stated = is_mostly_stated && matches!(nature, Nature::Numbers(_));
        Some(Self { key: key.clone(), nature, is_stated })
    }

    fn has_exceptions_in(&self, stats: &KeyStats) -> bool {
        let records = stats.records_with_a_nature();
        stats.records_of(self.nature) < records || (self.is_stated && stats.stated < records)
    }

    /// None if the value is as usual. An empty list always is.
    fn unusual_nature(&self, value: &Value, meaning: &Meaning) -> Option<Nature> {
        let values = value.lists().iter().map(|list| list.len() as u64).sum();
        let nature = Nature::of(meaning, values)?;
        let lacks_the_shape = self.is_stated && meaning.origin == Origin::Stored;
        (nature != self.nature || lacks_the_shape).then_some(nature)
    }

    fn explain(&self, value: &Value, nature: Nature) -> String {
        let Self { key, nature: usual, .. } = self;
        if nature == *usual {
            return format!("{key} does not have its stated shape");
        }
        if value.lists().iter().all(|list| super::stored_size(list) == 0) {
            return format!("{key} is empty, but reads as {usual} elsewhere");
        }
        format!("{key} reads as {nature}, but as {usual} elsewhere")
    }
}

fn repeated_names(stats: &Stats) -> Vec<Vec<u8>> {
    let mut names = Vec::new();
    for (key, key_stats) in &stats.keys {
        let is_folded = key.is_steps() && matches!(key_stats.role, Role::Folded | Role::Inner);
        if is_folded && stats.keys.contains_key(&FeatureKey::new(key.name())) {
            names.push(key.name().into());
        }
    }
    names
}

fn is_majority(part: u64, whole: u64) -> bool {
    part > whole / 2
}

fn is_utf8(value: &Value) -> bool {
    value.lists().iter().all(|list| match list {
        List::Bytes(strings) => strings.iter().all(|bytes| str::from_utf8(bytes).is_ok()),
        List::Unset => true,
        _ => false,
    })
}

fn as_text(meaning: &Meaning) -> Meaning<'static> {
    Meaning {
        form: Form::Text,
        origin: Origin::Stored,
        is_list: meaning.is_list,
        sample_rate: None,
        clip_rate: None,
        note: None,
    }
}
