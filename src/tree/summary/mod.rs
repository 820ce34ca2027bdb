//! `summary/`: what the scan found, for people and for programs.

mod feature_spec;
mod labels;
pub mod schema;
mod table;

use super::folder::{self, Plan};
use super::node::Node;
use super::subject::Subject;
use crate::render::json;
use crate::table::ScannedTable;
use crate::tree::names::ROOT;

type Render = fn(&ScannedTable) -> Vec<u8>;

const FILES: [(&str, Render); 5] = [
    ("schema.txt", |table| schema::text(table).into()),
    ("schema.json", |table| json::pretty(&schema::json(table))),
    ("feature_spec.py", |table| feature_spec::python(table.stats()).into()),
    ("labels.json", |table| json::pretty(&labels::json(table))),
    ("problems.txt", |table| crate::scan::Report::of(&table.scan).text().into()),
];

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let (table, mut plan) = (subject.scanned()?, Plan::default());
        for (name, render) in FILES {
            let table = table.clone();
            plan.add(ROOT, name, folder::file(move || Ok(render(&table))));
        }
        plan.add(ROOT, "table.csv", table::file(table));
        Ok(plan)
    })
}
