//! Reads `ts` and `dur`, and notes how each was written.

use tracereel_json::number::{Window, ends_at, read_int, read_microseconds, read_scaled};
use tracereel_model::bytes::put_counted;

use crate::spelling::{LONGEST_TIME, form};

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
    pub fn commit(&mut self) -> (i64, u8) {
        self.decimals = if self.form < form::FINER {
            self.form
        } else {
            self.decimals
        };
        (self.ns, self.form)
    }

    /// Reads an ordinary time, and tells its length. The caller checks what follows.
    #[inline(always)]
    pub fn read_quickly(&mut self, window: &Window) -> Option<usize> {
        let (time, length) = read_microseconds(window).filter(|_| !self.in_nanoseconds)?;
        (self.ns, self.form) = (
            time.ns,
            if time.is_padded {
                time.decimals
            } else {
                time.decimals.min(self.decimals)
            },
        );
        Some(length)
    }

    /// Reads any time that is a valid JSON number, and tells where it ends.
    pub fn read(&mut self, text: &[u8], at: usize, odd_times: &mut Vec<u8>) -> Option<usize> {
        let rest = text.get(at..)?;
        let window = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        let mut read = *self;
        let mut length = read.read_quickly(&window);
        if let Some(whole) = length
            .filter(|&length| length > 4 && window[length - 4] == b'.' && !ends_at(rest, length))
        {
            let finer = &rest[whole..][..rest[whole..]
                .iter()
                .take(LONGEST_TIME)
                .take_while(|byte| byte.is_ascii_digit())
                .count()];
            length = Some(whole + finer.len());
            if ends_at(rest, whole + finer.len()) {
                (read.ns, read.form) = (read.ns + i64::from(finer[0] >= b'5'), form::FINER);
                put_counted(odd_times, finer);
            }
        } else if let Some((ns, end)) = read_int(rest, 0).filter(|_| self.in_nanoseconds) {
            (read.ns, read.form, length) = (ns, form::NANOSECONDS, Some(end));
        }
        if let Some(length) = length.filter(|&length| ends_at(rest, length)) {
            *self = read;
            return Some(at + length);
        }
        let end = tracereel_json::scan(text, at, drop)
            .ok()
            .filter(|_| matches!(text[at], b'-' | b'0'..=b'9'))?;
        self.read_verbatim(&text[at..end], odd_times).map(|()| end)
    }

    /// Reads all of `raw` as a time, however it is written.
    pub fn read_verbatim(&mut self, raw: &[u8], odd_times: &mut Vec<u8>) -> Option<()> {
        (raw.len() <= LONGEST_TIME).then_some(())?;
        // Kineto writes minus one and a half as `-1.-500`.
        let number = match str::from_utf8(raw).ok()?.split_once(".-") {
            Some((whole, fraction)) => format!("-{}.{fraction:0>3}", whole.trim_start_matches('-')),
            None => str::from_utf8(raw).ok()?.to_owned(),
        };
        (self.ns, self.form) = (
            read_scaled(&number, if self.in_nanoseconds { 0 } else { 3 })?,
            form::VERBATIM,
        );
        put_counted(odd_times, raw);
        Some(())
    }
}
