//! Prints one column of times.

use super::digits::{ZEROS, spread};
use super::print::{EIGHT_DIGITS, Room, put_uint, put_word};

/// Of the last eight digits of the nanoseconds, this many come before the point.
const WHOLE_DIGITS: usize = 5;
const DECIMALS: u8 = 3;
/// Room for a sign and all but the last eight digits of 64 bits.
const LEADING_BYTES: usize = 16;
/// A base that is above every positive time, so that the next time gets its own.
const NO_BASE: u64 = 1 << 63;

/// Prints nanoseconds as microseconds. It remembers the leading digits, which seldom change.
#[derive(Clone, Copy, Default)]
pub struct TimePrinter {
    /// The last time printed, less its last eight digits, and the text of the digits before those.
    base: u64,
    text: [u8; LEADING_BYTES],
    length: usize,
    /// Whether the text is more than a sign, so that zeros after it count.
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
        room[..LEADING_BYTES].copy_from_slice(&self.text);
        // The minimum changes nothing, but spares a bounds check.
        let digits = spread(low.min(EIGHT_DIGITS - 1) as u32);
        let point = if self.has_digits {
            put_word(room, self.length, digits | ZEROS);
            self.length + WHOLE_DIGITS
        } else {
            // The digit before the point stays even if it is 0.
            let zeros = (digits | 1 << (8 * (WHOLE_DIGITS - 1))).trailing_zeros() / 8;
            put_word(room, self.length, (digits | ZEROS) >> (8 * zeros));
            self.length + WHOLE_DIGITS - zeros as usize
        };
        let fraction = digits >> (8 * WHOLE_DIGITS);
        put_word(
            room,
            point,
            fraction << 8 | u64::from(u32::from_le_bytes(*b".000")),
        );
        if decimals == DECIMALS {
            return point + ".000".len();
        }
        // The first decimal is in the lowest byte, so zeros at the end make the word smaller.
        let needed = usize::from(fraction > 0)
            + usize::from(fraction > 0xff)
            + usize::from(fraction > 0xffff);
        let decimals = needed.max(usize::from(decimals % (DECIMALS + 1)));
        point + decimals + usize::from(decimals > 0)
    }

    /// Makes the leading digits those of `ns`, and gives its last eight.
    #[inline(never)]
    fn rebase(&mut self, ns: i64) -> u64 {
        let high = ns.unsigned_abs() / EIGHT_DIGITS;
        let mut room = [b'-'; _];
        self.length = if high > 0 {
            put_uint(&mut room, usize::from(ns < 0), high)
        } else {
            usize::from(ns < 0)
        };
        self.text.copy_from_slice(&room[..LEADING_BYTES]);
        self.has_digits = high > 0;
        self.base = if ns < 0 { NO_BASE } else { high * EIGHT_DIGITS };
        ns.unsigned_abs() % EIGHT_DIGITS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_prints_the_same_whatever_came_before() {
        let mut printer = TimePrinter::default();
        let mut print = |ns, decimals| {
            let mut room = [0; _];
            let length = printer.put(&mut room, ns, decimals);
            String::from_utf8(room[..length].to_vec()).unwrap()
        };
        assert_eq!(print(0, 0), "0");
        assert_eq!(print(700_000_010, 0), "700000.01");
        assert_eq!(print(700_001_000, 3), "700001.000");
        assert_eq!(print(-1_500, 2), "-1.50");
        assert_eq!(print(1, 1), "0.001");
        assert_eq!(print(i64::MIN, 0), "-9223372036854775.808");
    }
}
