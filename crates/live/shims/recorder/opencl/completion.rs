//! Records each kernel when its driver says that it has completed.

use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::driver::{Handle, INVALID_VALUE, SUCCESS, ask_number, next_layer};
use crate::channel;
use crate::ring_writer::RecordedParameter::{Text, Word};
use crate::system;
use crate::wire::{self, UNKNOWN, dispatch};

const CL_COMPLETE: c_int = 0;
const CL_PROFILING_COMMAND_QUEUED: u32 = 0x1280;
const CL_PROFILING_COMMAND_SUBMIT: u32 = 0x1281;
const CL_PROFILING_COMMAND_START: u32 = 0x1282;
const CL_PROFILING_COMMAND_END: u32 = 0x1283;
/// How long an exit is held up for kernels that the program may never have waited for.
const LONGEST_EXIT_WAIT_MS: u32 = 200;

static RUNNING_KERNELS: AtomicU64 = AtomicU64::new(0);

/// A kernel whose times are still to come.
pub struct RunningKernel {
    /// The parameters of its record.
    pub words: [u64; dispatch::COUNT],
    pub name: Vec<u8>,
}

/// Records the kernel once its event is complete.
///
/// # Safety
/// `event` is live, and the caller gives up one reference to it.
pub unsafe fn watch(event: Handle, kernel: RunningKernel) {
    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        system::at_exit(wait_for_callbacks);
        system::in_forked_child(forget_running_kernels);
    });
    RUNNING_KERNELS.fetch_add(1, SeqCst);
    let kernel = Box::into_raw(Box::new(kernel)).cast();
    let status = match next_layer().set_event_callback {
        // SAFETY: the driver calls `complete` once, with this event and this box.
        Some(set_callback) => unsafe { set_callback(event, CL_COMPLETE, complete, kernel) },
        None => INVALID_VALUE,
    };
    if status != SUCCESS {
        // SAFETY: the driver refused the callback, so this is its only call.
        unsafe { complete(event, INVALID_VALUE, kernel) };
    }
}

/// # Safety
/// `event` and `kernel` are those of one [`watch`], and are not used again.
unsafe extern "C" fn complete(event: Handle, status: c_int, kernel: *mut c_void) {
    // SAFETY: `watch` boxed it for this one call.
    let kernel = unsafe { Box::from_raw(kernel.cast::<RunningKernel>()) };
    let driver = next_layer();
    let time = |query| {
        if status != CL_COMPLETE {
            return Word(UNKNOWN);
        }
        // SAFETY: the event is not released until below.
        Word(unsafe { ask_number(driver.get_profiling_info, event, query) })
    };
    let mut arguments = kernel.words.map(Word);
    arguments[dispatch::NAME] = Text(Some(&kernel.name));
    arguments[dispatch::QUEUED] = time(CL_PROFILING_COMMAND_QUEUED);
    arguments[dispatch::SUBMITTED] = time(CL_PROFILING_COMMAND_SUBMIT);
    arguments[dispatch::STARTED] = time(CL_PROFILING_COMMAND_START);
    arguments[dispatch::ENDED] = time(CL_PROFILING_COMMAND_END);
    channel::send(wire::OPENCL_DISPATCH, &arguments);
    if let Some(release) = driver.release_event {
        // SAFETY: this is the reference that `watch` was given.
        unsafe { release(event) };
    }
    // In a forked child the count has started again from 0.
    _ = RUNNING_KERNELS.fetch_update(SeqCst, SeqCst, |running| running.checked_sub(1));
}

/// `clFinish` may return before the last kernel's callback has run.
extern "C" fn wait_for_callbacks() {
    for _ in 0..LONGEST_EXIT_WAIT_MS {
        if RUNNING_KERNELS.load(SeqCst) == 0 {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A forked child has none of its parent's kernels to wait for.
extern "C" fn forget_running_kernels() {
    RUNNING_KERNELS.store(0, SeqCst);
}
