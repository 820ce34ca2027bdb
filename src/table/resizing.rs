//! How the pictures of a feature are brought to one size, and what that gives.

use crate::meaning::{Array, DType, Data, Rules, Shape, names_a_mask};
use crate::message::FeatureKey;
use crate::render::resize::{Method, Resize};
use crate::runtime::limits;
use crate::scan::KeyStats;

const LONGEST_SIDE: u32 = 1 << 16;

/// Whether a key's pixels are class ids, which must not be blended.
pub fn holds_classes(key: &FeatureKey, rules: &Rules) -> bool {
    names_a_mask(&key.name) || rules.metadata.classes.contains_key(&key.name)
}

/// What resized pixels are, whatever their number.
#[derive(Clone, Copy, PartialEq)]
pub struct PictureMode {
    pub method: Method,
    pub dtype: DType,
    pub channels: u64,
    has_channel_axis: bool,
}

impl PictureMode {
    /// What pictures of several modes have in common.
    pub const RGB: Self =
        Self { method: Method::BilinearRgb, dtype: DType::U8, channels: 3, has_channel_axis: true };

    /// None if no record has one picture under the key.
    pub fn of_all(stats: &KeyStats, holds_classes: bool) -> Option<Self> {
        let dtype = *stats.picture_dtypes.first()?;
        let Some(channels) = stats.channels.fixed() else { return Some(Self::RGB) };
        if stats.picture_dtypes.len() > 1 {
            return Some(Self::RGB);
        }
        let method = if holds_classes || stats.palettes == stats.pictures {
            Method::Nearest
        } else if stats.palettes == 0 {
            Method::Bilinear
        } else {
            return Some(Self::RGB);
        };
        let has_channel_axis = channels > 1 || stats.dims().is_some_and(|dims| dims.len() == 3);
        Some(Self { method, dtype, channels, has_channel_axis })
    }

    pub fn of_one(picture: &Array, holds_classes: bool) -> Self {
        let has_palette = matches!(picture.data, Data::Picture(header, _) if header.has_palette);
        Self {
            method: if holds_classes || has_palette { Method::Nearest } else { Method::Bilinear },
            dtype: picture.dtype,
            channels: picture.as_image().map_or(1, |[_, _, channels]| channels),
            has_channel_axis: picture.shape.len() > 2,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Resizing {
    pub resize: Resize,
    pub dtype: DType,
    /// Of one resized picture.
    pub shape: Shape,
}

impl Resizing {
    /// None if the size is nothing, or over a limit.
    pub fn new(mode: PictureMode, height: u32, width: u32) -> Option<Self> {
        let sides = 1..=LONGEST_SIDE;
        let pixels = u64::from(width) * u64::from(height);
        if !sides.contains(&width) || !sides.contains(&height) || pixels > limits::PIXELS {
            return None;
        }
        if pixels * mode.channels * mode.dtype.size() > limits::EXPANDED_BYTES {
            return None;
        }
        let mut shape = Shape::from_slice(&[height.into(), width.into()]);
        if mode.has_channel_axis {
            shape.push(mode.channels);
        }
        Some(Self { resize: Resize { width, height, method: mode.method }, dtype: mode.dtype, shape })
    }
}
