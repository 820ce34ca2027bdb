//! Telling whether two paths or URLs name the same thing.

use std::path::{Component, Path, PathBuf};

use super::is_url;

/// What tells one source from another. It holds no secret.
#[derive(PartialEq, Eq, Hash)]
pub struct SourceId {
    pub(super) path: PathBuf,
    /// Web URLs that differ only in their query are shown alike, and are different files.
    pub(super) query_hash: Option<u64>,
}

impl SourceId {
    pub(super) fn of_path(path: &Path) -> Self {
        Self { path: normal_path(path), query_hash: None }
    }
}

/// An absolute path or a URL without `..`, so that two can be compared. It follows no link.
pub fn normal_path(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in absolute(path).components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

fn absolute(path: &Path) -> PathBuf {
    if is_url(path) {
        return path.into();
    }
    // The empty path stands for the working folder. If that is gone, the path stays relative.
    let path = Path::new(".").join(path);
    std::path::absolute(&path).unwrap_or(path)
}
