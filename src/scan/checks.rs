//! The problems that one record can have on its own.

use super::problem::Problem;
use crate::meaning::{
    Array, BoundingBox, Class, Content, FileType, Form, Note, Origin, PictureFormat, Reading, Rules,
};
use crate::message::{List, Message, MessageType, as_text};
use crate::runtime::text::excerpt;

/// Converters round, so a box may stick out this far.
const BOX_TOLERANCE: f64 = 1e-4;
/// A corner beyond this is no fraction that went a little wrong.
const PIXEL_CORNER: f32 = 2.0;
/// TFDS gives this class to the records of a split without labels.
const UNLABELLED: i64 = -1;

type Reporter<'a> = &'a mut dyn FnMut(Problem, String);

#[inline]
pub(super) fn check(reading: &Reading, rules: &Rules, report: Reporter) {
    let Reading { message, meanings, scene } = reading;
    if let MessageType::TooLarge(limit) = &message.message_type {
        report(Problem::OverLimit, format!("the record has {limit}"));
    }
    for (position, (feature, meaning)) in message.features.iter().zip(meanings).enumerate() {
        if let Some(note) = &meaning.note {
            let problem = match note {
                // The key's statistics report steps of several kinds.
                Note::Misfit(_) if matches!(meaning.form, Form::Unsorted) => continue,
                Note::Misfit(_) => Problem::Misfit,
                Note::OverLimit(_) => Problem::OverLimit,
                Note::BrokenPicture => Problem::BrokenPicture,
            };
            report(problem, format!("{}: {note}", excerpt(feature.key, 80)));
        } else if scene.picture == Some(position) || feature.key.ends_with(b"/encoded") {
            check_declarations(reading, position, report);
        }
    }

    if scene.is_uneven {
        report(Problem::UnevenBoxes, "the lists of the boxes' corners and classes differ in length".into());
    }
    // With boxes, the label map is theirs.
    if let Some(boxes) = &scene.boxes {
        for (number, object) in boxes.iter().enumerate() {
            check_corners(number, object, report);
            check_class(&object.class, scene.box_class_key, rules, report);
        }
    } else if let Some(class) = &scene.class {
        check_class(class, scene.class_key, rules, report);
    }
}

fn check_corners(number: usize, object: &BoundingBox, report: Reporter) {
    // As they were stored, so that the message has no invented digits.
    let corners = object.corners.map(|corner| corner as f32);
    let [xmin, ymin, xmax, ymax] = corners;
    let name = || format!("box {number} (x {xmin} to {xmax}, y {ymin} to {ymax})");
    if xmin > xmax || ymin > ymax {
        report(Problem::InvertedBox, format!("{} is inverted", name()));
    }
    if object.corners.iter().any(|corner| (corner - 0.5).abs() > 0.5 + BOX_TOLERANCE) {
        let seems_in_pixels = corners.iter().any(|&corner| corner > PIXEL_CORNER);
        let question = if seems_in_pixels { "; is it in pixels?" } else { "" };
        report(Problem::BoxOutOfRange, format!("{} is out of the range 0 to 1{question}", name()));
    }
}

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
fn check_declarations(reading: &Reading, position: usize, report: Reporter) {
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

fn check_class(class: &Class, key: &[u8], rules: &Rules, report: Reporter) {
    let Some(names) = rules.class_names(key).or(rules.label_map.as_deref()) else { return };
    let Some(id) = class.id else {
        if let Some(text) = &class.text
            && names.id_of(text).is_none()
        {
            report(Problem::UnknownClass, format!("class \"{}\" is not in the label map", excerpt(text, 60)));
        }
        return;
    };
    if id == UNLABELLED && rules.label_map.is_none() {
        return;
    }
    if !names.items.contains_key(&id) {
        report(Problem::UnknownClass, format!("class id {id} is not in the label map"));
    } else if let Some(text) = &class.text
        && let Some(listed) = names.name(id)
        && names.names(id).all(|name| name != text)
    {
        let text = excerpt(text, 60);
        let listed = excerpt(listed, 60);
        let cause = format!("class id {id} is named \"{text}\", but \"{listed}\" in the label map");
        report(Problem::WrongClassName, cause);
    }
}
