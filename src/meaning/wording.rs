//! Whether bytes that nothing describes are text.

use std::collections::BTreeSet;

use crate::message::{as_text, is_plausible_message};

/// Text may have a stray control character in every so many, and of so many sorts.
const CHARACTERS_FOR_A_STRAY: usize = 10;
const SORTS_OF_STRAYS: usize = 3;
/// Fewer printable bytes than this are far more often a word than a picture.
const LEAST_PRINTABLE_PIXELS: usize = 256;

/// Scraped text holds form feeds, colour codes, the controls of a wrong code page, and a NUL now and then.
#[inline]
pub fn is_text(bytes: &[u8]) -> bool {
    as_text(bytes).is_some() || str::from_utf8(bytes).is_ok_and(is_text_despite_controls)
}

fn is_text_despite_controls(text: &str) -> bool {
    let mut characters = 0;
    let mut strays = 0;
    let mut sorts = BTreeSet::new();
    for (offset, character) in text.char_indices() {
        characters += 1;
        if character.is_control() && !is_at_home_in_text(character, &text[offset..]) {
            strays += 1;
            sorts.insert(character);
            if sorts.len() > SORTS_OF_STRAYS {
                return false;
            }
        }
    }
    // A message of strings is text too, but for its tags and lengths.
    strays * CHARACTERS_FOR_A_STRAY <= characters
        && text.contains(char::is_alphanumeric)
        && !is_plausible_message(text.as_bytes())
}

/// `rest` begins with the control character.
fn is_at_home_in_text(control: char, rest: &str) -> bool {
    matches!(control, '\t'..='\r' | '\u{80}'..='\u{9f}') || rest.starts_with("\x1b[")
}

/// Whether bytes that could be pixels are rather a word or a sentence.
pub fn are_words(bytes: &[u8]) -> bool {
    as_words(bytes).is_some()
}

/// The text, if [`are_words`].
#[inline]
pub(super) fn as_words(bytes: &[u8]) -> Option<&str> {
    let text = as_text(bytes)?;
    if bytes.len() < LEAST_PRINTABLE_PIXELS || !text.is_ascii() {
        return Some(text);
    }
    let letters = bytes.iter().filter(|byte| byte.is_ascii_lowercase()).count();
    let is_prose = text.contains(' ') && letters > bytes.len() / 2;
    is_prose.then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_the_controls_that_scraping_leaves() {
        for text in
            ["Wait\u{85} what\u{96}", "page 1\x0cpage 2", "\x1b[31mred\x1b[0m", "a long enough line\0"]
        {
            assert!(is_text(text.as_bytes()), "{text:?}");
        }
    }

    #[test]
    fn small_numbers_and_messages_are_no_text() {
        let raw: [&[u8]; 5] = [
            b"\x0c",
            b"A\0\0\0B\0\0\0",
            b"\x01\x02\x03\x04 and then a good many letters more",
            b"\n\x0bhello world",
            b"\xff",
        ];
        for bytes in raw {
            assert!(!is_text(bytes), "{bytes:?}");
        }
    }
}
