//! Parses a run of events. Each is tried three ways, fastest first:
//!
//! 1. as the site that came next last time round, comparing its text and reading only the digits;
//! 2. as a known shape, scanning only the values;
//! 3. through the tokenizer, which learns the shape and makes any repairs.
//!
//! The first two only cache what the third would find, so the result never depends on what was seen before.

use std::ops::Range;

use tracereel_json::{Repair, Stop, Token, TokenKind, scan_into, scan_tolerantly, unescape};
use tracereel_model::{Error, Notes, Result, Severity, limits};

use super::PIECE_BYTES;
use super::assemble::Imports;
use super::boundary::{self, can_follow_event, skip_separator};
use super::document::Framing;
use super::draft::{Draft, Row, SHALLOW};
use super::guess::Guesser;
use super::shape::{Class, Found, Key, Policy, Shapes, is_at};
use super::sites::{SeenSites, UNKNOWN};

/// Longer events are left to the tokenizer, which knows the limits.
const LONG_EVENT: usize = limits::EVENT_TOKENS / 2;
/// Past this, what has been learned is forgotten.
const CACHE_BYTES: usize = 48 << 20;

/// The events of one run. Sites are the parser's own, and offsets count from the start of the text.
#[derive(Default)]
pub struct Run {
    pub rows: Vec<Row>,
    /// Text that is no event, with the row that it precedes.
    pub skipped: Vec<(usize, Range<usize>)>,
    pub notes: Notes,
}

pub struct Parser {
    pub run: Run,
    pub shapes: Shapes,
    pub sites: SeenSites,
    pub imports: Imports,
    framing: Framing,
    pub draft: Draft,
    guesser: Guesser,
    found: Vec<Found>,
    tokens: Vec<Token>,
    /// Where the last search for the next event led, so that many repairs take linear time.
    next_boundary: Option<Option<usize>>,
}

/// What the tokenizer made of the text.
enum Outcome {
    Event {
        site: u32,
        end: usize,
        is_cacheable: bool,
    },
    Skipped {
        end: usize,
    },
    /// The events end here, or more text is needed.
    Stop,
}

