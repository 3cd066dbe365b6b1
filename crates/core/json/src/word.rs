//! Text as words of eight bytes, first byte lowest, so that eight can be tested at once.

/// A word with `byte` in every place.
pub const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The top bit of each byte, where tests leave their answers.
pub const HIGH_BITS: u64 = repeated(0x80);

/// The eight bytes at `at`, with zeros past the end.
#[inline(always)]
pub fn word_at(text: &[u8], at: usize) -> u64 {
    match text.get(at..at + 8) {
        Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
        None => last_word(text, at),
    }
}

#[cold]
fn last_word(text: &[u8], at: usize) -> u64 {
    text.iter()
        .skip(at)
        .rfold(0, |word, &byte| word << 8 | u64::from(byte))
}
