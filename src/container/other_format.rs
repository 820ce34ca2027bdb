//! The files that people mistake for TFRecords, and what to do about each.

use std::fmt::{self, Display};

use super::tfrecord::frame::HEADER_BYTES;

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
    Riegeli,
    RecordIo,
    SequenceFile,
    Avro,
    Arrow,
    Sqlite,
    Zstd,
    Bzip2,
    Xz,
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
    GzipOf(Box<Self>),
}

impl OtherFormat {
    /// Recognises a file by its first bytes.
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        Self::by_magic(head).or_else(|| Self::of_text(head))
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
            Self::GzipOf(inner) => inner.innermost(),
            _ => self,
        }
    }

    fn by_magic(head: &[u8]) -> Option<Self> {
        const MAGICS: [(&[u8], OtherFormat); 23] = [
            (b"version https://git-lfs", OtherFormat::LfsPointer),
            (b"/annex/objects/", OtherFormat::AnnexPointer),
            (b"PK\x03\x04", OtherFormat::Zip),
            (b"PK\x05\x06", OtherFormat::EmptyZip),
            (b"7z\xbc\xaf", OtherFormat::SevenZip),
            (b"Rar!\x1a\x07", OtherFormat::Rar),
            (b"\x83\xaf\x70\xd1", OtherFormat::Riegeli),
            (b"\x0a\x23\xd7\xce", OtherFormat::RecordIo),
            (b"SEQ\x06", OtherFormat::SequenceFile),
            (b"Obj\x01", OtherFormat::Avro),
            (b"ARROW1\0", OtherFormat::Arrow),
            (b"SQLite format 3\0", OtherFormat::Sqlite),
            (b"\x28\xb5\x2f\xfd", OtherFormat::Zstd),
            (b"BZh", OtherFormat::Bzip2),
            (b"\xfd7zXZ\0", OtherFormat::Xz),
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
            Self::Riegeli => "an ArrayRecord (Riegeli) file; read it with the array_record package",
            Self::RecordIo => "a RecordIO file of MXNet or SageMaker; read it with mxnet.recordio",
            Self::SequenceFile => "a Hadoop SequenceFile",
            Self::Avro => "an Avro file",
            Self::Arrow => "an Arrow (Feather) file",
            Self::Sqlite => "an SQLite database",
            Self::Zstd => "compressed with zstd, which is not read; run `zstd -d` on it first",
            Self::Bzip2 => "compressed with bzip2, which is not read; run `bunzip2` on it first",
            Self::Xz => "compressed with xz, which is not read; run `unxz` on it first",
            Self::Lz4 => "compressed with LZ4, which is not read; run `lz4 -d` on it first",
            Self::Snappy => "compressed with Snappy, which is not read; write it again plain or with GZIP",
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
            Self::GzipOf(inner) => return write!(f, "a gzip of {inner}"),
        })
    }
}

/// Snappy as TensorFlow and Hadoop write it has no magic, so this is weak evidence. Their blocks
/// start with one and two big-endian sizes respectively.
pub(super) fn looks_like_snappy_blocks(head: &[u8]) -> bool {
    head.starts_with(&[0]) && (is_snappy_block(head) || head.get(4..).is_some_and(is_snappy_block))
}

/// A block has its stored size, its expanded size as a varint, and then a literal's tag.
fn is_snappy_block(block: &[u8]) -> bool {
    const MAX_BLOCK_BYTES: u64 = 1 << 28;
    const MIN_EXPANDED_BYTES: u64 = 16;

    let Some((stored, mut rest)) = block.split_first_chunk() else { return false };
    let stored = u64::from(u32::from_be_bytes(*stored));
    let Ok(expanded) = prost::encoding::decode_varint(&mut rest) else { return false };
    if stored >= MAX_BLOCK_BYTES || !(MIN_EXPANDED_BYTES..MAX_BLOCK_BYTES).contains(&expanded) {
        return false;
    }
    let is_plausible_ratio = (expanded / 32..expanded * 2 + 32).contains(&stored);
    let starts_with_literal = rest.first().is_some_and(|tag| tag & 0b11 == 0);
    is_plausible_ratio && starts_with_literal
}
