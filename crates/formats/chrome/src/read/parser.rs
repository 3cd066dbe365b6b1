//! Parses a run of events. Each is tried three ways, fastest first:
//!
//! 1. as the site that came next last time round, comparing its text and reading only the digits;
//! 2. as a known shape, scanning only the values;
//! 3. through the tokenizer, which learns the shape and makes any repairs.
//!
//! The first two only cache what the third would find, so the result never depends on what was seen before.

use std::ops::Range;

use tracereel_json::Repair;
use tracereel_model::{Error, Notes, Result, Severity, limits};

use super::boundary::{can_follow_event, skip_separator};
use super::class::{Found, Policy};
use super::draft::{Draft, Row, SHALLOW};
use super::event_scanner::{EventScanner, Scanned};
use super::framing::Framing;
use super::guess::Guesser;
use super::keys::{Members, policies};
use super::pieces::PIECE_BYTES;
use super::shape::Shapes;
use super::sites::{SeenSites, UNKNOWN};
use super::trie::{Recognised, Trie};

/// Longer events are left to the tokenizer, which knows the limits.
const LONG_EVENT: usize = limits::EVENT_TOKENS / 2;
/// Past this, what has been learned is forgotten.
const CACHE_BYTES: usize = 48 << 20;

/// The events of one run. Sites are the parser's own, and offsets count from the start of the text.
#[derive(Default)]
pub struct Run {
    pub rows: Vec<Row>,
    pub skipped: Vec<Skipped>,
    pub notes: Notes,
}

/// Text that is no event.
pub struct Skipped {
    /// The row that it precedes.
    pub row: usize,
    pub span: Range<usize>,
}

/// What one parser's sites and shapes are called in a batch. They are forgotten together.
#[derive(Default)]
pub struct Imports {
    pub batch_number: u64,
    pub sites: Vec<u32>,
    pub layouts: Vec<u32>,
}

pub struct Parser {
    pub run: Run,
    pub draft: Draft,
    pub shapes: Shapes,
    pub sites: SeenSites,
    pub imports: Imports,
    framing: Framing,
    guesser: Guesser,
    trie: Trie,
    scanner: EventScanner,
    /// The values of the event in hand.
    found: Vec<Found>,
}

/// What was made of text that is not of the guessed site.
enum Outcome {
    Event {
        site: u32,
        end: usize,
        /// Whether the quick ways would read its like correctly, having no repairs or notes to make.
        is_cacheable: bool,
    },
    Skipped {
        end: usize,
    },
    /// The events end here, or more text is needed.
    Stop,
}

impl Parser {
    pub fn new(framing: Framing) -> Self {
        Self {
            run: Run::default(),
            shapes: Shapes::default(),
            sites: SeenSites::default(),
            imports: Imports::default(),
            framing,
            draft: Draft::new(framing.in_nanoseconds),
            guesser: Guesser::default(),
            found: Vec::new(),
            trie: Trie::new(),
            scanner: EventScanner::new(framing),
        }
    }

    /// Parses a piece on the guess that an event precedes it, and tells how far that went.
    pub fn guess(&mut self, text: &[u8]) -> Option<usize> {
        if text.get(skip_separator(text, 0)) != Some(&b'{') {
            return None;
        }
        // An error counts only if the guess was right, and the document then meets it again.
        self.parse(text, false, false).ok()
    }

    /// Parses events into [`run`](Self::run), and tells where it stopped: where they end, where more text
    /// is needed, or after a piece's worth, so that no run overfills a batch.
    pub fn parse(&mut self, text: &[u8], opens_array: bool, is_last_text: bool) -> Result<usize> {
        self.begin_run();
        let mut at = 0;
        loop {
            let guess = self.guesser.guess();
            let is_first = opens_array && at == 0;
            // A known site's text starts with a comma, which the first event must not have.
            if !is_first && let Some(end) = self.sites.read_as(guess, text, at, &mut self.draft) {
                self.guesser.confirm(guess);
                self.run.rows.push(self.draft.finish(guess));
                at = end;
            } else {
                match self.after_miss(guess, text, at, is_first, is_last_text)? {
                    Outcome::Event {
                        site,
                        end,
                        is_cacheable,
                    } => {
                        self.guesser
                            .correct(if is_cacheable { site } else { UNKNOWN });
                        self.run.rows.push(self.draft.finish(site));
                        at = end;
                    }
                    Outcome::Skipped { end } => {
                        let row = self.run.rows.len();
                        self.run.skipped.push(Skipped { row, span: at..end });
                        at = end;
                        continue;
                    }
                    Outcome::Stop => return Ok(at),
                }
            }
            if at >= PIECE_BYTES {
                return Ok(at);
            }
        }
    }

    fn begin_run(&mut self) {
        if self.sites.size_in_bytes() + self.shapes.size_in_bytes() > CACHE_BYTES {
            *self = Self::new(self.framing);
        }
        self.draft.clear(self.framing.in_nanoseconds);
        self.scanner.begin_text();
        self.run.rows.clear();
        self.run.skipped.clear();
        self.run.notes.0.clear();
    }

