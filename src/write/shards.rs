//! Copying a dataset's records into one or more files. All cores read, verify and compress.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use bytes::Bytes;
use flate2::Crc;
use flate2::write::DeflateEncoder;

use super::WriteProgress;
use super::staging::Staging;
use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::runtime::in_parallel_and_order;

/// A run stays in a core's own cache between its reading and its writing.
const RUN_BYTES: u64 = 1 << 20;
const RUN_RECORDS: u64 = 1 << 14;
/// Each holds a run in memory.
const MOST_THREADS: usize = 16;

/// Deflate, with no name, no time and an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const LAST_DEFLATE_BLOCK: [u8; 2] = [0x03, 0];

#[derive(Clone, Copy)]
pub enum Sharding {
    One,
    /// So many files, with as many records each as can be.
    Count(u64),
    /// Files of up to so many bytes before compression. Each has one record at least.
    Size(u64),
}

impl Sharding {
    pub(super) fn needs_the_count(self) -> bool {
        matches!(self, Self::Count(_))
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Compression {
    None,
    Gzip,
}

pub(super) struct ShardWriter<'a> {
    pub sharding: Sharding,
    pub compression: Compression,
    pub progress: &'a WriteProgress,
}

pub(super) struct WrittenShard {
    pub path: PathBuf,
    pub records: u64,
    pub bytes: u64,
}

/// Neighbouring records of one source, which go to one file.
struct Run<'a> {
    source: &'a Shard,
    records: Range<u64>,
    file: u64,
}

struct MadeRun {
    bytes: Bytes,
    /// Of the frames, if `bytes` are their compressed form.
    crc: Crc,
    records: u64,
    file: u64,
}

impl ShardWriter<'_> {
    /// It gives one file at least. For [`Sharding::Count`], the dataset's count is known.
    pub fn write(&self, dataset: &Dataset, staging: &mut Staging) -> Result<Vec<WrittenShard>> {
        let mut runs = Runs::new(dataset, self.sharding);
        let runs = std::iter::from_fn(|| runs.next().transpose());
        let mut written = Vec::new();
        let mut open = OpenShard::create(staging, self.compression)?;
        let mut move_on_to = |file: u64, open: &mut OpenShard, written: &mut Vec<WrittenShard>| {
            while (written.len() as u64) < file {
                let next = OpenShard::create(staging, self.compression)?;
                written.push(std::mem::replace(open, next).close()?);
            }
            Ok::<(), Error>(())
        };
        let threads = dataset.runtime.cores.min(MOST_THREADS);
        in_parallel_and_order(
            threads,
            runs,
            |run| self.make(run?),
            |run| {
                move_on_to(run.file, &mut open, &mut written)?;
                open.add(&run)
            },
        )?;
        if let Sharding::Count(files) = self.sharding {
            move_on_to(files - 1, &mut open, &mut written)?;
        }
        written.push(open.close()?);
        Ok(written)
    }

    fn make(&self, Run { source, records, file }: Run) -> Result<MadeRun> {
        let mut bytes = source.read_framed(records.clone())?;
        let mut crc = Crc::new();
        if self.compression == Compression::Gzip {
            crc.update(&bytes);
            bytes = deflated(&bytes).into();
        }
        self.progress.done.add(source.file_bytes_of(&records));
        Ok(MadeRun { bytes, crc, records: records.end - records.start, file })
    }
}

/// Blocks that end on a byte and do not end the stream, so that those of all runs make one stream.
fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.flush_finish()).expect("a vector takes all bytes")
}

/// Cuts the records into runs, indexing as it goes.
struct Runs<'a> {
    dataset: &'a Dataset,
    sharding: Sharding,
    source: usize,
    next_record: u64,
    file: u64,
    records_in_file: u64,
    bytes_in_file: u64,
}

impl<'a> Runs<'a> {
    fn new(dataset: &'a Dataset, sharding: Sharding) -> Self {
        Self { dataset, sharding, source: 0, next_record: 0, file: 0, records_in_file: 0, bytes_in_file: 0 }
    }

    fn next(&mut self) -> Result<Option<Run<'a>>> {
        let Some(source) = self.source_with_more()? else { return Ok(None) };
        let first = self.next_record;
        if self.records_in_file > 0
            && (self.room_in_records() == 0 || source.bytes_of(&(first..first + 1)) > self.room_in_bytes())
        {
            self.file += 1;
            self.records_in_file = 0;
            self.bytes_in_file = 0;
        }
        let most_records = self.room_in_records().clamp(1, RUN_RECORDS);
        let records =
            first..source.run_end(first..first + most_records, self.room_in_bytes().min(RUN_BYTES))?;
        self.next_record = records.end;
        self.records_in_file += records.end - records.start;
        self.bytes_in_file += source.bytes_of(&records);
        Ok(Some(Run { source, records, file: self.file }))
    }

    fn source_with_more(&mut self) -> Result<Option<&'a Shard>> {
        while let Some(source) = self.dataset.shards.get(self.source) {
            if source.reach(self.next_record)? {
                return Ok(Some(source));
            }
            self.dataset.verify_stated_count(source)?;
            self.source += 1;
            self.next_record = 0;
        }
        Ok(None)
    }

    fn room_in_records(&self) -> u64 {
        let Sharding::Count(files) = self.sharding else { return u64::MAX };
        let total = self.dataset.known_count().expect("the records have been counted");
        let has_one_more = self.file < total % files;
        let share = if has_one_more { total / files + 1 } else { total / files };
        share.saturating_sub(self.records_in_file)
    }

    fn room_in_bytes(&self) -> u64 {
        let Sharding::Size(bytes) = self.sharding else { return u64::MAX };
        bytes.saturating_sub(self.bytes_in_file)
    }
}

struct OpenShard {
    file: File,
    /// What errors call it, since its own name means nothing to the user.
    shown: String,
    compression: Compression,
    crc: Crc,
    written: WrittenShard,
}

impl OpenShard {
    fn create(staging: &mut Staging, compression: Compression) -> Result<Self> {
        let (path, file) = staging.create()?;
        let written = WrittenShard { path, records: 0, bytes: 0 };
        let mut shard = Self { file, shown: staging.shown(), compression, crc: Crc::new(), written };
        if compression == Compression::Gzip {
            shard.put(&GZIP_HEADER)?;
        }
        Ok(shard)
    }

    fn add(&mut self, run: &MadeRun) -> Result<()> {
        self.written.records += run.records;
        self.crc.combine(&run.crc);
        self.put(&run.bytes)
    }

    fn close(mut self) -> Result<WrittenShard> {
        if self.compression == Compression::Gzip {
            let trailer =
                [&LAST_DEFLATE_BLOCK[..], &self.crc.sum().to_le_bytes(), &self.crc.amount().to_le_bytes()];
            self.put(&trailer.concat())?;
        }
        Ok(self.written)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.written.bytes += bytes.len() as u64;
        self.file.write_all(bytes).map_err(|error| Error::io(&self.shown, error).advise("nothing is written"))
    }
}
