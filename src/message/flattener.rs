//! Walking a message of any type, to give each of its fields a key.

use std::collections::BTreeMap;

use prost_reflect::{FieldDescriptor, Kind as FieldType, MessageDescriptor};

use super::evidence::{is_plain_text, is_plausible_message};
use super::flattened::Flattened;
use super::folding::{Held, Items, has_repeats};
use super::parser::{RecordLimit, Refusal};
use super::wire::{self, Field, Malformed, Wire};
use super::{Arena, Feature, Kind, List, Value, example, scalars};
use crate::runtime::limits;

// The fields of a map's entry.
const KEY: u32 = 1;
const VALUE: u32 = 2;

/// What becomes of the items of a repeated message.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    Folded,
    /// Each has keys of its own, under its index.
    Positional,
}

/// Where in a record some messages are.
pub(super) struct Path {
    pub key: Vec<u8>,
    /// The number of messages around them.
    pub depth: usize,
}

/// Its methods add the features of one field, for all the items that may have that field.
pub(super) struct Flattener<'a> {
    pub out: Flattened<'a>,
    /// Some repeated message has had items.
    pub has_met_repeats: bool,
    repeats: Repeats,
    is_value: fn(&[u8]) -> bool,
    field_count: usize,
}

impl Path {
    fn join(&self, part: impl AsRef<[u8]>) -> Self {
        let separator: &[u8] = if self.key.is_empty() { b"" } else { b"/" };
        Self { key: [&self.key, separator, part.as_ref()].concat(), depth: self.depth }
    }

    fn field(&self, name: impl AsRef<[u8]>) -> Self {
        Self { depth: self.depth + 1, ..self.join(name) }
    }
}

impl<'a> Flattener<'a> {
    pub fn new(repeats: Repeats, is_value: fn(&[u8]) -> bool, arena: &'a Arena) -> Self {
        Self { out: Flattened::new(arena), has_met_repeats: false, repeats, is_value, field_count: 0 }
    }

    /// Adds all fields of the items: by name where there is a descriptor, else by number.
    pub fn add_items(
        &mut self,
        items: &Items<'a>,
        descriptor: Option<&MessageDescriptor>,
        path: &Path,
    ) -> Result<(), Refusal> {
        let type_name = descriptor.map(MessageDescriptor::full_name);
        // A tensor stays whole, to be read as an array like any serialized tensor.
        if path.depth > limits::DEPTH || type_name == Some("tensorflow.TensorProto") {
            return self.add_strings(items, &items.contents, path);
        }
        if type_name == Some("tensorflow.Example") {
            return self.add_examples(items, path);
        }

        let mut by_number = self.values_by_number(items)?;
        if let Some(descriptor) = descriptor {
            for field in descriptor.fields() {
                let values = by_number.remove(&field.number()).unwrap_or_default();
                self.add_named_field(items, &field, &values, &path.field(field.name()))?;
            }
        }
        for (number, values) in by_number {
            self.add_numbered_field(items, &values, &path.field(number.to_string()))?;
        }
        Ok(())
    }

