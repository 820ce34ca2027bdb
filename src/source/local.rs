//! A local file. It is read and never mapped, because a mapped file that is cut short kills the process.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;

use super::trace::{ReadKind, ReadTrace};
use super::{Change, Facts, SharedSource, Source, changed};
use crate::error::{Error, Result, os_words};
use crate::runtime::cache::Owner;
use crate::runtime::os::{self, FileStamp};
use crate::runtime::patience::Patience;
use crate::runtime::text::shown;
use crate::runtime::{Runtime, patience};
use crate::state::StateKey;

/// File times come from a clock that ticks up to this slowly.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct LocalFile {
    facts: Facts,
    /// A daemon leaves its working folder.
    absolute: PathBuf,
    /// As it was when the file was found.
    stamp: FileStamp,
    /// Its name among the open files.
    owner: Owner,
    runtime: Arc<Runtime>,
}

impl LocalFile {
    pub fn found(path: &Path, meta: &Metadata, runtime: &Arc<Runtime>) -> SharedSource {
        let modified = meta.modified().unwrap_or(UNIX_EPOCH);
        Arc::new(Self {
            facts: Facts { path: path.into(), size: meta.len(), modified, is_remote: false },
            absolute: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            stamp: meta.into(),
            owner: Owner::default(),
            runtime: runtime.clone(),
        })
    }

    /// A file that the user named in an option.
    pub fn named(path: &Path, runtime: &Arc<Runtime>) -> Result<SharedSource> {
        match path.metadata() {
            Ok(meta) if meta.is_file() => Ok(Self::found(path, &meta, runtime)),
            Ok(_) => Err(Error::input("not a regular file").about(shown(path))),
            Err(error) => Err(Error::input(os_words(&error)).about(shown(path)).advise("check the path")),
        }
    }

    fn file(&self) -> Result<Arc<File>> {
        if let Some(file) = self.runtime.open_files.get(self.owner) {
            return Ok(file);
        }
        patience::slow()?;
        let file = self.runtime.held_folders.open(&self.absolute).map_err(|error| self.failure(error))?;
        let meta = file.metadata().map_err(|error| self.failure(error))?;
        if FileStamp::from(&meta).serial != self.stamp.serial {
            return Err(changed(&self.facts.path));
        }
        let file = Arc::new(file);
        self.runtime.open_files.keep(self.owner, file.clone());
        Ok(file)
    }

    /// Appends some of the `missing` bytes at `offset`. A signal may leave it with none.
    fn read_more(&self, file: &File, offset: u64, missing: usize, bytes: &mut Vec<u8>) -> Result<()> {
        if let Err(impatience) = patience::slow() {
            // A thread that must not wait for a disk may still have what is in memory.
            return match os::append_from_memory(file, offset, missing, bytes) {
                Ok(count) if count > 0 => Ok(()),
                _ => Err(impatience),
            };
        }
        match os::append_from(file, offset, missing, bytes) {
            Ok(0) => Err(changed(&self.facts.path)),
            Ok(_) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn failure(&self, error: io::Error) -> Error {
        Error::io(shown(&self.facts.path), error)
    }
}

impl Drop for LocalFile {
    fn drop(&mut self) {
        self.runtime.open_files.close(self.owner);
    }
}

impl Source for LocalFile {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes> {
        patience::slow_if_large(length as u64)?;
        let trace = ReadTrace::start(ReadKind::Local);
        let file = self.file()?;
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(length).is_err() {
            return Err(self.failure(io::ErrorKind::OutOfMemory.into()));
        }
        while bytes.len() < length {
            let missing = length - bytes.len();
            self.read_more(&file, offset + bytes.len() as u64, missing, &mut bytes)?;
        }
        trace.finish(&self.facts, offset, length, &self.runtime.meters);
        Ok(bytes.into())
    }

    fn state_key(&self) -> Option<StateKey> {
        let subject = self.absolute.canonicalize().ok()?.into_os_string().into_encoded_bytes();
        let FileStamp { serial, size, modified, changed, .. } = self.stamp;
        // Saved files hold this text, so its spelling is frozen.
        let identity = format!(
            "{serial} {size} ({}, {}) ({}, {})",
            modified.seconds, modified.nanoseconds, changed.seconds, changed.nanoseconds
        );
        Some(StateKey { subject, identity: identity.into() })
    }

    fn change(&self) -> Change {
        // Impatience must not be taken for a change.
        let Ok(file) = Patience::Endless.apply(|| self.file()) else { return Change::Lost };
        let Ok(meta) = file.metadata() else { return Change::Lost };
        let now = FileStamp::from(&meta);
        let seems_unwritten = now.size == self.stamp.size && now.modified == self.stamp.modified;
        if now == self.stamp {
            Change::None
        } else if seems_unwritten && now.attributes != self.stamp.attributes {
            Change::OfAttributes
        } else if now.size >= self.stamp.size {
            Change::PerhapsHarmless
        } else {
            Change::Lost
        }
    }

    fn settle(&self) {
        if let Some(age) = self.stamp.changed.elapsed() {
            std::thread::sleep(CLOCK_TICK.saturating_sub(age));
        }
    }
}
