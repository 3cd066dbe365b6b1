//! What was noticed while reading or writing a trace.

use std::fmt;

/// How much a [`Note`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing.
    Remark,
    /// The input was malformed, and was read as its producer meant it.
    Repaired,
    /// Only the original bytes have it: `unpack` gives it back, and conversions leave it out.
    Untyped,
    /// The output format has no place for it.
    LeftOut,
    /// The input was damaged, and this much of it cannot be read.
    Damaged,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Remark => "note",
            Self::Repaired => "repaired",
            Self::Untyped => "not typed",
            Self::LeftOut => "left out",
            Self::Damaged => "damaged",
        })
    }
}

/// One kind of thing that was noticed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// How much it matters.
    pub severity: Severity,
    /// What it is.
    pub text: String,
    /// How often it occurred; 0 for a statement about the whole trace.
    pub count: u64,
    /// The byte of the input at which it first occurred.
    pub first_offset: Option<u64>,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.severity, self.text)?;
        match (self.count, self.first_offset) {
            (0, _) => Ok(()),
            (count, None) => write!(f, " ({count})"),
            (count, Some(offset)) => write!(f, " ({count}, first at byte {offset})"),
        }
    }
}

/// Notes, each kind once, in order of first occurrence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes(pub Vec<Note>);

impl Notes {
    /// Further kinds are only counted, since each note is searched for among all before it.
    const MOST_KINDS: usize = 4096;
    const FURTHER_KINDS: &str = "notes of further kinds";

    /// States something about the whole trace.
    pub fn remark(&mut self, text: &str) {
        self.add(Severity::Remark, text, 0, None);
    }

    /// Counts occurrences, if there were any.
    pub fn count(&mut self, severity: Severity, text: &str, count: u64) {
        if count > 0 {
            self.add(severity, text, count, None);
        }
    }

    /// Counts one occurrence at a byte of the input.
    pub fn count_at(&mut self, severity: Severity, text: &str, offset: u64) {
        self.add(severity, text, 1, Some(offset));
    }

    /// Adds notes made later.
    pub fn absorb(&mut self, later: &Self) {
        for note in &later.0 {
            self.add(note.severity, &note.text, note.count, note.first_offset);
        }
    }

    /// The first note of this severity.
    pub fn first(&self, severity: Severity) -> Option<&Note> {
        self.0.iter().find(|note| note.severity == severity)
    }

    fn add(&mut self, severity: Severity, text: &str, count: u64, first_offset: Option<u64>) {
        let has_room = self.0.len() < Self::MOST_KINDS || text == Self::FURTHER_KINDS;
        match self
            .0
            .iter_mut()
            .find(|note| note.severity == severity && note.text == text)
        {
            Some(note) => note.count = note.count.saturating_add(count),
            None if has_room => self.0.push(Note {
                severity,
                text: text.to_owned(),
                count,
                first_offset,
            }),
            None => self.add(severity, Self::FURTHER_KINDS, count.max(1), first_offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_past_the_most_kinds_are_counted_under_their_severity() {
        let mut notes = Notes::default();
        for file in 0..Notes::MOST_KINDS + 10 {
            notes.remark(&format!("file {file} states no rank"));
        }
        notes.count(Severity::Damaged, "the file is cut short", 1);
        let further: Vec<_> = notes.0[Notes::MOST_KINDS..]
            .iter()
            .map(Note::to_string)
            .collect();
        assert_eq!(
            further,
            [
                "note: notes of further kinds (10)",
                "damaged: notes of further kinds (1)"
            ]
        );
    }
}
