//! A feature's picture as a file that any browser shows: shrunk, cut out or tinted with its masks.

use jpeg_encoder::{ColorType, Encoder};

use super::BrowsedDataset;
use super::looks::{FeatureChoice, Film};
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Array, Class, DType, Reading};
use crate::render::crop::Crop;
use crate::render::raster::Raster;
use crate::render::{annotate, png, shrunk};

const LONGEST_SIDE: usize = 2048;
/// Smaller pictures are shown enlarged, where a JPEG's faults would be taken for the data's.
const LOSSLESS_PIXELS: usize = 256 * 256;
const JPEG_QUALITY: u8 = 88;

pub struct PictureRequest {
    pub feature: FeatureChoice,
    pub frame: usize,
    pub longest_side: usize,
    /// Only this box of it.
    pub crop: Option<usize>,
    pub has_masks: bool,
    /// The names of the classes whose masks are left out.
    pub hidden_classes: Vec<String>,
}

pub struct PictureFile {
    pub content_type: &'static str,
    pub bytes: Vec<u8>,
}

impl BrowsedDataset {
    pub fn picture(&self, request: &PictureRequest) -> Result<PictureFile> {
        self.with_meaning(request.feature, |reading, meaning| {
            let missing = || Error::new(ErrorKind::NotFound, "the feature is no picture");
            let film = Film::of_any_array(meaning).ok_or_else(missing)?;
            film.with_frame(request.frame, |frame| {
                let _permit = self.runtime().making.take(frame.size())?;
                encode(self.raster(frame, reading, request)?, request.longest_side.clamp(1, LONGEST_SIDE))
            })
        })
    }

    fn raster(&self, frame: &Array, reading: &Reading, request: &PictureRequest) -> Result<Raster> {
        let mut raster = Raster::rgb(frame)?;
        if !request.has_masks && request.crop.is_none() {
            return Ok(raster);
        }
        let scene = self.scene_of(reading, request.feature.position);
        if request.has_masks {
            let is_shown =
                |class: &Class, key: &[u8]| !request.hidden_classes.contains(&class.label(key, self.rules()));
            raster = annotate::tinted(raster, frame, &scene, reading, &is_shown)?;
        }
        let Some(number) = request.crop else { return Ok(raster) };
        let missing = || Error::new(ErrorKind::NotFound, "it has no such box");
        let object = scene.boxes.iter().flatten().nth(number).ok_or_else(missing)?;
        Ok(Crop::new(object.corners, raster.width as u64, raster.height as u64).of(&raster))
    }
}

fn encode(mut raster: Raster, longest_side: usize) -> Result<PictureFile> {
    if raster.width.max(raster.height) > longest_side {
        let shape = [raster.height as u64, raster.width as u64, 3];
        raster = shrunk(&Array::raw(DType::U8, &shape, &raster.samples), longest_side)?;
    } else if raster.width * raster.height <= LOSSLESS_PIXELS {
        return Ok(PictureFile { content_type: "image/png", bytes: png::encode(&raster)? });
    }
    let mut bytes = Vec::new();
    Encoder::new(&mut bytes, JPEG_QUALITY)
        .encode(&raster.samples, raster.width as u16, raster.height as u16, ColorType::Rgb)
        .map_err(|error| Error::io("making a JPEG", error.to_string()))?;
    Ok(PictureFile { content_type: "image/jpeg", bytes })
}
