//! Files beside the data that say what it means. These parsers take bytes; finding them is the dataset's job.

mod label_map;
mod tfds;

use std::collections::BTreeMap;

use serde_json::Value;

pub use label_map::LabelMap;

use super::declaration::{ArraySpec, Declaration, Dim, Spec};
use super::{DType, Origin};
use crate::runtime::{limits, text};

/// The order and units of a box's four numbers.
#[derive(Clone, Copy, Debug)]
pub enum BoxLayout {
    RelativeYxyx,
    RelativeXyxy,
    Xyxy,
    Yxyx,
    Xywh,
}

/// What a dataset's own metadata says of its keys.
#[derive(Debug, Default)]
pub struct Metadata {
    pub(super) declarations: BTreeMap<Vec<u8>, Declaration>,
    /// The keys that hold classes, with their names if a file gives them.
    pub classes: BTreeMap<Vec<u8>, Option<LabelMap>>,
    pub boxes: Option<(Vec<u8>, BoxLayout)>,
    /// The height and width of an Earth Engine patch.
    pub patch: Option<(u64, u64)>,
}

/// What `dataset_info.json` says of a split.
pub struct Split {
    pub name: String,
    pub shard_lengths: Vec<u64>,
}

pub fn parse_json(bytes: &[u8]) -> Result<Value, String> {
    serde_json::from_str(&text::decode(bytes)?).map_err(|error| format!("not valid JSON: {error}"))
}

/// An object's member, whatever the style of its name: `numClasses` or `num_classes`.
fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    let letters = |name: &'_ str| {
        name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase()).collect::<Vec<_>>()
    };
    let loosely =
        || object.as_object()?.iter().find(|(key, _)| letters(key) == letters(name)).map(|found| found.1);
    object.get(name).or_else(loosely).unwrap_or(&Value::Null)
}

/// A count, which protobuf's JSON writes as a string. Negative means unknown.
fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn dims(shape: &Value) -> Result<Vec<Dim>, String> {
    let dims = elements(if shape.is_object() { member(shape, "dimensions") } else { shape });
    if dims.len() > limits::DIMENSIONS {
        return Err(format!("a shape is over the limit of {} dimensions", limits::DIMENSIONS));
    }
    Ok(dims.iter().map(|dim| count(dim).map_or(Dim::Unknown, Dim::Fixed)).collect())
}

/// A numeric type's name, also as `<dtype: 'float32'>` or `tf.float32`.
fn dtype(name: &Value) -> Option<DType> {
    name.as_str()?.split(|c: char| !c.is_ascii_alphanumeric()).find_map(DType::named)
}

impl Metadata {
    fn declare(&mut self, key: &str, declaration: Declaration) {
        self.declarations.insert(key.into(), Declaration { origin: Origin::Metadata, ..declaration });
    }

    /// Adds the `meta.json` of MeshGraphNets. Any other file of that name says nothing to us.
    pub fn add_mesh_meta(&mut self, meta: &Value) -> Result<(), String> {
        for (key, feature) in member(meta, "features").as_object().into_iter().flatten() {
            let (Some(dtype), shape @ Value::Array(_)) =
                (dtype(member(feature, "dtype")), member(feature, "shape"))
            else {
                continue;
            };
            let mut declare = |key: &str, dtype, dims| {
                self.declare(
                    key,
                    Declaration {
                        spec: Spec::Array(ArraySpec { encoding: None, dtype, dims }),
                        ..Declaration::default()
                    },
                );
            };
            declare(key, dtype, dims(shape)?);
            if member(feature, "type") == "dynamic_varlen" {
                declare(&format!("length_{key}"), DType::I32, vec![Dim::Unknown]);
            }
        }
        Ok(())
    }

    /// Adds Earth Engine's mixer file.
    pub fn add_mixer(&mut self, mixer: &Value) -> Result<(), String> {
        let side = |value| count(value).filter(|side| (1..1 << 24).contains(side));
        let [width, height] = elements(member(mixer, "patchDimensions")) else {
            return Err("it has no patchDimensions of two numbers".into());
        };
        self.patch = Some(side(height).zip(side(width)).ok_or("its patchDimensions are no sizes")?);
        Ok(())
    }
}

/// The splits of TFDS's `dataset_info.json` that state their shards' lengths.
pub fn splits(info: &Value) -> Vec<Split> {
    let split = |split| {
        let lengths = elements(member(split, "shardLengths"))
            .iter()
            .map(|length| count(length).filter(|&it| it < 1 << 36));
        let shard_lengths = lengths.collect::<Option<Vec<_>>>().filter(|lengths| !lengths.is_empty())?;
        Some(Split { name: member(split, "name").as_str()?.into(), shard_lengths })
    };
    elements(member(info, "splits")).iter().filter_map(split).collect()
}
