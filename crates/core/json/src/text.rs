//! Strings to and from their escaped form.

use std::borrow::Cow;

/// The length of `\uXXXX`.
pub(crate) const LONGEST_ESCAPE: usize = 6;
/// The bytes below this are control characters, which a string may not hold as they are.
pub(crate) const FIRST_PRINTABLE: u8 = 0x20;

/// How many bytes the escape at the start of `text` takes, if JSON allows it.
pub(crate) fn escape_length(text: &[u8]) -> Option<usize> {
    let escaped = text.strip_prefix(b"\\")?;
    match escaped.first()? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' if text
            .get(2..LONGEST_ESCAPE)?
            .iter()
            .all(u8::is_ascii_hexdigit) =>
        {
            Some(LONGEST_ESCAPE)
        }
        _ => None,
    }
}

/// Where the first backslash that starts no escape is.
pub(crate) fn illegal_escape(raw: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr(b'\\', &raw[at..])?;
        match escape_length(&raw[at..]) {
            Some(length) => at += length,
            None => return Some(at),
        }
    }
}

/// The text that stood between a string's quotes.
///
/// One illegal escape shows that the producer did not escape at all, as with a Windows path, so every
/// backslash is then literal. Invalid UTF-8 and lone surrogates become U+FFFD.
pub fn unescape(raw: &[u8]) -> Cow<'_, str> {
    // The strict check is much faster than the lossy one, and nearly always passes.
    let text = match str::from_utf8(raw) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => String::from_utf8_lossy(raw),
    };
    if memchr::memchr(b'\\', raw).is_none() || illegal_escape(raw).is_some() {
        return text;
    }
    let mut out = String::with_capacity(text.len());
    let mut rest = &*text;
    while let Some(at) = rest.find('\\') {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        // A run of `\u` escapes is decoded together, since a surrogate pair takes two.
        let units = std::iter::from_fn(|| {
            let (hex, after) = rest.strip_prefix("\\u")?.split_at(4);
            rest = after;
            u16::from_str_radix(hex, 16).ok()
        });
        out.extend(
            char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)),
        );
        if let [b'\\', letter, ..] = rest.as_bytes() {
            out.push(match letter {
                b'b' => '\u{8}',
                b'f' => '\u{c}',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                &other => other.into(),
            });
            rest = &rest[2..];
        }
    }
    (out + rest).into()
}

/// Prints `text` as a JSON string. Captures rely on exactly these escapes to restore their source.
pub fn print_text(out: &mut Vec<u8>, text: &str) {
    let needs_escape = |byte: u8| (byte < FIRST_PRINTABLE) | (byte == b'"') | (byte == b'\\');
    // Unlike `any`, this never stops early, so the compiler can test many bytes at once.
    let has_escapes = text
        .bytes()
        .fold(false, |any, byte| any | needs_escape(byte));
    out.push(b'"');
    if has_escapes {
        for byte in text.bytes() {
            match byte {
                b'"' | b'\\' => out.extend([b'\\', byte]),
                b'\n' => out.extend(b"\\n"),
                b'\r' => out.extend(b"\\r"),
                b'\t' => out.extend(b"\\t"),
                ..FIRST_PRINTABLE => out.extend(format!("\\u{byte:04x}").bytes()),
                _ => out.push(byte),
            }
        }
    } else {
        out.extend_from_slice(text.as_bytes());
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone_unless_one_is_illegal() {
        assert_eq!(
            unescape(br"a\n\ud83d\ude00\ud800\/"),
            "a\n\u{1f600}\u{fffd}/"
        );
        assert_eq!(unescape(br"C:\new\dir"), r"C:\new\dir");
    }

    #[test]
    fn only_quotes_backslashes_and_control_characters_are_escaped() {
        let mut out = Vec::new();
        print_text(&mut out, "é/\"\\\n\u{8}");
        assert_eq!(out, r#""é/\"\\\n\u0008""#.as_bytes());
    }
}
