//! What `annotated.png` writes for each class, and the legend for names that it cannot write.

use std::collections::{BTreeMap, BTreeSet};

use super::lettering;
use crate::meaning::{Class, Reading, Rules, Scene};
use crate::runtime::text;

/// In characters.
const CAPTION_WIDTH: usize = 32;

pub(super) struct Captions<'a> {
    rules: &'a Rules,
    /// For the names of boxes that have no id and cannot be drawn. They count from 1, box by box.
    numbers: BTreeMap<&'a str, usize>,
}

/// What stands for a name that cannot be drawn.
pub struct StandIn {
    pub caption: String,
    pub name: String,
}

impl<'a> Captions<'a> {
    pub fn of(scene: &'a Scene, rules: &'a Rules) -> Self {
        let mut numbers = BTreeMap::new();
        for object in scene.boxes.iter().flatten() {
            if object.class.id.is_none()
                && let Some(name) = object.class.text.as_deref()
                && drawable(name).is_none()
            {
                let next_number = numbers.len() + 1;
                numbers.entry(name).or_insert(next_number);
            }
        }
        Self { rules, numbers }
    }

    /// The class's name if that can be drawn, and else its id or its number.
    pub fn caption(&self, class: &Class, key: &[u8]) -> String {
        let name = class.label(key, self.rules);
        match (drawable(&name), class.id) {
            (Some(caption), _) => caption,
            (None, Some(id)) => id.to_string(),
            (None, None) => format!("#{}", self.numbers[name.as_str()]),
        }
    }

    fn stand_in(&self, class: &Class, key: &[u8]) -> Option<StandIn> {
        let name = class.name(key, self.rules).filter(|name| drawable(name).is_none())?;
        Some(StandIn { caption: self.caption(class, key), name: name.into() })
    }
}

fn drawable(name: &str) -> Option<String> {
    let caption = text::excerpt(name, CAPTION_WIDTH);
    lettering::can_draw(&caption).then_some(caption)
}

/// For the classes of a record's boxes.
pub fn box_stand_ins(reading: &Reading, rules: &Rules) -> Vec<StandIn> {
    let scene = &reading.scene;
    let captions = Captions::of(scene, rules);
    let mut seen = BTreeSet::new();
    let classes =
        scene.boxes.iter().flatten().map(|object| &object.class).filter(|&class| seen.insert(class));
    classes.filter_map(|class| captions.stand_in(class, scene.box_class_key)).collect()
}

/// For all classes that a record's segmentation map may hold, because only decoding it would tell which it does.
pub fn mask_stand_ins(reading: &Reading, rules: &Rules) -> Vec<StandIn> {
    let Some(feature) = reading.scene.segmentation else { return Vec::new() };
    let key = reading.message.features[feature].key;
    let Some(names) = rules.class_names(key) else { return Vec::new() };
    let captions = Captions::of(&reading.scene, rules);
    let classes = names.items.keys().map(|&id| Class { id: Some(id), text: None });
    classes.filter_map(|class| captions.stand_in(&class, key)).collect()
}
