//! Every Kokkos and OMPT callback, described once.
//!
//! The recorder reads a callback's arguments by this table, `record` names them by it, `replay` finds
//! them again by it, and the player turns them back into arguments by it.

use Object::{Operation, Parallel, Target, Task, Thread};
use Type::*;

/// What an `ompt_data_t` belongs to. Each kind is numbered from 1, and 0 stands for a null pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are OpenMP's")]
pub enum Object {
    Thread,
    Parallel,
    Task,
    Target,
    Operation,
}

/// What a parameter is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A signed 32-bit number.
    Int,
    /// An unsigned 32-bit number.
    Count,
    /// A 64-bit number.
    Wide,
    /// 32 bits of flags.
    Flags,
    /// True or false.
    Bool,
    /// An OMPT wait id, which looks like an address but is never followed.
    WaitId,
    /// A pointer to the program's data.
    Address,
    /// A return address.
    Code,
    /// A value of the enumeration with this number in the schema's `Vocabulary`.
    Enum(u8),
    /// Which end of a scope the call reports.
    Endpoint,
    /// An object that exists.
    Known(Object),
    /// An object that this call creates, unless it ends a scope.
    New(Object),
    /// A text.
    Text,
    /// The text that names the event.
    Name,
    /// The length of the text before it. It is not stored.
    Length,
    /// A packed Kokkos device identifier.
    KokkosDevice,
    /// An OpenMP device number.
    OmpDevice,
    /// The handle that pairs a Kokkos begin with its end. It is not stored.
    Handle,
    /// A pointer to something of the runtime's own. It is not stored.
    Opaque,
    /// A device's lookup function. It is not stored.
    Lookup,
    /// A pointer to a frame, which fills this parameter and the next three. A null one has exit flags of -1.
    Frame,
    /// A dispatch's iteration, section or chunk, which fills this parameter and the next.
    Instance,
}

