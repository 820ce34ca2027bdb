//! The source that zune-jpeg reads from.
//!
//! Its Huffman loop takes six bytes at a time. From its own cursor they pass through the stack in two
//! pieces and are loaded across the seam, which stalls the processor for a seventh of a photograph's
//! time. Cut from a whole word, they stay in a register.

use zune_jpeg::zune_core::bytestream::{ZByteIoError, ZByteReaderTrait, ZCursor, ZSeekFrom};

const WORD_BYTES: usize = size_of::<u64>();

/// It gives just what a [`ZCursor`] gives.
pub(super) struct JpegCursor<'a> {
    cursor: ZCursor<&'a [u8]>,
}

impl<'a> JpegCursor<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        Self { cursor: ZCursor::new(file) }
    }
}

impl ZByteReaderTrait for JpegCursor<'_> {
    #[inline(always)]
    fn read_exact_bytes(&mut self, out: &mut [u8]) -> Result<(), ZByteIoError> {
        let (_, unread) = self.cursor.split();
        // Leaving this case to the inner cursor would bring the stall back.
        let Some(bytes) = unread.get(..out.len()) else {
            return Err(ZByteIoError::NotEnoughBytes(unread.len(), out.len()));
        };
        if let Some(&word) = unread.first_chunk::<WORD_BYTES>()
            && out.len() <= WORD_BYTES
        {
            out.copy_from_slice(&word[..out.len()]);
        } else {
            out.copy_from_slice(bytes);
        }
        self.cursor.skip(out.len());
        Ok(())
    }

    fn read_byte_no_error(&mut self) -> u8 {
        self.cursor.read_byte_no_error()
    }

    fn read_bytes(&mut self, out: &mut [u8]) -> Result<usize, ZByteIoError> {
        self.cursor.read_bytes(out)
    }

    fn peek_bytes(&mut self, out: &mut [u8]) -> Result<usize, ZByteIoError> {
        self.cursor.peek_bytes(out)
    }

    fn peek_exact_bytes(&mut self, out: &mut [u8]) -> Result<(), ZByteIoError> {
        self.cursor.peek_exact_bytes(out)
    }

    fn z_seek(&mut self, from: ZSeekFrom) -> Result<u64, ZByteIoError> {
        self.cursor.z_seek(from)
    }

    fn is_eof(&mut self) -> Result<bool, ZByteIoError> {
        self.cursor.is_eof()
    }

    fn z_position(&mut self) -> Result<u64, ZByteIoError> {
        self.cursor.z_position()
    }

    fn read_remaining(&mut self, sink: &mut Vec<u8>) -> Result<usize, ZByteIoError> {
        self.cursor.read_remaining(sink)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes or the error, and the position afterwards.
    fn read_at(
        mut cursor: impl ZByteReaderTrait,
        start: u64,
        length: usize,
    ) -> (Result<Vec<u8>, String>, u64) {
        cursor.z_seek(ZSeekFrom::Start(start)).unwrap();
        let mut out = vec![0; length];
        let outcome = match cursor.read_exact_bytes(&mut out) {
            Ok(()) => Ok(out),
            Err(error) => Err(format!("{error:?}")),
        };
        (outcome, cursor.z_position().unwrap())
    }

    #[test]
    fn every_read_gives_what_the_decoders_own_cursor_gives() {
        let file: Vec<u8> = (1..=20).collect();
        for start in 0..24 {
            for length in 0..24 {
                let expected = read_at(ZCursor::new(&file), start, length);
                assert_eq!(read_at(JpegCursor::new(&file), start, length), expected, "{length} at {start}");
            }
        }
    }
}
