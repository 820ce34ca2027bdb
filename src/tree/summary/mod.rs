//! `summary/`: what the scan found, for people and for programs.

mod csv;
mod feature_spec;
mod labels;
pub mod schema;

use std::sync::Arc;

use super::folder::{self, Plan};
use super::names::ROOT;
use super::node::Node;
use super::subject::Subject;
use crate::render::json;
use crate::scan::Report;
use crate::table::ScannedTable;

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let table = subject.scanned()?;
        let mut plan = Plan::default();
        plan.add(ROOT, "schema.txt", file(table, schema::text));
        plan.add(ROOT, "schema.json", file(table, |table| json::pretty(&schema::json(table))));
        plan.add(ROOT, "feature_spec.py", file(table, |table| feature_spec::python(table.stats())));
        plan.add(ROOT, "labels.json", file(table, |table| json::pretty(&labels::json(table))));
        plan.add(ROOT, "problems.txt", file(table, |table| Report::of(&table.scan).text()));
        plan.add(ROOT, "table.csv", csv::file(table));
        Ok(plan)
    })
}

fn file<T: Into<bytes::Bytes> + 'static>(table: &Arc<ScannedTable>, make: fn(&ScannedTable) -> T) -> Node {
    let table = table.clone();
    folder::file(move || Ok(make(&table)))
}
