//! The files of `files/KEY/` straight from the records, with no scan before them.
//!
//! What that folder holds is up to the scan only where records disagree or keys compete for a name.
//! So this goes on while they plainly do not, and otherwise gives up.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::container::Shard;
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Content, DType, Form, Item, Meaning, Reading};
use crate::message::Arena;
use crate::render::media::Media;
use crate::runtime::in_parallel;
use crate::table::Table;
use crate::tree::names::{escape, record_name};

/// A run stays in a core's own cache between its reading and its writing.
const RUN_BYTES: u64 = 512 << 10;
const RUN_RECORDS: u64 = 256;
/// `files/` has folders of its own by these names.
const RESERVED_NAMES: [&str; 2] = ["annotated", "crops"];

struct Run<'a> {
    shard: &'a Shard,
    records: Range<u64>,
    /// The row of the shard's first record.
    shard_start: u64,
}

struct StoredFile<'a> {
    extension: &'static str,
    bytes: &'a [u8],
    /// That of its pixels. The scan takes a file with another than most for odd.
    dtype: Option<DType>,
}

/// Visits each file with its name, on all cores. Says false if it gave up, perhaps after some files.
pub fn each_stored_file(
    table: &Table,
    key: &str,
    visit: impl Fn(&str, &[u8]) -> Result<()> + Sync,
) -> Result<bool> {
    let is_spelt_as_it_is =
        key.split('/').all(|part| escape(part.as_bytes()) == part && !part.contains(['~', '.']));
    let is_reserved = RESERVED_NAMES.iter().any(|name| compete(name.as_bytes(), key.as_bytes()));
    if table.skips_damaged() || !is_spelt_as_it_is || is_reserved {
        return Ok(false);
    }

    let dataset = table.dataset();
    let first_dtype = OnceLock::new();
    let has_given_up = AtomicBool::new(false);
    let give_up = || {
        has_given_up.store(true, Relaxed);
        Error::from(ErrorKind::Interrupted)
    };
    let outcome = in_parallel(dataset.runtime.cores, runs(table), |run| {
        let Run { shard, records, shard_start } = run?;
        shard.read(records, |record, payload| {
            let payload = payload.map_err(|_| give_up())?;
            let arena = Arena::default();
            let reading = Reading::of(dataset.rules.parse(&payload, &arena), &dataset.rules);
            let file = stored_file(&reading, key.as_bytes()).ok_or_else(give_up)?;
            if *first_dtype.get_or_init(|| file.dtype) != file.dtype {
                return Err(give_up());
            }
            visit(&format!("{}.{}", record_name(shard_start + record), file.extension), file.bytes)
        })
    });
    if has_given_up.into_inner() {
        return Ok(false);
    }
    outcome.map(|()| first_dtype.get().is_some())
}

/// Each shard is indexed only as far as its runs have been taken.
fn runs(table: &Table) -> impl Iterator<Item = Result<Run<'_>>> + Send {
    let mut earlier: Option<&Shard> = None;
    let mut shard_start = 0;
    table.dataset().shards.iter().flat_map(move |shard| {
        shard_start += earlier.replace(shard).map_or(0, |earlier| earlier.known().records);
        shard
            .runs(RUN_RECORDS, RUN_BYTES)
            .map(move |records| Ok(Run { shard, records: records?, shard_start }))
    })
}

/// None unless the key holds one well-known file, and no other key could take its folder.
fn stored_file<'a>(reading: &Reading<'a>, key: &[u8]) -> Option<StoredFile<'a>> {
    let own_position = reading.message.list_position(key)?;
    for (position, (feature, meaning)) in reading.message.features.iter().zip(&reading.meanings).enumerate() {
        if position != own_position && compete(feature.key, key) && Media::of(meaning).is_some() {
            return None;
        }
    }
    let Meaning { form: Form::One(Item { content, .. }), sample_rate: None, .. } =
        &reading.meanings[own_position]
    else {
        return None;
    };
    let Content::File { file_type, file, pixels } = content else { return None };
    Some(StoredFile {
        extension: file_type.extension(),
        bytes: file,
        dtype: pixels.as_ref().map(|pixels| pixels.dtype),
    })
}

/// Whether one path is the other, or a folder above it, in any letter case.
fn compete(one: &[u8], other: &[u8]) -> bool {
    let is_slash = |byte: &u8| *byte == b'/';
    one.split(is_slash).zip(other.split(is_slash)).all(|(left, right)| left.eq_ignore_ascii_case(right))
}
