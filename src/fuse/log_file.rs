//! Where a daemon's messages go.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, os_words};
use crate::runtime::checksum::crc32c;
use crate::runtime::text::shown;
use crate::state;

/// How much of the mount point's name goes into the name of its log.
const NAME_LENGTH: usize = 40;

pub struct LogFile {
    pub path: PathBuf,
    pub(super) file: File,
    is_named_by_user: bool,
}

impl LogFile {
    pub fn named(path: &Path) -> Result<Self> {
        let file = open_to_append(path).map_err(|error| {
            Error::input(format!("the log cannot be written: {}", os_words(&error))).about(shown(path))
        })?;
        Ok(Self { path: path.into(), file, is_named_by_user: true })
    }

    /// The mount point's log in the cache folder, begun afresh; failing that, a temporary file.
    pub fn for_mount_point(mount_point: &Path) -> Option<Self> {
        Self::in_cache_folder(mount_point).or_else(Self::temporary)
    }

    fn in_cache_folder(mount_point: &Path) -> Option<Self> {
        let folder = state::default_folder()?.join("logs");
        state::create_private_folder(&folder).ok()?;
        let path = folder.join(file_name(mount_point));
        // Unlike truncating, this leaves an earlier daemon that is still ending a file of its own.
        let _ = fs::remove_file(&path);
        let file = open_to_append(&path).ok()?;
        Some(Self { path, file, is_named_by_user: false })
    }

    fn temporary() -> Option<Self> {
        let temporary = tempfile::Builder::new().prefix("tfr-mount-").suffix(".log").tempfile().ok()?;
        let (file, path) = temporary.keep().ok()?;
        Some(Self { path, file, is_named_by_user: false })
    }

    /// Leaves no litter after a mount that had nothing to say.
    pub fn remove_if_empty(&self) {
        let Ok(metadata) = self.file.metadata() else { return };
        let was_replaced = metadata.nlink() == 0;
        if metadata.len() == 0 && !was_replaced && !self.is_named_by_user {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

/// The name is for people, and the hash tells mount points of one name apart.
fn file_name(mount_point: &Path) -> String {
    let name = mount_point.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(NAME_LENGTH).collect();
    let hash = crc32c(mount_point.as_os_str().as_encoded_bytes());
    format!("{name}-{hash:08x}.log")
}
