//! Streams that can be unpacked only from their start: zstd, bzip2 and xz.
//!
//! One decoder goes forward, and its spans pass through the cache. A reader that goes in order, or
//! begins again, needs no more. One that turns back to a span that has left the cache would have
//! the stream unpacked again each time. So from then on every span is also *spilled*: kept in a
//! nameless file in the index folder, for as long as the process lives and up to a limit.

mod decoder;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

pub use decoder::{Decoder, Span};

use super::codec::{Codec, Unpacker};
use crate::error::{Error, Result};
use crate::runtime::cache::{Cache, Owner};
use crate::runtime::sync::RwLock;
use crate::runtime::text::{self, shell_word};
use crate::runtime::{Runtime, Turns, limits, patience};
use crate::source::{SharedSource, changed};
use crate::state::Blobs;

const SPAN_BYTES: u64 = 1 << 20;
/// Turning back to one of the first few spans is beginning again. Several threads do not begin at the very first.
const FIRST_SPANS: u64 = 16;
/// Whoever begins more often than this is jumping about after all.
const FREE_PASSES: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SerialCodec {
    Zstd,
    Bzip2,
    Xz,
}

impl SerialCodec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        }
    }

    pub fn by_magic(head: &[u8]) -> Option<Self> {
        match head {
            // The second is a frame to be skipped, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }
}

/// What the passes have learnt so far.
#[derive(Clone, Default)]
pub struct Extent {
    pub unpacked_bytes: u64,
    /// How much of the file those took.
    pub stored_bytes: u64,
    pub is_complete: bool,
    /// Why the stream ended early, in words.
    pub fault: Option<String>,
}

pub struct SerialStream {
    source: SharedSource,
    pub codec: SerialCodec,
    extent: RwLock<Extent>,
    passes: Turns<Passes>,
    /// The first spans, by their numbers.
    spill: Blobs,
    /// Its name space in the cache, for its spans; and its name among the parked decoders.
    owner: Owner,
    runtime: Arc<Runtime>,
}

#[derive(Default)]
struct Passes {
    begun: u32,
    /// The span that the latest pass gives next.
    next_span: u64,
    spills: bool,
}

impl SerialStream {
    /// The extent is empty, or complete.
    pub fn new(source: SharedSource, codec: SerialCodec, extent: Extent, runtime: &Arc<Runtime>) -> Self {
        Self {
            source,
            codec,
            extent: RwLock::new(extent),
            passes: Turns::default(),
            spill: runtime.store.blobs(),
            owner: Owner::default(),
            runtime: runtime.clone(),
        }
    }

    pub fn extent(&self) -> Extent {
        self.extent.read().clone()
    }

    fn cache(&self) -> &Cache {
        self.runtime.larger_cache()
    }

    /// Empty past the end.
    fn span(&self, span: u64) -> Result<Bytes> {
        let key = self.owner.key(span);
        let is_past_the_end = || self.length().is_some_and(|length| span * SPAN_BYTES >= length);
        let is_spilled = || span < self.spill.len() as u64;
        loop {
            if let Some(bytes) = self.cache().get::<Bytes>(key) {
                return Ok(Bytes::clone(&bytes));
            }
            if is_past_the_end() {
                return Ok(Bytes::new());
            }
            if is_spilled() {
                let bytes = self.runtime.load_on_probation(key, SPAN_BYTES, || self.read_spilled(span))?;
                return Ok(Bytes::clone(&bytes));
            }
            let has_come = || self.cache().get::<Bytes>(key).is_some() || is_past_the_end() || is_spilled();
            if let Some(mut passes) = self.passes.take_unless(has_come)? {
                return self.unpack_up_to(span, &mut passes);
            }
        }
    }

    fn read_spilled(&self, span: u64) -> Result<Bytes> {
        patience::slow()?;
        let failure = |error: Error| error.about(self.source.shown()).advise(self.advice());
        Ok(self.spill.get(span as usize).map_err(failure)?.into())
    }

    fn unpack_up_to(&self, span: u64, passes: &mut Passes) -> Result<Bytes> {
        if span < passes.next_span {
            self.turn_back(span, passes)?;
        }
        let mut decoder = match self.runtime.parked.take::<Decoder>(self.owner) {
            Some(decoder) if span >= passes.next_span => decoder,
            _ => {
                passes.begun += 1;
                passes.next_span = 0;
                Decoder::new(self.source.clone(), self.codec)?
            }
        };
        loop {
            if let Err(impatience) = patience::slow() {
                self.runtime.parked.keep(self.owner, decoder);
                return Err(impatience);
            }
            let number = passes.next_span;
            let bytes = self.unpack_next(&mut decoder, passes)?;
            let is_last = (bytes.len() as u64) < SPAN_BYTES;
            if is_last {
                return Ok(if number == span { bytes } else { Bytes::new() });
            }
            if number == span {
                self.runtime.parked.keep(self.owner, decoder);
                return Ok(bytes);
            }
        }
    }

    /// Decides whether the next pass spills, or fails if the spill cannot hold what that takes.
    fn turn_back(&self, span: u64, passes: &mut Passes) -> Result<()> {
        let spilled = self.spill.len() as u64;
        if span < spilled + FIRST_SPANS && passes.begun < FREE_PASSES {
            return Ok(());
        }
        let file = self.source.shown();
        let name = self.codec.name();
        let limit = text::size(limits::SPILL_BYTES);
        if span >= spilled + FIRST_SPANS && !self.has_room_for(span + 1 - spilled) {
            let cause = format!(
                "{name} can be read only in order, and jumping that far takes more than {limit} in the index folder"
            );
            return Err(Error::io(file, cause).advise(self.advice()));
        }
        passes.spills = true;
        self.runtime.warn_once_of_spilling(|| {
            format!(
                "{file}: {name} can be read only in order, so to jump about, up to {limit} is unpacked into the index folder until the program ends; {}",
                self.advice()
            )
        });
        Ok(())
    }

    fn has_room_for(&self, spans: u64) -> bool {
        self.runtime.meters.spilled_bytes.get() + spans * SPAN_BYTES <= limits::SPILL_BYTES
    }

    fn advice(&self) -> String {
        format!(
            "`tfr write {} plain.tfrecord` makes a file that needs none of that",
            shell_word(&self.source.shown())
        )
    }

    fn unpack_next(&self, decoder: &mut Decoder, passes: &mut Passes) -> Result<Bytes> {
        let started = Instant::now();
        let number = passes.next_span;
        let Span { bytes, fault } = decoder.next_span(SPAN_BYTES as usize)?;
        let bytes = Bytes::from(bytes.into_boxed_slice());
        let is_last = (bytes.len() as u64) < SPAN_BYTES;
        let end = number * SPAN_BYTES + bytes.len() as u64;
        self.runtime.meters.inflated_bytes.add(bytes.len() as u64);

        let mut extent = self.extent.write();
        if is_last && end < extent.unpacked_bytes {
            return Err(changed(self.source.path()));
        }
        self.cache().insert(self.owner.key(number), Arc::new(bytes.clone()), started);
        if !extent.is_complete && end >= extent.unpacked_bytes {
            *extent = Extent {
                unpacked_bytes: end,
                stored_bytes: decoder.stored_offset(),
                is_complete: is_last,
                fault,
            };
        }
        drop(extent);

        if passes.spills && number == self.spill.len() as u64 && self.has_room_for(1) {
            self.runtime.meters.spilled_bytes.add(bytes.len() as u64);
            self.spill.push(&bytes);
        }
        passes.next_span += 1;
        Ok(bytes)
    }
}

impl Unpacker for SerialStream {
    fn codec(&self) -> Codec {
        Codec::Serial(self.codec)
    }

    fn rest_of_span(&self, offset: u64) -> Result<Bytes> {
        let span = self.span(offset / SPAN_BYTES)?;
        Ok(span.slice(span.len().min((offset % SPAN_BYTES) as usize)..))
    }

    fn length(&self) -> Option<u64> {
        let extent = self.extent.read();
        extent.is_complete.then_some(extent.unpacked_bytes)
    }

    fn fault(&self) -> Option<String> {
        self.extent.read().fault.clone()
    }

    fn stored_offset(&self, offset: u64) -> u64 {
        let extent = self.extent.read();
        let share = (offset as f64 / extent.unpacked_bytes.max(1) as f64).min(1.0);
        (share * extent.stored_bytes as f64) as u64
    }

    /// Nothing can be fetched ahead that the decoder would not have to go up to anyway.
    fn stored_range(&self, _range: Range<u64>) -> Range<u64> {
        0..0
    }

    /// The spill may hold what a bad fetch unpacked to.
    fn is_proof_against_bad_fetches(&self) -> bool {
        false
    }

    fn doubt(&self, _range: Range<u64>) {
        unreachable!("a stream that is not proof against bad fetches is replaced");
    }
}
