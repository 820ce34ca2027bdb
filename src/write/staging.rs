//! The hidden folder in which files are written until all of them are whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::destination::Destination;
use crate::error::{Error, Result};
use crate::runtime::text::shown;

const LOCK_NAME: &str = "lock";
/// Where a new folder is put together, so that one rename makes all of it appear.
const ASSEMBLY_NAME: &str = "whole";

/// Dropping it removes the folder, with whatever is still in it.
pub(super) struct Staging<'a> {
    destination: &'a Destination,
    folder: PathBuf,
    /// It tells a run that is under way from one that was killed.
    _lock: File,
    created_files: u64,
    moves: Vec<Move>,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
}

impl<'a> Staging<'a> {
    /// Its name is the same in every run, so a second run clears what a killed one has left.
    pub fn begin(destination: &'a Destination) -> Result<Self> {
        let home =
            if destination.folder.is_dir() { &destination.folder } else { parent_of(&destination.folder) };
        let name = destination.path.file_name().unwrap_or_default();
        let folder = home.join(format!(".tfr-partial-{:016x}", xxh3_64(name.as_encoded_bytes())));
        let lock =
            fresh_locked_folder(&folder).map_err(|error| Error::io(shown(&destination.path), error))?;
        Ok(Self { destination, folder, _lock: lock, created_files: 0, moves: Vec::new() })
    }

    /// What errors call the files that are being written.
    pub fn shown(&self) -> String {
        shown(&self.destination.path)
    }

    pub fn scratch_path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// A file that is thrown away unless it gets a name.
    pub fn create(&mut self) -> Result<(PathBuf, File)> {
        let path = self.scratch_path(&format!("{}.partial", self.created_files));
        self.created_files += 1;
        let file = File::create_new(&path).map_err(|error| Error::io(self.shown(), error))?;
        Ok((path, file))
    }

    /// Has a created file become `to` in the end. That lies in the destination's folder.
    pub fn name(&mut self, from: PathBuf, to: PathBuf) {
        self.moves.push(Move { from, to });
    }

    pub fn add_whole(&mut self, to: PathBuf, bytes: &[u8]) -> Result<()> {
        let (from, mut file) = self.create()?;
        file.write_all(bytes).map_err(|error| Error::io(shown(&to), error))?;
        // Data must never be there without what describes it.
        self.moves.insert(0, Move { from, to });
        Ok(())
    }

    /// Gives every file its name, in place of the obsolete ones.
    pub fn finish(self, obsolete: &[PathBuf]) -> Result<()> {
        self.move_all(obsolete).map_err(|error| Error::io(self.shown(), error))
    }

    fn move_all(&self, obsolete: &[PathBuf]) -> io::Result<()> {
        let folder = &self.destination.folder;
        if folder.is_dir() {
            // First, so that old shards and new ones never make a whole set between them.
            for path in obsolete.iter().filter(|&path| obsolete.len() > 1 || !self.replaces(path)) {
                fs::remove_file(path)?;
            }
            return self.move_into(folder);
        }
        let assembly = self.scratch_path(ASSEMBLY_NAME);
        self.move_into(&assembly)?;
        fs::rename(assembly, folder)
    }

    fn replaces(&self, path: &Path) -> bool {
        self.moves.iter().any(|Move { to, .. }| to == path)
    }

    fn move_into(&self, folder: &Path) -> io::Result<()> {
        for Move { from, to } in &self.moves {
            let within = to.strip_prefix(&self.destination.folder).expect("all names lie in the destination");
            let to = folder.join(within);
            fs::create_dir_all(parent_of(&to))?;
            fs::rename(from, to)?;
        }
        Ok(())
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // What stays is hidden, and the next run clears it.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

pub(super) fn parent_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent != "" => parent,
        _ => Path::new("."),
    }
}

fn fresh_locked_folder(folder: &Path) -> io::Result<File> {
    if let Ok(other) = File::open(folder.join(LOCK_NAME))
        && matches!(other.try_lock(), Err(TryLockError::WouldBlock))
    {
        return Err(io::Error::other("another `tfr write` is writing it"));
    }
    if folder.symlink_metadata().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    let lock = File::create_new(folder.join(LOCK_NAME))?;
    // Some filesystems have no locks, and one run alone needs none.
    let _ = lock.try_lock();
    Ok(lock)
}
