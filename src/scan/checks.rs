//! The problems that one record can have on its own.

use super::picture_checks;
use super::problem::Problem;
use crate::meaning::{BoundingBox, Class, Form, Note, Reading, Rules};
use crate::message::MessageType;
use crate::runtime::text::excerpt;

/// Converters round, so a box may stick out this far.
const BOX_TOLERANCE: f64 = 1e-4;
/// A corner beyond this is no fraction that went a little wrong.
const PIXEL_CORNER: f32 = 2.0;
/// TFDS gives this class to the records of a split without labels.
const UNLABELLED: i64 = -1;

pub(super) type Reporter<'a> = &'a mut dyn FnMut(Problem, String);

#[inline]
pub(super) fn check(reading: &Reading, rules: &Rules, report: Reporter) {
    let Reading { message, meanings, scene } = reading;
    if let MessageType::TooLarge(limit) = &message.message_type {
        report(Problem::OverLimit, format!("the record has {limit}"));
    }
    for (position, (feature, meaning)) in message.features.iter().zip(meanings).enumerate() {
        if message.is_restated(position) && !matches!(meaning.note, Some(Note::Misfit(_))) {
            continue;
        }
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
            picture_checks::check_declarations(reading, position, report);
        }
        picture_checks::check_files(reading, position, report);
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
