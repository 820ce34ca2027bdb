//! Inflating a source from its start or from a checkpoint, through joined streams.

use std::ffi::{CStr, c_int};

use bytes::{Buf, Bytes};
use libz_rs_sys as z;

use crate::error::{Error, Result};
use crate::source::SharedSource;

const INPUT_BYTES: usize = 128 << 10;
const WINDOW_BYTES: usize = 32 << 10;
const RAW: c_int = -15;

/// A compression that wraps a whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Zlib,
    Deflate,
}

impl Codec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "GZIP",
            Self::Zlib => "ZLIB",
            Self::Deflate => "raw deflate",
        }
    }

    fn window_bits(self) -> c_int {
        match self {
            Self::Gzip => 31,
            Self::Zlib => 15,
            Self::Deflate => RAW,
        }
    }

    fn trailer_bytes(self) -> u64 {
        match self {
            Self::Gzip => 8,
            Self::Zlib => 4,
            Self::Deflate => 0,
        }
    }
}

/// A place between two deflate blocks, from which inflating can resume given the window.
#[derive(Clone, Copy)]
pub struct Boundary {
    /// The first byte that is wholly unread.
    pub input: u64,
    /// Unread bits of the byte before it.
    pub bits: u8,
}

pub enum Pause {
    /// Nothing of note: the output is full, or more input was needed.
    Underway,
    Boundary(Boundary),
    /// The stream is over; with the cause, if it is not whole.
    End(Option<String>),
}

pub struct Inflater {
    zlib: Zlib,
    codec: Codec,
    source: SharedSource,
    input: Bytes,
    /// Where in the source `input` starts.
    position: u64,
    /// Resumed in mid-stream, so zlib will not read this stream's trailer.
    resumed: bool,
    between_streams: bool,
    /// Bytes inflated so far, counted from the start of the file.
    pub output: u64,
}

impl Inflater {
    pub fn new(source: SharedSource, codec: Codec) -> Result<Self> {
        let zlib = Zlib::new(codec.window_bits())?;
        let input = Bytes::new();
        Ok(Self {
            zlib,
            codec,
            source,
            input,
            position: 0,
            resumed: false,
            between_streams: false,
            output: 0,
        })
    }

    pub fn resume(
        source: SharedSource,
        codec: Codec,
        at: Boundary,
        window: &[u8],
        output: u64,
    ) -> Result<Self> {
        let mut zlib = Zlib::new(RAW)?;
        let mut input = source.read(at.input.saturating_sub(1), INPUT_BYTES)?;
        let (before, bits) = (input.try_get_u8().unwrap_or(0), at.bits & 7);
        zlib.prime(bits, (u16::from(before) >> (8 - bits)) as u8, window);
        Ok(Self {
            zlib,
            codec,
            source,
            input,
            position: at.input,
            resumed: true,
            between_streams: false,
            output,
        })
    }

    /// How much of the source has been used.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The last 32 KiB of output, which later blocks may refer to.
    pub fn window(&self) -> Vec<u8> {
        self.zlib.window()
    }

    /// Appends to `out`, up to a length of `limit`, and pauses at the next block boundary at the latest.
    pub fn advance(&mut self, out: &mut Vec<u8>, limit: usize) -> Result<Pause> {
        if self.input.is_empty() {
            // Small at first, because recognising a file needs only its start.
            self.input =
                self.source.read(self.position, (self.position as usize).clamp(4096, INPUT_BYTES))?;
        }
        if self.between_streams && self.input.is_empty() {
            return Ok(Pause::End(None));
        }
        let before = out.len();
        let (status, used) = self.zlib.inflate(&self.input, out, limit);
        let starved = self.input.is_empty() && out.len() == before && before < limit;
        self.input.advance(used);
        self.position += used as u64;
        self.output += (out.len() - before) as u64;
        let (name, was_between) = (self.codec.name(), std::mem::take(&mut self.between_streams));
        Ok(match status {
            z::Z_STREAM_END => {
                self.start_next_stream();
                Pause::Underway
            }
            z::Z_BUF_ERROR if starved => Pause::End(Some(format!("the {name} stream is cut short"))),
            z::Z_OK | z::Z_BUF_ERROR => match self.zlib.unread_bits_at_boundary() {
                Some(bits) if self.position > 0 => Pause::Boundary(Boundary { input: self.position, bits }),
                _ => Pause::Underway,
            },
            _ if was_between => Pause::End(Some(format!("other bytes follow the end of the {name} stream"))),
            _ => Pause::End(Some(format!("the {name} stream is corrupt ({})", self.zlib.complaint()))),
        })
    }

