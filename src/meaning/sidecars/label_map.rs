//! Class names: a label map in protobuf's text or binary format, or TFDS's list of names.
//!
//! The text parser is our own because it must skip fields that later revisions add, and forgive
//! what editors do to a file.

use std::collections::BTreeMap;

use prost::Message;

use crate::message::proto;
use crate::runtime::{limits, text};

#[derive(Debug)]
pub struct LabelMap {
    /// The name of the file that it came from.
    pub origin: String,
    pub items: BTreeMap<i64, Names>,
    ids: BTreeMap<String, i64>,
}

#[derive(Debug, PartialEq)]
pub struct Names {
    pub name: Option<String>,
    pub display_name: Option<String>,
}

impl LabelMap {
    /// Errors name the line.
    pub fn parse(bytes: &[u8], origin: String) -> Result<Self, String> {
        let from_text = text::decode(bytes).and_then(|text| Parser { rest: &text, whole: &text }.label_map());
        let from_binary = || {
            proto::LabelMap::decode(bytes).ok().filter(|map| map.item.iter().any(|item| item.id.is_some()))
        };
        let parsed = from_text.or_else(|error| from_binary().map(|map| map.item).ok_or(error))?;
        let mut items = BTreeMap::new();
        for proto::LabelMapItem { name, id, display_name } in parsed {
            items.entry(id.unwrap_or(0)).or_insert(Names { name, display_name });
        }
        if items.is_empty() {
            Err("line 1: it has no `item { id: 1 name: 'cat' }`".into())
        } else {
            Ok(Self::new(origin, items))
        }
    }

    /// One name a line, with ids from 0.
    pub fn parse_lines(bytes: &[u8], origin: String) -> Result<Self, String> {
        let text = text::decode(bytes)?;
        let names = text.split(['\n', '\r']).map(str::trim).filter(|name| !name.is_empty());
        let items =
            (0..).zip(names.map(|name| Names { name: Some(name.into()), display_name: None })).collect();
        Ok(Self::new(origin, items))
    }

    /// Whether a `.pbtxt` is meant as a label map, rather than a schema or a graph.
    pub fn is_meant(bytes: &[u8]) -> bool {
        let text = text::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
        Parser { rest: &text, whole: &text }.word().eq_ignore_ascii_case("item")
    }

    /// An id's names, the one for display first.
    pub fn names(&self, id: i64) -> impl Iterator<Item = &str> {
        let names = self.items.get(&id).into_iter().flat_map(|it| [&it.display_name, &it.name]);
        names.flatten().map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn name(&self, id: i64) -> Option<&str> {
        self.names(id).next()
    }

    /// The lowest id with this name.
    pub fn id_of(&self, name: &str) -> Option<i64> {
        self.ids.get(name).copied()
    }

    fn new(origin: String, items: BTreeMap<i64, Names>) -> Self {
        let mut ids = BTreeMap::new();
        for (&id, Names { name, display_name }) in items.iter().rev() {
            ids.extend([name, display_name].into_iter().flatten().map(|name| (name.clone(), id)));
        }
        Self { origin, items, ids }
    }
}

struct Parser<'a> {
    rest: &'a str,
    whole: &'a str,
}

type Parsed<T> = Result<T, String>;

impl<'a> Parser<'a> {
    fn label_map(&mut self) -> Parsed<Vec<proto::LabelMapItem>> {
        let mut items = Vec::new();
        self.fields(None, &mut |parser, name| match name {
            "item" => parser.item().map(|item| items.push(item)),
            _ => parser.skip_value(0),
        })?;
        Ok(items)
    }

    fn item(&mut self) -> Parsed<proto::LabelMapItem> {
        let mut item = proto::LabelMapItem::default();
        let close = self.open().ok_or_else(|| self.error("expected { after item"))?;
        self.fields(Some(close), &mut |parser, name| {
            match name {
                "id" => item.id = Some(parser.id()?),
                "name" => item.name = Some(parser.string()?),
                "display_name" => item.display_name = Some(parser.string()?),
                _ => parser.skip_value(1)?,
            }
            Ok(())
        })?;
        if item.id.is_none() { Err(self.error("this item has no id")) } else { Ok(item) }
    }

    /// Calls `value` for each value of each field, up to the closing bracket or else the end.
    fn fields(
        &mut self,
        close: Option<char>,
        value: &mut dyn FnMut(&mut Self, &str) -> Parsed<()>,
    ) -> Parsed<()> {
        loop {
            while self.eat(',') || self.eat(';') {}
            match close {
                Some(close) if self.eat(close) => return Ok(()),
                Some(close) if self.rest.is_empty() => {
                    return Err(self.error(&format!("the file ends before the closing {close}")));
                }
                None if self.rest.is_empty() => return Ok(()),
                _ => {}
            }
            let name = self.word().to_ascii_lowercase();
            if name.is_empty() {
                return Err(self.error("expected a field's name (comments start with #)"));
            }
            if !self.eat(':') && !self.rest.starts_with(['{', '<', '[']) {
                return Err(self.error(&format!("expected : after {}", text::excerpt(name, 30))));
            }
            if !self.eat('[') {
                value(self, &name)?;
                continue;
            }
            while !self.eat(']') {
                value(self, &name)?;
                self.eat(',');
            }
        }
    }

