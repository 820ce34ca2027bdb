//! Telling at a glance that a record means no more than it stores.
//!
//! Tables and token lists are millions of such records, and a scan need not interpret each.

use super::{Rules, siblings, signature};
use crate::message::{Feature, List, Message, Value};
use crate::runtime::text::is_simple;

/// Whether every feature is a list of numbers as stored, or one line of text that JSON need not
/// escape, so that there is no picture, sound, class or problem to look for.
#[inline]
pub fn is_plain(message: &Message, rules: &Rules) -> bool {
    rules.say_nothing()
        && message.message_type.is_example()
        && message.is_as_stored()
        && message.features.iter().all(|feature| is_plain_feature(feature, message))
}

#[inline]
fn is_plain_feature(feature: &Feature, message: &Message) -> bool {
    if feature.key.starts_with(b"image/") {
        return false;
    }
    match &feature.value {
        Value::List(List::Int64(_) | List::Float(_)) => !siblings::names_samples(feature.key),
        // Beside dimensions, even printable bytes may be pixels.
        Value::List(list @ List::Bytes(_)) if list.len() == 1 && !message.names_dimensions => {
            list.strings().all(|text| is_simple(text) && signature::recognise(text).is_none())
        }
        _ => false,
    }
}
