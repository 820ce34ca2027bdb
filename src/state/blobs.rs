//! Byte strings that are kept out of memory: in a saved file, or in the process's scratch file.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::latest::BlobExtent;
use crate::error::{Error, Result};
use crate::runtime::os;
use crate::runtime::sync::RwLock;

pub(super) fn extent_of(blob: &[u8], offset: u64) -> BlobExtent {
    BlobExtent { offset, length: blob.len() as u64, crc: crc32c::crc32c(blob) }
}

fn read_extent(file: &File, extent: BlobExtent) -> io::Result<Vec<u8>> {
    // Checked first, so that a spoilt length allocates nothing.
    if extent.offset.saturating_add(extent.length) > file.metadata()?.len() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut blob = vec![0; extent.length as usize];
    os::read_exact_at(file, &mut blob, extent.offset)?;
    if crc32c::crc32c(&blob) != extent.crc {
        return Err(io::Error::other("wrong checksum"));
    }
    Ok(blob)
}

/// One nameless file for all blobs of a store: it costs one descriptor, and no crash leaves it behind.
pub(super) struct ScratchFile {
    folder: Option<PathBuf>,
    /// None inside, if no folder can be written.
    file: OnceLock<Option<File>>,
    length: AtomicU64,
}

impl ScratchFile {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    fn file(&self) -> io::Result<&File> {
        let file =
            self.file.get_or_init(|| self.create_beside_index().or_else(|_| tempfile::tempfile()).ok());
        file.as_ref().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn create_beside_index(&self) -> io::Result<File> {
        let folder = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?;
        os::create_private_folder(folder)?;
        tempfile::tempfile_in(folder)
    }

    fn append(&self, blob: &[u8]) -> io::Result<BlobExtent> {
        let offset = self.length.fetch_add(blob.len() as u64, Relaxed);
        os::write_all_at(self.file()?, blob, offset)?;
        Ok(extent_of(blob, offset))
    }
}

#[derive(Clone)]
enum BlobHome {
    SavedFile(BlobExtent),
    ScratchFile(BlobExtent),
    /// The disk is full.
    Memory(Arc<[u8]>),
}

/// A list of blobs that only grows.
pub struct Blobs {
    scratch: Arc<ScratchFile>,
    /// It is opened for each read, because there may be more shards than descriptors.
    saved_file: PathBuf,
    homes: RwLock<Vec<BlobHome>>,
}

impl Blobs {
    pub(super) fn new(scratch: Arc<ScratchFile>) -> Self {
        Self::saved(scratch, PathBuf::new(), Vec::new())
    }

    pub(super) fn saved(scratch: Arc<ScratchFile>, saved_file: PathBuf, extents: Vec<BlobExtent>) -> Self {
        let homes = extents.into_iter().map(BlobHome::SavedFile).collect();
        Self { scratch, saved_file, homes: RwLock::new(homes) }
    }

    pub fn len(&self) -> usize {
        self.homes.read().len()
    }

    /// Adds a blob and gives its number.
    pub fn push(&self, blob: &[u8]) -> usize {
        let home = match self.scratch.append(blob) {
            Ok(extent) => BlobHome::ScratchFile(extent),
            Err(_) => BlobHome::Memory(blob.into()),
        };
        let mut homes = self.homes.write();
        homes.push(home);
        homes.len() - 1
    }

    pub fn get(&self, number: usize) -> Result<Vec<u8>> {
        self.read(number).map_err(|error| Error::io("saved state", error))
    }

    /// Some bytes of a blob. Its checksum is of the whole, so the caller needs one of its own.
    pub fn get_unverified_part(&self, number: usize, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.read_part(number, offset, length).map_err(|error| Error::io("saved state", error))
    }

    fn read_part(&self, number: usize, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let end = offset.saturating_add(length);
        let read_from = |file: &File, extent: BlobExtent| {
            if end > extent.length {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let mut part = vec![0; length as usize];
            os::read_exact_at(file, &mut part, extent.offset + offset)?;
            Ok(part)
        };
        let home = self.homes.read().get(number).cloned();
        match home.ok_or(io::ErrorKind::NotFound)? {
            BlobHome::SavedFile(extent) => read_from(&File::open(&self.saved_file)?, extent),
            BlobHome::ScratchFile(extent) => read_from(self.scratch.file()?, extent),
            BlobHome::Memory(blob) => {
                let part = blob.get(offset as usize..end as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
                Ok(part.to_vec())
            }
        }
    }

    fn read(&self, number: usize) -> io::Result<Vec<u8>> {
        let home = self.homes.read().get(number).cloned();
        match home.ok_or(io::ErrorKind::NotFound)? {
            BlobHome::SavedFile(extent) => read_extent(&File::open(&self.saved_file)?, extent),
            BlobHome::ScratchFile(extent) => read_extent(self.scratch.file()?, extent),
            BlobHome::Memory(blob) => Ok(blob.to_vec()),
        }
    }
}
