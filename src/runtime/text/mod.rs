//! Text from users and for users.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::{Display, Write};
use std::path::Path;

/// Whether a character can move a terminal's cursor or reorder what it shows.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether bytes are printable ASCII without a quote or a backslash.
#[inline]
pub fn is_simple(bytes: &[u8]) -> bool {
    let is_simple = |chunk: &[u8]| {
        chunk.iter().fold(true, |simple, &byte| {
            simple & (0x20..0x7f).contains(&byte) & (byte != b'"') & (byte != b'\\')
        })
    };
    bytes.chunks(64).all(is_simple)
}

/// Bytes as text that is safe to print: everything else becomes a backslash escape.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_unsafe(c) { text.extend(c.escape_default()) } else { text.push(c) }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// A path or URL, safe to print.
pub fn shown(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}

/// A URL without its user, password and query, any of which may grant access.
pub fn without_secrets(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let rest = if scheme.to_lowercase().contains("http") {
        rest.split(['?', '#']).next().unwrap_or_default()
    } else {
        rest
    };
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", host.rsplit('@').next().unwrap_or_default())
}

/// [`printable`], cut to `width` characters.
pub fn excerpt(bytes: impl AsRef<[u8]>, width: usize) -> String {
    let bytes = bytes.as_ref();
    let text = printable(&bytes[..bytes.len().min(4 * width + 4)]);
    if text.chars().count() <= width {
        return text;
    }
    text.chars().take(width.saturating_sub(3)).chain("...".chars()).collect()
}

/// One shell word that stands for `text`.
pub fn shell_word(text: &str) -> String {
    if text.chars().any(is_unsafe) {
        let escaped: String = text.as_bytes().escape_ascii().map(char::from).collect();
        return format!("$'{escaped}'");
    }
    let plain = |c: char| c.is_alphanumeric() || "/._-+:,@=%".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A double-quoted string that Python and YAML both read as `text`.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            _ if is_unsafe(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
                let _ = write!(out, "\\u{:04x}", c as u32);
            }
            _ => out.push(c),
        }
    }
    out + "\""
}

/// A text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map(Cow::Owned).map_err(|_| "it is not valid UTF-16".to_owned())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=127, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=127, ..] => utf16(bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| {
            let line = 1 + rest[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            format!("line {line}: the text is not UTF-8; save the file as UTF-8")
        }),
    }
}

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 record`, `2,000 records`
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = match number {
        1 => "",
        _ if noun.ends_with(['s', 'x']) => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// `12 bytes`, `1.5 MiB`
pub fn size(bytes: u64) -> String {
    if bytes < 1024 {
        return counted(bytes, "byte");
    }
    let power = bytes.ilog(1024);
    let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
    format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
}

/// The first few items, and how many more there are.
pub fn first_few<T: Display>(items: impl IntoIterator<Item = T>, few: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(few).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), grouped(more as u64)),
    }
}

/// Rows as aligned columns. One very wide cell does not widen its whole column.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|&width| width <= 48).max().unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let mut out = String::new();
    for row in rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        out.extend([line.trim_end(), "\n"]);
    }
    out
}

/// The runs of digits and of other characters in a name.
pub fn runs(name: &str) -> impl Iterator<Item = &str> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.filter_map(|run| str::from_utf8(run).ok())
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The order in which 2 comes before 10.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    fn key(run: &str) -> (bool, usize, &str) {
        let number = run.trim_start_matches('0');
        if is_digits(run) { (false, number.len(), number) } else { (true, 0, run) }
    }
    runs(a).map(key).cmp(runs(b).map(key)).then_with(|| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_reach_no_terminal() {
        assert_eq!(printable(b"a\x1b[2J\xff\n"), r"a\u{1b}[2J\xff\n");
        assert_eq!(shell_word("it's"), r"'it'\''s'");
        assert_eq!(shell_word("a\n'"), r"$'a\n\''");
        assert_eq!(quoted("a\"\\\u{85}"), r#""a\"\\\u0085""#);
    }

    #[test]
    fn numbers_sort_by_value() {
        let mut names = ["a10", "a2", "a02b", "b1"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["a2", "a02b", "a10", "b1"]);
    }
}
