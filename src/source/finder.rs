//! From a SOURCE argument to the files that it names. Nothing here reads a file's content.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, Metadata, ReadDir};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::{MatchOptions, Pattern};

use super::{LocalFile, SharedSource, is_url};
use crate::error::{Error, Result, os_words};
use crate::runtime::Runtime;
use crate::runtime::os::FileId;
use crate::runtime::text::{self, shown};

const ENTRIES_AT_A_GLANCE: usize = 20_000;

/// How hard to look into a folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Thorough,
    /// For a folder that the user has not named: it may be huge, or closed to them.
    Glance,
}

/// What one SOURCE holds.
pub struct SourceFiles {
    pub files: Vec<SharedSource>,
    /// The SOURCE if it is a folder, else the folder that it lies in.
    pub folder: PathBuf,
    /// The user named this very file.
    pub is_named: bool,
    /// There is nothing more to be found beside these files.
    pub is_whole: bool,
}

/// Something inside a SOURCE that could not be looked into.
pub struct Unreadable {
    pub path: PathBuf,
    pub kind: UnreadableKind,
    pub cause: String,
}

pub enum UnreadableKind {
    Folder,
    /// A pipe, a device, a broken link, or an entry of which nothing could be learnt.
    Other,
}

pub struct Finder<'a> {
    pub runtime: &'a Arc<Runtime>,
    anonymous: bool,
    pub unreadable: Vec<Unreadable>,
}

impl<'a> Finder<'a> {
    pub fn new(runtime: &'a Arc<Runtime>, anonymous: bool) -> Self {
        Self { runtime, anonymous, unreadable: Vec::new() }
    }

    pub fn find(&mut self, source: &Path) -> Result<SourceFiles> {
        if is_url(source) {
            #[cfg(feature = "remote")]
            return super::remote::find(
                &source.to_string_lossy(),
                self.anonymous,
                self.runtime,
                &mut self.unreadable,
            );
            #[cfg(not(feature = "remote"))]
            return Err(Error::input("this build reads no URLs; install it with the `remote` feature"));
        }
        let found = match source.metadata() {
            Ok(meta) if meta.is_file() => Ok(self.one_file(source, &meta)),
            Ok(meta) if meta.is_dir() => self.whole_folder(source, &meta),
            Ok(_) => {
                Err(Error::input("a pipe or a device cannot be read at random; save it to a file first"))
            }
            Err(error) => self.matches_of(source).ok_or_else(|| no_such_source(&error)),
        };
        let found = found.map_err(|error| error.about(shown(source)))?;
        self.runtime.held_folders.hold(&found.folder);
        Ok(found)
    }

    /// A file or an object that an option names.
    pub fn named(&self, path: &Path) -> Result<SharedSource> {
        if !is_url(path) {
            return LocalFile::named(path, self.runtime);
        }
        let mut files = Finder::new(self.runtime, self.anonymous).find(path)?.files.into_iter();
        Ok(files.next().expect("a URL that names no object is an error"))
    }

    /// The files directly in a folder that have a wanted name. One that cannot be listed has none.
    pub fn beside(
        &self,
        folder: &Path,
        search: Search,
        mut is_wanted: impl FnMut(&Path) -> bool,
    ) -> Vec<SharedSource> {
        #[cfg(feature = "remote")]
        if is_url(folder) {
            let mut files = super::remote::beside(folder, search, self.anonymous, self.runtime);
            files.retain(|file| is_wanted(file.path()));
            return files;
        }
        let Ok(entries) = visible_entries(folder) else { return Vec::new() };
        let most_entries = if search == Search::Glance { ENTRIES_AT_A_GLANCE } else { usize::MAX };
        let mut paths: Vec<PathBuf> =
            entries.take(most_entries).map(|entry| entry.path).filter(|path| is_wanted(path)).collect();
        paths.sort();
        paths.iter().filter_map(|path| LocalFile::named(path, self.runtime).ok()).collect()
    }

    fn one_file(&self, path: &Path, meta: &Metadata) -> SourceFiles {
        let files = vec![LocalFile::found(path, meta, self.runtime)];
        SourceFiles { files, folder: folder_of(path).into(), is_named: true, is_whole: false }
    }

    fn whole_folder(&mut self, folder: &Path, meta: &Metadata) -> Result<SourceFiles> {
        // A walk passes over what it cannot list, but the folder that the user named must open.
        if let Err(error) = open_folder(folder) {
            return Err(Error::input(os_words(&error)).advise("check its permissions"));
        }
        let files = self.walk(folder, meta);
        Ok(SourceFiles { files, folder: folder.into(), is_named: false, is_whole: true })
    }

