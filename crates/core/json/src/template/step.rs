//! A template is a list of steps: copy a block of text, then perhaps print a number.

use tracereel_model::SlotType;

/// Text is copied in blocks of this size, which needs no call and no branch on its length.
pub const BLOCK: usize = 64;

/// Something that the caller prints for each event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// Its start.
    Start,
    /// Its duration.
    Duration,
}

/// What follows a step's text.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Then {
    Nothing,
    /// The commonest type of slot, apart so that it is printed inline.
    Int,
    Start,
    Duration,
    Slot(SlotType),
}

#[derive(Clone, Copy)]
pub struct TemplateStep {
    pub text_start: u32,
    /// Which of the event's slots is printed, if one is.
    pub slot: u32,
    pub length: u8,
    pub then: Then,
}
