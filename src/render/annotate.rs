//! `annotated.png`: a picture with its masks, boxes and class names drawn on it.

use std::collections::{BTreeMap, BTreeSet};

use super::canvas::{Canvas, PixelMap, Rgb, WHITE};
use super::captions::Captions;
use super::raster::{self, Dimensions, Raster};
use super::{Rendering, npy, png};
use crate::error::{Error, Result};
use crate::meaning::{Array, BoundingBox, Class, Data, Meaning, Reading, Rules, Scene};
use crate::message::Message;
use crate::runtime::checksum::crc32c;

/// Pictures up to this size are enlarged, because no text fits on them.
const TINY_SIDE: u64 = 128;
const ENLARGED_SIDE: u64 = 384;
/// These two bound the work for a record with an absurd number of objects.
const MAX_BOXES: usize = 10_000;
const MAX_MASKS: usize = 1_000;
/// Higher values in a segmentation map count as this class, which bounds the legend.
const MAX_CLASS_ID: i64 = u16::MAX as i64;
/// Segmentation maps mark pixels to ignore with this.
const VOID: i64 = 255;

/// The size of [`annotated`].
pub fn size(picture: &Array) -> u64 {
    // What is no picture fails when it is read.
    let [height, width, _] = picture.as_image().unwrap_or([1; 3]);
    let zoom = zoom(width, height);
    png::size(3 * width * zoom, height * zoom)
}

fn zoom(width: u64, height: u64) -> u64 {
    let side = width.max(height);
    if side <= TINY_SIDE { ENLARGED_SIDE.div_ceil(side) } else { 1 }
}

/// A scene that [`Scene::is_annotated`].
pub fn annotated<'a>(
    scene: &'a Scene,
    message: &'a Message,
    meanings: &'a [Meaning<'a>],
    rules: &'a Rules,
) -> Rendering<'a> {
    let picture = scene.picture.and_then(|feature| meanings[feature].array());
    Rendering::sized(picture.map_or(0, size), move || {
        let picture = picture.ok_or_else(|| Error::damaged("there is no picture"))?;
        let canvas = draw(picture, scene, message, meanings, rules)?;
        png::encode(canvas.raster())
    })
}

/// Draws tints first and text last, so that nothing hides a name.
fn draw(
    picture: &Array,
    scene: &Scene,
    message: &Message,
    meanings: &[Meaning],
    rules: &Rules,
) -> Result<Canvas> {
    let mut canvas = canvas_for(picture)?;
    let boxes = scene.boxes.as_deref().unwrap_or(&[]);
    let boxes = &boxes[..boxes.len().min(MAX_BOXES)];
    let captions = Captions::of(scene, rules);

    let mut legend = Vec::new();
    if let Some(feature) = scene.segmentation
        && let Some(map) = meanings[feature].array()
    {
        for id in paint_classes(&mut canvas, map, |_| true)? {
            legend.push(Caption::of(&numbered_class(id), message.features[feature].key, &captions));
        }
    }
    if let Some(feature) = scene.instance_masks {
        paint_instances(&mut canvas, &meanings[feature], picture, boxes, |_| true)?;
    }
    for object in boxes {
        canvas.outline(canvas.place(object.corners), colour_of(&object.class));
    }
    for object in boxes {
        label_box(&mut canvas, object, &Caption::of(&object.class, scene.box_class_key, &captions));
    }
    write_legend(&mut canvas, &legend);
    Ok(canvas)
}

/// A picture's raster with the masks of some classes, each of which is given with its key.
pub fn tinted(
    raster: Raster,
    picture: &Array,
    scene: &Scene,
    Reading { message, meanings, .. }: &Reading,
    is_shown: &dyn Fn(&Class, &[u8]) -> bool,
) -> Result<Raster> {
    let mut canvas = Canvas::new(raster);
    if let Some(feature) = scene.segmentation
        && let Some(map) = meanings[feature].array()
    {
        paint_classes(&mut canvas, map, |class| is_shown(class, message.features[feature].key))?;
    }
    if let Some(feature) = scene.instance_masks {
        let boxes = scene.boxes.as_deref().unwrap_or(&[]);
        paint_instances(&mut canvas, &meanings[feature], picture, boxes, |class| {
            is_shown(class, scene.box_class_key)
        })?;
    }
    Ok(canvas.into_raster())
}

/// Those that a segmentation map would be tinted with, in order.
pub fn classes_in(map: &Array) -> Result<Vec<Class>> {
    let mut ids = BTreeSet::new();
    let mut previous = 0;
    for value in map.dtype.read(&raster::samples(map)?) {
        let id = (value.as_f64().round() as i64).min(MAX_CLASS_ID);
        if id > 0 && id != previous {
            ids.insert(id);
        }
        previous = id;
    }
    if ids.len() > 1 {
        ids.remove(&VOID);
    }
    Ok(ids.into_iter().map(numbered_class).collect())
}

fn canvas_for(picture: &Array) -> Result<Canvas> {
    let raster = Raster::rgb(picture)?;
    let zoom = zoom(raster.width as u64, raster.height as u64);
    Ok(Canvas::new(if zoom > 1 { raster.enlarged(zoom as usize) } else { raster }))
}

