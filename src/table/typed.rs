//! A feature's values, with the types and shapes that its files have in the tree.

use std::cmp::Ordering;

use super::TypedArray;
use crate::meaning::{Array, Content, DType, Form, Item, Meaning, Origin, Rules, interpret, octets_of};
use crate::message::{Feature, FeatureKey, List, Message, Role, Value};

/// One feature of a [`Record`](super::Record).
#[derive(Clone, Copy)]
pub struct TypedFeature<'r> {
    message: &'r Message<'r>,
    feature: &'r Feature<'r>,
    rules: &'r Rules,
}

/// What a feature holds. It borrows from its record, and nothing in it has been decoded yet.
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

impl TypedValue<'_> {
    /// Whether both are the same text, or arrays of one type and shape.
    pub(super) fn is_like(&self, other: &TypedValue) -> bool {
        match (self, other) {
            (Self::Array(array), TypedValue::Array(other)) => array.is_like(other),
            (Self::Text(text), TypedValue::Text(other)) => text == other,
            _ => false,
        }
    }
}

impl<'r> TypedFeature<'r> {
    pub(super) fn new(message: &'r Message<'r>, feature: &'r Feature<'r>, rules: &'r Rules) -> Self {
        Self { message, feature, rules }
    }

    /// Its key.
    pub fn key(&self) -> FeatureKey {
        FeatureKey::of(self.feature)
    }

    /// None if the feature has no kind. It reads headers only.
    pub fn value(&self) -> Option<TypedValue<'r>> {
        self.value_of(self.meaning())
    }

    /// Its place among keys in order.
    #[inline]
    pub(super) fn cmp_key(&self, key: &FeatureKey) -> Ordering {
        self.feature.key.cmp(key.name()).then(self.feature.value.is_steps().cmp(&key.is_steps()))
    }

    pub(super) fn stored(&self) -> &'r Value<'r> {
        &self.feature.value
    }

    /// Its one list as it is stored, or that of each step.
    pub(super) fn lists(&self) -> &'r [List<'r>] {
        self.feature.value.lists()
    }

    #[inline]
    pub(super) fn value_count(&self) -> usize {
        self.feature.value.count()
    }

    /// [`Self::value`] for a feature with one value. A stored number loses the axis of its list.
    pub(super) fn scalar(&self) -> Option<TypedValue<'r>> {
        let mut meaning = self.meaning();
        if let Form::Numbers(array) = &mut meaning.form
            && meaning.origin == Origin::Stored
        {
            array.shape.clear();
        }
        self.value_of(meaning)
    }

    /// [`Self::value`], but one value is a list of one.
    pub(super) fn list(&self) -> Option<TypedValue<'r>> {
        let mut meaning = self.meaning();
        meaning.is_list = true;
        if let Form::Numbers(array) = &mut meaning.form
            && self.feature.value.is_steps()
            && meaning.origin == Origin::Stored
            && array.shape.len() == 1
        {
            array.shape.push(1);
        }
        if let Form::One(item) = meaning.form {
            let stack = Array::stack([item.array()].into_iter());
            meaning.form = Form::Many { items: vec![item], stack };
        }
        self.value_of(meaning)
    }

    /// Its values as one array of uint8, if each is one byte, however few or printable they are.
    pub(super) fn octets(&self) -> Option<TypedValue<'r>> {
        Some(TypedValue::Array(TypedArray::new(octets_of(&self.feature.value)?)))
    }

    pub(super) fn role(&self) -> Role {
        self.message.role_of(self.feature)
    }

    /// Its numbers or bytes values as they are stored, whatever they mean.
    pub(super) fn uninterpreted(&self) -> TypedValue<'r> {
        let value = &self.feature.value;
        match value {
            Value::List(list) => as_stored(list),
            Value::Steps(steps) if steps.iter().all(|step| matches!(step, List::Bytes(_))) => {
                by_step(value, steps.iter().flat_map(List::strings).map(TypedValue::Bytes))
            }
            Value::Steps(steps) => TypedValue::List(steps.iter().map(as_stored).collect()),
        }
    }

    fn meaning(&self) -> Meaning<'r> {
        interpret(self.message, self.feature, self.rules)
    }

    fn value_of(&self, meaning: Meaning<'r>) -> Option<TypedValue<'r>> {
        let value = &self.feature.value;
        Some(match meaning.form {
            Form::Nothing => return None,
            Form::Numbers(array) | Form::Octets(array) | Form::Many { stack: Some(array), .. } => {
                TypedValue::Array(TypedArray::new(array))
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
    TypedValue::Array(TypedArray::of_list(list, dtype))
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
        | Content::Strings { array, .. } => TypedValue::Array(TypedArray::new(array)),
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
