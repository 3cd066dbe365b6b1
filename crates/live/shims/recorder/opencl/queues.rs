//! Makes queues with profiling turned on, and tells the collector of their devices.

use std::ffi::c_int;

use super::driver::{Handle, ask_name, ask_number, next_layer};
use crate::channel;
use crate::ring_writer::RecordedParameter::{Text, Word};
use crate::wire::{self, queue};

const CL_QUEUE_PROPERTIES: u64 = 0x1093;
const CL_QUEUE_PROFILING_ENABLE: u64 = 2;
const CL_DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
const CL_DEVICE_MAX_WORK_GROUP_SIZE: u32 = 0x1004;
const CL_DEVICE_LOCAL_MEM_SIZE: u32 = 0x1023;
const CL_DEVICE_NAME: u32 = 0x102b;
/// The key that ends a list of properties.
const END_OF_LIST: u64 = 0;

/// `clCreateCommandQueue`
///
/// # Safety
/// As for that function.
pub unsafe extern "C" fn create(
    context: Handle,
    device: Handle,
    flags: u64,
    status: *mut c_int,
) -> Handle {
    let Some(create) = next_layer().create_queue else {
        return 0;
    };
    // SAFETY: the arguments are the caller's, but for one more flag.
    unsafe {
        let mut queue = create(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
        if queue == 0 {
            // A device that cannot profile must still work.
            queue = create(context, device, flags, status);
        }
        describe(queue, device);
        queue
    }
}

/// `clCreateCommandQueueWithProperties`
///
/// # Safety
/// As for that function.
pub unsafe extern "C" fn create_with_properties(
    context: Handle,
    device: Handle,
    properties: *const u64,
    status: *mut c_int,
) -> Handle {
    let Some(create) = next_layer().create_queue_with_properties else {
        return 0;
    };
    // SAFETY: the arguments are the caller's, but for a list that outlives the call.
    unsafe {
        let profiling = with_profiling(properties);
        let mut queue = create(context, device, profiling.as_ptr(), status);
        if queue == 0 {
            // A device that cannot profile must still work.
            queue = create(context, device, properties, status);
        }
        describe(queue, device);
        queue
    }
}

/// A copy of a list of properties that turns profiling on.
///
/// # Safety
/// `properties` is null, or keys and values in turn until [`END_OF_LIST`].
unsafe fn with_profiling(properties: *const u64) -> Vec<u64> {
    let mut list = Vec::new();
    let mut flags = CL_QUEUE_PROFILING_ENABLE;
    let mut next = properties;
    // SAFETY: the caller's promise.
    unsafe {
        while !next.is_null() && next.read() != END_OF_LIST {
            let key = next.read();
            let value = next.add(1).read();
            if key == CL_QUEUE_PROPERTIES {
                flags |= value;
            } else {
                list.extend([key, value]);
            }
            next = next.add(2);
        }
    }
    list.extend([CL_QUEUE_PROPERTIES, flags, END_OF_LIST]);
    list
}

/// # Safety
/// `handle` is 0, or a queue that was just made on `device`.
unsafe fn describe(handle: Handle, device: Handle) {
    if handle == 0 {
        return;
    }
    let get_info = next_layer().get_device_info;
    // SAFETY: the device is live, since a queue could be made on it.
    let number = |query| Word(unsafe { ask_number(get_info, device, query) });
    let mut arguments = [Word(0); queue::COUNT];
    arguments[queue::QUEUE] = Word(handle as u64);
    arguments[queue::DEVICE] = Word(device as u64);
    arguments[queue::COMPUTE_UNITS] = number(CL_DEVICE_MAX_COMPUTE_UNITS);
    arguments[queue::LOCAL_MEMORY] = number(CL_DEVICE_LOCAL_MEM_SIZE);
    arguments[queue::LARGEST_GROUP] = number(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    // SAFETY: as above.
    let name = unsafe { ask_name(get_info, device, CL_DEVICE_NAME) };
    arguments[queue::DEVICE_NAME] = Text(Some(&name));
    channel::send(wire::OPENCL_QUEUE, &arguments);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profiling_is_added_to_the_callers_properties() {
        let out_of_order = 1;
        let other_key = 0x1094;
        let properties = [
            CL_QUEUE_PROPERTIES,
            out_of_order,
            other_key,
            64,
            END_OF_LIST,
        ];
        // SAFETY: the list is ended.
        let list = unsafe { with_profiling(properties.as_ptr()) };
        let flags = out_of_order | CL_QUEUE_PROFILING_ENABLE;
        assert_eq!(
            list,
            [other_key, 64, CL_QUEUE_PROPERTIES, flags, END_OF_LIST]
        );
    }
}
