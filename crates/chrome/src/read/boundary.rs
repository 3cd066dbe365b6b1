//! Guesses where one event ends and the next begins, without knowing what is inside a string.

use memchr::{memchr_iter, memrchr_iter};

/// How far into an object its `ph` is looked for.
const REACH: usize = 4096;

/// Whether `text` starts with an object that has a `ph` of its own.
pub fn starts_event(text: &[u8]) -> bool {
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
    at + text[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t' | b',')).count()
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

/// Where whatever starts at `start` gives way to the next event: after a `}`, or at the end of a line.
pub fn next(text: &[u8], start: usize) -> Option<usize> {
    let mut ends = memchr::memchr2_iter(b'}', b'\n', &text[start..]).map(|at| start + at);
    ends.find_map(|at| Some(at + usize::from(text[at] == b'}')).filter(|&end| precedes_event(text, end)))
}

/// Where the next object that looks like an event starts.
pub fn next_event(text: &[u8], start: usize) -> Option<usize> {
    memchr_iter(b'{', &text[start..]).map(|at| start + at).find(|&at| starts_event(&text[at..]))
}
