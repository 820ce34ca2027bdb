//! Random access into a compressed file.
//!
//! Deflate refers back to its last 32 KiB of output, the window, so inflating can start only at the
//! file's start, or between two blocks with the window in hand. Such a place with its window is a
//! checkpoint. The first pass cuts the inflated stream into spans and notes a checkpoint at the start
//! of most. After that, any span is inflated again from its own checkpoint, or failing that from the
//! nearest one before it.

mod first_pass;
mod inflate;
mod spans;
mod zlib;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use first_pass::{FirstPass, MAX_SPAN_BYTES, NewSpan, SpanEnding, pack_window, unpack_window};
use inflate::MAX_READ_BYTES;
pub use inflate::{Boundary, Inflater, Pause};
pub use spans::{Checkpoint, Mark, SpanTable};

use super::codec::{Codec, Unpacker};
use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::sync::{Mutex, RwLock};
use crate::runtime::{Runtime, Turns, patience};
use crate::source::{SharedSource, changed};
use crate::state::Blobs;

const WINDOW_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeflateCodec {
    Gzip,
    Zlib,
    Deflate,
}

impl DeflateCodec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "GZIP",
            Self::Zlib => "ZLIB",
            Self::Deflate => "raw deflate",
        }
    }

    fn trailer_bytes(self) -> usize {
        match self {
            Self::Gzip => 8,
            Self::Zlib => 4,
            Self::Deflate => 0,
        }
    }
}

pub struct Compressed {
    source: SharedSource,
    pub codec: DeflateCodec,
    spans: RwLock<SpanTable>,
    /// The checkpoints' windows, packed.
    pub windows: Blobs,
    /// None before it starts, and once it is over.
    first_pass: Turns<Option<FirstPass>>,
    /// Where the last read stopped, if no checkpoint leads there.
    parked: Mutex<Option<Inflater>>,
    /// Its name space in the caches, for its spans.
    owner: Owner,
    runtime: Arc<Runtime>,
}

impl Unpacker for Compressed {
    fn codec(&self) -> Codec {
        Codec::Deflate(self.codec)
    }

    fn rest_of_span(&self, offset: u64) -> Result<Bytes> {
        self.reach(offset)?;
        let spans = self.spans.read();
        let Some(span) = spans.span_at(offset) else { return Ok(Bytes::new()) };
        let span_start = spans.marks[span].inflated_offset;
        drop(spans);

        let key = self.owner.key(span as u64);
        let bytes = match self.runtime.streaming.get::<Bytes>(key) {
            Some(from_first_pass) => from_first_pass,
            None => self.runtime.cache.load(key, || self.inflate_again(span))?,
        };
        Ok(bytes.slice((offset - span_start) as usize..))
    }

    fn length(&self) -> Option<u64> {
        let spans = self.spans.read();
        spans.is_complete.then(|| spans.known_length())
    }

    fn fault(&self) -> Option<String> {
        self.spans.read().fault.clone()
    }

    fn stored_offset(&self, offset: u64) -> u64 {
        let spans = self.spans.read();
        spans.mark_before(offset).map_or(0, |mark| spans.marks[mark].stored_offset)
    }

    fn stored_range(&self, range: Range<u64>) -> Range<u64> {
        let spans = self.spans.read();
        let after = spans.marks.partition_point(|mark| mark.inflated_offset < range.end);
        let end = spans.marks.get(after).map_or(self.source.size(), |mark| mark.stored_offset);
        drop(spans);
        // An inflater resumes within the byte before a mark, and its last read reaches past the end.
        self.stored_offset(range.start).saturating_sub(1)..end + MAX_READ_BYTES
    }

    /// A wrong byte may show only much later, and have spoilt every checkpoint on the way. The
    /// checksum at the stream's end rules that out.
    fn is_proof_against_bad_fetches(&self) -> bool {
        self.length().is_some() && self.codec != DeflateCodec::Deflate
    }

    fn doubt(&self, range: Range<u64>) {
        let spans = self.spans.read();
        let Some(first) = spans.mark_before(range.start) else { return };
        let end = spans.marks.partition_point(|mark| mark.inflated_offset < range.end);
        let checkpoint = spans.marks[..=first].iter().rfind(|mark| mark.checkpoint.is_some());
        let resumed_at = checkpoint.map_or(0, |mark| mark.inflated_offset);
        drop(spans);

        self.source.doubt(self.stored_range(resumed_at..range.end));
        *self.parked.lock() = None;
        for span in first..end {
            let key = self.owner.key(span as u64);
            self.runtime.streaming.remove(key);
            self.runtime.cache.remove(key);
        }
    }
}

impl Compressed {
    pub fn new(source: SharedSource, codec: DeflateCodec, runtime: &Arc<Runtime>) -> Self {
        Self::restore(source, codec, SpanTable::new(), runtime.store.blobs(), runtime)
    }

    pub fn restore(
        source: SharedSource,
        codec: DeflateCodec,
        spans: SpanTable,
        windows: Blobs,
        runtime: &Arc<Runtime>,
    ) -> Self {
        Self {
            source,
            codec,
            spans: RwLock::new(spans),
            windows,
            first_pass: Turns::default(),
            parked: Mutex::default(),
            owner: Owner::default(),
            runtime: runtime.clone(),
        }
    }

