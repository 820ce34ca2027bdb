//! Earth Engine's mixer file, which gives the size of the patches that an image was cut into.

use std::sync::Arc;

use serde_json::Value;

use super::json::{self, member};
use super::{Metadata, Sidecar, Unfit};
use crate::meaning::declaration::Dim;
use crate::meaning::{DType, Shape, is_value};
use crate::message::{List, Message};
use crate::runtime::text::counted;

/// Below this, the arithmetic on a patch cannot overflow.
const ABSURD_SIDE: u64 = 1 << 24;
/// A text may be as long as a smaller patch by chance.
const FEWEST_RAW_PIXELS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PatchSize {
    pub height: u64,
    pub width: u64,
}

struct Mixer {
    patch: PatchSize,
    metadata: Arc<Metadata>,
}

pub(super) fn is_meant(mixer: &Value) -> bool {
    let has = |name| json::has(mixer, name);
    has("patchDimensions") || (has("patchesPerRow") && has("totalPatches"))
}

pub(super) fn read(mixer: &Value) -> Result<Box<dyn Sidecar>, String> {
    let [width, height] = json::elements(member(mixer, "patchDimensions")) else {
        return Err("it has no patchDimensions of two numbers".into());
    };
    let patch = PatchSize { height: side(height)?, width: side(width)? };
    let metadata = Metadata { patch: Some(patch), ..Metadata::default() }.into();
    Ok(Box::new(Mixer { patch, metadata }))
}

impl Sidecar for Mixer {
    fn stated(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        let mut metadata = self.metadata.clone();
        let mut has_band = false;
        let mut unfit = Unfit::OtherKeys;
        for feature in &record.features {
            let Some(list) = feature.value.lists().first() else { continue };
            if let List::Bytes(_) = list {
                if let Some(shape) = self.shape_of_raw_band(list)
                    && let Ok(key) = str::from_utf8(feature.key)
                {
                    let dims = shape.into_iter().map(Dim::Fixed).collect();
                    Arc::make_mut(&mut metadata).declare_array(key, DType::U8, dims);
                    has_band = true;
                }
            } else if self.patch.shape_of(list.len() as u64).is_some() {
                has_band = true;
            } else if list.len() > 1 && matches!(unfit, Unfit::OtherKeys) {
                let PatchSize { height, width } = self.patch;
                let values = counted(list.len(), "value");
                let reason = format!("{values} have no one shape with patches of {width} by {height}");
                unfit = Unfit::of_key(feature.key, &reason);
            }
        }
        if has_band { Ok(metadata) } else { Err(unfit) }
    }
}

impl Mixer {
    /// A band of uint8 is exported as one string. A stack is not taken, since a wider type is as long.
    fn shape_of_raw_band(&self, list: &List) -> Option<Shape> {
        let raw = list.strings().next()?;
        if list.len() != 1 || raw.len() < FEWEST_RAW_PIXELS || is_value(raw) {
            return None;
        }
        self.patch.shape_of(raw.len() as u64).filter(|shape| shape.len() == 2)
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
