//! A feature's values, with the types and shapes that its files have in the tree.

use crate::error::{Error, Result};
use crate::meaning::{Array, Content, DType, Data, Form, Item, Rules, Shape, interpret};
use crate::message::{Feature, FeatureKey, List, Message, Value};
use crate::render::npy;

/// One feature of a [`Record`](super::Record).
#[derive(Clone, Copy)]
pub struct TypedFeature<'r> {
    message: &'r Message<'r>,
    feature: &'r Feature<'r>,
    rules: &'r Rules,
}

/// What a feature holds. It borrows from its record, and nothing in it has been decoded yet.
#[non_exhaustive]
pub enum TypedValue<'r> {
    /// Numbers, a tensor, a picture's pixels, or several of those that agree in type and shape.
    Array(TypedArray<'r>),
    /// One text.
    Text(&'r str),
    /// One value that is neither text nor an array, such as a sound file or opaque bytes.
    Bytes(&'r [u8]),
    /// Values or steps that do not make one array.
    List(Vec<TypedValue<'r>>),
}

/// An array whose type and shape are known, and whose elements are made by [`Self::read`].
pub struct TypedArray<'r>(Array<'r>);

impl<'r> TypedFeature<'r> {
    pub(super) fn new(message: &'r Message<'r>, feature: &'r Feature<'r>, rules: &'r Rules) -> Self {
        Self { message, feature, rules }
    }

    /// Its key.
    pub fn key(&self) -> FeatureKey {
        FeatureKey { name: self.feature.key.into(), is_steps: self.feature.value.is_steps() }
    }

    /// None if the feature has no kind. It reads headers only.
    pub fn value(&self) -> Option<TypedValue<'r>> {
        let meaning = interpret(self.message, self.feature, self.rules);
        let value = &self.feature.value;
        Some(match meaning.form {
            Form::Nothing => return None,
            Form::Numbers(array) | Form::Many { stack: Some(array), .. } => {
                TypedValue::Array(TypedArray(array))
            }
            Form::Ragged(array) => {
                TypedValue::List(value.lists().iter().map(|step| numbers(step, array.dtype)).collect())
            }
            Form::One(item) => of_item(item),
            Form::Many { items, .. } => by_step(value, items.into_iter().map(of_item)),
            Form::Text => match value.lists() {
                [list] if list.len() == 1 && !meaning.is_list => text(list.strings().next()?),
                lists => by_step(value, lists.iter().flat_map(List::strings).map(text)),
            },
            Form::Unsorted => match value {
                Value::List(list) => as_stored(list),
                Value::Steps(steps) => TypedValue::List(steps.iter().map(as_stored).collect()),
            },
        })
    }
}

fn numbers<'r>(list: &List<'r>, dtype: DType) -> TypedValue<'r> {
    let shape = Shape::from_slice(&[list.len() as u64]);
    TypedValue::Array(TypedArray(Array { dtype, shape, data: Data::Numbers(Value::List(*list)) }))
}

fn text(bytes: &[u8]) -> TypedValue<'_> {
    str::from_utf8(bytes).map_or(TypedValue::Bytes(bytes), TypedValue::Text)
}

fn as_stored<'r>(list: &List<'r>) -> TypedValue<'r> {
    match (list, list.kind()) {
        (List::Bytes(_), _) | (_, None) => TypedValue::List(list.strings().map(TypedValue::Bytes).collect()),
        (_, Some(kind)) => numbers(list, kind.into()),
    }
}

fn of_item(item: Item<'_>) -> TypedValue<'_> {
    match item.content {
        Content::Text => text(item.stored),
        Content::Array(array)
        | Content::File { pixels: Some(array), .. }
        | Content::Strings { array, .. } => TypedValue::Array(TypedArray(array)),
        Content::File { file, .. } => TypedValue::Bytes(file),
        Content::Opaque => TypedValue::Bytes(item.stored),
    }
}

/// A list of the values, with a list for each step unless every step has exactly one.
fn by_step<'r>(value: &Value, mut values: impl Iterator<Item = TypedValue<'r>>) -> TypedValue<'r> {
    let is_nested = value.is_steps() && value.lists().iter().any(|step| step.len() != 1);
    if !is_nested {
        return TypedValue::List(values.collect());
    }
    let steps = value.lists().iter().map(|step| TypedValue::List(values.by_ref().take(step.len()).collect()));
    TypedValue::List(steps.collect())
}

impl TypedArray<'_> {
    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// Its shape.
    pub fn shape(&self) -> &[u64] {
        &self.0.shape
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.size()
    }

    /// Fills a buffer of exactly [`Self::size`] bytes with its elements, little-endian and row-major.
    pub fn read(&self, out: &mut [u8]) -> Result<()> {
        if out.len() as u64 != self.size() {
            return Err(Error::input(format!(
                "the array takes {} bytes, but the buffer has {}",
                self.size(),
                out.len()
            )));
        }
        npy::fill(&self.0, out)
    }
}
