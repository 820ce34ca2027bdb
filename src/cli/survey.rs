//! `count`, `schema` and `index`, which go through all of the data.

use std::io::{BufWriter, Write, stdout};

use serde_json::{Map, Value, json};

use super::browse::heading;
use super::console::{is_quiet, waiting};
use super::{Exit, Outcome};
use crate::error::{Error, Result};
use crate::render::json::pretty;
use crate::runtime::text::{counted, grouped, shown};
use crate::table::{Table, index_shards};
use crate::tree::summary::{csv, schema};
use crate::tree::{PlacedTable, Tree};

/// Reads headers only, so a record whose payload is spoilt counts; --skip-damaged reads all.
pub fn count(tree: &Tree, lists_files: bool) -> Outcome {
    // A sum of some of the files would be taken for the answer.
    index_all(tree).map_err(|error| error.about("the count is incomplete, so none is given"))?;

    let mut out = BufWriter::new(stdout().lock());
    let mut total = 0;
    for PlacedTable { table, .. } in &tree.datasets {
        let counts = rows_of_each_shard(tree, table)?;
        for (shard, count) in table.whole().dataset().shards.iter().zip(counts) {
            if lists_files {
                writeln!(out, "{count}\t{}", shard.source.shown())?;
            }
            total += count;
        }
    }
    writeln!(out, "{total}")?;
    out.flush()?;
    Ok(Exit::Done)
}

fn index_all(tree: &Tree) -> Result<()> {
    waiting(tree, || index_shards(tree.catalog.shards(), &tree.catalog.runtime))
}

fn rows_of_each_shard(tree: &Tree, table: &Table) -> Result<Vec<u64>> {
    if let Some(subset) = table.subset() {
        return subset.whole_records_by_file();
    }
    let shards = &table.dataset().shards;
    if !table.skips_damaged() {
        let indexed = shards.iter().map(|shard| shard.known());
        return Ok(indexed.map(|known| known.records - known.damaged).collect());
    }
    let scanned = waiting(tree, || table.scanned())?;
    let mut counts = vec![0; shards.len()];
    for slice in scanned.slices() {
        counts[slice.shard_position()] += slice.rows.len() as u64;
    }
    Ok(counts)
}

pub fn schema(tree: &Tree, as_json: bool) -> Outcome {
    let mut out = stdout().lock();
    if as_json {
        out.write_all(&pretty(&schemas_as_json(tree)?))?;
        return Ok(Exit::Done);
    }
    for PlacedTable { path, table } in &tree.datasets {
        let scanned = waiting(tree, || table.surveyed())?;
        write!(out, "{}{}", heading(tree, path), schema::text(scanned, &*scanned.stats()?)?)?;
    }
    Ok(Exit::Done)
}

fn schemas_as_json(tree: &Tree) -> Result<Value> {
    let mut by_path = Map::new();
    for PlacedTable { path, table } in &tree.datasets {
        let scanned = waiting(tree, || table.surveyed())?;
        by_path.insert(path.clone(), json!(schema::json(scanned, &*scanned.stats()?)?));
    }
    // A dataset that is alone lies at the root, and needs no wrapping.
    match by_path.remove("") {
        Some(only_schema) => Ok(only_schema),
        None => Ok(json!({"datasets": by_path})),
    }
}

/// Saves where the rows of table.csv lie, so that `ls -l summary` reads no record. A bucket is not
/// worth downloading twice for that.
fn measure_tables(tree: &Tree) -> Result<()> {
    for PlacedTable { table, .. } in &tree.datasets {
        if !table.dataset().is_remote() {
            csv::file(table.whole().scanned()?)?.size()?;
        }
    }
    Ok(())
}

pub fn index(tree: &Tree) -> Outcome {
    // The scan indexes as it goes; indexing first would read compressed and remote files twice.
    let scanned = waiting(tree, || scan_all(tree));
    let indexed = index_all(tree);
    scanned?;
    indexed?;

    for shard in tree.catalog.shards() {
        if shard.source.facts().is_remote && shard.source.size() > 0 && shard.source.state_key().is_none() {
            let error =
                Error::input("no index can be saved, because the server states no version of the file");
            return Err(error.about(shard.source.shown()).advise("download the file").into());
        }
    }
    waiting(tree, || measure_tables(tree))?;

    let store = &tree.catalog.runtime.store;
    if let Some(warning) = store.excess() {
        log::warn!("{warning}");
    }
    let folder = match store.folder() {
        Some(folder) if !store.failed() => folder,
        _ => {
            let error = Error::input("the index could not be saved");
            return Err(error.advise("name a writable folder with --index-dir").into());
        }
    };
    if !is_quiet() {
        let status = tree.catalog.status(0);
        let records = grouped(status.records);
        let files = counted(status.files, "file");
        writeln!(stdout(), "Indexed {records} records of {files} into {}", shown(folder))?;
    }
    Ok(Exit::Done)
}

/// A dataset that fails stops no other, so that as much as possible is saved.
fn scan_all(tree: &Tree) -> Result<()> {
    let mut first_error = None;
    for PlacedTable { table, .. } in &tree.datasets {
        if let Err(error) = table.whole().scanned() {
            first_error.get_or_insert(error);
        }
    }
    first_error.map_or(Ok(()), Err)
}
