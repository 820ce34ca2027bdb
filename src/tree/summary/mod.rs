//! `summary/`: what the scan found, for people and for programs.

mod boxes;
pub mod csv;
mod feature_spec;
mod labels;
pub mod schema;

use std::sync::Arc;

use super::folder::{self, Plan};
use super::names::ROOT;
use super::node::Node;
use super::subject::Subject;
use super::whole_file;
use crate::error::Result;
use crate::render::json;
use crate::scan::{Report, Stats};
use crate::table::{ScannedTable, Table};

/// [`Table::scanned`] or [`Table::surveyed`].
type ScanOf = fn(&Table) -> Result<&Arc<ScannedTable>>;

/// Its names are always the same, so only its files wait for the scan.
pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let mut plan = Plan::default();
        let mut add = |name, scan_of, make| plan.add(ROOT, name, file(&subject, scan_of, make));
        add("schema.txt", Table::surveyed, |table, stats| Ok(schema::text(table, stats)?.into()));
        add("schema.json", Table::surveyed, |table, stats| Ok(json::pretty(&schema::json(table, stats)?)));
        add("problems.txt", Table::surveyed, |table, _| Ok(Report::of(&table.scan)?.text().into()));
        add("feature_spec.py", Table::scanned, |_, stats| Ok(feature_spec::python(stats).into()));
        add("labels.json", Table::scanned, |table, stats| Ok(json::pretty(&labels::by_key(table, stats))));

        let table = subject.table.clone();
        plan.add(ROOT, csv::NAME, whole_file::opened_later(move || csv::file(table.scanned()?)));
        let table = subject.table.clone();
        plan.add(ROOT, boxes::NAME, whole_file::opened_later(move || boxes::file(table.scanned()?)));
        Ok(plan)
    })
}

fn file(subject: &Subject, scan_of: ScanOf, make: fn(&ScannedTable, &Stats) -> Result<Vec<u8>>) -> Node {
    let table = subject.table.clone();
    whole_file::cached(&subject.dataset().runtime, move || {
        let scanned = scan_of(&table)?;
        make(scanned, &*scanned.stats()?)
    })
}
