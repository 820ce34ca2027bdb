//! Everything besides a record's own bytes that decides how it is shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use prost_reflect::MessageDescriptor;

use super::declaration::{Declaration, DeclaredArray, Dim, Spec};
use super::sidecars::{Entries, LabelMap, Metadata};
use super::{DType, DeclaredPicture, Hint, HintSource, Origin, Shape, is_value};
use crate::message::{BARE_KEY, Parser};

#[derive(Clone)]
pub struct Rules {
    pub parser: Parser,
    pub hints: Vec<Hint>,
    /// Some hint says that a key holds messages.
    pub names_inner_messages: bool,
    /// The types that hints name, by those names.
    pub message_types: BTreeMap<String, MessageDescriptor>,
    pub metadata: Arc<Metadata>,
    pub label_map: Option<Arc<LabelMap>>,
    pub image_key: Option<String>,
    pub class_key: Option<String>,
    /// What of the above is from `tfr.toml`, but for hints.
    pub file_entries: Entries,
    /// Whether decoded pixels and other files made for viewing are listed.
    pub lists_derived: bool,
    /// The scan takes the items of repeated messages by their positions, in place of folded.
    pub scans_by_position: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            parser: Parser { descriptor: None, expects_bare: false, is_value },
            hints: Vec::new(),
            names_inner_messages: false,
            message_types: BTreeMap::new(),
            metadata: Arc::default(),
            label_map: None,
            image_key: None,
            class_key: None,
            file_entries: Entries::new(),
            lists_derived: true,
            scans_by_position: false,
        }
    }
}

impl Rules {
    pub fn with_hints(mut self, hints: Vec<Hint>) -> Self {
        self.parser.expects_bare = hints.iter().any(|hint| hint.key.as_bytes() == BARE_KEY);
        self.names_inner_messages =
            hints.iter().any(|hint| matches!(hint.declaration.spec, Spec::Message(_)));
        self.hints = hints;
        self
    }

    /// [`Origin::name`], which for a hint is right only if all hints are flags.
    pub fn name_of(&self, origin: Origin) -> &'static str {
        let all_are = |test: fn(&HintSource) -> bool| self.hints.iter().all(|hint| test(&hint.source));
        if origin == Origin::Siblings {
            "sibling keys such as width"
        } else if origin != Origin::Hint || all_are(|source| matches!(source, HintSource::Flag)) {
            origin.name()
        } else if all_are(|source| matches!(source, HintSource::Guess)) {
            "a guess"
        } else if all_are(|source| !matches!(source, HintSource::Guess)) {
            "a hint"
        } else {
            "a hint or a guess"
        }
    }

    /// Whether no option or sidecar bears on what a value is, or on its class.
    pub fn say_nothing(&self) -> bool {
        self.metadata.declarations.is_empty()
            && self.metadata.patch.is_none()
            && self.hints.is_empty()
            && self.label_map.is_none()
            && self.class_key.is_none()
    }

    /// The metadata's word on a key, overridden by each hint in turn.
    #[inline]
    pub(super) fn declaration(&self, key: &[u8]) -> Declaration<&Spec> {
        self.declaration_of_all(&[key])
    }

    /// [`Self::declaration`] for a feature that goes by several keys. What is said of a later one wins.
    #[inline]
    pub(super) fn declaration_of_all(&self, keys: &[&[u8]]) -> Declaration<&Spec> {
        let mut merged =
            Declaration { spec: &Spec::Any, is_list: false, sample_rate: None, origin: Origin::Stored };
        for key in keys {
            for declaration in self.declarations(key) {
                merged.override_with(declaration);
            }
        }
        merged
    }

    /// From the least authority to the most.
    #[inline]
    fn declarations(&self, key: &[u8]) -> impl Iterator<Item = &Declaration> {
        let hints = self.hints.iter().filter(move |hint| hint.matches(key));
        self.metadata.declarations.get(key).into_iter().chain(hints.map(|hint| &hint.declaration))
    }

    /// What a shape alone makes of a key. It keeps a type that has been declared, and else has `dtype`.
    pub(super) fn array_with_shape(&self, key: &[u8], dims: &[Dim], dtype: DType) -> DeclaredArray {
        let mut array = DeclaredArray { encoding: None, dtype, dims: dims.into() };
        for declaration in self.declarations(key) {
            if let Spec::Array(typed) = &declaration.spec {
                array.encoding = typed.encoding;
                array.dtype = typed.dtype;
            }
        }
        array
    }

    /// Whether some hint has a key for a dimension.
    pub fn names_a_size_by_key(&self) -> bool {
        self.hints.iter().any(|hint| match &hint.declaration.spec {
            Spec::Array(array) => array.dims.iter().any(|dim| matches!(dim, Dim::Key(_))),
            _ => false,
        })
    }

    pub fn declared_picture(&self, key: &[u8]) -> Option<&DeclaredPicture> {
        match self.declaration(key).spec {
            Spec::Picture(picture) => Some(picture),
            _ => None,
        }
    }

    /// How many of a key's declared axes lie within the innermost one of no fixed size, if there is one.
    pub fn axes_within_an_open_one(&self, key: &[u8]) -> Option<usize> {
        let (Spec::Array(DeclaredArray { dims, .. }) | Spec::Shape(dims)) = self.declaration(key).spec else {
            return None;
        };
        dims.iter().rev().position(|dim| dim.fixed().is_none())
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
