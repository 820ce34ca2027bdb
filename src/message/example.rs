//! Example and SequenceExample, read as the protobuf library reads them.
//!
//! Almost any message parses as an empty Example, so a payload counts as one only if nothing in
//! it is odd, or if at least one entry is beyond doubt: a key and a list of some kind.

use prost::encoding::encode_varint;
use smallvec::SmallVec;

use super::parser::{RecordLimit, Refusal};
use super::wire::{self, Delimited, Field, Malformed, Wire};
use super::{Arena, Feature, Kind, List, Message, MessageType, Strings, Value, as_text};
use crate::runtime::limits;

// The fields of a SequenceExample. An Example has only the first.
const FEATURES: u32 = 1;
const FEATURE_LISTS: u32 = 2;
// The fields of a map's entry.
const KEY: u32 = 1;
const VALUE: u32 = 2;
// The fields of a Feature.
const BYTES_LIST: u32 = 1;
const FLOAT_LIST: u32 = 2;
const INT64_LIST: u32 = 3;
/// The one field of a map, of a FeatureList and of a list of values.
const ELEMENT: u32 = 1;

/// The occurrences of one message field, which protobuf merges.
type Occurrences<'a> = SmallVec<[&'a [u8]; 1]>;

/// What a map's keys lead to.
#[derive(Clone, Copy, PartialEq)]
enum MapOf {
    Features,
    FeatureLists,
}

struct ExampleReader<'a> {
    arena: &'a Arena,
    features: Vec<Feature<'a>>,
    /// The steps of all feature lists so far.
    step_count: usize,
    /// Something was met that a writer of Examples would not write.
    is_odd: bool,
    /// An entry was met that has both a key and a list of some kind.
    is_convincing: bool,
}

pub(super) fn parse<'a>(payload: &'a [u8], arena: &'a Arena) -> Result<Message<'a>, Refusal> {
    let mut reader = ExampleReader::new(arena);
    let mut message_type = MessageType::Example;
    for field in wire::fields(payload) {
        let Field { number, value } = field?;
        match (number, value) {
            (FEATURES, Wire::Bytes(map)) => reader.read_map(map, MapOf::Features)?,
            (FEATURE_LISTS, Wire::Bytes(map)) => {
                let count_before = reader.features.len();
                reader.try_feature_lists(map)?;
                if reader.features.len() > count_before {
                    message_type = MessageType::SequenceExample;
                }
            }
            _ => reader.is_odd = true,
        }
    }
    if reader.is_odd && !reader.is_convincing {
        return Err(Refusal::Mismatch);
    }
    let mut message = Message::new(message_type, reader.features);
    message.has_unknown_fields = reader.is_odd;
    Ok(message)
}

/// An entry as nearly all writers lay it out: the key, then one list in one run.
pub struct UsualEntry<'a> {
    pub key: &'a [u8],
    pub list: List<'a>,
}

/// The entries of an Example as they are stored, for a reader that has no use for any but usual ones.
pub struct UsualEntries<'a> {
    rest: &'a [u8],
    taken: usize,
}

impl<'a> UsualEntries<'a> {
    /// None unless the payload is one map of features.
    #[inline]
    pub fn of(payload: &'a [u8]) -> Option<Self> {
        Some(Self { rest: wire::sole_field(payload, FEATURES)?, taken: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// None if what comes next is no usual entry, or is one more than a record may have.
    #[inline(always)]
    pub fn take(&mut self) -> Option<UsualEntry<'a>> {
        let Delimited { number: ELEMENT, content, rest } = wire::split_delimited(self.rest)? else {
            return None;
        };
        self.rest = rest;
        self.taken += 1;
        RecordLimit::Keys.check(self.taken).ok()?;
        usual_entry(content)
    }
}

/// A shortcut for [`ExampleReader::read_entry`], which takes any layout.
#[inline(always)]
fn usual_entry(entry: &[u8]) -> Option<UsualEntry<'_>> {
    let Delimited { number: KEY, content: key, rest } = wire::split_delimited(entry)? else { return None };
    let feature = wire::sole_field(rest, VALUE)?;
    let Delimited { number, content, rest: [] } = wire::split_delimited(feature)? else { return None };
    let run = wire::sole_field(content, ELEMENT)?;
    let list = match number {
        BYTES_LIST => List::Bytes(Strings::one(run)),
        FLOAT_LIST => List::unpack(Kind::Float, run).ok()?,
        INT64_LIST => List::unpack(Kind::Int64, run).ok()?,
        _ => return None,
    };
    Some(UsualEntry { key, list })
}

/// The list, if it lies in the payload just as [`List::unpack`] wants it.
#[inline]
fn borrow_list<'a>(kind: Kind, occurrences: &[&'a [u8]]) -> Option<List<'a>> {
    let [list] = *occurrences else { return None };
    let packed = if kind == Kind::Bytes || list.is_empty() { list } else { wire::sole_field(list, ELEMENT)? };
    List::unpack(kind, packed).ok()
}

impl<'a> ExampleReader<'a> {
    fn new(arena: &'a Arena) -> Self {
        Self { arena, features: Vec::with_capacity(8), step_count: 0, is_odd: false, is_convincing: false }
    }

