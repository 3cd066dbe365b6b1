//! Reads `ts` and `dur`, and notes how each was written.

use tracereel_json::number::{ends_at, read_int, read_microseconds, read_scaled};
use tracereel_model::bytes::put_counted;

use crate::spelling::form;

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
        Self { in_nanoseconds, decimals: 0, ns: 0, form: if in_nanoseconds { form::NANOSECONDS } else { 0 } }
    }

    /// Stands for an event that has no such time.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.ns = 0;
        self.form = if self.in_nanoseconds { form::NANOSECONDS } else { self.decimals };
    }

    /// Accepts the time last read as part of an event.
    #[inline(always)]
    pub fn commit(&mut self) -> (i64, u8) {
        self.decimals = if self.form < form::FINER { self.form } else { self.decimals };
        (self.ns, self.form)
    }

    /// Reads the time at `at`, and tells where it ends.
    #[inline(always)]
    pub fn read(&mut self, text: &[u8], at: usize, odd_times: &mut Vec<u8>) -> Option<usize> {
        match read_microseconds(text, at) {
            Some((time, end)) if !self.in_nanoseconds && ends_at(text, end) => {
                self.ns = time.ns;
                if time.decimals > 3 {
                    self.form = form::FINER;
                    put_counted(odd_times, &text[end + 3 - time.decimals..end]);
                } else {
                    let decimals = time.decimals as u8;
                    self.form = if time.is_padded { decimals } else { decimals.min(self.decimals) };
                }
                Some(end)
            }
            _ => self.read_unusual(text, at, odd_times),
        }
    }

    #[inline(never)]
    fn read_unusual(&mut self, text: &[u8], at: usize, odd_times: &mut Vec<u8>) -> Option<usize> {
        if let Some((ns, end)) =
            read_int(text, at).filter(|&(_, end)| self.in_nanoseconds && ends_at(text, end))
        {
            (self.ns, self.form) = (ns, form::NANOSECONDS);
            return Some(end);
        }
        let end =
            tracereel_json::scan(text, at, drop).ok().filter(|_| matches!(text[at], b'-' | b'0'..=b'9'))?;
        self.read_verbatim(&text[at..end], odd_times).map(|()| end)
    }

    /// Reads all of `raw` as a time, however it is written.
    pub fn read_verbatim(&mut self, raw: &[u8], odd_times: &mut Vec<u8>) -> Option<()> {
        // Kineto writes minus one and a half as `-1.-500`.
        let number = match str::from_utf8(raw).ok()?.split_once(".-") {
            Some((whole, fraction)) => format!("-{}.{fraction:0>3}", whole.trim_start_matches('-')),
            None => str::from_utf8(raw).ok()?.to_owned(),
        };
        (self.ns, self.form) =
            (read_scaled(&number, if self.in_nanoseconds { 0 } else { 3 })?, form::VERBATIM);
        put_counted(odd_times, raw);
        Some(())
    }
}
