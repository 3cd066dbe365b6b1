//! Makes the records that the recorder would, for tests.

use tracereel_shims::wire::{self, HEAD_WORDS, WORD_BYTES};

/// Fills the padding of texts, as earlier records do in a ring.
const STALE_BYTE: u8 = 0xaa;

/// A record in the making.
pub struct TestRecord {
    id: u16,
    time_ns: i64,
    parameters: Vec<u64>,
    text_words: Vec<u64>,
}

impl TestRecord {
    pub fn new(id: u16, time_ns: i64, parameters: &[u64]) -> Self {
        Self {
            id,
            time_ns,
            parameters: parameters.to_vec(),
            text_words: Vec::new(),
        }
    }

    /// Puts a text in the place of one parameter.
    pub fn text(mut self, index: usize, text: impl AsRef<[u8]>) -> Self {
        let text = text.as_ref();
        let position = HEAD_WORDS + self.parameters.len() + self.text_words.len();
        self.parameters[index] = wire::text_parameter(position, text.len());
        for piece in text.chunks(WORD_BYTES) {
            let mut bytes = [STALE_BYTE.wrapping_add(self.time_ns as u8); WORD_BYTES];
            bytes[..piece.len()].copy_from_slice(piece);
            self.text_words.push(u64::from_ne_bytes(bytes));
        }
        self
    }

    pub fn words(&self) -> Vec<u64> {
        let length = HEAD_WORDS + self.parameters.len() + self.text_words.len();
        let header = wire::header(self.id, self.parameters.len(), length);
        let head = [header, self.time_ns as u64];
        [&head[..], &self.parameters, &self.text_words].concat()
    }
}
