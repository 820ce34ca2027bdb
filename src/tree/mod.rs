//! The tree: every path that a mount or a command can name. It knows nothing of FUSE.
//!
//! Each folder of a dataset is a [`node::View`] in a file of its own, registered in `root.rs`.

mod arrays;
mod by;
mod columns;
mod export;
mod folder;
mod gallery;
mod node;
mod pieces;
mod postings;
mod progress;
mod readme;
mod records;
mod root;
mod subject;
pub(crate) mod summary;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub use node::{Entries, Node, NodeKind};
#[cfg(feature = "fuse")]
pub(crate) use node::{Entry, Place, View};
pub(crate) use progress::{STATUS_FILE, Status};
pub(crate) use subject::Scanner;

use crate::dataset::{Dataset, NoticeKind};
use crate::discover::discover;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::record::names::escape;
use crate::runtime::text::shown;
use crate::runtime::{Runtime, text};

/// Records of each dataset that are searched for the keys that options name.
const RECORDS_SEARCHED: u64 = 16;

/// Datasets, opened as folders and files.
pub struct Tree {
    root: Node,
    /// Each with its path in the tree.
    pub(crate) datasets: Vec<(String, Arc<Scanner>)>,
    /// What was joined on a guess, in words.
    pub(crate) joins: Vec<String>,
    pub(crate) runtime: Arc<Runtime>,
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
        if sources.is_empty() {
            return Err(Error::input("no source was given"));
        }
        let sources: Vec<PathBuf> = sources.iter().map(|source| source.as_ref().into()).collect();
        let index_dir = options
            .index_dir
            .as_ref()
            .map(|folder| std::path::absolute(folder).unwrap_or_else(|_| folder.clone()));
        let runtime = Runtime::new(options.cache_size, index_dir);
        let discovery = discover(&sources, options, &runtime, deadline)?;
        for notice in discovery.datasets.iter().flat_map(|(_, dataset)| &dataset.notices) {
            let (file, cause) = (shown(&notice.file), text::printable(&notice.cause));
            match notice.kind {
                NoticeKind::Unreadable => runtime.warn_of_damage(format!("{file} is passed over: {cause}")),
                _ => runtime.warn(format!("{file}: {cause}")),
            }
        }
        let (root, datasets) = root::build(discovery.datasets, options);
        Ok(Self { root, datasets, joins: discovery.joins, runtime })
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
        self.runtime.warnings()
    }

    pub(crate) fn all_datasets(&self) -> impl Iterator<Item = &Arc<Dataset>> + Clone {
        self.datasets.iter().map(|(_, scanner)| &scanner.dataset)
    }

    /// Warns of options that name a key which the first records do not have: most likely a typing error.
    pub(crate) fn warn_of_unknown_keys(&self) {
        let Some(rules) = self.all_datasets().next().map(|dataset| &dataset.rules) else { return };
        type Matcher<'a> = Box<dyn Fn(&[u8]) -> bool + 'a>;
        let hints = rules
            .hints
            .iter()
            .map(|hint| ("--as", &hint.key, Box::new(|key: &[u8]| hint.matches(key)) as Matcher));
        let keys = [("--image-key", &rules.image_key), ("--class-key", &rules.class_key)].into_iter();
        let keys = keys.filter_map(|(option, key)| {
            key.as_ref().map(|key| (option, key, Box::new(|it: &[u8]| it == key.as_bytes()) as Matcher))
        });
        let (mut unmatched, mut seen): (Vec<_>, _) = (hints.chain(keys).collect(), String::new());
        for (dataset, number) in
            (0..RECORDS_SEARCHED).flat_map(|number| self.all_datasets().map(move |dataset| (dataset, number)))
        {
            if unmatched.is_empty() {
                return;
            }
            let Ok(record) = dataset.record(number) else { continue };
            record.with_reading(|reading| {
                let keys = || reading.message.features.iter().map(|feature| feature.key);
                unmatched.retain(|(.., matches)| !keys().any(matches));
                if seen.is_empty() {
                    seen = text::first_few(keys().map(|key| text::excerpt(key, 40)), 8);
                }
            });
        }
        for (option, key, _) in unmatched {
            self.runtime.warn(format!(
                "{option} {} matches no key of the first records, which have: {seen}",
                text::printable(key)
            ));
        }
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
