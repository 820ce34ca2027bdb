//! The problems that the header of a record's picture shows.

use super::checks::Reporter;
use super::problem::Problem;
use crate::meaning::{Array, Content, FileType, Form, Origin, PictureFormat, Reading};
use crate::message::{List, Message, as_text};
use crate::runtime::text::excerpt;

/// `image/format` for `image/encoded`; `image_format` or `format` for `image`.
fn sibling<'a>(message: &Message<'a>, key: &[u8], word: &str) -> Option<List<'a>> {
    let word = word.as_bytes();
    match key.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => message.list([&key[..=slash], word].concat()),
        None => message.list([key, b"_", word].concat()).or_else(|| message.list(word)),
    }
}

fn declared_format(message: &Message, key: &[u8]) -> Option<PictureFormat> {
    let name = sibling(message, key, "format")?.strings().next()?;
    PictureFormat::named(as_text(name)?)
}

fn declared_side(message: &Message, key: &[u8], word: &str) -> Option<u64> {
    let side = sibling(message, key, word)?.ints().next()?;
    (side > 0).then_some(side as u64)
}

/// Holds a picture to the format and size that its siblings declare.
pub(super) fn check(reading: &Reading, position: usize, report: Reporter) {
    let meaning = &reading.meanings[position];
    let Form::One(item) = &meaning.form else { return };
    let key = reading.message.features[position].key;
    let declared = declared_format(&reading.message, key);
    match &item.content {
        Content::Opaque if meaning.origin != Origin::Hint => {
            if let Some(declared) = declared {
                let cause =
                    format!("{} is declared {}, but has no such header", excerpt(key, 80), declared.name());
                report(Problem::BrokenPicture, cause);
            }
        }
        Content::File { file_type: FileType::Picture(actual), pixels: Some(pixels), .. } => {
            if let Some(declared) = declared
                && declared != *actual
            {
                let key = excerpt(key, 80);
                let cause = format!("{key} is declared {}, but is a {}", declared.name(), actual.name());
                report(Problem::WrongFormat, cause);
            }
            check_size(&reading.message, key, pixels, report);
        }
        _ => {}
    }
}

fn check_size(message: &Message, key: &[u8], pixels: &Array, report: Reporter) {
    let height = pixels.shape[0];
    let width = pixels.shape[1];
    let declared_height = declared_side(message, key, "height");
    let declared_width = declared_side(message, key, "width");
    if declared_height.is_none_or(|side| side == height) && declared_width.is_none_or(|side| side == width) {
        return;
    }
    let spelt = |side: Option<u64>| side.map_or("?".into(), |side| side.to_string());
    let declared = format!("{}x{}", spelt(declared_width), spelt(declared_height));
    report(
        Problem::WrongSize,
        format!("{} is declared {declared}, but is {width}x{height}", excerpt(key, 80)),
    );
}
