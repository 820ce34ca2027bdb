//! The one type that a feature has in all rows of a columnar table.

use std::fmt::{self, Display};

use crate::meaning::{DType, Rules, shape_text};
use crate::message::{FeatureKey, Kind};
use crate::scan::{KeyStats, Nature};
use crate::table::samples::column::ListForm;

/// Readers set aside room for thousands of rows of a fixed size, absent ones too, and DuckDB refuses
/// a fixed axis of over 100,000. So only the innermost axes of a large tensor are fixed.
const MOST_FIXED_ELEMENTS: u64 = 1 << 16;

/// What the innermost values of a column are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementType {
    /// Numbers. It is never [`DType::Bytes`].
    Number(DType),
    /// UTF-8 of any length.
    Text,
    /// Bytes of any length, such as the file of a picture.
    Bytes,
}

/// A row's value is `list_depth` levels of lists, around arrays of `fixed_shape`, of `element`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnLayout {
    /// How many of the outer axes may have any length.
    pub list_depth: usize,
    /// The other axes. Only numbers have any.
    pub fixed_shape: Vec<u64>,
    /// What they hold.
    pub element: ElementType,
    /// The values mean different things, or nothing that a column can hold, so their meaning is ignored.
    pub(super) is_uninterpreted: bool,
}

impl ColumnLayout {
    /// None if the feature's lists are of several kinds, and no hint makes them alike.
    pub(in crate::table) fn of(
        key: &FeatureKey,
        stats: &KeyStats,
        is_scalar: bool,
        rules: &Rules,
    ) -> Option<Self> {
        let nature = stats.nature();
        let number_depth = match ListForm::of(stats) {
            ListForm::Octets => return Some(Self::lists(1, ElementType::Number(DType::U8))),
            ListForm::AsStored if key.is_steps() => 2,
            ListForm::AsStored | ListForm::SingleSteps => 1,
        };
        let string_depth = if is_scalar {
            0
        } else if key.is_steps() && stats.step_length.fixed() != Some(1) {
            2
        } else {
            1
        };
        match nature {
            Nature::Text => return Some(Self::lists(string_depth, ElementType::Text)),
            Nature::Picture(_) | Nature::File => return Some(Self::lists(string_depth, ElementType::Bytes)),
            Nature::Numbers(dtype) if stats.origins.is_empty() => {
                let depth = if is_scalar { 0 } else { number_depth };
                return Some(Self::lists(depth, ElementType::Number(dtype)));
            }
            Nature::Numbers(dtype) | Nature::Array(dtype) => {
                if let Some(mut shape) = shape_in_every_row(nature, stats, is_scalar) {
                    // An axis that is declared open may vary, though it has not so far.
                    if let Some(inner_axes) = rules.axes_within_an_open_one(key.name())
                        && let Some(open_axis) = shape.iter_mut().nth_back(inner_axes)
                    {
                        *open_axis = None;
                    }
                    return Some(Self::tensor(dtype, &shape));
                }
            }
            Nature::Strings | Nature::TextTensors | Nature::Opaque | Nature::Assorted => {}
        }
        let as_stored = match kind_with_values(stats)? {
            Kind::Bytes => Self::lists(string_depth, ElementType::Bytes),
            kind => Self::lists(number_depth, ElementType::Number(kind.into())),
        };
        Some(Self { is_uninterpreted: true, ..as_stored })
    }

    /// What a column of whole episodes is in one step, which has this shape if it is an array.
    pub(in crate::table) fn of_a_step(
        &self,
        stats: &KeyStats,
        is_scalar: bool,
        shape: Option<&[Option<u64>]>,
    ) -> Self {
        let has_stated_shape = !stats.origins.is_empty() && !self.is_uninterpreted;
        match (self.element, shape) {
            (ElementType::Number(dtype), Some(shape)) if has_stated_shape => Self::tensor(dtype, shape),
            (ElementType::Number(_), Some(shape)) => Self::lists(shape.len(), self.element),
            _ => Self::lists(if is_scalar { 0 } else { 1 }, self.element),
        }
    }

