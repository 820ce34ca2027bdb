//! The mount point: checking it, making and removing it, and unmounting.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::mount::{MntFlags, umount2};

use super::{SUBTYPE, fusermount, mount_table};
use crate::error::{Error, Result, os_words};
use crate::runtime::text::{self, shown};
use crate::source::is_url;

pub const USAGE: &str = "give an empty or new folder last, as in `tfr-mount data.tfrecord /mnt/x`";

pub struct MountPoint {
    /// Absolute, and through no link.
    pub path: PathBuf,
    /// The folders that we made, the innermost first.
    made: Vec<PathBuf>,
}

/// What unmounting does about a mount that is in use.
#[derive(Clone, Copy)]
pub(super) enum WhenBusy {
    Fail,
    Detach,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum UnmountError {
    #[error("{}", .0.desc().to_lowercase())]
    Os(Errno),
    #[error("fusermount3 is missing; install the fuse3 package")]
    NoHelper,
    #[error("{}", .0.to_lowercase())]
    Helper(String),
}

impl MountPoint {
    /// Checks the place, and clears a mount that a killed daemon of ours has left there.
    pub fn check(given: &Path, sources: &[PathBuf]) -> Result<Self> {
        if is_url(given) {
            return Err(Error::input("the last argument is a URL, but must be the mount point").advise(USAGE));
        }
        let path = resolve(given);
        if is_ours(&path) {
            clear_if_stale(given, &path)?;
        }
        check_folder(&path, sources).map_err(|error| error.about(shown(given)))?;
        Ok(Self { path, made: Vec::new() })
    }

    pub fn make(&mut self) -> Result<()> {
        self.made = self.path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(&self.path).map_err(|error| {
            let cause = format!("the mount point cannot be made: {}", os_words(&error));
            Error::input(cause).about(shown(&self.path)).advise("choose a folder of your own")
        })
    }

    /// Removes the folders that we made, if they are still empty.
    pub fn remove(&self) {
        for folder in &self.made {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }

    /// Unmounts even while the mount is in use.
    pub fn detach(&self) -> Result<()> {
        if is_ours(&self.path) { unmount_at(&self.path, WhenBusy::Detach) } else { Ok(()) }
    }
}

/// `tfr-mount -u`
pub fn unmount(given: &Path) -> Result<()> {
    let path = resolve(given);
    if !is_ours(&path) {
        let advice = format!("`findmnt -t fuse.{SUBTYPE}` lists them");
        return Err(Error::input("no dataset is mounted here").about(shown(given)).advise(advice));
    }
    let when_busy = if is_stale(&path) { WhenBusy::Detach } else { WhenBusy::Fail };
    unmount_at(&path, when_busy)
}

/// A path as a shell takes it.
pub fn shell_path(path: &Path) -> String {
    text::shell_word(&path.to_string_lossy())
}

/// Resolves as much of a path as exists, without needing a mount there to answer.
fn resolve(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for ancestor in absolute.ancestors() {
        if let Ok(resolved) = ancestor.canonicalize() {
            let below = absolute.strip_prefix(ancestor).expect("an ancestor is a prefix");
            return resolved.components().chain(below.components()).collect();
        }
    }
    absolute.components().collect()
}

fn is_ours(path: &Path) -> bool {
    mount_table::filesystem_type(path) == Some(format!("fuse.{SUBTYPE}"))
}

/// The kernel answers `stat` from its cache even when the daemon is dead, but never `statfs`.
fn is_stale(path: &Path) -> bool {
    matches!(nix::sys::statvfs::statvfs(path), Err(Errno::ENOTCONN | Errno::ECONNABORTED))
}

fn clear_if_stale(given: &Path, path: &Path) -> Result<()> {
    if !is_stale(path) {
        let advice = format!("run `tfr-mount -u {}` first", shell_path(given));
        return Err(Error::input("a dataset is already mounted here").about(shown(given)).advise(advice));
    }
    log::warn!("{}: clearing a stale mount", shown(given));
    unmount_at(path, WhenBusy::Detach)
}

/// The likeliest mistake is named first.
fn check_folder(path: &Path, sources: &[PathBuf]) -> Result<()> {
    let emptiness = is_empty(path);
    if emptiness.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotADirectory) {
        return Err(Error::input(format!("the mount point is a file, so was it forgotten? {USAGE}")));
    }
    if let Some(source) = sources.iter().find(|source| overlaps(source, path)) {
        let cause = format!("the mount point overlaps the source {}", shown(source));
        return Err(Error::input(cause).advise("choose a folder outside it"));
    }
    match emptiness {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::input("the mount point is not empty").advise(USAGE)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::input(error).advise(USAGE)),
    }
}

fn is_empty(folder: &Path) -> io::Result<bool> {
    // Looking into an automounter's folder would make it mount again, and wait for us.
    if mount_table::filesystem_type(folder).as_deref() == Some("autofs") {
        return Ok(true);
    }
    Ok(fs::read_dir(folder)?.next().is_none())
}

fn overlaps(source: &Path, mount_point: &Path) -> bool {
    if is_url(source) {
        return false;
    }
    let source = resolve(source);
    mount_point.starts_with(&source) || source.starts_with(mount_point)
}

fn unmount_at(path: &Path, when_busy: WhenBusy) -> Result<()> {
    let flags = match when_busy {
        WhenBusy::Fail => MntFlags::empty(),
        WhenBusy::Detach => MntFlags::MNT_DETACH,
    };
    let outcome = match umount2(path, flags) {
        Err(Errno::EPERM) => fusermount::unmount(path, when_busy),
        outcome => outcome.map_err(UnmountError::Os),
    };
    let Err(cause) = outcome else { return Ok(()) };
    let error = Error::input(format!("cannot unmount: {cause}")).about(shown(path));
    match cause {
        UnmountError::Os(Errno::EBUSY) => Err(error.advise("leave its folders and close its files first")),
        _ => Err(error),
    }
}
