//! The callbacks themselves. OMPT's have its own numbers, and Kokkos's start at 100.

use super::signature::Object::{Operation, Parallel, Target, Task, Thread};
use super::signature::Type::{self, *};
use super::signature::{Parameter, Signature};

/// Every callback's id is below this.
pub const ID_LIMIT: u16 = 128;
/// The most parameters that a callback has, not counting repeated ones.
pub const MOST_FIXED_PARAMETERS: usize = 11;
/// The most parameters that a closer has.
pub const MOST_END_PARAMETERS: usize = 11;

/// The two callbacks for one kind of target event.
pub struct TargetForms {
    /// The older one.
    pub plain: u16,
    /// The one that also reports ends.
    pub full: u16,
}

/// Every target callback that has two forms.
pub const TARGET_FORMS: [TargetForms; 3] = [
    TargetForms {
        plain: TARGET,
        full: TARGET_EMI,
    },
    TargetForms {
        plain: TARGET_DATA_OP,
        full: TARGET_DATA_OP_EMI,
    },
    TargetForms {
        plain: TARGET_SUBMIT,
        full: TARGET_SUBMIT_EMI,
    },
];

/// Makes a constant of each row's id, and [`ALL`] of the rows. A row reads
/// `CONSTANT = id, name, category, parameters [, repeated parameters] [, until CLOSER];`.
macro_rules! callbacks {
    ($($constant:ident = $id:literal, $name:literal, $category:literal, $parameters:expr
        $(, repeated $repeated:expr)? $(, until $closer:ident)?;)*) => {
        $(#[doc = concat!("`", $name, "`")] pub const $constant: u16 = $id;)*

        /// Every callback.
        pub const ALL: &[Signature] = &[$(Signature {
            id: $id,
            name: $name,
            category: $category,
            closer: callbacks!(@or $(Some($closer),)? None),
            parameters: &$parameters,
            repeated: &callbacks!(@or $($repeated,)? []),
        }),*];
    };
    (@or $first:expr $(, $default:expr)?) => { $first };
}

// The enumerations, by their numbers in the schema's `Vocabulary`.
const SET_RESULT: Type = Enum(1);
const THREAD_KIND: Type = Enum(2);
const DISPATCH_KIND: Type = Enum(4);
const SYNC_KIND: Type = Enum(5);
const DATA_OP_KIND: Type = Enum(6);
const WORK_KIND: Type = Enum(7);
const TASK_STATUS: Type = Enum(8);
const MUTEX_KIND: Type = Enum(9);
const TARGET_KIND: Type = Enum(10);
const DEPENDENCE_KIND: Type = Enum(11);
const CALLBACK_ID: Type = Enum(13);

const ENDPOINT: Parameter = ("endpoint", Endpoint);
const PARALLEL: Parameter = ("parallel", Known(Parallel));
const TASK: Parameter = ("task", Known(Task));
const TARGET_TASK: Parameter = ("target task", Known(Task));
const CODE: Parameter = ("code", Code);
const FLAGS: Parameter = ("flags", Flags);
const DEVICE: Parameter = ("device number", OmpDevice);
const BYTES: Parameter = ("bytes", Wide);
const MUTEX: Parameter = ("kind", MUTEX_KIND);
const WAIT_ID: Parameter = ("wait id", WaitId);
const NAME: Parameter = ("name", Name);
const HANDLE: Parameter = ("handle", Handle);
const SECTION: Parameter = ("section", Count);

const SYNC: [Parameter; 5] = [("kind", SYNC_KIND), ENDPOINT, PARALLEL, TASK, CODE];
const ACQUIRE: [Parameter; 5] = [
    MUTEX,
    ("hint", Count),
    ("implementation", Count),
    WAIT_ID,
    CODE,
];
const KERNEL: [Parameter; 3] = [NAME, ("kokkos device id", KokkosDevice), HANDLE];
const ALLOCATION: [Parameter; 4] = [("space", Text), NAME, ("address", Address), BYTES];
const DUAL_VIEW: [Parameter; 3] = [NAME, ("address", Address), ("on device", Bool)];

callbacks! {
    THREAD_BEGIN = 1, "thread_begin", "omp_thread",
        [("kind", THREAD_KIND), ("thread", New(Thread))],
        until THREAD_END;
    THREAD_END = 2, "thread_end", "omp_thread", [("thread", Known(Thread))];
    PARALLEL_BEGIN = 3, "parallel_begin", "omp_parallel", [
        TASK, ("exit frame", Frame), ("enter frame", Address), ("exit frame flags", Int),
        ("enter frame flags", Int), ("parallel", New(Parallel)),
        ("requested threads", Count), FLAGS, CODE,
    ], until PARALLEL_END;
    PARALLEL_END = 4, "parallel_end", "omp_parallel", [PARALLEL, TASK, FLAGS, CODE];
    TASK_SCHEDULE = 6, "task_schedule", "omp_task",
        [("prior task", Known(Task)), ("status", TASK_STATUS), ("next task", Known(Task))],
        until TASK_SCHEDULE;
    TASK_CREATE = 5, "task_create", "omp_task", [
        ("parent task", Known(Task)), ("exit frame", Frame), ("enter frame", Address),
        ("exit frame flags", Int), ("enter frame flags", Int), ("task", New(Task)), FLAGS,
        ("has dependences", Int), CODE,
    ];
    IMPLICIT_TASK = 7, "implicit_task", "omp_implicit_task",
        [ENDPOINT, PARALLEL, ("task", New(Task)), ("threads", Count), ("index", Count), FLAGS],
        until IMPLICIT_TASK;
    DEPENDENCES = 18, "dependences", "omp_dependence", [TASK],
        repeated [("variable", Address), ("dependence", DEPENDENCE_KIND)];
    TASK_DEPENDENCE = 19, "task_dependence", "omp_dependence",
        [("source task", Known(Task)), ("sink task", Known(Task))];
    WORK = 20, "work", "omp_work",
        [("kind", WORK_KIND), ENDPOINT, PARALLEL, TASK, ("count", Wide), CODE],
        until WORK;
    DISPATCH = 32, "dispatch", "omp_dispatch",
        [PARALLEL, TASK, ("kind", DISPATCH_KIND), ("instance", Instance), ("iterations", Wide)];
    MASKED = 21, "masked", "omp_masked", [ENDPOINT, PARALLEL, TASK, CODE], until MASKED;
    SYNC_REGION = 23, "sync_region", "omp_sync_region", SYNC, until SYNC_REGION;
    SYNC_REGION_WAIT = 16, "sync_region_wait", "omp_sync_wait", SYNC, until SYNC_REGION_WAIT;
    REDUCTION = 31, "reduction", "omp_reduction", SYNC, until REDUCTION;
    MUTEX_ACQUIRE = 26, "mutex_acquire", "omp_mutex", ACQUIRE, until MUTEX_ACQUIRED;
    MUTEX_ACQUIRED = 27, "mutex_acquired", "omp_mutex", [MUTEX, WAIT_ID, CODE];
    MUTEX_RELEASED = 17, "mutex_released", "omp_mutex", [MUTEX, WAIT_ID, CODE];
    LOCK_INIT = 24, "lock_init", "omp_mutex", ACQUIRE;
    LOCK_DESTROY = 25, "lock_destroy", "omp_mutex", [MUTEX, WAIT_ID, CODE];
    NEST_LOCK = 28, "nest_lock", "omp_mutex", [ENDPOINT, WAIT_ID, CODE];
    FLUSH = 29, "flush", "omp_flush", [("thread", Known(Thread)), CODE];
    CANCEL = 30, "cancel", "omp_cancel", [TASK, FLAGS, CODE];
    TARGET_EMI = 33, "target_emi", "omp_target",
        [("kind", TARGET_KIND), ENDPOINT, DEVICE, TASK, TARGET_TASK, ("target", New(Target)), CODE],
        until TARGET_EMI;
    TARGET = 8, "target", "omp_target",
        [("kind", TARGET_KIND), ENDPOINT, DEVICE, TASK, ("target", Wide), CODE], until TARGET;
    TARGET_DATA_OP_EMI = 34, "target_data_op_emi", "omp_target_data", [
        ENDPOINT, TARGET_TASK, ("target", Known(Target)), ("operation", New(Operation)),
        ("kind", DATA_OP_KIND),
        ("source address", Address), ("source device", Int), ("destination address", Address),
        ("destination device", Int), BYTES, CODE,
    ], until TARGET_DATA_OP_EMI;
    TARGET_DATA_OP = 9, "target_data_op", "omp_target_data", [
        ("target", Wide), ("operation", Wide), ("kind", DATA_OP_KIND), ("source address", Address),
        ("source device", Int), ("destination address", Address),
        ("destination device", Int), BYTES, CODE,
    ];
    TARGET_SUBMIT_EMI = 35, "target_submit_emi", "omp_target_submit",
        [ENDPOINT, ("target", Known(Target)), ("operation", New(Operation)),
        ("requested teams", Count)],
        until TARGET_SUBMIT_EMI;
    TARGET_SUBMIT = 10, "target_submit", "omp_target_submit",
        [("target", Wide), ("operation", Wide), ("requested teams", Count)];
    DEVICE_INITIALIZE = 12, "device_initialize", "omp_device",
        [DEVICE, ("type", Text), ("handle", Opaque), ("lookup", Lookup), ("documentation", Text)];
    DEVICE_FINALIZE = 13, "device_finalize", "omp_device", [DEVICE];
    DEVICE_LOAD = 14, "device_load", "omp_device", [
        DEVICE, ("file", Text), ("offset in file", Wide), ("address in file", Address), BYTES,
        ("host address", Address), ("device address", Address), ("module", Wide),
    ];
    DEVICE_UNLOAD = 15, "device_unload", "omp_device", [DEVICE, ("module", Wide)];
    INITIALIZE = 60, "initialize", "omp_runtime",
        [("version", Count), ("runtime", Text), ("initial device", Int), ("processors", Int)],
        repeated [("callback", CALLBACK_ID), ("set result", SET_RESULT)];
    FINALIZE = 61, "finalize", "omp_runtime", [];
    ERROR = 37, "error", "omp_runtime",
        [("severity", Int), ("message", Text), ("length", Length), CODE];

    DECLARE_METADATA = 101, "declare_metadata", "kokkos_metadata", [NAME, ("value", Text)];
    INIT_LIBRARY = 100, "init_library", "kokkos_metadata", [("interface version", Wide)];
    FINALIZE_LIBRARY = 102, "finalize_library", "kokkos_metadata", [];
    BEGIN_FOR = 103, "begin_parallel_for", "kokkos_for", KERNEL, until END_FOR;
    END_FOR = 104, "end_parallel_for", "kokkos_for", [HANDLE];
    BEGIN_REDUCE = 105, "begin_parallel_reduce", "kokkos_reduce", KERNEL, until END_REDUCE;
    END_REDUCE = 106, "end_parallel_reduce", "kokkos_reduce", [HANDLE];
    BEGIN_SCAN = 107, "begin_parallel_scan", "kokkos_scan", KERNEL, until END_SCAN;
    END_SCAN = 108, "end_parallel_scan", "kokkos_scan", [HANDLE];
    BEGIN_FENCE = 109, "begin_fence", "kokkos_fence", KERNEL, until END_FENCE;
    END_FENCE = 110, "end_fence", "kokkos_fence", [HANDLE];
    BEGIN_TOOL_FENCE = 111, "begin_fence", "overhead", KERNEL, until END_FENCE;
    PUSH_REGION = 112, "push_profile_region", "kokkos_region", [NAME], until POP_REGION;
    POP_REGION = 113, "pop_profile_region", "kokkos_region", [];
    PROFILE_EVENT = 114, "profile_event", "kokkos_event", [NAME];
    ALLOCATE = 115, "allocate_data", "kokkos_allocate", ALLOCATION;
    DEALLOCATE = 116, "deallocate_data", "kokkos_deallocate", ALLOCATION;
    BEGIN_DEEP_COPY = 117, "begin_deep_copy", "kokkos_deep_copy", [
        ("destination space", Text), ("destination", Text), ("destination address", Address),
        ("source space", Text), ("source", Text), ("source address", Address), BYTES,
    ], until END_DEEP_COPY;
    END_DEEP_COPY = 118, "end_deep_copy", "kokkos_deep_copy", [];
    START_SECTION = 119, "start_profile_section", "kokkos_section", [SECTION], until STOP_SECTION;
    STOP_SECTION = 120, "stop_profile_section", "kokkos_section", [SECTION];
    CREATE_SECTION = 121, "create_profile_section", "kokkos_section", [NAME, SECTION];
    DESTROY_SECTION = 122, "destroy_profile_section", "kokkos_section", [SECTION];
    DUAL_VIEW_SYNC = 123, "dual_view_sync", "kokkos_dual_view", DUAL_VIEW;
    DUAL_VIEW_MODIFY = 124, "dual_view_modify", "kokkos_dual_view", DUAL_VIEW;
}
