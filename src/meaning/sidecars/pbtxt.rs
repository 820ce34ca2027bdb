//! Protobuf's text format, and a label map in it.
//!
//! The parser is our own because it must skip fields that later revisions add, and forgive what
//! editors do to a file. Every error names its line.

use super::label_map::too_many_classes;
use crate::message::proto::LabelMapItem;
use crate::runtime::{limits, text};

const BYTE_ORDER_MARK: char = '\u{feff}';
/// How much of a name an error repeats.
const EXCERPT_WIDTH: usize = 30;

pub(super) fn parse(text: &str) -> Result<Vec<LabelMapItem>, String> {
    let mut items = Vec::new();
    parse_fields(text, &mut |parser, name| {
        match name {
            "item" if items.len() == limits::LABEL_MAP_CLASSES => {
                return Err(parser.error(&too_many_classes()));
            }
            "item" => items.push(parser.item()?),
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })?;
    Ok(items)
}

/// Calls `read_value` for each value of each field of a whole file.
pub(super) fn parse_fields<'a>(text: &'a str, read_value: &mut ReadValue<'_, 'a>) -> Result<(), String> {
    PbtxtParser::new(text).fields(Until::End, read_value)
}

pub(super) fn first_word(text: &str) -> &str {
    PbtxtParser::new(text).word()
}

pub(super) struct PbtxtParser<'a> {
    whole: &'a str,
    /// The end of `whole` that is yet to be read.
    rest: &'a str,
}

/// Where a message's fields end.
#[derive(Clone, Copy)]
enum Until {
    Bracket(char),
    End,
}

