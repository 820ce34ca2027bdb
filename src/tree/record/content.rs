//! What each of a record's files holds.

use super::{FileForm, RecordFile, RecordFolder, describe, json};
use crate::container::{framed, framed_size};
use crate::error::{ErrorKind, Result};
use crate::meaning::{Content, DType, Form, Item, Meaning, Reading};
use crate::message::{List, Value};
use crate::render::{Rendering, annotate, gif, npy, png, wav};

pub(super) fn of<'a>(
    folder: &'a RecordFolder,
    reading: &'a Reading<'a>,
    file: RecordFile,
) -> Result<Rendering<'a>> {
    let Reading { message, meanings, scene } = reading;
    let payload = folder.payload();
    Ok(match file {
        RecordFile::Summary => {
            let guesses = describe::GuessNotes::of(folder, reading)?;
            Rendering::text(move || describe::summary(folder, reading, &guesses).into())
        }
        RecordFile::Damage => {
            let damage = folder.record.damage.as_ref().ok_or(ErrorKind::NotFound)?;
            Rendering::text(|| describe::damage(&folder.record, damage).into())
        }
        RecordFile::Json => Rendering::text(|| json::of_record(&folder.names, reading)),
        RecordFile::Payload => Rendering::slice(payload),
        RecordFile::Frame => Rendering::sized(framed_size(payload), || Ok(framed(payload))),
        RecordFile::Annotated => annotate::annotated(scene, message, meanings, &folder.record.rules),
        RecordFile::Feature { feature, form: FileForm::Json, .. } => {
            Rendering::text(move || json::of_feature(&folder.names, reading, feature))
        }
        RecordFile::Feature { feature, item, form } => {
            let value = &message.features.get(feature as usize).ok_or(ErrorKind::NotFound)?.value;
            let meaning = &meanings[feature as usize];
            let rendering = match item {
                Some(index) => of_bytes_value(value, meaning, index as usize, form),
                None => of_feature(value, meaning, form),
            };
            rendering.ok_or(ErrorKind::NotFound)?
        }
        RecordFile::Guess { .. } | RecordFile::Bins { .. } => return Err(ErrorKind::NotFound.into()),
    })
}

/// The shape of opaque values of one size, side by side.
pub(super) fn raw_stack_shape(value: &Value, items: &[Item]) -> Option<[u64; 2]> {
    let size = items.first()?.stored.len();
    let is_alike = |item: &Item| matches!(item.content, Content::Opaque) && item.stored.len() == size;
    if !items.iter().all(is_alike) || has_nested_steps(value) {
        return None;
    }
    Some([items.len() as u64, size as u64])
}

/// Whether some step is a list of its own, rather than one value.
pub(super) fn has_nested_steps(value: &Value) -> bool {
    value.is_steps() && value.lists().iter().any(|step| step.len() != 1)
}

fn of_feature<'a>(value: &'a Value<'a>, meaning: &'a Meaning<'a>, form: FileForm) -> Option<Rendering<'a>> {
    Some(match (form, &meaning.form) {
        (FileForm::Npy, _) => Rendering::npy(meaning.array()?),
        (FileForm::Png, _) => png::picture(meaning.array()?),
        (FileForm::Channels, _) => png::channels(meaning.array()?),
        (FileForm::Gif, _) => gif::movie(meaning.array()?)?,
        (FileForm::Wav, _) => wav::sound(meaning.array()?, meaning.sample_rate?),
        (FileForm::Values, Form::Ragged(values)) => Rendering::npy(values),
        (FileForm::Offsets, _) => step_offsets(value.lists()),
        (FileForm::RawStack, Form::Octets(array)) => raw_stack(value, [array.size(), 1]),
        (FileForm::RawStack, _) => raw_stack(value, raw_stack_shape(value, meaning.items())?),
        (FileForm::Text, _) => Rendering::text(move || lines(strings(value))),
        _ => return None,
    })
}

fn of_bytes_value<'a>(
    value: &'a Value<'a>,
    meaning: &'a Meaning<'a>,
    index: usize,
    form: FileForm,
) -> Option<Rendering<'a>> {
    if form == FileForm::Wav {
        return meaning.clip(index).map(wav::clip);
    }
    match meaning.items().get(index) {
        Some(item) => of_item(item, form),
        // Text and unsorted values are no items, and have only their bins.
        None => strings(value).nth(index).map(Rendering::slice),
    }
}

fn of_item<'a>(item: &'a Item<'a>, form: FileForm) -> Option<Rendering<'a>> {
    Some(match (form, &item.content) {
        (FileForm::Stored, _) => Rendering::slice(item.stored),
        (FileForm::File, Content::File { file, .. }) => Rendering::slice(file),
        (FileForm::Npy, Content::Strings { array, .. }) => Rendering::npy(array),
        (FileForm::Npy, _) => Rendering::npy(item.array()?),
        (FileForm::Png, _) => png::picture(item.array()?),
        (FileForm::Channels, _) => png::channels(item.array()?),
        (FileForm::Element(index), Content::Strings { strings, .. }) => {
            Rendering::slice(strings.get(index as usize)?.stored)
        }
        (FileForm::Text, Content::Strings { strings, .. }) => {
            Rendering::text(move || lines(strings.iter().map(|string| string.stored)))
        }
        (FileForm::Text, _) => Rendering::text(move || lines([item.stored])),
        _ => return None,
    })
}

fn step_offsets<'a>(steps: &'a [List<'a>]) -> Rendering<'a> {
    let count = steps.len() as u64 + 1;
    let make = move || {
        // The first offset is the end of an empty step.
        let lengths = std::iter::once(0).chain(steps.iter().map(List::len));
        Ok(npy::offsets(lengths))
    };
    Rendering::sized(count * size_of::<i64>() as u64, make).after(npy::header(DType::I64, &[count]))
}

fn raw_stack<'a>(value: &'a Value<'a>, shape: [u64; 2]) -> Rendering<'a> {
    let make = move || Ok(strings(value).collect::<Vec<_>>().concat());
    Rendering::sized(shape.iter().product(), make).after(npy::header(DType::U8, &shape))
}

fn strings<'a>(value: &'a Value<'a>) -> impl Iterator<Item = &'a [u8]> {
    value.lists().iter().flat_map(List::strings)
}

fn lines<'a>(values: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    for value in values {
        out.extend_from_slice(value);
        out.push(b'\n');
    }
    out
}
