//! `export/imagefolder/CLASS/00000042.jpg`

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::{ErrorKind, Result};
use crate::runtime::text::is_digits;
use crate::table::ScannedTable;
use crate::table::classes::{ClassTable, Classified};
use crate::table::postings::{FoundPosting, Posting, Postings, Sorter};
use crate::tree::folder::{self, Plan};
use crate::tree::gallery::{Exhibit, file_of, gallery};
use crate::tree::names::{NamesBuilder, ROOT, record_name, record_number, stem_of, visible_name};
use crate::tree::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use crate::tree::subject::Subject;

/// The entries of a class's two folders. The kernel wants each folder to have just one path.
const LISTED: u32 = 0;
const UNPADDED: u32 = 1;

/// The classes that have a folder. Readers number the folders that they find, so each split has
/// those of all splits.
pub(super) struct FolderNames {
    pub classes: ClassTable,
    /// In the order of the ranks.
    pub folders: Vec<NamedFolder>,
}

pub(super) struct NamedFolder {
    pub rank: usize,
    pub name: String,
}

/// A place's item is a class's rank, which is also the name of its postings.
struct ClassFolders {
    postings: Postings,
    /// The gallery that the files are really in.
    pictures: Node,
}

pub(super) fn folder(subject: Subject) -> Node {
    folder::folder(move || plan(&subject))
}

impl FolderNames {
    pub fn of(subject: &Subject) -> Result<Self> {
        let all_tables = &subject.scope.tables;
        let mut classes = ClassTable::of(Classified::Pictures, &subject.table, all_tables)?;
        let seen = Classified::Pictures.seen_in(&subject.table, all_tables)?;
        classes.add_missing(&seen);
        let ranks: BTreeSet<usize> = seen.counts.keys().filter_map(|class| classes.rank(class)).collect();

        // Readers sort the names as text, which would put 10 before 2.
        let names = ranks.iter().map(|&rank| classes.by_rank[rank].name.as_str());
        let digits = names.filter(|name| is_digits(name)).map(str::len).max().unwrap_or(0);
        let mut claims = NamesBuilder::default();
        let mut folders = Vec::new();
        for rank in ranks {
            let name = &classes.by_rank[rank].name;
            let wanted = if is_digits(name) { format!("{name:0>digits$}") } else { visible_name(name) };
            let entry = claims.file(ROOT, &wanted, "", true, ());
            folders.push(NamedFolder { rank, name: claims.path(entry) });
        }
        Ok(Self { classes, folders })
    }
}

fn plan(subject: &Subject) -> Result<Plan> {
    let table = subject.scanned()?;
    let FolderNames { classes, folders } = FolderNames::of(subject)?;
    let postings = sort_by_class(table, &classes)?;
    let family = Arc::new(ClassFolders { postings, pictures: gallery(table, Exhibit::Picture) });
    let node = |rank: usize, entry| Node::new(family.clone(), NodeKind::Folder, rank as u64, entry);

    let mut plan = Plan::default();
    for folder in &folders {
        plan.add(ROOT, &folder.name, node(folder.rank, LISTED));
    }
    for folder in &folders {
        let name = &classes.by_rank[folder.rank].name;
        if is_digits(name) && !plan.has(ROOT, name) {
            plan.file(ROOT, name, "", false, node(folder.rank, UNPADDED));
        }
    }
    Ok(plan)
}

fn sort_by_class(table: &ScannedTable, classes: &ClassTable) -> Result<Postings> {
    let mut sorter = Sorter::new(table.runtime());
    for slice in table.slices() {
        slice.each_picture(|row, picture| {
            if let Some(picture) = picture
                && let Some(class) = &picture.class
                && let Some(rank) = classes.rank(class)
            {
                let name = rank.to_string().into();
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
