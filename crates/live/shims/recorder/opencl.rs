//! An OpenCL loader layer. It makes every queue profile, and reads each kernel's event as it completes.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use crate::channel::{channel, count, now_ns};
use crate::ring::Counter;
use crate::wire::{self, dispatch};

/// An OpenCL object, or a pointer that is only passed on.
type Handle = usize;

// Positions in the dispatch table.
const GET_DEVICE_INFO: usize = 3;
const CREATE_QUEUE: usize = 9;
const GET_QUEUE_INFO: usize = 12;
const GET_KERNEL_INFO: usize = 39;
const GET_WORK_GROUP_INFO: usize = 40;
const RETAIN_EVENT: usize = 43;
const RELEASE_EVENT: usize = 44;
const GET_PROFILING_INFO: usize = 45;
const ENQUEUE_RANGE: usize = 59;
const ENQUEUE_TASK: usize = 60;
const SET_EVENT_CALLBACK: usize = 81;
const CREATE_QUEUE_WITH_PROPERTIES: usize = 123;
const TABLE_SLOTS: usize = 149;

const INVALID_VALUE: c_int = -30;
const QUEUE_PROPERTIES: u64 = 0x1093;
const PROFILING_ENABLE: u64 = 2;

static NEXT: OnceLock<[usize; TABLE_SLOTS]> = OnceLock::new();
static RUNNING_KERNELS: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Calls the next layer, or gives `$missing` if it lacks the function. Each argument must have its C type.
macro_rules! next {
    (@type $argument:expr) => { _ };
    ($slot:expr, $($argument:expr),*) => { next!($slot, $($argument),*; INVALID_VALUE) };
    ($slot:expr, $($argument:expr),*; $missing:expr) => {{
        let address = NEXT.get().map_or(0, |table| table[$slot]);
        let function: Option<extern "C" fn($(next!(@type $argument)),*) -> _> =
            // SAFETY: the slot holds a function of this type, or null. Pointers are the caller's or ours.
            unsafe { std::mem::transmute(address) };
        function.map_or($missing, |function| function($($argument),*))
    }};
}

#[unsafe(no_mangle)]
extern "C" fn clGetLayerInfo(
    query: u32,
    bytes: usize,
    value: Option<&mut u32>,
    size: Option<&mut usize>,
) -> c_int {
    let (layer_api_version, version_100) = (0x4240, 100);
    if query != layer_api_version || (value.is_some() && bytes < 4) {
        return INVALID_VALUE;
    }
    value.into_iter().for_each(|value| *value = version_100);
    size.into_iter().for_each(|size| *size = 4);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    slots: u32,
    next: *const usize,
    own_slots: &mut u32,
    own: &mut *const usize,
) -> c_int {
    static OWN: OnceLock<[usize; TABLE_SLOTS]> = OnceLock::new();
    let slots = TABLE_SLOTS.min(slots as usize);
    let mut table = [0; TABLE_SLOTS];
    // SAFETY: the loader passes a table of at least `slots` entries.
    table[..slots].copy_from_slice(unsafe { std::slice::from_raw_parts(next, slots) });
    // A second loader in the process would have its calls sent to the first one's drivers.
    if NEXT.set(table).is_err() {
        return INVALID_VALUE;
    }
    table[CREATE_QUEUE] = create_queue as *const () as usize;
    table[CREATE_QUEUE_WITH_PROPERTIES] = create_queue_with_properties as *const () as usize;
    table[ENQUEUE_RANGE] = enqueue_range as *const () as usize;
    table[ENQUEUE_TASK] = enqueue_task as *const () as usize;
    (*own_slots, *own) = (slots as u32, OWN.get_or_init(|| table).as_ptr());
    0
}

/// Asks one of the `clGet...Info` functions for a number of up to 64 bits; all ones if it has none.
fn number(slot: usize, object: Handle, query: u32) -> u64 {
    let mut value = 0u64;
    let status = next!(slot, object, query, 8usize, &mut value, 0usize);
    if status == 0 { value } else { u64::MAX }
}

