//! The faults that a tolerant scan reads past.

/// A way in which producers break JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`describe` says what each one is")]
pub enum Repair {
    BareQuote,
    ControlCharacter,
    InvalidUtf8,
    Backslash,
    NonFinite,
    BareWord,
    MissingValue,
    StrayComma,
    MissingComma,
    UnquotedKey,
}

impl Repair {
    /// What was wrong and how it is read.
    pub fn describe(self) -> &'static str {
        match self {
            Self::BareQuote => "strings with unescaped quotes",
            Self::ControlCharacter => "strings with raw control characters",
            Self::InvalidUtf8 => "strings with invalid UTF-8, shown as U+FFFD",
            Self::Backslash => "strings with unescaped backslashes",
            Self::NonFinite => "bare inf or nan",
            Self::BareWord => "bare words, and numbers that JSON does not allow",
            Self::MissingValue => "missing values, read as null",
            Self::StrayComma => "stray commas",
            Self::MissingComma => "missing commas",
            Self::UnquotedKey => "keys that lack a quote",
        }
    }
}
