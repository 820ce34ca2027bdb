//! Everything besides a record's own bytes that decides how it is shown.

use std::sync::Arc;

use super::declaration::{Declaration, Spec};
use super::sidecars::{LabelMap, Metadata};
use super::{DeclaredPicture, Hint, Origin, Shape, is_value};
use crate::message::{BARE_KEY, Parser};

pub struct Rules {
    pub parser: Parser,
    pub hints: Vec<Hint>,
    pub metadata: Arc<Metadata>,
    pub label_map: Option<Arc<LabelMap>>,
    pub image_key: Option<String>,
    pub class_key: Option<String>,
    /// Whether decoded pixels and other files made for viewing are listed.
    pub lists_derived: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            parser: Parser { descriptor: None, expects_bare: false, is_value },
            hints: Vec::new(),
            metadata: Arc::default(),
            label_map: None,
            image_key: None,
            class_key: None,
            lists_derived: true,
        }
    }
}

impl Rules {
    pub fn with_hints(mut self, hints: Vec<Hint>) -> Self {
        self.parser.expects_bare = hints.iter().any(|hint| hint.key.as_bytes() == BARE_KEY);
        self.hints = hints;
        self
    }

    /// Whether no option or sidecar bears on what a value is, or on its class.
    pub(super) fn say_nothing(&self) -> bool {
        self.metadata.declarations.is_empty()
            && self.metadata.patch.is_none()
            && self.hints.is_empty()
            && self.label_map.is_none()
            && self.class_key.is_none()
    }

    /// The metadata's word on a key, overridden by each hint in turn.
    #[inline]
    pub(super) fn declaration(&self, key: &[u8]) -> Declaration<&Spec> {
        let mut merged =
            Declaration { spec: &Spec::Any, is_list: false, sample_rate: None, origin: Origin::Stored };
        if let Some(declaration) = self.metadata.declarations.get(key) {
            merged.override_with(declaration);
        }
        for hint in &self.hints {
            if hint.matches(key) {
                merged.override_with(&hint.declaration);
            }
        }
        merged
    }

    pub fn declared_picture(&self, key: &[u8]) -> Option<&DeclaredPicture> {
        match self.declaration(key).spec {
            Spec::Picture(picture) => Some(picture),
            _ => None,
        }
    }

    /// How many of a key's declared axes lie within the innermost one of no fixed size, if there is one.
    pub fn axes_within_an_open_one(&self, key: &[u8]) -> Option<usize> {
        let Spec::Array(array) = self.declaration(key).spec else { return None };
        array.dims.iter().rev().position(|dim| dim.fixed().is_none())
    }

    /// The shape of an Earth Engine band of this many values, if just one shape fits.
    #[inline]
    pub(super) fn patch_shape(&self, length: u64) -> Option<Shape> {
        self.metadata.patch?.shape_of(length)
    }

    /// Whether a key's integers are class ids.
    pub fn is_class_key(&self, key: &[u8]) -> bool {
        let name = key.rsplit(|&byte| byte == b'/').next().unwrap_or(key);
        matches!(name, b"label" | b"labels" | b"class" | b"class_id" | b"target")
            || self.class_key.as_ref().is_some_and(|class_key| class_key.as_bytes() == key)
            || self.metadata.classes.contains_key(key)
    }

    /// The names of a key's classes.
    pub fn class_names(&self, key: &[u8]) -> Option<&LabelMap> {
        if let Some(label_map) = &self.label_map
            && self.is_class_key(key)
        {
            return Some(label_map);
        }
        self.metadata.classes.get(key)?.as_ref()
    }
}
