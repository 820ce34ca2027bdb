//! `annotated.png`: a picture with its masks, boxes and class names drawn on it.

use std::convert::Infallible;

use embedded_graphics::mono_font::{MonoFont, MonoTextStyle, iso_8859_1 as fonts};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};

use super::raster::{Raster, dimensions};
use super::resize::nearest;
use super::{Rendering, npy, png};
use crate::error::{Error, Result};
use crate::meaning::{Array, BoundingBox, Class, DType, Meaning, Rules, Scene};
use crate::message::Message;
use crate::runtime::text;

/// Pictures up to this size are enlarged, because no text fits on them.
const TINY_SIDE: u64 = 128;
const ENLARGED_SIDE: u64 = 384;
/// Bounds the work for a record with an absurd number of objects.
const MAX_OBJECTS: usize = 10_000;
/// Segmentation maps mark pixels to ignore with this.
const VOID: i64 = 255;

type Colour = [u8; 3];

/// The width and height of the annotated picture.
fn canvas_size(picture: &Array) -> [u64; 2] {
    let [height, width, _] = picture.as_image().unwrap_or([1; 3]);
    let zoom = if width.max(height) <= TINY_SIDE { ENLARGED_SIDE.div_ceil(width.max(height)) } else { 1 };
    [width * zoom, height * zoom]
}

pub fn size(picture: &Array) -> u64 {
    let [width, height] = canvas_size(picture);
    png::size(3 * width, height)
}

/// A scene that [`Scene::is_annotated`].
pub fn annotated<'a>(
    scene: &'a Scene,
    message: &'a Message,
    meanings: &'a [Meaning<'a>],
    rules: &'a Rules,
) -> Rendering<'a> {
    let picture = scene.picture.and_then(|at| meanings[at].array());
    Rendering::sized(picture.map_or(0, size), move || {
        let picture = picture.ok_or_else(|| Error::damaged("there is no picture"))?;
        let mut canvas = Canvas::new(picture)?;
        let boxes = scene.boxes.as_deref().unwrap_or_default();
        let boxes = &boxes[..boxes.len().min(MAX_OBJECTS)];
        let mut legend = Vec::new();
        if let Some((at, map)) = scene.segmentation.and_then(|at| Some((at, meanings[at].array()?))) {
            for id in canvas.paint_classes(map)? {
                let class = Class { id: Some(id), text: None };
                legend.push((caption(&class, message.features[at].key, rules), colour_of(&class)));
            }
        }
        if let Some(at) = scene.instance_masks {
            canvas.paint_instances(&meanings[at], picture, boxes)?;
        }
        boxes.iter().for_each(|object| canvas.outline(object));
        for object in boxes {
            let [left, top, ..] = canvas.edges(object);
            let above = top - canvas.line_height();
            let name = caption(&object.class, scene.box_class_key, rules);
            canvas.label(&name, colour_of(&object.class), left, if above >= 0 { above } else { top });
        }
        let rows = (0..canvas.raster.height as i64 / 2).step_by(canvas.line_height() as usize);
        legend.iter().zip(rows).for_each(|((name, colour), top)| canvas.label(name, *colour, 0, top));
        Ok(png::encode(&canvas.raster, 8))
    })
}

/// The font has Latin-1 only, so other names give way to their id.
fn caption(class: &Class, key: &[u8], rules: &Rules) -> String {
    let name = text::excerpt(class.label(key, rules), 32);
    class.id.filter(|_| name.chars().any(|c| c > '\u{ff}')).map_or(name, |id| id.to_string())
}

/// Steps of the golden angle keep the hues of neighbouring ids far apart.
fn colour_of(class: &Class) -> Colour {
    let by_name = || crc32c::crc32c(class.text.as_deref().unwrap_or_default().as_bytes()).into();
    let step = class.id.unwrap_or_else(by_name).rem_euclid(1 << 16);
    let hue = (step as f64 * 0.618_033_988_75).fract() * 6.0;
    let floor = [0.1, 0.35][step as usize / 8 % 2];
    [5.0, 3.0, 1.0].map(|offset: f64| {
        let sector = (offset + hue) % 6.0;
        (255.0 * (1.0 - (1.0 - floor) * sector.min(4.0 - sector).clamp(0.0, 1.0))) as u8
    })
}

struct Canvas {
    raster: Raster,
    font: &'static MonoFont<'static>,
    /// Pixels for each of the font's.
    font_zoom: i64,
    stroke: i64,
}

impl Canvas {
    fn new(picture: &Array) -> Result<Self> {
        let (mut raster, [width, height]) =
            (Raster::rgb(picture)?, canvas_size(picture).map(|side| side as usize));
        if width != raster.width {
            let (zoom, pixels) = (width / raster.width, raster.samples.as_chunks::<3>().0);
            let enlarged = (0..width * height)
                .flat_map(|at| pixels[at / width / zoom * raster.width + at % width / zoom]);
            raster = Raster { width, height, channels: 3, samples: enlarged.collect() };
        }
        let side = width.max(height) as i64;
        let font = match side {
            ..300 => &fonts::FONT_6X10,
            300..700 => &fonts::FONT_7X13_BOLD,
            _ => &fonts::FONT_9X18_BOLD,
        };
        Ok(Self { raster, font, font_zoom: (side / 900).max(1), stroke: (side / 300).max(2) })
    }

    fn line_height(&self) -> i64 {
        i64::from(self.font.character_size.height) * self.font_zoom
    }

