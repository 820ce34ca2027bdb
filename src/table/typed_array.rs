//! An array of a record, described and not yet made.

use super::TypedValue;
use super::resizing::Resizing;
use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Data, Shape};
use crate::message::{List, Value};
use crate::render::npy;

/// Decoding a picture takes about as long as copying this many times its pixels.
const DECODING_EFFORT: u64 = 16;

/// An array whose type and shape are known, and whose elements are made by [`Self::read`].
pub struct TypedArray<'r> {
    /// With resizing, its type and shape are those of the result, and its data is a stack of the pictures.
    array: Array<'r>,
    resizing: Option<Box<Resizing>>,
}

impl<'r> TypedArray<'r> {
    pub(super) fn new(array: Array<'r>) -> Self {
        Self { array, resizing: None }
    }

    /// The numbers of one list, along one axis.
    #[inline]
    pub(super) fn of_list(list: &List<'r>, dtype: DType) -> Self {
        let shape = Shape::from_slice(&[list.len() as u64]);
        Self::new(Array { dtype, shape, data: Data::Numbers(Value::List(*list)) })
    }

    /// An array of one element as a single number.
    #[inline]
    pub(super) fn without_axes(mut self) -> Self {
        debug_assert_eq!(self.size(), self.dtype().size());
        self.array.shape.clear();
        self
    }

    /// `outer_shape` has as many elements as there are pictures.
    pub(super) fn resized(pictures: Vec<Array<'r>>, outer_shape: Shape, resizing: Resizing) -> Self {
        debug_assert_eq!(outer_shape.iter().product::<u64>(), pictures.len() as u64);
        let shape = outer_shape.iter().chain(&resizing.shape).copied().collect();
        let array = Array { dtype: resizing.dtype, shape, data: Data::Stack(pictures) };
        Self { array, resizing: Some(Box::new(resizing)) }
    }

    /// Pictures that resizing has made alike are one array. Any other values stay a list.
    pub(super) fn join_resized(values: Vec<TypedValue<'r>>) -> TypedValue<'r> {
        let Some(TypedValue::Array(first @ Self { resizing: Some(resizing), .. })) = values.first() else {
            return TypedValue::List(values);
        };
        let mut pictures = Vec::new();
        for value in &values {
            match value {
                TypedValue::Array(other @ Self { array: Array { data: Data::Stack(own), .. }, .. })
                    if other.is_like(first) && other.resizing == first.resizing =>
                {
                    pictures.extend_from_slice(own);
                }
                _ => return TypedValue::List(values),
            }
        }
        let mut outer_shape = Shape::from_slice(&[values.len() as u64]);
        outer_shape.extend_from_slice(&first.shape()[..first.shape().len() - resizing.shape.len()]);
        TypedValue::Array(Self::resized(pictures, outer_shape, Resizing::clone(resizing)))
    }

    /// The array as its record holds it.
    pub(super) fn unresized(&self) -> &Array<'r> {
        debug_assert!(self.resizing.is_none(), "resizing comes last");
        &self.array
    }

    /// The type of its elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.array.dtype
    }

    /// Its shape. That of a single number is empty.
    #[inline]
    pub fn shape(&self) -> &[u64] {
        &self.array.shape
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> u64 {
        self.array.size()
    }

    /// Whether another array has the same type and shape.
    pub fn is_like(&self, other: &TypedArray) -> bool {
        self.dtype() == other.dtype() && self.shape() == other.shape()
    }

    /// About how long [`Self::read`] takes, as the bytes that could be copied meanwhile.
    #[inline]
    pub fn effort(&self) -> u64 {
        effort_of(&self.array)
    }

    /// Fills a buffer of exactly [`Self::size`] bytes with its elements, little-endian and row-major.
    #[inline]
    pub fn read(&self, out: &mut [u8]) -> Result<()> {
        if out.len() as u64 != self.size() {
            let cause = format!("the array takes {} bytes, but the buffer has {}", self.size(), out.len());
            return Err(Error::input(cause));
        }
        let Some(resizing) = &self.resizing else { return npy::fill(&self.array, out) };
        let Data::Stack(pictures) = &self.array.data else { unreachable!("resized pictures are a stack") };
        let picture_bytes = out.len() / pictures.len();
        for (picture, out) in pictures.iter().zip(out.chunks_exact_mut(picture_bytes)) {
            resizing.resize.fill(picture, out)?;
        }
        Ok(())
    }
}

#[inline]
fn effort_of(array: &Array) -> u64 {
    match &array.data {
        Data::Picture(..) | Data::Encoded(..) => array.size().saturating_mul(DECODING_EFFORT),
        Data::Stack(parts) => parts.iter().map(effort_of).fold(array.size(), u64::saturating_add),
        _ => array.size(),
    }
}
