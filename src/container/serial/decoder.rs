//! A library's decoder on a source, which gives one span after the other.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::SerialCodec;
use crate::error::{Error, Result};
use crate::runtime::sync::Mutex;
use crate::runtime::{limits, text};
use crate::source::SharedSource;

const READ_BYTES: usize = 128 << 10;

pub struct Decoder {
    codec: SerialCodec,
    unpacked: Box<dyn Read + Send>,
    input: Arc<Mutex<InputState>>,
}

/// What can still be seen of the input, once a library owns it.
#[derive(Default)]
struct InputState {
    offset: u64,
    is_at_end: bool,
    /// A library would make it look like a fault of the data.
    failure: Option<Error>,
}

struct Input {
    source: SharedSource,
    buffer: Bytes,
    state: Arc<Mutex<InputState>>,
}

pub struct Span {
    /// Fewer than were asked for, only if the stream has ended.
    pub bytes: Vec<u8>,
    /// Why the stream ended early, in words.
    pub fault: Option<String>,
}

impl Decoder {
    /// It reads several frames or streams in a row as one.
    pub fn new(source: SharedSource, codec: SerialCodec) -> Result<Self> {
        let state = Arc::<Mutex<InputState>>::default();
        let file = source.shown();
        let input = Input { source, buffer: Bytes::new(), state: state.clone() };
        let unpacked: Box<dyn Read + Send> = match codec {
            SerialCodec::Zstd => Box::new(zstd_decoder(input).map_err(|error| Error::io(file, error))?),
            SerialCodec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            SerialCodec::Xz => {
                // Its limit counts its tables too.
                let limit_kib = (limits::WINDOW_BYTES >> 10) as u32 + 1024;
                Box::new(lzma_rust2::XzReader::new_mem_limit(input, true, limit_kib))
            }
        };
        Ok(Self { codec, unpacked, input: state })
    }

    /// How far the file has been read.
    pub fn stored_offset(&self) -> u64 {
        self.input.lock().offset
    }

    /// After an error, a fault or a short span, the decoder is of no more use.
    pub fn next_span(&mut self, length: usize) -> Result<Span> {
        /// A library drops what it has unpacked in a call that fails.
        const STEP_BYTES: usize = 16 << 10;
        let mut bytes = vec![0; length];
        let mut filled = 0;
        let mut fault = None;
        while filled < length {
            match self.unpacked.read(&mut bytes[filled..length.min(filled + STEP_BYTES)]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) => {
                    fault = Some(self.explain(&error)?);
                    break;
                }
            }
        }
        bytes.truncate(filled);
        Ok(Span { bytes, fault })
    }

    fn explain(&self, error: &io::Error) -> Result<String> {
        let mut input = self.input.lock();
        if let Some(failure) = input.failure.take() {
            return Err(failure);
        }
        let name = self.codec.name();
        if input.is_at_end && error.kind() == io::ErrorKind::UnexpectedEof {
            return Ok(format!("the {name} stream is cut short (truncated); download the file again"));
        }
        let limit = text::size(limits::WINDOW_BYTES);
        Ok(format!(
            "the {name} stream is broken, or its window is over the limit of {limit} ({error}); the rest cannot be read"
        ))
    }
}

fn zstd_decoder(input: Input) -> io::Result<zstd::Decoder<'static, Input>> {
    let mut decoder = zstd::Decoder::with_buffer(input)?;
    decoder.window_log_max(limits::WINDOW_BYTES.ilog2())?;
    Ok(decoder)
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.buffer.is_empty() {
            let mut state = self.state.lock();
            match self.source.read(state.offset, READ_BYTES) {
                Ok(bytes) => self.buffer = bytes,
                Err(error) => {
                    state.failure = Some(error);
                    return Err(io::ErrorKind::Other.into());
                }
            }
            state.offset += self.buffer.len() as u64;
            state.is_at_end = self.buffer.is_empty();
        }
        Ok(&self.buffer)
    }

    fn consume(&mut self, count: usize) {
        self.buffer.advance(count);
    }
}

impl Read for Input {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}