    pub fn spans(&self) -> SpanTable {
        self.spans.read().clone()
    }

    /// Takes the first pass on until it is past an inflated offset, or over.
    fn reach(&self, offset: u64) -> Result<()> {
        let is_reached = || {
            let spans = self.spans.read();
            spans.is_complete || spans.known_length() > offset
        };
        while let Some(mut first_pass) = self.first_pass.take_unless(is_reached)? {
            self.add_span(&mut first_pass)?;
        }
        Ok(())
    }

    fn add_span(&self, first_pass: &mut Option<FirstPass>) -> Result<()> {
        let started = Instant::now();
        let pass = match first_pass {
            Some(pass) => pass,
            None => first_pass.insert(FirstPass::new(self.source.clone(), self.codec)?),
        };
        let NewSpan { bytes, checkpoint, end, ending } = pass.next_span(&self.windows, &self.runtime.pool)?;
        self.runtime.meters.inflated_bytes.add(bytes.len() as u64);

        // The bytes are cached before the span is listed, or a waiter would inflate it again.
        let span = self.spans.read().marks.len() - 1;
        self.runtime.streaming.insert(self.owner.key(span as u64), Arc::new(bytes), started);
        let mut spans = self.spans.write();
        spans.marks[span].checkpoint = checkpoint;
        spans.marks.push(end);
        if let SpanEnding::Last(fault) = ending {
            spans.is_complete = true;
            spans.fault = fault.map(|fault| fault.describe(self.codec));
            *first_pass = None;
        }
        Ok(())
    }

    fn mark(&self, number: usize) -> Mark {
        self.spans.read().marks[number]
    }

    fn inflate_again(&self, span: usize) -> Result<Bytes> {
        patience::slow()?;
        let started = Instant::now();
        let start = self.mark(span).inflated_offset;
        let end = self.mark(span + 1);
        // A remote file may stall, and must not hold up others meanwhile.
        let working_bytes = if self.source.facts().is_remote { 0 } else { end.inflated_offset - start };
        let _permit = self.runtime.making.take(working_bytes)?;
        let (first_span, mut inflater) = self.inflater_before(span)?;
        let resumed_at = inflater.inflated_offset();

        let mut bytes = Vec::new();
        for passed in first_span..span {
            patience::slow()?;
            self.inflate_span(passed, &mut inflater, &mut bytes)?;
            self.restore_window(passed + 1, &inflater);
        }
        self.inflate_span(span, &mut inflater, &mut bytes)?;
        log::debug!(
            "{}: inflated span {span} again, {} bytes at {start} after skipping {}, in {:.1?}",
            self.source.shown(),
            bytes.len(),
            start - resumed_at,
            started.elapsed()
        );
        self.park_if_useful(inflater, end);
        Ok(bytes.into())
    }

    /// Replaces `bytes` with a span, at whose start the inflater stands.
    fn inflate_span(&self, span: usize, inflater: &mut Inflater, bytes: &mut Vec<u8>) -> Result<()> {
        let distance = self.mark(span + 1).inflated_offset.saturating_sub(inflater.inflated_offset());
        bytes.clear();
        inflater.fill(bytes, distance.min(MAX_SPAN_BYTES as u64) as usize)?;
        self.runtime.meters.inflated_bytes.add(bytes.len() as u64);
        if bytes.len() as u64 != distance {
            return Err(changed(self.source.path()));
        }
        Ok(())
    }

    /// A checkpoint is passed only if its window was lost with the saved index. So it is rebuilt here.
    fn restore_window(&self, mark: usize, inflater: &Inflater) {
        if let Some(checkpoint) = self.mark(mark).checkpoint
            && let Some(packed) = pack_window(&inflater.window())
        {
            self.windows.replace(checkpoint.window_blob, &packed);
        }
    }

    /// Without this, reading spans that have no checkpoints in order would start over for each.
    fn park_if_useful(&self, inflater: Inflater, stopped_at: Mark) {
        let is_at_end = self.length() == Some(stopped_at.inflated_offset);
        if is_at_end {
            return;
        }
        let can_resume_there = stopped_at.checkpoint.is_some();
        *self.parked.lock() = if can_resume_there { None } else { Some(inflater) };
    }

    /// The nearest span up to this one at which inflating can start, with an inflater that stands there.
    fn inflater_before(&self, span: usize) -> Result<(usize, Inflater)> {
        for earlier in (1..=span).rev() {
            let Mark { inflated_offset, checkpoint, .. } = self.mark(earlier);
            let parked = self.parked.lock().take_if(|parked| parked.inflated_offset() == inflated_offset);
            if let Some(parked) = parked {
                return Ok((earlier, parked));
            }
            let Some(Checkpoint { boundary, window_blob }) = checkpoint else { continue };
            let Some(window) = self.window(window_blob) else { continue };
            let resumed =
                Inflater::resume(self.source.clone(), self.codec, boundary, &window, inflated_offset);
            return Ok((earlier, resumed?));
        }
        Ok((0, Inflater::new(self.source.clone(), self.codec)?))
    }

    fn window(&self, blob: usize) -> Option<Vec<u8>> {
        let packed = self.windows.get(blob).ok()?;
        unpack_window(&packed)
    }
}
