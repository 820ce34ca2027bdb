//! Random access into a compressed file.
//!
//! The first pass cuts the inflated stream into spans and notes a checkpoint at the start of most.
//! After that, any span is inflated again from its own checkpoint.

mod inflate;

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use crate::runtime::sync::{Mutex, RwLock};
use bytes::Bytes;
use flate2::Compression;

pub use inflate::{Boundary, Codec, Inflater, Pause};

use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::{Pool, Runtime, Turns, patience};
use crate::source::{SharedSource, changed};
use crate::state::Blobs;

const MIN_SPAN: usize = 512 << 10;
/// Deflate blocks can be any length, so a span this long ends without a checkpoint.
const MAX_SPAN: usize = 4 << 20;
/// A span is at least this many times its stored window, which keeps checkpoints under 2 %.
const SPAN_PER_WINDOW: usize = 55;

/// What the first pass has learnt so far.
#[derive(Clone)]
pub struct Spans {
    /// Span i runs from mark i to mark i + 1.
    pub marks: Vec<Mark>,
    pub complete: bool,
    pub fault: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    pub output: u64,
    pub input: u64,
    /// With the number of the blob that holds its window.
    pub checkpoint: Option<(Boundary, usize)>,
}

impl Spans {
    fn known_length(&self) -> u64 {
        self.marks.last().map_or(0, |mark| mark.output)
    }

    fn holding(&self, offset: u64) -> Option<usize> {
        let after = self.marks.partition_point(|mark| mark.output <= offset);
        after.checked_sub(1).filter(|_| after < self.marks.len())
    }
}

struct Frontier {
    inflater: Inflater,
    /// Kept here so that a failed read loses no output.
    unfinished: Vec<u8>,
    min_span: usize,
    /// The checkpoint of the last mark, whose window another core is compressing.
    packing: Option<(Boundary, Receiver<Vec<u8>>)>,
}

pub struct Compressed {
    source: SharedSource,
    pub codec: Codec,
    spans: RwLock<Spans>,
    pub windows: Blobs,
    frontier: Turns<Option<Frontier>>,
    /// Where the last read stopped, if the next span has no checkpoint.
    parked: Mutex<Option<Inflater>>,
    /// The saved index was removed or spoilt after we loaded it.
    pub lost_windows: AtomicBool,
    id: Owner,
    runtime: Arc<Runtime>,
}

impl Compressed {
    pub fn new(source: SharedSource, codec: Codec, runtime: &Arc<Runtime>) -> Self {
        let marks = vec![Mark { output: 0, input: 0, checkpoint: None }];
        Self::restore(
            source,
            codec,
            Spans { marks, complete: false, fault: None },
            runtime.store.blobs(),
            runtime,
        )
    }

    pub fn restore(
        source: SharedSource,
        codec: Codec,
        spans: Spans,
        windows: Blobs,
        runtime: &Arc<Runtime>,
    ) -> Self {
        Self {
            source,
            codec,
            spans: RwLock::new(spans),
            windows,
            frontier: Turns::default(),
            parked: Mutex::default(),
            lost_windows: AtomicBool::new(false),
            id: Owner::default(),
            runtime: runtime.clone(),
        }
    }

    pub fn spans(&self) -> Spans {
        self.spans.read().clone()
    }

    /// The inflated length, once the end has been reached.
    pub fn length(&self) -> Option<u64> {
        let spans = self.spans.read();
        spans.complete.then(|| spans.known_length())
    }

    /// Why the stream ended early, if it did.
    pub fn fault(&self) -> Option<String> {
        self.spans.read().fault.clone()
    }

    /// Roughly where in the file an inflated offset lies.
    pub fn stored_offset(&self, offset: u64) -> u64 {
        let spans = self.spans.read();
        spans
            .holding(offset)
            .map_or(spans.marks.last(), |span| spans.marks.get(span))
            .map_or(0, |mark| mark.input)
    }

    /// The bytes from `offset` to the end of its span; none past the end of the stream.
    pub fn rest_of_span(&self, offset: u64) -> Result<Bytes> {
        let reached = || {
            let spans = self.spans.read();
            spans.complete || spans.known_length() > offset
        };
        while let Some(mut frontier) = self.frontier.take_unless(reached)? {
            self.add_span(&mut frontier)?;
        }
        let spans = self.spans.read();
        let Some(span) = spans.holding(offset) else { return Ok(Bytes::new()) };
        let (key, start) = (self.id.key(span as u64), spans.marks[span].output);
        drop(spans);
        let bytes = match self.runtime.streaming.get::<Bytes>(key) {
            Some(fresh) => fresh,
            None => self.runtime.cache.load(key, || self.inflate_again(span))?,
        };
        Ok(bytes.slice((offset - start) as usize..))
    }

