//! The grammar. One set of functions is compiled twice, strict and tolerant.

use std::ops::Range;

use tracereel_model::limits;

use super::lexemes::{is_strict_bare, non_finite, skip_space, strict_bare_end, strict_string_end};
use super::quotes::{Doubts, bare_quote, key_closing_quote, starts_member, word_length};
use super::repair::Repair;
use super::token::{Stop, Token, TokenKind};
use crate::text::{FIRST_PRINTABLE, illegal_escape};

/// Readings of a value's quotes that are tried before it is given up.
const ATTEMPTS: usize = 64;

/// Scans the valid JSON value at `at`, and tells where it ends.
#[inline]
pub fn scan(text: &[u8], at: usize, emit: impl FnMut(Token)) -> Result<usize, Stop> {
    let mut scanner = Scanner::<_, false> {
        text,
        at,
        emit,
        repairs: Vec::new(),
        doubts: Doubts::default(),
    };
    scanner.value(0, b'}')?;
    Ok(scanner.at)
}

/// Like [`scan`], replacing `tokens` with those found.
pub fn scan_into(text: &[u8], at: usize, tokens: &mut Vec<Token>) -> Result<usize, Stop> {
    tokens.clear();
    let end = scan(text, at, |token| keep(tokens, token));
    if tokens.len() > limits::EVENT_TOKENS {
        Err(Stop::TooLarge)
    } else {
        end
    }
}

/// Keeps one token more than the limit, which is enough to show that it was passed.
#[inline]
fn keep(tokens: &mut Vec<Token>, token: Token) {
    if tokens.len() <= limits::EVENT_TOKENS {
        tokens.push(token);
    }
}

/// Scans the value at `at` as its producer meant it. Tells where it ends, and each repair with its place.
///
/// Where a string's own quotes were not escaped, it ends at the first quote after which the rest
/// makes sense, up to and including what `can_follow` says of the text after the value.
pub fn scan_tolerantly(
    text: &[u8],
    at: usize,
    tokens: &mut Vec<Token>,
    can_follow: impl Fn(&[u8]) -> bool,
) -> Result<(usize, Vec<(Repair, usize)>), Stop> {
    let mut doubts = Doubts::default();
    for _ in 0..ATTEMPTS {
        tokens.clear();
        let mut scanner = Scanner::<_, true> {
            text,
            at,
            emit: |token| keep(tokens, token),
            repairs: Vec::new(),
            doubts,
        };
        let scanned = scanner.value(0, b'}');
        let Scanner {
            at: end,
            repairs,
            doubts: tried,
            ..
        } = scanner;
        match scanned {
            _ if tokens.len() > limits::EVENT_TOKENS => return Err(Stop::TooLarge),
            Ok(()) if can_follow(&text[end..]) => return Ok((end, repairs)),
            Err(Stop::TooDeep) => return Err(Stop::TooDeep),
            _ => {}
        }
        doubts = tried.next_reading().ok_or(Stop::Invalid)?;
    }
    Err(Stop::Invalid)
}

struct Scanner<'a, F, const TOLERANT: bool> {
    text: &'a [u8],
    at: usize,
    emit: F,
    repairs: Vec<(Repair, usize)>,
    doubts: Doubts,
}

