//! The enumerations of the OpenMP tools interface.

use crate::open_enum::open_enum;

open_enum! {
    /// How often a runtime promises to make a callback.
    SetResult(i32) {
        ERROR = 0, "error";
        NEVER = 1, "never";
        IMPOSSIBLE = 2, "impossible";
        SOMETIMES = 3, "sometimes";
        SOMETIMES_PAIRED = 4, "sometimes_paired";
        ALWAYS = 5, "always";
    }
}

open_enum! {
    /// What a thread is for.
    ThreadKind(i32) {
        INITIAL = 1, "initial";
        WORKER = 2, "worker";
        OTHER = 3, "other";
        UNKNOWN = 4, "unknown";
    }
}

open_enum! {
    /// Which end of a scope a callback reports.
    Endpoint(i32) {
        BEGIN = 1, "begin";
        END = 2, "end";
        BEGINEND = 3, "beginend";
    }
}

open_enum! {
    /// The piece of work that a thread was handed.
    Dispatch(i32) {
        ITERATION = 1, "iteration";
        SECTION = 2, "section";
        WS_LOOP_CHUNK = 3, "ws_loop_chunk";
        TASKLOOP_CHUNK = 4, "taskloop_chunk";
        DISTRIBUTE_CHUNK = 5, "distribute_chunk";
    }
}

open_enum! {
    /// Why threads wait for one another.
    SyncRegion(i32) {
        BARRIER = 1, "barrier";
        BARRIER_IMPLICIT = 2, "barrier_implicit";
        BARRIER_EXPLICIT = 3, "barrier_explicit";
        BARRIER_IMPLEMENTATION = 4, "barrier_implementation";
        TASKWAIT = 5, "taskwait";
        TASKGROUP = 6, "taskgroup";
        REDUCTION = 7, "reduction";
        BARRIER_IMPLICIT_WORKSHARE = 8, "barrier_implicit_workshare";
        BARRIER_IMPLICIT_PARALLEL = 9, "barrier_implicit_parallel";
        BARRIER_TEAMS = 10, "barrier_teams";
    }
}

open_enum! {
    /// An operation on device memory.
    TargetDataOp(i32) {
        ALLOC = 1, "alloc";
        TRANSFER_TO_DEVICE = 2, "transfer_to_device";
        TRANSFER_FROM_DEVICE = 3, "transfer_from_device";
        DELETE = 4, "delete";
        ASSOCIATE = 5, "associate";
        DISASSOCIATE = 6, "disassociate";
        TRANSFER = 7, "transfer";
        MEMSET = 8, "memset";
        TRANSFER_RECT = 9, "transfer_rect";
        ALLOC_ASYNC = 17, "alloc_async";
        TRANSFER_TO_DEVICE_ASYNC = 18, "transfer_to_device_async";
        TRANSFER_FROM_DEVICE_ASYNC = 19, "transfer_from_device_async";
        DELETE_ASYNC = 20, "delete_async";
        TRANSFER_ASYNC = 23, "transfer_async";
        MEMSET_ASYNC = 24, "memset_async";
        TRANSFER_RECT_ASYNC = 25, "transfer_rect_async";
    }
}

open_enum! {
    /// A worksharing construct.
    Work(i32) {
        LOOP = 1, "loop";
        SECTIONS = 2, "sections";
        SINGLE_EXECUTOR = 3, "single_executor";
        SINGLE_OTHER = 4, "single_other";
        WORKSHARE = 5, "workshare";
        DISTRIBUTE = 6, "distribute";
        TASKLOOP = 7, "taskloop";
        SCOPE = 8, "scope";
        LOOP_STATIC = 10, "loop_static";
        LOOP_DYNAMIC = 11, "loop_dynamic";
        LOOP_GUIDED = 12, "loop_guided";
        LOOP_OTHER = 13, "loop_other";
    }
}

open_enum! {
    /// Why a task stopped running.
    TaskStatus(i32) {
        COMPLETE = 1, "complete";
        YIELD = 2, "yield";
        CANCEL = 3, "cancel";
        DETACH = 4, "detach";
        EARLY_FULFILL = 5, "early_fulfill";
        LATE_FULFILL = 6, "late_fulfill";
        SWITCH = 7, "switch";
        TASKWAIT_COMPLETE = 8, "taskwait_complete";
    }
}

