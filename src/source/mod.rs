//! Sources: files and remote objects, as bytes at an offset.

mod confinement;
mod finder;
mod id;
mod local;
#[cfg(feature = "remote")]
mod remote;
mod trace;

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;

pub use confinement::Confinement;
pub use finder::{Finder, Search, SourceFiles, Unreadable, UnreadableKind};
pub use id::{SourceId, normal_path};
pub use local::LocalFile;

use crate::error::{Cause, Error, Result};
use crate::runtime::limits;
use crate::runtime::text::{self, shown};
use crate::state::StateKey;

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// How a source differs from when it was found, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    /// It has its size and modification time, and `chmod`, `chown` or `ln` accounts for the rest.
    OfAttributes,
    /// It is longer, or only its times have moved, as after `touch`. What it had may well be as it
    /// was, and only its bytes can tell.
    PerhapsHarmless,
    /// It is shorter, or gone.
    Lost,
}

/// What is known of a source without reading it.
pub struct Facts {
    /// The path or URL, as the user would write it. It holds no secret.
    pub path: PathBuf,
    pub size: u64,
    pub modified: SystemTime,
    pub is_remote: bool,
}

/// Something to read at an offset. Its size is fixed when it is found.
pub trait Source: Send + Sync {
    fn facts(&self) -> &Facts;

    /// The same however often, and by whatever path, the user names it.
    fn id(&self) -> SourceId {
        SourceId::of_path(&self.facts().path)
    }

    /// Exactly `length` bytes, in an allocation of their own. The range is within the size, and not empty.
    fn read_exact(&self, offset: u64, length: usize) -> Result<Bytes>;

    /// Makes later reads within this range quick, if it is remote. The range may reach past the end.
    fn prefetch(&self, _range: Range<u64>) -> Result<()> {
        Ok(())
    }

    /// How many bytes from this offset on arrive together. A read of more may have to wait twice.
    fn bytes_at_hand(&self, _offset: u64) -> usize {
        usize::MAX
    }

    /// Has later reads of this range give only bytes on which two fetches agree, if it is remote.
    /// It fetches nothing itself. The range may reach past the end.
    fn doubt(&self, _range: Range<u64>) {}

    /// The name and identity of its saved state, if it can be told from its other versions.
    fn state_key(&self) -> Option<StateKey>;

    fn change(&self) -> Change;

    /// Waits, if need be, until any further write would change its identity.
    fn settle(&self) {}
}

pub type SharedSource = Arc<dyn Source>;

impl dyn Source {
    pub fn size(&self) -> u64 {
        self.facts().size
    }

    pub fn path(&self) -> &Path {
        &self.facts().path
    }

    /// The last part of its path.
    pub fn name(&self) -> String {
        name_of(self.path())
    }

    /// Its path, safe to print.
    pub fn shown(&self) -> String {
        shown(self.path())
    }

    /// Up to `length` bytes: fewer only at the end.
    pub fn read(&self, offset: u64, length: usize) -> Result<Bytes> {
        let remaining = self.size().saturating_sub(offset);
        let length = remaining.min(length as u64) as usize;
        if length == 0 {
            return Ok(Bytes::new());
        }
        self.read_exact(offset, length)
    }

    /// All of a small file, such as a label map.
    pub fn read_sidecar(&self) -> Result<Bytes> {
        self.check_sidecar_size(self.size())?;
        let stored = self.read(0, self.size() as usize)?;
        // A bucket may keep a file gzipped under its own name, and inflate it for other clients.
        if !self.facts().is_remote || !stored.starts_with(GZIP_MAGIC) {
            return Ok(stored);
        }
        let mut inflated = Vec::new();
        let mut decoder = MultiGzDecoder::new(&stored[..]).take(limits::SIDECAR_BYTES + 1);
        decoder.read_to_end(&mut inflated).map_err(|error| Error::io(self.shown(), error))?;
        self.check_sidecar_size(inflated.len() as u64)?;
        Ok(inflated.into())
    }

    fn check_sidecar_size(&self, size: u64) -> Result<()> {
        if size > limits::SIDECAR_BYTES {
            let limit = text::size(limits::SIDECAR_BYTES);
            return Err(Error::input(format!("{}: larger than the limit of {limit}", self.shown())));
        }
        Ok(())
    }
}

pub fn is_url(path: &Path) -> bool {
    let Some(text) = path.to_str() else { return false };
    let Some((scheme, _)) = text.split_once("://") else { return false };
    !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric())
}

/// The last part of a path or URL. It is empty for a root, and for a path that ends in `..`.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The error for a source that is no longer what was found.
pub fn changed(path: &Path) -> Error {
    Error::io(shown(path), Cause::SourceChanged)
}
