//! Reading text files as editors save them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// The text of a file. It is UTF-8 unless a byte-order mark says otherwise.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    // ASCII with a zero beside each letter is valid UTF-8, and would only fail later, for no visible reason.
    if matches!(bytes, [1..=127, 0, ..] | [0, 1..=127, ..]) {
        return Err("the text looks like UTF-16 without a byte-order mark; save the file as UTF-8".into());
    }
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    if encoding != UTF_8 {
        return Err("it is not valid UTF-16".into());
    }
    let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let line = valid.split(|&byte| byte == b'\n').count();
    Err(format!("line {line}: the text is not UTF-8; save the file as UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_decides() {
        let files: [&[u8]; 4] =
            [b"a\xc3\xa9", b"\xef\xbb\xbfa\xc3\xa9", b"\xff\xfea\0\xe9\0", b"\xfe\xff\0a\0\xe9"];
        for file in files {
            assert_eq!(decode(file).unwrap(), "a\u{e9}");
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        assert!(decode(b"a\0b\0").unwrap_err().contains("UTF-16 without a byte-order mark"));
        assert!(decode(b"\0a\0b").unwrap_err().contains("UTF-16 without a byte-order mark"));
        assert!(decode(b"\xff\xfe\0\xd8").unwrap_err().contains("not valid UTF-16"));
        assert!(decode(b"a\nb\n\xe9").unwrap_err().starts_with("line 3: "));
    }
}
