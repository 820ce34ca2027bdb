//! Reading what a scan learnt of some neighbouring records, and their values.

use std::ops::Range;
use std::sync::Arc;

use super::part::{Column, Part};
use super::{Cell, Key, PlacedPart, Scan, Target};
use crate::container::Shard;
use crate::error::{Error, Result};
use crate::meaning::Rules;
use crate::message::{Arena, Feature, List, Message, Value, wire};
use crate::record::Record;
use crate::source::changed;

/// Neighbouring records within one part.
#[derive(Clone)]
pub struct Slice<'a> {
    pub(super) scan: &'a Scan,
    pub part: usize,
    /// Within the shard.
    pub records: Range<u64>,
}

#[derive(Clone, Copy)]
pub struct Row {
    /// Its number in the dataset.
    pub number: u64,
    /// Its number in its shard.
    pub record: u64,
    pub is_damaged: bool,
}

impl Part {
    fn column(&self, key: &Key) -> Option<&Column> {
        self.features.binary_search_by(|column| column.key.cmp(key)).ok().map(|at| &self.features[at])
    }
}

impl<'a> Slice<'a> {
    fn placed(&self) -> &'a PlacedPart {
        &self.scan.parts[self.part]
    }

    pub fn member(&self) -> usize {
        self.placed().member
    }

    pub fn shard(&self) -> &'a Shard {
        &self.scan.dataset.shards[self.member()]
    }

    pub fn rules(&self) -> &'a Rules {
        &self.scan.dataset.rules
    }

    /// Only its first records.
    pub fn take(self, count: u64) -> Self {
        Self { records: self.records.start..self.records.end.min(self.records.start + count), ..self }
    }

    pub fn first_record(&self) -> Result<Arc<Record>> {
        self.scan.dataset.record_in(self.member(), self.records.start)
    }

    /// A record's place in its part.
    fn place(&self, row: Row) -> u32 {
        (row.record - self.placed().entry.records.start) as u32
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> + use<'a> {
        let (PlacedPart { entry, first_row, .. }, skips) = (self.placed(), self.scan.skips_damaged);
        self.records.clone().filter_map(move |record| {
            let damaged = entry.damaged.binary_search(&record);
            let skipped = if skips { damaged.err()? as u64 } else { 0 };
            Some(Row {
                number: first_row + record - entry.records.start - skipped,
                record,
                is_damaged: damaged.is_ok(),
            })
        })
    }

    /// The error for reading a damaged row.
    pub fn damage(&self, row: Row) -> Error {
        let file = self.shard().source.shown();
        Error::damaged(format!(
            "{file}: record {} is damaged, so its row cannot be read; --skip-damaged leaves it out",
            row.record
        ))
    }

    /// Each row with the key's cell, if the record has the key.
    pub fn cells(&self, key: &Key) -> Result<Vec<(Row, Option<Cell>)>> {
        let part = self.scan.part(self.part)?;
        let mut runs = part.column(key).map_or(&[][..], |column| &column.size_runs);
        let cells = self.rows().map(|row| {
            if runs.first().is_some_and(|run| run.0 <= self.place(row)) {
                runs = &runs[runs.partition_point(|run| run.0 <= self.place(row))..];
            }
            (row, runs.first().and_then(|run| run.1))
        });
        Ok(cells.collect())
    }

    /// Maps each row and what the exports know of it.
    pub fn targets<T>(&self, mut map: impl FnMut(Row, Option<&Target>) -> T) -> Result<Vec<T>> {
        let Part { pictures: targets, .. } = &*self.scan.part(self.part)?;
        let target = |row| {
            targets.binary_search_by_key(&self.place(row), |it| it.position).ok().map(|at| &targets[at])
        };
        Ok(self.rows().map(|row| map(row, target(row))).collect())
    }

    /// Reads and parses the records, in one large read. Damaged ones have no message.
    pub fn each_message(&self, mut visit: impl FnMut(Row, Option<&Message>)) -> Result<()> {
        let (shard, mut rows) = (self.shard(), self.rows().peekable());
        shard.reach(self.records.end - 1)?;
        shard.read(self.records.clone(), |number, frame| {
            match (rows.next_if(|row| row.record == number), frame) {
                (Some(row), _) if row.is_damaged => visit(row, None),
                (Some(row), Ok(stored)) => {
                    visit(row, Some(&self.rules().parser.parse(&stored, &Arena::default())))
                }
                (Some(_), Err(_)) => return Err(changed(shard.source.path())),
                (None, _) => {}
            }
            Ok(())
        })
    }

    /// Each row's values of some keys of numbers or text. If all are narrow, no record is read.
    pub fn each_values(&self, keys: &[Key], mut visit: impl FnMut(Row, &[Option<&Value>])) -> Result<()> {
        let part = self.scan.part(self.part)?;
        let is_kept = |key| {
            part.column(key)
                .is_none_or(|column| column.inline_values.is_some() || column.size_runs.is_empty())
        };
        if !keys.iter().all(is_kept) {
            return self.each_message(|row, message| {
                let value = |key| Some(&key_in(message?, key)?.value);
                visit(row, &keys.iter().map(value).collect::<smallvec::SmallVec<[_; 2]>>());
            });
        }
        let mut columns: Vec<_> =
            keys.iter().map(|key| (kept_lists(part.column(key)).peekable(), None)).collect();
        for row in self.rows() {
            for (lists, value) in &mut columns {
                while lists.next_if(|(place, _)| *place < self.place(row)).is_some() {}
                *value =
                    lists.next_if(|(place, _)| *place == self.place(row)).map(|(_, list)| Value::List(list));
            }
            visit(
                row,
                &columns.iter().map(|column| column.1.as_ref()).collect::<smallvec::SmallVec<[_; 2]>>(),
            );
        }
        Ok(())
    }
}

/// The key's feature, if it has a kind.
pub fn key_in<'m, 'a>(message: &'m Message<'a>, key: &Key) -> Option<&'m Feature<'a>> {
    let feature = &message.features[message.position(&key.name, key.is_steps)?];
    feature.value.lists().iter().any(|list| list.kind().is_some()).then_some(feature)
}

/// A narrow key's lists, each with its record's place in the part.
fn kept_lists(column: Option<&Column>) -> impl Iterator<Item = (u32, List<'_>)> {
    let (runs, kept) =
        column.map_or((&[][..], None), |column| (&column.size_runs, column.inline_values.as_ref()));
    let starts = [0].into_iter().chain(runs.iter().map(|run| run.0));
    let places = starts.zip(runs).filter(|(_, run)| run.1.is_some()).flat_map(|(start, run)| start..run.0);
    let mut rest = kept.map_or(&[][..], |kept| &kept.1);
    places.map_while(move |place| {
        let size = wire::take_varint(&mut rest).ok()? as usize;
        Some((place, List::unpack(kept?.0, rest.split_off(..size)?).ok()?))
    })
}
