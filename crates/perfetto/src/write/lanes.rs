//! Spreads the slices of one track over lanes on which they nest.
//!
//! Perfetto pairs begins and ends by stack, so two slices that crossed on one track would silently swap ends.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// How many lanes are searched for a parent before a slice takes an empty one.
const SEARCHED_LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct OpenSlice {
    pub start: i64,
    pub end: i64,
    /// Its position among all records in order.
    pub ordinal: u64,
}

#[derive(Default)]
pub struct Lanes {
    stacks: Vec<Vec<OpenSlice>>,
    /// The ends of the slices beyond the first lane, innermost first, and their lanes.
    ends: BinaryHeap<(Reverse<i64>, u64, u32)>,
    empty: BTreeSet<u32>,
}

impl Lanes {
    pub fn count(&self) -> u32 {
        self.stacks.len() as u32
    }

    /// Ends the next slice that ends by `time`, and tells when and on which lane.
    #[inline]
    pub fn close_by(&mut self, time: i64) -> Option<(i64, u32)> {
        let first = self.stacks.first()?.last().map(|slice| (slice.end, 0));
        let other = self.ends.peek().map(|&(Reverse(end), _, lane)| (end, lane));
        let (end, lane) = first.into_iter().chain(other).min().filter(|&(end, _)| end <= time)?;
        self.stacks[lane as usize].pop();
        if lane > 0 {
            self.ends.pop();
            self.empty.extend(self.stacks[lane as usize].is_empty().then_some(lane));
        }
        Some((end, lane))
    }

    /// Places a slice, once those that end by its start are closed. Unless it `may_nest`, it gets a lane to itself.
    #[inline]
    pub fn open(&mut self, slice: OpenSlice, may_nest: bool) -> u32 {
        let fits =
            |stack: &Vec<OpenSlice>| stack.last().is_none_or(|parent| may_nest && slice.end <= parent.end);
        let lane = self.stacks.iter().take(SEARCHED_LANES).position(fits).map(|lane| lane as u32);
        let lane = lane
            .or_else(|| self.empty.first().copied())
            .unwrap_or_else(|| (self.count(), self.stacks.push(Vec::new())).0);
        self.stacks[lane as usize].push(slice);
        if lane > 0 {
            self.empty.remove(&lane);
            self.ends.push((Reverse(slice.end), slice.ordinal, lane));
        }
        lane
    }

    /// The open slice that began last.
    pub fn innermost(&self) -> Option<OpenSlice> {
        self.stacks
            .iter()
            .take(SEARCHED_LANES)
            .filter_map(|stack| stack.last())
            .max_by_key(|slice| slice.ordinal)
            .copied()
    }
}
