//! Reads `ts` and `dur`, and notes how each was written.

use tracereel_json::number::{Lookahead, ends_at, read_int, read_microseconds, read_scaled};
use tracereel_model::bytes::put_counted;

use crate::spelling::{LONGEST_TIME, form};

/// A microsecond is this power of ten in nanoseconds.
const MICROSECOND_EXPONENT: i32 = 3;

/// Reads one column of times.
#[derive(Clone, Copy)]
pub struct TimeReader {
    in_nanoseconds: bool,
    /// The fewest decimals that have been written. It changes only when it has to, so that the
    /// forms of a tidy file are all the same.
    decimals: u8,
    /// The value and form of the time last read.
    pub ns: i64,
    pub form: u8,
}

impl TimeReader {
    pub fn new(in_nanoseconds: bool) -> Self {
        Self {
            in_nanoseconds,
            decimals: 0,
            ns: 0,
            form: if in_nanoseconds { form::NANOSECONDS } else { 0 },
        }
    }

    /// Stands for an event that has no such time.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.ns = 0;
        self.form = if self.in_nanoseconds {
            form::NANOSECONDS
        } else {
            self.decimals
        };
    }

    /// Accepts the time last read as part of an event.
    #[inline(always)]
    pub fn commit(&mut self) {
        if self.form <= form::THREE_DECIMALS {
            self.decimals = self.form;
        }
    }

    /// Reads an ordinary time, and tells its length. The caller checks what follows.
    #[inline(always)]
    pub fn read_quickly(&mut self, ahead: &Lookahead) -> Option<usize> {
        let (time, length) = read_microseconds(ahead)?;
        if self.in_nanoseconds {
            return None;
        }
        self.ns = time.ns;
        // Only a zero at the end shows that the producer pads to this many decimals.
        self.form = if time.is_padded {
            time.decimals
        } else {
            time.decimals.min(self.decimals)
        };
        Some(length)
    }

    /// Reads any time that is a valid JSON number, and tells where it ends.
    pub fn read(&mut self, text: &[u8], at: usize, odd_times: &mut Vec<u8>) -> Option<usize> {
        let rest = text.get(at..)?;
        let length = if self.in_nanoseconds {
            self.read_nanoseconds(rest)
        } else {
            self.read_decimal(rest, odd_times)
        };
        if let Some(length) = length {
            return Some(at + length);
        }
        let end = tracereel_json::scan(text, at, drop).ok()?;
        if !matches!(text[at], b'-' | b'0'..=b'9') {
            return None;
        }
        self.read_verbatim(&text[at..end], odd_times)?;
        Some(end)
    }

    /// Reads a whole number, and tells its length.
    fn read_nanoseconds(&mut self, text: &[u8]) -> Option<usize> {
        let (ns, length) = read_int(text, 0)?;
        if !ends_at(text, length) {
            return None;
        }
        self.ns = ns;
        self.form = form::NANOSECONDS;
        Some(length)
    }

    /// Reads microseconds without sign or exponent but with any number of decimals, and tells their length.
    fn read_decimal(&mut self, text: &[u8], odd_times: &mut Vec<u8>) -> Option<usize> {
        let ahead: Lookahead = match text.first_chunk() {
            Some(ahead) => *ahead,
            None => std::array::from_fn(|index| text.get(index).copied().unwrap_or(0)),
        };
        // A copy, so that a failure changes nothing.
        let mut read = *self;
        let mut length = read.read_quickly(&ahead)?;
        if !ends_at(text, length) {
            let has_three_decimals = matches!(text[..length], [.., b'.', _, _, _]);
            let rest = text[length..].iter().take(LONGEST_TIME);
            let count = rest.take_while(|byte| byte.is_ascii_digit()).count();
            if !has_three_decimals || !ends_at(text, length + count) {
                return None;
            }
            let finer = &text[length..length + count];
            if finer[0] >= b'5' {
                read.ns += 1;
            }
            read.form = form::FINER;
            put_counted(odd_times, finer);
            length += count;
        }
        *self = read;
        Some(length)
    }

    /// Reads all of `raw` as a time, however it is written.
    pub fn read_verbatim(&mut self, raw: &[u8], odd_times: &mut Vec<u8>) -> Option<()> {
        if raw.len() > LONGEST_TIME {
            return None;
        }
        let written = str::from_utf8(raw).ok()?;
        // Kineto writes minus one and a half as `-1.-500`.
        let number = match written.split_once(".-") {
            Some((whole, fraction)) => format!("-{}.{fraction:0>3}", whole.trim_start_matches('-')),
            None => written.to_owned(),
        };
        let shift = if self.in_nanoseconds {
            0
        } else {
            MICROSECOND_EXPONENT
        };
        self.ns = read_scaled(&number, shift)?;
        self.form = form::VERBATIM;
        put_counted(odd_times, raw);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_a_time_gets_its_form() {
        let cases = [
            ("1.5,", 1500, 0),
            ("1.50,", 1500, 2),
            ("1.00051,", 1001, form::FINER),
            ("1.0005e1,", 10_005, form::VERBATIM),
            ("-2,", -2000, form::VERBATIM),
        ];
        for (text, ns, form) in cases {
            let mut reader = TimeReader::new(false);
            assert_eq!(
                reader.read(text.as_bytes(), 0, &mut Vec::new()),
                Some(text.len() - 1)
            );
            assert_eq!(reader.ns, ns, "{text}");
            assert_eq!(reader.form, form, "{text}");
        }
    }

    #[test]
    fn a_sign_on_both_sides_of_the_point_counts_once() {
        let mut reader = TimeReader::new(false);
        reader.read_verbatim(b"-1.-50", &mut Vec::new()).unwrap();
        assert_eq!(reader.ns, -1050);
    }
}
