//! The problems that one record can have on its own.

use super::problems::Problem;
use crate::meaning::{Class, Content, FileType, Form, Note, PictureFormat, Rules};
use crate::message::{MessageType, as_text};
use crate::record::Reading;
use crate::runtime::text::excerpt;

/// Converters round, so a box may stick out this far.
const BOX_TOLERANCE: f64 = 1e-4;

type Reporter<'a> = &'a mut dyn FnMut(Problem, String);

#[inline]
pub(super) fn check(reading: &Reading, rules: &Rules, report: Reporter) {
    let Reading { message, meanings, scene } = reading;
    if let MessageType::TooLarge(limit) = message.message_type {
        report(Problem::OverLimit, format!("the record has {limit}"));
    }
    for (index, (feature, meaning)) in message.features.iter().zip(meanings).enumerate() {
        if let Some(note) = &meaning.note {
            let problem = match note {
                // The key's statistics report steps of several kinds.
                Note::Misfit(_) if matches!(meaning.form, Form::Unsorted) => continue,
                Note::Misfit(_) => Problem::Misfit,
                Note::OverLimit(_) => Problem::OverLimit,
                Note::BrokenPicture => Problem::BrokenPicture,
            };
            report(problem, format!("{}: {note}", excerpt(feature.key, 80)));
        } else if matches!(meaning.form, Form::One(_))
            && (scene.picture == Some(index) || feature.key.ends_with(b"/encoded"))
        {
            check_declarations(reading, index, report);
        }
    }
    if scene.is_uneven {
        report(Problem::UnevenBoxes, "the lists of the boxes' corners and classes differ in length".into());
    }
    for (index, object) in scene.boxes.iter().flatten().enumerate() {
        let corners @ [xmin, ymin, xmax, ymax] = object.corners.map(|corner| corner as f32);
        let cause = |what: &str| format!("box {index} (x {xmin} to {xmax}, y {ymin} to {ymax}) {what}");
        if xmin > xmax || ymin > ymax {
            report(Problem::InvertedBox, cause("is inverted"));
        }
        if object.corners.iter().any(|corner| (corner - 0.5).abs() > 0.5 + BOX_TOLERANCE) {
            let in_pixels = corners.iter().any(|&corner| corner > 2.0);
            report(
                Problem::BoxOutOfRange,
                cause(if in_pixels {
                    "is out of the range 0 to 1; is it in pixels?"
                } else {
                    "is out of the range 0 to 1"
                }),
            );
        }
        check_class(&object.class, scene.box_class_key, rules, report);
    }
    // With boxes, the label map is theirs.
    if let Some(class) = scene.class.as_ref().filter(|_| scene.boxes.is_none()) {
        check_class(class, scene.class_key, rules, report);
    }
}

/// Holds a picture to the format and size that its siblings declare.
fn check_declarations(Reading { message, meanings, .. }: &Reading, index: usize, report: Reporter) {
    let (key, item) = (message.features[index].key, &meanings[index].items()[0]);
    let own = [key, b"_"].concat();
    let prefixes =
        key.iter().rposition(|&byte| byte == b'/').map_or([&own[..], b""], |slash| [&key[..=slash]; 2]);
    let sibling =
        |word: &str| prefixes.iter().find_map(|prefix| message.list([prefix, word.as_bytes()].concat()));
    let declared = sibling("format")
        .and_then(|list| list.strings().next())
        .and_then(as_text)
        .and_then(PictureFormat::named);
    let key = || excerpt(key, 80);
    match (&item.content, declared) {
        (Content::Opaque, Some(declared)) if meanings[index].origin != crate::meaning::Origin::Hint => {
            report(
                Problem::BrokenPicture,
                format!("{} is declared {}, but has no such header", key(), declared.name()),
            );
        }
        (Content::File { file_type: FileType::Picture(actual), pixels: Some(pixels), .. }, _) => {
            if let Some(declared) = declared.filter(|declared| declared != actual) {
                report(
                    Problem::WrongFormat,
                    format!("{} is declared {}, but is a {}", key(), declared.name(), actual.name()),
                );
            }
            let stated = ["height", "width"]
                .map(|word| sibling(word).and_then(|list| list.ints().next()).filter(|&size| size > 0));
            if stated
                .iter()
                .zip(&pixels.shape)
                .any(|(stated, &actual)| stated.is_some_and(|stated| stated as u64 != actual))
            {
                let [height, width] = stated.map(|size| size.map_or("?".into(), |size| size.to_string()));
                report(
                    Problem::WrongSize,
                    format!(
                        "{} is declared {width}x{height}, but is {}x{}",
                        key(),
                        pixels.shape[1],
                        pixels.shape[0]
                    ),
                );
            }
        }
        _ => {}
    }
}

fn check_class(class: &Class, key: &[u8], rules: &Rules, report: Reporter) {
    let Some(names) = rules.class_names(key).or(rules.label_map.as_deref()) else { return };
    // TFDS gives -1 to the records of a split without labels.
    let is_unlabelled = class.id == Some(-1) && rules.label_map.is_none();
    match (class.id, class.text.as_deref()) {
        (Some(id), _) if !names.items.contains_key(&id) && !is_unlabelled => {
            report(Problem::UnknownClass, format!("class id {id} is not in the label map"));
        }
        (Some(id), Some(text))
            if !is_unlabelled && names.name(id).is_some() && names.names(id).all(|name| name != text) =>
        {
            let (text, name) = (excerpt(text, 60), excerpt(names.name(id).unwrap_or_default(), 60));
            report(
                Problem::WrongClassName,
                format!("class id {id} is named \"{text}\", but \"{name}\" in the label map"),
            );
        }
        (None, Some(text)) if names.id_of(text).is_none() => {
            report(Problem::UnknownClass, format!("class \"{}\" is not in the label map", excerpt(text, 60)));
        }
        _ => {}
    }
}
