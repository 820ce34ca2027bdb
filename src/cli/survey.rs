//! The commands that go through everything: `count`, `schema`, `check` and `index`.

use std::io::{BufWriter, Write, stdout};

use serde_json::{Map, Value, json};

use super::browse::heading;
use super::console::waiting;
use super::{Exit, Outcome};
use crate::error::{Error, Result};
use crate::render::json::pretty;
use crate::runtime::text::{counted, grouped};
use crate::scan::{CheckedDataset, Report, SavedScans, Scan, check_deeply};
use crate::table::index_shards;
use crate::tree::Tree;
use crate::tree::summary::schema;

/// Reads headers only, so a record whose payload is spoilt counts; --skip-damaged reads all.
pub fn count(tree: &Tree, each_file: bool) -> Outcome {
    let exit = if waiting(tree, || index_shards(tree.catalog.shards(), &tree.catalog.runtime)).is_ok() {
        Exit::Done
    } else {
        Exit::Failed
    };
    let (mut out, mut total) = (BufWriter::new(stdout().lock()), 0);
    for (_, table) in &tree.datasets {
        let mut counts: Vec<u64> = table
            .dataset()
            .shards
            .iter()
            .map(|shard| shard.known().records - shard.known().damaged)
            .collect();
        if table.skips_damaged() {
            counts.fill(0);
            waiting(tree, || table.scanned())?
                .slices()
                .for_each(|slice| counts[slice.shard_position()] += slice.rows.len() as u64);
        }
        for (count, shard) in counts.iter().zip(table.dataset().shards.iter()).filter(|_| each_file) {
            writeln!(out, "{count}\t{}", shard.source.shown())?;
        }
        total += counts.iter().sum::<u64>();
    }
    writeln!(out, "{total}")?;
    out.flush()?;
    Ok(exit)
}

pub fn schema(tree: &Tree, as_json: bool) -> Outcome {
    let (mut out, mut schemas) = (stdout().lock(), Map::new());
    for (path, table) in &tree.datasets {
        let scan = waiting(tree, || table.scanned())?;
        if as_json {
            schemas.insert(path.clone(), schema::json(scan));
        } else {
            write!(out, "{}{}", heading(tree, path), schema::text(scan))?;
        }
    }
    if as_json {
        out.write_all(&pretty(&schemas.remove("").unwrap_or_else(|| json!({"datasets": schemas}))))?;
    }
    Ok(Exit::Done)
}

pub fn check(tree: &Tree, as_json: bool, is_deep: bool) -> Outcome {
    let checked = waiting(tree, || -> Result<_> {
        let mut checked = Vec::new();
        for (path, table) in &tree.datasets {
            let scan = Scan::run(table.dataset().clone(), SavedScans::Ignore)?;
            checked.push(CheckedDataset { name: path.clone(), report: Report::of(&scan), scan });
        }
        if is_deep {
            check_deeply(&mut checked)?;
        }
        Ok(checked)
    })?;
    let records: u64 = checked.iter().map(|dataset| dataset.scan.stats.records).sum();
    let problems: u64 = checked.iter().map(|dataset| dataset.report.count()).sum();
    let files = tree.catalog.shards().count();
    let found = || checked.iter().map(|it| (&it.name, &it.report)).filter(|(_, report)| report.count() > 0);
    let text = if as_json {
        let kinds = found().flat_map(|(path, report)| {
            report.problems.iter().map(move |(kind, findings)| json!({"dataset": path, "kind": kind, "count": findings.count, "first": findings.first}))
        });
        pretty(
            &json!({"ok": problems == 0, "files": files, "records": records, "problems": kinds.collect::<Vec<Value>>()}),
        )
    } else {
        let findings: String = found()
            .map(|(path, report)| heading(tree, path).trim_start().to_owned() + &report.text() + "\n")
            .collect();
        let verdict = if problems == 0 { "No problems".into() } else { counted(problems, "problem") };
        format!("{findings}{verdict} in {} of {}.\n", counted(records, "record"), counted(files, "file"))
            .into()
    };
    // The verdict stands even if nobody reads it to the end.
    match stdout().write_all(&text).map_err(super::Stop::from) {
        Ok(()) | Err(super::Stop::ClosedPipe) => Ok(if problems == 0 { Exit::Done } else { Exit::Problems }),
        Err(stop) => Err(stop),
    }
}

pub fn index(tree: &Tree) -> Outcome {
    // The scan indexes as it goes; indexing first would read compressed and remote files twice.
    let scans = waiting(tree, || {
        tree.datasets.iter().map(|(_, table)| table.scanned().map(drop)).collect::<Vec<_>>()
    });
    let indexed = waiting(tree, || index_shards(tree.catalog.shards(), &tree.catalog.runtime));
    scans.into_iter().chain([indexed]).collect::<Result<()>>()?;
    let (store, status) = (&tree.catalog.runtime.store, tree.catalog.status(0));
    let folder = store.folder().filter(|_| !store.failed());
    let folder = folder.ok_or_else(|| {
        Error::input("the index could not be saved; name a writable folder with --index-dir")
    })?;
    if log::max_level() >= log::Level::Warn {
        writeln!(
            stdout(),
            "Indexed {} records of {} into {}",
            grouped(status.records),
            counted(status.files, "file"),
            crate::runtime::text::shown(folder)
        )?;
    }
    Ok(Exit::Done)
}
