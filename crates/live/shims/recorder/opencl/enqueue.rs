//! Times the calls that enqueue kernels, and notes what can be known of each kernel by then.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use super::completion::{self, RunningKernel};
use super::driver::{
    Handle, INVALID_VALUE, SUCCESS, ask_about_work_group, ask_name, ask_number, next_layer,
};
use crate::channel::{self, CHANNEL, Channel};
use crate::ring::Counter;
use crate::ring_writer::RecordedParameter::{Text, Word};
use crate::session::count;
use crate::system::now_ns;
use crate::wire::{self, UNKNOWN, dispatch, enqueue};

const CL_QUEUE_DEVICE: u32 = 0x1091;
const CL_KERNEL_FUNCTION_NAME: u32 = 0x1190;
const CL_KERNEL_LOCAL_MEM_SIZE: u32 = 0x11b2;
const CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: u32 = 0x11b3;
const CL_KERNEL_PRIVATE_MEM_SIZE: u32 = 0x11b4;
/// The most dimensions that a kernel has.
const AXES: usize = 3;

/// A call that enqueued a kernel, or tried to.
struct EnqueueCall {
    status: c_int,
    /// The kernel's event, of which the recorder holds one reference, if the call succeeded.
    event: Handle,
    correlation: u64,
    sequence: u64,
    began_ns: u64,
    ended_ns: u64,
}

/// How many work-items a kernel has.
struct WorkSize {
    dimensions: u32,
    global: [u64; AXES],
    group: [u64; AXES],
}

/// `clEnqueueNDRangeKernel`
///
/// # Safety
/// As for that function.
pub unsafe extern "C" fn range(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: *const u64,
    global: *const u64,
    group: *const u64,
    waits: u32,
    wait_list: *const Handle,
    callers_event: *mut Handle,
) -> c_int {
    let call = EnqueueCall::record("clEnqueueNDRangeKernel", |event| {
        let Some(enqueue) = next_layer().enqueue_range else {
            return INVALID_VALUE;
        };
        // SAFETY: the arguments are the caller's, but for a place of our own for the event.
        unsafe {
            enqueue(
                queue, kernel, dimensions, offset, global, group, waits, wait_list, event,
            )
        }
    });
    if call.status == SUCCESS {
        // SAFETY: the call succeeded, so its objects are live and each dimension has its sizes.
        unsafe {
            let size = WorkSize {
                dimensions,
                global: read_sizes(global, dimensions),
                group: read_sizes(group, dimensions),
            };
            call.follow_kernel(queue, kernel, &size, callers_event);
        }
    }
    call.status
}

/// `clEnqueueTask`
///
/// # Safety
/// As for that function.
pub unsafe extern "C" fn task(
    queue: Handle,
    kernel: Handle,
    waits: u32,
    wait_list: *const Handle,
    callers_event: *mut Handle,
) -> c_int {
    const ONE_ITEM: WorkSize = WorkSize {
        dimensions: 1,
        global: [1; AXES],
        group: [1; AXES],
    };
    let call = EnqueueCall::record("clEnqueueTask", |event| {
        let Some(enqueue) = next_layer().enqueue_task else {
            return INVALID_VALUE;
        };
        // SAFETY: the arguments are the caller's, but for a place of our own for the event.
        unsafe { enqueue(queue, kernel, waits, wait_list, event) }
    });
    if call.status == SUCCESS {
        // SAFETY: the call succeeded, so its objects are live.
        unsafe { call.follow_kernel(queue, kernel, &ONE_ITEM, callers_event) };
    }
    call.status
}

/// A size for each axis: 1 past the last dimension, and unknown if the driver was left to choose.
///
/// # Safety
/// `sizes` is null, or points to a size for each dimension.
unsafe fn read_sizes(sizes: *const u64, dimensions: u32) -> [u64; AXES] {
    if sizes.is_null() {
        return [UNKNOWN; AXES];
    }
    let mut all = [1; AXES];
    for (axis, size) in all.iter_mut().enumerate().take(dimensions as usize) {
        // SAFETY: the caller's promise.
        *size = unsafe { sizes.add(axis).read() };
    }
    all
}

