//! Folders with a fixed set of names.
//!
//! A [`Plan`] names nodes that other families make. Some folders also have names that no plan can
//! hold, such as a file for each record. Those come from an *underlay*: another folder, whose
//! entries show through wherever the planned one has no such name, and are listed after its own.

use std::ops::Range;
use std::sync::Arc;

use super::cached_plan::{CachedPlan, GuessPlanner, Planner};
use super::names::{KeyPlace, Names, NamesBuilder, plain_number};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use super::parts::Parts;
use super::subject::Subject;
use crate::error::{ErrorKind, Result};
use crate::runtime::Lazy;
use crate::scan::Stats;
use crate::table::{ScannedTable, Table};

/// The name under which a folder keeps its underlay. No lookup can spell it.
const UNDERLAY: &str = "/";

pub type Plan = NamesBuilder<Node>;

impl Plan {
    pub fn add(&mut self, folder: u32, name: &str, node: Node) {
        self.file(folder, name, "", true, node);
    }

    /// The planned folder, which nobody has to wait for.
    pub fn into_node(self) -> Node {
        Node::of(NodeKind::Folder, PlannedFolders::Kept(Lazy::ready(Arc::new(self.finish()))))
    }

    /// Lets another folder's entries appear in this one, after its own.
    pub fn underlay(&mut self, folder: u32, other: Node) {
        self.file(folder, UNDERLAY, "", false, other);
    }

    /// Gives a key a folder with the entries of `content`, which the folders of longer keys share.
    ///
    /// `content` is told how many parts the folder's path has.
    pub fn key_folder(&mut self, key: &[u8], content: impl FnOnce(usize) -> Node) {
        let KeyPlace { folder: parent, stem } = self.place(key);
        let mut folder = self.folder(parent, &stem);
        if self.has(folder, UNDERLAY) {
            // Another key has the same name.
            folder = self.rival_folder(parent, &stem);
        }
        let depth = self.depth(folder);
        self.underlay(folder, content(depth));
        self.list(folder);
    }
}

/// A folder that is planned when it is first entered.
pub fn folder(plan: impl Fn() -> Result<Plan> + Send + Sync + 'static) -> Node {
    let names = Lazy::new(move || Ok(Arc::new(plan()?.finish())));
    Node::of(NodeKind::Folder, PlannedFolders::Kept(names))
}

/// A folder with names for each key. There may be thousands of those in each of hundreds of datasets,
/// so its plan lives in the cache. `plan` must make the same claims every time.
pub fn of_keys(
    subject: &Subject,
    plan: impl Fn(&Arc<ScannedTable>, &Stats) -> Plan + Send + Sync + 'static,
) -> Node {
    cached_folder(&subject.table, Planner { plan: Arc::new(plan), add_guess: None })
}

/// The same, with names for guesses too. Nobody who opens another name waits for those.
pub fn of_keys_and_guesses(
    subject: &Subject,
    plan: impl Fn(&Arc<ScannedTable>, &Stats) -> Plan + Send + Sync + 'static,
    add_guess: GuessPlanner,
) -> Node {
    cached_folder(&subject.table, Planner { plan: Arc::new(plan), add_guess: Some(add_guess) })
}

fn cached_folder(table: &Table, planner: Planner) -> Node {
    Node::of(NodeKind::Folder, PlannedFolders::Cached(CachedPlan::new(table, planner)))
}

/// The folders of one plan. A place's entry is one of the plan's.
enum PlannedFolders {
    Kept(Lazy<Arc<Names<Node>>>),
    Cached(CachedPlan),
}

impl PlannedFolders {
    /// Names that include this entry.
    fn names_with(&self, entry: u32) -> Result<Arc<Names<Node>>> {
        match self {
            Self::Kept(names) => names.get().cloned(),
            Self::Cached(cached) => cached.names_with(entry),
        }
    }

    fn all_names(&self) -> Result<Arc<Names<Node>>> {
        self.names_with(u32::MAX)
    }

    fn node(self: &Arc<Self>, names: &Names<Node>, entry: u32) -> Node {
        let Some(leaf) = names.leaf(entry) else {
            return Node::new(self.clone(), NodeKind::Folder, 0, entry);
        };
        match &**self {
            Self::Kept(_) => leaf.clone(),
            Self::Cached(_) if leaf.kind() == NodeKind::File => {
                Node::new(self.clone(), NodeKind::File, 0, entry)
            }
            Self::Cached(cached) => cached.enter(entry, leaf),
        }
    }

    fn underlay_of(self: &Arc<Self>, names: &Names<Node>, folder: Place) -> Option<Node> {
        Some(self.node(names, names.find(folder.entry, UNDERLAY)?))
    }

    fn with_file<T>(&self, place: Place, work: impl FnOnce(&Node) -> Result<T>) -> Result<T> {
        let work = |names: &Names<Node>| work(names.leaf(place.entry).ok_or(ErrorKind::NotFound)?);
        match self {
            Self::Kept(names) => work(names.get()?),
            Self::Cached(cached) => cached.keeping_names_with(place.entry, work),
        }
    }

    /// What only a cached plan has, and takes longer to find.
    fn lookup_further(self: &Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let Self::Cached(cached) = &**self else { return Err(ErrorKind::NotFound.into()) };
        let names = self.all_names()?;
        if let Some(entry) = names.find(folder.entry, name) {
            return Ok(self.node(&names, entry));
        }
        let is_an_index = plain_number(name).is_some();
        if !is_an_index {
            return Err(ErrorKind::NotFound.into());
        }
        // It may be the unlisted folder of one item of a repeated message, such as `0` in `examples`.
        let mut node = cached.by_position(cached_folder)?.ok_or(ErrorKind::NotFound)?;
        for part in names.path(folder.entry).split('/').chain([name]) {
            node = node.lookup(part)?;
        }
        Ok(node)
    }
}

impl NodeFamily for PlannedFolders {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let names = &*self.names_with(folder.entry)?;
        if let Some(entry) = names.find(folder.entry, name) {
            return Ok(self.node(names, entry));
        }
        let Some(underlay) = self.underlay_of(names, folder) else {
            return self.lookup_further(folder, name);
        };
        match underlay.lookup(name) {
            Err(error) if error.kind() == ErrorKind::NotFound && !error.has_advice() => {
                self.lookup_further(folder, name)
            }
            found => found,
        }
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        let names = &*self.all_names()?;
        let own = names.listed(folder.entry);
        let own_count = own.len() as u64;
        for position in from..own_count {
            let entry = own[position as usize];
            let node = self.node(names, entry);
            if !visit(Entry { name: names.name(entry), node, size: None, next: position + 1 }) {
                return Ok(());
            }
        }

        let Some(underlay) = self.underlay_of(names, folder) else { return Ok(()) };
        underlay.list(from.saturating_sub(own_count), &mut |entry| {
            let is_covered = own_count > 0 && names.find(folder.entry, entry.name).is_some();
            if is_covered {
                return true;
            }
            visit(Entry { next: own_count + entry.next, ..entry })
        })
    }

    fn size(&self, place: Place) -> Result<u64> {
        self.with_file(place, Node::size)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Parts> {
        self.with_file(place, |file| file.read_parts(range))
    }

    fn is_array(&self, place: Place) -> bool {
        self.with_file(place, |file| Ok(file.is_array())).unwrap_or(false)
    }
}
