//! One nameless file for all blobs of a store: it costs one descriptor, and no crash leaves it behind.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::runtime::os;

pub(super) struct ScratchFile {
    folder: Option<PathBuf>,
    /// None inside, if no folder can be written.
    file: OnceLock<Option<File>>,
    length: AtomicU64,
}

impl ScratchFile {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, file: OnceLock::new(), length: AtomicU64::new(0) }
    }

    pub fn file(&self) -> io::Result<&File> {
        let file =
            self.file.get_or_init(|| self.create_beside_index().or_else(|_| tempfile::tempfile()).ok());
        file.as_ref().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// Gives the offset that the bytes have got.
    pub fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let offset = self.length.fetch_add(bytes.len() as u64, Relaxed);
        os::write_all_at(self.file()?, bytes, offset)?;
        Ok(offset)
    }

    fn create_beside_index(&self) -> io::Result<File> {
        let folder = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?;
        os::create_private_folder(folder)?;
        tempfile::tempfile_in(folder)
    }
}
