//! The text of each site, printed once, with holes for what varies.

use tracereel_model::{SlotType, Value};

use crate::Style;
use crate::number::{Room, print_slot, put_int};
use crate::print::print_with_holes;

/// Short text is copied as a block of this size, which needs no call.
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

    /// Prints template `index` for an event with these `slots`. `fill` prints the holes.
    #[inline(always)]
    pub fn render(
        &self,
        index: usize,
        slots: &[i64],
        out: &mut Text,
        mut fill: impl FnMut(Hole, &mut Pen<'_>),
    ) {
        let first = index.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        let mut pen = Pen { at: out.length, bytes: &mut out.bytes };
        for step in &self.steps[first..self.ends[index] as usize] {
            let (start, length) = (step.text_start as usize, step.text_length as usize);
            match (self.text.get(start..start + BLOCK), pen.bytes.get_mut(pen.at..pen.at + BLOCK)) {
                (Some(block), Some(room)) if length <= BLOCK => {
                    room.copy_from_slice(block);
                    pen.at += length;
                }
                _ => pen.bytes(&self.text[start..start + length]),
            }
            match step.then {
                Then::Slot(slot, SlotType::Int) => pen.put(|room| put_int(room, slots[slot as usize])),
                Then::Slot(slot, slot_type) => {
                    out.scratch.clear();
                    print_slot(&mut out.scratch, slot_type, slots[slot as usize]);
                    pen.bytes(&out.scratch);
                }
                Then::Hole(hole) => fill(hole, &mut pen),
                Then::End => {}
            }
        }
        out.length = pen.at;
    }
}

/// Rendered text. Its buffer stays longer than the text, so that blocks can be stored past the end.
#[derive(Default)]
pub struct Text {
    bytes: Vec<u8>,
    length: usize,
    scratch: Vec<u8>,
}

impl Text {
    /// The text.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Appends bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        Pen { at: self.length, bytes: &mut self.bytes }.bytes(bytes);
        self.length += bytes.len();
    }

    /// Empties it, and keeps the memory.
    pub fn clear(&mut self) {
        self.length = 0;
    }
}

/// Fills a hole.
pub struct Pen<'a> {
    bytes: &'a mut Vec<u8>,
    at: usize,
}

#[cold]
fn grow(bytes: &mut Vec<u8>, length: usize) {
    bytes.resize(length + (32 << 10), 0);
}

impl Pen<'_> {
    #[inline(always)]
    fn room(&mut self, length: usize) -> &mut [u8] {
        if self.bytes.len() < self.at + length {
            grow(self.bytes, self.at + length);
        }
        &mut self.bytes[self.at..self.at + length]
    }

    /// Appends what one of the [`number`](crate::number) printers puts.
    #[inline(always)]
    pub fn put(&mut self, put: impl FnOnce(&mut Room) -> usize) {
        self.at += put(self.room(size_of::<Room>()).try_into().expect("that is its size"));
    }

    /// Appends bytes.
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.at += bytes.len();
    }
}
