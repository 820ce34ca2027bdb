//! Byte strings that are kept out of memory: in a saved file, or in the process's scratch file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, cause};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Extent {
    offset: u64,
    length: u64,
    crc: u32,
}

impl Extent {
    pub(super) fn of(blob: &[u8], offset: u64) -> Self {
        Self { offset, length: blob.len() as u64, crc: crc32c::crc32c(blob) }
    }

    fn read(self, file: &File) -> io::Result<Vec<u8>> {
        if self.offset.saturating_add(self.length) > file.metadata()?.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut blob = vec![0; self.length as usize];
        file.read_exact_at(&mut blob, self.offset)?;
        if crc32c::crc32c(&blob) == self.crc { Ok(blob) } else { Err(io::Error::other("wrong checksum")) }
    }
}

/// One nameless file for the whole process: it costs one descriptor and survives no crash.
pub(super) struct Scratch {
    folder: Option<PathBuf>,
    file: OnceLock<Option<File>>,
    length: AtomicU64,
}

impl Scratch {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    fn file(&self) -> Option<&File> {
        let beside_index = || {
            let folder = self.folder.as_ref()?;
            super::create_private_folder(folder).and_then(|()| tempfile::tempfile_in(folder)).ok()
        };
        self.file.get_or_init(|| beside_index().or_else(|| tempfile::tempfile().ok())).as_ref()
    }

    fn append(&self, blob: &[u8]) -> Option<Extent> {
        let offset = self.length.fetch_add(blob.len() as u64, Relaxed);
        self.file()?.write_all_at(blob, offset).ok().map(|()| Extent::of(blob, offset))
    }
}

#[derive(Clone)]
enum Spot {
    Saved(Extent),
    Scratch(Extent),
    /// The disk is full.
    Memory(Arc<[u8]>),
}

/// A list of blobs that only grows.
pub struct Blobs {
    scratch: Arc<Scratch>,
    /// Opened for each read, because there may be more shards than descriptors.
    saved: PathBuf,
    spots: RwLock<Vec<Spot>>,
}

impl Blobs {
    pub(super) fn new(scratch: Arc<Scratch>) -> Self {
        Self::saved(scratch, PathBuf::new(), Vec::new())
    }

    pub(super) fn saved(scratch: Arc<Scratch>, saved: PathBuf, extents: Vec<Extent>) -> Self {
        Self { scratch, saved, spots: RwLock::new(extents.into_iter().map(Spot::Saved).collect()) }
    }

    pub fn len(&self) -> usize {
        self.spots.read().len()
    }

    /// Adds a blob and gives its number.
    pub fn push(&self, blob: &[u8]) -> usize {
        let spot = self.scratch.append(blob).map_or_else(|| Spot::Memory(blob.into()), Spot::Scratch);
        let mut spots = self.spots.write();
        spots.push(spot);
        spots.len() - 1
    }

    pub fn get(&self, number: usize) -> Result<Vec<u8>> {
        let spot = self.spots.read().get(number).cloned();
        match (spot, self.scratch.file.get()) {
            (Some(Spot::Saved(extent)), _) => File::open(&self.saved).and_then(|file| extent.read(&file)),
            (Some(Spot::Scratch(extent)), Some(Some(file))) => extent.read(file),
            (Some(Spot::Memory(blob)), _) => Ok(blob.to_vec()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
        .map_err(|error| Error::io("saved state", cause(&error)))
    }
}
