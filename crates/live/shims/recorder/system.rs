//! What the recorder needs of the C library, behind safe functions.

use std::ffi::{c_int, c_uint, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;

const CLOCK_MONOTONIC: c_int = 1;
const SECOND_NS: u64 = 1_000_000_000;

/// `struct timespec`
#[derive(Default)]
#[repr(C)]
struct Timespec {
    seconds: i64,
    nanoseconds: i64,
}

type ForkHandler = Option<extern "C" fn()>;

// SAFETY: these are the C library's signatures. Those marked `safe` take any value of their types.
unsafe extern "C" {
    safe fn clock_gettime(clock: c_int, time: &mut Timespec) -> c_int;
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    safe fn pthread_atfork(before: ForkHandler, parent: ForkHandler, child: ForkHandler) -> c_int;
    safe fn pthread_key_create(key: &mut c_uint, destructor: extern "C" fn(*mut c_void)) -> c_int;
    safe fn __errno_location() -> *mut c_int;
    fn pthread_setspecific(key: c_uint, value: *const c_void) -> c_int;
    fn posix_fallocate(file: c_int, offset: i64, bytes: i64) -> c_int;
}

/// The time by `CLOCK_MONOTONIC`, which the collector reads too.
#[inline(always)]
pub fn now_ns() -> u64 {
    let mut time = Timespec::default();
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    let whole_seconds_ns = (time.seconds as u64).wrapping_mul(SECOND_NS);
    whole_seconds_ns.wrapping_add(time.nanoseconds as u64)
}

/// Has `handler` run when this process exits.
pub fn at_exit(handler: extern "C" fn()) {
    atexit(handler);
}

/// Has `handler` run in each child that this process forks.
pub fn in_forked_child(handler: extern "C" fn()) {
    pthread_atfork(None, None, Some(handler));
}

/// A function that runs when a thread ends, later than the destructors of its thread-locals.
pub struct ThreadExitHook {
    key: c_uint,
}

impl ThreadExitHook {
    /// None if the process has used up its keys. `handler` must not follow its argument.
    pub fn new(handler: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        if pthread_key_create(&mut key, handler) != 0 {
            return None;
        }
        Some(Self { key })
    }

    /// Has the function run when this thread ends.
    pub fn arm(&self) {
        // SAFETY: the key is our own, and its destructor is a safe function, which takes any
        // pointer. It runs for any value but null.
        unsafe { pthread_setspecific(self.key, std::ptr::dangling()) };
    }
}

/// Claims space for the first `bytes` of a file, and tells whether there was enough.
pub fn allocate(file: &File, bytes: usize) -> bool {
    // SAFETY: the descriptor is open for as long as `file` is borrowed.
    unsafe { posix_fallocate(file.as_raw_fd(), 0, bytes as i64) == 0 }
}

/// Does `work` without the program seeing its `errno` change.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = __errno_location();
    // SAFETY: the C library gives each thread's `errno` a lasting address.
    let before = unsafe { errno.read() };
    let result = work();
    // SAFETY: as above.
    unsafe { errno.write(before) };
    result
}
