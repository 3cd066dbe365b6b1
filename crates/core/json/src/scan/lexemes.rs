//! Where white space, a valid string or a bare value ends.

use super::token::Stop;
use crate::text::{FIRST_PRINTABLE, LONGEST_ESCAPE, escape_length};
use crate::word::{HIGH_BITS, repeated, word_at};

/// Where the white space at `at` ends.
#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while matches!(text.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Marks the first quote, backslash or control character of `word` by its top bit. Later marks may be false.
#[inline(always)]
fn special_bytes(word: u64) -> u64 {
    let below = |word: u64, limit: u8| word.wrapping_sub(repeated(limit)) & !word;
    let equal_to = |byte: u8| below(word ^ repeated(byte), 1);
    (equal_to(b'"') | equal_to(b'\\') | below(word, FIRST_PRINTABLE)) & HIGH_BITS
}

/// Where the valid JSON string that starts at `start` ends.
#[inline]
pub fn strict_string_end(text: &[u8], start: usize) -> Result<usize, Stop> {
    let mut at = start + 1;
    // Every word so far, ORed together. Without a top bit it is ASCII, and needs no check as UTF-8.
    let mut seen = 0;
    loop {
        let word = word_at(text, at);
        let special = special_bytes(word);
        seen |= word;
        if special == 0 {
            at += 8;
            continue;
        }
        at += special.trailing_zeros() as usize / 8;
        match text.get(at).ok_or(Stop::Incomplete)? {
            b'"' if seen & HIGH_BITS == 0 || str::from_utf8(&text[start..at]).is_ok() => {
                return Ok(at + 1);
            }
            b'\\' => match escape_length(&text[at..]) {
                Some(length) => at += length,
                None if at + LONGEST_ESCAPE > text.len() => return Err(Stop::Incomplete),
                None => return Err(Stop::Invalid),
            },
            _ => return Err(Stop::Invalid),
        }
    }
}

/// Where the digits at `at` end, if there are any.
#[inline]
fn digits_end(text: &[u8], at: usize) -> Option<usize> {
    let rest = text.get(at..)?;
    let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count > 0).then_some(at + count)
}

/// Where the valid JSON number, `true`, `false` or `null` that starts at `at` ends.
#[inline]
pub fn strict_bare_end(text: &[u8], mut at: usize) -> Option<usize> {
    if text.get(at)?.is_ascii_alphabetic() {
        return ["true", "false", "null"]
            .iter()
            .find(|word| text[at..].starts_with(word.as_bytes()))
            .map(|word| at + word.len());
    }
    if text[at] == b'-' {
        at += 1;
    }
    if text.get(at) == Some(&b'0') {
        at += 1;
    } else {
        at = digits_end(text, at)?;
    }
    if text.get(at) == Some(&b'.') {
        at = digits_end(text, at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at += 1;
        if matches!(text.get(at), Some(b'+' | b'-')) {
            at += 1;
        }
        at = digits_end(text, at)?;
    }
    Some(at)
}

/// Whether all of `word` is a valid JSON number, `true`, `false` or `null`.
#[inline]
pub fn is_strict_bare(word: &[u8]) -> bool {
    strict_bare_end(word, 0) == Some(word.len())
}

/// The value of a word such as `inf` or `-nan(ind)`.
pub fn non_finite(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok()?.trim_end_matches("(ind)");
    let value: f64 = word.parse().ok()?;
    // A number that is merely too large for a float ends in a digit.
    let is_named = !value.is_finite() && word.ends_with(char::is_alphabetic);
    is_named.then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_string_is_told_from_a_broken_one() {
        assert_eq!(strict_string_end(br#""a long \" string", 1"#, 0), Ok(18));
        assert_eq!(strict_string_end(br#""cut \u00"#, 0), Err(Stop::Incomplete));
        assert_eq!(
            strict_string_end(br#""bad \x escape""#, 0),
            Err(Stop::Invalid)
        );
        assert_eq!(strict_string_end(b"\"\xff\"", 0), Err(Stop::Invalid));
    }

    #[test]
    fn only_words_are_not_finite() {
        assert!(non_finite(b"-nan(ind)").unwrap().is_nan());
        assert_eq!(non_finite(b"1e999"), None);
        assert!(is_strict_bare(b"-1.5e+999") && !is_strict_bare(b"1.e3"));
    }
}