/// A parameter's key among an event's arguments, and its type.
pub type Parameter = (&'static str, Type);

/// One callback.
#[derive(Debug)]
pub struct Signature {
    /// OMPT's number for it, or one of ours.
    pub id: u16,
    /// Its name, less `kokkosp_` or `ompt_callback_`.
    pub name: &'static str,
    /// The category of its events.
    pub category: &'static str,
    /// The callback that ends the scope that it can begin.
    pub closer: Option<u16>,
    /// Its parameters, in the order of its arguments.
    pub parameters: &'static [Parameter],
    /// Parameters that follow any number of times. Their keys are numbered from 0.
    pub repeated: &'static [Parameter],
}

/// Where a parameter of an end comes from when an event does not state it.
#[derive(Clone, Copy)]
pub enum Usual {
    /// The begin's parameter at this position.
    FromBegin(usize),
    /// This value.
    Value(u64),
}

/// The most parameters that a closer has.
pub const MOST_END_PARAMETERS: usize = 11;
/// Prefixes the keys under which a span states what its end said, where that is not the [`Usual`].
pub const END_PREFIX: &str = "end ";
/// The argument that names an event's callback, unless that is the first of its category.
pub const CALLBACK_KEY: &str = "callback";
/// The argument that marks a scope that was open when its process ended.
pub const UNFINISHED_KEY: &str = "unfinished";
/// The argument that marks the end event of a scope whose end the runtime never reported.
pub const UNREPORTED_KEY: &str = "end not reported";

/// `ompt_scope_begin`
pub const SCOPE_BEGIN: u64 = 1;
/// `ompt_scope_end`
pub const SCOPE_END: u64 = 2;
/// `ompt_task_complete`
pub const TASK_COMPLETE: u64 = 1;
/// `ompt_task_initial`
pub const TASK_INITIAL: u64 = 1;
/// `ompt_set_never`
pub const SET_NEVER: u64 = 1;
/// The last Kokkos interface whose device identifiers have no device number.
pub const KOKKOS_INTERFACE_3_5: u64 = 20210623;
/// Each target callback, and the one that also reports its ends.
pub const TARGET_FORMS: [(u16, u16); 3] =
    [(TARGET, TARGET_EMI), (TARGET_DATA_OP, TARGET_DATA_OP_EMI), (TARGET_SUBMIT, TARGET_SUBMIT_EMI)];

/// Whether a task with this `ompt_task_status_t` will not be heard of again.
pub fn is_last_status(status: u64) -> bool {
    matches!(status, 1 | 3 | 6 | 8)
}

/// Whether a dispatch of this kind points to a chunk of iterations.
pub fn is_chunk(dispatch_kind: u64) -> bool {
    matches!(dispatch_kind, 3..=5)
}

impl Signature {
    /// The callback with this id.
    #[inline]
    pub const fn of(id: u16) -> Option<&'static Self> {
        if (id as usize) < BY_ID.len() { BY_ID[id as usize] } else { None }
    }

    /// The callback that an event of this category stands for, if it names none.
    pub fn first_in(category: &str) -> Option<&'static Self> {
        ALL.iter().find(|signature| signature.category == category)
    }

    /// Whether it is Kokkos's rather than OMPT's.
    #[inline]
    pub fn is_kokkos(&self) -> bool {
        self.id >= INIT_LIBRARY
    }

    /// The callback that ends the scope that it can begin.
    #[inline]
    pub fn end(&self) -> Option<&'static Self> {
        Self::of(self.closer?)
    }

    /// The position of its first parameter of a type.
    #[inline]
    pub fn position_of(&self, wanted: Type) -> Option<usize> {
        self.parameters.iter().position(|&(_, parameter)| parameter == wanted)
    }

    /// The type of the parameter at any position, repeated ones included.
    #[inline]
    pub fn type_at(&self, index: usize) -> Option<Type> {
        let repeated =
            || self.repeated.get((index - self.parameters.len()).checked_rem(self.repeated.len())?);
        self.parameters.get(index).or_else(repeated).map(|parameter| parameter.1)
    }

    /// The key of the parameter at a position that has a [type](Self::type_at).
    pub fn key_at(&self, index: usize) -> String {
        match index.checked_sub(self.parameters.len()) {
            None => self.parameters[index].0.to_owned(),
            Some(past) => {
                format!("{} {}", self.repeated[past % self.repeated.len()].0, past / self.repeated.len())
            }
        }
    }

    /// What the end of this callback's scope usually says, parameter by parameter.
    pub fn usual_end(&self) -> Vec<Usual> {
        if self.id == TASK_SCHEDULE {
            return vec![Usual::FromBegin(2), Usual::Value(TASK_COMPLETE), Usual::FromBegin(0)];
        }
        let usual = |&(key, parameter): &Parameter| match self.parameters.iter().position(|own| own.0 == key)
        {
            Some(position) if parameter != Endpoint => Usual::FromBegin(position),
            _ => Usual::Value(SCOPE_END),
        };
        self.end().into_iter().flat_map(|end| end.parameters).map(usual).collect()
    }
}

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

static BY_ID: [Option<&Signature>; 128] = {
    let (mut table, mut index) = ([None; 128], 0);
    while index < ALL.len() {
        table[ALL[index].id as usize] = Some(&ALL[index]);
        index += 1;
    }
    table
};

const ENDPOINT: Parameter = ("endpoint", Endpoint);
const PARALLEL: Parameter = ("parallel", Known(Parallel));
const TASK: Parameter = ("task", Known(Task));
const TARGET_TASK: Parameter = ("target task", Known(Task));
const CODE: Parameter = ("code", Code);
const FLAGS: Parameter = ("flags", Flags);
const DEVICE: Parameter = ("device number", OmpDevice);
const BYTES: Parameter = ("bytes", Wide);
const MUTEX: Parameter = ("kind", Enum(9));
const WAIT_ID: Parameter = ("wait id", WaitId);
const NAME: Parameter = ("name", Name);
const HANDLE: Parameter = ("handle", Handle);
const SECTION: Parameter = ("section", Count);

const SYNC: [Parameter; 5] = [("kind", Enum(5)), ENDPOINT, PARALLEL, TASK, CODE];
const ACQUIRE: [Parameter; 5] = [MUTEX, ("hint", Count), ("implementation", Count), WAIT_ID, CODE];
const KERNEL: [Parameter; 3] = [NAME, ("kokkos device id", KokkosDevice), HANDLE];
const ALLOCATION: [Parameter; 4] = [("space", Text), NAME, ("address", Address), BYTES];
const DUAL_VIEW: [Parameter; 3] = [NAME, ("address", Address), ("on device", Bool)];

