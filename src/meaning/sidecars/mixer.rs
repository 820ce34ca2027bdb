//! Earth Engine's mixer file, which gives the size of the patches that an image was cut into.

use serde_json::Value;

use super::Metadata;
use super::json::{self, member};
use crate::meaning::Shape;

/// Below this, the arithmetic on a patch cannot overflow.
const ABSURD_SIDE: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PatchSize {
    pub height: u64,
    pub width: u64,
}

impl Metadata {
    pub fn add_mixer(&mut self, mixer: &Value) -> Result<(), String> {
        let [width, height] = json::elements(member(mixer, "patchDimensions")) else {
            return Err("it has no patchDimensions of two numbers".into());
        };
        self.patch = Some(PatchSize { height: side(height)?, width: side(width)? });
        Ok(())
    }
}

fn side(value: &Value) -> Result<u64, String> {
    match json::count(value) {
        Some(side) if (1..ABSURD_SIDE).contains(&side) => Ok(side),
        _ => Err("its patchDimensions are no sizes".into()),
    }
}

impl PatchSize {
    /// The shape of a band of this many values.
    ///
    /// A band is one patch, perhaps with a border for a kernel, or else a stack of patches. The mixer
    /// file does not say which, so a length that could be either has no shape.
    pub(in crate::meaning) fn shape_of(self, length: u64) -> Option<Shape> {
        let Self { height, width } = self;
        // This solves (height + border) * (width + border) = length, rounding down.
        let root = (height.abs_diff(width).pow(2) + 4 * length).isqrt();
        let border = root.checked_sub(height + width)? / 2;

        let is_one_patch = (height + border) * (width + border) == length;
        let is_stack = length > height * width && length.is_multiple_of(height * width);
        if is_one_patch && !is_stack {
            Some(Shape::from_slice(&[height + border, width + border]))
        } else if is_stack && !is_one_patch {
            Some(Shape::from_slice(&[length / (height * width), height, width]))
        } else {
            None
        }
    }
}
