//! What each of a record's files holds.

use std::collections::HashMap;
use std::io::Write;

use super::{Reading, RecordFolder, describe};
use crate::container::{framed, framed_size};
use crate::error::{ErrorKind, Result};
use crate::meaning::{self, DType, Form, Item, Meaning};
use crate::message::{List, Value, as_text};
use crate::render::{Rendering, annotate, json, npy, png, wav};
use crate::runtime::limits;
use crate::tree::names::key_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Summary,
    Json,
    Payload,
    Frame,
    Annotated,
    Damage,
    /// A file of a whole feature, or of one of its bytes values.
    Of {
        feature: u32,
        item: Option<u32>,
        part: Part,
    },
    /// Not a file: it marks the folder of these of the record's bytes values.
    Bins {
        first: u32,
        count: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Json,
    Text,
    Npy,
    Values,
    Offsets,
    RawStack,
    Png,
    Channels,
    Wav,
    /// The well-known file that the value is.
    File,
    Stored,
    /// One string of a tensor.
    Element(u32),
}

impl File {
    /// Distinct for all files that are made. The low 20 bits are left for the parts of a stack.
    pub(super) fn cache_key(self) -> u64 {
        let (kind, feature, item) = match self {
            Self::Summary | Self::Damage => (0, 0, None),
            Self::Json => (1, 0, None),
            Self::Annotated | Self::Payload | Self::Bins { .. } => (2, 0, None),
            Self::Frame => (2, 1, None),
            Self::Of { feature, item, part } => {
                let parts = [
                    Part::Json,
                    Part::Text,
                    Part::Npy,
                    Part::Values,
                    Part::Offsets,
                    Part::RawStack,
                    Part::Png,
                    Part::Channels,
                    Part::Wav,
                ];
                (3 + parts.iter().position(|made| *made == part).unwrap_or(parts.len()) as u64, feature, item)
            }
        };
        kind << 60 | u64::from(feature) << 40 | item.map_or(0, |item| u64::from(item) + 1) << 20
    }
}

/// The shape of opaque values of one size, side by side.
pub(super) fn raw_stack(value: &Value, items: &[Item]) -> Option<[u64; 2]> {
    let size = items.first()?.stored.len();
    let alike = items
        .iter()
        .all(|item| matches!(item.content, meaning::Content::Opaque) && item.stored.len() == size);
    let one_each = !value.is_steps() || value.lists().iter().all(|step| step.len() == 1);
    (alike && one_each).then_some([items.len() as u64, size as u64])
}

fn lines<'a>(values: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    for value in values {
        out.extend_from_slice(value);
        out.push(b'\n');
    }
    out
}

