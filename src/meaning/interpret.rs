//! Deciding what a feature means.

use std::fmt::Display;

use super::declaration::{Declaration, DeclaredArray, Dim, Spec};
use super::signature::{self, KnownFile};
use super::tensor::Tensor;
use super::{
    Array, Content, DType, Data, FileType, Form, Item, Meaning, Note, Origin, PictureFormat, Rules, Shape,
    octets_of, siblings, wording,
};
use crate::message::{Feature, Kind, List, Message, Role, Value};
use crate::runtime::{limits, text};

/// Whether bytes announce themselves as a file or a tensor.
pub fn is_value(bytes: &[u8]) -> bool {
    signature::recognise(bytes).is_some() || Tensor::parse(bytes).is_some()
}

/// A value that is text whatever its siblings say, unless it is declared or its key is named like pixels.
#[inline]
pub fn as_plain_words(stored: &[u8]) -> Option<&str> {
    if is_value(stored) { None } else { wording::as_words(stored) }
}

/// The pixels of a picture's file, if they can be made.
pub fn pixels_of(file: &[u8]) -> Option<Array<'_>> {
    let pixels = Array::decoded(signature::recognise(file)?.picture?, file);
    if pixels.excess().is_none() { Some(pixels) } else { None }
}

/// The meaning of each of a message's features.
pub fn interpret_all<'a>(message: &Message<'a>, rules: &Rules) -> Vec<Meaning<'a>> {
    let mut files_left = limits::FILES_IN_RECORD;
    // What is derived takes no files away from what is stored.
    let mut derived_files_left = limits::FILES_IN_RECORD;
    let mut meanings = Vec::with_capacity(message.features.len());
    for (position, feature) in message.features.iter().enumerate() {
        let is_derived = message.role(position).is_derived();
        let files_left = if is_derived { &mut derived_files_left } else { &mut files_left };
        meanings.push(Interpreter::new(message, feature, rules, files_left).run());
    }
    meanings
}

/// The meaning of one feature.
pub fn interpret<'a>(message: &Message<'a>, feature: &Feature<'a>, rules: &Rules) -> Meaning<'a> {
    let mut files_left = limits::FILES_IN_RECORD;
    Interpreter::new(message, feature, rules, &mut files_left).run()
}

/// Works out one feature's form, and gathers its origin and its note on the way.
struct Interpreter<'r, 'a> {
    message: &'r Message<'a>,
    feature: &'r Feature<'a>,
    rules: &'r Rules,
    /// Its own key or, if it is stacked, that of its first step.
    described_key: &'a [u8],
    declared: Declaration<&'r Spec>,
    /// How many values of the record may still get a file each.
    files_left: &'r mut usize,
    origin: Origin,
    note: Option<Note>,
}

impl<'r, 'a> Interpreter<'r, 'a> {
    fn new(
        message: &'r Message<'a>,
        feature: &'r Feature<'a>,
        rules: &'r Rules,
        files_left: &'r mut usize,
    ) -> Self {
        let (described_key, declared) = match message.first_steps.get(feature.key) {
            Some(&first_step) => (first_step, rules.declaration_of_all(&[first_step, feature.key])),
            None => (feature.key, rules.declaration(feature.key)),
        };
        Self {
            message,
            feature,
            rules,
            described_key,
            declared,
            files_left,
            origin: Origin::Stored,
            note: None,
        }
    }