    #[inline(never)]
    fn after_miss(
        &mut self,
        guess: u32,
        text: &[u8],
        at: usize,
        is_first: bool,
        is_last_text: bool,
    ) -> Result<Outcome> {
        if !is_first {
            let site = self.guesser.second_guess();
            if site != guess
                && let Some(end) = self.sites.read_as(site, text, at, &mut self.draft)
            {
                return Ok(Outcome::Event {
                    site,
                    end,
                    is_cacheable: true,
                });
            }
            let known = self.trie.read(text, at, &mut self.draft, &mut self.found);
            if let Some(Recognised { shape, end }) = known
                && end - at <= LONG_EVENT
                && can_follow_event(&text[end..])
            {
                let site = self.sites.intern(shape, text, at, &self.found);
                return Ok(Outcome::Event {
                    site,
                    end,
                    is_cacheable: true,
                });
            }
        }
        let outcome = self.tokenize(text, at, is_first, is_last_text);
        if !matches!(outcome, Ok(Outcome::Event { .. })) {
            self.draft.begin();
        }
        outcome
    }

    #[inline(never)]
    fn tokenize(
        &mut self,
        text: &[u8],
        at: usize,
        is_first: bool,
        is_last_text: bool,
    ) -> Result<Outcome> {
        let start = skip_separator(text, at);
        if text
            .get(start)
            .is_none_or(|&byte| byte == b']' && !self.framing.is_lines)
        {
            return Ok(Outcome::Stop);
        }
        let scanned = self
            .scanner
            .scan(text, start, is_last_text)
            .map_err(|error| error.at(start as u64))?;
        let (end, mut repairs) = match scanned {
            Scanned::Event { end, repairs } => (end, repairs),
            Scanned::Nothing => return Ok(Outcome::Stop),
            Scanned::Damage { end } => {
                self.run.notes.count_at(
                    Severity::Damaged,
                    "events that cannot be understood",
                    start as u64,
                );
                return Ok(Outcome::Skipped { end });
            }
        };
        if end - start > limits::EVENT_BYTES {
            return Err(
                Error::limit("the size of an event in bytes", limits::EVENT_BYTES).at(start as u64),
            );
        }
        let commas = text[at..start].iter().filter(|&&byte| byte == b',').count();
        if let Some(repair) = self.comma_repair(commas, at, is_first) {
            repairs.push((repair, at));
        }
        for &(repair, offset) in &repairs {
            self.run
                .notes
                .count_at(Severity::Repaired, repair.describe(), offset as u64);
        }

        let members = Members::of(text, &self.scanner.tokens);
        let has_usable_times = self.read_values(&members, text, end);
        let keys = &members.keys;
        let shape = self.shapes.intern(text, at, &self.found, keys);
        let is_cacheable = has_usable_times
            && !members.repeats_a_time
            && keys.iter().all(|key| usize::from(key.depth) <= SHALLOW)
            && repairs.is_empty()
            && (commas == 1 || self.framing.is_lines);
        if is_cacheable {
            self.trie.learn(shape, text, at, &self.found, keys);
        }
        Ok(Outcome::Event {
            site: self.sites.intern(shape, text, at, &self.found),
            end,
            is_cacheable,
        })
    }

    /// What is wrong with a separator at `at` that has this many commas.
    fn comma_repair(&self, commas: usize, at: usize, is_first: bool) -> Option<Repair> {
        let last_skipped = self.run.skipped.last();
        let follows_damage = last_skipped.is_some_and(|skipped| skipped.span.end == at);
        let expected = if is_first { 0 } else { 1 };
        if self.framing.is_lines || follows_damage || commas == expected {
            None
        } else if commas == 0 {
            Some(Repair::MissingComma)
        } else {
            Some(Repair::StrayComma)
        }
    }

    /// Reads the values of the event that ends at `end`, and tells whether its times were usable.
    fn read_values(&mut self, members: &Members, text: &[u8], end: usize) -> bool {
        self.draft.begin();
        self.found.clear();
        let mut has_usable_times = true;
        for (policy, span) in policies(&members.keys).zip(&members.spans) {
            let class = self.draft.read_span(policy, text, span.clone());
            let is_time = matches!(policy, Policy::Start | Policy::Duration);
            if is_time && !class.varies() && &text[span.clone()] != b"null" {
                self.run.notes.count_at(
                    Severity::Damaged,
                    "times that are not usable numbers",
                    span.start as u64,
                );
                has_usable_times = false;
            }
            self.found.push(Found {
                class,
                span: span.clone(),
            });
        }
        self.found.push(Found::end(end));
        has_usable_times
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(events: &str) -> Parser {
        let mut parser = Parser::new(Framing::of(b"[]").unwrap());
        assert_eq!(
            parser.parse(events.as_bytes(), true, true).unwrap(),
            events.len()
        );
        parser
    }

    #[test]
    fn all_three_ways_read_the_same_values() {
        let event =
            |step| format!(r#"{{"ph":"X","name":"a","ts":{step}.5,"args":{{"n":{step}}}}}"#);
        let parser = parse(&(0..20).map(event).collect::<Vec<_>>().join(","));
        let rows = &parser.run.rows;
        assert!(
            rows.iter()
                .map(|row| row.start)
                .eq((0..20).map(|step| step * 1000 + 500))
        );
        assert!(parser.draft.slots.iter().copied().eq(0..20));
        assert!(rows[1..].iter().all(|row| row.site == rows[1].site));
    }

    #[test]
    fn a_repair_is_counted_every_time() {
        let parser = parse(&[r#"{"ph":"X","a":nan}"#; 20].join(","));
        assert_eq!(
            parser.run.notes.first(Severity::Repaired).unwrap().count,
            20
        );
    }

    #[test]
    fn damage_is_skipped_up_to_the_next_event() {
        let parser = parse(r#"{"ph":"X"},{"ph":[},{"ph":"X"}"#);
        assert_eq!(parser.run.rows.len(), 2);
        assert_eq!(parser.run.skipped[0].span, 10..19);
    }
}
