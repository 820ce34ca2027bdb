//! How keys, files and numbers are spelt as one part of a path.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::text;

/// Leaves room within 255 bytes for a clash number and the longest extension.
const PART_BYTES: usize = 224;
/// Leaves room within 255 bytes for a clash number.
const FILE_NAME_BYTES: usize = 249;
const RECORD_ZEROS: &str = "00000000";
/// No dataset is this long, and the bits above are free for marks.
const RECORD_NUMBER_LIMIT: u64 = 1 << 62;
const MIN_VALUE_DIGITS: usize = 4;

/// Besides the escape character, these are what Linux or Windows forbids in a name.
fn is_awkward(c: char) -> bool {
    text::is_unsafe(c) || matches!(c, '%' | '/' | '<' | '>' | ':' | '"' | '\\' | '|' | '?' | '*')
}

/// Bytes as one part of a path. What is too long is cut, and ends in a hash of the whole.
pub fn escape(part: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(part) {
        Ok("") => return "%".into(),
        Ok(dots @ ("." | "..")) => return "%2E".repeat(dots.len()).into(),
        Ok(plain) if plain.len() <= PART_BYTES && !plain.contains(is_awkward) => return plain.into(),
        _ => {}
    }
    // A value may be huge, and this much of it is more than is kept.
    let start = &part[..part.len().min(2 * PART_BYTES)];
    let mut name = text::percent_escape(start, is_awkward);
    if name.len() > PART_BYTES {
        let ending = format!("~{:016x}", xxh3_64(part));
        name.truncate(name.floor_char_boundary(PART_BYTES - ending.len()));
        name += &ending;
    }
    name.into()
}

/// [`escape`] for a class's folder. Readers pass over hidden ones, so a leading dot is escaped too.
pub fn visible_name(class_name: &str) -> String {
    let name = escape(class_name.as_bytes());
    match name.strip_prefix('.') {
        Some(rest) => format!("%2E{rest}"),
        None => name.into(),
    }
}

/// A file's own name is kept as it is, unless it could disturb a terminal.
pub fn name_of_file(name: &[u8]) -> Cow<'_, str> {
    if let Ok(plain) = str::from_utf8(name)
        && plain.len() <= FILE_NAME_BYTES
        && !plain.contains(text::is_unsafe)
        && !matches!(plain, "" | "." | "..")
    {
        return plain.into();
    }
    escape(name)
}

/// A record's number as a name: eight digits, and more only when it needs them.
pub fn record_name(number: u64) -> String {
    // A listing does this millions of times, and `format!` is slower.
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    let zeros = RECORD_ZEROS.len().saturating_sub(digits.len());
    [&RECORD_ZEROS[..zeros], digits].concat()
}

/// The number that a name spells just so.
pub fn record_number(name: &str) -> Option<u64> {
    name.parse().ok().filter(|&number| number < RECORD_NUMBER_LIMIT && record_name(number) == name)
}

/// The number that a name spells with no sign and no padding, so that a number has one name.
pub fn plain_number(name: &str) -> Option<u32> {
    name.parse().ok().filter(|number: &u32| number.to_string() == name)
}

/// The name of one of `count` values, with enough digits to sort.
pub fn numbered(index: usize, count: usize) -> String {
    let last_index = count.saturating_sub(1);
    let digits = last_index.max(1).ilog10() as usize + 1;
    let width = digits.max(MIN_VALUE_DIGITS);
    format!("{index:0width$}")
}

/// What comes before a name's first dot.
pub fn stem_of(name: &str) -> &str {
    match name.split_once('.') {
        Some((stem, _extension)) => stem,
        None => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_parts_are_cut_and_stay_distinct() {
        let [a, b] = ["a", "b"].map(|end| escape(("é".repeat(300) + end).as_bytes()).into_owned());
        assert!(a != b && a.len() <= PART_BYTES);
    }
}
