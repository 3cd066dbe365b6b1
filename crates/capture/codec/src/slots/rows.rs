//! The sites and events whose slots are coded.

use std::ops::Range;

/// What the slot coder needs to know of a site.
#[derive(Clone, Copy)]
pub struct SlottedSite {
    pub first_predictor: u32,
    pub slots: u32,
    pub lane: u32,
}

impl SlottedSite {
    /// Where its predictors are among the chunk's.
    pub fn predictors(&self) -> Range<usize> {
        let first = self.first_predictor as usize;
        first..first + self.slots as usize
    }
}

/// The events whose slots are coded.
pub struct SlotRows<'a> {
    pub sites: &'a [u32],
    /// Where the slots of these events start among the batch's, and where each one's end.
    pub first_slot: u32,
    pub slot_ends: &'a [u32],
    pub starts: &'a [i64],
    pub durations: &'a [i64],
    pub parents: &'a [u32],
}

impl SlotRows<'_> {
    /// Where a row's slots are among those of these events.
    #[inline(always)]
    pub fn slots(&self, row: usize) -> Range<usize> {
        let start = if row == 0 {
            self.first_slot
        } else {
            self.slot_ends[row - 1]
        };
        (start - self.first_slot) as usize..(self.slot_ends[row] - self.first_slot) as usize
    }
}