fn text(slot: usize, object: Handle, query: u32) -> Vec<u8> {
    let ask = |bytes: usize, into: *mut u8| {
        let mut size = 0usize;
        _ = next!(slot, object, query, bytes, into, &mut size);
        size
    };
    let mut text = vec![0; ask(0, null_mut()).min(1 << 20)];
    ask(text.len(), text.as_mut_ptr());
    text.retain(|&byte| byte != 0);
    text
}

fn describe_queue(queue: Handle, device: Handle) -> Handle {
    if queue != 0 {
        let [units, local_memory, largest_group] =
            [0x1002, 0x1023, 0x1004].map(|query| number(GET_DEVICE_INFO, device, query));
        let parameters = [queue as u64, device as u64, units, local_memory, largest_group, 0];
        channel().send(wire::OPENCL_QUEUE, &parameters, &[(5, Some(&text(GET_DEVICE_INFO, device, 0x102b)))]);
    }
    queue
}

extern "C" fn create_queue(context: Handle, device: Handle, flags: u64, status: Handle) -> Handle {
    let create = |flags| next!(CREATE_QUEUE, context, device, flags, status; 0usize);
    let profiled = create(flags | PROFILING_ENABLE);
    describe_queue(if profiled == 0 { create(flags) } else { profiled }, device)
}

unsafe extern "C" fn create_queue_with_properties(
    context: Handle,
    device: Handle,
    properties: *const u64,
    status: Handle,
) -> Handle {
    let (mut list, mut flags, mut next) = (Vec::new(), PROFILING_ENABLE, properties);
    // SAFETY: the list is null, or keys and values in turn until a key of 0.
    unsafe {
        while !next.is_null() && *next != 0 {
            match *next {
                QUEUE_PROPERTIES => flags |= *next.add(1),
                key => list.extend([key, *next.add(1)]),
            }
            next = next.add(2);
        }
    }
    list.extend([QUEUE_PROPERTIES, flags, 0]);
    let create = |list| next!(CREATE_QUEUE_WITH_PROPERTIES, context, device, list, status; 0usize);
    let profiled = create(list.as_ptr());
    describe_queue(if profiled == 0 { create(properties) } else { profiled }, device)
}

struct Launch {
    parameters: [u64; dispatch::COUNT],
    name: Vec<u8>,
}

unsafe extern "C" fn enqueue_range(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: Handle,
    global: *const u64,
    group: *const u64,
    waits: u32,
    wait_list: Handle,
    event: *mut Handle,
) -> c_int {
    let sizes = |sizes: *const u64| {
        std::array::from_fn(|axis| match axis < dimensions as usize {
            _ if sizes.is_null() => u64::MAX,
            // SAFETY: the call succeeded, so there is a size for each dimension.
            true => unsafe { sizes.add(axis).read() },
            false => 1,
        })
    };
    let call = |event: *mut Handle| {
        next!(ENQUEUE_RANGE, queue, kernel, dimensions, offset, global, group, waits, wait_list, event)
    };
    // SAFETY: `event` is null or the caller's place for one.
    let event = unsafe { event.as_mut() };
    enqueue("clEnqueueNDRangeKernel", queue, kernel, event, call, || {
        (dimensions, sizes(global), sizes(group))
    })
}

extern "C" fn enqueue_task(
    queue: Handle,
    kernel: Handle,
    waits: u32,
    wait_list: Handle,
    event: Option<&mut Handle>,
) -> c_int {
    let call = |event: *mut Handle| next!(ENQUEUE_TASK, queue, kernel, waits, wait_list, event);
    enqueue("clEnqueueTask", queue, kernel, event, call, || (1, [1; 3], [1; 3]))
}

