//! Prints the numbers that fit a slot. Each printer tells where its text ends.

use tracereel_model::{Decimal, SlotType};

use super::digits::{POWERS, ZEROS, spread};

/// Room for any number. Printers store whole words into it and tell how many bytes count, which is
/// much faster than storing exactly those.
pub type Room = [u8; 128];

/// The least number that does not fit a word of digits.
pub const EIGHT_DIGITS: u64 = POWERS[8];

#[inline(always)]
pub fn put_word(room: &mut Room, at: usize, word: u64) {
    // No number is longer, so the remainder only spares a bounds check.
    room[at % 32..][..8].copy_from_slice(&word.to_le_bytes());
}

#[inline(always)]
fn put_short(room: &mut Room, at: usize, value: u32) -> usize {
    let digits = spread(value);
    // The last digit stays even if it is 0.
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    put_word(room, at, (digits | ZEROS) >> (8 * zeros));
    at + 8 - zeros as usize
}

pub fn put_uint(room: &mut Room, at: usize, value: u64) -> usize {
    if value < EIGHT_DIGITS {
        return put_short(room, at, value as u32);
    }
    let at = put_uint(room, at, value / EIGHT_DIGITS);
    put_word(room, at, spread((value % EIGHT_DIGITS) as u32) | ZEROS);
    at + 8
}

/// Prints a signed number, and tells its length.
#[inline(always)]
pub fn put_int(room: &mut Room, value: i64) -> usize {
    if (value as u64) < EIGHT_DIGITS {
        return put_short(room, 0, value as u32);
    }
    // The digits overwrite the sign unless it is needed.
    room[0] = b'-';
    put_uint(room, usize::from(value < 0), value.unsigned_abs())
}

/// Appends what `put` prints.
#[inline]
pub fn print_with(out: &mut Vec<u8>, put: impl FnOnce(&mut Room) -> usize) {
    let mut room = [0; _];
    let length = put(&mut room);
    out.extend_from_slice(&room[..length]);
}

/// Prints the value of a slot as JSON, and tells its length.
pub fn put_slot(room: &mut Room, slot_type: SlotType, bits: i64) -> usize {
    match slot_type {
        SlotType::Int => put_int(room, bits),
        SlotType::Uint => put_uint(room, 0, bits as u64),
        SlotType::Float => put_float(room, f64::from_bits(bits as u64)),
        SlotType::Decimal => put_decimal(room, Decimal(bits)),
        SlotType::Hex => put_hex(room, bits as u64),
        SlotType::Digits => put_quoted_int(room, bits),
    }
}

#[inline]
fn put_text(room: &mut Room, text: &[u8]) -> usize {
    room[..text.len()].copy_from_slice(text);
    text.len()
}

fn put_float(room: &mut Room, value: f64) -> usize {
    if value.is_finite() {
        put_text(room, zmij::Buffer::new().format_finite(value).as_bytes())
    } else if value.is_nan() {
        put_text(room, b"\"nan\"")
    } else if value > 0.0 {
        put_text(room, b"\"inf\"")
    } else {
        put_text(room, b"\"-inf\"")
    }
}

fn put_decimal(room: &mut Room, decimal: Decimal) -> usize {
    let mantissa = decimal.mantissa();
    let scale = decimal.scale() as usize;
    let mut digits = [0; _];
    let count = put_uint(&mut digits, 0, mantissa.unsigned_abs());
    // First without the point, and with enough zeros in front to leave a digit before it.
    let end = usize::from(mantissa < 0) + count.max(scale + 1);
    room[..end].fill(b'0');
    room[end - count..end].copy_from_slice(&digits[..count]);
    if mantissa < 0 {
        room[0] = b'-';
    }
    if scale == 0 {
        return end;
    }
    let point = end - scale;
    room.copy_within(point..end, point + 1);
    room[point] = b'.';
    end + 1
}

fn put_hex(room: &mut Room, value: u64) -> usize {
    let start = put_text(room, b"\"0x");
    let end = start + (value | 1).ilog2() as usize / 4 + 1;
    for (nibble, digit) in room[start..end].iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(value >> (4 * nibble)) as usize & 15];
    }
    room[end] = b'"';
    end + 1
}

fn put_quoted_int(room: &mut Room, value: i64) -> usize {
    let start = put_text(room, if value < 0 { b"\"-" } else { b"\"" });
    let end = put_uint(room, start, value.unsigned_abs());
    room[end] = b'"';
    end + 1
}
