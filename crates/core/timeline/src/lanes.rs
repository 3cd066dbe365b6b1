//! How one track's slices nest.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

/// How many lanes are searched for a parent before a slice takes an empty one.
const SEARCHED_LANES: usize = 16;
/// How many open slices of a lane are searched for one of a given duration.
const SEARCHED_SLICES: usize = 256;

/// Slices that can nest in one another: those of a thread, or the async spans of one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Family(u32);

impl Family {
    /// That of all slices on a thread or stream.
    pub const THREAD: Self = Self(0);

    /// The bits that a [`number`](Self::number) takes.
    pub const BITS: u32 = 30;

    /// Tells it from the families near it. Numbers come round again after a thousand million.
    pub fn number(self) -> u32 {
        self.0
    }

    pub(crate) fn next(self) -> Self {
        Self(((self.0 + 1) % (1 << Self::BITS)).max(1))
    }
}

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
    /// The slices among which it nests.
    pub family: Family,
}

/// How a slice lies in the innermost that encloses it.
#[derive(Clone, Copy, Debug)]
pub struct Inside {
    /// That one.
    pub parent: OpenSlice,
    /// How much of it the slice covers that no earlier child did. Children can overlap.
    pub newly_covered_ns: i64,
}

/// Where a slice is.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// Its lane.
    pub lane: u32,
    /// Set if another slice of its thread encloses it.
    pub inside: Option<Inside>,
}

#[derive(Clone, Copy)]
struct Stacked {
    slice: OpenSlice,
    /// The latest end of its children so far.
    covered_until: i64,
}

/// Where an open slice is.
#[derive(Clone, Copy)]
struct StackPosition {
    lane: usize,
    depth: usize,
}

/// Spreads slices over lanes on which they nest. One that crosses another goes to a further lane.
#[derive(Default)]
pub struct Lanes {
    stacks: Vec<Vec<Stacked>>,
    /// The ends of the slices beyond the first lane, and their lanes. Most tracks have none.
    ends: BinaryHeap<(Reverse<i64>, u32)>,
    /// The empty lanes beyond the first.
    empty: BTreeSet<u32>,
    /// The lane of each open family of async spans.
    families: HashMap<Family, u32>,
    last: Option<OpenSlice>,
}

impl Lanes {
    /// How many lanes have been needed.
    pub fn count(&self) -> u32 {
        self.stacks.len() as u32
    }

    /// Starts on another track.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Ends the next slice that ends by `time`, and tells when and on which lane.
    #[inline]
    pub fn close_by(&mut self, time: i64) -> Option<(i64, u32)> {
        let on_first_lane = self.stacks.first()?.last().map(|top| (top.slice.end, 0));
        let on_other_lane = self.ends.peek().map(|&(Reverse(end), lane)| (end, lane));
        let (end, lane) = on_first_lane.into_iter().chain(on_other_lane).min()?;
        if end > time {
            return None;
        }
        let stack = &mut self.stacks[lane as usize];
        let family = stack.pop()?.slice.family;
        if lane > 0 {
            self.ends.pop();
            if stack.is_empty() {
                self.empty.insert(lane);
            }
        }
        if family != Family::THREAD && stack.is_empty() && self.families.get(&family) == Some(&lane)
        {
            self.families.remove(&family);
        }
        Some((end, lane))
    }

    #[inline]
    fn close_all_by(&mut self, time: i64) {
        while self.close_by(time).is_some() {}
    }

    /// Places a slice. They must come by start, and longest first.
    #[inline(always)]
    pub fn open(&mut self, slice: OpenSlice) -> Placed {
        self.close_all_by(slice.start);
        let mut inside = None;
        let found = if slice.family == Family::THREAD {
            let parent = self.parent_of(slice);
            inside = parent.map(|parent| self.cover_at(parent, slice));
            self.lane_on_thread(slice, parent)
        } else {
            self.lane_of_family(slice)
        };
        let lane = found.unwrap_or_else(|| self.empty_lane());
        if slice.family != Family::THREAD {
            self.families.entry(slice.family).or_insert(lane);
        }
        self.stacks[lane as usize].push(Stacked {
            slice,
            covered_until: slice.start,
        });
        self.last = Some(slice);
        if lane > 0 {
            self.empty.remove(&lane);
            self.ends.push((Reverse(slice.end), lane));
        }
        Placed { lane, inside }
    }

    /// Like [`open`](Self::open), for a slice of a thread that can have nothing inside it, and needs no lane.
    pub fn add_leaf(&mut self, slice: OpenSlice) -> Option<Inside> {
        self.close_all_by(slice.start);
        Some(self.cover_at(self.parent_of(slice)?, slice))
    }

    /// Of the open slices that enclose this one, that which began last.
    #[inline]
    fn parent_of(&self, slice: OpenSlice) -> Option<StackPosition> {
        let encloses = |stacked: &Stacked| slice.end <= stacked.slice.end;
        let mut innermost = None;
        let mut latest_ordinal = None;
        for (lane, stack) in self.stacks.iter().enumerate().take(SEARCHED_LANES) {
            let enclosing = if stack.last().is_none_or(encloses) {
                stack.len()
            } else {
                stack.partition_point(encloses)
            };
            let Some(depth) = enclosing.checked_sub(1) else {
                continue;
            };
            let ordinal = Some(stack[depth].slice.ordinal);
            if ordinal > latest_ordinal {
                latest_ordinal = ordinal;
                innermost = Some(StackPosition { lane, depth });
            }
        }
        innermost
    }

