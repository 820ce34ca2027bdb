//! A record as a labelled picture: which feature is the picture, and its class, boxes and masks.

use super::sidecars::BoxLayout;
use super::{Meaning, Rules};
use crate::message::{List, Message};

const PICTURE_KEYS: [&str; 6] = ["image/encoded", "image", "image_raw", "img", "img_raw", "image/raw"];
/// Keys of a record's class id, each with the keys that may hold its name.
const CLASS_KEYS: [(&str, &[&str]); 4] = [
    ("image/class/label", &["image/class/text", "image/class/synset"]),
    ("label", &["label_text", "label_name", "class_name", "class_text"]),
    ("class", &["class_name", "class_text"]),
    ("target", &[]),
];
const BOX_KEYS: [&str; 4] =
    ["image/object/bbox/xmin", "image/object/bbox/ymin", "image/object/bbox/xmax", "image/object/bbox/ymax"];
const BOX_CLASS_KEYS: [&str; 2] = ["image/object/class/label", "image/object/bbox/label"];
const BOX_TEXT_KEY: &str = "image/object/class/text";
const MASK_WORDS: [&str; 4] = ["mask", "segment", "annotation", "label"];
/// Longer class names are cut, so that a table of them stays small.
const NAME_BYTES: usize = 200;

/// A class as a record states it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub id: Option<i64>,
    pub text: Option<String>,
}

#[derive(Clone, Debug)]
pub struct BoundingBox {
    /// xmin, ymin, xmax, ymax as fractions of the picture's size, exactly as stored.
    pub corners: [f64; 4],
    pub class: Class,
    pub is_crowd: bool,
}

#[derive(Default)]
pub struct Scene<'a> {
    /// Features are given by their place in the message.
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

impl Class {
    /// The name from a label map or the metadata, else the record's own.
    pub fn name<'a>(&'a self, key: &[u8], rules: &'a Rules) -> Option<&'a str> {
        self.id.and_then(|id| rules.class_names(key)?.name(id)).or(self.text.as_deref())
    }

    /// Its name, or failing that its id.
    pub fn label(&self, key: &[u8], rules: &Rules) -> String {
        self.name(key, rules)
            .map(str::to_owned)
            .or(self.id.map(|id| id.to_string()))
            .unwrap_or_else(|| "object".into())
    }
}

/// The classes in a list of ids and a list of names; either may be absent, or hold the other's kind.
fn classes<'a>(first: Option<List<'a>>, second: Option<List<'a>>) -> impl Iterator<Item = Class> + use<'a> {
    let (first, second) = (first.unwrap_or(List::Unset), second.unwrap_or(List::Unset));
    let (mut ids, mut texts) =
        (first.ints(), if first.strings().next().is_some() { first } else { second }.strings());
    let name = |text: &[u8]| String::from_utf8_lossy(&text[..text.len().min(NAME_BYTES)]).into_owned();
    std::iter::from_fn(move || match (ids.next(), texts.next()) {
        (None, None) => None,
        (id, text) => Some(Class { id, text: text.filter(|text| !text.is_empty()).map(name) }),
    })
}

impl<'a> Scene<'a> {
    pub fn of(message: &Message<'a>, meanings: &[Meaning], rules: &Rules) -> Self {
        let mut scene = Self::default();
        // Most records without a picture need no second look.
        let may_matter =
            rules.label_map.is_some() || rules.class_key.is_some() || rules.metadata.boxes.is_some();
        let has_image_key = || message.features.iter().any(|feature| feature.key.starts_with(b"image/"));
        if may_matter || meanings.iter().any(Meaning::is_picture) || has_image_key() {
            scene.find_pictures(message, meanings, rules);
            scene.find_class(message, meanings, rules);
            scene.find_boxes(message, meanings, rules);
        }
        scene
    }

    /// Whether there is anything to draw.
    pub fn is_annotated(&self, meanings: &[Meaning]) -> bool {
        let has_marks = self.boxes.as_ref().is_some_and(|boxes| !boxes.is_empty());
        let has_marks = has_marks || self.instance_masks.is_some() || self.segmentation.is_some();
        has_marks && self.picture.is_some_and(|picture| meanings[picture].array().is_some())
    }

    fn find_pictures(&mut self, message: &Message, meanings: &[Meaning], rules: &Rules) {
        let picture =
            |key: &str| message.position(key.as_bytes(), false).filter(|&at| meanings[at].is_picture());
        let pictures = || (0..meanings.len()).filter(|&at| meanings[at].is_picture());
        let is_mask = |&at: &usize| {
            let key = message.features[at].key;
            let is_plane =
                meanings[at].array().and_then(|pixels| pixels.as_image()).is_some_and(|dims| dims[2] == 1);
            is_plane && (names_a_mask(key) || rules.metadata.classes.contains_key(key))
        };
        let only_one = || {
            let mut others = pictures().filter(|at| !is_mask(at));
            others.next().filter(|_| others.next().is_none())
        };
        self.picture = match &rules.image_key {
            Some(key) => picture(key),
            None => PICTURE_KEYS.into_iter().find_map(picture).or_else(only_one),
        };
        self.segmentation = pictures().filter(is_mask).find(|&at| Some(at) != self.picture);
        let masks = message.position(b"image/object/mask", false);
        self.instance_masks =
            masks.filter(|&at| message.features[at].value.lists().iter().any(|list| !list.is_empty()));
    }

