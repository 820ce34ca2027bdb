//! The problems that the header of a record's picture shows.

use super::checks::Reporter;
use super::problem::Problem;
use crate::meaning::picture::Orientation;
use crate::meaning::picture::jpeg::Ending;
use crate::meaning::{Content, Data, FileType, Form, Origin, Picture, PictureFormat, Reading, Scene};
use crate::message::{List, Message, as_text};
use crate::runtime::text::{counted, excerpt};

/// Reports the first of a feature's picture files that is turned, and the first that ends oddly.
#[inline]
pub(super) fn check_files(reading: &Reading, position: usize, report: Reporter) {
    let key = reading.message.features[position].key;
    let files = || {
        reading.meanings[position].items().iter().filter_map(|item| match item.array()?.data {
            Data::Picture(picture, file) => Some((picture.format, file)),
            _ => None,
        })
    };
    if let Some(orientation) = files().find_map(|(format, file)| Orientation::of(format, file)) {
        report_orientation(key, orientation, is_under_labels(&reading.scene, position), report);
    }

    let mut trailer = None;
    for (_, file) in files().filter(|(format, _)| *format == PictureFormat::Jpeg) {
        match Ending::of(file) {
            Ending::AtEndMarker => {}
            Ending::Trailer(bytes) => trailer = trailer.or(Some(bytes)),
            Ending::CutShort => {
                report(Problem::UndecodablePicture, format!("{}: the JPEG is cut short", excerpt(key, 80)));
            }
        }
    }
    if let Some(bytes) = trailer {
        let key = excerpt(key, 80);
        let bytes = counted(bytes, "byte");
        let cause =
            format!("{key} has {bytes} after its end; Ultralytics drops such a file if it cannot rewrite it");
        report(Problem::JpegTrailer, cause);
    }
}

/// Whether boxes or masks must line up with the feature at this position.
fn is_under_labels(scene: &Scene, position: usize) -> bool {
    let has_boxes = scene.boxes.as_ref().is_some_and(|boxes| !boxes.is_empty());
    let has_masks = scene.instance_masks.is_some() || scene.segmentation.is_some();
    let is_mask = scene.instance_masks == Some(position) || scene.segmentation == Some(position);
    is_mask || scene.picture == Some(position) && (has_boxes || has_masks)
}

fn report_orientation(key: &[u8], orientation: Orientation, is_under_labels: bool, report: Reporter) {
    let cause =
        format!("{} has {orientation}, which OpenCV applies and TensorFlow does not", excerpt(key, 80));
    if is_under_labels {
        report(Problem::RotatedUnderLabels, format!("{cause}; see whether the labels fit in annotated.png"));
    } else {
        report(Problem::Rotated, cause);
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
pub(super) fn check_declarations(reading: &Reading, position: usize, report: Reporter) {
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
            if let Data::Picture(picture, file) = &pixels.data {
                check_size(&reading.message, key, picture, file, report);
            }
        }
        _ => {}
    }
}

fn check_size(message: &Message, key: &[u8], picture: &Picture, file: &[u8], report: Reporter) {
    let declared_width = declared_side(message, key, "width");
    let declared_height = declared_side(message, key, "height");
    let is_declared = |width: u32, height: u32| {
        declared_width.is_none_or(|side| side == u64::from(width))
            && declared_height.is_none_or(|side| side == u64::from(height))
    };
    let Picture { width, height, format, .. } = *picture;
    if is_declared(width, height) {
        return;
    }
    let spelt = |side: Option<u64>| side.map_or("?".into(), |side| side.to_string());
    let declared = format!("{}x{}", spelt(declared_width), spelt(declared_height));
    let mut cause = format!("{} is declared {declared}, but is {width}x{height}", excerpt(key, 80));
    if let Some(orientation) = Orientation::of(format, file)
        && orientation.swaps_sides()
        && is_declared(height, width)
    {
        cause += &format!("; it has the declared size only after its {orientation} is applied");
    }
    report(Problem::WrongSize, cause);
}
