//! Reading and printing numbers exactly, eight digits at a time.
//!
//! Each reader accepts only the one spelling that its printer gives back.

use tracereel_model::{Decimal, SlotType};

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");
const POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < 20 {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// The eight bytes at `at`, with zeros past the end.
#[inline(always)]
pub(crate) fn word_at(text: &[u8], at: usize) -> u64 {
    match text.get(at..at + 8) {
        Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
        None => last_word(text, at),
    }
}

#[cold]
fn last_word(text: &[u8], at: usize) -> u64 {
    text.iter()
        .skip(at)
        .rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The value and count of up to eight digits at `at`.
#[inline(always)]
fn eight_digits(text: &[u8], at: usize) -> (u64, usize) {
    let digits = word_at(text, at) ^ ZEROS;
    let others = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
    let count = others.trailing_zeros() / 8;
    let value = digits.unbounded_shl(64 - 8 * count);
    let value = (value.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let value = (value.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (value.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}

/// The value and count of the digits at `at`, if they fit 64 bits.
#[inline(always)]
fn digits(text: &[u8], at: usize) -> Option<(u64, usize)> {
    let (high, count) = eight_digits(text, at);
    if count < 8 {
        return Some((high, count));
    }
    let (middle, count) = eight_digits(text, at + 8);
    let value = high * POWERS[count] + middle;
    if count < 8 {
        return Some((value, 8 + count));
    }
    let (low, count) = eight_digits(text, at + 16);
    (count < 8).then_some((
        value.checked_mul(POWERS[count])?.checked_add(low)?,
        16 + count,
    ))
}

/// An unsigned number without leading zeros, and where it ends.
#[inline(always)]
fn unsigned(text: &[u8], at: usize) -> Option<(u64, usize)> {
    let (value, count) = digits(text, at)?;
    (count == 1 || (count > 1 && text[at] != b'0')).then_some((value, at + count))
}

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
    match unsigned(text, at) {
        Some((value, end)) => Some((value.try_into().ok()?, end)),
        None => {
            let (magnitude, end) = unsigned(text, at + 1).filter(|_| text[at] == b'-')?;
            Some((signed(magnitude, true)?, end))
        }
    }
}

/// The bytes from where a number starts, enough for any that the quick readers take.
pub type Window = [u8; 32];

/// [`read_int`] for up to seven digits, which needs no bounds check.
#[inline(always)]
pub fn read_short_int(window: &Window) -> Option<(i64, usize)> {
    let (value, count) = eight_digits(window, 0);
    (count == 1 || ((2..8).contains(&count) && window[0] != b'0')).then_some((value as i64, count))
}

fn read_decimal(text: &[u8], at: usize) -> Option<(i64, usize)> {
    let is_negative = text.get(at) == Some(&b'-');
    let (whole, point) = unsigned(text, at + usize::from(is_negative))
        .filter(|&(_, end)| text.get(end) == Some(&b'.'))?;
    let (fraction, scale) = digits(text, point + 1).filter(|&(_, scale)| scale > 0)?;
    let magnitude = if whole == 0 {
        fraction
    } else {
        whole
            .checked_mul(*POWERS.get(scale)?)?
            .checked_add(fraction)?
    };
    Some((
        Decimal::new(signed(magnitude, is_negative)?, scale as u32)?.0,
        point + 1 + scale,
    ))
}

fn read_hex(text: &[u8], at: usize) -> Option<(i64, usize)> {
    let rest = text.get(at..)?.strip_prefix(b"0x")?;
    let count = rest
        .iter()
        .take(16)
        .take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        .count();
    let value = rest[..count].iter().fold(0, |value, &byte| {
        value << 4 | i64::from((byte & 15) + 9 * (byte >> 6))
    });
    (count == 1 || (count > 1 && rest[0] != b'0')).then_some((value, at + 2 + count))
}

/// What `read` finds between quotes at `at`, and where the quotes end.
#[inline(always)]
pub fn quoted<T>(
    text: &[u8],
    at: usize,
    read: impl FnOnce(&[u8], usize) -> Option<(T, usize)>,
) -> Option<(T, usize)> {
    let (value, end) = (text.get(at) == Some(&b'"')).then(|| read(text, at + 1))??;
    (text.get(end) == Some(&b'"')).then_some((value, end + 1))
}

/// The bits of a value of a known type, and where it ends. The caller checks what follows.
#[inline]
pub fn read_slot(slot_type: SlotType, text: &[u8], at: usize) -> Option<(i64, usize)> {
    match slot_type {
        SlotType::Int => read_int(text, at),
        SlotType::Uint => unsigned(text, at)
            .map(|(value, end)| (value as i64, end))
            .filter(|&(bits, _)| bits < 0),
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
        read_slot(slot_type, text, at)
            .filter(|&(_, end)| ends_at(text, end))
            .map(|(bits, end)| (slot_type, bits, end))
    };
    match text.get(at..at + 2).unwrap_or(b"00") {
        [b'"', b'0'..=b'9' | b'-'] => attempt(SlotType::Hex).or_else(|| attempt(SlotType::Digits)),
        [b'0'..=b'9' | b'-', _] => attempt(SlotType::Int)
            .or_else(|| attempt(SlotType::Decimal))
            .or_else(|| attempt(SlotType::Uint)),
        _ => None,
    }
}

/// A number of microseconds as a trace wrote it.
#[derive(Clone, Copy)]
pub struct Microseconds {
    /// Its value.
    pub ns: i64,
    /// How many digits follow the point.
    pub decimals: u8,
    /// Whether the last of them is 0.
    pub is_padded: bool,
}

/// A number of microseconds without sign or exponent, with at most 16 digits before the point and
/// 3 after, and its length. The caller checks what follows.
#[inline(always)]
pub fn read_microseconds(window: &Window) -> Option<(Microseconds, usize)> {
    let (mut whole, mut point) = eight_digits(window, 0);
    if point == 8 {
        let (low, count) = eight_digits(window, 8);
        (whole, point) = (whole * POWERS[count % 16] + low, 8 + count % 16);
    }
    if point == 0 || (point > 1 && window[0] == b'0') || whole >= i64::MAX as u64 / 1000 {
        return None;
    }
    let (ns, word) = (whole as i64 * 1000, word_at(window, point % 24));
    if word as u8 != b'.' {
        return Some((
            Microseconds {
                ns,
                decimals: 0,
                is_padded: false,
            },
            point,
        ));
    }
    let digits = (word >> 8) as u32 ^ ZEROS as u32;
    let decimals = (((digits.wrapping_add(0x0076_7676) | digits) & 0x0080_8080) | 1 << 31)
        .trailing_zeros()
        / 8;
    let kept = digits & ((1 << (8 * decimals)) - 1);
    let fraction = (kept & 0xff) * 100 + (kept >> 8 & 0xff) * 10 + (kept >> 16);
    let is_padded = kept >> (8 * decimals.checked_sub(1)?) == 0;
    Some((
        Microseconds {
            ns: ns + i64::from(fraction),
            decimals: decimals as u8,
            is_padded,
        },
        point + 1 + decimals as usize,
    ))
}

/// Any decimal number times `10^shift`, rounded to the nearest whole number without passing through a float.
pub fn read_scaled(text: &str, shift: i32) -> Option<i64> {
    let (is_negative, rest) = text
        .strip_prefix('-')
        .map_or((false, text.trim_start_matches('+')), |rest| (true, rest));
    let (mantissa, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let point =
        (whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?) + i64::from(shift)).min(400);
    let all = || whole.bytes().chain(fraction.bytes());
    if !all().all(|byte| byte.is_ascii_digit()) || all().next().is_none() {
        return None;
    }
    let Ok(point) = usize::try_from(point) else {
        return Some(0);
    };
    let mut digits = all()
        .map(|byte| i64::from(byte - b'0'))
        .chain(std::iter::repeat(0));
    let magnitude = digits.by_ref().take(point).try_fold(0i64, |value, digit| {
        value.checked_mul(10)?.checked_add(digit)
    })?;
    let magnitude = magnitude.checked_add((digits.next() >= Some(5)).into())?;
    Some(if is_negative { -magnitude } else { magnitude })
}

/// The four digits of each number below 10,000, first digit in the lowest byte.
static FOUR_DIGITS: [u32; 10_000] = {
    let mut table = [0; 10_000];
    let mut value = 0;
    while value < 10_000 {
        table[value as usize] =
            (value / 1000) | (value / 100 % 10) << 8 | (value / 10 % 10) << 16 | (value % 10) << 24;
        value += 1;
    }
    table
};

/// The eight digits of `value`, as numbers from 0 to 9, first digit in the lowest byte.
#[inline(always)]
fn spread(value: u32) -> u64 {
    u64::from(FOUR_DIGITS[(value / 10_000) as usize])
        | u64::from(FOUR_DIGITS[(value % 10_000) as usize]) << 32
}

/// Room for any number. Printers store whole words into it and tell how many bytes count, which is
/// much faster than storing exactly those.
pub type Room = [u8; 128];

const EIGHT_DIGITS: u64 = POWERS[8];

#[inline(always)]
fn put_word(room: &mut Room, at: usize, word: u64) {
    room[at % 32..][..8].copy_from_slice(&word.to_le_bytes());
}

#[inline(always)]
fn put_short(room: &mut Room, at: usize, value: u32) -> usize {
    let digits = spread(value);
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    put_word(room, at, (digits | ZEROS) >> (8 * zeros));
    at + 8 - zeros as usize
}

fn put_uint(room: &mut Room, at: usize, value: u64) -> usize {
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
    room[0] = b'-';
    put_uint(room, usize::from(value < 0), value.unsigned_abs())
}

/// Prints nanoseconds as microseconds. It remembers the leading digits, which seldom change.
#[derive(Clone, Copy, Default)]
pub struct TimePrinter {
    /// The last time printed, less its last eight digits, and the text of the digits before those.
    base: u64,
    text: [u8; 16],
    length: usize,
    has_digits: bool,
}

impl TimePrinter {
    /// Prints as few decimals as will do but at least `decimals`, and tells the length.
    #[inline(always)]
    pub fn put(&mut self, room: &mut Room, ns: i64, decimals: u8) -> usize {
        let mut low = (ns as u64).wrapping_sub(self.base);
        if low >= EIGHT_DIGITS || ns < 0 {
            low = self.rebase(ns);
        }
        room[..16].copy_from_slice(&self.text);
        let digits = spread(low.min(EIGHT_DIGITS - 1) as u32);
        let point = if self.has_digits {
            put_word(room, self.length, digits | ZEROS);
            self.length + 5
        } else {
            let zeros = (digits | 1 << 32).trailing_zeros() / 8;
            put_word(room, self.length, (digits | ZEROS) >> (8 * zeros));
            self.length + 5 - zeros as usize
        };
        let fraction = digits >> 40;
        put_word(
            room,
            point,
            fraction << 8 | u64::from(u32::from_le_bytes(*b".000")),
        );
        if decimals == 3 {
            return point + 4;
        }
        let needed = usize::from(fraction > 0)
            + usize::from(fraction > 0xff)
            + usize::from(fraction > 0xffff);
        let decimals = needed.max(usize::from(decimals & 3));
        point + decimals + usize::from(decimals > 0)
    }

    /// Makes the leading digits those of `ns`, and gives its last eight.
    #[inline(never)]
    fn rebase(&mut self, ns: i64) -> u64 {
        let (high, low) = (
            ns.unsigned_abs() / EIGHT_DIGITS,
            ns.unsigned_abs() % EIGHT_DIGITS,
        );
        let mut room = [b'-'; _];
        self.length = if high > 0 {
            put_uint(&mut room, usize::from(ns < 0), high)
        } else {
            usize::from(ns < 0)
        };
        self.text.copy_from_slice(&room[..16]);
        self.has_digits = high > 0;
        self.base = if ns < 0 { 1 << 63 } else { high * EIGHT_DIGITS };
        low
    }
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
    let mut put = |text: &[u8]| (room[..text.len()].copy_from_slice(text), text.len()).1;
    match slot_type {
        SlotType::Int => put_int(room, bits),
        SlotType::Uint => put_uint(room, 0, bits as u64),
        SlotType::Float => match f64::from_bits(bits as u64) {
            value if value.is_finite() => put(zmij::Buffer::new().format_finite(value).as_bytes()),
            value if value.is_nan() => put(b"\"nan\""),
            value => put(if value > 0.0 { b"\"inf\"" } else { b"\"-inf\"" }),
        },
        SlotType::Decimal => {
            let (mantissa, scale) = (Decimal(bits).mantissa(), Decimal(bits).scale() as usize);
            let mut digits = [0; _];
            let count = put_uint(&mut digits, 0, mantissa.unsigned_abs());
            let end = usize::from(mantissa < 0) + count.max(scale + 1);
            room[..end].fill(b'0');
            room[end - count..end].copy_from_slice(&digits[..count]);
            room[0] = if mantissa < 0 { b'-' } else { room[0] };
            room.copy_within(end - scale..end, end - scale + 1);
            room[end - scale] = b'.';
            end + usize::from(scale > 0)
        }
        SlotType::Hex => {
            let end = put(b"\"0x") + (bits as u64 | 1).ilog2() as usize / 4 + 1;
            for (nibble, digit) in room[3..end].iter_mut().rev().enumerate() {
                *digit = b"0123456789abcdef"[(bits >> (4 * nibble)) as usize & 15];
            }
            room[end] = b'"';
            end + 1
        }
        SlotType::Digits => {
            let end = put(b"\"-") - usize::from(bits >= 0);
            let end = put_uint(room, end, bits.unsigned_abs());
            room[end] = b'"';
            end + 1
        }
    }
}
