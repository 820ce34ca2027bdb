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

/// The content of a message that is one length-delimited field 1 and nothing else.
#[inline]
pub fn sole_field(mut bytes: &[u8]) -> Option<&[u8]> {
    match take_field(&mut bytes) {
        Ok((1, Wire::Bytes(content))) if bytes.is_empty() => Some(content),
        _ => None,
    }
}

/// Appends a length-delimited field 1.
pub fn put_string(value: &[u8], out: &mut Vec<u8>) {
    out.push(0x0a);
    encoding::encode_varint(value.len() as u64, out);
    out.extend_from_slice(value);
}
