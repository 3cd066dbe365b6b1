//! Everything around the events: the top-level object, its other values, and how the file ends.

use std::collections::VecDeque;

use tracereel_dialects::{facts, kineto};
use tracereel_json::{Repair, Stop, skip_space};
use tracereel_model::{
    Batch, Digester, Ending, Error, ErrorKind, NotATrace, Property, Result, Severity, limits,
};

use super::assemble::Assembler;
use super::boundary::{skip_separator, starts_event};
use super::framing::{Framing, content_start};
use super::member::{Member, events_key_after};
use super::parser::Parser;
use super::pieces::End;

const MISSING_BRACKETS: &str = "missing closing brackets";
const CUT_SHORT: &str = "the file is cut short";

/// Where in the file the next text is.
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

/// Takes the pieces of a file in order, and makes batches of them.
pub struct Document {
    framing: Framing,
    state: State,
    /// Whether the place of the events has been found.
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
        let mut assembler = Assembler::new(expected_bytes);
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
        let follows_event =
            self.pending.is_empty() && self.state == State::Events { is_first: false };
        if let Some(parsed) = guess
            && follows_event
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

    /// Keeps what was never understood, and tells how the file ends.
    fn finish(&mut self, end: End) -> Result<Ending> {
        let is_closed = matches!(self.state, State::Over | State::Rubbish);
        if !self.is_trace {
            self.check_without_events(is_closed)?;
        }
        let rest = std::mem::take(&mut self.pending);
        let unread = skip_separator(&rest, 0);
        self.assembler.keep(&rest);
        self.digester.add(&rest);
        // The format lets an array stay open, so that a crashing program leaves a usable trace.
        let lacks_only_brackets = unread == rest.len() && self.is_trace && end == End::Whole;
        if end == End::Cut || (!is_closed && !lacks_only_brackets) {
            self.note(Severity::Damaged, CUT_SHORT, unread);
            return Ok(Ending::Open);
        }
        if is_closed || self.framing.is_lines {
            return Ok(Ending::Closed);
        }
        let severity = if self.framing.is_object {
            Severity::Repaired
        } else {
            Severity::Remark
        };
        self.note(severity, MISSING_BRACKETS, unread);
        Ok(Ending::Open)
    }

    /// An object without events passes only if it was cut short after showing that it is Kineto's.
    fn check_without_events(&self, is_closed: bool) -> Result<()> {
        if is_closed {
            return Err(ErrorKind::NotATrace(NotATrace::OtherJson).into());
        }
        let mut properties = self.assembler.properties.iter();
        if properties.any(|property| property.key == kineto::SCHEMA_VERSION) {
            return Ok(());
        }
        Err(Error::invalid(
            "the JSON is cut short before any traceEvents array",
        ))
    }

    /// Takes in what it can from the start of `text`, and tells how much. `None` if it needs more.
    fn step(&mut self, parser: &mut Parser, text: &[u8], is_last: bool) -> Result<Option<usize>> {
        if text.is_empty() {
            return Ok(None);
        }
        match self.state {
            State::Start => Ok(self.open(text)),
            State::Events { is_first } => self.events(parser, text, is_first, is_last),
            State::Members { .. } | State::Over if self.is_trace && continues_events(text) => {
                let bracket = self.offset.saturating_sub(1);
                self.assembler.notes().count_at(
                    Severity::Repaired,
                    "stray closing brackets",
                    bracket,
                );
                Ok(self.keep(&[], State::Events { is_first: false }))
            }
            State::Members { is_first } => self.member(text, is_first, is_last),
            State::Over if skip_space(text, 0) < text.len() => {
                self.note(
                    Severity::Damaged,
                    "text after the end of the trace",
                    skip_space(text, 0),
                );
                Ok(self.keep(text, State::Rubbish))
            }
            State::Over | State::Rubbish => Ok(self.keep(text, self.state)),
        }
    }

    /// Takes the opening bracket, if the file has one.
    fn open(&mut self, text: &[u8]) -> Option<usize> {
        let mut end = content_start(text);
        if !self.framing.is_lines {
            end += 1;
        }
        if self.framing.is_object {
            return self.keep(&text[..end], State::Members { is_first: true });
        }
        self.is_trace = true;
        self.keep(&text[..end], State::Events { is_first: true })
    }

