//! The functions that a runtime calls. Every argument is an integer or a pointer, so each arrives
//! as one word.

use std::ffi::c_void;

use super::arguments::{send_call, send_dependences};
use crate::callbacks::{self, Signature};

/// The function to register for a callback.
pub struct Handler {
    pub id: u16,
    pub function: *const c_void,
}

/// A [`Handler`] that takes the named arguments, and records them as the callback's signature says.
macro_rules! handler {
    ($id:ident: $($argument:ident),*) => {{
        unsafe extern "C" fn handle($($argument: u64),*) {
            if let Some(signature) = Signature::of(callbacks::$id) {
                // SAFETY: the runtime calls with the arguments that the signature describes.
                unsafe { send_call(signature, &[$($argument),*]) }
            }
        }
        Handler {
            id: callbacks::$id,
            function: handle as *const c_void,
        }
    }};
}

/// In the order in which they are registered: the full form of a target callback before its plain
/// one.
pub const ALL: &[Handler] = &[
    handler!(THREAD_BEGIN: kind, thread),
    handler!(THREAD_END: thread),
    handler!(PARALLEL_BEGIN: task, frame, parallel, threads, flags, code),
    handler!(PARALLEL_END: parallel, task, flags, code),
    handler!(TASK_CREATE: parent, frame, task, flags, has_dependences, code),
    handler!(TASK_SCHEDULE: prior, status, next),
    handler!(IMPLICIT_TASK: endpoint, parallel, task, threads, index, flags),
    handler!(TASK_DEPENDENCE: source, sink),
    handler!(WORK: kind, endpoint, parallel, task, count, code),
    handler!(DISPATCH: parallel, task, kind, instance),
    handler!(MASKED: endpoint, parallel, task, code),
    handler!(FLUSH: thread, code),
    handler!(CANCEL: task, flags, code),
    handler!(ERROR: severity, message, length, code),
    handler!(SYNC_REGION: kind, endpoint, parallel, task, code),
    handler!(SYNC_REGION_WAIT: kind, endpoint, parallel, task, code),
    handler!(REDUCTION: kind, endpoint, parallel, task, code),
    handler!(MUTEX_ACQUIRE: kind, hint, implementation, wait_id, code),
    handler!(MUTEX_ACQUIRED: kind, wait_id, code),
    handler!(MUTEX_RELEASED: kind, wait_id, code),
    handler!(LOCK_INIT: kind, hint, implementation, wait_id, code),
    handler!(LOCK_DESTROY: kind, wait_id, code),
    handler!(NEST_LOCK: endpoint, wait_id, code),
    handler!(DEVICE_INITIALIZE: device, kind, handle, lookup, documentation),
    handler!(DEVICE_FINALIZE: device),
    handler!(DEVICE_LOAD: device, file, offset, in_file, bytes, on_host, on_device, module),
    handler!(DEVICE_UNLOAD: device, module),
    handler!(TARGET_EMI: kind, endpoint, device, task, target_task, target, code),
    handler!(TARGET_DATA_OP_EMI:
        endpoint, task, target, operation, kind, from, from_device, to, to_device, bytes, code),
    handler!(TARGET_SUBMIT_EMI: endpoint, target, operation, teams),
    handler!(TARGET: kind, endpoint, device, task, target, code),
    handler!(TARGET_DATA_OP:
        target, operation, kind, from, from_device, to, to_device, bytes, code),
    handler!(TARGET_SUBMIT: target, operation, teams),
    Handler {
        id: callbacks::DEPENDENCES,
        function: send_dependences as *const c_void,
    },
];
