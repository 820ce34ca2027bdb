//! What the new files are called, and whether they may be written there.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::WritePlan;
use super::shards::{Compression, Sharding};
use super::sidecars::Sidecar;
use super::staging::parent_of;
use crate::error::{Error, Result};
use crate::runtime::os::FileId;
use crate::runtime::text::{is_digits, shown};
use crate::source::{is_url, name_of};
use crate::table::Table;

const EXTENSION: &str = "tfrecord";
/// A destination with one of these names a file, and any other a folder.
const FILE_EXTENSIONS: [&str; 5] = [EXTENSION, "tfrecords", "tfrec", "record", "records"];
const GZIP_ENDING: &str = ".gz";

pub struct Destination {
    /// As the user gave it.
    pub(super) path: PathBuf,
    /// The path itself, or the folder of the file that it names.
    pub(super) folder: PathBuf,
    /// None if it names a folder.
    file_name: Option<FileName>,
    overwrites: bool,
}

#[derive(Clone)]
struct FileName {
    stem: String,
    /// With its dot.
    ending: String,
}

/// The names of the files of one dataset or split.
pub(super) struct ShardNames {
    folder: PathBuf,
    name: FileName,
    is_numbered: bool,
}

impl Destination {
    /// `sources` are as the user gave them.
    pub fn new(path: &Path, sources: &[PathBuf], overwrites: bool) -> Result<Self> {
        if is_url(path) {
            let error = Error::input("only a local folder or file can be written").about(shown(path));
            return Err(error.advise("write it here, and upload it then"));
        }
        let file_name = if path.is_dir() { None } else { FileName::parse(&name_of(path)) };
        if file_name.is_none() && path.symlink_metadata().is_ok() && !path.is_dir() {
            let error = Error::input("it exists, and is no folder").about(shown(path));
            return Err(error
                .advise("the last argument is where to write: a folder, or a name that ends in .tfrecord"));
        }
        let folder = if file_name.is_some() { parent_of(path) } else { path };
        for source in sources.iter().filter(|source| source.is_dir()) {
            if lies_within(folder, source) {
                let cause = format!(
                    "{} lies in the source {}, and a source is never written to",
                    shown(path),
                    shown(source)
                );
                return Err(Error::input(cause).advise("choose a place outside it"));
            }
        }
        Ok(Self { path: path.into(), folder: folder.into(), file_name, overwrites })
    }

    /// What its name asks for. None if it is a folder.
    pub fn named_compression(&self) -> Option<Compression> {
        let is_gzip = self.file_name.as_ref()?.ending.to_lowercase().ends_with(GZIP_ENDING);
        Some(if is_gzip { Compression::Gzip } else { Compression::None })
    }

    /// Fails if writing would replace something that it must not.
    pub(super) fn check(&self, tables: &[Table], plan: &WritePlan) -> Result<()> {
        if self.file_name.is_some() && tables.len() > 1 {
            let cause = format!(
                "the sources hold {} datasets, but {} names one file",
                tables.len(),
                shown(&self.path)
            );
            return Err(Error::input(cause).advise("name a folder, or give --merge"));
        }
        let mut names = HashSet::new();
        for table in tables {
            let name = &table.dataset().name;
            if !names.insert((table.place(), name)) {
                let error =
                    Error::input(format!("two datasets would be written as {}", shown(name.as_ref())));
                return Err(error.advise("write each on its own, or give --merge"));
            }
        }
        let sources: HashSet<FileId> = tables.iter().flat_map(source_files).collect();
        for path in self.obsolete_files(tables, plan)? {
            if file_id(&path).is_some_and(|id| sources.contains(&id)) {
                let error = Error::input(format!("{} is a source, and is never overwritten", shown(&path)));
                return Err(error.advise("choose another place"));
            }
            if !self.overwrites {
                return Err(exists(&path));
            }
        }
        Ok(())
    }

    pub(super) fn names_for(&self, table: &Table, split: Option<&str>, plan: &WritePlan) -> ShardNames {
        let Some(given) = &self.file_name else {
            let own_name = &table.dataset().name;
            let stem = split.unwrap_or(own_name).to_owned();
            let gzip_ending = if plan.compression == Compression::Gzip { GZIP_ENDING } else { "" };
            let name = FileName { stem, ending: format!(".{EXTENSION}{gzip_ending}") };
            return ShardNames { folder: self.folder_for(table), name, is_numbered: true };
        };
        let mut name = given.clone();
        if let Some(split) = split {
            name.stem = format!("{}-{split}", name.stem);
        }
        ShardNames { folder: self.folder.clone(), name, is_numbered: !matches!(plan.sharding, Sharding::One) }
    }

