//! The keys of a tokenized event, and where their values are.

use std::ops::Range;

use tracereel_json::{Token, TokenKind, unescape};

use super::class::Policy;

/// A key of the event in hand. Keys whose value is a map have no policy.
pub struct Key {
    pub name: String,
    pub depth: u8,
    pub policy: Option<Policy>,
}

/// The policies of the keys that have a value, in order.
pub fn policies(keys: &[Key]) -> impl Iterator<Item = Policy> {
    keys.iter().filter_map(|key| key.policy)
}

/// The members of an event, with those of its maps. A list is one value, whatever it holds.
pub struct Members {
    pub keys: Vec<Key>,
    /// The value of each key that has a policy.
    pub spans: Vec<Range<usize>>,
    /// Whether a start or duration is given twice. The last counts, and the others are constants.
    pub repeats_a_time: bool,
}

impl Members {
    /// `tokens` are those of an object in `text`.
    pub fn of(text: &[u8], tokens: &[Token]) -> Self {
        let mut keys = Vec::new();
        let mut spans = Vec::new();
        let mut depth = 0u8;
        let mut tokens = tokens[1..].iter();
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
                TokenKind::OpenList | TokenKind::Text | TokenKind::Bare => {
                    if token.kind == TokenKind::OpenList {
                        span.end = skip_list(&mut tokens).unwrap_or(span.end);
                    }
                    if let Some(key) = keys.last_mut() {
                        key.policy = Some(Policy::of(&key.name, depth));
                    }
                    spans.push(span);
                }
            }
        }
        let repeats_a_time = demote_repeated_times(&mut keys);
        Self {
            keys,
            spans,
            repeats_a_time,
        }
    }
}

/// Takes the tokens of a list that has been opened, and tells where it ends.
fn skip_list<'a>(tokens: &mut impl Iterator<Item = &'a Token>) -> Option<usize> {
    let mut open = 1;
    for token in tokens {
        match token.kind {
            TokenKind::OpenList | TokenKind::OpenMap => open += 1,
            TokenKind::Close if open == 1 => return Some(token.span.end),
            TokenKind::Close => open -= 1,
            _ => {}
        }
    }
    None
}

/// Makes constants of all but the last start and the last duration, and tells whether there were any.
fn demote_repeated_times(keys: &mut [Key]) -> bool {
    let mut has_demoted = false;
    for time in [Policy::Start, Policy::Duration] {
        let latest_first = keys.iter_mut().rev().filter(|key| key.policy == Some(time));
        for overridden in latest_first.skip(1) {
            overridden.policy = Some(Policy::Constant);
            has_demoted = true;
        }
    }
    has_demoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_are_entered_lists_are_not_and_the_last_start_counts() {
        let text = r#"{"ts":1,"args":{"ts":[{"b":2}]},"ts":3}"#;
        let mut tokens = Vec::new();
        tracereel_json::scan_into(text.as_bytes(), 0, &mut tokens).unwrap();
        let members = Members::of(text.as_bytes(), &tokens);
        assert!(members.repeats_a_time);
        assert!(policies(&members.keys).eq([Policy::Constant, Policy::Free, Policy::Start]));
        assert_eq!(&text[members.spans[1].clone()], r#"[{"b":2}]"#);
    }
}
