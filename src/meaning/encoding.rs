//! What may be wrapped around an array's bytes.

use std::io::{self, Read};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::bufread::ZlibDecoder;

use crate::message::{Kind, List};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Base64,
    Zlib,
    /// The packed integers of a protobuf message. They decode to int64.
    Varint,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Base64 => "base64",
            Self::Zlib => "zlib",
            Self::Varint => "varint",
        }
    }

    /// Writes at most `limit` decoded bytes, and says how many there were. None if they do not decode.
    pub fn decode(self, encoded: &[u8], limit: u64, out: &mut impl io::Write) -> Option<u64> {
        match self {
            Self::Zlib => io::copy(&mut ZlibDecoder::new(encoded).take(limit), out).ok(),
            Self::Base64 => {
                let decoded = decode_base64(encoded)?;
                io::copy(&mut decoded.as_slice().take(limit), out).ok()
            }
            Self::Varint => decode_varints(encoded, limit, out),
        }
    }
}

pub(super) fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(bytes, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..])
}

fn decode_varints(packed: &[u8], limit: u64, out: &mut impl io::Write) -> Option<u64> {
    let list = List::unpack(Kind::Int64, packed).ok()?;
    let mut written = 0;
    for int in list.ints().take(limit.div_ceil(8) as usize) {
        out.write_all(&int.to_le_bytes()).ok()?;
        written += 8;
    }
    Some(written)
}

/// Both alphabets are in use, with and without padding and line breaks.
fn decode_base64(encoded: &[u8]) -> Option<Vec<u8>> {
    const CONFIG: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    const ENGINE: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG);

    let mut standard = Vec::with_capacity(encoded.len());
    for &byte in encoded {
        match byte {
            b'-' => standard.push(b'+'),
            b'_' => standard.push(b'/'),
            _ if byte.is_ascii_whitespace() => {}
            _ => standard.push(byte),
        }
    }
    ENGINE.decode(standard).ok()
}