    /// A layout that holds the values of both, if there is one.
    pub(in crate::table) fn widened_for(mut self, other: &Self) -> Option<Self> {
        if self.list_depth + self.fixed_shape.len() != other.list_depth + other.fixed_shape.len() {
            return None;
        }
        self.element = match (self.element, other.element) {
            (ours, theirs) if ours == theirs => ours,
            (ElementType::Number(_), _) | (_, ElementType::Number(_)) => return None,
            _ => ElementType::Bytes,
        };
        while !other.fixed_shape.ends_with(&self.fixed_shape) {
            self.fixed_shape.remove(0);
            self.list_depth += 1;
        }
        Some(self)
    }

    pub(super) fn lists(list_depth: usize, element: ElementType) -> Self {
        Self { list_depth, fixed_shape: Vec::new(), element, is_uninterpreted: false }
    }

    fn tensor(dtype: DType, shape: &[Option<u64>]) -> Self {
        let mut layout = Self::lists(shape.len(), ElementType::Number(dtype));
        let mut elements: u64 = 1;
        for &dim in shape.iter().rev() {
            let Some(dim) = dim else { break };
            elements = elements.saturating_mul(dim);
            if !(1..=MOST_FIXED_ELEMENTS).contains(&elements) {
                break;
            }
            layout.fixed_shape.insert(0, dim);
            layout.list_depth -= 1;
        }
        layout
    }
}

/// The one kind of the lists that are not empty. Writers give an empty list whatever kind is at hand.
///
/// The statistics do not always tell. A wrong answer is found out at the first record that contradicts it.
fn kind_with_values(stats: &KeyStats) -> Option<Kind> {
    if let Some(kind) = stats.kind() {
        return Some(kind);
    }
    if stats.kinds.is_empty() {
        // It is null in every row, which any type can hold.
        return Some(Kind::Bytes);
    }
    let is_numbers = |nature| matches!(nature, Nature::Numbers(_));
    if stats.value_size.is_seen() && !is_numbers(stats.nature()) {
        let has_usual_numbers = stats.odd == 0 && stats.natures.iter().any(|(nature, _)| is_numbers(*nature));
        return if has_usual_numbers { None } else { Some(Kind::Bytes) };
    }
    // Integers and floats differ in size.
    let explains_the_size = |kind: Kind| {
        kind != Kind::Bytes && stats.total.stored == stats.total.values * DType::from(kind).size()
    };
    stats.kinds.iter().map(|(kind, _)| *kind).find(|&kind| explains_the_size(kind))
}

/// None unless the feature is one array with as many axes in every record. An axis that may vary is None.
fn shape_in_every_row(nature: Nature, stats: &KeyStats, is_scalar: bool) -> Option<Vec<Option<u64>>> {
    let mut shape: Vec<_> = stats.regular_dims()?.iter().map(|dim| dim.fixed()).collect();
    let is_list_of_tensors = matches!(nature, Nature::Array(_)) && !is_scalar;
    if is_list_of_tensors && !stats.is_list && stats.length.max <= 1 {
        // The scan saw each of these tensors alone, but a row has it in a list of one.
        shape.insert(0, None);
    } else if (is_list_of_tensors || stats.is_list)
        && let Some(length) = shape.first_mut()
    {
        *length = None;
    }
    Some(shape)
}

impl Display for ColumnLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            ElementType::Number(dtype) => dtype.fmt(f)?,
            ElementType::Text => f.write_str("text")?,
            ElementType::Bytes => f.write_str("bytes")?,
        }
        let mut shape = vec!["None".to_string(); self.list_depth];
        shape.extend(self.fixed_shape.iter().map(u64::to_string));
        if shape.is_empty() { Ok(()) } else { write!(f, " of shape {}", shape_text(&shape)) }
    }
}
