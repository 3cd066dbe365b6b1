//! What a batch holds for each event.

use crate::Span;

/// The per-event columns of a batch. All but `slots` have one entry for each event.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// Positions in [`Tables::sites`](crate::Tables::sites).
    pub sites: Vec<u32>,
    /// Starts in nanoseconds; 0 where the site has none.
    pub starts: Vec<i64>,
    /// Durations in nanoseconds; 0 where the site has none.
    pub durations: Vec<i64>,
    /// Where each event's slots end in `slots`.
    pub slot_ends: Vec<u32>,
    /// The values that vary, event after event.
    pub slots: Vec<i64>,
}

impl Rows {
    /// The number of events.
    #[inline]
    pub fn len(&self) -> usize {
        self.sites.len()
    }

    /// Whether there are no events.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    /// Adds an event whose slots have just been appended to [`slots`](Self::slots).
    #[inline]
    pub fn end_row(&mut self, site: u32, start_ns: i64, duration_ns: i64) {
        self.sites.push(site);
        self.starts.push(start_ns);
        self.durations.push(duration_ns);
        self.slot_ends.push(self.slots.len() as u32);
    }

    /// Where the slots of event `row` start in [`slots`](Self::slots).
    #[inline]
    pub fn first_slot(&self, row: usize) -> usize {
        if row == 0 {
            0
        } else {
            self.slot_ends[row - 1] as usize
        }
    }

    /// The slots of event `row`.
    #[inline]
    pub fn slots_of(&self, row: usize) -> &[i64] {
        &self.slots[self.first_slot(row)..self.slot_ends[row] as usize]
    }

    /// The time that event `row` covers.
    #[inline]
    pub fn span_of(&self, row: usize) -> Span {
        Span::of(self.starts[row], self.durations[row])
    }

    /// Adds event `row` of `from`, as an event of `site`.
    #[inline]
    pub fn push_copy(&mut self, site: u32, from: &Self, row: usize) {
        self.slots.extend_from_slice(from.slots_of(row));
        self.end_row(site, from.starts[row], from.durations[row]);
    }

    /// Makes room for more events and slots.
    pub fn reserve(&mut self, events: usize, slots: usize) {
        self.sites.reserve(events);
        self.starts.reserve(events);
        self.durations.reserve(events);
        self.slot_ends.reserve(events);
        self.slots.reserve(slots);
    }

    /// Removes every event, and keeps the memory.
    pub fn clear(&mut self) {
        self.sites.clear();
        self.starts.clear();
        self.durations.clear();
        self.slot_ends.clear();
        self.slots.clear();
    }
}