callbacks! {
    THREAD_BEGIN = 1, "thread_begin", "omp_thread", [("kind", Enum(2)), ("thread", New(Thread))],
        until THREAD_END;
    THREAD_END = 2, "thread_end", "omp_thread", [("thread", Known(Thread))];
    PARALLEL_BEGIN = 3, "parallel_begin", "omp_parallel", [
        TASK, ("exit frame", Frame), ("enter frame", Address), ("exit frame flags", Int),
        ("enter frame flags", Int), ("parallel", New(Parallel)), ("requested threads", Count), FLAGS, CODE,
    ], until PARALLEL_END;
    PARALLEL_END = 4, "parallel_end", "omp_parallel", [PARALLEL, TASK, FLAGS, CODE];
    TASK_SCHEDULE = 6, "task_schedule", "omp_task",
        [("prior task", Known(Task)), ("status", Enum(8)), ("next task", Known(Task))], until TASK_SCHEDULE;
    TASK_CREATE = 5, "task_create", "omp_task", [
        ("parent task", Known(Task)), ("exit frame", Frame), ("enter frame", Address),
        ("exit frame flags", Int), ("enter frame flags", Int), ("task", New(Task)), FLAGS,
        ("has dependences", Int), CODE,
    ];
    IMPLICIT_TASK = 7, "implicit_task", "omp_implicit_task",
        [ENDPOINT, PARALLEL, ("task", New(Task)), ("threads", Count), ("index", Count), FLAGS],
        until IMPLICIT_TASK;
    DEPENDENCES = 18, "dependences", "omp_dependence", [TASK],
        repeated [("variable", Address), ("dependence", Enum(11))];
    TASK_DEPENDENCE = 19, "task_dependence", "omp_dependence",
        [("source task", Known(Task)), ("sink task", Known(Task))];
    WORK = 20, "work", "omp_work", [("kind", Enum(7)), ENDPOINT, PARALLEL, TASK, ("count", Wide), CODE],
        until WORK;
    DISPATCH = 32, "dispatch", "omp_dispatch",
        [PARALLEL, TASK, ("kind", Enum(4)), ("instance", Instance), ("iterations", Wide)];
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
        [("kind", Enum(10)), ENDPOINT, DEVICE, TASK, TARGET_TASK, ("target", New(Target)), CODE],
        until TARGET_EMI;
    TARGET = 8, "target", "omp_target",
        [("kind", Enum(10)), ENDPOINT, DEVICE, TASK, ("target", Wide), CODE], until TARGET;
    TARGET_DATA_OP_EMI = 34, "target_data_op_emi", "omp_target_data", [
        ENDPOINT, TARGET_TASK, ("target", Known(Target)), ("operation", New(Operation)), ("kind", Enum(6)),
        ("source address", Address), ("source device", Int), ("destination address", Address),
        ("destination device", Int), BYTES, CODE,
    ], until TARGET_DATA_OP_EMI;
    TARGET_DATA_OP = 9, "target_data_op", "omp_target_data", [
        ("target", Wide), ("operation", Wide), ("kind", Enum(6)), ("source address", Address),
        ("source device", Int), ("destination address", Address), ("destination device", Int), BYTES, CODE,
    ];
    TARGET_SUBMIT_EMI = 35, "target_submit_emi", "omp_target_submit",
        [ENDPOINT, ("target", Known(Target)), ("operation", New(Operation)), ("requested teams", Count)],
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
        repeated [("callback", Enum(13)), ("set result", Enum(1))];
    FINALIZE = 61, "finalize", "omp_runtime", [];
    ERROR = 37, "error", "omp_runtime", [("severity", Int), ("message", Text), ("length", Length), CODE];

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

/// Kokkos's name for a memory space, which it passes by value.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SpaceHandle(pub [u8; 64]);

/// `ompt_frame_t`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TaskFrame {
    /// The exit and the enter frame.
    pub addresses: [u64; 2],
    /// The flags of each.
    pub flags: [i32; 2],
}

/// `ompt_dependence_t`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dependence {
    /// An address, or an iteration for the kinds `source` and `sink`.
    pub variable: u64,
    /// An `ompt_dependence_type_t`.
    pub kind: i32,
}
