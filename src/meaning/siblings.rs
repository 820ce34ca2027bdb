//! What other features say about a key: its dimensions, its type, its sample rate.

use smallvec::SmallVec;

use super::declaration::MAX_SAMPLE_RATE;
use super::{Array, DType, Shape, is_value, numbers, wording};
use crate::message::{List, Message, as_text};
use crate::runtime::limits;

/// A key to look for, or the start of one.
type SiblingKey = SmallVec<[u8; 64]>;

const SEPARATORS: [u8; 2] = *b"/_";
/// How many words are dropped from the end of a key in search of its siblings.
const MAX_WORDS_DROPPED: usize = 3;
const CHANNEL_WORDS: [&str; 4] = ["channels", "depth", "num_channels", "channel"];
const RATE_WORDS: [&str; 5] = ["sample_rate", "sampling_rate", "samplerate", "sample_rate_hz", "sr"];
/// Under a key that ends in one of these, even printable bytes are pixels.
const PIXEL_WORDS: [&str; 17] = [
    "image",
    "images",
    "img",
    "raw",
    "encoded",
    "pixels",
    "bytes",
    "data",
    "mask",
    "depth",
    "frame",
    "frames",
    "rgb",
    "gray",
    "grey",
    "picture",
    "segmentation",
];

/// Dimensions that siblings state. None is zero.
struct StatedShape {
    sizes: Shape,
    /// They are a height and a width, and nothing is said of channels.
    is_plane: bool,
}

impl StatedShape {
    fn of(sizes: &[u64]) -> Self {
        Self { sizes: sizes.into(), is_plane: false }
    }

    /// A plane may have three channels that nothing states.
    fn fit<'a>(&self, dtype: DType, stored: &'a [u8]) -> Option<Array<'a>> {
        const RGB: u64 = 3;
        let mut array = Array::raw(dtype, &self.sizes, stored);
        let size = stored.len() as u64;
        if self.is_plane && array.size().saturating_mul(RGB) == size {
            array.shape.push(RGB);
        }
        if array.size() == size { Some(array) } else { None }
    }
}

/// For `image/encoded`: `image/encoded/`, `image/encoded_`, `image/`, then no prefix.
fn prefixes(key: &[u8]) -> impl Iterator<Item = SiblingKey> {
    let own = SEPARATORS.iter().map(|separator| joined(key, [*separator]));
    let separators_from_end = (0..key.len()).rev().filter(|&at| SEPARATORS.contains(&key[at]));
    let shorter = separators_from_end.take(MAX_WORDS_DROPPED).map(|at| key[..=at].into());
    own.chain(shorter).chain([SiblingKey::new()])
}

fn joined(prefix: &[u8], word: impl AsRef<[u8]>) -> SiblingKey {
    let mut key = SiblingKey::from_slice(prefix);
    key.extend_from_slice(word.as_ref());
    key
}

fn positive(size: i64) -> Option<u64> {
    u64::try_from(size).ok().filter(|&size| size > 0)
}

/// Each shape that might be this key's, the nearest by name first.
fn stated_shapes(message: &Message, key: &[u8]) -> Vec<StatedShape> {
    let mut shapes = Vec::new();
    for prefix in prefixes(key) {
        if let Some(shape) = listed_shape(message, &prefix) {
            shapes.push(shape);
        }
        let plane = stated_plane(message, &prefix, "height", "width")
            .or_else(|| stated_plane(message, &prefix, "rows", "cols"));
        let Some([height, width]) = plane else { continue };
        let channels = CHANNEL_WORDS.iter().find_map(|word| stated_size(message, &prefix, word));
        if let Some(channels) = channels {
            shapes.push(StatedShape::of(&[height, width, channels]));
        }
        shapes.push(StatedShape { is_plane: channels.is_none(), ..StatedShape::of(&[height, width]) });
    }
    shapes
}

/// A whole shape in one feature.
fn listed_shape(message: &Message, prefix: &[u8]) -> Option<StatedShape> {
    let list = message.list(joined(prefix, "shape"))?;
    if list.len() > limits::DIMENSIONS {
        return None;
    }
    let sizes: Shape = list.ints().map(positive).collect::<Option<_>>()?;
    if sizes.is_empty() {
        return None;
    }
    Some(StatedShape::of(&sizes))
}