enum Scanned {
    /// Where it ends, and its repairs.
    Event(usize, Vec<(Repair, usize)>),
    /// Where the text that is no event ends.
    Damage(usize),
    Nothing,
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
            tokens: Vec::new(),
            next_boundary: None,
        }
    }

    /// Parses a piece on the guess that an event precedes it, and tells how far that went.
    pub fn guess(&mut self, text: &[u8]) -> Option<usize> {
        let is_between_events = text.get(skip_separator(text, 0)) == Some(&b'{');
        is_between_events.then(|| self.parse(text, false, false).ok())?
    }

    /// Parses events into [`run`](Self::run), and tells where it stopped: where they end, where more text
    /// is needed, or after a piece's worth, so that no run overfills a batch.
    pub fn parse(&mut self, text: &[u8], opens_array: bool, is_last_text: bool) -> Result<usize> {
        self.begin_run();
        let mut at = 0;
        loop {
            let guess = self.guesser.guess();
            let is_first = opens_array && at == 0;
            let (site, end) = match self
                .sites
                .read_as(guess, text, at, &mut self.draft)
                .filter(|_| !is_first)
            {
                Some(end) => {
                    self.guesser.confirm(guess);
                    (guess, end)
                }
                None => match self.after_miss(guess, text, at, is_first, is_last_text)? {
                    Outcome::Event {
                        site,
                        end,
                        is_cacheable,
                    } => {
                        self.guesser
                            .correct(if is_cacheable { site } else { UNKNOWN });
                        (site, end)
                    }
                    Outcome::Skipped { end } => {
                        self.run.skipped.push((self.run.rows.len(), at..end));
                        at = end;
                        continue;
                    }
                    Outcome::Stop => return Ok(at),
                },
            };
            self.run.rows.push(self.draft.finish(site));
            at = end;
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
        self.next_boundary = None;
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
            let successor = self.guesser.second_guess();
            if let Some(end) = (successor != guess)
                .then(|| self.sites.read_as(successor, text, at, &mut self.draft))
                .flatten()
            {
                return Ok(Outcome::Event {
                    site: successor,
                    end,
                    is_cacheable: true,
                });
            }
            if let Some((shape, end)) = self.as_known_shape(text, at) {
                return Ok(Outcome::Event {
                    site: self.sites.intern(shape, text, at, &self.found),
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

    fn as_known_shape(&mut self, text: &[u8], mut at: usize) -> Option<(u32, usize)> {
        self.draft.begin();
        self.found.clear();
        let first = at;
        let mut next = self.shapes.nodes[0].child;
        while next != 0 {
            let node = self.shapes.nodes[next as usize];
            next = node.sibling;
            if !is_at(
                &self.shapes.text,
                node.text_start as usize,
                node.text_length as usize,
                text,
                at,
            ) {
                continue;
            }
            let start = at + node.text_length as usize;
            if node.class == Class::End {
                self.found.push(Found {
                    class: Class::End,
                    span: start..start,
                });
                return (start - first <= LONG_EVENT && can_follow_event(&text[start..]))
                    .then_some((node.child, start));
            }
            let mark = self.draft.mark();
            match self.draft.read(node.policy, text, start) {
                Some((class, end)) if class == node.class => {
                    self.found.push(Found {
                        class,
                        span: start..end,
                    });
                    (at, next) = (end, node.child);
                }
                _ => self.draft.rewind(mark),
            }
        }
        None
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
            .scan_event(text, start, is_last_text)
            .map_err(|error| error.at(start as u64))?;
        let (end, mut repairs) = match scanned {
            Scanned::Event(end, repairs) => (end, repairs),
            Scanned::Nothing => return Ok(Outcome::Stop),
            Scanned::Damage(end) => {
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
        let follows_damage = self
            .run
            .skipped
            .last()
            .is_some_and(|(_, skipped)| skipped.end == at);
        if !self.framing.is_lines && !follows_damage && commas != usize::from(!is_first) {
            repairs.push((
                if commas == 0 {
                    Repair::MissingComma
                } else {
                    Repair::StrayComma
                },
                at,
            ));
        }
        for &(repair, offset) in &repairs {
            self.run
                .notes
                .count_at(Severity::Repaired, repair.describe(), offset as u64);
        }
        let (keys, mut is_plain) = self.read_tokens(text, end);
        is_plain &= keys.iter().all(|key| usize::from(key.depth) <= SHALLOW);
        for (policy, Found { class, span }) in
            keys.iter().filter_map(|key| key.policy).zip(&self.found)
        {
            if matches!(policy, Policy::Start | Policy::Duration)
                && !class.varies()
                && &text[span.clone()] != b"null"
            {
                self.run.notes.count_at(
                    Severity::Damaged,
                    "times that are not usable numbers",
                    span.start as u64,
                );
                is_plain = false;
            }
        }
        let shape = self.shapes.intern(text, at, &self.found, &keys);
        let is_cacheable = is_plain && repairs.is_empty() && (commas == 1 || self.framing.is_lines);
        if is_cacheable {
            self.shapes.learn(shape, text, at, &self.found, &keys);
        }
        Ok(Outcome::Event {
            site: self.sites.intern(shape, text, at, &self.found),
            end,
            is_cacheable,
        })
    }

    /// Tokenizes the event at `start`: strictly if that works, and else as its producer meant it.
    fn scan_event(&mut self, text: &[u8], start: usize, is_last_text: bool) -> Result<Scanned> {
        let is_object = text[start] == b'{';
        let strict = if is_object {
            scan_into(text, start, &mut self.tokens)
        } else {
            Err(Stop::Invalid)
        };
        strict.err().and_then(Stop::limit).map_or(Ok(()), Err)?;
        match strict {
            Ok(end) if can_follow_event(&text[end..]) => {
                return Ok(Scanned::Event(end, Vec::new()));
            }
            Err(Stop::Incomplete) if !is_last_text => return Ok(Scanned::Nothing),
            _ => {}
        }
        // A string may not run on into the next event.
        let known = self
            .next_boundary
            .filter(|known| known.is_none_or(|next| next > start));
        let next = if is_object {
            *self
                .next_boundary
                .insert(known.unwrap_or_else(|| boundary::next(text, start)))
        } else {
            boundary::next_event(text, start)
        };
        let Some(limit) = next.or(is_last_text.then_some(text.len())) else {
            return Ok(Scanned::Nothing);
        };
        match is_object
            .then(|| scan_tolerantly(&text[..limit], start, &mut self.tokens, can_follow_event))
        {
            Some(Ok((end, repairs))) => return Ok(Scanned::Event(end, repairs)),
            Some(Err(stop)) => stop.limit().map_or(Ok(()), Err)?,
            None => {}
        }
        if let Ok(end) = strict {
            // The event is sound after all, and what follows it is not.
            return Ok(scan_into(text, start, &mut self.tokens)
                .map_or(Scanned::Damage(end), |end| Scanned::Event(end, Vec::new())));
        }
        let array_end = || super::document::array_end(text, start);
        let lacks_bracket = self.framing.is_object && b"\"}".contains(&text[start]);
        Ok(match next {
            Some(next) => Scanned::Damage(next),
            None if lacks_bracket
                || (is_object
                    && (strict == Err(Stop::Incomplete) || !text[start..].contains(&b'}'))) =>
            {
                Scanned::Nothing
            }
            None => Scanned::Damage(array_end().max(start + 1)),
        })
    }

    /// Reads the values that the tokens mark. Tells the keys, and whether each was read as its policy says.
    fn read_tokens(&mut self, text: &[u8], end: usize) -> (Vec<Key>, bool) {
        let (mut keys, mut spans) = (Vec::<Key>::new(), Vec::new());
        let (mut depth, mut tokens) = (0u8, self.tokens[1..].iter());
        while let Some(token) = tokens.next() {
            let mut span = token.span.clone();
            match token.kind {
                TokenKind::Key => keys.push(Key {
                    name: unescape(&text[span]).into_owned(),
                    depth,
                    policy: None,
                }),
                TokenKind::OpenMap => depth += 1,
                TokenKind::Close => depth = depth.saturating_sub(1),
                kind => {
                    let mut open = usize::from(kind == TokenKind::OpenList);
                    while let Some(inner) = (open > 0).then(|| tokens.next()).flatten() {
                        open += usize::from(matches!(
                            inner.kind,
                            TokenKind::OpenList | TokenKind::OpenMap
                        ));
                        open -= usize::from(inner.kind == TokenKind::Close);
                        span.end = inner.span.end;
                    }
                    keys.last_mut()
                        .into_iter()
                        .for_each(|key| key.policy = Some(Policy::of(&key.name, depth)));
                    spans.push(span);
                }
            }
        }
        let mut is_plain = true;
        for time in [Policy::Start, Policy::Duration] {
            for overridden in keys
                .iter_mut()
                .rev()
                .filter(|key| key.policy == Some(time))
                .skip(1)
            {
                (overridden.policy, is_plain) = (Some(Policy::Constant), false);
            }
        }
        self.draft.begin();
        self.found.clear();
        for (policy, span) in keys.iter().filter_map(|key| key.policy).zip(spans) {
            let class = self.draft.read_span(policy, text, span.clone());
            self.found.push(Found { class, span });
        }
        self.found.push(Found {
            class: Class::End,
            span: end..end,
        });
        (keys, is_plain)
    }
}
