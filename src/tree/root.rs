//! The top of the tree: where each dataset lies, and which views a dataset has.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use super::folder::{Plan, folder};
use super::names::{ROOT, name_of_file};
use super::subject::{Subject, TreeScope};
use super::whole_file;
use super::{Node, PlacedTable, arrays, by, export, gallery, readme, records, summary};
use crate::options::{Options, View};
use crate::table::Table;

/// The name of a dataset that lies in the sources' common folder itself.
const UNNAMED_DATASET: &str = "data";

pub(super) struct Root {
    pub node: Node,
    pub datasets: Vec<PlacedTable>,
}

/// A dataset that is alone is the root. Several lie as their files do.
pub(super) fn build(tables: &[Table], options: &Options) -> Root {
    let scope = Arc::new(TreeScope::new(tables, options));
    if let [only] = tables {
        let placed = PlacedTable { path: String::new(), table: only.clone() };
        return Root { node: dataset_folder(scope.subject(only)), datasets: vec![placed] };
    }

    let mut plan = Plan::default();
    let mut datasets = Vec::new();
    for table in tables {
        let entry = add_dataset(&mut plan, scope.subject(table));
        datasets.push(PlacedTable { path: plan.path(entry), table: table.clone() });
    }
    plan.underlay(ROOT, root_files(datasets.as_slice().into(), scope));
    let modified = tables.iter().map(|table| table.dataset().modified()).max();
    Root { node: Node { modified, ..plan.into_node() }, datasets }
}

fn add_dataset(plan: &mut Plan, subject: Subject) -> u32 {
    let place = subject.table.place().to_owned();
    let mut parts: Vec<_> = place.iter().map(|part| name_of_file(part.as_encoded_bytes())).collect();
    let name = parts.pop().unwrap_or(UNNAMED_DATASET.into());
    let mut parent = ROOT;
    for part in &parts {
        parent = plan.folder(parent, part);
    }
    // The root's own files keep their names.
    let is_reserved = parent == ROOT && matches!(&*name, readme::NAME | export::YOLO_CONFIG);
    let ending = if is_reserved { "~2" } else { "" };
    if let Some(former_name) = &subject.dataset().former_name {
        plan.file(parent, &name_of_file(former_name.as_bytes()), "", false, dataset_folder(subject.clone()));
    }
    plan.file(parent, &name, ending, true, dataset_folder(subject))
}

/// They are planned apart from the datasets, because deciding on `data.yaml` reads records.
fn root_files(datasets: Arc<[PlacedTable]>, scope: Arc<TreeScope>) -> Node {
    folder(move || {
        let mut plan = Plan::default();
        let described = datasets.clone();
        let shared_scope = scope.clone();
        plan.add(
            ROOT,
            readme::NAME,
            whole_file::kept(move || Ok(readme::of_root(&described, &shared_scope))),
        );
        export::add_root_config(&mut plan, &datasets, &scope);
        Ok(plan)
    })
}

fn dataset_folder(subject: Subject) -> Node {
    let modified = subject.dataset().modified();
    folder(move || Ok(dataset_plan(&subject))).modified_at(modified)
}

fn dataset_plan(subject: &Subject) -> Plan {
    let mut plan = Plan::default();
    let described = subject.clone();
    plan.add(ROOT, readme::NAME, whole_file::kept(move || Ok(readme::of_dataset(&described))));

    let mut add_view = |view: View, name: &str, node: Node| {
        if subject.has(view) {
            plan.add(ROOT, name, node);
        }
    };
    let records = records::folder(subject);
    add_view(View::Records, "records", records.clone());
    add_view(View::Arrays, "arrays", arrays::folder(subject.clone()));
    add_view(View::Files, "files", gallery::files(subject.clone()));
    add_view(View::Summary, "summary", summary::folder(subject.clone()));
    add_view(View::By, "by", by::folder(subject.clone(), records.clone()));
    add_view(View::Export, "export", export::folder(subject.clone()));
    add_view(View::Shards, "shards", shards_folder(subject.clone()));
    // The links of by/ lead there.
    if subject.has(View::By) && !subject.has(View::Records) {
        plan.file(ROOT, "records", "", false, records);
    }
    plan
}

fn shards_folder(whole: Subject) -> Node {
    folder(move || {
        let mut plan = Plan::default();
        for shard in &whole.dataset().shards {
            let table = Table::new(whole.dataset().only(shard), PathBuf::new(), whole.table.skips_damaged());
            // A URL may have no last part.
            let file_name = shard.source.path().file_name().unwrap_or(OsStr::new(""));
            let name = name_of_file(file_name.as_encoded_bytes());
            plan.add(ROOT, &name, dataset_folder(whole.scope.subject(&table)));
        }
        Ok(plan)
    })
}
