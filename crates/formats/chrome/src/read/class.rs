//! What a value may be read as, and what it was read as.

use std::ops::Range;

use tracereel_model::SlotType;

/// What a value may be read as, which follows from its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Phase,
    Start,
    Duration,
    Constant,
    /// A slot if it is a number, and otherwise a constant.
    Free,
    /// There is no value: the event ends here.
    End,
}

impl Policy {
    pub fn of(key: &str, depth: u8) -> Self {
        match (depth, key) {
            (0, "ph") => Self::Phase,
            (0, "ts") => Self::Start,
            (0, "dur") => Self::Duration,
            (0, "name" | "cat" | "pid" | "tid") => Self::Constant,
            _ if tracereel_dialects::describes_site(key) => Self::Constant,
            _ => Self::Free,
        }
    }
}

/// What a value was read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// One printable character in quotes.
    Phase,
    Text,
    /// Any other constant.
    Constant,
    Start,
    Duration,
    QuotedStart,
    QuotedDuration,
    Slot(SlotType),
    End,
}

impl Class {
    /// Whether it belongs to the event rather than to its site.
    pub fn varies(self) -> bool {
        !matches!(self, Self::Phase | Self::Text | Self::Constant)
    }

    /// A byte that no other class has.
    pub fn code(self) -> u8 {
        match self {
            Self::Phase => 0,
            Self::Text => 1,
            Self::Constant => 2,
            Self::Start => 3,
            Self::Duration => 4,
            Self::QuotedStart => 5,
            Self::QuotedDuration => 6,
            Self::End => 7,
            Self::Slot(slot_type) => 8 + slot_type as u8,
        }
    }
}

/// A value of the event in hand, or the empty span at its end.
#[derive(Clone)]
pub struct Found {
    pub class: Class,
    pub span: Range<usize>,
}

impl Found {
    /// The end of an event.
    #[inline]
    pub fn end(at: usize) -> Self {
        Self {
            class: Class::End,
            span: at..at,
        }
    }
}

/// The text before a value, and that value's class.
pub struct FixedText<'a> {
    pub bytes: &'a [u8],
    pub class: Class,
}

/// The text around the values of the event whose separator starts at `at`.
pub fn fixed_texts<'a>(
    text: &'a [u8],
    mut at: usize,
    found: &'a [Found],
) -> impl Iterator<Item = FixedText<'a>> {
    found.iter().map(move |found| {
        let bytes = &text[at..found.span.start];
        at = found.span.end;
        FixedText {
            bytes,
            class: found.class,
        }
    })
}