/// Reads one value of the field with the given name, which is in lower case.
pub(super) type ReadValue<'f, 'a> = dyn FnMut(&mut PbtxtParser<'a>, &str) -> Result<(), String> + 'f;

impl<'a> PbtxtParser<'a> {
    fn new(text: &'a str) -> Self {
        Self { whole: text, rest: text }
    }

    fn item(&mut self) -> Result<LabelMapItem, String> {
        let Some(until) = self.open_message() else { return Err(self.error("expected { after item")) };
        let mut item = LabelMapItem::default();
        self.fields(until, &mut |parser, name| {
            match name {
                "id" => item.id = Some(parser.id()?),
                "name" => item.name = Some(parser.string()?),
                "display_name" => item.display_name = Some(parser.string()?),
                _ => parser.skip_value(1)?,
            }
            Ok(())
        })?;
        if item.id.is_none() {
            return Err(self.error("this item has no id"));
        }
        Ok(item)
    }

    /// [`Self::fields`] for a message in brackets.
    pub fn message(&mut self, read_value: &mut ReadValue<'_, 'a>) -> Result<(), String> {
        let Some(until) = self.open_message() else { return Err(self.error("expected {")) };
        self.fields(until, read_value)
    }

    /// Calls `read_value` for each value of each field of a message.
    fn fields(&mut self, until: Until, read_value: &mut ReadValue<'_, 'a>) -> Result<(), String> {
        while let Some(name) = self.field_name(until)? {
            if self.eat('[') {
                while !self.eat(']') {
                    read_value(self, &name)?;
                    self.eat(',');
                }
            } else {
                read_value(self, &name)?;
            }
        }
        Ok(())
    }

    /// Reads up to the next field's value. None if the message has ended.
    fn field_name(&mut self, until: Until) -> Result<Option<String>, String> {
        while self.eat(',') || self.eat(';') {}
        match until {
            Until::Bracket(close) if self.eat(close) => return Ok(None),
            Until::Bracket(close) if self.rest.is_empty() => {
                return Err(self.error(&format!("the file ends before the closing {close}")));
            }
            Until::End if self.rest.is_empty() => return Ok(None),
            _ => {}
        }
        let name = self.extension_name().unwrap_or_else(|| self.word()).to_ascii_lowercase();
        if name.is_empty() {
            return Err(self.error("expected a field's name (comments start with #)"));
        }
        // The colon may be left out before a bracket.
        if !self.eat(':') && !self.rest.starts_with(['{', '<', '[']) {
            return Err(self.error(&format!("expected : after {}", text::excerpt(name, EXCERPT_WIDTH))));
        }
        Ok(Some(name))
    }

    /// `[package.field]`, with its brackets.
    fn extension_name(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix('[')?;
        let length =
            inside.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_./".contains(byte)).count();
        inside[length..].starts_with(']').then(|| self.advance(length + "[]".len()))
    }

    pub fn skip_value(&mut self, depth: usize) -> Result<(), String> {
        let message = self.open_message();
        if depth > limits::DEPTH {
            return Err(self.error("nested too deeply"));
        }
        if let Some(until) = message {
            return self.fields(until, &mut |parser, _| parser.skip_value(depth + 1));
        }
        if self.word().is_empty() {
            self.string()?;
        }
        Ok(())
    }

    fn id(&mut self) -> Result<i64, String> {
        let word = self.word().to_ascii_lowercase();
        let id = if let Some(hexadecimal) = word.strip_prefix("0x") {
            i64::from_str_radix(hexadecimal, 16)
        } else if let Some(octal) = word.strip_prefix('0')
            && !octal.is_empty()
        {
            i64::from_str_radix(octal, 8)
        } else {
            word.parse()
        };
        match id {
            Ok(id) if id >= 0 => Ok(id),
            _ => {
                Err(self.error("an id is a whole number from 0 up, without quotes (a leading 0 means octal)"))
            }
        }
    }

    /// Adjacent strings join.
    pub fn string(&mut self) -> Result<String, String> {
        let Some(close) = self.open_quote() else { return Err(self.error("expected a name in quotes")) };
        let mut bytes = Vec::new();
        self.quoted(close, &mut bytes)?;
        while let Some(close) = self.open_quote() {
            self.quoted(close, &mut bytes)?;
        }
        String::from_utf8(bytes).map_err(|_| self.error("the escapes in this name are not UTF-8"))
    }

    /// Reads through the closing quote.
    fn quoted(&mut self, close: char, out: &mut Vec<u8>) -> Result<(), String> {
        loop {
            let character = match self.peek() {
                None | Some('\n' | '\r') => return Err(self.error("the closing quote is missing")),
                Some(character) => character,
            };
            self.advance(character.len_utf8());
            match character {
                '\\' => self.escape(out)?,
                _ if character == close => return Ok(()),
                _ => push_character(character, out),
            }
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self, out: &mut Vec<u8>) -> Result<(), String> {
        let letter = self.peek();
        if matches!(letter, Some('0'..='7')) {
            out.push(self.escaped_code(8, 3)?);
            return Ok(());
        }
        if let Some(byte) = letter.and_then(simple_escape) {
            self.advance(1);
            out.push(byte);
            return Ok(());
        }
        if !matches!(letter, Some('x' | 'X' | 'u' | 'U')) {
            return Err(self.error("unknown escape; write \\\\ for a backslash"));
        }
        self.advance(1);
        match letter {
            Some('u') => push_character(self.escaped_code(16, 4)?, out),
            Some('U') => push_character(self.escaped_code(16, 8)?, out),
            _ => out.push(self.escaped_code(16, 2)?),
        }
        Ok(())
    }

    /// Reads the digits of an escape as a byte or a character.
    fn escaped_code<T: TryFrom<u32>>(&mut self, radix: u32, max_digits: usize) -> Result<T, String> {
        let length = self.rest.chars().take(max_digits).take_while(|digit| digit.is_digit(radix)).count();
        let code = u32::from_str_radix(self.advance(length), radix);
        match code.map(T::try_from) {
            Ok(Ok(value)) => Ok(value),
            _ => Err(self.error("this escape stands for no character")),
        }
    }

    fn open_message(&mut self) -> Option<Until> {
        if self.eat('{') {
            Some(Until::Bracket('}'))
        } else if self.eat('<') {
            Some(Until::Bracket('>'))
        } else {
            None
        }
    }

    /// Gives the quote that will close it. Typographic quotes count, because editors put them in.
    fn open_quote(&mut self) -> Option<char> {
        self.skip_blanks();
        let open = self.peek()?;
        let close = match open {
            '"' | '\'' => open,
            '\u{201c}' => '\u{201d}',
            '\u{2018}' => '\u{2019}',
            _ => return None,
        };
        self.advance(open.len_utf8());
        Some(close)
    }

    /// A name or a number, which is empty if something else comes next.
    pub fn word(&mut self) -> &'a str {
        self.skip_blanks();
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.+-".contains(byte);
        let length = self.rest.bytes().take_while(is_in_word).count();
        self.advance(length)
    }

    /// Reads a character if it comes next, and says whether it did.
    fn eat(&mut self, expected: char) -> bool {
        self.skip_blanks();
        let Some(rest) = self.rest.strip_prefix(expected) else { return false };
        self.rest = rest;
        true
    }

    /// Skips comments too.
    fn skip_blanks(&mut self) {
        let is_blank = |character: char| character.is_whitespace() || character == BYTE_ORDER_MARK;
        loop {
            self.rest = self.rest.trim_start_matches(is_blank);
            let Some(comment) = self.rest.strip_prefix('#') else { return };
            self.rest = comment.trim_start_matches(|character| !matches!(character, '\n' | '\r'));
        }
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (read, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        read
    }

    pub fn error(&self, cause: &str) -> String {
        let read = &self.whole[..self.whole.len() - self.rest.len()];
        let line = 1 + read.matches('\n').count();
        format!("line {line}: {cause}")
    }
}

fn simple_escape(letter: char) -> Option<u8> {
    Some(match letter {
        'a' => 0x07,
        'b' => 0x08,
        'f' => 0x0c,
        'n' => b'\n',
        'r' => b'\r',
        't' => b'\t',
        'v' => 0x0b,
        '\\' | '\'' | '"' | '?' => letter as u8,
        _ => return None,
    })
}

fn push_character(character: char, out: &mut Vec<u8>) {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}
