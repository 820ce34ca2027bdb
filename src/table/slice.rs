//! Some rows of one chunk: what the scan learnt of them, and their values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::frames::Frames;
use super::loaded::LoadedRecord;
use super::scanned::ScannedTable;
use crate::container::{Damage, Shard};
use crate::dataset::{Dataset, RecordId};
use crate::error::{Error, Result};
use crate::meaning::{Meaning, Number, Rules, interpret, numbers};
use crate::message::{Arena, FeatureKey, Message, Value};
use crate::render::npy;
use crate::runtime::Runtime;
use crate::scan::{FeatureSizes, LabelledPicture, Nature};

#[derive(Clone, Copy)]
pub struct Row {
    /// Its number in the table.
    pub number: u64,
    /// Its record's number in the shard.
    pub record: u64,
    /// Its record's position in the chunk.
    pub(super) position: u32,
    pub is_damaged: bool,
}

/// The rows rise, and need not be neighbours. Every method visits each of them once, in order.
#[derive(Clone)]
pub struct Slice<'a> {
    table: &'a ScannedTable,
    chunk: usize,
    pub rows: SmallVec<[Row; 1]>,
}

impl<'a> Slice<'a> {
    pub(super) fn new(table: &'a ScannedTable, chunk: usize, rows: SmallVec<[Row; 1]>) -> Self {
        debug_assert!(rows.is_sorted_by_key(|row| row.number));
        Self { table, chunk, rows }
    }

    /// The position of its shard in the dataset.
    pub fn shard_position(&self) -> usize {
        self.table.scan.chunks[self.chunk].shard
    }