    fn add_span(&self, slot: &mut Option<Frontier>) -> Result<()> {
        let started = Instant::now();
        let Frontier { inflater, unfinished, min_span, packing } = match slot {
            Some(frontier) => frontier,
            None => slot.insert(Frontier {
                inflater: Inflater::new(self.source.clone(), self.codec)?,
                unfinished: Vec::new(),
                min_span: 4 * MIN_SPAN,
                packing: None,
            }),
        };
        let (boundary, end) = loop {
            // Growing in steps spares a small file a large buffer.
            let limit = unfinished.capacity().max(unfinished.len() + (64 << 10)).min(MAX_SPAN);
            match inflater.advance(unfinished, limit)? {
                Pause::End(fault) => break (None, Some(fault)),
                Pause::Boundary(boundary) if unfinished.len() >= *min_span => break (Some(boundary), None),
                _ if unfinished.len() >= MAX_SPAN => break (None, None),
                _ => {}
            }
        };
        let packed = packing.take().and_then(|(boundary, packed)| Some((boundary, packed.recv().ok()?)));
        let checkpoint = packed.map(|(boundary, window)| {
            *min_span = MIN_SPAN.max(window.len() * SPAN_PER_WINDOW);
            (boundary, self.windows.push(&window))
        });
        *packing = boundary.map(|boundary| (boundary, pack(inflater.window(), &self.runtime.pool)));
        let mark = Mark { output: inflater.output, input: inflater.position(), checkpoint: None };
        let next = Vec::with_capacity(if end.is_some() { 0 } else { *min_span + (256 << 10) });
        let bytes = Bytes::from(std::mem::replace(unfinished, next).into_boxed_slice());
        self.runtime.meters.inflated_bytes.add(bytes.len() as u64);
        let span = self.spans.read().marks.len() as u64 - 1;
        self.runtime.streaming.insert(self.id.key(span), Arc::new(bytes), started);
        let mut spans = self.spans.write();
        spans.marks[span as usize].checkpoint = checkpoint;
        spans.marks.push(mark);
        if let Some(fault) = end {
            (spans.complete, spans.fault, *slot) = (true, fault, None);
        }
        Ok(())
    }

    fn inflate_again(&self, span: usize) -> Result<Bytes> {
        patience::slow()?;
        let (start, end) = {
            let marks = &self.spans.read().marks;
            (marks[span], marks[span + 1])
        };
        let mut inflater = self.inflater_before(span)?;
        let mut bytes = Vec::new();
        // The last round is the span; any before it only get the inflater there.
        while inflater.output < end.output {
            let goal = if inflater.output < start.output { start.output } else { end.output };
            let length = (goal - inflater.output).min(MAX_SPAN as u64) as usize;
            bytes.clear();
            inflater.fill(&mut bytes, length)?;
            self.runtime.meters.inflated_bytes.add(bytes.len() as u64);
            if bytes.len() < length {
                return Err(changed(self.source.path()));
            }
        }
        if bytes.len() as u64 != end.output - start.output {
            return Err(changed(self.source.path()));
        }
        if self.length() != Some(end.output) {
            *self.parked.lock() =
                Some(inflater).filter(|_| end.checkpoint.is_none() || self.lost_windows.load(Relaxed));
        }
        Ok(bytes.into())
    }

    fn window(&self, mark: Mark) -> Option<(Boundary, Vec<u8>)> {
        let (boundary, blob) = mark.checkpoint?;
        let window = self.windows.get(blob).ok().and_then(|packed| unpack(&packed));
        self.lost_windows.fetch_or(window.is_none(), Relaxed);
        Some((boundary, window?))
    }

    /// An inflater as near to the span's start as can be had. A lost window costs only time.
    fn inflater_before(&self, span: usize) -> Result<Inflater> {
        for earlier in (1..=span).rev() {
            let mark = self.spans.read().marks[earlier];
            if let Some(parked) = self.parked.lock().take_if(|parked| parked.output == mark.output) {
                return Ok(parked);
            }
            if let Some((boundary, window)) = self.window(mark) {
                return Inflater::resume(self.source.clone(), self.codec, boundary, &window, mark.output);
            }
        }
        Inflater::new(self.source.clone(), self.codec)
    }
}

fn pack(window: Vec<u8>, pool: &Pool) -> Receiver<Vec<u8>> {
    let (sender, packed) = mpsc::channel();
    pool.spawn(move || {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), Compression::new(3));
        let _ = encoder.write_all(&window).and_then(|()| encoder.finish()).map(|bytes| sender.send(bytes));
    });
    packed
}

fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let mut window = Vec::new();
    flate2::read::DeflateDecoder::new(packed).take(32 << 10).read_to_end(&mut window).ok()?;
    Some(window)
}
