//! Classes as records state them, and finding the class of a whole record.

use super::SceneFinder;
use crate::meaning::{Form, Rules, whole_numbers};
use crate::message::List;

/// Longer class names are cut, so that a table of them stays small.
const NAME_BYTES: usize = 200;

/// A usual key of a record's class id, and the keys that may hold its name.
struct ClassConvention {
    id_key: &'static str,
    name_keys: &'static [&'static str],
}

const CONVENTIONS: [ClassConvention; 4] = [
    ClassConvention { id_key: "image/class/label", name_keys: &["image/class/text", "image/class/synset"] },
    ClassConvention { id_key: "label", name_keys: &["label_text", "label_name", "class_name", "class_text"] },
    ClassConvention { id_key: "class", name_keys: &["class_name", "class_text"] },
    ClassConvention { id_key: "target", name_keys: &[] },
];

/// A class as a record states it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub id: Option<i64>,
    pub text: Option<String>,
}

pub(super) struct KeyedClass<'a> {
    pub key: &'a [u8],
    pub class: Class,
}

impl Class {
    /// The name from a label map or the metadata, else the record's own.
    pub fn name<'a>(&'a self, key: &[u8], rules: &'a Rules) -> Option<&'a str> {
        let mapped = self.id.and_then(|id| rules.class_names(key)?.name(id));
        mapped.or(self.text.as_deref())
    }

    /// Its name, or failing that its id.
    pub fn label(&self, key: &[u8], rules: &Rules) -> String {
        match (self.name(key, rules), self.id) {
            (Some(name), _) => name.into(),
            (None, Some(id)) => id.to_string(),
            (None, None) => "object".into(),
        }
    }
}

/// Whether a key usually holds the names of classes, beside their ids.
pub fn names_classes(key: &[u8]) -> bool {
    let mut name_keys = CONVENTIONS.iter().flat_map(|usual| usual.name_keys);
    key == super::boxes::TEXT_KEY || name_keys.any(|usual| usual.as_bytes() == key)
}

/// Pairs ids with names. Either list may be unset or short, and `labels` may itself hold the names.
pub(super) fn classes<'a>(labels: List<'a>, names: List<'a>) -> impl Iterator<Item = Class> + use<'a> {
    let labels_are_names = labels.strings().next().is_some();
    let mut names = if labels_are_names { labels.strings() } else { names.strings() };
    let mut ids = whole_numbers(&labels);
    std::iter::from_fn(move || match (ids.next(), names.next()) {
        (None, None) => None,
        (id, name) => Some(Class { id: id.flatten(), text: name.and_then(class_text) }),
    })
}

fn class_text(name: &[u8]) -> Option<String> {
    if name.is_empty() {
        return None;
    }
    let kept = &name[..name.len().min(NAME_BYTES)];
    Some(String::from_utf8_lossy(kept).into_owned())
}

impl<'a> SceneFinder<'_, 'a> {
    /// The class under the key that the user chose, else a usual key, else one that the metadata names.
    pub(super) fn class(&self) -> Option<KeyedClass<'a>> {
        if let Some(chosen) = &self.rules.class_key {
            return self.chosen_class(chosen);
        }
        let usual =
            CONVENTIONS.iter().find_map(|usual| self.class_at(usual.id_key.as_bytes(), usual.name_keys));
        usual.or_else(|| self.rules.metadata.classes.keys().find_map(|key| self.class_at(key, &[])))
    }

    fn chosen_class(&self, key: &str) -> Option<KeyedClass<'a>> {
        // A name beside the chosen key does not stand in for it.
        self.single_value(key.as_bytes())?;
        let name_keys = match CONVENTIONS.iter().find(|usual| usual.id_key == key) {
            Some(usual) => usual.name_keys,
            None => &[],
        };
        self.class_at(key.as_bytes(), name_keys)
    }

    fn class_at(&self, id_key: &[u8], name_keys: &[&str]) -> Option<KeyedClass<'a>> {
        let id = self.single_value(id_key);
        let name = name_keys.iter().find_map(|key| self.single_value(key.as_bytes()));
        let key = self.message.features[id.or(name)?].key;
        let class = classes(self.list_at(id), self.list_at(name)).next()?;
        if class == Class::default() {
            return None;
        }
        Some(KeyedClass { key, class })
    }

    /// The position of a feature that is one number or one text by nature.
    fn single_value(&self, key: &[u8]) -> Option<usize> {
        let position = self.message.list_position(key)?;
        let meaning = &self.meanings[position];
        let is_readable = matches!(meaning.form, Form::Numbers(_) | Form::Text);
        let is_single = !meaning.is_list && self.list_at(Some(position)).len() == 1;
        if is_readable && is_single { Some(position) } else { None }
    }

    /// The values of a plain feature. One that is absent has none.
    pub(super) fn list_at(&self, position: Option<usize>) -> List<'a> {
        match position {
            Some(position) => self.message.features[position].value.lists()[0],
            None => List::Unset,
        }
    }
}
