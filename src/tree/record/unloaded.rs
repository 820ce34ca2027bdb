//! The files of a large record that can be served from its [`Frames`], without reading it again.

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{FileForm, RecordFile};
use crate::error::Result;
use crate::render::{CacheSlot, Rendering, npy};
use crate::state::{MapEntries, ScratchMap};
use crate::table::{Frames, zeroed};
use crate::tree::names::{Names, ROOT};

pub struct UnloadedRecord<'a> {
    pub names: NotedNames<'a>,
    pub frames: Frames<'a>,
}

impl UnloadedRecord<'_> {
    /// None for a folder, and for a file that needs the whole record.
    pub fn file(&self, entry: u32) -> Result<Option<FramedFile<'_>>> {
        let noted: Option<NotedEntry> = self.names.map.get(&NameKey::Entry(entry))?;
        match noted.and_then(|noted| noted.file) {
            Some(file) => FramedFile::of(&self.frames, file),
            None => Ok(None),
        }
    }
}

/// A record's [`Names`], in the scratch file.
pub struct NotedNames<'a> {
    pub map: ScratchMap<'a>,
}

#[derive(Serialize)]
enum NameKey<'a> {
    Name { folder: u32, name: &'a str },
    Entry(u32),
}

#[derive(Serialize, Deserialize)]
pub struct NotedEntry {
    pub entry: u32,
    /// None for a folder.
    pub file: Option<RecordFile>,
}

impl NotedNames<'_> {
    pub fn entries_of(names: &Names<RecordFile>) -> MapEntries {
        let mut entries = MapEntries::default();
        for entry in ROOT + 1..names.len() {
            let noted = NotedEntry { entry, file: names.leaf(entry).copied() };
            entries.insert(&NameKey::Name { folder: names.parent(entry), name: names.name(entry) }, &noted);
            entries.insert(&NameKey::Entry(entry), &noted);
        }
        entries
    }

    pub fn lookup(&self, folder: u32, name: &str) -> Result<Option<NotedEntry>> {
        self.map.get(&NameKey::Name { folder, name })
    }
}

/// One frame as it is stored or as an array, or all frames of a feature as one array.
pub struct FramedFile<'a> {
    frames: &'a Frames<'a>,
    file: RecordFile,
    rendering: Rendering<'a>,
}

impl<'a> FramedFile<'a> {
    /// None for a file that needs the whole record.
    pub fn of(frames: &'a Frames<'a>, file: RecordFile) -> Result<Option<Self>> {
        let RecordFile::Feature { feature, item, form } = file else { return Ok(None) };
        let rendering = match item {
            Some(index) => of_frame(frames, feature, index, form)?,
            None if form == FileForm::Npy => of_stack(frames, feature)?,
            None => None,
        };
        Ok(rendering.map(|rendering| Self { frames, file, rendering }))
    }

    pub fn size(&self) -> u64 {
        self.rendering.stated_size().expect("the notes state every size")
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let key = self.frames.id().key(self.file.cache_key());
        let slot = CacheSlot { runtime: self.frames.runtime(), key, input_effort: 0 };
        self.rendering.read(slot, &Bytes::new(), range).map_err(|error| self.frames.blame(error))
    }
}

fn of_frame<'a>(
    frames: &'a Frames,
    feature: u32,
    index: u32,
    form: FileForm,
) -> Result<Option<Rendering<'a>>> {
    let Some(frame) = frames.frame(feature, index)? else { return Ok(None) };
    let is_as_stored = form == FileForm::Stored || form == FileForm::File && frame.extension.is_some();
    if is_as_stored {
        return Ok(Some(Rendering::fetched(frame.stored.len(), move || frames.stored(feature, index))));
    }
    let (FileForm::Npy, Some(array)) = (form, frame.array) else { return Ok(None) };
    let header = npy::header(array.dtype, &array.shape);
    Ok(Some(elements(frames, feature, index, array.size()).after(header)))
}

fn of_stack<'a>(frames: &'a Frames, feature: u32) -> Result<Option<Rendering<'a>>> {
    let Some(framed) = frames.feature_at(feature)? else { return Ok(None) };
    let Some(stack) = framed.stack else { return Ok(None) };
    let frame = move |index: usize| elements(frames, feature, index as u32, stack.frame_bytes);
    Ok(Some(Rendering::stack(framed.count as usize, stack.frame_bytes, frame).after(stack.npy_header)))
}

fn elements<'a>(frames: &'a Frames, feature: u32, index: u32, size: u64) -> Rendering<'a> {
    Rendering::fetched(size, move || {
        let mut elements = zeroed(size)?;
        frames.fill_array(feature, index, &mut elements)?;
        Ok(elements)
    })
}
