//! What other features say about a key: its dimensions, its sample rate.

use smallvec::SmallVec;

use super::array::element_count;
use super::declaration::{Dim, MAX_SAMPLE_RATE};
use super::{Shape, numbers};
use crate::message::{Message, as_text};
use crate::runtime::limits;

/// A key to look for, or the start of one.
type SiblingKey = SmallVec<[u8; 64]>;

const SEPARATORS: [u8; 2] = *b"/_";
/// How many words are dropped from the end of a key in search of its siblings.
const MAX_WORDS_DROPPED: usize = 3;
const CHANNEL_WORDS: [&str; 4] = ["channels", "depth", "num_channels", "channel"];
const RATE_WORDS: [&str; 5] = ["sample_rate", "sampling_rate", "samplerate", "sample_rate_hz", "sr"];
/// Text of just the size of the picture is a coincidence under these names.
const TEXT_WORDS: [&str; 11] =
    ["format", "filename", "name", "path", "text", "id", "sha256", "colorspace", "caption", "url", "synset"];

/// Dimensions that siblings state. None is zero.
pub struct StatedShape {
    pub sizes: Shape,
    /// The same, as a hint would name them.
    pub dims: Vec<Dim>,
    /// They are a height and a width, and nothing is said of channels.
    pub is_plane: bool,
}

/// One dimension, and the feature that states it.
struct StatedSize {
    size: u64,
    key: SiblingKey,
}

impl StatedShape {
    fn of(axes: &[&StatedSize]) -> Self {
        let sizes = axes.iter().map(|axis| axis.size).collect();
        let dims = axes.iter().map(|axis| Dim::Key(String::from_utf8_lossy(&axis.key).into())).collect();
        Self { sizes, dims, is_plane: false }
    }

    pub fn elements(&self) -> u64 {
        element_count(&self.sizes)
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
pub fn stated_shapes(message: &Message, key: &[u8]) -> Vec<StatedShape> {
    let mut shapes = Vec::new();
    for prefix in prefixes(key) {
        if let Some(shape) = listed_shape(message, &prefix) {
            shapes.push(shape);
        }
        let plane = stated_plane(message, &prefix, "height", "width")
            .or_else(|| stated_plane(message, &prefix, "rows", "cols"));
        let Some([height, width]) = plane else { continue };
        let channels = CHANNEL_WORDS.iter().find_map(|word| stated_size(message, &prefix, word));
        if let Some(channels) = &channels {
            shapes.push(StatedShape::of(&[&height, &width, channels]));
        }
        shapes.push(StatedShape { is_plane: channels.is_none(), ..StatedShape::of(&[&height, &width]) });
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
    let dims = sizes.iter().copied().map(Dim::Fixed).collect();
    Some(StatedShape { sizes, dims, is_plane: false })
}

fn stated_plane(message: &Message, prefix: &[u8], height: &str, width: &str) -> Option<[StatedSize; 2]> {
    Some([stated_size(message, prefix, height)?, stated_size(message, prefix, width)?])
}

fn stated_size(message: &Message, prefix: &[u8], word: &str) -> Option<StatedSize> {
    let key = joined(prefix, word);
    let size = positive(message.int(&key)?)?;
    Some(StatedSize { size, key })
}

/// The shape of raw uint8 pixels, if stated dimensions multiply out to their size.
#[inline]
pub fn uint8_shape(message: &Message, key: &[u8], stored: &[u8]) -> Option<Shape> {
    const RGB: u64 = 3;

    if !message.names_dimensions || stored.is_empty() {
        return None;
    }
    if names_text(key) && as_text(stored).is_some() {
        return None;
    }
    let size = stored.len() as u64;
    for mut stated in stated_shapes(message, key) {
        if stated.is_plane && stated.elements().saturating_mul(RGB) == size {
            stated.sizes.push(RGB);
        }
        if stated.elements() == size {
            return Some(stated.sizes);
        }
    }
    None
}

fn names_text(key: &[u8]) -> bool {
    let last_word = key.rsplit(|byte| SEPARATORS.contains(byte)).next().unwrap_or(key);
    TEXT_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(last_word))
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