    /// Takes back what it has read if these are no feature lists: to an Example they are just an
    /// unknown field.
    fn try_feature_lists(&mut self, map: &'a [u8]) -> Result<(), Refusal> {
        let count_before = self.features.len();
        let was_convincing = self.is_convincing;
        let outcome = self.read_map(map, MapOf::FeatureLists);
        if !matches!(outcome, Err(Refusal::Mismatch)) {
            return outcome;
        }
        self.features.truncate(count_before);
        self.is_convincing = was_convincing;
        self.is_odd = true;
        Ok(())
    }

    fn read_map(&mut self, mut map: &'a [u8], of: MapOf) -> Result<(), Refusal> {
        while let Some(Delimited { number: ELEMENT, content: entry, rest }) = wire::split_delimited(map) {
            if let Some(UsualEntry { key, list }) = usual_entry(entry)
                && of == MapOf::Features
                && self.features.len() < limits::KEYS_IN_RECORD
            {
                self.features.push(Feature { key, value: Value::List(list) });
                self.is_convincing = true;
            } else {
                self.read_entry(entry, of)?;
            }
            map = rest;
        }
        // Only an unknown field or an unusual tag leaves anything for this slower loop.
        for field in wire::fields(map) {
            match field?.bytes_if(ELEMENT) {
                Some(entry) => self.read_entry(entry, of)?,
                None => self.is_odd = true,
            }
        }
        Ok(())
    }

    #[inline]
    fn read_entry(&mut self, entry: &'a [u8], of: MapOf) -> Result<(), Refusal> {
        let mut key = None;
        let mut occurrences = Occurrences::new();
        let mut has_unknown_field = false;
        for field in wire::fields(entry) {
            let Field { number, value } = field?;
            match (number, value) {
                (KEY, Wire::Bytes(bytes)) => {
                    self.is_odd |= key.is_some();
                    key = Some(bytes);
                }
                (VALUE, Wire::Bytes(bytes)) => occurrences.push(bytes),
                _ => has_unknown_field = true,
            }
        }
        let value = match of {
            MapOf::Features => Value::List(self.read_feature(&occurrences)?),
            MapOf::FeatureLists => Value::Steps(self.read_steps(&occurrences)?),
        };
        if has_unknown_field {
            // The protobuf library drops such an entry.
            self.is_odd = true;
            return Ok(());
        }

        // Some writers leave an empty key, or a Feature of no kind, off the wire. But other
        // messages look so too, so the half that is there must look right.
        let has_kind = value.has_kind();
        self.is_odd |= key.is_none() && !has_kind;
        self.is_odd |= occurrences.is_empty() && key.and_then(as_text).is_none();
        self.is_convincing |= key.is_some() && has_kind;

        self.features.push(Feature { key: key.unwrap_or(b""), value });
        RecordLimit::Keys.check(self.features.len())
    }

    fn read_steps(&mut self, occurrences: &[&'a [u8]]) -> Result<Vec<List<'a>>, Refusal> {
        let mut steps = Vec::new();
        for occurrence in occurrences {
            for field in wire::fields(occurrence) {
                match field?.bytes_if(ELEMENT) {
                    Some(step) => steps.push(self.read_feature(&[step])?),
                    None => self.is_odd = true,
                }
                RecordLimit::Steps.check(self.step_count + steps.len())?;
            }
        }
        self.step_count += steps.len();
        Ok(steps)
    }

    /// Lists of one kind join up, and a list of another kind replaces them.
    #[inline]
    fn read_feature(&mut self, occurrences: &[&'a [u8]]) -> Result<List<'a>, Malformed> {
        let mut current_kind = None;
        let mut lists = Occurrences::new();
        for occurrence in occurrences {
            for field in wire::fields(occurrence) {
                let Field { number, value } = field?;
                let (kind, list) = match (number, value) {
                    (BYTES_LIST, Wire::Bytes(list)) => (Kind::Bytes, list),
                    (FLOAT_LIST, Wire::Bytes(list)) => (Kind::Float, list),
                    (INT64_LIST, Wire::Bytes(list)) => (Kind::Int64, list),
                    _ => {
                        self.is_odd = true;
                        continue;
                    }
                };
                if let Some(replaced) = current_kind
                    && replaced != kind
                {
                    // What is replaced must still be well formed.
                    self.copy_list(replaced, &lists)?;
                    lists.clear();
                }
                current_kind = Some(kind);
                lists.push(list);
            }
        }
        let Some(kind) = current_kind else { return Ok(List::Unset) };
        match borrow_list(kind, &lists) {
            Some(list) => Ok(list),
            None => self.copy_list(kind, &lists),
        }
    }

    /// Copies values that are not in one packed run into one.
    #[cold]
    fn copy_list(&mut self, kind: Kind, occurrences: &[&[u8]]) -> Result<List<'a>, Malformed> {
        let mut packed = Vec::new();
        for field in occurrences.iter().flat_map(|list| wire::fields(list)) {
            let Field { number, value } = field?;
            match (kind, number, value) {
                (Kind::Bytes, ELEMENT, Wire::Bytes(string)) => wire::put_string(string, &mut packed),
                (_, ELEMENT, Wire::Bytes(run)) => List::unpack(kind, run)?.pack(&mut packed),
                (Kind::Float, ELEMENT, Wire::Fixed32(float)) => packed.extend(float),
                (Kind::Int64, ELEMENT, Wire::Varint(int)) => encode_varint(int, &mut packed),
                _ => self.is_odd = true,
            }
        }
        List::unpack(kind, self.arena.push_get(packed))
    }
}
