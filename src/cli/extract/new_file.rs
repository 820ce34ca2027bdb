//! A file that gets its name only once it is whole.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::os::{create_nameless, name_nameless, open_without_waiting};

/// Unless it is finished, nothing of it stays.
pub struct NewFile<'a> {
    pub file: File,
    path: &'a Path,
    /// None if it has no name meanwhile, which spares the folder two changes and leaves nothing after a kill.
    partial_path: Option<PathBuf>,
}

impl<'a> NewFile<'a> {
    /// For a path where nothing is. Finishing it fails if something is there by then.
    pub fn beside_others(path: &'a Path) -> io::Result<Self> {
        let folder = path.parent().expect("a file lies in a folder");
        match create_nameless(folder) {
            Ok(file) => Ok(Self { file, path, partial_path: None }),
            // Many file systems have no nameless files. Any other cause shows again.
            Err(_) => Self::replacing(path),
        }
    }

    /// Finishing it replaces whatever is at the path.
    pub fn replacing(path: &'a Path) -> io::Result<Self> {
        let partial_path = partial_path_of(path);
        Ok(Self { file: create_partial(&partial_path)?, path, partial_path: Some(partial_path) })
    }

    pub fn finish(mut self) -> io::Result<()> {
        let Some(partial_path) = &self.partial_path else { return name_nameless(&self.file, self.path) };
        fs::rename(partial_path, self.path)?;
        self.partial_path = None;
        Ok(())
    }
}

impl Drop for NewFile<'_> {
    fn drop(&mut self) {
        if let Some(partial_path) = &self.partial_path {
            // Whatever kept it from being finished is the error to report.
            let _ = fs::remove_file(partial_path);
        }
    }
}

/// It is the same in every run, so a second run clears what an interrupted one has left.
fn partial_path_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default();
    path.with_file_name(format!(".tfr-partial-{:016x}", xxh3_64(name.as_encoded_bytes())))
}

/// The file is locked, which tells it from one that an interrupted run has left.
fn create_partial(path: &Path) -> io::Result<File> {
    let file = match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            if let Ok(other) = open_without_waiting(path)
                && matches!(other.try_lock(), Err(TryLockError::WouldBlock))
            {
                return Err(io::Error::other("another extract is writing it"));
            }
            fs::remove_file(path)?;
            File::create_new(path)?
        }
        created => created?,
    };
    // Some filesystems have no locks, and one run alone needs none.
    let _ = file.try_lock();
    Ok(file)
}