    fn values_by_number(&mut self, items: &Items<'a>) -> Result<BTreeMap<u32, Vec<Held<Wire<'a>>>>, Refusal> {
        let mut by_number = BTreeMap::<_, Vec<_>>::new();
        for &Held { item, value: content } in &items.contents {
            for field in wire::fields(content) {
                let Field { number, value } = field?;
                by_number.entry(number).or_default().push(Held { item, value });
                self.count_field()?;
            }
        }
        Ok(by_number)
    }

    fn count_field(&mut self) -> Result<(), Refusal> {
        self.field_count += 1;
        RecordLimit::Fields.check(self.field_count)
    }

    fn add_examples(&mut self, items: &Items<'a>, path: &Path) -> Result<(), Refusal> {
        let mut by_key = BTreeMap::<&[u8], Vec<Held<List>>>::new();
        for &Held { item, value: content } in &items.contents {
            for Feature { key, value } in example::parse(content, self.out.arena)?.features {
                self.count_field()?;
                match value {
                    _ if !items.is_folded() => self.out.add(path.join(key).key, value)?,
                    Value::List(list) => by_key.entry(key).or_default().push(Held { item, value: list }),
                    Value::Steps(_) => return Err(Refusal::Mismatch),
                }
            }
        }
        for (key, held) in by_key {
            self.out.reserve_lists(items)?;
            let last_of = |own: &[Held<List<'a>>]| own.last().map_or(List::Unset, |last| last.value);
            let lists: Vec<List> = items.by_item(&held).map(last_of).collect();
            // Writers give an empty list whatever kind is at hand.
            let kind = lists.iter().find(|list| !list.is_empty()).and_then(List::kind);
            self.out.add_lists(items, kind.unwrap_or(Kind::Bytes), &lists, &path.join(key).key)?;
        }
        Ok(())
    }

    fn add_named_field(
        &mut self,
        items: &Items<'a>,
        field: &FieldDescriptor,
        values: &[Held<Wire<'a>>],
        path: &Path,
    ) -> Result<(), Refusal> {
        let is_repeated = field.is_list() || field.is_map();
        let winners = || if is_repeated { values.to_vec() } else { last_of_each_item(values) };
        match field.kind() {
            FieldType::Message(_) | FieldType::String | FieldType::Bytes if values.is_empty() => Ok(()),
            FieldType::Message(_) if field.is_group() => Ok(()),
            FieldType::Message(inner) => {
                let contents = all_bytes(values).ok_or(Malformed)?;
                if field.is_map() {
                    return self.add_map(items, &contents, &inner, path);
                }
                self.add_messages(items, &contents, is_repeated, Some(&inner), path)
            }
            FieldType::String | FieldType::Bytes => {
                self.add_strings(items, &all_bytes(&winners()).ok_or(Malformed)?, path)
            }
            _ if values.is_empty() && field.supports_presence() => Ok(()),
            number_type => {
                let absence =
                    if is_repeated || !is_zero_if_absent(field) { Absence::Empty } else { Absence::Zero };
                self.add_numbers(items, &number_type, &winners(), absence, path)
            }
        }
    }

    fn add_map(
        &mut self,
        items: &Items<'a>,
        entries: &[Held<&'a [u8]>],
        entry_type: &MessageDescriptor,
        path: &Path,
    ) -> Result<(), Refusal> {
        let key_type = entry_type.map_entry_key_field().kind();
        let mut by_key = BTreeMap::<Vec<u8>, Vec<_>>::new();
        for &entry in entries {
            by_key.entry(map_key(&key_type, entry.value)?).or_default().push(entry);
        }
        let value_field = entry_type.map_entry_value_field();
        for (key, entries) in by_key {
            let entries = items.single(&last_of_each_item(&entries));
            let values = self.values_by_number(&entries)?.remove(&VALUE).unwrap_or_default();
            self.add_named_field(&entries, &value_field, &values, &path.field(key))?;
        }
        Ok(())
    }

    /// With no schema, a length-delimited value is a message if it reads as one, and else a string.
    fn add_numbered_field(
        &mut self,
        items: &Items<'a>,
        values: &[Held<Wire<'a>>],
        path: &Path,
    ) -> Result<(), Refusal> {
        let is_repeated = has_repeats(values);
        let Some(contents) = all_bytes(values) else {
            let number_type =
                values.iter().find_map(|held| scalars::guess_type(&held.value)).ok_or(Malformed)?;
            let has_packed_runs = values.iter().any(|held| held.value.bytes().is_some());
            let absence = if is_repeated || has_packed_runs { Absence::Empty } else { Absence::Zero };
            return self.add_numbers(items, &number_type, values, absence, path);
        };
        if !self.look_like_messages(&contents) {
            return self.add_strings(items, &contents, path);
        }
        let count_before = self.out.features.len();
        let outcome = self.add_messages(items, &contents, is_repeated, None, path);
        if matches!(outcome, Err(Refusal::Mismatch)) {
            self.out.features.truncate(count_before);
            return self.add_strings(items, &contents, path);
        }
        outcome
    }

    fn look_like_messages(&self, contents: &[Held<&[u8]>]) -> bool {
        let may_be = |bytes: &[u8]| is_plausible_message(bytes) && !(self.is_value)(bytes);
        contents.iter().all(|held| may_be(held.value))
            && !contents.iter().all(|held| is_plain_text(held.value))
    }

    /// Adds a field of the items whose values are messages themselves.
    pub fn add_messages(
        &mut self,
        items: &Items<'a>,
        contents: &[Held<&'a [u8]>],
        is_repeated: bool,
        descriptor: Option<&MessageDescriptor>,
        path: &Path,
    ) -> Result<(), Refusal> {
        self.has_met_repeats |= is_repeated;
        if is_repeated && self.repeats == Repeats::Positional {
            for (index, content) in contents.iter().enumerate() {
                self.add_items(&Items::one(content.value), descriptor, &path.join(index.to_string()))?;
            }
            return Ok(());
        }
        if items.is_nested {
            self.out.reserve_lists(items)?;
            self.out.add_lengths(items, items.by_item(contents).map(<[_]>::len), &path.key)?;
        }
        let inner_items = if is_repeated { items.repeated(contents) } else { items.single(contents) };
        self.add_items(&inner_items, descriptor, path)
    }

    fn add_strings(
        &mut self,
        items: &Items<'a>,
        strings: &[Held<&'a [u8]>],
        path: &Path,
    ) -> Result<(), Refusal> {
        self.out.reserve_lists(items)?;
        let mut lists = Vec::new();
        for own in items.by_item(strings) {
            let own: Vec<&[u8]> = own.iter().map(|held| held.value).collect();
            lists.push(List::of_strings(&own, self.out.arena));
        }
        self.out.add_lists(items, Kind::Bytes, &lists, &path.key)
    }

    fn add_numbers(
        &mut self,
        items: &Items<'a>,
        number_type: &FieldType,
        values: &[Held<Wire>],
        absence: Absence,
        path: &Path,
    ) -> Result<(), Refusal> {
        self.out.reserve_lists(items)?;
        let kind = scalars::nearest_kind(number_type);
        let lists = self.out.number_lists(kind, items.by_item(values), |own, packed| {
            if own.is_empty() && absence == Absence::Zero {
                scalars::pack_zero(number_type, packed);
            }
            for held in own {
                scalars::pack(number_type, held.value, packed)?;
            }
            Ok(())
        })?;
        self.out.add_lists(items, kind, &lists, &path.key)
    }
}

/// What an item has of a field of numbers that it lacks.
#[derive(Clone, Copy, PartialEq)]
enum Absence {
    /// A zero is left off the wire.
    Zero,
    Empty,
}

fn is_zero_if_absent(field: &FieldDescriptor) -> bool {
    field.containing_oneof().is_none() && field.field_descriptor_proto().default_value.is_none()
}

/// Of several values for a single string or number, the last wins.
fn last_of_each_item<T: Copy>(values: &[Held<T>]) -> Vec<Held<T>> {
    values.chunk_by(|a, b| a.item == b.item).map(|own| own[own.len() - 1]).collect()
}

/// The contents of the values, if all are length-delimited.
fn all_bytes<'a>(values: &[Held<Wire<'a>>]) -> Option<Vec<Held<&'a [u8]>>> {
    values.iter().map(|held| Some(Held { item: held.item, value: held.value.bytes()? })).collect()
}

/// The key of a map's entry as a part of a path. A key that is left off the wire is empty, or zero.
fn map_key(key_type: &FieldType, entry: &[u8]) -> Result<Vec<u8>, Malformed> {
    let mut key = None;
    for field in wire::fields(entry) {
        if let Field { number: KEY, value } = field? {
            key = Some(value);
        }
    }
    if *key_type == FieldType::String {
        return Ok(key.and_then(Wire::bytes).unwrap_or(b"").to_vec());
    }
    let mut packed = Vec::new();
    if let Some(key) = key {
        scalars::pack(key_type, key, &mut packed)?;
    }
    let bits = wire::take_varint(&mut packed.as_slice()).unwrap_or(0);
    let digits = match scalars::nearest_kind(key_type) {
        Kind::Int64 => (bits as i64).to_string(),
        _ => bits.to_string(),
    };
    Ok(digits.into())
}
