//! One file of a dataset, whatever its container.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::detect::blocks_after_damage;
use super::picked::{NumberedShards, Picked};
use super::riegeli::RiegeliFile;
use super::tfrecord::TfRecordFile;
use super::tfrecord::frame::append_frame;
use super::{Container, Damage, Format, Known, Location, Payload, PayloadPart, detect};
use crate::error::{Error, Result};
use crate::runtime::cache::Owner;
use crate::runtime::checksum::crc32c;
use crate::runtime::text::{counted, grouped};
use crate::runtime::{Runtime, Turns};
use crate::source::{Change, SharedSource};

/// Reading through unwanted records of up to this size is quicker than another read.
const GAP_WORTH_READING: u64 = 4096;

pub struct Shard {
    pub source: SharedSource,
    /// How many records the metadata says that it has.
    pub stated_count: Option<u64>,
    /// Its writer is known to have finished, so having no record is no sign of loss.
    pub may_be_empty: bool,
    /// Its name space in the cache, for its records.
    pub id: Owner,
    /// Its content decides which, when the first record is wanted.
    container: OnceLock<Box<dyn Container>>,
    opening: Turns<()>,
    ignores_saved_index: AtomicBool,
    runtime: Arc<Runtime>,
}

/// A record in the file that really holds it.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub shard: &'a Shard,
    pub record: u64,
}

impl Origin<'_> {
    pub fn locate(self) -> Location {
        self.shard.locate(self.record)
    }
}

/// Its file and number, for messages.
impl Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: record {}", self.shard.source.shown(), self.record)
    }
}

impl Shard {
    /// Reads nothing.
    pub fn new(source: SharedSource, stated_count: Option<u64>, runtime: &Arc<Runtime>) -> Self {
        Self {
            source,
            stated_count,
            may_be_empty: false,
            id: Owner::default(),
            container: OnceLock::new(),
            opening: Turns::default(),
            ignores_saved_index: AtomicBool::new(false),
            runtime: runtime.clone(),
        }
    }

    /// Some records of other files, by their numbers among those. It indexes the files that far.
    pub fn picked(
        name: &str,
        files: NumberedShards,
        numbers: Arc<[u64]>,
        runtime: &Arc<Runtime>,
    ) -> Result<Self> {
        let picked = Picked::new(files, numbers)?;
        let source = picked.source(name);
        let container: Box<dyn Container> = Box::new(picked);
        Ok(Self { may_be_empty: true, container: container.into(), ..Self::new(source, None, runtime) })
    }

    #[inline]
    pub(super) fn opened(&self) -> Result<&dyn Container> {
        while let Some(_turn) = self.opening.take_unless(|| self.container.get().is_some())? {
            let opened = self.open()?;
            self.container.get_or_init(|| opened);
        }
        Ok(&**self.container.get().expect("a turn has opened it"))
    }

    fn open(&self) -> Result<Box<dyn Container>> {
        let Self { source, runtime, .. } = self;
        if !self.ignores_saved_index.load(Relaxed) {
            if let Some(file) = TfRecordFile::restored(source, runtime) {
                return Ok(Box::new(file));
            }
            if let Some(file) = RiegeliFile::restored(source, runtime) {
                return Ok(Box::new(file));
            }
        }
        source.settle();
        let source = source.clone();
        Ok(match detect(&source)? {
            Format::Records(codec) | Format::Empty(codec) => {
                Box::new(TfRecordFile::unindexed(source, codec, runtime))
            }
            Format::Unknown(Some(codec)) => Box::new(TfRecordFile::unindexed(source, Some(codec), runtime)),
            Format::Unknown(None) => {
                let codec = blocks_after_damage(&source)?;
                Box::new(TfRecordFile::unindexed(source, codec, runtime))
            }
            Format::Riegeli => Box::new(RiegeliFile::open(source, runtime)?),
            Format::Other(other) => Box::new(TfRecordFile::of_other_format(source, &other, runtime)),
        })
    }

