//! Keeps a trace's text from driving the terminal that it is written to.

use std::io::{self, Write};

/// Whether a terminal would obey `c` rather than show it.
pub fn is_terminal_control(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders_text
}

/// Writes control characters, other than the white space of JSON, as JSON's escapes.
pub(crate) struct Escaped<W>(pub W);

impl<W: Write> Write for Escaped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = Vec::with_capacity(bytes.len());
        for c in String::from_utf8_lossy(bytes).chars() {
            if is_terminal_control(c) && !matches!(c, '\n' | '\r' | '\t') {
                write!(shown, "\\u{:04x}", u32::from(c))?;
            } else {
                write!(shown, "{c}")?;
            }
        }
        self.0.write_all(&shown)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
