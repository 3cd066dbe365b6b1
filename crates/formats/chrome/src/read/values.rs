//! Puts constants in a batch's pool, and notes how each was written.

use tracereel_json::{Style, pack_tokens, parse, print, scan_tolerantly, unescape};
use tracereel_model::{Interner, Packer, Pool, Value, ValueId};

use crate::spelling::{FIRST_STYLE, ValueSpelling};

/// Numbers the values of one batch by their text, so that two spellings of one value stay apart.
#[derive(Default)]
pub struct ValueTable {
    /// A [`ValueSpelling`] for each value.
    pub spellings: Vec<u8>,
    texts: Interner,
    /// The style last named.
    style: Option<Style>,
    packer: Packer,
    scratch: Vec<u8>,
}

impl ValueTable {
    /// The value written as `text`. `onward` is `text` and what follows it.
    #[inline]
    pub fn intern(&mut self, pool: &mut Pool, text: &[u8], onward: &[u8]) -> ValueId {
        let (index, is_new) = self.texts.intern(text);
        if is_new {
            self.add(pool, text, onward);
        }
        // A pool numbers its values from 1.
        ValueId(index + 1)
    }

    fn add(&mut self, pool: &mut Pool, text: &[u8], onward: &[u8]) {
        if parse(onward, &mut self.packer) != Some(text.len()) {
            pack_repaired(text, &mut self.packer);
        }
        let id = pool.push_packed(&self.packer);
        let value = pool.get(id).unwrap_or(Value::Null);
        let mut prints_as_written = |style| {
            self.scratch.clear();
            print(&mut self.scratch, value, style);
            self.scratch == text
        };
        let spelling = if prints_as_written(self.style.unwrap_or(FIRST_STYLE)) {
            ValueSpelling::Usual
        } else if let Some(style) = [Style::of(text), Style::Compact]
            .into_iter()
            .find(|&style| prints_as_written(style))
        {
            self.style = Some(style);
            ValueSpelling::Restyled(style)
        } else {
            ValueSpelling::Verbatim(text)
        };
        spelling.put(&mut self.spellings);
    }
}

/// Reads a value that is not valid JSON, and whose extent is known.
fn pack_repaired(text: &[u8], packer: &mut Packer) {
    packer.clear();
    if let [b'"', inside @ .., b'"'] = text {
        packer.push(Value::Text(&unescape(inside)));
        return;
    }
    // A bare value ends only at a delimiter.
    let closed = [text, b"}"].concat();
    let mut tokens = Vec::new();
    match scan_tolerantly(&closed, 0, &mut tokens, |rest| rest == b"}") {
        Ok(_) => pack_tokens(&closed, &tokens, packer),
        Err(_) => packer.push(Value::Text(&String::from_utf8_lossy(text))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_is_named_once_and_what_no_style_prints_is_kept() {
        let mut pool = Pool::default();
        let mut table = ValueTable::default();
        let texts: [&[u8]; 5] = [b"[1, 2]", b"[1,2]", b"[3,4]", b"[1, 2]", b"[ ]"];
        assert_eq!(
            texts.map(|text| table.intern(&mut pool, text, text).0),
            [1, 2, 3, 1, 4]
        );
        assert_eq!(table.spellings, b"\x00\x01\x00\x04\x03[ ]");
    }
}
