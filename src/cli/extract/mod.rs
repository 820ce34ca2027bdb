//! `tfr extract`: copies part of the tree into a folder, DEST.

mod new_file;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use new_file::NewFile;

use super::arguments::{Extract, Input};
use super::console::{self, JobProgress};
use super::{Exit, Outcome, browse, with_tree};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Derived, View};
use crate::runtime::os::{FileId, symlink};
use crate::runtime::sync::Mutex;
use crate::runtime::text::{counted, shown, size};
use crate::runtime::{Meter, in_parallel};
use crate::source::is_url;
use crate::tree::{Node, NodeKind, PlacedTable, Tree, each_stored_file};

/// A folder with this many entries is worth sharing out among threads.
const ENTRIES_WORTH_SHARING: usize = 32;

pub fn run(Extract { sources, dest, path, overwrite, mut options }: Extract) -> Outcome {
    let is_a_file = dest.exists() && !dest.is_dir();
    if is_a_file || is_url(&dest) {
        let cause = "the last argument must be the folder to write in, as in `tfr extract data.tfrecord out`";
        return Err(Error::input(cause).into());
    }
    options.derived.get_or_insert(Derived::Hide);
    if path.is_none() {
        if options.views.iter().any(|&view| view != View::Records) {
            log::warn!("only records/ is written, whatever --views says; name another folder with -p");
        }
        options.views = vec![View::Records];
    }

    // Giving up on one pass removes its files, which must not have replaced others.
    let may_take_one_pass = !overwrite && options.views.is_empty();

    with_tree(&Input { sources, options }, |tree| {
        let extractor = Extractor::new(tree, overwrite);
        let extract = || match &path {
            Some(path) if may_take_one_pass && extractor.extract_in_one_pass(path, &dest)? => Ok(()),
            Some(path) => extractor.extract_path(path, &dest),
            None => extractor.extract_records(&dest),
        };
        console::with_bar(|| extractor.progress(), extract)?;
        if !console::is_quiet() {
            let files = counted(extractor.files_written.get(), "file");
            let bytes = size(extractor.bytes_written.get());
            writeln!(io::stderr(), "Wrote {files} ({bytes}) to {}", shown(&dest))?;
        }
        Ok(Exit::Done)
    })
}

/// Where a node is written.
struct Destination {
    path: PathBuf,
    /// How many extracted folders it lies in, which is how far a link here may climb.
    depth: usize,
    /// Whether a folder above it has been shared out among threads, so that no core is idle.
    is_in_shared_folder: bool,
}

impl Destination {
    fn top(path: PathBuf) -> Self {
        Self { path, depth: 0, is_in_shared_folder: false }
    }
}

struct Extractor<'a> {
    tree: &'a Tree,
    overwrite: bool,
    /// The files that not even --overwrite may replace.
    sources: HashSet<FileId>,
    files_written: Meter,
    bytes_written: Meter,
}

impl<'a> Extractor<'a> {
    fn new(tree: &'a Tree, overwrite: bool) -> Self {
        let mut sources = HashSet::new();
        for shard in tree.catalog.shards() {
            let path = shard.source.path();
            if let Ok(meta) = path.metadata() {
                sources.insert(FileId::new(path, &meta));
            }
        }
        Self { tree, overwrite, sources, files_written: Meter::default(), bytes_written: Meter::default() }
    }

    fn progress(&self) -> JobProgress {
        let files = self.files_written.get();
        if files == 0 {
            return console::reading(&self.tree.catalog);
        }
        JobProgress {
            activity: counted(files, "file"),
            bytes_done: self.bytes_written.get(),
            total_bytes: None,
        }
    }

    /// Writes `files/KEY/` without a scan. If that cannot be done, it says false and leaves nothing.
    fn extract_in_one_pass(&self, path: &str, dest: &Path) -> Result<bool> {
        let key_in = |dataset: &PlacedTable| {
            path.trim_matches('/').strip_prefix(&dataset.path)?.trim_start_matches('/').strip_prefix("files/")
        };
        let mut datasets = self.tree.datasets.iter();
        let Some((dataset, key)) = datasets.find_map(|dataset| Some((dataset, key_in(dataset)?))) else {
            return Ok(false);
        };

        let modified = dataset.table.dataset().modified();
        let written = Mutex::new(Vec::new());
        let is_done = each_stored_file(&dataset.table, key, |name, bytes| {
            if self.files_written.get() == 0 {
                fs::create_dir_all(dest).map_err(|error| cannot_write(dest, error))?;
            }
            let path = dest.join(name);
            self.write_whole(&path, modified, |file| self.write_bytes(file, bytes, &path))?;
            written.lock().push(Box::<str>::from(name));
            Ok(())
        })?;
        if !is_done {
            for name in written.into_inner() {
                let path = dest.join(&*name);
                fs::remove_file(&path).map_err(|error| cannot_write(&path, error))?;
            }
            self.files_written.reset();
            self.bytes_written.reset();
        }
        Ok(is_done)
    }

    /// Writes a folder's entries, or one file, into DEST.
    fn extract_path(&self, path: &str, dest: &Path) -> Result<()> {
        let node = browse::find(self.tree, path)?;
        fs::create_dir_all(dest).map_err(|error| cannot_write(dest, error))?;
        if node.kind() == NodeKind::Folder {
            return self.write_entries(&node, &Destination::top(dest.into()));
        }
        let name = Path::new(path).file_name().unwrap_or_default();
        self.write_node(&node, Destination::top(dest.join(name)))
    }

