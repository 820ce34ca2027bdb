//! A box, cut out of its picture.

use std::ops::Range;

use super::png;
use super::raster::Raster;

const CHANNELS: usize = 3;

/// The pixels that a box covers. It lies within its picture, and has one pixel at least.
pub struct Crop {
    columns: Range<usize>,
    rows: Range<usize>,
}

impl Crop {
    /// The corners are fractions, which may be inverted or out of range. No side of the picture is zero.
    pub fn new([xmin, ymin, xmax, ymax]: [f64; 4], width: u64, height: u64) -> Self {
        Self { columns: span(xmin, xmax, width as usize), rows: span(ymin, ymax, height as usize) }
    }

    /// The size of its PNG file.
    pub fn png_size(&self) -> u64 {
        png::size((self.columns.len() * CHANNELS) as u64, self.rows.len() as u64)
    }

    /// `picture` is RGB, and of the size that the crop was made for.
    pub fn of(&self, picture: &Raster) -> Raster {
        let mut samples = Vec::with_capacity(self.columns.len() * self.rows.len() * CHANNELS);
        for row in
            picture.samples.chunks_exact(picture.width * CHANNELS).take(self.rows.end).skip(self.rows.start)
        {
            samples.extend_from_slice(&row[self.columns.start * CHANNELS..self.columns.end * CHANNELS]);
        }
        Raster { width: self.columns.len(), height: self.rows.len(), channels: CHANNELS, samples }
    }
}

fn span(from: f64, to: f64, side: usize) -> Range<usize> {
    let pixel = |fraction: f64| (fraction.clamp(0.0, 1.0) * side as f64).round() as usize;
    let start = pixel(from.min(to)).min(side - 1);
    start..pixel(from.max(to)).max(start + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_box_gives_some_pixels_of_its_picture() {
        assert_eq!(span(0.1f32.into(), 0.7f32.into(), 100), 10..70);
        assert_eq!(span(0.7, 0.1, 100), 10..70);
        assert_eq!(span(-3.0, 9.0, 100), 0..100);
        assert_eq!(span(2.0, 3.0, 100), 99..100);
        assert_eq!(span(0.5, 0.5, 100), 50..51);
    }
}
