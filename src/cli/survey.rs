//! The commands that go through everything: `count`, `schema`, `check` and `index`.

use std::io::{BufWriter, Write, stdout};

use serde_json::{Map, Value, json};

use super::browse::heading;
use super::console::waiting;
use super::{Exit, Outcome};
use crate::error::{Error, Result};
use crate::render::json::pretty;
use crate::runtime::text::{counted, grouped};
use crate::scan::{Report, Scan, deep};
use crate::tree::Tree;
use crate::tree::summary::schema;

/// Reads headers only, so a record whose payload is spoilt counts; --skip-damaged reads all.
pub fn count(tree: &Tree, each_file: bool) -> Outcome {
    let exit = if waiting(tree, || tree.index(|_| true)).is_ok() { Exit::Done } else { Exit::Failed };
    let (mut out, mut total) = (BufWriter::new(stdout().lock()), 0);
    for (_, scanner) in &tree.datasets {
        let mut counts: Vec<u64> = scanner
            .dataset
            .shards
            .iter()
            .map(|shard| shard.known().records - shard.known().damaged)
            .collect();
        if scanner.skips_damaged {
            counts.fill(0);
            waiting(tree, || scanner.scan())?
                .slices()
                .for_each(|slice| counts[slice.member()] += slice.rows().count() as u64);
        }
        for (count, shard) in counts.iter().zip(scanner.dataset.shards.iter()).filter(|_| each_file) {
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
    for (path, scanner) in &tree.datasets {
        let scan = waiting(tree, || scanner.scan())?;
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
    let (scans, reports) = waiting(tree, || -> Result<_> {
        let scans = tree
            .datasets
            .iter()
            .map(|(path, scanner)| Ok((path.clone(), Scan::run_afresh(scanner.dataset.clone())?)));
        let scans = scans.collect::<Result<Vec<_>>>()?;
        let mut reports: Vec<Report> = scans.iter().map(|(_, scan)| scan.report()).collect();
        if is_deep {
            deep::check(&scans, &mut reports)?;
        }
        Ok((scans, reports))
    })?;
    let records: u64 = scans.iter().map(|(_, scan)| scan.stats.records).sum();
    let (problems, files) = (reports.iter().map(Report::count).sum::<u64>(), tree.members().count());
    let found = || scans.iter().map(|(path, _)| path).zip(&reports).filter(|(_, report)| report.count() > 0);
    let text = if as_json {
        let kinds = found().flat_map(|(path, report)| {
            report.0.iter().map(move |(kind, (count, first))| json!({"dataset": path, "kind": kind, "count": count, "first": first}))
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
        tree.datasets.iter().map(|(_, scanner)| scanner.scan().map(drop)).collect::<Vec<_>>()
    });
    let indexed = waiting(tree, || tree.index(|_| true));
    scans.into_iter().chain([indexed]).collect::<Result<()>>()?;
    let (store, status) = (&tree.runtime.store, tree.status(0));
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
