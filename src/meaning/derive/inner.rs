//! The fields of the messages that bytes values are, each under its value's key.

use std::io::Read;

use flate2::bufread::{GzDecoder, ZlibDecoder};

use crate::meaning::declaration::Spec;
use crate::meaning::encoding::has_zlib_header;
use crate::meaning::{Rules, is_text, is_value, siblings};
use crate::message::{
    Arena, Feature, InnerMessages, InnerReader, List, Message, Role, evidence_of_a_message,
    may_start_a_message,
};
use crate::runtime::limits;
use crate::source::GZIP_MAGIC;

/// The evidence, in bits, that makes bytes a message. Millions of hashes must not pass by chance.
const CONVINCING: i64 = 28;
/// A short message cannot give that much, so the name of its key may speak for it.
const SHORT_BYTES: usize = 64;
const BITS_FOR_A_NAME: i64 = 16;
const MESSAGE_WORDS: [&str; 5] = ["encoded", "serialized", "proto", "message", "example"];
/// An Example holds another as bytes, which may hold a third.
const MOST_LEVELS: usize = 3;
/// So much is inflated to see whether the rest is worth it.
const FIRST_LOOK_BYTES: u64 = 64;

struct Unpacker<'r, 'a> {
    message: &'r Message<'a>,
    rules: &'r Rules,
    arena: &'a Arena,
    reader: InnerReader<'a>,
    /// What the values of this record may still inflate to.
    bytes_left: u64,
}

#[inline]
pub(super) fn add_fields<'a>(message: &mut Message<'a>, rules: &Rules, arena: &'a Arena) {
    if rules.names_inner_messages || message.features.iter().any(may_hold_messages) {
        let fields = all_fields(message, rules, arena);
        message.add(fields);
    }
}

pub fn is_beyond_doubt_a_message(bytes: &[u8]) -> bool {
    evidence_of_a_message(bytes).is_some_and(|bits| bits >= CONVINCING)
}

/// Most values are ruled out by their first bytes.
#[inline]
fn may_hold_messages(feature: &Feature) -> bool {
    let Some(List::Bytes(_)) = feature.value.lists().first() else { return false };
    let Some(first) = strings_of(feature).find(|value| !value.is_empty()) else { return false };
    is_compressed(first) || evidence_of_a_message(first).is_some()
}

fn strings_of<'a>(feature: &Feature<'a>) -> impl Iterator<Item = &'a [u8]> {
    feature.value.lists().iter().flat_map(List::strings)
}

fn is_compressed(value: &[u8]) -> bool {
    has_zlib_header(value) || value.starts_with(GZIP_MAGIC)
}

fn all_fields<'a>(message: &Message<'a>, rules: &Rules, arena: &'a Arena) -> Vec<(Feature<'a>, Role)> {
    let reader = InnerReader::new(is_value, arena);
    let mut unpacker = Unpacker { message, rules, arena, reader, bytes_left: limits::INNER_MESSAGE_BYTES };
    let mut fields = Vec::new();
    for (position, feature) in message.features.iter().enumerate() {
        if message.role(position) != Role::Positional {
            unpacker.add(feature, 1, &mut fields);
        }
    }
    fields
}

impl<'a> Unpacker<'_, 'a> {
    fn add(&mut self, feature: &Feature<'a>, level: usize, all: &mut Vec<(Feature<'a>, Role)>) {
        let Some(messages) = self.as_messages(feature) else { return };
        for field in self.reader.fields(messages) {
            if all.len() >= limits::KEYS_IN_RECORD {
                return;
            }
            if level < MOST_LEVELS {
                self.add(&field, level + 1, all);
            }
            all.push((field, Role::Inner));
        }
    }

    fn as_messages<'f>(&mut self, feature: &'f Feature<'a>) -> Option<InnerMessages<'f, 'a>> {
        let declared = self.rules.declaration(feature.key);
        let (contents, descriptor) = match declared.spec {
            Spec::Message(name) => {
                let descriptor = name.as_ref().and_then(|name| self.rules.message_types.get(name));
                (self.contents_of(feature, |_| true)?, descriptor.cloned())
            }
            Spec::Any | Spec::TextIfUtf8 if declared.sample_rate.is_none() => {
                (self.convincing(feature)?, None)
            }
            _ => return None,
        };
        let is_list = declared.is_list || feature.key.ends_with(b"examples");
        Some(InnerMessages { feature, contents, is_list, descriptor })
    }

    /// The contents, if they are messages beyond doubt and nothing else is known of them.
    fn convincing(&mut self, feature: &Feature<'a>) -> Option<Vec<&'a [u8]>> {
        if !may_hold_messages(feature) {
            return None;
        }
        let has_stated_shape = |value| siblings::stated_array(self.message, feature.key, value).is_some();
        if strings_of(feature).all(is_text)
            || strings_of(feature).any(|it| is_value(it) || has_stated_shape(it))
        {
            return None;
        }
        let contents = self.contents_of(feature, may_start_a_message)?;
        let mut bits = 0;
        for alike in contents.chunk_by(|a, b| a == b) {
            bits += evidence_of_a_message(alike[0])?;
        }
        if contents.iter().all(|content| content.len() <= SHORT_BYTES) && names_a_message(feature.key) {
            bits += BITS_FOR_A_NAME;
        }
        (bits >= CONVINCING).then_some(contents)
    }

    fn contents_of(
        &mut self,
        feature: &Feature<'a>,
        is_worth_it: fn(&[u8]) -> bool,
    ) -> Option<Vec<&'a [u8]>> {
        let mut contents = Vec::new();
        for value in strings_of(feature) {
            if contents.len() == limits::FILES_IN_RECORD {
                return None;
            }
            contents.push(if is_compressed(value) { self.inflated(value, is_worth_it)? } else { value });
        }
        Some(contents)
    }

    fn inflated(&mut self, value: &[u8], is_worth_it: fn(&[u8]) -> bool) -> Option<&'a [u8]> {
        let mut decoder: Box<dyn Read> = if has_zlib_header(value) {
            Box::new(ZlibDecoder::new(value))
        } else {
            Box::new(GzDecoder::new(value))
        };
        let mut content = Vec::new();
        decoder.by_ref().take(FIRST_LOOK_BYTES).read_to_end(&mut content).ok()?;
        if !content.is_empty() && !is_worth_it(&content) {
            return None;
        }
        let outcome = decoder.take(self.bytes_left).read_to_end(&mut content);
        self.bytes_left = self.bytes_left.saturating_sub(content.len() as u64);
        let is_whole = outcome.is_ok() && self.bytes_left > 0;
        if !is_whole || evidence_of_a_message(&content).is_none() {
            return None;
        }
        content.shrink_to_fit();
        Some(self.arena.push_get(content))
    }
}

fn names_a_message(key: &[u8]) -> bool {
    let key = String::from_utf8_lossy(key).to_lowercase();
    let name = key.rsplit('/').next().unwrap_or(&key);
    MESSAGE_WORDS.iter().any(|word| name.contains(word))
}
