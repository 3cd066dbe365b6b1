//! The state of the recorded OpenMP runtime, and the entry points through which a tool asks about it.

use std::cell::{Cell, UnsafeCell};
use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::callbacks::{self, *};
use crate::stage::call;

/// A worker reports the end of a region late, so an object's memory outlasts it by this many others.
const LINGERING_OBJECTS: usize = 1 << 16;
/// The answer of an inquiry that has the information.
const AVAILABLE: c_int = 2;

const STATES: [(c_int, &CStr); 11] = [
    (0x102, c"ompt_state_undefined"),
    (0x000, c"ompt_state_work_serial"),
    (0x001, c"ompt_state_work_parallel"),
    (0x010, c"ompt_state_wait_barrier"),
    (0x020, c"ompt_state_wait_taskwait"),
    (0x021, c"ompt_state_wait_taskgroup"),
    (0x041, c"ompt_state_wait_lock"),
    (0x042, c"ompt_state_wait_critical"),
    (0x043, c"ompt_state_wait_atomic"),
    (0x044, c"ompt_state_wait_ordered"),
    (0x100, c"ompt_state_idle"),
];

/// A thread, region, task or operation. The tool holds pointers to the first two fields.
#[derive(Default)]
struct Entry {
    data: UnsafeCell<u64>,
    frame: UnsafeCell<TaskFrame>,
    /// The task that created this task or region.
    parent: u64,
    /// A task's region.
    parallel: u64,
    flags: c_int,
    /// A region's number of threads, or an implicit task's place among them.
    number: c_int,
}

/// What a thread is doing.
#[derive(Clone, Copy, Default)]
struct Doing {
    thread: u64,
    task: u64,
    /// A state and a wait id.
    waiting: Option<(c_int, u64)>,
    /// A device and a target region.
    target: Option<(u64, u64)>,
}

thread_local! {
    static DOING: Cell<Doing> =
        const { Cell::new(Doing { thread: 0, task: 0, waiting: None, target: None }) };
}

#[derive(Default)]
pub struct Runtime {
    callbacks: HashMap<u16, usize>,
    /// What the recorded runtime promised for each callback. Empty if the trace does not say.
    set_results: HashMap<u64, u64>,
    entries: HashMap<(Object, u64), Box<Entry>>,
    ended: VecDeque<(Object, u64)>,
    /// For each running implicit task, the task that its thread ran before.
    interrupted: HashMap<u64, u64>,
    processors: c_int,
    devices: c_int,
    /// The tool's finalizer and its argument, until it is called.
    pub finalizer: Option<(usize, usize)>,
}

