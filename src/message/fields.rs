//! Any other message than an Example, as keys: by name where there is a descriptor, else by number.

use prost_reflect::MessageDescriptor;

use super::evidence::is_plausible_message;
use super::flattener::{Flattener, Path, Repeats};
use super::folding::{Held, Items, has_repeats};
use super::parser::{RecordLimit, Refusal};
use super::{Arena, Feature, Message, MessageType, Role, schemas};

/// A whole record.
struct Payload<'a> {
    bytes: &'a [u8],
    descriptor: Option<MessageDescriptor>,
    is_value: fn(&[u8]) -> bool,
    arena: &'a Arena,
}

/// The items of repeated messages are folded, and also keep their keys by position.
pub(super) fn by_name<'a>(
    bytes: &'a [u8],
    descriptor: MessageDescriptor,
    is_value: fn(&[u8]) -> bool,
    arena: &'a Arena,
) -> Result<Message<'a>, Refusal> {
    let message_type = MessageType::Named(descriptor.clone());
    let payload = Payload { bytes, descriptor: Some(descriptor), is_value, arena };
    let positional = match payload.flatten(Repeats::Positional) {
        Ok(positional) => positional,
        Err(Refusal::TooLarge(RecordLimit::Keys)) => {
            return Ok(folded_message(message_type, payload.flatten(Repeats::Folded)?));
        }
        Err(refusal) => return Err(refusal),
    };
    // The values of an event have nothing in common, and get keys by their tags.
    if positional.has_met_repeats
        && !message_type.is_event()
        && let Ok(folded) = payload.flatten(Repeats::Folded)
    {
        let mut message = folded_message(message_type, folded);
        message.add(positional.out.features.into_iter().map(|feature| (feature, Role::Positional)).collect());
        return Ok(message);
    }
    Ok(Message::new(message_type, positional.out.features))
}

pub(super) fn by_number<'a>(
    bytes: &'a [u8],
    is_value: fn(&[u8]) -> bool,
    arena: &'a Arena,
) -> Result<Message<'a>, Refusal> {
    if !is_plausible_message(bytes) {
        return Err(Refusal::Mismatch);
    }
    let payload = Payload { bytes, descriptor: None, is_value, arena };
    match payload.flatten(Repeats::Folded) {
        // Its items have too few fields in common.
        Err(Refusal::TooLarge(RecordLimit::Steps)) => {
            Ok(Message::new(MessageType::Numbered, payload.flatten(Repeats::Positional)?.out.features))
        }
        folded => Ok(folded_message(MessageType::Numbered, folded?)),
    }
}

impl<'a> Payload<'a> {
    fn flatten(&self, repeats: Repeats) -> Result<Flattener<'a>, Refusal> {
        let mut flattener = Flattener::new(repeats, self.is_value, self.arena);
        let root = Path { key: Vec::new(), depth: 0 };
        flattener.add_items(&Items::one(self.bytes), self.descriptor.as_ref(), &root)?;
        Ok(flattener)
    }
}

fn folded_message(message_type: MessageType, flattener: Flattener) -> Message {
    let (steps, plain): (Vec<_>, Vec<_>) =
        flattener.out.features.into_iter().partition(|feature| feature.value.is_steps());
    let mut message = Message::new(message_type, plain);
    message.add(steps.into_iter().map(|feature| (feature, Role::Folded)).collect());
    message
}

/// Reads bytes values as messages. All that it reads counts towards the limits of one record.
pub struct InnerReader<'a> {
    flattener: Flattener<'a>,
}

/// A feature whose values are to be read as messages.
pub struct InnerMessages<'m, 'a> {
    pub feature: &'m Feature<'a>,
    /// Each of its values, inflated if need be.
    pub contents: Vec<&'a [u8]>,
    /// It may hold one message here, and more elsewhere.
    pub is_list: bool,
    /// Without it, they are read as a whole record would be.
    pub descriptor: Option<MessageDescriptor>,
}

impl<'a> InnerReader<'a> {
    pub fn new(is_value: fn(&[u8]) -> bool, arena: &'a Arena) -> Self {
        Self { flattener: Flattener::new(Repeats::Folded, is_value, arena) }
    }

    /// Their fields, with keys below the feature's. Empty if they are no such messages, or over a limit.
    pub fn fields(&mut self, messages: InnerMessages<'_, 'a>) -> Vec<Feature<'a>> {
        let InnerMessages { feature, contents, is_list, descriptor } = messages;
        let descriptor = descriptor.or_else(|| schemas::common_to(&contents));
        let lists = feature.value.lists().iter().enumerate();
        let holders = lists.flat_map(|(item, list)| list.strings().map(move |_| item));
        let held: Vec<_> = holders.zip(contents).map(|(item, value)| Held { item, value }).collect();

        let is_repeated = has_repeats(&held) || (is_list && !feature.value.is_steps());
        let path = Path { key: feature.key.into(), depth: 1 };
        let lists = Items::of_lists(&feature.value);
        // The one message is absent, and so are its fields.
        if held.is_empty() && !is_repeated && !lists.is_folded() {
            return Vec::new();
        }
        let outcome = self.flattener.add_messages(&lists, &held, is_repeated, descriptor.as_ref(), &path);
        let fields = std::mem::take(&mut self.flattener.out.features);
        if outcome.is_ok() { fields } else { Vec::new() }
    }
}
