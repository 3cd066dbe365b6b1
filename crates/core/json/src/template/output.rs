//! The buffer that templates are printed into.

use crate::number::Room;

/// Output is written through a window of fixed size, so that masking replaces bounds checks.
pub const WINDOW: usize = 8192;

/// Rendered text. Its buffer stays longer than the text, so that blocks can be stored past the end.
#[derive(Default)]
pub struct Text {
    bytes: Vec<u8>,
    length: usize,
}

impl Text {
    /// Empty text with memory set aside.
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(bytes),
            length: 0,
        }
    }

    /// The bytes after the text. What is stored there counts only after [`advance`](Self::advance).
    #[inline(always)]
    pub(super) fn window(&mut self) -> &mut [u8; WINDOW + size_of::<Room>()] {
        if self.bytes.len() < self.length + 2 * WINDOW {
            self.bytes.resize(self.length + 4 * WINDOW, 0);
        }
        self.bytes[self.length..]
            .first_chunk_mut()
            .expect("there is room for a window")
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, bytes: usize) {
        self.length += bytes;
    }

    /// The text.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Appends bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        let end = self.length + bytes.len();
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[self.length..end].copy_from_slice(bytes);
        self.length = end;
    }

    /// Empties it, and keeps the memory.
    pub fn clear(&mut self) {
        self.length = 0;
    }
}
