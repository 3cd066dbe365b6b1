//! Everything around the events: the top-level object, its other values, and how the file ends.

use std::collections::VecDeque;

use memchr::memmem;
use tracereel_dialects::{facts, kineto, kokkos};
use tracereel_json::{Repair, Stop, skip_space};
use tracereel_model::{
    Batch, Digester, Ending, Error, ErrorKind, NotATrace, Property, Result, Severity, limits,
};

use super::End;
use super::assemble::Assembler;
use super::boundary::{own_keys, skip_separator, starts_event};
use super::member::{Member, events_key_after};
use super::parser::Parser;

const MISSING_BRACKETS: &str = "missing closing brackets";
const CUT_SHORT: &str = "the file is cut short";

/// Where the text starts, after any byte-order mark and white space.
pub fn content_start(text: &[u8]) -> usize {
    skip_space(
        text,
        if text.starts_with("\u{feff}".as_bytes()) {
            3
        } else {
            0
        },
    )
}

/// Where the array of events seems to end, given that no further event follows `start`.
pub fn array_end(text: &[u8], start: usize) -> usize {
    let closes = |&at: &usize| text[start] != b'{' || text[..at].trim_ascii_end().ends_with(b"}");
    let is_outermost = |&at: &usize| {
        let rest = text[at + 1..].trim_ascii();
        rest.is_empty() || rest == b"}" || (rest.starts_with(b",") && rest.ends_with(b"}"))
    };
    memchr::memchr_iter(b']', &text[start..])
        .map(|at| start + at)
        .filter(closes)
        .find(is_outermost)
        .unwrap_or(text.len())
}

/// What the start of a file tells about all of it.
#[derive(Clone, Copy)]
pub struct Framing {
    /// Events follow one another with nothing around them.
    pub is_lines: bool,
    /// Events are in an array in an object.
    pub is_object: bool,
    pub in_nanoseconds: bool,
}

