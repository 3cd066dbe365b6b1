//! The system's clocks, in nanoseconds.

use rustix::time::{ClockId, clock_gettime};

const SECOND_NS: i64 = 1_000_000_000;

/// The time by the clock with which the recorder stamps calls.
pub fn steady_ns() -> i64 {
    read_ns(ClockId::Monotonic)
}

/// The time since 1970.
pub fn wall_ns() -> i64 {
    read_ns(ClockId::Realtime)
}

fn read_ns(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * SECOND_NS + time.tv_nsec
}
