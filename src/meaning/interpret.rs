//! Deciding what a feature means.

use std::fmt::Display;

use super::declaration::{Declaration, Spec};
use super::{
    Array, Content, DType, Data, FileType, Form, Item, Meaning, Note, Origin, PictureFormat, Rules, Shape,
    siblings, signature, tensor,
};
use crate::message::{Feature, Kind, List, Message, Value, as_text};
use crate::runtime::{limits, text};

/// Whether bytes announce themselves as a file or a tensor.
pub fn is_value(bytes: &[u8]) -> bool {
    signature::recognise(bytes).is_some() || tensor::Tensor::parse(bytes).is_some()
}

/// The meaning of each of a message's features.
pub fn interpret_all<'a>(message: &Message<'a>, rules: &Rules) -> Vec<Meaning<'a>> {
    let mut room = limits::FILES_IN_RECORD;
    message
        .features
        .iter()
        .map(|feature| Interpreter::new(message, feature, rules, &mut room).run())
        .collect()
}

/// The meaning of one feature.
pub fn interpret<'a>(message: &Message<'a>, feature: &Feature<'a>, rules: &Rules) -> Meaning<'a> {
    Interpreter::new(message, feature, rules, &mut { limits::FILES_IN_RECORD }).run()
}

struct Interpreter<'r, 'a> {
    message: &'r Message<'a>,
    feature: &'r Feature<'a>,
    rules: &'r Rules,
    declared: Declaration<&'r Spec>,
    /// How many values of the record may still get a file each.
    room: &'r mut usize,
    origin: Origin,
    note: Option<Note>,
}

impl<'r, 'a> Interpreter<'r, 'a> {
    fn new(
        message: &'r Message<'a>,
        feature: &'r Feature<'a>,
        rules: &'r Rules,
        room: &'r mut usize,
    ) -> Self {
        let declared = rules.declaration(feature.key);
        Self { message, feature, rules, declared, room, origin: Origin::Stored, note: None }
    }

