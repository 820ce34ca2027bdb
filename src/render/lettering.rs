//! The letters that can be drawn: Latin with the accents of Europe's languages, Greek and Cyrillic.

use embedded_graphics::mono_font::mapping::{self, StrGlyphMapping};
use embedded_graphics::mono_font::{
    MonoFont, iso_8859_1, iso_8859_2, iso_8859_3, iso_8859_4, iso_8859_5, iso_8859_7, iso_8859_13,
    iso_8859_14, iso_8859_16,
};

#[derive(Clone, Copy)]
pub enum FontSize {
    Small,
    Medium,
    Large,
}

/// The fonts of one part of ISO 8859. Those of one size have the same measures in all parts.
struct CharacterSet {
    characters: &'static StrGlyphMapping<'static>,
    /// In the order of [`FontSize`].
    fonts: [&'static MonoFont<'static>; 3],
}

macro_rules! character_set {
    ($characters:ident, $fonts:ident) => {
        CharacterSet {
            characters: &mapping::$characters,
            fonts: [&$fonts::FONT_6X10, &$fonts::FONT_7X13_BOLD, &$fonts::FONT_9X18_BOLD],
        }
    };
}

/// The other parts add nothing to these.
static CHARACTER_SETS: [CharacterSet; 9] = [
    character_set!(ISO_8859_1, iso_8859_1),
    character_set!(ISO_8859_2, iso_8859_2),
    character_set!(ISO_8859_3, iso_8859_3),
    character_set!(ISO_8859_4, iso_8859_4),
    character_set!(ISO_8859_5, iso_8859_5),
    character_set!(ISO_8859_7, iso_8859_7),
    character_set!(ISO_8859_13, iso_8859_13),
    character_set!(ISO_8859_14, iso_8859_14),
    character_set!(ISO_8859_16, iso_8859_16),
];

fn set_with(character: char) -> Option<&'static CharacterSet> {
    CHARACTER_SETS.iter().find(|set| set.characters.contains(character))
}

pub fn can_draw(text: &str) -> bool {
    text.chars().all(|character| set_with(character).is_some())
}

impl FontSize {
    /// A font that has the character, or else one that draws a question mark.
    pub fn font_for(self, character: char) -> &'static MonoFont<'static> {
        set_with(character).unwrap_or(&CHARACTER_SETS[0]).fonts[self as usize]
    }

    /// The room of any one character, in dots.
    pub fn character_size(self) -> embedded_graphics::prelude::Size {
        self.font_for(' ').character_size
    }
}
