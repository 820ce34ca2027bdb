//! A record's boxes: where the metadata says, or else where the Object Detection API keeps them.

use super::class::classes;
use super::kinship::folder;
use super::{Class, Scene, SceneFinder};
use crate::meaning::numbers;
use crate::meaning::sidecars::{BoxFeature, BoxLayout};
use crate::message::List;

const CORNER_KEYS: [&str; 4] =
    ["image/object/bbox/xmin", "image/object/bbox/ymin", "image/object/bbox/xmax", "image/object/bbox/ymax"];
const LABEL_KEY: &[u8] = b"image/object/class/label";
pub(super) const TEXT_KEY: &[u8] = b"image/object/class/text";
/// The keys that may hold the class of each box, the best first.
const CLASS_KEYS: [&[u8]; 3] = [LABEL_KEY, b"image/object/bbox/label", TEXT_KEY];
/// What the metadata calls the class of a box, the best first.
const CLASS_WORDS: [&str; 4] = ["label", "type", "category", "class"];

#[derive(Clone, Debug)]
pub struct BoundingBox {
    /// xmin, ymin, xmax, ymax as fractions of the picture's size, exactly as stored.
    pub corners: [f64; 4],
    pub class: Class,
    pub is_crowd: bool,
}

/// Boxes before they have classes.
struct Outlines<'r> {
    corners: Vec<[f64; 4]>,
    /// The one key that holds them all. It is empty if each corner has its own.
    key: &'r [u8],
    /// Some numbers were left over.
    is_uneven: bool,
}

impl<'r, 'a> SceneFinder<'r, 'a> {
    /// Boxes without a class of their own are of the scene's, so that must be found first.
    pub(super) fn add_boxes(&self, scene: &mut Scene<'a>) {
        let outlines = if self.rules.metadata.boxes.is_empty() {
            self.outlines_in_four_lists()
        } else {
            self.box_feature(scene.picture)
                .and_then(|feature| self.outlines_in_one_list(feature, scene.picture))
        };
        let Some(outlines) = outlines else { return };

        let label_position = self.box_labels(&outlines, scene);
        scene.box_class_key = match label_position {
            Some(position) => self.message.features[position].key,
            None => scene.class_key,
        };
        // The usual names say nothing of a key that the user chose instead of the usual one.
        let names_apply = self.rules.class_key.is_none() || scene.box_class_key == LABEL_KEY;
        let labels = self.list_at(label_position);
        let names =
            if label_position.is_some() && names_apply { self.list_or_unset(TEXT_KEY) } else { List::Unset };

        let count = outlines.corners.len();
        let is_miscounted = |list: List| !list.is_empty() && list.len() != count;
        scene.is_uneven = outlines.is_uneven || is_miscounted(labels) || is_miscounted(names);

        let mut classes = classes(labels, names);
        let mut crowd_flags = self.list_or_unset(crowd_key(outlines.key)).ints();
        let mut boxes = Vec::with_capacity(count);
        for corners in outlines.corners {
            let class = classes.next().or_else(|| scene.class.clone()).unwrap_or_default();
            let is_crowd = crowd_flags.next().is_some_and(|flag| flag != 0);
            boxes.push(BoundingBox { corners, class, is_crowd });
        }
        scene.boxes = Some(boxes);
    }

