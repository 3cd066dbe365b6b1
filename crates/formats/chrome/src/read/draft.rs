//! The values that vary: those of the event in hand, after those of the events before it.

use std::ops::Range;

use tracereel_json::number::{read_any_slot, read_slot};
use tracereel_json::{TokenKind, scan, strict_string_end};

use super::class::{Class, Found, Policy};
use super::time::TimeReader;

/// Nesting that is far from the limit, even if maps and lists each have this much.
pub const SHALLOW: usize = 32;

/// An event, less its slots.
#[derive(Clone, Copy)]
pub struct Row {
    pub start: i64,
    pub duration: i64,
    pub site: u32,
    pub slot_end: u32,
    pub start_form: u8,
    pub duration_form: u8,
}

pub struct Draft {
    pub start: TimeReader,
    pub duration: TimeReader,
    pub slots: Vec<i64>,
    pub odd_times: Vec<u8>,
    /// How many slots and odd times belong to finished events.
    finished_slots: usize,
    finished_odd_times: usize,
}

/// A state to go back to.
pub struct Mark {
    start: TimeReader,
    duration: TimeReader,
    slots: usize,
    odd_times: usize,
}

impl Draft {
    pub fn new(in_nanoseconds: bool) -> Self {
        let time = TimeReader::new(in_nanoseconds);
        Self {
            start: time,
            duration: time,
            slots: Vec::new(),
            odd_times: Vec::new(),
            finished_slots: 0,
            finished_odd_times: 0,
        }
    }

    /// Forgets every event, and keeps the memory.
    pub fn clear(&mut self, in_nanoseconds: bool) {
        self.start = TimeReader::new(in_nanoseconds);
        self.duration = TimeReader::new(in_nanoseconds);
        self.finished_slots = 0;
        self.finished_odd_times = 0;
        self.begin();
    }

    /// Forgets whatever a failed attempt read.
    #[inline(always)]
    pub fn begin(&mut self) {
        self.slots.truncate(self.finished_slots);
        self.odd_times.truncate(self.finished_odd_times);
        self.start.clear();
        self.duration.clear();
    }

    /// Accepts what has been read as an event of `site`.
    #[inline(always)]
    pub fn finish(&mut self, site: u32) -> Row {
        self.start.commit();
        self.duration.commit();
        self.finished_slots = self.slots.len();
        self.finished_odd_times = self.odd_times.len();
        Row {
            start: self.start.ns,
            duration: self.duration.ns,
            site,
            slot_end: self.slots.len() as u32,
            start_form: self.start.form,
            duration_form: self.duration.form,
        }
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark {
            start: self.start,
            duration: self.duration,
            slots: self.slots.len(),
            odd_times: self.odd_times.len(),
        }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.start = mark.start;
        self.duration = mark.duration;
        self.slots.truncate(mark.slots);
        self.odd_times.truncate(mark.odd_times);
    }

    /// Reads a value of a class that varies, and tells where it ends.
    #[inline(never)]
    pub fn read_as(&mut self, class: Class, text: &[u8], at: usize) -> Option<usize> {
        match class {
            Class::Slot(slot_type) => {
                let (bits, end) = read_slot(slot_type, text, at)?;
                self.slots.push(bits);
                Some(end)
            }
            Class::Start => self.start.read(text, at, &mut self.odd_times),
            Class::Duration => self.duration.read(text, at, &mut self.odd_times),
            Class::QuotedStart => self.read_quoted(Class::Start, text, at),
            Class::QuotedDuration => self.read_quoted(Class::Duration, text, at),
            Class::Phase | Class::Text | Class::Constant | Class::End => None,
        }
    }

    /// Reads a time of the class `bare` between quotes, and tells where they end.
    fn read_quoted(&mut self, bare: Class, text: &[u8], at: usize) -> Option<usize> {
        if text.get(at) != Some(&b'"') {
            return None;
        }
        let mark = self.mark();
        match self.read_as(bare, text, at + 1) {
            Some(end) if text.get(end) == Some(&b'"') => Some(end + 1),
            _ => {
                self.rewind(mark);
                None
            }
        }
    }

    /// Reads the valid JSON value at `at`, unless it is a map.
    #[inline(always)]
    pub fn read(&mut self, policy: Policy, text: &[u8], at: usize) -> Option<Found> {
        let first = *text.get(at)?;
        let found = |class, end| {
            Some(Found {
                class,
                span: at..end,
            })
        };
        match policy {
            Policy::Start | Policy::Duration => {
                let class = match policy {
                    Policy::Start if first == b'"' => Class::QuotedStart,
                    Policy::Start => Class::Start,
                    _ if first == b'"' => Class::QuotedDuration,
                    _ => Class::Duration,
                };
                if let Some(end) = self.read_as(class, text, at) {
                    return found(class, end);
                }
            }
            Policy::Free if first != b'[' => {
                if let Some((slot_type, bits, end)) = read_any_slot(text, at) {
                    self.slots.push(bits);
                    return found(Class::Slot(slot_type), end);
                }
            }
            Policy::Phase => {
                // The printable characters that need no escape.
                if let Some([b'"', b'#'..=b'[' | b']'..=b'~', b'"']) = text.get(at..at + 3) {
                    return found(Class::Phase, at + 3);
                }
            }
            _ => {}
        }
        match first {
            b'"' => found(Class::Text, strict_string_end(text, at).ok()?),
            b'{' | ..=b' ' => None,
            _ => found(Class::Constant, shallow_value_end(text, at)?),
        }
    }

    /// Reads a value that the tokenizer has delimited, and that need not be valid JSON.
    pub fn read_span(&mut self, policy: Policy, text: &[u8], span: Range<usize>) -> Class {
        let mark = self.mark();
        if let Some(found) = self.read(policy, text, span.start)
            && found.span == span
        {
            return found.class;
        }
        self.rewind(mark);
        let raw = &text[span];
        let time = match policy {
            Policy::Start => self
                .start
                .read_verbatim(raw, &mut self.odd_times)
                .map(|()| Class::Start),
            Policy::Duration => self
                .duration
                .read_verbatim(raw, &mut self.odd_times)
                .map(|()| Class::Duration),
            _ => None,
        };
        match time {
            Some(class) => class,
            None if raw.starts_with(b"\"") => Class::Text,
            None => Class::Constant,
        }
    }
}

/// Where the value at `at` ends, unless it is deep.
/// Near the limits, only the tokenizer knows enough of the whole event.
#[inline(always)]
fn shallow_value_end(text: &[u8], at: usize) -> Option<usize> {
    let mut depth = 0;
    let mut deepest = 0;
    let end = scan(text, at, |token| match token.kind {
        TokenKind::OpenList | TokenKind::OpenMap => {
            depth += 1;
            deepest = deepest.max(depth);
        }
        TokenKind::Close => depth -= 1,
        _ => {}
    });
    if deepest > SHALLOW {
        return None;
    }
    end.ok()
}
