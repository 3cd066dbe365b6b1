//! The text of each site, printed once, with holes for what varies.

use tracereel_model::{SlotType, Value};

use crate::Style;
use crate::number::print_slot;
use crate::print::print_with_holes;

/// Text is copied in blocks of this size, which needs no call and few branches.
const BLOCK: usize = 32;

/// Something that the caller prints for each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// Its start.
    Start,
    /// Its duration.
    Duration,
    /// Whatever else the caller means by this number.
    Other(u8),
}

#[derive(Clone, Copy)]
enum Then {
    Slot(u32, SlotType),
    Hole(Hole),
    End,
}

#[derive(Clone, Copy)]
struct Step {
    text_start: u32,
    text_length: u32,
    then: Then,
}

/// Templates, numbered in the order in which they were ended.
#[derive(Default)]
pub struct Templates {
    text: Vec<u8>,
    steps: Vec<Step>,
    ends: Vec<u32>,
    step_start: usize,
}

fn step(steps: &mut Vec<Step>, step_start: &mut usize, text_end: usize, then: Then) {
    steps.push(Step { text_start: *step_start as u32, text_length: (text_end - *step_start) as u32, then });
    *step_start = text_end;
}

impl Templates {
    /// Where to append the fixed text of the template under way.
    #[inline]
    pub fn text(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }

    /// Appends a site's value, with holes for the numbers in it that vary.
    pub fn value(&mut self, value: Value<'_>) {
        let Self { text, steps, step_start, .. } = self;
        print_with_holes(text, value, Style::Compact, &mut |text, slot, slot_type| {
            step(steps, step_start, text.len(), Then::Slot(slot as u32, slot_type));
        });
    }

    /// Appends a hole.
    pub fn hole(&mut self, hole: Hole) {
        step(&mut self.steps, &mut self.step_start, self.text.len(), Then::Hole(hole));
    }

    /// Ends the template under way.
    pub fn end(&mut self) {
        step(&mut self.steps, &mut self.step_start, self.text.len(), Then::End);
        self.ends.push(self.steps.len() as u32);
    }

    /// Prints template `index` for an event with these `slots`.
    #[inline(always)]
    pub fn render(
        &self,
        index: usize,
        slots: &[i64],
        out: &mut Vec<u8>,
        mut fill: impl FnMut(Hole, &mut Vec<u8>),
    ) {
        let first = index.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        for step in &self.steps[first..self.ends[index] as usize] {
            let (text, length) = (&self.text[step.text_start as usize..], step.text_length as usize);
            let end = out.len() + length;
            match (text.first_chunk::<BLOCK>(), text.first_chunk::<{ 4 * BLOCK }>()) {
                (Some(block), _) if length <= BLOCK => out.extend_from_slice(block),
                (_, Some(blocks)) if length <= 4 * BLOCK => out.extend_from_slice(blocks),
                _ => out.extend_from_slice(&text[..length]),
            }
            out.truncate(end);
            match step.then {
                Then::Slot(slot, slot_type) => print_slot(out, slot_type, slots[slot as usize]),
                Then::Hole(hole) => fill(hole, out),
                Then::End => {}
            }
        }
    }
}
