//! Reads an ordinary time without a loop or a bounds check.

use super::digits::{Lookahead, PAST_NINE, POWERS, ZEROS, eight_digits};
use crate::word::{HIGH_BITS, word_at};

/// From here up, the nanoseconds might not fit.
const TOO_MANY_MICROSECONDS: u64 = i64::MAX as u64 / 1000;
/// The bytes of a word that hold three decimals.
const THREE_BYTES: u32 = 0x00ff_ffff;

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
pub fn read_microseconds(ahead: &Lookahead) -> Option<(Microseconds, usize)> {
    // The remainders below change nothing, but show the compiler that the indexes are in bounds.
    let high = eight_digits(ahead, 0);
    let mut whole = high.value;
    let mut point = high.count;
    if point == 8 {
        let low = eight_digits(ahead, 8);
        whole = whole * POWERS[low.count % 16] + low.value;
        point = 8 + low.count % 16;
    }
    if point == 0 || (point > 1 && ahead[0] == b'0') || whole >= TOO_MANY_MICROSECONDS {
        return None;
    }
    let ns = whole as i64 * 1000;
    let word = word_at(ahead, point % 24);
    if word as u8 != b'.' {
        let time = Microseconds {
            ns,
            decimals: 0,
            is_padded: false,
        };
        return Some((time, point));
    }

    let digits = (word >> 8) as u32 ^ ZEROS as u32;
    let others = (digits.wrapping_add(PAST_NINE as u32 & THREE_BYTES) | digits) & HIGH_BITS as u32;
    // The fourth byte ends the decimals, whatever it is.
    let decimals = (others | 1 << 31).trailing_zeros() / 8;
    let last_decimal = decimals.checked_sub(1)?;
    let kept = digits & ((1 << (8 * decimals)) - 1);
    let fraction = (kept & 0xff) * 100 + (kept >> 8 & 0xff) * 10 + (kept >> 16);
    let time = Microseconds {
        ns: ns + i64::from(fraction),
        decimals: decimals as u8,
        is_padded: kept >> (8 * last_decimal) == 0,
    };
    Some((time, point + 1 + decimals as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(Microseconds, usize)> {
        read_microseconds(format!("{text:32}").as_bytes().first_chunk().unwrap())
    }

    #[test]
    fn up_to_three_decimals_are_read() {
        let (time, length) = read("1712345678901234.50").unwrap();
        assert_eq!(time.ns, 1_712_345_678_901_234_500);
        assert!(time.decimals == 2 && time.is_padded);
        assert_eq!(length, 19);
        assert!(matches!(read("1.2345"), Some((_, 5))));
        assert!(
            ["-1", "01", "1.", ".5"]
                .iter()
                .all(|text| read(text).is_none())
        );
    }
}
