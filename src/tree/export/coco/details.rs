//! What records store of an object besides its box and class: its area, its mask and its keypoints.
//!
//! The scan keeps none of that, so it is read from the keys when the annotations are made.

use std::io::Write;

use super::rle::Rle;
use super::{BoxedPicture, rounded};
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::{Array, Number, folder_of_key, numbers, pixels_of};
use crate::message::{FeatureKey, List};
use crate::render::npy;
use crate::scan::Stats;
use crate::table::{ScannedTable, Slice};

/// Where the Object Detection API keeps its objects.
const USUAL_FOLDER: &[u8] = b"image/object/";
const NAMES: [&str; 5] = ["area", "mask", "keypoint/x", "keypoint/y", "keypoint/visibility"];
/// COCO's word for a keypoint that is labelled and can be seen.
const VISIBLE: i64 = 2;

/// One for each of [`NAMES`].
pub struct DetailKeys {
    keys: [FeatureKey; NAMES.len()],
}

impl DetailKeys {
    /// None if no record has a value under any.
    pub fn of(table: &ScannedTable, stats: &Stats) -> Option<Self> {
        let folder = folder_of_objects(table, stats)?;
        let keys = NAMES.map(|name| FeatureKey::new([folder, name.as_bytes()].concat()));
        keys.iter().any(|key| has_values(key, stats)).then_some(Self { keys })
    }

    pub fn all(&self) -> &[FeatureKey] {
        &self.keys
    }
}

/// Which details the records have, in words.
pub fn stored_details(table: &ScannedTable, stats: &Stats) -> Vec<&'static str> {
    let Some(DetailKeys { keys: [area, mask, x, ..] }) = DetailKeys::of(table, stats) else {
        return Vec::new();
    };
    let details = [(area, "areas"), (mask, "masks"), (x, "keypoints")];
    details.into_iter().filter(|(key, _)| has_values(key, stats)).map(|(_, word)| word).collect()
}

fn has_values(key: &FeatureKey, stats: &Stats) -> bool {
    stats.keys.get(key).is_some_and(|stats| stats.total.values > 0)
}

/// Where the metadata has several keys of boxes, the key of their classes tells which is in use.
fn folder_of_objects<'t>(table: &'t ScannedTable, stats: &Stats) -> Option<&'t [u8]> {
    match &table.dataset().rules.metadata.boxes[..] {
        [] => Some(USUAL_FOLDER),
        [only] => Some(folder_of_key(&only.key)),
        several => {
            let class_folder = folder_of_key(stats.box_classes.key.as_ref()?);
            several.iter().map(|boxes| folder_of_key(&boxes.key)).find(|folder| *folder == class_folder)
        }
    }
}

#[derive(Default)]
pub struct Details {
    stored_area: Option<f64>,
    mask: Option<Rle>,
    keypoints: Vec<Keypoint>,
}

/// In pixels. One that is not labelled is all zeros.
#[derive(Default)]
struct Keypoint {
    x: f64,
    y: f64,
    visibility: i64,
}

/// A detail that cannot be paired with the boxes, or does not decode, is left out with a warning.
pub(super) fn of_each_object(record: &BoxedPicture, slice: &Slice) -> Result<Vec<Details>> {
    let mut all: Vec<Details> = record.boxes.iter().map(|_| Details::default()).collect();
    let list = |position: usize| match record.values.get(position) {
        Some(Some(value)) => value.lists()[0],
        _ => List::Unset,
    };
    let [areas, masks, xs, ys, visibilities] = std::array::from_fn(list);
    let outcomes = [
        add_areas(&areas, &mut all),
        add_masks(&masks, record, slice, &mut all),
        add_keypoints([&xs, &ys, &visibilities], record, &mut all),
    ];
    for error in outcomes.into_iter().filter_map(Result::err) {
        if error.kind() != ErrorKind::Damaged {
            return Err(error);
        }
        slice.runtime().warn(slice.blame(record.row, error).advise("coco/ goes without").to_string());
    }
    Ok(all)
}

fn unpaired(what: &str) -> Error {
    Error::damaged(format!("its {what} cannot be paired with its boxes"))
}

