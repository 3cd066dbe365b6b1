//! Stretches of time.

/// A stretch of time in nanoseconds, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The first nanosecond.
    pub start_ns: i64,
    /// The last nanosecond.
    pub end_ns: i64,
}

impl Span {
    /// All of time.
    pub const ALL: Self = Self {
        start_ns: i64::MIN,
        end_ns: i64::MAX,
    };
    /// No time: the span that leaves any other unchanged in a [`union`](Self::union).
    pub const NONE: Self = Self {
        start_ns: i64::MAX,
        end_ns: i64::MIN,
    };

    /// The time that an event covers. A negative duration covers only the start.
    #[inline]
    pub fn of(start_ns: i64, duration_ns: i64) -> Self {
        Self {
            start_ns,
            end_ns: start_ns.saturating_add(duration_ns.max(0)),
        }
    }

    /// Whether it holds no time at all.
    pub fn is_none(self) -> bool {
        self.start_ns > self.end_ns
    }

    /// Its length.
    pub fn duration_ns(self) -> i64 {
        self.end_ns.saturating_sub(self.start_ns).max(0)
    }

    /// The shortest span that holds both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            start_ns: self.start_ns.min(other.start_ns),
            end_ns: self.end_ns.max(other.end_ns),
        }
    }

    /// Whether they share a nanosecond.
    #[inline]
    pub fn touches(self, other: Self) -> bool {
        self.start_ns.max(other.start_ns) <= self.end_ns.min(other.end_ns)
    }
}

impl Default for Span {
    fn default() -> Self {
        Self::NONE
    }
}
