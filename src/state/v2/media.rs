//! The types that name a format of picture, of which version 2 knows one more. Frozen.

use serde::{Deserialize, Serialize};

use crate::state::v1::{BoundingBox, Class};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum PictureFormat {
    Jpeg = 0,
    Png = 1,
    Gif = 2,
    WebP = 3,
    Bmp = 4,
    Tiff = 5,
    JpegXl = 6,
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
pub struct SizeRun {
    pub end: u32,
    pub sizes: Option<FeatureSizes>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSizes {
    pub values: u64,
    pub steps: u64,
    pub elements: u64,
    pub stored: u64,
    pub json: u64,
    pub media: Option<Media>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelledPicture {
    pub position: u32,
    pub file_type: FileType,
    pub size: u64,
    pub width: u64,
    pub height: u64,
    pub annotated_size: Option<u64>,
    pub class: Option<Class>,
    pub boxes: Option<Vec<BoundingBox>>,
}