    /// Tints each pixel whose value in a map has a colour. The map is stretched to fit.
    fn tint(
        &mut self,
        map: &[u8],
        dtype: DType,
        [height, width, channels]: [usize; 3],
        mut colour: impl FnMut(f64) -> Option<Colour>,
    ) {
        let (columns, rows, size) = (self.raster.width, self.raster.height, channels * dtype.size() as usize);
        for (at, pixel) in self.raster.samples.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let place = nearest(at / columns, rows, height) * width + nearest(at % columns, columns, width);
            let value = dtype.read(map.get(place * size..).unwrap_or_default()).next();
            if let Some(colour) = value.and_then(|value| colour(value.as_f64())) {
                *pixel = std::array::from_fn(|channel| pixel[channel].midpoint(colour[channel]));
            }
        }
    }

    /// Gives the classes that were painted.
    fn paint_classes(&mut self, map: &Array) -> Result<Vec<i64>> {
        let (bytes, mut colours) = (npy::bytes(map)?, std::collections::BTreeMap::new());
        // In a map of only 0 and 255, that is the foreground.
        let is_binary = map.dtype.read(&bytes).all(|value| [0, VOID].contains(&(value.as_f64() as i64)));
        self.tint(&bytes, map.dtype, dimensions(map)?, |value| match value.round() as i64 {
            ..=0 => None,
            VOID if !is_binary => Some([255; 3]),
            id => Some(
                *colours
                    .entry(id.min(u16::MAX.into()))
                    .or_insert_with(|| colour_of(&Class { id: Some(id), text: None })),
            ),
        });
        Ok(colours.into_keys().collect())
    }

    /// Masks are a picture for each object, or floats of N x H x W.
    fn paint_instances(&mut self, masks: &Meaning, picture: &Array, boxes: &[BoundingBox]) -> Result<()> {
        let inside = |index: usize| {
            let colour = colour_of(
                boxes.get(index).map_or(&Class { id: Some(index as i64), text: None }, |it| &it.class),
            );
            move |value: f64| (value > 0.0).then_some(colour)
        };
        for (index, item) in masks.items().iter().enumerate().take(MAX_OBJECTS / 10) {
            if let Some(mask) = item.array().filter(|mask| mask.as_image().is_some()) {
                self.tint(&npy::bytes(mask)?, mask.dtype, dimensions(mask)?, inside(index));
            }
        }
        if let Some(stack) = masks.array().filter(|_| masks.items().is_empty()) {
            let ([height, width, _], bytes) = (dimensions(picture)?, npy::bytes(stack)?);
            for (index, mask) in bytes
                .chunks_exact(height * width * stack.dtype.size() as usize)
                .enumerate()
                .take(MAX_OBJECTS / 10)
            {
                self.tint(mask, stack.dtype, [height, width, 1], inside(index));
            }
        }
        Ok(())
    }

    /// Left, top, right and bottom. What lies outside the picture is drawn along its edge.
    fn edges(&self, object: &BoundingBox) -> [i64; 4] {
        let sides = [self.raster.width, self.raster.height];
        let [a, b, c, d] = std::array::from_fn(|at| {
            (object.corners[at].clamp(0.0, 1.0) * sides[at % 2] as f64).round() as i64
        });
        [a.min(c), b.min(d), a.max(c), b.max(d)]
    }

    fn outline(&mut self, object: &BoundingBox) {
        let ([left, top, right, bottom], stroke, colour) =
            (self.edges(object), self.stroke, colour_of(&object.class));
        self.fill([left, top, right, top + stroke], colour);
        self.fill([left, bottom - stroke, right, bottom], colour);
        self.fill([left, top, left + stroke, bottom], colour);
        self.fill([right - stroke, top, right, bottom], colour);
    }

    fn label(&mut self, name: &str, colour: Colour, left: i64, top: i64) {
        let (zoom, height) = (self.font_zoom, self.line_height());
        let width = (name.chars().count() as i64 * i64::from(self.font.character_size.width) + 2) * zoom;
        let (left, top) =
            (left.min(self.raster.width as i64 - width).max(0), top.min(self.raster.height as i64 - height));
        self.fill([left, top, left + width, top + height], colour);
        let brightness: u32 =
            colour.iter().zip([3, 6, 1]).map(|(&level, weight)| u32::from(level) * weight).sum();
        let (ink, style) =
            ([if brightness > 1200 { 0 } else { 255 }; 3], MonoTextStyle::new(self.font, BinaryColor::On));
        let mut pen = Pen(|x: i64, y: i64| {
            let (x, y) = (left + (x + 1) * zoom, top + y * zoom);
            self.fill([x, y, x + zoom, y + zoom], ink);
        });
        let Ok(_) = Text::with_baseline(name, Point::zero(), style, Baseline::Top).draw(&mut pen);
    }

    fn fill(&mut self, edges: [i64; 4], colour: Colour) {
        let sides = [self.raster.width, self.raster.height];
        let [left, top, right, bottom] =
            std::array::from_fn(|at| edges[at].clamp(0, sides[at % 2] as i64) as usize);
        for row in self.raster.samples.as_chunks_mut::<3>().0.chunks_mut(sides[0]).take(bottom).skip(top) {
            row[left..right.max(left)].fill(colour);
        }
    }
}

/// Receives the dots of the font's letters.
struct Pen<F>(F);

impl<F> OriginDimensions for Pen<F> {
    fn size(&self) -> Size {
        Size::new_equal(u16::MAX.into())
    }
}

impl<F: FnMut(i64, i64)> DrawTarget for Pen<F> {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        pixels.into_iter().for_each(|Pixel(at, _)| self.0(at.x.into(), at.y.into()));
        Ok(())
    }
}
