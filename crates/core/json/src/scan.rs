//! The one JSON tokenizer. It runs strictly first, and tolerantly only on what then fails.

use std::ops::Range;

use tracereel_model::{Error, limits};

use crate::number::word_at;
use crate::text::{escape_length, illegal_escape};

/// Readings of a value's quotes that are tried before it is given up.
const ATTEMPTS: usize = 64;
const ENDS_CONSIDERED: usize = 48;

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// `{`
    OpenMap,
    /// `[`
    OpenList,
    /// `}` or `]`
    Close,
    /// A member's name. Its span leaves the quotes out.
    Key,
    /// A string. Its span takes the quotes in.
    Text,
    /// A number, a word, or nothing where a value was left out.
    Bare,
}

/// A piece of JSON.
#[derive(Clone, Debug)]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// Where it is.
    pub span: Range<usize>,
}

/// Why a value could not be scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The text ends first.
    Incomplete,
    /// It is not JSON.
    Invalid,
    /// It is nested past [`limits::NESTING`].
    TooDeep,
    /// It has more tokens than [`limits::EVENT_TOKENS`].
    TooLarge,
}

impl Stop {
    /// The error, if a limit is what stopped the scan.
    pub fn limit(self) -> Option<Error> {
        match self {
            Self::TooDeep => Some(Error::limit("the nesting of a JSON value", limits::NESTING)),
            Self::TooLarge => Some(Error::limit(
                "the number of items in one event",
                limits::EVENT_TOKENS,
            )),
            _ => None,
        }
    }
}

/// A way in which producers break JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`describe` says what each one is")]
pub enum Repair {
    BareQuote,
    ControlCharacter,
    InvalidUtf8,
    Backslash,
    NonFinite,
    BareWord,
    MissingValue,
    StrayComma,
    MissingComma,
    UnquotedKey,
}

impl Repair {
    /// What was wrong and how it is read.
    pub fn describe(self) -> &'static str {
        match self {
            Self::BareQuote => "strings with unescaped quotes",
            Self::ControlCharacter => "strings with raw control characters",
            Self::InvalidUtf8 => "strings with invalid UTF-8, shown as U+FFFD",
            Self::Backslash => "strings with unescaped backslashes",
            Self::NonFinite => "bare inf or nan",
            Self::BareWord => "bare words, and numbers that JSON does not allow",
            Self::MissingValue => "missing values, read as null",
            Self::StrayComma => "stray commas",
            Self::MissingComma => "missing commas",
            Self::UnquotedKey => "keys that lack a quote",
        }
    }
}

/// Where the white space at `at` ends.
#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Where the valid JSON string that starts at `start` ends.
#[inline]
pub fn strict_string_end(text: &[u8], start: usize) -> Result<usize, Stop> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let (mut at, mut seen) = (start + 1, 0);
    loop {
        let word = word_at(text, at);
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let special =
            (below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1) | below(word, 0x20))
                & (ONES * 0x80);
        seen |= word;
        if special == 0 {
            at += 8;
            continue;
        }
        at += special.trailing_zeros() as usize / 8;
        match text.get(at).ok_or(Stop::Incomplete)? {
            b'"' if seen & (ONES * 0x80) == 0 || str::from_utf8(&text[start..at]).is_ok() => {
                return Ok(at + 1);
            }
            b'\\' => {
                at += escape_length(&text[at..]).ok_or(if at + 6 > text.len() {
                    Stop::Incomplete
                } else {
                    Stop::Invalid
                })?
            }
            _ => return Err(Stop::Invalid),
        }
    }
}

