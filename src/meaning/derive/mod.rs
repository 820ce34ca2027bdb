//! Features that a record holds without storing them under a key.

mod events;

use super::Rules;
use crate::message::{Arena, Message};

impl Rules {
    /// A payload's stored features, and those that derive from them.
    #[inline]
    pub fn parse<'a>(&self, payload: &'a [u8], arena: &'a Arena) -> Message<'a> {
        let mut message = self.parser.parse(payload, arena);
        if message.message_type.is_event() {
            message.add(events::by_tag(payload, arena));
        }
        message
    }
}
