//! Any other message, flattened to keys: by name where there is a descriptor, else by number.

use std::collections::BTreeMap;

use prost::encoding::encode_varint;
use prost_reflect::{FieldDescriptor, Kind as Declared, MessageDescriptor};

use super::wire::{self, Malformed, Wire};
use super::{
    Arena, Feature, Kind, List, Message, MessageType, Refusal, Strings, TOO_MANY_KEYS, Value, as_text,
    example,
};
use crate::runtime::limits;

/// Real schemas stay far below this; random bytes do not.
const PLAUSIBLE_FIELD_NUMBER: u32 = 20_000;
const MAX_FIELDS: usize = 8 * limits::KEYS_IN_RECORD;

struct Flattener<'a> {
    arena: &'a Arena,
    is_value: fn(&[u8]) -> bool,
    features: Vec<Feature<'a>>,
    fields: usize,
    key_bytes: usize,
}

pub(super) fn flatten<'a>(
    payload: &'a [u8],
    descriptor: Option<MessageDescriptor>,
    is_value: fn(&[u8]) -> bool,
    arena: &'a Arena,
) -> Result<Message<'a>, Refusal> {
    if descriptor.is_none() && !is_plausible_message(payload) {
        return Err(Refusal::Mismatch);
    }
    let mut flattener = Flattener { arena, is_value, features: Vec::new(), fields: 0, key_bytes: 0 };
    flattener.message(&[payload], descriptor.as_ref(), b"", 0)?;
    Ok(Message::new(descriptor.map_or(MessageType::Numbered, MessageType::Named), flattener.features, false))
}

/// Text wins over a message, unless it starts as most messages do: a line feed is field 1's tag.
pub(super) fn is_plain_text(bytes: &[u8]) -> bool {
    as_text(bytes).is_some() && !(bytes.starts_with(b"\n") && is_plausible_message(bytes))
}

fn is_plausible_message(bytes: &[u8]) -> bool {
    wire::fields(bytes)
        .all(|field| !matches!(field, Err(_) | Ok((PLAUSIBLE_FIELD_NUMBER.., _) | (_, Wire::Group))))
}

fn join(path: &[u8], part: impl AsRef<[u8]>) -> Vec<u8> {
    if path.is_empty() { part.as_ref().into() } else { [path, b"/", part.as_ref()].concat() }
}

fn all_bytes<'a>(values: &[Wire<'a>]) -> Option<Vec<&'a [u8]>> {
    values.iter().map(|value| if let Wire::Bytes(bytes) = value { Some(*bytes) } else { None }).collect()
}