fn stated_plane(message: &Message, prefix: &[u8], height: &str, width: &str) -> Option<[u64; 2]> {
    Some([stated_size(message, prefix, height)?, stated_size(message, prefix, width)?])
}

fn stated_size(message: &Message, prefix: &[u8], word: &str) -> Option<u64> {
    positive(message.int(joined(prefix, word))?)
}

/// Raw bytes as an array, if a stated type and stated dimensions come to their size. With no type, it is uint8.
#[inline]
pub fn stated_array<'a>(message: &Message, key: &[u8], stored: &'a [u8]) -> Option<Array<'a>> {
    if !message.names_dimensions || stored.is_empty() {
        return None;
    }
    if !names_pixels(key) && wording::are_words(stored) {
        return None;
    }
    let shapes = stated_shapes(message, key);
    let stated_dtype = stated_dtype(message, key);
    for dtype in stated_dtype.into_iter().chain([DType::U8]) {
        if let Some(array) = shapes.iter().find_map(|stated| stated.fit(dtype, stored)) {
            return Some(array);
        }
    }
    // A type alone says nothing of which key it is for, unless just one holds raw bytes.
    let dtype = stated_dtype?;
    let size = stored.len() as u64;
    if !shapes.is_empty() || !size.is_multiple_of(dtype.size()) || !holds_the_only_raw_bytes(message, key) {
        return None;
    }
    Some(Array::raw(dtype, &[size / dtype.size()], stored))
}

pub fn stated_dtype(message: &Message, key: &[u8]) -> Option<DType> {
    let list = prefixes(key).find_map(|prefix| message.list(joined(&prefix, "dtype")))?;
    if list.len() != 1 {
        return None;
    }
    DType::printed_as(as_text(list.strings().next()?)?.trim())
}

fn holds_the_only_raw_bytes(message: &Message, key: &[u8]) -> bool {
    // Looking at the others for each of very many keys or values would take their square.
    const MOST_VALUES: usize = 64;
    let mut values = 0;
    let mut raw_keys = SmallVec::<[&[u8]; 2]>::new();
    for feature in &message.features {
        values += 1;
        for bytes in feature.value.lists().iter().flat_map(List::strings).take(MOST_VALUES) {
            values += 1;
            if !wording::is_text(bytes) && !is_value(bytes) {
                raw_keys.push(feature.key);
            }
        }
        if values > MOST_VALUES {
            return false;
        }
    }
    !raw_keys.is_empty() && raw_keys.iter().all(|raw_key| *raw_key == key)
}

/// Whether a key is named like raw pixels.
pub fn names_pixels(key: &[u8]) -> bool {
    let last_word = key.rsplit(|byte| !byte.is_ascii_alphabetic()).find(|word| !word.is_empty());
    last_word.is_some_and(|last| PIXEL_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(last)))
}

/// Whether the last part of a key is a usual name for the samples of a sound.
#[inline]
pub fn names_samples(key: &[u8]) -> bool {
    let before = key
        .strip_suffix(b"audio")
        .or_else(|| key.strip_suffix(b"waveform"))
        .or_else(|| key.strip_suffix(b"samples"));
    matches!(before, Some([] | [.., b'/']))
}

/// The rate beside a key that is named like samples.
#[inline]
pub fn sample_rate(message: &Message, key: &[u8]) -> Option<u32> {
    if !names_samples(key) {
        return None;
    }
    let rate = nearest_rate(message, key)?;
    let is_plausible = (1.0..=f64::from(MAX_SAMPLE_RATE)).contains(&rate);
    if is_plausible { Some(rate as u32) } else { None }
}

fn nearest_rate(message: &Message, key: &[u8]) -> Option<f64> {
    for prefix in prefixes(key) {
        for word in RATE_WORDS {
            if let Some(list) = message.list(joined(&prefix, word))
                && list.len() == 1
                && let Some(rate) = numbers(&list).next()
            {
                return Some(rate.as_f64());
            }
        }
    }
    None
}
