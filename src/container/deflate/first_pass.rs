//! The first pass through a compressed file, which cuts it into spans and makes their checkpoints.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};

use bytes::Bytes;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

use super::inflate::StreamFault;
use super::{Boundary, Checkpoint, DeflateCodec, Inflater, Mark, Pause, WINDOW_BYTES};
use crate::error::Result;
use crate::runtime::Pool;
use crate::source::SharedSource;
use crate::state::Blobs;

const MIN_SPAN_BYTES: usize = 512 << 10;
/// Spans are this long until a window has been packed, and shows what checkpoints cost in this file.
const EARLY_SPAN_BYTES: usize = 2 << 20;
/// Deflate blocks can be any length, so a span this long ends without a checkpoint.
pub const MAX_SPAN_BYTES: usize = 4 << 20;
/// A span is at least this many times its packed window, which keeps checkpoints under 2 %.
const SPAN_PER_WINDOW: usize = 55;
/// Growing in steps spares a small file a large buffer.
const GROWTH_BYTES: usize = 64 << 10;
/// Room for the block that takes a span past its least length.
const OVERSHOOT_BYTES: usize = 256 << 10;
const PACKING_LEVEL: u32 = 3;

pub struct FirstPass {
    inflater: Inflater,
    /// The span under way. It is kept here so that a failed read loses no output.
    unfinished: Vec<u8>,
    min_span_bytes: usize,
    /// The checkpoint at the start of the span under way.
    pending: Option<PendingCheckpoint>,
}

/// Another core packs the window while the span after it is inflated.
struct PendingCheckpoint {
    boundary: Boundary,
    packed_window: Receiver<Vec<u8>>,
}

pub struct NewSpan {
    pub bytes: Bytes,
    /// The checkpoint at its start.
    pub checkpoint: Option<Checkpoint>,
    /// Its checkpoint comes with the next span.
    pub end: Mark,
    pub ending: SpanEnding,
}

pub enum SpanEnding {
    AtBoundary(Boundary),
    InsideBlock,
    /// It is the last span; with a fault, if the stream is not whole.
    Last(Option<StreamFault>),
}

impl FirstPass {
    pub fn new(source: SharedSource, codec: DeflateCodec) -> Result<Self> {
        let inflater = Inflater::new(source, codec)?;
        Ok(Self { inflater, unfinished: Vec::new(), min_span_bytes: EARLY_SPAN_BYTES, pending: None })
    }

    pub fn next_span(&mut self, windows: &Blobs, pool: &Pool) -> Result<NewSpan> {
        let ending = self.inflate_span()?;
        let checkpoint = self.finish_checkpoint(windows);
        if let SpanEnding::AtBoundary(boundary) = ending {
            let packed_window = pack_in_background(self.inflater.window(), pool);
            self.pending = Some(PendingCheckpoint { boundary, packed_window });
        }
        let next_buffer = match ending {
            SpanEnding::Last(_) => Vec::new(),
            _ => Vec::with_capacity(self.min_span_bytes + OVERSHOOT_BYTES),
        };
        // Boxing gives back the spare room, which a cache would not count.
        let bytes = std::mem::replace(&mut self.unfinished, next_buffer).into_boxed_slice();
        let end = Mark {
            inflated_offset: self.inflater.inflated_offset(),
            stored_offset: self.inflater.stored_offset(),
            checkpoint: None,
        };
        Ok(NewSpan { bytes: bytes.into(), checkpoint, end, ending })
    }

    fn inflate_span(&mut self) -> Result<SpanEnding> {
        loop {
            let grown = self.unfinished.capacity().max(self.unfinished.len() + GROWTH_BYTES);
            let pause = self.inflater.advance(&mut self.unfinished, grown.min(MAX_SPAN_BYTES))?;
            let length = self.unfinished.len();
            match pause {
                Pause::End => return Ok(SpanEnding::Last(None)),
                Pause::Fault(fault) => return Ok(SpanEnding::Last(Some(fault))),
                Pause::Boundary(boundary) if length >= self.min_span_bytes => {
                    return Ok(SpanEnding::AtBoundary(boundary));
                }
                _ if length >= MAX_SPAN_BYTES => return Ok(SpanEnding::InsideBlock),
                Pause::Boundary(_) | Pause::Underway => {}
            }
        }
    }

    /// Stores the pending window, whose size sets the length of the next span.
    fn finish_checkpoint(&mut self, windows: &Blobs) -> Option<Checkpoint> {
        let PendingCheckpoint { boundary, packed_window } = self.pending.take()?;
        let packed = packed_window.recv().ok()?;
        self.min_span_bytes = MIN_SPAN_BYTES.max(packed.len() * SPAN_PER_WINDOW);
        Some(Checkpoint { boundary, window_blob: windows.push(&packed) })
    }
}

fn pack_in_background(window: Vec<u8>, pool: &Pool) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    pool.spawn(move || {
        if let Some(packed) = pack_window(&window) {
            // Nobody listens if the file was closed meanwhile.
            let _ = sender.send(packed);
        }
    });
    receiver
}

pub fn pack_window(window: &[u8]) -> Option<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::new(PACKING_LEVEL));
    encoder.write_all(window).ok()?;
    encoder.finish().ok()
}

pub fn unpack_window(packed: &[u8]) -> Option<Vec<u8>> {
    let mut window = Vec::new();
    DeflateDecoder::new(packed).take(WINDOW_BYTES as u64).read_to_end(&mut window).ok()?;
    Some(window)
}
