//! Runs of decimal digits to and from numbers, a word at a time.

use crate::word::{HIGH_BITS, repeated, word_at};

/// The bytes from where a number starts, enough for any that the quick readers take.
pub type Lookahead = [u8; 32];

/// Turns a word of digits from characters to numbers, and back.
pub const ZEROS: u64 = repeated(b'0');
/// Carries into the top bit of each byte that is above 9.
pub const PAST_NINE: u64 = repeated(0x80 - 10);
/// The powers of ten that fit 64 bits.
pub const POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < 20 {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// A run of digits.
pub struct Digits {
    pub value: u64,
    pub count: usize,
}

/// Up to eight digits at `at`.
#[inline(always)]
pub fn eight_digits(text: &[u8], at: usize) -> Digits {
    let digits = word_at(text, at) ^ ZEROS;
    let others = (digits.wrapping_add(PAST_NINE) | digits) & HIGH_BITS;
    let count = others.trailing_zeros() / 8;
    // With zeros in front to make eight, each multiplication joins neighbours.
    let singles = digits.unbounded_shl(64 - 8 * count);
    let pairs = (singles.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Digits {
        value: fours.wrapping_mul(10_000 << 32 | 1) >> 32,
        count: count as usize,
    }
}

/// The digits at `at`, if they fit 64 bits.
#[inline(always)]
pub fn all_digits(text: &[u8], at: usize) -> Option<Digits> {
    let high = eight_digits(text, at);
    if high.count < 8 {
        return Some(high);
    }
    let middle = eight_digits(text, at + 8);
    let value = high.value * POWERS[middle.count] + middle.value;
    if middle.count < 8 {
        return Some(Digits {
            value,
            count: 8 + middle.count,
        });
    }
    let low = eight_digits(text, at + 16);
    if low.count >= 8 {
        return None;
    }
    let value = value
        .checked_mul(POWERS[low.count])?
        .checked_add(low.value)?;
    Some(Digits {
        value,
        count: 16 + low.count,
    })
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
pub fn spread(value: u32) -> u64 {
    u64::from(FOUR_DIGITS[(value / 10_000) as usize])
        | u64::from(FOUR_DIGITS[(value % 10_000) as usize]) << 32
}
