//! The index folder: one file for each shard and purpose.
//!
//! A file is written under a temporary name and renamed, so readers see all of it or none. Saving
//! is a favour: whatever goes wrong here costs time, never a result.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_128;

use super::blobs::{Blobs, SavedFile};
use super::envelope;
use super::maps::ScratchMaps;
use super::migrate::{EXTENSIONS, Saved};
use super::scratch::ScratchFile;
use crate::error::os_words;
use crate::runtime::sync::Mutex;
use crate::runtime::{limits, os, text};

const TEMPORARY_PREFIX: &str = ".tfr-saving-";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Pruning lists the whole folder, so it waits until this much more has been saved.
const PRUNING_INTERVAL_BYTES: u64 = limits::SAVED_STATE_BYTES / 16;

/// Says which saved file is meant, and what it must have been made from.
pub struct StateKey {
    /// Decides the file's name, so that a newer state replaces the older one.
    pub subject: Vec<u8>,
    /// Must match exactly, or the file is stale.
    pub identity: Vec<u8>,
}

pub struct Store {
    folder: Option<PathBuf>,
    /// Files are for their owner alone, unless the folder is set up for a group (`chmod g+ws`).
    is_for_a_group: bool,
    scratch: Arc<ScratchFile>,
    pub maps: ScratchMaps,
    /// The files that have been loaded or saved. Pruning spares them.
    in_use: Mutex<HashSet<PathBuf>>,
    bytes_in_use: AtomicU64,
    bytes_since_pruning: AtomicU64,
    /// Why something could not be saved, in words.
    first_failure: OnceLock<String>,
}

/// `$XDG_CACHE_HOME/tfr-mount`
pub fn default_folder() -> Option<PathBuf> {
    let cache = match std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from) {
        Some(cache) if cache.is_absolute() => cache,
        _ => std::env::home_dir()?.join(".cache"),
    };
    Some(cache.join("tfr-mount"))
}