fn enqueue(
    function: &str,
    queue: Handle,
    kernel: Handle,
    callers_event: Option<&mut Handle>,
    call: impl FnOnce(*mut Handle) -> c_int,
    shape: impl FnOnce() -> (u32, [u64; 3], [u64; 3]),
) -> c_int {
    static SEQUENCE: AtomicU64 = AtomicU64::new(0);
    let (correlation, sequence) = (count(Counter::Correlation), SEQUENCE.fetch_add(1, SeqCst));
    let (mut event, began_ns) = (0, now_ns());
    let status = call(&raw mut event);
    let ended_ns = now_ns();
    let parameters = [began_ns, ended_ns, correlation, status as u64, 0];
    channel().send(wire::OPENCL_ENQUEUE, &parameters, &[(4, Some(function.as_bytes()))]);
    if status != 0 {
        return status;
    }
    if let Some(callers_event) = callers_event {
        *callers_event = event;
        _ = next!(RETAIN_EVENT, event);
    }
    let device = number(GET_QUEUE_INFO, queue, 0x1091) as Handle;
    let of_kernel = |query: u32| {
        let mut value = u64::MAX;
        _ = next!(GET_WORK_GROUP_INFO, kernel, device, query, 8usize, &mut value, 0usize);
        value
    };
    let (dimensions, global, group) = shape();
    let mut parameters = [0; dispatch::COUNT];
    for (position, values) in [
        (dispatch::QUEUE, &[queue as u64][..]),
        (dispatch::CORRELATION, &[correlation]),
        (dispatch::SEQUENCE, &[sequence]),
        (dispatch::THREAD, &[channel().thread_id()]),
        (dispatch::CALL, &[began_ns, ended_ns]),
        (dispatch::DIMENSIONS, &[dimensions.into()]),
        (dispatch::GLOBAL_SIZE, &global),
        (dispatch::GROUP_SIZE, &group),
        (dispatch::LOCAL_MEMORY, &[of_kernel(0x11b2)]),
        (dispatch::PREFERRED_MULTIPLE, &[of_kernel(0x11b3)]),
        (dispatch::PRIVATE_MEMORY, &[of_kernel(0x11b4)]),
    ] {
        parameters[position..position + values.len()].copy_from_slice(values);
    }
    watch(event, Launch { parameters, name: text(GET_KERNEL_INFO, kernel, 0x1190) });
    status
}

fn watch(event: Handle, launch: Launch) {
    type Callback = unsafe extern "C" fn(Handle, c_int, *mut Launch);
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| _ = atexit(wait_for_callbacks));
    RUNNING_KERNELS.fetch_add(1, SeqCst);
    let (launch, on_completion) = (Box::into_raw(Box::new(launch)), 0i32);
    if next!(SET_EVENT_CALLBACK, event, on_completion, complete as Callback, launch) != 0 {
        // SAFETY: the driver refused the callback, so this is its only call.
        unsafe { complete(event, INVALID_VALUE, launch) };
    }
}

unsafe extern "C" fn complete(event: Handle, status: c_int, launch: *mut Launch) {
    // SAFETY: `watch` boxed it for this one call.
    let mut launch = unsafe { Box::from_raw(launch) };
    for (time, query) in launch.parameters[dispatch::TIMES..][..4].iter_mut().zip(0x1280..) {
        *time = if status == 0 { number(GET_PROFILING_INFO, event, query) } else { u64::MAX };
    }
    channel().send(wire::OPENCL_DISPATCH, &launch.parameters, &[(dispatch::NAME, Some(&launch.name))]);
    _ = next!(RELEASE_EVENT, event);
    _ = RUNNING_KERNELS.fetch_update(SeqCst, SeqCst, |running| running.checked_sub(1));
}

/// `clFinish` may return before the last kernel's callback has run.
extern "C" fn wait_for_callbacks() {
    for _ in (0..200).take_while(|_| RUNNING_KERNELS.load(SeqCst) > 0) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A forked child has none of its parent's kernels to wait for.
pub fn forget_running_kernels() {
    RUNNING_KERNELS.store(0, SeqCst);
}
