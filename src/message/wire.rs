//! The protobuf wire format, walked in place.

use prost::encoding::{self, DecodeContext, WireType};

/// The bit of a varint's byte that says that another follows.
pub const CONTINUES: u8 = 0x80;
/// That bit in each of four bytes.
pub const ALL_CONTINUE: u32 = 0x8080_8080;
pub const MAX_VARINT_BYTES: usize = 10;

// A tag is a field's number, followed by three bits for its wire type.
const TYPE_BITS: u32 = 3;
const TYPE_MASK: u32 = 7;
const VARINT: u32 = 0;
const FIXED64: u32 = 1;
const DELIMITED: u32 = 2;
const START_GROUP: u32 = 3;
const FIXED32: u32 = 5;

#[derive(Debug)]
pub struct Malformed;

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub number: u32,
    pub value: Wire<'a>,
}

/// A field's value, as far as it can be told without a schema.
#[derive(Clone, Copy, Debug)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed64(&'a [u8; 8]),
    Bytes(&'a [u8]),
    Fixed32(&'a [u8; 4]),
    /// An obsolete kind of field, which is skipped.
    Group,
}

/// How each number of a field is written, be it alone or in a packed run.
#[derive(Clone, Copy, Debug)]
pub enum NumberLayout {
    Varint,
    Fixed32,
    Fixed64,
}

/// A length-delimited field, and the bytes after it.
pub struct Delimited<'a> {
    pub number: u32,
    pub content: &'a [u8],
    pub rest: &'a [u8],
}

impl<'a> Wire<'a> {
    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

impl<'a> Field<'a> {
    /// Its content, if it is length-delimited and has this number.
    #[inline]
    pub fn bytes_if(self, number: u32) -> Option<&'a [u8]> {
        if self.number == number { self.value.bytes() } else { None }
    }
}

/// Like the protobuf library, and unlike prost, this drops the excess bits of a tenth byte.
#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    // Lengths of two and three bytes alternate at random in real lists, so a varint that ends
    // within four bytes is read with no branch on its length.
    if let Some(word) = bytes.first_chunk() {
        let word = u32::from_le_bytes(*word);
        let end_marks = !word & ALL_CONTINUE;
        if end_marks != 0 {
            let through_first_mark = end_marks ^ (end_marks - 1);
            let length = end_marks.trailing_zeros() as usize / 8 + 1;
            *bytes = &bytes[length..];
            return Ok(join_septets(word & through_first_mark).into());
        }
    }
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate().take(MAX_VARINT_BYTES) {
        value |= u64::from(byte & !CONTINUES) << (7 * index);
        if byte < CONTINUES {
            *bytes = &bytes[index + 1..];
            return Ok(value);
        }
    }
    Err(Malformed)
}

/// The low seven bits of each byte, side by side.
#[inline(always)]
fn join_septets(word: u32) -> u32 {
    (word & 0x7f) | ((word >> 1) & (0x7f << 7)) | ((word >> 2) & (0x7f << 14)) | ((word >> 3) & (0x7f << 21))
}

#[inline]
fn take_array<'a, const N: usize>(bytes: &mut &'a [u8]) -> Result<&'a [u8; N], Malformed> {
    let (array, rest) = bytes.split_first_chunk().ok_or(Malformed)?;
    *bytes = rest;
    Ok(array)
}

#[inline]
fn take_field<'a>(bytes: &mut &'a [u8]) -> Result<Field<'a>, Malformed> {
    let tag = u32::try_from(take_varint(bytes)?).map_err(|_| Malformed)?;
    let number = tag >> TYPE_BITS;
    if number == 0 {
        return Err(Malformed);
    }
    let value = match tag & TYPE_MASK {
        DELIMITED => {
            let length = take_varint(bytes)? as usize;
            Wire::Bytes(bytes.split_off(..length).ok_or(Malformed)?)
        }
        VARINT => Wire::Varint(take_varint(bytes)?),
        FIXED64 => Wire::Fixed64(take_array(bytes)?),
        FIXED32 => Wire::Fixed32(take_array(bytes)?),
        START_GROUP => skip_group(number, bytes)?,
        _ => return Err(Malformed),
    };
    Ok(Field { number, value })
}

#[cold]
fn skip_group(number: u32, bytes: &mut &[u8]) -> Result<Wire<'static>, Malformed> {
    match encoding::skip_field(WireType::StartGroup, number, bytes, DecodeContext::default()) {
        Ok(()) => Ok(Wire::Group),
        Err(_) => Err(Malformed),
    }
}

/// A message's fields. An error is the last item.
#[inline]
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = Result<Field<'_>, Malformed>> {
    std::iter::from_fn(move || {
        if bytes.is_empty() {
            return None;
        }
        let field = take_field(&mut bytes);
        if field.is_err() {
            bytes = &[];
        }
        Some(field)
    })
}

/// The number of the first field, which may be cut short. None if there is no tag that writers use.
pub fn first_number(mut bytes: &[u8]) -> Option<u32> {
    let tag = u32::try_from(take_varint(&mut bytes).ok()?).ok()?;
    let number = tag >> TYPE_BITS;
    (number > 0 && matches!(tag & TYPE_MASK, VARINT | FIXED64 | DELIMITED | FIXED32)).then_some(number)
}

/// The first field, if it is length-delimited and its tag is one byte.
#[inline(always)]
pub fn split_delimited(bytes: &[u8]) -> Option<Delimited<'_>> {
    let (&tag, mut rest) = bytes.split_first()?;
    let length = match *rest {
        [short @ ..CONTINUES, ref after @ ..] => {
            rest = after;
            usize::from(short)
        }
        _ => take_varint(&mut rest).ok()? as usize,
    };
    let (content, rest) = rest.split_at_checked(length)?;

    let tag = u32::from(tag);
    let number = tag >> TYPE_BITS;
    let is_short_and_delimited = tag & (u32::from(CONTINUES) | TYPE_MASK) == DELIMITED;
    if is_short_and_delimited && number != 0 { Some(Delimited { number, content, rest }) } else { None }
}

/// The content of a message's only field, if [`split_delimited`] reads it and it has this number.
#[inline(always)]
pub fn sole_field(bytes: &[u8], number: u32) -> Option<&[u8]> {
    let field = split_delimited(bytes)?;
    if field.number == number && field.rest.is_empty() { Some(field.content) } else { None }
}

/// A packed run of numbers of `N` bytes each.
#[inline]
pub fn fixed_width<const N: usize>(run: &[u8]) -> Result<&[[u8; N]], Malformed> {
    let (values, rest) = run.as_chunks();
    if rest.is_empty() { Ok(values) } else { Err(Malformed) }
}

/// Appends a length-delimited field 1.
pub fn put_string(value: &[u8], out: &mut Vec<u8>) {
    out.push((1 << TYPE_BITS) | DELIMITED as u8);
    encoding::encode_varint(value.len() as u64, out);
    out.extend_from_slice(value);
}
