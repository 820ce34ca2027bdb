//! Messages: a payload as keys with lists of values, borrowed from the payload wherever they can be.

mod example;
mod fields;
mod list;
mod schemas;
pub mod wire;

use prost_reflect::MessageDescriptor;

pub use list::{Kind, List, Strings};
pub use schemas::load_descriptor;

/// The types that prost makes of `proto/`.
#[allow(dead_code, clippy::all)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

/// The key of a payload that is one plain value.
pub const BARE_KEY: &[u8] = b"value";

/// Holds what cannot be borrowed from the payload, such as a list stored in several runs.
pub type Arena = elsa::sync::FrozenVec<Vec<u8>>;

#[derive(Clone, Debug, PartialEq)]
pub enum MessageType {
    Example,
    SequenceExample,
    Named(MessageDescriptor),
    /// Some protobuf message, shown by field number.
    Numbered,
    Bare,
    /// Over the limit given in words, so shown as bytes.
    TooLarge(&'static str),
}

impl MessageType {
    pub fn is_example(&self) -> bool {
        matches!(self, Self::Example | Self::SequenceExample)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Example => "Example",
            Self::SequenceExample => "SequenceExample",
            Self::Named(descriptor) => descriptor.name(),
            Self::Numbered => "unknown protobuf message",
            Self::Bare => "plain value",
            Self::TooLarge(_) => "oversized message",
        }
    }
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    List(List<'a>),
    /// A feature list of a SequenceExample.
    Steps(Vec<List<'a>>),
}

impl<'a> Value<'a> {
    /// The one list, or the list of each step.
    pub fn lists(&self) -> &[List<'a>] {
        match self {
            Self::List(list) => std::slice::from_ref(list),
            Self::Steps(steps) => steps,
        }
    }

    pub fn is_steps(&self) -> bool {
        matches!(self, Self::Steps(_))
    }
}

#[derive(Clone, Debug)]
pub struct Feature<'a> {
    pub key: &'a [u8],
    pub value: Value<'a>,
}

pub struct Message<'a> {
    pub message_type: MessageType,
    /// Sorted by key, a plain feature before a feature list of the same key.
    pub features: Vec<Feature<'a>>,
    /// The payload holds fields that `features` does not show.
    pub has_unknown_fields: bool,
    /// Some key ends like the name of a dimension. Most records have none, and need no search.
    pub names_dimensions: bool,
}

/// How to read payloads that do not speak for themselves.
pub struct Parser {
    /// The type that the user named.
    pub descriptor: Option<MessageDescriptor>,
    /// The user has said what a bare value holds, so no message is guessed.
    pub expects_bare: bool,
    /// Recognises bytes that are a value in their own right, such as a picture.
    pub is_value: fn(&[u8]) -> bool,
}

/// Why a payload was not read as some type.
enum Refusal {
    Mismatch,
    TooLarge(&'static str),
}

impl From<wire::Malformed> for Refusal {
    fn from(_: wire::Malformed) -> Self {
        Self::Mismatch
    }
}

const TOO_MANY_KEYS: Refusal = Refusal::TooLarge("more than 500,000 keys");

impl Parser {
    /// Never fails: what is nothing else is a bare value.
    pub fn parse<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        let flatten = |descriptor| fields::flatten(payload, descriptor, self.is_value, arena);
        let otherwise = |refusal, next: &dyn Fn() -> Result<Message<'a>, Refusal>| match refusal {
            Refusal::Mismatch => next(),
            too_large => Err(too_large),
        };
        let guess = || match schemas::recognise(payload) {
            _ if self.expects_bare || (self.is_value)(payload) => Err(Refusal::Mismatch),
            None if fields::is_plain_text(payload) => Err(Refusal::Mismatch),
            None => flatten(None),
            built_in => flatten(built_in).or_else(|refusal| otherwise(refusal, &|| flatten(None))),
        };
        let stated = match &self.descriptor {
            Some(named) => flatten(Some(named.clone()))
                .or_else(|refusal| otherwise(refusal, &|| example::parse(payload, arena))),
            None => example::parse(payload, arena),
        };
        stated.unwrap_or_else(|refusal| {
            otherwise(refusal, &guess).unwrap_or_else(|refusal| {
                let message_type = match refusal {
                    Refusal::Mismatch => MessageType::Bare,
                    Refusal::TooLarge(limit) => MessageType::TooLarge(limit),
                };
                let value = Value::List(List::Bytes(Strings::one(payload)));
                Message::new(message_type, vec![Feature { key: BARE_KEY, value }], false)
            })
        })
    }
}

impl<'a> Message<'a> {
    fn new(message_type: MessageType, mut features: Vec<Feature<'a>>, has_unknown_fields: bool) -> Self {
        fn identity<'k>(feature: &Feature<'k>) -> (&'k [u8], bool) {
            (feature.key, feature.value.is_steps())
        }
        if !features.is_sorted_by(|a, b| identity(a) < identity(b)) {
            // Of two entries with one key, the last wins.
            features.reverse();
            features.sort_by_key(identity);
            features.dedup_by_key(|feature| identity(feature));
        }
        let is_dimension =
            |key: &[u8]| key.ends_with(b"width") || key.ends_with(b"cols") || key.ends_with(b"shape");
        let names_dimensions = features.iter().any(|feature| is_dimension(feature.key));
        Self { message_type, features, has_unknown_fields, names_dimensions }
    }

    pub fn position(&self, key: &[u8], steps: bool) -> Option<usize> {
        self.features
            .binary_search_by(|feature| (feature.key, feature.value.is_steps()).cmp(&(key, steps)))
            .ok()
    }

    /// A plain feature's values.
    pub fn list(&self, key: impl AsRef<[u8]>) -> Option<List<'a>> {
        self.features[self.position(key.as_ref(), false)?].value.lists().first().copied()
    }

    /// The value of a feature that holds exactly one integer.
    pub fn int(&self, key: impl AsRef<[u8]>) -> Option<i64> {
        match self.list(key)? {
            List::Int64(ints) if ints.len() == 1 => ints.iter().next(),
            _ => None,
        }
    }
}

/// The bytes as text, if they are UTF-8 with no control character but tab, CR and LF.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    let is_forbidden = |c: char| c.is_control() && !matches!(c, '\t' | '\r' | '\n');
    let is_plain_ascii = bytes.iter().fold(true, |plain, byte| plain & (0x20..0x7f).contains(byte));
    (is_plain_ascii || !text.contains(is_forbidden)).then_some(text)
}

#[cfg(test)]
mod tests;