    /// Appends to `out` until it has `length` bytes or the stream ends, with the cause if it is broken.
    pub fn fill(&mut self, out: &mut Vec<u8>, length: usize) -> Result<Option<String>> {
        while out.len() < length {
            if let Pause::End(fault) = self.advance(out, length)? {
                return Ok(fault);
            }
        }
        Ok(None)
    }

    fn start_next_stream(&mut self) {
        if std::mem::take(&mut self.resumed) {
            let trailer = self.codec.trailer_bytes();
            self.input.advance(self.input.len().min(trailer as usize));
            self.position += trailer;
        }
        self.zlib.reset(self.codec.window_bits());
        self.between_streams = true;
    }
}

/// zlib's own interface: the safe wrappers cannot resume in the middle of a byte.
struct Zlib(Box<z::z_stream>);

// SAFETY: the stream owns its state, and its buffer pointers are set afresh before every use.
unsafe impl Send for Zlib {}

impl Zlib {
    fn new(window_bits: c_int) -> Result<Self> {
        let mut stream = Box::<z::z_stream>::default();
        let size = size_of::<z::z_stream>() as c_int;
        // SAFETY: a default stream has a valid allocator, and the box keeps it from moving.
        match unsafe { z::inflateInit2_(&mut *stream, window_bits, z::zlibVersion(), size) } {
            z::Z_OK => Ok(Self(stream)),
            _ => Err(Error::io("inflating", crate::error::Cause::OutOfMemory)),
        }
    }

    fn reset(&mut self, window_bits: c_int) {
        // SAFETY: the stream is initialised.
        unsafe { z::inflateReset2(&mut *self.0, window_bits) };
    }

    fn prime(&mut self, bits: u8, value: u8, window: &[u8]) {
        // SAFETY: the stream is initialised, and the window is valid for its length.
        unsafe {
            z::inflatePrime(&mut *self.0, bits.into(), value.into());
            z::inflateSetDictionary(&mut *self.0, window.as_ptr(), window.len() as u32);
        }
    }

    /// Gives zlib's status and the count of input bytes used.
    fn inflate(&mut self, input: &[u8], out: &mut Vec<u8>, limit: usize) -> (c_int, usize) {
        let room = limit.saturating_sub(out.len()).min(u32::MAX as usize);
        out.reserve(room);
        (self.0.next_in, self.0.avail_in) = (input.as_ptr(), input.len() as u32);
        (self.0.next_out, self.0.avail_out) = (out.spare_capacity_mut().as_mut_ptr().cast(), room as u32);
        // SAFETY: both buffers are valid for the lengths just set, and zlib initialises the
        // output that it takes off `avail_out`.
        let status = unsafe {
            let status = z::inflate(&mut *self.0, z::Z_BLOCK);
            out.set_len(out.len() + room - self.0.avail_out as usize);
            status
        };
        (status, input.len() - self.0.avail_in as usize)
    }

    fn unread_bits_at_boundary(&self) -> Option<u8> {
        const BETWEEN_BLOCKS: c_int = 128;
        const IN_LAST_BLOCK: c_int = 64;
        let state = self.0.data_type;
        (state & (BETWEEN_BLOCKS | IN_LAST_BLOCK) == BETWEEN_BLOCKS && state & 63 < 8)
            .then_some(state as u8 & 7)
    }

    fn window(&self) -> Vec<u8> {
        let (mut window, mut length) = (vec![0; WINDOW_BYTES], 0);
        // SAFETY: the stream is initialised, and zlib writes at most 32 KiB.
        unsafe { z::inflateGetDictionary(&*self.0, window.as_mut_ptr(), &mut length) };
        window.truncate(length as usize);
        window
    }

    fn complaint(&self) -> String {
        if self.0.msg.is_null() {
            return "unreadable data".into();
        }
        // SAFETY: a message that is not null is a static C string.
        unsafe { CStr::from_ptr(self.0.msg) }.to_string_lossy().into_owned()
    }
}

impl Drop for Zlib {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { z::inflateEnd(&mut *self.0) };
    }
}