impl RecordFolder {
    pub(super) fn content<'a>(&'a self, reading: &'a Reading<'a>, file: File) -> Result<Rendering<'a>> {
        let Reading { message, meanings, scene } = reading;
        let content = match file {
            File::Summary => Some(Rendering::text(|| describe::summary(self, reading).into())),
            File::Damage => Some(Rendering::text(|| describe::damage(self).into())),
            File::Json => Some(Rendering::text(|| self.record_json(reading))),
            File::Payload => Some(Rendering::slice(self.payload())),
            File::Frame => Some(Rendering::sized(framed_size(self.payload()), || Ok(framed(self.payload())))),
            File::Annotated => Some(annotate::annotated(scene, message, meanings, &self.record.rules)),
            File::Of { feature, part: Part::Json, .. } => Some(Rendering::text(move || {
                let mut out = Vec::new();
                self.value_json(
                    reading,
                    feature,
                    &self.stored_entries(reading, feature..feature + 1),
                    &mut out,
                );
                out.push(b'\n');
                out
            })),
            File::Of { feature, item, part } => {
                let found = message.features.get(feature as usize).zip(meanings.get(feature as usize));
                found.and_then(|(feature, meaning)| match item {
                    None => of_feature(&feature.value, meaning, part),
                    Some(index) => match meaning.items().get(index as usize) {
                        Some(item) => of_item(item, part),
                        None => feature
                            .value
                            .lists()
                            .iter()
                            .flat_map(List::strings)
                            .nth(index as usize)
                            .map(Rendering::slice),
                    },
                })
            }
            File::Bins { .. } => None,
        };
        content.ok_or_else(|| ErrorKind::NotFound.into())
    }

    /// `record.json`, past the cache.
    pub fn json(&self) -> Vec<u8> {
        self.with_reading(|reading| self.record_json(reading))
    }

    fn record_json(&self, reading: &Reading) -> Vec<u8> {
        let (features, mut out) = (&reading.message.features, Vec::new());
        let entries = self.stored_entries(reading, 0..features.len() as u32);
        for (steps, opening) in [(false, "{\"features\": {"), (true, ", \"feature_lists\": {")] {
            let mut members =
                (0..).zip(features).filter(|(_, feature)| feature.value.is_steps() == steps).peekable();
            if steps && members.peek().is_none() {
                break;
            }
            out.extend(opening.bytes());
            while let Some((index, feature)) = members.next() {
                json::string(&key_text(feature.key), &mut out);
                out.extend(b": ");
                self.value_json(reading, index, &entries, &mut out);
                out.extend(members.peek().map_or("", |_| ", ").bytes());
            }
            out.push(b'}');
        }
        out.extend(b"}\n");
        out
    }

    /// The best entry for each bytes value of some features, and under `None` their `KEY/0000.bin`.
    fn stored_entries(
        &self,
        reading: &Reading,
        features: std::ops::Range<u32>,
    ) -> HashMap<(u32, Option<u32>), u32> {
        let mut entries = HashMap::new();
        let is_numeric = |feature: u32| matches!(reading.meanings[feature as usize].form, Form::Numbers(_));
        if features.clone().all(is_numeric) {
            return entries;
        }
        // A folder's marker is claimed right after the files of its feature.
        let mut latest = 0;
        for (entry, file) in self.names.leaves() {
            let (feature, item) = match *file {
                File::Of { feature, item, part } => {
                    latest = feature;
                    let found =
                        item.and_then(|item| reading.meanings[feature as usize].items().get(item as usize));
                    let is_whole_file = |item: &Item| matches!(item.content, meaning::Content::File { file, .. } if file.len() == item.stored.len());
                    if part != Part::Stored && !(part == Part::File && found.is_some_and(is_whole_file)) {
                        continue;
                    }
                    (feature, item)
                }
                File::Bins { .. } => (latest, None),
                _ => continue,
            };
            if features.contains(&feature) {
                entries.entry((feature, item)).or_insert(entry);
            }
        }
        entries
    }

    fn value_json(
        &self,
        reading: &Reading,
        feature: u32,
        entries: &HashMap<(u32, Option<u32>), u32>,
        out: &mut Vec<u8>,
    ) {
        let (value, meaning) =
            (&reading.message.features[feature as usize].value, &reading.meanings[feature as usize]);
        let mut indices = 0..;
        json::value(value, out, |bytes, out| {
            let index = indices.next().unwrap_or_default();
            let text = match (&meaning.form, meaning.items().get(index as usize)) {
                (Form::Unsorted, _) => as_text(bytes),
                (Form::Text, _) | (_, Some(Item { content: meaning::Content::Text, .. })) => {
                    str::from_utf8(bytes).ok()
                }
                _ => None,
            };
            let path = || match (entries.get(&(feature, Some(index))), entries.get(&(feature, None))) {
                (Some(&entry), _) => Some(self.names.path(entry)),
                (_, marker) => {
                    Some(format!("{}/{index:04}.bin", self.names.path(self.names.parent(*marker?))))
                }
            };
            // Text steps have no other file, so they are written out however long they are.
            let path = text.is_none_or(|text| text.len() > limits::JSON_TEXT_BYTES).then(path).flatten();
            match (text, path) {
                (Some(text), None) => json::string(text, out),
                (_, path) => {
                    out.extend(b"{\"file\": ");
                    match path {
                        Some(path) => json::string(&path, out),
                        None => out.extend(b"null"),
                    }
                    let _ = write!(out, ", \"bytes\": {}}}", bytes.len());
                }
            }
        });
    }
}

fn of_feature<'a>(value: &'a Value<'a>, meaning: &'a Meaning<'a>, part: Part) -> Option<Rendering<'a>> {
    let (lists, strings) = (value.lists(), || value.lists().iter().flat_map(List::strings));
    Some(match (part, &meaning.form) {
        (Part::Npy, _) => Rendering::npy(meaning.array()?),
        (Part::Png, _) => png::picture(meaning.array()?),
        (Part::Channels, _) => png::channels(meaning.array()?),
        (Part::Wav, _) => wav::sound(meaning.array()?, meaning.sample_rate?),
        (Part::Values, Form::Ragged(values)) => Rendering::npy(values),
        (Part::Offsets, _) => {
            let make = move || Ok(npy::offsets(0, [0].into_iter().chain(lists.iter().map(List::len))));
            let count = lists.len() as u64 + 1;
            Rendering::sized(8 * count, make).after(npy::header(DType::I64, &[count]))
        }
        (Part::RawStack, _) => {
            let shape = raw_stack(value, meaning.items())?;
            let make = move || Ok(strings().collect::<Vec<_>>().concat());
            Rendering::sized(shape[0] * shape[1], make).after(npy::header(DType::U8, &shape))
        }
        (Part::Text, _) => Rendering::text(move || lines(strings())),
        _ => return None,
    })
}

fn of_item<'a>(item: &'a Item<'a>, part: Part) -> Option<Rendering<'a>> {
    Some(match (part, &item.content) {
        (Part::Stored, _) => Rendering::slice(item.stored),
        (Part::File, meaning::Content::File { file, .. }) => Rendering::slice(file),
        (Part::Npy, meaning::Content::Strings { array, .. }) => Rendering::npy(array),
        (Part::Npy, _) => Rendering::npy(item.array()?),
        (Part::Png, _) => png::picture(item.array()?),
        (Part::Channels, _) => png::channels(item.array()?),
        (Part::Element(index), meaning::Content::Strings { strings, .. }) => {
            Rendering::slice(strings.get(index as usize)?.stored)
        }
        (Part::Text, meaning::Content::Strings { strings, .. }) => {
            Rendering::text(move || lines(strings.iter().map(|string| string.stored)))
        }
        (Part::Text, _) => Rendering::text(move || lines([item.stored].into_iter())),
        _ => return None,
    })
}
