//! Lists in which each byte of an array is a value of its own, as DeepMind's multi-object sets have them.

use super::{Array, DType, Data, Shape};
use crate::message::{List, Value};

/// The values as one flat array of uint8, if each is one byte.
pub fn octets_of<'a>(value: &Value<'a>) -> Option<Array<'a>> {
    let &Value::List(List::Bytes(strings)) = value else { return None };
    let mut count = 0;
    for string in strings.iter() {
        if string.len() != 1 {
            return None;
        }
        count += 1;
    }
    Some(Array { dtype: DType::U8, shape: Shape::from_slice(&[count]), data: Data::Octets(strings) })
}
