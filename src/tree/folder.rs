//! Folders with a fixed set of names, and small files made whole.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::node::{Entry, Node, NodeFamily, NodeKind, Place, Visitor};
use crate::error::{ErrorKind, Result};
use crate::render::clamp;
use crate::runtime::Lazy;
use crate::tree::names::{Builder, Names};

/// The name of a folder whose entries show through among its parent's. No lookup can spell it.
const UNDERLAY: &str = "/";

pub type Plan = Builder<Node>;

impl Plan {
    pub fn add(&mut self, folder: u32, name: &str, node: Node) {
        self.file(folder, name, "", true, node);
    }

    /// The planned folder, which nobody has to wait for.
    pub fn into_node(self) -> Node {
        Node::of(NodeKind::Folder, Lazy::ready(self.finish()))
    }

    /// Lets another folder's entries appear in this one, after its own.
    pub fn underlay(&mut self, folder: u32, other: Node) {
        self.file(folder, UNDERLAY, "", false, other);
    }

    /// Gives a key a folder with the entries of `content`, which the folders of longer keys share.
    pub fn key_folder(&mut self, key: &[u8], content: impl FnOnce(usize) -> Node) {
        let (parent, stem) = self.place(key);
        let folder = self.folder(parent, &stem);
        let folder = if self.has(folder, UNDERLAY) { self.rival_folder(parent, &stem) } else { folder };
        self.underlay(folder, content(self.depth(folder)));
        self.list(folder);
    }
}

/// A folder that is planned when it is first entered.
pub fn folder(plan: impl Fn() -> Result<Plan> + Send + Sync + 'static) -> Node {
    Node::of(NodeKind::Folder, Lazy::new(move || plan().map(Plan::finish)))
}

/// A file that is made when its size or content is first wanted.
pub fn file<T: Into<Bytes>>(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Node {
    Node::of(NodeKind::File, Lazy::new(move || make().map(T::into)))
}

impl NodeFamily for Lazy<Bytes> {
    fn size(&self, _: Place) -> Result<u64> {
        Ok(self.get()?.len() as u64)
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Bytes> {
        self.get().map(|bytes| bytes.slice(clamp(&range, bytes.len())))
    }
}

impl Lazy<Names<Node>> {
    fn node(self: &Arc<Self>, names: &Names<Node>, entry: u32) -> Node {
        names.leaf(entry).cloned().unwrap_or_else(|| Node::new(self.clone(), NodeKind::Folder, 0, entry))
    }
}

fn underlay(names: &Names<Node>, folder: Place) -> Option<&Node> {
    names.leaf(names.find(folder.entry, UNDERLAY)?)
}

impl NodeFamily for Lazy<Names<Node>> {
    fn lookup(self: Arc<Self>, folder: Place, name: &str) -> Result<Node> {
        let names = self.get()?;
        match names.find(folder.entry, name) {
            Some(entry) => Ok(self.node(names, entry)),
            None => underlay(names, folder).ok_or(ErrorKind::NotFound)?.lookup(name),
        }
    }

    fn list(self: Arc<Self>, folder: Place, from: u64, visit: Visitor) -> Result<()> {
        let names = self.get()?;
        let own = names.listed(folder.entry);
        for (next, &entry) in (from + 1..).zip(&own[clamp(&(from..u64::MAX), own.len())]) {
            if !visit(Entry { name: names.name(entry), node: self.node(names, entry), size: None, next }) {
                return Ok(());
            }
        }
        let (Some(other), shift) = (underlay(names, folder), own.len() as u64) else { return Ok(()) };
        other.list(from.saturating_sub(shift), &mut |entry| {
            let is_hidden = shift > 0 && names.find(folder.entry, entry.name).is_some();
            is_hidden || visit(Entry { next: entry.next + shift, ..entry })
        })
    }
}
