//! A record as a labelled picture: which feature is the picture, and its class, boxes and masks.

mod boxes;
mod class;
mod kinship;

pub use boxes::BoundingBox;
pub use class::{Class, names_classes};
pub use kinship::folder as folder_of_key;

use super::{Array, Meaning, Rules};
use crate::message::Message;

const PICTURE_KEYS: [&str; 6] = ["image/encoded", "image", "image_raw", "img", "img_raw", "image/raw"];
const INSTANCE_MASKS_KEY: &[u8] = b"image/object/mask";
const MASK_WORDS: [&str; 4] = ["mask", "segment", "annotation", "label"];

/// Features are given by their position in the message.
#[derive(Default)]
pub struct Scene<'a> {
    pub picture: Option<usize>,
    pub class: Option<Class>,
    pub class_key: &'a [u8],
    /// None if the record has no keys for boxes; empty if it has, and shows nothing.
    pub boxes: Option<Vec<BoundingBox>>,
    pub box_class_key: &'a [u8],
    /// The lists that describe the boxes differ in length, so they may be paired wrongly.
    pub is_uneven: bool,
    pub instance_masks: Option<usize>,
    pub segmentation: Option<usize>,
}

/// What a scene is found in.
struct SceneFinder<'r, 'a> {
    message: &'r Message<'a>,
    meanings: &'r [Meaning<'r>],
    rules: &'r Rules,
}

impl<'a> Scene<'a> {
    pub fn of(message: &Message<'a>, meanings: &[Meaning], rules: &Rules) -> Self {
        let finder = SceneFinder { message, meanings, rules };
        let mut scene = Self::default();
        if !finder.is_worth_a_look() {
            return scene;
        }
        scene.picture = finder.picture();
        scene.segmentation = finder.segmentation(scene.picture);
        scene.instance_masks = finder.instance_masks();
        if let Some(found) = finder.class() {
            scene.class_key = found.key;
            scene.class = Some(found.class);
        }
        finder.add_boxes(&mut scene);
        scene
    }

    /// Whether there is anything to draw.
    pub fn is_annotated(&self, meanings: &[Meaning]) -> bool {
        let has_boxes = self.boxes.as_ref().is_some_and(|boxes| !boxes.is_empty());
        let has_masks = self.instance_masks.is_some() || self.segmentation.is_some();
        let has_pixels = self.picture.is_some_and(|picture| meanings[picture].array().is_some());
        has_pixels && (has_boxes || has_masks)
    }
}

impl SceneFinder<'_, '_> {
    /// Most records without a picture are not.
    fn is_worth_a_look(&self) -> bool {
        self.rules.label_map.is_some()
            || self.rules.class_key.is_some()
            || !self.rules.metadata.boxes.is_empty()
            || self.meanings.iter().any(Meaning::is_picture)
            || self.message.features.iter().any(|feature| feature.key.starts_with(b"image/"))
    }

    fn picture(&self) -> Option<usize> {
        match &self.rules.image_key {
            Some(key) => self.picture_at(key),
            None => PICTURE_KEYS.iter().find_map(|key| self.picture_at(key)).or_else(|| self.only_picture()),
        }
    }

    fn picture_at(&self, key: &str) -> Option<usize> {
        self.message.list_position(key.as_bytes()).filter(|&position| self.meanings[position].is_picture())
    }

    /// The picture that is no mask, if there is just one. Beside another picture, an array with its
    /// channels first is more likely a stack of heat maps.
    fn only_picture(&self) -> Option<usize> {
        let is_channels_first =
            |position: usize| self.meanings[position].array().is_some_and(Array::is_channels_first);
        let candidates = || self.pictures().filter(|&position| !self.is_mask(position));
        let are_all_channels_first = candidates().all(is_channels_first);
        let mut pictures =
            candidates().filter(|&position| are_all_channels_first || !is_channels_first(position));
        let first = pictures.next()?;
        if pictures.next().is_none() { Some(first) } else { None }
    }

    fn pictures(&self) -> impl Iterator<Item = usize> {
        let stored = (0..self.meanings.len()).filter(|&position| !self.message.role(position).is_derived());
        stored.filter(|&position| self.meanings[position].is_picture())
    }

    fn is_mask(&self, position: usize) -> bool {
        let key = self.message.features[position].key;
        let has_one_channel =
            matches!(self.meanings[position].array().and_then(Array::as_image), Some([_, _, 1]));
        has_one_channel && (names_a_mask(key) || self.rules.metadata.classes.contains_key(key))
    }

    fn segmentation(&self, picture: Option<usize>) -> Option<usize> {
        let mut masks =
            self.pictures().filter(|&position| Some(position) != picture && self.is_mask(position));
        match picture {
            Some(picture) => self.belonging_to(picture, masks, |&mask| self.message.features[mask].key),
            None => masks.next(),
        }
    }

    fn instance_masks(&self) -> Option<usize> {
        if self.message.list(INSTANCE_MASKS_KEY)?.is_empty() {
            return None;
        }
        self.message.list_position(INSTANCE_MASKS_KEY)
    }
}

/// Whether a key is named like a map of class ids, whose values must not be blended.
pub fn names_a_mask(key: &[u8]) -> bool {
    let key = String::from_utf8_lossy(key).to_lowercase();
    MASK_WORDS.iter().any(|word| key.contains(word))
}
