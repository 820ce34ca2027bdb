//! The `meta.json` of MeshGraphNets, which gives the type and shape of each key's raw bytes.

use std::sync::Arc;

use serde_json::Value;

use super::json::{self, member};
use super::sidecar::Declarations;
use super::{Metadata, Sidecar};
use crate::meaning::DType;
use crate::meaning::declaration::Dim;

pub(super) fn is_meant(meta: &Value) -> bool {
    json::members(member(meta, "features")).any(|(_, feature)| dtype_of(feature).is_some())
}

pub(super) fn read(meta: &Value) -> Result<Box<dyn Sidecar>, String> {
    let mut metadata = Metadata::default();
    for (key, feature) in json::members(member(meta, "features")) {
        let Some(dtype) = dtype_of(feature) else { continue };
        metadata.declare_array(key, dtype, json::dims(member(feature, "shape"))?);
        if member(feature, "type") == "dynamic_varlen" {
            metadata.declare_array(&format!("length_{key}"), DType::I32, vec![Dim::Unknown]);
        }
    }
    let is_unmistakable = json::has(meta, "trajectory_length");
    Ok(Box::new(Declarations { metadata: metadata.into(), descriptions: Arc::default(), is_unmistakable }))
}

/// None unless it has a shape too.
fn dtype_of(feature: &Value) -> Option<DType> {
    if member(feature, "shape").is_array() { json::dtype(member(feature, "dtype")) } else { None }
}
