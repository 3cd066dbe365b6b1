//! The section that keeps how a source wrote its events. `schema/FORMAT.md` specifies it.

use tracereel_json::Style;
use tracereel_model::bytes::{Cursor, put_counted};
use tracereel_model::{Checkpoint, Section};

use crate::format::FORMAT;

/// The most characters in a time.
pub const LONGEST_TIME: usize = 100;

/// What follows a piece of fixed text in a layout's spelling.
pub mod part {
    pub const END: u8 = 0;
    /// The layout's next field that is not a map.
    pub const FIELD: u8 = 1;
    pub const PHASE: u8 = 2;
    pub const NAME: u8 = 3;
    pub const CATEGORY: u8 = 4;
    pub const PROCESS: u8 = 5;
    pub const THREAD: u8 = 6;
    pub const START: u8 = 7;
    pub const DURATION: u8 = 8;
}

/// How one time was written. 0 to 3 mean microseconds with at least that many decimals.
pub mod form {
    /// Microseconds with three decimals, which reach to the nanosecond.
    pub const THREE_DECIMALS: u8 = 3;
    /// Three decimals, then more digits from the odd times.
    pub const FINER: u8 = 4;
    /// As the odd times have it.
    pub const VERBATIM: u8 = 5;
    /// Whole nanoseconds.
    pub const NANOSECONDS: u8 = 6;
}

/// What stands between events.
pub mod interlude {
    pub const BYTES: u8 = 0;
    /// The text of the batch's next property.
    pub const PROPERTY: u8 = 1;
    /// Bytes that stand for the batch's next property.
    pub const REPAIRED_PROPERTY: u8 = 2;
}

/// The byte that starts a [`ValueSpelling`].
mod tag {
    pub const USUAL: u8 = 0;
    pub const COMPACT: u8 = 1;
    pub const SPACED: u8 = 2;
    pub const INDENTED: u8 = 3;
    pub const VERBATIM: u8 = 4;
}

/// The style of values until another is named.
pub const FIRST_STYLE: Style = Style::Spaced;

/// The streams of the section: owned while it is written, and borrowed while it is read.
#[derive(Default)]
pub struct Spelling<T> {
    /// For each layout, pieces of fixed text, each followed by a [`part`].
    pub layouts: T,
    /// For each value in the pool, a [`ValueSpelling`].
    pub values: T,
    /// For each event, a [`form`].
    pub start_forms: T,
    pub duration_forms: T,
    /// Counted text, in the order of the source.
    pub odd_times: T,
    /// The row that each precedes, an [`interlude`] and counted bytes.
    pub interludes: T,
}

impl Spelling<Vec<u8>> {
    pub fn into_section(self, checkpoint: Checkpoint) -> Section {
        let streams = vec![
            self.layouts,
            self.values,
            self.start_forms,
            self.duration_forms,
            self.odd_times,
            self.interludes,
        ];
        Section {
            name: FORMAT.to_owned(),
            streams,
            least_level: 0,
            checkpoint: Some(checkpoint),
        }
    }
}

impl<'a> Spelling<&'a [u8]> {
    pub fn from_section(section: &'a Section) -> Option<Self> {
        let [
            layouts,
            values,
            start_forms,
            duration_forms,
            odd_times,
            interludes,
        ] = &*section.streams
        else {
            return None;
        };
        Some(Self {
            layouts,
            values,
            start_forms,
            duration_forms,
            odd_times,
            interludes,
        })
    }
}

/// How a constant value was written.
pub enum ValueSpelling<'a> {
    /// In the style last named; at first, [`FIRST_STYLE`].
    Usual,
    Restyled(Style),
    Verbatim(&'a [u8]),
}

impl<'a> ValueSpelling<'a> {
    pub fn put(self, out: &mut Vec<u8>) {
        match self {
            Self::Usual => out.push(tag::USUAL),
            Self::Restyled(Style::Compact) => out.push(tag::COMPACT),
            Self::Restyled(Style::Spaced) => out.push(tag::SPACED),
            Self::Restyled(Style::Indented { margin, step }) => {
                out.extend([tag::INDENTED, margin, step]);
            }
            Self::Verbatim(text) => {
                out.push(tag::VERBATIM);
                put_counted(out, text);
            }
        }
    }

    pub fn take(cursor: &mut Cursor<'a>) -> Option<Self> {
        Some(match cursor.byte()? {
            tag::USUAL => Self::Usual,
            tag::COMPACT => Self::Restyled(Style::Compact),
            tag::SPACED => Self::Restyled(Style::Spaced),
            tag::INDENTED => Self::Restyled(Style::Indented {
                margin: cursor.byte()?,
                step: cursor.byte()?,
            }),
            _ => Self::Verbatim(cursor.counted()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn value_spellings_are_written_as_they_are_read() {
        let bytes = [0, 1, 2, 3, 4, 2, 4, 1, b'x'];
        let mut cursor = Cursor(&bytes);
        let mut written = Vec::new();
        while let Some(spelling) = ValueSpelling::take(&mut cursor) {
            spelling.put(&mut written);
        }
        assert_eq!(written, bytes);
    }
}
