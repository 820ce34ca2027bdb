//! Giving a column's pictures as their stored files, or at one size.

use crate::error::{Error, Result};
use crate::meaning::{Array, DType, Data, Rules, Shape, is_channels_first};
use crate::message::FeatureKey;
use crate::render::resize::Method;
use crate::scan::{KeyStats, Nature};
use crate::table::resizing::{PictureMode, Resizing, holds_classes};
use crate::table::{TypedArray, TypedValue};

/// What pictures become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PictureForm {
    /// Their pixels.
    Decoded,
    /// The bytes of their JPEG, PNG or other file. Raw pixels have no file, and stay arrays.
    Stored,
    /// Their pixels, stretched to one size as `arrays/KEY.WxH.npy` has them.
    Resized {
        /// In pixels.
        height: u32,
        /// In pixels.
        width: u32,
    },
}

/// What the inferred records say of a column's pictures.
#[derive(Clone)]
pub(super) struct PictureTraits {
    /// Wherever it has values, they are pictures.
    pub are_all_pictures: bool,
    /// It has arrays that are worth looking at. Files of pictures need no such evidence.
    has_raw_pictures: bool,
    holds_classes: bool,
    /// The mode that all are brought to. Without one, each picture keeps its own.
    mode: Option<PictureMode>,
}

impl PictureTraits {
    pub fn of(key: &FeatureKey, stats: &KeyStats, rules: &Rules) -> Self {
        let holds_classes = holds_classes(key, rules);
        let is_list_of_raw_pictures =
            stats.has_media && stats.is_list && matches!(stats.nature(), Nature::Array(_));
        Self {
            are_all_pictures: matches!(stats.nature(), Nature::Picture(_))
                || stats.pictures > 0 && stats.pictures == stats.present,
            has_raw_pictures: stats.pictures > 0 || is_list_of_raw_pictures,
            holds_classes,
            mode: PictureMode::of_all(stats, holds_classes).map(with_room_for_grey),
        }
    }

    /// For the steps of a column of arrays, which may be pictures though an episode is none, or the reverse.
    pub fn of_raw_steps(&self, dtype: DType, shape: Option<&[Option<u64>]>) -> Self {
        let has_picture_shape = match shape {
            Some([_, _, Some(1 | 3 | 4)]) => true,
            Some(&[Some(channels), Some(height), Some(width)]) => {
                is_channels_first(dtype, &[channels, height, width])
            }
            _ => false,
        };
        let is_picture = dtype == DType::U8 && has_picture_shape;
        let is_list_of_pictures = self.has_raw_pictures && !self.are_all_pictures;
        Self {
            are_all_pictures: is_picture,
            has_raw_pictures: is_picture || is_list_of_pictures,
            holds_classes: self.holds_classes,
            mode: None,
        }
    }

    pub fn convert<'r>(&self, value: TypedValue<'r>, form: PictureForm) -> Result<TypedValue<'r>> {
        match (value, form) {
            (TypedValue::Array(array), PictureForm::Stored) => Ok(as_files(array)),
            (TypedValue::Array(array), PictureForm::Resized { height, width }) => {
                self.resize(array, height, width)
            }
            (TypedValue::List(values), _) => {
                let converted: Result<Vec<_>> =
                    values.into_iter().map(|value| self.convert(value, form)).collect();
                Ok(TypedArray::join_resized(converted?))
            }
            (value, _) => Ok(value),
        }
    }

    pub fn has_pictures(&self) -> bool {
        self.are_all_pictures || self.has_raw_pictures
    }

    pub fn is_picture(&self, array: &Array) -> bool {
        matches!(array.data, Data::Picture(..)) || self.has_raw_pictures && array.is_picture()
    }

    fn resize<'r>(&self, array: TypedArray<'r>, height: u32, width: u32) -> Result<TypedValue<'r>> {
        let whole = array.unresized();
        let pictures = match &whole.data {
            Data::Stack(parts) => &parts[..],
            _ => std::slice::from_ref(whole),
        };
        let Some(first) = pictures.first().filter(|first| self.is_picture(first)) else {
            return Ok(TypedValue::Array(array));
        };
        let own_mode = PictureMode::of_one(first, self.holds_classes);
        let mode = self.mode.unwrap_or(own_mode);
        if mode.method != Method::BilinearRgb
            && (mode.dtype != own_mode.dtype || mode.channels != own_mode.channels)
        {
            let error = Error::input(
                "its picture has other channels or another type than those of the first records",
            );
            return Err(error.advise("infer=None looks at all records, and brings their pictures to RGB"));
        }
        let no_size = || Error::input(format!("pictures cannot be resized to {height} by {width}"));
        let resizing = Resizing::new(mode, height, width).ok_or_else(no_size)?;
        let outer_shape = Shape::from_slice(&whole.shape[..whole.shape.len() - first.shape.len()]);
        Ok(TypedValue::Array(TypedArray::resized(pictures.to_vec(), outer_shape, resizing)))
    }
}

/// Sets of photos hold a few grey or CMYK ones, which the first records may not show. Bringing
/// every picture to RGB changes nothing for those that are RGB already.
fn with_room_for_grey(mode: PictureMode) -> PictureMode {
    let is_rgb = mode.method == Method::Bilinear && mode.dtype == DType::U8 && mode.channels == 3;
    if is_rgb { PictureMode::RGB } else { mode }
}

/// A picture as its file, and a stack of them as nested lists of files.
fn as_files(array: TypedArray<'_>) -> TypedValue<'_> {
    let whole = array.unresized();
    let parts = match &whole.data {
        Data::Picture(_, file) => return TypedValue::Bytes(file),
        Data::Stack(parts) => parts,
        _ => return TypedValue::Array(array),
    };
    let mut files = Vec::new();
    for part in parts {
        let Data::Picture(_, file) = part.data else { return TypedValue::Array(array) };
        files.push(file);
    }
    let as_list = |files: &[_]| TypedValue::List(files.iter().copied().map(TypedValue::Bytes).collect());
    let is_by_step = parts.first().is_some_and(|first| whole.shape.len() == first.shape.len() + 2);
    if is_by_step {
        return TypedValue::List(files.chunks(whole.shape[1] as usize).map(as_list).collect());
    }
    as_list(&files)
}
