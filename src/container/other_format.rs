//! The files that people mistake for TFRecords, and what to do about each.

use std::fmt::{self, Display};

use super::riegeli;
use super::serial::SerialCodec;
use super::tfrecord::frame::HEADER_BYTES;
use crate::error::Result;
use crate::source::{GZIP_MAGIC, SharedSource};

/// What a file is for certain, if it holds no records. It is displayed in words that follow "it is".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OtherFormat {
    LfsPointer,
    AnnexPointer,
    Zip,
    EmptyZip,
    SevenZip,
    Rar,
    Tar,
    /// It is read only as it is, and not within a compression. So is the next.
    Riegeli,
    Compressed,
    Bagz,
    RecordIo,
    SequenceFile,
    Avro,
    Arrow,
    Sqlite,
    Lz4,
    Snappy,
    Parquet,
    Hdf5,
    Npy,
    Png,
    Jpeg,
    Pdf,
    Html,
    Xml,
    Text,
    GzippedTwice,
    Within {
        compression: &'static str,
        inner: Box<Self>,
    },
}

impl OtherFormat {
    /// Recognises a file by its first bytes.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        Self::by_magic(head).or_else(|| Self::of_text(head))
    }

    /// [`Self::of`] for what a file unpacks to.
    pub(super) fn within_a_compression(head: &[u8]) -> Option<Self> {
        if riegeli::has_signature(head) {
            return Some(Self::Riegeli);
        }
        if head.starts_with(GZIP_MAGIC) || SerialCodec::by_magic(head).is_some() {
            return Some(Self::Compressed);
        }
        Self::of(head)
    }

    /// Whether a file that starts so may be records end to end, of which this is the first.
    pub(super) fn may_be_a_record(&self) -> bool {
        matches!(self.innermost(), Self::Text | Self::Html | Self::Xml | Self::Png | Self::Jpeg | Self::Npy)
    }

    /// Whether the data was meant to be here, and has not been fetched.
    pub fn stands_for_missing_data(&self) -> bool {
        matches!(self.innermost(), Self::LfsPointer | Self::AnnexPointer)
    }

    pub fn is_plain_text(&self) -> bool {
        *self.innermost() == Self::Text
    }

    fn innermost(&self) -> &Self {
        match self {
            Self::Within { inner, .. } => inner.innermost(),
            _ => self,
        }
    }

    fn by_magic(head: &[u8]) -> Option<Self> {
        const MAGICS: [(&[u8], OtherFormat); 19] = [
            (b"version https://git-lfs", OtherFormat::LfsPointer),
            (b"/annex/objects/", OtherFormat::AnnexPointer),
            (b"PK\x03\x04", OtherFormat::Zip),
            (b"PK\x05\x06", OtherFormat::EmptyZip),
            (b"7z\xbc\xaf", OtherFormat::SevenZip),
            (b"Rar!\x1a\x07", OtherFormat::Rar),
            (b"\x0a\x23\xd7\xce", OtherFormat::RecordIo),
            (b"SEQ\x06", OtherFormat::SequenceFile),
            (b"Obj\x01", OtherFormat::Avro),
            (b"ARROW1\0", OtherFormat::Arrow),
            (b"SQLite format 3\0", OtherFormat::Sqlite),
            (b"\x04\x22\x4d\x18", OtherFormat::Lz4),
            (b"\xff\x06\0\0sNaPpY", OtherFormat::Snappy),
            (b"PAR1", OtherFormat::Parquet),
            (b"\x89HDF", OtherFormat::Hdf5),
            (b"\x93NUMPY", OtherFormat::Npy),
            (b"\x89PNG", OtherFormat::Png),
            (b"\xff\xd8\xff", OtherFormat::Jpeg),
            (b"%PDF-", OtherFormat::Pdf),
        ];
        const TAR_MAGIC_OFFSET: usize = 257;

        for (magic, format) in MAGICS {
            if head.starts_with(magic) {
                return Some(format);
            }
        }
        let is_tar = head.get(TAR_MAGIC_OFFSET..)?.starts_with(b"ustar");
        is_tar.then_some(Self::Tar)
    }

    fn of_text(head: &[u8]) -> Option<Self> {
        // Every frame's header has zeros in it, and text has none.
        let is_text = head.len() >= HEADER_BYTES && head.iter().all(|&byte| byte >= b'\t');
        if !is_text {
            return None;
        }
        let text = String::from_utf8_lossy(head).to_lowercase();
        if text.contains("<html") || text.contains("<!doctype html") {
            Some(Self::Html)
        } else if text.contains("<?xml") {
            Some(Self::Xml)
        } else {
            Some(Self::Text)
        }
    }
}

