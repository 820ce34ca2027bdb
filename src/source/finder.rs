//! From a SOURCE argument to the files that it names. Nothing here reads a file's content.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::{MatchOptions, Pattern};

use super::{LocalFile, SharedSource, is_url};
use crate::error::{Error, Result, os_words};
use crate::runtime::text::shown;
use crate::runtime::{Runtime, text};

/// What one SOURCE holds.
pub struct Listing {
    pub files: Vec<SharedSource>,
    /// The SOURCE if it is a folder, else the folder that it lies in.
    pub folder: PathBuf,
    /// The user named this very file.
    pub is_named: bool,
    /// The listing has everything beside its files too.
    pub is_whole: bool,
}

pub struct Finder<'a> {
    pub runtime: &'a Arc<Runtime>,
    #[cfg_attr(not(feature = "remote"), allow(dead_code))]
    pub anonymous: bool,
    /// What could not be looked into, with the cause.
    pub unreadable: Vec<(PathBuf, String)>,
}

/// `name@10`, `name@10.gz` or `name@*` as a glob.
pub fn shard_pattern(source: &str) -> Option<String> {
    let (base, rest) = source.rsplit_once('@')?;
    let (count, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let count = if count == "*" {
        "*[0-9]".into()
    } else {
        format!("{:05}", count.parse::<u32>().ok().filter(|_| text::is_digits(count))?)
    };
    (!suffix.contains('/'))
        .then(|| format!("{}-[0-9]*-of-{count}{}", Pattern::escape(base), Pattern::escape(suffix)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn read_folder(folder: &Path) -> io::Result<impl Iterator<Item = (PathBuf, bool)>> {
    let entries =
        fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?.flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible
        .map(|entry| (folder.join(entry.file_name()), entry.file_type().is_ok_and(|it| it.is_symlink()))))
}

impl Finder<'_> {
    pub fn find(&mut self, source: &Path) -> Result<Listing> {
        if is_url(source) {
            #[cfg(feature = "remote")]
            return super::remote::find(&source.to_string_lossy(), self.anonymous, self.runtime);
            #[cfg(not(feature = "remote"))]
            return Err(Error::input("this build reads no URLs; install it with the `remote` feature"));
        }
        let refuse = |cause: &str| Error::input(format!("{}: {cause}", shown(source)));
        match source.metadata() {
            Ok(meta) if meta.is_file() => {
                let files = vec![LocalFile::found(source, &meta, self.runtime)];
                Ok(Listing { files, folder: folder_of(source).into(), is_named: true, is_whole: false })
            }
            Ok(meta) if meta.is_dir() => {
                drop(
                    read_folder(source)
                        .map_err(|error| refuse(&format!("{}; check its permissions", os_words(&error))))?,
                );
                Ok(Listing {
                    files: self.walk(source, &meta),
                    folder: source.into(),
                    is_named: false,
                    is_whole: true,
                })
            }
            Ok(_) => Err(refuse("a pipe or a device cannot be read at random; save it to a file first")),
            Err(error) => self.expand(source).ok_or_else(|| match error.kind() {
                io::ErrorKind::PermissionDenied => {
                    refuse("permission denied; check its folder's permissions")
                }
                _ => refuse(&format!("{}; check the path", os_words(&error))),
            }),
        }
    }

    fn expand(&mut self, source: &Path) -> Option<Listing> {
        let text = source.to_str()?;
        let pattern = shard_pattern(text).unwrap_or_else(|| text.into());
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for path in glob::glob_with(&pattern, options).ok()?.flatten() {
            match path.metadata() {
                Ok(meta) if meta.is_dir() => files.extend(self.walk(&path, &meta)),
                Ok(meta) if meta.is_file() => files.push(LocalFile::found(&path, &meta, self.runtime)),
                _ => continue,
            }
            folders.push(folder_of(&path).to_owned());
        }
        let folder =
            folders.first()?.ancestors().find(|common| folders.iter().all(|it| it.starts_with(common)))?;
        Some(Listing { files, folder: folder.into(), is_named: false, is_whole: false })
    }

    /// Each folder is entered once, and by its own name rather than through a link.
    fn walk(&mut self, root: &Path, meta: &Metadata) -> Vec<SharedSource> {
        let (mut files, mut entered) = (Vec::new(), HashSet::new());
        let mut waiting = VecDeque::from([(root.to_owned(), (meta.dev(), meta.ino()))]);
        let above = root.canonicalize().unwrap_or_default();
        entered.extend(
            above.ancestors().skip(1).filter_map(|it| it.metadata().ok()).map(|it| (it.dev(), it.ino())),
        );
        while let Some((folder, id)) = waiting.pop_front() {
            if !entered.insert(id) {
                continue;
            }
            let mut entries = match read_folder(&folder) {
                Ok(entries) => entries.collect::<Vec<_>>(),
                Err(error) => {
                    self.unreadable.push((folder.join(""), os_words(&error)));
                    continue;
                }
            };
            entries.sort();
            for (path, is_link) in entries {
                match path.metadata() {
                    Ok(meta) if meta.is_file() => files.push(LocalFile::found(&path, &meta, self.runtime)),
                    Ok(meta) if meta.is_dir() && is_link => {
                        waiting.push_back((path, (meta.dev(), meta.ino())))
                    }
                    Ok(meta) if meta.is_dir() => waiting.push_front((path, (meta.dev(), meta.ino()))),
                    Ok(_) => self.unreadable.push((path, "not a regular file".into())),
                    Err(error) => self.unreadable.push((path, os_words(&error))),
                }
            }
        }
        files
    }

    /// The files directly in a folder that have a wanted name.
    pub fn beside(&self, folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<SharedSource> {
        #[cfg(feature = "remote")]
        if is_url(folder) {
            let files = super::remote::beside(folder, self.anonymous, self.runtime);
            return files.into_iter().filter(|file| is_wanted(file.path())).collect();
        }
        let mut paths: Vec<_> = read_folder(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.0)
            .filter(|path| is_wanted(path))
            .collect();
        paths.sort();
        paths.iter().filter_map(|path| LocalFile::named(path, self.runtime).ok()).collect()
    }
}
