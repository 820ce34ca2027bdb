//! One page of one column: its rows' levels and values.

use std::cmp::Ordering;

use polars_parquet_format::thrift::protocol::TCompactOutputProtocol;
use polars_parquet_format::{DataPageHeader, Encoding, PageHeader, PageType};
use prost::encoding::{encode_varint, encoded_len_varint};

use super::shape::{LeafShape, Nesting, ValueType};
use crate::error::{Error, Result};
use crate::meaning::{Number, numbers};
use crate::message::List;

/// Longer text is kept out of the footer.
const LONGEST_EXTREME: usize = 64;
const LEVELS_LENGTH_BYTES: u64 = 4;

/// All that a page's size depends on.
#[derive(Clone, Copy, Default)]
pub struct PageCounts {
    /// Each value is one, and so is each null and each empty list.
    pub entries: u64,
    pub values: u64,
    pub string_bytes: u64,
}

impl std::ops::AddAssign for PageCounts {
    fn add_assign(&mut self, other: Self) {
        self.entries += other.entries;
        self.values += other.values;
        self.string_bytes += other.string_bytes;
    }
}

impl PageCounts {
    /// With its header.
    pub fn page_bytes(self, shape: LeafShape) -> Result<u64> {
        Ok(self.header(shape)?.len() as u64 + self.body_bytes(shape))
    }

    fn body_bytes(self, shape: LeafShape) -> u64 {
        let repetitions = levels_bytes(self.entries, shape.nesting.depth());
        let definitions = levels_bytes(self.entries, shape.full_definition());
        repetitions + definitions + shape.value_type.plain_bytes(self.values, self.string_bytes)
    }

    fn header(self, shape: LeafShape) -> Result<Vec<u8>> {
        let too_large =
            |_| Error::input("a record's value is more than the 2 GiB that a page of Parquet holds");
        let size = i32::try_from(self.body_bytes(shape)).map_err(too_large)?;
        let header = PageHeader {
            type_: PageType::DATA_PAGE,
            uncompressed_page_size: size,
            compressed_page_size: size,
            crc: None,
            data_page_header: Some(DataPageHeader {
                num_values: i32::try_from(self.entries).map_err(too_large)?,
                encoding: Encoding::PLAIN,
                definition_level_encoding: Encoding::RLE,
                repetition_level_encoding: Encoding::RLE,
                statistics: None,
            }),
            index_page_header: None,
            dictionary_page_header: None,
            data_page_header_v2: None,
        };
        let mut bytes = Vec::new();
        header
            .write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut bytes))
            .expect("a vector takes all bytes");
        Ok(bytes)
    }
}

fn bit_width(highest_level: u8) -> u64 {
    (u8::BITS - highest_level.leading_zeros()).into()
}

/// A bit-packed run starts with its number of groups of eight, and a set bit.
fn run_header(entries: u64) -> u64 {
    entries.div_ceil(8) << 1 | 1
}

fn levels_bytes(entries: u64, highest_level: u8) -> u64 {
    if highest_level == 0 {
        return 0;
    }
    let packed_bytes = entries.div_ceil(8) * bit_width(highest_level);
    LEVELS_LENGTH_BYTES + encoded_len_varint(run_header(entries)) as u64 + packed_bytes
}

fn write_levels(levels: &[u8], highest_level: u8, out: &mut Vec<u8>) {
    if highest_level == 0 {
        return;
    }
    let entries = levels.len() as u64;
    let length = levels_bytes(entries, highest_level) - LEVELS_LENGTH_BYTES;
    out.extend_from_slice(&(length as u32).to_le_bytes());
    encode_varint(run_header(entries), out);
    write_packed(levels, bit_width(highest_level) as usize, out);
}

/// Eight numbers of `width` bits fill `width` bytes, from the lowest bit up.
fn write_packed(numbers: &[u8], width: usize, out: &mut Vec<u8>) {
    for group in numbers.chunks(8) {
        let mut packed = 0u32;
        for (place, &number) in group.iter().enumerate() {
            packed |= u32::from(number) << (place * width);
        }
        out.extend_from_slice(&packed.to_le_bytes()[..width]);
    }
}

/// The least and the greatest value, as they are written in a page but without a string's length.
pub struct Extremes {
    pub least: Vec<u8>,
    pub greatest: Vec<u8>,
}

/// Takes one row after the other.
pub struct PageBuilder {
    shape: LeafShape,
    repetitions: Vec<u8>,
    definitions: Vec<u8>,
    /// As in the page, except that each bool is a byte.
    plain: Vec<u8>,
    counts: PageCounts,
}

impl PageBuilder {
    pub fn new(shape: LeafShape) -> Self {
        Self {
            shape,
            repetitions: Vec::new(),
            definitions: Vec::new(),
            plain: Vec::new(),
            counts: PageCounts::default(),
        }
    }

    pub fn add_null(&mut self) {
        self.add_entries(0, 0, 1);
    }

    /// A row of a column of single numbers or bools.
    pub fn add_number(&mut self, number: i64) {
        self.add_entries(0, self.shape.full_definition(), 1);
        self.put_number(Number::Int(number));
    }

    /// A row of stored values, which are of the column's type. It has one list, unless the column has lists of lists.
    pub fn add_lists(&mut self, lists: &[List]) {
        self.add_row(lists, |page, list, first_repetition| {
            let full = page.shape.full_definition();
            page.add_entries(first_repetition, full, 1);
            page.add_entries(page.shape.nesting.depth(), full, list.len() - 1);
            match list {
                List::Float(_) | List::Double(_) => {
                    page.plain.extend_from_slice(list.packed_numbers());
                    page.counts.values += list.len() as u64;
                }
                List::Bytes(strings) => {
                    for string in strings.iter() {
                        page.put_string(string);
                    }
                }
                _ => {
                    for number in numbers(list) {
                        page.put_number(number);
                    }
                }
            }
        });
    }