impl Store {
    pub fn new(index_dir: Option<PathBuf>) -> Self {
        let folder = index_dir.or_else(default_folder);
        let scratch = Arc::new(ScratchFile::new(folder.clone()));
        Self {
            is_for_a_group: folder.as_deref().is_some_and(os::is_for_a_group),
            maps: ScratchMaps::new(Blobs::new(scratch.clone())),
            scratch,
            in_use: Mutex::default(),
            bytes_in_use: AtomicU64::new(0),
            folder,
            // Other processes have saved too, so the first save prunes.
            bytes_since_pruning: AtomicU64::new(PRUNING_INTERVAL_BYTES),
            first_failure: OnceLock::new(),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Whether something could not be saved.
    pub fn failed(&self) -> bool {
        self.first_failure.get().is_some()
    }

    /// The warning that was given about that.
    pub fn failure(&self) -> Option<String> {
        self.first_failure.get().cloned()
    }

    /// A warning, if what this store has loaded or saved is more than a folder keeps.
    pub fn excess(&self) -> Option<String> {
        let bytes = self.bytes_in_use.load(Relaxed);
        if bytes <= limits::SAVED_STATE_BYTES {
            return None;
        }
        Some(format!(
            "this state takes {}, but a folder keeps {}, so saving any other there removes some of it; \
             give it an --index-dir of its own",
            text::size(bytes),
            text::size(limits::SAVED_STATE_BYTES),
        ))
    }

    /// An empty list of blobs, kept on disk for as long as the store lives.
    pub fn blobs(&self) -> Blobs {
        Blobs::new(self.scratch.clone())
    }

    fn path<T: Saved>(&self, key: &StateKey) -> Option<PathBuf> {
        let name = format!("{:032x}.{}", xxh3_128(&key.subject), T::EXTENSION);
        Some(self.folder()?.join(name))
    }

    pub fn load<T: Saved>(&self, key: &StateKey) -> Option<(T, Blobs)> {
        let path = self.path::<T>(key)?;
        let file = File::open(&path).ok()?;
        let Some(envelope) = envelope::read(&file) else {
            log::info!("{}: this saved index or scan is unreadable, and will be made again", path.display());
            return None;
        };
        if envelope.preamble.identity != key.identity {
            log::debug!("{}: its source has changed; it will be rebuilt", path.display());
            return None;
        }
        let Some(value) = T::decode(envelope.version, &envelope.value) else {
            log::info!(
                "{}: this index or scan is of a later release, and will be made again",
                path.display()
            );
            return None;
        };
        // Pruning goes by modification time, so mark the file as in use.
        let meta = file.metadata().ok()?;
        if age(&meta) > DAY {
            let _ = file.set_modified(SystemTime::now());
        }
        self.note_use(&path, meta.len());
        let saved_file = SavedFile { path, seal: envelope.seal };
        Some((value, Blobs::saved(self.scratch.clone(), saved_file, envelope.preamble.blobs)))
    }

    /// Saves a value with its blobs, and one more blob from memory if there is one.
    pub fn save<T: Saved>(&self, key: &StateKey, value: &T, blobs: &Blobs, last_blob: Option<&[u8]>) {
        match self.write(key, value, blobs, last_blob) {
            Ok(size) => self.prune_if_due(size),
            Err(error) => self.note_failure(&error),
        }
    }

    fn write<T: Saved>(
        &self,
        key: &StateKey,
        value: &T,
        blobs: &Blobs,
        last_blob: Option<&[u8]>,
    ) -> io::Result<u64> {
        let folder = self.folder().ok_or(io::ErrorKind::NotFound)?;
        let path = self.path::<T>(key).ok_or(io::ErrorKind::NotFound)?;
        os::create_private_folder(folder)?;
        let file = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder)?;
        if self.is_for_a_group {
            os::let_group_read(file.as_file())?;
        }

        let value = value.encode().map_err(io::Error::other)?;
        let listed =
            (0..blobs.len()).map(|number| blobs.get(number).map(Cow::Owned).map_err(io::Error::other));
        let all_blobs = listed.chain(last_blob.map(|blob| Ok(Cow::Borrowed(blob))));
        let size = envelope::write(file.as_file(), T::VERSION, &key.identity, &value, all_blobs)?;
        self.note_use(&path, size);
        file.persist(path)?;
        Ok(size)
    }

    fn note_use(&self, path: &Path, size: u64) {
        if self.in_use.lock().insert(path.into()) {
            self.bytes_in_use.fetch_add(size, Relaxed);
        }
    }

    fn note_failure(&self, error: &io::Error) {
        let folder = self.folder().unwrap_or(Path::new("$XDG_CACHE_HOME")).display();
        let warning = format!(
            "the index cannot be saved in {folder} ({}), so it will be built again next time; \
             --index-dir names another folder",
            os_words(error),
        );
        if self.first_failure.set(warning.clone()).is_ok() {
            log::warn!("{warning}");
        }
    }

    fn prune_if_due(&self, bytes_just_saved: u64) {
        if self.bytes_since_pruning.fetch_add(bytes_just_saved, Relaxed) >= PRUNING_INTERVAL_BYTES {
            self.bytes_since_pruning.store(0, Relaxed);
            self.prune(limits::SAVED_STATE_BYTES);
        }
    }

    /// Removes our least recently used files beyond `cap` bytes, and those of killed writers.
    fn prune(&self, cap: u64) {
        let Some(Ok(entries)) = self.folder().map(fs::read_dir) else { return };
        let in_use = self.in_use.lock().clone();
        let mut ours = Vec::new();
        for entry in entries.flatten() {
            let Ok(meta) = entry.metadata() else { continue };
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(TEMPORARY_PREFIX) && age(&meta) > DAY {
                let _ = fs::remove_file(entry.path());
            } else if is_our_name(&name) && !in_use.contains(&entry.path()) {
                ours.push((entry.path(), meta));
            }
        }
        ours.sort_by_cached_key(|(_, meta)| age(meta));
        let mut kept = self.bytes_in_use.load(Relaxed);
        for (path, meta) in ours {
            kept += meta.len();
            if kept > cap {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn is_our_name(name: &str) -> bool {
    let Some((hash, extension)) = name.split_once('.') else { return false };
    hash.len() == 32 && u128::from_str_radix(hash, 16).is_ok() && EXTENSIONS.contains(&extension)
}

/// A time that is unknown or in the future counts as now.
fn age(meta: &fs::Metadata) -> Duration {
    meta.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or(Duration::ZERO)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Saved for String {
        const EXTENSION: &str = "index";
        const VERSION: u32 = 1;

        fn encode(&self) -> postcard::Result<Vec<u8>> {
            Ok(self.clone().into_bytes())
        }

        fn decode(version: u32, bytes: &[u8]) -> Option<Self> {
            (version == 1).then(|| String::from_utf8_lossy(bytes).into())
        }
    }

    fn label(subject: &str, identity: &str) -> StateKey {
        StateKey { subject: subject.into(), identity: identity.into() }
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
        assert!(store.load::<String>(&label("old", "")).is_some(), "a store removed what it has saved");

        let store = Store::new(Some(folder.path().into()));
        store.prune(1500);
        assert!(store.load::<String>(&label("old", "")).is_none());
        assert!(store.load::<String>(&label("new", "")).is_some());
        assert!(folder.path().join("notes.index").exists());
    }
}
