//! `export/imagefolder/CLASS/00000042.jpg`

use std::collections::BTreeSet;
use std::sync::Arc;

use super::classes::{Classes, Pick, seen};
use crate::error::{ErrorKind, Result};
use crate::table::ScannedTable;
use crate::table::postings::{Posting, Postings, Sorter};
use crate::tree::folder::{self, Plan};
use crate::tree::gallery::{Exhibit, file_of, gallery};
use crate::tree::names::{ROOT, escape};
use crate::tree::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use crate::tree::subject::Subject;
use crate::tree::{record_name, record_number};

const PICK: Pick = |stats| &stats.classes;

/// A place's item is a class's rank, which is also the name of its postings.
struct ClassFolders {
    postings: Postings,
    pictures: Node,
}

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || {
        let (table, mut classes, mut plan) =
            (subject.scanned()?, Classes::of(&subject, PICK)?, Plan::default());
        let seen = seen(&subject, PICK)?;
        classes.add_unlisted(&seen);
        let pictures = gallery(table, Exhibit::Picture { for_detector: false });
        let view = Arc::new(ClassFolders { postings: sort(table, &classes)?, pictures });
        // Readers number the folders that they find, so each split has those of all splits.
        for rank in seen.keys().filter_map(|class| classes.rank(class)).collect::<BTreeSet<_>>() {
            let name = escape(classes.all[rank].1.as_bytes());
            // They also pass over hidden folders.
            let name = name.strip_prefix('.').map_or(name.clone(), |rest| format!("%2E{rest}").into());
            plan.add(ROOT, &name, Node::new(view.clone(), NodeKind::Folder, rank as u64, 0));
        }
        Ok(plan)
    })
}

fn sort(table: &ScannedTable, classes: &Classes) -> Result<Postings> {
    let mut sorter = Sorter::new(&table.dataset().runtime);
    for slice in table.slices() {
        slice.each_picture(|row, target| {
            if let Some((target, rank)) = target.and_then(|it| Some((it, classes.rank(it.class.as_ref()?)?)))
            {
                sorter.add(Posting {
                    name: rank.to_string().into(),
                    row: row.number,
                    extension: target.file_type.extension().into(),
                });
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
        let row = name.split('.').next().and_then(record_number).ok_or(ErrorKind::NotFound)?;
        let found = self
            .postings
            .first_from(&class.item.to_string(), row)?
            .filter(|(_, posting)| file_name(posting) == name);
        found.map(|_| file_of(&self.pictures, row)).ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn list(self: Arc<Self>, class: Place, mut from: u64, visit: Visitor) -> Result<()> {
        while let Some((_, posting)) = self.postings.first_from(&class.item.to_string(), from)? {
            from = posting.row + 1;
            if !visit(Entry {
                name: &file_name(&posting),
                node: file_of(&self.pictures, posting.row),
                size: None,
                next: from,
            }) {
                break;
            }
        }
        Ok(())
    }
}
