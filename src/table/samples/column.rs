//! What one feature is in every row.

use super::columnar::ColumnLayout;
use super::pictures::{PictureForm, PictureTraits};
use crate::error::{Error, Result};
use crate::meaning::{DType, Rules, as_plain_words, names_pixels};
use crate::message::{FeatureKey, Kind, List, Value};
use crate::runtime::text::{counted, quoted};
use crate::scan::{KeyStats, Nature};
use crate::table::{TypedArray, TypedFeature, TypedValue};

/// A feature of [`Samples`](super::Samples), as the records that were inferred from have it.
#[derive(Clone)]
pub struct Column {
    pub(super) name: String,
    pub(super) key: FeatureKey,
    pub(super) is_scalar: bool,
    list_form: ListForm,
    /// None if its values have to be interpreted.
    pub(super) plain: Option<Plain>,
    pub(super) nature: Nature,
    pub(super) shape: Option<Vec<Option<u64>>>,
    pub(super) is_optional: bool,
    /// Some of the records that were inferred from hold something else.
    pub(super) has_odd_values: bool,
    pub(super) has_several_kinds: bool,
    pub(super) pictures: PictureTraits,
    /// None if no one type holds all of its values.
    pub(super) layout: Option<ColumnLayout>,
}

/// What a column holds that means no more than it stores.
#[derive(Clone, Copy)]
pub(super) enum Plain {
    Numbers,
    /// One text in each row.
    Words,
}

impl Plain {
    fn of(column: &Column, rules: &Rules) -> Option<Self> {
        let is_as_stored = column.list_form == ListForm::AsStored && !column.key.is_steps();
        if !is_as_stored || column.pictures.has_pictures() || !rules.say_nothing() {
            return None;
        }
        match column.nature {
            Nature::Numbers(_) => Some(Self::Numbers),
            Nature::Text if column.is_scalar && !names_pixels(column.key.name()) => Some(Self::Words),
            _ => None,
        }
    }
}

/// How a column that is no scalar gives its values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ListForm {
    /// With an axis for the values of each list, even if it has just one.
    AsStored,
    /// One number for each folded item.
    SingleSteps,
    /// Values of one byte each, as one array.
    Octets,
}

impl ListForm {
    pub fn of(stats: &KeyStats) -> Self {
        let are_numbers_as_stored = matches!(stats.nature(), Nature::Numbers(_)) && stats.origins.is_empty();
        if stats.holds_octets() {
            Self::Octets
        } else if are_numbers_as_stored
            && stats.has_single_steps()
            && stats.dims().is_some_and(|dims| dims.len() == 1)
        {
            Self::SingleSteps
        } else {
            Self::AsStored
        }
    }
}

impl Column {
    pub(super) fn new(name: String, key: &FeatureKey, stats: &KeyStats, records: u64, rules: &Rules) -> Self {
        let list_form = ListForm::of(stats);
        let nature = if list_form == ListForm::Octets { Nature::Array(DType::U8) } else { stats.nature() };
        let is_scalar = stats.is_scalar();
        let mut shape: Option<Vec<_>> = stats.dims().map(|dims| dims.iter().map(|dim| dim.fixed()).collect());
        if is_scalar && matches!(nature, Nature::Numbers(_)) && stats.origins.is_empty() {
            shape = Some(Vec::new());
        }
        if list_form == ListForm::Octets {
            shape = Some(vec![stats.length.fixed()]);
        }
        let column = Self {
            name,
            key: key.clone(),
            is_scalar,
            list_form,
            plain: None,
            nature,
            shape,
            is_optional: stats.present < records,
            has_odd_values: stats.odd > 0,
            has_several_kinds: stats.kinds.len() > 1,
            pictures: PictureTraits::of(key, stats, rules),
            layout: ColumnLayout::of(key, stats, is_scalar, rules),
        };
        Self { plain: Plain::of(&column, rules), ..column }
    }

    /// For a key that none of the inferred records has. Nothing says that it is a scalar.
    pub(super) fn unforeseen(name: String, key: FeatureKey, rules: &Rules) -> Self {
        let pictures = PictureTraits::of(&key, &KeyStats::default(), rules);
        Self {
            name,
            key,
            is_scalar: false,
            list_form: ListForm::AsStored,
            plain: None,
            nature: Nature::Assorted,
            shape: None,
            is_optional: true,
            has_odd_values: false,
            has_several_kinds: false,
            pictures,
            layout: None,
        }
    }

    /// Its key as text. A feature list that shares its key with an ordinary feature ends in `~2`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its key.
    pub fn key(&self) -> &FeatureKey {
        &self.key
    }

    /// Whether a row has one number, text, bytes value, picture or tensor here, rather than a list of them.
    pub fn is_scalar(&self) -> bool {
        self.is_scalar
    }

    /// Whether some rows lack it.
    pub fn is_optional(&self) -> bool {
        self.is_optional
    }