impl Framing {
    pub fn of(head: &[u8]) -> Result<Self> {
        let content = &head[content_start(head)..];
        let is_bare_array = content.starts_with(b"[");
        if !super::looks_like_json(head)
            || (is_bare_array
                && !super::is_blank_json(head)
                && memmem::find(content, b"\"ph\"").is_none())
        {
            return Err(ErrorKind::NotATrace(NotATrace::OtherJson).into());
        }
        // The Kokkos connector writes nanoseconds, as strings.
        let first_event = &content[..content.len().min(16 << 10)];
        let first_event = &first_event[..memmem::find_iter(first_event, b"\"ph\"")
            .nth(2)
            .unwrap_or(first_event.len())];
        let member = |key: &str| {
            let after = &first_event[memmem::find(first_event, key.as_bytes())? + key.len()..];
            Some(
                after
                    .trim_ascii_start()
                    .strip_prefix(b":")?
                    .trim_ascii_start(),
            )
        };
        let is_kokkos = |value: &[u8]| {
            let category = value
                .strip_prefix(b"\"")
                .and_then(|rest| rest.split(|&byte| byte == b'"').next());
            category.is_some_and(|category| {
                kokkos::activity_of(&String::from_utf8_lossy(category)).is_some()
            })
        };
        let in_nanoseconds = is_bare_array
            && member("\"cat\"").is_some_and(is_kokkos)
            && member("\"ts\"").is_some_and(|ts| ts.starts_with(b"\""));
        let mut has_events = false;
        let first_end = own_keys(content, |key| has_events |= key == b"traceEvents").ok();
        let is_followed =
            first_end.is_some_and(|end| starts_event(&content[skip_separator(content, end)..]));
        let is_lines = !is_bare_array && !has_events && (is_followed || starts_event(content));
        Ok(Self {
            is_lines,
            is_object: !is_bare_array && !is_lines,
            in_nanoseconds,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    /// In the top-level object, before a key.
    Members {
        is_first: bool,
    },
    Events {
        is_first: bool,
    },
    /// After the top-level value.
    Over,
    /// In text that nothing can be made of.
    Rubbish,
}

pub struct Document {
    framing: Framing,
    state: State,
    is_trace: bool,
    assembler: Assembler,
    /// Of the text that has been understood.
    digester: Digester,
    /// The batches that are complete.
    pub ready: VecDeque<Batch>,
    /// Text that has been read but not yet understood, and where it starts in the input.
    pending: Vec<u8>,
    offset: u64,
    /// How long `pending` must be before it is tried again, so that a huge value takes linear time.
    retry_at: usize,
}

impl Document {
    pub fn new(framing: Framing, expected_bytes: usize) -> Self {
        let mut assembler = Assembler::default();
        assembler.expected_bytes = expected_bytes;
        assembler.facts.source = Some(crate::FORMAT.to_owned());
        if framing.in_nanoseconds {
            assembler
                .notes()
                .remark("times are read as nanoseconds, as the Kokkos connector writes them");
        }
        Self {
            framing,
            state: State::Start,
            is_trace: false,
            assembler,
            digester: Digester::default(),
            ready: VecDeque::new(),
            pending: Vec::new(),
            offset: 0,
            retry_at: 0,
        }
    }

    /// Takes the next piece. `guess` tells how far `parser` got in it, if it took it for events.
    pub fn take(
        &mut self,
        parser: &mut Parser,
        mut piece: &[u8],
        guess: Option<usize>,
        end: Option<End>,
    ) -> Result<()> {
        if let Some(parsed) = guess
            .filter(|_| self.pending.is_empty() && self.state == State::Events { is_first: false })
        {
            self.assembler.append(parser, piece, self.offset);
            self.pass(&piece[..parsed]);
            piece = &piece[parsed..];
        }
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(piece);
        if end.is_some() || pending.len() >= self.retry_at.max(1) {
            let mut at = 0;
            while let Some(length) = self.step(parser, &pending[at..], end.is_some())? {
                self.pass(&pending[at..at + length]);
                at += length;
            }
            pending.drain(..at);
            self.retry_at = (2 * pending.len()).min(limits::VALUE_BYTES + 1);
            if pending.len() > limits::VALUE_BYTES {
                return Err(Error::limit(
                    "the size in bytes of one event or top-level value",
                    limits::VALUE_BYTES,
                )
                .at(self.offset));
            }
        }
        self.pending = pending;
        if let Some(end) = end {
            let ending = self.finish(end)?;
            self.end_batch(Some(ending));
        }
        Ok(())
    }

    /// Moves past text that the assembler has been given.
    fn pass(&mut self, text: &[u8]) {
        self.digester.add(text);
        self.offset += text.len() as u64;
        if self.assembler.is_full() {
            self.end_batch(None);
        }
    }

    fn end_batch(&mut self, ending: Option<Ending>) {
        self.ready
            .push_back(self.assembler.take(self.digester.checkpoint(ending)));
    }

    fn finish(&mut self, end: End) -> Result<Ending> {
        let (rest, offset) = (std::mem::take(&mut self.pending), self.offset);
        let unread = skip_separator(&rest, 0);
        let is_closed = matches!(self.state, State::Over | State::Rubbish);
        if !self.is_trace
            && (is_closed
                || self
                    .assembler
                    .properties
                    .iter()
                    .all(|property| property.key != kineto::SCHEMA_VERSION))
        {
            return Err(match is_closed {
                true => ErrorKind::NotATrace(NotATrace::OtherJson).into(),
                false => Error::invalid("the JSON is cut short before any traceEvents array"),
            });
        }
        self.assembler.keep(&rest);
        self.digester.add(&rest);
        // The format lets an array stay open, so that a crashing program leaves a usable trace.
        let lacks_only_brackets = unread == rest.len() && self.is_trace && end == End::Whole;
        if !is_closed && !lacks_only_brackets || end == End::Cut {
            self.assembler
                .notes()
                .count_at(Severity::Damaged, CUT_SHORT, offset + unread as u64);
            Ok(Ending::Open)
        } else if !is_closed && !self.framing.is_lines {
            let severity = if self.framing.is_object {
                Severity::Repaired
            } else {
                Severity::Remark
            };
            self.assembler
                .notes()
                .count_at(severity, MISSING_BRACKETS, offset + unread as u64);
            Ok(Ending::Open)
        } else {
            Ok(Ending::Closed)
        }
    }

    /// Takes in what it can from the start of `text`, and tells how much. `None` if it needs more.
    fn step(&mut self, parser: &mut Parser, text: &[u8], is_last: bool) -> Result<Option<usize>> {
        let (length, state) = match self.state {
            _ if text.is_empty() => return Ok(None),
            State::Start => {
                let start = content_start(text);

                self.is_trace = !self.framing.is_object;
                let state = if self.framing.is_object {
                    State::Members { is_first: true }
                } else {
                    State::Events { is_first: true }
                };
                (start + usize::from(!self.framing.is_lines), state)
            }
            State::Events { is_first } => {
                let parsed = parser
                    .parse(text, is_first, is_last)
                    .map_err(|error| Error {
                        offset: error.offset.map(|at| self.offset + at),
                        ..error
                    })?;
                if parsed > 0 {
                    self.assembler.append(parser, text, self.offset);
                    self.state = State::Events { is_first: false };
                    return Ok(Some(parsed));
                }
                let close = skip_separator(text, 0);
                match text.get(close) {
                    Some(b']') if !self.framing.is_lines => self.check_commas(&text[..close], 0),
                    Some(b'"' | b'}') if is_last && self.framing.is_object => {
                        self.assembler.notes().count_at(
                            Severity::Repaired,
                            MISSING_BRACKETS,
                            self.offset + close as u64,
                        );
                        return Ok(self.keep(&text[..close], State::Members { is_first: true }));
                    }
                    _ => return Ok(None),
                }
                (
                    close + 1,
                    if self.framing.is_object {
                        State::Members { is_first: false }
                    } else {
                        State::Over
                    },
                )
            }
            State::Members { .. } | State::Over
                if self.is_trace
                    && starts_event(&text[skip_separator(text, 0)..])
                    && text.trim_ascii_start().starts_with(b",") =>
            {
                self.assembler.notes().count_at(
                    Severity::Repaired,
                    "stray closing brackets",
                    self.offset.saturating_sub(1),
                );
                (0, State::Events { is_first: false })
            }
            State::Members { is_first } => return self.member(text, is_first, is_last),
            State::Over if skip_space(text, 0) < text.len() => {
                let offset = self.offset + skip_space(text, 0) as u64;
                self.assembler.notes().count_at(
                    Severity::Damaged,
                    "text after the end of the trace",
                    offset,
                );
                (text.len(), State::Rubbish)
            }
            state => (text.len(), state),
        };
        Ok(self.keep(&text[..length], state))
    }

    fn keep(&mut self, text: &[u8], then: State) -> Option<usize> {
        self.assembler.keep(text);
        self.state = then;
        Some(text.len())
    }

    fn repair(&mut self, repair: Repair, at: usize) {
        self.assembler.notes().count_at(
            Severity::Repaired,
            repair.describe(),
            self.offset + at as u64,
        );
    }

    fn check_commas(&mut self, separator: &[u8], expected: usize) {
        match memchr::memchr_iter(b',', separator).nth(expected) {
            Some(at) => self.repair(Repair::StrayComma, at),
            None if expected > 0 && !separator.contains(&b',') => {
                self.repair(Repair::MissingComma, 0)
            }
            None => {}
        }
    }

    fn member(&mut self, text: &[u8], is_first: bool, is_last: bool) -> Result<Option<usize>> {
        let start = skip_separator(text, 0);
        if text.get(start) == Some(&b'}') {
            self.check_commas(&text[..start], 0);
            return Ok(self.keep(&text[..=start], State::Over));
        }
        let after_member = State::Members { is_first: false };
        let member = match Member::scan(text, start, is_last, self.is_trace) {
            Ok(member) => member,
            Err(Stop::Incomplete) => return Ok(None),
            Err(stop) => {
                stop.limit()
                    .map_or(Ok(()), |error| Err(error.at(self.offset + start as u64)))?;
                let offset = self.offset + start as u64;
                self.assembler.notes().count_at(
                    Severity::Damaged,
                    "top-level values that cannot be understood",
                    offset,
                );
                return Ok(match events_key_after(text, start) {
                    Some(resume) => self.keep(&text[..resume], State::Members { is_first: true }),
                    None => self.keep(text, State::Rubbish),
                });
            }
        };
        self.check_commas(&text[..start], usize::from(!is_first));
        member
            .repairs
            .iter()
            .for_each(|&(repair, at)| self.repair(repair, at));
        let Some(json) = member.json else {
            self.is_trace = true;
            return Ok(self.keep(&text[..member.end], State::Events { is_first: true }));
        };
        self.keep(&text[..member.value_start], after_member);
        let property = Property {
            key: member.key,
            json,
        };
        facts::learn(&mut self.assembler.facts, &property);
        self.assembler
            .keep_property(property, &text[member.value_start..member.end]);
        Ok(Some(member.end))
    }
}