    fn find_class(&mut self, message: &Message<'a>, meanings: &[Meaning], rules: &Rules) {
        let single = |key: &[u8]| {
            let at = message.position(key, false)?;
            let is_readable = matches!(meanings[at].form, super::Form::Numbers(_) | super::Form::Text);
            message
                .list(key)
                .filter(|list| list.len() == 1 && is_readable && !meanings[at].is_list)
                .map(|list| (message.features[at].key, list))
        };
        let stated = |key: &[u8], text_keys: &[&str]| {
            let (ids, texts) = (single(key), text_keys.iter().find_map(|key| single(key.as_bytes())));
            let class = classes(ids.map(|found| found.1), texts.map(|found| found.1)).next();
            Some((ids.or(texts)?.0, class.filter(|class| *class != Class::default())?))
        };
        let usual =
            |key: &str| CLASS_KEYS.iter().find(|usual| usual.0 == key).map_or(&[][..], |usual| usual.1);
        let found = match &rules.class_key {
            Some(key) => single(key.as_bytes()).and_then(|_| stated(key.as_bytes(), usual(key))),
            None => CLASS_KEYS
                .iter()
                .find_map(|(key, texts)| stated(key.as_bytes(), texts))
                .or_else(|| rules.metadata.classes.keys().find_map(|key| stated(key, &[]))),
        };
        if let Some((key, class)) = found {
            (self.class_key, self.class) = (key, Some(class));
        }
    }

    fn find_boxes(&mut self, message: &Message<'a>, meanings: &[Meaning], rules: &Rules) {
        let size = self.picture.and_then(|at| meanings[at].array()?.as_image());
        let (corners, parent): (Vec<[f64; 4]>, &[u8]) = if let Some((key, layout)) = &rules.metadata.boxes {
            let Some(List::Float(values)) = message.list(key) else { return };
            self.is_uneven = values.len() % 4 != 0;
            let corners = values
                .as_chunks()
                .0
                .iter()
                .map(|it: &[_; 4]| it.map(|value| f32::from_le_bytes(value).into()));
            (corners.filter_map(|stored| layout.corners(stored, size)).collect(), key)
        } else {
            let lists = BOX_KEYS.map(|key| message.list(key));
            if lists.iter().all(Option::is_none) {
                return;
            }
            let lists = lists.map(|list| list.unwrap_or(List::Unset));
            self.is_uneven = lists.iter().any(|list| list.len() != lists[0].len());
            let mut values = lists.map(|list| super::numbers(&list));
            let next = || {
                Some(
                    [values[0].next()?, values[1].next()?, values[2].next()?, values[3].next()?]
                        .map(|it| it.as_f64()),
                )
            };
            (std::iter::from_fn(next).collect(), &[])
        };
        let (ids, texts) = self.box_classes(message, rules, parent, corners.len());
        self.is_uneven |=
            [ids, texts].iter().flatten().any(|list| !list.is_empty() && list.len() != corners.len());
        let mut classes = classes(ids, texts);
        let crowd_key = [parent.strip_suffix(b"bbox").unwrap_or(b"image/object/"), b"is_crowd"].concat();
        let mut crowds = message.list(crowd_key).unwrap_or(List::Unset).ints();
        let boxes = corners.into_iter().map(|corners| BoundingBox {
            corners,
            class: classes.next().or_else(|| self.class.clone()).unwrap_or_default(),
            is_crowd: crowds.next().is_some_and(|flag| flag != 0),
        });
        self.boxes = Some(boxes.collect());
    }

    /// The lists of the boxes' ids and names. Boxes without any are of the record's class.
    fn box_classes(
        &mut self,
        message: &Message<'a>,
        rules: &Rules,
        box_key: &[u8],
        count: usize,
    ) -> (Option<List<'a>>, Option<List<'a>>) {
        let folder = |key: &[u8]| key.iter().rposition(|&byte| byte == b'/').map(|end| key[..=end].to_vec());
        let beside = || {
            let keys = || rules.metadata.classes.keys().filter(|key| folder(key) == folder(box_key));
            keys().find(|key| key.ends_with(b"/label")).or_else(|| keys().next()).map(Vec::as_slice)
        };
        let chosen = rules.class_key.as_ref().map(String::as_bytes);
        let per_box =
            |key: &&[u8]| message.list(key).is_some_and(|list| list.len() == count || self.class.is_none());
        let key = match chosen {
            Some(key) => Some(key).filter(per_box),
            None if box_key.is_empty() => BOX_CLASS_KEYS
                .iter()
                .chain([&BOX_TEXT_KEY])
                .map(|key| key.as_bytes())
                .find(|key| message.list(key).is_some()),
            None => beside(),
        };
        let at = key.and_then(|key| message.position(key, false));
        self.box_class_key = at.map_or(self.class_key, |at| message.features[at].key);
        let has_text =
            at.is_some() && (chosen.is_none() || self.box_class_key == BOX_CLASS_KEYS[0].as_bytes());
        (key.and_then(|key| message.list(key)), message.list(BOX_TEXT_KEY).filter(|_| has_text))
    }
}

/// Whether a key is named like a map of class ids, whose values must not be blended.
pub fn names_a_mask(key: &[u8]) -> bool {
    let key = String::from_utf8_lossy(key).to_lowercase();
    MASK_WORDS.iter().any(|word| key.contains(word))
}

impl BoxLayout {
    fn corners(self, [a, b, c, d]: [f64; 4], size: Option<[u64; 3]>) -> Option<[f64; 4]> {
        let in_pixels = match self {
            Self::RelativeYxyx => return Some([b, a, d, c]),
            Self::RelativeXyxy => return Some([a, b, c, d]),
            Self::Xyxy => [a, b, c, d],
            Self::Yxyx => [b, a, d, c],
            Self::Xywh => [a, b, a + c, b + d],
        };
        let [height, width, _] = size?;
        Some(std::array::from_fn(|at| in_pixels[at] / [width, height][at % 2] as f64))
    }
}
