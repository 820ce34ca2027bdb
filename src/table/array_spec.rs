//! One feature across all rows, as an array: its type, its shape, and the size of each row's piece.
//!
//! An array is its rows' *pieces* end to end. One formula, [`ArraySpec::length_for`], gives the
//! length of the first axis for any set of rows from the sum of their sizes. Applied to all rows it
//! gives the shape and the size of the whole, and applied to one row it gives that row's piece, so
//! the header and the bytes cannot disagree.

use super::guessed::GuessedRows;
use super::scanned::ScannedTable;
use super::slice::Slice;
use crate::error::Result;
use crate::meaning::{DType, Shape};
use crate::message::FeatureKey;
use crate::render::resize::Resize;
use crate::runtime::cache::Owner;
use crate::scan::{FeatureSizes, KeyStats};

/// The ways in which a feature can be an array. N is the number of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArrayKind {
    /// (N, ...), for a feature that has one type and shape in every row.
    Whole,
    /// (N, ..., size) of uint8, for opaque values of one size.
    Bytes,
    /// (N,) for a single number, with NaN or 0 where a row lacks it.
    Filled,
    /// (N,) of bool: which rows have that number.
    Present,
    /// The values of all rows, end to end.
    Values,
    /// (N + 1,): where each row's values begin, or its steps if there are step offsets.
    Offsets,
    /// Where each step's values begin, for steps that differ in length.
    StepOffsets,
    /// (N, dimensions): each row's shape, for values that had to be flattened.
    Shapes,
    /// (N, height, width, ...): pictures stretched to one size.
    Resized,
}

/// An array of a [`Table`](super::Table). It holds no values: [`Table::read`](super::Table::read) gives those.
#[derive(Clone)]
pub struct ArraySpec {
    pub(super) table: Owner,
    pub(super) key: FeatureKey,
    pub(super) recipe: Recipe,
    pub(super) elements: ElementSource,
    /// The shape of the whole.
    shape: Shape,
    /// Some row holds more than one value that can be made on its own.
    pub(super) has_several_values: bool,
    /// The mean size of such a value.
    pub(crate) value_bytes: u64,
    /// It is one of the natural ways to read its feature.
    pub(crate) is_listed: bool,
    /// None unless its elements are guessed.
    pub(super) guessed: Option<GuessedRows>,
}

/// What a key's elements are taken from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ElementSource {
    /// Its lists, converted to this type. They need no interpreting, and the scan may have them inline.
    Numbers(DType),
    /// Its pictures, tensors or raw arrays, which are of this type.
    Arrays(DType),
    Bytes,
    /// Its values as a guess reads them.
    Guessed {
        dtype: DType,
        /// Those of each value, if it has to be decoded. Else they follow from its stored size.
        decoded_elements: Option<u64>,
    },
}

/// How a row's piece is made.
#[derive(Clone, Copy)]
pub(super) enum Recipe {
    /// Its elements, of which every row has as many.
    Whole,
    /// Its elements, however many.
    Values,
    Filled,
    Present,
    /// Where the row ends, in entries of the values' first axis.
    ValueOffsets {
        elements_per_entry: u64,
    },
    /// Where the row ends, in steps.
    StepCounts,
    /// Where each step ends, in elements.
    StepOffsets,
    Shapes,
    Resized(Resize),
}

/// The size of a piece of a file.
#[derive(Clone, Copy, Default)]
pub struct PieceSize {
    pub bytes: u64,
    /// What it adds to a running count, such as the offset of the next row.
    pub count: u64,
}

impl std::ops::AddAssign for PieceSize {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.count += other.count;
    }
}

impl ElementSource {
    pub fn dtype(self) -> DType {
        match self {
            Self::Numbers(dtype) | Self::Arrays(dtype) | Self::Guessed { dtype, .. } => dtype,
            Self::Bytes => DType::U8,
        }
    }

    fn count(self, sizes: &FeatureSizes) -> u64 {
        match self {
            Self::Numbers(_) | Self::Arrays(_) => sizes.elements,
            Self::Bytes => sizes.stored,
            Self::Guessed { decoded_elements: Some(elements), .. } => sizes.values * elements,
            Self::Guessed { dtype, decoded_elements: None } => sizes.stored / dtype.size(),
        }
    }
}

impl ArraySpec {
    /// The key of its feature.
    pub fn key(&self) -> &FeatureKey {
        &self.key
    }

    /// What it holds of that feature.
    pub fn kind(&self) -> ArrayKind {
        match self.recipe {
            Recipe::Whole if self.elements == ElementSource::Bytes => ArrayKind::Bytes,
            Recipe::Whole => ArrayKind::Whole,
            Recipe::Values => ArrayKind::Values,
            Recipe::Filled => ArrayKind::Filled,
            Recipe::Present => ArrayKind::Present,
            Recipe::ValueOffsets { .. } | Recipe::StepCounts => ArrayKind::Offsets,
            Recipe::StepOffsets => ArrayKind::StepOffsets,
            Recipe::Shapes => ArrayKind::Shapes,
            Recipe::Resized(_) => ArrayKind::Resized,
        }
    }

