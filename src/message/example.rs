//! Example and SequenceExample, read as the protobuf library reads them.
//!
//! Almost any message parses as an empty Example, so a payload counts as one only if nothing in
//! it is odd, or if at least one entry is beyond doubt: a key and a list of some kind.

use prost::encoding::encode_varint;
use smallvec::SmallVec;

use super::wire::{self, Malformed, Wire};
use super::{
    Arena, Feature, Kind, List, Message, MessageType, Refusal, Strings, TOO_MANY_KEYS, Value, as_text,
};
use crate::runtime::limits;

/// The occurrences of one message field, which protobuf merges.
type Parts<'a> = SmallVec<[&'a [u8]; 1]>;

struct Reader<'a> {
    arena: &'a Arena,
    features: Vec<Feature<'a>>,
    steps: usize,
    odd: bool,
    convincing: bool,
}

pub(super) fn parse<'a>(payload: &'a [u8], arena: &'a Arena) -> Result<Message<'a>, Refusal> {
    let mut reader = Reader::new(arena);
    let mut message_type = MessageType::Example;
    for field in wire::fields(payload) {
        match field? {
            (1, Wire::Bytes(features)) => reader.map(features, false)?,
            (2, Wire::Bytes(lists)) => {
                let (before, convincing) = (reader.features.len(), reader.convincing);
                match reader.map(lists, true) {
                    Ok(()) if reader.features.len() > before => message_type = MessageType::SequenceExample,
                    Ok(()) => {}
                    // To an Example this is just an unknown field.
                    Err(Refusal::Mismatch) => {
                        reader.features.truncate(before);
                        (reader.odd, reader.convincing) = (true, convincing);
                    }
                    Err(too_large) => return Err(too_large),
                }
            }
            _ => reader.odd = true,
        }
    }
    if reader.odd && !reader.convincing {
        return Err(Refusal::Mismatch);
    }
    Ok(Message::new(message_type, reader.features, reader.odd))
}

/// An entry as nearly all writers lay it out: the key, then one list in one run.
#[inline(always)]
fn usual_entry(entry: &[u8]) -> Option<Feature<'_>> {
    let (1, key, rest) = wire::split_delimited(entry)? else { return None };
    let (2, feature, []) = wire::split_delimited(rest)? else { return None };
    let (number, list, []) = wire::split_delimited(feature)? else { return None };
    let list = match (number, wire::split_delimited(list)?) {
        (1, (1, value, [])) => List::Bytes(Strings::one(value)),
        (2, (1, packed, [])) => List::unpack(Kind::Float, packed).ok()?,
        (3, (1, packed, [])) => List::unpack(Kind::Int64, packed).ok()?,
        _ => return None,
    };
    Some(Feature { key, value: Value::List(list) })
}

impl<'a> Reader<'a> {
    fn new(arena: &'a Arena) -> Self {
        Self { arena, features: Vec::with_capacity(8), steps: 0, odd: false, convincing: false }
    }

    /// Reads a Features message, or with `steps` a FeatureLists.
    fn map(&mut self, mut bytes: &'a [u8], steps: bool) -> Result<(), Refusal> {
        while let Some((1, entry, rest)) = wire::split_delimited(bytes) {
            match usual_entry(entry).filter(|_| !steps && self.features.len() < limits::KEYS_IN_RECORD) {
                Some(feature) => {
                    self.features.push(feature);
                    self.convincing = true;
                }
                None => self.entry(entry, steps)?,
            }
            bytes = rest;
        }
        for field in wire::fields(bytes) {
            match field? {
                (1, Wire::Bytes(entry)) => self.entry(entry, steps)?,
                _ => self.odd = true,
            }
        }
        Ok(())
    }

    #[inline]
    fn entry(&mut self, bytes: &'a [u8], steps: bool) -> Result<(), Refusal> {
        let (mut key, mut parts, mut vanishes) = (None, Parts::new(), false);
        for field in wire::fields(bytes) {
            match field? {
                (1, Wire::Bytes(bytes)) => self.odd |= key.replace(bytes).is_some(),
                (2, Wire::Bytes(part)) => parts.push(part),
                _ => vanishes = true,
            }
        }
        let value =
            if steps { Value::Steps(self.steps(&parts)?) } else { Value::List(self.feature(&parts)?) };
        // Some writers leave a Feature of no kind off the wire, but other messages look so too.
        self.odd |= vanishes || parts.is_empty() && key.and_then(as_text).is_none();
        if !vanishes {
            let typed = value.lists().iter().any(|list| list.kind().is_some());
            // Some writers leave an empty key off the wire.
            self.odd |= key.is_none() && !typed;
            self.convincing |= key.is_some() && typed;
            self.features.push(Feature { key: key.unwrap_or_default(), value });
        }
        if self.features.len() > limits::KEYS_IN_RECORD { Err(TOO_MANY_KEYS) } else { Ok(()) }
    }

    fn steps(&mut self, parts: &[&'a [u8]]) -> Result<Vec<List<'a>>, Refusal> {
        let mut steps = Vec::new();
        for field in parts.iter().flat_map(|part| wire::fields(part)) {
            match field? {
                (1, Wire::Bytes(step)) => steps.push(self.feature(&[step])?),
                _ => self.odd = true,
            }
            if self.steps + steps.len() > limits::STEPS_IN_RECORD {
                return Err(Refusal::TooLarge("more than 2,000,000 steps"));
            }
        }
        self.steps += steps.len();
        Ok(steps)
    }

    /// Lists of one kind join up, and a list of another kind replaces them.
    #[inline]
    fn feature(&mut self, parts: &[&'a [u8]]) -> Result<List<'a>, Malformed> {
        let (mut current, mut lists) = (None, Parts::new());
        for part in parts {
            for field in wire::fields(part) {
                let (number @ 1..=3, Wire::Bytes(list)) = field? else {
                    self.odd = true;
                    continue;
                };
                let kind = [Kind::Bytes, Kind::Float, Kind::Int64][number as usize - 1];
                if let Some(replaced) = current.replace(kind).filter(|&before| before != kind) {
                    self.gather(replaced, &std::mem::take(&mut lists))?;
                }
                lists.push(list);
            }
        }
        let Some(kind) = current else { return Ok(List::Unset) };
        let packed = match lists[..] {
            [list] if kind == Kind::Bytes || list.is_empty() => Some(list),
            [list] if let Some((1, packed, [])) = wire::split_delimited(list) => Some(packed),
            _ => None,
        };
        packed
            .and_then(|packed| List::unpack(kind, packed).ok())
            .map_or_else(|| self.gather(kind, &lists), Ok)
    }

    /// Copies values that are not in one packed run into one.
    #[cold]
    fn gather(&mut self, kind: Kind, lists: &[&[u8]]) -> Result<List<'a>, Malformed> {
        let mut packed = Vec::new();
        for field in lists.iter().flat_map(|list| wire::fields(list)) {
            match (kind, field?) {
                (Kind::Bytes, (1, Wire::Bytes(value))) => wire::put_string(value, &mut packed),
                (_, (1, Wire::Bytes(run))) => List::unpack(kind, run)?.pack(&mut packed),
                (Kind::Float, (1, Wire::Fixed32(value))) => packed.extend(value),
                (Kind::Int64, (1, Wire::Varint(value))) => encode_varint(value, &mut packed),
                _ => self.odd = true,
            }
        }
        List::unpack(kind, self.arena.push_get(packed))
    }
}