/// Where the valid JSON number, `true`, `false` or `null` that starts at `at` ends.
#[inline]
pub(crate) fn strict_bare_end(text: &[u8], mut at: usize) -> Option<usize> {
    let digits = |at: usize| {
        Some(
            at + text
                .get(at..)?
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count(),
        )
        .filter(|&end| end > at)
    };
    if text.get(at)?.is_ascii_alphabetic() {
        return ["true", "false", "null"]
            .iter()
            .find(|word| text[at..].starts_with(word.as_bytes()))
            .map(|word| at + word.len());
    }
    at += usize::from(text[at] == b'-');
    at = if text.get(at) == Some(&b'0') {
        at + 1
    } else {
        digits(at)?
    };
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// The value of a word such as `inf` or `-nan(ind)`.
pub(crate) fn non_finite(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok()?.trim_end_matches("(ind)");
    word.parse()
        .ok()
        .filter(|value: &f64| !value.is_finite() && word.ends_with(char::is_alphabetic))
}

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
    scanner.value(0, b'}').map(|()| scanner.at)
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

fn keep(tokens: &mut Vec<Token>, token: Token) {
    tokens.extend((tokens.len() <= limits::EVENT_TOKENS).then_some(token));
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
    let mut skips = Vec::new();
    for _ in 0..ATTEMPTS {
        tokens.clear();
        let (emit, doubts) = (|token| keep(tokens, token), Doubts { skips, met: 0 });
        let mut scanner = Scanner::<_, true> {
            text,
            at,
            emit,
            repairs: Vec::new(),
            doubts,
        };
        let scanned = scanner.value(0, b'}');
        let Scanner {
            at: end,
            repairs,
            doubts,
            ..
        } = scanner;
        match scanned {
            _ if tokens.len() > limits::EVENT_TOKENS => return Err(Stop::TooLarge),
            Ok(()) if can_follow(&text[end..]) => return Ok((end, repairs)),
            Err(Stop::TooDeep) => return Err(Stop::TooDeep),
            _ => {}
        }
        skips = doubts.skips;
        skips.truncate(doubts.met);
        *skips.last_mut().ok_or(Stop::Invalid)? += 1;
    }
    Err(Stop::Invalid)
}

/// For each string whose end is in doubt, how many likely ends to pass over.
#[derive(Default)]
struct Doubts {
    skips: Vec<u8>,
    met: usize,
}

struct Scanner<'a, F, const TOLERANT: bool> {
    text: &'a [u8],
    at: usize,
    emit: F,
    repairs: Vec<(Repair, usize)>,
    doubts: Doubts,
}