    /// Takes a run of events, or the end of their array.
    fn events(
        &mut self,
        parser: &mut Parser,
        text: &[u8],
        is_first: bool,
        is_last: bool,
    ) -> Result<Option<usize>> {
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
            Some(b']') if !self.framing.is_lines => {
                self.check_commas(&text[..close], 0);
                let then = if self.framing.is_object {
                    State::Members { is_first: false }
                } else {
                    State::Over
                };
                Ok(self.keep(&text[..=close], then))
            }
            Some(b'"' | b'}') if is_last && self.framing.is_object => {
                self.note(Severity::Repaired, MISSING_BRACKETS, close);
                Ok(self.keep(&text[..close], State::Members { is_first: true }))
            }
            _ => Ok(None),
        }
    }

    /// Keeps `text` as it is, and gives what [`step`](Self::step) is to tell.
    fn keep(&mut self, text: &[u8], then: State) -> Option<usize> {
        self.assembler.keep(text);
        self.state = then;
        Some(text.len())
    }

    /// Counts something at a byte of the text in hand.
    fn note(&mut self, severity: Severity, what: &str, at: usize) {
        let offset = self.offset + at as u64;
        self.assembler.notes().count_at(severity, what, offset);
    }

    fn repair(&mut self, repair: Repair, at: usize) {
        self.note(Severity::Repaired, repair.describe(), at);
    }

    fn check_commas(&mut self, separator: &[u8], expected: usize) {
        match memchr::memchr_iter(b',', separator).nth(expected) {
            Some(at) => self.repair(Repair::StrayComma, at),
            None if expected > 0 && !separator.contains(&b',') => {
                self.repair(Repair::MissingComma, 0);
            }
            None => {}
        }
    }

    /// Takes a member of the top-level object, or its end.
    fn member(&mut self, text: &[u8], is_first: bool, is_last: bool) -> Result<Option<usize>> {
        let start = skip_separator(text, 0);
        if text.get(start) == Some(&b'}') {
            self.check_commas(&text[..start], 0);
            return Ok(self.keep(&text[..=start], State::Over));
        }
        let member = match Member::scan(text, start, is_last, self.is_trace) {
            Ok(member) => member,
            Err(Stop::Incomplete) => return Ok(None),
            Err(stop) => {
                if let Some(error) = stop.limit() {
                    return Err(error.at(self.offset + start as u64));
                }
                self.note(
                    Severity::Damaged,
                    "top-level values that cannot be understood",
                    start,
                );
                return Ok(match events_key_after(text, start) {
                    Some(resume) => self.keep(&text[..resume], State::Members { is_first: true }),
                    None => self.keep(text, State::Rubbish),
                });
            }
        };
        self.check_commas(&text[..start], usize::from(!is_first));
        for &(repair, at) in &member.repairs {
            self.repair(repair, at);
        }
        let Some(json) = member.json else {
            self.is_trace = true;
            return Ok(self.keep(&text[..member.end], State::Events { is_first: true }));
        };
        self.keep(
            &text[..member.value_start],
            State::Members { is_first: false },
        );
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

/// Whether a comma and an event come next, although the array has been closed.
fn continues_events(text: &[u8]) -> bool {
    starts_event(&text[skip_separator(text, 0)..]) && text.trim_ascii_start().starts_with(b",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Result<Batch> {
        let framing = Framing::of(json.as_bytes())?;
        let mut document = Document::new(framing, 0);
        document.take(
            &mut Parser::new(framing),
            json.as_bytes(),
            None,
            Some(End::Whole),
        )?;
        Ok(document.ready.pop_front().unwrap())
    }

    #[test]
    fn each_way_of_ending_gets_its_severity() {
        let cases = [
            (r#"{"traceEvents": [{"ph":"i"}], "a": 1}"#, None),
            (r#"[{"ph":"i"},"#, Some(Severity::Remark)),
            (r#"{"traceEvents": [{"ph":"i"}"#, Some(Severity::Repaired)),
            (r#"[{"ph":"i"},{"ph"#, Some(Severity::Damaged)),
            (r#"[{"ph":"i"}] more"#, Some(Severity::Damaged)),
        ];
        for (json, severity) in cases {
            let batch = read(json).unwrap();
            assert_eq!(batch.len(), 1, "{json}");
            assert_eq!(
                batch.facts.notes.0.first().map(|note| note.severity),
                severity,
                "{json}"
            );
        }
    }

    #[test]
    fn an_object_without_events_is_no_trace() {
        assert!(matches!(
            read(r#"{"a": 1}"#).unwrap_err().kind,
            ErrorKind::NotATrace(_)
        ));
    }
}