impl Display for OtherFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LfsPointer => "a Git LFS pointer, not the data; run `git lfs pull` in its repository",
            Self::AnnexPointer => "a git-annex pointer, not the data; run `git annex get` on it",
            Self::Zip => "a zip archive; unzip it first",
            Self::EmptyZip => "an empty zip archive",
            Self::SevenZip => "a 7z archive; unpack it first",
            Self::Rar => "a RAR archive; unpack it first",
            Self::Tar => "a tar archive; unpack it first",
            Self::Riegeli => "an ArrayRecord or Riegeli file; unpack it first",
            Self::Compressed => "a compressed file; unpack it once",
            Self::Bagz => {
                "a Bagz file, which has no checksums and is not read; read it with the bagz package"
            }
            Self::RecordIo => "a RecordIO file of MXNet or SageMaker; read it with mxnet.recordio",
            Self::SequenceFile => "a Hadoop SequenceFile",
            Self::Avro => "an Avro file",
            Self::Arrow => "an Arrow (Feather) file",
            Self::Sqlite => "an SQLite database",
            Self::Lz4 => "in the LZ4 frame format, which is not read; run `lz4 -d` on it first",
            Self::Snappy => "in Snappy's own frames, which are not read; unpack it first",
            Self::Parquet => "a Parquet file",
            Self::Hdf5 => "an HDF5 file",
            Self::Npy => "a numpy array",
            Self::Png => "a PNG picture",
            Self::Jpeg => "a JPEG picture",
            Self::Pdf => "a PDF document",
            Self::Html => "an HTML page, probably from a failed download; download the file again",
            Self::Xml => "an XML document, perhaps a server's error; download the file again",
            Self::Text => "a text file",
            Self::GzippedTwice => "gzipped twice; run gunzip on it once",
            Self::Within { compression: "gzip", inner } => return write!(f, "a gzip of {inner}"),
            Self::Within { compression, inner } => return write!(f, "a {compression} stream of {inner}"),
        })
    }
}

/// Bagz has no magic. It ends with the offset at which each record ends, and the last of those is
/// where the offsets begin.
pub(super) fn is_bagz(source: &SharedSource) -> Result<bool> {
    const OFFSET_BYTES: u64 = 8;
    const MOST_CHECKED_BYTES: u64 = 4096;
    let Some(last_offset) = source.size().checked_sub(OFFSET_BYTES) else { return Ok(false) };
    let Some(&last) = source.read(last_offset, OFFSET_BYTES as usize)?.first_chunk() else {
        return Ok(false);
    };
    let records_end = u64::from_le_bytes(last);
    if !(1..=last_offset).contains(&records_end) || !(last_offset - records_end).is_multiple_of(OFFSET_BYTES)
    {
        return Ok(false);
    }
    let start = records_end.max(source.size().saturating_sub(MOST_CHECKED_BYTES));
    let offsets = source.read(start, MOST_CHECKED_BYTES as usize)?;
    let (offsets, _) = offsets.as_chunks();
    Ok(offsets.iter().copied().map(u64::from_le_bytes).is_sorted())
}
