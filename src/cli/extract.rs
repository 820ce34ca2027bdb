//! `tfr extract`

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use super::arguments::{Extract, Input};
use super::{Exit, Outcome, browse, console, with_tree};
use crate::error::{Error, ErrorKind, Result, os_words};
use crate::options::{Derived, View};
use crate::runtime::text::shown;
use crate::runtime::text::{counted, size};
use crate::runtime::{Meter, in_parallel};
use crate::tree::{Node, NodeKind, Tree};

/// A folder with this many entries is worth sharing out among threads.
const MANY: usize = 32;

struct Extractor<'a> {
    tree: &'a Tree,
    overwrite: bool,
    /// Devices and inodes that not even --overwrite may replace.
    sources: HashSet<(u64, u64)>,
    files: Meter,
    bytes: Meter,
}

pub fn run(Extract { sources, dest, path, overwrite, mut options }: Extract) -> Outcome {
    if dest.exists() && !dest.is_dir() || crate::source::is_url(&dest) {
        return Err(Error::input(
            "the last argument must be the folder to write in, as in `tfr extract data.tfrecord out`",
        )
        .into());
    }
    options.derived.get_or_insert(Derived::Hide);
    if path.is_none() {
        options.views = vec![View::Records];
    }
    with_tree(&Input { sources, options }, |tree| {
        let sources = tree
            .catalog
            .shards()
            .filter_map(|member| member.source.path().metadata().ok())
            .map(|meta| identity(&meta));
        let extractor = Extractor {
            tree,
            overwrite,
            sources: sources.collect(),
            files: Meter::default(),
            bytes: Meter::default(),
        };
        let written = || counted(extractor.files.get(), "file");
        let progress = || {
            if extractor.files.get() == 0 {
                console::reading(tree)
            } else {
                (written(), extractor.bytes.get(), None)
            }
        };
        console::with_bar(progress, || extractor.extract(path.as_deref(), &dest))?;
        if log::max_level() >= log::Level::Warn {
            writeln!(
                io::stderr(),
                "Wrote {} ({}) to {}",
                written(),
                size(extractor.bytes.get()),
                shown(&dest)
            )?;
        }
        Ok(Exit::Done)
    })
}

fn identity(meta: &Metadata) -> (u64, u64) {
    (meta.dev(), meta.ino())
}

fn failed(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::input(format!("{} exists; choose another folder, or give --overwrite", shown(path)))
        }
        _ => Error::io(shown(path), os_words(error)),
    }
}

impl Extractor<'_> {
    fn extract(&self, path: Option<&str>, dest: &Path) -> Result<()> {
        let node = path.map(|path| browse::find(self.tree, path)).transpose()?;
        fs::create_dir_all(dest).map_err(|error| failed(dest, &error))?;
        match node.zip(path) {
            Some((folder, _)) if folder.kind() == NodeKind::Folder => self.entries(&folder, dest, 0, true),
            Some((file, path)) => {
                self.node(&file, &dest.join(Path::new(path).file_name().unwrap_or_default()), 0, true)
            }
            None => self.tree.datasets.iter().try_for_each(|(dataset, _)| {
                let mut place = dest.to_owned();
                for part in dataset.split_terminator('/') {
                    place.push(part);
                    self.make_folder(&place)?;
                }
                self.node(&self.tree.find(&format!("{dataset}/records"))?, &place.join("records"), 0, true)
            }),
        }
    }

    /// `depth` is that of `place` below DEST.
    fn entries(&self, folder: &Node, place: &Path, depth: usize, may_share: bool) -> Result<()> {
        let mut entries = folder.entries();
        let first: Vec<_> = entries.by_ref().take(MANY).collect();
        let shares = may_share && first.len() == MANY;
        in_parallel(
            if shares { self.tree.catalog.runtime.cores } else { 1 },
            first.into_iter().chain(entries),
            |entry| {
                entry
                    .and_then(|(name, node)| self.node(&node, &place.join(name), depth, may_share && !shares))
            },
        )
    }

    fn node(&self, node: &Node, place: &Path, depth: usize, may_share: bool) -> Result<()> {
        match node.kind() {
            NodeKind::Folder => {
                self.make_folder(place).and_then(|()| self.entries(node, place, depth + 1, may_share))
            }
            NodeKind::File => self.file(node, place),
            NodeKind::Link => match String::from_utf8_lossy(&node.read(0, usize::MAX)?) {
                target if target.matches("../").count() <= depth => {
                    self.create(place, || symlink(&*target, place))
                }
                // It would dangle, so it becomes a copy.
                _ => self.node(&node.follow()?, place, depth, may_share),
            },
        }
    }

    /// Never goes through a link that lies in DEST, which could lead anywhere.
    fn make_folder(&self, place: &Path) -> Result<()> {
        let is_folder = || place.symlink_metadata().is_ok_and(|meta| meta.is_dir());
        self.create(place, || {
            fs::create_dir(place).or_else(|error| if is_folder() { Ok(()) } else { Err(error) })
        })
    }

    fn create<T>(&self, place: &Path, create: impl Fn() -> io::Result<T>) -> Result<T> {
        match create() {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && self.overwrite => {
                if place.symlink_metadata().is_ok_and(|meta| self.sources.contains(&identity(&meta))) {
                    return Err(Error::input(format!(
                        "{} is a source, and is never overwritten; choose another folder",
                        shown(place)
                    )));
                }
                fs::remove_file(place).and_then(|()| create())
            }
            created => created,
        }
        .map_err(|error| failed(place, &error))
    }

    /// A file is written whole or not at all. One that is damaged is reported, and the rest go on.
    fn file(&self, node: &Node, place: &Path) -> Result<()> {
        let mut file = self.create(place, || File::create_new(place))?;
        let written = browse::chunks(node).try_for_each(|chunk| {
            let chunk = chunk?;
            self.bytes.add(chunk.len() as u64);
            file.write_all(&chunk).map_err(|error| failed(place, &error))
        });
        let Err(error) = written else {
            self.files.add(1);
            // Some filesystems keep no times, and the file is good without.
            let _ = file.set_modified(node.modified());
            return Ok(());
        };
        let _ = fs::remove_file(place);
        if error.kind() != ErrorKind::Damaged {
            return Err(error);
        }
        self.tree.catalog.runtime.warn_of_damage(format!("{} is left out: {error}", shown(place)));
        Ok(())
    }
}