    /// The files that are there already under the new names, or would be taken for shards of the new data.
    pub(super) fn obsolete_files(&self, tables: &[Table], plan: &WritePlan) -> Result<Vec<PathBuf>> {
        let splits: Vec<Option<&str>> = match &plan.split {
            Some(rule) => rule.names().map(Some).collect(),
            None => vec![None],
        };
        let mut files = Vec::new();
        for table in tables {
            for &split in &splits {
                files.extend(self.names_for(table, split, plan).existing_files()?);
            }
        }
        Ok(files)
    }

    /// None if it is not to be written: it is there already, or another file is and has to stay.
    pub(super) fn place_for_sidecar(&self, table: &Table, sidecar: &Sidecar) -> Result<Option<PathBuf>> {
        let folder = self.folder_for(table);
        let path = folder.join(&sidecar.name);
        let is_there = path.symlink_metadata().is_ok();
        if is_there && fs::read(&path).is_ok_and(|bytes| bytes == sidecar.bytes) {
            return Ok(None);
        }
        // There, it would change how the source itself is read.
        let shards = &table.whole().dataset().shards;
        let is_beside_a_source =
            shards.iter().any(|shard| is_same_folder(parent_of(shard.source.path()), &folder));
        if is_beside_a_source || (is_there && !self.overwrites) {
            if !sidecar.is_from(&path) {
                let reason = if is_beside_a_source { "that folder holds a source" } else { "it exists" };
                table.dataset().runtime.warn(format!("{} is not written, because {reason}", shown(&path)));
            }
            return Ok(None);
        }
        Ok(Some(path))
    }

    /// Several datasets lie as they do in the tree.
    fn folder_for(&self, table: &Table) -> PathBuf {
        self.folder.join(table.place())
    }
}

impl FileName {
    /// None unless it is named like a TFRecord.
    fn parse(name: &str) -> Option<Self> {
        let has_gzip_ending = name.to_ascii_lowercase().ends_with(GZIP_ENDING);
        let plain = if has_gzip_ending { &name[..name.len() - GZIP_ENDING.len()] } else { name };
        let stem = match plain.rsplit_once('.') {
            Some((stem, extension)) if FILE_EXTENSIONS.contains(&extension.to_lowercase().as_str()) => stem,
            _ if has_gzip_ending => plain,
            _ => return None,
        };
        Some(Self { stem: stem.into(), ending: name[stem.len()..].into() })
    }
}

impl ShardNames {
    pub fn path(&self, number: usize, count: usize) -> PathBuf {
        let FileName { stem, ending } = &self.name;
        let numbers = if self.is_numbered { format!("-{number:05}-of-{count:05}") } else { String::new() };
        self.folder.join(format!("{stem}{numbers}{ending}"))
    }

    fn existing_files(&self) -> Result<Vec<PathBuf>> {
        if !self.is_numbered {
            let path = self.path(0, 1);
            return Ok(if path.symlink_metadata().is_ok() { vec![path] } else { Vec::new() });
        }
        let mut files = Vec::new();
        if self.folder.is_dir() {
            let failure = |error| Error::io(shown(&self.folder), error);
            for entry in fs::read_dir(&self.folder).map_err(failure)? {
                let path = entry.map_err(failure)?.path();
                if self.could_give(&name_of(&path)) {
                    files.push(path);
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// With any number of shards, compressed or not.
    fn could_give(&self, file_name: &str) -> bool {
        let Some(FileName { stem, .. }) = FileName::parse(file_name) else { return false };
        let Some(numbers) = stem.strip_prefix(&self.name.stem).and_then(|rest| rest.strip_prefix('-')) else {
            return false;
        };
        numbers.split_once("-of-").is_some_and(|(number, count)| is_digits(number) && is_digits(count))
    }
}

fn exists(path: &Path) -> Error {
    Error::input(format!("{} exists", shown(path))).advise("choose another place, or give --overwrite")
}

fn source_files(table: &Table) -> impl Iterator<Item = FileId> {
    table.whole().dataset().shards.iter().filter_map(|shard| file_id(shard.source.path()))
}

fn file_id(path: &Path) -> Option<FileId> {
    Some(FileId::new(path, &path.metadata().ok()?))
}

fn is_same_folder(left: &Path, right: &Path) -> bool {
    file_id(left).is_some_and(|id| Some(id) == file_id(right))
}

/// `path` need not exist yet.
fn lies_within(path: &Path, folder: &Path) -> bool {
    let Ok(path) = std::path::absolute(path) else { return false };
    let Some(existing) = path.ancestors().find_map(|above| above.canonicalize().ok()) else { return false };
    existing.ancestors().any(|above| is_same_folder(above, folder))
}