    fn run(mut self) -> Meaning<'a> {
        let Feature { key, value } = self.feature;
        let is_list = self.declared.is_list || value.is_steps() || key.starts_with(b"image/object/");
        let mut kinds = value.lists().iter().filter_map(List::kind);
        let form = match kinds.next() {
            None => Form::Nothing,
            Some(first) if kinds.any(|kind| kind != first) => {
                self.note = Some(Note::Misfit("its steps are of several kinds".into()));
                Form::Unsorted
            }
            Some(Kind::Bytes) => self.byte_strings(is_list),
            Some(kind) => self.numbers(kind),
        };
        let mut meaning = Meaning { form, origin: self.origin, is_list, sample_rate: None, note: self.note };
        if meaning.array().is_some_and(Array::is_sound) && !matches!(meaning.form, Form::Many { .. }) {
            meaning.sample_rate =
                self.declared.sample_rate.or_else(|| siblings::sample_rate(self.message, key));
        }
        meaning
    }

    fn numbers(&mut self, kind: Kind) -> Form<'a> {
        let value = &self.feature.value;
        let lists = value.lists();
        let (length, total) = (lists[0].len() as u64, lists.iter().map(|list| list.len() as u64).sum());
        let is_even = lists.iter().all(|list| list.len() as u64 == length);
        let mut array = Array {
            dtype: kind.into(),
            shape: Shape::from_slice(&[length]),
            data: Data::Numbers(value.clone()),
        };
        match self.declared.spec {
            Spec::Array(spec) => match spec.fit_numbers(lists, is_even, self.message) {
                Ok(shape) => {
                    (array.dtype, array.shape, self.origin) = (spec.dtype, shape, self.declared.origin)
                }
                Err(reason) => self.misfit(reason),
            },
            Spec::Text | Spec::Bytes | Spec::Picture(_) => self.misfit("it holds numbers, not bytes"),
            Spec::Any => {
                if let Some(shape) = self.rules.patch_shape(length) {
                    (array.shape, self.origin) = (shape, Origin::Metadata);
                }
            }
        }
        if !is_even {
            return Form::Ragged(Array { shape: Shape::from_slice(&[total]), ..array });
        }
        if let Value::Steps(steps) = value {
            array.shape.insert(0, steps.len() as u64);
        }
        Form::Numbers(array)
    }

    fn byte_strings(&mut self, is_list: bool) -> Form<'a> {
        let lists = self.feature.value.lists();
        let values = || lists.iter().flat_map(List::strings).enumerate();
        let count: usize = lists.iter().map(List::len).sum();
        if count == 1 && !is_list {
            let item = values().next().map(|(index, stored)| self.item(stored, index));
            return item.filter(|item| !matches!(item.content, Content::Text)).map_or(Form::Text, Form::One);
        }
        if count == 0
            && let Some(stack) = self.declared.spec.empty_stack()
        {
            self.origin = self.declared.origin;
            return Form::Many { items: Vec::new(), stack: Some(stack) };
        }
        // Text is told first without collecting, because lists of words can be very long.
        let room = *self.room;
        if values().all(|(index, stored)| matches!(self.item(stored, index).content, Content::Text)) {
            return Form::Text;
        }
        *self.room = room;
        if !self.take_room(count as u64) {
            return Form::Unsorted;
        }
        let mut items: Vec<Item> = values().map(|(index, stored)| self.item(stored, index)).collect();
        // Among raw values, one that happens to be printable is raw too.
        let is_raw = |item: &Item| matches!(item.content, Content::Opaque);
        let raw_size = items.iter().find(|item| is_raw(item)).map(|item| item.stored.len());
        if items.iter().all(|item| {
            Some(item.stored.len()) == raw_size && (is_raw(item) || matches!(item.content, Content::Text))
        }) {
            items.iter_mut().for_each(|item| item.content = Content::Opaque);
        }
        let stack =
            Array::stack(items.iter().map(Item::array)).and_then(|stack| stack.by_step(&self.feature.value));
        Form::Many { items, stack }
    }

    /// What one value is. The order here is the order in the manual.
    fn item(&mut self, stored: &'a [u8], index: usize) -> Item<'a> {
        let content = self
            .as_declared(stored, index)
            .or_else(|| self.as_file(stored))
            .or_else(|| self.as_tensor(stored))
            .or_else(|| self.as_raw_pixels(stored))
            .or_else(|| as_text(stored).map(|_| Content::Text))
            .or_else(|| self.as_broken_picture(stored))
            .unwrap_or(Content::Opaque);
        Item { stored, content }
    }

    fn as_declared(&mut self, stored: &'a [u8], index: usize) -> Option<Content<'a>> {
        let outcome = match self.declared.spec {
            Spec::Any
                if self.declared.sample_rate.is_some()
                    && !is_value(stored)
                    && stored.len().is_multiple_of(2) =>
            {
                Ok(Content::Array(Array::raw(DType::I16, &[stored.len() as u64 / 2], stored)))
            }
            Spec::Any => return None,
            Spec::Bytes => Ok(Content::Opaque),
            Spec::Text => str::from_utf8(stored).map(|_| Content::Text).map_err(|_| "it is not UTF-8".into()),
            Spec::Array(spec) => spec.fit_bytes(stored, index, self.message).map(Content::Array),
            Spec::Picture(spec) => {
                let Content::File { file_type, file, pixels: Some(pixels) } = self.as_file(stored)? else {
                    return None;
                };
                spec.fit(pixels).map(|pixels| Content::File { file_type, file, pixels: Some(pixels) })
            }
        };
        let content = outcome.map_err(|reason| self.misfit(reason)).ok()?;
        self.origin = self.declared.origin;
        Some(content)
    }

    fn as_file(&mut self, bytes: &'a [u8]) -> Option<Content<'a>> {
        let (file_type, picture) = signature::recognise(bytes)?;
        self.origin = self.origin.max(Origin::Header);
        let pixels = picture.and_then(|picture| self.within_limits(Array::decoded(picture, bytes)));
        Some(Content::File { file_type, file: bytes, pixels })
    }

    fn as_tensor(&mut self, stored: &'a [u8]) -> Option<Content<'a>> {
        let tensor = tensor::Tensor::parse(stored)?;
        let Some(array) = self.within_limits(tensor.array()) else { return Some(Content::Opaque) };
        self.origin = self.origin.max(Origin::Tensor);
        let Some(strings) = tensor.strings() else { return Some(Content::Array(array)) };
        if !self.take_room(array.elements()) {
            return Some(Content::Opaque);
        }
        let mut element = |stored| {
            let text = || as_text(stored).map(|_| Content::Text);
            Item { stored, content: self.as_file(stored).or_else(text).unwrap_or(Content::Opaque) }
        };
        let mut items: Vec<Item> = strings.map(&mut element).collect();
        // A scalar that wraps a file is that file.
        let is_file =
            |item: &mut Item| array.shape.is_empty() && matches!(item.content, Content::File { .. });
        Some(
            items
                .pop_if(is_file)
                .map_or_else(|| Content::Strings { array, strings: items }, |file| file.content),
        )
    }

    fn as_raw_pixels(&mut self, stored: &'a [u8]) -> Option<Content<'a>> {
        let shape = siblings::uint8_shape(self.message, self.feature.key, stored)?;
        self.origin = self.origin.max(Origin::Siblings);
        Some(Content::Array(Array::raw(DType::U8, &shape, stored)))
    }

    fn as_broken_picture(&mut self, stored: &'a [u8]) -> Option<Content<'a>> {
        let format = PictureFormat::by_magic_alone(stored)?;
        self.note = Some(Note::BrokenPicture);
        Some(Content::File { file_type: FileType::Picture(format), file: stored, pixels: None })
    }

    fn take_room(&mut self, files: u64) -> bool {
        let left = self.room.checked_sub(files as usize).inspect(|&left| *self.room = left);
        if left.is_none() {
            let limit = text::grouped(limits::FILES_IN_RECORD as u64);
            self.note =
                Some(Note::OverLimit(format!("over the limit of {limit} files for the values of a record")));
        }
        left.is_some()
    }

    fn within_limits(&mut self, array: Array<'a>) -> Option<Array<'a>> {
        match array.excess() {
            None => Some(array),
            Some(reason) => {
                self.note = Some(Note::OverLimit(reason));
                None
            }
        }
    }

    fn misfit(&mut self, reason: impl Display) {
        let (spec, origin) = (self.declared.spec, self.declared.origin.name());
        self.note
            .get_or_insert_with(|| Note::Misfit(format!("{spec}, from {origin}, does not fit: {reason}")));
    }
}