    fn skip_value(&mut self, depth: usize) -> Parsed<()> {
        match self.open() {
            _ if depth > limits::DEPTH => Err(self.error("nested too deeply")),
            Some(close) => self.fields(Some(close), &mut |parser, _| parser.skip_value(depth + 1)),
            None if self.word().is_empty() => self.string().map(drop),
            None => Ok(()),
        }
    }

    fn id(&mut self) -> Parsed<i64> {
        let word = self.word().to_ascii_lowercase();
        let (digits, radix) = match word.strip_prefix('0') {
            Some(rest) if rest.starts_with('x') => (&rest[1..], 16),
            Some(rest) if !rest.is_empty() => (rest, 8),
            _ => (&*word, 10),
        };
        let id = i64::from_str_radix(digits, radix).ok().filter(|id| *id >= 0);
        id.ok_or_else(|| {
            self.error("an id is a whole number from 0 up, without quotes (a leading 0 means octal)")
        })
    }

    /// Adjacent strings join. Typographic quotes count, because editors put them in.
    fn string(&mut self) -> Parsed<String> {
        const QUOTES: [(char, char); 4] =
            [('"', '"'), ('\'', '\''), ('\u{201c}', '\u{201d}'), ('\u{2018}', '\u{2019}')];
        let (mut bytes, mut found) = (Vec::new(), false);
        while let Some((_, close)) = QUOTES.into_iter().find(|quote| self.eat(quote.0)) {
            found = true;
            loop {
                match self.rest.chars().next() {
                    None | Some('\n' | '\r') => return Err(self.error("the closing quote is missing")),
                    Some(c) => {
                        self.rest = &self.rest[c.len_utf8()..];
                        match c {
                            '\\' => self.escape(&mut bytes)?,
                            _ if c == close => break,
                            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                        }
                    }
                }
            }
        }
        if !found {
            return Err(self.error("expected a name in quotes"));
        }
        String::from_utf8(bytes).map_err(|_| self.error("the escapes in this name are not UTF-8"))
    }

    fn escape(&mut self, out: &mut Vec<u8>) -> Parsed<()> {
        let first = self.rest.chars().next().unwrap_or_default();
        let (skip, radix, most) = match first {
            '0'..='7' => (0, 8, 3),
            'x' | 'X' => (1, 16, 2),
            'u' => (1, 16, 4),
            'U' => (1, 16, 8),
            _ => {
                let at = "abfnrtv\\'\"?"
                    .find(first)
                    .ok_or_else(|| self.error("unknown escape; write \\\\ for a backslash"))?;
                out.push(b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[at]);
                self.rest = &self.rest[1..];
                return Ok(());
            }
        };
        let length = self.rest[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&self.rest[skip..skip + length], radix).ok();
        self.rest = &self.rest[skip + length..];
        match (code, code.and_then(char::from_u32)) {
            (Some(byte @ ..256), _) if most < 4 => out.push(byte as u8),
            (_, Some(c)) if most >= 4 => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            _ => return Err(self.error("this escape stands for no character")),
        }
        Ok(())
    }

    fn open(&mut self) -> Option<char> {
        [('{', '}'), ('<', '>')].into_iter().find(|pair| self.eat(pair.0)).map(|pair| pair.1)
    }

    fn word(&mut self) -> &'a str {
        self.skip_blanks();
        let end = self
            .rest
            .find(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c))
            .unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(end);
        word
    }

    fn eat(&mut self, c: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(c).inspect(|rest| self.rest = rest).is_some()
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let Some(comment) = self.rest.strip_prefix('#') else { return };
            self.rest = comment.trim_start_matches(|c| c != '\n' && c != '\r');
        }
    }

    fn error(&self, cause: &str) -> String {
        let read = &self.whole[..self.whole.len() - self.rest.len()];
        format!("line {}: {cause}", 1 + read.matches('\n').count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(bytes: impl AsRef<[u8]>) -> Result<Vec<(i64, String)>, String> {
        let map = LabelMap::parse(bytes.as_ref(), String::new())?;
        Ok(map.items.keys().map(|&id| (id, map.name(id).unwrap().into())).collect())
    }

    #[test]
    fn every_spelling_reads_alike() {
        let clean = "item {\n id: 8\n name: 'café'\n}\n";
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let binary = proto::LabelMap {
            item: vec![proto::LabelMapItem { name: Some("café".into()), id: Some(8), display_name: None }],
        };
        let texts = [
            clean,
            "\u{feff}# classes\r\n\r\nitem: { name: \"ca\" 'f\\303\\251', id: 010, },\r\n",
            "ITEM < ID: 0x8; Name: 'x' display_name: 'caf\\u00e9' >; item { id: 8 name: 'second' }",
            "item: [{id: 1 id: 8 name: “caf\\xc3\\xa9” keypoints { id: 0 label: '#' } frequency: RARE ids: [1, 2]},]",
        ];
        for bytes in texts.map(Vec::from).into_iter().chain([utf16, binary.encode_to_vec()]) {
            assert_eq!(names(&bytes), Ok(vec![(8, "café".into())]), "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        for (text, expected) in [
            ("item {\n name: cat\n}", "line 2: expected a name in quotes"),
            ("item {\n\n id: '1' }", "line 3: an id is a whole number"),
            ("item { id: -1 }", "line 1: an id is a whole number"),
            ("item { id 1 }", "line 1: expected : after id"),
            ("// x\nitem { id: 1 }", "line 1: expected a field's name"),
            ("item { id: 1\n", "line 2: the file ends"),
        ] {
            assert!(names(text).unwrap_err().starts_with(expected), "{text}: {:?}", names(text));
        }
    }
}