impl EnqueueCall {
    /// Makes the call, which is given a place for its event, and tells the collector of it.
    fn record(function: &str, make_call: impl FnOnce(*mut Handle) -> c_int) -> Self {
        static SEQUENCE: AtomicU64 = AtomicU64::new(0);
        let correlation = count(Counter::Correlation);
        let sequence = SEQUENCE.fetch_add(1, SeqCst);
        let mut event = 0;
        let began_ns = now_ns();
        let status = make_call(&raw mut event);
        let ended_ns = now_ns();

        let mut arguments = [Word(0); enqueue::COUNT];
        arguments[enqueue::BEGAN] = Word(began_ns);
        arguments[enqueue::ENDED] = Word(ended_ns);
        arguments[enqueue::CORRELATION] = Word(correlation);
        arguments[enqueue::STATUS] = Word(status as u64);
        arguments[enqueue::FUNCTION] = Text(Some(function.as_bytes()));
        channel::send(wire::OPENCL_ENQUEUE, &arguments);
        Self {
            status,
            event,
            correlation,
            sequence,
            began_ns,
            ended_ns,
        }
    }

    /// Shares the event with the caller, and has the kernel recorded when it completes.
    ///
    /// `callers_event` is a raw pointer because programs pass one that is also in their wait list.
    ///
    /// # Safety
    /// The call succeeded with these arguments, and this is done only once for it.
    unsafe fn follow_kernel(
        &self,
        queue: Handle,
        kernel: Handle,
        size: &WorkSize,
        callers_event: *mut Handle,
    ) {
        // SAFETY: the objects are live, and the caller's place for an event is valid if not null.
        // The recorder's own reference to the event passes to `watch`.
        unsafe {
            if !callers_event.is_null() {
                callers_event.write(self.event);
                if let Some(retain) = next_layer().retain_event {
                    retain(self.event);
                }
            }
            completion::watch(self.event, self.describe_kernel(queue, kernel, size));
        }
    }

    /// # Safety
    /// `queue` and `kernel` are live.
    unsafe fn describe_kernel(
        &self,
        queue: Handle,
        kernel: Handle,
        size: &WorkSize,
    ) -> RunningKernel {
        let mut words = [0; dispatch::COUNT];
        words[dispatch::QUEUE] = queue as u64;
        words[dispatch::CORRELATION] = self.correlation;
        words[dispatch::SEQUENCE] = self.sequence;
        words[dispatch::THREAD] = CHANNEL.with(Channel::thread_id);
        words[dispatch::CALL_BEGAN] = self.began_ns;
        words[dispatch::CALL_ENDED] = self.ended_ns;
        words[dispatch::DIMENSIONS] = size.dimensions.into();
        words[dispatch::GLOBAL_SIZE..][..AXES].copy_from_slice(&size.global);
        words[dispatch::GROUP_SIZE..][..AXES].copy_from_slice(&size.group);
        let driver = next_layer();
        // SAFETY: the caller's promise.
        let name = unsafe {
            let device = ask_number(driver.get_queue_info, queue, CL_QUEUE_DEVICE) as Handle;
            let ask = |query| ask_about_work_group(kernel, device, query);
            words[dispatch::LOCAL_MEMORY] = ask(CL_KERNEL_LOCAL_MEM_SIZE);
            words[dispatch::PREFERRED_MULTIPLE] = ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
            words[dispatch::PRIVATE_MEMORY] = ask(CL_KERNEL_PRIVATE_MEM_SIZE);
            ask_name(driver.get_kernel_info, kernel, CL_KERNEL_FUNCTION_NAME)
        };
        RunningKernel { words, name }
    }
}
