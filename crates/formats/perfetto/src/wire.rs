//! Protobuf without a schema, down to how each number was padded.

use tracereel_model::bytes::{Cursor, put_varint};

pub const VARINT: u8 = 0;
pub const FIXED64: u8 = 1;
pub const BYTES: u8 = 2;
pub const FIXED32: u8 = 5;
/// A tag has its wire type in this many low bits.
pub const TYPE_BITS: u32 = 3;
/// Set in each byte of a varint but the last.
pub const MORE: u8 = 0x80;
/// Field numbers are taken to be below this, so that one fits 32 bits with a byte to spare.
const NUMBER_LIMIT: u64 = 1 << 23;

/// One field of a message.
#[derive(Clone, Copy)]
pub struct WireField<'a> {
    pub number: u32,
    pub wire_type: u8,
    /// The length of its varint, or of its length, if that is longer than it need be; otherwise 0.
    pub padded_to: u8,
    /// Its number, or its length.
    pub value: u64,
    pub bytes: &'a [u8],
}

/// A varint that [`put_padded`] gives back exactly, and its padding.
#[inline]
pub fn take_padded(cursor: &mut Cursor<'_>) -> Option<(u64, u8)> {
    let whole = cursor.0;
    let value = cursor.varint()?;
    match &whole[..whole.len() - cursor.0.len()] {
        written @ [_, .., 0] => Some((value, written.len() as u8)),
        // The tenth byte has room for one bit, and any other would be lost.
        [_, _, _, _, _, _, _, _, _, 2..=u8::MAX] => None,
        _ => Some((value, 0)),
    }
}

pub fn put_padded(out: &mut Vec<u8>, value: u64, padded_to: u8) {
    let start = out.len();
    put_varint(out, value);
    while out.len() < start + usize::from(padded_to) {
        *out.last_mut().expect("a varint has a byte") |= MORE;
        out.push(0);
    }
}

/// The next field, or `None` if it is malformed or cut.
#[inline]
pub fn take_field<'a>(cursor: &mut Cursor<'a>) -> Option<WireField<'a>> {
    let (tag, tag_padding) = take_padded(cursor)?;
    let number = tag >> TYPE_BITS;
    if !(1..NUMBER_LIMIT).contains(&number) || tag_padding != 0 {
        return None;
    }
    let wire_type = tag as u8 % (1 << TYPE_BITS);
    let (value, padded_to) = match wire_type {
        VARINT | BYTES => take_padded(cursor)?,
        FIXED64 => (u64::from_le_bytes(cursor.array()?), 0),
        FIXED32 => (u32::from_le_bytes(cursor.array()?).into(), 0),
        _ => return None,
    };
    let bytes = cursor.take(if wire_type == BYTES {
        value.try_into().ok()?
    } else {
        0
    })?;
    Some(WireField {
        number: number as u32,
        wire_type,
        padded_to,
        value,
        bytes,
    })
}

/// The fields of a message, up to the first that is malformed.
pub fn fields(message: &[u8]) -> impl Iterator<Item = WireField<'_>> {
    let mut cursor = Cursor(message);
    std::iter::from_fn(move || take_field(&mut cursor)).fuse()
}

/// How many fields `bytes` has, if all of it can be read as fields.
pub fn count_fields(bytes: &[u8]) -> Option<usize> {
    let mut cursor = Cursor(bytes);
    let mut count = 0;
    while !cursor.is_empty() {
        take_field(&mut cursor)?;
        count += 1;
    }
    Some(count)
}

/// Whether all of `bytes` can be read as fields.
pub fn is_message(bytes: &[u8]) -> bool {
    count_fields(bytes).is_some()
}

#[inline]
pub fn put_tag(out: &mut Vec<u8>, number: u32, wire_type: u8) {
    put_varint(out, u64::from(number) << TYPE_BITS | u64::from(wire_type));
}

#[inline]
pub fn put_number(out: &mut Vec<u8>, number: u32, value: u64) {
    put_tag(out, number, VARINT);
    put_varint(out, value);
}

#[inline]
pub fn put_fixed(out: &mut Vec<u8>, number: u32, value: u64) {
    put_tag(out, number, FIXED64);
    out.extend_from_slice(&value.to_le_bytes());
}

pub fn put_bytes(out: &mut Vec<u8>, number: u32, bytes: &[u8]) {
    put_tag(out, number, BYTES);
    tracereel_model::bytes::put_counted(out, bytes);
}

/// Starts a nested message, and tells where its contents start.
#[inline]
pub fn open(out: &mut Vec<u8>, number: u32) -> usize {
    put_tag(out, number, BYTES);
    out.push(0);
    out.len()
}

/// Ends the message whose contents start at `start`.
#[inline]
pub fn close(out: &mut Vec<u8>, start: usize) {
    close_padded(out, start, 0);
}

/// Like [`close`], with a length of at least `padded_to` bytes.
#[inline]
pub fn close_padded(out: &mut Vec<u8>, start: usize, padded_to: u8) {
    let length = out.len() - start;
    if length < MORE.into() && padded_to == 0 {
        out[start - 1] = length as u8;
        return;
    }
    // The length needs more than the byte that was left for it, so the contents move up.
    let end = out.len();
    put_padded(out, length as u64, padded_to);
    let mut prefix = [0; 16];
    let width = out.len() - end;
    prefix[..width].copy_from_slice(&out[end..]);
    out.copy_within(start..end, start - 1 + width);
    out[start - 1..start - 1 + width].copy_from_slice(&prefix[..width]);
    out.pop();
}
