//! An OpenCL loader layer. It makes every queue profile, and reads each kernel's event as it
//! completes.

mod completion;
mod driver;
mod enqueue;
mod queues;

use std::ffi::c_int;
use std::sync::OnceLock;

use crate::c_pointers::Answer;
use driver::{DispatchTable, INVALID_VALUE, SUCCESS, TABLE_SLOTS};

/// `CL_LAYER_API_VERSION`
const LAYER_API_VERSION: u32 = 0x4240;
/// `CL_LAYER_API_VERSION_100`
const VERSION_100: u32 = 100;

/// # Safety
/// `value` is null, or has room for `bytes` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    query: u32,
    bytes: usize,
    value: *mut u32,
    size: Answer<'_, usize>,
) -> c_int {
    if query != LAYER_API_VERSION {
        return INVALID_VALUE;
    }
    if !value.is_null() {
        if bytes < size_of::<u32>() {
            return INVALID_VALUE;
        }
        // SAFETY: the caller's promise.
        unsafe { value.write_unaligned(VERSION_100) };
    }
    size.give(size_of::<u32>());
    SUCCESS
}

/// # Safety
/// `next` is the next layer's dispatch table, with at least `slots` entries.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    slots: u32,
    next: *const usize,
    own_slots: Answer<'_, u32>,
    own: Answer<'_, &'static DispatchTable>,
) -> c_int {
    static OWN: OnceLock<DispatchTable> = OnceLock::new();
    let slots = TABLE_SLOTS.min(slots as usize);
    // SAFETY: the caller's promise.
    let mut table = unsafe { DispatchTable::copy_of(next, slots) };
    // A second loader in the process would have its calls sent to the first one's drivers.
    if !driver::set_next_layer(table) {
        return INVALID_VALUE;
    }
    table.create_queue = Some(queues::create);
    table.create_queue_with_properties = Some(queues::create_with_properties);
    table.enqueue_range = Some(enqueue::range);
    table.enqueue_task = Some(enqueue::task);
    own_slots.give(slots as u32);
    own.give(OWN.get_or_init(|| table));
    SUCCESS
}