impl<F: FnMut(Token), const TOLERANT: bool> Scanner<'_, F, TOLERANT> {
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
        let (kind, end) = match self.peek()? {
            b'{' => return self.container(depth, TokenKind::OpenMap, b'}'),
            b'[' => return self.container(depth, TokenKind::OpenList, b']'),
            b'"' if TOLERANT => (TokenKind::Text, self.tolerant_string_end(closer)?),
            b'"' => (TokenKind::Text, strict_string_end(self.text, self.at)?),
            _ if TOLERANT => (TokenKind::Bare, self.tolerant_bare_end()?),
            _ => match strict_bare_end(self.text, self.at) {
                Some(end) if end < self.text.len() => (TokenKind::Bare, end),
                _ if self.text[self.at..]
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)) =>
                {
                    return Err(Stop::Incomplete);
                }
                _ => return Err(Stop::Invalid),
            },
        };
        self.token(kind, end);
        Ok(())
    }

    fn container(&mut self, depth: usize, kind: TokenKind, closer: u8) -> Result<(), Stop> {
        if depth + 1 >= limits::NESTING {
            return Err(Stop::TooDeep);
        }
        self.token(kind, self.at + 1);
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
            open_comma = match self.peek()? {
                b',' => Some(self.at),
                byte if byte == closer => None,
                _ if TOLERANT && closer == b'}' && starts_member(&self.text[self.at..]) => {
                    self.repair(Repair::MissingComma, self.at).map(|()| None)?
                }
                _ => return Err(Stop::Invalid),
            };
            self.at += usize::from(open_comma.is_some());
        }
        open_comma.map_or(Ok(()), |at| self.repair(Repair::StrayComma, at))?;
        self.token(TokenKind::Close, self.at + 1);
        Ok(())
    }

    fn key(&mut self) -> Result<(), Stop> {
        let (text, start) = (self.text, self.at);
        let (span, end) = match (text[start], TOLERANT) {
            (b'"', false) => strict_string_end(text, start).map(|end| (start + 1..end - 1, end))?,
            (b'"', true) => {
                let mut quotes = memchr::memchr_iter(b'"', &text[start + 1..])
                    .map(|at| start + 1 + at)
                    .take(9);
                let quote = quotes
                    .find(|&quote| text.get(skip_space(text, quote + 1)) == Some(&b':'))
                    .ok_or(Stop::Invalid)?;
                // A key may hold quotes, but not the comma that would make it two members.
                if text[start + 1..quote].contains(&b'"') && text[start..quote].contains(&b',') {
                    return Err(Stop::Invalid);
                }
                self.check_string(start + 1..quote);
                (start + 1..quote, quote + 1)
            }
            _ => {
                self.repair(Repair::UnquotedKey, start)?;
                let end = start + word_length(&text[start..]);
                (start..end, end + usize::from(text.get(end) == Some(&b'"')))
            }
        };
        (self.emit)(Token {
            kind: TokenKind::Key,
            span,
        });
        self.at = end;
        if self.peek()? != b':' {
            return Err(Stop::Invalid);
        }
        self.at += 1;
        Ok(())
    }

    fn tolerant_string_end(&mut self, closer: u8) -> Result<usize, Stop> {
        let (text, start) = (self.text, self.at + 1);
        let quotes = memchr::memchr_iter(b'"', &text[start..]).map(|at| start + at);
        let mut likely_ends = quotes.filter(|&quote| can_end_string(&text[quote + 1..], closer));
        let mut end = likely_ends.next().ok_or(Stop::Invalid)?;
        let next = text.get(skip_space(text, end + 1));
        if text[start..end].contains(&b'"')
            || text[end - 1] == b'\\'
            || (next == Some(&closer) && !is_balanced(&text[start..end]))
        {
            let doubts = &mut self.doubts;
            doubts
                .skips
                .resize(doubts.skips.len().max(doubts.met + 1), 0);
            let mut ends: Vec<_> = [end]
                .into_iter()
                .chain(likely_ends.take(ENDS_CONSIDERED))
                .collect();
            // Code and JSON that were pasted into a string close what they open.
            if text[start..end].contains(&b'"') {
                ends.sort_by_key(|&end| !is_balanced(&text[start..end]));
            }
            end = *ends
                .get(usize::from(doubts.skips[doubts.met]))
                .ok_or(Stop::Invalid)?;
            doubts.met += 1;
        }
        self.check_string(start..end);
        Ok(end + 1)
    }

    fn check_string(&mut self, inside: Range<usize>) {
        let raw = &self.text[inside.clone()];
        let is_bare = |&at: &usize| {
            raw[..at]
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'\\')
                .count()
                % 2
                == 0
        };
        let faults = [
            (
                Repair::BareQuote,
                memchr::memchr_iter(b'"', raw).find(is_bare),
            ),
            (
                Repair::ControlCharacter,
                raw.iter().position(|&byte| byte < 0x20),
            ),
            (
                Repair::InvalidUtf8,
                str::from_utf8(raw).err().map(|error| error.valid_up_to()),
            ),
            (Repair::Backslash, illegal_escape(raw)),
        ];
        self.repairs.extend(
            faults
                .into_iter()
                .filter_map(|(repair, at)| Some((repair, inside.start + at?))),
        );
    }

    fn tolerant_bare_end(&mut self) -> Result<usize, Stop> {
        let rest = &self.text[self.at..];
        let length = rest
            .iter()
            .position(|byte| b",}]\n\"{[".contains(byte))
            .ok_or(Stop::Incomplete)?;
        let word = rest[..length].trim_ascii_end();
        if strict_bare_end(word, 0) != Some(word.len()) {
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

fn is_balanced(text: &[u8]) -> bool {
    let count = |byte| memchr::memchr_iter(byte, text).count();
    count(b'"') % 2 == 0
        && [*b"{}", *b"[]", *b"()"]
            .into_iter()
            .all(|[open, close]| count(open) == count(close))
}

fn word_length(text: &[u8]) -> usize {
    text.iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_ ".contains(byte))
        .count()
}

/// Whether `text` starts with a key, with or without its quotes, and a colon.
pub fn starts_member(text: &[u8]) -> bool {
    let key_end = match text {
        [b'"', rest @ ..] => memchr::memchr(b'"', rest).map(|length| length + 2),
        _ => Some(word_length(text))
            .filter(|&length| length > 0)
            .map(|length| length + usize::from(text.get(length) == Some(&b'"'))),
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
