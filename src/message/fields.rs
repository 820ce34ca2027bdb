//! Any other message, flattened to keys: by name where there is a descriptor, else by number.

use std::collections::BTreeMap;

use prost_reflect::{FieldDescriptor, Kind as FieldType, MessageDescriptor};

use super::parser::{RecordLimit, Refusal};
use super::wire::{self, Field, Malformed, Wire};
use super::{
    Arena, BARE_KEY, Feature, Kind, List, Message, MessageType, Strings, Value, as_text, example, scalars,
};
use crate::runtime::limits;

/// Real schemas stay far below this; random bytes do not.
const IMPLAUSIBLE_FIELD_NUMBER: u32 = 20_000;
/// A long map key is repeated in the key of everything below it, so a count of keys bounds too little.
const MAX_KEY_BYTES: usize = 256 * limits::KEYS_IN_RECORD;
// The fields of a map's entry.
const KEY: u32 = 1;
const VALUE: u32 = 2;

pub(super) fn by_name<'a>(
    payload: &'a [u8],
    descriptor: MessageDescriptor,
    is_value: fn(&[u8]) -> bool,
    arena: &'a Arena,
) -> Result<Message<'a>, Refusal> {
    let mut flattener = Flattener::new(arena, is_value);
    flattener.add_message(&[payload], Some(&descriptor), b"", 0)?;
    Ok(Message::new(MessageType::Named(descriptor), flattener.features))
}

pub(super) fn by_number<'a>(
    payload: &'a [u8],
    is_value: fn(&[u8]) -> bool,
    arena: &'a Arena,
) -> Result<Message<'a>, Refusal> {
    if !is_plausible_message(payload) {
        return Err(Refusal::Mismatch);
    }
    let mut flattener = Flattener::new(arena, is_value);
    flattener.add_message(&[payload], None, b"", 0)?;
    Ok(Message::new(MessageType::Numbered, flattener.features))
}

/// Text wins over a message, unless it starts as most messages do: a line feed is field 1's tag.
pub(super) fn is_plain_text(bytes: &[u8]) -> bool {
    as_text(bytes).is_some() && !(bytes.starts_with(b"\n") && is_plausible_message(bytes))
}

pub fn is_plausible_message(bytes: &[u8]) -> bool {
    wire::fields(bytes).all(|field| match field {
        Ok(Field { value: Wire::Group, .. }) | Err(Malformed) => false,
        Ok(Field { number, .. }) => number < IMPLAUSIBLE_FIELD_NUMBER,
    })
}

fn join(path: &[u8], part: impl AsRef<[u8]>) -> Vec<u8> {
    if path.is_empty() { part.as_ref().into() } else { [path, b"/", part.as_ref()].concat() }
}

/// The contents of the values, if all are length-delimited.
fn all_bytes<'a>(values: &[Wire<'a>]) -> Option<Vec<&'a [u8]>> {
    values.iter().map(|value| value.bytes()).collect()
}

/// A map's key as a part of a path. A key that is left off the wire is empty, or zero.
fn map_key(key_type: &FieldType, key: Option<Wire>) -> Result<Vec<u8>, Malformed> {
    if *key_type == FieldType::String {
        return Ok(key.and_then(Wire::bytes).unwrap_or(b"").to_vec());
    }
    let packed = scalars::pack(key_type, key.as_slice())?;
    let bits = wire::take_varint(&mut packed.as_slice()).unwrap_or(0);
    let digits = match scalars::nearest_kind(key_type) {
        Kind::Int64 => (bits as i64).to_string(),
        _ => bits.to_string(),
    };
    Ok(digits.into())
}

/// Its methods add the features for one part of the message. `path` is that part's key, and `depth`
/// is the number of messages around it.
struct Flattener<'a> {
    arena: &'a Arena,
    is_value: fn(&[u8]) -> bool,
    features: Vec<Feature<'a>>,
    field_count: usize,
    key_bytes: usize,
}

impl<'a> Flattener<'a> {
    fn new(arena: &'a Arena, is_value: fn(&[u8]) -> bool) -> Self {
        Self { arena, is_value, features: Vec::new(), field_count: 0, key_bytes: 0 }
    }

