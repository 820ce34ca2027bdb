//! Making a stranger's text safe to print, or to paste into a shell or a program.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

const ELLIPSIS: &str = "...";
const MAX_CHARACTER_BYTES: usize = 4;

/// Whether a character can move a terminal's cursor or reorder what it shows.
pub fn is_unsafe(c: char) -> bool {
    // These are the line and paragraph separators, and the controls of writing direction.
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether bytes are printable ASCII without a quote or a backslash.
#[inline]
pub fn is_simple(bytes: &[u8]) -> bool {
    bytes.chunks(64).all(is_simple_chunk)
}

/// With no branch and no early return, this compiles to vector instructions.
#[inline]
fn is_simple_chunk(chunk: &[u8]) -> bool {
    let mut is_simple = true;
    for &byte in chunk {
        is_simple &= (b' '..=b'~').contains(&byte) & (byte != b'"') & (byte != b'\\');
    }
    is_simple
}

/// Bytes as text that is safe to print: everything else becomes a backslash escape.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_unsafe(c) {
                text.extend(c.escape_default());
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// A path or URL, safe to print.
pub fn shown(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}

/// [`printable`], cut to `width` characters.
pub fn excerpt(bytes: impl AsRef<[u8]>, width: usize) -> String {
    let bytes = bytes.as_ref();
    // A value may be huge, and one character too many is enough to tell that it must be cut.
    let enough = bytes.len().min((width + 1) * MAX_CHARACTER_BYTES);
    let text = printable(&bytes[..enough]);
    if text.chars().count() <= width {
        return text;
    }
    let start: String = text.chars().take(width.saturating_sub(ELLIPSIS.len())).collect();
    start + ELLIPSIS
}

/// A URL without its user, password and query, any of which may grant access.
///
/// It is cut rather than parsed, because a URL that does not parse must be shown too.
pub fn without_secrets(url: &str) -> String {
    let Some((scheme, mut rest)) = url.split_once("://") else { return url.into() };
    // A bare `/`, `?` or `#` in a password ends the authority early, with a port that is no number.
    let start = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let has_bad_port = start.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    if has_bad_port
        && !start.contains(['@', '['])
        && let Some((_credentials, after)) = rest.split_once('@')
    {
        rest = after;
    }
    // In a bucket, these characters are part of a name or a glob.
    let has_queries = scheme.to_lowercase().contains("http");
    if has_queries && let Some((before_query, _)) = rest.split_once(['?', '#']) {
        rest = before_query;
    }
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit_once('@').map_or(authority, |(_credentials, host)| host);
    format!("{scheme}://{host}{path}")
}

/// One shell word that stands for `text`. The shlex crate would leave control characters unescaped.
pub fn shell_word(text: &str) -> String {
    if text.chars().any(is_unsafe) {
        return format!("$'{}'", text.as_bytes().escape_ascii());
    }
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+:,@=%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A double-quoted string that Python and YAML both read as `text`.
///
/// JSON comes close, but leaves some characters bare that YAML forbids.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        let needs_its_number = is_unsafe(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if needs_its_number {
            out += &format!("\\u{:04x}", u32::from(c));
        } else if matches!(c, '"' | '\\') {
            out.extend(['\\', c]);
        } else {
            out.push(c);
        }
    }
    out.push('"');
    out
}

/// A key as text: itself, or if it is not UTF-8, with `%XX` for `%` and for the bytes that are not.
pub fn key_text(key: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(key) {
        Ok(text) => text.into(),
        Err(_) => percent_escape(key, |character| character == '%').into(),
    }
}

/// Writes `%XX` for each byte of an awkward character, and for each that is not UTF-8.
pub fn percent_escape(bytes: &[u8], is_awkward: impl Fn(char) -> bool) -> String {
    fn push_escaped(bytes: &[u8], text: &mut String) {
        for byte in bytes {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_awkward(character) {
                push_escaped(character.encode_utf8(&mut [0; 4]).as_bytes(), &mut text);
            } else {
                text.push(character);
            }
        }
        push_escaped(chunk.invalid(), &mut text);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_cut_whatever_it_holds() {
        for password in ["plain", "a/b", "a?b", "a#b", "a@b"] {
            assert_eq!(without_secrets(&format!("https://me:{password}@host/f?key=1")), "https://host/f");
        }
        assert_eq!(without_secrets("http://host:80/name@10"), "http://host:80/name@10");
    }

    #[test]
    fn escapes_reach_no_terminal() {
        assert_eq!(printable(b"a\x1b[2J\xff\n"), r"a\u{1b}[2J\xff\n");
        assert_eq!(shell_word("it's"), r"'it'\''s'");
        assert_eq!(shell_word("a\n'"), r"$'a\n\''");
        assert_eq!(quoted("a\"\\\u{85}"), r#""a\"\\\u0085""#);
    }
}