    #[inline]
    fn cover_at(&mut self, position: StackPosition, child: OpenSlice) -> Inside {
        let parent = &mut self.stacks[position.lane][position.depth];
        let from = child.start.max(parent.covered_until);
        parent.covered_until = parent.covered_until.max(child.end);
        Inside {
            parent: parent.slice,
            newly_covered_ns: child.end.saturating_sub(from).max(0),
        }
    }

    /// Its parent's lane or, if a sibling that it crosses is in the way there, the first with room.
    #[inline]
    fn lane_on_thread(&self, slice: OpenSlice, parent: Option<StackPosition>) -> Option<u32> {
        if let Some(StackPosition { lane, depth }) = parent
            && depth + 1 == self.stacks[lane].len()
        {
            return Some(lane as u32);
        }
        let has_room =
            |stack: &Vec<Stacked>| stack.last().is_none_or(|top| slice.end <= top.slice.end);
        let lane = self.stacks.iter().take(SEARCHED_LANES).position(has_room)?;
        Some(lane as u32)
    }

    fn lane_of_family(&self, slice: OpenSlice) -> Option<u32> {
        let lane = *self.families.get(&slice.family)?;
        let parent = self.stacks[lane as usize].last()?;
        (slice.end <= parent.slice.end).then_some(lane)
    }

    fn empty_lane(&mut self) -> u32 {
        if self.stacks.first().is_some_and(Vec::is_empty) {
            return 0;
        }
        if let Some(&lane) = self.empty.first() {
            return lane;
        }
        self.stacks.push(Vec::new());
        self.count() - 1
    }

    /// The slice that was placed last.
    pub(crate) fn last(&self) -> Option<OpenSlice> {
        self.last
    }

    /// The innermost slice that is open at `time` or ends then, once those that start by then are placed.
    pub(crate) fn innermost_at(&mut self, time: i64) -> Option<OpenSlice> {
        self.close_all_by(time.saturating_sub(1));
        let tops = self
            .stacks
            .iter()
            .take(SEARCHED_LANES)
            .filter_map(|stack| stack.last());
        tops.map(|top| top.slice).max_by_key(|slice| slice.ordinal)
    }

    /// The innermost open slice of this duration.
    pub(crate) fn lasting(&self, duration: i64) -> Option<OpenSlice> {
        let stacks = self.stacks.iter().take(SEARCHED_LANES);
        let nearest = stacks.flat_map(|stack| stack.iter().rev().take(SEARCHED_SLICES));
        nearest
            .map(|stacked| stacked.slice)
            .find(|slice| slice.end.saturating_sub(slice.start) == duration)
    }
}

/// Nests one track's slices for a consumer that has a single stack, by ending each with the one around it.
#[derive(Default)]
pub struct Enclosing {
    /// When the open slices end, outermost first.
    ends: Vec<i64>,
}

impl Enclosing {
    /// Opens a slice, and tells when it must end. They must come by start, and longest first.
    pub fn open(&mut self, start: i64, end: i64) -> i64 {
        self.ends
            .truncate(self.ends.partition_point(|&open_end| open_end > start));
        let nested_end = self
            .ends
            .last()
            .map_or(end, |&parent_end| parent_end.min(end));
        self.ends.push(nested_end);
        nested_end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each slice's lane, and its parent's start.
    fn place(slices: &[(i64, i64, u32)]) -> Vec<(u32, Option<i64>)> {
        let mut lanes = Lanes::default();
        let mut places = Vec::new();
        for (&(start, end, family), ordinal) in slices.iter().zip(0..) {
            let placed = lanes.open(OpenSlice {
                start,
                end,
                ordinal,
                tag: 0,
                family: Family(family),
            });
            places.push((placed.lane, placed.inside.map(|inside| inside.parent.start)));
        }
        places
    }

    #[test]
    fn a_slice_that_crosses_another_takes_a_further_lane() {
        let places = place(&[(0, 10, 0), (1, 5, 0), (5, 12, 0), (10, 11, 0)]);
        assert_eq!(places, [(0, None), (0, Some(0)), (1, None), (1, Some(5))]);
    }

    #[test]
    fn a_slice_that_crosses_its_sibling_keeps_its_parent_and_its_children() {
        let places = place(&[(0, 300, 0), (1, 101, 0), (100, 200, 0), (110, 190, 0)]);
        assert_eq!(
            places,
            [(0, None), (0, Some(0)), (1, Some(0)), (1, Some(100))]
        );
    }

    #[test]
    fn an_async_span_stays_with_its_family_though_an_earlier_lane_is_free() {
        let places = place(&[(0, 5, 1), (1, 4, 2), (2, 20, 3), (6, 9, 3), (7, 8, 4)]);
        assert_eq!(
            places,
            [(0, None), (1, None), (2, None), (2, None), (0, None)]
        );
    }

    #[test]
    fn on_one_stack_a_slice_ends_with_the_one_around_it() {
        let mut stack = Enclosing::default();
        assert_eq!(
            [stack.open(0, 10), stack.open(5, 12), stack.open(10, 15)],
            [10, 10, 15]
        );
    }
}
