//! The values of parameters that decide how a call is treated.

/// `ompt_scope_begin`
pub const SCOPE_BEGIN: u64 = 1;
/// `ompt_scope_end`
pub const SCOPE_END: u64 = 2;

/// `ompt_task_complete`
pub const TASK_COMPLETE: u64 = 1;
/// `ompt_task_yield`
pub const TASK_YIELD: u64 = 2;
/// `ompt_task_cancel`
pub const TASK_CANCEL: u64 = 3;
/// `ompt_task_late_fulfill`
pub const TASK_LATE_FULFILL: u64 = 6;
/// `ompt_task_switch`
pub const TASK_SWITCH: u64 = 7;
/// `ompt_taskwait_complete`
pub const TASKWAIT_COMPLETE: u64 = 8;

/// `ompt_task_initial`
pub const TASK_INITIAL: u64 = 1;

/// `ompt_set_error`
pub const SET_ERROR: u64 = 0;
/// `ompt_set_never`
pub const SET_NEVER: u64 = 1;
/// `ompt_set_impossible`
pub const SET_IMPOSSIBLE: u64 = 2;
/// `ompt_set_always`
pub const SET_ALWAYS: u64 = 5;

/// `ompt_dispatch_iteration`
pub const DISPATCH_ITERATION: u64 = 1;
/// `ompt_dispatch_ws_loop_chunk`
pub const DISPATCH_LOOP_CHUNK: u64 = 3;
/// `ompt_dispatch_taskloop_chunk`
pub const DISPATCH_TASKLOOP_CHUNK: u64 = 4;
/// `ompt_dispatch_distribute_chunk`
pub const DISPATCH_DISTRIBUTE_CHUNK: u64 = 5;

/// `ompt_sync_region_taskwait`
pub const SYNC_TASKWAIT: u64 = 5;
/// `ompt_sync_region_taskgroup`
pub const SYNC_TASKGROUP: u64 = 6;

/// `ompt_mutex_critical`
pub const MUTEX_CRITICAL: u64 = 5;
/// `ompt_mutex_atomic`
pub const MUTEX_ATOMIC: u64 = 6;
/// `ompt_mutex_ordered`
pub const MUTEX_ORDERED: u64 = 7;

/// `ompt_dependence_type_source`
pub const DEPENDENCE_SOURCE: u64 = 5;
/// `ompt_dependence_type_sink`
pub const DEPENDENCE_SINK: u64 = 6;

/// The last Kokkos interface whose device identifiers have no device number.
pub const KOKKOS_INTERFACE_3_5: u64 = 20210623;

/// Whether a task with this `ompt_task_status_t` will not be heard of again.
pub fn is_last_status(status: u64) -> bool {
    matches!(
        status,
        TASK_COMPLETE | TASK_CANCEL | TASK_LATE_FULFILL | TASKWAIT_COMPLETE
    )
}

/// Whether a dispatch of this kind points to a chunk of iterations.
pub fn is_chunk(dispatch_kind: u64) -> bool {
    matches!(
        dispatch_kind,
        DISPATCH_LOOP_CHUNK | DISPATCH_TASKLOOP_CHUNK | DISPATCH_DISTRIBUTE_CHUNK
    )
}
