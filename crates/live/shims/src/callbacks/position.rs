//! The positions of the parameters that are read one by one, found in the table while compiling.
//!
//! Callbacks with the same parameters share them: `KERNEL_NAME` is also a fence's.
#![allow(missing_docs, reason = "each names its callback and its key")]

use super::table;

pub const KERNEL_NAME: usize = of(table::BEGIN_FOR, "name");
pub const KERNEL_DEVICE: usize = of(table::BEGIN_FOR, "kokkos device id");
pub const KERNEL_HANDLE: usize = of(table::BEGIN_FOR, "handle");

pub const KERNEL_END_HANDLE: usize = of(table::END_FOR, "handle");

pub const REGION_NAME: usize = of(table::PUSH_REGION, "name");

pub const METADATA_NAME: usize = of(table::DECLARE_METADATA, "name");
pub const METADATA_VALUE: usize = of(table::DECLARE_METADATA, "value");

pub const INIT_LIBRARY_VERSION: usize = of(table::INIT_LIBRARY, "interface version");

pub const ALLOCATION_SPACE: usize = of(table::ALLOCATE, "space");
pub const ALLOCATION_NAME: usize = of(table::ALLOCATE, "name");
pub const ALLOCATION_ADDRESS: usize = of(table::ALLOCATE, "address");
pub const ALLOCATION_BYTES: usize = of(table::ALLOCATE, "bytes");

pub const COPY_DESTINATION_SPACE: usize = of(table::BEGIN_DEEP_COPY, "destination space");
pub const COPY_DESTINATION: usize = of(table::BEGIN_DEEP_COPY, "destination");
pub const COPY_DESTINATION_ADDRESS: usize = of(table::BEGIN_DEEP_COPY, "destination address");
pub const COPY_SOURCE_SPACE: usize = of(table::BEGIN_DEEP_COPY, "source space");
pub const COPY_SOURCE: usize = of(table::BEGIN_DEEP_COPY, "source");
pub const COPY_SOURCE_ADDRESS: usize = of(table::BEGIN_DEEP_COPY, "source address");
pub const COPY_BYTES: usize = of(table::BEGIN_DEEP_COPY, "bytes");

pub const NEW_SECTION_NAME: usize = of(table::CREATE_SECTION, "name");
pub const NEW_SECTION_ID: usize = of(table::CREATE_SECTION, "section");

pub const SECTION_ID: usize = of(table::START_SECTION, "section");

pub const DUAL_VIEW_NAME: usize = of(table::DUAL_VIEW_SYNC, "name");
pub const DUAL_VIEW_ADDRESS: usize = of(table::DUAL_VIEW_SYNC, "address");
pub const DUAL_VIEW_ON_DEVICE: usize = of(table::DUAL_VIEW_SYNC, "on device");

pub const INITIALIZE_VERSION: usize = of(table::INITIALIZE, "version");
pub const INITIALIZE_RUNTIME: usize = of(table::INITIALIZE, "runtime");
pub const INITIALIZE_DEVICE: usize = of(table::INITIALIZE, "initial device");
pub const INITIALIZE_PROCESSORS: usize = of(table::INITIALIZE, "processors");

pub const THREAD_BEGIN_THREAD: usize = of(table::THREAD_BEGIN, "thread");
pub const THREAD_END_THREAD: usize = of(table::THREAD_END, "thread");

pub const PARALLEL_BEGIN_TASK: usize = of(table::PARALLEL_BEGIN, "task");
pub const PARALLEL_BEGIN_PARALLEL: usize = of(table::PARALLEL_BEGIN, "parallel");

pub const PARALLEL_END_PARALLEL: usize = of(table::PARALLEL_END, "parallel");

pub const TASK_CREATE_TASK: usize = of(table::TASK_CREATE, "task");

pub const SCHEDULE_PRIOR_TASK: usize = of(table::TASK_SCHEDULE, "prior task");
pub const SCHEDULE_STATUS: usize = of(table::TASK_SCHEDULE, "status");
pub const SCHEDULE_NEXT_TASK: usize = of(table::TASK_SCHEDULE, "next task");

pub const IMPLICIT_TASK_ENDPOINT: usize = of(table::IMPLICIT_TASK, "endpoint");
pub const IMPLICIT_TASK_TASK: usize = of(table::IMPLICIT_TASK, "task");
pub const IMPLICIT_TASK_FLAGS: usize = of(table::IMPLICIT_TASK, "flags");

pub const DEVICE_INITIALIZE_DEVICE: usize = of(table::DEVICE_INITIALIZE, "device number");

pub const DISPATCH_KIND: usize = of(table::DISPATCH, "kind");
pub const DISPATCH_INSTANCE: usize = of(table::DISPATCH, "instance");
pub const DISPATCH_ITERATIONS: usize = of(table::DISPATCH, "iterations");

/// Fails to compile if the callback has no parameter with this key.
const fn of(id: u16, wanted: &str) -> usize {
    let mut row = 0;
    while table::ALL[row].id != id {
        row += 1;
    }
    let mut position = 0;
    loop {
        let (key, _) = table::ALL[row].parameters[position];
        // Unlike `==`, this comparison can be made in a constant.
        if key.eq_ignore_ascii_case(wanted) {
            return position;
        }
        position += 1;
    }
}