/// The runtime. It must not be held during a call into the tool.
pub fn runtime() -> MutexGuard<'static, Runtime> {
    static RUNTIME: LazyLock<Mutex<Runtime>> = LazyLock::new(Mutex::default);
    RUNTIME.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
    /// `set_results` holds callbacks and their results in turn.
    pub fn describe(&mut self, processors: c_int, set_results: &[u64]) {
        self.processors = processors.max(1);
        self.set_results = set_results.as_chunks().0.iter().map(|&[id, result]| (id, result)).collect();
    }

    /// The function that the tool registered, or 0.
    pub fn callback(&self, id: u16) -> usize {
        self.callbacks.get(&id).copied().unwrap_or(0)
    }

    fn entry(&mut self, object: Object, number: u64) -> &mut Entry {
        self.entries.entry((object, number)).or_default()
    }

    /// The address of the tool's word for an object, which starts at 0.
    pub fn data_of(&mut self, object: Object, number: u64) -> u64 {
        if number == 0 { 0 } else { self.entry(object, number).data.get() as u64 }
    }

    /// Sets a task's frame, and tells its address.
    pub fn set_frame(&mut self, task: u64, frame: TaskFrame) -> u64 {
        let own = &mut self.entry(Object::Task, task).frame;
        *own.get_mut() = frame;
        own.get() as u64
    }

    /// Takes in what a call changes before the tool hears of it.
    pub fn before(&mut self, signature: &Signature, words: &[u64]) {
        let mut doing = DOING.get();
        match (signature.id, words) {
            (THREAD_BEGIN, &[_, thread]) => doing.thread = thread,
            (PARALLEL_BEGIN, &[task, _, _, _, _, parallel, ..]) => {
                self.entry(Object::Parallel, parallel).parent = task;
            }
            (IMPLICIT_TASK, &[SCOPE_BEGIN, parallel, task, threads, index, flags]) => {
                let region = self.entry(Object::Parallel, parallel);
                region.number = threads as c_int;
                let parent = region.parent;
                let entry = self.entry(Object::Task, task);
                // The initial task is given the index 1, although its thread's number is 0.
                let index = if flags & TASK_INITIAL == 0 { index as c_int } else { 0 };
                (entry.parent, entry.parallel, entry.flags, entry.number) =
                    (parent, parallel, flags as c_int, index);
                self.interrupted.insert(task, std::mem::replace(&mut doing.task, task));
            }
            (TASK_CREATE, &[parent, _, _, _, _, task, flags, ..]) => {
                let parallel = self.entry(Object::Task, parent).parallel;
                let entry = self.entry(Object::Task, task);
                (entry.parent, entry.parallel, entry.flags) = (parent, parallel, flags as c_int);
            }
            (SYNC_REGION_WAIT, &[kind, SCOPE_BEGIN, ..]) => {
                doing.waiting =
                    Some((if matches!(kind, 5 | 6) { 0x020 + kind as c_int - 5 } else { 0x010 }, 0));
            }
            (MUTEX_ACQUIRE, &[kind, _, _, wait_id, _]) => {
                doing.waiting = Some((0x041 + kind.clamp(4, 7) as c_int - 4, wait_id));
            }
            (TARGET_EMI | TARGET, &[_, SCOPE_BEGIN, device, .., target, _]) => {
                doing.target = Some((device, target))
            }
            (DEVICE_INITIALIZE, &[device, ..]) => {
                self.devices = self.devices.max((device as c_int).saturating_add(1))
            }
            _ => {}
        }
        DOING.set(doing);
    }

    /// Takes in what a call changes after the tool has heard of it.
    pub fn after(&mut self, signature: &Signature, words: &[u64]) {
        let mut doing = DOING.get();
        if !matches!((signature.id, words), (MUTEX_ACQUIRE, _) | (SYNC_REGION_WAIT, [_, SCOPE_BEGIN, ..])) {
            doing.waiting = None;
        }
        match (signature.id, words) {
            (THREAD_END, &[thread]) => self.end(Object::Thread, thread),
            (PARALLEL_END, &[parallel, ..]) => self.end(Object::Parallel, parallel),
            (IMPLICIT_TASK, &[SCOPE_END, _, task, ..]) => {
                doing.task = self.interrupted.remove(&task).unwrap_or(0);
                self.end(Object::Task, task);
            }
            (TASK_SCHEDULE, &[prior, status, next]) => {
                if next != 0 {
                    let number = self.entry(Object::Task, doing.task).number;
                    self.entry(Object::Task, next).number = number;
                    doing.task = next;
                }
                if callbacks::is_last_status(status) {
                    self.end(Object::Task, prior);
                }
            }
            (TARGET_EMI | TARGET, &[_, SCOPE_END, .., target, _]) => {
                doing.target = None;
                self.end(Object::Target, target);
            }
            (TARGET_DATA_OP_EMI, &[SCOPE_END, _, _, operation, ..])
            | (TARGET_SUBMIT_EMI, &[SCOPE_END, _, operation, _]) => {
                self.end(Object::Operation, operation);
            }
            _ => {}
        }
        DOING.set(doing);
    }

    fn end(&mut self, object: Object, number: u64) {
        self.ended.push_back((object, number));
        if self.ended.len() > LINGERING_OBJECTS {
            self.ended.pop_front().and_then(|oldest| self.entries.remove(&oldest));
        }
    }

    fn known(&self, object: Object, number: u64) -> Option<&Entry> {
        self.entries.get(&(object, number)).filter(|_| number != 0).map(|entry| &**entry)
    }

    /// The ancestor of this thread's task that is `level` steps up, given what one step is.
    fn ancestor(&self, level: c_int, parent: impl Fn(&Entry) -> Option<u64>) -> Option<&Entry> {
        let own = self.known(Object::Task, DOING.get().task).filter(|_| level >= 0)?;
        (0..level).try_fold(own, |task, _| self.known(Object::Task, parent(task)?))
    }
}

fn answer<T>(place: Option<&mut T>, value: T) {
    if let Some(place) = place {
        *place = value;
    }
}

