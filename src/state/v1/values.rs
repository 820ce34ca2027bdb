//! The enums that a scan is made of. Frozen.

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Bytes = 0,
    Float = 1,
    Int64 = 2,
    Double = 3,
    UInt64 = 4,
    Bool = 5,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum DType {
    Bool = 0,
    U8 = 1,
    U16 = 2,
    U32 = 3,
    U64 = 4,
    I8 = 5,
    I16 = 6,
    I32 = 7,
    I64 = 8,
    F16 = 9,
    F32 = 10,
    F64 = 11,
    C64 = 12,
    C128 = 13,
    Bytes(u32) = 14,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Number {
    Int(i64) = 0,
    UInt(u64) = 1,
    Single(f32) = 2,
    Double(f64) = 3,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Nature {
    Numbers(DType) = 0,
    Text = 1,
    Picture(DType) = 2,
    Array(DType) = 3,
    File = 4,
    Strings = 5,
    Opaque = 6,
    Assorted = 7,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Stored = 0,
    Header = 1,
    Tensor = 2,
    Siblings = 3,
    Metadata = 4,
    Hint = 5,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum PictureFormat {
    Jpeg = 0,
    Png = 1,
    Gif = 2,
    WebP = 3,
    Bmp = 4,
    Tiff = 5,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum FileType {
    Picture(PictureFormat) = 0,
    Wav = 1,
    Flac = 2,
    Mp3 = 3,
    Ogg = 4,
    M4a = 5,
    Mp4 = 6,
    WebM = 7,
    Avi = 8,
    Avif = 9,
    Heic = 10,
    Jp2 = 11,
    Exr = 12,
    Dicom = 13,
    Pdf = 14,
    Npy = 15,
    Zip = 16,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Media {
    File { file_type: FileType, size: u64 } = 0,
    Folder = 1,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Problem {
    Damage = 0,
    UnreadableFile = 1,
    MissingShard = 2,
    EmptyShard = 3,
    WrongCount = 4,
    UnreadableSidecar = 5,
    KindChanges = 6,
    MeaningChanges = 7,
    Misfit = 8,
    OverLimit = 9,
    BrokenPicture = 10,
    WrongFormat = 11,
    WrongSize = 12,
    InvertedBox = 13,
    BoxOutOfRange = 14,
    UnevenBoxes = 15,
    UnknownClass = 16,
    WrongClassName = 17,
    NotFinite = 18,
    UndecodablePicture = 19,
    Duplicate = 20,
}