    /// A row that has a text, or a null, for each of some stored values.
    pub fn add_texts_for<'t, T>(&mut self, lists: &[List<'t>], texts_of: impl Fn(&List<'t>) -> T)
    where
        T: Iterator<Item = Option<&'t str>>,
    {
        self.add_row(lists, |page, list, mut repetition| {
            let full = page.shape.full_definition();
            for text in texts_of(list) {
                page.add_entries(repetition, if text.is_some() { full } else { full - 1 }, 1);
                if let Some(text) = text {
                    page.put_string(text.as_bytes());
                }
                repetition = page.shape.nesting.depth();
            }
        });
    }

    /// `add_values` gets each list that has values, with the repetition level of its first.
    fn add_row<'l>(&mut self, lists: &[List<'l>], add_values: impl Fn(&mut Self, &List<'l>, u8)) {
        const EMPTY_OUTER_LIST: u8 = 1;
        const EMPTY_INNER_LIST: u8 = 3;
        if lists.is_empty() {
            self.add_entries(0, EMPTY_OUTER_LIST, 1);
        }
        for (step, list) in lists.iter().enumerate() {
            let repetition = if step == 0 { 0 } else { 1 };
            match self.shape.nesting {
                _ if !list.is_empty() => add_values(self, list, repetition),
                Nesting::Single => self.add_null(),
                Nesting::List => self.add_entries(repetition, EMPTY_OUTER_LIST, 1),
                Nesting::ListOfLists => self.add_entries(repetition, EMPTY_INNER_LIST, 1),
            }
        }
    }

    #[inline]
    fn add_entries(&mut self, repetition: u8, definition: u8, count: usize) {
        self.repetitions.extend(std::iter::repeat_n(repetition, count));
        self.definitions.extend(std::iter::repeat_n(definition, count));
        self.counts.entries += count as u64;
    }

    /// It is no float.
    #[inline]
    fn put_number(&mut self, number: Number) {
        let bits = number.as_i128() as u64;
        if self.shape.value_type == ValueType::Bool {
            self.plain.push(u8::from(bits != 0));
        } else {
            self.plain.extend_from_slice(&bits.to_le_bytes());
        }
        self.counts.values += 1;
    }

    fn put_string(&mut self, string: &[u8]) {
        self.plain.extend_from_slice(&(string.len() as u32).to_le_bytes());
        self.plain.extend_from_slice(string);
        self.counts.values += 1;
        self.counts.string_bytes += string.len() as u64;
    }

    pub fn counts(&self) -> PageCounts {
        self.counts
    }

    /// None if there is no value, or one that has no order or is too long.
    pub fn extremes(&self) -> Option<Extremes> {
        match self.shape.value_type {
            ValueType::Bool => self.extremes_of(|[byte]: [u8; 1]| byte),
            ValueType::Int64 => self.extremes_of(i64::from_le_bytes),
            ValueType::UInt64 => self.extremes_of(u64::from_le_bytes),
            ValueType::Float => self.extremes_of(f32::from_le_bytes).map(with_both_zeros),
            ValueType::Double => self.extremes_of(f64::from_le_bytes).map(with_both_zeros),
            ValueType::Text => {
                let least = self.strings().min()?;
                let greatest = self.strings().max()?;
                let are_short = least.len().max(greatest.len()) <= LONGEST_EXTREME;
                are_short.then(|| Extremes { least: least.into(), greatest: greatest.into() })
            }
            ValueType::Binary => None,
        }
    }

    fn extremes_of<const N: usize, T: PartialOrd>(&self, read: impl Fn([u8; N]) -> T) -> Option<Extremes> {
        let (values, _) = self.plain.as_chunks();
        let mut least = *values.first()?;
        let mut greatest = least;
        for &value in values {
            if read(value).partial_cmp(&read(least))? == Ordering::Less {
                least = value;
            } else if read(value) > read(greatest) {
                greatest = value;
            }
        }
        Some(Extremes { least: least.into(), greatest: greatest.into() })
    }

    fn strings(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.plain[..];
        std::iter::from_fn(move || {
            let (length, after) = rest.split_first_chunk()?;
            rest = after;
            rest.split_off(..u32::from_le_bytes(*length) as usize)
        })
    }

    /// The page with its header.
    pub fn finish(self) -> Result<Vec<u8>> {
        let mut page = self.counts.header(self.shape)?;
        page.reserve_exact(self.counts.body_bytes(self.shape) as usize);
        write_levels(&self.repetitions, self.shape.nesting.depth(), &mut page);
        write_levels(&self.definitions, self.shape.full_definition(), &mut page);
        if self.shape.value_type == ValueType::Bool {
            write_packed(&self.plain, 1, &mut page);
        } else {
            page.extend_from_slice(&self.plain);
        }
        Ok(page)
    }
}

/// Parquet wants a least float of zero to be negative, and a greatest one positive.
fn with_both_zeros(mut extremes: Extremes) -> Extremes {
    const SIGN: u8 = 0x80;
    for (value, sign) in [(&mut extremes.least, SIGN), (&mut extremes.greatest, 0)] {
        let (top, rest) = value.split_last_mut().expect("a float has bytes");
        if *top & !SIGN == 0 && rest.iter().all(|&byte| byte == 0) {
            *top = sign;
        }
    }
    extremes
}