impl<F: FnMut(Token), const TOLERANT: bool> Scanner<'_, F, TOLERANT> {
    /// Moves to the next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Result<u8, Stop> {
        self.at = skip_space(self.text, self.at);
        self.text.get(self.at).copied().ok_or(Stop::Incomplete)
    }

    #[inline(always)]
    fn token(&mut self, kind: TokenKind, end: usize) {
        (self.emit)(Token {
            kind,
            span: self.at..end,
        });
        self.at = end;
    }

    /// Notes a fault, which ends a strict scan.
    fn repair(&mut self, repair: Repair, at: usize) -> Result<(), Stop> {
        if !TOLERANT || self.repairs.len() > limits::EVENT_TOKENS {
            return Err(Stop::Invalid);
        }
        self.repairs.push((repair, at));
        Ok(())
    }

    /// `closer` is the bracket that ends the enclosing container.
    #[inline(always)]
    fn value(&mut self, depth: usize, closer: u8) -> Result<(), Stop> {
        match self.peek()? {
            b'{' => self.container(depth, TokenKind::OpenMap, b'}')?,
            b'[' => self.container(depth, TokenKind::OpenList, b']')?,
            b'"' => {
                let end = if TOLERANT {
                    self.tolerant_string_end(closer)?
                } else {
                    strict_string_end(self.text, self.at)?
                };
                self.token(TokenKind::Text, end);
            }
            _ => {
                let end = if TOLERANT {
                    self.tolerant_bare_end()?
                } else {
                    self.whole_bare_end()?
                };
                self.token(TokenKind::Bare, end);
            }
        }
        Ok(())
    }

    /// A bare value that reaches the end of the text may go on in the text that follows.
    #[inline(always)]
    fn whole_bare_end(&self) -> Result<usize, Stop> {
        let could_be_bare = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        match strict_bare_end(self.text, self.at) {
            Some(end) if end < self.text.len() => Ok(end),
            _ if self.text[self.at..].iter().all(could_be_bare) => Err(Stop::Incomplete),
            _ => Err(Stop::Invalid),
        }
    }

    fn container(&mut self, depth: usize, kind: TokenKind, closer: u8) -> Result<(), Stop> {
        if depth + 1 >= limits::NESTING {
            return Err(Stop::TooDeep);
        }
        self.token(kind, self.at + 1);
        // Where the comma after the last item is, while no further item has followed it.
        let mut open_comma = None;
        loop {
            match self.peek()? {
                b',' => {
                    self.repair(Repair::StrayComma, self.at)?;
                    self.at += 1;
                    continue;
                }
                byte if byte == closer => break,
                _ if kind == TokenKind::OpenMap => self.key()?,
                b'}' => return Err(Stop::Invalid),
                _ => {}
            }
            self.value(depth + 1, closer)?;
            open_comma = None;
            match self.peek()? {
                b',' => {
                    open_comma = Some(self.at);
                    self.at += 1;
                }
                byte if byte == closer => break,
                _ if TOLERANT && closer == b'}' && starts_member(&self.text[self.at..]) => {
                    self.repair(Repair::MissingComma, self.at)?;
                }
                _ => return Err(Stop::Invalid),
            }
        }
        if let Some(at) = open_comma {
            self.repair(Repair::StrayComma, at)?;
        }
        self.token(TokenKind::Close, self.at + 1);
        Ok(())
    }

    /// Scans a key and its colon.
    fn key(&mut self) -> Result<(), Stop> {
        let span = if self.text[self.at] == b'"' {
            self.quoted_key()?
        } else {
            self.unquoted_key()?
        };
        (self.emit)(Token {
            kind: TokenKind::Key,
            span,
        });
        if self.peek()? != b':' {
            return Err(Stop::Invalid);
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn quoted_key(&mut self) -> Result<Range<usize>, Stop> {
        let start = self.at + 1;
        let quote = if TOLERANT {
            key_closing_quote(self.text, start).ok_or(Stop::Invalid)?
        } else {
            strict_string_end(self.text, self.at)? - 1
        };
        if TOLERANT {
            self.check_string(start..quote);
        }
        self.at = quote + 1;
        Ok(start..quote)
    }

    #[inline(always)]
    fn unquoted_key(&mut self) -> Result<Range<usize>, Stop> {
        let start = self.at;
        self.repair(Repair::UnquotedKey, start)?;
        let end = start + word_length(&self.text[start..]);
        self.at = end;
        // It may lack only its opening quote.
        if self.text.get(end) == Some(&b'"') {
            self.at += 1;
        }
        Ok(start..end)
    }

    fn tolerant_string_end(&mut self, closer: u8) -> Result<usize, Stop> {
        let start = self.at + 1;
        let quote = self
            .doubts
            .closing_quote(self.text, start, closer)
            .ok_or(Stop::Invalid)?;
        self.check_string(start..quote);
        Ok(quote + 1)
    }

    /// Notes the first fault of each kind between a string's quotes.
    fn check_string(&mut self, inside: Range<usize>) {
        let raw = &self.text[inside.clone()];
        let mut note = |repair, fault: Option<usize>| {
            if let Some(at) = fault {
                self.repairs.push((repair, inside.start + at));
            }
        };
        let control_character = raw.iter().position(|&byte| byte < FIRST_PRINTABLE);
        let invalid_utf8 = str::from_utf8(raw).err().map(|error| error.valid_up_to());
        note(Repair::BareQuote, bare_quote(raw));
        note(Repair::ControlCharacter, control_character);
        note(Repair::InvalidUtf8, invalid_utf8);
        note(Repair::Backslash, illegal_escape(raw));
    }

    fn tolerant_bare_end(&mut self) -> Result<usize, Stop> {
        let rest = &self.text[self.at..];
        let length = rest
            .iter()
            .position(|byte| b",}]\n\"{[".contains(byte))
            .ok_or(Stop::Incomplete)?;
        let word = rest[..length].trim_ascii_end();
        if !is_strict_bare(word) {
            let repair = match word {
                [] => Repair::MissingValue,
                _ if non_finite(word).is_some() => Repair::NonFinite,
                _ => Repair::BareWord,
            };
            self.repair(repair, self.at)?;
        }
        Ok(self.at + word.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repairs(text: &str) -> Vec<Repair> {
        let (_, repairs) =
            scan_tolerantly(text.as_bytes(), 0, &mut Vec::new(), <[u8]>::is_empty).unwrap();
        repairs.into_iter().map(|(repair, _)| repair).collect()
    }

    #[test]
    fn tokens_mark_their_text_and_any_cut_is_incomplete() {
        let text = r#"{"a": [1.5, "b"]}"#;
        let mut found = Vec::new();
        assert_eq!(
            scan(text.as_bytes(), 0, |token| found.push(&text[token.span])),
            Ok(text.len())
        );
        assert_eq!(found, ["{", "a", "[", "1.5", "\"b\"", "]", "}"]);
        for length in 0..text.len() {
            assert_eq!(
                scan(&text.as_bytes()[..length], 0, drop),
                Err(Stop::Incomplete)
            );
        }
    }

    #[test]
    fn each_fault_stops_a_strict_scan_and_is_named_by_a_tolerant_one() {
        let cases = [
            (r#"{"a": "say "hi", twice"}"#, Repair::BareQuote),
            (r#"{"a": "C:\dir"}"#, Repair::Backslash),
            (r#"{"a": nan}"#, Repair::NonFinite),
            (r#"{"a": }"#, Repair::MissingValue),
            (r#"{"a": 1,}"#, Repair::StrayComma),
            (r#"{"a": 1 "b": 2}"#, Repair::MissingComma),
            ("{a: 1}", Repair::UnquotedKey),
        ];
        for (text, repair) in cases {
            assert_eq!(scan(text.as_bytes(), 0, drop), Err(Stop::Invalid), "{text}");
            assert_eq!(repairs(text), [repair], "{text}");
        }
    }

    #[test]
    fn nesting_has_a_limit() {
        assert_eq!(scan(&[b'['; limits::NESTING], 0, drop), Err(Stop::TooDeep));
    }
}