    /// What a SOURCE matches as a glob or as `name@10`, if anything.
    fn matches_of(&mut self, source: &Path) -> Option<SourceFiles> {
        let text = source.to_str()?;
        let pattern = shard_pattern(text).unwrap_or_else(|| text.into());
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let mut files = Vec::new();
        let mut folders = Vec::new();
        for matched in glob::glob_with(&pattern, options).ok()? {
            let path = match matched {
                Ok(path) => path,
                Err(error) => {
                    self.pass_over(error.path().into(), UnreadableKind::Folder, os_words(error.error()));
                    continue;
                }
            };
            let Some(meta) = self.file_or_folder(&path) else { continue };
            if meta.is_dir() {
                files.extend(self.walk(&path, &meta));
            } else {
                files.push(LocalFile::found(&path, &meta, self.runtime));
            }
            folders.push(folder_of(&path).to_owned());
        }
        let holds_all = |ancestor: &&Path| folders.iter().all(|folder| folder.starts_with(ancestor));
        let common_folder = folders.first()?.ancestors().find(holds_all)?;
        Some(SourceFiles { files, folder: common_folder.into(), is_named: false, is_whole: false })
    }

    /// All files below a folder. Each folder is entered once, and links wait until the end, so that
    /// a folder is entered by its own name if it has one here.
    fn walk(&mut self, root: &Path, meta: &Metadata) -> Vec<SharedSource> {
        let mut files = Vec::new();
        // A link that leads upwards would bring in the root's neighbours.
        let mut entered = folders_above(root);
        let mut waiting = VecDeque::from([WaitingFolder::new(root.into(), meta)]);
        while let Some(folder) = waiting.pop_front() {
            if !entered.insert(folder.id) {
                continue;
            }
            for ListedPath { path, is_link } in self.sorted_entries(folder.path) {
                let Some(meta) = self.file_or_folder(&path) else { continue };
                if meta.is_file() {
                    files.push(LocalFile::found(&path, &meta, self.runtime));
                } else if is_link {
                    waiting.push_back(WaitingFolder::new(path, &meta));
                } else {
                    waiting.push_front(WaitingFolder::new(path, &meta));
                }
            }
        }
        files
    }

    /// Anything else is passed over.
    fn file_or_folder(&mut self, path: &Path) -> Option<Metadata> {
        let cause = match path.metadata() {
            Ok(meta) if meta.is_file() || meta.is_dir() => return Some(meta),
            Ok(_) => "not a regular file".into(),
            Err(error) => os_words(&error),
        };
        self.pass_over(path.into(), UnreadableKind::Other, cause);
        None
    }

    fn sorted_entries(&mut self, folder: PathBuf) -> Vec<ListedPath> {
        let mut entries: Vec<ListedPath> = match visible_entries(&folder) {
            Ok(entries) => entries.collect(),
            Err(error) => {
                self.pass_over(folder.clone(), UnreadableKind::Folder, os_words(&error));
                return Vec::new();
            }
        };
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        entries
    }

    fn pass_over(&mut self, path: PathBuf, kind: UnreadableKind, cause: String) {
        self.unreadable.push(Unreadable { path, kind, cause });
    }
}

struct WaitingFolder {
    path: PathBuf,
    id: FileId,
}

impl WaitingFolder {
    fn new(path: PathBuf, meta: &Metadata) -> Self {
        Self { id: FileId::new(&path, meta), path }
    }
}

struct ListedPath {
    path: PathBuf,
    is_link: bool,
}

/// `name@10`, `name@10.gz` or `name@*` as a glob.
pub fn shard_pattern(source: &str) -> Option<String> {
    let (base, rest) = source.rsplit_once('@')?;
    let (count, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    if suffix.contains('/') {
        return None;
    }
    let count = match count {
        "*" => "*[0-9]".into(),
        digits if text::is_digits(digits) => format!("{:05}", digits.parse::<u32>().ok()?),
        _ => return None,
    };
    Some(format!("{}-[0-9]*-of-{count}{}", Pattern::escape(base), Pattern::escape(suffix)))
}

fn no_such_source(error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::PermissionDenied => Error::input("permission denied; check its folder's permissions"),
        _ => Error::input(os_words(error)).advise("check the path"),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The folder of a bare file name is the empty path.
fn open_folder(folder: &Path) -> io::Result<ReadDir> {
    if folder.as_os_str().is_empty() { fs::read_dir(".") } else { fs::read_dir(folder) }
}

fn visible_entries(folder: &Path) -> io::Result<impl Iterator<Item = ListedPath>> {
    let entries = open_folder(folder)?.flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible.map(|entry| ListedPath {
        path: folder.join(entry.file_name()),
        is_link: entry.file_type().is_ok_and(|kind| kind.is_symlink()),
    }))
}

fn folders_above(folder: &Path) -> HashSet<FileId> {
    let mut ids = HashSet::new();
    let Ok(folder) = folder.canonicalize() else { return ids };
    for ancestor in folder.ancestors().skip(1) {
        if let Ok(meta) = ancestor.metadata() {
            ids.insert(FileId::new(ancestor, &meta));
        }
    }
    ids
}
