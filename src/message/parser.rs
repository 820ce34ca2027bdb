//! Deciding which type of message a payload is.

use std::fmt::{self, Display};

use prost_reflect::MessageDescriptor;

use super::evidence::is_plain_text;
use super::wire::Malformed;
use super::{Arena, BARE_KEY, Feature, List, Message, MessageType, Strings, Value, example, fields, schemas};
use crate::runtime::{limits, text};

/// How to read payloads that do not speak for themselves.
#[derive(Clone)]
pub struct Parser {
    /// The type that the user named.
    pub descriptor: Option<MessageDescriptor>,
    /// The user has said what a bare value holds, so no message is guessed.
    pub expects_bare: bool,
    /// Recognises bytes that are a value in their own right, such as a picture.
    pub is_value: fn(&[u8]) -> bool,
}

/// Something that one record may have only so many of. It is displayed as the excess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordLimit {
    Keys,
    Steps,
    Fields,
}

/// Why a payload was not read as some type.
pub(super) enum Refusal {
    /// It is not of this type, and may be of another.
    Mismatch,
    /// No other type is tried.
    TooLarge(RecordLimit),
}

impl Parser {
    /// Tries the type that the user named, then an Example, then a guess. What is none of them is a
    /// bare value, so this never fails.
    pub fn parse<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        let refusal = match self.parse_as_expected(payload, arena) {
            Ok(message) => return message,
            Err(Refusal::Mismatch) => match self.guess(payload, arena) {
                Ok(message) => return message,
                Err(refusal) => refusal,
            },
            Err(too_large) => too_large,
        };
        let message_type = match refusal {
            Refusal::Mismatch => MessageType::Bare,
            Refusal::TooLarge(limit) => MessageType::TooLarge(limit),
        };
        let value = Value::List(List::Bytes(Strings::one(payload)));
        Message::new(message_type, vec![Feature { key: BARE_KEY, value }])
    }

    #[inline]
    fn parse_as_expected<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Result<Message<'a>, Refusal> {
        if let Some(named) = &self.descriptor {
            let outcome = fields::by_name(payload, named.clone(), self.is_value, arena);
            if !matches!(outcome, Err(Refusal::Mismatch)) {
                return outcome;
            }
        }
        example::parse(payload, arena)
    }

    fn guess<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Result<Message<'a>, Refusal> {
        if self.expects_bare || (self.is_value)(payload) {
            return Err(Refusal::Mismatch);
        }
        if let Some(built_in) = schemas::recognise(payload) {
            let outcome = fields::by_name(payload, built_in, self.is_value, arena);
            if !matches!(outcome, Err(Refusal::Mismatch)) {
                return outcome;
            }
        } else if is_plain_text(payload) {
            return Err(Refusal::Mismatch);
        }
        fields::by_number(payload, self.is_value, arena)
    }
}

impl RecordLimit {
    const fn most(self) -> usize {
        match self {
            Self::Keys => limits::KEYS_IN_RECORD,
            Self::Steps => limits::STEPS_IN_RECORD,
            // A key takes a few fields: its entry, its name, its list and the values.
            Self::Fields => 8 * limits::KEYS_IN_RECORD,
        }
    }

    #[inline]
    pub(super) fn check(self, count: usize) -> Result<(), Refusal> {
        if count > self.most() { Err(Refusal::TooLarge(self)) } else { Ok(()) }
    }
}

impl Display for RecordLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self {
            Self::Keys => "key",
            Self::Steps => "step",
            Self::Fields => "field",
        };
        write!(f, "more than {}", text::counted(self.most(), noun))
    }
}

impl From<Malformed> for Refusal {
    fn from(_: Malformed) -> Self {
        Self::Mismatch
    }
}
