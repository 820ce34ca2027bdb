//! Files beside the data that say what it means. These parsers take bytes, and look for no files.

mod class_list;
mod class_table;
mod json;
mod label_map;
mod mixer;
mod pbtxt;
mod tfds;

use std::collections::BTreeMap;

use serde_json::Value;

pub use json::parse_json;
pub use label_map::LabelMap;
pub use mixer::PatchSize;

use super::declaration::{Declaration, DeclaredArray, Dim, Spec};
use super::{DType, Origin};
use json::member;

/// No real shard has this many records, and sums of smaller counts cannot overflow.
const ABSURD_SHARD_LENGTH: u64 = 1 << 36;

/// What a dataset's own metadata says of its keys.
#[derive(Debug, Default)]
pub struct Metadata {
    pub(super) declarations: BTreeMap<Vec<u8>, Declaration>,
    /// The keys that hold classes, with their names if a file gives them.
    pub classes: BTreeMap<Vec<u8>, Option<LabelMap>>,
    /// In the order of the file.
    pub boxes: Vec<BoxFeature>,
    /// The size of an Earth Engine patch.
    pub patch: Option<PatchSize>,
}

/// The feature that holds a record's boxes, as four numbers each.
#[derive(Debug)]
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

/// What `dataset_info.json` says of a split.
pub struct Split {
    pub name: String,
    pub shard_lengths: Vec<u64>,
}

impl Metadata {
    fn declare(&mut self, key: &str, declaration: Declaration) {
        self.declarations.insert(key.into(), Declaration { origin: Origin::Metadata, ..declaration });
    }

    fn declare_raw_array(&mut self, key: &str, dtype: DType, dims: Vec<Dim>) {
        let spec = Spec::Array(DeclaredArray { encoding: None, dtype, dims });
        self.declare(key, Declaration { spec, ..Declaration::default() });
    }

    /// Adds the `meta.json` of MeshGraphNets. Any other file of that name says nothing to us.
    pub fn add_mesh_meta(&mut self, meta: &Value) -> Result<(), String> {
        for (key, feature) in json::members(member(meta, "features")) {
            let Some(dtype) = json::dtype(member(feature, "dtype")) else { continue };
            let shape = member(feature, "shape");
            if !shape.is_array() {
                continue;
            }
            self.declare_raw_array(key, dtype, json::dims(shape)?);
            if member(feature, "type") == "dynamic_varlen" {
                self.declare_raw_array(&format!("length_{key}"), DType::I32, vec![Dim::Unknown]);
            }
        }
        Ok(())
    }
}

/// The splits of TFDS's `dataset_info.json` that state their shards' lengths.
pub fn splits(info: &Value) -> Vec<Split> {
    json::elements(member(info, "splits")).iter().filter_map(split).collect()
}

fn split(split: &Value) -> Option<Split> {
    let name = member(split, "name").as_str()?;
    let lengths = json::elements(member(split, "shardLengths"));
    let shard_lengths: Vec<u64> = lengths.iter().map(json::count).collect::<Option<_>>()?;
    if shard_lengths.is_empty() || shard_lengths.iter().any(|&length| length >= ABSURD_SHARD_LENGTH) {
        return None;
    }
    Some(Split { name: name.into(), shard_lengths })
}
