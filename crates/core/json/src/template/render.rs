//! Prints events from their templates.

use std::ops::Range;

use super::output::{Text, WINDOW};
use super::step::{BLOCK, Hole, TemplateStep, Then};
use crate::number::{Room, put_int, put_slot};

/// As many steps as are sure to fit.
const STEPS_PER_WINDOW: usize = WINDOW / (BLOCK + size_of::<Room>());
/// Events printed at a time: few enough that their text is still in cache when it is written.
const ROWS_PER_PIECE: usize = 512;
/// A piece of long events ends early, at this many steps: a few megabytes of text.
const STEPS_PER_PIECE: u32 = 64 << 10;

/// The text of each site, with holes.
pub struct Templates {
    pub(super) text: Vec<u8>,
    pub(super) steps: Vec<TemplateStep>,
    /// Where each template's steps start, and where the last one's end.
    pub(super) bounds: Vec<u32>,
}

impl Templates {
    /// Divides `rows` into pieces to print at a time. `sites` has each row's template.
    pub fn pieces(&self, sites: &[u32], rows: Range<usize>) -> Vec<Range<usize>> {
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
                end = start + self.events_in_piece(&sites[start..end]);
            }
            pieces.push(start..end);
            start = end;
        }
        pieces
    }

    /// How many of these events it takes to reach [`STEPS_PER_PIECE`], or else all of them.
    fn events_in_piece(&self, sites: &[u32]) -> usize {
        let mut steps = 0;
        for (index, &site) in sites.iter().enumerate() {
            steps += self.bounds[site as usize + 1] - self.bounds[site as usize];
            if steps >= STEPS_PER_PIECE {
                return index + 1;
            }
        }
        sites.len()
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
            let window = out.window();
            let mut at = 0;
            for step in steps {
                let text_start = step.text_start as usize;
                let block = &text[text_start..text_start + BLOCK];
                window[at % WINDOW..][..BLOCK].copy_from_slice(block);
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
            out.advance(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::{SlotType, Value};

    use super::*;
    use crate::TemplateBuilder;

    #[test]
    fn holes_are_filled_after_text_of_any_length() {
        for length in [0, BLOCK, BLOCK + 1, 3 * WINDOW] {
            let fixed = "x".repeat(length);
            let mut templates = TemplateBuilder::default();
            templates.text().extend(fixed.bytes());
            templates.value(Value::Varying(1, SlotType::Hex));
            templates.hole(Hole::Start);
            templates.end();
            let mut out = Text::default();
            out.push(b">");
            templates
                .finish()
                .render(0, &[0, 255], &mut out, |_, room| put_int(room, -7));
            assert_eq!(out.as_bytes(), format!(">{fixed}\"0xff\"-7").as_bytes());
        }
    }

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
