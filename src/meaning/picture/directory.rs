//! The first directory of tags in a TIFF file, or in EXIF data, which has the same form.

use std::ops::Range;

use tiff::tags::Tag;

pub struct Directory<'a> {
    file: &'a [u8],
    is_big_endian: bool,
    /// The bytes of an offset or a count: 4, or 8 in a BigTIFF.
    word_bytes: usize,
    /// Where the entries lie.
    entries: Range<usize>,
}

impl<'a> Directory<'a> {
    pub fn first_of(file: &'a [u8]) -> Option<Self> {
        let (is_big_endian, version) = match *file {
            [b'I', b'I', version, 0, ..] => (false, version),
            [b'M', b'M', 0, version, ..] => (true, version),
            _ => return None,
        };
        let (word_bytes, count_bytes) = match version {
            42 => (4, 2),
            43 => (8, 8),
            _ => return None,
        };
        let mut directory = Self { file, is_big_endian, word_bytes, entries: 0..0 };
        // The directory's offset is the file's second word.
        let offset = directory.number(word_bytes, word_bytes)?;
        let count = directory.number(offset, count_bytes)?;
        let start = offset + count_bytes;
        let end = start.saturating_add(count.saturating_mul(directory.entry_bytes()));
        directory.entries = start..end.min(file.len());
        Some(directory)
    }

    /// An entry is a tag and a type of two bytes each, a count and a value.
    fn entry_bytes(&self) -> usize {
        4 + 2 * self.word_bytes
    }

    fn number(&self, at: usize, length: usize) -> Option<usize> {
        let bytes = self.file.get(at..)?.get(..length)?;
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        let number =
            if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        number.try_into().ok()
    }

    /// Where the value of a tag lies, if that is one small whole number.
    fn place_of(&self, tag: Tag) -> Option<Range<usize>> {
        let mut entries = self.entries.clone().step_by(self.entry_bytes());
        let entry = entries.find(|&entry| self.number(entry, 2) == Some(tag.to_u16().into()))?;
        let length = match self.number(entry + 2, 2)? {
            1 => 1,
            3 => 2,
            4 => 4,
            _ => return None,
        };
        let start = entry + 4 + self.word_bytes;
        let is_one_value = self.number(entry + 4, self.word_bytes)? == 1;
        if is_one_value && start + length <= self.file.len() { Some(start..start + length) } else { None }
    }

    pub fn value_of(&self, tag: Tag) -> Option<usize> {
        let place = self.place_of(tag)?;
        self.number(place.start, place.len())
    }

    /// Gives a tag another value in a copy of the file. None if the tag is absent, or too narrow for it.
    pub fn overwrite(&self, copy: &mut [u8], tag: Tag, value: usize) -> Option<()> {
        let stored = &mut copy[self.place_of(tag)?];
        let bytes = (value as u64).to_le_bytes();
        let (low_bytes, high_bytes) = bytes.split_at(stored.len());
        if high_bytes.iter().any(|&byte| byte != 0) {
            return None;
        }
        stored.copy_from_slice(low_bytes);
        if self.is_big_endian {
            stored.reverse();
        }
        Some(())
    }
}
