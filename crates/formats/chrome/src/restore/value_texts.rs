//! The text of every value in the pool, as its source wrote it.

use tracereel_json::print;
use tracereel_model::bytes::Cursor;
use tracereel_model::{Tables, ValueId, limits};

use crate::spelling::{FIRST_STYLE, ValueSpelling};

pub struct ValueTexts {
    text: Vec<u8>,
    /// Where each value's text starts, and where the last one's ends. That of the absent value is empty.
    bounds: Vec<usize>,
}

impl ValueTexts {
    pub fn new(tables: &Tables, spellings: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(spellings);
        let mut style = FIRST_STYLE;
        let mut text = Vec::with_capacity(2 * tables.pool.as_bytes().len());
        let mut bounds = vec![0, 0];
        for id in 1..=tables.pool.last_id().0 {
            let spelling = ValueSpelling::take(&mut cursor)?;
            if let ValueSpelling::Restyled(new) = spelling {
                style = new;
            }
            match spelling {
                ValueSpelling::Verbatim(bytes) => text.extend_from_slice(bytes),
                _ => print(&mut text, tables.pool.get(ValueId(id))?, style),
            }
            // Indentation can make text far longer than the pool.
            if text.len() > limits::CHUNK_BYTES {
                return None;
            }
            bounds.push(text.len());
        }
        Some(Self { text, bounds })
    }

    pub fn get(&self, id: ValueId) -> &[u8] {
        &self.text[self.bounds[id.0 as usize]..self.bounds[id.0 as usize + 1]]
    }
}
