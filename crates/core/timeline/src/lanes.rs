//! Follows one track's slices in order: which are open, how they nest, and which one an arrow is on.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// How many lanes are searched for a parent before a slice takes an empty one.
const SEARCHED_LANES: usize = 16;

/// A slice that has begun.
#[derive(Clone, Copy, Debug)]
pub struct OpenSlice {
    /// Its start.
    pub start: i64,
    /// Its end.
    pub end: i64,
    /// Its position among all records in order.
    pub ordinal: u64,
    /// Whatever the caller wants to know of it later.
    pub tag: u32,
}

/// Spreads slices over lanes on which they nest. One that crosses another goes to a further lane.
#[derive(Default)]
pub struct Lanes {
    stacks: Vec<Vec<OpenSlice>>,
    /// The ends of the slices beyond the first lane, and their lanes.
    ends: BinaryHeap<(Reverse<i64>, u32)>,
    empty: BTreeSet<u32>,
    last: Option<OpenSlice>,
}

impl Lanes {
    /// How many lanes have been needed.
    pub fn count(&self) -> u32 {
        self.stacks.len() as u32
    }

    /// Ends the next slice that ends by `time`, and tells when and on which lane.
    #[inline]
    pub fn close_by(&mut self, time: i64) -> Option<(i64, u32)> {
        let first = self.stacks.first()?.last().map(|slice| (slice.end, 0));
        let other = self.ends.peek().map(|&(Reverse(end), lane)| (end, lane));
        let (end, lane) = first.into_iter().chain(other).min().filter(|&(end, _)| end <= time)?;
        self.stacks[lane as usize].pop();
        if lane > 0 {
            self.ends.pop();
            self.empty.extend(self.stacks[lane as usize].is_empty().then_some(lane));
        }
        Some((end, lane))
    }

    /// Places a slice, and tells its lane and its parent. Unless it `may_nest`, it gets a lane to itself.
    #[inline]
    pub fn open(&mut self, slice: OpenSlice, may_nest: bool) -> (u32, Option<OpenSlice>) {
        while self.close_by(slice.start).is_some() {}
        let fits =
            |stack: &Vec<OpenSlice>| stack.last().is_none_or(|parent| may_nest && slice.end <= parent.end);
        let lane = self.stacks.iter().take(SEARCHED_LANES).position(fits).map(|lane| lane as u32);
        let lane = lane
            .or_else(|| self.empty.first().copied())
            .unwrap_or_else(|| (self.count(), self.stacks.push(Vec::new())).0);
        let parent = self.stacks[lane as usize].last().copied();
        self.stacks[lane as usize].push(slice);
        self.last = Some(slice);
        if lane > 0 {
            self.empty.remove(&lane);
            self.ends.push((Reverse(slice.end), lane));
        }
        (lane, parent)
    }

    /// The slice that an end of an arrow at `time` is on, once those that start by then are placed:
    /// the innermost that is open or, as in Perfetto, the last.
    ///
    /// An end that `binds_to_next` is on a slice that starts with it, or else on the next to be placed.
    pub fn holder(&mut self, time: i64, binds_to_next: bool) -> Option<OpenSlice> {
        if binds_to_next {
            return self.last.filter(|slice| slice.start == time);
        }
        while self.close_by(time.saturating_sub(1)).is_some() {}
        let innermost = self.stacks.iter().take(SEARCHED_LANES).filter_map(|stack| stack.last());
        innermost.max_by_key(|slice| slice.ordinal).copied().or(self.last)
    }
}