    /// The type of its elements. They are little-endian, in row-major order.
    pub fn dtype(&self) -> DType {
        match self.recipe {
            Recipe::Whole | Recipe::Values | Recipe::Filled | Recipe::Resized(_) => self.elements.dtype(),
            Recipe::Present => DType::Bool,
            Recipe::ValueOffsets { .. } | Recipe::StepCounts | Recipe::StepOffsets | Recipe::Shapes => {
                DType::I64
            }
        }
    }

    /// Its shape over all rows.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// Its size in bytes over all rows.
    pub fn size(&self) -> u64 {
        self.shape[0].saturating_mul(self.entry_bytes())
    }

    /// `entry_shape` is that of one entry of the first axis.
    pub(super) fn new(
        table: &ScannedTable,
        key: &FeatureKey,
        stats: &KeyStats,
        elements: ElementSource,
        recipe: Recipe,
        entry_shape: &[u64],
    ) -> Self {
        let holds_elements = matches!(recipe, Recipe::Whole | Recipe::Values);
        let is_one_list_of_numbers = match elements {
            ElementSource::Numbers(_) => !key.is_steps,
            ElementSource::Guessed { .. } => {
                !key.is_steps && (!stats.value_size.is_seen() || stats.holds_octets())
            }
            ElementSource::Arrays(_) | ElementSource::Bytes => false,
        };
        let may_have_several = key.is_steps || stats.length.max > 1;
        let mut array = Self {
            table: table.id,
            key: key.clone(),
            recipe,
            elements,
            shape: [&[0], entry_shape].concat().into(),
            has_several_values: holds_elements && may_have_several && !is_one_list_of_numbers,
            value_bytes: 0,
            is_listed: true,
            guessed: None,
        };
        array.shape[0] = array.leading_entries() + array.length_for(table.len(), &stats.total);
        let values = if array.has_several_values { stats.total.values } else { table.len() };
        array.value_bytes = array.size() / values.max(1);
        array
    }

    /// For values of which some may be no whole number of entries. Those rows fail, and shift no other.
    pub(super) fn count_entries_by_row(&mut self, table: &ScannedTable) -> Result<()> {
        let mut entries = 0;
        for slice in table.slices() {
            slice.each_sizes(&self.key, |_, sizes| {
                entries += sizes.map_or(0, |sizes| self.length_for(1, sizes));
                Ok(())
            })?;
        }
        self.shape[0] = entries;
        Ok(())
    }

    pub(super) fn listed_if(self, is_listed: bool) -> Self {
        Self { is_listed, ..self }
    }

    /// The entries of the first axis that some rows give, from the sum of their sizes.
    fn length_for(&self, rows: u64, sizes: &FeatureSizes) -> u64 {
        match self.recipe {
            Recipe::Values => self.elements.count(sizes) / self.entry_elements(),
            Recipe::StepOffsets => sizes.steps,
            _ => rows,
        }
    }

    /// Offsets begin with a zero that belongs to no row.
    fn leading_entries(&self) -> u64 {
        match self.kind() {
            ArrayKind::Offsets | ArrayKind::StepOffsets => 1,
            _ => 0,
        }
    }

    /// The zeros that come before the first row's piece.
    pub(crate) fn leading_bytes(&self) -> u64 {
        self.leading_entries() * self.entry_bytes()
    }

    fn entry_elements(&self) -> u64 {
        self.shape[1..].iter().product()
    }

    pub(super) fn entry_bytes(&self) -> u64 {
        self.entry_elements() * self.dtype().size()
    }

    /// The size of every row's piece, if it follows from nothing in the row and adds to no count.
    pub(crate) fn fixed_piece_bytes(&self) -> Option<u64> {
        match self.kind() {
            ArrayKind::Values | ArrayKind::Offsets | ArrayKind::StepOffsets => None,
            _ => Some(self.entry_bytes()),
        }
    }

    /// The piece of a row with these sizes, or of one that lacks the feature.
    #[inline]
    pub(super) fn piece_size(&self, sizes: Option<&FeatureSizes>) -> PieceSize {
        let absent = FeatureSizes::default();
        let sizes = sizes.unwrap_or(&absent);
        let count = match self.recipe {
            Recipe::ValueOffsets { elements_per_entry } => self.elements.count(sizes) / elements_per_entry,
            Recipe::StepCounts => sizes.steps,
            Recipe::StepOffsets => self.elements.count(sizes),
            _ => 0,
        };
        PieceSize { bytes: self.length_for(1, sizes) * self.entry_bytes(), count }
    }

    /// The piece of each row of a slice. It reads no record.
    pub(crate) fn measure(&self, slice: &Slice) -> Result<Vec<PieceSize>> {
        if let Some(bytes) = self.fixed_piece_bytes() {
            return Ok(vec![PieceSize { bytes, count: 0 }; slice.rows.len()]);
        }
        let mut pieces = Vec::with_capacity(slice.rows.len());
        slice.each_sizes(&self.key, |_, sizes| {
            pieces.push(self.piece_size(sizes));
            Ok(())
        })?;
        Ok(pieces)
    }
}