    /// Adds one message. Protobuf merges its occurrences.
    fn add_message(
        &mut self,
        occurrences: &[&'a [u8]],
        descriptor: Option<&MessageDescriptor>,
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        let type_name = descriptor.map(MessageDescriptor::full_name);
        // A tensor stays whole, to be read as an array like any serialized tensor.
        if depth > limits::DEPTH || type_name == Some("tensorflow.TensorProto") {
            return self.add_strings(occurrences, path);
        }
        if type_name == Some("tensorflow.Example") {
            return self.add_example(occurrences, path);
        }

        let mut by_number = self.values_by_number(occurrences)?;
        if let Some(descriptor) = descriptor {
            for field in descriptor.fields() {
                let values = by_number.remove(&field.number()).unwrap_or_default();
                self.add_named_field(&field, &values, &join(path, field.name()), depth)?;
            }
        }
        for (number, values) in by_number {
            self.add_numbered_field(&values, &join(path, number.to_string()), depth)?;
        }
        Ok(())
    }

    fn values_by_number(
        &mut self,
        occurrences: &[&'a [u8]],
    ) -> Result<BTreeMap<u32, Vec<Wire<'a>>>, Refusal> {
        let mut by_number = BTreeMap::<_, Vec<_>>::new();
        for field in occurrences.iter().flat_map(|occurrence| wire::fields(occurrence)) {
            let Field { number, value } = field?;
            by_number.entry(number).or_default().push(value);
            self.field_count += 1;
            RecordLimit::Fields.check(self.field_count)?;
        }
        Ok(by_number)
    }

    fn add_example(&mut self, occurrences: &[&'a [u8]], path: &[u8]) -> Result<(), Refusal> {
        for occurrence in occurrences {
            for Feature { key, value } in example::parse(occurrence, self.arena)?.features {
                self.add_feature(join(path, key), value)?;
            }
        }
        Ok(())
    }

    fn add_named_field(
        &mut self,
        field: &FieldDescriptor,
        values: &[Wire<'a>],
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        let is_repeated = field.is_list() || field.is_map();
        // Of several values for a single string or number, the last wins.
        let winners = if is_repeated { values } else { &values[values.len().saturating_sub(1)..] };
        match field.kind() {
            FieldType::Message(_) | FieldType::String | FieldType::Bytes if values.is_empty() => Ok(()),
            FieldType::Message(_) if field.is_group() => Ok(()),
            FieldType::Message(inner) => {
                let messages = all_bytes(values).ok_or(Malformed)?;
                if field.is_map() {
                    self.add_map(&messages, &inner, path, depth + 1)
                } else if is_repeated {
                    self.add_each_message(&messages, Some(&inner), path, depth + 1)
                } else {
                    self.add_message(&messages, Some(&inner), path, depth + 1)
                }
            }
            FieldType::String | FieldType::Bytes => {
                let strings = all_bytes(winners).ok_or(Malformed)?;
                self.add_strings(&strings, path)
            }
            _ if values.is_empty() && field.supports_presence() => Ok(()),
            // A zero is left off the wire.
            number_type if values.is_empty() && !is_repeated => {
                self.add_packed(scalars::nearest_kind(&number_type), scalars::pack_zero(&number_type), path)
            }
            number_type => self.add_numbers(&number_type, winners, path),
        }
    }

    fn add_map(
        &mut self,
        entries: &[&'a [u8]],
        entry_type: &MessageDescriptor,
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        let key_type = entry_type.map_entry_key_field().kind();
        let value_field = entry_type.map_entry_value_field();
        for entry in entries {
            let mut key = None;
            let mut values = Vec::new();
            for field in wire::fields(entry) {
                let Field { number, value } = field?;
                match number {
                    KEY => key = Some(value),
                    VALUE => values.push(value),
                    _ => {}
                }
            }
            let key = map_key(&key_type, key)?;
            self.add_named_field(&value_field, &values, &join(path, key), depth)?;
        }
        Ok(())
    }

    /// With no schema, a length-delimited value is a message if it reads as one, and else a string.
    fn add_numbered_field(&mut self, values: &[Wire<'a>], path: &[u8], depth: usize) -> Result<(), Refusal> {
        let Some(contents) = all_bytes(values) else {
            let number_type = values.iter().find_map(scalars::guess_type).ok_or(Malformed)?;
            return self.add_numbers(&number_type, values, path);
        };
        if !self.look_like_messages(&contents) {
            return self.add_strings(&contents, path);
        }
        let count_before = self.features.len();
        let outcome = if contents.len() == 1 {
            self.add_message(&contents, None, path, depth + 1)
        } else {
            self.add_each_message(&contents, None, path, depth + 1)
        };
        if matches!(outcome, Err(Refusal::Mismatch)) {
            self.features.truncate(count_before);
            return self.add_strings(&contents, path);
        }
        outcome
    }

    fn look_like_messages(&self, contents: &[&[u8]]) -> bool {
        let all_may_be = contents.iter().all(|bytes| is_plausible_message(bytes) && !(self.is_value)(bytes));
        all_may_be && !contents.iter().all(|bytes| is_plain_text(bytes))
    }

    /// Adds the messages of a repeated field, each under its index.
    fn add_each_message(
        &mut self,
        messages: &[&'a [u8]],
        descriptor: Option<&MessageDescriptor>,
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        for (index, message) in messages.iter().enumerate() {
            self.add_message(&[message], descriptor, &join(path, index.to_string()), depth)?;
        }
        Ok(())
    }

    fn add_strings(&mut self, strings: &[&'a [u8]], path: &[u8]) -> Result<(), Refusal> {
        if let [only] = strings {
            return self.add_feature(path.into(), Value::List(List::Bytes(Strings::one(only))));
        }
        let mut packed = Vec::new();
        for string in strings {
            wire::put_string(string, &mut packed);
        }
        self.add_packed(Kind::Bytes, packed, path)
    }

    fn add_numbers(&mut self, number_type: &FieldType, values: &[Wire], path: &[u8]) -> Result<(), Refusal> {
        let packed = scalars::pack(number_type, values)?;
        self.add_packed(scalars::nearest_kind(number_type), packed, path)
    }

    fn add_packed(&mut self, kind: Kind, packed: Vec<u8>, path: &[u8]) -> Result<(), Refusal> {
        let list = List::unpack(kind, self.arena.push_get(packed))?;
        self.add_feature(path.into(), Value::List(list))
    }

    fn add_feature(&mut self, key: Vec<u8>, value: Value<'a>) -> Result<(), Refusal> {
        self.key_bytes += key.len();
        if self.key_bytes > MAX_KEY_BYTES {
            return Err(Refusal::TooLarge(RecordLimit::Keys));
        }
        let key = if key.is_empty() { BARE_KEY } else { self.arena.push_get(key) };
        self.features.push(Feature { key, value });
        RecordLimit::Keys.check(self.features.len())
    }
}
