//! The segments of a JPEG file. A decoder's own parse builds tables, which a scan cannot afford.

use super::{Picture, PictureFormat};
use crate::meaning::DType;

pub const MARKER: u8 = 0xff;
pub const START_OF_IMAGE: u8 = 0xd8;
pub const END_OF_IMAGE: u8 = 0xd9;
pub const START_OF_SCAN: u8 = 0xda;
const APPLICATION_1: u8 = 0xe1;

// The markers of frames, by their coding.
const BASELINE: u8 = 0xc0;
const EXTENDED: u8 = 0xc1;
const PROGRESSIVE: u8 = 0xc2;
const LOSSLESS: u8 = 0xc3;
const ARITHMETIC: u8 = 0xc9;
const ARITHMETIC_PROGRESSIVE: u8 = 0xca;

const ONE_BLOCK: Sampling = Sampling { across: 1, down: 1 };

pub struct Segment<'a> {
    pub marker: u8,
    /// What follows its length.
    pub body: &'a [u8],
}

/// Like libjpeg, it passes over whatever lies between segments, be it stray bytes or a scan's data.
pub struct Segments<'a> {
    pub unread: &'a [u8],
}

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    #[inline]
    fn next(&mut self) -> Option<Segment<'a>> {
        loop {
            let start = self.unread.iter().position(|&byte| byte == MARKER)?;
            match self.unread[start + 1..] {
                // These are a byte of data, a restart and padding.
                [0 | 1 | 0xd0..=0xd7 | MARKER, ..] => self.unread = &self.unread[start + 1..],
                [marker @ (START_OF_IMAGE | END_OF_IMAGE), ref after @ ..] => {
                    self.unread = after;
                    return Some(Segment { marker, body: &[] });
                }
                [marker, high, low, ref after @ ..] => {
                    // The length counts its own two bytes.
                    let length = u16::from_be_bytes([high, low]).saturating_sub(2);
                    let (body, unread) = after.split_at_checked(length.into())?;
                    self.unread = unread;
                    return Some(Segment { marker, body });
                }
                _ => return None,
            }
        }
    }
}

/// The segments that come before the first scan.
fn header_segments(file: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    Segments { unread: file }.take_while(|segment| !matches!(segment.marker, START_OF_SCAN | END_OF_IMAGE))
}

/// The header of a frame of a kind that can be decoded.
pub struct Frame<'a> {
    width: u16,
    height: u16,
    /// For each channel, its name, its sampling and its table.
    components: &'a [[u8; 3]],
}

/// How many blocks of a channel lie across and down each unit of the picture.
#[derive(Clone, Copy, PartialEq)]
struct Sampling {
    across: u8,
    down: u8,
}

impl<'a> Frame<'a> {
    pub fn of(file: &'a [u8]) -> Option<Self> {
        // The three that are left out of this range are tables, or reserved.
        let is_frame = |marker| matches!(marker, 0xc0..=0xcf) && !matches!(marker, 0xc4 | 0xc8 | 0xcc);
        let segment = header_segments(file).find(|segment| is_frame(segment.marker))?;
        let [8, height_high, height_low, width_high, width_low, channels, ref components @ ..] =
            *segment.body
        else {
            return None;
        };
        if !matches!(channels, 1 | 3 | 4) || components.len() != 3 * usize::from(channels) {
            return None;
        }
        let (components, _) = components.as_chunks();
        let frame = Self {
            width: u16::from_be_bytes([width_high, width_low]),
            height: u16::from_be_bytes([height_high, height_low]),
            components,
        };
        let is_decodable = match segment.marker {
            BASELINE | EXTENDED | PROGRESSIVE => frame.has_whole_factors(),
            // One decoder knows arithmetic coding, and the other one threes.
            ARITHMETIC | ARITHMETIC_PROGRESSIVE => frame.has_whole_factors() && !frame.has_three_across(),
            LOSSLESS => channels != 4 && frame.samplings().all(|sampling| sampling == ONE_BLOCK),
            _ => false,
        };
        is_decodable.then_some(frame)
    }

    fn samplings(&self) -> impl Iterator<Item = Sampling> {
        self.components.iter().map(|&[_, factors, _]| Sampling { across: factors >> 4, down: factors & 0xf })
    }

    /// As a rule only the first channel has several blocks, and two or four of them across.
    pub fn has_rare_sampling(&self) -> bool {
        self.has_three_across() || self.samplings().skip(1).any(|sampling| sampling != ONE_BLOCK)
    }

    fn has_three_across(&self) -> bool {
        self.samplings().any(|sampling| sampling.across == 3)
    }

    /// Whether each channel is stretched to the finest by a whole factor, as libjpeg demands.
    fn has_whole_factors(&self) -> bool {
        let mut finest = ONE_BLOCK;
        for sampling in self.samplings() {
            if !matches!(sampling, Sampling { across: 1..=4, down: 1..=4 }) {
                return false;
            }
            finest.across = finest.across.max(sampling.across);
            finest.down = finest.down.max(sampling.down);
        }
        self.samplings().all(|sampling| {
            finest.across.is_multiple_of(sampling.across) && finest.down.is_multiple_of(sampling.down)
        })
    }
}

pub(super) fn header(file: &[u8]) -> Option<Picture> {
    let frame = Frame::of(file)?;
    let channels = frame.components.len() as u16;
    Some(Picture {
        format: PictureFormat::Jpeg,
        width: frame.width.into(),
        height: frame.height.into(),
        channels,
        dtype: DType::U8,
        has_palette: false,
        is_cmyk: channels == 4,
    })
}

pub(super) fn exif(file: &[u8]) -> Option<&[u8]> {
    header_segments(file)
        .filter(|segment| segment.marker == APPLICATION_1)
        .find_map(|segment| segment.body.strip_prefix(super::EXIF_PREFIX))
}

/// How a JPEG file ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    AtEndMarker,
    /// So many bytes follow the end marker.
    Trailer(usize),
    CutShort,
}

impl Ending {
    /// Only a file that does not end as it should is read through.
    pub fn of(file: &[u8]) -> Self {
        if file.ends_with(&[MARKER, END_OF_IMAGE]) {
            return Self::AtEndMarker;
        }
        let mut segments = Segments { unread: file };
        if segments.any(|segment| segment.marker == END_OF_IMAGE) {
            Self::Trailer(segments.unread.len())
        } else {
            Self::CutShort
        }
    }
}