    /// Whatever names a record to the user names this, so that a subset's records can be traced.
    pub fn origin(&self, record: u64) -> Origin<'_> {
        self.container
            .get()
            .and_then(|container| container.origin(record))
            .unwrap_or(Origin { shard: self, record })
    }

    pub fn known(&self) -> Known {
        let nothing = Known { records: 0, damaged: 0, is_complete: false };
        self.container.get().map_or(nothing, |container| container.known())
    }

    /// Has the file indexed afresh, which replaces any saved index. Call it before any reading.
    pub fn ignore_saved_index(&self) {
        debug_assert!(self.container.get().is_none(), "nothing has been reached");
        self.ignores_saved_index.store(true, Relaxed);
    }

    /// Indexes until the record is found or the file ends, and says whether it was found.
    pub fn reach(&self, record: u64) -> Result<bool> {
        self.opened()?.reach(record)
    }

    /// Indexes all of the file. Damaged records count.
    pub fn count(&self) -> Result<u64> {
        self.reach(u64::MAX)?;
        Ok(self.known().records)
    }

    pub fn locate(&self, record: u64) -> Location {
        self.container.get().map_or_else(|| Location::past_the_end(0), |container| container.locate(record))
    }

    fn file_offset(&self, record: u64) -> u64 {
        self.container.get().map_or(0, |container| container.file_offset(record))
    }

    /// The size of an intact record that has been reached. If it shares a chunk, that is read.
    pub fn payload_bytes(&self, record: u64) -> Result<u64> {
        let location = self.locate(record);
        if !location.shares_a_chunk() {
            return Ok(location.payload_bytes);
        }
        let payload = self.read_one(record)?.map_err(|damage| self.report(record, &damage))?;
        Ok(payload.len() as u64)
    }

    /// The bytes that reading these records goes through, once inflated.
    pub fn bytes_of(&self, records: &Range<u64>) -> u64 {
        self.locate(records.end).extent.start - self.locate(records.start).extent.start
    }

    /// Roughly how much of the file itself these records take.
    pub fn file_bytes_of(&self, records: &Range<u64>) -> u64 {
        self.file_offset(records.end).saturating_sub(self.file_offset(records.start))
    }

    /// Roughly how much of the file has been indexed.
    pub fn indexed_bytes(&self) -> u64 {
        let known = self.known();
        if known.is_complete {
            return self.source.size();
        }
        self.file_offset(known.records).min(self.source.size())
    }

    /// Visits records that are known to exist, indexing as far as that takes.
    pub fn read(&self, records: Range<u64>, mut visit: impl FnMut(u64, Payload) -> Result<()>) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        if !self.reach(records.end - 1)? {
            return Err(crate::source::changed(self.source.path()));
        }
        self.opened()?.read(records, &mut visit)
    }

    /// Records that have been reached, as the frames of a TFRecord. A damaged one is an error.
    pub fn read_framed(&self, records: Range<u64>) -> Result<Bytes> {
        if let Some(frames) = self.opened()?.read_framed(records.clone())? {
            return Ok(frames);
        }
        let mut frames = Vec::new();
        self.read(records, |record, payload| {
            append_frame(&payload.map_err(|damage| self.error_of(record, &damage))?, &mut frames);
            Ok(())
        })?;
        Ok(frames.into())
    }

    /// [`Self::read`] for records that rise and need not be neighbours. It gives their positions in the list.
    pub fn read_scattered(
        &self,
        records: &[u64],
        mut visit: impl FnMut(usize, Payload) -> Result<()>,
    ) -> Result<()> {
        let Some(&last) = records.last() else { return Ok(()) };
        self.reach(last)?;
        let mut position = 0;
        for near in self.near_groups(records) {
            let group_end = position + near.len();
            self.read(near[0]..near[near.len() - 1] + 1, |record, payload| {
                // A record may be wanted several times, or not at all.
                while position < group_end && records[position] == record {
                    visit(position, payload.clone())?;
                    position += 1;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Rising records that have been reached, in groups that are each worth one read.
    pub(super) fn near_groups<'r>(&self, records: &'r [u64]) -> impl Iterator<Item = &'r [u64]> {
        records.chunk_by(|&left, &right| {
            let between = left + 1..right;
            between.is_empty() || self.bytes_of(&between) <= GAP_WORTH_READING
        })
    }

    /// Fetches just what reading some records will take from a remote file.
    pub fn prefetch(&self, records: Range<u64>) -> Result<()> {
        self.reach(records.end.saturating_sub(1))?;
        self.opened()?.prefetch(records)
    }

    /// One record that is known to exist, in an allocation of its own.
    pub fn read_one(&self, record: u64) -> Result<Payload> {
        let mut found = None;
        self.read(record..record + 1, |_, payload| {
            found = Some(payload);
            Ok(())
        })?;
        Ok(found.expect("a container visits every record that it has reached"))
    }

    /// Reads and verifies a part of a payload that has been read whole before.
    pub fn read_part(&self, record: u64, part: &PayloadPart) -> Result<Bytes> {
        let bytes = self.opened()?.read_unverified(record, part.range.clone())?;
        if crc32c(&bytes) == part.crc {
            return Ok(bytes);
        }
        if self.source.facts().is_remote {
            // One answer of a server may be wrong, and reading the whole record takes a second look.
            let payload = self.read_one(record)?.map_err(|damage| self.report(record, &damage))?;
            if let Some(bytes) = payload.get(part.range.start as usize..part.range.end as usize)
                && crc32c(bytes) == part.crc
            {
                return Ok(Bytes::copy_from_slice(bytes));
            }
        }
        match self.source.change() {
            Change::None => Err(self.report(record, &Damage::Payload)),
            _ => Err(crate::source::changed(self.source.path())),
        }
    }

    /// All records, in runs that keep within both bounds. Indexes as it goes, and ends after an error.
    pub fn runs(&self, max_records: u64, max_bytes: u64) -> impl Iterator<Item = Result<Range<u64>>> + Send {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let first = next.take()?;
            match self.run_end(first..first + max_records, max_bytes) {
                Ok(end) if end == first => None,
                Ok(end) => {
                    next = Some(end);
                    Some(Ok(first..end))
                }
                Err(error) => Some(Err(error)),
            }
        })
    }

    /// Where the longest run from the start of `within` ends that has no more than `max_bytes`.
    /// It has one record at least, unless the file has ended.
    pub fn run_end(&self, within: Range<u64>, max_bytes: u64) -> Result<u64> {
        let fits = |end: u64| self.bytes_of(&(within.start..end)) <= max_bytes;
        let mut end = within.start;
        while end < within.end && self.reach(end)? {
            let known_end = self.known().records.min(within.end);
            if fits(known_end) {
                end = known_end;
                continue;
            }
            let mut too_far = known_end;
            while too_far - end > 1 {
                let middle = end.midpoint(too_far);
                if fits(middle) {
                    end = middle;
                } else {
                    too_far = middle;
                }
            }
            return Ok(end.max(within.start + 1));
        }
        Ok(end)
    }

    /// Whether one record takes a request, or the unpacking of many others. It judges by the first.
    pub fn are_random_reads_dear(&self) -> bool {
        self.source.facts().is_remote || self.locate(0).is_packed_with_others()
    }

    /// Warns of a damaged record, and gives the error for wanting it.
    pub fn report(&self, record: u64, damage: &Damage) -> Error {
        let error = self.error_of(record, damage);
        self.runtime.warn_of_damage(error.to_string());
        error
    }

    fn error_of(&self, record: u64, damage: &Damage) -> Error {
        let origin = self.origin(record);
        damage.error(&origin.shard.source, origin.record, origin.locate().offset())
    }

    /// How its true count of records contradicts the metadata, if it does.
    pub fn contradiction(&self, count: u64) -> Option<String> {
        let stated = self.stated_count.filter(|&stated| stated != count)?;
        Some(format!("it has {}, but dataset_info.json says {}", counted(count, "record"), grouped(stated)))
    }
}
