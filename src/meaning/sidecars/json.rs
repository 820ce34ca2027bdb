//! Reading JSON forgivingly: what is absent or of another type reads as nothing.

use serde_json::Value;

use super::too_many_dimensions;
use crate::meaning::DType;
use crate::meaning::declaration::Dim;
use crate::runtime::{limits, text};

pub fn parse_json(bytes: &[u8]) -> Result<Value, String> {
    serde_json::from_str(&text::decode(bytes)?).map_err(|error| format!("not valid JSON: {error}"))
}

/// An object's member, whatever the style of its name: `numClasses` or `num_classes`.
pub(super) fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    if let Some(value) = object.get(name) {
        return value;
    }
    for (key, value) in members(object) {
        if letters(key).eq(letters(name)) {
            return value;
        }
    }
    &Value::Null
}

pub(super) fn has(object: &Value, name: &str) -> bool {
    !member(object, name).is_null()
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
}

pub(super) fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub(super) fn elements(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

/// A count, which protobuf's JSON writes as a string. Negative means unknown.
pub(super) fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| string(value).parse().ok())
}

/// A member that has to be a count above 0.
pub(super) fn size(object: &Value, name: &str) -> Result<u64, String> {
    count(member(object, name)).filter(|&size| size > 0).ok_or_else(|| format!("its {name} is no size"))
}

pub(super) fn dim(size: &Value) -> Dim {
    count(size).map_or(Dim::Unknown, Dim::Fixed)
}

/// A shape, be it an array or an object that has one.
pub(super) fn dims(shape: &Value) -> Result<Vec<Dim>, String> {
    let array = if shape.is_object() { member(shape, "dimensions") } else { shape };
    let sizes = elements(array);
    if sizes.len() > limits::DIMENSIONS {
        return Err(too_many_dimensions());
    }
    Ok(sizes.iter().map(dim).collect())
}

/// A numeric type's name, also as `<dtype: 'float32'>` or `tf.float32`.
pub(super) fn dtype(name: &Value) -> Option<DType> {
    DType::printed_as(string(name))
}