open_enum! {
    /// A kind of mutual exclusion.
    Mutex(i32) {
        LOCK = 1, "lock";
        TEST_LOCK = 2, "test_lock";
        NEST_LOCK = 3, "nest_lock";
        TEST_NEST_LOCK = 4, "test_nest_lock";
        CRITICAL = 5, "critical";
        ATOMIC = 6, "atomic";
        ORDERED = 7, "ordered";
    }
}

open_enum! {
    /// A device construct.
    Target(i32) {
        TARGET = 1, "target";
        ENTER_DATA = 2, "enter_data";
        EXIT_DATA = 3, "exit_data";
        UPDATE = 4, "update";
        TARGET_NOWAIT = 9, "target_nowait";
        ENTER_DATA_NOWAIT = 10, "enter_data_nowait";
        EXIT_DATA_NOWAIT = 11, "exit_data_nowait";
        UPDATE_NOWAIT = 12, "update_nowait";
    }
}

open_enum! {
    /// How a task depends on a variable.
    Dependence(i32) {
        IN = 1, "in";
        OUT = 2, "out";
        INOUT = 3, "inout";
        MUTEXINOUTSET = 4, "mutexinoutset";
        SOURCE = 5, "source";
        SINK = 6, "sink";
        INOUTSET = 7, "inoutset";
        OUT_ALL_MEMORY = 34, "out_all_memory";
        INOUT_ALL_MEMORY = 35, "inout_all_memory";
    }
}

open_enum! {
    /// The low bits of a task's flags.
    TaskKind(i32) {
        INITIAL = 1, "initial";
        IMPLICIT = 2, "implicit";
        EXPLICIT = 4, "explicit";
        TARGET = 8, "target";
        TASKWAIT = 16, "taskwait";
    }
}

open_enum! {
    /// A callback that a tool can register.
    Callback(i32) {
        THREAD_BEGIN = 1, "thread_begin";
        THREAD_END = 2, "thread_end";
        PARALLEL_BEGIN = 3, "parallel_begin";
        PARALLEL_END = 4, "parallel_end";
        TASK_CREATE = 5, "task_create";
        TASK_SCHEDULE = 6, "task_schedule";
        IMPLICIT_TASK = 7, "implicit_task";
        TARGET = 8, "target";
        TARGET_DATA_OP = 9, "target_data_op";
        TARGET_SUBMIT = 10, "target_submit";
        CONTROL_TOOL = 11, "control_tool";
        DEVICE_INITIALIZE = 12, "device_initialize";
        DEVICE_FINALIZE = 13, "device_finalize";
        DEVICE_LOAD = 14, "device_load";
        DEVICE_UNLOAD = 15, "device_unload";
        SYNC_REGION_WAIT = 16, "sync_region_wait";
        MUTEX_RELEASED = 17, "mutex_released";
        DEPENDENCES = 18, "dependences";
        TASK_DEPENDENCE = 19, "task_dependence";
        WORK = 20, "work";
        MASKED = 21, "masked";
        TARGET_MAP = 22, "target_map";
        SYNC_REGION = 23, "sync_region";
        LOCK_INIT = 24, "lock_init";
        LOCK_DESTROY = 25, "lock_destroy";
        MUTEX_ACQUIRE = 26, "mutex_acquire";
        MUTEX_ACQUIRED = 27, "mutex_acquired";
        NEST_LOCK = 28, "nest_lock";
        FLUSH = 29, "flush";
        CANCEL = 30, "cancel";
        REDUCTION = 31, "reduction";
        DISPATCH = 32, "dispatch";
        TARGET_EMI = 33, "target_emi";
        TARGET_DATA_OP_EMI = 34, "target_data_op_emi";
        TARGET_SUBMIT_EMI = 35, "target_submit_emi";
        TARGET_MAP_EMI = 36, "target_map_emi";
        ERROR = 37, "error";
    }
}

macro_rules! vocabularies {
    ($($number:literal => $name:ident,)*) => {
        $(impl From<$name> for crate::Value<'_> {
            fn from(value: $name) -> Self {
                Self::Symbol(crate::Symbol { vocabulary: $number, value: value.0 })
            }
        })*

        pub(crate) fn name_in(vocabulary: u8, value: i32) -> Option<&'static str> {
            match vocabulary {
                $($number => $name(value).name(),)*
                _ => None,
            }
        }
    };
}

vocabularies! {
    1 => SetResult,
    2 => ThreadKind,
    3 => Endpoint,
    4 => Dispatch,
    5 => SyncRegion,
    6 => TargetDataOp,
    7 => Work,
    8 => TaskStatus,
    9 => Mutex,
    10 => Target,
    11 => Dependence,
    12 => TaskKind,
    13 => Callback,
}