impl<'a> Flattener<'a> {
    /// `parts` are the occurrences of a message, which protobuf merges.
    fn message(
        &mut self,
        parts: &[&'a [u8]],
        descriptor: Option<&MessageDescriptor>,
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        match descriptor.map(MessageDescriptor::full_name) {
            _ if depth > limits::DEPTH => return self.strings(path, parts),
            Some("tensorflow.TensorProto") => return self.strings(path, parts),
            Some("tensorflow.Example") => return self.example(parts, path),
            _ => {}
        }
        let mut fields = BTreeMap::<u32, Vec<Wire<'a>>>::new();
        for field in parts.iter().flat_map(|part| wire::fields(part)) {
            let (number, value) = field?;
            fields.entry(number).or_default().push(value);
            self.fields += 1;
            if self.fields > MAX_FIELDS {
                return Err(Refusal::TooLarge("more than 4,000,000 fields"));
            }
        }
        for field in descriptor.into_iter().flat_map(MessageDescriptor::fields) {
            let values = fields.remove(&field.number()).unwrap_or_default();
            self.named(&field, &values, &join(path, field.name()), depth)?;
        }
        fields
            .iter()
            .try_for_each(|(number, values)| self.numbered(values, &join(path, number.to_string()), depth))
    }

    fn example(&mut self, parts: &[&'a [u8]], path: &[u8]) -> Result<(), Refusal> {
        for part in parts {
            for Feature { key, value } in example::parse(part, self.arena)?.features {
                self.add(join(path, key), value)?;
            }
        }
        Ok(())
    }

    fn named(
        &mut self,
        field: &FieldDescriptor,
        values: &[Wire<'a>],
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        let repeated = field.is_list() || field.is_map();
        let last = &values[values.len().saturating_sub(1)..];
        match field.kind() {
            Declared::Message(_) | Declared::String | Declared::Bytes if values.is_empty() => Ok(()),
            Declared::Message(_) if field.is_group() => Ok(()),
            Declared::Message(inner) => {
                let parts = all_bytes(values).ok_or(Malformed)?;
                if field.is_map() {
                    parts.iter().try_for_each(|entry| self.map_entry(entry, &inner, path, depth + 1))
                } else if repeated {
                    self.each(&parts, Some(&inner), path, depth)
                } else {
                    self.message(&parts, Some(&inner), path, depth + 1)
                }
            }
            Declared::String | Declared::Bytes => {
                self.strings(path, &all_bytes(if repeated { values } else { last }).ok_or(Malformed)?)
            }
            _ if values.is_empty() && field.supports_presence() => Ok(()),
            declared => {
                let (kind, mut packed) = pack_numbers(&declared, if repeated { values } else { last })?;
                if values.is_empty() && !repeated {
                    // A zero is left off the wire.
                    packed.resize(
                        match kind {
                            Kind::Float => 4,
                            Kind::Double => 8,
                            _ => 1,
                        },
                        0,
                    );
                }
                self.packed(path, kind, packed)
            }
        }
    }

    fn map_entry(
        &mut self,
        entry: &'a [u8],
        of: &MessageDescriptor,
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for field in wire::fields(entry) {
            match field? {
                (1, key) => keys = vec![key],
                (2, value) => values.push(value),
                _ => {}
            }
        }
        let key = match (of.map_entry_key_field().kind(), keys.first()) {
            (Declared::String, Some(Wire::Bytes(key))) => key.to_vec(),
            (Declared::String, _) => Vec::new(),
            (declared, _) => {
                let (kind, packed) = pack_numbers(&declared, &keys)?;
                let key = wire::take_varint(&mut &packed[..]).unwrap_or(0);
                if kind == Kind::Int64 { (key as i64).to_string() } else { key.to_string() }.into()
            }
        };
        self.named(&of.map_entry_value_field(), &values, &join(path, key), depth)
    }

    fn numbered(&mut self, values: &[Wire<'a>], path: &[u8], depth: usize) -> Result<(), Refusal> {
        let Some(parts) = all_bytes(values) else {
            let guess = values.iter().find_map(|value| match value {
                Wire::Varint(_) => Some(Declared::Int64),
                Wire::Fixed32(_) => Some(Declared::Float),
                Wire::Fixed64(_) => Some(Declared::Double),
                Wire::Bytes(_) | Wire::Group => None,
            });
            let (kind, packed) = pack_numbers(&guess.ok_or(Malformed)?, values)?;
            return self.packed(path, kind, packed);
        };
        let is_message = |part: &&[u8]| is_plausible_message(part) && !(self.is_value)(part);
        if !parts.iter().all(is_message) || parts.iter().all(|part| is_plain_text(part)) {
            return self.strings(path, &parts);
        }
        let before = self.features.len();
        let outcome = match parts[..] {
            [_] => self.message(&parts, None, path, depth + 1),
            _ => self.each(&parts, None, path, depth),
        };
        if matches!(outcome, Err(Refusal::Mismatch)) {
            self.features.truncate(before);
            return self.strings(path, &parts);
        }
        outcome
    }

    fn each(
        &mut self,
        parts: &[&'a [u8]],
        of: Option<&MessageDescriptor>,
        path: &[u8],
        depth: usize,
    ) -> Result<(), Refusal> {
        let mut parts = parts.iter().enumerate();
        parts.try_for_each(|(index, part)| {
            self.message(&[part], of, &join(path, index.to_string()), depth + 1)
        })
    }

    fn strings(&mut self, path: &[u8], values: &[&'a [u8]]) -> Result<(), Refusal> {
        if let [value] = values {
            return self.add(path.into(), Value::List(List::Bytes(Strings::one(value))));
        }
        let mut packed = Vec::new();
        values.iter().for_each(|value| wire::put_string(value, &mut packed));
        self.packed(path, Kind::Bytes, packed)
    }

    fn packed(&mut self, path: &[u8], kind: Kind, packed: Vec<u8>) -> Result<(), Refusal> {
        self.add(path.into(), Value::List(List::unpack(kind, self.arena.push_get(packed))?))
    }

    fn add(&mut self, key: Vec<u8>, value: Value<'a>) -> Result<(), Refusal> {
        self.key_bytes += key.len();
        let key = if key.is_empty() { super::BARE_KEY } else { self.arena.push_get(key) };
        self.features.push(Feature { key, value });
        // A long map key is repeated in the key of everything below it.
        let too_many =
            self.features.len() > limits::KEYS_IN_RECORD || self.key_bytes > 256 * limits::KEYS_IN_RECORD;
        if too_many { Err(TOO_MANY_KEYS) } else { Ok(()) }
    }
}

/// Numbers of any declared type, packed or not, as one run of the nearest [`Kind`].
fn pack_numbers(declared: &Declared, values: &[Wire]) -> Result<(Kind, Vec<u8>), Malformed> {
    let (kind, width) = match declared {
        Declared::Float => (Kind::Float, 4),
        Declared::Double => (Kind::Double, 8),
        Declared::Fixed32 | Declared::Sfixed32 => (Kind::Int64, 4),
        Declared::Sfixed64 => (Kind::Int64, 8),
        Declared::Fixed64 => (Kind::UInt64, 8),
        Declared::Uint64 => (Kind::UInt64, 0),
        Declared::Bool => (Kind::Bool, 0),
        _ => (Kind::Int64, 0),
    };
    let mut packed = Vec::new();
    let mut put = |bits: u64| match declared {
        Declared::Float | Declared::Double => packed.extend_from_slice(&bits.to_le_bytes()[..width]),
        Declared::Sint32 | Declared::Sint64 => {
            encode_varint((bits >> 1) ^ (bits & 1).wrapping_neg(), &mut packed)
        }
        Declared::Int32 | Declared::Sfixed32 | Declared::Enum(_) => {
            encode_varint(bits as i32 as u64, &mut packed)
        }
        Declared::Bool => encode_varint((bits != 0).into(), &mut packed),
        _ => encode_varint(bits, &mut packed),
    };
    let little_endian = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    for value in values {
        match (*value, width) {
            (Wire::Varint(bits), 0) => put(bits),
            (Wire::Fixed32(bytes), 4) => put(little_endian(bytes)),
            (Wire::Fixed64(bytes), 8) => put(little_endian(bytes)),
            (Wire::Bytes(mut run), 0) => {
                while !run.is_empty() {
                    put(wire::take_varint(&mut run)?);
                }
            }
            (Wire::Bytes(run), _) if run.len() % width == 0 => {
                run.chunks(width).map(little_endian).for_each(&mut put)
            }
            _ => return Err(Malformed),
        }
    }
    Ok((kind, packed))
}
