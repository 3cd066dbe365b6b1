//! The recorded clock. These definitions come before the C library's for every library in the
//! process.
//!
//! Threads that the tool starts keep the real clock, so that their timed waits still end.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::c_pointers::Answer;
use crate::library::Library;

const SECOND_NS: i64 = 1_000_000_000;
const MICROSECOND_NS: i64 = 1_000;

const CLOCK_REALTIME: c_int = 0;
const CLOCK_MONOTONIC: c_int = 1;
const CLOCK_MONOTONIC_RAW: c_int = 4;
const CLOCK_REALTIME_COARSE: c_int = 5;
const CLOCK_MONOTONIC_COARSE: c_int = 6;
const CLOCK_BOOTTIME: c_int = 7;
const CLOCK_TAI: c_int = 11;
const TIME_UTC: c_int = 1;

static NOW_NS: AtomicI64 = AtomicI64::new(0);
/// Makes the steady clocks start from their real reading.
static STEADY_OFFSET_NS: AtomicI64 = AtomicI64::new(0);

thread_local! {
    static IS_REPLAYING: Cell<bool> = const { Cell::new(false) };
}

/// `struct timespec`
#[derive(Debug, Default, PartialEq, Eq)]
#[repr(C)]
struct Timespec {
    seconds: i64,
    nanoseconds: i64,
}

/// `struct timeval`
#[repr(C)]
struct Timeval {
    seconds: i64,
    microseconds: i64,
}

/// `struct timezone`
#[derive(Default)]
#[repr(C)]
struct Timezone {
    minutes_west: c_int,
    daylight_saving: c_int,
}

/// Sets the clock for the first time, and makes this thread follow it.
pub fn start(time_ns: i64) {
    let real = read_real(CLOCK_MONOTONIC).unwrap_or_default();
    let real_ns = real.seconds * SECOND_NS + real.nanoseconds;
    STEADY_OFFSET_NS.store(real_ns.wrapping_sub(time_ns), Relaxed);
    set(time_ns);
    follow();
}

/// Makes this thread see the recorded clock.
pub fn follow() {
    IS_REPLAYING.set(true);
}

/// Moves the clock.
#[inline]
pub fn set(time_ns: i64) {
    NOW_NS.store(time_ns, Relaxed);
}

/// A clock as this thread sees it; none, with `errno` set, if there is no such clock.
#[inline]
fn read(clock: c_int) -> Option<Timespec> {
    if !IS_REPLAYING.get() {
        return read_real(clock);
    }
    let offset_ns = match clock {
        CLOCK_REALTIME | CLOCK_REALTIME_COARSE | CLOCK_TAI => 0,
        CLOCK_MONOTONIC | CLOCK_MONOTONIC_RAW | CLOCK_MONOTONIC_COARSE | CLOCK_BOOTTIME => {
            STEADY_OFFSET_NS.load(Relaxed)
        }
        // Processor time was not recorded.
        _ => return read_real(clock),
    };
    let now_ns = NOW_NS.load(Relaxed).wrapping_add(offset_ns);
    Some(Timespec {
        seconds: now_ns.div_euclid(SECOND_NS),
        nanoseconds: now_ns.rem_euclid(SECOND_NS),
    })
}

#[cold]
fn read_real(clock: c_int) -> Option<Timespec> {
    type ClockGettime = extern "C" fn(c_int, &mut Timespec) -> c_int;
    static REAL: OnceLock<Option<ClockGettime>> = OnceLock::new();
    // SAFETY: this is the C library's signature, and the function takes any clock.
    let find = || unsafe { Library::AFTER_PLAYER.function(c"clock_gettime") };
    let real_clock_gettime = (*REAL.get_or_init(find))?;
    let mut time = Timespec::default();
    if real_clock_gettime(clock, &mut time) != 0 {
        return None;
    }
    Some(time)
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: c_int, time: Answer<'_, Timespec>) -> c_int {
    let Some(now) = read(clock) else {
        return -1;
    };
    time.give(now);
    0
}

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Answer<'_, Timeval>, zone: Answer<'_, Timezone>) -> c_int {
    let now = read(CLOCK_REALTIME).unwrap_or_default();
    time.give(Timeval {
        seconds: now.seconds,
        microseconds: now.nanoseconds / MICROSECOND_NS,
    });
    zone.give(Timezone::default());
    0
}

#[unsafe(no_mangle)]
extern "C" fn time(seconds: Answer<'_, i64>) -> i64 {
    let now = read(CLOCK_REALTIME).unwrap_or_default();
    seconds.give(now.seconds);
    now.seconds
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(time: Answer<'_, Timespec>, base: c_int) -> c_int {
    if base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 {
        base
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_thread_that_follows_sees_the_recorded_time() {
        let follower = std::thread::spawn(|| {
            start(5 * SECOND_NS + 7);
            read(CLOCK_REALTIME)
        });
        let recorded = Timespec {
            seconds: 5,
            nanoseconds: 7,
        };
        assert_eq!(follower.join().unwrap(), Some(recorded));
        assert!(read(CLOCK_REALTIME).unwrap().seconds > 5);
    }
}
