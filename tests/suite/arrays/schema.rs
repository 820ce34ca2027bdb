//! Random features, and the values that records hold under them.

use fastrand::Rng;
use image::{ImageFormat, RgbImage};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NumberType {
    Int,
    Float,
}

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

/// How many values or steps a record has.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    Always(usize),
    /// At least 3, so that there is room to vary.
    UpTo(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Single(NumberType),
    /// A single number that some records lack.
    Optional(NumberType),
    Vector(NumberType, Count),
    /// One line of text in every record.
    Line,
    /// Any number of strings, with characters that JSON must escape.
    Words,
    /// One opaque value of this many bytes.
    Opaque(Count),
    EvenSteps {
        number: NumberType,
        steps: Count,
        width: usize,
    },
    RaggedSteps {
        number: NumberType,
        steps: Count,
    },
    OpaqueSteps {
        most_steps: usize,
        bytes: usize,
    },
    Picture(Size),
    /// Pictures up to this size, which some records lack. Each has one colour, so that any
    /// bilinear filter gives the same result.
    VariedPicture(Size),
    /// The same with noise for pixels, under a key that asks for resizing by nearest.
    VariedMask(Size),
    PictureList {
        size: Size,
        count: usize,
    },
    PictureSteps {
        size: Size,
        steps: Count,
    },
}

/// One list of a record: a feature of the context, or one step of a feature list.
#[derive(Clone)]
pub enum List {
    Ints(Vec<i64>),
    Floats(Vec<f32>),
    Texts(Vec<String>),
    Opaque(Vec<u8>),
    Pictures(Vec<RgbImage>),
}

/// What a record has under a key: its steps, or else one list. None if it lacks the key.
pub type Cell = Option<Vec<List>>;

/// Where a record lies in the range that its feature allows.
///
/// The names under `arrays/` follow from what the records hold, so a ragged feature must not be
/// even by chance. Every dataset therefore has a sound record of each variant.
#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Absent,
    Least,
    Most,
    Any,
}

impl Variant {
    pub const REQUIRED: [Self; 3] = [Self::Most, Self::Absent, Self::Least];

    pub fn random(rng: &mut Rng) -> Self {
        if rng.bool() { Self::Any } else { Self::REQUIRED[rng.usize(..3)] }
    }

    fn between(self, least: usize, most: usize, rng: &mut Rng) -> usize {
        match self {
            Self::Absent | Self::Least => least,
            Self::Most => most,
            Self::Any => rng.usize(least..=most),
        }
    }
}

impl Count {
    fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(3..12);
        if rng.bool() { Self::Always(count) } else { Self::UpTo(count) }
    }

    fn draw(self, least: usize, variant: Variant, rng: &mut Rng) -> usize {
        match self {
            Self::Always(count) => count,
            Self::UpTo(most) => variant.between(least, most, rng),
        }
    }
}

impl Kind {
    /// One feature of each kind, with small random sizes.
    pub fn one_of_each(rng: &mut Rng) -> Vec<Self> {
        let number = if rng.bool() { NumberType::Int } else { NumberType::Float };
        let size = Size { width: rng.u32(2..9), height: rng.u32(2..9) };
        vec![
            Self::Single(number),
            Self::Optional(number),
            Self::Vector(number, Count::random(rng)),
            Self::Line,
            Self::Words,
            Self::Opaque(Count::random(rng)),
            Self::EvenSteps { number, steps: Count::random(rng), width: rng.usize(2..5) },
            Self::RaggedSteps { number, steps: Count::random(rng) },
            Self::OpaqueSteps { most_steps: rng.usize(3..6), bytes: rng.usize(2..20) },
            Self::Picture(size),
            Self::VariedPicture(size),
            Self::VariedMask(size),
            Self::PictureList { size, count: rng.usize(2..5) },
            Self::PictureSteps { size, steps: Count::random(rng) },
        ]
    }

    pub fn is_steps(self) -> bool {
        matches!(
            self,
            Self::EvenSteps { .. }
                | Self::RaggedSteps { .. }
                | Self::OpaqueSteps { .. }
                | Self::PictureSteps { .. }
        )
    }

    pub fn has_pictures(self) -> bool {
        matches!(
            self,
            Self::Picture(_)
                | Self::VariedPicture(_)
                | Self::VariedMask(_)
                | Self::PictureList { .. }
                | Self::PictureSteps { .. }
        )
    }

