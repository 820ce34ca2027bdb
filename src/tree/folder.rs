//! Folders with a fixed set of names, and small files made whole.
//!
//! A [`Plan`] names nodes that other families make. Some folders also have names that no plan can
//! hold, such as a file for each record. Those come from an *underlay*: another folder, whose
//! entries show through wherever the planned one has no such name, and are listed after its own.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::names::{KeyPlace, Names, NamesBuilder};
use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use crate::error::{ErrorKind, Result};
use crate::render::clamp;
use crate::runtime::Lazy;

/// The name under which a folder keeps its underlay. No lookup can spell it.
const UNDERLAY: &str = "/";

pub type Plan = NamesBuilder<Node>;

impl Plan {
    pub fn add(&mut self, folder: u32, name: &str, node: Node) {
        self.file(folder, name, "", true, node);
    }

    /// The planned folder, which nobody has to wait for.
    pub fn into_node(self) -> Node {
        Node::of(NodeKind::Folder, PlannedFolders { names: Lazy::ready(self.finish()) })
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
    let names = Lazy::new(move || plan().map(Plan::finish));
    Node::of(NodeKind::Folder, PlannedFolders { names })
}

/// A file that is made when its size or content is first wanted.
pub fn file<T: Into<Bytes>>(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Node {
    let bytes = Lazy::new(move || make().map(T::into));
    Node::of(NodeKind::File, WholeFile { bytes })
}

struct WholeFile {
    bytes: Lazy<Bytes>,
}

impl NodeFamily for WholeFile {
    fn size(&self, _: Place) -> Result<u64> {
        Ok(self.bytes.get()?.len() as u64)
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.bytes.get()?;
        Ok(bytes.slice(clamp(&range, bytes.len())))
    }
}

/// The folders of one plan. A place's entry is one of the plan's.
struct PlannedFolders {
    names: Lazy<Names<Node>>,
}

impl PlannedFolders {
    fn node(self: &Arc<Self>, names: &Names<Node>, entry: u32) -> Node {
        match names.leaf(entry) {
            Some(node) => node.clone(),
            None => Node::new(self.clone(), NodeKind::Folder, 0, entry),
        }
    }
}

fn underlay_of(names: &Names<Node>, folder: Place) -> Option<&Node> {
    names.leaf(names.find(folder.entry, UNDERLAY)?)
}

impl NodeFamily for PlannedFolders {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let names = self.names.get()?;
        if let Some(entry) = names.find(folder.entry, name) {
            return Ok(self.node(names, entry));
        }
        underlay_of(names, folder).ok_or(ErrorKind::NotFound)?.lookup(name)
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        let names = self.names.get()?;
        let own = names.listed(folder.entry);
        let own_count = own.len() as u64;
        for position in from..own_count {
            let entry = own[position as usize];
            let node = self.node(names, entry);
            if !visit(Entry { name: names.name(entry), node, size: None, next: position + 1 }) {
                return Ok(());
            }
        }

        let Some(underlay) = underlay_of(names, folder) else { return Ok(()) };
        underlay.list(from.saturating_sub(own_count), &mut |entry| {
            let is_covered = own_count > 0 && names.find(folder.entry, entry.name).is_some();
            if is_covered {
                return true;
            }
            visit(Entry { next: own_count + entry.next, ..entry })
        })
    }
}
