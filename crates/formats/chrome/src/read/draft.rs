//! The values that vary: those of the event in hand, after those of the events before it.

use std::ops::Range;

use tracereel_json::number::{quoted, read_any_slot, read_slot};
use tracereel_json::{TokenKind, scan, strict_string_end};

use super::shape::{Class, Policy};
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
    finished: (usize, usize),
}

/// A state to go back to.
pub struct Mark(TimeReader, TimeReader, usize, usize);

impl Draft {
    pub fn new(in_nanoseconds: bool) -> Self {
        let time = TimeReader::new(in_nanoseconds);
        Self {
            start: time,
            duration: time,
            slots: Vec::new(),
            odd_times: Vec::new(),
            finished: (0, 0),
        }
    }

    /// Forgets every event, and keeps the memory.
    pub fn clear(&mut self, in_nanoseconds: bool) {
        (self.start, self.duration, self.finished) = (
            TimeReader::new(in_nanoseconds),
            TimeReader::new(in_nanoseconds),
            (0, 0),
        );
        self.begin();
    }

    /// Forgets whatever a failed attempt read.
    #[inline(always)]
    pub fn begin(&mut self) {
        self.slots.truncate(self.finished.0);
        self.odd_times.truncate(self.finished.1);
        self.start.clear();
        self.duration.clear();
    }

    #[inline(always)]
    pub fn finish(&mut self, site: u32) -> Row {
        let ((start, start_form), (duration, duration_form)) =
            (self.start.commit(), self.duration.commit());
        self.finished = (self.slots.len(), self.odd_times.len());
        Row {
            start,
            duration,
            site,
            slot_end: self.slots.len() as u32,
            start_form,
            duration_form,
        }
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark(
            self.start,
            self.duration,
            self.slots.len(),
            self.odd_times.len(),
        )
    }

    pub fn rewind(&mut self, Mark(start, duration, slots, odd_times): Mark) {
        (self.start, self.duration) = (start, duration);
        self.slots.truncate(slots);
        self.odd_times.truncate(odd_times);
    }

    /// Reads a value of a class that varies, and tells where it ends.
    #[inline(never)]
    pub fn read_as(&mut self, class: Class, text: &[u8], at: usize) -> Option<usize> {
        match class {
            Class::Slot(slot_type) => {
                read_slot(slot_type, text, at).map(|(bits, end)| (self.slots.push(bits), end).1)
            }
            Class::Start => self.start.read(text, at, &mut self.odd_times),
            Class::Duration => self.duration.read(text, at, &mut self.odd_times),
            _ => {
                let (mark, bare) = (
                    self.mark(),
                    if class == Class::QuotedStart {
                        Class::Start
                    } else {
                        Class::Duration
                    },
                );
                let end = quoted(text, at, |text, at| {
                    Some(((), self.read_as(bare, text, at)?))
                });
                end.map(|((), end)| end)
                    .or_else(|| (self.rewind(mark), None).1)
            }
        }
    }

    /// Reads the valid JSON value at `at`, unless it is a map, and tells its class and where it ends.
    #[inline(always)]
    pub fn read(&mut self, policy: Policy, text: &[u8], at: usize) -> Option<(Class, usize)> {
        let first = *text.get(at)?;
        let mut time = |bare, in_quotes| {
            let class = if first == b'"' { in_quotes } else { bare };
            self.read_as(class, text, at).map(|end| (class, end))
        };
        let typed = match policy {
            Policy::Start => time(Class::Start, Class::QuotedStart),
            Policy::Duration => time(Class::Duration, Class::QuotedDuration),
            Policy::Free if first != b'[' => {
                read_any_slot(text, at).map(|(slot_type, bits, end)| {
                    (self.slots.push(bits), (Class::Slot(slot_type), end)).1
                })
            }
            Policy::Phase => matches!(
                text.get(at..at + 3),
                Some([b'"', b'#'..=b'[' | b']'..=b'~', b'"'])
            )
            .then_some((Class::Phase, at + 3)),
            _ => None,
        };
        match first {
            _ if typed.is_some() => typed,
            b'"' => Some((Class::Text, strict_string_end(text, at).ok()?)),
            b'{' | ..=b' ' => None,
            _ => {
                // Near the limits, only the tokenizer knows enough of the whole event.
                let (mut depth, mut deepest) = (0, 0);
                let end = scan(text, at, |token| match token.kind {
                    TokenKind::OpenList | TokenKind::OpenMap => {
                        (depth, deepest) = (depth + 1, deepest.max(depth + 1))
                    }
                    TokenKind::Close => depth -= 1,
                    _ => {}
                });
                Some((Class::Constant, end.ok().filter(|_| deepest <= SHALLOW)?))
            }
        }
    }

    /// Reads a value that the tokenizer has delimited, and that need not be valid JSON.
    pub fn read_span(&mut self, policy: Policy, text: &[u8], span: Range<usize>) -> Class {
        let mark = self.mark();
        if let Some((class, _)) = self
            .read(policy, text, span.start)
            .filter(|&(_, end)| end == span.end)
        {
            return class;
        }
        self.rewind(mark);
        let raw = &text[span];
        match policy {
            Policy::Start if self.start.read_verbatim(raw, &mut self.odd_times).is_some() => {
                Class::Start
            }
            Policy::Duration
                if self
                    .duration
                    .read_verbatim(raw, &mut self.odd_times)
                    .is_some() =>
            {
                Class::Duration
            }
            _ if raw.starts_with(b"\"") => Class::Text,
            _ => Class::Constant,
        }
    }
}