fn add_areas(areas: &List, all: &mut [Details]) -> Result<()> {
    if !areas.is_empty() && areas.len() != all.len() {
        return Err(unpaired("areas"));
    }
    for (details, area) in all.iter_mut().zip(numbers(areas)) {
        // By way of its text, so that a float32 keeps its few digits.
        details.stored_area = area.to_string().parse().ok().filter(|area: &f64| area.is_finite());
    }
    Ok(())
}

/// Masks are a picture for each object, or else the floats of all of them end to end.
fn add_masks(masks: &List, record: &BoxedPicture, slice: &Slice, all: &mut [Details]) -> Result<()> {
    let height = record.picture.height as usize;
    let width = record.picture.width as usize;
    match masks {
        _ if masks.is_empty() => {}
        List::Float(values) if values.len() == all.len() * height * width => {
            for (details, mask) in all.iter_mut().zip(values.chunks(height * width)) {
                details.mask = Some(Rle::of(height, width, |pixel| f32::from_le_bytes(mask[pixel]) > 0.0));
            }
        }
        List::Bytes(_) if masks.len() == all.len() => {
            for (details, file) in all.iter_mut().zip(masks.strings()) {
                let pixels = pixels_of(file).ok_or_else(|| Error::damaged("a mask of it is no picture"))?;
                let _permit = slice.runtime().making.take(pixels.size())?;
                details.mask = Some(runs_of(&pixels)?);
            }
        }
        _ => return Err(unpaired("masks")),
    }
    Ok(())
}

/// The object is where the first channel is not zero.
fn runs_of(mask: &Array) -> Result<Rle> {
    let [height, width, channels] =
        mask.as_image().ok_or_else(|| Error::damaged("a mask of it is no plane"))?;
    let bytes = npy::bytes(mask)?;
    let element_bytes = mask.dtype.size() as usize;
    let pixel_bytes = element_bytes * channels as usize;
    let is_set = |pixel: usize| bytes[pixel * pixel_bytes..][..element_bytes].iter().any(|&byte| byte != 0);
    Ok(Rle::of(height as usize, width as usize, is_set))
}

/// Each object has as many, stored as fractions of the picture's size.
fn add_keypoints(
    [xs, ys, visibilities]: [&List; 3],
    record: &BoxedPicture,
    all: &mut [Details],
) -> Result<()> {
    if xs.is_empty() {
        return Ok(());
    }
    let are_even = ys.len() == xs.len() && (visibilities.is_empty() || visibilities.len() == xs.len());
    if !are_even || !xs.len().is_multiple_of(all.len()) {
        return Err(unpaired("keypoints"));
    }
    let each = xs.len() / all.len();
    let mut visibilities = numbers(visibilities).map(Number::as_i128);
    for (index, (x, y)) in numbers(xs).zip(numbers(ys)).enumerate() {
        let mut keypoint = Keypoint {
            x: rounded(x.as_f64() * record.picture.width as f64),
            y: rounded(y.as_f64() * record.picture.height as f64),
            visibility: visibilities.next().map_or(VISIBLE, |visibility| visibility as i64),
        };
        if keypoint.visibility <= 0 || !keypoint.x.is_finite() || !keypoint.y.is_finite() {
            keypoint = Keypoint::default();
        }
        all[index / each].keypoints.push(keypoint);
    }
    Ok(())
}

impl Details {
    /// The stored one, or else that of the mask.
    pub fn area(&self) -> Option<f64> {
        self.stored_area.or(self.mask.as_ref().map(|mask| mask.area() as f64))
    }

    /// The last members of an annotation.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(br#", "segmentation": "#);
        match &self.mask {
            Some(mask) => mask.write(out),
            None => out.extend_from_slice(b"[]"),
        }
        if self.keypoints.is_empty() {
            return;
        }
        let spelt = |Keypoint { x, y, visibility }: &Keypoint| format!("{x:?}, {y:?}, {visibility}");
        let keypoints: Vec<String> = self.keypoints.iter().map(spelt).collect();
        let labelled = self.keypoints.iter().filter(|keypoint| keypoint.visibility > 0).count();
        let _ = write!(out, r#", "keypoints": [{}], "num_keypoints": {labelled}"#, keypoints.join(", "));
    }
}
