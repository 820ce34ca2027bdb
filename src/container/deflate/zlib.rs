//! zlib's own interface, made safe. The usual wrappers cannot resume in the middle of a byte.

use std::ffi::{CStr, c_int};

use libz_rs_sys as z;

use super::{DeflateCodec, WINDOW_BYTES};
use crate::error::{Cause, Error, Result};

pub struct Zlib {
    stream: Box<z::z_stream>,
}

// SAFETY: the stream owns its state, and its buffer pointers are set afresh before every use.
unsafe impl Send for Zlib {}

/// What one call of [`Zlib::inflate`] did.
pub struct ZlibStep {
    pub status: ZlibStatus,
    pub input_used: usize,
}

pub enum ZlibStatus {
    Progressed,
    /// It needs more input or more room.
    Stuck,
    StreamEnd,
    Failed,
}

/// zlib takes the wrapper and the size of the window in one number.
fn window_bits(codec: DeflateCodec) -> c_int {
    const BITS: c_int = WINDOW_BYTES.ilog2() as c_int;
    match codec {
        DeflateCodec::Gzip => BITS + 16,
        DeflateCodec::Zlib => BITS,
        DeflateCodec::Deflate => -BITS,
    }
}

impl Zlib {
    pub fn new(codec: DeflateCodec) -> Result<Self> {
        let mut stream = Box::<z::z_stream>::default();
        let size = size_of::<z::z_stream>() as c_int;
        // SAFETY: a default stream has a valid allocator, and the box keeps it from moving.
        let status = unsafe { z::inflateInit2_(&mut *stream, window_bits(codec), z::zlibVersion(), size) };
        if status != z::Z_OK {
            return Err(Error::io("inflating", Cause::OutOfMemory));
        }
        Ok(Self { stream })
    }

    /// Prepares for the start of another stream.
    pub fn reset(&mut self, codec: DeflateCodec) {
        // SAFETY: the stream is initialised.
        unsafe { z::inflateReset2(&mut *self.stream, window_bits(codec)) };
    }

    /// Puts the highest `count` bits of a byte before the input. Deflate reads from the lowest bit up.
    pub fn prepend_bits(&mut self, byte: u8, count: u8) {
        debug_assert!(count < 8);
        let bits = c_int::from(byte) >> (8 - count);
        // SAFETY: the stream is initialised.
        unsafe { z::inflatePrime(&mut *self.stream, count.into(), bits) };
    }

    /// The last 32 KiB of output, which later blocks may refer to.
    pub fn window(&self) -> Vec<u8> {
        let mut window = vec![0; WINDOW_BYTES];
        let mut length = 0;
        // SAFETY: the stream is initialised, and zlib writes at most `WINDOW_BYTES`.
        unsafe { z::inflateGetDictionary(&*self.stream, window.as_mut_ptr(), &mut length) };
        window.truncate(length as usize);
        window
    }

    pub fn set_window(&mut self, window: &[u8]) {
        // SAFETY: the stream is initialised, and the window is valid for its length.
        unsafe { z::inflateSetDictionary(&mut *self.stream, window.as_ptr(), window.len() as u32) };
    }

    /// Appends to `out`, up to a length of `limit`, and stops at the end of a block at the latest.
    pub fn inflate(&mut self, input: &[u8], out: &mut Vec<u8>, limit: usize) -> ZlibStep {
        let room = limit.saturating_sub(out.len()).min(u32::MAX as usize);
        out.reserve(room);
        let stream = &mut *self.stream;
        stream.next_in = input.as_ptr();
        stream.avail_in = input.len() as u32;
        stream.next_out = out.spare_capacity_mut().as_mut_ptr().cast();
        stream.avail_out = room as u32;
        // SAFETY: both buffers are valid for the lengths just set.
        let code = unsafe { z::inflate(stream, z::Z_BLOCK) };
        let produced = room - stream.avail_out as usize;
        // SAFETY: zlib has initialised the output that it took off `avail_out`.
        unsafe { out.set_len(out.len() + produced) };

        let status = match code {
            z::Z_OK => ZlibStatus::Progressed,
            z::Z_BUF_ERROR => ZlibStatus::Stuck,
            z::Z_STREAM_END => ZlibStatus::StreamEnd,
            _ => ZlibStatus::Failed,
        };
        ZlibStep { status, input_used: input.len() - stream.avail_in as usize }
    }

    /// How many bits of its last input byte are unread, if it stands before another block.
    pub fn unread_bits_at_boundary(&self) -> Option<u8> {
        const BETWEEN_BLOCKS: c_int = 128;
        const IN_LAST_BLOCK: c_int = 64;
        const UNREAD_BITS: c_int = 63;

        let state = self.stream.data_type;
        let is_before_a_block = state & BETWEEN_BLOCKS != 0 && state & IN_LAST_BLOCK == 0;
        let unread_bits = (state & UNREAD_BITS) as u8;
        (is_before_a_block && unread_bits < 8).then_some(unread_bits)
    }

    /// Why inflating failed, in zlib's words.
    pub fn complaint(&self) -> String {
        if self.stream.msg.is_null() {
            return "unreadable data".into();
        }
        // SAFETY: a message that is not null is a static C string.
        unsafe { CStr::from_ptr(self.stream.msg) }.to_string_lossy().into_owned()
    }
}

impl Drop for Zlib {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { z::inflateEnd(&mut *self.stream) };
    }
}
