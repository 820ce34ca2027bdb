//! Features that a record holds without storing them under a key.

mod events;
mod inner;
mod stacks;

pub(super) use inner::is_beyond_doubt_a_message;
pub use stacks::{NumberedName, step_in_a_stack};

use super::Rules;
use crate::message::{Arena, Message, MessageType};

impl Rules {
    /// A payload's stored features, and those that derive from them.
    #[inline]
    pub fn parse<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        let mut message = self.parser.parse(payload, arena);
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
