//! Features that a record holds without storing them under a key.

mod events;
mod inner;
mod stacks;

pub(super) use inner::is_beyond_doubt_a_message;
pub use stacks::{NumberedName, step_in_a_stack};

use super::Rules;
use crate::message::{Arena, FeatureKey, Message, MessageType};

impl Rules {
    /// A payload's stored features, and those that derive from them.
    #[inline]
    pub fn parse<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        self.derive(self.parser.parse(payload, arena), payload, arena)
    }

    /// The same for a reader of some keys' values alone. Nothing that is derived replaces a stored value.
    pub fn parse_for<'a>(&self, keys: &[FeatureKey], payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        let stored = self.parser.parse(payload, arena);
        let has_them_all = keys.iter().all(|key| key.feature_in(&stored).is_some());
        if has_them_all { stored } else { self.derive(stored, payload, arena) }
    }

    #[inline]
    fn derive<'a>(&self, mut message: Message<'a>, payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        if message.message_type.is_event() {
            message.add(events::by_tag(payload, arena));
        } else if !matches!(message.message_type, MessageType::TooLarge(_)) {
            inner::add_fields(&mut message, self, arena);
        }
        if message.message_type.is_example() {
            stacks::add(&mut message, self, arena);
        }
        if !message.is_as_stored() || message.message_type == MessageType::Numbered {
            message.find_lone_steps();
        }
        message
    }
}
