//! `summary/`: what the scan found, for people and for programs.

pub mod csv;
mod feature_spec;
mod labels;
pub mod schema;

use super::folder::{self, Plan};
use super::names::ROOT;
use super::node::Node;
use super::subject::Subject;
use super::whole_file;
use crate::error::Result;
use crate::render::json;
use crate::scan::{Report, Stats};
use crate::table::ScannedTable;

/// Its names are always the same, so only its files wait for the scan.
pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let mut plan = Plan::default();
        let mut add = |name, make| plan.add(ROOT, name, file(&subject, make));
        add("schema.txt", |table, stats| Ok(schema::text(table, stats)?.into()));
        add("schema.json", |table, stats| Ok(json::pretty(&schema::json(table, stats)?)));
        add("feature_spec.py", |_, stats| Ok(feature_spec::python(stats).into()));
        add("labels.json", |table, stats| Ok(json::pretty(&labels::by_key(table, stats))));
        add("problems.txt", |table, _| Ok(Report::of(&table.scan)?.text().into()));

        let table = subject.table.clone();
        plan.add(ROOT, csv::NAME, whole_file::opened_later(move || csv::file(table.scanned()?)));
        Ok(plan)
    })
}

fn file(subject: &Subject, make: fn(&ScannedTable, &Stats) -> Result<Vec<u8>>) -> Node {
    let table = subject.table.clone();
    whole_file::cached(&subject.dataset().runtime, move || {
        let scanned = table.scanned()?;
        make(scanned, &*scanned.stats()?)
    })
}
