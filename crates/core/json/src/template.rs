//! The text of each site, printed once, with holes for what varies.

use std::ops::Range;

use tracereel_model::{SlotType, Value};

use crate::Style;
use crate::number::{Room, put_int, put_slot};
use crate::print::print_with_holes;

/// Text is copied in blocks of this size, which needs no call and no branch on its length.
const BLOCK: usize = 64;
/// Output is written through a window of fixed size, so that masking replaces bounds checks.
const WINDOW: usize = 8192;
const STEPS_PER_WINDOW: usize = WINDOW / (BLOCK + size_of::<Room>());
/// Events printed at a time: few enough that their text is still in cache when it is written.
const ROWS_PER_PIECE: usize = 512;
/// A piece of long events ends early, at this many steps: a few megabytes of text.
const STEPS_PER_PIECE: u32 = 64 << 10;

/// Something that the caller prints for each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// Its start.
    Start,
    /// Its duration.
    Duration,
}

#[derive(Clone, Copy)]
#[repr(u8)]
enum Then {
    Nothing,
    Int,
    Start,
    Duration,
    Slot(SlotType),
}

#[derive(Clone, Copy)]
struct Step {
    text_start: u32,
    slot: u32,
    length: u8,
    then: Then,
}

#[derive(Default)]
struct Steps {
    steps: Vec<Step>,
    /// How much of the text they cover.
    covered: usize,
}

impl Steps {
    fn add(&mut self, text_end: usize, then: Then, slot: usize) {
        loop {
            let (text_start, length) = (self.covered as u32, (text_end - self.covered).min(BLOCK));
            self.covered += length;
            let is_last = self.covered == text_end;
            self.steps.push(Step {
                text_start,
                slot: slot as u32,
                length: length as u8,
                then: if is_last { then } else { Then::Nothing },
            });
            if is_last {
                return;
            }
        }
    }
}

/// Builds [`Templates`], which are numbered in the order in which they are ended.
#[derive(Default)]
pub struct TemplateBuilder {
    text: Vec<u8>,
    steps: Steps,
    bounds: Vec<u32>,
}

impl TemplateBuilder {
    /// Sets memory aside for this many templates.
    pub fn with_capacity(templates: usize) -> Self {
        let steps = Steps {
            steps: Vec::with_capacity(12 * templates),
            covered: 0,
        };
        Self {
            text: Vec::with_capacity(512 * templates),
            steps,
            bounds: Vec::with_capacity(templates + 1),
        }
    }

    /// Where to append the fixed text of the template under way.
    #[inline]
    pub fn text(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }

    /// Appends a site's value, with holes for the numbers in it that vary.
    pub fn value(&mut self, value: Value<'_>) {
        print_with_holes(
            &mut self.text,
            value,
            Style::Compact,
            &mut |text, slot, slot_type| {
                self.steps.add(
                    text.len(),
                    if slot_type == SlotType::Int {
                        Then::Int
                    } else {
                        Then::Slot(slot_type)
                    },
                    slot,
                );
            },
        );
    }

    /// Appends a hole.
    pub fn hole(&mut self, hole: Hole) {
        self.steps.add(
            self.text.len(),
            if hole == Hole::Start {
                Then::Start
            } else {
                Then::Duration
            },
            0,
        );
    }

    /// Ends the template under way.
    pub fn end(&mut self) {
        self.steps.add(self.text.len(), Then::Nothing, 0);
        self.bounds.push(self.steps.steps.len() as u32);
    }

    /// The templates.
    pub fn finish(mut self) -> Templates {
        self.text.extend([0; BLOCK]);
        self.bounds.insert(0, 0);
        Templates {
            text: self.text,
            steps: self.steps.steps,
            bounds: self.bounds,
        }
    }
}

/// The text of each site, with holes.
pub struct Templates {
    text: Vec<u8>,
    steps: Vec<Step>,
    bounds: Vec<u32>,
}

impl Templates {
    /// Divides `rows` into pieces to print at a time. `sites` has each row's template.
    pub fn pieces(&self, sites: &[u32], rows: Range<usize>) -> Vec<Range<usize>> {
        let steps_of = |site: u32| self.bounds[site as usize + 1] - self.bounds[site as usize];
        let most_steps = self
            .bounds
            .windows(2)
            .map(|bounds| bounds[1] - bounds[0])
            .max()
            .unwrap_or(0);
        let has_long_events = most_steps as usize * ROWS_PER_PIECE > STEPS_PER_PIECE as usize;
        let mut pieces = Vec::new();
        let mut start = rows.start;
        while start < rows.end {
            let mut end = rows.end.min(start + ROWS_PER_PIECE);
            if has_long_events {
                let mut steps = 0;
                let last = sites[start..end].iter().position(|&site| {
                    steps += steps_of(site);
                    steps >= STEPS_PER_PIECE
                });
                end = last.map_or(end, |last| start + last + 1);
            }
            pieces.push(start..end);
            start = end;
        }
        pieces
    }

    /// Prints template `index` for an event with these `slots`. `fill` prints a hole and tells its length.
    #[inline(always)]
    pub fn render(
        &self,
        index: usize,
        slots: &[i64],
        out: &mut Text,
        mut fill: impl FnMut(Hole, &mut Room) -> usize,
    ) {
        let bounds = &self.bounds[index..index + 2];
        let text = &*self.text;
        for steps in self.steps[bounds[0] as usize..bounds[1] as usize].chunks(STEPS_PER_WINDOW) {
            let (window, mut at) = (out.window(), 0);
            for step in steps {
                window[at % WINDOW..][..BLOCK].copy_from_slice(
                    &text[step.text_start as usize..step.text_start as usize + BLOCK],
                );
                at += usize::from(step.length);
                let room = window[at % WINDOW..]
                    .first_chunk_mut()
                    .expect("the window has room past its end");
                at += match step.then {
                    Then::Nothing => 0,
                    Then::Int => put_int(room, slots[step.slot as usize]),
                    Then::Start => fill(Hole::Start, room),
                    Then::Duration => fill(Hole::Duration, room),
                    Then::Slot(slot_type) => put_slot(room, slot_type, slots[step.slot as usize]),
                };
            }
            out.length += at;
        }
    }
}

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

    #[inline(always)]
    fn window(&mut self) -> &mut [u8; WINDOW + size_of::<Room>()] {
        if self.bytes.len() < self.length + 2 * WINDOW {
            self.bytes.resize(self.length + 4 * WINDOW, 0);
        }
        self.bytes[self.length..]
            .first_chunk_mut()
            .expect("there is room for a window")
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
        self.bytes[std::mem::replace(&mut self.length, end)..end].copy_from_slice(bytes);
    }

    /// Empties it, and keeps the memory.
    pub fn clear(&mut self) {
        self.length = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_events_are_printed_a_few_at_a_time() {
        let mut templates = TemplateBuilder::default();
        for length in [10, BLOCK * STEPS_PER_PIECE as usize / 2] {
            templates.value(Value::Text(&"x".repeat(length)));
            templates.end();
        }
        let sites = [vec![0; 600], vec![1; 5]].concat();
        assert_eq!(
            templates.finish().pieces(&sites, 1..605),
            [1..513, 513..602, 602..604, 604..605]
        );
    }
}
