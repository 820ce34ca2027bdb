//! Whether bytes that nothing describes are a protobuf message.

use super::as_text;
use super::wire::{self, Field, Malformed, Wire};

/// Real schemas stay far below this; random bytes do not.
const IMPLAUSIBLE_FIELD_NUMBER: u32 = 20_000;
/// Further in, messages add nothing to the evidence.
const LEVELS_WEIGHED: usize = 4;
const MOST_BITS_FOR_TEXT: usize = 16;
/// The highest number that the first field of a compressed message may have.
const HIGHEST_FIRST_NUMBER: u32 = 7;

/// Text wins over a message, unless it starts as most messages do: a line feed is field 1's tag.
pub(super) fn is_plain_text(bytes: &[u8]) -> bool {
    as_text(bytes).is_some() && !(bytes.starts_with(b"\n") && is_plausible_message(bytes))
}

/// Whether they could be one. A few in a hundred of short random values could.
pub fn is_plausible_message(bytes: &[u8]) -> bool {
    wire::fields(bytes).all(|field| match field {
        Ok(Field { value: Wire::Group, .. }) | Err(Malformed) => false,
        Ok(Field { number, .. }) => number < IMPLAUSIBLE_FIELD_NUMBER,
    })
}

/// About the odds, in bits, against other bytes looking so much like a message. None if they cannot be one.
#[inline]
pub fn evidence_of_a_message(bytes: &[u8]) -> Option<i64> {
    is_plausible_message(bytes).then(|| evidence(bytes, LEVELS_WEIGHED))
}

/// For a plausible message.
fn evidence(message: &[u8], levels: usize) -> i64 {
    let mut bits = 0;
    let mut last_number = 0;
    let mut bits_for_the_end = 0;
    for Field { number, value } in wire::fields(message).flatten() {
        // Writers give fields in rising order. A run of one byte also repeats its tag, so that says nothing.
        bits += match number.checked_sub(last_number) {
            None => -8,
            Some(1) => 6,
            Some(2..=4) => 4,
            Some(5..=16) => 2,
            Some(_) => 0,
        };
        last_number = number;
        bits_for_the_end = 1;
        if let Wire::Bytes(content) = value {
            bits += evidence_of_content(content, levels);
            // A length that leads just to the end.
            bits_for_the_end = i64::from((content.len() + 1).ilog2()).max(6);
        }
    }
    bits + bits_for_the_end
}

fn evidence_of_content(content: &[u8], levels: usize) -> i64 {
    let is_one_byte_repeated = content.len() > 2 && content[1..] == content[..content.len() - 1];
    if content.is_empty() || is_one_byte_repeated {
        0
    } else if is_plain_text(content) {
        2 + content.len().min(MOST_BITS_FOR_TEXT) as i64
    } else if levels > 1 && is_plausible_message(content) {
        evidence(content, levels - 1).max(0)
    } else {
        0
    }
}

/// Whether the first bytes of something make it worth inflating the rest.
pub fn may_start_a_message(start: &[u8]) -> bool {
    if wire::first_number(start).is_none_or(|number| number > HIGHEST_FIRST_NUMBER) {
        return false;
    }
    let whole_fields = wire::fields(start).flatten();
    whole_fields.map(|field| field.number).is_sorted()
}
