//! Saved state: one checksummed, versioned file per shard and purpose, in the index folder.
//!
//! A file is the magic and version, the blobs, a postcard table, then the table's length and CRC.
//! It is written under a temporary name and renamed, so readers see all of it or none. Saving is
//! a favour: whatever goes wrong here costs time, never a result.

mod blobs;

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

pub use blobs::Blobs;
use blobs::{Extent, Scratch};

use super::limits;
use crate::error::cause;

const MAGIC: &[u8; 8] = b"tfrstate";
const HEAD_BYTES: u64 = 12;
const FOOT_BYTES: u64 = 12;
const TEMPORARY_PREFIX: &str = ".tfr-saving-";
const EXTENSIONS: [&str; 2] = ["index", "scan"];
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A kind of saved file.
pub trait Saved: Serialize + DeserializeOwned {
    /// One of `EXTENSIONS`.
    const EXTENSION: &str;
    const VERSION: u32;
}

/// Says which saved file is meant, and what it must have been made from.
pub struct Label {
    /// Decides the file's name, so that a newer state replaces the older one.
    pub subject: Vec<u8>,
    /// Must match exactly, or the file is stale.
    pub identity: Vec<u8>,
}

pub struct Store {
    folder: Option<PathBuf>,
    /// Files are for their owner alone, unless the folder is set up for a group (`chmod g+ws`).
    private: bool,
    scratch: Arc<Scratch>,
    saved_since_pruning: AtomicU64,
    failed: AtomicBool,
}

/// `$XDG_CACHE_HOME/tfr-mount`
pub fn default_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(cache.join("tfr-mount"))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

