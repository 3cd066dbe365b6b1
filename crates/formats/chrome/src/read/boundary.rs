//! Guesses where one event ends and the next begins, without knowing what is inside a string.

use memchr::{memchr_iter, memchr2_iter, memrchr_iter};
use tracereel_json::{Stop, TokenKind, scan};

/// How far into an object its `ph` is looked for, if it is valid JSON and if it is not.
const VALID_REACH: usize = 64 << 10;
const REACH: usize = 4096;

/// The longest separator that is looked past. Without a bound, many blank lines would take quadratic time.
const SEPARATOR_REACH: usize = 256;
/// How many closing braces are tried as the end of a piece.
const CUTS_CONSIDERED: usize = 1024;

/// The keys of the object that `text` starts with, as far as it is valid JSON, and where it ends.
pub fn own_keys(text: &[u8], mut take: impl FnMut(&[u8])) -> Result<usize, Stop> {
    let mut depth = 0;
    scan(text, 0, |token| match token.kind {
        TokenKind::OpenMap | TokenKind::OpenList => depth += 1,
        TokenKind::Close => depth -= 1,
        TokenKind::Key if depth == 1 => take(&text[token.span]),
        _ => {}
    })
}

/// Whether `text` starts with an object that has a `ph` of its own.
pub fn starts_event(text: &[u8]) -> bool {
    if !text.starts_with(b"{") {
        return false;
    }
    let near = &text[..text.len().min(VALID_REACH)];
    let mut has_phase = false;
    let scanned = own_keys(near, |key| has_phase |= key == b"ph");
    has_phase || (scanned.is_err() && seems_to_have_phase(text))
}

/// For an object that may be broken, and so ignores what is in strings and what is not.
fn seems_to_have_phase(text: &[u8]) -> bool {
    let mut depth = 0;
    for (at, byte) in text.iter().enumerate().take(REACH) {
        match byte {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b'"' if depth == 1 && text[at..].starts_with(b"\"ph\"") => return true,
            _ => {}
        }
        if depth <= 0 {
            break;
        }
    }
    false
}

/// Where the white space and commas at `at` end.
pub fn skip_separator(text: &[u8], at: usize) -> usize {
    at + text[at..]
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t' | b','))
        .count()
}

fn precedes_event(text: &[u8], at: usize) -> bool {
    let near = &text[..text.len().min(at + SEPARATOR_REACH)];
    starts_event(&text[skip_separator(near, at)..])
}

/// The end of the last event that another follows, within the second half of `text`.
pub fn last(text: &[u8]) -> Option<usize> {
    let half = text.len() / 2;
    memrchr_iter(b'}', &text[half..])
        .map(|at| half + at + 1)
        .take(CUTS_CONSIDERED)
        .find(|&end| precedes_event(text, end))
}

/// Whether `rest` could follow an event.
pub fn can_follow_event(rest: &[u8]) -> bool {
    match &rest[skip_separator(rest, 0)..] {
        [b']', rest @ ..] => rest
            .trim_ascii_start()
            .first()
            .is_none_or(|next| b",}".contains(next)),
        [b'}', rest @ ..] => rest.trim_ascii_start().is_empty(),
        rest => rest.first().is_none_or(|&next| next == b'{'),
    }
}

/// Where whatever starts at `start` gives way to the next event: after a `}`, or at the end of a line.
pub fn next(text: &[u8], start: usize) -> Option<usize> {
    memchr2_iter(b'}', b'\n', &text[start..])
        .map(|at| start + at)
        .map(|at| if text[at] == b'}' { at + 1 } else { at })
        .find(|&end| precedes_event(text, end))
}

/// Where the next object that looks like an event starts.
pub fn next_event(text: &[u8], start: usize) -> Option<usize> {
    memchr_iter(b'{', &text[start..])
        .map(|at| start + at)
        .find(|&at| starts_event(&text[at..]))
}

/// Where the array of events seems to end, given that no further event follows `start`.
pub fn array_end(text: &[u8], start: usize) -> usize {
    let closes = |&at: &usize| text[start] != b'{' || text[..at].trim_ascii_end().ends_with(b"}");
    let is_outermost = |&at: &usize| {
        let rest = text[at + 1..].trim_ascii();
        rest.is_empty() || rest == b"}" || (rest.starts_with(b",") && rest.ends_with(b"}"))
    };
    memchr_iter(b']', &text[start..])
        .map(|at| start + at)
        .filter(closes)
        .find(is_outermost)
        .unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_has_a_phase_of_its_own_even_if_it_is_broken() {
        assert!(starts_event(br#"{"a": nan, "ph": "X"}"#));
        assert!(!starts_event(br#"{"args": {"ph": "X"}}"#));
    }

    #[test]
    fn only_a_brace_before_an_event_is_a_boundary() {
        let text = br#"{"a": [{}, {}]}, {"ph": "X"}]"#;
        assert_eq!(next(text, 0), Some(15));
        assert_eq!(next_event(text, 0), Some(17));
    }
}