    /// Of the metadata's features with boxes, that of this picture.
    fn box_feature(&self, picture: Option<usize>) -> Option<&'r BoxFeature> {
        let all = &self.rules.metadata.boxes;
        let usual = BoxFeature::usual_among(all)?;
        let Some(picture) = picture else { return Some(usual) };
        self.belonging_to(picture, [usual].into_iter().chain(all), |feature| &feature.key)
    }

    fn outlines_in_one_list(&self, feature: &'r BoxFeature, picture: Option<usize>) -> Option<Outlines<'r>> {
        let List::Float(values) = self.message.list(&feature.key)? else { return None };
        let picture_dims = picture.and_then(|position| self.meanings[position].array()?.as_image());
        let (stored_boxes, left_over) = values.as_chunks::<4>();
        let mut corners = Vec::new();
        for stored in stored_boxes {
            let stored = stored.map(|value| f64::from(f32::from_le_bytes(value)));
            corners.push(feature.layout.corners(stored, picture_dims)?);
        }
        Some(Outlines { corners, key: &feature.key, is_uneven: !left_over.is_empty() })
    }

    fn outlines_in_four_lists(&self) -> Option<Outlines<'r>> {
        let lists = CORNER_KEYS.map(|key| self.message.list(key));
        if lists.iter().all(Option::is_none) {
            return None;
        }
        let lists = lists.map(|list| list.unwrap_or(List::Unset));
        let is_uneven = lists.iter().any(|list| list.len() != lists[0].len());

        let mut columns = lists.map(|list| numbers(&list));
        let mut corners = Vec::new();
        while let [Some(xmin), Some(ymin), Some(xmax), Some(ymax)] = columns.each_mut().map(Iterator::next) {
            corners.push([xmin.as_f64(), ymin.as_f64(), xmax.as_f64(), ymax.as_f64()]);
        }
        Some(Outlines { corners, key: b"", is_uneven })
    }

    /// The position of the feature that holds each box's class.
    fn box_labels(&self, outlines: &Outlines, scene: &Scene) -> Option<usize> {
        if let Some(chosen) = &self.rules.class_key {
            let position = self.message.list_position(chosen.as_bytes());
            let is_per_box = self.list_at(position).len() == outlines.corners.len() || scene.class.is_none();
            return if is_per_box { position } else { None };
        }
        if outlines.key.is_empty() {
            return CLASS_KEYS.iter().find_map(|key| self.message.list_position(key));
        }
        self.message.list_position(self.class_key_beside(outlines.key)?)
    }

    /// A key in the boxes' folder that the metadata says holds classes. Others there are attributes,
    /// such as a pose.
    fn class_key_beside(&self, box_key: &[u8]) -> Option<&'r [u8]> {
        let beside = self.rules.metadata.classes.keys().filter(|key| folder(key) == folder(box_key));
        beside.map(Vec::as_slice).min_by_key(|key| ClassName::of(&key[folder(key).len()..]))
    }

    fn list_or_unset(&self, key: impl AsRef<[u8]>) -> List<'a> {
        self.message.list(key).unwrap_or(List::Unset)
    }
}

/// How much a name sounds like that of a class. The derived order has the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ClassName {
    /// It is this one of the class words.
    Is(usize),
    Has(usize),
    Other,
}

impl ClassName {
    fn of(name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name).to_lowercase();
        if let Some(rank) = CLASS_WORDS.iter().position(|word| name == *word) {
            return Self::Is(rank);
        }
        CLASS_WORDS.iter().position(|word| name.contains(word)).map_or(Self::Other, Self::Has)
    }
}

fn crowd_key(box_key: &[u8]) -> Vec<u8> {
    let prefix = if box_key.is_empty() { b"image/object/" } else { folder(box_key) };
    [prefix, b"is_crowd"].concat()
}

impl BoxLayout {
    /// A box as [`BoundingBox::corners`] has it. One in pixels needs the picture's dimensions.
    fn corners(self, stored: [f64; 4], picture_dims: Option<[u64; 3]>) -> Option<[f64; 4]> {
        let [xmin, ymin, xmax, ymax] = match self {
            Self::RelativeXyxy | Self::Xyxy => stored,
            Self::RelativeYxyx | Self::Yxyx => {
                let [ymin, xmin, ymax, xmax] = stored;
                [xmin, ymin, xmax, ymax]
            }
            Self::Xywh => {
                let [xmin, ymin, width, height] = stored;
                [xmin, ymin, xmin + width, ymin + height]
            }
        };
        if matches!(self, Self::RelativeXyxy | Self::RelativeYxyx) {
            return Some([xmin, ymin, xmax, ymax]);
        }
        let [height, width, _] = picture_dims?;
        let height = height as f64;
        let width = width as f64;
        Some([xmin / width, ymin / height, xmax / width, ymax / height])
    }
}
