//! `export/imagefolder/CLASS/00000042.jpg`

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::{ErrorKind, Result};
use crate::table::ScannedTable;
use crate::table::classes::{ClassTable, Classified};
use crate::table::postings::{FoundPosting, Posting, Postings, Sorter};
use crate::tree::folder::{self, Plan};
use crate::tree::gallery::{Exhibit, file_of, gallery};
use crate::tree::names::{ROOT, escape, record_name, record_number, stem_of};
use crate::tree::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use crate::tree::subject::Subject;

/// A place's item is a class's rank, which is also the name of its postings.
struct ClassFolders {
    postings: Postings,
    /// The gallery that the files are really in.
    pictures: Node,
}

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || plan(&subject))
}

fn plan(subject: &Subject) -> Result<Plan> {
    let table = subject.scanned()?;
    let all_tables = &subject.scope.tables;
    // Readers number the folders that they find, so each split has those of all splits.
    let mut classes = ClassTable::of(Classified::Pictures, &subject.table, all_tables)?;
    let seen = Classified::Pictures.seen_in(&subject.table, all_tables)?;
    classes.add_missing(&seen);
    let seen_ranks: BTreeSet<usize> = seen.counts.keys().filter_map(|class| classes.rank(class)).collect();

    let postings = sort_by_class(table, &classes)?;
    let family = Arc::new(ClassFolders { postings, pictures: gallery(table, Exhibit::Picture) });
    let mut plan = Plan::default();
    for rank in seen_ranks {
        let node = Node::new(family.clone(), NodeKind::Folder, rank as u64, 0);
        plan.add(ROOT, &folder_name(&classes.by_rank[rank].name), node);
    }
    Ok(plan)
}

/// Readers pass over hidden folders, so a leading dot is escaped too.
fn folder_name(class_name: &str) -> String {
    let name = escape(class_name.as_bytes());
    match name.strip_prefix('.') {
        Some(rest) => format!("%2E{rest}"),
        None => name.into(),
    }
}

fn sort_by_class(table: &ScannedTable, classes: &ClassTable) -> Result<Postings> {
    let mut sorter = Sorter::new(table.runtime());
    for slice in table.slices() {
        slice.each_picture(|row, picture| {
            if let Some(picture) = picture
                && let Some(class) = &picture.class
            {
                let name = classes.rank_of_counted(class).to_string().into();
                let extension = picture.file_type.extension().into();
                sorter.add(Posting { name, row: row.number, extension });
            }
            Ok(())
        })?;
    }
    sorter.finish()
}

fn file_name(posting: &Posting) -> String {
    format!("{}.{}", record_name(posting.row), posting.extension)
}

impl NodeFamily for ClassFolders {
    fn lookup(self: Arc<Self>, class: Place, name: &str) -> Result<Node> {
        let row = record_number(stem_of(name)).ok_or(ErrorKind::NotFound)?;
        match self.postings.first_from(&class.item.to_string(), row)? {
            Some(found) if file_name(&found.posting) == name => Ok(file_of(&self.pictures, row)),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    fn list(self: Arc<Self>, class: Place, mut from: u64, visit: Visitor) -> Result<()> {
        let rank = class.item.to_string();
        while let Some(FoundPosting { posting, .. }) = self.postings.first_from(&rank, from)? {
            let node = file_of(&self.pictures, posting.row);
            from = posting.row + 1;
            if !visit(Entry { name: &file_name(&posting), node, size: None, next: from }) {
                break;
            }
        }
        Ok(())
    }
}
