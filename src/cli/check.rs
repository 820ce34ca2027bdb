//! `tfr check`: reads everything afresh, and prints the problems and a verdict.

use std::io::{Write, stdout};

use serde_json::{Value, json};

use super::arguments::Input;
use super::browse::heading;
use super::console::waiting;
use super::{Exit, Outcome, Stop};
use crate::error::Result;
use crate::options::Options;
use crate::render::json::pretty;
use crate::runtime::text::counted;
use crate::scan::{CheckedDataset, OddRecords, Report, SavedScans, Scan, check_deeply};
use crate::tree::{PlacedTable, Tree};

/// The totals over all datasets.
struct CheckTotals {
    files: usize,
    records: u64,
    problems: u64,
}

/// The tree, set to believe no saved index. Reading it then replaces each.
pub fn open(input: &Input) -> Result<Tree> {
    super::open_tree(&input.sources, &Options { indexes_afresh: true, ..input.options.clone() }, None)
}

pub fn run(tree: &Tree, as_json: bool, is_deep: bool) -> Outcome {
    let mut checked = waiting(tree, || check_all(tree, is_deep))?;
    let totals = CheckTotals {
        files: tree.catalog.shards().count(),
        records: checked.iter().map(|dataset| dataset.scan.records).sum(),
        problems: checked.iter().map(|dataset| dataset.report.count()).sum(),
    };
    checked.retain(|dataset| !dataset.report.problems.is_empty());

    let output =
        if as_json { pretty(&to_json(&checked, &totals)) } else { to_text(tree, &checked, &totals).into() };
    let exit = if totals.problems == 0 { Exit::Done } else { Exit::Problems };
    match stdout().write_all(&output).map_err(Stop::from) {
        // The verdict stands even if nobody reads it to the end.
        Ok(()) | Err(Stop::ClosedPipe) => Ok(exit),
        Err(stop) => Err(stop),
    }
}

fn check_all(tree: &Tree, is_deep: bool) -> Result<Vec<CheckedDataset>> {
    let mut checked = Vec::new();
    for PlacedTable { path, table } in &tree.datasets {
        let scan = Scan::run(table.dataset().clone(), SavedScans::Ignore, OddRecords::Kept)?;
        fail_if_unreachable(&scan)?;
        checked.push(CheckedDataset { name: path.clone(), report: Report::of(&scan)?, scan });
    }
    if is_deep {
        check_deeply(&mut checked)?;
    }
    Ok(checked)
}

/// A server's trouble is no problem of the data, and leaves no verdict to give.
fn fail_if_unreachable(scan: &Scan) -> Result<()> {
    for shard in 0..scan.dataset.shards.len() {
        if let Err(error) = scan.count_of(shard)
            && error.is_server_failing()
        {
            return Err(error);
        }
    }
    Ok(())
}

fn to_json(with_findings: &[CheckedDataset], totals: &CheckTotals) -> Value {
    let mut problems = Vec::new();
    let mut notes = Vec::new();
    for dataset in with_findings {
        for (kind, findings) in &dataset.report.problems {
            let list = if kind.is_note() { &mut notes } else { &mut problems };
            list.push(json!({
                "dataset": dataset.name,
                "kind": kind,
                "count": findings.count,
                "first": findings.first,
            }));
        }
    }
    json!({
        "ok": totals.problems == 0,
        "files": totals.files,
        "records": totals.records,
        "problems": problems,
        "notes": notes,
    })
}

fn to_text(tree: &Tree, with_findings: &[CheckedDataset], totals: &CheckTotals) -> String {
    let mut out = String::new();
    for dataset in with_findings {
        // Each report ends with an empty line, so its heading needs none before it.
        out += heading(tree, &dataset.name).trim_start();
        out += &dataset.report.text();
        let notes = dataset.report.notes();
        if !notes.is_empty() {
            out += "Worth knowing, but no problem:\n";
            out += &notes;
        }
        out += "\n";
    }
    let verdict =
        if totals.problems == 0 { "No problems".into() } else { counted(totals.problems, "problem") };
    let records = counted(totals.records, "record");
    let files = counted(totals.files, "file");
    out + &format!("{verdict} in {records} of {files}.\n")
}
