//! The tree: every path that a mount or a command can name. It knows nothing of FUSE.
//!
//! Each folder of a dataset is a [`node::NodeFamily`] in a file of its own, registered in `root.rs`.

mod arrays;
mod by;
mod export;
mod folder;
mod gallery;
mod names;
mod node;
mod pieces;
mod readme;
pub(crate) mod record;
mod records;
mod root;
mod subject;
pub(crate) mod summary;

use std::path::Path;
use std::time::Instant;

pub use node::{Entries, Node, NodeKind};
#[cfg(feature = "fuse")]
pub(crate) use node::{Entry, NodeFamily, Place};

use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::text;
use crate::table::{Catalog, Table};
use names::escape;

/// Unlisted, at the root of a mount.
pub(crate) const STATUS_FILE: &str = ".tfr-status";

/// Datasets, opened as folders and files.
pub struct Tree {
    root: Node,
    /// Each with its path in the tree.
    pub(crate) datasets: Vec<(String, Table)>,
    pub(crate) catalog: Catalog,
}

impl Tree {
    /// Opens files, folders, globs or URLs. Records are read only when something needs them.
    pub fn open(sources: &[impl AsRef<Path>], options: &Options) -> Result<Self> {
        Self::open_by(sources, options, None)
    }

    /// Past the deadline, files that are named like TFRecords are confirmed only when first read.
    pub(crate) fn open_by(
        sources: &[impl AsRef<Path>],
        options: &Options,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let catalog = Catalog::open(sources, options, deadline)?;
        let (root, datasets) = root::build(&catalog.tables, options);
        Ok(Self { root, datasets, catalog })
    }

    /// The top folder.
    pub fn root(&self) -> Node {
        self.root.clone()
    }

    /// The node at a path such as `records/00000000/image/encoded.jpg`. Links are followed.
    pub fn find(&self, path: &str) -> Result<Node> {
        let (mut nodes, mut walked) = (vec![self.root()], Vec::new());
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            walked.push(part);
            let about = |error: Error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotAFolder => error.about(text::printable(walked.join("/"))),
                _ => error,
            };
            match nodes.last().filter(|_| part != "..") {
                Some(folder) => {
                    nodes.push(folder.lookup(part).and_then(|node| node.follow()).map_err(about)?)
                }
                None => nodes.truncate((nodes.len() - 1).max(1)),
            }
        }
        Ok(nodes.pop().unwrap_or_else(|| self.root()))
    }

    /// What has been found amiss so far, a line each.
    pub fn warnings(&self) -> Vec<String> {
        self.catalog.runtime.warnings()
    }
}

/// A record's number as a name: eight digits, and more only when it needs them.
fn record_name(number: u64) -> String {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(number);
    [&"00000000"[digits.len().min(8)..], digits].concat()
}

/// The number that a name spells just so.
fn record_number(name: &str) -> Option<u64> {
    name.parse().ok().filter(|&number| number < 1 << 62 && record_name(number) == name)
}

/// A file's own name is kept as it is, unless it could disturb a terminal.
fn name_of_file(name: &[u8]) -> std::borrow::Cow<'_, str> {
    let is_fine = |name: &&str| {
        name.len() < 250 && !name.contains(text::is_unsafe) && !matches!(*name, "" | "." | "..")
    };
    str::from_utf8(name).ok().filter(is_fine).map_or_else(|| escape(name), Into::into)
}
