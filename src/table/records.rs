//! Reading the records of many rows: neighbours in one read, and the rest side by side.

use std::ops::Range;

use bytes::Bytes;

use super::record::Parsing;
use super::{Record, Table, no_such_row};
use crate::dataset::RecordId;
use crate::error::Result;
use crate::runtime::in_parallel;

/// A thread's share of the work at one go. Less than this is not worth another thread.
const SHARE_BYTES: u64 = 512 << 10;
/// A read of its own costs about as much as this many more bytes would.
const READ_COST_BYTES: u64 = 4 << 10;
/// Threads that read a bucket mostly wait.
const REMOTE_THREADS: usize = 16;

struct WantedRecord<T> {
    id: RecordId,
    row: u64,
    /// Its place in the caller's list.
    position: usize,
    made: Option<T>,
}

fn are_neighbours<T>(left: &WantedRecord<T>, right: &WantedRecord<T>) -> bool {
    left.id.shard == right.id.shard && left.id.record + 1 == right.id.record
}

impl Table {
    /// Reads and verifies a row's record. It indexes no further than that record.
    #[inline]
    pub fn record(&self, row: u64) -> Result<Record> {
        self.record_at(self.require(row)?, row)
    }

    /// Reads and verifies a row's serialized message, and does not parse it.
    pub fn payload(&self, row: u64) -> Result<impl AsRef<[u8]> + Send + use<>> {
        self.payload_at(self.require(row)?)
    }

    #[inline]
    pub(super) fn record_at(&self, id: RecordId, row: u64) -> Result<Record> {
        Ok(Record::new(self.payload_at(id)?, self.dataset(), id, row))
    }

    fn payload_at(&self, id: RecordId) -> Result<Bytes> {
        let shard = &self.dataset().shards[id.shard];
        shard.read_one(id.record)?.map_err(|damage| shard.report(id.record, &damage))
    }

    /// Reads and verifies the records of any rows, in any order and on all cores.
    pub fn records(&self, rows: &[u64]) -> Result<Vec<Record>> {
        self.records_on(self.reading_threads(), rows, Parsing::AtOnce)
    }

    /// [`Self::records`] without parsing them.
    pub fn payloads(&self, rows: &[u64]) -> Result<Vec<impl AsRef<[u8]> + Send + use<>>> {
        self.payloads_on(self.reading_threads(), rows)
    }

    pub(super) fn payloads_on(&self, threads: usize, rows: &[u64]) -> Result<Vec<Bytes>> {
        self.read_each(threads, rows, |payload, _, _| payload)
    }

    pub(super) fn reading_threads(&self) -> usize {
        let dataset = self.dataset();
        if dataset.is_remote() { REMOTE_THREADS } else { dataset.runtime.cores }
    }

    pub(super) fn records_on(&self, threads: usize, rows: &[u64], parsing: Parsing) -> Result<Vec<Record>> {
        self.read_each(threads, rows, |payload, id, row| {
            let record = Record::new(payload, self.dataset(), id, row);
            if parsing == Parsing::AtOnce {
                record.message();
            }
            record
        })
    }

    /// What `make` makes of each row's payload, its record and its number.
    fn read_each<T: Send>(
        &self,
        threads: usize,
        rows: &[u64],
        make: impl Fn(Bytes, RecordId, u64) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut wanted = Vec::with_capacity(rows.len());
        for (position, &row) in rows.iter().enumerate() {
            wanted.push(WantedRecord { id: self.require(row)?, row, position, made: None });
        }
        wanted.sort_unstable_by_key(|wanted| wanted.id);
        let share_length = self.share_length(&wanted);
        in_parallel(threads, wanted.chunks_mut(share_length), |share| {
            for neighbours in share.chunk_by_mut(are_neighbours) {
                self.read_neighbours(neighbours, &make)?;
            }
            Ok(())
        })?;
        wanted.sort_unstable_by_key(|wanted| wanted.position);
        Ok(wanted.into_iter().map(|wanted| wanted.made.expect("every wanted record has been read")).collect())
    }

    /// How many records are worth handing to a thread, judging by the first.
    fn share_length<T>(&self, wanted: &[WantedRecord<T>]) -> usize {
        let Some(first) = wanted.first() else { return 1 };
        let shard = &self.dataset().shards[first.id.shard];
        let location = shard.locate(first.id.record);
        let is_scattered = wanted.get(1).is_some_and(|second| !are_neighbours(first, second));
        let mut cost = location.payload_bytes.max(1);
        if is_scattered && shard.source.facts().is_remote {
            return 1;
        }
        if is_scattered {
            cost += READ_COST_BYTES;
        }
        (SHARE_BYTES / cost).max(1) as usize
    }

    fn read_neighbours<T>(
        &self,
        neighbours: &mut [WantedRecord<T>],
        make: impl Fn(Bytes, RecordId, u64) -> T,
    ) -> Result<()> {
        let first = neighbours[0].id;
        let shard = &self.dataset().shards[first.shard];
        shard.read(first.record..first.record + neighbours.len() as u64, |number, payload| {
            let payload = payload.map_err(|damage| shard.report(number, &damage))?;
            let wanted = &mut neighbours[(number - first.record) as usize];
            wanted.made = Some(make(payload, wanted.id, wanted.row));
            Ok(())
        })
    }

    /// Brings neighbouring remote rows into the cache, with one request for each shard.
    pub(super) fn prefetch(&self, rows: Range<u64>) -> Result<()> {
        let mut row = rows.start;
        while row < rows.end {
            let count = self.known_from(row)?.clamp(1, rows.end - row);
            let last = self.require(row + count - 1)?;
            let first = self.require(row)?;
            self.dataset().shards[first.shard].prefetch(first.record..last.record + 1)?;
            row += count;
        }
        Ok(())
    }

    fn require(&self, row: u64) -> Result<RecordId> {
        match self.locate_for_reading(row)? {
            Some(id) => Ok(id),
            None => Err(no_such_row(row, self.len()?)),
        }
    }
}
