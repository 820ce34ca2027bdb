//! The top of the tree: where each dataset lies, and which views a dataset has.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;

use super::folder::{Plan, file, folder};
use super::subject::Subject;
use super::{Node, arrays, by, export, gallery, name_of_file, readme, records, summary};
use crate::options::{Options, View};
use crate::runtime::{limits, text};
use crate::scan::bytes_to_download;
use crate::table::Table;
use crate::tree::names::ROOT;

fn dataset(subject: Subject) -> Node {
    let modified = subject.dataset().modified();
    let plan = move || {
        let (mut plan, records, described) = (Plan::default(), records::folder(&subject), subject.clone());
        plan.add(ROOT, "README.txt", file(move || readme::of_dataset(&described)));
        let views = [
            (View::Records, "records", records.clone()),
            (View::Arrays, "arrays", arrays::folder(subject.clone())),
            (View::Files, "files", gallery::files(subject.clone())),
            (View::Summary, "summary", summary::folder(subject.clone())),
            (View::By, "by", by::folder(subject.clone(), records)),
            (View::Export, "export", export::folder(subject.clone())),
            (View::Shards, "shards", shards(subject.clone())),
        ];
        views
            .into_iter()
            .filter(|view| subject.has(view.0))
            .for_each(|(_, name, node)| plan.add(ROOT, name, node));
        Ok(plan)
    };
    folder(plan).modified_at(modified)
}

fn shards(whole: Subject) -> Node {
    folder(move || {
        let mut plan = Plan::default();
        for shard in &whole.dataset().shards {
            let table = Table::new(whole.dataset().only(shard), PathBuf::new(), whole.table.skips_damaged());
            let name = name_of_file(shard.source.path().file_name().unwrap_or_default().as_encoded_bytes());
            plan.add(ROOT, &name, dataset(Subject { table, ..whole.clone() }));
        }
        Ok(plan)
    })
}

/// The views that were asked for, or else all that are affordable.
fn views(tables: &[Table], options: &Options) -> (Arc<[View]>, bool) {
    if !options.views.is_empty() {
        return (options.views.as_slice().into(), false);
    }
    match tables.iter().map(|table| bytes_to_download(table.dataset())).sum() {
        ..=limits::REMOTE_SCAN_BYTES => (View::value_variants().into(), false),
        bytes => {
            log::info!(
                "only records/ and shards/ are shown, because other views would download {}",
                text::size(bytes)
            );
            ([View::Records, View::Shards].into(), true)
        }
    }
}

/// The root, and each dataset's path below it.
pub(super) fn build(scanners: &[Table], options: &Options) -> (Node, Vec<(String, Table)>) {
    let (views, spares_downloads) = views(scanners, options);
    let modified = scanners.iter().map(|table| table.dataset().modified()).max();
    let family: Arc<[_]> = scanners.into();
    let subject = |table| Subject { table, family: family.clone(), views: views.clone(), spares_downloads };
    if let [only] = scanners {
        return (dataset(subject(only.clone())), vec![(String::new(), only.clone())]);
    }
    let mut plan = Plan::default();
    let mut placed = Vec::new();
    for table in scanners.iter().cloned() {
        let place = table.place().to_owned();
        let mut parts: Vec<_> = place.iter().map(|part| name_of_file(part.as_encoded_bytes())).collect();
        let (name, mut parent) = (parts.pop().unwrap_or("data".into()), ROOT);
        parts.iter().for_each(|part| parent = plan.folder(parent, part));
        // The root's own files keep their names.
        let is_ours = parent == ROOT && matches!(&*name, "README.txt" | export::YOLO_CONFIG);
        let entry =
            plan.file(parent, &name, if is_ours { "~2" } else { "" }, true, dataset(subject(table.clone())));
        placed.push((plan.path(entry), subject(table)));
    }
    let paths = placed.iter().map(|(path, subject)| (path.clone(), subject.table.clone())).collect();
    let placed = Arc::new(placed);
    let own_files = folder(move || {
        let (mut plan, listed) = (Plan::default(), placed.clone());
        plan.add(ROOT, "README.txt", file(move || Ok(readme::of_root(&listed))));
        export::add_root_config(&mut plan, &placed);
        Ok(plan)
    });
    plan.underlay(ROOT, own_files);
    (Node { modified, ..plan.into_node() }, paths)
}
