//! Tokenizes one event: strictly if that works, and else as its producer meant it.

use tracereel_json::{Repair, Stop, Token, scan_into, scan_tolerantly};
use tracereel_model::Result;

use super::boundary::{self, can_follow_event};
use super::framing::Framing;

pub enum Scanned {
    Event {
        end: usize,
        repairs: Vec<(Repair, usize)>,
    },
    /// Text that is no event.
    Damage { end: usize },
    /// The events end here, or more text is needed.
    Nothing,
}

impl Scanned {
    fn sound(end: usize) -> Self {
        Self::Event {
            end,
            repairs: Vec::new(),
        }
    }
}

/// Where the last search for the next event led, so that many repairs take linear time.
#[derive(Clone, Copy)]
enum NextBoundary {
    Unknown,
    At(usize),
    Nowhere,
}

pub struct EventScanner {
    /// Those of the event last scanned.
    pub tokens: Vec<Token>,
    framing: Framing,
    next_boundary: NextBoundary,
}

impl EventScanner {
    pub fn new(framing: Framing) -> Self {
        Self {
            tokens: Vec::new(),
            framing,
            next_boundary: NextBoundary::Unknown,
        }
    }

    /// Must come before any scan of another text.
    pub fn begin_text(&mut self) {
        self.next_boundary = NextBoundary::Unknown;
    }

    /// Scans what starts at `start`. It fails only if that is past a limit.
    pub fn scan(&mut self, text: &[u8], start: usize, is_last_text: bool) -> Result<Scanned> {
        if text[start] != b'{' {
            return Ok(self.pass_other_text(text, start, is_last_text));
        }
        let strict = scan_into(text, start, &mut self.tokens);
        match strict {
            Ok(end) if can_follow_event(&text[end..]) => return Ok(Scanned::sound(end)),
            Err(Stop::Incomplete) if !is_last_text => return Ok(Scanned::Nothing),
            Err(stop) => check_limit(stop)?,
            Ok(_) => {}
        }

        // A string may not run on into the next event.
        let next = self.boundary_after(text, start);
        if next.is_none() && !is_last_text {
            return Ok(Scanned::Nothing);
        }
        let own_text = &text[..next.unwrap_or(text.len())];
        match scan_tolerantly(own_text, start, &mut self.tokens, can_follow_event) {
            Ok((end, repairs)) => return Ok(Scanned::Event { end, repairs }),
            Err(stop) => check_limit(stop)?,
        }

        if let Ok(end) = strict {
            // The event is sound after all, and what follows it is not. Its tokens are needed again.
            return Ok(match scan_into(text, start, &mut self.tokens) {
                Ok(end) => Scanned::sound(end),
                Err(_) => Scanned::Damage { end },
            });
        }
        if let Some(end) = next {
            return Ok(Scanned::Damage { end });
        }
        let is_cut_short = strict == Err(Stop::Incomplete) || !text[start..].contains(&b'}');
        if is_cut_short {
            return Ok(Scanned::Nothing);
        }
        Ok(damage_to_array_end(text, start))
    }

    /// For text that is not even an object.
    fn pass_other_text(&self, text: &[u8], start: usize, is_last_text: bool) -> Scanned {
        if let Some(end) = boundary::next_event(text, start) {
            return Scanned::Damage { end };
        }
        // A key or a closing brace shows that the array has lost its closing bracket.
        let lacks_bracket = self.framing.is_object && matches!(text[start], b'"' | b'}');
        if !is_last_text || lacks_bracket {
            return Scanned::Nothing;
        }
        damage_to_array_end(text, start)
    }

    fn boundary_after(&mut self, text: &[u8], start: usize) -> Option<usize> {
        match self.next_boundary {
            NextBoundary::At(next) if next > start => Some(next),
            NextBoundary::Nowhere => None,
            _ => {
                let next = boundary::next(text, start);
                self.next_boundary = next.map_or(NextBoundary::Nowhere, NextBoundary::At);
                next
            }
        }
    }
}

fn check_limit(stop: Stop) -> Result<()> {
    match stop.limit() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// It takes a byte at least, so that parsing moves on.
fn damage_to_array_end(text: &[u8], start: usize) -> Scanned {
    Scanned::Damage {
        end: boundary::array_end(text, start).max(start + 1),
    }
}
