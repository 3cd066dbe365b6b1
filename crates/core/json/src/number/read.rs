//! Reads the numbers that fit a slot. Each reader gives a value and where it ends.

use tracereel_model::{Decimal, SlotType};

use super::digits::{Digits, Lookahead, POWERS, all_digits, eight_digits};

/// The hexadecimal digits of 64 bits.
const MOST_HEX_DIGITS: usize = 16;

/// An unsigned number without leading zeros, and where it ends.
#[inline(always)]
fn unsigned(text: &[u8], at: usize) -> Option<(u64, usize)> {
    let Digits { value, count } = all_digits(text, at)?;
    let is_canonical = count == 1 || (count > 1 && text[at] != b'0');
    is_canonical.then_some((value, at + count))
}

/// `None` if it does not fit, and for minus zero, which would print without its sign.
#[inline(always)]
fn signed(magnitude: u64, is_negative: bool) -> Option<i64> {
    if is_negative {
        0i64.checked_sub_unsigned(magnitude)
            .filter(|&value| value != 0)
    } else {
        magnitude.try_into().ok()
    }
}

/// A whole number, and where it ends.
#[inline(always)]
pub fn read_int(text: &[u8], at: usize) -> Option<(i64, usize)> {
    if let Some((value, end)) = unsigned(text, at) {
        return Some((value.try_into().ok()?, end));
    }
    if text.get(at) != Some(&b'-') {
        return None;
    }
    let (magnitude, end) = unsigned(text, at + 1)?;
    Some((signed(magnitude, true)?, end))
}

/// [`read_int`] for up to seven digits, which needs no bounds check.
#[inline(always)]
pub fn read_short_int(ahead: &Lookahead) -> Option<(i64, usize)> {
    let Digits { value, count } = eight_digits(ahead, 0);
    let is_canonical = count == 1 || ((2..8).contains(&count) && ahead[0] != b'0');
    is_canonical.then_some((value as i64, count))
}

fn read_decimal(text: &[u8], at: usize) -> Option<(i64, usize)> {
    let is_negative = text.get(at) == Some(&b'-');
    let (whole, point) = unsigned(text, at + usize::from(is_negative))?;
    if text.get(point) != Some(&b'.') {
        return None;
    }
    let fraction = all_digits(text, point + 1)?;
    let scale = fraction.count;
    if scale == 0 {
        return None;
    }
    // A number below 1 may have more decimals than there are powers.
    let magnitude = if whole == 0 {
        fraction.value
    } else {
        whole
            .checked_mul(*POWERS.get(scale)?)?
            .checked_add(fraction.value)?
    };
    let decimal = Decimal::new(signed(magnitude, is_negative)?, scale as u32)?;
    Some((decimal.0, point + 1 + scale))
}

fn read_hex(text: &[u8], at: usize) -> Option<(i64, usize)> {
    let rest = text.get(at..)?.strip_prefix(b"0x")?;
    let mut value = 0;
    let mut count = 0;
    for &byte in rest.iter().take(MOST_HEX_DIGITS) {
        let digit = match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'f' => byte - b'a' + 10,
            _ => break,
        };
        value = value << 4 | i64::from(digit);
        count += 1;
    }
    let is_canonical = count == 1 || (count > 1 && rest[0] != b'0');
    is_canonical.then_some((value, at + "0x".len() + count))
}

/// What `read` finds between quotes at `at`, and where the quotes end.
#[inline(always)]
pub fn quoted<T>(
    text: &[u8],
    at: usize,
    read: impl FnOnce(&[u8], usize) -> Option<(T, usize)>,
) -> Option<(T, usize)> {
    if text.get(at) != Some(&b'"') {
        return None;
    }
    let (value, end) = read(text, at + 1)?;
    (text.get(end) == Some(&b'"')).then_some((value, end + 1))
}

/// The bits of a value of a known type, and where it ends. The caller checks what follows.
#[inline]
pub fn read_slot(slot_type: SlotType, text: &[u8], at: usize) -> Option<(i64, usize)> {
    match slot_type {
        SlotType::Int => read_int(text, at),
        SlotType::Uint => {
            // Only what is too large for an `Int`, so that each number has one type.
            let (value, end) = unsigned(text, at)?;
            (value > i64::MAX as u64).then_some((value as i64, end))
        }
        SlotType::Decimal => read_decimal(text, at),
        SlotType::Hex => quoted(text, at, read_hex),
        SlotType::Digits => quoted(text, at, read_int),
        SlotType::Float => None,
    }
}

/// Whether a number that has been read up to `end` is over.
#[inline(always)]
pub fn ends_at(text: &[u8], end: usize) -> bool {
    !matches!(text.get(end), Some(b'0'..=b'9' | b'.' | b'e' | b'E'))
}

/// The type and bits of the value at `at`, if it fits a slot, and where it ends.
#[inline]
pub fn read_any_slot(text: &[u8], at: usize) -> Option<(SlotType, i64, usize)> {
    let attempt = |slot_type| {
        let (bits, end) = read_slot(slot_type, text, at)?;
        ends_at(text, end).then_some((slot_type, bits, end))
    };
    // The last byte of the text can only be a number of one digit.
    match text.get(at..at + 2).unwrap_or(b"00") {
        [b'"', b'0'..=b'9' | b'-'] => attempt(SlotType::Hex).or_else(|| attempt(SlotType::Digits)),
        [b'0'..=b'9' | b'-', _] => attempt(SlotType::Int)
            .or_else(|| attempt(SlotType::Decimal))
            .or_else(|| attempt(SlotType::Uint)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::{print_with, put_slot};

    #[test]
    fn what_fits_a_slot_prints_as_it_was_written() {
        for text in [
            "0",
            "7",
            "-12345678",
            "-9223372036854775808",
            "18446744073709551615",
            "-0.050",
            "12.5",
            "\"0x1f\"",
            "\"-31\"",
        ] {
            let (slot_type, bits, end) = read_any_slot(text.as_bytes(), 0).unwrap();
            assert_eq!(end, text.len());
            let mut printed = Vec::new();
            print_with(&mut printed, |room| put_slot(room, slot_type, bits));
            assert_eq!(printed, text.as_bytes());
        }
    }

    #[test]
    fn what_would_print_otherwise_fits_no_slot() {
        for text in [
            "-0",
            "01",
            "1.",
            "1e3",
            "18446744073709551616",
            "\"0x0f\"",
            "\"0xF\"",
        ] {
            assert_eq!(read_any_slot(text.as_bytes(), 0), None, "{text}");
        }
    }
}