/// Tints each class of a segmentation map, and gives their ids in order.
fn paint_classes(canvas: &mut Canvas, map: &Array, is_shown: impl Fn(&Class) -> bool) -> Result<Vec<i64>> {
    let bytes = raster::samples(map)?;
    // In a map of only 0 and 255, the latter is the foreground.
    let is_binary = map.dtype.read(&bytes).all(|value| matches!(value.as_f64() as i64, 0 | VOID));
    let map = PixelMap { bytes: &bytes, dtype: map.dtype, dimensions: Dimensions::of(map)? };

    let mut colours = BTreeMap::new();
    canvas.tint(&map, |value| {
        let id = value.round() as i64;
        if id <= 0 {
            return None;
        }
        if id == VOID && !is_binary {
            return Some(WHITE);
        }
        *colours.entry(id.min(MAX_CLASS_ID)).or_insert_with(|| {
            let class = numbered_class(id);
            is_shown(&class).then(|| colour_of(&class))
        })
    });
    Ok(colours.into_keys().collect())
}

/// The masks are a picture for each object, or else one array of N x H x W numbers.
fn paint_instances(
    canvas: &mut Canvas,
    masks: &Meaning,
    picture: &Array,
    boxes: &[BoundingBox],
    is_shown: impl Fn(&Class) -> bool,
) -> Result<()> {
    let mut paint = |object: usize, mask: PixelMap| {
        let class = match boxes.get(object) {
            Some(its_box) => &its_box.class,
            None => &numbered_class(object as i64),
        };
        if is_shown(class) {
            let colour = colour_of(class);
            canvas.tint(&mask, |value| (value > 0.0).then_some(colour));
        }
    };
    let plane = Dimensions { channels: 1, ..Dimensions::of(picture)? };
    if let Some(stack) = stack_of_masks(masks, plane) {
        let mask_bytes = plane.height * plane.width * stack.dtype.size() as usize;
        for (object, bytes) in npy::bytes(stack)?.chunks_exact(mask_bytes).enumerate().take(MAX_MASKS) {
            paint(object, PixelMap { bytes, dtype: stack.dtype, dimensions: plane });
        }
        return Ok(());
    }
    for (object, item) in masks.items().iter().enumerate().take(MAX_MASKS) {
        if let Some(mask) = item.array()
            && let Ok(dimensions) = Dimensions::of(mask)
        {
            paint(object, PixelMap { bytes: &raster::samples(mask)?, dtype: mask.dtype, dimensions });
        }
    }
    Ok(())
}

/// The one array that holds all masks: the feature's numbers, or its only value if that is N x H x W.
fn stack_of_masks<'m, 'a>(masks: &'m Meaning<'a>, plane: Dimensions) -> Option<&'m Array<'a>> {
    let only = match masks.items() {
        [] => return masks.array(),
        [only] => only.array()?,
        _ => return None,
    };
    let is_file = matches!(only.data, Data::Picture(..));
    let has_planes = only.shape.get(1..) == Some(&[plane.height as u64, plane.width as u64]);
    if has_planes && !is_file { Some(only) } else { None }
}

/// Above the box, or inside it if there is no room.
fn label_box(canvas: &mut Canvas, object: &BoundingBox, caption: &Caption) {
    let rect = canvas.place(object.corners);
    let above = rect.top - canvas.line_height();
    let top = if above >= 0 { above } else { rect.top };
    canvas.label(&caption.name, caption.colour, rect.left, top);
}

/// Down the left edge, for at most half of the height.
fn write_legend(canvas: &mut Canvas, legend: &[Caption]) {
    let mut top = 0;
    for caption in legend {
        if top >= canvas.height() / 2 {
            break;
        }
        canvas.label(&caption.name, caption.colour, 0, top);
        top += canvas.line_height();
    }
}

struct Caption {
    name: String,
    colour: Rgb,
}

impl Caption {
    fn of(class: &Class, key: &[u8], captions: &Captions) -> Self {
        Self { name: captions.caption(class, key), colour: colour_of(class) }
    }
}

fn numbered_class(id: i64) -> Class {
    Class { id: Some(id), text: None }
}

/// Steps of the golden angle keep the hues of neighbouring ids far apart.
pub fn colour_of(class: &Class) -> Rgb {
    const GOLDEN_TURN: f64 = 0.618_033_988_75;
    let number = match class.id {
        Some(id) => id,
        None => crc32c(class.text.as_deref().unwrap_or("").as_bytes()).into(),
    };
    // Floats would lose the fraction of a large product.
    let step = number.rem_euclid(1 << 16);
    let hue = (step as f64 * GOLDEN_TURN).fract();
    // After eight steps a hue comes close to an earlier one, so every other eight are paler.
    let is_pale = (step / 8) % 2 == 1;
    bright_colour(hue, if is_pale { 0.35 } else { 0.1 })
}

/// HSV at full value as RGB. The hue is in turns, and `whiteness` is one minus the saturation.
fn bright_colour(hue: f64, whiteness: f64) -> Rgb {
    let level = |sectors_ahead: f64| {
        let sector = (sectors_ahead + hue * 6.0) % 6.0;
        let dimming = sector.min(4.0 - sector).clamp(0.0, 1.0);
        (255.0 * (1.0 - (1.0 - whiteness) * dimming)) as u8
    };
    [level(5.0), level(3.0), level(1.0)]
}