/// `ompt_function_lookup_t`
///
/// # Safety
/// `name` is a C string.
pub unsafe extern "C" fn lookup(name: *const c_char) -> usize {
    extern "C" fn none() -> c_int {
        0
    }
    extern "C" fn unknown() -> c_int {
        -1
    }
    // SAFETY: the caller's promise.
    let function = match unsafe { CStr::from_ptr(name) }.to_bytes().strip_prefix(b"ompt_").unwrap_or_default()
    {
        b"set_callback" => set_callback as *const (),
        b"get_callback" => get_callback as _,
        b"get_thread_data" => get_thread_data as _,
        b"get_parallel_info" => get_parallel_info as _,
        b"get_task_info" => get_task_info as _,
        b"get_target_info" => get_target_info as _,
        b"get_unique_id" => get_unique_id as _,
        b"get_state" => get_state as _,
        b"enumerate_states" => enumerate_states as _,
        b"get_num_procs" => get_num_procs as _,
        b"get_num_devices" => get_num_devices as _,
        b"finalize_tool" => finalize_tool as _,
        // These are not recorded, and each has an answer that says so.
        b"get_task_memory"
        | b"enumerate_mutex_impls"
        | b"get_num_places"
        | b"get_place_proc_ids"
        | b"get_partition_place_nums" => none as _,
        b"get_place_num" | b"get_proc_id" => unknown as _,
        _ => std::ptr::null(),
    };
    function as usize
}

extern "C" fn set_callback(id: c_int, function: usize) -> c_int {
    let (error, always) = (0, 5);
    let Ok(id @ 1..=ERROR) = u16::try_from(id) else { return error };
    let mut runtime = runtime();
    runtime.callbacks.insert(id, function);
    let unstated =
        if runtime.set_results.is_empty() && Signature::of(id).is_some() { always } else { SET_NEVER };
    runtime.set_results.get(&id.into()).copied().unwrap_or(unstated) as c_int
}

extern "C" fn get_callback(id: c_int, function: Option<&mut usize>) -> c_int {
    let registered = u16::try_from(id).map_or(0, |id| runtime().callback(id));
    answer(function, registered);
    (registered != 0).into()
}

extern "C" fn get_thread_data() -> u64 {
    runtime().data_of(Object::Thread, DOING.get().thread)
}

extern "C" fn get_parallel_info(
    level: c_int,
    data: Option<&mut *mut u64>,
    threads: Option<&mut c_int>,
) -> c_int {
    let runtime = runtime();
    let region_of = |task: &Entry| runtime.known(Object::Parallel, task.parallel);
    let Some(region) = runtime.ancestor(level, |task| Some(region_of(task)?.parent)).and_then(region_of)
    else {
        return 0;
    };
    answer(data, region.data.get());
    answer(threads, region.number);
    AVAILABLE
}

extern "C" fn get_task_info(
    level: c_int,
    flags: Option<&mut c_int>,
    data: Option<&mut *mut u64>,
    frame: Option<&mut *mut TaskFrame>,
    parallel: Option<&mut *mut u64>,
    thread_number: Option<&mut c_int>,
) -> c_int {
    let runtime = runtime();
    let Some(task) = runtime.ancestor(level, |task| Some(task.parent)) else { return 0 };
    answer(flags, task.flags);
    answer(data, task.data.get());
    answer(frame, task.frame.get());
    let region = runtime.known(Object::Parallel, task.parallel);
    answer(parallel, region.map_or(std::ptr::null_mut(), |region| region.data.get()));
    answer(thread_number, task.number);
    AVAILABLE
}

extern "C" fn get_target_info(
    device: Option<&mut u64>,
    target: Option<&mut u64>,
    operation: Option<&mut u64>,
) -> c_int {
    let Some(current) = DOING.get().target else { return 0 };
    answer(device, current.0);
    answer(target, current.1);
    answer(operation, 0);
    1
}

extern "C" fn get_unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

extern "C" fn get_state(wait_id: Option<&mut u64>) -> c_int {
    let (doing, runtime) = (DOING.get(), runtime());
    let working = match runtime.known(Object::Task, doing.task) {
        Some(task) => runtime.known(Object::Parallel, task.parallel).is_some_and(|it| it.parent != 0).into(),
        None if doing.thread == 0 => 0x102,
        None => 0x100,
    };
    let (state, id) = doing.waiting.unwrap_or((working, 0));
    answer(wait_id, id);
    state
}

extern "C" fn enumerate_states(
    current: c_int,
    next: Option<&mut c_int>,
    name: Option<&mut *const c_char>,
) -> c_int {
    let Some(state) = STATES.iter().skip_while(|state| state.0 != current).nth(1) else { return 0 };
    answer(next, state.0);
    answer(name, state.1.as_ptr());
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
    let Some((finalize, data)) = runtime().finalizer.take() else { return };
    call!(finalize, data);
    runtime().callbacks.clear();
}
