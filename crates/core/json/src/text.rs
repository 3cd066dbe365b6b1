//! Strings to and from their escaped form.

use std::borrow::Cow;

/// How many bytes the escape at the start of `text` takes, if JSON allows it.
pub(crate) fn escape_length(text: &[u8]) -> Option<usize> {
    match text {
        [
            b'\\',
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
            ..,
        ] => Some(2),
        [b'\\', b'u', hex @ ..] if hex.get(..4)?.iter().all(u8::is_ascii_hexdigit) => Some(6),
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
    let text = str::from_utf8(raw).map_or_else(|_| String::from_utf8_lossy(raw), Cow::Borrowed);
    if memchr::memchr(b'\\', raw).is_none() || illegal_escape(raw).is_some() {
        return text;
    }
    let (mut out, mut rest) = (String::with_capacity(text.len()), &*text);
    while let Some(at) = rest.find('\\') {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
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
    let needs_escape = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
    out.push(b'"');
    if text
        .bytes()
        .fold(false, |any, byte| any | needs_escape(byte))
    {
        for byte in text.bytes() {
            match byte {
                b'"' | b'\\' => out.extend([b'\\', byte]),
                b'\n' => out.extend(b"\\n"),
                b'\r' => out.extend(b"\\r"),
                b'\t' => out.extend(b"\\t"),
                ..0x20 => out.extend(format!("\\u{byte:04x}").bytes()),
                _ => out.push(byte),
            }
        }
    } else {
        out.extend_from_slice(text.as_bytes());
    }
    out.push(b'"');
}