    pub fn shard(&self) -> &'a Shard {
        &self.table.dataset().shards[self.shard_position()]
    }

    pub fn dataset(&self) -> &'a Dataset {
        self.table.dataset()
    }

    pub fn rules(&self) -> &'a Rules {
        &self.table.dataset().rules
    }

    pub fn runtime(&self) -> &'a Runtime {
        self.table.runtime()
    }

    /// The frames of a row's record, if they spare reading it again.
    pub fn frames(&self, row: Row) -> Option<Frames<'a>> {
        Frames::of(self.table.dataset(), RecordId { shard: self.shard_position(), record: row.record })
    }

    /// A row's record, through the cache.
    pub fn load(&self, row: Row) -> Result<Arc<LoadedRecord>> {
        LoadedRecord::cached(
            self.table.dataset(),
            RecordId { shard: self.shard_position(), record: row.record },
        )
    }

    /// Fails if a row is damaged.
    #[inline]
    pub fn require_intact(&self, row: Row) -> Result<()> {
        if row.is_damaged { Err(self.damage(row)) } else { Ok(()) }
    }

    #[cold]
    fn damage(&self, row: Row) -> Error {
        let cause = format!("{} is damaged, so its row cannot be read", self.shard().origin(row.record));
        Error::damaged(cause).advise("--skip-damaged leaves it out")
    }

    /// Its rows in which a key's value is odd, by their numbers.
    pub fn odd_rows(&self, key: &FeatureKey) -> Result<Vec<u64>> {
        if !self.table.scan.has_odd_values() {
            return Ok(Vec::new());
        }
        let group = self.table.scan.features(self.chunk, key)?;
        let odd_positions = group.odd_positions(key);
        let odd_rows = self.rows.iter().filter(|row| odd_positions.binary_search(&row.position).is_ok());
        Ok(odd_rows.map(|row| row.number).collect())
    }

    /// Fails if a key's value is odd in some row.
    pub fn require_usual(&self, key: &FeatureKey) -> Result<()> {
        let Some(&first) = self.odd_rows(key)?.first() else { return Ok(()) };
        let row = self.rows.iter().find(|row| row.number == first).expect("odd rows are of the slice");
        let error = Error::damaged(format!("{key} holds something else than in most records"));
        Err(self.blame(*row, error).advise("`tfr check` says what, and --skip-damaged leaves the record out"))
    }

    /// An error in a row's value, saying which record that is.
    pub fn blame(&self, row: Row, error: Error) -> Error {
        error.about(self.shard().origin(row.record))
    }

    /// Visits each row with the key's sizes, if its record has the key.
    pub fn each_sizes(
        &self,
        key: &FeatureKey,
        mut visit: impl FnMut(Row, Option<&FeatureSizes>) -> Result<()>,
    ) -> Result<()> {
        let group = self.table.scan.features(self.chunk, key)?;
        let mut cursor = group.cursor(key);
        for &row in &self.rows {
            visit(row, cursor.sizes_at(row.position))?;
        }
        Ok(())
    }

    /// Visits each row with what the exports know of its picture, if it has one.
    pub fn each_picture(
        &self,
        mut visit: impl FnMut(Row, Option<&LabelledPicture>) -> Result<()>,
    ) -> Result<()> {
        let pictures = self.table.scan.pictures(self.chunk)?;
        for &row in &self.rows {
            visit(row, pictures.at(row.position))?;
        }
        Ok(())
    }

    /// [`Self::each_picture`], with each row's values of some keys.
    pub fn each_picture_with_values(
        &self,
        keys: &[FeatureKey],
        mut visit: impl FnMut(Row, Option<&LabelledPicture>, &[Option<&Value>]) -> Result<()>,
    ) -> Result<()> {
        let pictures = self.table.scan.pictures(self.chunk)?;
        self.each_values(keys, |row, values| visit(row, pictures.at(row.position), values))
    }

    /// [`Self::each_values`], to which an odd value is absent.
    pub fn each_usual_values(
        &self,
        keys: &[FeatureKey],
        mut visit: impl FnMut(Row, &[Option<&Value>]) -> Result<()>,
    ) -> Result<()> {
        if !self.table.scan.has_odd_values() {
            return self.each_values(keys, visit);
        }
        let odd_rows: Vec<_> = keys.iter().map(|key| self.odd_rows(key)).collect::<Result<_>>()?;
        self.each_values(keys, |row, values| {
            let mut values = values.to_vec();
            for (value, odd_rows) in values.iter_mut().zip(&odd_rows) {
                if odd_rows.binary_search(&row.number).is_ok() {
                    *value = None;
                }
            }
            visit(row, &values)
        })
    }

    /// Whether a key's values can be had without reading any record.
    pub fn has_values_of(&self, key: &FeatureKey) -> Result<bool> {
        Ok(self.table.scan.features(self.chunk, key)?.has_values_of(key))
    }

    /// Visits each row with its values of some keys. If the scan has all of them inline, no record is read.
    pub fn each_values(
        &self,
        keys: &[FeatureKey],
        mut visit: impl FnMut(Row, &[Option<&Value>]) -> Result<()>,
    ) -> Result<()> {
        let mut groups = SmallVec::<[_; 2]>::new();
        for key in keys {
            let group = self.table.scan.features(self.chunk, key)?;
            if !group.has_values_of(key) {
                return self.each_payload(|row, payload| {
                    let arena = Arena::default();
                    let message = payload.map(|payload| self.rules().parse_for(keys, payload, &arena));
                    let value_of = |key: &FeatureKey| Some(&key.find_in(message.as_ref()?)?.value);
                    visit(row, &keys.iter().map(value_of).collect::<SmallVec<[_; 2]>>())
                });
            }
            groups.push(group);
        }
        let mut cursors: Vec<_> = groups.iter().zip(keys).map(|(group, key)| group.cursor(key)).collect();
        let mut values = vec![None; keys.len()];
        for &row in &self.rows {
            for (value, cursor) in values.iter_mut().zip(&mut cursors) {
                *value = cursor.list_at(row.position).map(Value::List);
            }
            visit(row, &values.iter().map(Option::as_ref).collect::<SmallVec<[_; 2]>>())?;
        }
        Ok(())
    }

    /// Visits each row with the numbers of a key that has this nature. A row without them has none.
    pub fn each_numbers(
        &self,
        key: &FeatureKey,
        nature: Nature,
        mut visit: impl FnMut(Row, &mut dyn Iterator<Item = Number>),
    ) -> Result<()> {
        if !matches!(nature, Nature::Array(_)) {
            return self.each_values(std::slice::from_ref(key), |row, values| {
                visit(row, &mut values[0].iter().flat_map(|value| value.lists()).flat_map(numbers));
                Ok(())
            });
        }
        // Tensors and raw arrays are numbers only once they have been interpreted.
        self.each_message(|row, message| {
            let meaning =
                message.and_then(|message| Some(interpret(message, key.find_in(message)?, self.rules())));
            let mut arrays = Vec::new();
            for array in meaning.iter().flat_map(Meaning::arrays) {
                arrays.push((array.dtype, npy::bytes(array).map_err(|error| self.blame(row, error))?));
            }
            visit(row, &mut arrays.iter().flat_map(|(dtype, bytes)| dtype.read(bytes)));
            Ok(())
        })
    }

    /// Reads and parses the rows' records, neighbours in one read. A damaged one has no message.
    pub fn each_message(&self, mut visit: impl FnMut(Row, Option<&Message>) -> Result<()>) -> Result<()> {
        let rules = self.rules();
        self.each_payload(|row, payload| {
            let arena = Arena::default();
            let message = payload.map(|payload| rules.parse(payload, &arena));
            visit(row, message.as_ref())
        })
    }

    fn each_payload(&self, mut visit: impl FnMut(Row, Option<&[u8]>) -> Result<()>) -> Result<()> {
        let records: SmallVec<[u64; 1]> = self.rows.iter().map(|row| row.record).collect();
        self.shard().read_scattered(&records, |position, payload| {
            let row = self.rows[position];
            match payload {
                _ if row.is_damaged => visit(row, None),
                Ok(payload) => visit(row, Some(&payload)),
                Err(damage) => Err(self.damage_since_the_scan(row.record, &damage)),
            }
        })
    }

    /// It costs its own row, as any damage does, and the next scan will know of it.
    #[cold]
    fn damage_since_the_scan(&self, record: u64, damage: &Damage) -> Error {
        self.table.scan.discard_saved(self.chunk);
        self.shard().report(record, damage)
    }
}
