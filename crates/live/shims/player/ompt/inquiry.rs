//! The entry points through which a tool asks about the runtime.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use super::doing::{DOING, ThreadState};
use super::objects::Entry;
use super::registry::ToolCallback;
use super::runtime::runtime;
use crate::c_pointers::{Answer, CText};
use crate::callbacks::{Object, SET_ERROR, TaskFrame};

/// The result of an inquiry about a task or region that does not exist.
const ABSENT: c_int = 0;
/// The result of one that has the information.
const AVAILABLE: c_int = 2;

/// `ompt_function_lookup_t`
pub type LookUp = extern "C" fn(name: CText<'_>) -> *const c_void;

/// The entry point with this name, or null.
pub extern "C" fn look_up(name: CText<'_>) -> *const c_void {
    match name.bytes().unwrap_or_default() {
        b"ompt_set_callback" => set_callback as _,
        b"ompt_get_callback" => get_callback as _,
        b"ompt_get_thread_data" => get_thread_data as _,
        b"ompt_get_parallel_info" => get_parallel_info as _,
        b"ompt_get_task_info" => get_task_info as _,
        b"ompt_get_target_info" => get_target_info as _,
        b"ompt_get_unique_id" => get_unique_id as _,
        b"ompt_get_state" => get_state as _,
        b"ompt_enumerate_states" => enumerate_states as _,
        b"ompt_get_num_procs" => get_num_procs as _,
        b"ompt_get_num_devices" => get_num_devices as _,
        b"ompt_finalize_tool" => finalize_tool as _,
        // These are not recorded, and each has an answer that says so.
        b"ompt_get_task_memory"
        | b"ompt_enumerate_mutex_impls"
        | b"ompt_get_num_places"
        | b"ompt_get_place_proc_ids"
        | b"ompt_get_partition_place_nums" => answer_none as _,
        b"ompt_get_place_num" | b"ompt_get_proc_id" => answer_unknown as _,
        _ => std::ptr::null(),
    }
}

extern "C" fn answer_none() -> c_int {
    0
}

extern "C" fn answer_unknown() -> c_int {
    -1
}

extern "C" fn set_callback(id: c_int, callback: Option<ToolCallback>) -> c_int {
    let result = match u16::try_from(id) {
        Ok(id) => runtime().registry.set_callback(id, callback),
        Err(_) => SET_ERROR,
    };
    result as c_int
}

extern "C" fn get_callback(id: c_int, callback: Answer<'_, Option<ToolCallback>>) -> c_int {
    let id = u16::try_from(id).ok();
    let registered = id.and_then(|id| runtime().registry.callback(id));
    callback.give(registered);
    registered.is_some().into()
}

extern "C" fn get_thread_data() -> *mut u64 {
    runtime()
        .objects
        .data_of(Object::Thread, DOING.get().thread)
}

extern "C" fn get_parallel_info(
    level: c_int,
    data: Answer<'_, *mut u64>,
    threads: Answer<'_, c_int>,
) -> c_int {
    let Ok(level) = u32::try_from(level) else {
        return ABSENT;
    };
    let runtime = runtime();
    let Some(region) = runtime.objects.region_around(DOING.get().task, level) else {
        return ABSENT;
    };
    data.give(region.data());
    threads.give(region.threads);
    AVAILABLE
}

extern "C" fn get_task_info(
    level: c_int,
    flags: Answer<'_, c_int>,
    data: Answer<'_, *mut u64>,
    frame: Answer<'_, *mut TaskFrame>,
    parallel_data: Answer<'_, *mut u64>,
    thread_number: Answer<'_, c_int>,
) -> c_int {
    let Ok(level) = u32::try_from(level) else {
        return ABSENT;
    };
    let runtime = runtime();
    let Some(task) = runtime.objects.task_above(DOING.get().task, level) else {
        return ABSENT;
    };
    let region = runtime.objects.region_of(task);
    flags.give(task.flags);
    data.give(task.data());
    frame.give(task.frame());
    parallel_data.give(region.map_or(null_mut(), Entry::data));
    thread_number.give(task.thread_number);
    AVAILABLE
}

/// Returns 1 within a target region, and 0 elsewhere.
extern "C" fn get_target_info(
    device: Answer<'_, u64>,
    target: Answer<'_, u64>,
    operation: Answer<'_, u64>,
) -> c_int {
    let Some(region) = DOING.get().target else {
        return 0;
    };
    device.give(region.device);
    target.give(region.number);
    operation.give(0);
    1
}

extern "C" fn get_unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

extern "C" fn get_state(wait_id: Answer<'_, u64>) -> c_int {
    let doing = DOING.get();
    wait_id.give(doing.wait.map_or(0, |wait| wait.wait_id));
    runtime().state_of(&doing) as c_int
}

/// Returns 1 if there is a next state, and 0 after the last.
extern "C" fn enumerate_states(
    current: c_int,
    next: Answer<'_, c_int>,
    name: Answer<'_, *const c_char>,
) -> c_int {
    let Some(state) = ThreadState::after(current) else {
        return 0;
    };
    next.give(state as c_int);
    name.give(state.name().as_ptr());
    1
}

extern "C" fn get_num_procs() -> c_int {
    runtime().processors
}

extern "C" fn get_num_devices() -> c_int {
    runtime().devices
}

/// Calls the tool's finalizer, once. No callback is made after it.
pub extern "C" fn finalize_tool() {
    // A statement of its own, so that the runtime is not held while the finalizer runs.
    let finalizer = runtime().registry.finalizer.take();
    if let Some(finalizer) = finalizer {
        finalizer.run();
        runtime().registry.remove_callbacks();
    }
}
