//! The tree: every path that a mount or a command can name. It knows nothing of FUSE.
//!
//! Each folder of a dataset is a [`node::NodeFamily`] in a file of its own, registered in `root.rs`.

mod arrays;
mod by;
mod cached_plan;
mod crops;
mod export;
mod folder;
mod gallery;
mod names;
mod node;
mod parts;
mod pieces;
mod readme;
pub(crate) mod record;
mod records;
mod root;
mod subject;
pub(crate) mod summary;
mod whole_file;

use std::path::Path;

pub(crate) use gallery::each_stored_file;
pub(crate) use names::record_name;
pub use node::{Entries, Node, NodeKind};
#[cfg(feature = "fuse")]
pub(crate) use node::{Entry, NodeFamily, Place};
#[cfg(feature = "fuse")]
pub(crate) use parts::Parts;

use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::text;
use crate::table::{Catalog, Table};

/// Unlisted, at the root of a mount.
pub(crate) const STATUS_FILE: &str = ".tfr-status";

/// Datasets, opened as folders and files.
pub struct Tree {
    root: Node,
    pub(crate) datasets: Vec<PlacedTable>,
    pub(crate) catalog: Catalog,
}

/// A dataset of a tree.
#[derive(Clone)]
pub(crate) struct PlacedTable {
    /// That of its folder. Empty if it is the only one, and so the root.
    pub path: String,
    pub table: Table,
}

impl Tree {
    /// Opens files, folders, globs or URLs. Records are read only when something needs them, as a condition does.
    pub fn open(sources: &[impl AsRef<Path>], options: &Options) -> Result<Self> {
        let mut catalog = Catalog::open(sources, options, None)?;
        catalog.tables = catalog.subsets(options)?;
        Ok(Self::of(catalog, options))
    }

    pub(crate) fn of(catalog: Catalog, options: &Options) -> Self {
        let root = root::build(&catalog.tables, options);
        Self { root: root.node, datasets: root.datasets, catalog }
    }

    /// The top folder.
    pub fn root(&self) -> Node {
        self.root.clone()
    }

    /// The node at a path such as `records/00000000/image/encoded.jpg`. Links are followed.
    pub fn find(&self, path: &str) -> Result<Node> {
        let mut node = self.root();
        let mut folders_above = Vec::new();
        let mut walked = Vec::new();
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            walked.push(part);
            if part == ".." {
                // Above the root is the root.
                node = folders_above.pop().unwrap_or(node);
                continue;
            }
            let found = node.lookup(part).and_then(|child| child.follow());
            let child = found.map_err(|error| naming_the_path(error, &walked))?;
            folders_above.push(node);
            node = child;
        }
        Ok(node)
    }

    /// What has been found amiss so far, a line each.
    pub fn warnings(&self) -> Vec<String> {
        self.catalog.runtime.warnings()
    }
}

/// Other errors name their source already.
fn naming_the_path(error: Error, parts: &[&str]) -> Error {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotAFolder => error.about(text::printable(parts.join("/"))),
        _ => error,
    }
}
