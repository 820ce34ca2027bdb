//! Keeping the paths that a stranger's file names within that file's folder.

use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Confinement {
    /// With every link followed.
    folders: Vec<PathBuf>,
}

impl Confinement {
    /// Download caches link every file of a dataset to one other folder, so that one counts too.
    pub fn around(file: &Path) -> Self {
        let mut folders = Vec::new();
        for path in [std::path::absolute(file), file.canonicalize()].into_iter().flatten() {
            folders.extend(path.parent().and_then(|folder| folder.canonicalize().ok()));
        }
        Self { folders }
    }

    /// Whether a local file exists, and lies within once every link has been followed.
    pub fn admits(&self, path: &Path) -> bool {
        path.canonicalize()
            .is_ok_and(|real| real.is_file() && self.folders.iter().any(|own| real.starts_with(own)))
    }
}
