//! The protobuf wire format, walked in place.

use prost::encoding::{self, DecodeContext, WireType};

#[derive(Debug)]
pub struct Malformed;

#[derive(Clone, Copy, Debug)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed64(&'a [u8; 8]),
    Bytes(&'a [u8]),
    Fixed32(&'a [u8; 4]),
    /// An obsolete kind of field, which is skipped.
    Group,
}

/// Like the protobuf library, and unlike prost, this drops the excess bits of a tenth byte.
#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    // Lengths of two and three bytes alternate at random in real lists, so these take no branch.
    if let Some(word) = bytes.first_chunk().map(|word| u32::from_le_bytes(*word))
        && let ends @ 1.. = !word & 0x8080_8080
    {
        let word = word & (ends ^ (ends - 1));
        *bytes = &bytes[ends.trailing_zeros() as usize / 8 + 1..];
        return Ok((word & 0x7f | word >> 1 & 0x3f80 | word >> 2 & 0x1f_c000 | word >> 3 & 0xfe0_0000).into());
    }
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate().take(10) {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Ok(value);
        }
    }
    Err(Malformed)
}

#[inline]
fn take_field<'a>(bytes: &mut &'a [u8]) -> Result<(u32, Wire<'a>), Malformed> {
    fn take_array<'a, const N: usize>(bytes: &mut &'a [u8]) -> Result<&'a [u8; N], Malformed> {
        let (array, rest) = bytes.split_first_chunk().ok_or(Malformed)?;
        *bytes = rest;
        Ok(array)
    }
    let tag = u32::try_from(take_varint(bytes)?).map_err(|_| Malformed)?;
    let wire = match tag & 7 {
        _ if tag < 8 => return Err(Malformed),
        2 => {
            let length = take_varint(bytes)? as usize;
            Wire::Bytes(bytes.split_off(..length).ok_or(Malformed)?)
        }
        0 => Wire::Varint(take_varint(bytes)?),
        1 => Wire::Fixed64(take_array(bytes)?),
        5 => Wire::Fixed32(take_array(bytes)?),
        3 => skip_group(tag >> 3, bytes)?,
        _ => return Err(Malformed),
    };
    Ok((tag >> 3, wire))
}

#[cold]
fn skip_group(number: u32, bytes: &mut &[u8]) -> Result<Wire<'static>, Malformed> {
    let skipped = encoding::skip_field(WireType::StartGroup, number, bytes, DecodeContext::default());
    skipped.map(|()| Wire::Group).map_err(|_| Malformed)
}

/// A message's fields by number. An error is the last item.
#[inline]
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = Result<(u32, Wire<'_>), Malformed>> {
    std::iter::from_fn(move || {
        (!bytes.is_empty()).then(|| take_field(&mut bytes).inspect_err(|_| bytes = &[]))
    })
}

/// The number and content of the first field and the bytes after it, if that field is
/// length-delimited and numbered below 16.
#[inline(always)]
pub fn split_delimited(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (length, rest) = match *bytes {
        [_, length @ ..0x80, ref rest @ ..] => (length.into(), rest),
        [_, ref rest @ ..] => {
            let mut rest = rest;
            (take_varint(&mut rest).ok()? as usize, rest)
        }
        [] => return None,
    };
    let (content, rest) = rest.split_at_checked(length)?;
    (bytes[0] & 0x87 == 2 && bytes[0] > 7).then_some((bytes[0] >> 3, content, rest))
}

/// Appends a length-delimited field 1.
pub fn put_string(value: &[u8], out: &mut Vec<u8>) {
    out.push(0x0a);
    encoding::encode_varint(value.len() as u64, out);
    out.extend_from_slice(value);
}
