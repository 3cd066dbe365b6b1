//! Guesses where one event ends and the next begins, without knowing what is inside a string.

use memchr::{memchr_iter, memrchr_iter};

use tracereel_json::{Stop, TokenKind, scan};

/// How far into an object its `ph` is looked for, if it is valid JSON and if it is not.
const VALID_REACH: usize = 64 << 10;
const REACH: usize = 4096;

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
    let mut has_phase = false;
    text.starts_with(b"{")
        && (own_keys(&text[..text.len().min(VALID_REACH)], |key| {
            has_phase |= key == b"ph"
        })
        .is_err()
            && seems_to_have_phase(text)
            || has_phase)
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
    // Without a bound, a long run of blank lines would take quadratic time.
    let near = &text[..text.len().min(at + 256)];
    starts_event(&text[skip_separator(near, at)..])
}

/// The end of the last event that another follows, within the second half of `text`.
pub fn last(text: &[u8]) -> Option<usize> {
    let half = text.len() / 2;
    memrchr_iter(b'}', &text[half..])
        .map(|at| half + at + 1)
        .take(1024)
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
    let mut ends = memchr::memchr2_iter(b'}', b'\n', &text[start..]).map(|at| start + at);
    ends.find_map(|at| {
        Some(at + usize::from(text[at] == b'}')).filter(|&end| precedes_event(text, end))
    })
}

/// Where the next object that looks like an event starts.
pub fn next_event(text: &[u8], start: usize) -> Option<usize> {
    memchr_iter(b'{', &text[start..])
        .map(|at| start + at)
        .find(|&at| starts_event(&text[at..]))
}
