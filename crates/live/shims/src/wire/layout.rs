//! How a record is laid out in words.

/// The size of a word.
pub const WORD_BYTES: usize = size_of::<u64>();
/// The position of a record's time.
pub const TIME_WORD: usize = 1;
/// Words before a record's parameters.
pub const HEAD_WORDS: usize = 2;
/// The parameter for a text whose pointer is null.
pub const NO_TEXT: u64 = u64::MAX;

/// The first word of a record.
#[inline]
pub const fn header(id: u16, parameters: usize, words: usize) -> u64 {
    id as u64 | (parameters as u64) << 16 | (words as u64) << 32
}

/// The id of the record that starts with `header`.
#[inline]
pub const fn id_of(header: u64) -> u16 {
    header as u16
}

#[inline]
const fn parameter_count_of(header: u64) -> usize {
    (header >> 16) as u16 as usize
}

/// The length in words of the record that starts with `header`.
#[inline]
pub const fn length_of(header: u64) -> usize {
    (header >> 32) as usize
}

/// The parameter for a text of `bytes` bytes at word `position` of its record.
#[inline]
pub const fn text_parameter(position: usize, bytes: usize) -> u64 {
    (position as u64) << 32 | bytes as u64
}

/// One whole record.
#[derive(Clone, Copy)]
pub struct WireRecord<'a> {
    /// At least the head and the parameters.
    words: &'a [u64],
}

/// A text as a record holds it.
#[derive(Clone, Copy)]
pub struct PaddedText<'a> {
    /// Its bytes. What follows them in the last word is whatever was there before.
    pub words: &'a [u64],
    /// Its length.
    pub bytes: usize,
}

impl<'a> WireRecord<'a> {
    /// The record at the start of `words`, if it is all there and its header makes sense.
    #[inline]
    pub fn first_of(words: &'a [u64]) -> Option<Self> {
        let header = *words.first()?;
        let words = words.get(..length_of(header))?;
        if words.len() < HEAD_WORDS + parameter_count_of(header) {
            return None;
        }
        Some(Self { words })
    }

    /// Which callback or message it is.
    #[inline]
    pub fn id(self) -> u16 {
        id_of(self.words[0])
    }

    /// Its time.
    #[inline]
    pub fn time_ns(self) -> i64 {
        self.words[TIME_WORD] as i64
    }

    /// All of it.
    #[inline]
    pub fn words(self) -> &'a [u64] {
        self.words
    }

    /// Its parameters.
    #[inline]
    pub fn parameters(self) -> &'a [u64] {
        &self.words[HEAD_WORDS..HEAD_WORDS + parameter_count_of(self.words[0])]
    }

    /// One parameter, or 0 if there are fewer.
    #[inline]
    pub fn get(self, index: usize) -> u64 {
        self.parameters().get(index).copied().unwrap_or(0)
    }

    /// The text of a parameter, in place. There is none for [`NO_TEXT`], which points past the end.
    #[inline]
    pub fn padded_text(self, index: usize) -> Option<PaddedText<'a>> {
        let parameter = self.get(index);
        let position = (parameter >> 32) as usize;
        let bytes = parameter as u32 as usize;
        let words = self
            .words
            .get(position..position + bytes.div_ceil(WORD_BYTES))?;
        Some(PaddedText { words, bytes })
    }

    /// A copy of the text of a parameter.
    pub fn text(self, index: usize) -> Option<Vec<u8>> {
        let text = self.padded_text(index)?;
        let padded_bytes = text.words.iter().flat_map(|word| word.to_ne_bytes());
        Some(padded_bytes.take(text.bytes).collect())
    }

    /// The text of a parameter with what is not UTF-8 replaced, or an empty one if there is none.
    pub fn lossy_text(self, index: usize) -> String {
        String::from_utf8_lossy(&self.text(index).unwrap_or_default()).into_owned()
    }
}
