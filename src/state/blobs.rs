//! Byte strings that are kept out of memory: in a saved file, or in the process's scratch file.
//!
//! Anybody may delete or replace a saved file at any time. A blob is then lost, and its owner makes
//! it again and puts it back with [`Blobs::replace`].

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::envelope::{self, Seal};
use super::latest::BlobExtent;
use super::parts;
use super::scratch::ScratchFile;
use crate::error::{Error, Result};
use crate::runtime::checksum::crc32c;
use crate::runtime::os;
use crate::runtime::sync::RwLock;

pub(super) fn extent_of(blob: &[u8], offset: u64) -> BlobExtent {
    BlobExtent { offset, length: blob.len() as u64, crc: crc32c(blob) }
}

pub(super) fn wrong_checksum() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "wrong checksum")
}

/// It is opened for each read, because there may be more shards than descriptors.
#[derive(Clone)]
pub(super) struct SavedFile {
    pub path: PathBuf,
    pub seal: Seal,
}

impl SavedFile {
    /// Fails if the path now leads to a file with other content.
    fn open(&self) -> io::Result<File> {
        let file = File::open(&self.path)?;
        if envelope::seal_of(&file) != Some(self.seal) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(file)
    }
}

#[derive(Clone)]
enum BlobHome {
    SavedFile(BlobExtent),
    ScratchFile(BlobExtent),
    /// The disk is full.
    Memory {
        blob: Arc<[u8]>,
        extent: BlobExtent,
    },
    Nowhere,
}

/// Gives the bytes of one blob that have an offset and a length.
type ReadWithin<'a> = &'a dyn Fn(u64, u64) -> io::Result<Vec<u8>>;

/// Numbered blobs.
pub struct Blobs {
    scratch: Arc<ScratchFile>,
    saved_file: Option<SavedFile>,
    homes: RwLock<Vec<BlobHome>>,
}

impl Blobs {
    pub(super) fn new(scratch: Arc<ScratchFile>) -> Self {
        Self { scratch, saved_file: None, homes: RwLock::default() }
    }

    pub(super) fn saved(scratch: Arc<ScratchFile>, file: SavedFile, extents: Vec<BlobExtent>) -> Self {
        let homes = extents.into_iter().map(BlobHome::SavedFile).collect();
        Self { scratch, saved_file: Some(file), homes: RwLock::new(homes) }
    }

    pub fn len(&self) -> usize {
        self.homes.read().len()
    }

    /// Adds a blob and gives its number.
    pub fn push(&self, blob: &[u8]) -> usize {
        let home = self.house(blob);
        let mut homes = self.homes.write();
        homes.push(home);
        homes.len() - 1
    }

    /// Gives a number this blob, whether or not it has had one.
    pub fn replace(&self, number: usize, blob: &[u8]) {
        let home = self.house(blob);
        let mut homes = self.homes.write();
        if homes.len() <= number {
            homes.resize(number + 1, BlobHome::Nowhere);
        }
        homes[number] = home;
    }

    /// [`Self::push`] for a blob that [`Self::get_part`] reads.
    pub fn push_parts(&self, parts: &[Vec<u8>]) -> usize {
        self.push(&parts::join(parts))
    }

    /// [`Self::replace`] for a blob that [`Self::get_part`] reads.
    pub fn replace_parts(&self, number: usize, parts: &[Vec<u8>]) {
        self.replace(number, &parts::join(parts));
    }

    pub fn get(&self, number: usize) -> Result<Vec<u8>> {
        self.read(number, |extent, read| {
            let blob = read(0, extent.length)?;
            if crc32c(&blob) == extent.crc { Ok(blob) } else { Err(wrong_checksum()) }
        })
    }

    pub fn get_part(&self, number: usize, part: u32) -> Result<Vec<u8>> {
        self.read(number, |_, read| parts::read(part, read))
    }

    /// Removes the file that they were loaded from, after moving them to the scratch file.
    pub fn leave_saved_file(&self) {
        for number in 0..self.len() {
            let is_in_saved_file = matches!(self.homes.read()[number], BlobHome::SavedFile(_));
            if is_in_saved_file && let Ok(blob) = self.get(number) {
                self.replace(number, &blob);
            }
        }
        self.discard_saved_file();
    }

    /// A file that has been put in its place is left alone.
    fn discard_saved_file(&self) {
        if let Some(saved_file) = &self.saved_file
            && saved_file.open().is_ok()
        {
            // If it stays, it is found wanting again.
            let _ = fs::remove_file(&saved_file.path);
        }
    }

    fn house(&self, blob: &[u8]) -> BlobHome {
        match self.scratch.append(blob) {
            Ok(offset) => BlobHome::ScratchFile(extent_of(blob, offset)),
            Err(_) => BlobHome::Memory { blob: blob.into(), extent: extent_of(blob, 0) },
        }
    }

    fn read(
        &self,
        number: usize,
        take: impl Fn(BlobExtent, ReadWithin) -> io::Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let from_file = |file: &File, extent: BlobExtent| {
            take(extent, &|offset, length| read_within(file, extent, offset, length))
        };
        let home = self.homes.read().get(number).cloned();
        let outcome = match home {
            Some(BlobHome::SavedFile(extent)) => self.read_saved_file(|file| from_file(file, extent)),
            Some(BlobHome::ScratchFile(extent)) => {
                self.scratch.file().and_then(|file| from_file(file, extent))
            }
            Some(BlobHome::Memory { blob, extent }) => take(extent, &|offset, length| {
                require_within(blob.len() as u64, offset, length)?;
                Ok(blob[offset as usize..][..length as usize].to_vec())
            }),
            Some(BlobHome::Nowhere) | None => Err(io::ErrorKind::NotFound.into()),
        };
        outcome.map_err(|error| Error::io("the saved index or scan", error))
    }

    /// A file that turns out to be spoilt is removed, so that the next process saves a sound one.
    fn read_saved_file(&self, read: impl FnOnce(&File) -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        let file = self.saved_file.as_ref().expect("only a saved file has such blobs").open()?;
        let outcome = read(&file);
        if outcome.is_err() {
            self.discard_saved_file();
        }
        outcome
    }
}

/// Checked before a read, so that a spoilt length allocates nothing.
fn require_within(size: u64, offset: u64, length: u64) -> io::Result<()> {
    if offset.saturating_add(length) > size { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}

fn read_within(file: &File, extent: BlobExtent, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    require_within(extent.length, offset, length)?;
    let mut bytes = vec![0; length as usize];
    os::read_exact_at(file, &mut bytes, extent.offset + offset)?;
    Ok(bytes)
}
