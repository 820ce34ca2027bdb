//! The folders that the user named, held open so that their files are found after a renaming.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::os;
use super::sync::RwLock;

/// Each costs a descriptor.
const MOST_HELD: usize = 16;

#[derive(Default)]
pub struct HeldFolders {
    folders: RwLock<Vec<HeldFolder>>,
}

struct HeldFolder {
    /// Absolute, and as it was when the folder was opened.
    path: PathBuf,
    descriptor: File,
}

impl HeldFolders {
    /// A folder that cannot be held is only not followed.
    pub fn hold(&self, folder: &Path) {
        let Ok(path) = std::path::absolute(folder.join(".")) else { return };
        let mut folders = self.folders.write();
        if folders.len() == MOST_HELD || folders.iter().any(|held| path.starts_with(&held.path)) {
            return;
        }
        if let Ok(descriptor) = File::open(&path) {
            folders.push(HeldFolder { path, descriptor });
        }
    }

    /// Opens a file by the absolute path that it had when it was found.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        for held in self.folders.read().iter() {
            if let Ok(within) = path.strip_prefix(&held.path)
                && let Ok(file) = os::open_within(&held.descriptor, within)
            {
                return Ok(file);
            }
        }
        os::open_without_waiting(path)
    }
}