    /// `numbers`, `text`, `picture`, `array`, `file`, `strings`, `bytes` or `mixed`, as in schema.json.
    pub fn content(&self) -> &'static str {
        if self.pictures.are_all_pictures { "picture" } else { self.nature.name() }
    }

    /// The type of its numbers, or of its pixels before any resizing.
    pub fn dtype(&self) -> Option<DType> {
        self.nature.dtype()
    }

    /// Its shape in one row before any resizing, if it is an array. A dimension that varies is None.
    pub fn shape(&self) -> Option<&[Option<u64>]> {
        self.shape.as_deref()
    }

    /// None if the feature has no kind, or is a scalar without its value.
    #[inline]
    pub(super) fn value<'r>(
        &self,
        feature: TypedFeature<'r>,
        form: PictureForm,
    ) -> Result<Option<TypedValue<'r>>> {
        if let Value::List(list) = feature.stored()
            && let Some(value) = self.plain_value(list)
        {
            debug_assert!(
                matches!(self.interpreted(feature, form), Ok(Some(other)) if other.is_like(&value))
            );
            return Ok(Some(value));
        }
        self.interpreted(feature, form)
    }

    /// A shortcut for [`Self::interpreted`], because plain values take longer to interpret than to copy.
    /// It is None for anything else, which the general way then judges.
    #[inline(always)]
    pub(super) fn plain_value<'r>(&self, list: &List<'r>) -> Option<TypedValue<'r>> {
        if self.is_scalar && list.len() != 1 {
            return None;
        }
        match (self.plain?, list.kind()?) {
            (Plain::Words, Kind::Bytes) => as_plain_words(list.strings().next()?).map(TypedValue::Text),
            (Plain::Words, _) | (Plain::Numbers, Kind::Bytes) => None,
            (Plain::Numbers, kind) => {
                let array = TypedArray::of_list(list, kind.into());
                Some(TypedValue::Array(if self.is_scalar { array.without_axes() } else { array }))
            }
        }
    }

    fn interpreted<'r>(
        &self,
        feature: TypedFeature<'r>,
        form: PictureForm,
    ) -> Result<Option<TypedValue<'r>>> {
        let value = if self.is_scalar {
            match feature.value_count() {
                0 => None,
                1 => feature.scalar(),
                count => return Err(self.no_scalar(count)),
            }
        } else {
            self.list(feature)?
        };
        let value = match value {
            Some(TypedValue::Text(text)) => Some(self.string(text.as_bytes(), Some(text), form)?),
            Some(TypedValue::Bytes(bytes)) => Some(self.string(bytes, None, form)?),
            value => value,
        };
        self.in_form(value, form)
    }

    #[inline]
    fn list<'r>(&self, feature: TypedFeature<'r>) -> Result<Option<TypedValue<'r>>> {
        match self.list_form {
            ListForm::AsStored => Ok(feature.list()),
            ListForm::Octets => Ok(feature.octets().or_else(|| feature.list())),
            ListForm::SingleSteps => match feature.lists().iter().find(|step| step.len() != 1) {
                Some(step) => Err(self.no_scalar(step.len())),
                None => Ok(feature.value()),
            },
        }
    }

    /// A value that is no array by itself, as what the column usually holds.
    fn string<'r>(
        &self,
        bytes: &'r [u8],
        text: Option<&'r str>,
        form: PictureForm,
    ) -> Result<TypedValue<'r>> {
        let text = match self.nature {
            Nature::Text => text.or_else(|| str::from_utf8(bytes).ok()),
            Nature::Picture(_) | Nature::Array(_) | Nature::Numbers(_) if form != PictureForm::Stored => {
                return Err(self.no_array(bytes));
            }
            Nature::Picture(_) | Nature::File | Nature::Opaque => None,
            _ => text,
        };
        Ok(text.map_or(TypedValue::Bytes(bytes), TypedValue::Text))
    }

    #[cold]
    fn no_array(&self, bytes: &[u8]) -> Error {
        let size = counted(bytes.len(), "byte");
        let cause = format!("its {size} do not read as {}, as those of the first records do", self.nature);
        let hint = format!("hints={{{}: \"bytes\"}}", quoted(&self.name));
        Error::damaged(cause)
            .advise(format_args!("skip_damaged=True leaves odd records out, and {hint} reads all"))
    }

    #[inline]
    pub(super) fn in_form<'r>(
        &self,
        value: Option<TypedValue<'r>>,
        form: PictureForm,
    ) -> Result<Option<TypedValue<'r>>> {
        match value {
            Some(value) if form != PictureForm::Decoded => self.pictures.convert(value, form).map(Some),
            value => Ok(value),
        }
    }

    #[cold]
    fn no_scalar(&self, count: usize) -> Error {
        let cause = format!("it holds {}, but one in each of the first records", counted(count, "value"));
        let hint = format!("hints={{{}: \"list\"}}", quoted(&self.name));
        Error::input(cause).advise(format_args!("{hint} makes it a list in every record"))
    }
}
