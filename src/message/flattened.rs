//! The features that a message is flattened to, within the limits of one record.

use prost::encoding::encode_varint;

use super::folding::Items;
use super::parser::{RecordLimit, Refusal};
use super::{Arena, BARE_KEY, Feature, Kind, List, Value};
use crate::runtime::limits;

/// A long map key is repeated in the key of everything below it, so a count of keys bounds too little.
const MAX_KEY_BYTES: usize = 256 * limits::KEYS_IN_RECORD;
const LENGTHS_ENDING: &[u8] = b".lengths";

/// `path` is the key of what is added.
pub(super) struct Flattened<'a> {
    pub arena: &'a Arena,
    pub features: Vec<Feature<'a>>,
    key_bytes: usize,
    list_count: usize,
}

impl<'a> Flattened<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, features: Vec::new(), key_bytes: 0, list_count: 0 }
    }

    /// Call it before any work for each of the items. Many items with a key each would take their square.
    pub fn reserve_lists(&mut self, items: &Items) -> Result<(), Refusal> {
        self.list_count += items.lists_for_a_field();
        RecordLimit::Steps.check(self.list_count)
    }

    /// Adds a field, given as a list for each item.
    pub fn add_lists(
        &mut self,
        items: &Items<'a>,
        kind: Kind,
        lists: &[List<'a>],
        path: &[u8],
    ) -> Result<(), Refusal> {
        self.add(path.into(), items.fold(kind, lists, self.arena)?)?;
        self.add_lengths(items, lists.iter().map(List::len), path)
    }

    /// Says how many values each item has, if lying end to end in their steps would hide that.
    pub fn add_lengths(
        &mut self,
        items: &Items<'a>,
        lengths: impl Iterator<Item = usize>,
        path: &[u8],
    ) -> Result<(), Refusal> {
        if !items.is_nested {
            return Ok(());
        }
        let lengths: Vec<usize> = lengths.collect();
        if lengths.iter().all(|&length| length == 1) {
            return Ok(());
        }
        let lists = self.number_lists(Kind::Int64, lengths.into_iter(), |length, packed| {
            encode_varint(length as u64, packed);
            Ok(())
        })?;
        self.add([path, LENGTHS_ENDING].concat(), items.fold(Kind::Int64, &lists, self.arena)?)
    }

    /// A list for each part, of the numbers that `pack` appends for it. They share one allocation.
    pub fn number_lists<T>(
        &self,
        kind: Kind,
        parts: impl Iterator<Item = T>,
        mut pack: impl FnMut(T, &mut Vec<u8>) -> Result<(), Refusal>,
    ) -> Result<Vec<List<'a>>, Refusal> {
        let mut packed = Vec::new();
        let mut ranges = Vec::new();
        for part in parts {
            let start = packed.len();
            pack(part, &mut packed)?;
            ranges.push(start..packed.len());
        }
        let packed = self.arena.push_get(packed);
        ranges.into_iter().map(|range| Ok(List::unpack(kind, &packed[range])?)).collect()
    }

    pub fn add(&mut self, key: Vec<u8>, value: Value<'a>) -> Result<(), Refusal> {
        self.key_bytes += key.len();
        if self.key_bytes > MAX_KEY_BYTES {
            return Err(Refusal::TooLarge(RecordLimit::Keys));
        }
        let key = if key.is_empty() { BARE_KEY } else { self.arena.push_get(key) };
        self.features.push(Feature { key, value });
        RecordLimit::Keys.check(self.features.len())
    }
}
