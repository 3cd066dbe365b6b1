//! Stretches of time, as they go through the sort.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use tracereel_model::Span;

use crate::sorter::order_by_sort_key;

/// The end of a slice that never ended.
pub const UNENDED: i64 = i64::MAX;

/// A stretch of time on a track. Slices sort as they nest: by track, then start, then longest first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Slice<P> {
    /// The caller's number for its track.
    pub track: u32,
    /// The caller's number for what it is.
    pub tag: u32,
    /// Its start in nanoseconds.
    pub start: i64,
    /// Its end, or [`UNENDED`].
    pub end: i64,
    /// Anything else.
    pub payload: P,
}

impl<P> Slice<P> {
    /// A record of an end of an arrow. It sorts after the slices that start with it, which it may be on.
    pub fn point(track: u32, tag: u32, time: i64, payload: P) -> Self {
        Self {
            track,
            tag,
            start: time,
            end: i64::MIN,
            payload,
        }
    }

    /// The same slice with another payload.
    pub fn carrying<Q>(&self, payload: Q) -> Slice<Q> {
        Slice {
            track: self.track,
            tag: self.tag,
            start: self.start,
            end: self.end,
            payload,
        }
    }

    #[inline]
    fn sort_key(&self) -> impl Ord {
        (self.track, self.start, Reverse(self.end))
    }
}

order_by_sort_key!(Slice<P>);

/// From a start up to but not including an end, so that those in a row share no moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    /// Its first nanosecond.
    pub start: i64,
    /// The nanosecond after its last.
    pub end: i64,
}

impl Interval {
    /// All of time.
    pub const ALWAYS: Self = Self {
        start: i64::MIN,
        end: i64::MAX,
    };
    /// No time.
    pub const NEVER: Self = Self {
        start: i64::MAX,
        end: i64::MIN,
    };

    /// Whether it holds no moment.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    /// Whether it holds this moment.
    #[inline]
    pub fn holds(self, time: i64) -> bool {
        self.start <= time && time < self.end
    }

    /// Whether something starts within it or reaches into it.
    #[inline]
    pub fn meets(self, start: i64, end: i64) -> bool {
        start < self.end && (start >= self.start || end > self.start) && !self.is_empty()
    }

    /// The time that is in both.
    #[must_use]
    pub fn within(self, other: Self) -> Self {
        Self {
            start: self.start.max(other.start),
            end: self.end.min(other.end),
        }
    }

    /// It with its end included.
    pub fn span(self) -> Span {
        Span {
            start_ns: self.start,
            end_ns: self.end,
        }
    }
}
