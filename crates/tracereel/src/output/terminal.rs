//! Keeps a trace's text from driving the terminal that it is written to.

use std::io::{self, Write};

/// Whether a terminal would obey `c` rather than show it.
pub fn is_terminal_control(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders_text
}

/// Writes control characters, other than the white space of JSON, as JSON's escapes.
///
/// Each write must end with a whole character. Bytes that are no UTF-8 become U+FFFD.
pub struct TerminalSafe<W>(pub W);

impl<W: Write> Write for TerminalSafe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes);
        let needs_escape =
            |&(_, c): &(usize, char)| is_terminal_control(c) && !matches!(c, '\n' | '\r' | '\t');
        let mut written = 0;
        for (at, c) in text.char_indices().filter(needs_escape) {
            write!(self.0, "{}\\u{:04x}", &text[written..at], u32::from(c))?;
            written = at + c.len_utf8();
        }
        self.0.write_all(&text.as_bytes()[written..])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
