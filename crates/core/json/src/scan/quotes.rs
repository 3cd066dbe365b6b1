//! Where a key or a string ends when its producer did not escape the quotes in it.

use super::lexemes::skip_space;

/// How many quotes are tried as the end of a key.
const KEY_ENDS_CONSIDERED: usize = 9;
/// How many quotes after the first likely one are tried as the end of a string.
const STRING_ENDS_CONSIDERED: usize = 48;

/// The reading that is being tried of the strings whose ends are in doubt.
#[derive(Default)]
pub struct Doubts {
    /// For each such string, how many likely ends to pass over.
    skips: Vec<u8>,
    /// How many this attempt has met.
    met: usize,
}

impl Doubts {
    /// The reading to try after this one has failed: the last doubt that was met gets its next end.
    pub fn next_reading(mut self) -> Option<Self> {
        self.skips.truncate(self.met);
        *self.skips.last_mut()? += 1;
        self.met = 0;
        Some(self)
    }

    /// The closing quote of the string whose inside begins at `start`, in a container that `closer` ends.
    pub fn closing_quote(&mut self, text: &[u8], start: usize, closer: u8) -> Option<usize> {
        let quotes = memchr::memchr_iter(b'"', &text[start..]).map(|at| start + at);
        let mut likely_ends = quotes.filter(|&quote| can_end_string(&text[quote + 1..], closer));
        let first = likely_ends.next()?;
        let has_quotes = text[start..first].contains(&b'"');
        let closes_container = text.get(skip_space(text, first + 1)) == Some(&closer);
        let is_in_doubt = has_quotes
            || text[first - 1] == b'\\'
            || (closes_container && !is_balanced(&text[start..first]));
        if !is_in_doubt {
            return Some(first);
        }

        let mut ends = vec![first];
        ends.extend(likely_ends.take(STRING_ENDS_CONSIDERED));
        // Code and JSON that were pasted into a string close what they open.
        if has_quotes {
            ends.sort_by_key(|&end| !is_balanced(&text[start..end]));
        }
        if self.skips.len() == self.met {
            self.skips.push(0);
        }
        // A string that has run out of ends is not counted as met, so the one before it moves on.
        let end = *ends.get(usize::from(self.skips[self.met]))?;
        self.met += 1;
        Some(end)
    }
}

/// The closing quote of the key whose inside begins at `start`: the first that a colon follows.
pub fn key_closing_quote(text: &[u8], start: usize) -> Option<usize> {
    let quote = memchr::memchr_iter(b'"', &text[start..])
        .map(|at| start + at)
        .take(KEY_ENDS_CONSIDERED)
        .find(|&quote| text.get(skip_space(text, quote + 1)) == Some(&b':'))?;
    // A key may hold quotes, but not the comma that would make it two members.
    let key = &text[start..quote];
    if key.contains(&b'"') && key.contains(&b',') {
        return None;
    }
    Some(quote)
}

/// Where the first quote that no backslash escapes is.
pub fn bare_quote(raw: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'"', raw).find(|&at| {
        let backslashes = raw[..at].iter().rev().take_while(|&&byte| byte == b'\\');
        backslashes.count() % 2 == 0
    })
}

fn is_balanced(text: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    count(b'"') % 2 == 0
        && [*b"{}", *b"[]", *b"()"]
            .into_iter()
            .all(|[open, close]| count(open) == count(close))
}

/// The length of the key without quotes that `text` starts with.
pub fn word_length(text: &[u8]) -> usize {
    text.iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_ ".contains(byte))
        .count()
}

/// Whether `text` starts with a key, with or without its quotes, and a colon.
pub fn starts_member(text: &[u8]) -> bool {
    let key_end = match text {
        [b'"', rest @ ..] => memchr::memchr(b'"', rest).map(|length| length + 2),
        _ => match word_length(text) {
            0 => None,
            length if text.get(length) == Some(&b'"') => Some(length + 1),
            length => Some(length),
        },
    };
    key_end.is_some_and(|end| text.get(skip_space(text, end)) == Some(&b':'))
}

/// Whether `after` could follow a string in a container that `closer` ends.
fn can_end_string(after: &[u8], closer: u8) -> bool {
    let separator = after
        .iter()
        .take_while(|byte| byte.is_ascii_whitespace() || **byte == b',')
        .count();
    let (separator, rest) = after.split_at(separator);
    match rest {
        [] => true,
        [first, rest @ ..] if *first == closer => rest
            .trim_ascii_start()
            .first()
            .is_none_or(|next| b",}]{\"".contains(next)),
        _ if closer == b'}' => {
            (separator.contains(&b',') || separator.contains(&b'\n')) && starts_member(rest)
        }
        _ => separator.contains(&b','),
    }
}
