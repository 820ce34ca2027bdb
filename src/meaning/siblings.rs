//! What other features say about a key: its dimensions, its sample rate.

use smallvec::SmallVec;

use super::declaration::Dim;
use super::{Shape, numbers};
use crate::message::{List, Message, as_text};
use crate::runtime::limits;

type Name = SmallVec<[u8; 64]>;

/// Text of just the size of the picture is a coincidence under these names.
const TEXT_WORDS: [&str; 11] =
    ["format", "filename", "name", "path", "text", "id", "sha256", "colorspace", "caption", "url", "synset"];

/// Dimensions that siblings state.
pub struct Stated {
    pub sizes: Shape,
    /// The same, as a hint would name them.
    pub dims: Vec<Dim>,
    /// They are a height and a width, and say nothing of channels.
    pub is_plane: bool,
}

fn last_word(key: &[u8]) -> &[u8] {
    key.rsplit(|byte| b"/_".contains(byte)).next().unwrap_or_default()
}

/// For `image/encoded`: `image/encoded/`, `image/encoded_`, `image/`, then no prefix.
fn prefixes(key: &[u8]) -> impl Iterator<Item = Name> {
    let own = [b'/', b'_'].map(|separator| key.iter().copied().chain([separator]).collect());
    let shorter =
        (0..key.len()).rev().filter(|&at| b"/_".contains(&key[at])).take(3).map(|at| key[..=at].into());
    own.into_iter().chain(shorter).chain([Name::new()])
}

fn named(prefix: &Name, word: &str) -> Name {
    prefix.iter().copied().chain(word.bytes()).collect()
}

/// Each set of dimensions that might be this key's, the nearest by name first.
pub fn stated(message: &Message, key: &[u8]) -> Vec<Stated> {
    let mut found = Vec::new();
    for prefix in prefixes(key) {
        let size = |word: &str| {
            let name = named(&prefix, word);
            let size = u64::try_from(message.int(&name)?).ok().filter(|&size| size > 0)?;
            Some((size, Dim::Key(String::from_utf8_lossy(&name).into())))
        };
        let listed = message
            .list(named(&prefix, "shape"))
            .filter(|list| (1..=limits::DIMENSIONS).contains(&list.len()));
        let listed = listed
            .and_then(|list| list.ints().map(|size| u64::try_from(size).ok()).collect::<Option<Shape>>());
        if let Some(sizes) = listed.filter(|sizes| !sizes.is_empty() && !sizes.contains(&0)) {
            found.push(Stated {
                dims: sizes.iter().copied().map(Dim::Fixed).collect(),
                sizes,
                is_plane: false,
            });
        }
        let plane = size("height").zip(size("width")).or_else(|| size("rows").zip(size("cols")));
        let Some((height, width)) = plane else { continue };
        let channels = ["channels", "depth", "num_channels", "channel"].into_iter().find_map(size);
        let has_channels = channels.is_some();
        for axes in channels
            .map(|channels| vec![height.clone(), width.clone(), channels])
            .into_iter()
            .chain([vec![height, width]])
        {
            let is_plane = axes.len() == 2 && !has_channels;
            let (sizes, dims) = axes.into_iter().unzip();
            found.push(Stated { sizes, dims, is_plane });
        }
    }
    found
}

impl Stated {
    pub fn elements(&self) -> u64 {
        self.sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
    }
}

/// The shape of raw uint8 pixels, if stated dimensions multiply out to their size.
#[inline]
pub fn uint8_shape(message: &Message, key: &[u8], stored: &[u8]) -> Option<Shape> {
    if !message.names_dimensions || stored.is_empty() {
        return None;
    }
    if TEXT_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(last_word(key)))
        && as_text(stored).is_some()
    {
        return None;
    }
    stated(message, key).into_iter().find_map(|mut stated| {
        if stated.is_plane && stated.elements().saturating_mul(3) == stored.len() as u64 {
            stated.sizes.push(3);
        }
        (stated.elements() == stored.len() as u64).then_some(stated.sizes)
    })
}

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
    let words = ["sample_rate", "sampling_rate", "samplerate", "sample_rate_hz", "sr"];
    let names = prefixes(key).flat_map(|prefix| words.map(|word| named(&prefix, word)));
    let mut rates = names.filter_map(|name| message.list(name)).filter(|list| List::len(list) == 1);
    rates
        .find_map(|list| numbers(&list).next())
        .map(|rate| rate.as_f64())
        .filter(|rate| (1.0..=1e7).contains(rate))
        .map(|rate| rate as u32)
}