impl Store {
    pub fn new(index_dir: Option<PathBuf>) -> Self {
        let folder = index_dir.or_else(default_folder);
        let mode = folder
            .as_ref()
            .and_then(|folder| fs::metadata(folder).ok())
            .map(|meta| meta.permissions().mode());
        Self {
            private: mode.is_none_or(|mode| mode & 0o2020 != 0o2020),
            scratch: Arc::new(Scratch::new(folder.clone())),
            folder,
            saved_since_pruning: AtomicU64::new(u64::MAX / 2),
            failed: AtomicBool::new(false),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Whether something could not be saved.
    pub fn failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// An empty list of blobs, kept on disk for as long as this process lives.
    pub fn blobs(&self) -> Blobs {
        Blobs::new(self.scratch.clone())
    }

    fn path<T: Saved>(&self, label: &Label) -> Option<PathBuf> {
        Some(self.folder()?.join(format!("{:032x}.{}", xxh3_128(&label.subject), T::EXTENSION)))
    }

    /// Whether there is a file for the subject, stale or not.
    pub fn has<T: Saved>(&self, label: &Label) -> bool {
        self.path::<T>(label).is_some_and(|path| path.exists())
    }

    pub fn load<T: Saved>(&self, label: &Label) -> Option<(T, Blobs)> {
        let path = self.path::<T>(label)?;
        let file = File::open(&path).ok()?;
        let table = read_table(&file, T::VERSION);
        let Some(((identity, extents), rest)) = table
            .as_deref()
            .and_then(|table| postcard::take_from_bytes::<(Vec<u8>, Vec<Extent>)>(table).ok())
        else {
            log::info!("{}: unreadable saved state; it will be rebuilt", path.display());
            return None;
        };
        let value = postcard::from_bytes(rest).ok().filter(|_| identity == label.identity)?;
        // Pruning goes by modification time, so mark the file as in use.
        if file.metadata().and_then(|meta| meta.modified()).is_ok_and(|time| age(time) > DAY) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some((value, Blobs::saved(self.scratch.clone(), path, extents)))
    }

    pub fn save<T: Saved>(&self, label: &Label, value: &T, blobs: &Blobs, last_blob: Option<&[u8]>) {
        match self.write(label, value, blobs, last_blob) {
            Ok(size) => {
                if self.saved_since_pruning.fetch_add(size, Relaxed) > limits::SAVED_STATE_BYTES / 16 {
                    self.saved_since_pruning.store(0, Relaxed);
                    self.prune(limits::SAVED_STATE_BYTES);
                }
            }
            Err(error) if !self.failed.swap(true, Relaxed) => log::warn!(
                "the index cannot be saved in {} ({}), so it will be built again next time; --index-dir names another folder",
                self.folder().unwrap_or(Path::new("$XDG_CACHE_HOME")).display(),
                cause(&error),
            ),
            Err(_) => {}
        }
    }

    /// Removes a file that turned out to be corrupt.
    pub fn discard<T: Saved>(&self, label: &Label) {
        let _ = self.path::<T>(label).map(fs::remove_file);
    }

    fn write<T: Saved>(
        &self,
        label: &Label,
        value: &T,
        blobs: &Blobs,
        last: Option<&[u8]>,
    ) -> io::Result<u64> {
        let (folder, path) = self.folder().zip(self.path::<T>(label)).ok_or(io::ErrorKind::NotFound)?;
        create_private_folder(folder)?;
        let file = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder)?;
        if !self.private {
            file.as_file().set_permissions(fs::Permissions::from_mode(0o640))?;
        }
        let mut out = BufWriter::new(file.as_file());
        out.write_all(MAGIC)?;
        out.write_all(&T::VERSION.to_le_bytes())?;
        let (mut extents, mut offset) = (Vec::new(), HEAD_BYTES);
        let mut append = |blob: &[u8]| {
            extents.push(Extent::of(blob, offset));
            offset += blob.len() as u64;
            out.write_all(blob)
        };
        for index in 0..blobs.len() {
            append(&blobs.get(index).map_err(io::Error::other)?)?;
        }
        last.map_or(Ok(()), append)?;
        let table = postcard::to_stdvec(&((&label.identity, extents), value)).map_err(io::Error::other)?;
        out.write_all(&table)?;
        out.write_all(&(table.len() as u64).to_le_bytes())?;
        out.write_all(&crc32c::crc32c(&table).to_le_bytes())?;
        out.flush()?;
        drop(out);
        file.persist(path)?;
        Ok(offset + table.len() as u64)
    }

    /// Removes our least recently used files beyond `cap` bytes, and those of killed writers.
    fn prune(&self, cap: u64) {
        let Some(Ok(entries)) = self.folder().map(fs::read_dir) else { return };
        let mut ours = Vec::new();
        for entry in entries.flatten() {
            let (name, Ok(meta)) = (entry.file_name(), entry.metadata()) else { continue };
            let (name, age) = (name.to_string_lossy(), meta.modified().map_or(Duration::ZERO, age));
            if name.starts_with(TEMPORARY_PREFIX) && age > DAY {
                let _ = fs::remove_file(entry.path());
            } else if name.split_once('.').is_some_and(|(hash, extension)| {
                hash.len() == 32 && u128::from_str_radix(hash, 16).is_ok() && EXTENSIONS.contains(&extension)
            }) {
                ours.push((age, meta.len(), entry.path()));
            }
        }
        ours.sort();
        let mut kept = 0;
        for (_, size, path) in ours {
            kept += size;
            if kept > cap {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

fn read_table(file: &File, version: u32) -> Option<Vec<u8>> {
    let (mut head, mut foot) = ([0; HEAD_BYTES as usize], [0; FOOT_BYTES as usize]);
    let table_end = file.metadata().ok()?.len().checked_sub(FOOT_BYTES)?;
    file.read_exact_at(&mut head, 0).ok()?;
    file.read_exact_at(&mut foot, table_end).ok()?;
    if head[..8] != *MAGIC || head[8..] != version.to_le_bytes() {
        return None;
    }
    let length = u64::from_le_bytes(*foot.first_chunk()?);
    let start = table_end.checked_sub(length)?;
    let mut table = vec![0; length as usize];
    file.read_exact_at(&mut table, start).ok()?;
    (crc32c::crc32c(&table).to_le_bytes() == foot[8..]).then_some(table)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Saved for String {
        const EXTENSION: &str = "index";
        const VERSION: u32 = 1;
    }

    fn label(subject: &str, identity: &str) -> Label {
        Label { subject: subject.into(), identity: identity.into() }
    }

    #[test]
    fn no_flipped_bit_and_no_other_identity_goes_unnoticed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Some(folder.path().into()));
        store.save(&label("a", "1"), &"value".to_owned(), &store.blobs(), Some(b"blob"));
        let whole =
            |label| store.load::<String>(&label).and_then(|(value, blobs)| Some((value, blobs.get(0).ok()?)));
        assert_eq!(whole(label("a", "1")), Some(("value".into(), b"blob".into())));
        assert_eq!(whole(label("a", "2")), None);
        let path = store.path::<String>(&label("a", "1")).unwrap();
        let good = fs::read(&path).unwrap();
        for position in 0..good.len() {
            let mut bad = good.clone();
            bad[position] ^= 0x10;
            fs::write(&path, bad).unwrap();
            assert_eq!(whole(label("a", "1")), None, "byte {position}");
        }
    }

    #[test]
    fn pruning_removes_our_oldest_files_and_nobody_elses() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Some(folder.path().into()));
        fs::write(folder.path().join("notes.index"), [0; 5000]).unwrap();
        for (name, hours) in [("old", 2), ("new", 1)] {
            store.save(&label(name, ""), &String::new(), &store.blobs(), Some(&[0; 1000]));
            let file = File::open(store.path::<String>(&label(name, "")).unwrap()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        }
        store.prune(1500);
        assert!(store.load::<String>(&label("old", "")).is_none());
        assert!(store.load::<String>(&label("new", "")).is_some());
        assert!(folder.path().join("notes.index").exists());
    }
}
