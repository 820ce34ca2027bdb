//! One column of a batch: its rows' values end to end, and where each list ends.

use super::layout::{ColumnLayout, ElementType};
use crate::error::{Error, Result};
use crate::meaning::shape_text;
use crate::runtime::limits;
use crate::table::{TypedArray, TypedValue};

/// An empty tensor is a few bytes, but may state any number of empty lists.
const MOST_LISTS_IN_AN_ARRAY: u64 = limits::EXPANDED_BYTES / size_of::<u64>() as u64;

/// The values of one column, laid out as Arrow does.
#[non_exhaustive]
pub struct ColumnBuffers {
    /// For each row. An absent one takes the room of an empty list or string, or of zeros.
    pub is_present: Vec<bool>,
    /// For each level of lists from the outermost, where its lists begin and end among the items
    /// of the next. Text and bytes have a last level for their bytes. Each begins with 0.
    pub offsets: Vec<Vec<u64>>,
    /// The numbers, little-endian, or the bytes.
    pub elements: Vec<u8>,
}

/// Why a value could not be added.
pub(super) enum AddFailure {
    /// It does not have the column's layout. This says what it is.
    Misfit(String),
    Other(Error),
}

impl ColumnBuffers {
    pub(super) fn new(layout: &ColumnLayout) -> Self {
        let levels = match layout.element {
            ElementType::Number(_) => layout.list_depth,
            ElementType::Text | ElementType::Bytes => layout.list_depth + 1,
        };
        Self { is_present: Vec::new(), offsets: vec![vec![0]; levels], elements: Vec::new() }
    }

    pub(super) fn bytes(&self) -> usize {
        let offsets: usize = self.offsets.iter().map(|level| size_of_val(level.as_slice())).sum();
        self.is_present.len() + offsets + self.elements.len()
    }

    /// A row that fails leaves nothing behind.
    pub(super) fn add_row(
        &mut self,
        layout: &ColumnLayout,
        value: Option<&TypedValue>,
    ) -> Result<(), AddFailure> {
        let rows = self.is_present.len();
        let elements = self.elements.len();
        self.append_row(layout, value).inspect_err(|_| self.truncate(rows, elements))
    }

    fn truncate(&mut self, rows: usize, elements: usize) {
        self.is_present.truncate(rows);
        let mut lists = rows;
        for level in &mut self.offsets {
            level.truncate(lists + 1);
            lists = level[lists] as usize;
        }
        self.elements.truncate(elements);
    }

    fn append_row(&mut self, layout: &ColumnLayout, value: Option<&TypedValue>) -> Result<(), AddFailure> {
        self.is_present.push(value.is_some());
        if let Some(value) = value {
            return self.add(layout, 0, value);
        }
        match layout.element {
            ElementType::Number(dtype) if layout.list_depth == 0 => {
                let elements: u64 = layout.fixed_shape.iter().product();
                self.grow(elements * dtype.size()).map_err(AddFailure::Other)?;
            }
            _ => self.end_list(0, 0),
        }
        Ok(())
    }

    /// `level` is the number of lists around the value.
    fn add(&mut self, layout: &ColumnLayout, level: usize, value: &TypedValue) -> Result<(), AddFailure> {
        match (value, layout.element) {
            (TypedValue::Array(array), _) => self.add_array(layout, level, array),
            (TypedValue::List(items), _) if level < layout.list_depth => {
                self.end_list(level, items.len() as u64);
                for item in items {
                    self.add(layout, level + 1, item)?;
                }
                Ok(())
            }
            (TypedValue::List(items), _) => Err(AddFailure::Misfit(format!("a list of {}", items.len()))),
            (TypedValue::Text(_), ElementType::Number(_)) => Err(AddFailure::Misfit("text".into())),
            (TypedValue::Text(text), _) => self.add_string(layout, level, text.as_bytes()),
            (TypedValue::Bytes(bytes), ElementType::Bytes) => self.add_string(layout, level, bytes),
            // A control character keeps a value from counting as text, but a column of text can hold it.
            (TypedValue::Bytes(bytes), ElementType::Text) if str::from_utf8(bytes).is_ok() => {
                self.add_string(layout, level, bytes)
            }
            (TypedValue::Bytes(_), _) => Err(AddFailure::Misfit("bytes that are no text".into())),
        }
    }

    fn add_string(&mut self, layout: &ColumnLayout, level: usize, bytes: &[u8]) -> Result<(), AddFailure> {
        // A record whose steps all have one value gives them without a list for each step.
        for omitted_level in level..layout.list_depth {
            self.end_list(omitted_level, 1);
        }
        self.end_list(layout.list_depth, bytes.len() as u64);
        self.reserve(bytes.len()).map_err(AddFailure::Other)?;
        self.elements.extend_from_slice(bytes);
        Ok(())
    }

    fn add_array(
        &mut self,
        layout: &ColumnLayout,
        level: usize,
        array: &TypedArray,
    ) -> Result<(), AddFailure> {
        let shape = array.shape();
        let list_axes = layout.list_depth - level;
        // An empty list fits whatever its kind.
        if list_axes > 0 && shape.first() == Some(&0) {
            self.end_list(level, 0);
            return Ok(());
        }
        let has_the_type = layout.element == ElementType::Number(array.dtype());
        let has_the_shape = shape.get(list_axes..) == Some(&layout.fixed_shape);
        if !has_the_type || !has_the_shape {
            return Err(AddFailure::Misfit(describe(array)));
        }

        let mut lists: u64 = 1;
        for (axis, &length) in shape[..list_axes].iter().enumerate() {
            if lists > MOST_LISTS_IN_AN_ARRAY {
                let error = Error::input(format!("{} makes too many lists", describe(array)));
                return Err(AddFailure::Other(error.advise("keys= leaves it out")));
            }
            for _ in 0..lists {
                self.end_list(level + axis, length);
            }
            lists = lists.saturating_mul(length);
        }
        self.grow(array.size()).and_then(|out| array.read(out)).map_err(AddFailure::Other)
    }

    fn end_list(&mut self, level: usize, length: u64) {
        let offsets = &mut self.offsets[level];
        let start = offsets[offsets.len() - 1];
        offsets.push(start + length);
    }

    /// Adds this many zeros to the elements, and gives them.
    fn grow(&mut self, bytes: u64) -> Result<&mut [u8]> {
        let start = self.elements.len();
        self.reserve(bytes as usize)?;
        self.elements.resize(start + bytes as usize, 0);
        Ok(&mut self.elements[start..])
    }

    fn reserve(&mut self, bytes: usize) -> Result<()> {
        let no_memory = |_| Error::input("there is no memory for it").advise("keys= leaves it out");
        self.elements.try_reserve(bytes).map_err(no_memory)
    }
}

fn describe(array: &TypedArray) -> String {
    if array.shape().is_empty() {
        return array.dtype().to_string();
    }
    format!("{} of shape {}", array.dtype(), shape_text(array.shape()))
}
