//! Writing records to new TFRecord files, byte for byte: subsets, splits, repairs and conversions.
//!
//! Everything is written into a hidden folder first, and gets its name only when all of it is whole.

mod destination;
mod shards;
mod sidecars;
mod split;
mod staging;

use std::path::PathBuf;

pub use destination::Destination;
pub use shards::{Compression, Sharding};
pub use split::{Shares, SplitRule};

use destination::ShardNames;
use shards::ShardWriter;
use staging::Staging;

use crate::container::Shard;
use crate::dataset::Dataset;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::text::{self, printable};
use crate::runtime::{Meter, Runtime};
use crate::source::LocalFile;
use crate::table::Table;
use crate::table::permutation::Permutation;

/// What is written, and how.
pub struct WritePlan {
    pub sharding: Sharding,
    pub compression: Compression,
    /// The seed of the new order. None keeps the order.
    pub shuffle: Option<u64>,
    pub split: Option<SplitRule>,
}

/// For a progress bar. Both count the bytes of the source.
#[derive(Default)]
pub struct WriteProgress {
    pub done: Meter,
    pub total: Meter,
}

/// The files of one dataset or split.
pub struct WrittenPart {
    pub records: u64,
    pub bytes: u64,
    pub files: Vec<PathBuf>,
}

/// Some of a table's rows, which become the files of one name.
struct Part {
    /// That of its split.
    name: Option<String>,
    /// None is all of them, in order.
    rows: Option<Vec<u64>>,
}

pub fn write(
    tables: &[Table],
    destination: &Destination,
    plan: &WritePlan,
    progress: &WriteProgress,
) -> Result<Vec<WrittenPart>> {
    if plan.split.is_some() && tables.len() > 1 {
        let names = text::first_few(tables.iter().map(|table| printable(table.name())), 12);
        let cause = format!("--split needs one dataset, but the sources hold {} ({names})", tables.len());
        return Err(Error::input(cause).advise("name the files of one of them, or give --merge"));
    }
    destination.check(tables, plan)?;
    if tables.iter().all(|table| table.subset().is_some() && table.dataset().known_count() == Some(0)) {
        return Err(Error::input("no record is selected, so nothing is written"));
    }

    let mut staging = Staging::begin(destination)?;
    let mut written = Vec::new();
    for table in tables {
        progress.total.add(table.dataset().stored_bytes());
    }
    for table in tables {
        for Part { name, rows } in parts_of(table, plan)? {
            let names = destination.names_for(table, name.as_deref(), plan);
            let part = write_part(table, rows, &names, plan, &mut staging, progress);
            written.push(part.map_err(with_advice_on_damage)?);
        }
        let has_all = table.subset().is_none() && Some(table.len()?) == table.dataset().known_count();
        let keeps_records = has_all && plan.shuffle.is_none() && plan.split.is_none();
        for sidecar in sidecars::of(table.dataset(), keeps_records)? {
            if let Some(path) = destination.place_for_sidecar(table, &sidecar)? {
                staging.add_whole(path, &sidecar.bytes)?;
            }
        }
    }
    staging.finish(&destination.obsolete_files(tables, plan)?)?;
    Ok(written)
}

fn with_advice_on_damage(error: Error) -> Error {
    if error.kind() != ErrorKind::Damaged {
        return error;
    }
    error.advise("nothing is written, and --skip-damaged writes all the other records")
}

fn parts_of(table: &Table, plan: &WritePlan) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    match &plan.split {
        Some(rule) => {
            for (name, rows) in rule.names().zip(rule.divide(table)?) {
                parts.push(Part { name: Some(name.into()), rows: Some(rows) });
            }
        }
        None if plan.shuffle.is_some() || table.skips_damaged() => {
            parts.push(Part { name: None, rows: Some((0..table.len()?).collect()) });
        }
        None => parts.push(Part { name: None, rows: None }),
    }
    if let Some(seed) = plan.shuffle {
        for rows in parts.iter_mut().filter_map(|part| part.rows.as_mut()) {
            let permutation = Permutation::new(rows.len() as u64, seed);
            *rows = (0..rows.len() as u64).map(|position| rows[permutation.at(position) as usize]).collect();
        }
    }
    Ok(parts)
}

fn write_part(
    table: &Table,
    rows: Option<Vec<u64>>,
    names: &ShardNames,
    plan: &WritePlan,
    staging: &mut Staging,
    progress: &WriteProgress,
) -> Result<WrittenPart> {
    let part = match rows {
        Some(rows) => table.picked(rows, String::new())?,
        None => table.clone(),
    };
    if plan.sharding.needs_the_count() {
        part.len()?;
    }
    let copy = copy_for_random_reads(&part, staging, progress)?;
    let dataset = copy.as_ref().unwrap_or(part.dataset());
    let shards = ShardWriter { sharding: plan.sharding, compression: plan.compression, progress }
        .write(dataset, staging)?;

    let mut written = WrittenPart { records: 0, bytes: 0, files: Vec::new() };
    for (number, shard) in shards.iter().enumerate() {
        let path = names.path(number, shards.len());
        staging.name(shard.path.clone(), path.clone());
        written.records += shard.records;
        written.bytes += shard.bytes;
        written.files.push(path);
    }
    Ok(written)
}

/// Reading a compressed or remote file out of order would go through it again and again. So the
/// records are first copied to a plain file, in their own order, and this is the subset of that.
fn copy_for_random_reads(
    part: &Table,
    staging: &mut Staging,
    progress: &WriteProgress,
) -> Result<Option<Dataset>> {
    let Some(subset) = part.subset() else { return Ok(None) };
    let whole = subset.whole.dataset();
    let numbers = subset.record_numbers();
    if numbers.is_sorted() || !whole.are_random_reads_dear() {
        return Ok(None);
    }
    let mut rising = numbers.to_vec();
    rising.sort_unstable();
    rising.dedup();
    let in_order = whole.picked(rising.as_slice().into())?;
    progress.total.add(in_order.stored_bytes());
    let writer = ShardWriter { sharding: Sharding::One, compression: Compression::None, progress };
    let copy = writer.write(&in_order, staging)?.remove(0);

    // Its index is of no use to anyone afterwards.
    let runtime = Runtime::new(0, Some(staging.scratch_path("index")));
    let shard = Shard::new(LocalFile::named(&copy.path, &runtime)?, None, &runtime);
    let copied = Dataset::new(whole.name.clone(), vec![shard.into()], whole.rules.clone(), &runtime);
    let position_of = |number| rising.binary_search(number).expect("every record was copied") as u64;
    copied.picked(numbers.iter().map(position_of).collect()).map(Some)
}
