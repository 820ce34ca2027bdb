//! A local file, read with `pread`: a mapped file that is cut short would kill the process.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;

use super::{Change, Facts, SharedSource, Source, changed};
use crate::error::{Error, Result, os_words};
use crate::runtime::cache::Owner;
use crate::runtime::text::shown;
use crate::runtime::{Runtime, patience};
use crate::state::StateKey;

/// File times come from a clock that ticks up to this slowly.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct LocalFile {
    facts: Facts,
    /// A daemon leaves its working folder.
    absolute: PathBuf,
    stamp: Stamp,
    id: Owner,
    runtime: Arc<Runtime>,
}

/// The change time is what gives away a rewrite that restored the size and modification time.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl From<&Metadata> for Stamp {
    fn from(meta: &Metadata) -> Self {
        Self {
            inode: meta.ino(),
            size: meta.len(),
            modified: (meta.mtime(), meta.mtime_nsec()),
            changed: (meta.ctime(), meta.ctime_nsec()),
        }
    }
}

impl LocalFile {
    pub fn found(path: &Path, meta: &Metadata, runtime: &Arc<Runtime>) -> SharedSource {
        let modified = meta.modified().unwrap_or(UNIX_EPOCH);
        Arc::new(Self {
            facts: Facts { path: path.into(), size: meta.len(), modified, is_remote: false },
            absolute: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            stamp: meta.into(),
            id: Owner::default(),
            runtime: runtime.clone(),
        })
    }

    /// A file that the user named in an option.
    pub fn named(path: &Path, runtime: &Arc<Runtime>) -> Result<SharedSource> {
        match path.metadata() {
            Ok(meta) if meta.is_file() => Ok(Self::found(path, &meta, runtime)),
            Ok(_) => Err(Error::input(format!("{}: not a regular file", shown(path)))),
            Err(error) => Err(Error::input(format!("{}: {}; check the path", shown(path), os_words(&error)))),
        }
    }

    fn file(&self) -> Result<Arc<File>> {
        if let Some(file) = self.runtime.open_files.get(self.id) {
            return Ok(file);
        }
        patience::slow()?;
        // Without O_NONBLOCK, a pipe put in the file's place would hang us.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.absolute);
        let file = Arc::new(file.map_err(|error| self.failure(error))?);
        if file.metadata().map_err(|error| self.failure(error))?.ino() != self.stamp.inode {
            return Err(changed(&self.facts.path));
        }
        self.runtime.open_files.keep(self.id, file.clone());
        Ok(file)
    }

    fn failure(&self, error: io::Error) -> Error {
        Error::io(shown(&self.facts.path), error)
    }
}

impl Drop for LocalFile {
    fn drop(&mut self) {
        self.runtime.open_files.close(self.id);
    }
}

impl Source for LocalFile {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes> {
        patience::slow_if_large(length as u64)?;
        let file = self.file()?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).map_err(|_| self.failure(io::ErrorKind::OutOfMemory.into()))?;
        while bytes.len() < length {
            let (at, missing, patience) =
                (offset + bytes.len() as u64, length - bytes.len(), patience::slow());
            match append(&file, at, missing, &mut bytes, patience.is_ok()) {
                Ok(1..) => {}
                _ if patience.is_err() => patience?,
                Ok(0) => return Err(changed(&self.facts.path)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(self.failure(error)),
            }
        }
        self.runtime.meters.source_reads.add(1);
        self.runtime.meters.source_bytes.add(length as u64);
        Ok(bytes.into())
    }

    fn state_key(&self) -> Option<StateKey> {
        let Stamp { inode, size, modified, changed } = self.stamp;
        let subject = self.absolute.canonicalize().ok()?.into_os_string().into_encoded_bytes();
        // Saved files hold this text, so its spelling is frozen.
        let spelt = |(seconds, nanoseconds): (i64, i64)| format!("({seconds}, {nanoseconds})");
        let identity = format!("{inode} {size} {} {}", spelt(modified), spelt(changed));
        Some(StateKey { subject, identity: identity.into() })
    }

    fn change(&self) -> Change {
        let Some(meta) = self.file().ok().and_then(|file| file.metadata().ok()) else {
            return Change::Altered;
        };
        let now = Stamp::from(&meta);
        // Losing its name moves a file's change time, but what we hold open is as it was.
        let only_unlinked = meta.nlink() == 0 && Stamp { changed: self.stamp.changed, ..now } == self.stamp;
        if now == self.stamp || only_unlinked {
            Change::None
        } else if now.size > self.stamp.size {
            Change::Grown
        } else {
            Change::Altered
        }
    }

    fn settle(&self) {
        let (seconds, nanoseconds) = self.stamp.changed;
        let changed = UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        if let Ok(age) = SystemTime::now().duration_since(changed) {
            std::thread::sleep(CLOCK_TICK.saturating_sub(age));
        }
    }
}

/// Reads into a vector's spare room, which saves zeroing it first. Unless `may_wait`, it takes
/// only what is in memory already.
fn append(file: &File, offset: u64, length: usize, bytes: &mut Vec<u8>, may_wait: bool) -> io::Result<usize> {
    let room = &mut bytes.spare_capacity_mut()[..length.min(1 << 30)];
    let (fd, buffer, offset) = (file.as_raw_fd(), room.as_mut_ptr().cast(), offset as libc::off_t);
    let count = match may_wait {
        #[cfg(all(feature = "fuse", target_env = "gnu"))]
        false => {
            let vector = libc::iovec { iov_base: buffer, iov_len: room.len() };
            // SAFETY: the one iovec describes `room`, which is valid for writes of its length.
            unsafe { libc::preadv2(fd, &vector, 1, offset, libc::RWF_NOWAIT) }
        }
        // SAFETY: `buffer` is valid for writes of `room.len()` bytes.
        _ => unsafe { libc::pread(fd, buffer, room.len(), offset) },
    };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    // SAFETY: the kernel has initialised `count` bytes of the spare room.
    unsafe { bytes.set_len(bytes.len() + count) };
    Ok(count)
}
