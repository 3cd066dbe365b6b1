//! Cuts the text of each site into steps.

use tracereel_model::{SlotType, Value};

use super::render::Templates;
use super::step::{BLOCK, Hole, TemplateStep, Then};
use crate::print::{Style, print_with_holes};

/// The size of a usual event's template, by which memory is set aside.
const USUAL_STEPS: usize = 12;
const USUAL_TEXT_BYTES: usize = 512;

#[derive(Default)]
struct TemplateSteps {
    steps: Vec<TemplateStep>,
    /// How much of the text they cover.
    covered: usize,
}

impl TemplateSteps {
    /// Covers the text up to `text_end`, and has the last step go on with `then`.
    fn add(&mut self, text_end: usize, then: Then, slot: usize) {
        loop {
            let text_start = self.covered as u32;
            let length = (text_end - self.covered).min(BLOCK);
            self.covered += length;
            let is_last = self.covered == text_end;
            self.steps.push(TemplateStep {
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
    steps: TemplateSteps,
    /// Where each template's steps end.
    bounds: Vec<u32>,
}

impl TemplateBuilder {
    /// Sets memory aside for this many templates.
    pub fn with_capacity(templates: usize) -> Self {
        let steps = TemplateSteps {
            steps: Vec::with_capacity(USUAL_STEPS * templates),
            covered: 0,
        };
        Self {
            text: Vec::with_capacity(USUAL_TEXT_BYTES * templates),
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
        let mut add_hole = |text: &mut Vec<u8>, slot, slot_type| {
            let then = match slot_type {
                SlotType::Int => Then::Int,
                other => Then::Slot(other),
            };
            self.steps.add(text.len(), then, slot);
        };
        print_with_holes(&mut self.text, value, Style::Compact, &mut add_hole);
    }

    /// Appends a hole.
    pub fn hole(&mut self, hole: Hole) {
        let then = match hole {
            Hole::Start => Then::Start,
            Hole::Duration => Then::Duration,
        };
        self.steps.add(self.text.len(), then, 0);
    }

    /// Ends the template under way.
    pub fn end(&mut self) {
        self.steps.add(self.text.len(), Then::Nothing, 0);
        self.bounds.push(self.steps.steps.len() as u32);
    }

    /// The templates.
    pub fn finish(mut self) -> Templates {
        // The last step copies a whole block too.
        self.text.extend([0; BLOCK]);
        self.bounds.insert(0, 0);
        Templates {
            text: self.text,
            steps: self.steps.steps,
            bounds: self.bounds,
        }
    }
}
