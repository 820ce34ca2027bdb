//! Files beside the data that say what it means. These parsers take bytes, and look for no files.

mod basenji;
mod class_list;
mod class_table;
mod descriptions;
mod gns;
mod graph_schema;
mod hints_file;
mod json;
mod label_map;
mod mesh;
mod meta_dataset;
mod mixer;
mod older_tfds;
mod pbtxt;
mod sidecar;
mod tensor_spec;
mod tfds;
mod tfds_info;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use descriptions::Descriptions;
pub use hints_file::{Entries, HINTS_FILE_NAME, HINTS_FILE_VERSION, HintsFile, OnLine, Section, hint_lines};
pub use json::parse_json;
pub use label_map::LabelMap;
pub use mixer::PatchSize;
pub use older_tfds::OlderTfds;
pub use sidecar::{Document, Recognised, Sidecar, SidecarKind, Unfit, recognise};
pub use tfds_info::{Split, TfdsInfo};

use super::clips::ClipFormat;
use super::declaration::{Declaration, DeclaredArray, Dim, Spec};
use super::{DType, Origin, Rules};
use crate::runtime::limits;

/// What a dataset's own metadata says of its keys.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub(super) declarations: BTreeMap<Vec<u8>, Declaration>,
    /// The keys that hold classes, with their names if a file gives them.
    pub classes: BTreeMap<Vec<u8>, Option<LabelMap>>,
    /// In the order of the file.
    pub boxes: Vec<BoxFeature>,
    /// The size of an Earth Engine patch.
    pub patch: Option<PatchSize>,
    /// The keys that hold sequences of sounds.
    pub clips: BTreeMap<Vec<u8>, ClipFormat>,
}

/// The feature that holds a record's boxes, as four numbers each.
#[derive(Clone, Debug)]
pub struct BoxFeature {
    pub key: Vec<u8>,
    pub layout: BoxLayout,
}

impl BoxFeature {
    /// The one under the usual key, or else the first.
    pub fn usual_among(features: &[Self]) -> Option<&Self> {
        features.iter().find(|feature| feature.key == b"objects/bbox").or(features.first())
    }
}

/// The order and units of a box's four numbers. What is not relative is in pixels.
#[derive(Clone, Copy, Debug)]
pub enum BoxLayout {
    RelativeYxyx,
    RelativeXyxy,
    Xyxy,
    Yxyx,
    Xywh,
}

impl Metadata {
    pub fn is_empty(&self) -> bool {
        self.declarations.is_empty()
            && self.classes.is_empty()
            && self.boxes.is_empty()
            && self.patch.is_none()
    }

    pub fn declares(&self, key: &[u8]) -> bool {
        self.declarations.contains_key(key)
    }

    /// That of a saved scan, so it overlooks clips, all boxes but the usual ones, and `TextIfUtf8`.
    pub fn fingerprint(self: &Arc<Self>) -> [u8; 16] {
        Rules { metadata: self.clone(), ..Rules::default() }.fingerprint()
    }

    /// Takes from another whatever this one leaves open.
    pub fn fill_from(&mut self, other: &Self) {
        let Self { declarations, classes, boxes, patch, clips } = other.clone();
        for (key, declaration) in declarations {
            self.declarations.entry(key).or_insert(declaration);
        }
        for (key, names) in classes {
            self.classes.entry(key).or_insert(names);
        }
        for (key, format) in clips {
            self.clips.entry(key).or_insert(format);
        }
        if self.boxes.is_empty() {
            self.boxes = boxes;
        }
        self.patch = self.patch.or(patch);
    }

    fn declare(&mut self, key: &str, declaration: Declaration) {
        self.declarations.insert(key.into(), Declaration { origin: Origin::Metadata, ..declaration });
    }

    /// Declares numbers, be they stored as a list or as raw bytes.
    fn declare_array(&mut self, key: &str, dtype: DType, dims: Vec<Dim>) {
        let spec = Spec::Array(DeclaredArray { encoding: None, dtype, dims });
        self.declare(key, Declaration { spec, ..Declaration::default() });
    }

    fn mark_as_list(&mut self, key: &str) {
        let declaration = self.declarations.remove(key.as_bytes()).unwrap_or_default();
        self.declare(key, Declaration { is_list: true, ..declaration });
    }
}

fn too_many_dimensions() -> String {
    format!("a shape is over the limit of {} dimensions", limits::DIMENSIONS)
}
