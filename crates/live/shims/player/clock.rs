//! The recorded clock. These definitions come before the C library's for every library in the process.
//!
//! Threads that the tool starts keep the real clock, so that their timed waits still end.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use crate::stage::call;

const SECOND_NS: i64 = 1_000_000_000;
const REALTIME: c_int = 0;
const MONOTONIC: c_int = 1;

static NOW_NS: AtomicI64 = AtomicI64::new(0);
/// Makes the steady clocks start from their real reading.
static STEADY_OFFSET_NS: AtomicI64 = AtomicI64::new(0);

thread_local! {
    static IS_REPLAYING: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn dlsym(library: usize, name: *const c_char) -> usize;
}

/// Sets the clock for the first time, and makes this thread follow it.
pub fn start(time_ns: i64) {
    let mut real = [0; 2];
    clock_gettime(MONOTONIC, &mut real);
    STEADY_OFFSET_NS.store((real[0] * SECOND_NS + real[1]).wrapping_sub(time_ns), Relaxed);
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

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int {
    static REAL: OnceLock<usize> = OnceLock::new();
    let offset_ns = match clock {
        _ if !IS_REPLAYING.get() => None,
        // With its coarse and TAI forms.
        REALTIME | 5 | 11 => Some(0),
        // With its raw, coarse and boot-time forms.
        MONOTONIC | 4 | 6 | 7 => Some(STEADY_OFFSET_NS.load(Relaxed)),
        _ => None,
    };
    let Some(offset_ns) = offset_ns else {
        let next_library = usize::MAX;
        // SAFETY: a valid pseudo-handle and a C string.
        let real = *REAL.get_or_init(|| unsafe { dlsym(next_library, c"clock_gettime".as_ptr()) });
        return call!(real, clock, time; c_int).unwrap_or(-1);
    };
    let now_ns = NOW_NS.load(Relaxed).wrapping_add(offset_ns);
    *time = [now_ns.div_euclid(SECOND_NS), now_ns.rem_euclid(SECOND_NS)];
    0
}

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Option<&mut [i64; 2]>, zone: Option<&mut [c_int; 2]>) -> c_int {
    if let Some(time) = time {
        clock_gettime(REALTIME, time);
        time[1] /= 1_000;
    }
    zone.into_iter().for_each(|zone| *zone = [0; 2]);
    0
}

#[unsafe(no_mangle)]
extern "C" fn time(seconds: Option<&mut i64>) -> i64 {
    let mut now = [0; 2];
    clock_gettime(REALTIME, &mut now);
    seconds.into_iter().for_each(|seconds| *seconds = now[0]);
    now[0]
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(time: &mut [i64; 2], base: c_int) -> c_int {
    let utc = 1;
    if base == utc && clock_gettime(REALTIME, time) == 0 { base } else { 0 }
}
