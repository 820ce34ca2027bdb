//! Drawing on a picture: tints, outlines and labels.

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};

use super::lettering::FontSize;
use super::raster::{Dimensions, Raster};
use super::resize::nearest;
use crate::meaning::DType;

pub type Rgb = [u8; 3];

pub const WHITE: Rgb = [255; 3];
const BLACK: Rgb = [0; 3];
/// The room at each side of a label's text, in dots of the font.
const LABEL_MARGIN: i64 = 1;

/// In pixels, without the right and bottom edges. It may reach outside the picture.
#[derive(Clone, Copy)]
pub struct Rect {
    pub left: i64,
    pub top: i64,
    pub right: i64,
    pub bottom: i64,
}

/// A number for each pixel, in the first channel of an array of any size.
pub struct PixelMap<'a> {
    pub bytes: &'a [u8],
    pub dtype: DType,
    pub dimensions: Dimensions,
}

impl PixelMap<'_> {
    #[inline]
    fn value(&self, row: usize, column: usize) -> Option<f64> {
        let pixel_bytes = self.dimensions.channels * self.dtype.size() as usize;
        let start = (row * self.dimensions.width + column) * pixel_bytes;
        let first_sample = self.dtype.read(self.bytes.get(start..)?).next()?;
        Some(first_sample.as_f64())
    }
}

pub struct Canvas {
    raster: Raster,
    font_size: FontSize,
    /// The side of a dot of the font, in pixels.
    font_zoom: i64,
    stroke_width: i64,
}

impl Canvas {
    /// Text and lines grow with the picture, so that they can be read when it is shown whole.
    pub fn new(rgb: Raster) -> Self {
        debug_assert_eq!(rgb.channels, 3);
        let side = rgb.width.max(rgb.height) as i64;
        let font_size = match side {
            ..300 => FontSize::Small,
            300..700 => FontSize::Medium,
            _ => FontSize::Large,
        };
        Self { raster: rgb, font_size, font_zoom: (side / 900).max(1), stroke_width: (side / 300).max(2) }
    }

    pub fn raster(&self) -> &Raster {
        &self.raster
    }

    pub fn into_raster(self) -> Raster {
        self.raster
    }

    fn width(&self) -> i64 {
        self.raster.width as i64
    }

    pub fn height(&self) -> i64 {
        self.raster.height as i64
    }

    pub fn line_height(&self) -> i64 {
        i64::from(self.font_size.character_size().height) * self.font_zoom
    }

    /// A box that is given in fractions of the picture. What lies outside is moved to the edge.
    pub fn place(&self, [x1, y1, x2, y2]: [f64; 4]) -> Rect {
        let in_pixels = |fraction: f64, side: i64| (fraction.clamp(0.0, 1.0) * side as f64).round() as i64;
        let x1 = in_pixels(x1, self.width());
        let x2 = in_pixels(x2, self.width());
        let y1 = in_pixels(y1, self.height());
        let y2 = in_pixels(y2, self.height());
        Rect { left: x1.min(x2), top: y1.min(y2), right: x1.max(x2), bottom: y1.max(y2) }
    }

    /// Tints each pixel whose value in the map has a colour. The map is stretched to fit.
    pub fn tint(&mut self, map: &PixelMap, mut colour_of: impl FnMut(f64) -> Option<Rgb>) {
        let Raster { width, height, .. } = self.raster;
        for (y, row) in self.rows().enumerate() {
            let map_row = nearest(y, height, map.dimensions.height);
            for (x, pixel) in row.iter_mut().enumerate() {
                let map_column = nearest(x, width, map.dimensions.width);
                if let Some(colour) = map.value(map_row, map_column).and_then(&mut colour_of) {
                    *pixel = std::array::from_fn(|channel| pixel[channel].midpoint(colour[channel]));
                }
            }
        }
    }

    pub fn outline(&mut self, rect: Rect, colour: Rgb) {
        let stroke = self.stroke_width;
        self.fill(Rect { bottom: rect.top + stroke, ..rect }, colour);
        self.fill(Rect { top: rect.bottom - stroke, ..rect }, colour);
        self.fill(Rect { right: rect.left + stroke, ..rect }, colour);
        self.fill(Rect { left: rect.right - stroke, ..rect }, colour);
    }

    /// Writes a line of text on a coloured ground, moved left or up as far as it must be to show.
    pub fn label(&mut self, text: &str, ground: Rgb, left: i64, top: i64) {
        let character_dots = i64::from(self.font_size.character_size().width);
        let text_dots = text.chars().count() as i64 * character_dots;
        let width = (text_dots + 2 * LABEL_MARGIN) * self.font_zoom;
        let height = self.line_height();
        let left = left.min(self.width() - width).max(0);
        let top = top.min(self.height() - height);
        self.fill(Rect { left, top, right: left + width, bottom: top + height }, ground);

        let text_left = left + LABEL_MARGIN * self.font_zoom;
        let mut pen = Pen { canvas: self, left: text_left, top, ink: ink_for(ground) };
        for character in text.chars() {
            let style = MonoTextStyle::new(pen.canvas.font_size.font_for(character), BinaryColor::On);
            let letter = character.to_string();
            let Ok(_) = Text::with_baseline(&letter, Point::zero(), style, Baseline::Top).draw(&mut pen);
            pen.left += character_dots * pen.canvas.font_zoom;
        }
    }

    fn fill(&mut self, rect: Rect, colour: Rgb) {
        let left = rect.left.clamp(0, self.width());
        let right = rect.right.clamp(left, self.width());
        let top = rect.top.clamp(0, self.height());
        let bottom = rect.bottom.clamp(top, self.height());
        for row in self.rows().take(bottom as usize).skip(top as usize) {
            row[left as usize..right as usize].fill(colour);
        }
    }

    fn rows(&mut self) -> impl Iterator<Item = &mut [Rgb]> {
        let (pixels, _) = self.raster.samples.as_chunks_mut();
        pixels.chunks_mut(self.raster.width)
    }
}

/// Black on a light ground, and white on a dark one.
fn ink_for([red, green, blue]: Rgb) -> Rgb {
    // The eye's weights, in tenths.
    let brightness = 3 * u32::from(red) + 6 * u32::from(green) + u32::from(blue);
    if brightness > 1200 { BLACK } else { WHITE }
}

/// Receives the dots of the font's letters, and draws each as a square.
struct Pen<'a> {
    canvas: &'a mut Canvas,
    left: i64,
    top: i64,
    ink: Rgb,
}

impl OriginDimensions for Pen<'_> {
    /// Larger than any label, because the canvas does the clipping.
    fn size(&self) -> Size {
        Size::new_equal(u16::MAX.into())
    }
}

impl DrawTarget for Pen<'_> {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(&mut self, dots: I) -> Result<(), Infallible> {
        let zoom = self.canvas.font_zoom;
        for Pixel(dot, _) in dots {
            let left = self.left + i64::from(dot.x) * zoom;
            let top = self.top + i64::from(dot.y) * zoom;
            self.canvas.fill(Rect { left, top, right: left + zoom, bottom: top + zoom }, self.ink);
        }
        Ok(())
    }
}