    /// Writes each dataset's `records/` at the path that it has in the tree.
    fn extract_records(&self, dest: &Path) -> Result<()> {
        fs::create_dir_all(dest).map_err(|error| cannot_write(dest, error))?;
        for dataset in &self.tree.datasets {
            let mut folder = dest.to_owned();
            for name in dataset.path.split_terminator('/') {
                folder.push(name);
                self.make_folder(&folder)?;
            }
            let records = self.tree.find(&format!("{}/records", dataset.path))?;
            self.write_node(&records, Destination::top(folder.join("records")))?;
        }
        Ok(())
    }

    fn write_node(&self, node: &Node, to: Destination) -> Result<()> {
        match node.kind() {
            NodeKind::Folder => {
                self.make_folder(&to.path)?;
                self.write_entries(node, &Destination { depth: to.depth + 1, ..to })
            }
            NodeKind::File => self.write_file(node, &to.path),
            NodeKind::Link => self.write_link(node, to),
        }
    }

    /// `inside` has the folder's path, and the depth of its entries.
    fn write_entries(&self, folder: &Node, inside: &Destination) -> Result<()> {
        let mut entries = folder.entries();
        let first_entries: Vec<_> = entries.by_ref().take(ENTRIES_WORTH_SHARING).collect();
        let is_large = first_entries.len() == ENTRIES_WORTH_SHARING;
        let threads =
            if is_large && !inside.is_in_shared_folder { self.tree.catalog.runtime.cores } else { 1 };
        let is_in_shared_folder = is_large || inside.is_in_shared_folder;

        in_parallel(threads, first_entries.into_iter().chain(entries), |entry| {
            let (name, node) = entry?;
            let to = Destination { path: inside.path.join(name), depth: inside.depth, is_in_shared_folder };
            self.write_node(&node, to)
        })
    }

    fn write_link(&self, link: &Node, to: Destination) -> Result<()> {
        let target = link.read(0, usize::MAX)?;
        let target = String::from_utf8_lossy(&target);
        let would_dangle = target.matches("../").count() > to.depth;
        if would_dangle {
            return self.write_node(&link.follow()?, to);
        }
        self.create(&to.path, || symlink(Path::new(&*target), &to.path))
    }

    /// One that is damaged is reported, and the rest go on.
    fn write_file(&self, node: &Node, path: &Path) -> Result<()> {
        let copy = |file: &mut File| browse::copy(node, |chunk| self.write_bytes(file, chunk, path));
        match self.write_whole(path, node.modified(), copy) {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                self.tree.catalog.runtime.warn_of_damage(format!("{} is left out: {error}", shown(path)));
                Ok(())
            }
            written => written,
        }
    }

    fn write_whole(
        &self,
        path: &Path,
        modified: SystemTime,
        write: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<()> {
        let created = if path.symlink_metadata().is_ok() {
            self.require_replaceable(path)?;
            NewFile::replacing(path)
        } else {
            NewFile::beside_others(path)
        };
        let mut new_file = created.map_err(|error| cannot_write(path, error))?;
        write(&mut new_file.file)?;
        // Some filesystems keep no times, and the file is good without.
        let _ = new_file.file.set_modified(modified);
        new_file.finish().map_err(|error| cannot_write(path, error))?;
        self.files_written.add(1);
        Ok(())
    }

    fn write_bytes(&self, file: &mut File, bytes: &[u8], path: &Path) -> Result<()> {
        self.bytes_written.add(bytes.len() as u64);
        file.write_all(bytes).map_err(|error| cannot_write(path, error))
    }

    /// A folder that exists will do, but not a link to one: it could lead out of DEST.
    fn make_folder(&self, path: &Path) -> Result<()> {
        let is_folder = || path.symlink_metadata().is_ok_and(|meta| meta.is_dir());
        self.create(path, || match fs::create_dir(path) {
            Err(_) if is_folder() => Ok(()),
            created => created,
        })
    }

    /// Calls `create`, and again after removing what is in its way if --overwrite allows that.
    fn create<T>(&self, path: &Path, create: impl Fn() -> io::Result<T>) -> Result<T> {
        let mut created = create();
        let is_taken = created.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists);
        if is_taken {
            self.require_replaceable(path)?;
            created = fs::remove_file(path).and_then(|()| create());
        }
        created.map_err(|error| cannot_write(path, error))
    }

    /// For a path that exists.
    fn require_replaceable(&self, path: &Path) -> Result<()> {
        if !self.overwrite {
            return Err(cannot_write(path, io::ErrorKind::AlreadyExists.into()));
        }
        let is_source =
            path.symlink_metadata().is_ok_and(|meta| self.sources.contains(&FileId::new(path, &meta)));
        if is_source {
            let error = Error::input(format!("{} is a source, and is never overwritten", shown(path)));
            return Err(error.advise("choose another folder"));
        }
        Ok(())
    }
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::AlreadyExists {
        let error = Error::input(format!("{} exists", shown(path)));
        return error.advise("choose another folder, or give --overwrite");
    }
    Error::io(shown(path), error)
}
