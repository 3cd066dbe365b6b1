//! What the start of a file tells about all of it.

use memchr::memmem;
use tracereel_dialects::kokkos;
use tracereel_json::skip_space;
use tracereel_model::{ErrorKind, NotATrace, Result};

use super::boundary::{own_keys, skip_separator, starts_event};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const PHASE_KEY: &[u8] = b"\"ph\"";
/// How far the first event is searched for signs of its producer.
const FIRST_EVENT_BYTES: usize = 16 << 10;

/// Where the text starts, after any byte-order mark and white space.
pub fn content_start(text: &[u8]) -> usize {
    let start = if text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    skip_space(text, start)
}

/// Whether a file that starts with `head` is a JSON object or array.
pub fn looks_like_json(head: &[u8]) -> bool {
    matches!(head.get(content_start(head)), Some(b'{' | b'['))
}

/// Whether `head` has nothing but brackets and commas, as `[]` has, so that nothing shows it to be a trace.
pub fn is_blank_json(head: &[u8]) -> bool {
    let content = &head[content_start(head)..];
    content
        .iter()
        .all(|byte| b"[]{},".contains(byte) || byte.is_ascii_whitespace())
}

/// What surrounds the events, and the unit of their times. With neither flag, they are in a bare array.
#[derive(Clone, Copy)]
pub struct Framing {
    /// Events follow one another with nothing around them.
    pub is_lines: bool,
    /// Events are in an array in an object.
    pub is_object: bool,
    pub in_nanoseconds: bool,
}

impl Framing {
    pub fn of(head: &[u8]) -> Result<Self> {
        let content = &head[content_start(head)..];
        let is_bare_array = content.starts_with(b"[");
        let is_other_array =
            is_bare_array && !is_blank_json(head) && memmem::find(content, PHASE_KEY).is_none();
        if !looks_like_json(head) || is_other_array {
            return Err(ErrorKind::NotATrace(NotATrace::OtherJson).into());
        }
        let is_lines = !is_bare_array && starts_with_lines(content);
        Ok(Self {
            is_lines,
            is_object: !is_bare_array && !is_lines,
            in_nanoseconds: is_bare_array && is_from_kokkos(content),
        })
    }
}

/// Whether the first object is one of the events, rather than the object that holds them.
fn starts_with_lines(content: &[u8]) -> bool {
    let mut has_events = false;
    let first_end = own_keys(content, |key| has_events |= key == b"traceEvents").ok();
    let is_followed =
        first_end.is_some_and(|end| starts_event(&content[skip_separator(content, end)..]));
    !has_events && (is_followed || starts_event(content))
}

/// The Kokkos connector writes nanoseconds, as strings.
fn is_from_kokkos(content: &[u8]) -> bool {
    let head = &content[..content.len().min(FIRST_EVENT_BYTES)];
    // Whatever the order of their keys, the first events are over by the third phase.
    let end = memmem::find_iter(head, PHASE_KEY)
        .nth(2)
        .unwrap_or(head.len());
    let Some(category) = first_string(&head[..end], b"\"cat\"") else {
        return false;
    };
    kokkos::activity_of(&String::from_utf8_lossy(category)).is_some()
        && first_string(&head[..end], b"\"ts\"").is_some()
}

/// The value of the first member with this quoted key, if it is a string.
fn first_string<'a>(text: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    let after_key = &text[memmem::find(text, key)? + key.len()..];
    let after_colon = after_key.trim_ascii_start().strip_prefix(b":")?;
    let inside = after_colon.trim_ascii_start().strip_prefix(b"\"")?;
    inside.split(|&byte| byte == b'"').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_arrays_and_lines_are_told_apart() {
        assert!(
            Framing::of(b"\xef\xbb\xbf {\"traceEvents\": [")
                .unwrap()
                .is_object
        );
        assert!(
            Framing::of(b"{\"ph\":\"i\"}\n{\"ph\":\"i\"}")
                .unwrap()
                .is_lines
        );
        let array = Framing::of(br#"[{"ph":"i","cat":"c","ts":"1"}"#).unwrap();
        assert!(!array.is_object && !array.is_lines && !array.in_nanoseconds);
        assert!(Framing::of(b"[1, 2]").is_err());
    }
}
