//! Following one key through the records of a chunk.

use prost::encoding::encode_varint;

use super::chunk::{FeatureSummary, PackedLists, SizeRun};
use super::key_stats::{Finiteness, KeyStats};
use super::sizes::{FeatureSizes, stored_size};
use crate::meaning::{Form, Meaning};
use crate::message::{FeatureKey, Kind, List, Value};

/// The record that is being scanned.
#[derive(Clone, Copy)]
pub(super) struct CurrentRecord {
    /// In its shard.
    pub number: u64,
    /// In its chunk.
    pub position: u32,
}

pub(super) struct KeyScanner {
    pub summary: FeatureSummary,
    pub stats: KeyStats,
    /// The bytes that its values may take inline. None once they have turned out not to fit.
    inline_room: Option<usize>,
    /// The kind that it last had, if that was in a plain record.
    plain_kind: Option<Kind>,
}

impl KeyScanner {
    pub fn new(key: FeatureKey, stats: KeyStats, inline_room: usize) -> Self {
        Self {
            summary: FeatureSummary {
                key,
                size_runs: Vec::new(),
                inline_values: None,
                odd_positions: Vec::new(),
            },
            stats,
            inline_room: Some(inline_room),
            plain_kind: None,
        }
    }

    pub fn add(
        &mut self,
        record: CurrentRecord,
        value: &Value,
        meaning: &Meaning,
        scratch: &mut Vec<u8>,
    ) -> Finiteness {
        self.plain_kind = None;
        let sizes = FeatureSizes::of(value, meaning, scratch);
        if let Some(sizes) = sizes {
            self.add_sizes(record.position, sizes);
            match (value, &meaning.form) {
                (Value::List(list), Form::Numbers(_) | Form::Text) => self.keep_inline(list, scratch),
                _ => self.give_up_inline(),
            }
        }
        self.stats.add(record.number, value, meaning, sizes.as_ref())
    }

    /// [`Self::add`] for an odd value.
    pub fn add_odd(
        &mut self,
        record: CurrentRecord,
        value: &Value,
        meaning: &Meaning,
        cause: &str,
        scratch: &mut Vec<u8>,
    ) {
        let sizes = FeatureSizes::of(value, meaning, scratch).expect("an odd value has a kind").set_aside();
        self.plain_kind = None;
        self.add_sizes(record.position, sizes);
        self.give_up_inline();
        self.summary.odd_positions.push(record.position);
        self.stats.add_odd(record.number, value, meaning, &sizes, cause);
    }

    /// [`Self::add`] for a record that the scan of a whole dataset knows.
    pub fn add_known(
        &mut self,
        record: CurrentRecord,
        whole: &KeyStats,
        sizes: &FeatureSizes,
        list: Option<&List>,
        scratch: &mut Vec<u8>,
    ) {
        self.add_sizes(record.position, *sizes);
        match list {
            Some(list) => self.keep_inline(list, scratch),
            None => self.give_up_inline(),
        }
        self.stats.add_known(record.number, whole, sizes, list);
    }

    /// Notes that the list just added was one of a plain record, so that the next may repeat it.
    pub fn expect_repeats_of(&mut self, list: &List) {
        self.plain_kind = list.kind();
    }

    /// The sizes of the record before, if both are plain and this list has the same kind and bytes.
    /// In a plain record nothing else bears on the sizes.
    #[inline]
    pub fn sizes_if_as_before(&self, record: CurrentRecord, list: &List) -> Option<FeatureSizes> {
        let last_run = self.summary.size_runs.last()?;
        let sizes = last_run.sizes?;
        let is_as_before = last_run.end == record.position
            && self.plain_kind.is_some()
            && self.plain_kind == list.kind()
            && sizes.stored == stored_size(list);
        is_as_before.then_some(sizes)
    }

    /// [`Self::add`], for a list that has [`Self::sizes_if_as_before`].
    #[inline]
    pub fn add_repeated(
        &mut self,
        record: CurrentRecord,
        list: &List,
        sizes: &FeatureSizes,
        scratch: &mut Vec<u8>,
    ) -> Finiteness {
        let kind = self.plain_kind.expect("the list repeats one of some kind");
        self.summary.size_runs.last_mut().expect("the list repeats the last run").end += 1;
        self.keep_inline(list, scratch);
        self.stats.add_repeated(record.number, kind, list, sizes)
    }

    fn add_sizes(&mut self, position: u32, sizes: FeatureSizes) {
        let runs = &mut self.summary.size_runs;
        if let Some(last) = runs.last_mut()
            && last.end == position
            && last.sizes == Some(sizes)
        {
            last.end += 1;
            return;
        }
        let covered = runs.last().map_or(0, |run| run.end);
        if covered < position {
            runs.push(SizeRun { end: position, sizes: None });
        }
        runs.push(SizeRun { end: position + 1, sizes: Some(sizes) });
    }

    #[inline]
    fn keep_inline(&mut self, list: &List, scratch: &mut Vec<u8>) {
        let Some(room) = self.inline_room else { return };
        let kind = list.kind().expect("a list with sizes has a kind");
        let lists = self.summary.inline_values.get_or_insert(PackedLists { kind, bytes: Vec::new() });
        if lists.kind != kind || lists.bytes.len() + list.packed_size() > room {
            self.give_up_inline();
            return;
        }
        scratch.clear();
        list.pack(scratch);
        encode_varint(scratch.len() as u64, &mut lists.bytes);
        lists.bytes.extend_from_slice(scratch);
    }

    fn give_up_inline(&mut self) {
        self.inline_room = None;
        self.summary.inline_values = None;
    }
}
