//! Inflating a source from its start or from a checkpoint, through streams that follow one another.

use bytes::{Buf, Bytes};

use super::DeflateCodec;
use super::zlib::{Zlib, ZlibStatus, ZlibStep};
use crate::error::Result;
use crate::source::SharedSource;

/// Reads start this small, because recognising a file needs only its start.
const MIN_READ_BYTES: u64 = 4 << 10;
pub(super) const MAX_READ_BYTES: u64 = 128 << 10;

/// A place between two deflate blocks, from which inflating can resume given the window.
#[derive(Clone, Copy)]
pub struct Boundary {
    /// The first stored byte that is wholly unread.
    pub stored_offset: u64,
    /// Of the byte before it.
    pub unread_bits: u8,
}

/// Why [`Inflater::advance`] returned.
pub enum Pause {
    /// Nothing of note: the output is full, or more input was needed.
    Underway,
    Boundary(Boundary),
    /// The file ends where a stream does.
    End,
    /// Nothing more can be inflated.
    Fault(StreamFault),
}

pub enum StreamFault {
    CutShort,
    TrailingBytes,
    /// With zlib's complaint.
    Corrupt(String),
}

impl StreamFault {
    /// The words that are shown and saved.
    pub fn describe(&self, codec: DeflateCodec) -> String {
        let name = codec.name();
        match self {
            Self::CutShort => format!("the {name} stream is cut short"),
            Self::TrailingBytes => format!("other bytes follow the end of the {name} stream"),
            Self::Corrupt(complaint) => format!("the {name} stream is corrupt ({complaint})"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum StreamPhase {
    /// In a stream that zlib has seen from its header on.
    FromHeader,
    /// In a stream that zlib takes for raw deflate, so it will not read the trailer.
    Resumed,
    /// A stream has ended, and the file may end or another may follow.
    BetweenStreams,
}

pub struct Inflater {
    zlib: Zlib,
    codec: DeflateCodec,
    source: SharedSource,
    /// Read from the source, and not yet used.
    input: Bytes,
    /// Where in the source `input` starts.
    stored_offset: u64,
    inflated_offset: u64,
    phase: StreamPhase,
}

impl Inflater {
    pub fn new(source: SharedSource, codec: DeflateCodec) -> Result<Self> {
        Ok(Self {
            zlib: Zlib::new(codec)?,
            codec,
            source,
            input: Bytes::new(),
            stored_offset: 0,
            inflated_offset: 0,
            phase: StreamPhase::FromHeader,
        })
    }

    /// `window` is the output just before the boundary, which lies at `inflated_offset`.
    pub fn resume(
        source: SharedSource,
        codec: DeflateCodec,
        boundary: Boundary,
        window: &[u8],
        inflated_offset: u64,
    ) -> Result<Self> {
        // A boundary may come from saved state, so none of its numbers is trusted to be in range.
        let Boundary { stored_offset, unread_bits } = boundary;
        let mut zlib = Zlib::new(DeflateCodec::Deflate)?;
        let mut input = source.read(stored_offset.saturating_sub(1), MAX_READ_BYTES as usize)?;
        let partly_read_byte = input.try_get_u8().unwrap_or(0);
        zlib.prepend_bits(partly_read_byte, unread_bits % 8);
        zlib.set_window(window);
        Ok(Self { zlib, codec, source, input, stored_offset, inflated_offset, phase: StreamPhase::Resumed })
    }

    /// How much of the source has been used.
    pub fn stored_offset(&self) -> u64 {
        self.stored_offset
    }

    /// How much the source has inflated to so far, counted from its start.
    pub fn inflated_offset(&self) -> u64 {
        self.inflated_offset
    }

    /// The last 32 KiB of output, which later blocks may refer to.
    pub fn window(&self) -> Vec<u8> {
        self.zlib.window()
    }

    /// Appends to `out`, up to a length of `limit`, and pauses at the next block boundary at the latest.
    pub fn advance(&mut self, out: &mut Vec<u8>, limit: usize) -> Result<Pause> {
        if self.input.is_empty() {
            let length = self.stored_offset.clamp(MIN_READ_BYTES, MAX_READ_BYTES);
            self.input = self.source.read(self.stored_offset, length as usize)?;
        }
        let is_source_used_up = self.input.is_empty();
        let was_between_streams = self.phase == StreamPhase::BetweenStreams;
        if was_between_streams {
            if is_source_used_up {
                return Ok(Pause::End);
            }
            self.phase = StreamPhase::FromHeader;
        }

        let length_before = out.len();
        let ZlibStep { status, input_used } = self.zlib.inflate(&self.input, out, limit);
        let produced = out.len() - length_before;
        self.input.advance(input_used);
        self.stored_offset += input_used as u64;
        self.inflated_offset += produced as u64;

        let is_starved = is_source_used_up && produced == 0 && length_before < limit;
        Ok(match status {
            ZlibStatus::StreamEnd => {
                self.finish_stream();
                Pause::Underway
            }
            ZlibStatus::Stuck if is_starved => Pause::Fault(StreamFault::CutShort),
            ZlibStatus::Progressed | ZlibStatus::Stuck => {
                self.boundary().map_or(Pause::Underway, Pause::Boundary)
            }
            ZlibStatus::Failed if was_between_streams => Pause::Fault(StreamFault::TrailingBytes),
            ZlibStatus::Failed => Pause::Fault(StreamFault::Corrupt(self.zlib.complaint())),
        })
    }

    /// Appends to `out` until it has `length` bytes, or there are no more.
    pub fn fill(&mut self, out: &mut Vec<u8>, length: usize) -> Result<()> {
        while out.len() < length {
            if let Pause::End | Pause::Fault(_) = self.advance(out, length)? {
                break;
            }
        }
        Ok(())
    }

    fn boundary(&self) -> Option<Boundary> {
        // Resuming reads the byte before the boundary, and the start needs no checkpoint anyway.
        if self.stored_offset == 0 {
            return None;
        }
        let unread_bits = self.zlib.unread_bits_at_boundary()?;
        Some(Boundary { stored_offset: self.stored_offset, unread_bits })
    }

    fn finish_stream(&mut self) {
        if self.phase == StreamPhase::Resumed {
            let trailer = self.codec.trailer_bytes();
            self.input.advance(self.input.len().min(trailer));
            self.stored_offset += trailer as u64;
        }
        self.zlib.reset(self.codec);
        self.phase = StreamPhase::BetweenStreams;
    }
}