    fn may_be_absent(self) -> bool {
        match self {
            Self::Single(_) | Self::Line | Self::Picture(_) | Self::PictureList { .. } => false,
            Self::Optional(_) | Self::Words | Self::OpaqueSteps { .. } => true,
            Self::VariedPicture(_) | Self::VariedMask(_) => true,
            Self::Vector(_, count)
            | Self::Opaque(count)
            | Self::EvenSteps { steps: count, .. }
            | Self::RaggedSteps { steps: count, .. }
            | Self::PictureSteps { steps: count, .. } => matches!(count, Count::UpTo(_)),
        }
    }

    pub fn draw(self, variant: Variant, rng: &mut Rng) -> Cell {
        if variant == Variant::Absent && self.may_be_absent() {
            return None;
        }
        let lists = match self {
            Self::Single(number) | Self::Optional(number) => vec![numbers(number, 1, rng)],
            Self::Vector(number, count) => vec![numbers(number, count.draw(0, variant, rng), rng)],
            Self::Line => vec![List::Texts(vec![format!("é line {}", rng.u32(..) >> rng.u8(..32))])],
            Self::Words => vec![words(variant.between(0, 4, rng), rng)],
            Self::Opaque(bytes) => vec![opaque(bytes.draw(2, variant, rng), rng)],
            Self::EvenSteps { number, steps, width } => {
                let steps = steps.draw(0, variant, rng);
                (0..steps).map(|_| numbers(number, width, rng)).collect()
            }
            Self::RaggedSteps { number, steps } => {
                let steps = steps.draw(0, variant, rng);
                let first_width = rng.usize(..4);
                (0..steps).map(|step| numbers(number, (first_width + step) % 4, rng)).collect()
            }
            Self::OpaqueSteps { most_steps, bytes } => {
                let steps = variant.between(0, most_steps, rng);
                (0..steps).map(|_| opaque(bytes, rng)).collect()
            }
            Self::Picture(size) => vec![noisy_pictures(size, 1, rng)],
            Self::VariedPicture(most) => {
                let size = size_up_to(most, variant, rng);
                let colour = [rng.u8(..), rng.u8(..), rng.u8(..)];
                vec![List::Pictures(vec![RgbImage::from_pixel(size.width, size.height, colour.into())])]
            }
            Self::VariedMask(most) => vec![noisy_pictures(size_up_to(most, variant, rng), 1, rng)],
            Self::PictureList { size, count } => vec![noisy_pictures(size, count, rng)],
            Self::PictureSteps { size, steps } => {
                let steps = steps.draw(1, variant, rng);
                (0..steps).map(|_| noisy_pictures(size, 1, rng)).collect()
            }
        };
        Some(lists)
    }
}

fn numbers(number: NumberType, count: usize, rng: &mut Rng) -> List {
    match number {
        // The shift gives varints of every length.
        NumberType::Int => List::Ints((0..count).map(|_| rng.i64(..) >> rng.u8(..64)).collect()),
        NumberType::Float => List::Floats((0..count).map(|_| rng.f32() - 0.5).collect()),
    }
}

fn words(count: usize, rng: &mut Rng) -> List {
    const WORDS: [&str; 5] = ["", "word", "é\"\\", "two\nlines", "a\ttab"];
    List::Texts((0..count).map(|_| WORDS[rng.usize(..WORDS.len())].to_owned()).collect())
}

fn opaque(length: usize, rng: &mut Rng) -> List {
    let mut bytes = noise(rng.u64(..), length);
    // No text, tensor or known file starts so.
    bytes[..2].copy_from_slice(&[0x00, 0xfe]);
    List::Opaque(bytes)
}

fn size_up_to(most: Size, variant: Variant, rng: &mut Rng) -> Size {
    let width = variant.between(1, most.width as usize, rng) as u32;
    let height = variant.between(1, most.height as usize, rng) as u32;
    Size { width, height }
}

fn noisy_pictures(size: Size, count: usize, rng: &mut Rng) -> List {
    let mut pictures = Vec::new();
    for _ in 0..count {
        let samples = noise(rng.u64(..), (3 * size.width * size.height) as usize);
        pictures.push(RgbImage::from_raw(size.width, size.height, samples).unwrap());
    }
    List::Pictures(pictures)
}

impl List {
    pub fn to_feature(&self) -> Feature {
        match self {
            Self::Ints(values) => ints(values.iter().copied()),
            Self::Floats(values) => floats(values.iter().copied()),
            Self::Texts(values) => strings(values),
            Self::Opaque(bytes) => strings([bytes]),
            Self::Pictures(pictures) => strings(pictures.iter().map(|it| encoded(it, ImageFormat::Png))),
        }
    }
}