    fn run(mut self) -> Meaning<'a> {
        let Feature { key, value } = self.feature;
        let mut kinds = value.lists().iter().filter_map(List::kind);
        let is_list = self.declared.is_list || value.is_steps() || key.starts_with(b"image/object/");
        let form = match kinds.next() {
            None => Form::Nothing,
            Some(first) if kinds.any(|kind| kind != first) => {
                self.note = Some(Note::Misfit("its steps are of several kinds".into()));
                Form::Unsorted
            }
            Some(Kind::Bytes) => self.byte_strings(is_list),
            Some(kind) => self.numbers(kind),
        };
        let mut meaning = Meaning {
            form,
            origin: self.origin,
            is_list,
            sample_rate: None,
            clip_rate: None,
            note: self.note,
        };
        let is_stack = matches!(meaning.form, Form::Many { .. });
        if !is_stack && meaning.array().is_some_and(Array::is_sound) {
            meaning.sample_rate =
                self.declared.sample_rate.or_else(|| siblings::sample_rate(self.message, key));
        }
        if meaning.origin == Origin::Metadata
            && meaning.sample_rate.is_none()
            && let Some(format) = self.rules.metadata.clips.get(*key)
        {
            format.apply(&mut meaning, self.files_left);
        }
        meaning
    }

    fn numbers(&mut self, kind: Kind) -> Form<'a> {
        let value = &self.feature.value;
        let lists = value.lists();
        let length = lists[0].len();
        let is_even = lists.iter().all(|list| list.len() == length);
        let mut array = Array {
            dtype: kind.into(),
            shape: Shape::from_slice(&[length as u64]),
            data: Data::Numbers(value.clone()),
        };
        match self.declared.spec {
            Spec::Array(declared) => self.fit_numbers(declared, is_even, &mut array),
            Spec::Shape(dims) => self.fit_numbers(&self.with_shape(dims, array.dtype), is_even, &mut array),
            Spec::Text | Spec::Bytes | Spec::Picture(_) | Spec::Message(_) => {
                self.note_misfit("it holds numbers, not bytes");
            }
            Spec::Any | Spec::TextIfUtf8 => {
                if let Some(shape) = self.rules.patch_shape(length as u64) {
                    array.shape = shape;
                    self.origin = Origin::Metadata;
                }
            }
        }
        if !is_even {
            let total = lists.iter().map(|list| list.len() as u64).sum();
            array.shape = Shape::from_slice(&[total]);
            return Form::Ragged(array);
        }
        if let Value::Steps(steps) = value {
            if length == 1 && self.has_steps_of_our_making() {
                array.shape.clear();
            }
            array.shape.insert(0, steps.len() as u64);
        }
        Form::Numbers(array)
    }

    /// If so, one number in each step needs no axis of its own.
    fn has_steps_of_our_making(&self) -> bool {
        self.origin == Origin::Stored
            && !self.declared.is_list
            && self.message.role_of(self.feature) != Role::Stored
    }

    fn fit_numbers(&mut self, declared: &DeclaredArray, is_even: bool, array: &mut Array) {
        match declared.fit_numbers(self.feature.value.lists(), is_even, self.declared.origin, self.message) {
            Ok(shape) => {
                array.dtype = declared.dtype;
                array.shape = shape;
                self.origin = self.declared.origin;
            }
            Err(reason) => self.note_misfit(reason),
        }
    }

    fn with_shape(&self, dims: &[Dim], dtype: DType) -> DeclaredArray {
        self.rules.array_with_shape(self.described_key, dims, dtype)
    }

    /// Raw bytes are uint8, unless something else has been said.
    fn bytes_with_shape(&self, dims: &[Dim]) -> DeclaredArray {
        self.with_shape(dims, siblings::stated_dtype(self.message, self.described_key).unwrap_or(DType::U8))
    }

    fn byte_strings(&mut self, is_list: bool) -> Form<'a> {
        let lists = self.feature.value.lists();
        let count: usize = lists.iter().map(List::len).sum();
        if count == 1
            && !is_list
            && let Some(stored) = lists[0].strings().next()
        {
            let item = self.item(stored, 0);
            return if is_text(&item) { Form::Text } else { Form::One(item) };
        }
        if count == 0
            && let Some(stack) = self.declared.spec.empty_stack()
        {
            self.origin = self.declared.origin;
            return Form::Many { items: Vec::new(), stack: Some(stack) };
        }
        if count > 1
            && let Some(octets) = octets_of(&self.feature.value)
            && let Some(array) = self.as_one_array(octets)
        {
            return Form::Octets(array);
        }
        self.list_of_strings(count)
    }

    /// None if the bytes are letters, or what has been declared is meant for each of them.
    fn as_one_array(&mut self, octets: Array<'a>) -> Option<Array<'a>> {
        let declared = match self.declared.spec {
            Spec::Any if self.declared.sample_rate.is_none() => {
                let are_letters = self.feature.value.lists()[0].strings().all(wording::is_text);
                return (!are_letters).then_some(octets);
            }
            Spec::Array(declared) if declared.encoding.is_none() => declared.clone(),
            Spec::Shape(dims) => self.bytes_with_shape(dims),
            _ => return None,
        };
        if declared.shape_of_bytes(1, 0, self.message).is_ok() {
            return None;
        }
        match declared.shape_of_bytes(octets.size(), 0, self.message) {
            Ok(shape) => {
                self.origin = self.declared.origin;
                Some(Array { dtype: declared.dtype, shape, ..octets })
            }
            Err(reason) => {
                self.note_misfit(reason);
                Some(octets)
            }
        }
    }

    /// Lists of words can be very long, so nothing is collected until some value is not text.
    fn list_of_strings(&mut self, count: usize) -> Form<'a> {
        let value = &self.feature.value;
        let strings = || value.lists().iter().flat_map(List::strings);

        // The values' own files are set aside first, so that tensors among them share only the rest.
        let files_before = *self.files_left;
        *self.files_left = files_before.saturating_sub(count);

        let mut unread = strings().enumerate();
        let (leading_texts, first_other) = loop {
            let Some((index, stored)) = unread.next() else {
                *self.files_left = files_before;
                return Form::Text;
            };
            let item = self.item(stored, index);
            if !is_text(&item) {
                break (index, item);
            }
        };
        if count > files_before {
            *self.files_left = files_before;
            self.note_too_many_files();
            return Form::Unsorted;
        }

        let mut items = Vec::with_capacity(count);
        items.extend(strings().take(leading_texts).map(|stored| Item { stored, content: Content::Text }));
        items.push(first_other);
        for (index, stored) in unread {
            items.push(self.item(stored, index));
        }
        if are_raw_values(&items) {
            for item in &mut items {
                item.content = Content::Opaque;
            }
        }
        let stack = Array::stack(items.iter().map(Item::array)).and_then(|stack| stack.by_step(value));
        Form::Many { items, stack }
    }

    /// What one value is. The order here is the order in the manual.
    fn item(&mut self, stored: &'a [u8], index: usize) -> Item<'a> {
        let content = self
            .as_declared(stored, index)
            .or_else(|| self.as_file(stored))
            .or_else(|| self.as_tensor(stored))
            .or_else(|| self.as_siblings_state(stored))
            .or_else(|| as_plain_text(stored))
            .or_else(|| self.as_broken_picture(stored))
            .unwrap_or(Content::Opaque);
        Item { stored, content }
    }

    fn as_declared(&mut self, stored: &'a [u8], index: usize) -> Option<Content<'a>> {
        let outcome = match self.declared.spec {
            Spec::Any if self.declared.sample_rate.is_some() => Ok(as_raw_samples(stored)?),
            Spec::Any => return None,
            Spec::TextIfUtf8 => return str::from_utf8(stored).ok().map(|_| Content::Text),
            Spec::Bytes => Ok(Content::Opaque),
            Spec::Text if str::from_utf8(stored).is_ok() => Ok(Content::Text),
            Spec::Text => Err("it is not UTF-8".into()),
            Spec::Array(declared) => declared.fit_bytes(stored, index, self.message).map(Content::Array),
            Spec::Shape(dims) => self.in_shape(dims, stored, index).map(Content::Array),
            Spec::Message(_) if stored.is_empty() || self.message.has_inner_fields(self.described_key) => {
                Ok(Content::Opaque)
            }
            Spec::Message(_) => Err("it does not read as such a message".into()),
            Spec::Picture(declared) => {
                let Content::File { file_type, file, pixels: Some(pixels) } = self.as_file(stored)? else {
                    return None;
                };
                declared.fit(pixels).map(|pixels| Content::File { file_type, file, pixels: Some(pixels) })
            }
        };
        match outcome {
            Ok(content) => {
                self.origin = self.declared.origin;
                Some(content)
            }
            Err(reason) => {
                self.note_misfit(reason);
                None
            }
        }
    }

    fn in_shape(&self, dims: &[Dim], stored: &'a [u8], index: usize) -> Result<Array<'a>, String> {
        let tensor = Tensor::parse(stored).filter(|tensor| tensor.strings().is_none());
        let Some(mut array) = tensor.map(|tensor| tensor.array()).filter(|array| array.excess().is_none())
        else {
            let fitted = self.bytes_with_shape(dims).fit_bytes(stored, index, self.message);
            return fitted.map_err(|reason| format!("{reason}; raw bytes may need a type before the shape"));
        };
        array.shape = self.with_shape(dims, array.dtype).shape(array.elements(), index, self.message)?;
        Ok(array)
    }

    fn as_file(&mut self, file: &'a [u8]) -> Option<Content<'a>> {
        let KnownFile { file_type, picture } = signature::recognise(file)?;
        self.origin = self.origin.max(Origin::Header);
        let pixels = picture.and_then(|picture| self.within_limits(Array::decoded(picture, file)));
        Some(Content::File { file_type, file, pixels })
    }

    fn as_tensor(&mut self, stored: &'a [u8]) -> Option<Content<'a>> {
        let tensor = Tensor::parse(stored)?;
        let Some(array) = self.within_limits(tensor.array()) else { return Some(Content::Opaque) };
        self.origin = self.origin.max(Origin::Tensor);
        match tensor.strings() {
            Some(strings) => Some(self.string_tensor(array, strings)),
            None => Some(Content::Array(array)),
        }
    }

    fn string_tensor(&mut self, array: Array<'a>, elements: impl Iterator<Item = &'a [u8]>) -> Content<'a> {
        let Some(files_left) = self.files_left.checked_sub(array.elements() as usize) else {
            self.note_too_many_files();
            return Content::Opaque;
        };
        *self.files_left = files_left;

        let mut strings: Vec<Item> = elements.map(|stored| self.tensor_element(stored)).collect();
        // A scalar that wraps a file is that file.
        if array.shape.is_empty()
            && let Some(file) = strings.pop_if(|item| matches!(item.content, Content::File { .. }))
        {
            return file.content;
        }
        Content::Strings { array, strings }
    }

    fn tensor_element(&mut self, stored: &'a [u8]) -> Item<'a> {
        let content = self.as_file(stored).or_else(|| as_plain_text(stored)).unwrap_or(Content::Opaque);
        Item { stored, content }
    }

    fn as_siblings_state(&mut self, stored: &'a [u8]) -> Option<Content<'a>> {
        let array = siblings::stated_array(self.message, self.described_key, stored)?;
        self.origin = self.origin.max(Origin::Siblings);
        Some(Content::Array(array))
    }

    fn as_broken_picture(&mut self, stored: &'a [u8]) -> Option<Content<'a>> {
        let format = PictureFormat::by_magic_alone(stored)?;
        self.note = Some(Note::BrokenPicture);
        Some(Content::File { file_type: FileType::Picture(format), file: stored, pixels: None })
    }

    fn within_limits(&mut self, array: Array<'a>) -> Option<Array<'a>> {
        if let Some(reason) = array.excess() {
            self.note = Some(Note::OverLimit(reason));
            return None;
        }
        Some(array)
    }

    fn note_too_many_files(&mut self) {
        let limit = text::grouped(limits::FILES_IN_RECORD as u64);
        let reason = format!("over the limit of {limit} files for the values of a record");
        self.note = Some(Note::OverLimit(reason));
    }

    /// An earlier note stands, so that a list is explained by its first misfit.
    fn note_misfit(&mut self, reason: impl Display) {
        if self.note.is_none() {
            let spec = self.declared.spec;
            let origin = self.rules.name_of(self.declared.origin);
            self.note = Some(Note::Misfit(format!("{spec}, from {origin}, does not fit: {reason}")));
        }
    }
}

fn is_text(item: &Item) -> bool {
    matches!(item.content, Content::Text)
}

fn as_plain_text(stored: &[u8]) -> Option<Content<'static>> {
    wording::is_text(stored).then_some(Content::Text)
}

/// Bytes that have a sample rate and no header are 16-bit samples.
fn as_raw_samples(stored: &[u8]) -> Option<Content<'_>> {
    if is_value(stored) || !stored.len().is_multiple_of(2) {
        return None;
    }
    let samples = stored.len() as u64 / 2;
    Some(Content::Array(Array::raw(DType::I16, &[samples], stored)))
}

/// Whether these are raw values of one size, of which some may be printable by chance.
fn are_raw_values(items: &[Item]) -> bool {
    let is_opaque = |item: &Item| matches!(item.content, Content::Opaque);
    let Some(raw) = items.iter().find(|item| is_opaque(item)) else { return false };
    items.iter().all(|item| item.stored.len() == raw.stored.len() && (is_opaque(item) || is_text(item)))
}
