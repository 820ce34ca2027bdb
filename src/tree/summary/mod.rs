//! `summary/`: what the scan found, for people and for programs.

mod feature_spec;
mod labels;
pub mod schema;
mod table;

use super::folder::{self, Plan};
use super::node::Node;
use super::subject::Subject;
use crate::record::names::ROOT;
use crate::render::json;
use crate::scan::Scan;

type Render = fn(&Scan) -> Vec<u8>;

const FILES: [(&str, Render); 5] = [
    ("schema.txt", |scan| schema::text(scan).into()),
    ("schema.json", |scan| json::pretty(&schema::json(scan))),
    ("feature_spec.py", |scan| feature_spec::python(&scan.stats).into()),
    ("labels.json", |scan| json::pretty(&labels::json(scan))),
    ("problems.txt", |scan| scan.report().text().into()),
];

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let (scan, mut plan) = (subject.scan()?, Plan::default());
        for (name, render) in FILES {
            let scan = scan.clone();
            plan.add(ROOT, name, folder::file(move || Ok(render(&scan))));
        }
        plan.add(ROOT, "table.csv", table::file(scan));
        Ok(plan)
    })
}
